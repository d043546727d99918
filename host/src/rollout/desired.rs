//! The input of a rollout.

use super::fetch::Folder;
use oarlock_api::Plugin;
use std::collections::BTreeMap;

/// A Plugin as its source gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The API server's schema lets some mistakes through.
    pub plugin: Result<Plugin, String>,
    pub labels: BTreeMap<String, String>,
    pub folder: Folder,
    /// Unset for a Plugin from a file.
    pub uid: Option<String>,
    pub generation: i64,
}
