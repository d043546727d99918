//! One EtcdCluster in a namespace of its own.

use super::{CURRENT, NODE, OLDEST};
use crate::node::release::Release;
use crate::node::{VOLUMES, volume_folder};
use crate::support::kind::{ETCD_BACKUPS, ETCD_RESTORES, EVENTS, PODS, SECRETS};
use crate::support::s3::{self, S3};
use crate::support::*;
use std::path::PathBuf;
use std::process::Command;

pub const PLUGIN: &str = "etcd-cluster";
pub const NAME: &str = "store";
pub const CLUSTERS: Kind = Kind::new(
    "etcd.database.coreos.com/v1beta2",
    "EtcdCluster",
    "etcdclusters",
);
pub const CLASSES: Kind = Kind::new("storage.k8s.io/v1", "StorageClass", "storageclasses");
const DEFAULT_CLASS: &str = "standard";
/// Nothing provisions volumes here, so each fixture adds these to the default class.
const DEFAULT_VOLUMES: usize = 5;

/// Dropping it deletes the cluster. If the test is failing, that first prints its pods and their
/// logs.
pub struct Fixture {
    pub release: Release,
    pub namespace: String,
    pub pods: Api,
    clusters: Api,
}

/// The plugin's, for the node's images.
pub fn config() -> Value {
    json!({
        "repository": "localhost/etcd",
        "version": CURRENT,
        "oldestVersion": OLDEST,
        "busyboxImage": "localhost/busybox:1",
        "curlImage": "localhost/curl:1",
    })
}

impl Fixture {
    pub async fn new() -> Self {
        let values = json!({
            "plugins": {PLUGIN: {"enabled": true, "config": config()}},
            "log": {"level": "debug"},
        });
        Self::under(Release::shared("etcd", values).await).await
    }

    /// For a release that has the plugin switched on.
    pub async fn under(release: Release) -> Self {
        release.running(PLUGIN).await;
        let namespace = release.cluster.namespace().await;
        let pods = release.cluster.api(PODS, &namespace);
        let clusters = release.cluster.api(CLUSTERS, &namespace);
        let fixture = Self {
            release,
            namespace,
            pods,
            clusters,
        };
        fixture.stock_default_class().await;
        fixture
    }

    async fn stock_default_class(&self) {
        let metadata =
            json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        let class = json!({"metadata": metadata, "provisioner": "kubernetes.io/no-provisioner"});
        self.release
            .cluster
            .global(CLASSES)
            .apply(DEFAULT_CLASS, class)
            .await;
        for index in 0..DEFAULT_VOLUMES {
            self.add_volume(
                DEFAULT_CLASS,
                &format!("{}-default-{index}", self.namespace),
            )
            .await;
        }
    }

