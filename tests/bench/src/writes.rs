//! A stream of writes to ConfigMaps, each checked for what `require-labels` must make of it.

use crate::cluster::Cluster;
use crate::wait;
use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

/// Two are defaulted, two pass as they are, and one is refused.
pub const WRITES_PER_BATCH: usize = 5;
const TEAM: (&str, &str) = ("team", "shop");
const STANDARD: (&str, &str) = ("tier", "standard");
const GOLD: (&str, &str) = ("tier", "gold");

type Outcome = kube::Result<ConfigMap>;

pub struct Writes {
    api: Api<ConfigMap>,
    template: ConfigMap,
}

impl Writes {
    pub fn new(cluster: &Cluster, namespace: &str) -> Result<Self> {
        Ok(Self {
            api: Api::namespaced(cluster.client.clone(), namespace),
            template: serde_json::from_str(include_str!("configmap.json"))?,
        })
    }

    /// Waits until both hooks have their effect.
    pub async fn intercepted(&self) -> Result<()> {
        let both_work = async || {
            let is_defaulted = self.expect(self.create(&[TEAM]).await, STANDARD).is_ok();
            let is_refused = expect_refusal(self.create(&[]).await).is_ok();
            Ok(is_defaulted && is_refused)
        };
        wait::until("the hooks to be asked", both_work).await
    }

    /// One write at a time.
    pub async fn send(&self, batches: usize) -> Result<()> {
        let edit = json!({"metadata": {"annotations": {"example.com/revision": "2"}}});
        let without = |label: &str| json!({"metadata": {"labels": {label: null}}});
        for batch in 0..batches {
            let plain = self.expect(self.create(&[TEAM]).await, STANDARD)?;
            let gold = self.expect(self.create(&[TEAM, GOLD]).await, GOLD)?;
            self.expect(self.patch(&plain, &edit).await, STANDARD)?;
            self.expect(self.patch(&gold, &without("tier")).await, STANDARD)?;
            let outcome = match batch % 2 {
                0 => self.create(&[]).await,
                _ => self.patch(&plain, &without("team")).await,
            };
            expect_refusal(outcome)?;
        }
        Ok(())
    }

    fn labelled(&self, labels: &[(&str, &str)]) -> ConfigMap {
        let mut object = self.template.clone();
        for &(label, value) in labels {
            object.labels_mut().insert(label.into(), value.into());
        }
        object
    }

    async fn create(&self, labels: &[(&str, &str)]) -> Outcome {
        let object = self.labelled(labels);
        self.api.create(&PostParams::default(), &object).await
    }

    async fn patch(&self, name: &str, change: &Value) -> Outcome {
        let patch = Patch::Merge(change);
        self.api.patch(name, &PatchParams::default(), &patch).await
    }

    /// Gives the name of what was stored, if it has this tier and is otherwise as it was sent.
    fn expect(&self, outcome: Outcome, tier: (&str, &str)) -> Result<String> {
        let stored = outcome?;
        let wanted = self.labelled(&[TEAM, tier]);
        ensure!(
            stored.labels() == wanted.labels() && stored.data == wanted.data,
            "this should have the tier {} and no other change: {stored:?}",
            tier.1
        );
        Ok(stored.name_any())
    }
}

fn expect_refusal(outcome: Outcome) -> Result<()> {
    let names_the_label = |message: &str| {
        let denial = message.split_once("denied the request");
        denial.is_some_and(|(_, reason)| reason.contains("team"))
    };
    match outcome {
        Err(kube::Error::Api(status)) if names_the_label(&status.message) => Ok(()),
        Err(error) => Err(error.into()),
        Ok(stored) => bail!("{} has no team, but was not refused", stored.name_any()),
    }
}
