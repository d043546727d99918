"""Generated from wit/schemas by scripts/sdk-types. Do not edit."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Required, TypedDict

from ._handle import Handle
from ._host import Wire

Algorithm = Literal[
    # RSA with 2048 bits.
    "rsa-2048",
    # RSA with 3072 bits.
    "rsa-3072",
    # RSA with 4096 bits.
    "rsa-4096",
    # ECDSA on P-256.
    "ecdsa-p256",
    # ECDSA on P-384.
    "ecdsa-p384",
]
"""A kind of private key. RSA keys are written in PKCS#1, ECDSA keys in SEC1."""


@dataclass(frozen=True)
class Certificate:
    """The public facts of a certificate."""

    subject: str
    """Such as `CN=etcd-client`."""
    issuer: str
    """The subject of its signer."""
    alternative_names: list[str]
    """DNS names and IP addresses."""
    not_before: int
    """The start of validity."""
    not_after: int
    """The last second of validity."""
    is_ca: bool
    """Whether it may sign others."""
    sha256: str
    """The SHA-256 of its DER form, in hex."""
    pem: str
    """The certificate itself."""


Usage = Literal[
    # A TLS server.
    "server",
    # A TLS client.
    "client",
]
"""An extended key usage."""


Propagation = Literal[
    # They are deleted afterwards.
    "Background",
    # They are deleted first.
    "Foreground",
    # They stay.
    "Orphan",
]
"""What happens to the dependents of a deleted object."""


ErrorCode = Literal[
    # The input has a wrong or missing value.
    "InvalidInput",
    # The input asks for something that the format cannot express.
    "Unsupported",
    # The renderer or its configuration is at fault.
    "Internal",
]
"""Why a renderer gave no output."""


@dataclass(frozen=True)
class EtcdEntry:
    """A key with its value."""

    key: str
    """The key."""
    value: str
    """The value, in base64."""
    mod_revision: int
    """The revision at which it last changed."""


@dataclass(frozen=True)
class EtcdMember:
    """A member of a cluster."""

    id: str
    """Its ID."""
    name: str
    """Empty until it has started."""
    peer_urls: list[str]
    """Where its peers reach it."""
    client_urls: list[str]
    """Where clients reach it. Empty until it has started."""
    is_learner: bool
    """Whether it has no vote."""


EtcdOperation = Literal[
    # List members.
    "member-list",
    # Add a learner.
    "member-add",
    # Make a learner a voter.
    "member-promote",
    # Remove a member.
    "member-remove",
    # Read an endpoint's status.
    "status",
    # Hand leadership to another member.
    "move-leader",
    # Read one key.
    "get",
    # Read the keys under a prefix.
    "range",
    # Write one key.
    "put",
    # Delete one key.
    "delete",
    # Write one key if it is unchanged.
    "compare-and-swap",
]
"""What may be asked of etcd."""


@dataclass(frozen=True)
class EtcdStatus:
    """What one member says about itself."""

    cluster_id: str
    """Its cluster's ID."""
    member_id: str
    """Its ID."""
    version: str
    """Such as `3.6.4`."""
    revision: int
    """The revision of its store."""
    raft_index: int
    """The last log entry that it has committed."""
    db_size: int
    """The size of its database in bytes."""
    is_learner: bool
    """Whether it has no vote."""
    errors: list[str]
    """Alarms and other faults."""
    leader_id: str | None
    """The leader's ID, if it knows one."""


@dataclass(frozen=True)
class EtcdRequest(Wire):
    """One operation."""

    operation: Literal[
        # A linearizable read of the members, so it needs a quorum. Fills `members`.
        "member-list",
        # Adds a learner. Fills `member` and `members`.
        "member-add",
        # Makes a learner a voter.
        "member-promote",
        # Removes a member.
        "member-remove",
        # Fills `status`.
        "status",
        # Hands leadership over. The endpoint must be the leader.
        "move-leader",
        # A linearizable read of one key. Fills `entries`.
        "get",
        # A linearizable read of the keys under a prefix. Fills `entries` and `more`.
        "range",
        # Writes one key.
        "put",
        # Deletes one key. Fills `changed`.
        "delete",
        # Writes one key if it is unchanged. Fills `changed`.
        "compare-and-swap",
    ]
    _: KW_ONLY
    peer_urls: Sequence[str] | None = None
    """With `member-add`: Where its peers reach it."""
    id: str | None = None
    """With `member-promote`: The learner. With `member-remove`: The member. With `move-leader`: The new leader."""
    key: str | None = None
    """With `get`: The key. With `put`: The key. With `delete`: The key. With `compare-and-swap`: The key."""
    prefix: str | None = None
    """With `range`: What the keys start with."""
    limit: int = 0
    """With `range`: The most entries to return. All, if 0."""
    value: str | None = None
    """With `put`: The value, in base64. With `compare-and-swap`: The value, in base64."""
    mod_revision: int | None = None
    """With `compare-and-swap`: The revision at which it last changed, or 0 if it must not exist."""


