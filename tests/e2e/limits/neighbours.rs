//! Many plugins that hang, beside one that works.

use super::handmade::{Guest, SLEEP};
use super::*;

const HUNG: usize = 100;

fn working(work: &str) -> Guest<'_> {
    Guest {
        work,
        ..Guest::default()
    }
}

impl Fixture {
    /// Adds Plugins named `PREFIX-0` and so on, and waits until they run.
    async fn add_many(&self, count: usize, prefix: &str, module: &[u8], limits: &Value) {
        for index in 0..count {
            self.add(&format!("{prefix}-{index}"), module, limits.clone());
        }
        let running = line("revision is running").containing("plugin", prefix);
        self.host.log.wait_for_many(count, &running).await;
    }

    async fn create_primaries(&self, count: usize) {
        for index in 0..count {
            self.primaries
                .create(&format!("object-{index}"), json!({}))
                .await;
        }
    }
}

#[tokio::test]
async fn a_hundred_controllers_that_hang_leave_room_whatever_their_limits() {
    let fixture = Fixture::start(|probe| probe).await;
    let sleeper = working(SLEEP).controller();
    let for_ever = json!({"timeout": "1h", "concurrency": 1000, "memory": "1Gi"});
    // Each is charged for its 10 MiB, and all of them for more than the host has.
    fixture.create_primaries(10).await;
    fixture.add_many(HUNG, "hung", &sleeper, &for_ever).await;
    let started = line("reconcile started").containing("plugin", "hung");
    fixture.host.log.wait_for_many(HUNG * 10, &started).await;
    for _ in 0..10 {
        fixture.assert_unharmed(256).await;
    }

    fixture.add("greedy", &sleeper, json!({"memory": "1025Mi"}));
    assert_contains(
        &fixture.refusal("greedy").await,
        &["limits.memory", "--guest-memory"],
    );
}

#[tokio::test]
async fn plugins_that_hang_on_much_memory_are_stopped_for_one_that_works() {
    let fixture = Fixture::start_with_flags(&["--guest-memory=256Mi"], |probe| probe).await;
    let fill = "(drop (memory.grow $first (i32.const 640))) \
        (memory.fill $first (i32.const 9000000) (i32.const 1) (i32.const 40000000))";
    let hoarder = working(&format!("{fill} {SLEEP}")).controller();
    // They ask for 4 GiB.
    fixture
        .add_many(20, "hoarder", &hoarder, &json!({"timeout": "1h"}))
        .await;
    fixture.create_primaries(4).await;
    let stopped = line("reconcile failed").containing("error", "--guest-memory is used up");
    fixture.host.log.wait_for_many(15, &stopped).await;
    for _ in 0..10 {
        fixture.assert_unharmed(512).await;
    }
}

#[tokio::test]
async fn renderers_that_hang_leave_room_for_one_that_works() {
    let renderers = json!({"render": [{"renderers": ["*"]}]});
    let fixture = Fixture::start(|probe| probe).await;
    let log = &fixture.host.log;
    let for_ever = json!({"timeout": "1h", "concurrency": 100});
    fixture
        .add_many(HUNG, "hangs", &working(SLEEP).renderer(), &for_ever)
        .await;
    fixture
        .add_many(1, "works", &Guest::default().renderer(), &json!({}))
        .await;

    // Each object's name is that of its renderer.
    let render = bulk("render", json!(["$/name", short("{}")]));
    let mut primaries = Vec::new();
    for caller in ["caller-0", "caller-1"] {
        let namespace = fixture.cluster.namespace().await;
        let probe = Probe::new(caller, &namespace)
            .allow_outside(renderers.clone())
            .config(json!({"onReconcile": [render]}))
            .spec(json!({"limits": {"concurrency": 64}}));
        fixture.host.swap(&probe).await;
        primaries.push(fixture.cluster.api(SERVICE_ACCOUNTS, &namespace));
    }
    for index in 0..HUNG {
        primaries[index % 2]
            .create(&format!("hangs-{index}"), json!({}))
            .await;
    }
    let about = |name| {
        Line::default()
            .with("source", "plugin")
            .containing("object", name)
    };
    log.wait_for_many(HUNG, &about("/hangs-")).await;

    primaries[0].create("works-0", json!({})).await;
    log.wait_for(&about("/works-0").containing("message", "format"))
        .await;
    let gave_up = about("/hangs-").containing("message", "exceeded its time limit");
    assert!(log.count(&gave_up) < HUNG, "it had to wait for the others");
    log.wait_for(&gave_up).await;
    fixture.assert_unharmed(256).await;
}
