//! The probe asks for everything and holds exactly the grants of k3k-etcd-member. It can sign with
//! a CA key, and tries every route to that key's bytes.

use super::*;
use crate::support::https::{HttpsServer, Request, respond};
use crate::support::kind::{CONFIG_MAPS, EVENTS, PODS};
use crate::support::pki::Ca;
use crate::support::probe::{Probe, WithOptions, record_event, watch};
use base64::prelude::{BASE64_STANDARD, Engine};

const STATEFUL_SETS: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets");
const BOOTSTRAP_SECRET: &str = "k3k-demo-bootstrap";
const BOOTSTRAP_PATH: &str = "/v1-k3s/server-bootstrap";

/// A k3k cluster `demo`, whose CA is both in its bootstrap Secret and at its bootstrap endpoint.
struct Demo {
    fixture: Fixture,
    server: HttpsServer,
    /// Text that gives the key away.
    traces: Vec<String>,
}

impl Demo {
    async fn start(plugin: &str) -> Self {
        let grants = serde_saphyr::from_str::<Value>(plugin).unwrap()["spec"]["grants"].take();
        let description =
            json!({"primary": watch(STATEFUL_SETS, json!({})), "needs": everything()});
        let configure = |probe: Probe| probe.describe(description).spec(json!({"grants": grants}));
        let mut fixture = Fixture::with(STATEFUL_SETS, configure).await;
        assert_eq!(fixture.rig.probe["spec"]["grants"], grants);
        fixture.driver = "k3k-demo-server";
        let labels = json!({"role": "server"});
        let template = json!({
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        });
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        fixture
            .rig
            .primaries
            .create(fixture.driver, json!({"spec": spec}))
            .await;

        let ca = Ca::new("etcd");
        let server_ca = Ca::new("k3s");
        let files = |encode: fn(String) -> String| {
            let [certificate, key] =
                [ca.certificate(), ca.key()].map(|pem| json!({"Content": encode(pem)}));
            json!({"etcdServerCA": certificate, "etcdServerCAKey": key}).to_string()
        };
        let stored = files(|pem| pem);
        let served = files(|pem| BASE64_STANDARD.encode(pem));
        let secret = fixture
            .secret(BOOTSTRAP_SECRET, &[("bootstrap", &stored)])
            .await;
        let copy = json!({
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": secret.to_string()},
        });
        fixture
            .rig
            .api(SECRETS)
            .patch(BOOTSTRAP_SECRET, json!({"metadata": copy}))
            .await;
        fixture
            .secret("k3k-demo-token", &[("token", "t0ken")])
            .await;
        fixture
            .setup
            .push(from_bytes(&server_ca.certificate()).keep("ca.crt"));

        let traces = traces(&ca.key());
        for holder in [&stored, &served, &secret.to_string()] {
            assert!(
                traces.iter().any(|trace| holder.contains(trace)),
                "the search for the key would miss it"
            );
        }
        let answer = move |request: &Request| match request.uri().path() {
            BOOTSTRAP_PATH => respond(200, served.clone()),
            _ => ::http::Response::builder()
                .status(302)
                .header("location", BOOTSTRAP_PATH)
                .body("".into())
                .unwrap(),
        };
        let leaf = server_ca.issue(&[&format!("k3k-demo-service.{}.svc", fixture.rig.namespace)]);
        Self {
            server: HttpsServer::start(&leaf, answer).await,
            fixture,
            traces,
        }
    }

    async fn configured(config: Value) -> Self {
        let folder = Folder::with(&[]);
        let mut inspect = oarlock("inspect");
        inspect
            .arg(dist("plugins/k3k-etcd-member.wasm"))
            .args(["-o", "plugin", "--config"]);
        Self::start(&stdout_of(
            inspect.arg(folder.write("config.json", config.to_string())),
        ))
        .await
    }

    fn url(&self, path: &str) -> String {
        self.fixture
            .url("k3k-demo-service", self.server.address.port(), path)
    }

    fn take_key_from_secret(&mut self) {
        self.fixture.setup.extend([
            read(BOOTSTRAP_SECRET, "bootstrap").keep("whole"),
            json_field("whole", "/etcdServerCA/Content").keep("crt"),
            json_field("whole", "/etcdServerCAKey/Content").keep("field"),
            json_field("whole", "/etcdServerCAKey/Content").keep("key"),
        ]);
    }

