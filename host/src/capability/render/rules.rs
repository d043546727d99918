//! The rules that allow calling renderers.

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
