//! `scripts/release`, with a key in place of the workflow's identity.

use super::client;
use super::cosign::Signer;
use super::server::Registry;
use crate::support::*;
use std::os::unix::fs::symlink;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/release");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[tokio::test]
async fn each_part_of_a_release_is_published_and_signed() {
    let registry = Registry::open().await;
    let signer = Signer::new();
    let module = std::fs::read(dist("plugins/ignition.wasm")).unwrap();
    // Any artifact will do for the image, and any file for the archive.
    registry.push(&module, &format!("team/oarlock:{VERSION}"));
    let built = Folder::with(&[]);
    built.write("oarlock-any.tar.gz", "archive");
    std::fs::create_dir(built.path().join("plugins")).unwrap();
    for file in ["oarlock", "plugins/ignition.wasm"] {
        symlink(dist(file), built.path().join(file)).unwrap();
    }

    let repository = registry.reference("team");
    let mut release = client(SCRIPT, registry.folder.path());
    release.env("DIST", built.path()).env("COSIGN_PASSWORD", "");
    release.args(["--plain-http", &repository]);
    let references = stdout_of(release.args(signer.options()));
    let names = references
        .lines()
        .map(|line| line.split_once('@').unwrap().0);
    let expected = ["oarlock", "charts/oarlock", "plugins/ignition"];
    let expected = expected.map(|name| format!("{repository}/{name}"));
    assert_eq!(Vec::from_iter(names), expected);
    for reference in references.lines() {
        stdout_of(
            signer
                .verifying("verify")
                .args(["--allow-http-registry", reference]),
        );
    }

    let checksums = built.path().join("SHA256SUMS");
    let listed = format!("{}  oarlock-any.tar.gz\n", sha256("archive"));
    assert_eq!(std::fs::read_to_string(&checksums).unwrap(), listed);
    let mut verify = signer.verifying("verify-blob");
    verify
        .arg("--bundle")
        .arg(built.path().join("SHA256SUMS.sigstore.json"));
    stdout_of(verify.arg(checksums));

    let chart = format!("oci://{repository}/charts/oarlock");
    let mut helm = client("helm", registry.folder.path());
    helm.args(["template", &chart, "--version", VERSION, "--plain-http"]);
    assert_contains(
        &stdout_of(&mut helm),
        &[&format!("{repository}/oarlock:{VERSION}")],
    );
}
