//! Files that are replaced while the host runs.

use super::judge::call_the_server;
use super::*;

#[tokio::test]
async fn a_new_token_certificate_and_ca_are_taken_up_before_the_old_ones_are_refused() {
    let judge = Judge::new().await;
    let install = |name: &str| {
        let leaf = judge.openssl.issue(name, "ca", &[]);
        judge.write("tls.crt", leaf.certificate);
        judge.write("tls.key", leaf.key);
        judge.write("token", name);
    };
    install("old");
    judge.write("ca.crt", judge.openssl.certificate("ca"));
    let user =
        json!({"client-certificate": "tls.crt", "client-key": "tls.key", "tokenFile": "token"});
    let kubeconfig = judge.kubeconfig(json!({"certificate-authority": "ca.crt"}), user);
    let rig = judge.start_host(&Form::of(&kubeconfig)).await;

    // Halfway, the certificate does not fit its key, and the token is gone.
    judge.write("tls.crt", judge.openssl.certificate("server"));
    judge.write("token", "");
    let kept = line("the earlier certificates stay in use");
    rig.host.log.wait_for(&kept).await;
    call_the_server(&rig).await;
    assert_eq!(judge.front.take_logins(), ["CN=old, Bearer old"]);

    let next_ca = judge.openssl.issue("next", "next", &[CA]);
    judge.write("ca.crt", next_ca.certificate);
    judge
        .front
        .present(&judge.openssl.issue("moved", "next", &[LOOPBACK]));
    install("new");
    judge.front.wait_for_login("CN=new, Bearer new").await;
}

#[tokio::test]
async fn a_refused_certificate_is_replaced_within_the_call() {
    let judge = Judge::new().await;
    let install = |name: &str| {
        let leaf = judge.openssl.issue(name, "ca", &[]);
        judge.write("both.pem", leaf.certificate + &leaf.key);
    };
    install("old");
    let user = json!({"client-certificate": "both.pem", "client-key": "both.pem"});
    let rig = judge.start_host(&judge.with_user(user)).await;

    install("new");
    judge.front.revoke("CN=old");
    call_the_server(&rig).await;
    assert!(judge.front.take_logins().contains(&"CN=new".to_owned()));
}
