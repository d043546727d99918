//! One of a Plugin's two webhook configurations in the API server.

use super::configuration::resource;
use crate::cluster::{Error, Object, Request, Server};
use crate::webhook::Webhooks;
use crate::webhook::followed::Followed;
use http::Method;
use oarlock_api::webhook_configuration;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};

pub struct Applied {
    mutating: bool,
    followed: Followed,
    server: Server,
    latest: Option<Latest>,
}

/// The server adds defaults, so drift is told by the version and not by the content.
struct Latest {
    configuration: Value,
    version: Box<str>,
    /// What the cache had then, until it has caught up.
    version_before: Option<Box<str>>,
}

impl Applied {
    pub fn follow(webhooks: &Webhooks, plugin: &str, mutating: bool) -> Self {
        let key = Key::new(None, &webhook_configuration(plugin));
        Self {
            mutating,
            followed: Followed::new(&webhooks.cluster, resource(mutating), key, &webhooks.news),
            server: webhooks.cluster.server.clone(),
            latest: None,
        }
    }

    /// Tells whether that took a write.
    pub async fn apply(&mut self, configuration: Value) -> Result<bool, Error> {
        let cached = self
            .followed
            .get()
            .await?
            .map(|object| object.version.clone());
        if let Some(latest) = &mut self.latest
            && latest.configuration == configuration
            && cached.is_some()
        {
            let has_caught_up = cached.as_ref() == Some(&latest.version);
            latest.version_before.take_if(|_| has_caught_up);
            if has_caught_up || cached == latest.version_before {
                return Ok(false);
            }
        }
        let applying = self.patch("application/apply-patch+yaml", &configuration)?;
        let mut stored = self.send(applying.query("force", true)).await?;
        // An apply leaves the entries and conditions that someone else has added.
        let wanted = &configuration["webhooks"];
        if outline(&stored.value()["webhooks"]) != outline(wanted) {
            let patch = json!([{"op": "add", "path": "/webhooks", "value": wanted}]);
            stored = self
                .send(self.patch("application/json-patch+json", &patch)?)
                .await?;
        }
        if cached.as_ref() != Some(&stored.version) {
            tracing::info!(mutating = self.mutating, "hooks are registered");
        }
        self.latest = Some(Latest {
            configuration,
            version: stored.version,
            version_before: cached,
        });
        Ok(true)
    }

    fn patch(&self, content_type: &'static str, body: &Value) -> Result<Request, Error> {
        let request = Request::new(Method::PATCH, self.followed.path()?);
        Ok(request
            .query("fieldManager", "oarlock")
            .body(content_type, body.to_string()))
    }

    async fn send(&self, request: Request) -> Result<Object, Error> {
        Object::parse(&self.server.send(&request).await?, &resource(self.mutating))
    }

    /// `is_known` says that it exists, whatever the cache says. Tells whether that took a write.
    pub async fn remove(&mut self, is_known: bool) -> Result<bool, Error> {
        let exists = match self.latest.take() {
            None if !is_known => match self.followed.get().await {
                // Then the host has not made it either.
                Err(Error::Forbidden(_)) => false,
                cached => cached?.is_some(),
            },
            _ => true,
        };
        if exists {
            delete(&self.server, self.followed.path()?).await?;
        }
        Ok(exists)
    }
}

/// The names of the entries, each with those of its conditions.
fn outline(entries: &Value) -> Vec<Vec<&Value>> {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let outline = items(entries).map(|entry| {
        let parts = std::iter::once(entry).chain(items(&entry["matchConditions"]));
        parts.map(|part| &part["name"]).collect()
    });
    outline.collect()
}

pub async fn delete(server: &Server, path: String) -> Result<(), Error> {
    match server
        .send(&Request::new(Method::DELETE, path.clone()))
        .await
    {
        Ok(_) => tracing::info!(path, "hooks are unregistered"),
        Err(Error::NotFound(_)) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
