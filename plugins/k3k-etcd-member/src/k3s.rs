//! A Cluster's k3s server.

use crate::address::{Address, Port};
use crate::config::{CLUSTER, Config, Trust};
use crate::owner::{VirtualCluster, bootstrap_file};
use crate::token::{Token, pinned_roots};
use oarlock_sdk::http::Request;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::{Identity, Tls};
use serde::Deserialize;
use std::time::Duration;

pub const BOOTSTRAP: &str = "/v1-k3s/server-bootstrap";
pub const CA_BUNDLE: &str = "/cacerts";
pub const SETTINGS: &str = "/v1-k3s/config";
const TIMEOUT: Duration = Duration::from_secs(5);

/// A client of k3s's supervisor API, which logs in with the Cluster's token.
pub struct K3s {
    address: Address,
    tls: Tls,
    password: Handle,
}

impl K3s {
    pub fn of(cluster: &VirtualCluster, cx: &Context<Config>) -> Result<Self> {
        let address = Address::of(Port::K3s, cluster, cx)?;
        let Token { password, ca_hash } = Token::of(cluster, cx.config())?;
        let unverified = Tls {
            unverified: true,
            ..Tls::default()
        };
        let tls = match &cx.config().k3s.trust {
            Trust::BootstrapSecret => {
                address.trusting(cluster.stored_file("ServerCA").context("k3s.trust")?)
            }
            Trust::Secret { name, key } => {
                address.trusting(cluster.secret(&name.replace(CLUSTER, cluster.name()), key)?)
            }
            Trust::TokenHash => {
                let hash = ca_hash.ok_or_else(|| {
                    Error::new("the token has no CA hash: choose another k3s.trust")
                })?;
                let bundle = get(&address, CA_BUNDLE, |request| request.tls(unverified))?;
                address.trusting(pinned_roots(bundle, &hash)?)
            }
            Trust::Unverified => unverified,
        };
        Ok(Self {
            address,
            tls,
            password,
        })
    }

    pub fn etcd_ca(&self) -> Result<Identity> {
        let data = self.get(BOOTSTRAP, "server")?;
        let file = |name| {
            bootstrap_file(data, name)
                .and_then(Handle::base64_decode)
                .context("the reply of k3s")
        };
        Ok(Identity {
            certificate: file("ETCDServerCA")?,
            key: file("ETCDServerCAKey")?,
        })
    }

    pub fn embeds_etcd(&self) -> Result<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Settings {
            cluster_init: bool,
        }
        let reply = self.get(SETTINGS, "node")?.reveal()?;
        // A parse error could quote the reply.
        let settings: Settings = serde_json::from_slice(&reply)
            .map_err(|_| Error::new("the reply of k3s has no ClusterInit"))?;
        Ok(settings.cluster_init)
    }

    fn get(&self, path: &str, user: &str) -> Result<Handle> {
        get(&self.address, path, |request| {
            request
                .tls(self.tls.clone())
                .basic_auth(user, self.password)
        })
    }
}

fn get(address: &Address, path: &str, prepare: impl FnOnce(Request) -> Request) -> Result<Handle> {
    let url = format!("{}{path}", address.url);
    let response = prepare(Request::get(&url).timeout(TIMEOUT))
        .send()
        .context(format_args!("cannot get {url}"))?;
    match response.status {
        200 => Ok(response.body),
        status @ (401 | 403) => Err(Error::new(format!(
            "{url} answered {status}: check the token, and set k3s.splitToken if it starts with K10"
        ))),
        status => Err(Error::new(format!("{url} answered {status}"))),
    }
}
