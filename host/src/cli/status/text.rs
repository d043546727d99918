//! Shows a report to a person: the hosts, a line for each Plugin, and then the details.

use super::report::{Condition, Health, Plugin, Report, Trial};
use crate::cli::output;
use anstyle::{AnsiColor, Style};
use oarlock_api::WebhookStatus;
use oarlock_text::escape_controls;

const GOOD: Style = AnsiColor::Green.on_default();
const NOTABLE: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const FIX: Style = AnsiColor::Cyan.on_default();
const HEADING: Style = Style::new().bold();
const PLAIN: Style = Style::new();

struct Page {
    text: String,
    is_coloured: bool,
}

/// Unless `shows_all`, what is as it should be gets no details.
pub fn format(report: &Report, shows_all: bool, is_coloured: bool) -> String {
    let mut page = Page {
        text: String::new(),
        is_coloured,
    };
    page.hosts(report);
    page.line(PLAIN, "");
    page.table(&report.plugins);
    for plugin in &report.plugins {
        if shows_all || plugin.health != Health::Healthy || !plugin.in_flight.is_empty() {
            page.line(PLAIN, "");
            page.details(plugin, shows_all);
        }
    }
    page.text
}

/// Such as `1h 2m 3s`.
pub fn age(seconds: i64) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(seconds.max(0)))
}

impl Page {
    /// Plugins and objects supply much of the text.
    fn line(&mut self, style: Style, line: impl AsRef<str>) {
        let style = if self.is_coloured { style } else { PLAIN };
        self.text += &format!("{style}{}{style:#}\n", escape_controls(line.as_ref()));
    }

    fn hosts(&mut self, report: &Report) {
        if report.hosts.is_empty() {
            self.line(NOTABLE, "No host is known.");
        }
        for host in &report.hosts {
            let (style, verdict) = match host.alive {
                Some(true) => (GOOD, "a host is alive"),
                Some(false) => (BAD, "no host is alive"),
                None => (NOTABLE, "cannot tell whether a host is alive"),
            };
            self.line(
                style,
                format!("{}: {verdict}: {}", host.lease, host.message),
            );
        }
    }

    fn table(&mut self, plugins: &[Plugin]) {
        let row = |plugin: &Plugin| {
            let running = plugin.running.as_ref();
            [
                plugin.name.clone(),
                plugin.reason.clone(),
                running.map_or("-", |running| &running.version).to_owned(),
                running.map_or("-", |running| &running.revision).to_owned(),
                plugin.failing_objects.to_string(),
            ]
        };
        let heading = ["PLUGIN", "STATE", "VERSION", "REVISION", "FAILING"];
        let lines = output::table(heading, plugins.iter().map(row));
        let styles = plugins.iter().map(|plugin| match plugin.health {
            Health::Healthy => GOOD,
            Health::Waiting => NOTABLE,
            Health::Unhealthy => BAD,
        });
        for (style, line) in std::iter::once(HEADING).chain(styles).zip(lines) {
            self.line(style, line);
        }
    }

    fn details(&mut self, plugin: &Plugin, shows_all: bool) {
        self.line(HEADING, &plugin.name);
        if let Some(account) = &plugin.service_account {
            self.line(PLAIN, format!("  Account: {account}"));
        }
        if let Some(policy) = &plugin.tenant_policy {
            self.line(PLAIN, format!("  TenantPolicy: {policy}"));
        }
        if let Some(stale) = &plugin.stale {
            self.line(NOTABLE, format!("  Note: {stale}"));
        }
        self.conditions(&plugin.conditions, shows_all);
        if let Some(trial) = &plugin.trial {
            self.trial(trial);
        }
        if let Some(rejected) = plugin.rejected.as_ref().filter(|_| shows_all) {
            let line = format!(
                "  Last rejected: {}: {}",
                rejected.revision, rejected.reason
            );
            self.line(PLAIN, line);
        }
        // The condition tells of the first.
        for unserved in plugin.unserved.iter().skip(1) {
            let line = format!("  Not served: {}: {}", unserved.namespace, unserved.error);
            self.line(BAD, line);
        }
        for timer in plugin.timers.iter().filter(|_| shows_all) {
            let line = format!(
                "  Timer {}: ran at {}, and is due at {}",
                timer.name, timer.last_run, timer.next_run
            );
            self.line(PLAIN, line);
        }
        if let Some(webhooks) = &plugin.webhooks {
            self.webhooks(webhooks);
        }
        self.failures(plugin);
        self.throttled(plugin);
        self.in_flight(plugin);
    }

