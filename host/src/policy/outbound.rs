//! Rules for etcd, HTTP and renderers.

use super::{Origin, Policy, Rules, pattern, url};
use ::url::Url;
use oarlock_contract::Failure;
use oarlock_contract::etcd::Request;
use oarlock_contract::grants::{EtcdRule, HttpRule, RenderRule};

/// What an HTTP request wants to do.
pub struct HttpAccess<'a> {
    pub url: &'a Url,
    pub method: &'a str,
    /// Where the values in its headers come from.
    pub sent: &'a [Origin],
    pub is_unverified: bool,
}

impl Policy {
    pub fn permit_etcd(&self, endpoint: &Url, request: &Request) -> Result<(), Failure> {
        let (operation, subject) = (request.operation(), self.subject());
        let allows = |rule: &EtcdRule| {
            let has_key =
                |key| rule.key_prefixes.iter().any(|prefix| pattern::matches(&format!("{prefix}*"), key, subject));
            rule.operations.contains(&operation)
                && url::matches_any(&rule.endpoints, endpoint, subject)
                && (rule.key_prefixes.is_empty() || request.key().is_none_or(has_key))
        };
        self.require(
            |rules| rules.spec.etcd.iter().any(allows),
            || {
                let key_prefixes = request.key().map(str::to_owned).into_iter().collect();
                let rule = EtcdRule {
                    endpoints: vec![url::origin(endpoint)],
                    operations: vec![operation],
                    key_prefixes,
                    optional: false,
                };
                (format!("{operation} on {}", url::origin(endpoint)), "etcd", rule)
            },
        )
    }

    /// Returns whether the plugin may see the body of the response.
    pub fn permit_http(&self, access: &HttpAccess) -> Result<bool, Failure> {
        let mut secrets = Vec::new();
        for origin in access.sent {
            match origin {
                Origin::Public => {}
                Origin::Secret(secret) => secrets.push(secret.to_string()),
                _ => return Err(Failure::denied("of hidden values, only those of a Secret may be sent in a header")),
            }
        }
        let allows = |rule: &HttpRule| {
            rule.methods.iter().any(|method| method == access.method)
                && url::matches_any(&rule.urls, access.url, self.subject())
                && secrets.iter().all(|secret| pattern::any(&rule.secrets, secret, self.subject()))
                && (rule.unverified_tls || !access.is_unverified)
        };
        self.require(
            |rules| rules.spec.http.iter().any(allows),
            || {
                // A query may hold a token, so it is not quoted.
                let target = url::origin(access.url) + access.url.path() + access.url.query().map_or("", |_| "?*");
                let rule = HttpRule {
                    urls: vec![target.clone()],
                    methods: vec![access.method.into()],
                    secrets: secrets.clone(),
                    unverified_tls: access.is_unverified,
                    ..HttpRule::default()
                };
                (format!("this {} of {target}", access.method), "http", rule)
            },
        )?;
        Ok(self.both(|rules| rules.spec.http.iter().any(|rule| rule.reveal && allows(rule))))
    }

    pub fn permit_render(&self, renderer: &str) -> Result<(), Failure> {
        let allows = |rules: &Rules| {
            rules.spec.render.iter().any(|rule| pattern::any(&rule.renderers, renderer, self.subject()))
        };
        let rule = || RenderRule { renderers: vec![renderer.into()], optional: false };
        self.require(allows, || (format!("the renderer {renderer}"), "render", rule()))
    }
}
