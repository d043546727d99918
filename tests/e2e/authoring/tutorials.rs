//! Runs the `sh` blocks of each tutorial page, in order and in one shell. A line may end in a comment that counts:
//! `# keeps running` puts it in the background, `# exits with N` expects that, and `# prints TEXT` looks for the text.

use super::shell::run_script;
use std::path::Path;

fn run(page: &str) {
    let text =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs").join(page)).unwrap();
    let (mut script, mut indent) = (String::new(), None);
    for line in text.lines() {
        match (line.trim(), indent) {
            ("```sh", None) => indent = line.find('`'),
            ("```", _) => indent = None,
            (_, Some(indent)) => script += &(translate(line.get(indent..).unwrap_or_default()) + "\n"),
            (_, None) => {}
        }
    }
    assert!(script.contains("oarlock "), "{page} has no commands");
    run_script(&script);
}

fn translate(line: &str) -> String {
    let (command, comment) = line.rsplit_once(" # ").unwrap_or_default();
    if comment == "keeps running" {
        format!("keep_running {command}")
    } else if let Some(code) = comment.strip_prefix("exits with ") {
        format!("exits_with {code} {command}")
    } else if let Some(text) = comment.strip_prefix("prints ") {
        format!("exits_with 0 {command}\nsaid '{}'", text.replace('\'', r"'\''"))
    } else {
        line.into()
    }
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {$(
        #[test]
        fn $test() {
            run($page);
        }
    )*};
}

pages! {
    getting_started_works_as_written: "getting-started.md",
    writing_a_plugin_works_as_written: "writing-a-plugin.md",
    renderers_works_as_written: "renderers.md",
    debugging_works_as_written: "debugging.md",
    python_works_as_written: "python.md",
    typescript_works_as_written: "typescript.md",
}
