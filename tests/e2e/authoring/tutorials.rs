//! Runs the `sh` blocks of each tutorial page, in order and in one shell. A line may end in a
//! comment that counts: `# keeps running` puts it in the background, `# exits with N` expects that,
//! and `# prints TEXT` looks for the text.

use super::shell::run_script;
use crate::support::Folder;
use std::path::Path;

/// Runs a page with more commands before its first build. A Python or TypeScript module takes so
/// long to build and compile that the page's own must serve the other tests too.
pub fn run_extended(page: &str, commands: &str) -> Folder {
    let script = script(page);
    let (before, after) = script.split_at(script.find("oarlock build").unwrap());
    run_script(&format!("{before}{commands}\n{after}"))
}

pub fn script(page: &str) -> String {
    let text = std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .with_file_name("docs")
            .join(page),
    )
    .unwrap();
    let mut script = String::new();
    let mut indent = None;
    for line in text.lines() {
        match (line.trim(), indent) {
            ("```sh", None) => indent = line.find('`'),
            ("```", _) => indent = None,
            (_, Some(indent)) => {
                script += &(translate(line.get(indent..).unwrap_or_default()) + "\n")
            }
            (_, None) => {}
        }
    }
    assert!(script.contains("oarlock "), "{page} has no commands");
    script
}

fn translate(line: &str) -> String {
    let (command, comment) = line.rsplit_once(" # ").unwrap_or_default();
    if comment == "keeps running" {
        format!("keep_running {command}")
    } else if let Some(code) = comment.strip_prefix("exits with ") {
        format!("exits_with {code} {command}")
    } else if let Some(text) = comment.strip_prefix("prints ") {
        format!(
            "exits_with 0 {command}\nsaid '{}'",
            text.replace('\'', r"'\''")
        )
    } else {
        line.into()
    }
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {$(
        #[test]
        fn $test() {
            run_script(&script($page));
        }
    )*};
}

/// The page shows webhooks under `oarlock dev`. The script goes on with its project.
#[test]
fn writing_an_operator_works_as_written() {
    let page = script("writing-an-operator.md");
    run_script(&(page + include_str!("scripts/operator.sh")));
}

#[test]
fn canary_works_as_written() {
    let installed = include_str!("scripts/installed.sh");
    run_script(&format!("{installed}{}", script("canary.md")));
}

// python.rs and typescript.rs run their own pages.
pages! {
    getting_started_works_as_written: "getting-started.md",
    writing_a_plugin_works_as_written: "writing-a-plugin.md",
    renderers_works_as_written: "renderers.md",
    own_renderer_works_as_written: "own-renderer.md",
    from_kube_rs_works_as_written: "from-kube-rs.md",
    crds_works_as_written: "crds.md",
    debugging_works_as_written: "debugging.md",
}
