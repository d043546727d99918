"""Generated from wit/schemas by scripts/sdk-types. Do not edit."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Required, TypedDict

from ._handle import Handle
from ._host import Wire

Access = Literal[
    # It gets, lists and watches them.
    "read",
    # It also creates and patches those that the reconciled object owns. Unless the watch has a trigger, a change
    # leads to the controlling owner.
    "own",
]
"""What a plugin does with the objects of a watch."""


AdmissionOperation = Literal[
    # It makes one.
    "create",
    # It changes one, also by patch or by apply.
    "update",
    # It deletes one.
    "delete",
    # It opens a stream, as to `pods/exec`.
    "connect",
]
"""What a request to the API server does to an object."""


@dataclass(frozen=True)
class HookResource(Wire):
    """A kind that an admission hook is asked about."""

    api_version: str
    """Such as `apps/v1`: writes in other versions are converted to it. `GROUP/*` takes each version as it comes."""
    plural: str
    """Such as `deployments`, or with a subresource, `deployments/scale`."""


@dataclass(frozen=True)
class AdmissionReply(Wire):
    """The reply of `admit`. An empty one allows the write as it is."""

    _: KW_ONLY
    baseline: Any | None = None
    """The object as the hook would have written it before any change. Only what differs between this and `object` is
    changed, so fields that the hook's types lack are kept."""
    denial: str | None = None
    """If set, the write is refused, and its author reads this."""
    invalid: bool = False
    """Whether a denial has the reason `Invalid`, in place of `Forbidden`."""
    object: Any | None = None
    """From a mutating hook: the whole object as it should be. The host makes the patch."""
    warnings: Sequence[str] = ()
    """Lines that the write's author sees either way."""


@dataclass(frozen=True)
class User:
    """Who made a request to the API server."""

    extra: dict[str, list[str]]
    """What else the authenticator says."""
    groups: list[str]
    """The user's groups."""
    uid: str
    """Empty if the authenticator gives none."""
    username: str
    """Such as `system:serviceaccount:team-a:deployer`."""


FailurePolicy = Literal[
    # It refuses the request.
    "Fail",
    # It goes on as if there were no hook.
    "Ignore",
]
"""What the API server does with a request for which a hook gives no answer."""


Alarm = Literal[
    # A member's database has reached its quota.
    "NOSPACE",
    # A member's data differs from the others'.
    "CORRUPT",
]
"""A kind of alarm. While one is raised, the whole cluster refuses some requests."""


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
class BoundObject(Wire):
    """A Pod or a Secret in the service account's namespace, or a Node."""

    kind: str
    """`Pod`, `Secret` or `Node`."""
    name: str
    """Its name."""
    _: KW_ONLY
    uid: str | None = None
    """Binds the token only to the object with this UID."""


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


@dataclass(frozen=True)
class Conversion(Wire):
    """Converts the objects of one CustomResourceDefinition between its versions."""

    group: str
    """Such as `example.com`."""
    plural: str
    """Such as `boats`."""
    versions: Sequence[str]
    """The versions between which it converts, in every direction, such as `v1` and `v2`."""


@dataclass(frozen=True)
class ConversionRequest:
    """The argument of `convert`. The reply is a list of the converted objects, in the same order."""

    config: Any
    """The Plugin's `spec.config`."""
    desired_api_version: str
    """The version to convert to, such as `example.com/v2`."""
    plural: str
    """The kind's plural."""
    objects: list[Any]
    """Each is in another version than that. In a reply, the host sets `apiVersion` and `kind`, and takes only labels
    and annotations from `metadata`, which must keep its name or be left out."""


@dataclass(frozen=True)
class ConversionRule(Wire):
    """Allows converting custom resources between their versions, in all namespaces."""

    crds: Sequence[str]
    """The names of CustomResourceDefinitions, such as `boats.example.com`."""


