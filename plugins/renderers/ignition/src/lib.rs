//! Renders an etcd machine's user data for Ignition.

mod storage;
#[cfg(test)]
mod tests;
mod users;

use etcdadm_input::{Input, Ntp};
use etcdadm_render::file::{self, File};
use etcdadm_render::{Result, check, if_set, systemd};
use serde::Deserialize;
use serde_json::json;

oarlock_sdk::renderer!(describe, render);

const SCRIPT: &str = "/etc/etcdadm/bootstrap.sh";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {}

fn describe(_: &Config) -> oarlock_sdk::Result<String> {
    Ok("ignition".into())
}

fn render(input: Input, _: &Config) -> Result<Vec<u8>> {
    let mut files = systemd::files(&input)?;
    files.push(File::new(SCRIPT, Some(0o700), script(&input)?));
    files.extend(
        if_set(&input.hostname).map(|name| File::new("/etc/hostname", None, format!("{name}\n"))),
    );
    files.extend(users::sudoers(&input.users)?);
    files.extend(input.ntp.as_ref().map(time_servers).transpose()?.flatten());
    for (index, bundle) in input.cert_bundles.iter().enumerate() {
        let name = check::name(&bundle.name, &format!("/certBundles/{index}/name"))?;
        files.push(File::new(
            format!("/etc/ssl/certs/{name}.pem"),
            None,
            &*bundle.data,
        ));
    }
    let of_user = file::of_user(&input)?;
    storage::refuse_special_modes(&of_user)?;
    files.extend(of_user);

    let mut units =
        vec![json!({"name": "etcdadm-bootstrap.service", "enabled": true, "contents": unit()})];
    if let Some(enabled) = input.ntp.as_ref().and_then(|ntp| ntp.enabled) {
        units.push(json!({"name": "systemd-timesyncd.service", "enabled": enabled}));
    }
    Ok(serde_json::to_vec(&json!({
        "ignition": {"version": "3.3.0"},
        "passwd": {"users": users::accounts(&input.users)?},
        "storage": {"files": storage::entries(&files)},
        "systemd": {"units": units},
    }))?)
}

/// As under cloud-init, the commands share one shell and a failure does not stop the rest.
fn script(input: &Input) -> Result<String> {
    let mut lines = vec![
        "#!/bin/sh".to_owned(),
        "mkdir -p /run/cluster-api".to_owned(),
    ];
    lines.extend(users::expiry_commands(&input.users)?);
    lines.extend(
        systemd::commands(input)?
            .iter()
            .map(|command| command.text().to_owned()),
    );
    lines.push(format!("test -e {}\n", systemd::SENTINEL));
    Ok(lines.join("\n"))
}

/// It runs once, since a second `etcdadm init` or `join` would harm a member.
fn unit() -> String {
    format!(
        "[Unit]
Description=Bootstrap etcd
Wants=network-online.target
After=network-online.target
ConditionPathExists=!{SCRIPT}.started

[Service]
Type=oneshot
RemainAfterExit=yes
Environment=PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ExecStartPre=/usr/bin/touch {SCRIPT}.started
ExecStart=/bin/sh {SCRIPT}

[Install]
WantedBy=multi-user.target
"
    )
}

fn time_servers(ntp: &Ntp) -> Result<Option<File>> {
    for (index, server) in ntp.servers.iter().enumerate() {
        check::word(server, &format!("/ntp/servers/{index}"))?;
    }
    let content = format!("[Time]\nNTP={}\n", ntp.servers.join(" "));
    Ok((!ntp.servers.is_empty())
        .then(|| File::new("/etc/systemd/timesyncd.conf.d/etcdadm.conf", None, content)))
}
