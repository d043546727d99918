// Generated from wit/schemas by scripts/sdk-types. Do not edit.

declare const opaque: unique symbol;

/** What a plugin does with the objects of a watch. */
export type Access =
  /** It gets, lists and watches them. */
  | "read"
  /**
   * It also creates and patches those that the reconciled object owns. Unless the watch has a trigger, a change
   * leads to the controlling owner.
   */
  | "own";

/** What a request to the API server does to an object. */
export type AdmissionOperation =
  /** It makes one. */
  | "create"
  /** It changes one, also by patch or by apply. */
  | "update"
  /** It deletes one. */
  | "delete"
  /** It opens a stream, as to `pods/exec`. */
  | "connect";

/** A kind that an admission hook is asked about. */
export type HookResource = {
  /** Such as `apps/v1`: writes in other versions are converted to it. `GROUP/*` takes each version as it comes. */
  apiVersion: string;
  /** Such as `deployments`, or with a subresource, `deployments/scale`. */
  plural: string;
};

/** The reply of `admit`. An empty one allows the write as it is. */
export type AdmissionReply = {
  /**
   * The object as the hook would have written it before any change. Only what differs between this and `object` is
   * changed, so fields that the hook's types lack are kept.
   */
  baseline?: unknown | undefined;
  /** If set, the write is refused, and its author reads this. */
  denial?: string | undefined;
  /** Whether a denial has the reason `Invalid`, in place of `Forbidden`. */
  invalid?: boolean | undefined;
  /** From a mutating hook: the whole object as it should be. The host makes the patch. */
  object?: unknown | undefined;
  /** Lines that the write's author sees either way. */
  warnings?: string[] | undefined;
};

/** Who made a request to the API server. */
export type User = {
  /** What else the authenticator says. */
  extra: Record<string, string[]>;
  /** The user's groups. */
  groups: string[];
  /** Empty if the authenticator gives none. */
  uid: string;
  /** Such as `system:serviceaccount:team-a:deployer`. */
  username: string;
};

/** What the API server does with a request for which a hook gives no answer. */
export type FailurePolicy =
  /** It refuses the request. */
  | "Fail"
  /** It goes on as if there were no hook. */
  | "Ignore";

/** A kind of alarm. While one is raised, the whole cluster refuses some requests. */
export type Alarm =
  /** A member's database has reached its quota. */
  | "NOSPACE"
  /** A member's data differs from the others'. */
  | "CORRUPT";

/** A kind of private key. RSA keys are written in PKCS#1, ECDSA keys in SEC1. */
export type Algorithm =
  /** RSA with 2048 bits. */
  | "rsa-2048"
  /** RSA with 3072 bits. */
  | "rsa-3072"
  /** RSA with 4096 bits. */
  | "rsa-4096"
  /** ECDSA on P-256. */
  | "ecdsa-p256"
  /** ECDSA on P-384. */
  | "ecdsa-p384";

/** Names bytes that stay in the host. It is valid until the export that obtained it returns. */
export type Handle = number & { readonly [opaque]: true };

/** A Pod or a Secret in the service account's namespace, or a Node. */
export type BoundObject = {
  /** `Pod`, `Secret` or `Node`. */
  kind: string;
  /** Its name. */
  name: string;
  /** Binds the token only to the object with this UID. */
  uid?: string | undefined;
};

/** The public facts of a certificate. */
export type Certificate = {
  /** Such as `CN=etcd-client`. */
  subject: string;
  /** The subject of its signer. */
  issuer: string;
  /** DNS names and IP addresses. */
  alternativeNames: string[];
  /** The start of validity. */
  notBefore: number;
  /** The last second of validity. */
  notAfter: number;
  /** Whether it may sign others. */
  isCa: boolean;
  /** The SHA-256 of its DER form, in hex. */
  sha256: string;
  /** The certificate itself. */
  pem: string;
};

/** An extended key usage. */
export type Usage =
  /** A TLS server. */
  | "server"
  /** A TLS client. */
  | "client";

/** Converts the objects of one CustomResourceDefinition between its versions. */
export type Conversion = {
  /** Such as `example.com`. */
  group: string;
  /** Such as `boats`. */
  plural: string;
  /** The versions between which it converts, in every direction, such as `v1` and `v2`. */
  versions: string[];
};

/** The argument of `convert`. The reply is a list of the converted objects, in the same order. */
export type ConversionRequest = {
  /** The Plugin's `spec.config`. */
  config: unknown;
  /** The version to convert to, such as `example.com/v2`. */
  desiredApiVersion: string;
  /** The kind's plural. */
  plural: string;
  /**
   * Each is in another version than that. In a reply, the host sets `apiVersion` and `kind`, and takes only labels
   * and annotations from `metadata`, which must keep its name or be left out.
   */
  objects: unknown[];
};

/** Allows converting custom resources between their versions, in all namespaces. */
export type ConversionRule = {
  /** The names of CustomResourceDefinitions, such as `boats.example.com`. */
  crds: string[];
};

/** What happens to the dependents of a deleted object. */
export type Propagation =
  /** They are deleted afterwards. */
  | "Background"
  /** They are deleted first. */
  | "Foreground"
  /** They stay. */
  | "Orphan";

