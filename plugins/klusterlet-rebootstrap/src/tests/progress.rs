//! The steps of a re-bootstrap.

use super::*;
use decide::Step;

const WRITES: [&str; 11] = [
    "patch klusterlets k",
    "apply configmaps k-rebootstrap",
    "patch deployments k-registration-agent",
    "apply configmaps k-rebootstrap",
    "patch deployments k-work-agent",
    "delete secrets hub-kubeconfig-secret",
    "apply configmaps k-rebootstrap",
    "patch klusterlets k",
    "patch deployments k-registration-agent",
    "patch deployments k-work-agent",
    "apply configmaps k-rebootstrap",
];

fn moved(config: Value) -> Spoke {
    let spoke = Spoke::with(config);
    spoke.move_hub();
    spoke
}

fn writes(spoke: &Spoke) -> Vec<String> {
    spoke
        .host
        .take_writes()
        .iter()
        .map(|write| write.replace(&format!("{NAMESPACE}/"), ""))
        .collect()
}

#[test]
fn it_stops_the_agent_deletes_the_secret_and_restores_the_counts() {
    let spoke = moved(json!({}));
    assert_eq!(spoke.settle(), Ok(Action::await_change()));
    assert_eq!(writes(&spoke), WRITES);
    assert_eq!(spoke.replicas(), [3, 2]);
    let expected = [
        "KlusterletRebootstrap: Re-bootstrap started: the server in bootstrap-hub-kubeconfig \
         changed",
        "KlusterletRebootstrap: Deleted Secret open-cluster-management-agent/hub-kubeconfig-secret",
        "KlusterletRebootstrap: Re-bootstrap completed: the agent may register",
    ];
    assert_eq!(spoke.events(), expected);
}

/// The new host has only the stored objects. The agent registers as soon as it runs, and the next
/// write fails once.
#[test]
fn a_restart_between_any_two_writes_changes_nothing() {
    let kinds = [
        Kind::of::<Klusterlet>(),
        Kind::of::<Secret>(),
        Kind::of::<Deployment>(),
        Kind::of::<ConfigMap>(),
    ];
    for done in 0..WRITES.len() {
        let before = moved(json!({}));
        for write in &WRITES[..done] {
            before.run(reconcile).unwrap();
            assert_eq!(writes(&before), [*write]);
        }
        let stored = kinds.clone().map(|kind| (before.host.objects(&kind), kind));
        drop(before);

        let spoke = Spoke {
            host: FakeHost::new(),
            config: Config::default(),
        };
        for (objects, kind) in stored {
            for object in objects {
                spoke.host.insert_of(&kind, object);
            }
        }
        let next: Vec<_> = WRITES[done].split(' ').collect();
        spoke
            .host
            .fail_next(next[0], next[1], Failure::unavailable("down"));
        spoke.run(reconcile).unwrap_err();
        for write in &WRITES[done..] {
            spoke.run(reconcile).unwrap();
            assert_eq!(writes(&spoke), [*write], "after a restart at write {done}");
            if spoke.replicas()[0] != 0 && !spoke.is_registered() {
                spoke.register(&kubeconfig(json!({"server": "https://new-hub"})), &[YEAR]);
            }
        }
        spoke.settle().unwrap();
        assert_eq!(
            writes(&spoke),
            ["apply configmaps k-rebootstrap"],
            "the new registration is noted"
        );
        assert_eq!(spoke.replicas(), [3, 2]);
        assert!(spoke.is_registered());
    }
}

#[test]
fn the_secret_stays_while_there_is_any_sign_of_life() {
    type Show = fn(&Spoke);
    let signs: [(Show, &str); 5] = [
        (
            |spoke| spoke.deployment(REGISTRATION, 1),
            "is not scaled to 0",
        ),
        (
            |spoke| {
                spoke.edit::<Deployment>(REGISTRATION, |deployment| {
                    deployment["metadata"]["generation"] = json!(2)
                })
            },
            "has a generation that its controller has not observed",
        ),
        (
            |spoke| {
                spoke.edit::<Deployment>(REGISTRATION, |deployment| {
                    deployment["status"]["replicas"] = json!(1)
                })
            },
            "still reports replicas",
        ),
        (
            |spoke| spoke.pod(REGISTRATION, "Pending"),
            "still has pod pod",
        ),
        (
            |spoke| {
                spoke.pod(REGISTRATION, "Running");
                spoke.remove::<Deployment>(REGISTRATION);
            },
            "still has pod pod",
        ),
    ];
    for (show, sign) in signs {
        let spoke = moved(json!({"scaling": "operator"}));
        spoke.deployment(REGISTRATION, 0);
        show(&spoke);
        assert_eq!(spoke.settle(), after(5));
        spoke.host.take_events();
        spoke.host.advance(Duration::from_secs(299));
        spoke.assert_rests();
        assert_eq!(spoke.events(), [""; 0]);

        spoke.host.advance(Duration::from_secs(1));
        spoke.assert_rests();
        let warning = format!(
            "Still waiting after 300 s, in namespace {NAMESPACE}: Deployment {REGISTRATION} {sign}"
        );
        assert_eq!(spoke.events(), [format!("RebootstrapStuck: {warning}")]);
        assert!(spoke.is_registered());
    }
}

