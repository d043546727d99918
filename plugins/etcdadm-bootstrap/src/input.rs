//! Builds a renderer's input. Where a Secret's value belongs, it has a placeholder that the host
//! fills.

use crate::capi::{Cluster, Machine};
use crate::config::Config;
use crate::problem::{Problem, Reason};
use crate::spec::{EtcdadmConfig, Source, Spec};
use etcdadm_input::{Ca, Commands, Credentials, Etcd, File, Input, Role, Version};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets::Fill;
use oarlock_sdk::secrets::{self, Identity};

pub const CREDENTIALS: &str = "registry-credentials";

/// An input, and the handles for its placeholders.
pub struct RenderInput {
    pub input: Input,
    pub fill: Vec<Fill>,
}

impl RenderInput {
    /// The input for `init`, with no Secret's value yet.
    pub fn new(spec: &Spec, config: &EtcdadmConfig, machine: &Machine, cluster: &Cluster) -> Self {
        let files = spec.files.iter().map(|entry| File {
            content_base64: entry.content_from.as_ref().map(|_| String::new()),
            ..entry.file.clone()
        });
        let mut registry_mirror = spec.registry_mirror.clone();
        if let Some(mirror) = &mut registry_mirror {
            // A login comes only from the Secret.
            mirror.credentials = None;
        }
        let input = Input {
            version: Version::V1,
            role: Role::Init,
            hostname: machine.name().into(),
            cluster_name: cluster.name().into(),
            ca: Ca::default(),
            etcd: Etcd {
                join_address: String::new(),
                builtin: spec.etcdadm_builtin,
                version: spec.cloud_init_config.version.clone(),
                release_url: spec.cloud_init_config.etcd_release_url.clone(),
                install_dir: spec.cloud_init_config.install_dir.clone(),
                cipher_suites: spec.cipher_suites.clone(),
            },
            commands: Commands {
                pre: spec.pre_etcdadm_commands.clone(),
                install: spec.etcdadm_install_commands.clone(),
                post: spec.post_etcdadm_commands.clone(),
            },
            files: files.collect(),
            users: spec.users.iter().map(|entry| entry.user.clone()).collect(),
            ntp: spec.ntp.clone(),
            proxy: spec.proxy.clone(),
            registry_mirror,
            cert_bundles: spec.cert_bundles.clone(),
            spec: config.spec.clone(),
        };
        Self {
            input,
            fill: vec![],
        }
    }

    pub fn join(&mut self, address: String) {
        self.input.role = Role::Join;
        self.input.etcd.join_address = address;
    }

    pub fn add_authority(&mut self, authority: Identity) {
        self.add_text("/ca/certificate".into(), authority.certificate);
        self.add_text("/ca/key".into(), authority.key);
    }

    /// Adds the values that `contentFrom` and `passwdFrom` name.
    pub fn add_sources(&mut self, spec: &Spec, namespace: &str) -> Result<(), Problem> {
        for (index, file) in spec.files.iter().enumerate() {
            let Some(Source { secret }) = &file.content_from else {
                continue;
            };
            let field = format!("spec.files[{index}].contentFrom");
            let handle = read_required(namespace, &secret.name, &secret.key, &field)?;
            let pointer = format!("/files/{index}/contentBase64");
            self.fill.push(Fill::base64(pointer, handle));
        }
        for (index, user) in spec.users.iter().enumerate() {
            let Some(Source { secret }) = &user.passwd_from else {
                continue;
            };
            let field = format!("spec.users[{index}].passwdFrom");
            let handle = read_required(namespace, &secret.name, &secret.key, &field)?;
            self.add_text(format!("/users/{index}/passwd"), handle);
        }
        Ok(())
    }

    /// The data is final, so it goes without the mirror's login only if the Secret is known to be
    /// absent.
    pub fn add_credentials(
        &mut self,
        namespace: &str,
        cx: &Context<Config>,
    ) -> Result<(), Problem> {
        let Some(mirror) = &mut self.input.registry_mirror else {
            return Ok(());
        };
        let secret = cx.api::<Secret>(namespace).get(CREDENTIALS).found();
        let secret = secret.context("cannot read the mirror's login")?;
        if secret.is_none() {
            return Ok(());
        }
        mirror.credentials = Some(Credentials::default());
        for key in ["username", "password"] {
            let handle = read_required(namespace, CREDENTIALS, key, "spec.registryMirror")?;
            self.add_text(format!("/registryMirror/credentials/{key}"), handle);
        }
        Ok(())
    }

    fn add_text(&mut self, pointer: String, handle: Handle) {
        self.fill.push(Fill::text(pointer, handle));
    }
}

/// A Secret's value that `field` of the spec cannot do without.
fn read_required(namespace: &str, name: &str, key: &str, field: &str) -> Result<Handle, Problem> {
    let needs =
        |obstacle| format!("{field} needs the key {key:.253} of Secret {name:.253}, {obstacle}");
    secrets::read(namespace, name, key)
        .context(format_args!("cannot read the Secret for {field}"))
        .map_err(|error| match error.reason() {
            Some(reason::NOT_FOUND) => Reason::WaitingForSecret.because(needs("which is missing")),
            Some(reason::DENIED) => {
                Reason::SecretNotGranted.because(needs("but the Plugin's grants do not allow it"))
            }
            Some(reason::INVALID) => {
                Reason::InvalidSpec.because(needs("but no Secret can have that name"))
            }
            _ => error.into(),
        })
}