@dataclass(frozen=True)
class Event(Wire):
    """The argument of `record-event`, about the reconciled object. Repeats of one Event are counted, not stored
    again."""

    reason: str
    """A short, fixed cause."""
    message: str
    """The text, cut to 1024 bytes."""
    _: KW_ONLY
    warning: bool = False
    """Whether its type is `Warning`, not `Normal`."""


class FieldOptions(TypedDict, total=False):
    """Options of `json-field`."""

    ignore_case: bool
    """Matches field names without regard to ASCII case."""
    yaml: bool
    """Reads the value as one YAML document."""


@dataclass(frozen=True)
class FinalizerChange(Wire):
    """The argument of `finalize`. Removing a finalizer from an object that is gone succeeds."""

    finalizer: str
    """The finalizer's name."""
    present: bool
    """Whether the object should have it afterwards."""
    _: KW_ONLY
    uid: str | None = None
    """Changes only the object with this UID."""


Subresource = Literal[
    # An object's status.
    "status",
    # An object's replica count, as an `autoscaling/v1` Scale.
    "scale",
]
"""The subresources that a plugin can reach."""


@dataclass(frozen=True)
class HttpRule(Wire):
    """Allows HTTP requests."""

    urls: Sequence[str]
    """Patterns of the form `SCHEME://HOST:PORT/PATH`."""
    methods: Sequence[str]
    """Such as `GET`."""
    _: KW_ONLY
    optional: bool = False
    """In needs: the plugin also runs without this."""
    reveal: bool = False
    """Whether the plugin may see the body of a response."""
    secrets: Sequence[str] = ()
    """The Secrets whose hidden values may be sent in a header: patterns of the form `NAMESPACE/SECRET`."""
    unverified_tls: bool = False
    """Whether the plugin may skip the check of the server's certificate."""


class IndexMatch(TypedDict, total=False):
    """A string at a path."""

    path: Required[str]
    """A JSON pointer, in which `*` stands for each item of an array."""
    value: Required[str]
    """The string to find there."""


@dataclass(frozen=True)
class Key(Wire):
    """Names an object of a known kind."""

    name: str
    """The object's name."""
    _: KW_ONLY
    namespace: str | None = None
    """Unset for a cluster-scoped object."""


Reveal = bool | Sequence[str]
"""The values of a Secret that a plugin may see."""


Verb = Literal[
    # Read one object, or take a handle to a Secret's key.
    "get",
    # Read many.
    "list",
    # Cache them and react to changes.
    "watch",
    # Make one, by create or by apply.
    "create",
    # Change one, by patch or by apply.
    "patch",
    # Delete one.
    "delete",
    # Add and remove the rule's `finalizers`.
    "finalize",
]
"""What may be done to a Kubernetes object."""


@dataclass(frozen=True)
class MapRequest:
    """The argument of `map`."""

    config: Any
    """The Plugin's `spec.config`."""
    api_version: str
    """The watched kind's API version."""
    plural: str
    """The watched kind's plural."""
    new: Any
    """The object after the change, or null if it left the watch."""
    old: Any
    """The object before the change, or null if it is new to the watch."""


@dataclass(frozen=True)
class RenderRule(Wire):
    """Allows calls to renderers."""

    renderers: Sequence[str]
    """Patterns for the names of renderer Plugins."""
    _: KW_ONLY
    optional: bool = False
    """In needs: the plugin also runs without this."""


