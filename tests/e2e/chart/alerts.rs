//! The alert rules, by `promtool test rules`. `alerts.yaml` has the cases.

use super::*;

const LAST_MINUTE: u64 = 60;

fn scenarios() -> Value {
    documents(include_str!("alerts.yaml")).remove(0)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The spec of the PrometheusRule, which is a rules file too.
fn rendered(alerts: Value) -> Value {
    let alerts = merge(json!({"enabled": true}), alerts);
    let values = json!({"alerts": alerts, "metrics": {"serviceMonitor": true}});
    let arguments = ["template", "oarlock", CHART, "--namespace=oarlock"];
    let objects = documents(&helm(&arguments, &values, None).unwrap());
    of_kind(&objects, "PrometheusRule")[0]["spec"].clone()
}

pub fn rules_in(file: &Value) -> Vec<&Value> {
    let groups = items(&file["groups"]);
    groups.flat_map(|group| items(&group["rules"])).collect()
}

fn own_target() -> Value {
    json!({"job": "oarlock", "namespace": "oarlock"})
}

fn label_list(labels: &Value) -> String {
    let pairs = entries(labels).map(|(name, value)| format!("{name}={value}"));
    Vec::from_iter(pairs).join(",")
}

fn input_series(scenarios: &Value, case: &Value) -> Vec<Value> {
    let changes = case.get("series").cloned().unwrap_or(json!({}));
    let instances = merge(scenarios["base"].clone(), changes);
    let mut input = Vec::new();
    for (instance, all_series) in entries(&instances) {
        if items(&case["without"]).any(|gone| gone == instance) {
            continue;
        }
        let target = scenarios["targets"].get(instance).cloned();
        let target = target.unwrap_or_else(own_target);
        let target = label_list(&merge(target, json!({"instance": instance})));
        for (series, values) in entries(all_series) {
            let values = match values {
                Value::String(notation) => notation.clone(),
                constant => format!("{constant}+0x{LAST_MINUTE}"),
            };
            let series = series.replacen('{', &format!("{{{target},"), 1);
            input.push(json!({"series": series, "values": values}));
        }
    }
    input
}

/// What must fire in each minute, and nothing else may.
fn expectations(case: &Value) -> Vec<Value> {
    let at = |minute: u64| {
        let mut samples = Vec::new();
        for alert in items(&case["fires"]) {
            let from = alert["from"].as_u64().unwrap();
            let until = alert["until"].as_u64().unwrap_or(LAST_MINUTE);
            // Prometheus 2 and 3 differ in whether a range includes its start.
            if minute == until + 1 {
                return None;
            }
            if (from..=until).contains(&minute) {
                let labels = merge(own_target(), json!({"alertname": alert["alert"]}));
                let labels = merge(labels, alert.get("labels").cloned().unwrap_or(json!({})));
                let labels = format!("{{{}}}", label_list(&labels));
                samples.push(json!({"labels": labels, "value": 1}));
            }
        }
        Some(json!({
            "expr": r#"sum without (alertstate, severity) (ALERTS{alertstate="firing"})"#,
            "eval_time": format!("{minute}m"),
            "exp_samples": samples,
        }))
    };
    (0..=LAST_MINUTE).filter_map(at).collect()
}

#[track_caller]
fn assert_promtool_passes(rules: &Value, name: &str, test: Value) {
    let folder = Folder::with(&[]);
    let rules = folder.write("rules.yaml", rules.to_string());
    let test = merge(json!({"interval": "1m"}), test);
    let file = json!({"rule_files": [rules], "evaluation_interval": "1m", "tests": [test]});
    let mut promtool = Command::new("promtool");
    promtool.args(["test", "rules"]);
    promtool.arg(folder.write("test.yaml", file.to_string()));
    let output = promtool.output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{name}: {report:.2000}");
}

fn check_cases(rules: &Value, key: &str) {
    let scenarios = scenarios();
    for case in scenarios[key].as_array().unwrap() {
        let test = json!({
            "input_series": input_series(&scenarios, case),
            "promql_expr_test": expectations(case),
        });
        assert_promtool_passes(rules, text(&case["name"]), test);
    }
}

#[test]
fn each_alert_fires_when_it_should_and_only_then() {
    check_cases(&rendered(json!({})), "cases");
}

#[test]
fn the_plain_file_keeps_installations_apart() {
    check_cases(&read_yaml(Path::new(ALERTS)), "plainCases");
}

#[test]
fn each_alert_has_a_case_a_paragraph_and_the_labels_that_its_text_names() {
    let scenarios = scenarios();
    let firing = Vec::from_iter(items(&scenarios["cases"]).flat_map(|case| items(&case["fires"])));
    let manual = fs::read_to_string(Path::new(CHART).join("../../docs/alerts.md")).unwrap();
    let file = read_yaml(Path::new(ALERTS));
    let rules = rules_in(&file);
    assert_eq!(manual.matches("\n### ").count(), rules.len());
    for rule in rules {
        let name = text(&rule["alert"]);
        assert_contains(&manual, &[&format!("\n### {name}\n")]);
        let example = firing.iter().find(|alert| alert["alert"] == name);
        let example = example.unwrap_or_else(|| panic!("no case fires {name}"));
        for rest in rule["annotations"].to_string().split("$labels.").skip(1) {
            let label = rest.split(' ').next().unwrap();
            assert!(example["labels"][label].is_string(), "{name} lacks {label}");
        }
    }
}

#[test]
fn a_users_selector_and_labels_stay_text_and_an_alert_can_be_left_out() {
    let awkward = "a\"} or vector(1) # \\ <é> {{ .Release.Name }}";
    let rules = rendered(json!({
        "selector": {"app": awkward},
        "labels": {"team": awkward, "severity": "page"},
        "without": ["OarlockNoLeader"],
    }));
    let target = label_list(&json!({"app": awkward}));
    let input = [
        format!("oarlock_build_info{{{target}}}"),
        format!("leader_election_master_status{{{target}}}"),
        format!(r#"oarlock_condition{{{target},type="Serving"}}"#),
    ];
    let labels = json!({"alertname": "OarlockPluginDown", "team": awkward, "severity": "page"});
    let expectation = json!({
        "expr": "sum without (alertstate) (ALERTS)",
        "eval_time": "10m",
        "exp_samples": [{"labels": format!("{{{}}}", label_list(&labels)), "value": 1}],
    });
    let test = json!({
        "input_series": input.map(|series| json!({"series": series, "values": "0+0x10"})),
        "promql_expr_test": [expectation],
    });
    assert_promtool_passes(&rules, "awkward text", test);
}
