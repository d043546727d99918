//! What is asked about a plugin's account, and how.

use crate::cluster::error::Error;
use crate::cluster::identity::Identity;
use crate::cluster::list::Query;
use crate::cluster::request::Request;
use crate::cluster::resource::Resource;
use crate::cluster::server::Server;
use http::Method;
use oarlock_api::ServiceAccount;
use oarlock_contract::names::is_dns_subdomain;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::sync::Arc;

const ADVICE: &str = "`oarlock rbac` prints what is needed";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Question {
    /// Does the account exist, and may the host act as it?
    Account,
    /// Could it list and watch these objects itself?
    Watch(Watched),
}

/// As much of a watch's query as RBAC looks at.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Watched {
    pub resource: Arc<Resource>,
    /// Unset for the whole cluster.
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Question {
    pub fn about(query: &Query, namespace: Option<&str>) -> Self {
        let name = query.fields.strip_prefix("metadata.name=");
        Self::Watch(Watched {
            resource: query.resource.clone(),
            namespace: namespace.map(str::to_owned),
            name: name.filter(|name| is_dns_subdomain(name)).map(Into::into),
        })
    }

    /// The same in all namespaces, if it is about one.
    pub fn widened(&self) -> Option<Self> {
        match self {
            Self::Watch(watched) if watched.namespace.is_some() => Some(Self::Watch(Watched {
                namespace: None,
                ..watched.clone()
            })),
            _ => None,
        }
    }
}

/// Asks the API server about one user.
pub struct Asker {
    user: Arc<str>,
    as_host: Server,
    /// A user may always review its own access, so the host needs no permission to review.
    as_user: Server,
}

impl Asker {
    pub fn new(server: &Server, user: &Arc<str>) -> Self {
        Self {
            user: user.clone(),
            as_host: server.clone(),
            as_user: server.acting_as(&Identity::of(user).into()),
        }
    }

    /// A no is `Forbidden`, and an account that does not exist is `NotFound`.
    pub async fn ask(&self, question: &Question) -> Result<(), Error> {
        match question {
            Question::Account => self.check_account().await,
            Question::Watch(watched) => {
                self.require("list", watched).await?;
                self.require("watch", watched).await
            }
        }
    }

    async fn check_account(&self) -> Result<(), Error> {
        // The answer does not matter, only that the host may ask as this user.
        let anything = json!({"nonResourceAttributes": {"verb": "get", "path": "/api"}});
        self.review(anything).await?;

        let Some(account) = ServiceAccount::of_user(&self.user) else {
            return Ok(());
        };
        let accounts = Resource::namespaced("v1", "serviceaccounts", "ServiceAccount");
        let key = Key::new(Some(&account.namespace), &account.name);
        match self.as_host.get(&accounts, &key).await {
            // Whoever let the host impersonate the account has chosen not to let it look.
            Ok(_) | Err(Error::Forbidden(_)) => Ok(()),
            Err(Error::NotFound(_)) => Err(Error::not_found(format!(
                "the ServiceAccount {account} does not exist: {ADVICE}"
            ))),
            Err(error) => Err(error),
        }
    }

    async fn require(&self, verb: &str, watched: &Watched) -> Result<(), Error> {
        let resource = &watched.resource;
        let (_group, version) =
            (resource.api_version.rsplit_once('/')).unwrap_or(("", &resource.api_version));
        let attributes = json!({
            "verb": verb,
            "group": resource.group(),
            "version": version,
            "resource": resource.plural,
            "namespace": watched.namespace,
            "name": watched.name,
        });
        if self
            .review(json!({"resourceAttributes": attributes}))
            .await?
        {
            return Ok(());
        }
        let place = match &watched.namespace {
            Some(namespace) => format!("in {namespace}"),
            None => "in the whole cluster".to_owned(),
        };
        Err(Error::forbidden(format!(
            "{} may not {verb} {} {place}: {ADVICE}",
            self.user, resource.plural
        )))
    }

    async fn review(&self, spec: Value) -> Result<bool, Error> {
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let body = json!({"spec": spec}).to_string();
        let request = Request::new(Method::POST, path.into()).body("application/json", body);
        let reply = match self.as_user.transmit(&request).await {
            Err(Error::Forbidden(status)) => {
                let message = format!("the host may not act as {}: {status}; {ADVICE}", self.user);
                return Err(Error::forbidden(message));
            }
            reply => reply?,
        };
        let review: Value = serde_json::from_slice(&reply)?;
        Ok(review["status"]["allowed"] == true)
    }
}
