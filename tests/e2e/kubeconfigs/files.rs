//! The spellings of a kubeconfig, and of `KUBECONFIG`.

use super::front::PREFIX;
use super::*;

const LOGIN: &str = "Bearer t";

fn yaml(judge: &Judge) -> String {
    let address = judge.front.address;
    let authority = base64(judge.openssl.certificate("ca"));
    format!(
        "current-context: a
contexts:
- name: a
  context: {{cluster: a, user: a}}
clusters:
- name: a
  cluster:
    server: https://{address}
    certificate-authority-data: {authority}
users:
- name: a
  user:
    token: t
"
    )
}

#[tokio::test]
async fn a_file_is_read_in_any_encoding_and_dialect_that_kubectl_reads() {
    let judge = Judge::new().await;
    let plain = yaml(&judge);
    let windows = format!("\u{feff}# é\n{plain}").replace('\n', "\r\n");
    let utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(to_bytes));
    let json = format!("{:#}", judge.kubeconfig(json!({}), json!({"token": "t"})));
    let authority = base64(judge.openssl.certificate("ca"));
    let lines: Vec<_> = authority
        .as_bytes()
        .chunks(76)
        .map(String::from_utf8_lossy)
        .collect();
    let wrapped = format!("|\n      {}", lines.join("\n      "));
    let in_cluster =
        |field: &str| plain.replace("    server:", &format!("    {field}\n    server:"));
    let untidy = "- null\n- {name: bare, cluster: slipped}\n- {name: old, user: {auth-provider: {name: gcp, config: null}}}\n\
        - {name: half, user: {exec: {args: null, env: null}, client-key: /absent}}\n\
        preferences: null\nextensions: null\nunknown: [1]\n";
    for (name, content) in [
        ("no kind", plain.clone().into_bytes()),
        ("saved on Windows", windows.clone().into()),
        (
            "a mark further down",
            format!("{plain}\u{feff}kind: Config\n").into(),
        ),
        ("UTF-16", utf16(u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(u16::to_be_bytes)),
        ("JSON with tabs", json.replace("  ", "\t").into()),
        ("JSON with a mark", format!("\u{feff}{json}").into()),
        ("wrapped base64", plain.replace(&authority, &wrapped).into()),
        ("untidy entries", format!("{plain}{untidy}").into()),
        (
            "a second document",
            format!("---\n{plain}---\nusers: 1\n").into(),
        ),
        ("a key twice", format!("current-context: b\n{plain}").into()),
        (
            "YAML 1.1's no",
            in_cluster("insecure-skip-tls-verify: no").into(),
        ),
        (
            "empty fields",
            in_cluster("proxy-url: ''\n    certificate-authority:").into(),
        ),
        ("a field in another case", in_cluster("Proxy-URL: 1").into()),
        (
            "an anchor and a merge",
            format!(
                "x: &x {{token: t}}\n{}",
                plain.replace("token: t", "<<: *x")
            )
            .into(),
        ),
    ] {
        judge.accepts(name, Form::text(content), LOGIN).await;
    }
}

#[tokio::test]
async fn a_file_that_kubectl_refuses_is_refused_with_its_cause() {
    let judge = Judge::new().await;
    let plain = yaml(&judge);
    let in_cluster =
        |field: &str| plain.replace("    server:", &format!("    {field}\n    server:"));
    for (content, cause) in [
        (
            format!("{plain}- name: a\n"),
            "two of its users are named \"a\"",
        ),
        (format!("kind: Secret\n{plain}"), "kind Config"),
        (
            plain.replace("token: t", "token: 123"),
            "at line 13, users[0].user.token must be a string",
        ),
        (
            in_cluster("insecure-skip-tls-verify: 'true'"),
            "true or false",
        ),
        (in_cluster("insecure-skip-tls-verify: true"), "remove one"),
        (in_cluster("certificate-authority: ca.crt"), "remove one"),
        (plain.replace("-data: ", "-data: _"), "is not base64"),
        (
            plain.replace("user: a}", "user: b}"),
            "no user named \"b\"; it has \"a\"",
        ),
        (
            format!("{plain}    username: me\n"),
            "a token and a username",
        ),
        (format!("{plain}    as-groups: [g]\n"), "and so needs as"),
    ] {
        judge.refuses(cause, Form::text(content), cause).await;
    }
}

