//! Inputs and parsers for the tests of renderers.

use base64::prelude::{BASE64_STANDARD, Engine};
use etcdadm_input::{File, Input, Role, User};
use serde_json::Value;
use std::process::Command;

/// The seeds of a property test.
pub const SEEDS: std::ops::Range<u64> = 0..200;

pub fn init() -> Input {
    serde_json::from_str(include_str!("../../etcdadm-input/samples/init.json")).unwrap()
}

/// A join with every field set.
pub fn every_field() -> Input {
    serde_json::from_str(include_str!("../../etcdadm-input/samples/every-field.json")).unwrap()
}

/// An input with the value at one JSON pointer replaced or added.
pub fn with(input: &Input, pointer: &str, value: Value) -> Input {
    let mut document = serde_json::to_value(input).unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match document.pointer_mut(parent).unwrap() {
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = value,
        object => object[key] = value,
    }
    serde_json::from_value(document).unwrap()
}

/// The path at which a renderer refused its input.
#[track_caller]
pub fn refused_at(result: crate::Result<Vec<u8>>) -> String {
    result
        .map(|output| String::from_utf8_lossy(&output).into_owned())
        .unwrap_err()
        .path()
        .to_owned()
}

/// Seeded text that is made to break quoting.
pub struct Awkward {
    state: u64,
    pieces: Vec<String>,
}

impl Awkward {
    pub fn new(seed: u64) -> Self {
        Self {
            state: seed,
            pieces: serde_json::from_str(include_str!("../awkward-text.json")).unwrap(),
        }
    }

    /// The next number of a linear congruential generator, below a limit.
    fn below(&mut self, limit: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn text_of(&mut self, allowed: impl Fn(char) -> bool) -> String {
        let pieces: Vec<_> = self
            .pieces
            .iter()
            .filter(|piece| piece.chars().all(&allowed))
            .cloned()
            .collect();
        let count = 1 + self.below(6);
        let mut text = String::new();
        for _ in 0..count {
            text += &pieces[self.below(pieces.len())];
        }
        text
    }

    pub fn text(&mut self) -> String {
        self.text_of(|_| true)
    }

    pub fn line(&mut self) -> String {
        self.text_of(|c| !c.is_control())
    }

    pub fn word(&mut self) -> String {
        self.text_of(|c| !c.is_control() && !c.is_whitespace())
    }

    /// It has no Jinja, which must be valid in a command.
    fn command(&mut self) -> String {
        self.text_of(|c| c != '{')
    }

    /// A join with such text in every field that has no syntax of its own.
    pub fn input(&mut self) -> Input {
        let mut input = Input {
            role: Role::Join,
            hostname: self.text(),
            ..every_field()
        };
        input.ca.certificate = self.text();
        input.ca.key = self.text();
        let etcd = &mut input.etcd;
        etcd.join_address = format!("https://{}", self.text());
        for field in [
            &mut etcd.version,
            &mut etcd.release_url,
            &mut etcd.install_dir,
            &mut etcd.cipher_suites,
        ] {
            *field = self.text();
        }
        for list in [
            &mut input.commands.pre,
            &mut input.commands.install,
            &mut input.commands.post,
        ] {
            *list = vec![self.command(), self.command()];
        }
        input.files = vec![File {
            path: format!("/etc/a{}", self.text()),
            owner: self.text_of(|c| c != ':'),
            content: self.text(),
            ..File::default()
        }];
        input.users = vec![User {
            name: self.text(),
            passwd: self.text(),
            gecos: self.text(),
            groups: format!("a{}", self.text()),
            home_dir: self.text(),
            shell: self.text(),
            primary_group: self.text(),
            sudo: format!("ALL{}", self.text()),
            ssh_authorized_keys: vec![self.text()],
            lock_password: Some(false),
            inactive: None,
        }];
        input.ntp.as_mut().unwrap().servers = vec![self.text()];
        let proxy = input.proxy.as_mut().unwrap();
        proxy.http_proxy = self.line();
        proxy.https_proxy = self.line();
        proxy.no_proxy = vec![self.line()];
        let mirror = input.registry_mirror.as_mut().unwrap();
        let login = mirror.credentials.as_mut().unwrap();
        mirror.ca_cert = self.text();
        login.username = self.text();
        login.password = self.text();
        input.cert_bundles[0].data = self.text();
        input
    }
}

/// The words that a real shell makes of some text.
pub fn shell_words(text: &str) -> Vec<String> {
    let output = Command::new("sh")
        .arg("-c")
        .arg(format!("printf '%s\\0' {text}"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .split_terminator('\0')
        .map(String::from)
        .collect()
}

/// The words of a join in which every flag is set.
pub fn join_words(input: &Input) -> Vec<&str> {
    let etcd = &input.etcd;
    let mut words = vec![
        "etcdadm",
        "join",
        &etcd.join_address,
        "--init-system",
        "systemd",
    ];
    words.extend([
        "--version",
        &etcd.version,
        "--release-url",
        &etcd.release_url,
    ]);
    words.extend([
        "--install-dir",
        &etcd.install_dir,
        "--cipher-suites",
        &etcd.cipher_suites,
    ]);
    words
}

pub fn parse_yaml(text: &[u8]) -> Value {
    let text = str::from_utf8(text).unwrap();
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

pub fn parse_toml(text: &[u8]) -> Value {
    toml::from_slice(text).unwrap()
}

pub fn from_base64(text: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text).unwrap()
}
