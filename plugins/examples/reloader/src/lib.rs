//! Rolls a Deployment with the label `oarlock.dev/reload=true` when the data of a Secret that its
//! pods use changes. It never sees that data: it keeps a fingerprint of each Secret in an annotation.

use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const SELECTOR: &str = "oarlock.dev/reload=true";
/// On the Deployment, where a change rolls nothing: the fingerprints by the Secret's name, as JSON.
const FINGERPRINTS: &str = "oarlock.dev/secret-fingerprints";
/// On its pod template.
const RELOADED_AT: &str = "oarlock.dev/reloaded-at";
/// Where a pod's spec names Secrets. `*` is each item of an array.
const REFERENCES: [&str; 6] = [
    "volumes/*/secret/secretName",
    "volumes/*/projected/sources/*/secret/name",
    "containers/*/envFrom/*/secretRef/name",
    "containers/*/env/*/valueFrom/secretKeyRef/name",
    "initContainers/*/envFrom/*/secretRef/name",
    "initContainers/*/env/*/valueFrom/secretKeyRef/name",
];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {}

#[derive(serde::Serialize, serde::Deserialize)]
struct Deployment {
    metadata: ObjectMeta,
    spec: Value,
}
oarlock_sdk::resource!(Deployment, "apps/v1", "Deployment", "deployments");

fn describe(_: &Config) -> Controller {
    let deployments = Watch::of::<Deployment>()
        .labels(SELECTOR)
        .on_change_of(["/spec/template", "/metadata/annotations"]);
    let roll = deployments.rule([Verb::Patch]);
    let mut controller = Controller::new(deployments).needs(roll).records_events();
    // The host makes one watch of them all.
    for reference in REFERENCES {
        let secrets = Watch::of::<Secret>().on_change_of(["/data"]);
        controller =
            controller.watches(secrets.by_index(format!("/spec/template/spec/{reference}")));
    }
    controller
}

fn reconcile(deployment: Deployment, cx: &Context<Config>) -> Result<Action> {
    let namespace = deployment.namespace();
    let annotation = deployment.metadata.annotations.get(FINGERPRINTS);
    let before: BTreeMap<String, String> = annotation
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();

    let mut now = BTreeMap::new();
    let mut changed = Vec::new();
    for name in secret_names(&deployment) {
        let earlier = before.get(name);
        let Some(fingerprint) = secrets::fingerprint(namespace, name).found()? else {
            // If it comes back, it is compared with what the pods got.
            now.extend(earlier.map(|earlier| (name.to_owned(), earlier.clone())));
            continue;
        };
        // With nothing to compare, the pods are taken to have what there is.
        if earlier.and_then(|earlier| fingerprint.has_changed_since(earlier)) == Some(true) {
            changed.push(name);
        }
        now.insert(name.to_owned(), fingerprint.to_string());
    }
    if now == before {
        return Ok(Action::await_change());
    }

    // One write does both, so that no crash can lose a roll or repeat it.
    let mut patch = json!({"metadata": {"annotations": {FINGERPRINTS: json!(now).to_string()}}});
    if !changed.is_empty() {
        patch["spec"]["template"]["metadata"]["annotations"][RELOADED_AT] = json!(cx.now());
    }
    let api = cx.api::<Deployment>(namespace);
    api.patch(deployment.name(), &Patch::Merge(patch))?;
    if !changed.is_empty() {
        cx.event(
            "Reloaded",
            format!("The data changed in {}", changed.join(", ")),
        );
    }
    Ok(Action::await_change())
}

fn secret_names(deployment: &Deployment) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for reference in REFERENCES {
        let mut values = vec![&deployment.spec["template"]["spec"]];
        for step in reference.split('/') {
            values = match step {
                "*" => values
                    .into_iter()
                    .filter_map(Value::as_array)
                    .flatten()
                    .collect(),
                field => values.into_iter().map(|value| &value[field]).collect(),
            };
        }
        names.extend(values.into_iter().filter_map(Value::as_str));
    }
    names
}

oarlock_sdk::controller!(describe, reconcile);

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sdk::testing::FakeHost;
    use std::time::Duration;

    #[test]
    fn rolls_only_when_the_data_differs() {
        let host = FakeHost::new();
        let volumes =
            json!([{"secret": {"secretName": "db"}}, {"secret": {"secretName": "absent"}}]);
        host.insert::<Deployment>(json!({
            "metadata": {"namespace": "shop", "name": "web"},
            "spec": {"template": {"spec": {"volumes": volumes}}},
        }));
        let spec = || host.objects(&Kind::of::<Deployment>())[0]["spec"].clone();
        for (password, rolls) in [("a", false), ("a", false), ("b", true), ("a", true)] {
            let mut secret = Secret::default();
            secret.metadata.namespace = Some("shop".into());
            secret.metadata.name = "db".into();
            secret.set_value("password", password);
            host.insert::<Secret>(secret);
            host.advance(Duration::from_secs(1));
            let before = spec();
            host.reconcile(reconcile, Config {}, &Key::new(Some("shop"), "web"))
                .unwrap();
            assert_eq!(spec() != before, rolls, "{password}");
        }
    }
}
