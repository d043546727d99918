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
        "ntp": ntp(input),
        "kernel": kernel(spec),
        "boot": boot(spec),
    })))
}

fn if_any(table: Table) -> Option<Table> {
    if table.is_empty() { None } else { Some(table) }
}

fn ntp(input: &Input) -> Option<Value> {
    let ntp = input.ntp.as_ref()?;
    if ntp.enabled != Some(true) || ntp.servers.is_empty() {
        return None;
    }
    Some(json!({"time-servers": ntp.servers}))
}

fn kernel(spec: &Bottlerocket) -> Option<Value> {
    let sysctl = &spec.kernel.sysctl_settings;
    if sysctl.is_empty() {
        return None;
    }
    Some(json!({"sysctl": sysctl}))
}

fn boot(spec: &Bottlerocket) -> Option<Value> {
    let parameters = &spec.boot.boot_kernel_parameters;
    if parameters.is_empty() {
        return None;
    }
    Some(json!({"reboot-to-reconcile": true, "kernel-parameters": parameters}))
}

/// Adds a table under a name of the user's.
fn add(tables: &mut Table, name: &str, table: Value, path: &str) -> Result<()> {
    let name = limits::name(name, path)?;
    let replaced = tables.insert(name.into(), table);
    check::ensure(
        replaced.is_none(),
        path,
        "is already in use: choose another name",
    )
}

struct HostContainer<'a> {
    superpowered: bool,
    source: &'a str,
    user_data: &'a str,
}

impl HostContainer<'_> {
    fn table(&self) -> Value {
        without_unset(json!({
            "enabled": true,
            "superpowered": self.superpowered,
            "source": self.source,
            "user-data": self.user_data,
        }))
    }
}

fn host_containers(input: &Input, spec: &Bottlerocket, bootstrap_data: &[u8]) -> Result<Table> {
    let admin = HostContainer {
        superpowered: true,
        source: &spec.admin_image,
        user_data: &admin_data(input),
    };
    let bootstrap = HostContainer {
        superpowered: true,
        source: &spec.bootstrap_image,
        user_data: &base64(bootstrap_data),
    };
    let mut tables = Table::new();
    tables.insert("admin".into(), admin.table());
    tables.insert("kubeadm-bootstrap".into(), bootstrap.table());
    if let Some(source) = if_set(&spec.control_image) {
        let control = HostContainer {
            superpowered: false,
            source,
            user_data: "",
        };
        tables.insert("control".into(), control.table());
    }
    for (index, custom) in spec.custom_host_containers.iter().enumerate() {
        let at = format!("{}/customHostContainers/{index}", spec::PATH);
        let user_data = limits::user_data(&custom.user_data, &format!("{at}/userData"))?;
        let container = HostContainer {
            superpowered: custom.superpowered,
            source: &custom.image,
            user_data: &user_data,
        };
        add(
            &mut tables,
            &custom.name,
            container.table(),
            &format!("{at}/name"),
        )?;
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
    if let Some(proxy) = &input.proxy
        && !proxy.https_proxy.is_empty()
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
    if let Some(login) = &mirror.credentials
        && !login.username.is_empty()
        && !login.password.is_empty()
    {
        let entry = |registry| {
            json!({
                "registry": registry,
                "username": login.username,
                "password": login.password,
            })
        };
        let mut registries = vec![MIRRORED_REGISTRY];
        if let Some(endpoint) = endpoint {
            registries.push(registry_host(endpoint));
        }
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
        let pem = limits::certificates(pem, "/registryMirror/caCert")?;
        tables.insert("registry-mirror-ca".into(), trusted(pem));
    }
    for (index, bundle) in input.cert_bundles.iter().enumerate() {
        let pem = limits::certificates(&bundle.data, &format!("/certBundles/{index}/data"))?;
        add(
            &mut tables,
            &bundle.name,
            trusted(pem),
            &format!("/certBundles/{index}/name"),
        )?;
    }
    Ok(tables)
}
