"""What Kubernetes accepts as a name."""

import re

_DNS_WORD = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and bool(re.fullmatch(rf"{_DNS_WORD}(\.{_DNS_WORD})*", text))


def is_label_value(text: str) -> bool:
    return len(text) <= 63 and bool(re.fullmatch("([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?", text))


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return (not slash or is_dns_subdomain(prefix)) and name != "" and is_label_value(name)


def is_data_key(text: str) -> bool:
    return bool(re.fullmatch("[-_.A-Za-z0-9]{1,253}", text)) and text != "." and not text.startswith("..")
