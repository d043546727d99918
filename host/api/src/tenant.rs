//! The TenantPolicy resource. Doc comments on its spec become the CRD's descriptions.

use super::{ByteSize, Limits, Signers, Span};
use oarlock_contract::webhook::AdmissionOperation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use std::time::Duration;

pub const TENANT_KIND: &str = "TenantPlugin";
pub const TENANT_PLURAL: &str = "tenantplugins";
pub const POLICY_KIND: &str = "TenantPolicy";
pub const POLICY_PLURAL: &str = "tenantpolicies";
/// With the longest namespace, the field manager `oarlock/NAME.NAMESPACE` then still has room for a
/// suffix within the API server's 128 bytes.
pub const LONGEST_TENANT_NAME: usize = 40;

/// The namespaces whose TenantPlugins may run, and the most that those may do. What it does not
/// allow is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TenantPolicySpec {
    /// The namespaces that it applies to.
    pub namespaces: Vec<String>,
    /// A label selector, as kubectl writes it. It also applies to the namespaces that match.
    pub namespace_selector: Option<String>,
    /// How many TenantPlugins may run in each namespace. The oldest do.
    pub max_plugins: u32,
    /// Where modules may come from, and who must have signed them.
    pub modules: AllowedModules,
    /// The highest limits that one TenantPlugin may have.
    pub limits: HighestLimits,
    /// Patterns of the form `SCHEME://HOST:PORT/PATH` for what `http` grants can reach.
    pub http: Vec<String>,
    /// Patterns of the form `SCHEME://HOST:PORT` for what `etcd` grants can reach.
    pub etcd: Vec<String>,
    /// Patterns of the form `https://HOST:PORT/PATH` for the servers that `clusters` grants can reach.
    pub clusters: Vec<String>,
    /// Patterns for the names of the renderer Plugins that may be called.
    pub renderers: Vec<String>,
    /// Whether a TenantPlugin may be a renderer, for the others in its namespace.
    pub own_renderers: bool,
    /// The writes in its own namespace that a TenantPlugin's hooks may be asked about.
    pub admission: Vec<AllowedHooks>,
    /// Whether `spec.record` may keep recordings on the host's disk.
    pub recordings: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AllowedModules {
    /// Whether a module may come from ConfigMaps in the TenantPlugin's namespace.
    pub config_maps: bool,
    /// Patterns of the form `REGISTRY/REPOSITORY`. One that begins with `http://` allows plainHttp.
    pub registries: Vec<String>,
    /// Patterns of the form `SCHEME://HOST:PORT/PATH`, for a download and for each of its redirects.
    pub urls: Vec<String>,
    /// Patterns for paths within the host's --plugin-dir.
    pub files: Vec<String>,
    /// If set, one of these must have signed each module. A trusted root's ConfigMap is in the host's namespace.
    pub signers: Option<Signers>,
    /// The largest module. The default is 32Mi.
    pub size: ByteSize,
    /// The processor time that compiling one module may take. The default is 30s.
    pub compile_time: Span,
}

impl Default for AllowedModules {
    fn default() -> Self {
        Self {
            config_maps: false,
            registries: Vec::new(),
            urls: Vec::new(),
            files: Vec::new(),
            signers: None,
            size: ByteSize(32 << 20),
            compile_time: Span(Duration::from_secs(30)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AllowedHooks {
    /// API groups: `""` is the core group, `*` is any.
    pub api_groups: Vec<String>,
    /// Plurals, such as `pods` or `pods/status`. `*` is any resource, but no subresource.
    pub resources: Vec<String>,
    /// The kinds of write.
    pub operations: Vec<AdmissionOperation>,
    /// Whether hooks may also change the objects.
    #[serde(default)]
    pub mutating: bool,
}

/// The fields of a Plugin's `spec.limits`, with defaults that suit a neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HighestLimits {
    /// The default is 64Mi.
    pub memory: ByteSize,
    /// The default is 2s.
    pub cpu_time: Span,
    /// The default is 60s.
    pub timeout: Span,
    /// The default is 4.
    pub concurrency: NonZeroU32,
    /// The default is 20.
    pub writes_per_second: NonZeroU32,
    /// The default is 10000.
    pub host_calls: NonZeroU32,
    /// The default is 50.
    pub reads_per_second: NonZeroU32,
    /// The default is 20.
    pub watches: NonZeroU32,
    /// The default is 128Mi.
    pub cache: ByteSize,
}

impl Default for HighestLimits {
    fn default() -> Self {
        let usual = Limits::default();
        Self {
            memory: usual.memory,
            cpu_time: usual.cpu_time,
            timeout: usual.timeout,
            concurrency: usual.concurrency,
            writes_per_second: const { NonZeroU32::new(20).unwrap() },
            host_calls: usual.host_calls,
            reads_per_second: const { NonZeroU32::new(50).unwrap() },
            watches: const { NonZeroU32::new(20).unwrap() },
            cache: ByteSize(128 << 20),
        }
    }
}

impl HighestLimits {
    /// Lowers each of the limits that is higher.
    pub fn cap(&self, limits: Limits) -> Limits {
        Limits {
            memory: limits.memory.min(self.memory),
            cpu_time: limits.cpu_time.min(self.cpu_time),
            timeout: limits.timeout.min(self.timeout),
            concurrency: limits.concurrency.min(self.concurrency),
            writes_per_second: limits.writes_per_second.min(self.writes_per_second),
            host_calls: limits.host_calls.min(self.host_calls),
            reads_per_second: limits.reads_per_second.min(self.reads_per_second),
            watches: limits.watches.min(self.watches),
            cache: limits.cache.min(self.cache),
        }
    }
}
