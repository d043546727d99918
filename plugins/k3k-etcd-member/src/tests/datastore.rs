//! Which Clusters have no embedded etcd.

use super::*;

const DROP_INS: &str = "/opt/rancher/k3s/server/config.yaml.d/";
const EXTERNAL: &str = "cluster-init: false\ndatastore-endpoint: postgres://k3s:hunter2@db\n";

/// Server 0 is new, server 1 is terminating, and etcd does not answer.
fn world(spec: &Value) -> World {
    let world = World::new();
    world.secret("db", "config.yaml", EXTERNAL);
    world.secret(
        "plain",
        "config.yaml",
        "# datastore-endpoint: postgres://db\ndisable: [traefik]\n",
    );
    world.secret("reset", "config.yaml", "datastore-endpoint: ''\n");
    world.secret("broken", "config.yaml", "datastore-endpoint: [hunter2");
    world.secret("empty", "config.yaml", "");
    world.set(&clusters(), "my-demo", "spec", spec.clone());
    world.set_pod(0, "metadata.finalizers", json!([]));
    world.delete_pod(1);
    world
        .host
        .on_etcd(|_, _| Err(Failure::unavailable("connection refused")));
    world
}

fn mount(secret: &str, path: &str, fields: Value) -> Value {
    let mut mount = json!({"secretName": secret, "mountPath": path});
    mount
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    mount
}

fn mounting(secret: &str, path: &str, fields: Value) -> Value {
    json!({"secretMounts": [mount(secret, path, fields)]})
}

fn drop_in(secret: &str, name: &str) -> Value {
    mount(
        secret,
        &format!("{DROP_INS}{name}"),
        json!({"subPath": "config.yaml"}),
    )
}

fn renamed(path: &str) -> Value {
    json!({"items": [{"key": "config.yaml", "path": path}]})
}

fn variable_from(source: &str, name: &str, optional: bool) -> Value {
    let selector = json!({"name": name, "key": "config.yaml", "optional": optional});
    json!({"serverEnvs": [{"name": "K3S_DATASTORE_ENDPOINT", "valueFrom": {source: selector}}]})
}

#[test]
fn every_way_of_setting_an_endpoint_holds_no_pod() {
    for spec in [
        json!({"serverArgs": ["--datastore-endpoint=postgres://db"]}),
        json!({"serverArgs": ["--debug\t-datastore-endpoint", "postgres://db"]}),
        json!({"serverArgs": [r#""--datastore-endpoint=postgres://db""#]}),
        json!({"serverEnvs": [{"name": "K3S_DATASTORE_ENDPOINT", "value": "postgres://db"}]}),
        variable_from("secretKeyRef", "db", true),
        variable_from("configMapKeyRef", "db", false),
        mounting("db", DROP_INS, json!({})),
        mounting(
            "db",
            "/opt/rancher/k3s/init/config.yaml.d",
            json!({"role": "all"}),
        ),
        mounting("db", DROP_INS, renamed("db.YML")),
        mounting(
            "db",
            "/opt/rancher/k3s/server/config.yaml",
            json!({"subPath": "config.yaml"}),
        ),
        json!({
            "secretMounts": [
                drop_in("db", "2.yaml"),
                drop_in("reset", "1.yaml"),
                drop_in("plain", "3.yaml"),
            ],
        }),
        json!({
            "serverEnvs": [{"name": "K3S_CONFIG_FILE", "value": "/etc/own/config.yaml"}],
            "secretMounts": [mount("db", "/etc/own", json!({}))],
        }),
    ] {
        let world = world(&spec);
        assert_eq!(world.reconcile(), done(), "{spec}");
        assert_eq!(world.held(), Vec::<u8>::new(), "{spec}");
    }
}

#[test]
fn a_mount_or_a_setting_that_gives_k3s_no_endpoint_releases_nothing() {
    for spec in [
        json!({"serverArgs": ["--datastore-endpoint=postgres://db", r#"--datastore-endpoint="""#]}),
        json!({"serverArgs": ["--datastore-endpoint ''", "--debug"]}),
        json!({"serverEnvs": [{"name": "K3S_DATASTORE_ENDPOINT"}]}),
        variable_from("secretKeyRef", "empty", false),
        variable_from("secretKeyRef", "absent", true),
        variable_from("configMapKeyRef", "absent", true),
        mounting("plain", DROP_INS, json!({})),
        mounting("empty", DROP_INS, json!({})),
        mounting("broken", DROP_INS, json!({})),
        mounting("absent", DROP_INS, json!({})),
        mounting("db", DROP_INS, json!({"role": "agent"})),
        mounting("db", DROP_INS, renamed("db.txt")),
        mounting("db", DROP_INS, renamed("old/db.yaml")),
        mounting("db", "/etc/rancher/k3s/config.yaml.d", json!({})),
        json!({"secretMounts": [drop_in("reset", "2.yaml"), drop_in("db", "1.yaml")]}),
        json!({"serverArgs": ["--datastore-endpoint="], "secretMounts": [drop_in("db", "1.yaml")]}),
    ] {
        let world = world(&spec);
        assert_eq!(world.reconcile(), retry(10), "{spec}");
        assert_eq!(world.held(), [0, 1, 2], "{spec}");
        let output = format!(
            "{:?} {:?}",
            world.host.take_logs(),
            world.host.take_events()
        );
        assert!(!output.contains("hunter2"), "{output}");
    }
}

#[test]
fn only_an_etcd_ca_that_k3k_left_empty_means_no_etcd() {
    for (data, held) in [
        (
            json!({"serverCA": {"Content": "CA"}, "etcdServerCA": {"Content": ""}}),
            vec![],
        ),
        (json!({"serverCA": {"Content": "CA"}}), vec![0, 1, 2]),
        (
            json!({"serverCA": {"Content": ""}, "etcdServerCA": {"Content": ""}}),
            vec![0, 1, 2],
        ),
    ] {
        let world = world(&json!({}));
        world.secret("k3k-my-demo-bootstrap", "bootstrap", &data.to_string());
        world.reconcile().unwrap();
        assert_eq!(world.held(), held, "{data}");
    }
}

#[test]
fn servers_that_stay_on_etcd_despite_an_endpoint_still_lose_their_members() {
    let world = World::new();
    world.set(
        &clusters(),
        "my-demo",
        "spec.serverArgs",
        json!(["--datastore-endpoint=postgres://db"]),
    );
    world.delete_pod(1);
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), [0, 2]);
    assert_eq!(world.etcd_calls(), ["list", "list", "remove 1"]);
}

#[test]
fn etcd_is_not_dialled_for_an_external_datastore_whose_pods_were_never_held() {
    let world = World::new();
    world.set(
        &clusters(),
        "my-demo",
        "spec.serverArgs",
        json!(["--datastore-endpoint=postgres://db"]),
    );
    for ordinal in 0..3 {
        world.set_pod(ordinal, "metadata.finalizers", json!([]));
    }
    assert_eq!(world.reconcile(), done());
    assert_eq!(world.held(), Vec::<u8>::new());
    assert_eq!(world.etcd_calls(), [""; 0]);
}
