//! The conditions about restores, backups and upkeep. Each is there only while it is true.

use crate::authority::Stage;
use crate::outdated;
use crate::report::Report;
use oarlock_sdk::Timestamp;

pub const RESTORING: &str = "Restoring";
pub const UPDATING: &str = "Updating";
pub const EXPIRING: &str = "CertificateExpiring";
pub const BACKUP_FAILING: &str = "BackupFailing";

pub struct Notice {
    pub kind: &'static str,
    pub reason: String,
    pub message: String,
}

pub fn all(report: &Report, now: Timestamp) -> impl Iterator<Item = Notice> {
    let backup = report.backup_failure.clone();
    let notices = [
        restoring(report),
        outdated_pods(report, now).or_else(|| growing_claim(report)),
        rotation(report),
        expiring(report, now),
        backup.map(|cause| notice(BACKUP_FAILING, "BackupFailed", cause)),
    ];
    notices.into_iter().flatten()
}

fn notice(kind: &'static str, reason: impl Into<String>, message: String) -> Notice {
    Notice {
        kind,
        reason: reason.into(),
        message,
    }
}

fn restoring(report: &Report) -> Option<Notice> {
    let restoring = report.memory.restore.as_ref();
    let restoring = restoring.filter(|restoring| !restoring.phase.is_final())?;
    let message = format!("see the EtcdRestore {}", restoring.name);
    Some(notice(RESTORING, format!("{:?}", restoring.phase), message))
}

fn outdated_pods(report: &Report, now: Timestamp) -> Option<Notice> {
    let Report {
        goal,
        observed,
        memory,
        ..
    } = report;
    let mut pods = Vec::new();
    for pod in observed
        .pods
        .iter()
        .filter(|pod| memory.members.contains_key(&pod.name))
    {
        if let Some(cause) = outdated::cause(pod, goal, observed, memory, now) {
            pods.push(format!("{}, for {cause}", pod.name));
        }
    }
    let message = format!("these pods are to be made again: {}", pods.join("; "));
    (!pods.is_empty()).then(|| notice(UPDATING, "PodsOutdated", message))
}

fn growing_claim(report: &Report) -> Option<Notice> {
    let claim = report
        .observed
        .claims
        .iter()
        .find(|claim| claim.is_growing(report.goal.claim_size))?;
    let message = format!(
        "waiting for the volume of the claim {}: see its Events",
        claim.name
    );
    Some(notice(UPDATING, "ClaimGrowing", message))
}

fn rotation(report: &Report) -> Option<Notice> {
    let authority = report.certificates.authority.as_ref()?;
    let stage = authority.stage();
    let need = match stage {
        Stage::Settled => return None,
        Stage::Trusting => "clients must trust the new CA too",
        Stage::Signing => "clients must have a certificate from the new CA",
    };
    let message = format!(
        "from {:.0}, {need}: give them the client Secret as it is now",
        authority.overlap_ends()
    );
    Some(notice("RotatingCA", format!("{stage:?}"), message))
}

fn expiring(report: &Report, now: Timestamp) -> Option<Notice> {
    let expiry = report
        .certificates
        .expiry
        .as_ref()
        .filter(|expiry| expiry.is_near(now))?;
    let reason = if now > expiry.at {
        "CertificateExpired"
    } else {
        EXPIRING
    };
    let message = format!(
        "{} is valid until {:.0}: replace it",
        expiry.place, expiry.at
    );
    Some(notice(EXPIRING, reason, message))
}
