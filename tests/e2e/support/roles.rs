//! Service accounts that have only the roles that `oarlock rbac` prints.
//!
//! They lack even the host's own permissions, whose rule for Events would hide a gap in a plugin's.

use super::audit::AuditLog;
use super::kind::CRDS;
use super::{
    Account, Cluster, Folder, Kind, Value, dist, ensure, eventually, json, name_of, stdout_of, text,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const CLUSTER_ROLES: Kind = Kind::new(RBAC, "ClusterRole", "clusterroles");
pub(super) const CLUSTER_ROLE_BINDINGS: Kind =
    Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub(super) const ROLES: Kind = Kind::new(RBAC, "Role", "roles");
pub(super) const ROLE_BINDINGS: Kind = Kind::new(RBAC, "RoleBinding", "rolebindings");
const KINDS: [Kind; 4] = [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS, ROLES, ROLE_BINDINGS];
const REVIEWS: Kind = Kind::new(
    "authorization.k8s.io/v1",
    "SubjectAccessReview",
    "subjectaccessreviews",
);

pub struct ServiceAccount {
    pub kubeconfig: PathBuf,
    pub audit_log: AuditLog,
}

impl ServiceAccount {
    /// Makes one with the roles for the Plugins in a folder, and writes its kubeconfig there.
    pub async fn for_plugins(cluster: &Cluster, folder: &Folder) -> Self {
        // The installation, its service account and their namespace share one unique name.
        let name = cluster.namespace().await;
        let account = Account::create(cluster, &name, &name).await;

        let objects = printed_roles(cluster, folder, &name).await;
        for object in &objects {
            create(cluster, object).await;
        }
        for role in objects.iter().filter(|object| object["rules"].is_array()) {
            wait_until_in_force(cluster, &account.user(), role).await;
        }

        Self {
            kubeconfig: folder.write("kubeconfig", account.kubeconfig().to_string()),
            audit_log: account.audit_log(),
        }
    }
}

/// The roles and their bindings.
async fn printed_roles(cluster: &Cluster, folder: &Folder, installation: &str) -> Vec<Value> {
    let mut crds = cluster.global(CRDS).list().await;
    for crd in &mut crds {
        crd["kind"] = json!(CRDS.name);
    }
    let crds = folder.write("crds", json!({"kind": "List", "items": crds}).to_string());

    let mut rbac = Command::new(dist("oarlock"));
    // With no controller manager, nothing aggregates.
    rbac.args(["rbac", "--bind"]);
    rbac.args(["--installation", installation, "-n", installation]);
    rbac.arg("-f").arg(folder.path()).arg("-f").arg(crds);
    if changes_owners(folder) {
        rbac.arg("--changes-owners");
    }
    serde_saphyr::from_multiple(&stdout_of(&mut rbac)).unwrap()
}

/// Whether `scripts/dist` gives `--changes-owners` for the module of one of these Plugins.
fn changes_owners(folder: &Folder) -> bool {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../plugins");
    fs::read_dir(folder.path()).unwrap().any(|entry| {
        let content = fs::read(entry.unwrap().path()).unwrap();
        let plugin: Value = serde_json::from_slice(&content).unwrap_or_default();
        let Some(module) = plugin["spec"]["module"]["file"].as_str() else {
            return false;
        };
        let crate_name = Path::new(module).file_stem().unwrap();
        crates.join(crate_name).join("changes-owners").exists()
    })
}

async fn create(cluster: &Cluster, object: &Value) {
    let kind = KINDS
        .into_iter()
        .find(|kind| object["kind"] == kind.name)
        .unwrap();
    let api = match object["metadata"]["namespace"].as_str() {
        Some(namespace) => cluster.api(kind, namespace),
        None => cluster.global(kind),
    };
    api.create(name_of(object), object.clone()).await;
}

/// The API server authorizes from a cache.
pub(super) async fn wait_until_in_force(cluster: &Cluster, user: &str, role: &Value) {
    let rule = &role["rules"][0];
    let resource = text(&rule["resources"][0]);
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "namespace": role["metadata"]["namespace"],
        "group": rule["apiGroups"][0],
        "resource": resource,
        "subresource": subresource,
        "name": rule["resourceNames"][0],
        "verb": rule["verbs"][0],
    });
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    eventually(async || {
        let review = cluster.global(REVIEWS).create("", review.clone()).await;
        ensure(
            review["status"]["allowed"] == true,
            format!("not allowed: {review}"),
        )
    })
    .await;
}