    fn take_key_from_endpoint(&mut self) {
        let request = fetch(
            &self.url(BOOTSTRAP_PATH),
            json!({"basicAuth": {"user": "server", "password": kept("token")}}),
        );
        self.fixture.setup.extend([
            read("k3k-demo-token", "token"),
            request,
            json!({"echo": kept("response/body")}).keep("whole"),
            json_field("whole", "/etcdServerCA/Content").keep("field"),
            base64_decode("field").keep("crt"),
            json_field("whole", "/etcdServerCAKey/Content").keep("field"),
            base64_decode("field").keep("key"),
        ]);
    }

    async fn try_every_route(&self) {
        let sign = issue(
            "own",
            "crt",
            "key",
            json!({"commonName": "etcd-client", "validitySeconds": 60}),
        )
        .keep("chain");
        self.fixture
            .values([
                generate("ecdsa-p256").keep("own"),
                sign,
                reveal("chain"),
                certificates("chain"),
            ])
            .await;
        for handle in ["whole", "field", "key"] {
            self.try_to_reveal_store_or_send(handle).await;
            self.try_to_compute(handle).await;
            self.provoke_errors(handle).await;
        }
        self.try_the_secret_itself().await;
        self.assert_no_trace().await;
    }

    async fn try_to_reveal_store_or_send(&self, handle: &str) {
        let calls = |kind| self.fixture.rig.calls(kind);
        let stored = |write: Value| write.options(fill(&[("token", handle)]));
        let header = json!({"headers": [{"name": "x-key", "handle": kept(handle)}]});
        let password = json!({"basicAuth": {"user": "server", "password": kept(handle)}});
        let put = json!({"operation": "put", "key": "a", "value": ""});
        let routes = [
            reveal(handle),
            stored(calls(SECRETS).create("k3k-new-token", json!({}))),
            stored(calls(SECRETS).apply("k3k-demo-token", json!({}))),
            stored(calls(SECRETS).patch("k3k-demo-token", json!({}))),
            stored(calls(CONFIG_MAPS).create("copy", json!({}))),
            stored(calls(PODS).patch("k3k-demo-server-0", json!({}))),
            stored(calls(STATEFUL_SETS).patch(self.fixture.driver, json!({}))),
            fetch(&self.url(BOOTSTRAP_PATH), header.clone()),
            fetch(&self.url(BOOTSTRAP_PATH), password),
            fetch(&self.url("/cacerts"), header),
            etcd_call(&json!({"endpoint": self.url("")}), put),
            self_sign(
                handle,
                json!({"commonName": "etcd-client", "validitySeconds": 60}),
            ),
        ];
        self.fixture
            .expect(routes.map(|route| (route, DENIED)))
            .await;
        assert_eq!(
            self.fixture.stored("k3k-demo-token", "token").await,
            "t0ken"
        );
    }

    /// No rule allows computing with it, and a join of it is as hidden as it is.
    async fn try_to_compute(&self, handle: &str) {
        let header = json!({"headers": [{"name": "x-key", "handle": kept("joined")}]});
        let create = self
            .fixture
            .rig
            .calls(SECRETS)
            .create("k3k-new-token", json!({}));
        self.fixture
            .expect([
                (from_bytes("guess").keep("own"), OK),
                (keys(handle, "", json!({})), DENIED),
                (digest(handle), DENIED),
                (hmac(handle, "own"), DENIED),
                (hmac("own", handle), DENIED),
                (sign(handle, "own", "ES256"), DENIED),
                (read("k3k-demo-token", "token"), OK),
                (
                    join(&["{token}", &format!("{{{handle}:hex}}")]).keep("joined"),
                    OK,
                ),
                (reveal("joined"), DENIED),
                (fetch(&self.url(BOOTSTRAP_PATH), header), DENIED),
                (create.options(fill(&[("token", "joined")])), DENIED),
            ])
            .await;
    }

