//! `oarlock new`: starts a project.

use super::output;
use crate::dev::project::{Kind, Language, Project};
use crate::dev::scaffold;
use anyhow::Result;
use std::process::ExitCode;

/// Writes a small working project, with tests and its Plugin document.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock new shouter\n  oarlock new my-os --renderer --lang python"
)]
pub struct Args {
    /// Names the plugin and its new folder.
    name: String,
    /// Makes a renderer, with a controller that calls it in the folder controller/.
    #[arg(long)]
    renderer: bool,
    /// The language to write it in.
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let kind = if args.renderer {
        Kind::Renderer
    } else {
        Kind::Controller
    };
    let project = Project {
        folder: std::env::current_dir()?.join(&args.name),
        name: args.name,
        language: args.lang,
        kind,
        go: Default::default(),
    };
    scaffold::create(&project)?;
    output::print(format!(
        "Made the {} {name}. Run it with:\n  cd {name}\n  oarlock dev\n",
        kind.name(),
        name = project.name
    ))?;
    Ok(ExitCode::SUCCESS)
}
