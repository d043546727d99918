//! Service accounts with roles that a test writes itself.

use super::audit::AuditLog;
use super::kind::SERVICE_ACCOUNTS;
use super::roles::{CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, ROLES, wait_until_in_force};
use super::{Cluster, Value, json, read_yaml, stdout_of};

pub struct Account<'a> {
    cluster: &'a Cluster,
    namespace: String,
    name: String,
}

impl<'a> Account<'a> {
    pub async fn create(cluster: &'a Cluster, namespace: &str, name: &str) -> Self {
        let accounts = cluster.api(SERVICE_ACCOUNTS, namespace);
        accounts.create(name, json!({})).await;
        Self {
            cluster,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }

    /// For `spec.serviceAccount`.
    pub fn reference(&self) -> Value {
        json!({"namespace": self.namespace, "name": self.name})
    }

    /// Replaces its role in a namespace, and waits until the first rule is in force.
    pub async fn allow_in(&self, namespace: &str, rules: &[Value]) {
        let roles = self.cluster.api(ROLES, namespace);
        let role = roles.apply(&self.name, json!({"rules": rules})).await;
        let bindings = self.cluster.api(ROLE_BINDINGS, namespace);
        bindings
            .apply(&self.name, self.binding("Role", &self.name))
            .await;
        wait_until_in_force(self.cluster, &self.user(), &role).await;
    }

    pub async fn revoke_in(&self, namespace: &str) {
        self.cluster
            .api(ROLE_BINDINGS, namespace)
            .delete(&self.name)
            .await;
    }

    pub async fn allow_everything(&self) {
        let name = format!("{}-{}", self.namespace, self.name);
        let binding = self.binding("ClusterRole", "cluster-admin");
        self.cluster
            .global(CLUSTER_ROLE_BINDINGS)
            .apply(&name, binding)
            .await;
        let role = json!({"rules": [SERVICE_ACCOUNTS.rule(&["delete"])]});
        wait_until_in_force(self.cluster, &self.user(), &role).await;
    }

    fn binding(&self, kind: &str, role: &str) -> Value {
        json!({
            "roleRef": {"apiGroup": ROLES.group(), "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name}],
        })
    }

    pub fn kubeconfig(&self) -> Value {
        let arguments = ["create", "token", &self.name, "-n", &self.namespace];
        let token = stdout_of(self.cluster.kubectl().args(arguments));
        let mut kubeconfig = read_yaml(self.cluster.kubeconfig());
        kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
        kubeconfig
    }

    pub fn audit_log(&self) -> AuditLog {
        self.cluster.audit_log(&self.user())
    }
}
