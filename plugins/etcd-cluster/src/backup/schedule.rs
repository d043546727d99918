//! When a backup is due: pure functions.

use super::resource::{EtcdBackup, Policy, Status};
use chrono::DateTime;
use croner::parser::{CronParser, Seconds, Year};
use oarlock_sdk::{SignedDuration, Timestamp};

const FIRST_RETRY_SECONDS: i64 = 10;
const LONGEST_RETRY_SECONDS: i64 = 300;

/// The first time that a periodic policy names after `last`.
pub fn after(policy: &Policy, last: Timestamp) -> Result<Timestamp, String> {
    match (policy.backup_interval_in_second, policy.schedule.trim()) {
        (..0, _) => Err("spec.backupPolicy.backupIntervalInSecond must not be negative".into()),
        (0, expression) => by_cron(expression, last).ok_or_else(|| {
            "spec.backupPolicy.schedule must be a cron line of five fields that comes true, such \
             as \"30 2 * * *\". It is in UTC"
                .into()
        }),
        (seconds, "") => Ok(later(last, SignedDuration::from_secs(seconds))),
        _ => {
            Err("spec.backupPolicy has both backupIntervalInSecond and schedule: choose one".into())
        }
    }
}

fn by_cron(expression: &str, last: Timestamp) -> Option<Timestamp> {
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed);
    let cron = parser.build().parse(expression).ok()?;
    let last = DateTime::from_timestamp(last.as_second(), 0)?;
    let next = cron.find_next_occurrence(&last, false).ok()?;
    Timestamp::from_second(next.timestamp()).ok()
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// When there should be a newer good backup. Unset if there never need be.
pub fn due(backup: &EtcdBackup, status: &Status) -> Option<Timestamp> {
    let policy = &backup.spec.backup_policy;
    if !policy.is_periodic() && status.succeeded {
        return None;
    }
    Some(match status.last_success_date {
        Some(last) => after(policy, last).unwrap_or(last),
        None => backup.metadata.creation_timestamp.unwrap_or_default(),
    })
}

/// An edit is tried at once, so that a mistake does not show only at night.
pub fn next_attempt(backup: &EtcdBackup, status: &Status) -> Option<Timestamp> {
    let due = due(backup, status)?;
    let last = &status.last_attempt;
    if last.generation != backup.generation() {
        return Some(last.ended);
    }
    if last.failures > 0 {
        let seconds = FIRST_RETRY_SECONDS << (last.failures - 1).min(8);
        let pause = SignedDuration::from_secs(seconds.min(LONGEST_RETRY_SECONDS));
        return Some(later(last.ended, pause));
    }
    let is_requested = !backup.request().is_empty() && backup.request() != status.request;
    Some(if is_requested { last.ended } else { due })
}
