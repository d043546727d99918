//! The TLS settings of a connection, from the handles that a plugin names.

use crate::capability::error::Error;
use crate::capability::handles::Handles;
use crate::cluster::InlineKubeconfig;
use crate::net::tls::{self, Identity, Roots, Trust};
use bytes::Bytes;
use oarlock_contract::secrets::{Handle, Tls};
use rustls::pki_types::ServerName;
use url::Host;

/// The key is part of it, so that knowing a certificate is not enough to get its connection from
/// the pool.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    server_name: ServerName<'static>,
    roots: Option<Bytes>,
    identity: Option<(Bytes, Bytes)>,
    is_unverified: bool,
}

impl Settings {
    pub fn new(handles: &Handles, tls: &Tls, host: &Host) -> Result<Self, Error> {
        let bytes = |handle: Handle| handles.get(handle).map(|held| held.bytes.clone());
        let server_name = server_name(tls.server_name.as_deref(), host)?;
        let roots = tls.roots.map(bytes).transpose()?;
        let identity = match tls.identity {
            Some(identity) => Some((bytes(identity.certificate)?, bytes(identity.key)?)),
            None => None,
        };
        Ok(Self {
            server_name,
            roots,
            identity,
            is_unverified: tls.unverified,
        })
    }

    pub fn of_kubeconfig(kubeconfig: &InlineKubeconfig, host: &Host) -> Result<Self, Error> {
        Ok(Self {
            server_name: server_name(kubeconfig.tls_server_name.as_deref(), host)?,
            roots: kubeconfig.authority.clone(),
            identity: kubeconfig.identity.clone(),
            is_unverified: kubeconfig.is_unverified,
        })
    }

    pub fn client(&self, protocol: &str) -> Result<tls::Client, Error> {
        let unusable = |what: &str, error: tls::Error| {
            Error::invalid(format!("cannot use the TLS {what}: {error}"))
        };
        let trust = match &self.roots {
            _ if self.is_unverified => Trust::Unverified,
            Some(bundle) => {
                Trust::Only(Roots::from_pem(bundle).map_err(|error| unusable("roots", error))?)
            }
            None => Trust::System,
        };
        let identity = self.identity.as_ref();
        let identity = identity.map(|(chain, key)| Identity::from_pem(chain, key));
        let identity = identity
            .transpose()
            .map_err(|error| unusable("identity", error))?;
        let config = tls::config(trust, identity);
        Ok(tls::Client::new(
            config,
            self.server_name.clone(),
            &[protocol],
        ))
    }
}

fn server_name(chosen: Option<&str>, host: &Host) -> Result<ServerName<'static>, Error> {
    let name = match chosen {
        Some(name) => tls::parse_name(name),
        None => tls::name_of(host),
    };
    name.map_err(|error| Error::invalid(error.to_string()))
}