#[test]
fn finished_pods_and_those_of_other_deployments_hold_nothing_up() {
    for (deployment, phase) in [
        (REGISTRATION, "Failed"),
        (WORK, "Succeeded"),
        ("k-work-agent-extra", "Running"),
    ] {
        let spoke = moved(json!({}));
        spoke.pod(deployment, phase);
        spoke.assert_rebootstraps("server");
    }
}

#[test]
fn with_an_operator_it_scales_nothing() {
    let spoke = moved(json!({"scaling": "operator"}));
    assert_eq!(spoke.settle(), after(5));
    spoke.deployment(REGISTRATION, 0);
    spoke.settle().unwrap();
    assert_eq!(writes(&spoke), [WRITES[0], WRITES[5], WRITES[6], WRITES[7]]);
}

#[test]
fn an_agent_that_was_off_stays_off_and_a_missing_one_is_not_awaited() {
    let spoke = moved(json!({}));
    spoke.deployment(REGISTRATION, 0);
    spoke.remove::<Deployment>(WORK);
    spoke.assert_rebootstraps("server");
    assert_eq!(
        spoke.get::<Deployment>(REGISTRATION).unwrap()["spec"]["replicas"],
        0
    );
}

#[test]
fn scaling_by_others_is_undone_before_the_deletion_and_kept_after_it() {
    let spoke = moved(json!({}));
    spoke.pod(WORK, "Running");
    spoke.settle().unwrap();
    spoke.deployment(REGISTRATION, 7);
    spoke.settle().unwrap();
    assert_eq!(spoke.replicas(), [0, 0]);

    spoke.remove::<Pod>("pod");
    for _ in 0..3 {
        spoke.run(reconcile).unwrap();
    }
    assert_eq!(spoke.condition()["status"], "False");
    spoke.deployment(WORK, 5);
    spoke.settle().unwrap();
    assert_eq!(spoke.replicas(), [3, 5]);
}

#[test]
fn a_finalizer_on_the_secret_is_awaited() {
    let spoke = moved(json!({}));
    spoke.edit::<Secret>(HUB_SECRET, |secret| {
        secret["metadata"]["finalizers"] = json!(["example.com/hold"])
    });
    assert_eq!(spoke.settle(), after(5));
    assert_eq!(spoke.replicas(), [0, 0]);
    spoke.remove::<Secret>(HUB_SECRET);
    spoke.settle().unwrap();
    assert_eq!(spoke.replicas(), [3, 2]);
}

#[test]
fn a_stale_true_condition_deletes_nothing() {
    let spoke = Spoke::new();
    spoke.deployment(REGISTRATION, 0);
    spoke.deployment(WORK, 0);
    let outcome = spoke.run(|mut cached, cx| {
        cached.status.conditions =
            vec![oarlock_sdk::Condition::bare("RebootstrapProgressing", true)].into();
        reconcile(cached, cx)
    });
    assert_eq!(outcome, after(300));
    assert!(spoke.is_registered());
}

#[test]
fn a_secret_that_was_replaced_since_it_was_read_is_not_deleted() {
    let spoke = Spoke::new();
    let outcome = spoke.run(|klusterlet, cx| {
        perform::perform(
            Step::DeleteHubSecret {
                uid: "older".into(),
            },
            &klusterlet,
            cx,
        )
    });
    assert!(outcome.unwrap_err().is("Conflict"));
    assert!(spoke.is_registered());
}

#[test]
fn a_status_write_over_a_newer_klusterlet_is_dropped() {
    let spoke = Spoke::new();
    let outcome = spoke.run(|mut klusterlet, cx| {
        klusterlet.metadata.resource_version = Some("older".into());
        perform::perform(Step::Complete, &klusterlet, cx)
    });
    assert_eq!(outcome, Ok(Action::requeue(perform::SOON)));
    assert_eq!(spoke.condition(), Value::Null);
    assert_eq!(spoke.events(), [""; 0]);
}