    async fn add_volume(&self, class: &str, name: &str) {
        let spec = json!({
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "8Gi"},
            "hostPath": {"path": volume_folder().join(name), "type": "DirectoryOrCreate"},
        });
        self.release
            .cluster
            .global(VOLUMES)
            .create(name, json!({"spec": spec}))
            .await;
    }

    pub fn api(&self, kind: Kind) -> Api {
        self.release.cluster.api(kind, &self.namespace)
    }

    pub fn kubectl(&self) -> Command {
        let mut command = self.release.cluster.kubectl();
        command.args(["--namespace", &self.namespace]);
        command
    }

    pub async fn create(&self, spec: Value) {
        self.clusters.create(NAME, json!({"spec": spec})).await;
    }

    /// `cascade` is kubectl's.
    pub async fn delete(&self, cascade: &str) {
        stdout_of(self.kubectl().args([
            "delete",
            "etcd",
            NAME,
            "--wait=false",
            &format!("--cascade={cascade}"),
        ]));
        self.clusters.wait_until_gone(NAME).await;
    }

    pub async fn edit(&self, spec: Value) {
        self.clusters.patch(NAME, json!({"spec": spec})).await;
    }

    /// Makes volumes in a class of their own, and gives a pod policy that claims them.
    pub async fn volumes(&self, count: usize) -> Value {
        for index in 0..count {
            self.add_volume(&self.namespace, &format!("{}-{index}", self.namespace))
                .await;
        }
        json!({"persistentVolumeClaimSpec": {"storageClassName": self.namespace}})
    }

    pub fn volume_path(&self, index: usize) -> PathBuf {
        volume_folder().join(format!("{}-{index}", self.namespace))
    }

    /// Waits until the status is about the present spec and passes the check.
    pub async fn status(&self, check: impl Fn(&Value) -> bool) -> Value {
        status_of(&self.clusters, NAME, check).await
    }

    /// Waits until nothing is left to do.
    pub async fn settled(&self, size: usize, version: &str) -> Value {
        self.status(|status| is_settled(status, size, version))
            .await
    }

    pub async fn pod_names(&self) -> Vec<String> {
        self.pods
            .list()
            .await
            .iter()
            .map(|pod| name_of(pod).to_owned())
            .collect()
    }

    async fn event_reasons(&self) -> Vec<String> {
        let events = self.api(EVENTS).list().await;
        let ours = events
            .iter()
            .filter(|event| event["regarding"]["kind"] == CLUSTERS.name);
        ours.map(|event| text(&event["reason"]).to_owned())
            .collect()
    }

    pub async fn wait_for_events(&self, wanted: &[&str]) {
        patiently(async || {
            let reasons = self.event_reasons().await;
            let has = |wanted: &&str| reasons.iter().any(|reason| reason == wanted);
            ensure(
                wanted.iter().all(has),
                format!("the Events are {reasons:?}"),
            )
        })
        .await;
    }

    /// Starts a server, and stores its credentials in the Secret `aws`.
    pub async fn s3(&self) -> S3 {
        self.set_aws_key(s3::KEY).await;
        S3::start(NODE.into()).await
    }

    pub async fn set_aws_key(&self, key: &str) {
        let secret = json!({"stringData": {"credentials": S3::credentials(key)}});
        self.api(SECRETS).apply("aws", secret).await;
    }

    /// Waits until an EtcdBackup's status passes the check.
    pub async fn backup_status(&self, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        status_of(&self.api(ETCD_BACKUPS), name, check).await
    }

    /// Makes an EtcdRestore of the cluster, and gives its last status.
    pub async fn restore(&self, name: &str, spec: Value) -> Value {
        let spec = merge(json!({"etcdCluster": {"name": NAME}}), spec);
        let restores = self.api(ETCD_RESTORES);
        restores.create(name, json!({"spec": spec})).await;
        let is_over =
            |status: &Value| status["phase"] == "Succeeded" || status["phase"] == "Failed";
        status_of(&restores, name, is_over).await
    }

    /// The cluster's controller is paused meanwhile, so that it cannot replace one before the next goes.
    pub async fn destroy(&self, members: &[&str]) {
        self.edit(json!({"paused": true})).await;
        self.status(|status| status["controlPaused"] == true).await;
        let mut delete = self.kubectl();
        stdout_of(
            delete
                .args(["delete", "pvc,pod", "--ignore-not-found", "--wait=false"])
                .args(members),
        );
        for member in members {
            self.pods.wait_until_gone(member).await;
        }
        self.edit(json!({"paused": false})).await;
    }

    /// The client Service's.
    pub fn address(&self) -> String {
        format!("{NAME}-client.{}.svc.cluster.local:2379", self.namespace)
    }

    pub fn member_address(&self, member: &str) -> String {
        format!("{member}.{NAME}.{}.svc.cluster.local:2379", self.namespace)
    }

    /// Runs etcdctl against the client Service until it succeeds, and gives what it printed.
    pub async fn ctl(&self, arguments: &[&str]) -> String {
        patiently(async || etcdctl(&self.address(), arguments).await).await
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let run = |arguments: &str| {
            self.kubectl()
                .args(arguments.split(' '))
                .output()
                .map(|output| output.stdout)
        };
        if std::thread::panicking() {
            for arguments in [
                "get pods,pvc,events",
                "logs --selector etcd_node --all-containers --ignore-errors --prefix --tail 15",
            ] {
                eprintln!(
                    "{}",
                    String::from_utf8_lossy(&run(arguments).unwrap_or_default())
                );
            }
        }
        let _may_be_gone = run("delete etcdclusters,etcdbackups --all --wait=false");
    }
}

async fn status_of(api: &Api, name: &str, check: impl Fn(&Value) -> bool) -> Value {
    patiently(async || {
        let mut object = api.get(name).await.ok_or(format!("there is no {name}"))?;
        let status = object["status"].take();
        let is_current = status["observedGeneration"] == object["metadata"]["generation"];
        if is_current && check(&status) {
            Ok(status)
        } else {
            Err(format!("the status of {name} is {status:#}"))
        }
    })
    .await
}

pub async fn etcdctl(address: &str, arguments: &[&str]) -> Result<String, String> {
    let mut command = tokio::process::Command::new("etcdctl");
    let output = command
        .env("NO_PROXY", "*")
        .args(["--endpoints", address])
        .args(arguments)
        .output()
        .await
        .unwrap();
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("etcdctl {arguments:?}: {stderr}"));
    }
    Ok(String::from_utf8(output.stdout).unwrap())
}

pub fn ctr(arguments: &[&str]) -> String {
    stdout_of(
        Command::new("ctr")
            .args(["--namespace", "k8s.io"])
            .args(arguments),
    )
}

/// Sends SIGKILL to a pod's first container.
pub fn kill(pod: &Value) {
    let id = text(&pod["status"]["containerStatuses"][0]["containerID"])
        .trim_start_matches("containerd://");
    ctr(&["tasks", "kill", "--signal", "SIGKILL", id]);
}

/// As after its node's restart, the kubelet then runs all of the pod again, init containers too.
pub fn kill_sandbox(pod: &Value) {
    let uid = text(&pod["metadata"]["uid"]);
    let filter = format!(
        r#"labels."io.kubernetes.pod.uid"=={uid},labels."io.cri-containerd.kind"==sandbox"#
    );
    let sandbox = ctr(&["containers", "list", "--quiet", &filter]);
    ctr(&["tasks", "kill", "--signal", "SIGKILL", sandbox.trim()]);
}

pub fn members(status: &Value) -> Vec<&str> {
    status["memberDetails"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str())
        .collect()
}

fn is_settled(status: &Value, size: usize, version: &str) -> bool {
    condition(status, "Available")["status"] == "True"
        && status["conditions"]
            .as_array()
            .is_some_and(|conditions| conditions.len() == 1)
        && status["size"] == size
        && status["currentVersion"] == version
        && status["members"] == json!({"ready": members(status), "unready": []})
}
