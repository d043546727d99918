//! `oarlock run --record` and `oarlock replay`.

use crate::capabilities::steps::{Keep, fill, from_bytes, read, reveal};
use crate::support::kind::{CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{self, Calls, Probe, WithOptions};
use crate::support::*;
use std::path::{Path, PathBuf};

struct Fixture {
    cluster: Cluster,
    namespace: String,
    recordings: Folder,
}

impl Fixture {
    async fn open() -> Self {
        let cluster = Cluster::shared().await;
        Self {
            namespace: cluster.namespace().await,
            cluster,
            recordings: Folder::with(&[]),
        }
    }

    fn probe(&self) -> Probe {
        Probe::new("probe", &self.namespace)
            .allow(CONFIG_MAPS.rule(&["get", "create"]))
            .allow(SECRETS.rule(&["get", "create"]))
    }

    async fn host(&self, plugin: &Value, flags: &[&str]) -> Host {
        let flags = [
            &["--record", self.recordings.path().to_str().unwrap()],
            flags,
        ]
        .concat();
        let host = Host::spawn_with(self.cluster.kubeconfig(), Folder::with(&[plugin]), flags);
        host.log.wait_for(&line("revision is running")).await;
        host
    }

    async fn reconcile(&self, name: &str, steps: &[Value]) {
        let scripted = crate::resources::installation::scripted(json!(steps));
        self.cluster
            .api(SERVICE_ACCOUNTS, &self.namespace)
            .create(name, scripted)
            .await;
    }

    async fn record(&self, host: &Host, name: &str, steps: &[Value]) -> PathBuf {
        self.reconcile(name, steps).await;
        text(
            &host
                .log
                .wait_for(&line("reconcile recorded").object(&self.namespace, name))
                .await["path"],
        )
        .into()
    }

    async fn refusal(&self, host: &Host, name: &str, steps: &[Value]) -> Value {
        self.reconcile(name, steps).await;
        host.log
            .wait_for(&line("reconcile not recorded").object(&self.namespace, name))
            .await["error"]
            .take()
    }

    fn files(&self) -> Vec<std::fs::DirEntry> {
        std::fs::read_dir(self.recordings.path())
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }
}

struct Replay {
    code: i32,
    /// Its output, or else its error.
    printed: String,
}

/// No cluster is in reach.
fn replay(recording: &Path, arguments: &[&str]) -> Replay {
    let output = oarlock("replay")
        .arg(recording)
        .args(arguments)
        .env("KUBECONFIG", "/nowhere")
        .output()
        .unwrap();
    let printed = if output.stdout.is_empty() {
        output.stderr
    } else {
        output.stdout
    };
    Replay {
        code: output.status.code().unwrap(),
        printed: String::from_utf8(printed).unwrap(),
    }
}

fn give_up() -> Value {
    json!({"failPermanently": "gave up"})
}

#[tokio::test]
async fn a_failure_replays_identically_and_a_fixed_build_gets_past_it() {
    let fixture = Fixture::open().await;
    let host = fixture.host(&fixture.probe(), &[]).await;
    let maps = Calls::new(CONFIG_MAPS, Some(&fixture.namespace));
    fixture.reconcile("fine", &[]).await;
    let recording = fixture
        .record(
            &host,
            "broken",
            &[
                json!("now"),
                json!({"random": 8}),
                maps.get("absent"),
                maps.create("stamp", json!({"unknownField": "$/replies"})),
                json!({"expect": ["$/build", "probe-build-2"]}),
                maps.get("later"),
            ],
        )
        .await;
    let diverging = fixture
        .record(
            &host,
            "by-build",
            &[json!("now"), maps.get("$/build"), give_up()],
        )
        .await;
    let logged = host.log.all(
        &Line::default()
            .with("source", "plugin")
            .object(&fixture.namespace, "broken"),
    );
    assert_eq!(
        host.log
            .count(&line("reconcile recorded").object(&fixture.namespace, "fine")),
        0
    );
    drop(host);

    let Replay { code, printed } = replay(&recording, &[]);
    assert_eq!(code, 0, "{printed}");
    assert_contains(
        &printed,
        &[
            "call   kube get configmaps",
            "-> NotFound",
            "backtrace:",
            "probe::step::Step",
            "is identical",
        ],
    );
    // The first two lines hold the time and the random bytes.
    for line in &logged[..4] {
        assert_contains(&printed, &[text(&line["message"])]);
    }
    assert_eq!(replay(&recording, &[]).printed, printed);
    let stored: Value = serde_json::from_slice(&std::fs::read(&recording).unwrap()).unwrap();
    for (fault, code) in [
        (json!({"message": "as another host words it"}), 0),
        (json!({"kind": "memory"}), 1),
    ] {
        let edited = merge(stored.clone(), json!({"ending": {"fault": fault}})).to_string();
        assert_eq!(
            replay(&fixture.recordings.write("edited.json", edited), &[]).code,
            code,
            "{fault}"
        );
    }

    let fixed = fixture.recordings.write("fixed.wasm", probe::module('2'));
    let fixed = ["--module", fixed.to_str().unwrap()];
    let Replay { code, printed } = replay(&recording, &fixed);
    assert_eq!(code, 1);
    assert_contains(&printed, &["/later", "gets past the recorded failure"]);

    let report: Value =
        serde_json::from_str(&replay(&diverging, &[&fixed[..], &["-o", "json"]].concat()).printed)
            .unwrap();
    let fork = &report["steps"].as_array().unwrap().last().unwrap()["diverged"];
    assert_eq!(report["verdict"], "diverged");
    assert_contains(&fork["call"].to_string(), &["probe-build-2"]);
    assert_contains(&fork["recorded"].to_string(), &["probe-build-1"]);
}

#[tokio::test]
async fn the_monotonic_clock_of_a_wasi_guest_replays_too() {
    let fixture = Fixture::open().await;
    let spec = json!({
        "namespaces": [fixture.namespace],
        "grants": {"kube": [SERVICE_ACCOUNTS.rule(&["get", "list", "watch"])]},
    });
    let host = fixture
        .host(
            &plugin("wasi", dist("test-guests/wasi-user.wasm"), spec),
            &["--record-all"],
        )
        .await;
    let recording = fixture.record(&host, "fine", &[]).await;
    let seen = host
        .log
        .wait_for(&Line::default().containing("message", "sleptNanoseconds"))
        .await;
    let Replay { code, printed } = replay(&recording, &[]);
    assert_eq!(code, 0, "{printed}");
    assert_contains(&printed, &[text(&seen["message"])]);
}

#[tokio::test]
async fn no_handle_or_secret_value_is_recorded_unless_the_flag_allows_it() {
    let fixture = Fixture::open().await;
    fixture
        .cluster
        .api(SECRETS, &fixture.namespace)
        .create("login", json!({"stringData": {"password": "canary"}}))
        .await;
    let secrets = Calls::new(SECRETS, Some(&fixture.namespace));
    let host = fixture.host(&fixture.probe(), &[]).await;
    let steps = [
        secrets.get("login"),
        read("login", "password"),
        from_bytes("$/build").keep("own"),
        secrets
            .create("copy", json!({"stringData": {"plain": "$/build"}}))
            .options(fill(&[("a", "password"), ("b", "own")])),
        give_up(),
    ];
    let recording = fixture.record(&host, "hidden", &steps).await;
    let stored = std::fs::read_to_string(&recording).unwrap();
    // Each as text and in base64.
    for value in ["canary", "Y2FuYXJ5", "probe-build", "cHJvYmUtYnVpbGQ"] {
        assert!(!stored.contains(value), "{value} is in {stored}");
    }
    assert_eq!(replay(&recording, &[]).code, 0);
    let generating = [
        json!({"random": 8}),
        from_bytes("a password made of those"),
        give_up(),
    ];
    assert_contains(
        text(&fixture.refusal(&host, "generated", &generating).await),
        &["random", "--record-secrets"],
    );

    let opening = [from_bytes("$/build").keep("own"), reveal("own"), give_up()];
    assert_contains(
        text(&fixture.refusal(&host, "opened", &opening).await),
        &["`reveal`", "--record-secrets"],
    );

    let revealing = fixture
        .probe()
        .allow(merge(SECRETS.rule(&["get"]), json!({"reveal": true})));
    host.swap(&revealing.clone().describe(json!({"version": "2"})))
        .await;
    let steps = [
        secrets.get("login"),
        json!({"failPermanently": "saw too much"}),
    ];
    assert_contains(
        text(&fixture.refusal(&host, "revealed", &steps).await),
        &["`reveal`", "--record-secrets"],
    );
    drop(host);
    let accounts = fixture.cluster.api(SERVICE_ACCOUNTS, &fixture.namespace);
    accounts.delete("revealed").await;
    let host = fixture.host(&revealing, &["--record-secrets"]).await;
    assert_contains(
        &std::fs::read_to_string(fixture.record(&host, "allowed", &steps).await).unwrap(),
        &["Y2FuYXJ5"],
    );
}

#[tokio::test]
async fn the_folder_stays_within_its_size_and_loses_only_its_oldest_recordings() {
    let fixture = Fixture::open().await;
    let theirs = fixture.recordings.write("notes.json", "");
    let kibibytes = probe::module('1').len() as u64 / 1024 + 300;
    let host = fixture
        .host(
            &fixture.probe(),
            &["--record-size", &format!("{kibibytes}Ki")],
        )
        .await;
    let mut recordings = Vec::new();
    for index in 0..8 {
        let failure = json!({"failPermanently": format!("failure {index}")});
        let padded = [failure, json!({"echo": "x".repeat(64 << 10)})];
        recordings.push(
            fixture
                .record(&host, &format!("object-{index}"), &padded)
                .await,
        );
    }
    assert!(
        fixture
            .files()
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
            <= kibibytes << 10
    );
    assert_eq!(
        Vec::from_iter(recordings.iter().map(|path| path.exists())),
        [[false; 4], [true; 4]].concat()
    );
    assert!(theirs.exists());
    assert_eq!(replay(&recordings[4], &[]).code, 0);
}

#[tokio::test]
async fn a_recording_that_cannot_be_replayed_is_refused_with_the_fix() {
    let fixture = Fixture::open().await;
    let host = fixture.host(&fixture.probe(), &[]).await;
    let whole =
        std::fs::read_to_string(fixture.record(&host, "broken", &[give_up()]).await).unwrap();
    let elsewhere = Folder::with(&[]);
    for (content, fix) in [
        (&whole[..whole.len() / 2], "not a whole recording"),
        (
            &whole.replace(r#""formatVersion":1"#, r#""formatVersion":2"#),
            "format version 2",
        ),
        (&whole, "pass --module"),
    ] {
        let Replay {
            code,
            printed: error,
        } = replay(&elsewhere.write("recording", content), &[]);
        assert_eq!(code, 2);
        assert_contains(&error, &[fix]);
    }
}
