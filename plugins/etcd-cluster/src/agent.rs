//! The command line and the volumes of `oarlock snapshot`, which moves snapshots in a pod of its
//! own.

use crate::config::Config;
use crate::pod::{self, SNAPSHOT};
use crate::spec::Role;
use crate::tls;
use oarlock_sdk::names::is_dns_subdomain;
use oarlock_sdk::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

const AWS_FOLDER: &str = "/etc/aws";
const TLS_FOLDER: &str = "/etc/etcd-client";
const CLAIM_FOLDER: &str = "/mnt/claim";

/// The fields with which an EtcdBackup or an EtcdRestore says where a snapshot is.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Locations {
    s3: Option<S3>,
    persistent_volume_claim: Option<OnClaim>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct S3 {
    path: String,
    aws_secret: String,
    endpoint: String,
    force_path_style: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OnClaim {
    pub claim_name: String,
    pub path: String,
}

pub enum Location<'a> {
    S3 {
        bucket: &'a str,
        key: &'a str,
        settings: &'a S3,
    },
    Claim(&'a OnClaim),
}

impl Locations {
    /// The one for a storage type, which is the value of `field`.
    pub fn choose(&self, field: &str, storage_type: &str) -> Result<Location<'_>, String> {
        match (storage_type, &self.s3, &self.persistent_volume_claim) {
            ("S3", Some(s3), _) => s3.location(),
            ("S3", None, _) => Err(format!("{field} is S3, so spec.s3 must be set")),
            ("PersistentVolumeClaim", _, Some(claim))
                if is_dns_subdomain(&claim.claim_name) && !claim.path.is_empty() =>
            {
                Ok(Location::Claim(claim))
            }
            ("PersistentVolumeClaim", _, _) => {
                Err("spec.persistentVolumeClaim needs a claimName, and the path of a file".into())
            }
            (other, _, _) => Err(format!(
                "{field} is {:?}, which is not supported: use S3, with any server that speaks it, \
                 or PersistentVolumeClaim",
                crate::blocker::truncate(other)
            )),
        }
    }
}

impl S3 {
    fn location(&self) -> Result<Location<'_>, String> {
        let path = self.path.strip_prefix("s3://").unwrap_or(&self.path);
        let parts = path.split_once('/');
        let Some((bucket, key)) =
            parts.filter(|(bucket, key)| !bucket.is_empty() && !key.is_empty())
        else {
            return Err("spec.s3.path must be BUCKET/FILE, as in backups/etcd/store".into());
        };
        if !is_dns_subdomain(&self.aws_secret) {
            return Err("spec.s3.awsSecret must name a Secret with the key `credentials`".into());
        }
        Ok(Location::S3 {
            bucket,
            key,
            settings: self,
        })
    }
}

/// One run of the agent.
pub struct Task {
    pub command: Vec<String>,
    pub mounts: Vec<Value>,
    pub volumes: Vec<Value>,
    pub reads_member_data: bool,
    /// Each Secret that it mounts, with the keys that it needs.
    secrets: Vec<(String, Vec<String>)>,
}

impl Task {
    pub fn new(action: &str) -> Self {
        let command = ["/oarlock", "snapshot", "--file", SNAPSHOT, action];
        Self {
            command: command.map(String::from).into(),
            mounts: vec![pod::snapshot_mount()],
            volumes: vec![pod::snapshot_volume()],
            reads_member_data: false,
            secrets: Vec::new(),
        }
    }

    /// Reads the database on a stopped member's claim.
    pub fn copy(claim: &str) -> Self {
        let mut task = Self::new("copy");
        task.command
            .push(format!("{CLAIM_FOLDER}/data/member/snap/db"));
        task.mount_claim(claim, true);
        task.reads_member_data = true;
        task
    }

    /// In one word, so that a value cannot pass for a flag.
    pub fn flag(&mut self, name: &str, value: impl std::fmt::Display) {
        self.command.push(format!("--{name}={value}"));
    }

    pub fn connect(&mut self, endpoints: &[String], tls_secret: Option<&str>) {
        for endpoint in endpoints {
            self.flag("endpoint", endpoint);
        }
        if let Some(secret) = tls_secret {
            self.flag("tls", TLS_FOLDER);
            self.mount_secret(
                "etcd-client",
                secret,
                TLS_FOLDER,
                Role::Client.keys().into(),
            );
        }
    }

    pub fn locate(&mut self, location: &Location, only_reads: bool) {
        match location {
            Location::Claim(claim) => {
                self.flag("folder", CLAIM_FOLDER);
                self.flag("path", &claim.path);
                self.mount_claim(&claim.claim_name, only_reads);
            }
            Location::S3 {
                bucket,
                key,
                settings,
            } => {
                self.flag("bucket", bucket);
                self.flag("path", key);
                self.flag("aws", AWS_FOLDER);
                if !settings.endpoint.is_empty() {
                    self.flag("s3-endpoint", &settings.endpoint);
                }
                if settings.force_path_style {
                    self.command.push("--path-style".into());
                }
                self.mount_secret(
                    "aws",
                    &settings.aws_secret,
                    AWS_FOLDER,
                    vec!["credentials".into()],
                );
            }
        }
    }

    pub fn check_secrets(&self, namespace: &str, cx: &Context<Config>) -> Result<()> {
        for (name, keys) in &self.secrets {
            tls::require_keys(namespace, name, keys, cx)?;
        }
        Ok(())
    }

    fn mount_secret(&mut self, volume: &str, secret: &str, folder: &str, keys: Vec<String>) {
        self.volumes
            .push(json!({"name": volume, "secret": {"secretName": secret}}));
        self.mounts
            .push(json!({"name": volume, "mountPath": folder}));
        self.secrets.push((secret.into(), keys));
    }

    fn mount_claim(&mut self, claim: &str, only_reads: bool) {
        let source = json!({"claimName": claim, "readOnly": only_reads});
        self.volumes
            .push(json!({"name": "claim", "persistentVolumeClaim": source}));
        self.mounts
            .push(json!({"name": "claim", "mountPath": CLAIM_FOLDER, "readOnly": only_reads}));
    }
}

pub fn image(config: &Config) -> Result<&str> {
    let image = config.has_agent().then_some(config.agent_image.as_str());
    image.ok_or_else(|| Error::new("backups and restores need agentImage in the Plugin's config"))
}

/// Makes a pod one that [`crate::resource::AGENT_SELECTOR`] selects.
pub fn label(metadata: &mut ObjectMeta) {
    metadata.labels.insert("app".into(), "etcd-agent".into());
    metadata.labels.remove("etcd_cluster");
}
