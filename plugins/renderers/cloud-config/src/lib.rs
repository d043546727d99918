//! Renders an etcd machine's user data for cloud-init.

#[cfg(test)]
mod tests;

use etcdadm_input::{Input, User};
use etcdadm_render::systemd::{self, Command};
use etcdadm_render::yaml::{CloudConfig, Item};
use etcdadm_render::{Result, check, file, without_unset};
use flate2::{Compression, write::GzEncoder};
use serde::Deserialize;
use serde_json::json;
use std::io::Write;

oarlock_sdk::renderer!(describe, render);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    gzip: bool,
}

fn describe(_: &Config) -> oarlock_sdk::Result<String> {
    Ok("cloud-config".into())
}

fn render(input: Input, config: &Config) -> Result<Vec<u8>> {
    let mut files = systemd::files(&input)?;
    // cloud-init gives up at the first file that it cannot write, so the user's come last.
    files.push(file::placeholder());
    files.extend(file::of_user(&input)?);

    let mut document = CloudConfig::default();
    document.list("write_files", files.iter().map(|file| write_file(file, &input.users)))?;
    document.list("runcmd", systemd::commands(&input)?.iter().map(command))?;
    if let Some(ntp) = &input.ntp {
        document.value("ntp", &without_unset(json!({"enabled": ntp.enabled, "servers": ntp.servers})))?;
    }
    document.list("users", input.users.iter().enumerate().map(|(index, account)| user(account, index)))?;
    if config.gzip { gzip(&document.into_bytes()) } else { Ok(document.into_bytes()) }
}

fn write_file(file: &file::File, users: &[User]) -> Result<Item> {
    let mut entry = file.to_write_file();
    // cloud-init writes files before it creates users, unless told to wait.
    let (owner, group) = file.user_and_group();
    let is_new = |name| !matches!(name, "" | "root");
    entry.defer = users
        .iter()
        .any(|user| (is_new(owner) && user.name == owner) || (is_new(group) && groups(user).any(|name| name == group)));
    Item::data(&entry)
}

/// The groups that cloud-init may create with an account.
fn groups(user: &User) -> impl Iterator<Item = &str> {
    user.groups.split(',').map(str::trim).chain([&*user.name, &*user.primary_group])
}

fn command(command: &Command) -> Result<Item> {
    match command {
        Command::User { text, path } => Item::template(text, path),
        Command::Generated(text) => Item::data(text),
    }
}

fn user(user: &User, index: usize) -> Result<Item> {
    check::ensure(!user.name.is_empty(), &format!("/users/{index}/name"), "must be set")?;
    Item::data(&without_unset(json!({
        "name": user.name,
        "passwd": user.passwd,
        "gecos": user.gecos,
        "groups": user.groups,
        "homedir": user.home_dir,
        // cloud-init's own `inactive` is a number of days. It ignores a boolean there, and its schema rejects one.
        "expiredate": (user.inactive == Some(true)).then_some(systemd::LONG_AGO),
        "lock_passwd": user.lock_password,
        "shell": user.shell,
        "primary_group": user.primary_group,
        "sudo": user.sudo,
        "ssh_authorized_keys": user.ssh_authorized_keys,
    })))
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
