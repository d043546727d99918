//! What a source of Plugins publishes.

use crate::rollout::Desired;
use std::collections::BTreeMap;

/// Every Plugin of a source, by the text of its [`oarlock_api::PluginId`]. Unset until the source has been read.
pub type Plugins = Option<BTreeMap<String, Desired>>;