/** Has `reconcile` called with no object, again and again, and never twice at once. */
export type Timer = {
  /** A DNS label that no other timer or controller of the module has. */
  name: string;
  /** The time from the end of one run to the start of the next: from a second to a year. */
  periodMs: number;
};

/** One version of one kind. */
export type ServedKind = {
  /** Such as `apps/v1`. */
  apiVersion: string;
  /** Such as `Deployment`. */
  kind: string;
  /** Such as `deployments`. */
  plural: string;
  /** Such as `deployment`. */
  singular: string;
  /** Whether its objects are in namespaces. */
  namespaced: boolean;
  /** Whether the server prefers this version to all others that have the kind. */
  preferred: boolean;
  /** What the server can do with it, such as `list`. They say nothing of grants. */
  verbs: string[];
  /** Such as `status`. */
  subresources: string[];
};

/** How a part of a join is written. */
export type Encoding =
  /** Standard base64, padded. */
  | "base64"
  /** URL-safe base64 with no padding, as in a JWT. */
  | "base64url"
  /** Hex in lower case. */
  | "hex"
  /** Escaped for the inside of a JSON string. It adds no quotes. */
  | "json"
  /** Percent-encoded for any part of a URL or a form: all but letters, digits and `-._~`. */
  | "url";

/** Why a renderer gave no output. */
export type ErrorCode =
  /** The input has a wrong or missing value. */
  | "InvalidInput"
  /** The input asks for something that the format cannot express. */
  | "Unsupported"
  /** The renderer or its configuration is at fault. */
  | "Internal";

/** A key with its value. */
export type EtcdEntry = {
  /** The key. */
  key: string;
  /** The value, in base64. */
  value: string;
  /** The revision at which it last changed. */
  modRevision: number;
};

/** A member of a cluster. */
export type EtcdMember = {
  /** Its ID. */
  id: string;
  /** Empty until it has started. */
  name: string;
  /** Where its peers reach it. */
  peerUrls: string[];
  /** Where clients reach it. Empty until it has started. */
  clientUrls: string[];
  /** Whether it has no vote. */
  isLearner: boolean;
};

/** What may be asked of etcd. */
export type EtcdOperation =
  /** List members. */
  | "member-list"
  /** Add a learner. */
  | "member-add"
  /** Make a learner a voter. */
  | "member-promote"
  /** Remove a member. */
  | "member-remove"
  /** Read an endpoint's status. */
  | "status"
  /** Hand leadership to another member. */
  | "move-leader"
  /** Read one key. */
  | "get"
  /** Read the keys under a prefix. */
  | "range"
  /** Write one key. */
  | "put"
  /** Delete one key. */
  | "delete"
  /** Write one key if it is unchanged. */
  | "compare-and-swap"
  /** Drop the history of all keys. */
  | "compact"
  /** Give a member's free space back to its disk. */
  | "defragment"
  /** End the alarms of one kind. */
  | "alarm-disarm";

/** What one member says about itself. */
export type EtcdStatus = {
  /** Its cluster's ID. */
  clusterId: string;
  /** Its ID. */
  memberId: string;
  /** Such as `3.6.4`. */
  version: string;
  /** The revision of its store. */
  revision: number;
  /** The last log entry that it has committed. */
  raftIndex: number;
  /** The size of its database in bytes. */
  dbSize: number;
  /** Whether it has no vote. */
  isLearner: boolean;
  /** Alarms and other faults. */
  errors: string[];
  /** How many of those bytes are not free. 0 before etcd 3.4. */
  dbSizeInUse: number;
  /** The leader's ID, if it knows one. */
  leaderId: string | null;
};

/** The object that an Event is about. The Event goes to its namespace, or else to `default`. */
export type Regarding = {
  /** Such as `apps/v1`. */
  apiVersion: string;
  /** Such as `Deployment`. */
  kind: string;
  /** The object's name. */
  name: string;
  /** Unset for a cluster-scoped object. */
  namespace?: string | undefined;
  /** Without it, `kubectl describe` does not show the Event. */
  uid?: string | undefined;
};

/** Options of `json-field` and `keys`. */
export type FieldOptions = {
  /** Also takes what is not a string: a number or a boolean as it is written, and anything else as JSON. */
  anyType?: boolean | undefined;
  /** Matches field names without regard to ASCII case. */
  ignoreCase?: boolean | undefined;
  /** Reads the value as one YAML document. */
  yaml?: boolean | undefined;
};

/**
 * `KEY-DIGEST`, fit for an annotation or a label. `KEY` names the host's key. Two fingerprints with different keys
 * say nothing about a change.
 */
export type Fingerprint = string;

/** Options of `fingerprint`. */
export type FingerprintOptions = {
  /** The keys that count, whether or not the Secret has them. If empty, all of its data. */
  keys?: string[] | undefined;
};

/** The subresources that a plugin can get, patch and update. */
export type Subresource =
  /** An object's status. */
  | "status"
  /** An object's replica count, as an `autoscaling/v1` Scale. */
  | "scale"
  /** The resources of a running pod's containers. */
  | "resize"
  /** The conditions that approve or deny a CertificateSigningRequest. */
  | "approval";

