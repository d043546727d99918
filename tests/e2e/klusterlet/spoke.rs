//! One Klusterlet, with its Secrets and Deployments.

use super::{BOOTSTRAP, HUB, KLUSTERLETS, kubeconfig};
use crate::support::kind::{DEPLOYMENTS, EVENTS, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::pki::Ca;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

/// The replica count of each Deployment. It is not 1, so that a count that was not saved shows.
pub const REPLICAS: u32 = 3;
const PROGRESSING: &str = "RebootstrapProgressing";

pub struct Spoke {
    pub name: String,
    pub namespace: String,
    /// Their names.
    pub agents: Vec<String>,
    pub klusterlets: Api,
    pub secrets: Api,
    pub deployments: Api,
    pub pods: Api,
    events: Api,
}

impl Spoke {
    /// It is registered with `https://hub`. Its Deployments are `NAME-ROLE`.
    pub async fn create(
        cluster: &Cluster,
        name: &str,
        spec: Value,
        namespace: &str,
        roles: &[&str],
    ) -> Self {
        let spoke = Self {
            name: name.into(),
            namespace: namespace.into(),
            agents: roles.iter().map(|role| format!("{name}-{role}")).collect(),
            klusterlets: cluster.global(KLUSTERLETS),
            secrets: cluster.api(SECRETS, namespace),
            deployments: cluster.api(DEPLOYMENTS, namespace),
            pods: cluster.api(PODS, namespace),
            events: cluster.api(EVENTS, "default"),
        };
        cluster
            .global(kind::NAMESPACES)
            .apply(namespace, json!({}))
            .await;
        cluster
            .api(SERVICE_ACCOUNTS, namespace)
            .apply("default", json!({}))
            .await;
        spoke.register(&kubeconfig("https://hub")).await;
        spoke
            .set(BOOTSTRAP, "kubeconfig", &kubeconfig("https://hub"))
            .await;
        for agent in &spoke.agents {
            let labels = json!({"app": "agent"});
            let template = json!({"metadata": {"labels": labels}, "spec": pod_spec()});
            let spec = json!({
                "replicas": REPLICAS,
                "selector": {"matchLabels": labels},
                "template": template,
            });
            spoke.deployments.create(agent, json!({"spec": spec})).await;
        }
        spoke.klusterlets.create(name, json!({"spec": spec})).await;
        spoke
    }

    /// Sets one value of a Secret.
    pub async fn set(&self, secret: &str, key: &str, value: &str) {
        let data = json!({"data": {key: BASE64_STANDARD.encode(value)}});
        match self.secrets.get(secret).await {
            Some(_) => self.secrets.patch(secret, data).await,
            None => self.secrets.create(secret, data).await,
        };
    }

    /// Writes the hub Secret, as the agent does.
    pub async fn register(&self, kubeconfig: &str) {
        let leaf = Ca::new("hub").issue(&["agent"]);
        let [kubeconfig, certificate, key] =
            [kubeconfig, &leaf.certificate, &leaf.key].map(|value| BASE64_STANDARD.encode(value));
        self.secrets
            .apply(
                HUB,
                json!({"data": {"kubeconfig": kubeconfig, "tls.crt": certificate, "tls.key": key}}),
            )
            .await;
    }

    pub async fn move_hub(&self) {
        self.set(BOOTSTRAP, "kubeconfig", &kubeconfig("https://new-hub"))
            .await;
    }

    pub async fn is_registered(&self) -> bool {
        self.secrets.get(HUB).await.is_some()
    }

    /// A pod of the first Deployment.
    pub async fn add_pod(&self, name: &str) {
        let replica_set = format!("{}-5f7", self.agents[0]);
        let owner = json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "name": replica_set,
            "uid": "1",
            "controller": true,
        });
        let metadata = json!({"labels": {"pod-template-hash": "5f7"}, "ownerReferences": [owner]});
        self.pods
            .create(name, json!({"metadata": metadata, "spec": pod_spec()}))
            .await;
    }

    pub async fn condition(&self) -> Value {
        condition(
            &self.klusterlets.get(&self.name).await.unwrap()["status"],
            PROGRESSING,
        )
        .clone()
    }

    pub async fn wait_for_condition(&self, status: &str) -> Value {
        let has_status =
            |klusterlet: &Value| condition(&klusterlet["status"], PROGRESSING)["status"] == status;
        condition(
            &self.klusterlets.wait_for(&self.name, has_status).await["status"],
            PROGRESSING,
        )
        .clone()
    }

    pub async fn wait_for_replicas(&self, count: u32) {
        for agent in &self.agents {
            self.deployments
                .wait_for(agent, |deployment| deployment["spec"]["replicas"] == count)
                .await;
        }
    }

    /// Waits until the Deployments are scaled down, and then reports that as observed.
    pub async fn stop_agents(&self) {
        self.wait_for_replicas(0).await;
        for agent in &self.agents {
            let generation =
                self.deployments.get(agent).await.unwrap()["metadata"]["generation"].take();
            self.deployments
                .patch(
                    &format!("{agent}/status"),
                    json!({"status": {"observedGeneration": generation}}),
                )
                .await;
        }
    }

    pub async fn wait_until_restarted(&self) {
        assert_eq!(
            self.wait_for_condition("False").await["reason"],
            "RebootstrapCompleted"
        );
        self.wait_for_replicas(REPLICAS).await;
        assert!(!self.is_registered().await);
    }

    /// Sees a re-bootstrap through, from its start.
    pub async fn expect_rebootstrap(&self, cause: &str) {
        let started = self.wait_for_condition("True").await;
        assert_eq!(started["reason"], "RebootstrapStarted");
        assert_contains(text(&started["message"]), &[cause]);
        self.stop_agents().await;
        self.wait_until_restarted().await;
    }

    /// Returns once a reconcile has both begun and ended since the call. The first to end may have
    /// begun earlier.
    pub async fn wait_until_seen(&self, host: &Host) {
        for _ in 0..2 {
            let log = host.log.after_now();
            let version =
                self.klusterlets.get(&self.name).await.unwrap()["metadata"]["resourceVersion"]
                    .take();
            self.klusterlets
                .patch(
                    &self.name,
                    json!({"metadata": {"annotations": {"seen": version}}}),
                )
                .await;
            log.wait_for(&line("reconcile finished").with("object", &self.name))
                .await;
        }
    }

    /// Waits for an Event on the Klusterlet that holds this text, and gives its whole text.
    pub async fn event(&self, event_type: &str, reason: &str, part: &str) -> String {
        eventually(async || {
            let mut events = self.events.list().await;
            events.retain(|event| event["regarding"]["name"] == self.name);
            let is_wanted = |event: &&Value| {
                event["type"] == event_type
                    && event["reason"] == reason
                    && text(&event["note"]).contains(part)
            };
            let note = events
                .iter()
                .find(is_wanted)
                .map(|event| text(&event["note"]).to_owned());
            note.ok_or_else(|| format!("no {reason} with {part:?} among {events:?}"))
        })
        .await
    }
}
