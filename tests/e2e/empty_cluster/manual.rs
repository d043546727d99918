//! The commands of the pages on installing and operating, in the order of an installation's life.

use crate::authoring::shell::run_script;
use crate::authoring::tutorials::script;

const SET_UP: &str = include_str!("manual.sh");
/// The page's registry does not exist.
const OWN_MODULE: [&str; 2] = [
    "registry.example/team/my:1.0",
    "dist/plugins/reloader.wasm --name my",
];
const FIRST_OF_UNINSTALLING: &str = "kubectl get plugins -o yaml";

#[test]
#[ignore = "needs make test-node"]
fn installing_and_operating_work_as_written() {
    let installing = script("installing.md").replace(OWN_MODULE[0], OWN_MODULE[1]);
    let (installing, uninstalling) =
        installing.split_at(installing.find(FIRST_OF_UNINSTALLING).unwrap());
    let operating = script("operating.md");
    run_script(&format!(
        "{SET_UP}{installing}eventually is_upgraded\n{operating}{uninstalling}nothing_is_left"
    ));
}
