//! Kills the host at every host-call boundary of a scenario.
//!
//! A call that changes nothing outside the host has the same state on both of its sides. So it is
//! enough to kill the host right after each call that does: a write to the API server or etcd, an
//! Event, or an HTTP request that is no read.

use super::{Cluster, Folder, Host, Value, ensure, eventually, json, line, merge, name_of};
use futures::future::join_all;
use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

/// A scenario spends most of its time waiting.
const AT_ONCE: usize = 3;
const SIGKILL: i32 = 9;
/// Fields that differ between two undisturbed runs.
const VOLATILE: [&str; 7] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "lastTransitionTime",
    "podIP",
    "podIPs",
];

/// One run of a scenario.
pub struct Run {
    crash_after: usize,
    has_crashed: Cell<bool>,
}

/// How a [`Run`] ended.
struct Ending {
    crash_after: usize,
    has_crashed: bool,
    state: Value,
}

/// Runs a fresh scenario with a crash after the first write, after the second, and so on, until one
/// ends undisturbed. All must give the same end state as that one.
pub async fn assert_every_crash_ends_alike(
    least_writes: usize,
    scenario: impl AsyncFn(&Run) -> Value,
) {
    let mut endings: Vec<Ending> = Vec::new();
    while endings.iter().all(|ending| ending.has_crashed) {
        let next = endings.len() + 1;
        let batch = (next..next + AT_ONCE).map(|crash_after| run_once(&scenario, crash_after));
        endings.extend(join_all(batch).await);
    }
    let writes = endings
        .iter()
        .position(|ending| !ending.has_crashed)
        .unwrap();
    println!("the host was killed after each of {writes} writes");
    assert!(
        writes >= least_writes,
        "the scenario made only {writes} writes"
    );
    let expected = &endings[writes].state;
    for Ending {
        crash_after, state, ..
    } in &endings
    {
        assert!(
            state == expected,
            "a crash after write {crash_after} gives {state:#}\nand none gives {expected:#}"
        );
    }
}

async fn run_once(scenario: &impl AsyncFn(&Run) -> Value, crash_after: usize) -> Ending {
    let run = Run {
        crash_after,
        has_crashed: Cell::new(false),
    };
    let state = scenario(&run).await;
    Ending {
        crash_after,
        has_crashed: run.has_crashed.get(),
        state,
    }
}

impl Run {
    /// Keeps a host running until `flow` has ended and the host has seen every object. The
    /// controller is the last Plugin.
    pub async fn during(
        &self,
        cluster: &Cluster,
        plugins: &[&Value],
        arguments: &[String],
        flow: impl Future,
    ) {
        // With no least duration, a probation is one pass over all objects.
        let (controller, others) = plugins.split_last().unwrap();
        let controller = merge(
            (*controller).clone(),
            json!({"spec": {"rollout": {"probation": "0s"}}}),
        );
        let plugins = [others, &[&controller]].concat();
        let mut first = spawn(cluster, &plugins, arguments, Some(self.crash_after));
        let mut flow = std::pin::pin!(flow);
        let crash = eventually(async || ensure(first.log.has_ended(), "the scenario is stuck"));
        let has_flow_ended = tokio::select! {
            _ = &mut flow => true,
            () = crash => false,
        };
        if has_flow_ended {
            // It may yet crash as it drains. Until it is waited for, it can be signalled even then.
            first.terminate();
        }
        let status = first.exit_status().await;
        if has_flow_ended && status.success() {
            return;
        }
        assert_eq!(status.signal(), Some(SIGKILL));
        self.has_crashed.set(true);

        let mut second = spawn(cluster, &plugins, arguments, None);
        if !has_flow_ended {
            flow.await;
        }
        second
            .log
            .wait_for(&line("probation is over").plugin(name_of(&controller)))
            .await;
        second.terminate();
        assert!(second.exit_status().await.success());
        assert_eq!(second.log.all(&line("call denied")), [Value::Null; 0]);
    }
}

/// Runs `flow` while each host is killed after its first write, and another takes its place. Gives
/// the number killed.
pub async fn kill_after_every_write(cluster: &Cluster, plugin: &Value, flow: impl Future) -> usize {
    let mut flow = std::pin::pin!(flow);
    let mut killed = 0;
    loop {
        let mut host = spawn(cluster, &[plugin], &[], Some(1));
        tokio::select! {
            _ = &mut flow => return killed,
            status = host.exit_status() => assert_eq!(status.signal(), Some(SIGKILL)),
        }
        killed += 1;
    }
}

fn spawn(
    cluster: &Cluster,
    plugins: &[&Value],
    arguments: &[String],
    crash_after: Option<usize>,
) -> Host {
    let folder = Folder::with(plugins);
    let mut command = Host::command(cluster.kubeconfig(), &folder);
    command.args(arguments);
    if let Some(writes) = crash_after {
        command = with_crashing_host(&command, writes);
    }
    Host::spawn_command(&mut command, folder)
}

/// The same command line, for the host that kills itself.
fn with_crashing_host(ordinary: &Command, writes: usize) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crashing-host"));
    command.args(ordinary.get_args());
    for (name, value) in ordinary.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.stdin(Stdio::null());
    command.env("CRASH_AFTER_WRITES", writes.to_string());
    command
}

/// Makes the states of two runs comparable: it blanks these names, and the values of volatile and
/// of `random` fields.
pub fn comparable(mut state: Value, names: &[&str], random: &[&str]) -> Value {
    blank(&mut state, &[&VOLATILE, random].concat());
    let mut text = state.to_string();
    for name in names {
        text = text.replace(name, "*");
    }
    serde_json::from_str(&text).unwrap()
}

fn blank(value: &mut Value, volatile: &[&str]) {
    match value {
        Value::Array(items) => {
            for item in items {
                blank(item, volatile);
            }
        }
        Value::Object(fields) => {
            fields.remove("managedFields");
            if let Some(Value::Array(owners)) = fields.get_mut("ownerReferences") {
                owners.sort_by_key(|owner| owner["name"].to_string());
            }
            for (name, field) in fields {
                if volatile.contains(&name.as_str()) {
                    *field = json!("*");
                } else {
                    blank(field, volatile);
                }
            }
        }
        _ => {}
    }
}
