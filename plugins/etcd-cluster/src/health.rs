//! A cluster's health as gauges, which the host labels with the cluster and drops with it.

use crate::expiry::Expiry;
use crate::notices::EXPIRING;
use crate::state::Observed;
use crate::status::Status;
use oarlock_sdk::ConditionStatus::{self, True, Unknown};
use oarlock_sdk::telemetry::object_gauge;
use std::collections::BTreeSet;

/// These are reported as 0 too, so that a dashboard can tell "none" from "unknown".
const KNOWN_ALARMS: [&str; 2] = ["CORRUPT", "NOSPACE"];

pub fn report(
    status: &Status,
    wanted_members: usize,
    observed: &Observed,
    expiry: Option<&Expiry>,
) {
    let is = |kind: &str, value: ConditionStatus| {
        let condition = status.conditions.get(kind);
        condition.is_some_and(|condition| condition.status() == value)
    };
    let flags = [
        ("etcd_cluster_available", is("Available", True)),
        ("etcd_cluster_unreachable", is("Available", Unknown)),
        ("etcd_cluster_creating", status.phase != "Running"),
        ("etcd_cluster_stalled", is("Stalled", True)),
        ("etcd_cluster_paused", status.control_paused),
        ("etcd_cluster_certificate_expiring", is(EXPIRING, True)),
    ];
    for (name, is_set) in flags {
        object_gauge(name, &[], is_set.into());
    }

    let ready_members = status.members.ready.len();
    object_gauge("etcd_cluster_members_ready", &[], ready_members as f64);
    object_gauge("etcd_cluster_members_wanted", &[], wanted_members as f64);

    if let Some(expiry) = expiry {
        let second = expiry.at.as_second() as f64;
        object_gauge(
            "etcd_cluster_certificate_expiry_timestamp_seconds",
            &[],
            second,
        );
    }

    let alarms = &observed.alarms;
    let mut names = BTreeSet::from(KNOWN_ALARMS);
    names.extend(alarms.iter().map(String::as_str));
    for name in names {
        let is_raised = alarms.contains(name);
        object_gauge("etcd_cluster_alarm", &[("alarm", name)], is_raised.into());
    }
}