    /// Conditions that have one cause share a line, so that it is named once.
    fn conditions(&mut self, conditions: &[Condition], shows_all: bool) {
        let normal = Vec::from_iter(conditions.iter().filter(|condition| condition.normal));
        if shows_all && !normal.is_empty() {
            self.line(GOOD, format!("  {}", truths(&normal)));
        }
        let mut abnormal = Vec::from_iter(conditions.iter().filter(|condition| !condition.normal));
        while let Some(Condition { reported, fix, .. }) = abnormal.first().copied() {
            let has_that_reason = |other: &mut &Condition| other.reported.reason == reported.reason;
            let alike = Vec::from_iter(abnormal.extract_if(.., has_that_reason));
            let style = if fix.is_some() { BAD } else { NOTABLE };
            self.line(style, format!("  {}: {}", truths(&alike), reported.reason));
            // That nothing runs is an effect.
            let telling = alike.iter().find(|each| each.reported.r#type != "Serving");
            let cause = telling.map_or(reported, |telling| &telling.reported);
            self.line(PLAIN, format!("    Cause: {}", cause.message));
            if let Some(fix) = fix {
                self.line(FIX, format!("    Fix: {fix}"));
            }
        }
    }

    fn trial(&mut self, trial: &Trial) {
        let total = trial.candidate_objects + trial.fallback_objects;
        let mut line = format!(
            "  Rollout: {} has {} of {total} objects",
            trial.candidate, trial.candidate_objects
        );
        if let Some(step) = trial.step {
            line += &format!(" at step {step}");
        }
        if let Some(last_good) = &trial.last_good {
            line += &format!("; the last good revision is {last_good}");
        }
        self.line(NOTABLE, line);
    }

    fn webhooks(&mut self, webhooks: &WebhookStatus) {
        let lists = [
            ("Mutating hooks", &webhooks.mutating),
            ("Validating hooks", &webhooks.validating),
            ("Exempt namespaces", &webhooks.exempt_namespaces),
            ("Converts", &webhooks.converting),
            ("Webhooks are served by", &webhooks.replicas),
        ];
        for (title, names) in lists {
            if !names.is_empty() {
                self.line(PLAIN, format!("  {title}: {}", names.join(", ")));
            }
        }
    }

    fn failures(&mut self, plugin: &Plugin) {
        if plugin.failing_objects == 0 {
            return;
        }
        self.line(
            BAD,
            format!("  Failing objects: {}", plugin.failing_objects),
        );
        for failure in &plugin.failures {
            self.line(PLAIN, format!("    {}: {}", failure.work, failure.error));
        }
        let name = &plugin.name;
        let fetch = format!("`oarlock recordings {name}`");
        let fix = if plugin.namespace.is_some() {
            // The host's log and its recordings are out of a tenant's reach.
            format!(
                "    To see its log and record them: `oarlock diff tenantplugin/{name} \
                 --log-level debug --record recordings`"
            )
        } else if let Some(cause) = &plugin.not_recorded {
            format!("    The latest was not recorded: {cause}")
        } else if plugin.record {
            format!("    To replay them: {fetch}")
        } else {
            format!("    To replay them: set spec.record to true, then {fetch}")
        };
        self.line(FIX, fix);
    }

    fn throttled(&mut self, plugin: &Plugin) {
        if plugin.throttled.is_empty() {
            return;
        }
        self.line(
            BAD,
            "  Throttled, since the plugin keeps writing or failing for them:",
        );
        for throttled in &plugin.throttled {
            let rivals = match throttled.rivals.as_slice() {
                [] => "no rival manager was seen".to_owned(),
                rivals => format!("it fights with {}", rivals.join(", ")),
            };
            self.line(PLAIN, format!("    {}: {rivals}", throttled.work));
        }
        let fix = "    Fix: stop the rival, or look for a value that differs in each reconcile";
        self.line(FIX, fix);
    }

    fn in_flight(&mut self, plugin: &Plugin) {
        if plugin.in_flight.is_empty() {
            return;
        }
        self.line(NOTABLE, "  Slow reconciles in flight:");
        for reconcile in &plugin.in_flight {
            let place = match &reconcile.reported.call {
                Some(call) => format!("waits in {call}"),
                None => "is in no host call".to_owned(),
            };
            let object = &reconcile.reported.work;
            let age = age(reconcile.age_seconds);
            self.line(PLAIN, format!("    {object}: began {age} ago, and {place}"));
        }
    }
}

/// Such as `Ready=False Stalled=True`.
fn truths(conditions: &[&Condition]) -> String {
    let truth = |each: &&Condition| format!("{}={}", each.reported.r#type, each.reported.status);
    Vec::from_iter(conditions.iter().map(truth)).join(" ")
}
