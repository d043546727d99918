//! The body of a write. What is sent reads back as what was checked, and a predicted result is the
//! real one.

use oarlock_contract::kube::PatchType;
use oarlock_policy::Meta;
use oarlock_policy::body::{Body, Mode, Target};
use oarlock_text::json;
use serde::Deserialize;
use serde_json::{Value, json};

const HIDDEN: &str = "aGlkZGVuIHZhbHVl";

pub fn check(text: &str) {
    let patches = [PatchType::Merge, PatchType::Json, PatchType::Strategic].map(Mode::Patch);
    for mode in [Mode::Create, Mode::Apply, Mode::Update]
        .into_iter()
        .chain(patches)
    {
        let Ok(body) = Body::parse(mode, text) else {
            continue;
        };
        for is_subresource in [false, true] {
            let target = Target {
                api_version: "v1",
                kind: "Secret",
                namespace: Some("a"),
                name: Some("b"),
                is_secret: true,
                is_subresource,
            };
            let mut body = body.clone();
            if body.conform(&target).is_ok() {
                check_encoding(&body);
                check_prediction(&body, &target, text);
            }
        }
    }
}

fn check_encoding(body: &Body) {
    let bytes = body.to_bytes();
    assert!(
        !str::from_utf8(&bytes)
            .unwrap()
            .contains(['\n', '\u{7f}', '\u{85}', '\u{2028}'])
    );
    json::parse(&bytes).unwrap();
    assert!(body.metadata("name").is_none_or(|name| name == "b"));
    assert!(
        body.metadata("namespace")
            .is_none_or(|namespace| namespace == "a")
    );
    if let Ok(pin) = body.pin(Some(("uid", "7"))) {
        let pinned = json::parse(&body.to_pinned_bytes(pin)).unwrap();
        let version = match pinned.as_array() {
            Some(operations) => &operations.last().unwrap()["value"],
            None => &pinned["metadata"]["resourceVersion"],
        };
        assert_eq!(version, "7");
    }
}

fn check_prediction(body: &Body, target: &Target, text: &str) {
    let sent = json::parse(&body.to_bytes()).unwrap();

    let before = json!({
        "metadata": {
            "labels": {"a": "1"},
            "finalizers": ["f"],
            "ownerReferences": [{"uid": "u"}],
            "managedFields": [{}],
        },
        "data": {"key": HIDDEN},
    });
    let mut after = before.clone();
    match body.mode {
        Mode::Patch(PatchType::Merge) => json_patch::merge(&mut after, &sent),
        Mode::Patch(PatchType::Json) => {
            let operations = json_patch::Patch::deserialize(&sent).unwrap();
            // A patch that fails leaves the object as it was, as on an API server.
            let _ = json_patch::patch(&mut after, &operations);
        }
        // Only an API server can work out the others.
        _ => return,
    }
    let meta = |object: &Value| Meta::deserialize(&object["metadata"]).ok();
    let predicted = if target.is_subresource {
        meta(&before)
    } else {
        body.predict(meta(&before).as_ref()).unwrap()
    };
    assert!(predicted.is_none() || predicted == meta(&after));
    assert!(
        body.mentions("finalizers")
            || after["metadata"]["finalizers"] == before["metadata"]["finalizers"]
    );
    assert_eq!(
        after["metadata"]["managedFields"],
        before["metadata"]["managedFields"]
    );

    if let Some(key) = after.pointer_mut("/data/key") {
        key.take();
    }
    assert!(
        !after.to_string().contains(HIDDEN) || sent.to_string().contains(HIDDEN),
        "{text}"
    );
}
