//! `oarlock snapshot`, which backups and restores run, between a real etcd and a real S3 server.

use crate::support::etcd::Etcd;
use crate::support::pki::Ca;
use crate::support::s3::{self, BUCKET, S3};
use crate::support::*;
use sha2::{Digest, Sha256};
use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

struct Fixture {
    etcd: Etcd,
    s3: S3,
    /// The Secrets' keys, the snapshot and the result.
    folder: Folder,
}

impl Fixture {
    async fn start(members: &[&str]) -> Self {
        let ca = Ca::new("etcd");
        let (etcd, s3) = tokio::join!(
            Etcd::start(&ca, members, &[]),
            S3::start(Ipv4Addr::LOCALHOST.into())
        );
        let folder = Folder::with(&[]);
        let client = ca.issue(&[]);
        folder.write("etcd-client.crt", client.certificate);
        folder.write("etcd-client.key", client.key);
        folder.write("etcd-client-ca.crt", ca.certificate());
        folder.write("credentials", S3::credentials(s3::KEY));
        Self { etcd, s3, folder }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives the result, or the error.
    fn run(&self, arguments: &[String]) -> Result<Value, String> {
        let mut command = Command::new(dist("oarlock"));
        command.current_dir(self.folder.path()).env("NO_PROXY", "*");
        command
            .args(["snapshot", "--file=db", "--result=result"])
            .args(arguments);
        let output = command.output().unwrap();
        if output.status.success() {
            return Ok(serde_json::from_slice(&fs::read(self.file("result")).unwrap()).unwrap());
        }
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            error.lines().count(),
            1,
            "status shows only the last line: {error}"
        );
        assert!(
            !error.contains("s3cr3t") && !error.contains("tester-"),
            "{error}"
        );
        Err(error)
    }

    fn in_bucket(&self, path: &str) -> String {
        format!(
            "--bucket={BUCKET} --aws=. --s3-endpoint={} --path={path}",
            self.s3.url
        )
    }

    fn save(&self, place: &str, flags: &str) -> Result<Value, String> {
        let mut arguments = words(&format!("save --tls=. {place} {flags}"));
        let endpoints = self
            .etcd
            .members
            .iter()
            .map(|member| format!("--endpoint={}", member.address()));
        arguments.extend(endpoints);
        self.run(&arguments)
    }

    fn fetch(&self, place: &str) -> Result<Value, String> {
        self.run(&words(&format!("fetch {place}")))
    }

