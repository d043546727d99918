//! Works out from the arguments which Plugins `diff` runs, and with which modules.

use crate::cli::module::{Argument, Described, Finder, Live};
use crate::cli::name::Name;
use crate::cli::{error, plugins};
use crate::rollout::fetch::Folder;
use crate::rollout::single_pass::Supply;
use anyhow::{Context, Result, bail, ensure};
use oarlock_api::Plugin;
use oarlock_contract::grants::Grants;
use oarlock_policy::pattern;
use oarlock_sandbox::Sandbox;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("plugins").required(true))]
pub struct Selection {
    /// plugin/NAME, or tenantplugin/NAME with .NAMESPACE or --namespace. Or a module, as a file or
    /// REGISTRY/REPOSITORY:TAG, which is then granted what it needs.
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
    /// Lets a TenantPlugin, or a module that has no Plugin, reach from this machine the HTTP and
    /// etcd servers that it asks for.
    #[arg(long)]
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
        let documents = plugins::in_documents(paths)?;
        ensure!(!documents.is_empty(), plugins::none_in(paths));
        let all = Vec::from_iter(documents.iter().map(|(_, plugin)| plugin));
        self.check_network(&all)?;
        let altered = self.altered(&all)?;

        let mut subjects = Vec::new();
        for (index, (file, mut plugin)) in documents.into_iter().enumerate() {
            let is_altered = altered == Some(index);
            let supply = match self.module.as_ref().filter(|_| is_altered) {
                Some(module) => replacement(module, finder).await?,
                None => source(&plugin, &file, finder).await?,
            };
            if is_altered {
                self.configure(&mut plugin, finder).await?;
            }
            subjects.push(Subject { plugin, supply });
        }
        Ok(subjects)
    }

    /// Which of the documents `--module` and `--config` are about, if either is given.
    fn altered(&self, all: &[&Plugin]) -> Result<Option<usize>> {
        if self.module.is_none() && self.config.is_none() {
            return Ok(None);
        }
        let is_meant = |index: &usize| all.len() == 1 || is_controller(all[*index]);
        let meant = Vec::from_iter((0..all.len()).filter(is_meant));
        let [index] = meant[..] else {
            bail!("--module and --config need a file with only the one controller that is meant");
        };
        Ok(Some(index))
    }

    /// A tenant writes its own grants, and no TenantPolicy stands between them and this machine.
    fn check_network(&self, all: &[&Plugin]) -> Result<()> {
        let tenants = Vec::from_iter(all.iter().filter(|plugin| plugin.id().is_tenant()));
        ensure!(
            !self.grant_network || !tenants.is_empty(),
            "--grant-network is for a module or a TenantPlugin: a Plugin has its grants already"
        );
        for plugin in tenants {
            ensure!(
                self.grant_network || stays_in_cluster(&plugin.spec.grants),
                "the {} grants itself servers, which it would reach from this machine, with no \
                 TenantPolicy: read its spec.grants, and pass --grant-network if you agree",
                plugins::title(plugin)
            );
        }
        Ok(())
    }

    /// Another module meets the spec, as it would if it were applied.
    async fn live(&self, name: &Name, finder: &Finder<'_>) -> Result<Subject> {
        let live = finder.live(name).await?;
        self.check_network(&[&live.plugin])?;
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

/// Where the module of a document in this file comes from.
async fn source(plugin: &Plugin, file: &Path, finder: &Finder<'_>) -> Result<Supply> {
    let Some(namespace) = &plugin.namespace else {
        return Ok(Supply::Source(Folder::Beside(file.with_file_name(""))));
    };
    let folder = std::path::absolute(file)?.with_file_name("");
    let reading = finder.tenants_source(namespace, &plugin.spec.module, &folder);
    let wasm = reading.await.with_context(|| plugins::title(plugin))?;
    Ok(Supply::Bytes(wasm))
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

/// The renderers that a controller may call: the cluster's, and a tenant's own. It may well call
/// none of them, so one that is out of reach is no error.
async fn live_renderers(controller: &Plugin, finder: &Finder<'_>) -> Result<Vec<Subject>> {
    let rules = &controller.spec.grants.render;
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let names = rules.iter().flat_map(|rule| &rule.renderers);
    let patterns = Vec::from_iter(
        names.map(|name| name.replace("{name}", "*").replace(pattern::NAMESPACE, "*")),
    );
    let cluster = finder.cluster().await?;
    let own_namespace = controller.namespace.as_deref();
    let mut all = Vec::new();
    for tenant in std::iter::once(None).chain(own_namespace.map(Some)) {
        match Live::list(cluster, tenant).await {
            Ok(listed) => all.extend(listed),
            Err(cause) => {
                error::warn(&cause.context(
                    "some renderers are left out, unless you give their documents with -f",
                ))
            }
        }
    }
    let mut subjects = Vec::new();
    for live in all {
        let name = live.plugin.id().to_string();
        if is_controller(&live.plugin) || !pattern::any(&patterns, &name, None) {
            continue;
        }
        match running(&live, finder).await {
            Ok(subject) => subjects.push(subject),
            Err(cause) => error::warn(&cause.context("a renderer is left out")),
        }
    }
    Ok(subjects)
}