@dataclass(frozen=True)
class Outcome(Wire):
    """How a reconcile ended."""

    result: Literal[
        # Nothing is left to do until something changes.
        "done",
        # Reconcile again later, or sooner if something changes.
        "requeue",
        # It failed.
        "error",
    ]
    _: KW_ONLY
    after_ms: int | None = None
    """With `requeue`: The delay."""
    message: str | None = None
    """With `error`: The cause, for a person."""
    permanent: bool = False
    """With `error`: If true, there is no retry until the next event or change of grants."""


PatchType = Literal[
    # RFC 7386.
    "merge",
    # RFC 6902.
    "json",
    # Kubernetes' strategic merge, for built-in kinds.
    "strategic",
]
"""How the body of a patch is read."""


PkiOperation = Literal[
    # Generate a private key.
    "generate",
    # Make a CA certificate.
    "self-sign",
    # Sign a leaf certificate.
    "issue",
]
"""What may be done with keys."""


@dataclass(frozen=True)
class RendererDescription(Wire):
    """The reply of a renderer's `describe`."""

    name: str
    """The renderer's name, which `oarlock inspect` suggests as the Plugin's name."""
    version: str
    """Its version, for people."""
    format: str
    """The format of its output, such as `cloud-config`."""


@dataclass(frozen=True)
class Request:
    """The argument of `reconcile`."""

    config: Any
    """The Plugin's `spec.config`."""
    name: str
    """The primary object's name."""
    namespace: str | None
    """The primary object's namespace, if it has one."""
    object: Any
    """The object, or null after its deletion."""


@dataclass(frozen=True)
class Trigger(Wire):
    """How a watched object leads to primary objects. Both its old and its new state count."""

    by: Literal[
        # Its owners of the primary kind.
        "owner",
        # The primary object, in the same namespace, whose name is the value of a label.
        "label",
        # The primary objects whose indexed field holds its name. If both kinds are namespaced, in its namespace.
        "index",
        # Whatever the plugin's `map` export returns.
        "map",
    ]
    _: KW_ONLY
    controller: bool = False
    """With `owner`: Whether only the controlling owner counts."""
    key: str | None = None
    """With `label`: The label's key."""
    path: str | None = None
    """With `index`: One of the primary watch's `indexes`."""


@dataclass(frozen=True)
class KeyRequest(Wire):
    """The argument of `generate-key`."""

    algorithm: Algorithm
    """The kind of key."""


@dataclass(frozen=True)
class BasicAuth(Wire):
    """Credentials for Basic authentication."""

    user: str
    """The user's name."""
    password: Handle
    """The password."""


@dataclass(frozen=True)
class Fill(Wire):
    """Asks the host to put a handle's value into a JSON document."""

    pointer: str
    """A JSON pointer to the place."""
    handle: Handle
    """The value."""
    _: KW_ONLY
    base64: bool = False
    """In a render input: writes the value as base64, not as text. Secret data is always base64."""


@dataclass(frozen=True)
class HttpHeader(Wire):
    """A header of a request."""

    name: str
    """Its name."""
    _: KW_ONLY
    handle: Handle | None = None
    """A value to append."""
    value: str = ""
    """Its value, or the text before that of `handle`."""


@dataclass(frozen=True)
class HttpResponse:
    """A response with any status."""

    status: int
    """Such as 200."""
    headers: list[tuple[str, str]]
    """Lower-case names, with values."""
    body: Handle
    """The body."""


@dataclass(frozen=True)
class Identity(Wire):
    """A certificate with its key."""

    certificate: Handle
    """PEM certificates, the leaf first."""
    key: Handle
    """A PEM key: RSA or EC, in PKCS#1, SEC1 or PKCS#8."""


@dataclass(frozen=True)
class Rendered:
    """The reply of `render`."""

    format: str
    """The format that the renderer names."""
    data: Handle
    """The output."""


class CertificateRequest(TypedDict, total=False):
    """What a new certificate says. Its serial number is random. A CA gets path length 0."""

    common_name: Required[str]
    """The subject's common name. Some programs refuse more than 64 characters."""
    validity_seconds: Required[int]
    """How long from now it stays valid."""
    alternative_names: Sequence[str]
    """DNS names and IP addresses."""
    not_before: int | None
    """The start of validity. Five minutes ago, if unset."""
    organization: str | None
    """The subject's organization."""
    usages: Sequence[Usage]
    """What a leaf is for; it needs at least one. A CA has none."""


