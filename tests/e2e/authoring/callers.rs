//! The controller that comes with a new renderer, in Python and TypeScript. Those take so long to
//! build that it rides in the module of the language's page, whose configuration chooses it.

use crate::support::*;
use std::path::Path;

/// Commands that add it to a new Python controller.
pub const ADD_TO_PYTHON: &str = concat!(
    "cp ../plugins/python/templates/caller/plugin.py caller.py\n",
    "cp '",
    env!("CARGO_MANIFEST_DIR"),
    "/e2e/authoring/with_caller.py' .\n",
    "echo 'from with_caller import with_caller; plugin = with_caller(plugin)' >>plugin.py\n",
);

pub const ADD_TO_TYPESCRIPT: &str = r#"
cp ../plugins/typescript/templates/caller/src/index.ts src/caller.ts
mv src/index.ts src/template.ts
cat >src/index.ts <<'END'
import caller from "./caller.ts";
import template from "./template.ts";
const chosen = (config: object): typeof template => ("renderer" in config ? (caller as never) : template);
const both: typeof template = {
  describe: (config) => chosen(config).describe(config),
  reconcile: (object, cx) => chosen(cx.config).reconcile(object, cx),
};
export default both;
END
"#;

/// Runs its scenario in a renderer's project named `script`, which has been built.
pub fn check(module: &Path, renderer: &Path) {
    let project = renderer.join("controller");
    std::fs::copy(module, project.join("script-controller.wasm")).unwrap();
    let printed = stdout_of(oarlock("test").arg("--no-build").arg(project));
    assert_contains(&printed, &["\n1 passed"]);
}