Propagation = Literal[
    # They are deleted afterwards.
    "Background",
    # They are deleted first.
    "Foreground",
    # They stay.
    "Orphan",
]
"""What happens to the dependents of a deleted object."""


@dataclass(frozen=True)
class Timer(Wire):
    """Has `reconcile` called with no object, again and again, and never twice at once."""

    name: str
    """A DNS label that no other timer or controller of the module has."""
    period_ms: int
    """The time from the end of one run to the start of the next: from a second to a year."""


@dataclass(frozen=True)
class ServedKind:
    """One version of one kind."""

    api_version: str
    """Such as `apps/v1`."""
    kind: str
    """Such as `Deployment`."""
    plural: str
    """Such as `deployments`."""
    singular: str
    """Such as `deployment`."""
    namespaced: bool
    """Whether its objects are in namespaces."""
    preferred: bool
    """Whether the server prefers this version to all others that have the kind."""
    verbs: list[str]
    """What the server can do with it, such as `list`. They say nothing of grants."""
    subresources: list[str]
    """Such as `status`."""


Encoding = Literal[
    # Standard base64, padded.
    "base64",
    # URL-safe base64 with no padding, as in a JWT.
    "base64url",
    # Hex in lower case.
    "hex",
    # Escaped for the inside of a JSON string. It adds no quotes.
    "json",
    # Percent-encoded for any part of a URL or a form: all but letters, digits and `-._~`.
    "url",
]
"""How a part of a join is written."""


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
    # Drop the history of all keys.
    "compact",
    # Give a member's free space back to its disk.
    "defragment",
    # End the alarms of one kind.
    "alarm-disarm",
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
    db_size_in_use: int
    """How many of those bytes are not free. 0 before etcd 3.4."""
    leader_id: str | None
    """The leader's ID, if it knows one."""


@dataclass(frozen=True)
class Regarding(Wire):
    """The object that an Event is about. The Event goes to its namespace, or else to `default`."""

    api_version: str
    """Such as `apps/v1`."""
    kind: str
    """Such as `Deployment`."""
    name: str
    """The object's name."""
    _: KW_ONLY
    namespace: str | None = None
    """Unset for a cluster-scoped object."""
    uid: str | None = None
    """Without it, `kubectl describe` does not show the Event."""


class FieldOptions(TypedDict, total=False):
    """Options of `json-field` and `keys`."""

    any_type: bool
    """Also takes what is not a string: a number or a boolean as it is written, and anything else as JSON."""
    ignore_case: bool
    """Matches field names without regard to ASCII case."""
    yaml: bool
    """Reads the value as one YAML document."""


Fingerprint = str
"""`KEY-DIGEST`, fit for an annotation or a label. `KEY` names the host's key. Two fingerprints with different keys
say nothing about a change."""


class FingerprintOptions(TypedDict, total=False):
    """Options of `fingerprint`."""

    keys: Sequence[str]
    """The keys that count, whether or not the Secret has them. If empty, all of its data."""


Subresource = Literal[
    # An object's status.
    "status",
    # An object's replica count, as an `autoscaling/v1` Scale.
    "scale",
    # The resources of a running pod's containers.
    "resize",
    # The conditions that approve or deny a CertificateSigningRequest.
    "approval",
]
"""The subresources that a plugin can get, patch and update."""


HashAlgorithm = Literal[
    # SHA-1, for protocols that still ask for it.
    "sha1",
    # SHA-256.
    "sha256",
    # SHA-384.
    "sha384",
    # SHA-512.
    "sha512",
]
"""A hash function."""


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
    """Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
    For requested tokens: `serviceaccount:NAMESPACE/NAME`."""
    secrets_in_body: bool = False
    """Whether those values may also be sent in the body."""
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
    # Make one, by create or by apply. Also evict a pod, request a token, or ask for a review.
    "create",
    # Change one, by patch or by apply.
    "patch",
    # Delete one.
    "delete",
    # Add and remove the rule's `finalizers`.
    "finalize",
    # Replace one.
    "update",
    # Learn whether and how the kind is served. Every other verb includes this.
    "discover",
]
"""What may be done to a Kubernetes object."""


