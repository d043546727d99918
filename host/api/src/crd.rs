//! The CustomResourceDefinitions, generated from the types.

use crate::{
    DNS_LABEL, GROUP, KIND, LITERAL_ISSUER, LITERAL_OWNER, LONGEST_TENANT_NAME, ONE_SOURCE, PLURAL,
    POLICY_KIND, POLICY_PLURAL, PluginSpec, PluginStatus, STEP_NEEDS_SHARE, STEPS_NEED_ROLLBACK,
    TENANT_KIND, TENANT_PLURAL, TenantPolicySpec, URL_NEEDS_DIGEST, structural,
};
use serde_json::{Value, json};

/// Deleting a CRD deletes all its objects, so these annotations tell tools not to prune it.
pub const AGAINST_PRUNING: [(&str, &str); 3] = [
    (
        "argocd.argoproj.io/sync-options",
        "Prune=false,Delete=false",
    ),
    ("helm.sh/resource-policy", "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

const DNS_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
/// The parts of a policy's patterns. Only the namespace can be filled in, and a tenant must have no
/// say in the host that a module is fetched from.
const HOST: &str = r"[-a-z0-9.*:\[\]]+";
const TENANTS_HOST: &str = r"([-a-z0-9.*:\[\]]|\{namespace\})+";
const PATH: &str = r"/([^{} ]|\{namespace\})*";

/// Those of Plugins, TenantPlugins and TenantPolicies, in this order.
pub fn definitions() -> [Value; 3] {
    [
        plugin_definition(KIND, PLURAL, "Cluster", plugin_schema()),
        plugin_definition(TENANT_KIND, TENANT_PLURAL, "Namespaced", tenant_schema()),
        policy_definition(),
    ]
}

fn definition(kind: &str, plural: &str, scope: &str, schema: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{GROUP}"),
            "annotations": Value::from_iter(AGAINST_PRUNING),
        },
        "spec": {
            "group": GROUP,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, "singular": kind.to_lowercase()},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn plugin_definition(kind: &str, plural: &str, scope: &str, schema: Value) -> Value {
    let mut crd = definition(kind, plural, scope, schema);
    let version = &mut crd["spec"]["versions"][0];
    version["subresources"] = json!({"status": {}});
    version["additionalPrinterColumns"] = printer_columns().into();
    crd
}

fn policy_definition() -> Value {
    let mut crd = definition(POLICY_KIND, POLICY_PLURAL, "Cluster", policy_schema());
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = json!([
        column("Namespaces", "string", ".spec.namespaces"),
        column("Selector", "string", ".spec.namespaceSelector"),
        column("Plugins", "integer", ".spec.maxPlugins"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]);
    crd
}

fn plugin_schema() -> Value {
    json!({
        "type": "object",
        "description": "A controller or a renderer that Oarlock runs.",
        "required": ["spec"],
        "properties": {
            "metadata": {
                "type": "object",
                "properties": {"name": {"type": "string", "pattern": DNS_LABEL}},
            },
            "spec": spec_schema(),
            "status": status_schema(),
        },
    })
}

fn tenant_schema() -> Value {
    let mut schema = plugin_schema();
    schema["description"] =
        "A plugin that is confined to its namespace, within what a TenantPolicy allows.".into();
    let name = &mut schema["properties"]["metadata"]["properties"]["name"];
    name["maxLength"] = LONGEST_TENANT_NAME.into();
    let spec = &mut schema["properties"]["spec"];
    spec["required"] = json!(["module", "serviceAccount"]);
    spec["properties"]["serviceAccount"]["required"] = json!(["name"]);
    bound_revisions(&mut schema["properties"]["status"]);
    schema
}

/// A tenant may be able to write its status, and a revision's name goes from there into requests and
/// into the report that each replica makes on all webhooks.
fn bound_revisions(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for (name, value) in keywords {
        if name == "revision" && value["type"] == "string" {
            value["pattern"] = "^[-0-9a-f]{0,64}$".into();
        } else {
            bound_revisions(value);
        }
    }
}

fn policy_schema() -> Value {
    let mut spec = structural::schema_for::<TenantPolicySpec>();
    spec["required"] = json!(["maxPlugins"]);
    let selects = "has(self.namespaces) || has(self.namespaceSelector)";
    let message = "give namespaces or namespaceSelector";
    spec["x-kubernetes-validations"] = json!([{"rule": selects, "message": message}]);

    let fields = &mut spec["properties"];
    fields["namespaces"]["items"]["pattern"] = DNS_LABEL.into();
    fields["namespaceSelector"]["pattern"] = "[a-zA-Z0-9]".into();
    fields["maxPlugins"]["maximum"] = u32::MAX.into();
    for list in ["http", "etcd", "clusters"] {
        fields[list]["items"]["pattern"] = format!("^https?://{TENANTS_HOST}({PATH})?$").into();
    }
    let modules = &mut fields["modules"]["properties"];
    add_signer_rules(&mut modules["signers"]);
    modules["urls"]["items"]["pattern"] = format!("^https?://{HOST}{PATH}$").into();
    let repository = r"([-a-z0-9._/*]|\{namespace\})+";
    modules["registries"]["items"]["pattern"] = format!("^(http://)?{HOST}/{repository}$").into();
    json!({
        "type": "object",
        "description": "Lets the TenantPlugins of some namespaces run, and sets their ceiling.",
        "required": ["spec"],
        "properties": {"spec": spec},
    })
}

fn status_schema() -> Value {
    let mut status = structural::schema_for::<PluginStatus>();
    // Tools that wait by kstatus' rules take an object with no status to be done.
    status["default"] = json!({"observedGeneration": -1});
    status
}

fn spec_schema() -> Value {
    let mut spec = structural::schema_for::<PluginSpec>();
    let fields = &mut spec["properties"];
    fields["namespaces"]["items"]["pattern"] = DNS_LABEL.into();
    // A server-side apply that empties a map makes a null of it, which would be refused. A default
    // would also do, but it would change every stored spec.
    for map in ["config", "grants", "limits", "rollout"] {
        fields[map]["nullable"] = true.into();
    }

    let account = &mut fields["serviceAccount"];
    account["required"] = json!(["namespace", "name"]);
    account["properties"]["namespace"]["pattern"] = DNS_LABEL.into();
    account["properties"]["name"]["pattern"] = DNS_SUBDOMAIN.into();
    account["properties"]["name"]["maxLength"] = 253.into();

    let has_one_source = "[has(self.file), has(self.oci), has(self.configMap), has(self.url)]\
                          .exists_one(given, given)";
    fields["module"]["x-kubernetes-validations"] = json!([
        {"rule": has_one_source, "message": ONE_SOURCE},
        {"rule": "!has(self.url) || has(self.sha256) && self.sha256 != 'any'", "message": URL_NEEDS_DIGEST},
    ]);
    add_signer_rules(&mut fields["module"]);

    let rollout = &mut fields["rollout"];
    let steps_have_fallback =
        "!has(self.steps) || size(self.steps) == 0 || !has(self.rollback) || self.rollback";
    rollout["x-kubernetes-validations"] =
        json!([{"rule": steps_have_fallback, "message": STEPS_NEED_ROLLBACK}]);
    let step = &mut rollout["properties"]["steps"]["items"];
    let has_share = "has(self.selector) || has(self.namespaces) || has(self.percent)";
    step["x-kubernetes-validations"] = json!([{"rule": has_share, "message": STEP_NEEDS_SHARE}]);
    step["properties"]["namespaces"]["items"]["pattern"] = DNS_LABEL.into();

    // Grants share their types with needs, and only a need can be optional.
    if let Value::Object(lists) = &mut fields["grants"]["properties"] {
        for list in lists.values_mut() {
            if let Value::Object(rule_fields) = &mut list["items"]["properties"] {
                rule_fields.remove("optional");
                let nested = rule_fields.get_mut("kube");
                let nested = nested.and_then(|list| list.pointer_mut("/items/properties"));
                if let Some(Value::Object(nested_fields)) = nested {
                    nested_fields.remove("optional");
                }
            }
        }
    }
    spec
}

/// For the schema of an object that has the fields of [`Signers`](crate::Signers).
fn add_signer_rules(signers: &mut Value) {
    // No wildcard, or one after `https://host/owner/`, or one before `@domain`.
    let has_literal_owner = "self.subject.matches('^[^*]*$|^([^*/]*/){4}|^[^/]*@[^*/@]*$')";
    signers["properties"]["identities"]["items"]["x-kubernetes-validations"] = json!([
        {"rule": "!self.issuer.contains('*')", "message": LITERAL_ISSUER},
        {"rule": has_literal_owner, "message": LITERAL_OWNER},
    ]);
}

fn printer_columns() -> Vec<Value> {
    vec![
        column("Ready", "string", &condition_path("Ready", "status")),
        column("Serving", "string", &condition_path("Serving", "status")),
        column("Reason", "string", &condition_path("Settled", "reason")),
        column("Settled", "string", &condition_path("Settled", "status")),
        column("Version", "string", ".status.running.version"),
        column("Failing", "integer", ".status.failingObjects"),
        column("Age", "date", ".metadata.creationTimestamp"),
        wide_column("Revision", ".status.running.revision"),
        wide_column("Message", &condition_path("Settled", "message")),
    ]
}

/// It has no priority, since the server drops one of 0. A server-side apply, such as Helm's, would
/// then conflict with an equal CRD.
fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

/// A column that only `-o wide` shows.
fn wide_column(name: &str, path: &str) -> Value {
    json!({"name": name, "type": "string", "jsonPath": path, "priority": 1})
}

fn condition_path(condition: &str, field: &str) -> String {
    format!(".status.conditions[?(@.type==\"{condition}\")].{field}")
}
