use super::*;
use oarlock_sdk::testing::{Failure, FakeHost, Write};
use serde_json::{Value, json};

fn config() -> Config {
    let berths = json!([{"name": "quay", "metres": 15}, {"name": "jetty", "metres": 6}]);
    serde_json::from_value(json!({"berths": berths})).unwrap()
}

fn boat(name: &str, metres: u16) -> Value {
    json!({"metadata": {"namespace": "bay", "name": name}, "spec": {"metres": metres}})
}

/// Reconciles a stored boat, and returns it.
fn reconciled(host: &FakeHost, name: &str) -> Value {
    let key = Key::new(Some("bay"), name);
    host.run_controller(describe, config(), "harbour-master", &key)
        .unwrap();
    host.object(&Kind::of::<Boat>(), &key).unwrap()
}

fn arrive(host: &FakeHost, name: &str, metres: u16) -> Value {
    host.insert::<Boat>(boat(name, metres));
    reconciled(host, name)
}

#[test]
fn the_creator_is_the_skipper() {
    let host = FakeHost::new();
    let write = Write::create(&Kind::of::<Boat>(), boat("skiff", 5)).by("ann", &[]);
    let admitted = host.admit(describe, config(), write).unwrap();
    assert_eq!(admitted.denial, None);
    assert_eq!(admitted.object["spec"]["crew"], json!(["ann"]));
}

#[test]
fn a_given_crew_stays() {
    let mut skiff = boat("skiff", 5);
    skiff["spec"]["crew"] = json!(["bo"]);
    let write = Write::create(&Kind::of::<Boat>(), &skiff).by("ann", &[]);
    let admitted = FakeHost::new().admit(describe, config(), write).unwrap();
    assert_eq!(admitted.object, skiff);
}

/// What `sign-on` makes of a new boat. The schema is checked before `measure` is asked.
fn signed_on(kind: &Kind, boat: &Value) -> Value {
    let request = json!({
        "config": {"berths": []}, "hook": "sign-on", "operation": "create", "name": "skiff",
        "apiVersion": kind.api_version, "plural": kind.plural, "object": boat,
        "user": {"username": "ann"}, "dryRun": false,
    });
    let reply = oarlock_sdk::export::webhook::admit(describe, &request.to_string());
    let reply: Value = serde_json::from_str(&reply.unwrap()).unwrap();
    assert_eq!(reply.get("denial"), None);
    reply.get("object").unwrap_or(boat).clone()
}

#[test]
fn a_typo_is_left_for_the_schema() {
    let (old, new) = (Kind::of::<v1::Boat>(), Kind::of::<Boat>());
    for typo in [json!(-1), json!("12")] {
        let boat = signed_on(&new, &json!({"spec": {"metres": typo}}));
        assert_eq!(boat["spec"], json!({"metres": typo, "crew": ["ann"]}));
        let boat = signed_on(&old, &json!({"spec": {"length": typo}}));
        assert_eq!(boat["spec"], json!({"length": typo, "skipper": "ann"}));
    }
    let odd_crew = json!({"spec": {"crew": "bo"}});
    for odd in [json!({}), json!({"spec": 7}), odd_crew] {
        assert_eq!(signed_on(&new, &odd), odd);
    }
}

#[test]
fn a_boat_is_allowed_when_the_others_cannot_be_listed() {
    let host = FakeHost::new();
    arrive(&host, "yawl", 12);
    host.fail_next("list", "boats", Failure::new("Unavailable", "no cache"));
    let write = Write::create(&Kind::of::<Boat>(), boat("ketch", 12));
    let admitted = host.admit(describe, config(), write).unwrap();
    assert_eq!(admitted.denial, None);
    assert_eq!(admitted.warnings, [""; 0]);
}

#[test]
fn a_boat_is_refused_if_it_can_never_fit_and_warned_if_it_must_wait() {
    let host = FakeHost::new();
    let create = |metres| {
        let write = Write::create(&Kind::of::<Boat>(), boat("new", metres));
        host.admit(describe, config(), write).unwrap()
    };
    assert_eq!(create(16).denial.unwrap(), "no berth takes 16 metres");
    assert_eq!(create(15).warnings, [""; 0]);

    arrive(&host, "yawl", 12);
    let late = create(15);
    assert_eq!(late.denial, None);
    assert_eq!(late.warnings, ["it will have to wait for a berth"]);
}

#[test]
fn an_update_is_judged_only_if_it_changes_the_length() {
    let host = FakeHost::new();
    let denial = |old: &Value, new: Value| {
        let write = Write::update(&Kind::of::<Boat>(), old, new);
        host.admit(describe, config(), write).unwrap().denial
    };
    assert_eq!(denial(&boat("liner", 90), boat("liner", 90)), None);
    assert_eq!(denial(&boat("liner", 90), boat("liner", 9)), None);
    let moored = arrive(&host, "skiff", 5);
    let refusal = denial(&moored, boat("skiff", 6));
    assert_eq!(refusal.unwrap(), "a moored boat cannot change its length");
}

