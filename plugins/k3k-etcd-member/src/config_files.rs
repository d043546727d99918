//! The configuration files that a Cluster's `secretMounts` give to its k3s servers.

use crate::cluster::{ClusterSpec, KeyToPath, SecretMount};
use crate::config::Config;
use crate::owner::VirtualCluster;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::warn;
use std::path::{Path, PathBuf};

/// k3k starts the first server with the one, and the others with the other.
const K3K_CONFIGS: [&str; 2] = [
    "/opt/rancher/k3s/init/config.yaml",
    "/opt/rancher/k3s/server/config.yaml",
];

/// One key of a Secret, as a file in a server's container.
pub struct MountedFile {
    path: PathBuf,
    pub secret: String,
    pub key: String,
}

/// The main files with which the servers start. For k3s, the variable overrides k3k's `--config`.
pub fn main_files(spec: &ClusterSpec) -> Vec<&Path> {
    match spec.server_env("K3S_CONFIG_FILE") {
        Some(variable) if !variable.value.is_empty() => vec![Path::new(&variable.value)],
        _ => K3K_CONFIGS.map(Path::new).into(),
    }
}

/// Those of a main file and its drop-ins that are mounted, in the order in which k3s reads them.
pub fn mounted(main: &Path, cluster: &VirtualCluster, cx: &Context<Config>) -> Vec<MountedFile> {
    let drop_ins = PathBuf::from(format!("{}.d", main.display()));
    let mut files = Vec::new();
    for mount in &cluster.spec.secret_mounts {
        if !mount.is_on_servers() {
            continue;
        }
        // Secrets that are mounted elsewhere are not even read.
        let place = Path::new(&mount.mount_path);
        if !main.starts_with(place) && !place.starts_with(&drop_ins) {
            continue;
        }
        match files_of(mount, cluster, cx) {
            Ok(found) => files.extend(found),
            Err(error) => warn!(
                "cannot tell whether the Secret {} sets a datastore: {error}",
                mount.secret_name
            ),
        }
    }
    files.retain(|file| file.path == main || is_drop_in(&file.path, &drop_ins));
    files.sort_by_key(|file| (file.path != main, file.path.clone()));
    files
}

fn is_drop_in(file: &Path, folder: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    file.parent() == Some(folder) && (extension == "yaml" || extension == "yml")
}

fn files_of(
    mount: &SecretMount,
    cluster: &VirtualCluster,
    cx: &Context<Config>,
) -> Result<Vec<MountedFile>> {
    let items = if mount.items.is_empty() {
        every_key(&mount.secret_name, cluster, cx)?
    } else {
        mount.items.clone()
    };
    let mut files = Vec::new();
    for KeyToPath { key, path } in items {
        let Ok(below_mount) = Path::new(&path).strip_prefix(&mount.sub_path) else {
            continue;
        };
        let path = Path::new(&mount.mount_path).join(below_mount);
        files.push(MountedFile {
            path,
            secret: mount.secret_name.clone(),
            key,
        });
    }
    Ok(files)
}

fn every_key(
    secret: &str,
    cluster: &VirtualCluster,
    cx: &Context<Config>,
) -> Result<Vec<KeyToPath>> {
    let secret = cx
        .api::<Secret>(&cluster.namespace)
        .get(secret)
        .found()?
        .unwrap_or_default();
    let keys = secret.data.into_keys().chain(secret.hidden_keys);
    Ok(keys
        .map(|key| KeyToPath {
            path: key.clone(),
            key,
        })
        .collect())
}
