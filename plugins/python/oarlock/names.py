"""What Kubernetes accepts as a name."""

import re

_DNS_WORD = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def is_dns_label(text: str) -> bool:
    """The name of a Namespace or a Service, for one."""
    return len(text) <= 63 and bool(re.fullmatch(_DNS_WORD, text))


def is_dns_subdomain(text: str) -> bool:
    """The name of most objects, and of API groups."""
    return len(text) <= 253 and all(re.fullmatch(_DNS_WORD, word) for word in text.split("."))


def is_label_key(text: str) -> bool:
    """The key of a label or an annotation."""
    prefix, slash, name = text.rpartition("/")
    return bool(name) and is_label_value(name) and (not slash or is_dns_subdomain(prefix))


def is_label_value(text: str) -> bool:
    """It may be empty."""
    return len(text) <= 63 and bool(re.fullmatch("([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?", text))


def is_data_key(text: str) -> bool:
    """A key in the data of a Secret or a ConfigMap."""
    return bool(re.fullmatch("[-_.A-Za-z0-9]{1,253}", text)) and text != "." and not text.startswith("..")
