//! `spec.rollout` as the machine uses it, and which objects a step covers.

use crate::plugin::QueueKey;
use oarlock_api::{RolloutPolicy, Step};
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use oarlock_policy::Meta;
use sha2::{Digest, Sha256};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub probation: Duration,
    pub rollback: bool,
    pub steps: Vec<Share>,
    /// Unset if no candidate is held.
    pub hold_after_deletes: Option<usize>,
    /// For status.
    pub written: RolloutPolicy,
}

/// The objects that one step adds.
#[derive(Clone, Debug, PartialEq)]
pub struct Share {
    /// Unset if the step's selector cannot be read, so that it matches nothing.
    selector: Option<Selector>,
    namespaces: Vec<String>,
    percent: Option<u32>,
    pub duration: Option<Duration>,
}

/// A primary object or a timer, as far as steps look at it.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub key: &'a QueueKey,
    pub namespace: Option<&'a str>,
    /// Unset once the object is gone.
    pub meta: Option<&'a Meta>,
}

impl Item<'_> {
    pub fn owned_key(&self) -> QueueKey {
        self.key.clone()
    }
}

impl From<&RolloutPolicy> for Policy {
    fn from(policy: &RolloutPolicy) -> Self {
        let deletes = policy.hold_after_deletes as usize;
        Self {
            probation: policy.probation.0,
            rollback: policy.rollback,
            steps: policy.steps.iter().map(Share::from).collect(),
            hold_after_deletes: (deletes > 0).then_some(deletes),
            written: policy.clone(),
        }
    }
}

impl From<&Step> for Share {
    fn from(step: &Step) -> Self {
        Self {
            selector: step.selector.as_deref().unwrap_or_default().parse().ok(),
            namespaces: step.namespaces.clone(),
            percent: step.percent,
            duration: step.duration.map(|span| span.0),
        }
    }
}

impl Share {
    pub fn has_the_objects_of(&self, other: &Self) -> bool {
        self.selector == other.selector
            && self.namespaces == other.namespaces
            && self.percent == other.percent
    }

    /// No step holds a timer, which may act on any object.
    pub fn holds(&self, item: Item) -> bool {
        if item.key.queue.timer().is_some() {
            return false;
        }
        let has_labels = self.selector.as_ref().is_some_and(|selector| {
            selector.selects_all() || item.meta.is_some_and(|meta| meta.matches(selector))
        });
        let is_in_namespace = self.namespaces.is_empty()
            || (self.namespaces.iter()).any(|name| Some(name.as_str()) == item.namespace);
        let is_in_percent = || {
            self.percent
                .is_none_or(|share| percentile(&item.key.object) < share)
        };
        has_labels && is_in_namespace && is_in_percent()
    }
}

/// From 0 to 99, and the same on every host and in every release.
fn percentile(key: &Key) -> u32 {
    let digest = Sha256::digest(key.to_string());
    u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) % 100
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn holds(step: serde_json::Value, key: &Key, labels: Option<serde_json::Value>) -> bool {
        let step: Step = serde_json::from_value(step).unwrap();
        let meta = labels.map(|labels| serde_json::from_value(json!({"labels": labels})).unwrap());
        Share::from(&step).holds(Item {
            key: &QueueKey::parse(&key.to_string()),
            namespace: key.namespace.as_deref(),
            meta: meta.as_ref(),
        })
    }

    #[test]
    fn an_object_has_to_match_all_parts_of_a_step() {
        let key = Key::new(Some("shop"), "a");
        let step = json!({"selector": "tier=test", "namespaces": ["shop", "bank"]});
        assert!(holds(step.clone(), &key, Some(json!({"tier": "test"}))));
        assert!(!holds(step.clone(), &key, Some(json!({"tier": "live"}))));
        let elsewhere = Key::new(Some("mill"), "a");
        assert!(!holds(step, &elsewhere, Some(json!({"tier": "test"}))));
    }

    #[test]
    fn an_object_that_is_gone_matches_no_selector() {
        let key = Key::new(Some("shop"), "a");
        assert!(!holds(json!({"selector": "tier!=live"}), &key, None));
        assert!(holds(json!({"namespaces": ["shop"]}), &key, None));
    }

    #[test]
    fn a_percentage_is_stable_and_about_its_size() {
        // printf shop/a | sha256sum
        assert_eq!(percentile(&Key::new(Some("shop"), "a")), 0x8585119b % 100);
        let size = |percent: u32| {
            let keys = (0..2000).map(|number| Key::new(Some("shop"), &format!("o{number}")));
            keys.filter(|key| holds(json!({"percent": percent}), key, None))
                .count()
        };
        assert_eq!([size(0), size(100)], [0, 2000]);
        assert!((160..240).contains(&size(10)), "{}", size(10));
    }
}
