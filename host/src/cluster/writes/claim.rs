//! Whether a write has made the version that it returned.
//!
//! One that changes nothing returns the version that it found, which may be someone else's edit,
//! and the server's reply does not say so. Only a write that is pinned to a version is certain.

use crate::cluster::object::Part;
use crate::cluster::update::Change;

/// Which change to the version in its reply a write takes for its echo.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// It cannot have changed nothing, as a create cannot.
    Any,
    /// It is pinned to this version, and has made any other.
    AllBut(u64),
    /// One that begins a deletion.
    Deletion,
    /// Any, presumably.
    Unpinned,
    /// Presumably, one that leaves all but the status as it was.
    UnpinnedStatus,
}

/// What it takes for a change to count as one's own.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// For a trigger, since one too many costs only a reconcile.
    Certain,
    /// For a trial, in which a revision's own write must not excuse its failure.
    Presumed,
}

impl Claim {
    pub fn pinned_to(version: &str) -> Self {
        version.parse().map_or(Self::Unpinned, Self::AllBut)
    }

    pub(super) fn covers(self, version: u64, change: &Change, proof: Proof) -> bool {
        match self {
            Self::Any => true,
            Self::AllBut(found) => version != found,
            Self::Deletion => change.edit().is_some_and(|(old, _)| !old.is_terminating),
            Self::Unpinned | Self::UnpinnedStatus if proof == Proof::Certain => false,
            Self::Unpinned => true,
            Self::UnpinnedStatus => {
                let difference = change
                    .edit()
                    .and_then(|(old, new)| new.sole_difference(old));
                matches!(difference, Some(Part::Status | Part::Version))
            }
        }
    }
}
