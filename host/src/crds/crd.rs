//! One CRD that a module may carry.
//!
//! An administrator pipes it to kubectl, so it may do nothing but define a kind. Only known fields
//! pass: kubectl takes any object with `items` for a list, and applies what is in there.

use super::error::{Error, Problem};
use super::pruning::first_dropped;
use oarlock_api::crd::AGAINST_PRUNING;
use oarlock_contract::names::{is_dns_label, is_dns_subdomain};
use oarlock_text::clip;
use serde_json::{Map, Value};

pub const API_VERSION: &str = "apiextensions.k8s.io/v1";
pub const KIND: &str = "CustomResourceDefinition";
/// The API server's limit for a request.
pub(super) const LARGEST_CRD: usize = 3 << 20;

const FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
const METADATA_FIELDS: [&str; 3] = ["name", "labels", "annotations"];
const SPEC_FIELDS: [&str; 6] = [
    "group",
    "names",
    "scope",
    "versions",
    "conversion",
    "preserveUnknownFields",
];
/// What generators and `kubectl get` leave in a file, by the pointer to its parent.
const LEFTOVERS: [(&str, &str); 9] = [
    ("", "status"),
    ("/metadata", "creationTimestamp"),
    ("/metadata", "generation"),
    ("/metadata", "managedFields"),
    ("/metadata", "namespace"),
    ("/metadata", "resourceVersion"),
    ("/metadata", "selfLink"),
    ("/metadata", "uid"),
    (
        "/metadata/annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ),
];

/// It has passed the checks of this file. Its schemas are for the API server to judge.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(transparent)]
pub struct Crd(Value);

impl Crd {
    pub fn new(mut object: Value) -> Result<Self, Error> {
        for (parent, field) in LEFTOVERS {
            if let Some(Value::Object(fields)) = object.pointer_mut(parent) {
                fields.remove(field);
            }
        }
        let crd = Self(object);
        match crd.check() {
            Ok(()) => Ok(crd.marked_against_pruning()),
            Err(problem) => Err(Error::Invalid {
                name: clip(crd.name(), 253).to_owned(),
                problem,
            }),
        }
    }

    /// An annotation that its author has set stays as it is.
    fn marked_against_pruning(mut self) -> Self {
        let annotations = &mut self.0["metadata"]["annotations"];
        let mut marked =
            Map::from_iter(AGAINST_PRUNING.map(|(name, value)| (name.into(), value.into())));
        if let Value::Object(own) = annotations {
            marked.append(own);
        }
        *annotations = marked.into();
        self
    }

    /// For the host's setting. The module's own word on that is refused.
    pub fn set_conversion(&mut self, setting: Value) {
        self.0["spec"]["conversion"] = setting;
    }

    pub fn has_several_versions(&self) -> bool {
        self.versions().count() > 1
    }

    pub fn object(&self) -> &Value {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn group(&self) -> &str {
        self.text("/spec/group")
    }

    pub fn plural(&self) -> &str {
        self.text("/spec/names/plural")
    }

    /// Its size as JSON.
    pub fn size(&self) -> usize {
        self.0.to_string().len()
    }

    /// Such as `boats.example.com (Boat, Namespaced, v1)`.
    pub fn summary(&self) -> String {
        let mut facts = vec![self.text("/spec/names/kind"), self.text("/spec/scope")];
        facts.extend(self.versions().filter_map(|each| each["name"].as_str()));
        format!("{} ({})", self.name(), facts.join(", "))
    }

    /// Where it does more than to add a kind of the module's own.
    pub fn warnings(&self) -> Vec<String> {
        let name = self.name();
        let mut warnings = Vec::new();
        let dotted_group = format!(".{}", self.group());
        if dotted_group.ends_with(".k8s.io") || dotted_group.ends_with(".kubernetes.io") {
            warnings.push(format!(
                "The CRD {name} is in a group of the Kubernetes project, and replaces its own."
            ));
        }
        let is_ours = |alias: &str| ["plugin", "plugins"].contains(&&*alias.to_lowercase());
        if self.aliases().any(is_ours) {
            warnings.push(format!(
                "With the CRD {name}, `kubectl get plugins` may no longer show Oarlock's."
            ));
        }
        warnings
    }

    /// Unless something converts it, objects lose any field that one of the versions in use lacks.
    pub fn check_unconverted(&self) -> Result<(), Error> {
        let is_in_use = |version: &&Value| version["served"] == true || version["storage"] == true;
        let in_use = Vec::from_iter(self.versions().filter(is_in_use));
        // Each is compared with the next, in a ring, which takes a field past all of them.
        for (source, target) in in_use.iter().zip(in_use.iter().cycle().skip(1)) {
            let [from, to] = [source, target].map(|version| &version["schema"]["openAPIV3Schema"]);
            if let Some(path) = first_dropped(from, to) {
                return Err(Error::Lossy {
                    name: self.name().to_owned(),
                    field: clip(&path, 253).to_owned(),
                    version: target["name"].as_str().unwrap_or_default().to_owned(),
                });
            }
        }
        Ok(())
    }

    /// Every name by which kubectl finds the kind.
    fn aliases(&self) -> impl Iterator<Item = &str> {
        let names = &self.0["spec"]["names"];
        let short_names = names["shortNames"].as_array().into_iter().flatten();
        let others = [&names["kind"], &names["plural"], &names["singular"]];
        short_names.chain(others).filter_map(Value::as_str)
    }

    fn check(&self) -> Result<(), Problem> {
        let object = &self.0;
        if object["apiVersion"] != API_VERSION || object["kind"] != KIND {
            return Err(Problem::NotCrd);
        }
        self.check_trust()?;
        check_fields(object, "", &FIELDS)?;
        check_fields(&object["metadata"], "metadata.", &METADATA_FIELDS)?;
        check_fields(&object["spec"], "spec.", &SPEC_FIELDS)?;
        self.check_values().map_err(Problem::Field)?;
        if self.size() > LARGEST_CRD {
            return Err(Problem::TooLarge);
        }
        Ok(())
    }

    fn check_trust(&self) -> Result<(), Problem> {
        if self.group() == oarlock_api::GROUP {
            return Err(Problem::OwnGroup);
        }
        let conversion = &self.0["spec"]["conversion"];
        let is_none = |(field, value): (&String, &Value)| field == "strategy" && value == "None";
        let converts_nothing = conversion.as_object().map(|all| all.iter().all(is_none));
        if !converts_nothing.unwrap_or(conversion.is_null()) {
            return Err(Problem::Webhook);
        }
        let metadata = &self.0["metadata"];
        if metadata.get("ownerReferences").is_some() || metadata.get("finalizers").is_some() {
            return Err(Problem::Lifetime);
        }
        Ok(())
    }

    fn check_values(&self) -> Result<(), &'static str> {
        let require = |holds: bool, rule| holds.then_some(()).ok_or(rule);
        require(
            is_dns_subdomain(self.group()) && self.group().contains('.'),
            "spec.group must be a domain name in lower case, such as example.com",
        )?;
        require(
            is_dns_label(self.plural()),
            "spec.names.plural must be up to 63 lower-case letters, digits and `-`",
        )?;
        require(
            is_dns_label(&self.text("/spec/names/kind").to_ascii_lowercase()),
            "spec.names.kind must be up to 63 letters and digits",
        )?;
        require(
            self.name() == format!("{}.{}", self.plural(), self.group()),
            "metadata.name must be spec.names.plural, a dot, and spec.group",
        )?;
        require(
            matches!(self.text("/spec/scope"), "Namespaced" | "Cluster"),
            "spec.scope must be Namespaced or Cluster",
        )?;
        let metadata = &self.0["metadata"];
        require(
            is_text_map(&metadata["labels"]) && is_text_map(&metadata["annotations"]),
            "the values of labels and annotations must be text: put them in quotes",
        )?;
        require(
            self.versions().all(is_whole_version),
            "each of spec.versions needs a name such as v1, and schema.openAPIV3Schema",
        )?;
        let stored = self.versions().filter(|each| each["storage"] == true);
        require(
            stored.count() == 1,
            "exactly one of spec.versions must have `storage: true`",
        )
    }

    fn versions(&self) -> impl Iterator<Item = &Value> {
        self.0["spec"]["versions"].as_array().into_iter().flatten()
    }

    fn text(&self, pointer: &str) -> &str {
        let value = self.0.pointer(pointer);
        value.and_then(Value::as_str).unwrap_or_default()
    }
}

fn check_fields(object: &Value, prefix: &str, known: &[&str]) -> Result<(), Problem> {
    let mut fields = object.as_object().into_iter().flat_map(|all| all.keys());
    match fields.find(|field| !known.contains(&field.as_str())) {
        Some(field) => Err(Problem::UnknownField(format!(
            "{prefix}{}",
            clip(field, 64)
        ))),
        None => Ok(()),
    }
}

fn is_text_map(map: &Value) -> bool {
    match map {
        Value::Object(entries) => entries.values().all(Value::is_string),
        other => other.is_null(),
    }
}

fn is_whole_version(version: &Value) -> bool {
    version["name"].as_str().is_some_and(is_dns_label)
        && version["schema"]["openAPIV3Schema"].is_object()
}