@dataclass(frozen=True)
class MapRequest:
    """The argument of `map` and of `filter`."""

    config: Any
    """The Plugin's `spec.config`."""
    api_version: str
    """The watch's API version, as the description has it."""
    plural: str
    """The watched kind's plural."""
    controller: str | None
    """The controller whose watch it is, unless that has no name."""
    in_pass: bool | None
    """Whether a pass over every object asks, and no change: the object only seems to be new."""
    new: Any | None
    """The object after the change, or null if it left the watch."""
    old: Any | None
    """The object before the change, or null if it is new to the watch."""
    watch: int | None
    """Which of its watches: 0 is the primary one, and the others count from 1."""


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
        # Reconcile again with the backoff of a failure, though nothing failed.
        "retry",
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
class PublicKey:
    """The public half of a key."""

    pem: str
    """As a `PUBLIC KEY` block."""
    jwk: dict[str, str]
    """As a JSON Web Key, with only the members that its thumbprint covers."""


@dataclass(frozen=True)
class RendererDescription(Wire):
    """The reply of a renderer's `describe`."""

    name: str
    """The renderer's name, which `oarlock inspect` suggests as the Plugin's name."""
    version: str
    """Its version, for people."""
    format: str
    """The format of its output, such as `cloud-config`."""


ReplyForm = Literal[
    # All of it.
    "object",
    # Its `apiVersion`, `kind` and `metadata`.
    "metadata",
    # Only `null`.
    "nothing",
]
"""How much of the object a write gives back."""


@dataclass(frozen=True)
class Request:
    """The argument of `reconcile`."""

    config: Any
    """The Plugin's `spec.config`."""
    name: str
    """The primary object's name."""
    controller: str | None
    """The controller whose object it is, unless that has no name."""
    namespace: str | None
    """The primary object's namespace, if it has one."""
    object: Any | None
    """The object, or null after its deletion."""
    timer: str | None
    """The timer to run. There is then no object, and the name is empty."""


SecretsOperation = Literal[
    # List the keys of an object in a value that is JSON or YAML.
    "keys",
    # Hash a value.
    "digest",
    # Compute an HMAC.
    "hmac",
    # Sign text with a private key.
    "sign",
    # Store a joined value in a Secret.
    "store-joined",
]
"""What may be done with hidden values, beyond passing them on."""


SignatureAlgorithm = Literal[
    # RSA PKCS#1 v1.5 with SHA-256.
    "RS256",
    # RSA PKCS#1 v1.5 with SHA-384.
    "RS384",
    # RSA PKCS#1 v1.5 with SHA-512.
    "RS512",
    # RSA PSS with SHA-256.
    "PS256",
    # ECDSA on P-256 with SHA-256.
    "ES256",
    # ECDSA on P-384 with SHA-384.
    "ES384",
]
"""A kind of signature, by its name in JWS."""


@dataclass(frozen=True)
class SigningRequest:
    """What a certificate signing request asks for."""

    subject: str
    """The whole subject, such as `O=system:nodes, CN=system:node:a`."""
    common_name: str
    """The subject's common name, or empty. A request with several is refused."""
    organizations: list[str]
    """The subject's organizations."""
    dns_names: list[str]
    """The alternative names that are DNS names."""
    ip_addresses: list[str]
    """The alternative names that are IP addresses."""
    other_names: list[str]
    """All other alternative names, such as `email:a@example.com` or `URI:spiffe://a/b`."""
    usages: list[str]
    """The extended key usages: `server`, `client`, or the OID of any other."""
    is_ca: bool
    """Whether it asks to sign certificates."""
    other_extensions: list[str]
    """The OIDs of the extensions other than names, key usages and basic constraints."""
    key_algorithm: str
    """Such as `rsa-2048`, `ecdsa-p256` or `ed25519`."""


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
    """With `index`: A JSON pointer into the primary objects. The host adds it to the primary watch's `indexes`."""