/** A hash function. */
export type HashAlgorithm =
  /** SHA-1, for protocols that still ask for it. */
  | "sha1"
  /** SHA-256. */
  | "sha256"
  /** SHA-384. */
  | "sha384"
  /** SHA-512. */
  | "sha512";

/** Allows HTTP requests. */
export type HttpRule = {
  /** Patterns of the form `SCHEME://HOST:PORT/PATH`. */
  urls: string[];
  /** Such as `GET`. */
  methods: string[];
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
  /** Whether the plugin may see the body of a response. */
  reveal?: boolean | undefined;
  /**
   * Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
   * For requested tokens: `serviceaccount:NAMESPACE/NAME`.
   */
  secrets?: string[] | undefined;
  /** Whether those values may also be sent in the body. */
  secretsInBody?: boolean | undefined;
  /** Whether the plugin may skip the check of the server's certificate. */
  unverifiedTls?: boolean | undefined;
};

/** A string at a path. */
export type IndexMatch = {
  /** A JSON pointer, in which `*` stands for each item of an array. */
  path: string;
  /** The string to find there. */
  value: string;
};

/** Names an object of a known kind. */
export type Key = {
  /** The object's name. */
  name: string;
  /** Unset for a cluster-scoped object. */
  namespace?: string | undefined;
};

/** The values of a Secret that a plugin may see. */
export type Reveal = boolean | string[];

/** What may be done to a Kubernetes object. */
export type Verb =
  /** Read one object, or take a handle to a Secret's key. */
  | "get"
  /** Read many. */
  | "list"
  /** Cache them and react to changes. */
  | "watch"
  /** Make one, by create or by apply. Also evict a pod, request a token, or ask for a review. */
  | "create"
  /** Change one, by patch or by apply. */
  | "patch"
  /** Delete one. */
  | "delete"
  /** Add and remove the rule's `finalizers`. */
  | "finalize"
  /** Replace one. */
  | "update"
  /** Learn whether and how the kind is served. Every other verb includes this. */
  | "discover";

/** The argument of `map` and of `filter`. */
export type MapRequest = {
  /** The Plugin's `spec.config`. */
  config: unknown;
  /** The watch's API version, as the description has it. */
  apiVersion: string;
  /** The watched kind's plural. */
  plural: string;
  /** The controller whose watch it is, unless that has no name. */
  controller: string | null;
  /** Whether a pass over every object asks, and no change: the object only seems to be new. */
  inPass?: boolean;
  /** The object after the change, or null if it left the watch. */
  new?: unknown;
  /** The object before the change, or null if it is new to the watch. */
  old?: unknown;
  /** Which of its watches: 0 is the primary one, and the others count from 1. */
  watch?: number;
};

/** Allows calls to renderers. */
export type RenderRule = {
  /** Patterns for the names of renderer Plugins. */
  renderers: string[];
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
};

/** How a reconcile ended. */
export type Outcome =
  /** Nothing is left to do until something changes. */
  | {
      result: "done";
    }
  /** Reconcile again later, or sooner if something changes. */
  | {
      result: "requeue";
      /** The delay. */
      afterMs: number;
    }
  /** Reconcile again with the backoff of a failure, though nothing failed. */
  | {
      result: "retry";
    }
  /** It failed. */
  | {
      result: "error";
      /** The cause, for a person. */
      message: string;
      /** If true, there is no retry until the next event or change of grants. */
      permanent?: boolean | undefined;
    };

/** How the body of a patch is read. */
export type PatchType =
  /** RFC 7386. */
  | "merge"
  /** RFC 6902. */
  | "json"
  /** Kubernetes' strategic merge, for built-in kinds. */
  | "strategic";

/** What may be done with keys. */
export type PkiOperation =
  /** Generate a private key. */
  | "generate"
  /** Make a CA certificate. */
  | "self-sign"
  /** Sign a leaf certificate. */
  | "issue";

/** The public half of a key. */
export type PublicKey = {
  /** As a `PUBLIC KEY` block. */
  pem: string;
  /** As a JSON Web Key, with only the members that its thumbprint covers. */
  jwk: Record<string, string>;
};

/** The reply of a renderer's `describe`. */
export type RendererDescription = {
  /** The renderer's name, which `oarlock inspect` suggests as the Plugin's name. */
  name: string;
  /** Its version, for people. */
  version: string;
  /** The format of its output, such as `cloud-config`. */
  format: string;
};

/** How much of the object a write gives back. */
export type ReplyForm =
  /** All of it. */
  | "object"
  /** Its `apiVersion`, `kind` and `metadata`. */
  | "metadata"
  /** Only `null`. */
  | "nothing";

/** The argument of `reconcile`. */
export type Request = {
  /** The Plugin's `spec.config`. */
  config: unknown;
  /** The primary object's name. */
  name: string;
  /** The controller whose object it is, unless that has no name. */
  controller: string | null;
  /** The primary object's namespace, if it has one. */
  namespace: string | null;
  /** The object, or null after its deletion. */
  object?: unknown;
  /** The timer to run. There is then no object, and the name is empty. */
  timer: string | null;
};

/** What may be done with hidden values, beyond passing them on. */
export type SecretsOperation =
  /** List the keys of an object in a value that is JSON or YAML. */
  | "keys"
  /** Hash a value. */
  | "digest"
  /** Compute an HMAC. */
  | "hmac"
  /** Sign text with a private key. */
  | "sign"
  /** Store a joined value in a Secret. */
  | "store-joined";

