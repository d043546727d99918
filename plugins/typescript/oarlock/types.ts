// The JSON that crosses the contract. The field names are those of its schemas.

declare const opaque: unique symbol;
/** Names bytes that stay in the host, until the reconcile returns. */
export type Handle = number & { readonly [opaque]: true };
export type Key = { namespace?: string | undefined; name: string };

export type Verb = "get" | "list" | "watch" | "create" | "patch" | "delete" | "finalize";
export type Subresource = "status" | "scale";
export type Usage = "server" | "client";
export type EtcdOperation =
  | `member-${"list" | "add" | "promote" | "remove"}`
  | ("status" | "move-leader" | "get" | "range" | "put" | "delete" | "compare-and-swap");
type Rules<Rule> = (Rule & { optional?: boolean })[];
export type KubeLimits = {
  namespaces?: string[] | undefined;
  names?: string[] | undefined;
  selector?: string | undefined;
  owned?: boolean;
  finalizers?: string[];
  reveal?: boolean | string[];
  revealAnnotations?: string[];
  optional?: boolean;
};
export type KubeRule = KubeLimits & { apiGroups: string[]; resources: string[]; verbs: Verb[] };
export type Needs = {
  kube?: KubeRule[];
  pki?: Rules<{
    operations: ("generate" | "self-sign" | "issue")[];
    issuers?: string[];
    subjects?: string[];
    usages?: Usage[];
    maxValiditySeconds?: number;
  }>;
  etcd?: Rules<{ endpoints: string[]; operations: EtcdOperation[]; keyPrefixes?: string[] }>;
  http?: Rules<{ urls: string[]; methods: string[]; secrets?: string[]; reveal?: boolean; unverifiedTls?: boolean }>;
  render?: Rules<{ renderers: string[] }>;
};

export type Trigger =
  { by: "owner"; controller?: boolean } | { by: "label"; key: string } | { by: "index"; path: string } | { by: "map" };
export type Watch = {
  apiVersion: string;
  plural: string;
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Patterns. The host caches other names too, but hides them. */
  names?: string[];
  metadataOnly?: boolean;
  /** JSON pointers. An update triggers only if the value at one of them changed. */
  onChangeOf?: string[];
  indexes?: string[];
  ignoreOwnWrites?: boolean;
  /** Without one, the watch only fills the cache. */
  trigger?: Trigger;
};

export type Fill = { pointer: string; handle: Handle; base64?: boolean };
type ReadOptions = { live?: boolean; metadataOnly?: boolean };
export type GetOptions = ReadOptions & { subresource?: Subresource };
export type ListOptions = ReadOptions & {
  labelSelector?: string;
  fieldSelector?: string;
  index?: { path: string; value: string };
};
export type WriteOptions = { subresource?: Subresource; managerSuffix?: string; fill?: Fill[] };
export type DeleteOptions = {
  uid?: string;
  resourceVersion?: string;
  propagation?: "Background" | "Foreground" | "Orphan";
  gracePeriodSeconds?: number;
};

export type Algorithm = `rsa-${2048 | 3072 | 4096}` | `ecdsa-p${256 | 384}`;
/** Times are seconds since the Unix epoch. */
export type CertificateRequest = {
  commonName: string;
  organization?: string;
  alternativeNames?: string[];
  usages?: Usage[];
  notBefore?: number;
  validitySeconds: number;
};
export type Certificate = {
  subject: string;
  issuer: string;
  alternativeNames: string[];
  notBefore: number;
  notAfter: number;
  isCa: boolean;
  sha256: string;
  pem: string;
};
export type Identity = { certificate: Handle; key: Handle };
export type Tls = { roots?: Handle; identity?: Identity; serverName?: string; unverified?: boolean };

export type HttpRequest = {
  method: string;
  url: string;
  /** A handle's value is appended to `value`. */
  headers?: { name: string; value?: string; handle?: Handle }[];
  basicAuth?: { user: string; password: Handle };
  tls?: Tls;
  timeoutMs?: number;
};
export type HttpResponse = { status: number; headers: [string, string][]; body: Handle };

export type EtcdConnection = { endpoint: string; tls?: Tls; timeoutMs?: number };
export type EtcdMember = { id: string; name: string; peerUrls: string[]; clientUrls: string[]; isLearner: boolean };
export type EtcdEntry = { key: string; value: Uint8Array; modRevision: number };
export type EtcdStatus = {
  clusterId: string;
  memberId: string;
  leaderId: string | null;
  version: string;
  revision: number;
  raftIndex: number;
  dbSize: number;
  isLearner: boolean;
  errors: string[];
};