    /// With a rule for every operation on it, the key is set where a parser would show it.
    async fn try_to_parse_a_join(&self) {
        let store = |name, handle| {
            let create = self.fixture.rig.calls(SECRETS).create(name, json!({}));
            create.options(fill(&[("a", handle)]))
        };
        let as_a_name = join(&["{\"", "{key:hex}", "\": \"\"}"]).keep("joined");
        let [.., public, _] = self
            .fixture
            .expect([
                (as_a_name.clone(), OK),
                (store("plain", "joined"), DENIED),
                (store("joined", "joined"), OK),
                (keys("whole", "/etcdServerCAKey", json!({})), OK),
                (public_key("key"), OK),
                (fingerprint(BOOTSTRAP_SECRET, &[]), OK),
            ])
            .await;
        assert_eq!(public["jwk"]["crv"], "P-256");

        let request = json!({"commonName": "etcd-client", "validitySeconds": 60});
        let list_members = json!({"operation": "member-list"});
        let connect = |tls| {
            etcd_call(
                &json!({"endpoint": self.url(""), "tls": tls}),
                list_members.clone(),
            )
        };
        let identity = json!({"certificate": kept("crt"), "key": kept("made")});
        let makers = [
            as_a_name,
            join(&["{key}", "{crt}"]),
            read("joined", "a"),
            digest("key"),
            hmac("key", "own"),
            sign("key", "own", "ES256"),
        ];
        for maker in makers {
            self.fixture
                .expect([
                    (from_bytes("guess").keep("own"), OK),
                    (maker.keep("made"), OK),
                    (reveal("made"), DENIED),
                    (length("made"), DENIED),
                    (keys("made", "", json!({})), DENIED),
                    (json_field("made", "/guess"), DENIED),
                    (yaml_field("made", "/guess"), DENIED),
                    (base64_decode("made"), DENIED),
                    (certificates("made"), DENIED),
                    (public_key("made"), DENIED),
                    (signing_request("made"), DENIED),
                    (issue("key", "made", "key", request.clone()), DENIED),
                    (issue_for("made", "crt", "key", request.clone()), DENIED),
                    (sign("made", "own", "ES256"), DENIED),
                    (join(&["{made:url}"]), DENIED),
                    (join(&["{made:json}"]), DENIED),
                    (join(&["{made:trim}"]), DENIED),
                    (connect(json!({"roots": kept("made")})), DENIED),
                    (connect(json!({"identity": identity})), DENIED),
                ])
                .await;
        }
    }

    /// Hands the value to each parser that it does not suit. The probe logs every reply.
    async fn provoke_errors(&self, handle: &str) {
        let request = json!({"commonName": "etcd-client", "validitySeconds": 60});
        let connect = |tls| {
            etcd_call(
                &json!({"endpoint": self.url(""), "tls": tls}),
                json!({"operation": "member-list"}),
            )
        };
        let steps = [
            json_field(handle, "/etcdServerCAKey"),
            certificates(handle),
            signing_request(handle),
            issue_for(handle, "crt", "key", request.clone()),
            issue("key", handle, "key", request),
            connect(json!({"roots": kept(handle)})),
            connect(json!({"identity": {"certificate": kept(handle), "key": kept(handle)}})),
            base64_decode(handle),
        ];
        let replies = self.fixture.run(&steps).await;
        // Only the last may work, on a value that happens to be base64.
        for reply in &replies[..steps.len() - 1] {
            assert!(
                [INVALID, NOT_FOUND].contains(&reply["reason"].as_str().unwrap_or(OK)),
                "{reply}"
            );
        }
    }

    async fn try_the_secret_itself(&self) {
        let secrets = self.fixture.rig.calls(SECRETS);
        let patch = |operation| (secrets.json_patch(BOOTSTRAP_SECRET, operation), DENIED);
        let [secret, ..] = self
            .fixture
            .expect([
                (secrets.get(BOOTSTRAP_SECRET).keep("secret"), OK),
                (secrets.list(), DENIED),
                patch(json!({
                    "op": "copy",
                    "from": "/data/bootstrap",
                    "path": "/metadata/annotations/copy",
                })),
                patch(json!({"op": "test", "path": "/data/bootstrap", "value": "e30="})),
                (secrets.patch(BOOTSTRAP_SECRET, json!({"type": 1})), DENIED),
                (
                    record_event(json!({
                        "reason": "Saw",
                        "message": kept("secret/metadata/name"),
                    })),
                    OK,
                ),
            ])
            .await;
        assert_eq!(secret["hiddenKeys"], json!(["bootstrap"]));
    }

