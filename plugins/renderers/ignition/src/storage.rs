//! `storage.files`.

use etcdadm_render::file::File;
use etcdadm_render::{Result, base64};
use oarlock_sdk::render::RenderError;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
pub struct Entry<'a> {
    path: &'a str,
    overwrite: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    contents: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    append: Vec<Value>,
}

/// Ignition allows one entry for a path, so a later file replaces an earlier one or appends to it.
pub fn entries(files: &[File]) -> Vec<Entry<'_>> {
    let mut entries = BTreeMap::<&str, Entry>::new();
    for file in files {
        let entry = entries.entry(&file.path).or_default();
        let source = format!("data:;base64,{}", base64(&file.content));
        let mut resource = json!({"source": source});
        if file.gzip {
            resource["compression"] = "gzip".into();
        }
        if file.append {
            entry.append.push(resource);
        } else {
            *entry = Entry {
                overwrite: true,
                contents: Some(resource),
                ..Entry::default()
            };
        }
        let (user, group) = file.user_and_group();
        entry.path = &file.path;
        entry.user = account(user);
        entry.group = account(group);
        entry.mode = file.mode.or(entry.mode);
    }
    entries.into_values().collect()
}

/// Root is the default, and user data is short of space.
fn account(name: &str) -> Option<Value> {
    match name {
        "" | "root" => None,
        _ => Some(json!({"name": name})),
    }
}

pub fn refuse_special_modes(files_of_user: &[File]) -> Result<()> {
    for (index, file) in files_of_user.iter().enumerate() {
        if file.mode.is_some_and(|mode| mode > 0o777) {
            return Err(RenderError::unsupported(
                format!("/files/{index}/permissions"),
                "Ignition drops the setuid, setgid and sticky bits: set them in a command",
            ));
        }
    }
    Ok(())
}
