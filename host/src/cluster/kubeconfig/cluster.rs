//! What a kubeconfig's cluster entry means.

use super::error::Problem;
use super::file::Cluster;
use super::merge::Located;
use crate::cluster::config::Endpoint;
use crate::cluster::credentials::Pem;
use crate::net::proxy::Proxy;
use crate::net::tls;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use url::Url;

/// The extension that an exec plugin gets as `config`.
const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";

/// With no scheme it is plain HTTP, as for kubectl, even beside a CA.
pub fn url(cluster: &Cluster) -> Result<Url, Problem> {
    let url = if cluster.server.contains("://") {
        Url::parse(&cluster.server)
    } else {
        Url::parse(&format!("http://{}", cluster.server))
    };
    url.map_err(|_| Problem::Server)
}

pub fn endpoint(url: &Url, cluster: &Cluster) -> Result<Endpoint, Problem> {
    let mut endpoint = Endpoint::new(url).ok_or(Problem::Server)?;
    // It also holds for loopback, and whatever NO_PROXY says.
    if !cluster.proxy_url.is_empty() {
        endpoint.proxy = Some(Proxy::parse(&cluster.proxy_url).map_err(Problem::Proxy)?);
    }
    if !cluster.tls_server_name.is_empty() && endpoint.has_tls() {
        let name = tls::parse_name(&cluster.tls_server_name).map_err(Problem::ServerName)?;
        endpoint.tls_server_name = Some(name);
    }
    Ok(endpoint)
}

pub fn authority(entry: &Located<Cluster>) -> Result<Option<Pem>, Problem> {
    let cluster = &entry.value;
    let authority = entry.pem(
        "certificate-authority",
        &cluster.certificate_authority,
        &cluster.certificate_authority_data,
    )?;
    if authority.is_some() && cluster.insecure_skip_tls_verify {
        return Err(Problem::Both(
            "a certificate authority",
            "insecure-skip-tls-verify",
        ));
    }
    Ok(authority)
}

/// What an exec plugin with `provideClusterInfo` is told.
pub fn describe(entry: &Located<Cluster>) -> Result<Value, Problem> {
    let cluster = &entry.value;
    let bundle = authority(entry)?.as_ref().map(Pem::read).transpose();
    let bundle = bundle.map_err(Problem::Credentials)?.unwrap_or_default();
    let mut extensions = cluster.extensions.iter();
    let extension = extensions.find(|extension| extension.name == EXEC_EXTENSION);
    let mut description = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": BASE64_STANDARD.encode(bundle),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": extension.map(|found| &found.extension),
    });
    if let Value::Object(fields) = &mut description {
        fields.retain(|_, value| *value != "" && *value != false);
    }
    Ok(description)
}
