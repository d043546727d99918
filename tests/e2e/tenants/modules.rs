//! A tenant runs only what it has fetched itself, from where its policy allows.

use super::*;
use crate::limits::modules::quick_to_compile;
use crate::registry::cosign::Format;
use crate::registry::server::{PASSWORD, Registry, USER};
use crate::registry::sigstore::{ISSUER, Sigstore};
use crate::support::https::{HttpsServer, respond};
use crate::support::kind::{CONFIG_MAPS, LEASES, SECRETS};
use crate::support::pki::Ca;
use base64::prelude::{BASE64_STANDARD, Engine};

#[tokio::test]
async fn a_module_behind_another_tenants_pull_secret_stays_out_of_reach_though_the_host_has_it() {
    let ca = Ca::new("registry");
    let registry = Registry::private(&ca).await;
    let login = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
    let logins = json!({"auths": {registry.address.to_string(): {"auth": login}}}).to_string();
    registry.folder.write("config.json", &logins);
    registry.folder.write("ca.crt", ca.certificate());
    let mut push = registry.push_command(&probe::module('2'), "private:1");
    stdout_of(push.args(["--ca-file", "ca.crt"]));

    let modules = json!({"registries": [registry.reference("*")], "configMaps": true});
    let mut estate = Estate::start(json!({"modules": modules}), &[]).await;
    let owner = estate.tenant().await;
    let thief = estate.tenant().await;
    let secret = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": logins}});
    for namespace in [&owner.namespace, &estate.name] {
        estate
            .cluster
            .api(SECRETS, namespace)
            .create("login", secret.clone())
            .await;
    }
    let source = json!({"oci": {"ref": registry.reference("private:1"), "pullSecret": "login", "caBundle": ca.certificate()}});
    owner.establish(&owner.probe_from("app", source)).await;
    let is_kept = |status: &Value| condition(status, "ModuleKept")["status"] == "True";
    let status = owner.status("app", is_kept).await;

    let pinned = status["lastGood"]["module"].clone();
    let stolen = thief.probe_from("app", pinned.clone());
    let message = thief.failure(&stolen, "FetchFailed").await;
    assert_contains(
        &message,
        &[&format!("{}/login was not found", thief.namespace)],
    );
    let mut anonymous = thief.probe_from("anonymous", pinned);
    anonymous["spec"]["module"]["oci"]
        .as_object_mut()
        .unwrap()
        .remove("pullSecret");
    assert_contains(
        &thief.failure(&anonymous, "FetchFailed").await,
        &["authoriz"],
    );

    // The thief forges all that a host would go on from: the status, and the copy with its seal.
    estate.stop_host().await;
    let forged = thief
        .plugins
        .patch("app/status", json!({"status": status}))
        .await;
    let original = owner.plugins.get("app").await.unwrap();
    let mark = |plugin: &Value| {
        format!(
            "{}-{:.8}",
            text(&plugin["metadata"]["namespace"]),
            text(&plugin["metadata"]["uid"])
        )
    };
    let copy = owner.maps.list().await.remove(0);
    let name = name_of(&copy).replace(&mark(&original), &mark(&forged));
    assert_ne!(name, name_of(&copy));
    let metadata = json!({"annotations": copy["metadata"]["annotations"]});
    thief
        .maps
        .create(
            &name,
            json!({"metadata": metadata, "binaryData": copy["binaryData"]}),
        )
        .await;
    drop(registry);

    estate.start_host(&[]);
    let running =
        |tenant: &Tenant| line("revision is running").plugin(&format!("app.{}", tenant.namespace));
    estate.host.log.wait_for(&running(&owner)).await;
    thief.stopped("app", "FetchFailed").await;
    assert_eq!(estate.host.log.count(&running(&thief)), 0);
}

#[tokio::test]
async fn no_redirect_leads_the_host_elsewhere_and_a_source_that_is_withdrawn_stops_its_module() {
    let ca = Ca::new("files");
    let leaf = ca.issue(&["127.0.0.1"]);
    let elsewhere = HttpsServer::start(&leaf, |_| respond(200, probe::module('1'))).await;
    let server = HttpsServer::start(&leaf, |request| {
        let Some(location) = request.uri().query() else {
            return respond(200, probe::module('1'));
        };
        let mut response = respond(302, "");
        response
            .headers_mut()
            .insert("location", location.parse().unwrap());
        response
    })
    .await;
    let urls = [format!("https://{}/*", server.address)];
    let estate = Estate::start(json!({"modules": {"urls": urls, "configMaps": true}}), &[]).await;
    let tenant = estate.tenant().await;
    let redirected = |name, to: &HttpsServer| {
        let href = format!(
            "https://{}/moved?https://{}/a.wasm",
            server.address, to.address
        );
        let url = json!({"href": href, "caBundle": ca.certificate()});
        tenant.probe_from(
            name,
            json!({"url": url, "sha256": sha256(probe::module('1'))}),
        )
    };

    tenant.establish(&redirected("within", &server)).await;
    let message = tenant
        .failure(&redirected("beyond", &elsewhere), "Refused")
        .await;
    let what = format!("a download of https://{}/a.wasm", elsewhere.address);
    estate.assert_refuses(&message, &what, "modules.urls has only");
    assert_eq!(elsewhere.connections(), 0);

    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, &vec![0; 33 << 20]).unwrap();
    tenant.store("bomb-0", &packer.finish().unwrap()).await;
    let parts = json!({"configMap": {"name": "bomb", "key": "module", "parts": 1}});
    let message = tenant
        .failure(&tenant.probe_from("bomb", parts), "Refused")
        .await;
    estate.assert_refuses(&message, "so large a module", "modules.size is 32Mi");

    let source = tenant.store("module", &probe::module('1')).await;
    tenant.establish(&tenant.probe_from("stored", source)).await;
    estate
        .set_policy(json!({"modules": {"configMaps": true}}))
        .await;
    tenant.stopped("within", "Refused").await;
    let id = format!("stored.{}", tenant.namespace);
    estate
        .host
        .log
        .wait_for_many(2, &line("revision is running").plugin(&id))
        .await;
}