@dataclass(frozen=True)
class AdmissionHook(Wire):
    """Is asked before the API server carries out a write, and may refuse it."""

    name: str
    """A DNS label that no other admission hook of the module has."""
    resources: Sequence[HookResource]
    """The kinds that it is asked about."""
    operations: Sequence[AdmissionOperation]
    """The operations that it is asked about."""
    _: KW_ONLY
    label_selector: str | None = None
    """A label selector, as kubectl writes it, that the old or the new object must match."""
    mutating: bool = False
    """Whether it may change the object. Hooks that do not are asked after all that do."""


@dataclass(frozen=True)
class AdmissionRequest:
    """The argument of `admit`."""

    config: Any
    """The Plugin's `spec.config`."""
    hook: str
    """The name of the hook that is asked."""
    operation: AdmissionOperation
    """What the write does."""
    api_version: str
    """The version of the resource, such as `apps/v1`."""
    plural: str
    """Its plural, with the subresource if there is one."""
    name: str
    """The object's name. It is empty while the server has yet to generate it."""
    user: User
    """Who writes."""
    dry_run: bool
    """Whether nothing will be stored."""
    namespace: str | None
    """The object's namespace, if it has one."""
    object: Any | None
    """The object as it would be, or null for a delete. A Secret's values are hidden."""
    old_object: Any | None
    """The object as it is stored, or null for a create."""


@dataclass(frozen=True)
class AdmissionRule(Wire):
    """Allows admission hooks, in the namespaces that the Plugin serves."""

    api_groups: Sequence[str]
    """API groups: `""` is the core group, `*` is any."""
    resources: Sequence[str]
    """Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource."""
    operations: Sequence[AdmissionOperation]
    """The operations that a hook may be asked about."""
    _: KW_ONLY
    failure_policy: FailurePolicy | None = None
    """What becomes of a write when the hook fails or no host answers. The default is Fail."""
    mutating: bool = False
    """Whether a hook may change objects, and not only refuse them."""
    timeout_seconds: int | None = None
    """How long the API server waits for an answer, from 1 to 30. The default is 10."""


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
        # Drops the history before a revision, and waits until the endpoint has done so. Fills `changed`, which is false
        # if it was gone already.
        "compact",
        # Rewrites the endpoint's database without its free space. That member serves nothing meanwhile, and goes on
        # past the deadline.
        "defragment",
        # Ends every member's alarm of one kind. Fills `changed`.
        "alarm-disarm",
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
    revision: int | None = None
    """With `compact`: The oldest revision to keep."""
    alarm: Alarm | None = None
    """With `alarm-disarm`: The kind."""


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
class RemoteCluster(Wire):
    """A cluster other than the host's own. It has no watches, so every read asks its API server."""

    kubeconfig: Handle
    """A kubeconfig that holds its credentials itself. It may name no command, file or proxy."""
    _: KW_ONLY
    context: str | None = None
    """The context to use. The kubeconfig's `current-context`, if unset."""
    timeout_ms: int | None = None
    """The deadline of each request: 10 s if unset, and 300 s at most."""


@dataclass(frozen=True)
class Rendered:
    """The reply of `render`."""

    format: str
    """The format that the renderer names."""
    data: Handle
    """The output."""


@dataclass(frozen=True)
class Token:
    """The reply of `request-token`."""

    handle: Handle
    """The token, which no rule reveals."""
    expires_at: int
    """When it expires, in seconds since 1970."""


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


@dataclass(frozen=True)
class Discovered:
    """The reply of `discover`."""

    kinds: list[ServedKind]
    """One for each version of each kind. The versions of a group are in the server's order of preference."""
    unavailable: list[str]
    """For a query with no group: the API versions that did not answer, whose kinds are thus missing."""


