//! What a user does with the nursery. Each step waits for what it should lead to, and then notes
//! every object.

use super::garden::{BEDS, Garden, NEWER_BEDS, PLANTS};
use crate::support::kind::{CONFIG_MAPS, DEPLOYMENTS, EVENTS, SERVICE_ACCOUNTS};
use crate::support::*;
use http::Method;

struct Story<'a> {
    garden: &'a Garden,
    states: Vec<(&'static str, Value)>,
}

/// The objects after each step.
pub async fn tell(garden: &Garden) -> Vec<(&'static str, Value)> {
    let mut story = Story {
        garden,
        states: Vec::new(),
    };
    story.a_plant_waits_for_its_bed().await;
    story.owned_objects_are_repaired().await;
    story.predicates_and_validators_guard().await;
    story.a_plant_is_composted().await;
    story.chores_are_done().await;
    story.states
}

fn is_rooted_for(reason: &str) -> impl Fn(&Value) -> bool {
    move |plant| plant["status"]["conditions"][0]["reason"] == reason
}

impl Story<'_> {
    async fn a_plant_waits_for_its_bed(&mut self) {
        let plants = self.garden.api(PLANTS);
        let created = plants
            .try_create("rose", json!({"spec": {"bed": "south"}}))
            .await;
        assert_eq!(created.object()["spec"]["species"], "admin's daisy");
        assert_contains(&created.warnings.concat(), &["there is no bed south"]);
        plants.wait_for("rose", is_rooted_for("NoBed")).await;
        // It is reconciled though there is no such Bed.
        self.garden
            .api(CONFIG_MAPS)
            .wait_for("south-wanted", |_| true)
            .await;
        self.note("a plant with no bed").await;

        let bed = json!({"spec": {"millimetres": 1200}});
        self.garden.api(NEWER_BEDS).create("south", bed).await;
        plants.wait_for("rose", is_rooted_for("InBed")).await;
        let bed = self.bed_holds(&["rose"]).await;
        assert_eq!(bed["spec"], json!({"centimetres": 120}));
        self.note("its bed").await;
    }

    async fn owned_objects_are_repaired(&mut self) {
        let maps = self.garden.api(CONFIG_MAPS);
        maps.patch("rose-tag", data("species", "nettle")).await;
        maps.wait_for("rose-tag", |tag| tag["data"]["species"] == "admin's daisy")
            .await;
        let accounts = self.garden.api(SERVICE_ACCOUNTS);
        accounts.delete("south-gardener").await;
        accounts.wait_for("south-gardener", |_| true).await;
        self.note("drift").await;
    }

    async fn predicates_and_validators_guard(&mut self) {
        let plants = self.garden.api(PLANTS);
        let of = |species: &str| json!({"spec": {"bed": "south", "species": species}});
        let wild = merge(of("ivy"), labelled("nursery.example.com/wild", "true"));
        plants.create("ivy", wild).await;
        plants.create("weed", of("weed")).await;
        plants.create("oak", of("oak")).await;
        plants.wait_for("oak", is_rooted_for("InBed")).await;
        self.bed_holds(&["ivy", "oak", "rose", "weed"]).await;
        self.event("Weed", "weed").await;

        let moved = plants
            .try_patch("rose", json!({"spec": {"bed": "north"}}))
            .await;
        assert_contains(moved.refusal(), &["a plant cannot change beds"]);
        assert_eq!(moved.code, 422);
        let felled = plants.attempt(Method::DELETE, "/oak", None).await;
        assert_contains(felled.refusal(), &["an oak is protected"]);
        assert_eq!(felled.code, 403);
        self.note("a wild plant, a weed and an oak").await;
    }

    async fn a_plant_is_composted(&mut self) {
        let plants = self.garden.api(PLANTS);
        plants.delete("rose").await;
        plants.wait_until_gone("rose").await;
        self.bed_holds(&["ivy", "oak", "weed"]).await;
        let event = self.event("Composted", "rose-compost").await;
        assert_eq!(event["note"], "It was a admin's daisy");
        let ivy = plants.get("ivy").await.unwrap();
        assert_eq!(ivy["metadata"]["finalizers"], Value::Null);
        self.note("a deletion").await;
    }

    async fn chores_are_done(&mut self) {
        let calls = self.garden.chore("calls", "calls").await;
        for (call, ending) in [
            ("apply", "[ok true]"),
            ("apply-conflict", "Conflict"),
            ("create-forbidden", "Forbidden"),
            ("create-invalid", "Invalid"),
            ("create-strict", "BadRequest"),
            ("create-twice", "AlreadyExists"),
            ("discover", "[ok true]"),
            ("get-cluster-scoped", "[ok]"),
            ("get-evicted", "NotFound"),
            ("get-scaled", "[ok 3]"),
            ("map-Thing", "no match"),
            ("update-stale", "Conflict"),
        ] {
            assert_eq!(calls[call], ending, "{call}: {calls:#}");
        }
        assert_eq!(self.event("Oiled", "spade").await["action"], "Oil");
        let nap = self.garden.chore("goroutine", "goroutine").await;
        assert_eq!(nap["slept"], "true");
        let maps = self.garden.api(CONFIG_MAPS);
        maps.wait_for("unawaited", |_| true).await;
        // Each reports only once it has been requeued for two seconds.
        tokio::join!(
            self.garden.chore("again", "again"),
            self.garden.chore("later", "later")
        );
        self.note("chores").await;
    }

    async fn bed_holds(&self, plants: &[&str]) -> Value {
        let holds = |bed: &Value| bed["status"]["plants"] == json!(plants);
        self.garden.api(BEDS).wait_for("south", holds).await
    }

    async fn event(&self, reason: &str, object: &str) -> Value {
        eventually(async || {
            let mut events = self.garden.api(EVENTS).list().await.into_iter();
            let found = events
                .find(|event| event["reason"] == reason && event["regarding"]["name"] == object);
            found.ok_or(format!("no Event {reason} about {object}"))
        })
        .await
    }

    async fn note(&mut self, step: &'static str) {
        let mut state = json!({});
        for kind in [
            PLANTS,
            BEDS,
            NEWER_BEDS,
            CONFIG_MAPS,
            SERVICE_ACCOUNTS,
            DEPLOYMENTS,
        ] {
            for mut object in self.garden.api(kind).list().await {
                let name = format!("{} {} {}", kind.api_version, kind.name, name_of(&object));
                drop_what_varies(&mut object);
                state[name] = object;
            }
        }
        self.states.push((step, state));
    }
}

fn drop_what_varies(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for name in [
                "uid",
                "resourceVersion",
                "creationTimestamp",
                "lastTransitionTime",
                "managedFields",
            ] {
                fields.remove(name);
            }
            fields.values_mut().for_each(drop_what_varies);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_what_varies),
        _ => {}
    }
}
