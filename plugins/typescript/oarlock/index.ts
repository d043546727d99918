export { Api } from "./api.ts";
export { Etcd, http, pki, render, secrets } from "./capabilities.ts";
export * from "./controller.ts";
export * from "./errors.ts";
export * from "./objects.ts";
export * from "./renderer.ts";
export { telemetry } from "./telemetry.ts";
export type * from "./types.ts";