@dataclass(frozen=True)
class Part(Wire):
    """Either text or a value, as a part of a join."""

    _: KW_ONLY
    encoding: Encoding | None = None
    """If unset, it goes in as it is, and must be UTF-8."""
    handle: Handle | None = None
    """A value."""
    text: str = ""
    """The plugin's own text."""
    trim: bool = False
    """First drops the white space around it, such as the newline of a file."""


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
    """Whether a key was deleted or swapped, history dropped, or an alarm ended."""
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


@dataclass(frozen=True)
class Event(Wire):
    """The argument of `record-event`. Repeats of one Event are counted, not stored again."""

    reason: str
    """A short, fixed cause."""
    message: str
    """The text, cut to 1024 bytes."""
    _: KW_ONLY
    action: str | None = None
    """What was done or tried, in up to 128 bytes. If unset, it names the controller or timer."""
    regarding: Regarding | None = None
    """The object that it is about. The reconciled one, if unset."""
    warning: bool = False
    """Whether its type is `Warning`, not `Normal`."""


class HashOptions(TypedDict, total=False):
    """Options of `digest` and `hmac`."""

    algorithm: Required[HashAlgorithm]
    """The hash function."""


@dataclass(frozen=True)
class KubeRule(Wire):
    """Allows verbs on Kubernetes objects."""

    _: KW_ONLY
    finalizers: Sequence[str] = ()
    """The finalizers that `finalize` may add and remove. `*` is any."""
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
    signers: Sequence[str] = ()
    """For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each
    as `DOMAIN/NAME` or `DOMAIN/*`."""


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
class SecretsRule(Wire):
    """Allows operations on hidden values. Those on values that the plugin may see need no rule."""

    operations: Sequence[SecretsOperation]
    """What may be done."""
    _: KW_ONLY
    destination_keys: Sequence[str] = ()
    """For `store-joined`: the keys of those Secrets. If empty, all."""
    destinations: Sequence[str] = ()
    """For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts as joined."""
    optional: bool = False
    """In needs: the plugin also runs without this."""
    reveal: bool = False
    """Whether the plugin may see a digest, a MAC or a signature."""
    sources: Sequence[str] = ()
    """Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. A key that
    the same call generated may always sign."""


class SignOptions(TypedDict, total=False):
    """Options of `sign`."""

    algorithm: Required[SignatureAlgorithm]
    """It must suit the key."""


@dataclass(frozen=True)
class Watch(Wire):
    """A set of objects that the host keeps in its cache."""

    _: KW_ONLY
    access: Access | None = None
    """The host adds the needs that this implies, for just the watched objects. If unset, `needs` must allow the
    watch."""
    field_selector: str | None = None
    """A field selector, as kubectl writes it."""
    filter: bool = False
    """Whether the plugin's `filter` export is asked about each change that would trigger."""
    ignore_own_writes: bool = False
    """Whether a version of an object that one of the plugin's own writes returned triggers nothing."""
    indexes: Sequence[str] = ()
    """JSON pointers to strings that lists and `index` triggers look up. A `*` stands for each item of an array."""
    label_selector: str | None = None
    """A label selector, as kubectl writes it."""
    metadata_only: bool = False
    """Whether only `metadata` is fetched and kept."""
    names: Sequence[str] = ()
    """Patterns for names. The host caches the other objects too, but they trigger nothing and are not reconciled."""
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


class DeleteOptions(TypedDict, total=False):
    """Options of `delete` and `evict`."""

    cluster: RemoteCluster | None
    """Goes to another cluster."""
    dry_run: bool
    """Makes every check, the server's too, and changes nothing."""
    grace_period_seconds: int | None
    """How long a pod has to stop."""
    propagation: Propagation | None
    """What happens to dependents. The kind's default, if unset."""
    resource_version: str | None
    """Deletes only this version of the object."""
    uid: str | None
    """Deletes only the object with this UID."""


