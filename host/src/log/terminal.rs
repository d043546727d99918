//! Text for a person who watches a command, where a collector's one line is no concern.

use oarlock_text::plain_json;
use serde_json::Value;

/// The lines of a message, with no control characters. A plugin may have written it, so each line
/// but the first is marked, and cannot pass for the host's.
pub fn marked_lines(message: &str) -> Vec<String> {
    let mut lines = oarlock_text::lines(message);
    for line in lines.iter_mut().skip(1) {
        line.insert_str(0, "| ");
    }
    lines
}

/// The same for an error. Where that ends in rules to add to a Plugin, those become YAML.
pub fn unfold(error: &str) -> Vec<String> {
    let Some((words, yaml)) = split_rules(error) else {
        return marked_lines(error);
    };
    let mut lines = marked_lines(&format!("{words}:"));
    lines.extend(oarlock_text::lines(&yaml));
    lines
}

fn split_rules(error: &str) -> Option<(&str, String)> {
    let (words, _) = error.split_once(r#": {""#)?;
    if !words.contains("spec.grants") {
        return None;
    }
    let json = error.strip_prefix(words)?.strip_prefix(':')?;
    let rules: Value = oarlock_text::json::parse(plain_json(json).as_bytes()).ok()?;
    Some((words, serde_saphyr::to_string(&rules).ok()?))
}
