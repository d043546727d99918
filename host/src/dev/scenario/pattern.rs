//! What a scenario expects of a value, and where a value differs from that.

use oarlock_text::clip;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const LONGEST_VALUE: usize = 300;
/// The fields by which Kubernetes tells the items of a list apart.
const ITEM_KEYS: [&str; 2] = ["type", "name"];

#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Pattern {
    Absent,
    Present,
    /// An empty list, which Kubernetes often leaves out.
    NoItems,
    Exactly(Value),
    /// A map with at least these.
    Fields(Vec<(String, Pattern)>),
    /// A list in which each has an item of its own, in any order.
    Items(Vec<Pattern>),
    /// A part of a text, or an item of a list.
    Contains(Value),
    Lacks(Value),
    All(Vec<Pattern>),
}

pub struct Difference<'a> {
    /// Such as `spec.ports[0].name`.
    pub path: String,
    expected: &'a Pattern,
    found: &'a Value,
}

impl TryFrom<Value> for Pattern {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::Null => Self::Absent,
            Value::Array(items) if items.is_empty() => Self::NoItems,
            Value::Array(items) if items.iter().all(Value::is_object) => {
                let patterns = items.into_iter().map(Self::try_from);
                Self::Items(patterns.collect::<Result<_, _>>()?)
            }
            Value::Object(fields) if fields.keys().any(|key| key.starts_with('$')) => {
                Self::operators(fields)?
            }
            Value::Object(fields) if !fields.is_empty() => Self::fields(fields.into())?,
            other => Self::Exactly(other),
        })
    }
}

impl Pattern {
    /// For a map that has at least these fields, if they are none.
    pub fn fields(map: Value) -> Result<Self, String> {
        let Value::Object(map) = map else {
            return Err("it must be a map".into());
        };
        let mut fields = Vec::new();
        for (name, value) in map {
            let pattern = Self::try_from(value).map_err(|cause| format!("{name}: {cause}"))?;
            fields.push((name, pattern));
        }
        Ok(Self::Fields(fields))
    }

    fn operators(map: Map<String, Value>) -> Result<Self, String> {
        let mut all = Vec::new();
        for (operator, operand) in map {
            match (operator.as_str(), operand) {
                ("$exactly", value) => all.push(Self::Exactly(value)),
                ("$exists", Value::Bool(true)) => all.push(Self::Present),
                ("$exists", Value::Bool(false)) => all.push(Self::Absent),
                ("$exists", _) => return Err("$exists takes true or false".into()),
                ("$contains", parts) => all.extend(each(parts)?.into_iter().map(Self::Contains)),
                ("$lacks", parts) => all.extend(each(parts)?.into_iter().map(Self::Lacks)),
                _ => {
                    return Err(format!(
                        "{operator} is none of $contains, $lacks, $exactly and $exists, which \
                         stand beside no field"
                    ));
                }
            }
        }
        Ok(Self::All(all))
    }

    /// For each field that is expected to be absent, a value that has just that field.
    pub fn absences(&self) -> Vec<Value> {
        match self {
            Self::Absent | Self::NoItems => vec![json!([])],
            Self::All(all) => all.iter().flat_map(Self::absences).collect(),
            Self::Items(items) => {
                let of_items = items.iter().flat_map(Self::absences);
                of_items.map(|item| json!([item])).collect()
            }
            Self::Fields(fields) => {
                let mut all = Vec::new();
                for (name, field) in fields {
                    all.extend(
                        field
                            .absences()
                            .into_iter()
                            .map(|value| json!({name: value})),
                    );
                }
                all
            }
            Self::Present | Self::Exactly(_) | Self::Contains(_) | Self::Lacks(_) => Vec::new(),
        }
    }

    pub fn differences<'a>(&'a self, found: &'a Value, path: &str) -> Vec<Difference<'a>> {
        let fits = match (self, found) {
            (Self::All(all), _) => {
                let of_each = all.iter().map(|one| one.differences(found, path));
                return of_each.flatten().collect();
            }
            (Self::Fields(fields), Value::Object(_) | Value::Null) => {
                let of_each = fields.iter().map(|(name, pattern)| {
                    pattern.differences(&found[name], &field_path(path, name))
                });
                return of_each.flatten().collect();
            }
            (Self::Items(patterns), Value::Array(items)) if items.len() >= patterns.len() => {
                return item_differences(patterns, items, path);
            }
            (Self::Fields(_) | Self::Items(_), _) => false,
            (Self::Absent, _) => found.is_null(),
            (Self::Present, _) => !found.is_null(),
            (Self::NoItems, _) => found.is_null() || found.as_array().is_some_and(Vec::is_empty),
            (Self::Exactly(value), _) => found == value,
            (Self::Contains(part), _) => has_part(found, part) == Some(true),
            (Self::Lacks(part), _) => has_part(found, part) == Some(false),
        };
        let difference = || Difference {
            path: path.to_owned(),
            expected: self,
            found,
        };
        Vec::from_iter((!fits).then(difference))
    }

