//! Works out from the arguments which Plugins `diff` runs, and with which modules.

use crate::cli::module::{Argument, Described, Finder, Live};
use crate::cli::{error, plugins};
use crate::rollout::fetch::Folder;
use crate::rollout::single_pass::Supply;
use anyhow::{Result, bail, ensure};
use oarlock_api::Plugin;
use oarlock_contract::grants::Grants;
use oarlock_policy::pattern;
use oarlock_sandbox::Sandbox;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("plugins").required(true))]
pub struct Selection {
    /// A Plugin in the cluster, as plugin/NAME. Or a module, as a file or REGISTRY/REPOSITORY:TAG,
    /// which is then granted what it needs.
    #[arg(value_name = "MODULE", group = "plugins")]
    target: Option<Argument>,
    /// A file of Plugin documents, or a folder of such files. It must hold the renderers that they
    /// call.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    #[arg(group = "plugins")]
    path: Option<PathBuf>,
    /// Tries this module in the place of the Plugin's own.
    #[arg(long, value_name = "MODULE")]
    module: Option<Argument>,
    /// Tries this configuration: a file, or plugin/NAME for that Plugin's.
    #[arg(long, value_name = "FILE")]
    config: Option<Argument>,
    /// Lets a module that has no Plugin reach the HTTP and etcd servers that it asks for.
    #[arg(long, conflicts_with = "path")]
    grant_network: bool,
}

pub struct Subject {
    pub plugin: Plugin,
    pub supply: Supply,
}

impl Selection {
    pub async fn subjects(&self, finder: &Finder<'_>, sandbox: &Sandbox) -> Result<Vec<Subject>> {
        let controller = match &self.target {
            None => return self.in_documents(finder).await,
            Some(Argument::Plugin(name)) => self.live(name, finder).await?,
            Some(module) => self.bare(module, finder, sandbox).await?,
        };
        let mut subjects = live_renderers(&controller.plugin, finder).await?;
        subjects.push(controller);
        Ok(subjects)
    }

    async fn in_documents(&self, finder: &Finder<'_>) -> Result<Vec<Subject>> {
        let paths = self.path.as_slice();
        let mut subjects = Vec::new();
        for (file, plugin) in plugins::in_documents(paths)? {
            let supply = Supply::Source(Folder::Beside(file.with_file_name("")));
            subjects.push(Subject { plugin, supply });
        }
        ensure!(!subjects.is_empty(), plugins::none_in(paths));
        if self.module.is_none() && self.config.is_none() {
            return Ok(subjects);
        }

        let is_alone = subjects.len() == 1;
        let is_meant = |subject: &&mut Subject| is_alone || is_controller(&subject.plugin);
        let mut meant = Vec::from_iter(subjects.iter_mut().filter(is_meant));
        let [subject] = &mut meant[..] else {
            bail!("--module and --config need a file with only the one controller that is meant");
        };
        if let Some(module) = &self.module {
            subject.supply = replacement(module, finder).await?;
        }
        self.configure(&mut subject.plugin, finder).await?;
        Ok(subjects)
    }

    /// Another module meets the spec, as it would if it were applied.
    async fn live(&self, name: &str, finder: &Finder<'_>) -> Result<Subject> {
        ensure!(
            !self.grant_network,
            "--grant-network is for a module: plugin/{name} has its grants already"
        );
        let live = finder.live(name).await?;
        let mut subject = match &self.module {
            Some(module) => Subject {
                supply: replacement(module, finder).await?,
                plugin: live.plugin,
            },
            None => running(&live, finder).await?,
        };
        self.configure(&mut subject.plugin, finder).await?;
        Ok(subject)
    }

    async fn bare(
        &self,
        argument: &Argument,
        finder: &Finder<'_>,
        sandbox: &Sandbox,
    ) -> Result<Subject> {
        plugins::check_is_no_document(argument)?;
        ensure!(
            self.module.is_none(),
            "--module replaces a Plugin's module: give plugin/NAME or -f with it"
        );
        let module = finder.module(argument, self.config.as_ref()).await?;
        let described = module.describe(module.compile(sandbox).await?).await?;
        ensure!(
            matches!(described, Described::Controller(_)),
            "{argument} is a renderer, not a controller: `oarlock render` runs it"
        );
        let plugin = module.plugin_for(&described)?;
        ensure!(
            self.grant_network || stays_in_cluster(&plugin.spec.grants),
            "{argument} asks to reach servers, and could send them what it reads with your \
             credentials: see `oarlock inspect`, and pass --grant-network if you agree"
        );
        let supply = Supply::Bytes(module.wasm);
        Ok(Subject { plugin, supply })
    }

    async fn configure(&self, plugin: &mut Plugin, finder: &Finder<'_>) -> Result<()> {
        if let Some(config) = &self.config {
            plugin.spec.config = finder.config(config).await?;
        }
        Ok(())
    }
}

async fn replacement(argument: &Argument, finder: &Finder<'_>) -> Result<Supply> {
    let module = finder.module(argument, None).await?;
    module.check()?;
    Ok(Supply::Bytes(module.wasm))
}

async fn running(live: &Live, finder: &Finder<'_>) -> Result<Subject> {
    Ok(Subject {
        supply: Supply::Bytes(finder.module_of(live).await?.wasm),
        plugin: live.running(),
    })
}

/// A controller must be granted its watch, and a renderer has no use for a grant.
fn is_controller(plugin: &Plugin) -> bool {
    plugin.spec.grants != Grants::default()
}

/// It names every field, so that a new capability has to be placed.
fn stays_in_cluster(grants: &Grants) -> bool {
    let Grants {
        kube: _,
        secrets: _,
        pki: _,
        render: _,
        admission: _,
        conversion: _,
        clusters,
        etcd,
        http,
    } = grants;
    clusters.is_empty() && etcd.is_empty() && http.is_empty()
}

/// The cluster's renderers that a controller may call. It may well call none of them, so one that
/// is out of reach is no error.
async fn live_renderers(controller: &Plugin, finder: &Finder<'_>) -> Result<Vec<Subject>> {
    let rules = &controller.spec.grants.render;
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let names = rules.iter().flat_map(|rule| &rule.renderers);
    let patterns = Vec::from_iter(
        names.map(|name| name.replace("{name}", "*").replace(pattern::NAMESPACE, "*")),
    );
    let all = Live::list(finder.cluster().await?)
        .await
        .unwrap_or_else(|cause| {
            error::warn(&cause.context("renderers are left out"));
            Vec::new()
        });
    let mut subjects = Vec::new();
    for live in all {
        if is_controller(&live.plugin) || !pattern::any(&patterns, &live.plugin.name, None) {
            continue;
        }
        match running(&live, finder).await {
            Ok(subject) => subjects.push(subject),
            Err(cause) => error::warn(&cause.context("a renderer is left out")),
        }
    }
    Ok(subjects)
}
