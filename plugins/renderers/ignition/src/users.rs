//! `passwd.users`, and what Ignition leaves to files and commands.

use etcdadm_input::User;
use etcdadm_render::file::File;
use etcdadm_render::user::{group_names, sudo_rules};
use etcdadm_render::{Result, check, command, if_set, systemd, without_unset};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn accounts(users: &[User]) -> Result<Vec<Value>> {
    let mut names = BTreeSet::new();
    for (index, user) in users.iter().enumerate() {
        let is_new = !user.name.is_empty() && names.insert(&user.name);
        check::ensure(
            is_new,
            &format!("/users/{index}/name"),
            "must be set, and differ from the other users' names",
        )?;
    }
    users
        .iter()
        .enumerate()
        .map(|(index, user)| account(user, index))
        .collect()
}

fn account(user: &User, index: usize) -> Result<Value> {
    // As under cloud-init, a password is locked unless the spec says otherwise.
    let lock = if user.lock_password == Some(false) {
        ""
    } else {
        "!"
    };
    // Ignition rejects a list that has duplicates.
    let groups = BTreeSet::from_iter(group_names(
        &user.groups,
        &format!("/users/{index}/groups"),
    )?);
    let keys: BTreeSet<_> = user.ssh_authorized_keys.iter().collect();
    Ok(without_unset(json!({
        "name": user.name,
        "passwordHash": if_set(&user.passwd).map(|hash| format!("{lock}{hash}")),
        "gecos": user.gecos,
        "groups": groups,
        "homeDir": user.home_dir,
        "shell": user.shell,
        "primaryGroup": user.primary_group,
        "sshAuthorizedKeys": keys,
    })))
}

pub fn sudoers(users: &[User]) -> Result<Option<File>> {
    let mut rules = String::new();
    for (index, user) in users.iter().enumerate() {
        let path = format!("/users/{index}/sudo");
        for rule in sudo_rules(&user.sudo, &path)? {
            let name = check::word(&user.name, &format!("/users/{index}/name"))?;
            let rule = check::line(&rule, &path)?;
            rules += &format!("{name} {rule}\n");
        }
    }
    Ok(if_set(&rules).map(|rules| File::new("/etc/sudoers.d/etcdadm-users", Some(0o440), rules)))
}

pub fn expiry_commands(users: &[User]) -> Result<Vec<String>> {
    let mut commands = Vec::new();
    for (index, user) in users.iter().enumerate() {
        if user.inactive == Some(true) {
            let name = command::argument(&user.name, &format!("/users/{index}/name"))?;
            let date = systemd::LONG_AGO;
            commands.push(format!("usermod --expiredate {date} -- {name}"));
        }
    }
    Ok(commands)
}
