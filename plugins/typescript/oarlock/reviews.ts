import { Api } from "./api.ts";
import { type Kind, type KubeObject, kind } from "./objects.ts";
import type { Fill, Handle, RemoteCluster } from "./types.ts";

/** With no `namespace` or `name`, it is about all. */
export type ResourceAttributes = {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
};
export type Attributes =
  { resourceAttributes: ResourceAttributes } | { nonResourceAttributes: { verb: string; path: string } };
export type Subject = { user?: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
export type AccessStatus = { allowed: boolean; denied?: boolean; reason?: string; evaluationError?: string };
export type TokenStatus = {
  authenticated: boolean;
  user?: Omit<Subject, "user"> & { username?: string };
  audiences?: string[];
  error?: string;
};

type Review<Status> = KubeObject & { spec: object; status?: Status };
type Where = { cluster?: RemoteCluster };

const AUTHORIZATION = "authorization.k8s.io/v1";

/** Asks the API server who someone is and what they may do. Each review needs `create` on its kind. */
export const reviews = {
  Access: kind<Review<AccessStatus>>(AUTHORIZATION, "subjectaccessreviews"),
  LocalAccess: kind<Review<AccessStatus>>(AUTHORIZATION, "localsubjectaccessreviews"),
  SelfAccess: kind<Review<AccessStatus>>(AUTHORIZATION, "selfsubjectaccessreviews"),
  Token: kind<Review<TokenStatus>>("authentication.k8s.io/v1", "tokenreviews"),

  /** Whether a user or a group may do something. */
  access: (spec: Subject & Attributes, where: Where = {}): AccessStatus => ({
    allowed: false,
    ...ask(reviews.Access, spec, where),
  }),
  /** The same within one namespace, for which a need in that namespace is enough. */
  localAccess: (
    spec: Subject & { resourceAttributes: ResourceAttributes & { namespace: string } },
    where: Where = {},
  ): AccessStatus => ({
    allowed: false,
    ...ask(reviews.LocalAccess, spec, { ...where, namespace: spec.resourceAttributes.namespace }),
  }),
  /** Whether this plugin may do something, by its needs, its grants and the host's RBAC. */
  selfAccess: (spec: Attributes, where: Where = {}): AccessStatus => ({
    allowed: false,
    ...ask(reviews.SelfAccess, spec, where),
  }),
  /** Whose token this is. It must be for one of the audiences, or with none, for the API server. */
  token: (handle: Handle, { audiences, ...where }: Where & { audiences?: string[] } = {}): TokenStatus => ({
    authenticated: false,
    ...ask(reviews.Token, { audiences }, { ...where, fill: [{ pointer: "/spec/token", handle }] }),
  }),
};

function ask<Status>(
  review: Kind<Review<Status>>,
  spec: object,
  { namespace, ...options }: Where & { namespace?: string; fill?: Fill[] },
): Status | undefined {
  // A review has no name.
  return new Api(review, namespace).create({ spec } as Review<Status>, options).status;
}
