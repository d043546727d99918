//! Keeps one ConfigMap in every namespace.

use oarlock_sdk::objects::{ConfigMap, Namespace};
use oarlock_sdk::prelude::*;
use std::collections::BTreeMap;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    name: String,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

fn describe(config: &Config) -> Controller {
    let config_maps = Watch::of::<ConfigMap>()
        .named(&config.name)
        .ignore_own_writes();
    Controller::of::<Namespace>().owns_with(config_maps)
}

fn reconcile(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
    let Config { name, data } = cx.config();
    let api = cx.api::<ConfigMap>(namespace.name()).force().no_reply();
    let existing = api.get(name).found()?;
    let is_current = existing.is_some_and(|existing| existing.data == *data);
    if !is_current && !namespace.metadata.is_terminating() {
        api.apply(&ConfigMap {
            metadata: cx.owned_metadata(name),
            data: data.clone(),
            ..Default::default()
        })?;
    }
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sdk::testing::FakeHost;

    #[test]
    fn writes_only_when_the_data_differs() {
        let host = FakeHost::new();
        host.insert::<Namespace>(Namespace {
            metadata: ObjectMeta::named("team-a"),
        });
        for (value, writes) in [("1", 1), ("1", 0), ("2", 1)] {
            let config = Config {
                name: "settings".into(),
                data: [("key".into(), value.into())].into(),
            };
            host.reconcile(reconcile, config, &Key::new(None, "team-a"))
                .unwrap();
            assert_eq!(host.take_writes().len(), writes);
            assert_eq!(
                host.objects(&Kind::of::<ConfigMap>())[0]["data"]["key"],
                value
            );
        }
    }
}
