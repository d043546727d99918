//! The rules that allow calling renderers.

use crate::plugin::PluginState;
use oarlock_api::PluginId;
use oarlock_contract::grants::RenderRule;
use oarlock_policy::{Error, InvalidRule, Policy, Rules, check_each, non_empty, pattern};

pub fn check(rules: &[RenderRule]) -> Result<(), InvalidRule> {
    check_each("render", rules, |rule| {
        non_empty("renderers", &rule.renderers)?
            .iter()
            .try_for_each(|renderer| pattern::validate(renderer))
    })?;
    Ok(())
}

/// The needs that no grant covers. Any grant will do, since names may be narrowed freely.
pub fn missing(needs: &[RenderRule], grants: &[RenderRule]) -> Vec<RenderRule> {
    needs
        .iter()
        .filter(|need| !need.optional && grants.is_empty())
        .cloned()
        .collect()
}

pub fn warnings(rules: &[RenderRule]) -> Vec<String> {
    if rules.is_empty() {
        return Vec::new();
    }
    vec![
"A plugin that calls renderers decides, with them, what a machine runs at boot, and so can \
         learn the hidden values that it fills in.".into()]
}

pub fn permit(policy: &Policy, renderer: &str) -> Result<(), Error> {
    let allows = |rules: &Rules| {
        rules
            .spec
            .render
            .iter()
            .any(|rule| pattern::any(&rule.renderers, renderer, policy.subject()))
    };
    let rule = || RenderRule {
        renderers: vec![renderer.into()],
        optional: false,
    };
    policy.require(allows, || {
        (format!("the renderer {renderer}"), "render", rule())
    })
}

/// A renderer sees its caller's keys, so no pattern in a rule reaches another namespace's.
pub fn permit_across_tenants(caller: &PluginState, renderer: &str) -> Result<(), Error> {
    let renderer = PluginId::parse(renderer);
    if renderer.is_tenant() && renderer.namespace != caller.id().namespace {
        return Err(Error::denied(format!(
            "the renderer {renderer} is named as a TenantPlugin is, and one of those serves only \
             the TenantPlugins of its own namespace"
        )));
    }
    match &caller.ceiling {
        Some(ceiling) => Ok(ceiling.permit_renderer(renderer)?),
        None => Ok(()),
    }
}
