//! etcdadm's input leaves out the fields that are unset, and a template may write those as null.
//!
//! A filter cannot learn the name of an undefined value, and so cannot tell such a gap from a
//! misspelt name. A second run can: in its input, each gap holds the one undefined value that the
//! engine never refuses, which is that of an `if` with no `else`.

use crate::SAMPLES;
use crate::input::VALUES;
use minijinja::value::{Enumerator, Object, Rest, Serde, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters};
use oarlock_sdk::render::RenderError;
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

/// Those of an EtcdadmConfig's spec that the samples lack.
const OTHER_FIELDS: [&str; 10] = [
    "cloudInitConfig",
    "contentFrom",
    "etcdReleaseURL",
    "etcdadmBuiltin",
    "etcdadmInstallCommands",
    "format",
    "passwdFrom",
    "postEtcdadmCommands",
    "preEtcdadmCommands",
    "secret",
];

static ETCDADM_FIELDS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut names = BTreeSet::from(OTHER_FIELDS.map(String::from));
    for sample in SAMPLES {
        let document = serde_json::from_str(sample).expect("the samples are JSON");
        add_names(&document, &mut names);
    }
    names
});

fn add_names(json: &Json, names: &mut BTreeSet<String>) {
    match json {
        Json::Object(fields) => {
            names.extend(fields.keys().cloned());
            fields.values().for_each(|field| add_names(field, names));
        }
        Json::Array(items) => items.iter().for_each(|item| add_names(item, names)),
        _ => {}
    }
}

/// A map that has a gap under each of etcdadm's names that it lacks.
#[derive(Debug)]
struct WithGaps {
    fields: BTreeMap<String, Value>,
    gap: Value,
}

impl WithGaps {
    fn of(fields: &serde_json::Map<String, Json>, gap: &Value) -> Self {
        let convert = |(name, field): (&String, &Json)| (name.clone(), with_gaps(field, gap));
        Self {
            fields: fields.iter().map(convert).collect(),
            gap: gap.clone(),
        }
    }
}

fn with_gaps(json: &Json, gap: &Value) -> Value {
    match json {
        Json::Object(fields) => Value::from_object(WithGaps::of(fields, gap)),
        Json::Array(items) => items.iter().map(|item| with_gaps(item, gap)).collect(),
        scalar => Serde(scalar).into(),
    }
}

impl Object for WithGaps {
    /// For `in` and `[…]`, which must not find a gap.
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.fields.get(key.as_str()?).cloned()
    }

    /// For a variable, and after a dot.
    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let gap = ETCDADM_FIELDS.contains(name).then_some(&self.gap);
        self.fields.get(name).or(gap).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.fields.keys().map(|name| name.as_str().into());
        Enumerator::Values(names.collect())
    }
}

/// The variables for the second run. The setting `values` has no gaps.
pub fn mark(
    jinja: &mut Environment,
    variables: &serde_json::Map<String, Json>,
) -> Result<Value, Error> {
    let gap = jinja.compile_expression("0 if false")?.eval(())?;
    keep_in_map_filter(jinja, gap.clone());
    let mut marked = WithGaps::of(variables, &gap);
    if let Some(values) = variables.get(VALUES) {
        marked.fields.insert(VALUES.into(), Serde(values).into());
    }
    Ok(Value::from_object(marked))
}

/// Whether the second run has failed on a gap that was reached with `[…]`.
pub fn is_at_gap(error: &RenderError) -> bool {
    let path = error.path();
    let first = path.split('/').nth(1);
    let last = path.rsplit('/').next().unwrap_or_default();
    first != Some(VALUES) && ETCDADM_FIELDS.contains(last)
}

/// `map(attribute=…)` would put an ordinary undefined value in a gap's place.
fn keep_in_map_filter(jinja: &mut Environment, gap: Value) {
    let map = move |state: &mut State, items: Value, arguments: Rest<ValueOrKwargs>| {
        let attribute = arguments
            .last()
            .and_then(|options| options.get_attr("attribute").ok());
        let path = attribute.as_ref().and_then(Value::as_str);
        let name = path.and_then(|path| path.rsplit('.').next());
        let mut mapped = filters::map(state, items, arguments)?;
        if name.is_some_and(|name| ETCDADM_FIELDS.contains(name)) {
            let gaps = mapped.iter_mut().filter(|item| item.is_undefined());
            gaps.for_each(|item| *item = gap.clone());
        }
        Ok::<_, Error>(mapped)
    };
    jinja.add_filter("map", map);
}
