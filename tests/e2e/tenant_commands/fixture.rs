//! A host with tenants, and people who have different rights.

use crate::resources::installation::Installation;
use crate::support::kind::{EVENTS, SERVICE_ACCOUNTS};
use crate::support::*;
use std::path::{Path, PathBuf};
use std::process::Command;

const OARLOCK: &str = "oarlock.dev/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
pub const TENANT_PLUGINS: Kind = Kind::new(OARLOCK, "TenantPlugin", "tenantplugins");
const POLICIES: Kind = Kind::new(OARLOCK, "TenantPolicy", "tenantpolicies");
const ROLES: Kind = Kind::new(RBAC, "Role", "roles");
const BINDINGS: Kind = Kind::new(RBAC, "RoleBinding", "rolebindings");

pub struct Tenancy {
    pub installation: Installation,
    /// The tenant's namespace.
    pub team: String,
    pub plugins: Api,
    _host: Host,
}

/// Runs commands with one kubeconfig, in a folder of their own.
pub struct Person {
    pub folder: Folder,
    kubeconfig: PathBuf,
}

impl Tenancy {
    /// No TenantPolicy selects its namespace yet.
    pub async fn new() -> Self {
        let installation = Installation::on(Cluster::private().await).await;
        let cluster = &installation.cluster;
        cluster.install_tenant_crds().await;
        let team = cluster.namespace().await;
        let mut run = oarlock("run");
        run.args(["--tenants", "--plugin-dir"]);
        run.arg(installation.modules.path());
        run.args(["--log-format=json", "--namespace", &installation.name]);
        run.args(["--leader-elect", "--leader-elect-lease-duration=5m"]);
        run.env("KUBECONFIG", cluster.kubeconfig());
        Self {
            _host: Host::spawn_command(&mut run, Folder::with(&[])),
            plugins: cluster.api(TENANT_PLUGINS, &team),
            team,
            installation,
        }
    }

    pub fn api(&self, kind: Kind) -> Api {
        self.installation.cluster.api(kind, &self.team)
    }

    pub async fn admit(&self, limits: Value) {
        let spec = json!({
            "namespaces": [self.team],
            "maxPlugins": 5,
            "modules": {"files": ["*"], "compileTime": "120s"},
            "limits": limits,
        });
        let policies = self.installation.cluster.global(POLICIES);
        policies.apply("teams", json!({"spec": spec})).await;
    }

    pub fn administrator(&self) -> Person {
        Person::with_kubeconfig(self.installation.cluster.kubeconfig())
    }

    /// One whose context has the tenant's namespace, where they may edit TenantPlugins and have
    /// these default roles. Nothing aggregates here, so each is bound by its part.
    pub async fn person(&self, name: &str, roles: &[&str]) -> Person {
        self.api(SERVICE_ACCOUNTS).create(name, json!({})).await;
        for role in roles {
            let part = format!("system:aggregate-to-{role}");
            self.bind(name, "ClusterRole", &part).await;
        }
        // The chart adds these to the default roles.
        let rules = [
            TENANT_PLUGINS.rule(&["get", "list", "patch"]),
            EVENTS.rule(&["create", "patch"]),
        ];
        self.api(ROLES).create(name, json!({"rules": rules})).await;
        self.bind(name, "Role", name).await;

        let cluster = &self.installation.cluster;
        let arguments = ["create", "token", name, "-n", &self.team];
        let token = stdout_of(cluster.kubectl().args(arguments));
        let mut config = read_yaml(cluster.kubeconfig());
        config["users"][0]["user"] = json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = json!(self.team);
        let folder = Folder::with(&[]);
        Person {
            kubeconfig: folder.write("kubeconfig", config.to_string()),
            folder,
        }
    }

    async fn bind(&self, account: &str, kind: &str, role: &str) {
        let binding = json!({
            "roleRef": {"apiGroup": ROLES.group(), "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.team}],
        });
        let name = format!("{account}-{}", role.replace(':', "-"));
        self.api(BINDINGS).create(&name, binding).await;
    }
}

impl Person {
    pub fn with_kubeconfig(path: &Path) -> Self {
        Self {
            folder: Folder::with(&[]),
            kubeconfig: path.to_owned(),
        }
    }

    /// The exit code, and all that was printed.
    fn try_run(&self, line: &str) -> (Option<i32>, String) {
        let mut command = Command::new(dist("oarlock"));
        command
            .args(line.split(' '))
            .current_dir(self.folder.path());
        command.env("KUBECONFIG", &self.kubeconfig);
        command.env("OARLOCK_CACHE_DIR", COMPILE_CACHE);
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code(), printed)
    }

    /// Runs `oarlock` with the words of a line. It must exit with that code, and print those parts.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32, parts: &[&str]) -> String {
        let (actual, printed) = self.try_run(line);
        assert_eq!(actual, Some(code), "oarlock {line}: {printed}");
        assert_contains(&printed, parts);
        printed
    }

    /// Repeats a command until it succeeds, and prints all those parts.
    pub async fn sees(&self, line: &str, parts: &[&str]) -> String {
        eventually(async || {
            let (code, printed) = self.try_run(line);
            let has_all = parts.iter().all(|part| printed.contains(part));
            ensure(code == Some(0) && has_all, format!("{parts:?}: {printed}"))?;
            Ok(printed)
        })
        .await
    }

    pub fn apply(&self, yaml: &str) {
        let file = self.folder.write("applied.yaml", yaml);
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", &self.kubeconfig);
        kubectl.env("KUBECACHEDIR", self.folder.path().join("cache"));
        stdout_of(kubectl.args(["apply", "-f"]).arg(file));
    }
}