#[tokio::test]
async fn the_first_file_with_an_entry_decides_it_and_its_paths() {
    let judge = Judge::new().await;
    let server = format!("https://{}", judge.front.address);
    let lists =
        |list: &str, field: &str, entry: Value| json!({list: [{"name": "a", field: entry}]});
    let cluster = json!({"server": server, "certificate-authority": "../pki/ca.crt"});
    let clusters = judge.write(
        "one/config",
        lists("clusters", "cluster", cluster).to_string(),
    );
    let user = json!({"tokenFile": "token"});
    let users = judge.write("two/config", lists("users", "user", user).to_string());
    judge.write("pki/ca.crt", judge.openssl.certificate("ca"));
    judge.write("two/token", "first");
    let empty = judge.write("empty", "");
    let comment = judge.write("comment", "# nothing yet\n");
    let absent = judge.home.path().join("absent");
    let own = judge.home.path().join("kubeconfig");

    let mut whole = judge.kubeconfig(json!({}), json!({"token": "last", "as": "last"}));
    let contexts = whole["contexts"].as_array_mut().unwrap();
    contexts.push(json!({"name": "b", "context": {"cluster": "a", "user": "b"}}));
    let users_in_whole = whole["users"].as_array_mut().unwrap();
    users_in_whole.push(json!({"name": "b", "user": {"token": "b"}}));
    let chooser = judge.write("chooser", "current-context: b");
    let listing = |files: &[&std::path::PathBuf]| {
        Form::of(&whole).env("KUBECONFIG", std::env::join_paths(files).unwrap())
    };
    let nothing = Default::default();
    for (name, form, login) in [
        ("split", listing(&[&clusters, &users, &own]), "Bearer first"),
        (
            "reversed",
            listing(&[&own, &users]),
            "Bearer last, user=last",
        ),
        (
            "gaps and repeats",
            listing(&[
                &nothing, &absent, &empty, &comment, &users, &own, &users, &nothing,
            ]),
            "Bearer first",
        ),
        (
            "the first current-context",
            listing(&[&chooser, &own]),
            "Bearer b",
        ),
        ("--context", listing(&[&own]).context("b"), "Bearer b"),
    ] {
        judge.accepts(name, form, login).await;
    }

    let at_home = judge.kubeconfig(json!({}), json!({"token": "home"}));
    judge.write(".kube/config", at_home.to_string());
    judge
        .accepts("an empty list", listing(&[]), "Bearer home")
        .await;
    let broken = judge.write("broken", "users: [");
    let cause = format!("the kubeconfig {}:", broken.display());
    judge
        .refuses("one is broken", listing(&[&own, &broken]), &cause)
        .await;
}

#[tokio::test]
async fn a_server_s_url_may_have_a_path_and_need_no_scheme() {
    let judge = Judge::new().await;
    let address = judge.front.address;
    let at = |url: String| judge.with_cluster(json!({"server": url}));
    let prefixed = format!("{LOGIN}, {PREFIX}");
    for (url, login) in [
        (format!("https://{address}/"), LOGIN),
        (format!("HTTPS://localhost:{}", address.port()), LOGIN),
        (format!("https://{address}{PREFIX}"), &prefixed),
        (format!("https://{address}{PREFIX}//?a=b#c"), &prefixed),
        (format!("https://me:p%40ss@{address}"), "Basic bWU6cEBzcw=="),
    ] {
        judge.accepts(&url, at(url.clone()), login).await;
    }

    judge.front.secure(None);
    let exec = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "false",
    }});
    let bare = judge.kubeconfig(json!({"server": address}), exec);
    judge.accepts("no scheme", Form::of(&bare), "").await;
    // It is not loopback by its looks, so it gets no token in the clear.
    let elsewhere = at(format!("http://0.0.0.0:{}", address.port()));
    judge.accepts("plain HTTP", elsewhere, "").await;
    let mistaken = at(format!("https://{address}"));
    judge
        .refuses("https to HTTP", mistaken, "does not speak TLS")
        .await;
}

#[tokio::test]
async fn a_pipe_is_read_up_to_a_limit() {
    let judge = Judge::new().await;
    let pipe = judge.home.path().join("pipe");
    stdout_of(std::process::Command::new("mkfifo").arg(&pipe));
    let form = Form::text("").env("KUBECONFIG", &pipe);
    let through_pipe = async |content: String| {
        // Nothing waits for the writer, which blocks for ever if the host fails before it reads.
        let pipe = pipe.clone();
        std::thread::spawn(move || std::fs::write(pipe, content));
        judge.host(&form).await
    };
    assert_eq!(through_pipe(yaml(&judge)).await.unwrap(), [LOGIN]);
    let error = through_pipe("#".repeat(17 << 20)).await.unwrap_err();
    assert_contains(&error, &["the limit of 16 MiB"]);
}
