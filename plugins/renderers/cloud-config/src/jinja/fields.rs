//! Jinja outside commands. Upstream evaluates it there too, which is of use only to read
//! cloud-init's instance data. Anything else that looks like Jinja stays text.

use super::lexer::{Lexer, Piece, words};
use super::template::{Source, scalars};
use etcdadm_render::Result;
use etcdadm_render::yaml::Item;
use serde_json::Value;

/// cloud-init's variables. It also offers each key of `v1` by itself.
const INSTANCE_DATA: [&str; 23] = [
    "ds",
    "v1",
    "merged_cfg",
    "merged_system_cfg",
    "sys_info",
    "system_info",
    "availability_zone",
    "cloud_id",
    "cloud_name",
    "distro",
    "distro_release",
    "distro_version",
    "instance_id",
    "kernel_release",
    "local_hostname",
    "machine",
    "platform",
    "public_ssh_keys",
    "python_version",
    "region",
    "subplatform",
    "sys_platform",
    "variant",
];

/// It may come from a Secret.
const NEVER_EVALUATED: &str = "passwd";

/// A value in which each string that names instance data is evaluated. Errors are reported at
/// `path`.
pub fn evaluated(value: &Value, path: &str) -> Result<Item> {
    match value {
        Value::String(text) if names_instance_data(text) => {
            let scalar = scalars(&[Source { text, path }])?.concat();
            Ok(Item::verbatim(scalar))
        }
        Value::Array(values) => {
            let mut items = vec![];
            for value in values {
                items.push(evaluated(value, path)?.to_string());
            }
            Ok(Item::verbatim(format!("[{}]", items.join(","))))
        }
        Value::Object(members) => {
            let mut entries = vec![];
            for (key, value) in members {
                let item = if key == NEVER_EVALUATED {
                    Item::data(value)?
                } else {
                    evaluated(value, path)?
                };
                entries.push(format!("{}:{item}", Item::data(key)?));
            }
            Ok(Item::verbatim(format!("{{{}}}", entries.join(","))))
        }
        _ => Item::data(value),
    }
}

fn names_instance_data(text: &str) -> bool {
    let is_in = |code: &str| words(code).any(|word| INSTANCE_DATA.contains(&word));
    let Ok(pieces) = Lexer::default().pieces(text) else {
        // A broken tag that names some is a mistake to report.
        let mut tags = text.match_indices("{{").chain(text.match_indices("{%"));
        return tags.any(|(start, _)| is_in(&text[start..]));
    };
    pieces.iter().any(|piece| match piece {
        Piece::Text(_) => false,
        Piece::Expression(code) | Piece::Statement(code) => is_in(code),
    })
}
