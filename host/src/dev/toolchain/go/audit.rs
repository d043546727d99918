//! Refuses a project whose own code uses what a plugin lacks.
//!
//! It reads the linked module, so code that nothing calls does not count. Only direct calls are
//! found: a library that opens a file or a socket gets an error when it runs.

use super::functions::Functions;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeSet, HashMap};

const EXTRACT_INTO: &str = "k8s.io_apimachinery_pkg_util_managedfields.ExtractInto";
/// Its name in `go.allow`.
const EXTRACT: &str = "managedfields.ExtractInto";

struct Lack {
    what: &'static str,
    way_out: &'static str,
    /// As [`readable`] gives them. Those that Go inlines are found by what they call.
    functions: &'static [&'static str],
}

static LACKS: [Lack; 3] = [
    Lack {
        what: "uses files",
        way_out: "embed the file with go:embed, or read a ConfigMap",
        functions: &[
            "os.OpenFile",
            "os.ReadFile",
            "os.WriteFile",
            "os.ReadDir",
            "os.Stat",
            "os.Lstat",
            "os.Mkdir",
            "os.MkdirAll",
            "os.MkdirTemp",
            "os.CreateTemp",
            "os.OpenRoot",
            "path_filepath.Walk",
            "path_filepath.WalkDir",
            "path_filepath.globWithLimit",
            "crypto_tls.LoadX509KeyPair",
        ],
    },
    Lack {
        what: "uses sockets",
        way_out: "send requests through http.DefaultTransport, or the SDK's etcd package",
        functions: &[
            "net.Dial",
            "net.DialTimeout",
            "net.Dialer.Dial",
            "net.Dialer.DialContext",
            "net.DialTCP",
            "net.DialUDP",
            "net.Listen",
            "net.ListenPacket",
            "net.ListenConfig.Listen",
            "net.LookupIP",
            "net.Resolver.LookupHost",
            "crypto_tls.Dial",
            "crypto_tls.dial",
            "net_http.Server.ListenAndServe",
            "net_http.Server.ListenAndServeTLS",
            "database_sql.Open",
            "database_sql.OpenDB",
            "google.golang.org_grpc.NewClient",
            "google.golang.org_grpc.DialContext",
        ],
    },
    Lack {
        what: "runs programs",
        way_out: "use a library, or create a Job",
        functions: &[
            "os_exec.Command",
            "os_exec.CommandContext",
            "os.StartProcess",
        ],
    },
];

/// `own_modules` has import paths, and `allowed` the names that a refusal gives.
pub fn check(functions: &Functions, own_modules: &[String], allowed: &[String]) -> Result<()> {
    let lacking = lacking(functions);
    let prefixes = Vec::from_iter(own_modules.iter().map(|path| as_in_names(path)));
    let mut findings = BTreeSet::new();
    for function in &functions.defined {
        let caller = own_name(function.name, &prefixes);
        let Some(caller) = caller.filter(|caller| !allowed.contains(caller)) else {
            continue;
        };
        for callee in function.callees()? {
            if let Some((name, Lack { what, way_out, .. })) = lacking.get(&callee) {
                findings.insert(format!("\n  {caller} {what} ({name}): {way_out}"));
            }
        }
    }
    refuse_extraction(functions, allowed)?;
    if !findings.is_empty() {
        bail!(
            "a plugin has no files, sockets or programs, and the project's code uses them:{}\n\
             If a function never runs in the plugin, or copes with the error, list it under \
             go.allow in oarlock.yaml",
            String::from_iter(findings)
        );
    }
    Ok(())
}

/// With no `managedFields` it extracts nothing, and applying that would remove the manager's fields.
fn refuse_extraction(functions: &Functions, allowed: &[String]) -> Result<()> {
    let mut defined = functions.defined.iter();
    let is_linked = defined.any(|function| function.name == EXTRACT_INTO);
    ensure!(
        !is_linked || allowed.iter().any(|name| name == EXTRACT),
        "the code uses an Extract function of apply configurations, which needs the managedFields \
         that a plugin never sees: build the whole configuration instead. If it never runs in the \
         plugin, list {EXTRACT} under go.allow in oarlock.yaml"
    );
    Ok(())
}