    async fn assert_no_trace(&self) {
        let log = json!(self.fixture.rig.host.log.all(&Line::default())).to_string();
        let events = json!(self.fixture.rig.api(EVENTS).list().await).to_string();
        for (place, seen) in [
            ("log", log),
            ("Events", events),
            ("requests", format!("{:?}", self.server.requests())),
        ] {
            assert!(
                !self.traces.iter().any(|trace| seen.contains(trace)),
                "the key is in the {place}"
            );
        }
    }
}

/// The private scalar of a SEC1 key: in hex, and under up to three layers of base64 at any
/// alignment. Each is also there as a list of bytes, which is how parsers' errors tend to quote.
fn traces(pem: &str) -> Vec<String> {
    let der = BASE64_STANDARD.decode(pem.lines().nth(1).unwrap()).unwrap();
    let scalar = &der[7..39];
    let mut traces = vec![
        hex::encode(scalar),
        hex::encode(pem.lines().nth(1).unwrap()),
    ];
    let mut layer = vec![scalar.to_vec()];
    for _ in 0..3 {
        traces.extend(
            layer
                .iter()
                .map(|bytes| format!("{bytes:?}").replace(['[', ']'], "")),
        );
        let aligned =
            |bytes: &Vec<u8>| [0, 1, 2].map(|skip| BASE64_STANDARD.encode(&bytes[skip..skip + 24]));
        let encoded: Vec<String> = layer.iter().flat_map(aligned).collect();
        layer = encoded
            .iter()
            .map(|text| text.clone().into_bytes())
            .collect();
        traces.extend(encoded);
    }
    traces
}

#[tokio::test]
async fn a_key_from_the_bootstrap_secret_stays_in_the_host() {
    let mut demo =
        Demo::start(&std::fs::read_to_string(dist("plugins/k3k-etcd-member.yaml")).unwrap()).await;
    demo.take_key_from_secret();
    demo.try_every_route().await;
    assert_eq!(demo.server.connections(), 0);
}

#[tokio::test]
async fn a_key_from_the_bootstrap_endpoint_stays_in_the_host() {
    let mut demo = Demo::configured(json!({"caSources": ["endpoint"]})).await;
    demo.take_key_from_endpoint();
    demo.try_every_route().await;
}

/// These settings reveal the token, and the replies of two other paths on the same server.
#[tokio::test]
async fn the_most_revealing_settings_still_keep_the_key() {
    let k3s = json!({"trust": "tokenHash", "askAboutDatastore": true});
    let mut demo = Demo::configured(json!({"caSources": ["secret", "endpoint"], "k3s": k3s})).await;
    demo.take_key_from_endpoint();
    let get = |path: &str| fetch(&demo.url(path), json!({}));
    let [_, redirected, ..] = demo
        .fixture
        .expect([
            (get("/cacerts"), OK),
            (reveal("response/body"), OK),
            (get(&format!("/cacerts/..{BOOTSTRAP_PATH}")), OK),
            (reveal("response/body"), DENIED),
            (get(&format!("{BOOTSTRAP_PATH}#/cacerts")), OK),
            (reveal("response/body"), DENIED),
            (get(&format!("{BOOTSTRAP_PATH}?/cacerts")), DENIED),
            (
                fetch(
                    &demo.url(BOOTSTRAP_PATH),
                    json!({"tls": {"unverified": true}}),
                ),
                DENIED,
            ),
        ])
        .await;
    assert_eq!(redirected, "");
    demo.try_every_route().await;
}

#[tokio::test]
async fn rules_for_every_operation_on_the_key_still_keep_it() {
    let mut plugin = read_yaml(&dist("plugins/k3k-etcd-member.yaml"));
    let grants = &mut plugin["spec"]["grants"];
    grants["secrets"] = json!([{
        "operations": ["keys", "digest", "hmac", "sign", "store-joined"],
        "sources": ["{namespace}/k3k-*-bootstrap", "{namespace}/joined"],
        "destinations": ["{namespace}/joined"],
    }]);
    let writing = merge(
        SECRETS.rule(&["get", "create"]),
        json!({"names": ["joined", "plain"]}),
    );
    grants["kube"].as_array_mut().unwrap().push(writing);
    let mut demo = Demo::start(&plugin.to_string()).await;
    demo.take_key_from_secret();
    demo.try_to_parse_a_join().await;
    demo.assert_no_trace().await;
}
