//! What starts a re-bootstrap, and what does not.

use super::*;

#[test]
fn a_changed_server_proxy_or_authority_starts_one() {
    for (field, value) in [
        ("server", "https://hub/"),
        ("proxy-url", "http://u:p@proxy"),
        ("certificate-authority-data", "Y2EK"),
    ] {
        let spoke = Spoke::new();
        spoke.assert_rests();
        spoke.bootstrap(&kubeconfig(json!({field: value})));
        spoke.assert_rebootstraps(&format!("the {field} in"));
    }
}

#[test]
fn tokens_names_and_other_fields_start_nothing() {
    let spoke = Spoke::new();
    let fields = json!({
        "proxy-url": "",
        "certificate-authority": "/ca",
        "insecure-skip-tls-verify": true,
        "tls-server-name": "x",
    });
    spoke.bootstrap(
        &kubeconfig(fields)
            .replace(TOKEN, "new")
            .replace("default-", "other-"),
    );
    spoke.assert_rests();
    assert_eq!(spoke.events(), [""; 0]);
}

#[test]
fn a_cluster_name_counts_when_the_setting_says_so() {
    let spoke = Spoke::with(json!({"compareClusterName": true}));
    spoke.assert_rests();
    spoke.bootstrap(&kubeconfig(json!({})).replace("default-cluster", "rebuilt"));
    spoke.assert_rebootstraps("cluster name");
}

#[test]
fn it_wakes_in_the_second_after_the_earliest_expiry() {
    let spoke = Spoke::new();
    spoke.register(&kubeconfig(json!({})), &[YEAR, 90, 200]);
    assert_eq!(spoke.settle(), after(91));
    spoke.host.advance(Duration::from_secs(90));
    assert_eq!(spoke.settle(), after(1));
    spoke.host.advance(Duration::from_secs(1));
    spoke.assert_rebootstraps("expired");
}

#[test]
fn without_a_usable_bootstrap_secret_even_expired_credentials_stay() {
    let spoke = Spoke::new();
    spoke.register(&kubeconfig(json!({})), &[-1]);
    spoke.remove::<Secret>(BOOTSTRAP_SECRET);
    spoke.assert_rests();
    assert_eq!(spoke.events(), [""; 0]);

    spoke.bootstrap(&kubeconfig(json!({"server": null})));
    spoke.assert_rests();
    let warning = format!(
        "BadBootstrapSecret: The kubeconfig in Secret {NAMESPACE}/{BOOTSTRAP_SECRET} is unusable"
    );
    assert_eq!(
        spoke.events(),
        [format!("{warning}: its current cluster has no server")]
    );
}

#[test]
fn warnings_about_the_hub_secret_name_it() {
    let good = kubeconfig(json!({}));
    let serverless = kubeconfig(json!({"server": null}));
    for (values, key, problem) in [
        (&[][..], "kubeconfig", "it is missing or empty"),
        (
            &[(KUBECONFIG, &*serverless)],
            "kubeconfig",
            "its current cluster has no server",
        ),
        (&[(KUBECONFIG, &*good)], "tls.crt", "it is missing"),
        (
            &[(KUBECONFIG, &*good), ("tls.crt", "junk")],
            "tls.crt",
            "it has no PEM certificate, or a broken one",
        ),
    ] {
        let spoke = Spoke::new();
        spoke.secret(HUB_SECRET, values);
        spoke.assert_rests();
        let warning =
            format!("The {key} in Secret {NAMESPACE}/{HUB_SECRET} is unusable: {problem}");
        assert_eq!(
            spoke.events(),
            [format!("BadHubKubeConfigSecret: {warning}")]
        );
    }
}

#[test]
fn a_changed_hub_counts_even_with_no_certificate() {
    let spoke = Spoke::new();
    spoke.register(&kubeconfig(json!({"server": "https://old-hub"})), &[]);
    spoke.assert_rebootstraps("server");
}