/** A kind of signature, by its name in JWS. */
export type SignatureAlgorithm =
  /** RSA PKCS#1 v1.5 with SHA-256. */
  | "RS256"
  /** RSA PKCS#1 v1.5 with SHA-384. */
  | "RS384"
  /** RSA PKCS#1 v1.5 with SHA-512. */
  | "RS512"
  /** RSA PSS with SHA-256. */
  | "PS256"
  /** ECDSA on P-256 with SHA-256. */
  | "ES256"
  /** ECDSA on P-384 with SHA-384. */
  | "ES384";

/** What a certificate signing request asks for. */
export type SigningRequest = {
  /** The whole subject, such as `O=system:nodes, CN=system:node:a`. */
  subject: string;
  /** The subject's common name, or empty. A request with several is refused. */
  commonName: string;
  /** The subject's organizations. */
  organizations: string[];
  /** The alternative names that are DNS names. */
  dnsNames: string[];
  /** The alternative names that are IP addresses. */
  ipAddresses: string[];
  /** All other alternative names, such as `email:a@example.com` or `URI:spiffe://a/b`. */
  otherNames: string[];
  /** The extended key usages: `server`, `client`, or the OID of any other. */
  usages: string[];
  /** Whether it asks to sign certificates. */
  isCa: boolean;
  /** The OIDs of the extensions other than names, key usages and basic constraints. */
  otherExtensions: string[];
  /** Such as `rsa-2048`, `ecdsa-p256` or `ed25519`. */
  keyAlgorithm: string;
};

/** How a watched object leads to primary objects. Both its old and its new state count. */
export type Trigger =
  /** Its owners of the primary kind. */
  | {
      by: "owner";
      /** Whether only the controlling owner counts. */
      controller?: boolean | undefined;
    }
  /** The primary object, in the same namespace, whose name is the value of a label. */
  | {
      by: "label";
      /** The label's key. */
      key: string;
    }
  /** The primary objects whose indexed field holds its name. If both kinds are namespaced, in its namespace. */
  | {
      by: "index";
      /** A JSON pointer into the primary objects. The host adds it to the primary watch's `indexes`. */
      path: string;
    }
  /** Whatever the plugin's `map` export returns. */
  | {
      by: "map";
    };

/** Is asked before the API server carries out a write, and may refuse it. */
export type AdmissionHook = {
  /** A DNS label that no other admission hook of the module has. */
  name: string;
  /** The kinds that it is asked about. */
  resources: HookResource[];
  /** The operations that it is asked about. */
  operations: AdmissionOperation[];
  /** A label selector, as kubectl writes it, that the old or the new object must match. */
  labelSelector?: string | undefined;
  /** Whether it may change the object. Hooks that do not are asked after all that do. */
  mutating?: boolean | undefined;
};

/** The argument of `admit`. */
export type AdmissionRequest = {
  /** The Plugin's `spec.config`. */
  config: unknown;
  /** The name of the hook that is asked. */
  hook: string;
  /** What the write does. */
  operation: AdmissionOperation;
  /** The version of the resource, such as `apps/v1`. */
  apiVersion: string;
  /** Its plural, with the subresource if there is one. */
  plural: string;
  /** The object's name. It is empty while the server has yet to generate it. */
  name: string;
  /** Who writes. */
  user: User;
  /** Whether nothing will be stored. */
  dryRun: boolean;
  /** The object's namespace, if it has one. */
  namespace: string | null;
  /** The object as it would be, or null for a delete. A Secret's values are hidden. */
  object?: unknown;
  /** The object as it is stored, or null for a create. */
  oldObject?: unknown;
};

/** Allows admission hooks, in the namespaces that the Plugin serves. */
export type AdmissionRule = {
  /** API groups: `""` is the core group, `*` is any. */
  apiGroups: string[];
  /** Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource. */
  resources: string[];
  /** The operations that a hook may be asked about. */
  operations: AdmissionOperation[];
  /** What becomes of a write when the hook fails or no host answers. The default is Fail. */
  failurePolicy?: FailurePolicy | undefined;
  /** Whether a hook may change objects, and not only refuse them. */
  mutating?: boolean | undefined;
  /** How long the API server waits for an answer, from 1 to 30. The default is 10. */
  timeoutSeconds?: number | undefined;
};

