//! Derives an EtcdCluster's status from what a reconcile found, and writes it.

use crate::availability::{self, ALARM, Availability, NOT_SERVING, QUORUM_LOST, RESTORE_FAILED};
use crate::blocker::{Blocker, Remedy};
use crate::config::Config;
use crate::resource::{CLIENT_PORT, EtcdCluster};
use crate::state::{Memory, Observed, Pod};
use crate::status::{Members, Status};
use crate::step::{Goal, Step};
use crate::storage;
use crate::tls::Certificates;
use crate::{health, kube, notices};
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Condition, ConditionStatus, Timestamp};

/// The original operator's conditions have it.
const LAST_UPDATE_TIME: &str = "lastUpdateTime";

/// All that goes into a status.
pub struct Report<'a> {
    pub cluster: &'a EtcdCluster,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    pub memory: &'a Memory,
    /// Unset while the cluster is paused, its spec is faulty, or leftovers hold it up.
    pub step: Option<&'a Step>,
    /// Whether that step has worked, and another is likely to follow.
    pub is_changing: bool,
    pub certificates: &'a Certificates<'a>,
    /// Why backups fail.
    pub backup_failure: Option<String>,
    pub blockers: Vec<Blocker>,
}

impl Report<'_> {
    /// Sets the gauges, and writes the status if it has changed.
    pub fn write(&self, cx: &Context<Config>) -> Result<()> {
        let status = self.status(cx.now());
        let expiry = self.certificates.expiry.as_ref();
        health::report(&status, self.goal.size, self.observed, expiry);
        if status == self.cluster.status {
            return Ok(());
        }
        // First, so that a crash in between repeats a warning and does not lose it.
        self.warn_of_new_conditions(&status, cx);

        let stored = kube::write_status::<EtcdCluster>(&self.cluster.metadata, &status, cx)?;
        if stored.is_some_and(|stored| !stored.status.has_current_crd()) {
            let advice = "the EtcdCluster CRD is outdated, so there are no restores and little \
                upkeep: apply etcd-cluster.crds.yaml";
            cx.warning("OutdatedCRD", advice);
        }
        Ok(())
    }

    fn warn_of_new_conditions(&self, status: &Status, cx: &Context<Config>) {
        for condition in status.conditions.iter() {
            let kind = condition.kind();
            let is_urgent = match kind {
                "Blocked" | ALARM | notices::EXPIRING | notices::BACKUP_FAILING => true,
                "Available" => condition.reason() == QUORUM_LOST,
                _ => false,
            };
            let old = self.cluster.status.conditions.get(kind);
            if is_urgent && old.is_none_or(|old| old.reason() != condition.reason()) {
                cx.warning(condition.reason(), condition.message());
            }
        }
    }

    fn status(&self, now: Timestamp) -> Status {
        let old = &self.cluster.status;
        let memory = self.memory;
        let blocker = self.blocker();
        let is_faulty = (blocker.as_ref()).is_some_and(|blocker| blocker.reason == "InvalidSpec");
        let phase = match (memory.has_held_data, is_faulty) {
            (true, _) => "Running",
            (false, true) => "Failed",
            (false, false) => "Creating",
        };
        let reason = match &blocker {
            Some(blocker) => blocker.message.clone(),
            None => String::new(),
        };
        let size = if memory.members.is_empty() {
            old.size
        } else {
            memory.members.len()
        };
        let current_version = match memory.versions().min() {
            Some(oldest) => oldest.to_string(),
            None => old.current_version.clone(),
        };
        let target_version = if self.is_upgrading() {
            self.goal.version.to_string()
        } else {
            String::new()
        };
        let seed = match &memory.seed {
            Some(seed) if !memory.has_held_data => seed.clone(),
            _ => String::new(),
        };
        let last_valid_spec = if is_faulty {
            old.last_valid_spec.clone()
        } else {
            Some(self.cluster.spec.shape.clone())
        };
        Status {
            observed_generation: self.cluster.metadata.generation.unwrap_or_default(),
            phase: phase.into(),
            reason,
            control_paused: self.cluster.spec.paused,
            size,
            service_name: self.cluster.client_service(),
            client_port: CLIENT_PORT,
            members: self.members(),
            current_version,
            target_version,
            conditions: self.conditions(blocker, now).into(),
            storage: storage::describe(self.observed)
                .unwrap_or(&old.storage)
                .into(),
            seed,
            cluster_id: memory.cluster_id.clone().unwrap_or_default(),
            member_details: memory.members.clone(),
            selector: format!("app=etcd,etcd_cluster={}", self.cluster.name()),
            marks: memory.marks.clone(),
            first_pod_template: memory.first_template.clone(),
            upkeep: memory.upkeep.clone(),
            restore: memory.restore.clone(),
            last_valid_spec,
        }
    }

    fn members(&self) -> Members {
        let mut members = Members::default();
        for pod in self.observed.pods.iter().filter(|pod| pod.is_alive()) {
            if pod.is_ready {
                members.ready.push(pod.name.clone());
            } else {
                members.unready.push(pod.name.clone());
            }
        }
        members
    }

    /// A learner is expected to take a while, so it counts only if its pod has a problem.
    fn unhealthy_members(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for member in self.observed.members() {
            let pod = self.observed.pod(&member.name);
            let has_problem = pod.is_some_and(|pod| pod.problem.is_some());
            if !self.observed.is_healthy(member) && (!member.is_learner || has_problem) {
                names.push(member.name.as_str());
            }
        }
        names
    }

    fn is_upgrading(&self) -> bool {
        self.memory
            .versions()
            .any(|version| *version != self.goal.version)
    }

    fn upgrade_message(&self) -> String {
        let wanted = &self.goal.version;
        let newest = self.memory.versions().max();
        let Some(newest) = newest.filter(|newest| newest.release() > wanted.release()) else {
            return format!("upgrading to {wanted}");
        };
        let fails_on_old_series = |pod: &Pod| {
            pod.is_failing
                && pod
                    .version
                    .as_ref()
                    .is_some_and(|image| image.series() < newest.series())
        };
        if self.observed.pods.iter().any(fails_on_old_series) {
            format!(
                "going back to {wanted}, on which a member fails. If etcd refuses that as a \
                 downgrade, it is too late: set spec.version to {newest}"
            )
        } else {
            format!("going back to {wanted}")
        }
    }

    /// All blockers in one, under the reason of the first.
    fn blocker(&self) -> Option<Blocker> {
        let first = self.blockers.first()?;
        let mut messages =
            Vec::from_iter(self.blockers.iter().map(|blocker| blocker.message.as_str()));
        messages.dedup();
        Some(Blocker::new(first.reason, messages.join("; ")))
    }

    fn available(&self, now: Timestamp) -> Condition {
        let old = self.cluster.status.conditions.get("Available");
        let outage = old.filter(|old| matches!(old.reason(), NOT_SERVING | QUORUM_LOST));
        let began = outage
            .and_then(Condition::last_transition_time)
            .unwrap_or(now);
        let size = self.memory.members.len().max(self.cluster.status.size);
        let Availability {
            status,
            reason,
            message,
        } = Availability::of(self.observed, self.memory, size, now.duration_since(began));
        let condition = self.condition("Available", status, reason, message, now);
        // An outage is timed from its own start, even if the condition was false before.
        if reason == NOT_SERVING {
            return condition.since(began);
        }
        condition
    }

    fn conditions(&self, blocker: Option<Blocker>, now: Timestamp) -> Vec<Condition> {
        let mut conditions = vec![self.available(now)];
        let mut add = |kind, reason: &str, message| {
            conditions.push(self.condition(kind, ConditionStatus::True, reason, message, now))
        };
        if let Some(first) = self.observed.alarms.first()
            && let Some(message) = availability::alarms(self.observed)
        {
            add(ALARM, first, message);
        }
        let voters = self.memory.voters();
        let size = self.goal.size;
        if self.step.is_some()
            && voters > 0
            && (voters != size || voters != self.memory.members.len())
        {
            let reason = if voters > size {
                "Scaling down"
            } else {
                "Scaling up"
            };
            add(
                "Scaling",
                reason,
                format!("Current cluster size: {voters}, desired cluster size: {size}"),
            );
        }
        if self.is_upgrading() {
            add("Upgrading", "Cluster upgrading", self.upgrade_message());
        }
        let unhealthy = self.unhealthy_members();
        if !unhealthy.is_empty() {
            let message = format!(
                "waiting for {}. {}",
                unhealthy.join(", "),
                self.observed.problems()
            );
            add("Recovering", "Member unhealthy", message.trim_end().into());
        }
        for notice in notices::all(self, now) {
            add(notice.kind, &notice.reason, notice.message);
        }
        if let Some(Blocker { reason, message }) = blocker {
            add("Blocked", reason, message);
        }
        conditions.extend(self.summary(&conditions, now));
        conditions
    }

    /// `Stalled` or `Reconciling`, by which tools that follow kstatus fail or wait.
    fn summary(&self, conditions: &[Condition], now: Timestamp) -> Option<Condition> {
        let blocker_with = |remedy: Remedy| {
            let mut blockers = self.blockers.iter();
            let blocker = blockers.find(|blocker| blocker.remedy() == remedy)?;
            Some((blocker.reason, blocker.message.as_str()))
        };
        let condition_that = |matches: &dyn Fn(&Condition) -> bool| {
            let condition = conditions.iter().find(|condition| matches(condition))?;
            Some((condition.reason(), condition.message()))
        };
        let is_lost = availability::is_lost_for_good(self.observed, self.memory);
        let is_restoring = conditions
            .iter()
            .any(|condition| condition.kind() == notices::RESTORING);
        let needs_a_person = |condition: &Condition| match condition.reason() {
            _ if is_restoring => false,
            ALARM => !self.is_changing,
            RESTORE_FAILED => true,
            QUORUM_LOST => is_lost,
            _ => false,
        };
        let is_under_way = |condition: &Condition| match condition.kind() {
            "Available" => !condition.is_true(),
            kind => matches!(
                kind,
                "Scaling" | "Upgrading" | "Recovering" | notices::UPDATING | notices::RESTORING
            ),
        };

        let stalled = blocker_with(Remedy::Person).or(condition_that(&needs_a_person));
        let reconciling = condition_that(&is_under_way).or(blocker_with(Remedy::Retry));
        let (kind, (reason, message)) = match stalled {
            Some(cause) => ("Stalled", cause),
            None if self.cluster.spec.paused => return None,
            None => ("Reconciling", reconciling?),
        };
        Some(self.condition(kind, ConditionStatus::True, reason, message.into(), now))
    }

    fn condition(
        &self,
        kind: &str,
        status: ConditionStatus,
        reason: &str,
        message: String,
        now: Timestamp,
    ) -> Condition {
        let old = &self.cluster.status.conditions;
        let condition = Condition::new(kind, status, reason, message).following(old, now);
        let unchanged = old.get(kind).filter(|old| {
            old.status() == status && old.reason() == reason && old.message() == condition.message()
        });
        match unchanged.and_then(|old| old.field(LAST_UPDATE_TIME)) {
            Some(time) => condition.with(LAST_UPDATE_TIME, time.clone()),
            None => condition.with(LAST_UPDATE_TIME, format!("{now:.0}")),
        }
    }
}
