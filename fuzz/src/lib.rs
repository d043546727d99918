//! What must hold of each parser, whatever it is given. One module per target.

pub mod body;
pub mod document;
pub mod pattern;
pub mod resolve;
pub mod selector;
pub mod units;
pub mod url;

use oarlock_policy::Subject;

/// The object `team/NAME`, as the one that is being reconciled.
fn reconciling(name: &str) -> Subject {
    Subject {
        namespace: Some("team".into()),
        name: name.into(),
        uid: None,
    }
}