/** One operation. */
export type EtcdRequest =
  /** A linearizable read of the members, so it needs a quorum. Fills `members`. */
  | {
      operation: "member-list";
    }
  /** Adds a learner. Fills `member` and `members`. */
  | {
      operation: "member-add";
      /** Where its peers reach it. */
      peerUrls: string[];
    }
  /** Makes a learner a voter. */
  | {
      operation: "member-promote";
      /** The learner. */
      id: string;
    }
  /** Removes a member. */
  | {
      operation: "member-remove";
      /** The member. */
      id: string;
    }
  /** Fills `status`. */
  | {
      operation: "status";
    }
  /** Hands leadership over. The endpoint must be the leader. */
  | {
      operation: "move-leader";
      /** The new leader. */
      id: string;
    }
  /** A linearizable read of one key. Fills `entries`. */
  | {
      operation: "get";
      /** The key. */
      key: string;
    }
  /** A linearizable read of the keys under a prefix. Fills `entries` and `more`. */
  | {
      operation: "range";
      /** What the keys start with. */
      prefix: string;
      /** The most entries to return. All, if 0. */
      limit?: number | undefined;
    }
  /** Writes one key. */
  | {
      operation: "put";
      /** The key. */
      key: string;
      /** The value, in base64. */
      value: string;
    }
  /** Deletes one key. Fills `changed`. */
  | {
      operation: "delete";
      /** The key. */
      key: string;
    }
  /** Writes one key if it is unchanged. Fills `changed`. */
  | {
      operation: "compare-and-swap";
      /** The key. */
      key: string;
      /** The revision at which it last changed, or 0 if it must not exist. */
      modRevision: number;
      /** The value, in base64. */
      value: string;
    }
  /**
   * Drops the history before a revision, and waits until the endpoint has done so. Fills `changed`, which is false
   * if it was gone already.
   */
  | {
      operation: "compact";
      /** The oldest revision to keep. */
      revision: number;
    }
  /**
   * Rewrites the endpoint's database without its free space. That member serves nothing meanwhile, and goes on past
   * the deadline.
   */
  | {
      operation: "defragment";
    }
  /** Ends every member's alarm of one kind. Fills `changed`. */
  | {
      operation: "alarm-disarm";
      /** The kind. */
      alarm: Alarm;
    };

/** The argument of `generate-key`. */
export type KeyRequest = {
  /** The kind of key. */
  algorithm: Algorithm;
};

/** Credentials for Basic authentication. */
export type BasicAuth = {
  /** The user's name. */
  user: string;
  /** The password. */
  password: Handle;
};

/** Asks the host to put a handle's value into a JSON document. */
export type Fill = {
  /** A JSON pointer to the place. */
  pointer: string;
  /** The value. */
  handle: Handle;
  /** In a render input: writes the value as base64, not as text. Secret data is always base64. */
  base64?: boolean | undefined;
};

/** A header of a request. */
export type HttpHeader = {
  /** Its name. */
  name: string;
  /** A value to append. */
  handle?: Handle | undefined;
  /** Its value, or the text before that of `handle`. */
  value?: string | undefined;
};

/** A response with any status. */
export type HttpResponse = {
  /** Such as 200. */
  status: number;
  /** Lower-case names, with values. */
  headers: [string, string][];
  /** The body. */
  body: Handle;
};

/** A certificate with its key. */
export type Identity = {
  /** PEM certificates, the leaf first. */
  certificate: Handle;
  /** A PEM key: RSA or EC, in PKCS#1, SEC1 or PKCS#8. */
  key: Handle;
};

/** A cluster other than the host's own. It has no watches, so every read asks its API server. */
export type RemoteCluster = {
  /** A kubeconfig that holds its credentials itself. It may name no command, file or proxy. */
  kubeconfig: Handle;
  /** The context to use. The kubeconfig's `current-context`, if unset. */
  context?: string | undefined;
  /** The deadline of each request: 10 s if unset, and 300 s at most. */
  timeoutMs?: number | undefined;
};

/** The reply of `render`. */
export type Rendered = {
  /** The format that the renderer names. */
  format: string;
  /** The output. */
  data: Handle;
};

/** The reply of `request-token`. */
export type Token = {
  /** The token, which no rule reveals. */
  handle: Handle;
  /** When it expires, in seconds since 1970. */
  expiresAt: number;
};

/** What a new certificate says. Its serial number is random. A CA gets path length 0. */
export type CertificateRequest = {
  /** The subject's common name. Some programs refuse more than 64 characters. */
  commonName: string;
  /** How long from now it stays valid. */
  validitySeconds: number;
  /** DNS names and IP addresses. */
  alternativeNames?: string[] | undefined;
  /** The start of validity. Five minutes ago, if unset. */
  notBefore?: number | undefined;
  /** The subject's organization. */
  organization?: string | undefined;
  /** What a leaf is for; it needs at least one. A CA has none. */
  usages?: Usage[] | undefined;
};

/** The reply of `discover`. */
export type Discovered = {
  /** One for each version of each kind. The versions of a group are in the server's order of preference. */
  kinds: ServedKind[];
  /** For a query with no group: the API versions that did not answer, whose kinds are thus missing. */
  unavailable: string[];
};

/** Either text or a value, as a part of a join. */
export type Part = {
  /** If unset, it goes in as it is, and must be UTF-8. */
  encoding?: Encoding | undefined;
  /** A value. */
  handle?: Handle | undefined;
  /** The plugin's own text. */
  text?: string | undefined;
  /** First drops the white space around it, such as the newline of a file. */
  trim?: boolean | undefined;
};

/** The error of a renderer's `render`. */
export type RenderError = {
  /** The kind of fault. */
  code: ErrorCode;
  /** The cause, for a person. It may quote the input, so it is shown only offline. */
  message?: string | undefined;
  /** A JSON pointer to the part of the input that is at fault. */
  path?: string | undefined;
};