class DeleteOptions(TypedDict, total=False):
    """Options of `delete`."""

    grace_period_seconds: int | None
    """How long a pod has to stop."""
    propagation: Propagation | None
    """What happens to dependents. The kind's default, if unset."""
    resource_version: str | None
    """Deletes only this version of the object."""
    uid: str | None
    """Deletes only the object with this UID."""


@dataclass(frozen=True)
class RenderError(Wire):
    """The error of a renderer's `render`."""

    code: ErrorCode
    """The kind of fault."""
    _: KW_ONLY
    message: str = ""
    """The cause, for a person. It may quote the input, so it is shown only offline."""
    path: str = ""
    """A JSON pointer to the part of the input that is at fault."""


@dataclass(frozen=True)
class EtcdRule(Wire):
    """Allows operations on etcd endpoints."""

    endpoints: Sequence[str]
    """Patterns of the form `SCHEME://HOST:PORT`."""
    operations: Sequence[EtcdOperation]
    """What may be asked."""
    _: KW_ONLY
    key_prefixes: Sequence[str] = ()
    """What every key must start with. If empty, any key."""
    optional: bool = False
    """In needs: the plugin also runs without this."""


@dataclass(frozen=True)
class EtcdReply:
    """The reply to any operation. Each operation says which fields it fills."""

    changed: bool
    """Whether a key was deleted or swapped."""
    entries: list[EtcdEntry]
    """The keys that were read, in order."""
    member: EtcdMember | None
    """The member that was added."""
    members: list[EtcdMember]
    """All members."""
    more: bool
    """Whether the limit left keys out."""
    status: EtcdStatus | None
    """The endpoint's status."""


class GetOptions(TypedDict, total=False):
    """Options of `get`."""

    live: bool
    """Asks the API server even if a watch covers the read."""
    metadata_only: bool
    """Only `metadata` is wanted, so a metadata-only watch can answer."""
    subresource: Subresource | None
    """Reads a subresource, always live."""


class ListOptions(TypedDict, total=False):
    """Options of `list`."""

    field_selector: str | None
    """A field selector, as kubectl writes it."""
    index: IndexMatch | None
    """Keeps objects that hold a value at a path. It is fast if a watch indexes that path."""
    label_selector: str | None
    """A label selector, as kubectl writes it."""
    live: bool
    """Asks the API server even if a watch covers the read."""
    metadata_only: bool
    """Only `metadata` is wanted, so a metadata-only watch can answer."""


@dataclass(frozen=True)
class KubeRuleFields(Wire):
    """Allows verbs on Kubernetes objects."""

    _: KW_ONLY
    finalizers: Sequence[str] = ()
    """The finalizers that `finalize` may add and remove."""
    names: Sequence[str] = ()
    """Patterns for names. If empty, any name."""
    namespaces: Sequence[str] = ()
    """Patterns for namespaces. If empty, every namespace that the Plugin serves."""
    optional: bool = False
    """In needs: the plugin also runs without this."""
    owned: bool = False
    """Limits writes to objects that the reconciled object owns, both before and after."""
    reveal: Reveal | None = None
    """The Secret values that the plugin may see: `true` for all, or a list of keys."""
    reveal_annotations: Sequence[str] = ()
    """The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all."""
    selector: str | None = None
    """A label selector that an object must match, both before and after a write."""


@dataclass(frozen=True)
class PkiRule(Wire):
    """Allows making keys and certificates."""

    operations: Sequence[PkiOperation]
    """What may be done."""
    _: KW_ONLY
    issuers: Sequence[str] = ()
    """Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. A key that the
    same call generated may always sign."""
    max_validity_seconds: int | None = None
    """The longest validity, counted from now. If unset, any."""
    optional: bool = False
    """In needs: the plugin also runs without this."""
    subjects: Sequence[str] = ()
    """Patterns for the common name, each organization and each alternative name. If empty, any."""
    usages: Sequence[Usage] = ()
    """The extended key usages that a leaf may have. If empty, any."""


