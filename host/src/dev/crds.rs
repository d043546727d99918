//! A project's CustomResourceDefinitions: puts those in files into its module, and installs all.

use super::conversion;
use super::project::{Language, Project};
use crate::cluster::{self, Cluster, Request};
use crate::crds::{self, API_VERSION, Crd, KIND};
use crate::rollout::fetch::read_module;
use anyhow::{Context, Result, bail, ensure};
use oarlock_api::documents;
use oarlock_contract::names::is_dns_subdomain;
use oarlock_sandbox::Sandbox;
use oarlock_text::plain;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const OWN: [&str; 2] = ["crds.yaml", "crds"];
const OF_KUBEBUILDER: &str = "config/crd/bases";
/// Other projects' CRDs, which the plugin needs and its module must not bring.
const EXTERNAL: &str = "crds/external";
const ESTABLISH_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The files whose CRDs the project's module carries.
pub fn own_files(project: &Project) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for place in OWN {
        files.extend(project.files(None, place)?);
    }
    if project.language == Language::Go {
        files.extend(project.files(project.go.crds.as_deref(), OF_KUBEBUILDER)?);
    }
    Ok(files)
}

pub fn external_files(project: &Project) -> Result<Vec<PathBuf>> {
    project.files(None, EXTERNAL)
}

/// Puts the CRDs of some files into a component that was just built, with more labels.
pub fn embed(component: &Path, files: &[PathBuf], labels: &Map<String, Value>) -> Result<()> {
    let mut carried = Vec::new();
    for file in files {
        for mut object in read(file)? {
            if !labels.is_empty() {
                json_patch::merge(&mut object, &json!({"metadata": {"labels": labels}}));
            }
            match Crd::new(object) {
                Ok(crd) => carried.push(crd),
                Err(crds::Error::Invalid { name, problem }) if problem.is_about_trust() => {
                    eprintln!(
                        "warning: the module does not carry the CRD {name}: {problem}. \
                         To end this warning, move it to {EXTERNAL}/"
                    );
                }
                Err(error) => return Err(error).context(file.display().to_string()),
            }
        }
    }
    if carried.is_empty() {
        return Ok(());
    }
    let failed = || format!("cannot add the CRDs to {}", component.display());
    let mut wasm = fs::read(component).with_context(failed)?;
    crds::section::append(&mut wasm, carried)?;
    fs::write(component, wasm).with_context(failed)
}

/// When objects may first be written.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstUse {
    /// So a CRD that the module converts must refuse other versions until the host has registered.
    AtOnce,
    AfterRegistration,
}

/// Applies the CRDs of the project's module and of all its files, and waits until they are served.
/// Returns their names.
pub async fn install(
    project: &Project,
    module: &Path,
    cluster: &Cluster,
    sandbox: &Sandbox,
    first_use: FirstUse,
) -> Result<Vec<String>> {
    let mut by_name = BTreeMap::new();
    for file in [external_files(project)?, own_files(project)?].concat() {
        for object in read(&file)? {
            by_name.insert(name_of(&object).to_owned(), object);
        }
    }
    let wasm = read_module(module).await?;
    let carried = crds::of_module(&wasm, sandbox).await;
    for crd in carried.with_context(|| format!("{}.wasm", project.name))? {
        by_name.insert(crd.name().to_owned(), crd.object().clone());
    }

    let mut unregistered = Vec::new();
    for (name, object) in &mut by_name {
        leave_out_default_conversion(object);
        if !object["spec"].is_object() || !object["spec"]["conversion"].is_null() {
            continue;
        }
        // An earlier apply may own parts of the host's setting, which leaving it out would remove.
        let stored = stored_conversion(cluster, name).await?;
        if conversion::is_registered(&stored) {
            object["spec"]["conversion"] = stored;
        } else if object["spec"]["versions"][1].is_object() {
            unregistered.push((name, object));
        }
    }
    if first_use == FirstUse::AtOnce && !unregistered.is_empty() {
        let converted = conversion::converted_by(project, module, sandbox).await;
        let converted = converted.context("cannot tell which CRDs the module converts")?;
        unregistered.retain(|(name, _)| converted.contains(name));
        for (_, object) in unregistered {
            object["spec"]["conversion"] = conversion::failing();
        }
    }

    for (name, object) in &by_name {
        let applied = cluster.server.send(&apply_request(name, object)).await;
        applied.with_context(|| format!("cannot apply the CRD {name}"))?;
    }
    for name in by_name.keys() {
        let served = wait_until_established(cluster, name).await;
        served.with_context(|| format!("the CRD {name} is not served"))?;
    }
    Ok(by_name.into_keys().collect())
}

/// The CRDs in a file, also those in a list that `kubectl get` printed.
fn read(file: &Path) -> Result<Vec<Value>> {
    let objects = documents::read_objects(file)?;
    for object in &objects {
        let name = name_of(object);
        ensure!(
            object["kind"] == KIND && is_dns_subdomain(name),
            "{}: each document must be a {KIND} with a valid name",
            file.display()
        );
        ensure!(
            object["apiVersion"] == API_VERSION,
            "{}: the CRD {name} must have `apiVersion: {API_VERSION}`",
            file.display()
        );
    }
    Ok(objects)
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// Applied again, it would contradict the webhook that the host has set since.
fn leave_out_default_conversion(crd: &mut Value) {
    if crd["spec"]["conversion"] == json!({"strategy": "None"})
        && let Some(spec) = crd["spec"].as_object_mut()
    {
        spec.remove("conversion");
    }
}

/// Null if the cluster lacks the CRD.
async fn stored_conversion(cluster: &Cluster, name: &str) -> Result<Value> {
    let request = Request::get(format!("{COLLECTION}/{name}"));
    let reply = match cluster.server.send(&request).await {
        Err(cluster::Error::NotFound(_)) => return Ok(Value::Null),
        reply => reply.with_context(|| format!("cannot read the CRD {name}"))?,
    };
    let crd: Value = serde_json::from_slice(&reply)?;
    Ok(crd["spec"]["conversion"].clone())
}

fn apply_request(name: &str, crd: &Value) -> Request {
    Request::new(http::Method::PATCH, format!("{COLLECTION}/{name}"))
        .query("fieldManager", "oarlock-dev")
        .query("force", true)
        .body("application/apply-patch+yaml", crd.to_string())
}

async fn wait_until_established(cluster: &Cluster, name: &str) -> Result<()> {
    let request = Request::get(format!("{COLLECTION}/{name}"));
    let deadline = Instant::now() + ESTABLISH_TIMEOUT;
    loop {
        let crd: Value = serde_json::from_slice(&cluster.server.send(&request).await?)?;
        let condition = |kind: &str, status: &str| {
            let mut all = crd["status"]["conditions"].as_array()?.iter();
            all.find(|condition| condition["type"] == kind && condition["status"] == status)
        };
        if condition("Established", "True").is_some() {
            return Ok(());
        }
        if let Some(conflict) = condition("NamesAccepted", "False") {
            bail!(plain(conflict["message"].as_str().unwrap_or_default()));
        }
        ensure!(
            Instant::now() < deadline,
            "the API server did not establish it within {ESTABLISH_TIMEOUT:?}"
        );
        sleep(POLL_INTERVAL).await;
    }
}
