//! Holds each plugin to its share of the log, so that one cannot push the others' lines out of it.

use std::collections::HashMap;
use std::time::{Duration, Instant};
use tracing::Level;

pub const BYTES_PER_SECOND: u32 = 128 << 10;
/// This long a time's worth may come at once.
const BURST: Duration = Duration::from_secs(32);
const NOTICE_PERIOD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Volumes(HashMap<String, Volume>);

struct Volume {
    /// When its lines so far would have gone at an even rate. There is one for warnings and errors,
    /// one for information and one for the rest, so that chatter never crowds out an error.
    caught_up_at: [Instant; 3],
    dropped: u64,
    noticed_at: Option<Instant>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Keep,
    Drop,
    /// The log should say that lines are dropped.
    DropWithNotice,
}

impl Volumes {
    pub fn admit(&mut self, plugin: &str, level: Level, bytes: usize, now: Instant) -> Verdict {
        if !self.0.contains_key(plugin) {
            let is_of_note = |volume: &Volume| {
                volume.dropped > 0 || volume.caught_up_at.iter().any(|time| *time > now)
            };
            self.0.retain(|_, volume| is_of_note(volume));
        }
        let volume = self.0.entry(plugin.to_owned()).or_insert(Volume {
            caught_up_at: [now; 3],
            dropped: 0,
            noticed_at: None,
        });
        let caught_up_at = &mut volume.caught_up_at[match level {
            Level::ERROR | Level::WARN => 0,
            Level::INFO => 1,
            _ => 2,
        }];
        let cost = Duration::from_secs(bytes as u64) / BYTES_PER_SECOND;
        let with_this_line = now.max(*caught_up_at) + cost;
        if with_this_line <= now + BURST {
            *caught_up_at = with_this_line;
            return Verdict::Keep;
        }
        volume.dropped += 1;
        if volume
            .noticed_at
            .is_some_and(|time| now < time + NOTICE_PERIOD)
        {
            return Verdict::Drop;
        }
        volume.noticed_at = Some(now);
        Verdict::DropWithNotice
    }

    /// Since the start.
    pub fn dropped(&self, plugin: &str) -> u64 {
        self.0.get(plugin).map_or(0, |volume| volume.dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_costs_only_that_plugin_s_lines_of_that_level() {
        let mut volumes = Volumes::default();
        let now = Instant::now();
        let line = BYTES_PER_SECOND as usize;
        let verdicts = [(); 34].map(|()| volumes.admit("noisy", Level::INFO, line, now));
        assert_eq!(
            verdicts[31..],
            [Verdict::Keep, Verdict::DropWithNotice, Verdict::Drop]
        );
        assert_eq!(
            volumes.admit("noisy", Level::ERROR, line, now),
            Verdict::Keep
        );
        assert_eq!(
            volumes.admit("other", Level::INFO, line, now),
            Verdict::Keep
        );
        let later = now + Duration::from_secs(1);
        assert_eq!(
            volumes.admit("noisy", Level::INFO, line, later),
            Verdict::Keep
        );
        assert_eq!([volumes.dropped("noisy"), volumes.dropped("other")], [2, 0]);
    }
}