/** Allows operations on etcd endpoints. */
export type EtcdRule = {
  /** Patterns of the form `SCHEME://HOST:PORT`. */
  endpoints: string[];
  /** What may be asked. */
  operations: EtcdOperation[];
  /** What every key must start with. If empty, any key. */
  keyPrefixes?: string[] | undefined;
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
};

/** The reply to any operation. Each operation says which fields it fills. */
export type EtcdReply = {
  /** Whether a key was deleted or swapped, history dropped, or an alarm ended. */
  changed: boolean;
  /** The keys that were read, in order. */
  entries: EtcdEntry[];
  /** The member that was added. */
  member: EtcdMember | null;
  /** All members. */
  members: EtcdMember[];
  /** Whether the limit left keys out. */
  more: boolean;
  /** The endpoint's status. */
  status: EtcdStatus | null;
};

/** The argument of `record-event`. Repeats of one Event are counted, not stored again. */
export type Event = {
  /** A short, fixed cause. */
  reason: string;
  /** The text, cut to 1024 bytes. */
  message: string;
  /** What was done or tried, in up to 128 bytes. If unset, it names the controller or timer. */
  action?: string | undefined;
  /** The object that it is about. The reconciled one, if unset. */
  regarding?: Regarding | undefined;
  /** Whether its type is `Warning`, not `Normal`. */
  warning?: boolean | undefined;
};

/** Options of `digest` and `hmac`. */
export type HashOptions = {
  /** The hash function. */
  algorithm: HashAlgorithm;
};

/** Allows verbs on Kubernetes objects. */
export type KubeRule = {
  /** API groups: `""` is the core group, `*` is any. */
  apiGroups: string[];
  /** Plurals, such as `pods` or `pods/status`. `*` is any resource, but no subresource. */
  resources: string[];
  /** What may be done. */
  verbs: Verb[];
  /** The finalizers that `finalize` may add and remove. `*` is any. */
  finalizers?: string[] | undefined;
  /** Patterns for names. If empty, any name. */
  names?: string[] | undefined;
  /** Patterns for namespaces. If empty, every namespace that the Plugin serves. */
  namespaces?: string[] | undefined;
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
  /** Limits writes to objects that the reconciled object owns, both before and after. */
  owned?: boolean | undefined;
  /** The Secret values that the plugin may see: `true` for all, or a list of keys. */
  reveal?: Reveal | undefined;
  /** The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all. */
  revealAnnotations?: string[] | undefined;
  /** A label selector that an object must match, both before and after a write. */
  selector?: string | undefined;
  /**
   * For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each
   * as `DOMAIN/NAME` or `DOMAIN/*`.
   */
  signers?: string[] | undefined;
};

/** Allows making keys and certificates. */
export type PkiRule = {
  /** What may be done. */
  operations: PkiOperation[];
  /**
   * Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. A key that the
   * same call generated may always sign.
   */
  issuers?: string[] | undefined;
  /** The longest validity, counted from now. If unset, any. */
  maxValiditySeconds?: number | undefined;
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
  /** Patterns for the common name, each organization and each alternative name. If empty, any. */
  subjects?: string[] | undefined;
  /** The extended key usages that a leaf may have. If empty, any. */
  usages?: Usage[] | undefined;
};

/** Allows operations on hidden values. Those on values that the plugin may see need no rule. */
export type SecretsRule = {
  /** What may be done. */
  operations: SecretsOperation[];
  /** For `store-joined`: the keys of those Secrets. If empty, all. */
  destinationKeys?: string[] | undefined;
  /** For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts as joined. */
  destinations?: string[] | undefined;
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
  /** Whether the plugin may see a digest, a MAC or a signature. */
  reveal?: boolean | undefined;
  /**
   * Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. A key that the
   * same call generated may always sign.
   */
  sources?: string[] | undefined;
};

/** Options of `sign`. */
export type SignOptions = {
  /** It must suit the key. */
  algorithm: SignatureAlgorithm;
};

/** A set of objects that the host keeps in its cache. */
export type Watch = {
  /**
   * Such as `apps/v1`. `GROUP/*` and `GROUP/v1|v2` stand for the version, of any or of those, that the server
   * prefers.
   */
  apiVersion: string;
  /** Such as `deployments`. */
  plural: string;
  /**
   * The host adds the needs that this implies, for just the watched objects. If unset, `needs` must allow the
   * watch.
   */
  access?: Access | undefined;
  /** A field selector, as kubectl writes it. */
  fieldSelector?: string | undefined;
  /** Whether the plugin's `filter` export is asked about each change that would trigger. */
  filter?: boolean | undefined;
  /** Whether a version of an object that one of the plugin's own writes returned triggers nothing. */
  ignoreOwnWrites?: boolean | undefined;
  /** JSON pointers to strings that lists and `index` triggers look up. A `*` stands for each item of an array. */
  indexes?: string[] | undefined;
  /** A label selector, as kubectl writes it. */
  labelSelector?: string | undefined;
  /** Whether only `metadata` is fetched and kept. */
  metadataOnly?: boolean | undefined;
  /** Patterns for names. The host caches the other objects too, but they trigger nothing and are not reconciled. */
  names?: string[] | undefined;
  /** One namespace. If unset, every namespace that the Plugin serves. */
  namespace?: string | undefined;
  /**
   * JSON pointers. If any are given, an update triggers only when the value at one of them changed. A `*` stands
   * for each item of an array.
   */
  onChangeOf?: string[] | undefined;
  /** Which primary objects a change concerns. If unset, the watch only fills the cache. */
  trigger?: Trigger | undefined;
};

