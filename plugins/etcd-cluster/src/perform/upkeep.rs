//! Carries out a step of upkeep.

use super::Performer;
use crate::blocker::Blocker;
use crate::objects::{Claim, Pod};
use crate::pod::Joining;
use crate::quantity;
use oarlock_sdk::etcd::Alarm;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Value, json};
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
        let old_pod = self.observed.pod(name);
        self.create_pod(builder, |builder| {
            let pod = builder.pod(self.metadata(name));
            let resources = &pod["spec"]["containers"][0]["resources"];
            let fits = old_pod.is_some_and(|old| asks_no_more(resources, &old.resources));
            match pods.create(&pod) {
                // The old pod is in the way, and counts against the namespace's quota.
                Err(error) if error.is(reason::ALREADY_EXISTS) => Ok(()),
                Err(error) if fits && error.to_string().contains("exceeded quota") => Ok(()),
                tried => tried.map(drop),
            }
        })?;
        self.delete_pod(old_pod)?;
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
        let defragmented = self.client(name)?.timeout(PATIENCE).defragment();
        defragmented.context(format_args!("{name} has not said that it is defragmented"))?;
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

/// Whether a container is sure to get no higher request or limit than one that runs.
fn asks_no_more(resources: &Value, running: &Value) -> bool {
    let mut entries = Vec::new();
    for kind in ["requests", "limits"] {
        for of in [resources, running] {
            let amounts = of[kind].as_object().into_iter().flatten();
            entries.extend(amounts.map(|(name, _)| (kind, name)));
        }
    }
    entries.into_iter().all(|(kind, name)| {
        // A missing request becomes the limit, and a LimitRange may fill in anything else.
        let given = resources[kind].get(name).or(resources["limits"].get(name));
        given.is_some_and(|given| quantity::amount(given) <= quantity::amount(&running[kind][name]))
    })
}
