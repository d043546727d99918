//! A member's pod. Nothing in it needs a shell in etcd's image.

use crate::config::Config;
use crate::resource::{CLIENT_PORT, EtcdCluster, PEER_PORT, Restore, Role};
use crate::version::Version;
use oarlock_sdk::prelude::*;
use serde_json::{Value, json};

pub const VERSION: &str = "etcd.version";
pub const GENERATION: &str = "etcd.database.coreos.com/generation";
/// `new` on a seed until its cluster is on record, and `existing` ever after. The kubelet reads it at each restart.
pub const STATE: &str = "etcd.database.coreos.com/initial-cluster-state";
/// The container that ran when the image was last changed. etcd reports no suffix, so only this tells of its restart.
pub const REPLACED: &str = "etcd.database.coreos.com/replaced-container";
pub const DATA_VOLUME: &str = "etcd-data";
pub const COMPACTION_RETENTION: &str = "ETCD_AUTO_COMPACTION_RETENTION";
pub const FETCH_CONTAINER: &str = "fetch-backup";
pub const RESTORE_CONTAINER: &str = "restore-datadir";

const DATA_DIR: &str = "/var/etcd/data";
const SNAPSHOT: &str = "/var/snapshot/db";
/// It needs no client certificate, so the kubelet can probe it.
const METRICS_PORT: u16 = 2381;
const FIRST_WITH_METRICS_PORT: Version = Version::new(3, 3, 0);
const COMPACTION_MODE: &str = "ETCD_AUTO_COMPACTION_MODE";

/// Arguments: a limit on tries, then the name in two forms, since some `nslookup`s use no search path.
const AWAIT_DNS: &str = r#"tries=0
until nslookup "$2" || nslookup "$3"; do
  tries=`expr "$tries" + 1`
  if [ "$tries" = "$1" ]; then echo "$2 does not resolve"; exit 1; fi
  sleep 1
done"#;

pub enum Joining {
    Seed,
    /// Every member's name and peer URL.
    Existing(Vec<(String, String)>),
}

pub struct Recipe<'a> {
    pub cluster: &'a EtcdCluster,
    pub config: &'a Config,
    pub name: &'a str,
    pub version: &'a Version,
    pub joining: Joining,
    pub has_claim: bool,
    /// Whether the containers get requests if the spec has no `resources`.
    pub has_default_requests: bool,
}

pub fn image(cluster: &EtcdCluster, config: &Config, version: &Version) -> String {
    format!(
        "{}:v{version}",
        or_default(&cluster.spec.repository, &config.repository)
    )
}

fn or_default<'a>(given: &'a str, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given }
}

fn spell(flags: Vec<(String, String)>) -> impl Iterator<Item = String> {
    flags
        .into_iter()
        .map(|(flag, value)| format!("--{flag}={value}"))
}

