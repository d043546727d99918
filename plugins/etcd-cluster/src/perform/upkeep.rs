//! Carries out a step of upkeep.

use super::Performer;
use crate::blocker::Blocker;
use crate::objects::{Claim, Pod};
use crate::pod::Joining;
use oarlock_sdk::etcd::Alarm;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::json;
use std::time::Duration;

/// It must fit into a reconcile's time limit. etcd goes on with what takes longer.
const PATIENCE: Duration = Duration::from_secs(15);

impl Performer<'_> {
    /// A dry run comes first, so that settings which the API server refuses cost no member.
    pub(super) fn restart(&self, name: &str) -> Result<()> {
        let pods = self.cx.api::<Pod>(self.cluster.namespace()).dry_run();
        let builder = self.builder(
            name,
            &self.goal.version,
            Joining::Existing(self.peers()),
            true,
        );
        self.create_pod(builder, |builder| {
            match pods.create(&builder.pod(self.metadata(name))) {
                // The old pod is in the way, and counts against the namespace's quota.
                Err(error) if error.is(reason::ALREADY_EXISTS) => Ok(()),
                Err(error) if error.to_string().contains("exceeded quota") => Ok(()),
                tried => tried.map(drop),
            }
        })?;
        self.delete_pod(self.observed.pod(name))?;
        self.cx
            .event("Member Restarted", format!("Member {name} gets a new pod"));
        Ok(())
    }

    pub(super) fn grow_claim(&self, name: &str) -> Result<(), Blocker> {
        let size = self.cluster.spec.pod.claim_size();
        let patch = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": size}}}}));
        match self
            .cx
            .api::<Claim>(self.cluster.namespace())
            .patch(name, &patch)
        {
            Ok(_) => {
                self.cx.event(
                    "Claim Grown",
                    format!("The claim {name} asks for more storage"),
                );
                Ok(())
            }
            Err(error) => Err(Blocker::new(
                "ClaimCannotGrow",
                format!(
                    "cannot grow the claim {name}, so only new members get the new size. Its \
                     StorageClass needs allowVolumeExpansion: {error}"
                ),
            )),
        }
    }

    pub(super) fn rotate_ca(&self) -> Result<()> {
        if let Some(authority) = self.authority {
            self.cx.event("CA Rotation", authority.rotate(self.cx)?);
        }
        Ok(())
    }

    pub(super) fn compact(&self, revision: i64) -> Result<()> {
        let voter = self.voter(None)?.timeout(PATIENCE);
        voter.compact(revision).context("cannot compact")?;
        let message =
            format!("The database is full, so the history before revision {revision} is dropped");
        self.cx.event("History Compacted", message);
        Ok(())
    }

    pub(super) fn defragment(&self, name: &str) -> Result<()> {
        match self.client(name)?.timeout(PATIENCE).defragment() {
            Err(error) if error.is(reason::UNAVAILABLE) => {
                oarlock_sdk::warn!("{name} has not said that it is defragmented: {error}");
                return Ok(());
            }
            result => result.context(format_args!("cannot defragment {name}"))?,
        }
        self.cx.event(
            "Member Defragmented",
            format!("Member {name} gives its free space back"),
        );
        Ok(())
    }

    pub(super) fn disarm(&self) -> Result<()> {
        let disarmed = self.voter(None)?.disarm(Alarm::NoSpace);
        disarmed.context("cannot end the alarm")?;
        self.cx.event(
            "Alarm Ended",
            "The database has room, and takes writes again",
        );
        Ok(())
    }
}
