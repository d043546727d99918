//! One test of webhooks for the modules harbour.py and harbour.ts, which must behave alike.

use crate::support::kind::CONFIG_MAPS;
use crate::support::*;
use std::path::Path;

const OLD_CANOES: Kind = Kind::new("harbour.example.com/v1", "Canoe", "canoes");
const CANOES: Kind = Kind::new("harbour.example.com/v2", "Canoe", "canoes");
/// The least integer that a float cannot hold.
pub const SERIAL: i64 = (1 << 53) + 1;

/// A host whose hooks and conversion the API server calls.
pub struct Harbour {
    _host: Host,
    cluster: Cluster,
    namespace: String,
}

/// What kubectl made of a write.
pub struct Answer {
    /// Null if the write failed.
    pub object: Value,
    /// Its warnings and errors.
    pub said: String,
}

impl Harbour {
    pub async fn open(module: &Path) -> Self {
        // A CRD that is left with no host to convert it would trouble the other tests' API server.
        let cluster = Cluster::private().await;
        let namespace = cluster.namespace().await;
        // The host's own namespace is never intercepted.
        let home = cluster.namespace().await;
        let config = json!({"longest": 9});
        let scratch = Folder::with(&[]);
        let mut inspect = oarlock("inspect");
        inspect.arg(module).args(["-o", "crds", "--config"]);
        let printed = stdout_of(inspect.arg(scratch.write("config", config.to_string())));
        let crds: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
        let of_canoes = |crd: &&Value| crd["spec"]["group"] == CANOES.group();
        let mut crd = crds.iter().find(of_canoes).unwrap().clone();
        // It names the chart's Service, which this cluster lacks.
        crd["spec"].as_object_mut().unwrap().remove("conversion");
        cluster.install_crd(&crd).await;
        let maps = cluster.api(CONFIG_MAPS, &namespace);
        let defaults = json!({"data": {"paint": "red"}});
        maps.create("defaults", defaults).await;

        let document = printed_plugin(module, config);
        let here = json!({"metadata": {"name": "harbour"}, "spec": {"namespaces": [namespace]}});
        let plugins = Folder::with(&[&merge(document, here)]);
        let flags = ["--webhook-bind-address=127.0.0.1:0", "--namespace", &home];
        let host = Host::spawn_with(cluster.kubeconfig(), plugins, flags);
        let harbour = Self {
            _host: host,
            cluster,
            namespace,
        };
        harbour.wait_for_all_webhooks().await;
        harbour
    }

    /// The API server takes up each of the three in its own time.
    async fn wait_for_all_webhooks(&self) {
        eventually(async || {
            let Answer { object, said } = self.try_out(json!({"spec": {"size": 1}}));
            let is_defaulted = object["spec"] == json!({"size": 1, "paint": "red"});
            let is_warned = said.contains("Warning: create from 0 by skipper on trial");
            ensure(is_defaulted && is_warned, format!("{object}\n{said}"))
        })
        .await;
    }

    pub async fn check(&self) {
        let created = self.write(&["create"], json!({"spec": {"size": 4, "serial": SERIAL}}));
        assert_contains(&created.said, &["Warning: create from 0 by skipper\n"]);
        assert_eq!(
            created.object["spec"],
            json!({"size": 4, "paint": "red", "serial": SERIAL})
        );
        let canoes = self.cluster.api(CANOES, &self.namespace);
        assert_eq!(
            canoes.get("birch").await.unwrap()["spec"],
            json!({"length": 4, "paint": "red", "serial": SERIAL})
        );

        let resize = |size: u32| self.write(&["replace"], json!({"spec": {"size": size}}));
        assert_contains(
            &resize(10).said,
            &[
                "Warning: update from 4 by skipper\n",
                r#""measure.harbour.oarlock.dev" denied the request: 10 is too long"#,
            ],
        );
        assert_contains(
            &resize(0).said,
            &["failed calling webhook", "nothing to measure"],
        );

        // Here the mutating hook has nothing to change.
        let refit = json!({"spec": {"length": 5, "paint": "blue"}});
        canoes.patch("birch", refit).await;
        let old_canoes = self.cluster.api(OLD_CANOES, &self.namespace);
        assert_eq!(
            old_canoes.get("birch").await.unwrap()["spec"],
            json!({"size": 5, "paint": "blue", "serial": SERIAL})
        );
    }

    /// Creates a canoe in a dry run.
    pub fn try_out(&self, canoe: Value) -> Answer {
        let canoe = merge(canoe, json!({"metadata": {"name": "trial"}}));
        self.write(&["create", "--dry-run=server"], canoe)
    }

    /// Writes in the old version, which is neither stored nor the one that the hooks take.
    fn write(&self, command: &[&str], canoe: Value) -> Answer {
        let frame = json!({
            "apiVersion": OLD_CANOES.api_version,
            "kind": OLD_CANOES.name,
            "metadata": {"namespace": self.namespace, "name": "birch"},
        });
        let folder = Folder::with(&[]);
        let file = folder.write("canoe.json", merge(frame, canoe).to_string());
        let mut kubectl = self.cluster.kubectl();
        kubectl.args(command).arg("-f").arg(file);
        kubectl.args(["--validate=false", "-o", "json"]);
        kubectl.args(["--as=skipper", "--as-group=system:masters"]);
        let output = kubectl.output().unwrap();
        Answer {
            object: serde_json::from_slice(&output.stdout).unwrap_or_default(),
            said: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
