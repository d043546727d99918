//! What a build refuses of any Go project. A renderer shows it, since that builds in seconds. The
//! SDK's unit tests have what it refuses of a manager.

use super::nicely;
use crate::support::*;
use std::fs;
use std::path::Path;

pub fn of_build(project: &Path) -> String {
    let output = nicely(dist("oarlock"))
        .arg("build")
        .arg(project)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(!output.status.success(), "{said}");
    said
}

#[test]
fn files_sockets_frozen_keys_and_panics_are_refused_and_a_build_is_repeatable() {
    let folder = Folder::with(&[]);
    let mut new = nicely(dist("oarlock"));
    new.args(["new", "script", "--lang", "go", "--renderer"]);
    stdout_of(new.current_dir(folder.path()));
    let project = folder.path().join("script");
    let module = project.join("script.wasm");
    let build = || {
        stdout_of(nicely(dist("oarlock")).arg("build").arg(&project));
        sha256(fs::read(&module).unwrap())
    };
    let digest = build();
    assert_eq!(build(), digest);

    let main = project.join("cmd/oarlock/main.go");
    let source = fs::read_to_string(&main).unwrap();
    let add = |package: &str, code: &str| {
        let import = format!("package main\nimport added {package:?}\n");
        fs::write(&main, source.replacen("package main\n", &import, 1) + code).unwrap();
    };
    let outside = folder.path().join("written");
    let write = format!(
        "var _ = save()\n//go:noinline\nfunc save() error {{ return added.WriteFile({outside:?}, nil, 0o600) }}"
    );
    let cases: [(&str, &str, &[&str]); 4] = [
        (
            "net",
            r#"func init() { added.Dial("tcp", "127.0.0.1:1") }"#,
            &["main.init", "uses sockets", "http.DefaultTransport"],
        ),
        (
            "crypto/rand",
            "var key = added.Text()",
            &["draws random bytes", "crypto_rand.Text"],
        ),
        (
            "errors",
            r#"func init() { panic(added.New("too early")) }"#,
            &["panic: too early", "main.go:"],
        ),
        (
            "os",
            &write,
            &["main.save uses files", "go:embed", "go.allow"],
        ),
    ];
    for (package, code, refusal) in cases {
        add(package, code);
        assert_contains(&of_build(&project), refusal);
        assert_eq!(sha256(fs::read(&module).unwrap()), digest);
    }

    // Allowed, it runs in the sandbox, where there is no file to write.
    let settings = project.join("oarlock.yaml");
    let allowing = fs::read_to_string(&settings).unwrap() + "go: {allow: [main.save]}\n";
    fs::write(settings, allowing).unwrap();
    assert_ne!(build(), digest);
    assert!(!outside.exists());

    // A workspace of the project's own keeps its replacements.
    fs::create_dir(project.join("a fork")).unwrap();
    for (file, text) in [
        ("a fork/go.mod", "module example.com/library\n"),
        (
            "a fork/library.go",
            "package library\nfunc Check() { panic(\"forked\") }\n",
        ),
        (
            "go.work",
            "go 1.24\nuse .\nreplace example.com/library => \"./a fork\"\n",
        ),
    ] {
        fs::write(project.join(file), text).unwrap();
    }
    let go_mod = project.join("go.mod");
    let requiring = fs::read_to_string(&go_mod).unwrap() + "require example.com/library v1.0.0\n";
    fs::write(go_mod, requiring).unwrap();
    add("example.com/library", "func init() { added.Check() }");
    assert_contains(&of_build(&project), &["panic: forked"]);
}
