//! What the chart gives the host in order to serve webhooks.

use super::*;

fn webhook_flags(objects: &[Value]) -> Vec<&str> {
    let arguments = pod_of(objects)["containers"][0]["args"].as_array().unwrap();
    let flags = arguments.iter().map(text);
    flags.filter(|flag| flag.starts_with("--webhook")).collect()
}

fn webhook_service(objects: &[Value]) -> Option<&Value> {
    let mut services = of_kind(objects, "Service").into_iter();
    services.find(|service| name_of(service).ends_with("-webhooks"))
}

/// The objects that a role names, each with its resource and its verbs.
fn named_in(objects: &[Value], kind: &str, name: &str) -> Value {
    let mut roles = of_kind(objects, kind).into_iter();
    let role = roles.find(|role| name_of(role) == name).unwrap();
    let mut named = json!({});
    for rule in role["rules"].as_array().unwrap() {
        for object in rule["resourceNames"].as_array().into_iter().flatten() {
            let key = format!("{}/{}", text(&rule["resources"][0]), text(object));
            named[key] = rule["verbs"].clone();
        }
    }
    named
}

#[test]
fn by_default_a_service_leads_to_the_hosts_port_and_the_host_may_keep_a_ca() {
    let objects = render(json!({})).unwrap();
    let flags = [
        "--webhook-bind-address=:9443",
        "--webhook-service=oarlock-webhooks",
    ];
    assert_eq!(webhook_flags(&objects), flags);

    let deployment = &of_kind(&objects, "Deployment")[0]["spec"];
    assert_eq!(deployment["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
    let service = &webhook_service(&objects).unwrap()["spec"];
    assert_eq!(service["selector"], deployment["selector"]["matchLabels"]);
    assert_eq!(service["ports"][0]["port"], 443);
    let target = json!({"name": service["ports"][0]["targetPort"], "containerPort": 9443});
    let ports = &pod_of(&objects)["containers"][0]["ports"];
    assert!(ports.as_array().unwrap().contains(&target), "{ports}");

    let named = json!({
        "leases/oarlock": ["update"],
        "leases/oarlock-webhooks": ["get", "list", "watch", "patch"],
        "secrets/oarlock-webhook-ca-oarlock": ["update"],
    });
    assert_eq!(named_in(&objects, "Role", "oarlock"), named);
}

#[test]
fn with_a_given_secret_the_host_may_change_none() {
    let objects = render(json!({"webhooks": {"secret": "0123"}})).unwrap();
    assert!(webhook_flags(&objects).contains(&"--webhook-secret=0123"));
    let named = json!({
        "leases/oarlock": ["update"],
        "leases/oarlock-webhooks": ["get", "list", "watch", "patch"],
    });
    assert_eq!(named_in(&objects, "Role", "oarlock"), named);
}

#[test]
fn switched_off_they_leave_no_flag_service_permission_or_opening() {
    let values = json!({"webhooks": {"enabled": false, "secret": "tls"}});
    let objects = render(values).unwrap();
    assert_eq!(webhook_flags(&objects), [""; 0]);
    assert_eq!(webhook_service(&objects), None);
    let named = json!({"leases/oarlock": ["update"]});
    assert_eq!(named_in(&objects, "Role", "oarlock"), named);
    let policy = of_kind(&objects, "NetworkPolicy")[0];
    let [only] = &policy["spec"]["ingress"].as_array().unwrap()[..] else {
        panic!("{policy}")
    };
    assert_eq!(only["ports"], json!([{"port": 8080, "protocol": "TCP"}]));
}

#[test]
fn the_longest_installation_names_get_services_of_their_own() {
    let services = ['a', 'b'].map(|last| {
        let name = format!("{}{last}", "o".repeat(62));
        let objects = render(json!({"fullnameOverride": name})).unwrap();
        let service = name_of(webhook_service(&objects).unwrap()).to_owned();
        let flag = format!("--webhook-service={service}");
        assert!(webhook_flags(&objects).contains(&flag.as_str()));
        assert!(service.len() <= 63, "{service}");
        service
    });
    assert_ne!(services[0], services[1]);
}

#[test]
fn a_converted_crd_is_printed_with_the_charts_service_however_long_the_name() {
    for length in [7, 54, 55, 63] {
        let name = "o".repeat(length);
        let objects = render(json!({"fullnameOverride": name})).unwrap();
        let service = webhook_service(&objects).unwrap();
        let namespace = text(&service["metadata"]["namespace"]);

        let mut command = oarlock("manifests");
        command.arg(dist("plugins/marina.wasm"));
        command.arg("-f").arg(dist("plugins/marina.yaml"));
        command.args(["--installation", &name, "--namespace", namespace]);
        let printed = documents(&stdout_of(&mut command));
        let conversion = &of_kind(&printed, CRDS.name)[0]["spec"]["conversion"];
        let expected = json!({"service": {
            "namespace": namespace,
            "name": name_of(service),
            "port": service["spec"]["ports"][0]["port"],
            "path": "/convert/marina/boats.marina.example.com",
        }});
        assert_eq!(conversion["webhook"]["clientConfig"], expected);
    }
}

#[test]
fn a_shipped_plugin_may_write_its_own_configurations_also_when_it_is_confined() {
    let verbs = json!(["create", "delete", "get", "list", "patch", "watch"]);
    let named = json!({
        "mutatingwebhookconfigurations/require-labels.plugins.oarlock.dev": verbs,
        "validatingwebhookconfigurations/require-labels.plugins.oarlock.dev": verbs,
    });
    for namespaces in [json!([]), json!(["shop"])] {
        let plugin = json!({"enabled": true, "namespaces": namespaces});
        let objects = render(json!({"plugins": {"require-labels": plugin}})).unwrap();
        let role = "oarlock-shipped-require-labels-host-global";
        assert_eq!(named_in(&objects, "ClusterRole", role), named);
    }
}
