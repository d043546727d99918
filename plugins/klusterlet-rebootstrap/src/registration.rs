//! Whether a Klusterlet registers in the one way that this controller understands: with one hub,
//! through `bootstrap-hub-kubeconfig`, for a client certificate.
//!
//! The lists here name what is known to be harmless, so that whatever a later release adds is left
//! alone.

use serde_json::{Map, Value};

/// Fields of `spec` that do not decide where or how the agent registers.
const SPEC_FIELDS: &[&str] = &[
    "clusterName",
    "externalServerURLs",
    "hubApiServerHostAlias",
    "imagePullSpec",
    "namespace",
    "nodePlacement",
    "priorityClassName",
    "registrationImagePullSpec",
    "resourceRequirement",
    "workConfiguration",
    "workImagePullSpec",
];

/// The same, of `spec.registrationConfiguration`.
const REGISTRATION_FIELDS: &[&str] = &[
    "addOnKubeClientRegistrationDriver",
    "clientCertExpirationSeconds",
    "clusterAnnotations",
    "clusterClaimConfiguration",
    "clusterLabels",
    "kubeAPIBurst",
    "kubeAPIQPS",
];

const FEATURE_GATES: &[&str] = &[
    "AddonManagement",
    "ClusterClaim",
    "ClusterProperty",
    "NetworkPolicies",
    "V1beta1CSRAPICompatibility",
];

/// The path of the first setting in a Klusterlet's `spec` that this controller does not understand.
pub fn unknown_setting(spec: &Map<String, Value>) -> Option<String> {
    for (field, value) in spec {
        let unknown = match field.as_str() {
            "deployOption" => unknown_field(value, &["mode"]),
            "registrationConfiguration" => unknown_registration(value),
            _ if SPEC_FIELDS.contains(&field.as_str()) => None,
            _ => Some(String::new()),
        };
        if let Some(rest) = unknown {
            return Some(format!("spec.{field}{rest}"));
        }
    }
    None
}

// Each function below gives the rest of the path, from the value that it is given.

fn unknown_registration(configuration: &Value) -> Option<String> {
    let Some(fields) = configuration.as_object() else {
        return unknown_field(configuration, &[]);
    };
    for (field, value) in fields {
        let unknown = match field.as_str() {
            "bootstrapKubeConfigs" => unknown_variant(value, "type", "None", "localSecretsConfig"),
            "registrationDriver" => unknown_variant(value, "authType", "csr", "awsIrsa"),
            "featureGates" => unknown_gate(value),
            _ if REGISTRATION_FIELDS.contains(&field.as_str()) => None,
            _ => Some(String::new()),
        };
        if let Some(rest) = unknown {
            return Some(format!(".{field}{rest}"));
        }
    }
    None
}

/// For a union whose `tag` must be unset or `usual`. The operator then ignores the other variant's
/// field, `unused`.
fn unknown_variant(union: &Value, tag: &str, usual: &str, unused: &str) -> Option<String> {
    let variant = &union[tag];
    if is_unset(variant) || variant == usual {
        unknown_field(union, &[tag, unused])
    } else {
        Some(format!(".{tag}: {variant}"))
    }
}

fn unknown_gate(gates: &Value) -> Option<String> {
    let Some(gates) = gates.as_array() else {
        return unknown_field(gates, &[]);
    };
    for gate in gates {
        let feature = gate["feature"].as_str().unwrap_or_default();
        let is_off = is_unset(&gate["mode"]) || gate["mode"] == "Disable";
        let is_harmless = is_off || FEATURE_GATES.contains(&feature);
        if !is_harmless || unknown_field(gate, &["feature", "mode"]).is_some() {
            return Some(format!(": {feature}"));
        }
    }
    None
}

fn unknown_field(object: &Value, known: &[&str]) -> Option<String> {
    match object {
        Value::Null => None,
        Value::Object(fields) => {
            let unknown = fields
                .keys()
                .find(|field| !known.contains(&field.as_str()))?;
            Some(format!(".{unknown}"))
        }
        _ => Some(String::new()),
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value == ""
}
