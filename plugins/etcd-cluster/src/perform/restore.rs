//! Carries out a step of a restore.

use super::{Performer, is_refusal};
use crate::agent::{self, Task};
use crate::blocker::{Blocker, truncate};
use crate::objects::{Claim, Pod};
use crate::pod::{self, Joining, Peer};
use crate::progress::{RestorePhase, Restoring};
use crate::record::Record;
use crate::spec::Role;
use crate::state::Memory;
use crate::step::{RestoreStep, Step};
use crate::{restore, retention, storage, tls};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Value, json};

impl Performer<'_> {
    /// A refusal ends a restore that has done no harm yet, since trying again and again would keep
    /// repairs from their turn.
    pub(super) fn restore(&self, step: &RestoreStep, memory: &mut Memory) -> Result<()> {
        let Err(error) = self.try_restore(step, memory) else {
            return Ok(());
        };
        let passing = [
            reason::UNAVAILABLE,
            reason::ALREADY_EXISTS,
            reason::CONFLICT,
        ];
        let is_harmless = memory
            .restore
            .as_ref()
            .is_some_and(|restoring| restoring.phase.is_harmless());
        if !is_harmless || passing.iter().any(|reason| error.is(reason)) {
            return Err(error);
        }
        let failure = Step::Restore(RestoreStep::Fail(truncate(&error.to_string())));
        oarlock_sdk::info!("{failure}");
        memory.note_step(&failure, true, self.observed, String::new, self.cx.now());
        Ok(())
    }

    fn try_restore(&self, step: &RestoreStep, memory: &Memory) -> Result<()> {
        let observed = self.observed;
        let staged_pod = |name: &str| observed.staged_pod(name).map(|staged| &staged.pod);
        match (step, &memory.restore) {
            (RestoreStep::Stop(names), _) => {
                for name in names {
                    self.delete_pod(observed.pod(name))?;
                }
            }
            (RestoreStep::DiscardPod(name), _) => self.delete_pod(staged_pod(name))?,
            (RestoreStep::DiscardClaim(name), _) => {
                self.delete_claim(observed.staged_claim(name))?
            }
            (RestoreStep::Retire(name), _) => {
                if let Some(claim) = observed.claim(name) {
                    let claims = self.cx.api(self.cluster.namespace());
                    retention::retire(self.cluster, &claim.metadata, &claims)?;
                }
            }

            (RestoreStep::Enter(RestorePhase::Switching), Some(restoring)) => {
                self.rehearse_switch(&restoring.seed)?
            }
            (RestoreStep::Open, Some(restoring)) => {
                if let Some(pod) = staged_pod(&restoring.seed) {
                    self.patch_pod(pod, self.member_labels())?;
                }
            }
            (RestoreStep::Stage, Some(restoring)) => self.stage(restoring, memory)?,
            (RestoreStep::Bump(amount), Some(restoring)) => {
                if let Some(pod) = staged_pod(&restoring.seed) {
                    self.patch_pod(pod, json!({"annotations": {pod::BUMP: amount.to_string()}}))?;
                }
            }
            (RestoreStep::Enlist, Some(Restoring { seed, .. })) => {
                if let Some(claim) = observed.staged_claim(seed) {
                    let record = Record::of_seed(seed, &self.cluster.spec);
                    retention::enlist(self.cluster, &claim.metadata, &record, self.cx)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// As a pod's metadata.
    fn member_labels(&self) -> Value {
        let mut labels = self.cluster.spec.pod.labels.clone();
        labels.extend(self.cluster.labels());
        json!({"labels": labels})
    }

    /// Dry runs of the writes that, if refused later, would leave the cluster without a member.
    fn rehearse_switch(&self, seed: &str) -> Result<()> {
        let namespace = self.cluster.namespace();
        let claims = self.cx.api(namespace).dry_run();
        for claim in self
            .observed
            .claims
            .iter()
            .chain(&self.observed.staged_claims)
        {
            retention::retire(self.cluster, &claim.metadata, &claims)?;
        }
        let patch = Patch::Merge(json!({"metadata": self.member_labels()}));
        let labelled = self.cx.api::<Pod>(namespace).dry_run().patch(seed, &patch);
        labelled
            .map(drop)
            .context(format_args!("cannot give {seed} a member's labels"))
    }

    fn stage(&self, restoring: &Restoring, memory: &Memory) -> Result<()> {
        let namespace = self.cluster.namespace();
        let seed = &restoring.seed;
        let image = agent::image(self.cx.config())?;
        let task = self.task(restoring)?;
        task.check_secrets(namespace, self.cx)?;
        let has_claim = self.stage_claim(restoring, memory)?;

        let itself = Peer {
            name: seed.clone(),
            url: self.cluster.peer_url(seed),
        };
        let builder = self.builder(
            seed,
            &restoring.version,
            Joining::Existing(vec![itself]),
            has_claim,
        );
        self.create_pod(builder, |builder| {
            let pods = self.cx.api::<Pod>(namespace);
            let labelled = restore::pod::staged(builder, self.metadata(seed), &task, image);
            let plain = restore::pod::without_given_labels(&labelled);
            // It has the spec's labels only where admission insists.
            match pods.create(&plain) {
                Err(error) if is_refusal(&error) && plain != labelled => {
                    pods.create(&labelled).map(drop)
                }
                created => created.map(drop),
            }
        })
    }

    /// Says whether the seed has one.
    fn stage_claim(&self, restoring: &Restoring, memory: &Memory) -> Result<bool> {
        let seed = &restoring.seed;
        if self.observed.staged_claim(seed).is_some() {
            return Ok(true);
        }
        let spec = storage::claim_spec(&self.cluster.spec, self.observed, memory, self.cx);
        let Some(spec) = spec.map_err(|Blocker { message, .. }| Error::new(message))? else {
            return Ok(false);
        };
        let mut metadata = self.metadata(seed);
        metadata
            .annotations
            .insert(retention::STAGED.into(), restoring.name.clone());
        let claims = self.cx.api::<Claim>(self.cluster.namespace());
        let created = claims.create(&json!({"metadata": metadata, "spec": spec}));
        created.context(format_args!("cannot create the claim {seed}"))?;
        Ok(true)
    }

    fn task(&self, restoring: &Restoring) -> Result<Task> {
        let Some(donor) = &restoring.donor else {
            let restore = self
                .restores
                .iter()
                .find(|restore| restore.uid() == restoring.uid);
            let restore = restore.ok_or_else(|| Error::new("its EtcdRestore was deleted"))?;
            let mut task = Task::new("fetch");
            task.locate(&restore.location().map_err(Error::new)?, true);
            return Ok(task);
        };
        if self.observed.has_volume(donor) || self.observed.retired_claims.contains(donor) {
            return Ok(Task::copy(donor));
        }
        // Its data cannot be mounted, so it has to send it.
        let mut task = Task::new("take");
        let secret = self.cluster.secret(Role::Client);
        task.connect(&tls::member_urls(self.cluster, [donor])?, secret.as_deref());
        Ok(task)
    }
}
