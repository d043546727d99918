//! From a spec's source to a compiled module.

use super::backoff::{self, Backoff};
use super::environment::Environment;
use super::error::Error;
use super::fetch::{Folder, Follower};
use super::machine::Origin;
use bytes::Bytes;
use oarlock_api::Module;
use oarlock_policy::Ceiling;
use oarlock_sandbox::compiler::Effort;
use oarlock_sandbox::{LoadError, Program, Sandbox};
use std::sync::Arc;
use tokio::time::Instant;

/// A module that has been verified and compiled.
pub struct Compiled {
    pub program: Arc<Program>,
    /// Its source, pinned by digest.
    pub module: Module,
}

/// Gives a source's module, and again whenever that changes or a failure is worth another try.
pub struct Following {
    environment: Environment,
    origin: Origin,
    follower: Follower,
    backoff: Backoff,
    fetch_at: Option<Instant>,
}

impl Following {
    pub async fn start(environment: &Environment, origin: Origin) -> Self {
        let sources = &environment.sources;
        let cluster = &environment.cluster;
        Self {
            follower: Follower::start(cluster, sources, &origin.module, &origin.folder).await,
            environment: environment.clone(),
            origin,
            backoff: Backoff::new(),
            fetch_at: Some(Instant::now()),
        }
    }

    pub async fn next(&mut self) -> Result<Compiled, Error> {
        tokio::select! {
            () = self.follower.changed(&self.environment.cluster) => self.backoff.reset(),
            () = backoff::sleep_until(self.fetch_at) => {}
        }
        let result = self.fetch().await;
        self.fetch_at = match &result {
            Ok(_) => None,
            Err(error) => self.backoff.retry_at(error),
        };
        result
    }

    async fn fetch(&mut self) -> Result<Compiled, Error> {
        let Environment {
            cluster, sources, ..
        } = &self.environment;
        let Origin { module, folder } = &self.origin;
        let fetched = sources.fetch(cluster, module, folder).await?;
        self.environment.note_fetched(&fetched.pinned);
        if let Some(manifest) = fetched.manifest {
            self.follower.pulled(manifest);
        }
        Ok(Compiled {
            program: compile(&self.environment, fetched.wasm, &fetched.digest).await?,
            module: fetched.pinned,
        })
    }
}

/// For a command that needs the module only once.
pub async fn fetch_and_compile(
    environment: &Environment,
    module: &Module,
    folder: &Folder,
) -> Result<Compiled, Error> {
    let Environment {
        cluster, sources, ..
    } = environment;
    let fetched = sources.fetch(cluster, module, folder).await?;
    compile_once(environment, fetched.wasm).await
}

/// The same, for a module that the command has already. It is known only by its digest.
pub async fn compile_once(environment: &Environment, wasm: Bytes) -> Result<Compiled, Error> {
    let digest = oarlock_sandbox::digest(&wasm);
    let program = environment.platform.sandbox.load(wasm, &digest).await?;
    let module = Module {
        sha256: Some(digest),
        ..Module::default()
    };
    Ok(Compiled { program, module })
}

/// Also keeps the module on disk, since its source may not have it for long.
pub async fn compile(
    environment: &Environment,
    wasm: Bytes,
    digest: &str,
) -> Result<Arc<Program>, Error> {
    let sandbox = &environment.platform.sandbox;
    let program = match environment.tenant.as_ref().zip(environment.ceiling()) {
        Some((tenant, ceiling)) => {
            let _turn = tenant.share.compiler.lock().await;
            compile_within(ceiling, sandbox, wasm.clone(), digest).await?
        }
        None => sandbox.load(wasm.clone(), digest).await?,
    };
    sandbox.store_module(wasm, digest).await;
    Ok(program)
}

async fn compile_within(
    ceiling: &Ceiling,
    sandbox: &Sandbox,
    wasm: Bytes,
    digest: &str,
) -> Result<Arc<Program>, Error> {
    let allowed = ceiling.spec.modules.compile_time;
    let effort = Effort::on_one_core(allowed.0);
    match sandbox.load_within(wasm, digest, effort).await {
        Err(LoadError::TooSlow { .. }) => {
            let rule = format!("its modules.compileTime is {allowed}");
            Err(ceiling
                .refuse("the time that compiling this module takes", rule)
                .into())
        }
        result => Ok(result?),
    }
}
