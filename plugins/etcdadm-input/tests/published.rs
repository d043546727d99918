//! Keeps the schema and the samples equal to the types.

use etcdadm_input::Input;
use serde_json::{Value, json};

#[test]
fn the_published_schema_matches_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/schema.json");
    let expected = serde_json::to_string_pretty(&schemars::schema_for!(Input)).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap_or_default();
    assert!(
        published == expected,
        "{path} is out of date: run the tests with UPDATE_SCHEMAS=1"
    );
}

#[test]
fn the_samples_have_exactly_the_fields_that_the_controller_sends() {
    for text in [
        include_str!("../samples/init.json"),
        include_str!("../samples/join.json"),
        include_str!("../samples/every-field.json"),
    ] {
        let input: Input = serde_json::from_str(text).unwrap();
        assert_eq!(json!(input), serde_json::from_str::<Value>(text).unwrap());
    }
}

#[test]
fn unknown_fields_are_ignored_and_an_unknown_version_is_refused() {
    let mut document = json!(Input::default());
    document["new"] = json!(1);
    document["etcd"]["new"] = json!(1);
    assert!(serde_json::from_value::<Input>(document.clone()).unwrap() == Input::default());
    document["version"] = json!("etcdadm.oarlock.dev/v2");
    assert!(serde_json::from_value::<Input>(document).is_err());
}
