//! What a real API server makes of the CRD that the guest `boatyard` derives.

use super::outcome;
use crate::support::kind::{CONFIG_MAPS, CRDS};
use crate::support::*;

const BOATS: Kind = Kind::new("boatyard.test/v1", "Boat", "boats");

fn every_field() -> Value {
    json!({
        "oars": 4,
        "hull": "Wood",
        "deck": "Carbon",
        "flag": "Red",
        "builder": "Ada",
        "launched": "2030-01-01T00:00:00Z",
        "draught": 0.5,
        "pier": "north",
        "crew": {"bow": {"weight": 70, "steers": true}},
        "seats": {"1": "bow"},
        "tags": ["a", "b"],
        "position": [-1, 2],
        "cargo": [{"any": [1, "thing"]}],
        "papers": {"a": {"b": true}},
        "engine": {"petrol": {"litres": 5}},
        "mooring": {"type": "Quay", "number": 1, "side": "port"},
        "load": {"kind": "Fish", "of": {"tons": 1}},
        "owner": {"club": "Tideway"},
        "trip": {"days": 1, "type": "Buoy", "number": 2, "electric": 900},
    })
}

/// Nothing is pruned on the way to the plugin, and its condition and finalizer work.
pub async fn check_the_plugin(cluster: &Cluster) {
    let boats = cluster.api(BOATS, "default");
    let berths = cluster.api(CONFIG_MAPS, "default");
    let moored = |boat: &Value| condition(&boat["status"], "Moored").clone();
    let is_at =
        |generation: u8| move |boat: &Value| moored(boat)["observedGeneration"] == generation;
    boats.create("full", json!({"spec": every_field()})).await;
    let first = boats.wait_for("full", is_at(1)).await;
    assert_eq!(
        first["metadata"]["finalizers"],
        json!(["boatyard.test/berth"])
    );
    let berth = berths.get("full").await.unwrap();
    let read: Value = serde_json::from_str(text(&berth["data"]["spec"])).unwrap();
    assert_eq!(read, every_field());

    let kubectl = |line: &str| stdout_of(cluster.kubectl().args(line.split(' ')));
    kubectl("scale -n default bt/full --replicas 6");
    boats.wait_for("full", is_at(2)).await;
    let table = kubectl("get -n default boats --field-selector spec.hull=Wood");
    assert_eq!(
        Vec::from_iter(table.split_whitespace()),
        ["NAME", "OARS", "full", "6"]
    );
    assert_contains(&kubectl("get -n default vessels -o name"), &["/full"]);

    let change = r#"patch -n default bt/full --type merge -p {"spec":{"builder":"Bo"}}"#;
    let (_, _, stderr) = outcome(cluster.kubectl().args(change.split(' ')));
    assert_contains(&stderr, &["it is final"]);

    boats.delete("full").await;
    boats.wait_until_gone("full").await;
    assert_eq!(berths.get("full").await, None);
}

pub async fn check_the_schema(cluster: &Cluster) {
    let folder = Folder::with(&[]);
    let try_apply = |name: &str, fields: Value| {
        let mut boat = json!({
            "apiVersion": BOATS.api_version,
            "kind": BOATS.name,
            "metadata": {"name": name, "namespace": "default"},
            "spec": fields,
        });
        let spec = boat["spec"].as_object_mut().unwrap();
        spec.entry("hull").or_insert("Wood".into());
        let mut kubectl = cluster.kubectl();
        kubectl.args(["apply", "--server-side", "--dry-run=server", "-ojson", "-f"]);
        outcome(kubectl.arg(folder.write("boat.json", boat.to_string())))
    };

    // The plugin's types write each `None` as null.
    let optional = "deck flag builder launched draught pier position cargo engine mooring owner";
    let nulls = Value::from_iter(optional.split(' ').map(|field| (field, Value::Null)));
    let others = json!({
        "pier": 7,
        "cargo": "fish",
        "crew": {"bow": {"weight": 70}},
        "engine": {"sail": {}},
        "mooring": {"type": "Adrift"},
        "trip": {"days": 1, "type": "Adrift"},
    });
    let (is_accepted, _, stderr) = try_apply("nulls", nulls);
    assert!(is_accepted, "{stderr}");
    let (_, stored, stderr) = try_apply("others", others);
    let stored: Value = serde_json::from_str(&stored).expect(&stderr);
    assert_eq!(stored["spec"]["oars"], 2);
    assert_eq!(stored["spec"]["crew"]["bow"]["steers"], false);

    assert_contains(&try_apply("titanic", json!({})).2, &["it is unlucky"]);
    for (fields, said) in [
        (json!({"oars": 3}), "oars come in pairs"),
        (json!({"oars": 10}), "less than or equal to 8"),
        (json!({"oars": -2}), "greater than or equal to 0"),
        (json!({"deck": "Paper"}), "spec.deck"),
        (json!({"launched": "today"}), "spec.launched"),
        (json!({"pier": true}), "spec.pier"),
        (json!({"crew": {"bow": {}}}), "spec.crew.bow.weight"),
        (json!({"tags": ["a", "a"]}), "tags"),
        (json!({"position": [1]}), "spec.position"),
        (
            json!({"engine": {"sail": {}, "electric": 1}}),
            "spec.engine",
        ),
        (
            json!({"mooring": {"type": "Quay", "number": 1}}),
            "spec.mooring",
        ),
        (json!({"owner": {}}), "spec.owner"),
        (json!({"trip": {"days": 1}}), "spec.trip"),
    ] {
        let (is_accepted, _, stderr) = try_apply("faulty", fields.clone());
        assert!(!is_accepted && stderr.contains(said), "{fields}: {stderr}");
    }

    let crd = cluster
        .global(CRDS)
        .get("boats.boatyard.test")
        .await
        .unwrap();
    let versions = &crd["spec"]["versions"];
    assert_eq!(versions[1]["deprecationWarning"], "use v1");
    let schema = &versions[0]["schema"]["openAPIV3Schema"];
    assert_eq!(schema["description"], "A rowing boat.");
    assert_eq!(
        schema["properties"]["spec"]["properties"]["deck"]["description"],
        "What its deck is made of.\n\n- `Wood`: It needs varnish."
    );
}
