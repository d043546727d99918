//! The etcdadm command line.

use crate::check::ensure;
use crate::{Result, shell};
use etcdadm_input::{Input, Role};
use oarlock_sdk::render::RenderError;

/// `etcdadm init` or `etcdadm join`, with its flags, quoted for a shell.
pub fn etcdadm(input: &Input) -> Result<String> {
    let etcd = &input.etcd;
    let mut line = match join_address(input)? {
        None => "etcdadm init".to_owned(),
        Some(address) => format!("etcdadm join {}", argument(address, "/etcd/joinAddress")?),
    };
    line += " --init-system systemd";
    for (flag, value, path) in [
        ("--version", &etcd.version, "/etcd/version"),
        ("--release-url", &etcd.release_url, "/etcd/releaseUrl"),
        ("--install-dir", &etcd.install_dir, "/etcd/installDir"),
        ("--cipher-suites", &etcd.cipher_suites, "/etcd/cipherSuites"),
    ] {
        if !value.is_empty() {
            line += &format!(" {flag} {}", argument(value, path)?);
        }
    }
    Ok(line)
}

/// Where to join, unless this is the first machine.
pub fn join_address(input: &Input) -> Result<Option<&str>> {
    if input.role == Role::Init {
        return Ok(None);
    }
    let address = &input.etcd.join_address;
    ensure(
        !address.is_empty() && !address.starts_with('-'),
        "/etcd/joinAddress",
        "a join needs a member's URL",
    )?;
    Ok(Some(address))
}

/// A value from the input, as one shell word.
pub fn argument(value: &str, path: &str) -> Result<String> {
    shell::quote(value).ok_or_else(|| RenderError::invalid(path, "must not hold a NUL"))
}
