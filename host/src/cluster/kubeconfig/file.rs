//! One kubeconfig file. As in Go, a field that is missing, null or empty is unset, and one that is
//! unknown is ignored.

use super::error::Problem;
use oarlock_api::yaml::FirstDocument;
use serde::Deserialize;
use serde_json::Value;
use serde_path_to_error::Segment;
use std::collections::BTreeMap;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct File {
    #[serde(rename = "apiVersion")]
    api_version: String,
    kind: String,
    pub current_context: String,
    pub contexts: Vec<NamedContext>,
    pub clusters: Vec<NamedCluster>,
    pub users: Vec<NamedUser>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NamedContext {
    pub name: String,
    pub context: Context,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NamedCluster {
    pub name: String,
    pub cluster: Cluster,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NamedUser {
    pub name: String,
    pub user: User,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: String,
    pub user: String,
    pub namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: String,
    pub tls_server_name: String,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: String,
    pub certificate_authority_data: String,
    pub proxy_url: String,
    pub disable_compression: bool,
    pub extensions: Vec<Extension>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub name: String,
    pub extension: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: String,
    pub client_certificate_data: String,
    pub client_key: String,
    pub client_key_data: String,
    pub token: String,
    #[serde(rename = "tokenFile")]
    pub token_file: String,
    pub username: String,
    pub password: String,
    #[serde(rename = "as")]
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Exec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub install_hint: String,
    pub provide_cluster_info: bool,
    pub interactive_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        Self::parse_within(bytes, usize::MAX)
    }

    /// With a limit on what its anchors and aliases copy.
    pub fn parse_within(bytes: &[u8], most_copied_bytes: usize) -> Result<Self, Problem> {
        let document = FirstDocument::decode(bytes).ok_or(Problem::NotText)?;
        let mut value = document
            .value_within(most_copied_bytes)
            .map_err(Problem::Syntax)?;
        if value.is_null() {
            return Ok(Self::default());
        }
        if !value.is_object() {
            return Err(Problem::NotAKubeconfig);
        }
        clear_nulls("", &mut value);
        let file: Self = serde_path_to_error::deserialize(value)
            .map_err(|error| wrong_type(&document, &error))?;
        let is_kubeconfig = matches!(file.api_version.as_str(), "" | "v1")
            && matches!(file.kind.as_str(), "" | "Config");
        if is_kubeconfig {
            Ok(file)
        } else {
            Err(Problem::NotAKubeconfig)
        }
    }
}

/// Drops the fields that are null, and makes such an item of a list an empty one.
fn clear_nulls(field: &str, value: &mut Value) {
    match value {
        // It is passed on as it is.
        _ if field == "extension" => {}
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (name, value) in fields {
                clear_nulls(name, value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| clear_nulls(field, item)),
        Value::Null => {
            *value = match field {
                "contexts" | "clusters" | "users" | "extensions" | "env" => {
                    Value::Object(Default::default())
                }
                _ => "".into(),
            }
        }
        _ => {}
    }
}

/// serde's message quotes the value, and only then says what it expected.
fn wrong_type(
    document: &FirstDocument,
    error: &serde_path_to_error::Error<serde_json::Error>,
) -> Problem {
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    };
    let steps: Vec<String> = error.path().iter().map(step).collect();
    let path = oarlock_text::plain(&error.path().to_string());
    let message = error.inner().to_string();
    let expected = match message.rsplit_once(", expected ") {
        Some((_, "a string")) => "a string: put it in quotes",
        Some((_, "a boolean")) => "true or false, without quotes",
        Some((_, "a sequence")) => "a list",
        _ => "a mapping",
    };
    Problem::WrongType {
        place: match document.line_of(&steps) {
            Some(line) => format!("at line {line}, {path}"),
            None => path,
        },
        expected,
    }
}
