//! `oarlock rollout history`.

use super::live::Target;
use crate::cli::output::{self, Output};
use anyhow::Result;
use oarlock_api::{GoodRevision, Source};
use serde_json::json;

/// Lists the last ten good revisions, the newest last.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rollout history my-controller --revision 3")]
pub struct Args {
    /// Prints one revision whole, with its configuration and limits.
    #[arg(long, value_name = "NUMBER_OR_NAME")]
    revision: Option<String>,
    /// JSON is what status.history holds.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args) -> Result<()> {
    let plugin = args.target.connect().await?;
    let snapshot = plugin.read().await?;
    let history = &snapshot.status.history;
    let wanted = args.revision.map(|wanted| snapshot.good_revision(&wanted));
    match (wanted.transpose()?, args.output) {
        (Some(entry), Output::Json) => output::print_json(&json!(entry)),
        (Some(entry), Output::Text) => {
            let yaml = output::yaml(entry)?;
            output::print_lines(&Vec::from_iter(yaml.lines().map(str::to_owned)))
        }
        (None, Output::Json) => output::print_json(&json!(history)),
        (None, Output::Text) if history.is_empty() => {
            eprintln!("{} has no good revision yet.", plugin.name());
            Ok(())
        }
        (None, Output::Text) => output::print_lines(&table(history)),
    }
}

fn table(history: &[GoodRevision]) -> Vec<String> {
    let heading = ["NUMBER", "REVISION", "VERSION", "GOOD SINCE", "SOURCE"];
    output::table(heading, history.iter().map(row))
}

fn row(entry: &GoodRevision) -> [String; 5] {
    let source = match entry.pinned.module.source() {
        Ok(Source::File(path)) => path.display().to_string(),
        Ok(Source::Oci(oci)) => oci.reference.clone(),
        Ok(Source::ConfigMap(source)) => format!("configmap/{}", source.name),
        // A URL may hold a token.
        Ok(Source::Url(_)) => "url".into(),
        Err(_) => "<unknown>".into(),
    };
    let since = entry.good_since.as_deref().unwrap_or("<unknown>");
    [
        entry.number.to_string(),
        entry.pinned.revision.clone(),
        entry.pinned.version.clone(),
        since.to_owned(),
        source,
    ]
}