/** Options of `render`. */
export type RenderOptions = {
  /** Values that the host puts into the input. Each place must exist. */
  fill?: Fill[] | undefined;
};

/** How a TLS connection is made. */
export type Tls = {
  /** A client certificate. */
  identity?: Identity | undefined;
  /** PEM certificates to trust. The system's, if unset. */
  roots?: Handle | undefined;
  /** The name that the server's certificate must have. The host of the URL, if unset. */
  serverName?: string | undefined;
  /** For HTTP: accepts any certificate. It needs a grant of its own. */
  unverified?: boolean | undefined;
};

/** Options of `delete` and `evict`. */
export type DeleteOptions = {
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** Makes every check, the server's too, and changes nothing. */
  dryRun?: boolean | undefined;
  /** How long a pod has to stop. */
  gracePeriodSeconds?: number | undefined;
  /** What happens to dependents. The kind's default, if unset. */
  propagation?: Propagation | undefined;
  /** Deletes only this version of the object. */
  resourceVersion?: string | undefined;
  /** Deletes only the object with this UID. */
  uid?: string | undefined;
};

/** The argument of `discover`. Each field that is set narrows the reply. */
export type DiscoveryQuery = {
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** Such as `apps`; `""` is the core group. Every group, if unset. */
  group?: string | undefined;
  /** Such as `Deployment`. */
  kind?: string | undefined;
  /** Asks the API server. Otherwise an answer that names a kind may be 10 s old. */
  live?: boolean | undefined;
  /** Such as `deployments`. */
  plural?: string | undefined;
  /** Such as `v1`. Every version, if unset. */
  version?: string | undefined;
};

/** The argument of `finalize`. Removing a finalizer from an object that is gone succeeds. */
export type FinalizerChange = {
  /** The finalizer's name. */
  finalizer: string;
  /** Whether the object should have it afterwards. */
  present: boolean;
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** Makes every check, the server's too, and changes nothing. */
  dryRun?: boolean | undefined;
  /** Changes only the object with this UID. */
  uid?: string | undefined;
};

/** Options of `get`. */
export type GetOptions = {
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** Asks the API server even if a watch covers the read. */
  live?: boolean | undefined;
  /** Only `metadata` is wanted, so a metadata-only watch can answer. */
  metadataOnly?: boolean | undefined;
  /** Reads a subresource, always live. */
  subresource?: Subresource | undefined;
};

/** Options of `list`. */
export type ListOptions = {
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** A field selector, as kubectl writes it. */
  fieldSelector?: string | undefined;
  /** Keeps objects that hold a value at a path. It is fast if a watch indexes that path. */
  index?: IndexMatch | undefined;
  /** A label selector, as kubectl writes it. */
  labelSelector?: string | undefined;
  /** Asks the API server even if a watch covers the read. */
  live?: boolean | undefined;
  /** Only `metadata` is wanted, so a metadata-only watch can answer. */
  metadataOnly?: boolean | undefined;
};

/** Options of `secrets.read-with`. */
export type ReadOptions = {
  /** Reads the Secret in another cluster. */
  cluster?: RemoteCluster | undefined;
};

/** The argument of `request-token`. */
export type TokenRequest = {
  /** Who is to accept the token. The API server, if empty. */
  audiences?: string[] | undefined;
  /** The token is valid only while this object exists. */
  boundObjectRef?: BoundObject | undefined;
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** At least 600. An hour, if unset. The server may shorten it. */
  expirationSeconds?: number | undefined;
};

/** Options of `create`, `apply`, `patch` and `update`. */
export type WriteOptions = {
  /** Goes to another cluster. */
  cluster?: RemoteCluster | undefined;
  /** Makes every check, the server's too, and changes nothing. */
  dryRun?: boolean | undefined;
  /** For Secrets: values that the host puts under `/data/KEY`. For a TokenReview: the token, at `/spec/token`. */
  fill?: Fill[] | undefined;
  /** For `apply`: takes over fields that another manager owns. */
  force?: boolean | undefined;
  /** Makes the field manager `oarlock/PLUGIN/SUFFIX`. */
  managerSuffix?: string | undefined;
  /** For `patch`. A merge patch, if unset. */
  patchType?: PatchType | undefined;
  /** How much of the object it gives back. All, if unset. */
  reply?: ReplyForm | undefined;
  /** Has the server refuse a field that it would otherwise drop as unknown. */
  strict?: boolean | undefined;
  /** Writes to a subresource. */
  subresource?: Subresource | undefined;
};

/** The argument of `join`. */
export type JoinRequest = {
  /** They follow each other with nothing between them. */
  parts: Part[];
};

