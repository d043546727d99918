//! A real S3 server, MinIO, with one bucket.

use super::{Daemon, Value, ensure, eventually, json, stdout_of};
use std::net::{IpAddr, TcpListener};
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

pub const BUCKET: &str = "backups";
const KEY_ID: &str = "tester-4711";
pub const KEY: &str = "s3cr3t/k3y+0f#the;test";

/// Dropping it ends the server.
pub struct S3 {
    pub url: String,
    _server: Daemon,
    _folder: TempDir,
}

impl S3 {
    pub async fn start(address: IpAddr) -> Self {
        let folder = TempDir::with_prefix("oarlock-s3-").unwrap();
        let address = TcpListener::bind((address, 0))
            .unwrap()
            .local_addr()
            .unwrap();
        let mut command = Command::new("minio");
        command.args([
            "server",
            "--quiet",
            "--address",
            &address.to_string(),
            "--certs-dir",
        ]);
        command.args([folder.path().join("certs"), folder.path().join("data")]);
        // By default it asks its maker for updates, and opens a console on every address.
        command.envs([
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
            ("MINIO_ROOT_USER", KEY_ID),
            ("MINIO_ROOT_PASSWORD", KEY),
        ]);
        let s3 = Self {
            url: format!("http://{address}"),
            _server: Daemon::spawn(&mut command),
            _folder: folder,
        };
        eventually(async || {
            let made = s3.curl("PUT", BUCKET).output().unwrap();
            ensure(made.status.success(), format!("{made:?}"))
        })
        .await;
        s3
    }

    /// AWS's file of that name.
    pub fn credentials(key: &str) -> String {
        format!("[default]\r\naws_access_key_id = {KEY_ID}\r\naws_secret_access_key = {key}\r\n")
    }

    /// The fields of an EtcdBackup or an EtcdRestore, with the Secret `aws`. The path has the bucket.
    pub fn location(&self, path: &str) -> Value {
        json!({"path": path, "awsSecret": "aws", "endpoint": self.url})
    }

    /// Sorted.
    pub fn keys(&self) -> Vec<String> {
        let listing = stdout_of(&mut self.curl("GET", BUCKET));
        let keys = listing.split("<Key>").skip(1);
        keys.map(|rest| rest.split_once('<').unwrap().0.to_owned())
            .collect()
    }

    /// The path has the bucket.
    pub fn get(&self, path: &str) -> Vec<u8> {
        let output = self.curl("GET", path).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    pub fn put(&self, path: &str, file: &Path) {
        stdout_of(self.curl("PUT", path).arg("--upload-file").arg(file));
    }

    /// Refuses what would take the bucket past this size. 0 is no limit.
    pub fn set_quota(&self, bytes: u64) {
        let path = format!("minio/admin/v3/set-bucket-quota?bucket={BUCKET}");
        let quota = json!({"quota": bytes, "size": bytes, "quotatype": "hard"});
        stdout_of(
            self.curl("PUT", &path)
                .args(["--data-binary", &quota.to_string()]),
        );
    }

    fn curl(&self, method: &str, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args([
            "--silent",
            "--show-error",
            "--fail-with-body",
            "--noproxy",
            "*",
        ]);
        command.args([
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--user",
            &format!("{KEY_ID}:{KEY}"),
        ]);
        command.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        command.args([
            "--request",
            method,
            &format!("{}/{}", self.url, path.replace(':', "%3A")),
        ]);
        command
    }
}
