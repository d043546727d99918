// The interfaces that jco supplies. `Host` gives their types.
declare module "oarlock:plugin/kube@0.1.1";
declare module "oarlock:plugin/secrets@0.1.1";
declare module "oarlock:plugin/pki@0.1.1";
declare module "oarlock:plugin/etcd@0.1.1";
declare module "oarlock:plugin/http@0.1.1";
declare module "oarlock:plugin/render@0.1.1";
declare module "oarlock:plugin/telemetry@0.1.1";