class DiscoveryQuery(TypedDict, total=False):
    """The argument of `discover`. Each field that is set narrows the reply."""

    cluster: RemoteCluster | None
    """Goes to another cluster."""
    group: str | None
    """Such as `apps`; `""` is the core group. Every group, if unset."""
    kind: str | None
    """Such as `Deployment`."""
    live: bool
    """Asks the API server. Otherwise an answer that names a kind may be 10 s old."""
    plural: str | None
    """Such as `deployments`."""
    version: str | None
    """Such as `v1`. Every version, if unset."""


@dataclass(frozen=True)
class FinalizerChange(Wire):
    """The argument of `finalize`. Removing a finalizer from an object that is gone succeeds."""

    finalizer: str
    """The finalizer's name."""
    present: bool
    """Whether the object should have it afterwards."""
    _: KW_ONLY
    cluster: RemoteCluster | None = None
    """Goes to another cluster."""
    dry_run: bool = False
    """Makes every check, the server's too, and changes nothing."""
    uid: str | None = None
    """Changes only the object with this UID."""


class GetOptions(TypedDict, total=False):
    """Options of `get`."""

    cluster: RemoteCluster | None
    """Goes to another cluster."""
    live: bool
    """Asks the API server even if a watch covers the read."""
    metadata_only: bool
    """Only `metadata` is wanted, so a metadata-only watch can answer."""
    subresource: Subresource | None
    """Reads a subresource, always live."""


class ListOptions(TypedDict, total=False):
    """Options of `list`."""

    cluster: RemoteCluster | None
    """Goes to another cluster."""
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


class ReadOptions(TypedDict, total=False):
    """Options of `secrets.read-with`."""

    cluster: RemoteCluster | None
    """Reads the Secret in another cluster."""


@dataclass(frozen=True)
class TokenRequest(Wire):
    """The argument of `request-token`."""

    _: KW_ONLY
    audiences: Sequence[str] = ()
    """Who is to accept the token. The API server, if empty."""
    bound_object_ref: BoundObject | None = None
    """The token is valid only while this object exists."""
    cluster: RemoteCluster | None = None
    """Goes to another cluster."""
    expiration_seconds: int | None = None
    """At least 600. An hour, if unset. The server may shorten it."""


class WriteOptions(TypedDict, total=False):
    """Options of `create`, `apply`, `patch` and `update`."""

    cluster: RemoteCluster | None
    """Goes to another cluster."""
    dry_run: bool
    """Makes every check, the server's too, and changes nothing."""
    fill: Sequence[Fill]
    """For Secrets: values that the host puts under `/data/KEY`. For a TokenReview: the token, at `/spec/token`."""
    force: bool
    """For `apply`: takes over fields that another manager owns."""
    manager_suffix: str | None
    """Makes the field manager `oarlock/PLUGIN/SUFFIX`."""
    patch_type: PatchType | None
    """For `patch`. A merge patch, if unset."""
    reply: ReplyForm | None
    """How much of the object it gives back. All, if unset."""
    strict: bool
    """Has the server refuse a field that it would otherwise drop as unknown."""
    subresource: Subresource | None
    """Writes to a subresource."""


@dataclass(frozen=True)
class JoinRequest(Wire):
    """The argument of `join`."""

    parts: Sequence[Part]
    """They follow each other with nothing between them."""


@dataclass(frozen=True)
class ClusterRule(Wire):
    """Allows `kube` calls to other clusters."""

    servers: Sequence[str]
    """Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`."""
    kube: Sequence[KubeRule]
    """What may be done there. The Plugin's namespaces do not confine these, and they have no `watch` or `owned`."""
    _: KW_ONLY
    assembled: bool = False
    """Whether the plugin may also use a kubeconfig that it put together, and so choose the server."""
    generated_keys: bool = False
    """Whether keys that the plugin generated may be sent there in the same ways."""
    kubeconfigs: Sequence[str] = ()
    """The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`."""
    optional: bool = False
    """In needs: the plugin also runs without this."""
    secrets: Sequence[str] = ()
    """Where the hidden values may come from that are sent there, in a Secret, a token review or an assembled
    kubeconfig. The patterns are as in an `http` rule."""
    unverified_tls: bool = False
    """Whether the kubeconfig may skip the check of the server's certificate."""


