//! Registries, as the command line reaches them.

use super::argument;
use crate::cli::load;
use crate::rollout::fetch::login::{self, Logins};
use crate::rollout::fetch::oci::{Repository, Settings};
use crate::rollout::fetch::{self, Access, Fetched};
use anyhow::{Result, anyhow, ensure};
use oarlock_api::Oci;
use std::path::PathBuf;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Registry")]
pub struct RegistryOptions {
    /// PEM certificates to trust, besides the system's.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Talks to the registry without TLS.
    #[arg(long)]
    pub plain_http: bool,
    /// Lets a TenantPlugin's spec.module have this machine contact its registry or its URL.
    #[arg(long)]
    pub fetch_source: bool,
    /// The flag that sets `plain_http`, for errors.
    #[arg(skip = "--plain-http")]
    pub plain_http_flag: &'static str,
}

impl RegistryOptions {
    /// What `spec.module.oci` would say for this reference and these flags.
    pub fn source(&self, reference: &str) -> Result<Oci> {
        Ok(Oci {
            reference: reference.trim_start_matches("oci://").to_owned(),
            ca_bundle: self.ca_bundle()?,
            plain_http: self.plain_http,
            ..Oci::default()
        })
    }

    fn ca_bundle(&self) -> Result<Option<String>> {
        let Some(path) = &self.ca_file else {
            return Ok(None);
        };
        let blocks = pem::parse_many(load::text(path)?).unwrap_or_default();
        // The bundle may be printed in a Plugin, so a key beside the certificates is left out.
        let certificates = Vec::from_iter(
            blocks
                .into_iter()
                .filter(|block| block.tag() == "CERTIFICATE"),
        );
        ensure!(
            !certificates.is_empty(),
            "{} holds no PEM certificate",
            path.display()
        );
        let style = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        Ok(Some(pem::encode_many_config(&certificates, style)))
    }

    /// With no logins given, it takes Docker's.
    pub async fn open(
        &self,
        text: &str,
        access: Access,
        logins: Option<Logins>,
    ) -> Result<Repository> {
        let reference = argument::reference(text)?;
        let source = self.source(text)?;
        let logins = match logins {
            Some(logins) => logins,
            None => login::of_docker(&reference).await,
        };
        let settings = Settings::Flags(self.plain_http_flag);
        Repository::new(&source, access, settings, logins).map_err(without_spec)
    }

    pub async fn pull(&self, reference: &str) -> Result<Fetched> {
        let repository = self.open(reference, Access::Pull, None).await?;
        fetch::pull(repository).await.map_err(without_spec)
    }
}

/// A flag's mistake is in no `spec.module`.
fn without_spec(error: fetch::Error) -> anyhow::Error {
    match error {
        fetch::Error::Spec(problem) => anyhow!(problem),
        other => other.into(),
    }
}
