//! Hosts whose service account has only the roles that `oarlock rbac` prints.
//!
//! They lack even the host's own permissions, whose rule for Events would hide a gap in a plugin's.

use super::kind::{CRDS, SERVICE_ACCOUNTS};
use super::{
    Cluster, Folder, Host, Kind, Value, dist, eventually, json, line, merge, name_of, stdout_of,
    text,
};
use std::path::{Path, PathBuf};
use std::process::Command;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const KINDS: [Kind; 4] = [
    Kind::new(RBAC, "ClusterRole", "clusterroles"),
    Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings"),
    Kind::new(RBAC, "Role", "roles"),
    Kind::new(RBAC, "RoleBinding", "rolebindings"),
];
const REVIEWS: Kind = Kind::new(
    "authorization.k8s.io/v1",
    "SubjectAccessReview",
    "subjectaccessreviews",
);

impl Host {
    /// As [`Host::start`], with the roles of these Plugins. A swap does not change the roles.
    pub async fn start_with_roles(cluster: &Cluster, plugins: &[&Value]) -> Self {
        let folder = Folder::with(plugins);
        let host = Self::spawn(&kubeconfig(cluster, &folder).await, folder);
        for plugin in plugins {
            host.log
                .wait_for(&line("revision is running").plugin(name_of(plugin)))
                .await;
        }
        host
    }

    /// This also finds a refusal that a plugin or the host got over.
    #[track_caller]
    pub fn assert_nothing_was_forbidden(&self) {
        assert!(
            !self.log.mentions("forbidden"),
            "the API server refused a request"
        );
    }
}

/// Makes a service account with the roles for the Plugins in a folder, and writes its kubeconfig there.
pub async fn kubeconfig(cluster: &Cluster, folder: &Folder) -> PathBuf {
    // The installation, its service account and their namespace share one unique name.
    let name = cluster.namespace().await;
    cluster
        .api(SERVICE_ACCOUNTS, &name)
        .create(&name, json!({}))
        .await;

    let crds = cluster.global(CRDS).list().await;
    let crds = Vec::from_iter(
        crds.into_iter()
            .map(|crd| merge(crd, json!({"kind": CRDS.name}))),
    );
    let crds = folder.write("crds", json!({"kind": "List", "items": crds}).to_string());
    let mut rbac = Command::new(dist("oarlock"));
    // With no controller manager, nothing aggregates.
    rbac.args(["rbac", "--bind", "--installation", &name, "-n", &name]);
    rbac.args(changes_owners(folder).then_some("--changes-owners"));
    let printed = stdout_of(rbac.arg("-f").arg(folder.path()).arg("-f").arg(crds));
    let objects: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    for object in &objects {
        let kind = *KINDS
            .iter()
            .find(|kind| object["kind"] == kind.name)
            .unwrap();
        let namespace = object["metadata"]["namespace"].as_str();
        let api = namespace.map_or_else(
            || cluster.global(kind),
            |namespace| cluster.api(kind, namespace),
        );
        api.create(name_of(object), object.clone()).await;
    }
    for role in objects.iter().filter(|object| object["rules"].is_array()) {
        wait_until_in_force(
            cluster,
            &format!("system:serviceaccount:{name}:{name}"),
            role,
        )
        .await;
    }

    let mut kubectl = Command::new("kubectl");
    let token = stdout_of(
        kubectl
            .arg("--kubeconfig")
            .arg(cluster.kubeconfig())
            .args(["create", "token", &name, "-n", &name]),
    );
    let mut kubeconfig: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(cluster.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    folder.write("kubeconfig", kubeconfig.to_string())
}

/// Whether `scripts/dist` makes the roles of one of these Plugins' modules with `--changes-owners`.
fn changes_owners(folder: &Folder) -> bool {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../plugins");
    std::fs::read_dir(folder.path()).unwrap().any(|file| {
        let plugin: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap())
            .unwrap_or_default();
        let module = plugin["spec"]["module"]["file"]
            .as_str()
            .and_then(|file| Path::new(file).file_stem());
        module.is_some_and(|name| crates.join(name).join("changes-owners").exists())
    })
}

/// The API server authorizes from a cache.
async fn wait_until_in_force(cluster: &Cluster, user: &str, role: &Value) {
    let rule = &role["rules"][0];
    let resource = text(&rule["resources"][0]);
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "namespace": role["metadata"]["namespace"],
        "group": rule["apiGroups"][0],
        "resource": resource,
        "subresource": subresource,
        "verb": rule["verbs"][0],
    });
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    eventually(async || {
        let review = cluster.global(REVIEWS).create("", review.clone()).await;
        if review["status"]["allowed"] == true {
            Ok(())
        } else {
            Err(format!("not allowed: {review}"))
        }
    })
    .await;
}