    fn words(&self) -> String {
        match self {
            Self::Absent => "nothing".into(),
            Self::Present | Self::All(_) => "a value".into(),
            Self::NoItems => "an empty list".into(),
            Self::Exactly(value) => short(value),
            Self::Fields(_) => "a map".into(),
            Self::Items(items) => format!("a list of {} or more", items.len()),
            Self::Contains(part) => format!("it to contain {}", short(part)),
            Self::Lacks(part) => format!("it to lack {}", short(part)),
        }
    }
}

/// The operands of `$contains` or `$lacks`.
fn each(operand: Value) -> Result<Vec<Value>, String> {
    let parts = match operand {
        Value::Array(parts) => parts,
        part => vec![part],
    };
    let is_plain = |part: &Value| !(part.is_null() || part.is_object() || part.is_array());
    if parts.is_empty() || !parts.iter().all(|part| is_plain(part) && part != "") {
        return Err("$contains and $lacks take a text that is not empty, or a list of them".into());
    }
    Ok(parts)
}

/// Gives none for a value that has no such parts. A number is no part of a text, since YAML may have
/// read it from other digits, as it does 511 from 0777.
fn has_part(whole: &Value, part: &Value) -> Option<bool> {
    match (whole, part) {
        (Value::String(text), Value::String(part)) => Some(text.contains(part)),
        (Value::Array(items), _) => Some(items.contains(part)),
        _ => None,
    }
}

fn field_path(parent: &str, name: &str) -> String {
    match parent {
        "" => name.to_owned(),
        _ if name.contains(['.', '/', ' ']) => format!("{parent}[{name:?}]"),
        _ => format!("{parent}.{name}"),
    }
}

/// A pattern that gets no item is compared with the most alike of those that are left.
fn item_differences<'a>(
    patterns: &'a [Pattern],
    items: &'a [Value],
    path: &str,
) -> Vec<Difference<'a>> {
    let fitting = |pattern: &Pattern| {
        let fits = |index: &usize| pattern.differences(&items[*index], "").is_empty();
        Vec::from_iter((0..items.len()).filter(fits))
    };
    let candidates = Vec::from_iter(patterns.iter().map(fitting));
    let mut holders = vec![None; items.len()];
    let mut unmatched = Vec::new();
    for (index, pattern) in patterns.iter().enumerate() {
        let mut tried = vec![false; items.len()];
        if !assign(index, &candidates, &mut holders, &mut tried) {
            unmatched.push(pattern);
        }
    }

    let mut differences = Vec::new();
    for pattern in unmatched {
        let left = (0..items.len()).filter(|index| holders[*index].is_none());
        let compared = left.map(|index| {
            let place = format!("{path}[{index}]");
            let found = pattern.differences(&items[index], &place);
            let differs_at = |key| found.iter().any(|one| one.path == field_path(&place, key));
            (ITEM_KEYS.into_iter().any(differs_at), found)
        });
        let closest = compared.min_by_key(|(is_another, found)| (*is_another, found.len()));
        differences.extend(closest.into_iter().flat_map(|(_, found)| found));
    }
    differences
}

/// Finds an item for a pattern, and moves earlier patterns to other items if that takes it.
fn assign(
    pattern: usize,
    candidates: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for &item in &candidates[pattern] {
        if std::mem::replace(&mut tried[item], true) {
            continue;
        }
        let holder = holders[item];
        if holder.is_none_or(|holder| assign(holder, candidates, holders, tried)) {
            holders[item] = Some(pattern);
            return true;
        }
    }
    false
}