#[test]
fn correcting_a_bad_first_bootstrap_secret_restarts_the_agent_once() {
    for bad in [
        "{broken".to_owned(),
        kubeconfig(json!({})).replace(TOKEN, "wrong"),
    ] {
        let spoke = Spoke::new();
        spoke.remove::<Secret>(HUB_SECRET);
        spoke.bootstrap(&bad);
        spoke.settle().unwrap();
        assert_eq!(
            spoke.host.take_writes(),
            [format!("apply configmaps {NAMESPACE}/k-rebootstrap")]
        );

        spoke.bootstrap(&kubeconfig(json!({})));
        spoke.assert_rebootstraps("changed before the agent registered");
        assert_eq!(spoke.replicas(), [3, 2]);
    }
}

#[test]
fn a_deleted_or_terminating_klusterlet_is_left_alone() {
    let spoke = Spoke::new();
    spoke.move_hub();
    spoke
        .host
        .fail_next("get", "klusterlets", Failure::new("NotFound", "gone"));
    assert_eq!(spoke.run(reconcile), Ok(Action::await_change()));
    spoke.edit::<Klusterlet>("k", |klusterlet| {
        klusterlet["metadata"]["deletionTimestamp"] = json!("2030-01-01T00:00:00Z")
    });
    assert_eq!(spoke.run(reconcile), Ok(Action::await_change()));
    assert_eq!(spoke.host.take_writes(), [""; 0]);
}

#[test]
fn an_unknown_mode_is_reported_in_text_that_is_formatted_once() {
    let spoke = Spoke::new();
    spoke.move_hub();
    spoke.edit::<Klusterlet>("k", |klusterlet| {
        klusterlet["spec"]["deployOption"]["mode"] = json!("100%s {mode}")
    });
    spoke.assert_rests();
    let warning = concat!(
        r#"UnknownMode: The mode "100%s {mode}" "#,
        "is not Default, Hosted, Singleton or SingletonHosted"
    );
    assert_eq!(spoke.events(), [warning]);
}

#[test]
fn a_kubeconfig_that_the_grants_hide_is_an_error_that_names_the_grant() {
    let spoke = Spoke::new();
    spoke.edit::<Secret>(BOOTSTRAP_SECRET, |secret| {
        secret["hiddenKeys"] = json!([KUBECONFIG])
    });
    assert!(
        spoke
            .settle()
            .unwrap_err()
            .to_string()
            .contains("reveal: [kubeconfig]")
    );
}

#[test]
fn an_agent_that_does_not_copy_a_field_loses_its_credentials_only_once() {
    let spoke = Spoke::new();
    spoke.bootstrap(&kubeconfig(json!({"proxy-url": "http://proxy"})));
    spoke.assert_rebootstraps("proxy-url");
    spoke.register(&kubeconfig(json!({})), &[90]);
    spoke.assert_rests();
    assert!(
        spoke.events()[0].starts_with(
            "RebootstrapIneffective: The agent has registered again, but the proxy-url"
        )
    );

    spoke.host.advance(Duration::from_secs(91));
    spoke.assert_rebootstraps("expired");
    spoke.register(&kubeconfig(json!({})), &[YEAR]);
    spoke.move_hub();
    spoke.assert_rebootstraps("server");
}

#[test]
fn an_old_hub_secret_that_comes_back_after_a_good_registration_starts_one() {
    let spoke = Spoke::new();
    spoke.move_hub();
    spoke.assert_rebootstraps("server");
    spoke.register(&kubeconfig(json!({"server": "https://new-hub"})), &[YEAR]);
    spoke.settle().unwrap();
    spoke.register(&kubeconfig(json!({})), &[YEAR]);
    spoke.assert_rebootstraps("server");
}

#[test]
fn a_new_token_does_not_repeat_an_ineffective_one() {
    let spoke = Spoke::new();
    let proxied = kubeconfig(json!({"proxy-url": "http://proxy"}));
    spoke.bootstrap(&proxied);
    spoke.assert_rebootstraps("proxy-url");
    spoke.register(&kubeconfig(json!({})), &[YEAR]);

    spoke.bootstrap(&proxied.replace(TOKEN, "rotated"));
    spoke.assert_rests();
    assert!(spoke.is_registered());

    spoke.bootstrap(&proxied.replace("//proxy", "//other-proxy"));
    spoke.assert_rebootstraps("proxy-url");
}
