// The contract's types that plugins use, and those that the SDK makes of them.

import type * as contract from "./contract.ts";

export type {
  AdmissionOperation,
  Algorithm,
  BoundObject,
  Certificate,
  CertificateRequest,
  ClusterRule,
  DeleteOptions,
  Discovered,
  DiscoveryQuery,
  Encoding,
  EtcdConnection,
  EtcdMember,
  EtcdOperation,
  EtcdRule,
  EtcdStatus,
  FieldOptions,
  Fill,
  Fingerprint,
  FingerprintOptions,
  GetOptions,
  Handle,
  HashAlgorithm,
  HttpRequest,
  HttpResponse,
  HttpRule,
  Identity,
  Key,
  KubeRule,
  ListOptions,
  Needs,
  Part,
  PkiRule,
  PublicKey,
  RemoteCluster,
  Rendered,
  RenderRule,
  SecretsRule,
  ServedKind,
  SignatureAlgorithm,
  SigningRequest,
  Subresource,
  Tls,
  Token,
  TokenRequest,
  Trigger,
  Usage,
  User,
  Verb,
  WriteOptions,
} from "./contract.ts";

/** What narrows a rule. */
export type KubeLimits = Omit<contract.KubeRule, "apiGroups" | "resources" | "verbs">;

export type Watch = contract.Watch & {
  /** Only objects with this name. Unlike with `names`, the API server does the filtering. */
  name?: string | undefined;
};

/** A key with its value decoded. */
export type EtcdEntry = Omit<contract.EtcdEntry, "value"> & { value: Uint8Array };
