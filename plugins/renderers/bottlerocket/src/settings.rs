//! The tables under `settings`.

use crate::limits;
use crate::spec::{self, Bottlerocket};
use etcdadm_input::{Input, RegistryMirror};
use etcdadm_render::{
    MIRRORED_REGISTRY, Result, base64, check, if_set, registry_host, without_unset,
};
use serde_json::{Map, Value, json};

type Table = Map<String, Value>;

pub fn all(input: &Input, spec: &Bottlerocket, bootstrap_data: &[u8]) -> Result<Value> {
    limits::kernel(spec)?;
    let ntp = input
        .ntp
        .as_ref()
        .filter(|ntp| ntp.enabled == Some(true) && !ntp.servers.is_empty());
    let (sysctl, parameters) = (
        &spec.kernel.sysctl_settings,
        &spec.boot.boot_kernel_parameters,
    );
    let mirror = input.registry_mirror.clone().unwrap_or_default();
    Ok(without_unset(json!({
        "host-containers": host_containers(input, spec, bootstrap_data)?,
        "bootstrap-containers": if_any(bootstrap_containers(spec)?),
        "kubernetes": without_unset(json!({
            "cluster-domain": "cluster.local",
            "standalone-mode": true,
            "authentication-mode": "tls",
            "server-tls-bootstrap": false,
            "pod-infra-container-image": spec.pause_image,
        })),
        "network": network(input)?,
        "container-registry": if_any(container_registry(&mirror)?),
        "pki": if_any(pki(input, &mirror)?),
        "ntp": ntp.map(|ntp| json!({"time-servers": ntp.servers})),
        "kernel": (!sysctl.is_empty()).then(|| json!({"sysctl": sysctl})),
        "boot": (!parameters.is_empty()).then(|| json!({"reboot-to-reconcile": true, "kernel-parameters": parameters})),
    })))
}

fn if_any(table: Table) -> Option<Table> {
    Some(table).filter(|table| !table.is_empty())
}

/// Adds a table under a name of the user's.
fn add(tables: &mut Table, name: &str, table: Value, path: &str) -> Result<()> {
    let is_new = tables
        .insert(limits::name(name, path)?.into(), table)
        .is_none();
    check::ensure(is_new, path, "is already in use: choose another name")
}

fn host_containers(input: &Input, spec: &Bottlerocket, bootstrap_data: &[u8]) -> Result<Table> {
    let container = |superpowered: bool, source: &str, user_data: &str| {
        without_unset(
            json!({"enabled": true, "superpowered": superpowered, "source": source, "user-data": user_data}),
        )
    };
    let mut tables = Table::new();
    tables.insert(
        "admin".into(),
        container(true, &spec.admin_image, &admin_data(input)),
    );
    tables.insert(
        "kubeadm-bootstrap".into(),
        container(true, &spec.bootstrap_image, &base64(bootstrap_data)),
    );
    if let Some(image) = if_set(&spec.control_image) {
        tables.insert("control".into(), container(false, image, ""));
    }
    for (index, custom) in spec.custom_host_containers.iter().enumerate() {
        let at = format!("{}/customHostContainers/{index}", spec::PATH);
        let user_data = limits::user_data(&custom.user_data, &format!("{at}/userData"))?;
        let table = container(custom.superpowered, &custom.image, &user_data);
        add(&mut tables, &custom.name, table, &format!("{at}/name"))?;
    }
    Ok(tables)
}

fn admin_data(input: &Input) -> String {
    let keys: Vec<_> = input
        .users
        .iter()
        .flat_map(|user| &user.ssh_authorized_keys)
        .collect();
    if keys.is_empty() {
        return String::new();
    }
    // This layout makes the base64 equal to the upstream provider's.
    base64(format!(
        "\n{{\n\t\"ssh\": {{\n\t\t\"authorized-keys\": {}\n\t}}\n}}",
        json!(keys)
    ))
}

fn bootstrap_containers(spec: &Bottlerocket) -> Result<Table> {
    let mut tables = Table::new();
    for (index, custom) in spec.custom_bootstrap_containers.iter().enumerate() {
        let at = format!("{}/customBootstrapContainers/{index}", spec::PATH);
        let table = without_unset(json!({
            "essential": custom.essential,
            "mode": custom.mode,
            "source": custom.image,
            "user-data": limits::user_data(&custom.user_data, &format!("{at}/userData"))?,
        }));
        add(&mut tables, &custom.name, table, &format!("{at}/name"))?;
    }
    Ok(tables)
}

fn network(input: &Input) -> Result<Value> {
    let mut table = json!({"hostname": limits::hostname(&input.hostname)?});
    if let Some(proxy) = input
        .proxy
        .as_ref()
        .filter(|proxy| !proxy.https_proxy.is_empty())
    {
        check::proxy(proxy)?;
        table["https-proxy"] = json!(proxy.https_proxy);
        table["no-proxy"] = json!(proxy.no_proxy);
    }
    Ok(table)
}

fn container_registry(mirror: &RegistryMirror) -> Result<Table> {
    let mut table = Table::new();
    let endpoint = if_set(&mirror.endpoint).map(check::endpoint).transpose()?;
    if let Some(endpoint) = endpoint {
        table.insert(
            "mirrors".into(),
            json!({MIRRORED_REGISTRY: [format!("https://{endpoint}")]}),
        );
    }
    let login = mirror
        .credentials
        .as_ref()
        .filter(|login| !login.username.is_empty() && !login.password.is_empty());
    if let Some(login) = login {
        let entry = |registry| json!({"registry": registry, "username": login.username, "password": login.password});
        let mut registries = vec![MIRRORED_REGISTRY];
        registries.extend(endpoint.map(registry_host));
        registries.dedup();
        table.insert(
            "credentials".into(),
            registries.into_iter().map(entry).collect(),
        );
    }
    Ok(table)
}

fn pki(input: &Input, mirror: &RegistryMirror) -> Result<Table> {
    let trusted = |pem: &str| json!({"data": base64(pem), "trusted": true});
    let mut tables = Table::new();
    if let Some(pem) = if_set(&mirror.ca_cert) {
        tables.insert("registry-mirror-ca".into(), trusted(pem));
    }
    for (index, bundle) in input.cert_bundles.iter().enumerate() {
        add(
            &mut tables,
            &bundle.name,
            trusted(&bundle.data),
            &format!("/certBundles/{index}/name"),
        )?;
    }
    Ok(tables)
}
