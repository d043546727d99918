//! For each ConfigMap labelled `oarlock.dev/shout=true`, keeps a copy in upper case.

use oarlock_sdk::objects::ConfigMap;
use oarlock_sdk::prelude::*;

/// `spec.config` in plugin.yaml.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    suffix: String,
}

/// What to watch. What the plugin needs to be granted follows from it.
fn describe(_: &Config) -> Controller {
    Controller::new(Watch::of::<ConfigMap>().labels("oarlock.dev/shout=true")).owns::<ConfigMap>()
}

/// Called when a labelled ConfigMap or its copy changes.
fn reconcile(source: ConfigMap, cx: &Context<Config>) -> Result<Action> {
    let name = format!("{}-shouted", source.name());
    let shout = |text: &str| text.to_uppercase() + &cx.config().suffix;
    let data = source
        .data
        .iter()
        .map(|(key, value)| (key.clone(), shout(value)))
        .collect();

    let api = cx.api::<ConfigMap>(source.namespace()).force();
    if api.get(&name).found()?.is_none_or(|copy| copy.data != data) {
        api.apply(&ConfigMap {
            metadata: cx.owned_metadata(&name),
            data,
            ..Default::default()
        })?;
        oarlock_sdk::info!("wrote {name}");
    }
    Ok(Action::await_change())
}

oarlock_sdk::controller!(describe, reconcile);

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sdk::testing::FakeHost;
    use serde_json::json;

    #[test]
    fn writes_a_loud_copy_once() {
        let host = FakeHost::new();
        host.insert::<ConfigMap>(
            json!({"metadata": {"namespace": "a", "name": "note"}, "data": {"text": "hello"}}),
        );
        for writes in [1, 0] {
            host.reconcile(
                reconcile,
                Config { suffix: "!".into() },
                &Key::new(Some("a"), "note"),
            )
            .unwrap();
            assert_eq!(host.take_writes().len(), writes);
        }
        let copy = host
            .object(
                &Kind::of::<ConfigMap>(),
                &Key::new(Some("a"), "note-shouted"),
            )
            .unwrap();
        assert_eq!(copy["data"]["text"], "HELLO!");
    }
}
