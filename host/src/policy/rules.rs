//! Needs or grants, checked and parsed.

use super::{pattern, url};
use oarlock_contract::grants::{EtcdRule, Grants, HttpRule, KubeRule, PkiRule, RenderRule, Verb};
use oarlock_contract::selector::Selector;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{interface}[{index}]: {problem}")]
pub struct InvalidRule {
    interface: &'static str,
    index: usize,
    problem: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Rules {
    pub spec: Grants,
    /// The selector of each `kube` rule.
    selectors: Vec<Selector>,
    /// The Plugin's `spec.namespaces`. Empty for needs.
    pub(super) served: Vec<String>,
}

impl Rules {
    pub fn new(spec: Grants, served: Vec<String>) -> Result<Self, InvalidRule> {
        let selectors = each("kube", &spec.kube, check_kube)?;
        each("pki", &spec.pki, check_pki)?;
        each("etcd", &spec.etcd, check_etcd)?;
        each("http", &spec.http, check_http)?;
        each("render", &spec.render, check_render)?;
        Ok(Self { spec, selectors, served })
    }

    pub(super) fn kube(&self) -> impl Iterator<Item = (&KubeRule, &Selector)> {
        self.spec.kube.iter().zip(&self.selectors)
    }

    pub(super) fn serves(&self, namespace: &str) -> bool {
        self.served.is_empty() || self.served.iter().any(|served| served == namespace)
    }

    pub(super) fn uses_namespace_placeholder(&self) -> bool {
        serde_json::to_string(&self.spec).is_ok_and(|json| json.contains(pattern::NAMESPACE))
    }
}

fn each<R, T>(
    interface: &'static str,
    rules: &[R],
    check: impl Fn(&R) -> Result<T, String>,
) -> Result<Vec<T>, InvalidRule> {
    let checked = |(index, rule)| check(rule).map_err(|problem| InvalidRule { interface, index, problem });
    rules.iter().enumerate().map(checked).collect()
}

fn check_kube(rule: &KubeRule) -> Result<Selector, String> {
    if rule.api_groups.is_empty() || rule.resources.is_empty() || rule.verbs.is_empty() {
        return Err(r#"apiGroups, resources and verbs must not be empty; the core group is """#.into());
    }
    if let Some(group) = rule.api_groups.iter().find(|group| group.contains('/') || *group == "v1") {
        return Err(format!(r#"apiGroups: {group:?} has a version: leave it out; the core group is """#));
    }
    if let Some(resource) = rule.resources.iter().find(|resource| !is_resource(resource)) {
        return Err(format!(
            "resources: {resource:?} must be `*` or a lower-case plural, alone or with /status or /scale"
        ));
    }
    if rule.verbs.contains(&Verb::Finalize) == rule.finalizers.is_empty() {
        return Err("the verb `finalize` and a list of `finalizers` go together".into());
    }
    rule.namespaces.iter().chain(&rule.names).try_for_each(|text| pattern::validate(text))?;
    rule.selector.as_deref().unwrap_or_default().parse().map_err(|error| format!("selector: {error}"))
}

fn is_resource(resource: &str) -> bool {
    let plural = resource.strip_suffix("/status").or_else(|| resource.strip_suffix("/scale")).unwrap_or(resource);
    resource == "*" || oarlock_contract::names::is_dns_label(plural)
}

fn check_pki(rule: &PkiRule) -> Result<(), String> {
    present("operations", &rule.operations)?;
    rule.subjects.iter().try_for_each(|text| pattern::validate(text))?;
    rule.issuers.iter().try_for_each(|text| if text.contains("://") { url::validate(text) } else { check_secret(text) })
}

fn check_etcd(rule: &EtcdRule) -> Result<(), String> {
    present("operations", &rule.operations)?;
    rule.key_prefixes.iter().try_for_each(|text| pattern::validate(text))?;
    present("endpoints", &rule.endpoints)?.iter().try_for_each(|text| url::validate(text))
}

fn check_http(rule: &HttpRule) -> Result<(), String> {
    let is_method = |method: &String| {
        method != "CONNECT" && method != "TRACE" && method.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    if !present("methods", &rule.methods)?.iter().all(is_method) {
        return Err("methods must be in upper case, such as GET, and not CONNECT or TRACE".into());
    }
    rule.secrets.iter().try_for_each(|text| check_secret(text))?;
    present("urls", &rule.urls)?.iter().try_for_each(|text| url::validate(text))
}

fn check_render(rule: &RenderRule) -> Result<(), String> {
    present("renderers", &rule.renderers)?.iter().try_for_each(|text| pattern::validate(text))
}

fn check_secret(text: &str) -> Result<(), String> {
    if text.matches('/').count() != 1 {
        return Err(format!("{text:?} must look like NAMESPACE/SECRET, such as {{namespace}}/my-secret"));
    }
    pattern::validate(text)
}

fn present<'a, T>(field: &str, items: &'a [T]) -> Result<&'a [T], String> {
    if items.is_empty() { Err(format!("{field} must not be empty")) } else { Ok(items) }
}
