//! A probe with rules for every interface, on a host that sends each `NAME.NAMESPACE.svc` to
//! 127.0.0.1.

use super::everything;
use crate::support::kind::{SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{DRIVER, OK, Probe, Rig};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

pub struct Fixture {
    pub rig: Rig,
    /// The object whose reconcile runs the scripts.
    pub driver: &'static str,
    /// Steps that precede each script, and must succeed.
    pub setup: Vec<Value>,
}

impl Fixture {
    /// The probe asks for everything, and is granted these rules.
    pub async fn granted(grants: Value) -> Self {
        Self::start(everything(), grants).await
    }

    /// Two probes: one held to these rules by its grants, and one by its needs.
    pub async fn on_both_sides(rules: Value) -> [Self; 2] {
        // All that is read from where a grant lets joined values be stored counts as joined.
        let mut grants = everything();
        grants["secrets"][0]["destinations"] = json!(["*/joined"]);
        [
            Self::granted(rules.clone()).await,
            Self::start(rules, grants).await,
        ]
    }

    async fn start(needs: Value, mut grants: Value) -> Self {
        for rule in grants
            .as_object_mut()
            .unwrap()
            .values_mut()
            .flat_map(|list| list.as_array_mut().unwrap())
        {
            rule.as_object_mut().unwrap().remove("optional");
        }
        let configure = |probe: Probe| {
            let probe = probe
                .describe(json!({"needs": needs}))
                .spec(json!({"grants": grants}));
            probe.allow(SERVICE_ACCOUNTS.rule(&["watch"]))
        };
        Self::with(SERVICE_ACCOUNTS, configure).await
    }

    pub async fn with(primary: Kind, configure: impl FnOnce(Probe) -> Probe) -> Self {
        let cluster = Cluster::shared().await;
        let namespace = cluster.namespace().await;
        let probe = configure(Probe::new("probe", &namespace));
        let host = Host::spawn_with(
            cluster.kubeconfig(),
            Folder::with(&[&probe]),
            ["--resolve", "*.*.svc=127.0.0.1"],
        );
        host.log.wait_for(&line("revision is running")).await;
        let rig = Rig {
            primaries: cluster.api(primary, &namespace),
            host,
            cluster,
            namespace,
            probe,
        };
        Self {
            rig,
            driver: DRIVER,
            setup: vec![],
        }
    }

    /// A URL that leads to a port of 127.0.0.1.
    pub fn url(&self, service: &str, port: u16, path: &str) -> String {
        format!("https://{service}.{}.svc:{port}{path}", self.rig.namespace)
    }

    pub async fn secret(&self, name: &str, values: &[(&str, &str)]) -> Value {
        let data: Value = values
            .iter()
            .map(|(key, value)| (*key, BASE64_STANDARD.encode(value)))
            .collect();
        self.rig
            .api(SECRETS)
            .create(name, json!({"data": data}))
            .await
    }

    /// Creates a Secret. Each later script has a handle for each of its keys.
    pub async fn provide(&mut self, name: &str, values: &[(&str, &str)]) {
        self.secret(name, values).await;
        self.setup
            .extend(values.iter().map(|(key, _)| super::read(name, key)));
    }

    pub async fn stored(&self, secret: &str, key: &str) -> String {
        let secret = self.rig.api(SECRETS).get(secret).await.unwrap();
        String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap()).unwrap()
    }

    /// Runs steps in one reconcile. Each reply is `{"ok": VALUE}` or `{"reason", "message"}`.
    pub async fn run(&self, steps: &[Value]) -> Vec<Value> {
        let script = [&self.setup, steps].concat();
        let wanted = self.rig.set_script(self.driver, &script).await;
        let lines = self.rig.host.log.wait_for_many(script.len(), &wanted).await;
        let parse = |line: &Value| serde_json::from_str::<Value>(text(&line["message"])).unwrap();
        let mut replies: Vec<Value> = lines[..script.len()].iter().map(parse).collect();
        for reply in replies.drain(..self.setup.len()) {
            assert!(reply["reason"].is_null(), "the setup failed: {reply}");
        }
        replies
    }

    /// Checks that each step is [`OK`] or fails for the given reason. Gives each value, or each
    /// failure's text.
    pub async fn expect<const N: usize>(&self, table: [(Value, &str); N]) -> [Value; N] {
        let replies = self.run(&table.clone().map(|(step, _)| step)).await;
        std::array::from_fn(|index| {
            let (step, expected) = &table[index];
            let reply = &replies[index];
            assert_eq!(
                reply["reason"].as_str().unwrap_or(OK),
                *expected,
                "step {index}, {step}, gave {reply}"
            );
            reply.get("ok").unwrap_or(&reply["message"]).clone()
        })
    }

    pub async fn values<const N: usize>(&self, steps: [Value; N]) -> [Value; N] {
        self.expect(steps.map(|step| (step, OK))).await
    }

    /// Repeats a step until it succeeds.
    pub async fn insist(&self, step: Value) -> Value {
        eventually(async || {
            let reply = self.run(std::slice::from_ref(&step)).await.remove(0);
            reply
                .get("ok")
                .cloned()
                .ok_or_else(|| format!("{step} gave {reply}"))
        })
        .await
    }
}