/// The project's functions that read the clock while the module is built.
pub fn early_clock_readers(functions: &Functions, own_modules: &[String]) -> Result<Vec<String>> {
    let prefixes = Vec::from_iter(own_modules.iter().map(|path| as_in_names(path)));
    let clock = functions
        .defined
        .iter()
        .find(|each| each.name == "time.Now");
    let mut readers = Vec::new();
    for function in &functions.defined {
        if let Some(name) = own_name(function.name, &prefixes)
            && runs_in_setup(&name)
            && let Some(clock) = clock
            && function.callees()?.contains(&clock.index)
        {
            readers.push(name);
        }
    }
    Ok(readers)
}

fn runs_in_setup(name: &str) -> bool {
    // A package's `init` functions are numbered.
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    name == "main.setup" || name.ends_with(".init") || name.ends_with("WithManager")
}

/// The names of the functions that cannot work, by their indexes.
fn lacking(functions: &Functions) -> HashMap<u32, (String, &'static Lack)> {
    let mut found = HashMap::new();
    for function in &functions.defined {
        let name = readable(function.name);
        if let Some(lack) = LACKS.iter().find(|lack| lack.functions.contains(&&*name)) {
            found.insert(function.index, (name, lack));
        }
    }
    found
}

fn as_in_names(path: &str) -> String {
    path.replace(
        |next: char| !next.is_ascii_alphanumeric() && next != '.',
        "_",
    )
}

/// `net.(*Dialer).Dial` is named `net.__Dialer_.Dial`, and read as `net.Dialer.Dial`.
fn readable(name: &str) -> String {
    name.replace(".__", ".").replace("_.", ".")
}

/// The name of one of the project's functions, without its module.
fn own_name(name: &str, prefixes: &[String]) -> Option<String> {
    if name.starts_with("main.") {
        return Some(readable(name));
    }
    let within = |prefix: &String| name.strip_prefix(prefix)?.strip_prefix(['_', '.']);
    prefixes.iter().find_map(within).map(readable)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"(module
        (import "a" "b" (func))
        (func $os.ReadFile)
        (func $net.__Dialer_.DialContext)
        (func $example.com_my_op_internal_controller.__Boats_.Reconcile
            call $os.ReadFile call $net.__Dialer_.DialContext)
        (func $main.setup call $os.ReadFile)
        (func $example.com_my_operator_library.Load call $os.ReadFile))"#;

    fn findings(allowed: &[&str]) -> String {
        let allowed = Vec::from_iter(allowed.iter().map(ToString::to_string));
        let module = wat::parse_str(MODULE).unwrap();
        let checked = check(
            &Functions::of(&module).unwrap(),
            &["example.com/my-op".into()],
            &allowed,
        );
        checked
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    }

    #[test]
    fn extraction_is_refused_and_an_early_clock_is_found() {
        let module = wat::parse_str(format!(
            "(module (func ${EXTRACT_INTO}) (func $time.Now) (func $main.init.0 call $time.Now)
                (func $main.init.0.func1 call $time.Now))"
        ));
        let module = module.unwrap();
        let functions = Functions::of(&module).unwrap();
        assert!(check(&functions, &[], &[]).is_err());
        assert!(check(&functions, &[], &[EXTRACT.into()]).is_ok());
        assert_eq!(
            early_clock_readers(&functions, &[]).unwrap(),
            ["main.init.0"]
        );
    }

    #[test]
    fn the_projects_own_calls_are_refused_by_name() {
        let reconcile = "internal_controller.Boats.Reconcile";
        let all = findings(&[]);
        assert!(
            all.contains(&format!("{reconcile} uses files (os.ReadFile)")),
            "{all}"
        );
        assert!(all.contains(&format!("{reconcile} uses sockets")), "{all}");
        assert!(all.contains("main.setup uses files"), "{all}");
        assert!(!all.contains("Load"), "{all}");
        assert_eq!(findings(&[reconcile, "main.setup"]), "");
    }
}