#[test]
fn other_conditions_survive_and_the_time_moves_only_with_the_status() {
    let spoke = moved(json!({}));
    let other =
        json!({"type": "Available", "status": "True", "observedGeneration": 4, "future": "kept"});
    spoke.edit::<Klusterlet>("k", |klusterlet| {
        klusterlet["status"]["conditions"] = json!([other])
    });
    spoke.pod(REGISTRATION, "Running");
    spoke.settle().unwrap();
    spoke.host.advance(Duration::from_secs(60));
    spoke.settle().unwrap();
    assert_eq!(
        spoke.condition()["lastTransitionTime"],
        "2030-01-01T00:00:00Z"
    );

    spoke.remove::<Pod>("pod");
    spoke.settle().unwrap();
    assert_eq!(
        spoke.condition()["lastTransitionTime"],
        "2030-01-01T00:01:00Z"
    );
    assert_eq!(
        spoke.get::<Klusterlet>("k").unwrap()["status"]["conditions"],
        json!([other, spoke.condition()])
    );
}

#[test]
fn a_damaged_record_is_reported_and_not_overwritten() {
    let spoke = moved(json!({}));
    let metadata = json!({"name": "k-rebootstrap", "namespace": NAMESPACE});
    spoke
        .host
        .insert::<ConfigMap>(json!({"metadata": metadata, "data": {"state": "{"}}));
    assert!(
        spoke
            .settle()
            .unwrap_err()
            .to_string()
            .starts_with("mend the key state of ConfigMap")
    );
    assert_eq!(writes(&spoke), [""; 0]);
}

#[test]
fn it_is_cancelled_when_the_deletion_is_no_longer_safe_or_needed() {
    type Change = fn(&Spoke);
    let changes: [(Change, &str); 4] = [
        (
            |spoke| spoke.remove::<Secret>(BOOTSTRAP_SECRET),
            "bootstrap-hub-kubeconfig is missing or unusable",
        ),
        (
            |spoke| spoke.secret(BOOTSTRAP_SECRET, &[]),
            "bootstrap-hub-kubeconfig is missing or unusable",
        ),
        (
            |spoke| spoke.bootstrap(&kubeconfig(json!({}))),
            "its cause is gone",
        ),
        (
            |spoke| {
                spoke.edit::<Klusterlet>("k", |klusterlet| klusterlet["spec"]["hubs"] = json!([]))
            },
            "this controller does not handle spec.hubs",
        ),
    ];
    for (change, cause) in changes {
        let spoke = moved(json!({}));
        spoke.pod(REGISTRATION, "Running");
        spoke.settle().unwrap();
        assert_eq!(spoke.replicas(), [0, 0]);

        change(&spoke);
        spoke.remove::<Pod>("pod");
        spoke.settle().unwrap();
        assert_eq!(spoke.condition()["reason"], "RebootstrapCancelled");
        assert_eq!(
            spoke.condition()["message"],
            format!("Re-bootstrap cancelled: {cause}")
        );
        assert!(spoke.is_registered());
        assert_eq!(spoke.replicas(), [3, 2]);
    }
}

#[test]
fn one_that_someone_else_began_is_finished_whatever_its_cause() {
    let spoke = Spoke::new();
    let condition =
        json!({"type": "RebootstrapProgressing", "status": "True", "message": "by request"});
    spoke.edit::<Klusterlet>("k", |klusterlet| {
        klusterlet["status"]["conditions"] = json!([condition])
    });
    spoke.settle().unwrap();
    assert_eq!(spoke.condition()["reason"], "RebootstrapCompleted");
    assert!(!spoke.is_registered());
}

#[test]
fn an_agent_that_runs_under_the_names_of_another_mode_is_stopped_first() {
    let spoke = moved(json!({}));
    spoke.edit::<Klusterlet>("k", |klusterlet| {
        klusterlet["spec"]["deployOption"]["mode"] = json!("Singleton")
    });
    spoke.pod(REGISTRATION, "Running");
    assert_eq!(spoke.settle(), after(5));
    assert_eq!(spoke.replicas(), [0, 0]);
    assert!(spoke.is_registered());

    spoke.remove::<Pod>("pod");
    spoke.settle().unwrap();
    assert_eq!(spoke.replicas(), [3, 2]);
    assert!(!spoke.is_registered());
}
