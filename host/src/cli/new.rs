use crate::dev::project::{Kind, Language, Project};
use crate::dev::scaffold;
use anyhow::Result;
use std::process::ExitCode;

/// Writes a small working project, with a test and its Plugin document.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock new shouter\n  oarlock new my-os --renderer --lang python"
)]
pub struct Args {
    /// Names the plugin and its new folder.
    name: String,
    /// Makes a renderer instead of a controller.
    #[arg(long)]
    renderer: bool,
    /// The language to write it in.
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub fn run(
    Args {
        name,
        renderer,
        lang,
    }: Args,
) -> Result<ExitCode> {
    let kind = if renderer {
        Kind::Renderer
    } else {
        Kind::Controller
    };
    let project = Project {
        folder: std::env::current_dir()?.join(&name),
        name,
        language: lang,
        kind,
    };
    scaffold::create(&project)?;
    super::print(format!(
        "Made the {} {name}. Run it with:\n  cd {name}\n  oarlock dev\n",
        kind.name(),
        name = project.name
    ))
}
