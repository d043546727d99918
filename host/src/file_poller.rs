//! Notices when files change, by polling their metadata.
//!
//! The kernel's notifications do not do this job. Network mounts send none, a watch on a path is
//! lost when a mounted ConfigMap swaps a symlink above it, and a folder that does not exist yet
//! cannot be watched. A poll resolves every path anew, so it has none of these cases.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::Instant;

/// The time between polls.
pub const PERIOD: Duration = Duration::from_millis(250);

/// Reports a change once two polls in a row agree, which skips files that are still being written.
pub struct FilePoller {
    list_paths: Box<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
    /// The files as they were at the start, or at the last change that was reported.
    reported: Snapshot,
    /// The files as they were at the last poll.
    previous: Snapshot,
    next_poll: Instant,
}

/// A file that is missing, or out of reach, has no fingerprint.
type Snapshot = BTreeMap<PathBuf, Option<Fingerprint>>;

/// Differs whenever a file's content may.
#[derive(Clone, PartialEq)]
struct Fingerprint {
    inode: u64,
    length: u64,
    /// Unlike the modification time, no program can set this back.
    change_time: (i64, i64),
}

impl FilePoller {
    /// Call it before reading the files, so that no change falls in between. `list_paths` is asked
    /// at each poll, and its paths need not exist.
    pub fn new(list_paths: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static) -> Self {
        let snapshot = take_snapshot(list_paths());
        Self {
            list_paths: Box::new(list_paths),
            reported: snapshot.clone(),
            previous: snapshot,
            next_poll: Instant::now() + PERIOD,
        }
    }

    /// Looks once, and tells whether there is a change to report. Call it once a [`PERIOD`].
    pub fn poll(&mut self) -> bool {
        let snapshot = take_snapshot((self.list_paths)());
        if snapshot != self.previous {
            self.previous = snapshot;
            return false;
        }
        let has_changed = snapshot != self.reported;
        self.reported = snapshot;
        has_changed
    }

    /// Polls until there is a change. It is cancel safe.
    pub async fn changed(&mut self) {
        loop {
            tokio::time::sleep_until(self.next_poll).await;
            let has_changed = self.poll();
            self.next_poll = Instant::now() + PERIOD;
            if has_changed {
                return;
            }
        }
    }
}

fn take_snapshot(paths: Vec<PathBuf>) -> Snapshot {
    let mut snapshot = Snapshot::new();
    for path in paths {
        let fingerprint = fingerprint(&path);
        snapshot.insert(path, fingerprint);
    }
    snapshot
}

/// Follows symlinks.
fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let metadata = std::fs::metadata(path).ok()?;
    Some(Fingerprint {
        inode: metadata.ino(),
        length: metadata.len(),
        change_time: (metadata.ctime(), metadata.ctime_nsec()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::os::unix::fs::symlink;

    fn poller_of(path: &Path) -> FilePoller {
        let path = path.to_owned();
        FilePoller::new(move || vec![path.clone()])
    }

    #[track_caller]
    fn assert_reports_one_change(poller: &mut FilePoller) {
        assert!(!poller.poll(), "one poll cannot tell that writing is over");
        assert!(poller.poll());
        assert!(!poller.poll());
    }

    #[test]
    fn a_file_is_seen_to_come_with_its_folder_to_be_renamed_over_and_to_go() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("later");
        let file = folder.join("file");
        let mut poller = poller_of(&file);
        assert!(!poller.poll());

        fs::create_dir(&folder).unwrap();
        fs::write(&file, "one").unwrap();
        assert_reports_one_change(&mut poller);

        fs::write(folder.join("new"), "two").unwrap();
        fs::rename(folder.join("new"), &file).unwrap();
        assert_reports_one_change(&mut poller);

        fs::remove_dir_all(&folder).unwrap();
        assert_reports_one_change(&mut poller);
    }

    #[test]
    fn the_symlink_swap_of_a_config_map_volume_is_seen() {
        let volume = tempfile::tempdir().unwrap();
        let at = |name: &str| volume.path().join(name);
        for version in ["..1", "..2"] {
            fs::create_dir(at(version)).unwrap();
            fs::write(at(version).join("file"), version).unwrap();
        }
        symlink("..1", at("..data")).unwrap();
        symlink("..data/file", at("file")).unwrap();
        let mut poller = poller_of(&at("file"));

        symlink("..2", at("..data_tmp")).unwrap();
        fs::rename(at("..data_tmp"), at("..data")).unwrap();
        assert_reports_one_change(&mut poller);
    }

    #[test]
    fn a_file_is_not_reported_while_it_grows() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        let mut poller = poller_of(&file);
        for length in 1..5 {
            fs::write(&file, "x".repeat(length)).unwrap();
            assert!(!poller.poll());
        }
        assert!(poller.poll());
    }

    #[tokio::test(start_paused = true)]
    async fn waits_that_are_cancelled_before_each_poll_still_see_the_change() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        let mut poller = poller_of(&file);
        fs::write(&file, "one").unwrap();

        let mut changes = 0;
        for _ in 0..10 {
            let wait = tokio::time::timeout(PERIOD / 2, poller.changed()).await;
            changes += usize::from(wait.is_ok());
        }
        assert_eq!(changes, 1);
    }
}
