//! The document to render, and the variables that a template gets from it.

use etcdadm_render::Result;
use oarlock_sdk::render::RenderError;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

/// The variable that holds the whole document.
pub const WHOLE_INPUT: &str = "input";
pub const VALUES: &str = "values";
/// How the `version` of etcdadm-bootstrap's input begins.
const ETCDADM: &str = "etcdadm.oarlock.dev/";

pub struct Input {
    document: Value,
    /// Set if the document is etcdadm-bootstrap's.
    pub etcdadm: Option<etcdadm_input::Input>,
}

impl Input {
    /// etcdadm's input is checked against its schema, and gets its defaults. Any other is taken as
    /// it is.
    pub fn new(document: Value) -> Result<Self> {
        let version = document["version"].as_str().unwrap_or_default();
        if !version.starts_with(ETCDADM) {
            return Ok(Self {
                document,
                etcdadm: None,
            });
        }
        let etcdadm: etcdadm_input::Input =
            serde_path_to_error::deserialize(document).map_err(refusal)?;
        Ok(Self {
            document: json!(etcdadm),
            etcdadm: Some(etcdadm),
        })
    }

    /// A field of the document hides another variable of its name, but for `values` that are set.
    pub fn variables(&self, values: &Map<String, Value>) -> Map<String, Value> {
        let mut variables = self.document.as_object().cloned().unwrap_or_default();
        if !variables.contains_key(WHOLE_INPUT) {
            variables.insert(WHOLE_INPUT.into(), self.document.clone());
        }
        if !values.is_empty() || !variables.contains_key(VALUES) {
            variables.insert(VALUES.into(), values.clone().into());
        }
        variables
    }
}

/// One step of a JSON pointer, with its slash.
pub fn pointer_step(name: &str) -> String {
    format!("/{}", name.replace('~', "~0").replace('/', "~1"))
}

fn refusal(error: serde_path_to_error::Error<serde_json::Error>) -> RenderError {
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => format!("/{index}"),
        named => pointer_step(&named.to_string()),
    };
    let path: String = error.path().iter().map(step).collect();
    RenderError::invalid(path, error.inner())
}