@dataclass(frozen=True)
class Controller(Wire):
    """Reconciles the objects of one watch, from a queue of its own. It may read the caches of the whole module."""

    name: str
    """A DNS label that no other controller or timer of the module has."""
    primary: Watch
    """The kind that it reconciles."""
    _: KW_ONLY
    any_key: bool = False
    """Whether a key from `map` is reconciled, with no object, even if it names none. A pass over every object then
    asks `map` too, and a primary watch with that trigger gives only the keys of `map`. It implies `deletions`."""
    concurrency: int | None = None
    """The most objects that it reconciles at once, if that is less than the Plugin's `limits.concurrency`."""
    deletions: bool = False
    """Whether `reconcile` is also called, with no object, after a primary object is deleted."""
    finalizers: Sequence[str] = ()
    """The finalizers that it looks after. One that no controller lists is every controller's."""
    keeps_requeues: bool = False
    """Whether a requeue stays due when its object is reconciled earlier. Of several, the earliest counts."""
    resync_ms: int | None = None
    """How often every object is reconciled even if nothing changed. At least 1000; never, if unset."""
    strict_filter: bool = False
    """Whether its filters are guards. Where a change would count without their word, the objects are put to them as
    new instead."""
    watches: Sequence[Watch] = ()
    """Other kinds to cache and to react to."""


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
    body: Handle | None = None
    """A value to send as the body, whose bytes must then be empty."""
    headers: Sequence[HttpHeader] = ()
    """Headers to send."""
    timeout_ms: int | None = None
    """The deadline, connecting included. 10 s, if unset."""
    tls: Tls | None = None
    """For an `https` URL."""


@dataclass(frozen=True)
class Needs(Wire):
    """Rules per interface. A call is allowed when one rule of the needs and one of the grants allow it."""

    _: KW_ONLY
    admission: Sequence[AdmissionRule] = ()
    """Admission hooks."""
    clusters: Sequence[ClusterRule] = ()
    """Kubernetes objects in other clusters."""
    conversion: Sequence[ConversionRule] = ()
    """Conversion between the versions of custom resources."""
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
    secrets: Sequence[SecretsRule] = ()
    """Computing with hidden values."""


@dataclass(frozen=True)
class Description(Wire):
    """The reply of a controller's `describe`. `primary`, `deletions`, `resyncMs` and `watches` make up a controller
    that has no name."""

    name: str
    """The controller's name, which `oarlock inspect` suggests as the Plugin's name."""
    version: str
    """Its version, for people."""
    _: KW_ONLY
    admission: Sequence[AdmissionHook] = ()
    """Hooks that the API server asks before it carries out a write. The host adds the needs that they imply."""
    controllers: Sequence[Controller] = ()
    """Controllers that have names."""
    conversions: Sequence[Conversion] = ()
    """The custom resources that it converts between their versions. The host adds the needs that they imply."""
    deletions: bool = False
    """Whether `reconcile` is also called, with no object, after a primary object is deleted."""
    needs: Needs | None = None
    """The most that any of them will ask for, beside what the `access` of each watch implies."""
    primary: Watch | None = None
    """The kind that it reconciles. A module that has `controllers`, `timers` or webhooks may leave it out."""
    resync_ms: int | None = None
    """How often every object is reconciled even if nothing changed. At least 1000; never, if unset."""
    suggested_cpu_time_ms: int | None = None
    """The `limits.cpuTime` that a printed Plugin gets, if it is more than the default. A host goes only by the
    Plugin."""
    timers: Sequence[Timer] = ()
    """Work that has no object."""
    watches: Sequence[Watch] = ()
    """Other kinds to cache and to react to. With no `primary`, they only fill the cache."""