impl Recipe<'_> {
    pub fn pod(&self, mut metadata: ObjectMeta) -> Value {
        let policy = &self.cluster.spec.pod;
        metadata.labels.insert("etcd_node".into(), self.name.into());
        metadata.labels.extend(policy.labels.clone());
        metadata.annotations.extend(policy.annotations.clone());
        metadata
            .annotations
            .insert(VERSION.into(), self.version.to_string());
        let state = if matches!(self.joining, Joining::Seed) {
            "new"
        } else {
            "existing"
        };
        metadata.annotations.insert(STATE.into(), state.into());
        let mut init_containers = vec![self.check_dns()];
        init_containers.extend(
            self.restore()
                .into_iter()
                .flat_map(|restore| [self.fetch(restore), self.unpack(restore)]),
        );
        json!({"metadata": metadata, "spec": {
            "hostname": self.name,
            "subdomain": self.cluster.name(),
            "restartPolicy": "Always",
            "automountServiceAccountToken": false,
            // A Service called `etcd` would add variables that etcd reads as settings.
            "enableServiceLinks": false,
            "nodeSelector": policy.node_selector,
            "affinity": self.affinity(),
            "tolerations": policy.tolerations,
            "priorityClassName": policy.priority_class_name,
            "securityContext": policy.security_context,
            "initContainers": init_containers,
            "containers": [self.etcd()],
            "volumes": self.volumes(),
        }})
    }

    /// Members prefer separate nodes, unless the spec has a `podAntiAffinity` of its own.
    fn affinity(&self) -> Value {
        let policy = &self.cluster.spec.pod;
        let apart = json!({
            "labelSelector": {"matchLabels": {"etcd_cluster": self.cluster.name()}},
            "topologyKey": "kubernetes.io/hostname",
        });
        if policy.anti_affinity && policy.affinity.is_null() {
            return json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}});
        }
        let preferred = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]});
        let mut affinity = policy.affinity.as_object().cloned().unwrap_or_default();
        affinity.entry("podAntiAffinity").or_insert(preferred);
        affinity.into()
    }

    /// A pod with no requests is the first to be evicted.
    fn resources(&self) -> Value {
        let policy = &self.cluster.spec.pod;
        if policy.has_resources() {
            policy.resources.clone()
        } else if self.has_default_requests {
            json!({"requests": {"cpu": "50m", "memory": "128Mi"}})
        } else {
            json!({})
        }
    }

    /// By itself, etcd keeps every revision until its database is full.
    fn compaction(&self) -> Option<Value> {
        let given = |name: &str| {
            self.cluster
                .spec
                .pod
                .etcd_env
                .iter()
                .find(|entry| entry["name"] == name)
        };
        let retention = match given(COMPACTION_MODE) {
            _ if given(COMPACTION_RETENTION).is_some() => return None,
            Some(mode) if mode["value"] == "revision" => "10000",
            // 3.2 takes only hours.
            _ if self.version.series() < (3, 3) => "1",
            _ => "30m",
        };
        Some(json!({"name": COMPACTION_RETENTION, "value": retention}))
    }

    fn restore(&self) -> Option<&Restore> {
        self.cluster
            .spec
            .restore
            .as_ref()
            .filter(|_| matches!(self.joining, Joining::Seed))
    }

    /// The Secrets that etcd serves with: each with its volume's name and its path.
    fn certificates(&self) -> impl Iterator<Item = (Role, String, String, String)> {
        [Role::Peer, Role::Server].into_iter().filter_map(|role| {
            let word = role.word();
            Some((
                role,
                self.cluster.secret(role)?,
                format!("member-{word}-tls"),
                format!("/etc/etcdtls/member/{word}-tls"),
            ))
        })
    }

    fn volumes(&self) -> Vec<Value> {
        let mut volumes = vec![match self.has_claim {
            true => json!({"name": DATA_VOLUME, "persistentVolumeClaim": {"claimName": self.name}}),
            false if self.cluster.spec.pod.tmpfs => {
                json!({"name": DATA_VOLUME, "emptyDir": {"medium": "Memory"}})
            }
            false => json!({"name": DATA_VOLUME, "emptyDir": {}}),
        }];
        volumes.extend(
            self.restore()
                .map(|_| json!({"name": "snapshot", "emptyDir": {}})),
        );
        volumes.extend(
            self.certificates().map(
                |(_, secret, name, _)| json!({"name": name, "secret": {"secretName": secret}}),
            ),
        );
        volumes
    }

    fn container(
        &self,
        name: &str,
        image: &str,
        command: impl IntoIterator<Item = String>,
        mounts: Vec<Value>,
    ) -> Value {
        // The kubelet expands `$(NAME)` in a command, and turns `$$` back into `$`.
        let command = Vec::from_iter(command.into_iter().map(|word| word.replace('$', "$$")));
        json!({
            "name": name,
            "image": image,
            "command": command,
            "volumeMounts": mounts,
            "resources": self.resources(),
            "securityContext": self.cluster.spec.pod.container_security_context,
            "terminationMessagePolicy": "FallbackToLogsOnError",
        })
    }

    /// Peers that use TLS refuse a member until its address resolves.
    fn check_dns(&self) -> Value {
        let (policy, host) = (&self.cluster.spec.pod, self.cluster.host(self.name));
        let (tries, full) = (
            policy.dns_timeout.to_string(),
            format!("{host}{}", self.cluster.domain(self.config)),
        );
        let command = ["sh", "-c", AWAIT_DNS, "check-dns", &tries, &full, &host].map(String::from);
        self.container(
            "check-dns",
            or_default(&policy.busybox_image, &self.config.busybox_image),
            command,
            vec![],
        )
    }

    fn fetch(&self, restore: &Restore) -> Value {
        let options = "curl --fail --silent --show-error --globoff --location --proto =http,https --proto-redir =http,https \
            --speed-limit 1 --speed-time 60 --connect-timeout 30";
        let command = options
            .split_whitespace()
            .chain(["--output", SNAPSHOT, "--url", &restore.url])
            .map(String::from);
        self.container(
            FETCH_CONTAINER,
            &self.config.curl_image,
            command,
            vec![snapshot_mount()],
        )
    }

    fn unpack(&self, restore: &Restore) -> Value {
        let program = if *self.version < Version::new(3, 5, 0) {
            "etcdctl"
        } else {
            "etcdutl"
        };
        let mut command = vec![
            format!("/usr/local/bin/{program}"),
            "snapshot".into(),
            "restore".into(),
            SNAPSHOT.into(),
        ];
        command.extend(spell(self.identity_flags()));
        if restore.bump_revision > 0 {
            command.extend([
                format!("--bump-revision={}", restore.bump_revision),
                "--mark-compacted".into(),
            ]);
        }
        let image = image(self.cluster, self.config, self.version);
        self.container(
            RESTORE_CONTAINER,
            &image,
            command,
            vec![data_mount(), snapshot_mount()],
        )
    }

    fn etcd(&self) -> Value {
        let command = ["/usr/local/bin/etcd".into()]
            .into_iter()
            .chain(spell(self.flags()));
        let certificates = self
            .certificates()
            .map(|(_, _, name, path)| json!({"name": name, "mountPath": path}));
        let mounts = [data_mount()].into_iter().chain(certificates).collect();
        let mut container = self.container(
            "etcd",
            &image(self.cluster, self.config, self.version),
            command,
            mounts,
        );
        let annotation =
            json!({"fieldRef": {"fieldPath": format!("metadata.annotations['{STATE}']")}});
        let state = json!({"name": "ETCD_INITIAL_CLUSTER_STATE", "valueFrom": annotation});
        container["env"] = self
            .cluster
            .spec
            .pod
            .etcd_env
            .iter()
            .cloned()
            .chain(self.compaction())
            .chain([state])
            .collect();
        container["ports"] = json!([
            {"name": "server", "containerPort": PEER_PORT},
            {"name": "client", "containerPort": CLIENT_PORT},
            {"name": "metrics", "containerPort": METRICS_PORT},
        ]);
        let get = |path| json!({"httpGet": {"path": path, "port": METRICS_PORT}});
        // A member serves nothing until it has found a quorum, and must not be killed for that.
        let listens = json!({"tcpSocket": {"port": PEER_PORT}});
        let (live, ready) = match !self.version.has_readyz() {
            true if *self.version < FIRST_WITH_METRICS_PORT => (listens.clone(), listens),
            // A full database still serves reads and deletes.
            true => (listens, get("/health?exclude=NOSPACE")),
            false => (get("/livez"), get("/readyz")),
        };
        container["startupProbe"] = probe(live.clone(), 2, i32::MAX);
        container["livenessProbe"] = probe(live, 20, 6);
        container["readinessProbe"] = probe(ready, 5, 3);
        container
    }

    /// The flags that a restore shares with etcd.
    fn identity_flags(&self) -> Vec<(String, String)> {
        let peer_url = self.cluster.peer_url(self.name);
        let peers = match &self.joining {
            Joining::Seed => format!("{}={peer_url}", self.name),
            Joining::Existing(peers) => {
                Vec::from_iter(peers.iter().map(|(name, url)| format!("{name}={url}"))).join(",")
            }
        };
        vec![
            ("data-dir".into(), DATA_DIR.into()),
            ("name".into(), self.name.into()),
            ("initial-advertise-peer-urls".into(), peer_url),
            ("initial-cluster".into(), peers),
            ("initial-cluster-token".into(), self.cluster.uid().into()),
        ]
    }

    pub fn flags(&self) -> Vec<(String, String)> {
        let listen = |role, port| format!("{}://0.0.0.0:{port}", self.cluster.scheme(role));
        let mut flags = self.identity_flags();
        flags.extend([
            ("listen-peer-urls".into(), listen(Role::Peer, PEER_PORT)),
            (
                "listen-client-urls".into(),
                listen(Role::Server, CLIENT_PORT),
            ),
            (
                "listen-metrics-urls".into(),
                format!("http://0.0.0.0:{METRICS_PORT}"),
            ),
            (
                "advertise-client-urls".into(),
                self.cluster.client_url(self.name),
            ),
        ]);
        flags.retain(|(flag, _)| {
            flag != "listen-metrics-urls" || *self.version >= FIRST_WITH_METRICS_PORT
        });
        for (role, _, _, path) in self.certificates() {
            let prefix = if role == Role::Peer { "peer-" } else { "" };
            let files = ["cert-file", "key-file", "trusted-ca-file"]
                .into_iter()
                .zip(role.keys());
            flags.extend(
                files.map(|(flag, key)| (format!("{prefix}{flag}"), format!("{path}/{key}"))),
            );
            flags.push((format!("{prefix}client-cert-auth"), "true".into()));
        }
        // One CA signs all, and a client must not pass for a peer.
        if self.cluster.spec.tls.generated {
            flags.push((
                "peer-cert-allowed-cn".into(),
                crate::tls::common_name(self.cluster.name(), Role::Peer),
            ));
        }
        flags
    }
}

fn data_mount() -> Value {
    json!({"name": DATA_VOLUME, "mountPath": "/var/etcd"})
}

fn snapshot_mount() -> Value {
    json!({"name": "snapshot", "mountPath": "/var/snapshot"})
}

fn probe(mut check: Value, period: u32, failures: i32) -> Value {
    (check["periodSeconds"], check["timeoutSeconds"]) = (period.into(), 5.into());
    check["failureThreshold"] = failures.into();
    check
}
