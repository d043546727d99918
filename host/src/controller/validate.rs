//! Which descriptions the host accepts.

use super::revision::{selector, watch_access};
use crate::plugin::LONGEST_PERIOD;
use oarlock_contract::describe::{Controller, Description, Timer, Trigger, Watch};
use oarlock_contract::names::is_dns_label;
use oarlock_policy::{Policy, Rules, pattern, webhook};
use oarlock_sandbox::Program;
use oarlock_text::clip;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

const MOST_CONTROLLERS: usize = 32;
const MOST_TIMERS: usize = 32;
/// Of admission hooks, and of conversions.
const MOST_WEBHOOKS: usize = 64;
/// Of one controller, beside its primary watch.
const MOST_WATCHES: usize = 32;
const MOST_WATCHES_IN_ALL: usize = 256;
const MOST_PATHS: usize = 16;
const SHORTEST_PERIOD_MS: u64 = 1000;

pub fn validate(
    description: &Description,
    needs: &Arc<Rules>,
    program: &Program,
) -> Result<(), String> {
    if description.name.len().max(description.version.len()) > 128 {
        return Err("name and version must have at most 128 bytes".into());
    }
    let controllers = description.all_controllers();
    if controllers.is_empty() && description.timers.is_empty() && !description.has_webhooks() {
        return Err(
            "it has nothing to run: give it `primary`, `controllers`, `timers`, `admission` or \
             `conversions`"
                .into(),
        );
    }
    if controllers.len() > MOST_CONTROLLERS {
        return Err(format!("it has more than {MOST_CONTROLLERS} controllers"));
    }
    if description.timers.len() > MOST_TIMERS {
        return Err(format!("it has more than {MOST_TIMERS} timers"));
    }
    check_names(description)?;
    description.timers.iter().try_for_each(check_timer)?;
    check_admission(description, program)?;
    check_conversions(description, program)?;

    let watches = Watches {
        program,
        needs: Policy {
            needs: needs.clone(),
            grants: needs.clone(),
            subject: None,
        },
    };
    if !description.has_primary() {
        check_without_primary(description)?;
        (description.watches.iter()).try_for_each(|watch| watches.check(watch))?;
    }
    for controller in &controllers {
        let checked = watches.check_controller(controller);
        checked.map_err(|problem| match controller.name.as_str() {
            "" => problem,
            name => format!("the controller {name}: {problem}"),
        })?;
    }
    if description.all_watches().count() > MOST_WATCHES_IN_ALL {
        return Err(format!(
            "it has more than {MOST_WATCHES_IN_ALL} watches in all"
        ));
    }
    Ok(())
}

fn check_names(description: &Description) -> Result<(), String> {
    let of_controllers = description.controllers.iter().map(|each| &each.name);
    let of_timers = description.timers.iter().map(|each| &each.name);
    let names = of_controllers.chain(of_timers);
    check_labels(names, "a controller or a timer", "controller or timer")?;
    let of_hooks = description.admission.iter().map(|each| &each.name);
    check_labels(of_hooks, "an admission hook", "admission hook")
}

fn check_labels<'a>(
    names: impl Iterator<Item = &'a String>,
    a_bearer: &str,
    bearer: &str,
) -> Result<(), String> {
    let mut taken = HashSet::new();
    for name in names {
        if !is_dns_label(name) {
            return Err(format!(
                "{:?} cannot name {a_bearer}: use up to 63 lower-case letters, \
                 digits and hyphens, with no hyphen at either end",
                clip(name, 128)
            ));
        }
        if !taken.insert(name) {
            return Err(format!(
                "{name} names more than one {bearer}: give each a name of its own"
            ));
        }
    }
    Ok(())
}

fn check_admission(description: &Description, program: &Program) -> Result<(), String> {
    let hooks = &description.admission;
    if hooks.len() > MOST_WEBHOOKS {
        return Err(format!("it has more than {MOST_WEBHOOKS} admission hooks"));
    }
    if !hooks.is_empty() && program.admit.is_none() {
        return Err("it has admission hooks, but the component does not export `admit`".into());
    }
    for hook in hooks {
        let checked = webhook::check_hook(hook);
        checked.map_err(|problem| format!("the admission hook {}: {problem}", hook.name))?;
    }
    Ok(())
}

fn check_conversions(description: &Description, program: &Program) -> Result<(), String> {
    let conversions = &description.conversions;
    if conversions.len() > MOST_WEBHOOKS {
        return Err(format!("it has more than {MOST_WEBHOOKS} conversions"));
    }
    if !conversions.is_empty() && program.convert.is_none() {
        return Err("it has conversions, but the component does not export `convert`".into());
    }
    let mut taken = HashSet::new();
    for conversion in conversions {
        let crd = conversion.crd();
        let checked = webhook::check_conversion(conversion);
        checked.map_err(|problem| format!("the conversion of {crd}: {problem}"))?;
        if let Some(crd) = taken.replace(crd) {
            return Err(format!("it has more than one conversion of {crd}"));
        }
    }
    Ok(())
}

fn check_timer(Timer { name, period_ms }: &Timer) -> Result<(), String> {
    if *period_ms < SHORTEST_PERIOD_MS || Duration::from_millis(*period_ms) > LONGEST_PERIOD {
        return Err(format!(
            "the timer {name}: its period must be from a second to a year"
        ));
    }
    Ok(())
}

fn check_without_primary(description: &Description) -> Result<(), String> {
    if description.deletions || description.resync_ms.is_some() {
        return Err("deletions and resyncMs need a primary watch: set them on a controller".into());
    }
    let mut watches = description.watches.iter();
    match watches.find(|watch| watch.trigger.is_some()) {
        Some(watch) => Err(format!(
            "the watch of {} has a trigger, but no controller to trigger: add it to one",
            watch.plural
        )),
        None => Ok(()),
    }
}

/// What a watch has to fit.
struct Watches<'a> {
    program: &'a Program,
    needs: Policy,
}

impl Watches<'_> {
    fn check_controller(&self, controller: &Controller) -> Result<(), String> {
        if controller.watches.len() > MOST_WATCHES {
            return Err(format!("it has more than {MOST_WATCHES} watches"));
        }
        if (controller.resync_ms).is_some_and(|period| period < SHORTEST_PERIOD_MS) {
            return Err(format!("resyncMs must be at least {SHORTEST_PERIOD_MS}"));
        }
        let mut watches = controller.all_watches();
        watches.try_for_each(|watch| self.check(watch))
    }

    fn check(&self, watch: &Watch) -> Result<(), String> {
        self.find_fault(watch)
            .map_err(|problem| format!("the watch of {}: {problem}", watch.plural))
    }

    fn find_fault(&self, watch: &Watch) -> Result<(), String> {
        selector(watch)?;
        (watch.names.iter()).try_for_each(|name| pattern::validate(name))?;
        self.needs
            .permit(watch_access(watch))
            .map_err(|denial| denial.to_string())?;
        let paths = || watch.on_change_of.iter().chain(&watch.indexes);
        if paths().count() > MOST_PATHS || !paths().all(|path| path.starts_with('/')) {
            return Err(format!(
                "onChangeOf and indexes must be up to {MOST_PATHS} JSON pointers, such as \
                 /spec/nodeName"
            ));
        }
        if watch.trigger == Some(Trigger::Map {}) && self.program.map.is_none() {
            return Err("its trigger is `map`, but the component does not export that".into());
        }
        if watch.filter && self.program.filter.is_none() {
            return Err("it has `filter` set, but the component does not export that".into());
        }
        Ok(())
    }
}
