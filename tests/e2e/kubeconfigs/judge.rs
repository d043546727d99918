//! Runs kubectl and the host with the same files and environment.

use super::*;
use crate::support::gateway::without_proxies;
use crate::support::kind::CONFIG_MAPS;
use crate::support::openssl::OpenSsl;
use crate::support::probe::{Probe, Rig};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// A kubeconfig, and the environment in which it is read.
pub struct Form {
    content: Vec<u8>,
    variables: Vec<(&'static str, OsString)>,
    context: Option<&'static str>,
}

impl Form {
    pub fn text(content: impl Into<Vec<u8>>) -> Self {
        Self {
            content: content.into(),
            variables: Vec::new(),
            context: None,
        }
    }

    pub fn of(kubeconfig: &Value) -> Self {
        Self::text(kubeconfig.to_string())
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn context(mut self, name: &'static str) -> Self {
        self.context = Some(name);
        self
    }
}

/// The logins that the server saw, or what the client said of its failure.
pub type Verdict = Result<Vec<String>, String>;

pub struct Judge {
    pub cluster: Cluster,
    /// At first, its certificate is `server`, which `ca` has issued.
    pub front: Front,
    pub openssl: OpenSsl,
    /// The clients' home, and the folder of the kubeconfig.
    pub home: Folder,
    /// Where the clients run.
    plugins: Folder,
}

impl Judge {
    pub async fn new() -> Self {
        let cluster = Cluster::shared().await;
        let front = Front::before(&cluster).await;
        let openssl = OpenSsl::new();
        openssl.issue("ca", "ca", &[CA]);
        let names = format!("{LOOPBACK},IP:0.0.0.0,DNS:api.invalid,DNS:localhost");
        front.present(&openssl.issue("server", "ca", &[&names]));
        let rule = merge(
            CONFIG_MAPS.rule(&["finalize"]),
            json!({"finalizers": ["example.com/unused"]}),
        );
        let probe = Probe::new("probe", "kube-public").grant(rule);
        Self {
            cluster,
            front,
            openssl,
            home: Folder::with(&[]),
            plugins: Folder::with(&[&probe]),
        }
    }

    /// A kubeconfig for the front. These fields are laid over its cluster.
    pub fn kubeconfig(&self, cluster: Value, user: Value) -> Value {
        let usual = json!({
            "server": format!("https://{}", self.front.address),
            "certificate-authority": self.openssl.path("ca.crt"),
        });
        kubeconfig(merge(usual, cluster), user)
    }

    pub fn with_cluster(&self, fields: Value) -> Form {
        Form::of(&self.kubeconfig(fields, json!({"token": "t"})))
    }

    pub fn with_user(&self, user: Value) -> Form {
        Form::of(&self.kubeconfig(json!({}), user))
    }

    /// Writes a file below the home, with its folders.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        self.home.write(name, content)
    }

    pub async fn kubectl(&self, form: &Form) -> Verdict {
        let mut command = Command::new("kubectl");
        command.args(["get", "--namespace=kube-public", "configmaps"]);
        self.run(command, form).await
    }

    /// A command that looks at the same objects, and ends.
    pub async fn host(&self, form: &Form) -> Verdict {
        let mut command = Command::new(dist("oarlock"));
        command.args(["finalizers", "-f", "probe.json"]);
        self.run(command, form).await
    }

    /// Both must connect, and log in just so.
    pub async fn accepts(&self, name: &str, form: Form, login: &str) {
        let expected = Ok(vec![login.to_owned()]);
        assert_eq!(self.kubectl(&form).await, expected, "kubectl, {name}");
        assert_eq!(self.host(&form).await, expected, "the host, {name}");
    }

    /// Neither may connect, and the host must name this cause.
    pub async fn refuses(&self, name: &str, form: Form, cause: &str) {
        let verdict = self.kubectl(&form).await;
        assert!(verdict.is_err(), "kubectl accepts {name}");
        let verdict = self.host(&form).await;
        let has_cause = verdict.as_ref().is_err_and(|error| error.contains(cause));
        assert!(has_cause, "the host, {name}: {verdict:?}");
    }

    /// A host that keeps running, with a Lease.
    pub async fn start_host(&self, form: &Form) -> Rig {
        let namespace = self.cluster.namespace().await;
        let probe = Probe::new("probe", &namespace).allow(CONFIG_MAPS.rule(&["list"]));
        let folder = Folder::with(&[&probe]);
        let mut command = Host::command(&self.write("kubeconfig", &form.content), &folder);
        command.args(["--leader-elect", "--namespace", &namespace]);
        self.prepare(&mut command, form);
        let host = Host::spawn_command(&mut command, folder);
        host.log.wait_for(&line("revision is running")).await;
        Rig::new(self.cluster.another_client().await, namespace, probe, host)
    }

    async fn run(&self, mut command: Command, form: &Form) -> Verdict {
        command.env("KUBECONFIG", self.write("kubeconfig", &form.content));
        self.prepare(&mut command, form);
        self.front.take_logins();
        let mut command = tokio::process::Command::from(command);
        let output = command.output().await.unwrap();
        if output.status.success() {
            Ok(self.front.take_logins())
        } else {
            Err(String::from_utf8(output.stderr).unwrap())
        }
    }

    fn prepare(&self, command: &mut Command, form: &Form) {
        without_proxies(command)
            .env_remove("KUBERNETES_SERVICE_HOST")
            .env("HOME", self.home.path())
            .envs(form.variables.iter().cloned())
            .args(form.context.map(|name| format!("--context={name}")))
            .current_dir(self.plugins.path())
            .stdin(Stdio::null());
    }
}

/// Has the probe make a call that goes to the API server, and must succeed.
pub async fn call_the_server(rig: &Rig) {
    use crate::support::probe::WithOptions;
    let list = rig.calls(CONFIG_MAPS).list();
    rig.values([list.options(json!({"live": true}))]).await;
}
