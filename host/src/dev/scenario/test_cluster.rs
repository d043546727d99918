//! A control plane of its own for a run of scenarios, each of which finds it as good as new.

use super::objects::Objects;
use super::snapshot::Snapshot;
use crate::cluster::{Cluster, Timeouts};
use crate::dev::control_plane::ControlPlane;
use crate::dev::project::Project;
use anyhow::{Context, Result};
use serde_json::Value;
use std::fs;
use std::path::Path;
use tempfile::TempDir;

pub struct TestCluster {
    pub admin: Cluster,
    plane: ControlPlane,
    snapshot: Option<Snapshot>,
    /// It goes after the servers that write in it.
    folder: TempDir,
}

impl TestCluster {
    /// Its folder is its own, so that it can run beside `oarlock dev` and beside another test.
    pub async fn start(project: &Project, tools: Option<&Path>) -> Result<Self> {
        let parent = project.generated("test");
        let failed = || format!("cannot write in {}", parent.display());
        fs::create_dir_all(&parent).with_context(failed)?;
        let mut folder = tempfile::tempdir_in(&parent).with_context(failed)?;
        let started = ControlPlane::start(&folder.path().join("cluster"), tools).await;
        // The error points to a log there.
        folder.disable_cleanup(started.is_err());
        let plane = started?;
        Ok(Self {
            admin: connect(&plane.kubeconfig).await?,
            plane,
            snapshot: None,
            folder,
        })
    }

    /// Takes the state to which it is reset, once it serves these CRDs.
    pub async fn take_snapshot(&mut self, crds: &[String]) -> Result<()> {
        let objects = self.objects(&self.admin.namespace);
        for name in crds {
            objects.wait_until_served(name).await?;
        }
        let snapshot = Snapshot::take(&self.plane.etcd_url).await;
        self.snapshot = Some(snapshot.context("cannot read the control plane's etcd")?);
        Ok(())
    }

    /// Tells whether it could. If not, it takes a new one.
    pub async fn reset(&mut self) -> bool {
        match &mut self.snapshot {
            Some(snapshot) => snapshot.restore().await.unwrap_or(false),
            None => false,
        }
    }

    pub fn objects<'a>(&'a self, namespace: &'a str) -> Objects<'a> {
        Objects {
            cluster: &self.admin,
            namespace,
            remarks: Default::default(),
        }
    }

    /// A connection with no more rights than this user's roles give.
    pub async fn connect_as(&self, user: &str) -> Result<Cluster> {
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(&self.plane.kubeconfig)?)?;
        kubeconfig["users"][0]["user"]["as"] = user.into();
        let path = self.plane.kubeconfig.with_extension(user);
        fs::write(&path, kubeconfig.to_string())?;
        connect(&path).await
    }

    /// Returns once its servers and its data are gone.
    pub async fn stop(self) {
        self.plane.stop().await;
        drop(self.folder);
    }
}

async fn connect(kubeconfig: &Path) -> Result<Cluster> {
    Ok(Cluster::connect(Some(kubeconfig), None, Timeouts::default()).await?)
}
