//! Whom a plugin's requests are made as in a preview.

use crate::cluster::{self, Cluster, Request, namespaces};
use anyhow::{Context, Result, bail};
use oarlock_api::{Plugin, ServiceAccount, documents};
use oarlock_text::is_control;

/// A user's name, or NAMESPACE/NAME for a service account. A name with a colon, such as an
/// issuer's URL with its subject, is always a user's.
pub fn parse_user(text: &str) -> Result<String, String> {
    if text.trim().is_empty() || text.contains(is_control) {
        return Err("give a user's name, or NAMESPACE/NAME for a service account".into());
    }
    let Some((namespace, name)) = text.split_once('/').filter(|_| !text.contains(':')) else {
        return Ok(text.to_owned());
    };
    let account = ServiceAccount {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    };
    match documents::check_account(&account) {
        Ok(()) => Ok(account.user()),
        Err(_) => Err("with a `/`, it must be the NAMESPACE/NAME of a service account".into()),
    }
}

/// The user that `--as` names, or else the plugin's account. Gives none for the caller.
pub async fn choose(
    cluster: &Cluster,
    plugin: &Plugin,
    flag: Option<&str>,
) -> Result<Option<String>> {
    let of_spec = plugin
        .spec
        .service_account
        .as_ref()
        .map(ServiceAccount::user);
    let Some(user) = flag.map(str::to_owned).or(of_spec) else {
        return Ok(None);
    };
    let caller = cluster.unguarded.user().await.unwrap_or_default().username;
    // Kubernetes asks for `impersonate` even of one who names themselves.
    if user == caller {
        return Ok(None);
    }
    let refusal = match try_as(cluster, plugin, &user).await {
        Ok(()) => return Ok(Some(user)),
        Err(refusal @ cluster::Error::Forbidden(_)) => refusal,
        Err(error) => return Err(error).context(format!("cannot act as {user}")),
    };
    if flag.is_some() {
        bail!("you may not act as {user}, which --as names: {refusal}");
    }
    if plugin.id().is_tenant() {
        bail!(
            "you may not act as its account, and a tenant's module gets your own rights only if \
             you pass --as with your own name: {refusal}"
        );
    }
    eprintln!(
        "warning: you may not impersonate {user}, so the Plugin {} runs with your own rights, and \
         what its account lacks goes unnoticed",
        plugin.name
    );
    Ok(None)
}

/// Everyone may read the list of versions, so only the impersonation can be refused.
async fn try_as(cluster: &Cluster, plugin: &Plugin, user: &str) -> Result<(), cluster::Error> {
    let client = cluster.client(&plugin.id().to_string());
    client.act_as(Some(user.to_owned()));
    let versions = Request::get("/api".into());
    client.send(&namespaces(), &versions).await?;
    Ok(())
}
