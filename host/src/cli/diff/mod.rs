use super::log;
use super::options::{ClusterOptions, HostOptions, Output, SandboxOptions};
use crate::cluster::preview::{Address, Alteration, Unsent};
use crate::rollout::fetch::Folder;
use crate::rollout::single_pass;
use crate::supervisor::files::Files;
use anyhow::{Context, Result, ensure};
use oarlock_api::LogLevel;
use oarlock_policy::secret;
use oarlock_text::escape_controls;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

/// Shows what one reconcile of each object would create, change and delete. It changes nothing.
///
/// As `kubectl diff` does, it exits with 0 if there is no difference, with 1 if there is, and with 2 on an error.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock diff -f plugin.yaml\n  oarlock diff -f plugin.yaml --object team-a/web -o json"
)]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files. It must hold the renderers that they call.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    path: PathBuf,
    /// Reconciles only this object.
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    object: Option<String>,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    /// `auto` colours a terminal, unless NO_COLOR is set.
    #[arg(long, value_enum, default_value = "auto")]
    color: clap::ColorChoice,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(Serialize)]
struct Difference {
    object: String,
    action: &'static str,
    verified: bool,
    before: Option<Value>,
    after: Option<Value>,
}

#[derive(Serialize)]
struct Failed {
    plugin: String,
    object: String,
    error: String,
    verified: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(log::Format::Text, LogLevel::Warn);
    let files = Files::open(&args.path)?;
    let (cluster, preview) = args.cluster.connect().await?.previewing();
    let environment = args
        .host
        .environment(cluster, args.sandbox.start()?, None, false);

    let mut controllers = Vec::new();
    for (path, plugin) in files.plugins() {
        let folder = Folder::Beside(path.with_file_name(""));
        let loading = super::progress::during(
            format!("Loading {}", plugin.name),
            single_pass::load(&environment, plugin, &folder),
        );
        let active = loading
            .await
            .with_context(|| format!("Plugin {}", plugin.name))?;
        controllers.extend(active.map(|active| (&plugin.name, active)));
    }
    ensure!(
        !controllers.is_empty(),
        "{} holds no Plugin of a controller",
        args.path.display()
    );

    let (mut reconciled, mut failures) = (0, Vec::new());
    for (plugin, active) in &controllers {
        let keys = BTreeSet::from_iter(
            active
                .watched
                .everything()
                .into_iter()
                .filter(|key| args.object.as_ref().is_none_or(|it| *it == key.to_string())),
        );
        reconciled += keys.len();
        super::progress::during(
            format!("Reconciling {} objects with {plugin}", keys.len()),
            async {
                for key in &keys {
                    preview.begin_reconcile();
                    if let Err(error) = active.reconciler.reconcile_once(key).await {
                        let (plugin, verified) =
                            (plugin.to_string(), !preview.may_cause_failures());
                        failures.push(Failed {
                            plugin,
                            object: key.to_string(),
                            error: error.to_string(),
                            verified,
                        });
                    }
                }
            },
        )
        .await;
    }
    if let Some(object) = &args.object {
        ensure!(
            reconciled > 0,
            "no plugin reconciles {object:?}: give it as NAMESPACE/NAME, or as NAME if it has no namespace"
        );
    }

    let (altered, unsent) = preview.findings();
    let differences = Vec::from_iter(
        altered
            .into_iter()
            .map(difference)
            .filter(|it| it.before != it.after || it.action == "replace"),
    );
    super::print(match args.output {
        Output::Json => {
            let report = json!({"reconciled": reconciled, "differences": differences, "unsent": unsent, "failures": failures});
            format!("{report:#}\n")
        }
        Output::Text => paint(lines(&differences, &unsent, &failures)?, args.color),
    })?;
    eprintln!(
        "{reconciled} reconciled, {} would change, {} failed",
        differences.len(),
        failures.len()
    );
    let differs =
        !differences.is_empty() || unsent.iter().any(|unsent| unsent.interface != "event");
    Ok(ExitCode::from(if failures.is_empty() {
        u8::from(differs)
    } else {
        2
    }))
}

fn difference(
    (
        address,
        Alteration {
            mut before,
            mut after,
            is_verified,
        },
    ): (Address, Alteration),
) -> Difference {
    let action = match (&before, &after) {
        (None, _) => "create",
        (_, None) => "delete",
        (Some(old), Some(new)) if old["metadata"]["uid"] != new["metadata"]["uid"] => "replace",
        (Some(old), Some(new))
            if old["metadata"]["deletionTimestamp"] != new["metadata"]["deletionTimestamp"] =>
        {
            "delete"
        }
        _ => "change",
    };
    for metadata in before
        .iter_mut()
        .chain(&mut after)
        .filter_map(|it| it.get_mut("metadata")?.as_object_mut())
    {
        metadata.retain(|field, _| {
            !["uid", "resourceVersion", "generation", "creationTimestamp"].contains(&&**field)
        });
    }
    if address.is_secret() {
        secret::mask(&mut before, &mut after);
    }
    Difference {
        object: address.to_string(),
        action,
        verified: is_verified,
        before,
        after,
    }
}

fn lines(
    differences: &[Difference],
    unsent: &[Unsent],
    failures: &[Failed],
) -> Result<Vec<String>> {
    let mark = |is_verified| if is_verified { "" } else { " (unverified)" };
    let yaml = |object: &Option<Value>| {
        object
            .as_ref()
            .map(serde_saphyr::to_string)
            .transpose()
            .map(Option::unwrap_or_default)
    };
    let mut lines = Vec::new();
    for Difference {
        object,
        action,
        verified,
        before,
        after,
    } in differences
    {
        lines.push(format!("# {action} {object}{}", mark(*verified)));
        let (before, after) = (yaml(before)?, yaml(after)?);
        let diff = similar::TextDiff::from_lines(&before, &after)
            .unified_diff()
            .header("live", "planned")
            .to_string();
        lines.extend(diff.lines().map(str::to_owned));
    }
    lines.extend(unsent.iter().map(|it| {
        format!(
            "# not sent{}: {} {}",
            mark(it.is_verified),
            it.interface,
            it.description
        )
    }));
    lines.extend(failures.iter().map(|it| {
        format!(
            "# failed{}: {} on {}: {}",
            mark(it.verified),
            it.plugin,
            it.object,
            it.error
        )
    }));
    Ok(lines)
}

fn paint(lines: Vec<String>, color: clap::ColorChoice) -> String {
    let is_coloured = match color {
        clap::ColorChoice::Auto => {
            std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()
        }
        choice => choice == clap::ColorChoice::Always,
    };
    let paint = |line: &String| {
        let styles = [('#', 1), ('-', 31), ('+', 32), ('@', 36)];
        match styles
            .iter()
            .find(|(start, _)| is_coloured && line.starts_with(*start))
        {
            Some((_, code)) => format!("\x1b[{code}m{}\x1b[0m\n", escape_controls(line)),
            None => escape_controls(line) + "\n",
        }
    };
    lines.iter().map(paint).collect()
}
