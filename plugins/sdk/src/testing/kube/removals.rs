//! Deletes, evictions and finalizers.

use super::failures::{invalid, unknowable};
use super::objects::tidy;
use super::selectors::selects;
use super::store::{Store, Target, timestamp};
use super::values::{items, text, texts};
use super::writes::{self, Write, is_released};
use crate::Key;
use jiff::{SignedDuration, Timestamp};
use oarlock_contract::kube::{DeleteOptions, FinalizerChange, Propagation, Subresource};
use oarlock_contract::{Failure, reason};
use serde_json::{Value, json};

const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";
const ORPHANING_BY_DEFAULT: [&str; 2] = ["jobs.batch", "replicationcontrollers"];

pub fn delete(
    store: &mut Store,
    target: &Target,
    options: &DeleteOptions,
    now: Timestamp,
) -> Result<(), Failure> {
    let old = store.get(target)?;
    let differs = |field: &str, wanted: &Option<String>| {
        wanted
            .as_ref()
            .is_some_and(|wanted| old["metadata"][field] != *wanted)
    };
    if differs("uid", &options.uid) || differs("resourceVersion", &options.resource_version) {
        return Err(target.failure(reason::CONFLICT, "has changed since it was read"));
    }
    if options.dry_run {
        return Ok(());
    }

    let mut new = old.clone();
    let metadata = &mut new["metadata"];
    let orphans = ORPHANING_BY_DEFAULT.contains(&target.kind.resource.as_str());
    if let Some(propagation) = options
        .propagation
        .or(orphans.then_some(Propagation::Orphan))
    {
        let mut finalizers = texts(&metadata["finalizers"]);
        finalizers.retain(|name| name != FOREGROUND && name != ORPHAN);
        match propagation {
            Propagation::Foreground => finalizers.push(FOREGROUND.into()),
            Propagation::Orphan => finalizers.push(ORPHAN.into()),
            _ => {}
        }
        metadata["finalizers"] = finalizers.into();
    }
    let grace = grace_period(target, &old, options);
    let begins = metadata["deletionTimestamp"].is_null();
    if begins && let Some(generation) = metadata["generation"].as_i64() {
        metadata["generation"] = (generation + 1).into();
    }
    if begins || Some(grace) < metadata["deletionGracePeriodSeconds"].as_i64() {
        metadata["deletionTimestamp"] = timestamp(now + SignedDuration::from_secs(grace));
        metadata["deletionGracePeriodSeconds"] = grace.into();
    }
    if target.kind.resource == "namespaces" {
        new["status"] = json!({"phase": "Terminating"});
    }

    let new = tidy(&target.kind, &new);
    if is_released(target, &new) {
        store.remove(target);
    } else if new != old {
        store.save(target, new, store.owners(target));
    }
    Ok(())
}

/// Only a pod that runs on a node has one.
fn grace_period(target: &Target, doomed: &Value, options: &DeleteOptions) -> i64 {
    let has_ended = ["Succeeded", "Failed"].contains(&text(&doomed["status"]["phase"]));
    if target.kind.resource != "pods" || text(&doomed["spec"]["nodeName"]).is_empty() || has_ended {
        return 0;
    }
    let asked = options.grace_period_seconds.map(i64::from);
    let earlier = doomed["metadata"]["deletionGracePeriodSeconds"].as_i64();
    let usual = doomed["spec"]["terminationGracePeriodSeconds"].as_i64();
    asked.or(earlier).or(usual).unwrap_or(30)
}

pub fn evict(
    store: &mut Store,
    target: &Target,
    options: &DeleteOptions,
    now: Timestamp,
) -> Result<(), Failure> {
    if target.kind.resource != "pods" {
        return Err(invalid("only pods can be evicted"));
    }
    if let Some(budget) = budget_to_charge(store, &store.get(target)?) {
        let name = text(&budget["metadata"]["name"]);
        let is_stale = count(&budget, "observedGeneration")
            < budget["metadata"]["generation"].as_i64().unwrap_or(0);
        let allowed = count(&budget, "disruptionsAllowed");
        if is_stale || allowed <= 0 {
            let message = format!("the budget {name} needs the pod {}", target.key);
            return Err(Failure::new(reason::DISRUPTION_BUDGET, message));
        }
        let disrupted = json!({&target.key.name: timestamp(now)});
        let body =
            json!({"status": {"disruptionsAllowed": allowed - 1, "disruptedPods": disrupted}});
        let charge = Write {
            subresource: Some(Subresource::Status),
            ..Write::merge_patch(body, "the server", options.dry_run)
        };
        let charged = Target {
            kind: store.facts("policy/v1", "poddisruptionbudgets"),
            key: Key::new(target.key.namespace.as_deref(), name),
        };
        writes::perform(store, &charged, &charge, now)?;
    }
    delete(store, target, options, now)
}

fn count(budget: &Value, field: &str) -> i64 {
    budget["status"][field].as_i64().unwrap_or(0)
}

fn budget_to_charge(store: &Store, pod: &Value) -> Option<Value> {
    let is_idle = ["", "Pending", "Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]));
    if is_idle || !pod["metadata"]["deletionTimestamp"].is_null() {
        return None;
    }
    let mut budgets = store.all("poddisruptionbudgets.policy").filter(|budget| {
        let selector = &budget["spec"]["selector"];
        let is_near = budget["metadata"]["namespace"] == pod["metadata"]["namespace"];
        is_near && !selector.is_null() && selects(selector, pod)
    });
    let budget = budgets.next()?;
    if budgets.next().is_some() {
        unknowable!("how the eviction of a pod with two budgets fails");
    }
    let says_ready =
        |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
    let is_ready = items(&pod["status"]["conditions"]).iter().any(says_ready);
    let desired = count(budget, "desiredHealthy");
    let is_healthy = desired > 0 && count(budget, "currentHealthy") >= desired;
    let lets_unready_go =
        is_healthy || budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow";
    (is_ready || !lets_unready_go).then(|| budget.clone())
}

pub fn finalize(
    store: &mut Store,
    target: &Target,
    change: &FinalizerChange,
    now: Timestamp,
) -> Result<(), Failure> {
    let is_meant = |found: &Value| {
        change
            .uid
            .as_ref()
            .is_none_or(|uid| found["metadata"]["uid"] == *uid)
    };
    let found = match store.find(target).filter(is_meant) {
        Some(found) => found,
        None if change.present => return Err(target.failure(reason::NOT_FOUND, "not found")),
        None => return Ok(()),
    };
    let mut finalizers = texts(&found["metadata"]["finalizers"]);
    if finalizers.contains(&change.finalizer) == change.present {
        return Ok(());
    }
    finalizers.retain(|name| *name != change.finalizer);
    finalizers.extend(change.present.then(|| change.finalizer.clone()));
    let body = json!({"metadata": {"finalizers": finalizers}});
    let write = Write::merge_patch(body, "the plugin", change.dry_run);
    writes::perform(store, target, &write, now)?;
    Ok(())
}