impl Difference<'_> {
    pub fn is_missing(&self) -> bool {
        self.found.is_null()
    }

    /// It takes several lines for a text that does.
    pub fn words(&self) -> String {
        let path = &self.path;
        let is_long = |text: &str| text.contains('\n') || text.len() > LONGEST_VALUE;
        match (self.expected, self.found) {
            (Pattern::Exactly(Value::String(expected)), Value::String(found))
                if is_long(expected) || is_long(found) =>
            {
                let diff = similar::TextDiff::from_lines(expected.as_str(), found.as_str());
                let mut unified = diff.unified_diff();
                format!("{path} differs:\n{}", unified.header("expected", "found"))
            }
            (Pattern::Contains(part) | Pattern::Lacks(part), Value::String(_))
                if !part.is_string() =>
            {
                format!("{path} is a text, and {part} is not: put it in quotes")
            }
            (expected, Value::String(found)) if is_long(found) => {
                format!("{path}: expected {}, found:\n{found}", expected.words())
            }
            (expected, Value::Null) => {
                format!("{path}: expected {}, found nothing", expected.words())
            }
            (expected, found) => {
                let (expected, found) = (expected.words(), short(found));
                format!("{path}: expected {expected}, found {found}")
            }
        }
    }
}

fn short(value: &Value) -> String {
    let json = value.to_string();
    if json.len() <= LONGEST_VALUE {
        return json;
    }
    format!("{}…", clip(&json, LONGEST_VALUE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn compare(pattern: Value, found: Value) -> String {
        let pattern = Pattern::try_from(pattern).unwrap();
        let differences = pattern.differences(&found, "x");
        Vec::from_iter(differences.iter().map(Difference::words)).join("; ")
    }

    #[test]
    fn what_fits() {
        for (pattern, found) in [
            (json!({"a": {"b": 1}}), json!({"a": {"b": 1, "c": 2}})),
            (json!({"a": {"b": null}, "c": []}), json!({})),
            (json!({"a": {"$exists": true}}), json!({"a": false})),
            (
                json!({"$contains": ["a", "1"], "$lacks": "z"}),
                json!("1 a"),
            ),
            (json!({"$contains": "b"}), json!(["a", "b"])),
            (json!({"$exactly": {"$ref": 1}}), json!({"$ref": 1})),
            // The first must leave the first item to the second.
            (
                json!([{"a": 1}, {"a": 1, "b": 2}]),
                json!([{"a": 1, "b": 2}, {"c": 3}, {"a": 1}]),
            ),
        ] {
            assert_eq!(compare(pattern, found), "");
        }
    }

    #[test]
    fn what_differs_and_where() {
        let conditions = json!([{"type": "A", "status": "True"}, {"type": "B", "status": "False"}]);
        for (pattern, found, words) in [
            (
                json!({"a": 1}),
                json!({"a": "1"}),
                r#"x.a: expected 1, found "1""#,
            ),
            (
                json!({"a.b": {"c": 1}}),
                json!({}),
                r#"x["a.b"].c: expected 1, found nothing"#,
            ),
            (
                json!({"a": null}),
                json!({"a": 0}),
                "x.a: expected nothing, found 0",
            ),
            (json!({"a": null}), json!(7), "x: expected a map, found 7"),
            (
                json!({}),
                json!({"a": 1}),
                r#"x: expected {}, found {"a":1}"#,
            ),
            (
                json!([]),
                json!([1]),
                "x: expected an empty list, found [1]",
            ),
            (
                json!([1, 2]),
                json!([2, 1]),
                "x: expected [1,2], found [2,1]",
            ),
            (
                json!({"$lacks": 1}),
                json!(null),
                "x: expected it to lack 1, found nothing",
            ),
            (
                json!({"$lacks": 511}),
                json!("chmod 0777"),
                "x is a text, and 511 is not: put it in quotes",
            ),
            (
                json!({"$lacks": 1}),
                json!([1]),
                "x: expected it to lack 1, found [1]",
            ),
            (
                json!([{"a": 1}]),
                json!([]),
                "x: expected a list of 1 or more, found []",
            ),
            (
                json!([{"a": 1}, {"a": 1}]),
                json!([{"a": 1}, {"a": 2}]),
                "x[1].a: expected 1, found 2",
            ),
            (
                json!([{"type": "B", "status": "True"}]),
                conditions,
                r#"x[1].status: expected "True", found "False""#,
            ),
            (
                json!("a\nb\n"),
                json!("a\nc\n"),
                "x differs:\n--- expected\n+++ found\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n",
            ),
        ] {
            assert_eq!(compare(pattern, found), words);
        }
    }

    #[test]
    fn an_operator_that_could_not_fail_is_refused() {
        for pattern in [
            json!({"a": [{"$contain": "b"}]}),
            json!({"$contains": []}),
            json!({"$contains": ""}),
            json!({"$lacks": {"a": 1}}),
            json!({"$exists": "no"}),
            json!({"$exists": true, "a": 1}),
        ] {
            assert!(Pattern::try_from(pattern.clone()).is_err(), "{pattern}");
        }
    }
}