/** Allows `kube` calls to other clusters. */
export type ClusterRule = {
  /** Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`. */
  servers: string[];
  /** What may be done there. The Plugin's namespaces do not confine these, and they have no `watch` or `owned`. */
  kube: KubeRule[];
  /** Whether the plugin may also use a kubeconfig that it put together, and so choose the server. */
  assembled?: boolean | undefined;
  /** Whether keys that the plugin generated may be sent there in the same ways. */
  generatedKeys?: boolean | undefined;
  /** The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`. */
  kubeconfigs?: string[] | undefined;
  /** In needs: the plugin also runs without this. */
  optional?: boolean | undefined;
  /**
   * Where the hidden values may come from that are sent there, in a Secret, a token review or an assembled
   * kubeconfig. The patterns are as in an `http` rule.
   */
  secrets?: string[] | undefined;
  /** Whether the kubeconfig may skip the check of the server's certificate. */
  unverifiedTls?: boolean | undefined;
};

/** Reconciles the objects of one watch, from a queue of its own. It may read the caches of the whole module. */
export type Controller = {
  /** A DNS label that no other controller or timer of the module has. */
  name: string;
  /** The kind that it reconciles. */
  primary: Watch;
  /**
   * Whether a key from `map` is reconciled, with no object, even if it names none. A pass over every object then
   * asks `map` too, and a primary watch with that trigger gives only the keys of `map`. It implies `deletions`.
   */
  anyKey?: boolean | undefined;
  /** The most objects that it reconciles at once, if that is less than the Plugin's `limits.concurrency`. */
  concurrency?: number | undefined;
  /** Whether `reconcile` is also called, with no object, after a primary object is deleted. */
  deletions?: boolean | undefined;
  /** The finalizers that it looks after. One that no controller lists is every controller's. */
  finalizers?: string[] | undefined;
  /** Whether a requeue stays due when its object is reconciled earlier. Of several, the earliest counts. */
  keepsRequeues?: boolean | undefined;
  /** How often every object is reconciled even if nothing changed. At least 1000; never, if unset. */
  resyncMs?: number | undefined;
  /**
   * Whether its filters are guards. Where a change would count without their word, the objects are put to them as
   * new instead.
   */
  strictFilter?: boolean | undefined;
  /** Other kinds to cache and to react to. */
  watches?: Watch[] | undefined;
};

/** Where a request goes. */
export type EtcdConnection = {
  /** One client URL. */
  endpoint: string;
  /** The deadline, connecting included. 10 s, if unset. */
  timeoutMs?: number | undefined;
  /** For an `https` endpoint. */
  tls?: Tls | undefined;
};

/** One request. */
export type HttpRequest = {
  /** Such as `GET`. */
  method: string;
  /** An `http` or `https` URL with no user name or password. */
  url: string;
  /** Credentials for Basic authentication. */
  basicAuth?: BasicAuth | undefined;
  /** A value to send as the body, whose bytes must then be empty. */
  body?: Handle | undefined;
  /** Headers to send. */
  headers?: HttpHeader[] | undefined;
  /** The deadline, connecting included. 10 s, if unset. */
  timeoutMs?: number | undefined;
  /** For an `https` URL. */
  tls?: Tls | undefined;
};

/** Rules per interface. A call is allowed when one rule of the needs and one of the grants allow it. */
export type Needs = {
  /** Admission hooks. */
  admission?: AdmissionRule[] | undefined;
  /** Kubernetes objects in other clusters. */
  clusters?: ClusterRule[] | undefined;
  /** Conversion between the versions of custom resources. */
  conversion?: ConversionRule[] | undefined;
  /** etcd clusters. */
  etcd?: EtcdRule[] | undefined;
  /** HTTP servers. */
  http?: HttpRule[] | undefined;
  /** Kubernetes objects, Secret values and Events. */
  kube?: KubeRule[] | undefined;
  /** Keys and certificates. */
  pki?: PkiRule[] | undefined;
  /** Renderer plugins. */
  render?: RenderRule[] | undefined;
  /** Computing with hidden values. */
  secrets?: SecretsRule[] | undefined;
};

/**
 * The reply of a controller's `describe`. `primary`, `deletions`, `resyncMs` and `watches` make up a controller
 * that has no name.
 */
export type Description = {
  /** The controller's name, which `oarlock inspect` suggests as the Plugin's name. */
  name: string;
  /** Its version, for people. */
  version: string;
  /** Hooks that the API server asks before it carries out a write. The host adds the needs that they imply. */
  admission?: AdmissionHook[] | undefined;
  /** Controllers that have names. */
  controllers?: Controller[] | undefined;
  /** The custom resources that it converts between their versions. The host adds the needs that they imply. */
  conversions?: Conversion[] | undefined;
  /** Whether `reconcile` is also called, with no object, after a primary object is deleted. */
  deletions?: boolean | undefined;
  /** The most that any of them will ask for, beside what the `access` of each watch implies. */
  needs?: Needs | undefined;
  /** The kind that it reconciles. A module that has `controllers`, `timers` or webhooks may leave it out. */
  primary?: Watch | undefined;
  /** How often every object is reconciled even if nothing changed. At least 1000; never, if unset. */
  resyncMs?: number | undefined;
  /**
   * The `limits.cpuTime` that a printed Plugin gets, if it is more than the default. A host goes only by the
   * Plugin.
   */
  suggestedCpuTimeMs?: number | undefined;
  /** Work that has no object. */
  timers?: Timer[] | undefined;
  /** Other kinds to cache and to react to. With no `primary`, they only fill the cache. */
  watches?: Watch[] | undefined;
};