#[tokio::test]
async fn only_what_the_policys_signers_have_signed_is_compiled_or_goes_on_running() {
    const PLATFORM: &str = "platform@acme.example";
    let registry = Registry::open().await;
    let sigstore = Sigstore::start().await;
    let own_sigstore = Sigstore::start().await;
    let signers = |subject: &str| json!({"identities": [{"issuer": ISSUER, "subject": subject}], "trustedRoot": {"configMap": "sigstore"}});
    let policy = |subject| {
        let registries = [format!("http://{}", registry.reference("*"))];
        json!({"modules": {"registries": registries, "signers": signers(subject)}})
    };
    let estate = Estate::start(policy(PLATFORM), &["--require-signatures"]).await;
    let tenant = estate.tenant().await;
    for (namespace, trusted) in [
        (&estate.name, &sigstore),
        (&tenant.namespace, &own_sigstore),
    ] {
        let root = data("trusted_root.json", &trusted.trusted_root());
        estate
            .cluster
            .api(CONFIG_MAPS, namespace)
            .create("sigstore", root)
            .await;
    }
    let oci = |reference: &str| json!({"oci": {"ref": reference, "plainHttp": true}});

    // No other test has this module, so the cache cannot have spared its compilation.
    let homemade = registry.push(&quick_to_compile(&tenant.namespace), "homemade:1");
    own_sigstore.sign(ISSUER, PLATFORM, &homemade, Format::Bundle);
    let self_signed = tenant.probe_from("homemade", merge(oci(&homemade), signers(PLATFORM)));
    let requires = format!("the TenantPolicy {} requires a signature by", estate.name);
    assert_contains(
        &tenant.failure(&self_signed, "VerificationFailed").await,
        &[&requires, PLATFORM],
    );
    assert_eq!(estate.host.log.count(&line("compiling")), 0);

    let approved = registry.push(&probe::module('1'), "approved:1");
    sigstore.sign(ISSUER, PLATFORM, &approved, Format::Bundle);
    tenant
        .establish(&tenant.probe_from("approved", oci(&approved)))
        .await;
    estate.set_policy(policy("successor@acme.example")).await;
    let status = tenant.stopped("approved", "VerificationFailed").await;
    assert_contains(message(&status), &[&requires, "successor@"]);
}

#[tokio::test]
async fn a_forged_status_neither_caches_a_module_under_no_digest_nor_probes_a_lease() {
    let mut estate = Estate::start(json!({}), &[]).await;
    let tenant = estate.tenant().await;
    let probe = tenant.probe("app");
    let mut status = tenant.establish(&probe).await;
    estate.stop_host().await;

    let own_lease = estate
        .cluster
        .api(LEASES, &estate.name)
        .get(&estate.name)
        .await
        .unwrap();
    assert_eq!(
        own_lease["metadata"]["managedFields"][0]["manager"],
        "oarlock"
    );
    let held = json!({"spec": {"holderIdentity": "someone", "leaseDurationSeconds": 3600}});
    estate
        .cluster
        .api(LEASES, &estate.name)
        .create("foreign", held)
        .await;
    status["holder"] = json!(format!("{}/foreign", estate.name));
    status["lastGood"]["module"]["sha256"] = Value::Null;
    tenant
        .plugins
        .patch("app/status", json!({"status": status}))
        .await;
    let long_name = json!({"status": {"lastGood": {"revision": "a".repeat(300_000)}}});
    let attempt = tenant.plugins.try_patch("app/status", long_name).await;
    assert_eq!(attempt.code, 422);

    // With its spec refused, only what the status names could run.
    tenant
        .apply(&probe.spec(json!({"module": {"file": "other.wasm"}})))
        .await;
    estate.start_host(&[]);
    let unkept =
        line("cannot keep the module in the cluster").containing("error", "should be \"\"");
    estate.host.log.wait_for(&unkept).await;
    tenant.stopped("app", "Refused").await;
    assert_eq!(estate.host.log.count(&line("compiling")), 0);
}