#[test]
fn a_boat_gets_the_shortest_free_berth_and_keeps_it() {
    let host = FakeHost::new();
    assert_eq!(arrive(&host, "skiff", 5)["status"]["berth"], "jetty");
    assert_eq!(arrive(&host, "punt", 5)["status"]["berth"], "quay");

    host.remove(&Kind::of::<Boat>(), &Key::new(Some("bay"), "skiff"));
    host.take_writes();
    assert_eq!(reconciled(&host, "punt")["status"]["berth"], "quay");
    assert_eq!(host.take_writes(), [""; 0]);
}

#[test]
fn a_waiting_boat_takes_the_berth_of_one_that_leaves() {
    let host = FakeHost::new();
    let boats = Kind::of::<Boat>();
    arrive(&host, "skiff", 5);
    let yawl = arrive(&host, "yawl", 12);
    let ketch = arrive(&host, "ketch", 12);
    assert_eq!(ketch["status"]["conditions"][0]["reason"], "NoBerth");

    host.remove(&boats, &Key::new(Some("bay"), "yawl"));
    let woken = host.map(controller::waiting, config(), &boats, &[yawl]);
    assert_eq!(woken.unwrap(), [Key::new(Some("bay"), "ketch")]);
    let status = &reconciled(&host, "ketch")["status"];
    assert_eq!(status["berth"], "quay");
    assert_eq!(status["conditions"][0]["status"], "True");
}

#[test]
fn a_boat_comes_back_from_v1_as_it_was() {
    let host = FakeHost::new();
    let mut moored = arrive(&host, "yawl", 12);
    for crew in [json!([]), json!(["ann"]), json!(["ann", "bo", "cy"])] {
        moored["spec"]["crew"] = crew.clone();
        let stored: Boat = serde_json::from_value(moored.clone()).unwrap();
        let old: v1::Boat = host.convert(describe, config(), &stored).unwrap();
        assert_eq!(old.spec.length, Some(12));
        assert_eq!(old.spec.skipper.as_deref(), crew[0].as_str());
        let back: Boat = host.convert(describe, config(), &old).unwrap();
        assert_eq!(json!(back), json!(stored));
    }
}

/// A field that a conversion made up would outlive the apply that drops it.
#[test]
fn a_part_of_a_boat_gains_no_field() {
    let convert = |from: &str, to: &str, spec: &Value| {
        let part =
            json!({"apiVersion": from, "metadata": {}, "spec": spec, "status": {"berth": "quay"}});
        let request = json!({
            "config": {"berths": []}, "desiredApiVersion": to, "plural": "boats", "objects": [part],
        });
        let reply = oarlock_sdk::export::webhook::convert(describe, &request.to_string());
        let reply: Value = serde_json::from_str(&reply.unwrap()).unwrap();
        assert_eq!(reply[0]["status"]["berth"], "quay");
        reply[0]["spec"].clone()
    };
    let (v1, v2) = (v1::Boat::API_VERSION, Boat::API_VERSION);
    let parts = [
        (json!({"length": 12}), json!({"metres": 12})),
        (json!({"skipper": "ann"}), json!({"crew": ["ann"]})),
        (json!({}), json!({})),
    ];
    for (old, new) in parts {
        assert_eq!(convert(v1, v2, &old), new);
        assert_eq!(convert(v2, v1, &new), old);
    }
    assert_eq!(convert(v1, v2, &Value::Null), json!({}));
    assert_eq!(convert(v2, v1, &json!({"crew": null})), json!({}));
}

#[test]
fn the_manual_shows_this_code() {
    let page = include_str!("../../../../docs/writing-an-operator.md");
    let files = [
        ("config.yaml", include_str!("../config.yaml")),
        ("src/controller.rs", include_str!("controller.rs")),
        ("src/hooks.rs", include_str!("hooks.rs")),
        ("src/lib.rs", include_str!("lib.rs")),
        ("src/v1.rs", include_str!("v1.rs")),
        ("src/v2.rs", include_str!("v2.rs")),
    ];
    for (path, text) in files {
        let text = text.trim_end_matches("\n#[cfg(test)]\nmod tests;\n");
        let command = format!("cat > {path} <<'EOF'\n{text}EOF\n");
        assert!(page.contains(&command), "the manual's {path} differs");
    }

    let (_, rest) = page.split_once("```rust\n").unwrap();
    let (test, _) = rest.split_once("```").unwrap();
    assert!(
        include_str!("tests.rs").contains(test),
        "the manual's test differs"
    );
}