    /// Gives the new revision.
    async fn put(&self, key: &str, value: &str) -> Value {
        let reply = self
            .etcd
            .ctl(&["put", key, value, "--write-out=json"])
            .await;
        serde_json::from_str::<Value>(&reply).unwrap()["header"]["revision"].take()
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

#[tokio::test]
async fn a_series_keeps_its_newest_and_all_that_others_wrote_through_any_failure() {
    let fixture = Fixture::start(&["only"]).await;
    let s3 = &fixture.s3;
    let place = fixture.in_bucket("etcd/db");
    let save = |owner: &str| fixture.save(&place, &format!("--owner={owner} --series --keep=2"));
    let foreign = fixture.folder.write("foreign", "not ours");
    s3.put("backups/etcd/db_v1_2020-01-01-00:00:00", &foreign);
    let theirs = save("another").unwrap();

    let mut paths = Vec::new();
    for round in 0..4 {
        let revision = fixture.put("key", "value").await;
        let saved = save("us").unwrap();
        assert_eq!(
            (&saved["revision"], &saved["checked"]),
            (&revision, &json!(true))
        );
        assert_eq!(saved["size"], s3.get(text(&saved["path"])).len());
        paths.push(text(&saved["path"]).to_owned());
        if round == 0 {
            s3.put(&paths[0], &foreign);
        }
    }
    let snapshots = || {
        let keys = s3.keys().into_iter().filter(|key| !key.ends_with(".json"));
        Vec::from_iter(keys.map(|key| format!("{BUCKET}/{key}")))
    };
    let kept = snapshots();
    let old = "backups/etcd/db_v1_2020-01-01-00:00:00";
    assert_eq!(
        kept,
        [old, text(&theirs["path"]), &paths[0], &paths[2], &paths[3]]
    );

    fixture.put("key", "later").await;
    let before = s3.keys();
    s3.set_quota(10_000);
    assert_contains(
        &save("us").unwrap_err(),
        &["cannot write backups/etcd/db_v", "quota"],
    );
    s3.set_quota(0);
    fixture
        .folder
        .write("credentials", S3::credentials("s3cr3t-but-wrong"));
    assert_contains(&save("us").unwrap_err(), &["SignatureDoesNotMatch"]);
    fixture
        .folder
        .write("credentials", "[other]\naws_access_key_id = s3cr3t");
    assert_contains(
        &save("us").unwrap_err(),
        &["aws_access_key_id under [default]"],
    );
    fixture
        .folder
        .write("credentials", S3::credentials(s3::KEY));
    let elsewhere = place.replace(BUCKET, "absent");
    assert_contains(
        &fixture.save(&elsewhere, "--owner=us").unwrap_err(),
        &["NoSuchBucket"],
    );
    assert_eq!(s3.keys(), before);

    // Keeping fewer makes room, though nothing can be stored yet.
    s3.set_quota(10_000);
    fixture
        .save(&place, "--owner=us --series --keep=1")
        .unwrap_err();
    assert!(snapshots().ends_with(&[paths[0].clone(), paths[3].clone()]));

    assert_contains(
        &fixture.fetch(&place).unwrap_err(),
        &["there is no backups/etcd/db.", &paths[3]],
    );
}

#[tokio::test]
async fn what_a_killed_attempt_has_left_stays_until_etcd_sends_a_newer_snapshot() {
    let mut fixture = Fixture::start(&["only"]).await;
    let claim = fixture.file("claim");
    fs::create_dir(&claim).unwrap();
    let place = "--folder=claim --path=db";
    let mut paths = Vec::new();
    for _ in 0..3 {
        fixture.put("key", "value").await;
        let saved = fixture.save(place, "--owner=us --series").unwrap();
        paths.push(text(&saved["path"]).to_owned());
    }
    // The newest becomes an upload that was killed.
    let receipt = claim.join(format!("{}.oarlock.json", paths[2]));
    let unchecked = fs::read_to_string(&receipt)
        .unwrap()
        .replace("true", "false");
    fs::write(receipt, unchecked).unwrap();
    fs::rename(claim.join(&paths[2]), claim.join(format!("{}#1", paths[2]))).unwrap();

    fixture.etcd.members[0].stop();
    let failure = fixture.save(place, "--owner=us --series --keep=1");
    assert_contains(&failure.unwrap_err(), &["no member serves"]);
    let files = || fs::read_dir(&claim).unwrap().count();
    assert_eq!(files(), 6);

    fixture.etcd.launch(0);
    fixture.put("key", "value").await;
    fixture.save(place, "--owner=us --series").unwrap();
    assert_eq!(files(), 6);
    assert!(!claim.join(format!("{}#1", paths[2])).exists());
}

#[tokio::test]
async fn a_single_backup_of_many_parts_replaces_nothing_and_needs_quorum() {
    let mut fixture = Fixture::start(&["a", "b"]).await;
    let value = "x".repeat(120_000);
    let mut revision = Value::Null;
    for index in 0..150 {
        revision = fixture.put(&format!("key-{index}"), &value).await;
    }
    fs::create_dir(fixture.file("claim")).unwrap();
    for place in [
        &fixture.in_bucket("é$(x)%41"),
        "--folder=claim --path=new/folder/db",
    ] {
        let saved = fixture.save(place, "--owner=us").unwrap();
        assert!(
            saved["revision"].as_i64() >= revision.as_i64()
                && saved["sizeInUse"].as_i64() > Some(17 << 20)
        );
        fixture.put("key", "later").await;
        // As after a result that was lost.
        assert_eq!(fixture.save(place, "--owner=us").unwrap(), saved);
        assert_contains(
            &fixture.save(place, "--owner=another").unwrap_err(),
            &["exists already"],
        );
        assert_eq!(fixture.fetch(place).unwrap()["checksum"], saved["checksum"]);

        let mut status = Command::new("etcdctl");
        status
            .args(["snapshot", "status", "--write-out=json"])
            .arg(fixture.file("db"));
        let status: Value = serde_json::from_str(&stdout_of(&mut status)).unwrap();
        assert_eq!(status["revision"], saved["revision"]);
    }
    assert_eq!(fixture.s3.keys(), ["é$(x)%41", "é$(x)%41.oarlock.json"]);
    let outside = fixture.save("--folder=claim --path=../db", "--owner=us");
    assert_contains(&outside.unwrap_err(), &["no part that is empty"]);

    fixture.etcd.members[1].stop();
    let stale = fixture.save("--folder=claim --path=stale", "--owner=us");
    assert_contains(&stale.unwrap_err(), &["no member serves"]);
    let take = format!(
        "take --tls=. --endpoint={}",
        fixture.etcd.members[0].address()
    );
    assert!(fixture.run(&words(&take)).unwrap()["revision"].as_i64() > revision.as_i64());
}

#[tokio::test]
async fn a_snapshot_that_is_cut_short_or_damaged_is_refused_even_with_a_right_checksum() {
    let fixture = Fixture::start(&["only"]).await;
    fixture.put("key", &"x".repeat(10_000)).await;
    // Compaction then leaves no entry with the newest revision.
    let doomed = fixture.put("doomed", "").await.as_i64().unwrap();
    fixture.etcd.ctl(&["del", "doomed"]).await;
    fixture
        .etcd
        .ctl(&["compact", "--physical", &(doomed + 1).to_string()])
        .await;
    let saved = fixture
        .save("--folder=. --path=good", "--owner=us")
        .unwrap();
    assert_eq!(
        (&saved["revision"], &saved["clusterVersion"]),
        (&json!(doomed + 1), &json!("3.4.0"))
    );

    let good = fs::read(fixture.file("good")).unwrap();
    let database = &good[..good.len() - 32];
    let sealed = |database: &[u8]| [database, &Sha256::digest(database)].concat();
    let changed = |change: &dyn Fn(&mut [u8])| {
        let mut bytes = database.to_vec();
        change(&mut bytes);
        bytes
    };
    let flipped = [&changed(&|bytes| bytes[9000] ^= 1), &good[database.len()..]].concat();
    for (bytes, fault) in [
        (vec![], "0 bytes do not end in a checksum"),
        (good[..good.len() / 2].to_vec(), "cut short"),
        (database.to_vec(), "do not end in a checksum"),
        (flipped, "checksum is wrong"),
        (sealed(&database[..8192]), "it is cut short"),
        (
            sealed(&changed(&|bytes| bytes[..8192].fill(0))),
            "no header",
        ),
        (
            sealed(&changed(&|bytes| bytes[8192..].fill(0xff))),
            "damaged",
        ),
    ] {
        fixture.folder.write("bad", bytes);
        let error = fixture.fetch("--folder=. --path=bad").unwrap_err();
        assert_contains(&error, &["bad is no sound snapshot", fault]);
    }

    // Each page's preamble and first element, in turn. `run` fails on a panic's many lines.
    let pages = (8192..database.len()).step_by(4096);
    let offsets = pages.flat_map(|page| [8, 10, 12, 20, 24, 28].map(|field| page + field));
    let mut refused = 0;
    for offset in offsets {
        let damaged = changed(&|bytes| bytes[offset..offset + 2].fill(0xfe));
        fixture.folder.write("bad", sealed(&damaged));
        refused += usize::from(fixture.fetch("--folder=. --path=bad").is_err());
    }
    assert!(refused >= 10, "only {refused} were refused");
}
