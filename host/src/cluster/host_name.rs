//! This host's name in Events and in the Lease.

/// In a pod, it is the pod's name.
pub fn host_name() -> String {
    std::env::var("HOSTNAME")
        .ok()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "oarlock".into())
}