@dataclass(frozen=True)
class WatchFields(Wire):
    """A set of objects that the host keeps in its cache."""

    _: KW_ONLY
    field_selector: str | None = None
    """A field selector, as kubectl writes it."""
    ignore_own_writes: bool = False
    """Whether a version of an object that one of the plugin's own writes returned triggers nothing."""
    indexes: Sequence[str] = ()
    """JSON pointers to strings that lists and `index` triggers look up. A `*` stands for each item of an array."""
    label_selector: str | None = None
    """A label selector, as kubectl writes it."""
    metadata_only: bool = False
    """Whether only `metadata` is fetched and kept."""
    namespace: str | None = None
    """One namespace. If unset, every namespace that the Plugin serves."""
    on_change_of: Sequence[str] = ()
    """JSON pointers. If any are given, an update triggers only when the value at one of them changed. A `*` stands
    for each item of an array."""
    trigger: Trigger | None = None
    """Which primary objects a change concerns. If unset, the watch only fills the cache."""


class RenderOptions(TypedDict, total=False):
    """Options of `render`."""

    fill: Sequence[Fill]
    """Values that the host puts into the input. Each place must exist."""


class WriteOptions(TypedDict, total=False):
    """Options of `create`, `apply` and `patch`."""

    fill: Sequence[Fill]
    """For Secrets: values that the host puts under `/data/KEY`."""
    force: bool
    """For `apply`: takes over fields that another manager owns."""
    manager_suffix: str | None
    """Makes the field manager `oarlock/PLUGIN/SUFFIX`."""
    patch_type: PatchType | None
    """For `patch`. A merge patch, if unset."""
    subresource: Subresource | None
    """Writes to a subresource."""


@dataclass(frozen=True)
class Tls(Wire):
    """How a TLS connection is made."""

    _: KW_ONLY
    identity: Identity | None = None
    """A client certificate."""
    roots: Handle | None = None
    """PEM certificates to trust. The system's, if unset."""
    server_name: str | None = None
    """The name that the server's certificate must have. The host of the URL, if unset."""
    unverified: bool = False
    """For HTTP: accepts any certificate. It needs a grant of its own."""


@dataclass(frozen=True)
class Needs(Wire):
    """Rules per interface. A call is allowed when one rule of the needs and one of the grants allow it."""

    _: KW_ONLY
    etcd: Sequence[EtcdRule] = ()
    """etcd clusters."""
    http: Sequence[HttpRule] = ()
    """HTTP servers."""
    kube: Sequence[KubeRule] = ()
    """Kubernetes objects, Secret values and Events."""
    pki: Sequence[PkiRule] = ()
    """Keys and certificates."""
    render: Sequence[RenderRule] = ()
    """Renderer plugins."""


@dataclass(frozen=True)
class EtcdConnection(Wire):
    """Where a request goes."""

    endpoint: str
    """One client URL."""
    _: KW_ONLY
    timeout_ms: int | None = None
    """The deadline, connecting included. 10 s, if unset."""
    tls: Tls | None = None
    """For an `https` endpoint."""


@dataclass(frozen=True)
class HttpRequest(Wire):
    """One request."""

    method: str
    """Such as `GET`."""
    url: str
    """An `http` or `https` URL with no user name or password."""
    _: KW_ONLY
    basic_auth: BasicAuth | None = None
    """Credentials for Basic authentication."""
    headers: Sequence[HttpHeader] = ()
    """Headers to send."""
    timeout_ms: int | None = None
    """The deadline, connecting included. 10 s, if unset."""
    tls: Tls | None = None
    """For an `https` URL."""


@dataclass(frozen=True)
class Description(Wire):
    """The reply of a controller's `describe`."""

    name: str
    """The controller's name, which `oarlock inspect` suggests as the Plugin's name."""
    version: str
    """Its version, for people."""
    primary: Watch
    """The kind that it reconciles."""
    needs: Needs
    """The most that the controller will ask for, its watches included."""
    _: KW_ONLY
    deletions: bool = False
    """Whether `reconcile` is also called, with no object, after a primary object is deleted."""
    resync_ms: int | None = None
    """How often every object is reconciled even if nothing changed. At least 1000; never, if unset."""
    watches: Sequence[Watch] = ()
    """Other kinds to cache and to react to."""
