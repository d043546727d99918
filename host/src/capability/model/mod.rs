//! The matcher against a naive model of docs/grants.md, on seeded rules and calls.
//!
//! The model shares no code with the matcher: it reads rules as JSON, backtracks through patterns,
//! and parses no URL.

mod storing;

use super::http::rules::HttpAccess;
use super::{CAPABILITIES, etcd, http, pki, render, secrets};
use fastrand::Rng;
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Access, Form, Meta, Origin, Policy, Sources, Subject, url};
use serde_json::{Value, from_value, json};
use std::sync::Arc;

const POLICIES: u64 = 400;
const CALLS: usize = 20;

const NAMESPACES: &[&str] = &["team", "team-b", "other"];
const NAMES: &[&str] = &["db", "db-0", "web-0", "*"];
const NAME_PATTERNS: &[&str] = &["*", "db", "{name}*", "*-0", "{name}-*", "*b*0"];
const SECRETS: &[&str] = &["team/db", "team/ca", "other/db"];
const SECRET_PATTERNS: &[&str] = &["*/*", "{namespace}/*", "*/{name}", "team/ca"];
const HOSTS: &[&str] = &[
    "db.team.svc",
    "web.team.svc",
    "db.other.svc",
    "a.db.team.svc",
];
const HOST_PATTERNS: &[&str] = &[
    "*.*.svc",
    "*.{namespace}.svc",
    "{name}.*.svc",
    "*.db.team.svc",
    "web.team.svc",
];

/// A label selector, and whether it holds for each value of the label `role`: none, `a` and `b`.
const SELECTORS: [(&str, [bool; 3]); 6] = [
    ("", [true, true, true]),
    ("role", [false, true, true]),
    ("!role", [true, false, false]),
    ("role=a", [false, true, false]),
    ("role!=a", [true, false, true]),
    ("role in (a,b),role notin (a)", [false, false, true]),
];

fn one(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

fn several(rng: &mut Rng, choices: &[&'static str]) -> Vec<&'static str> {
    (0..rng.usize(1..=3)).map(|_| one(rng, choices)).collect()
}

fn none_or_several(rng: &mut Rng, choices: &[&'static str]) -> Vec<&'static str> {
    if rng.bool() {
        several(rng, choices)
    } else {
        vec![]
    }
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap())
        .collect()
}

fn has(list: &Value, text: &str) -> bool {
    texts(list).contains(&text)
}

/// The reconciled object is `team/db`.
fn fits(pattern: &str, text: &str) -> bool {
    let pattern = pattern
        .replace("{namespace}", "team")
        .replace("{name}", "db");
    match pattern.split_once('*') {
        None => pattern == text,
        Some((head, tail)) => {
            text.starts_with(head) && (head.len()..=text.len()).any(|at| fits(tail, &text[at..]))
        }
    }
}

fn fits_one(patterns: &Value, text: &str) -> bool {
    texts(patterns).iter().any(|pattern| fits(pattern, text))
}

fn fits_if_limited(patterns: &Value, text: &str) -> bool {
    texts(patterns).is_empty() || fits_one(patterns, text)
}

/// A URL or a pattern for one, in its parts: scheme, host, port and path.
type Parts = [&'static str; 4];

fn url_text([scheme, host, port, path]: Parts) -> String {
    format!("{scheme}://{host}{port}{path}")
}

fn url_fits([scheme, host, port, path]: Parts, url: Parts) -> bool {
    let explicit = |port: &str| match (port, scheme) {
        ("", "http") => ":80".to_owned(),
        ("", _) => ":443".to_owned(),
        _ => port.to_owned(),
    };
    let rooted = |path: &'static str| if path.is_empty() { "/" } else { path };
    let (wanted, labels): (Vec<_>, Vec<_>) =
        (host.split('.').collect(), url[1].split('.').collect());
    scheme == url[0]
        && wanted.len() == labels.len()
        && std::iter::zip(wanted, labels).all(|(pattern, label)| fits(pattern, label))
        && fits(&explicit(port), &explicit(url[2]))
        && fits(rooted(path), rooted(url[3]))
}

fn any_url(
    rng: &mut Rng,
    hosts: &[&'static str],
    ports: &[&'static str],
    paths: &[&'static str],
) -> Parts {
    [
        if rng.usize(..8) == 0 { "http" } else { "https" },
        one(rng, hosts),
        one(rng, ports),
        one(rng, paths),
    ]
}

fn policy(needs: Value, grants: Value, served: &[&str]) -> Policy {
    let rules = |spec, served| {
        Arc::new(
            CAPABILITIES
                .rules(from_value(spec).unwrap(), served)
                .unwrap(),
        )
    };
    let subject = Subject {
        namespace: Some("team".into()),
        name: "db".into(),
        uid: Some("uid".into()),
    };
    Policy {
        needs: rules(needs, vec![]),
        grants: rules(
            grants,
            served
                .iter()
                .map(|namespace| namespace.to_string())
                .collect(),
        ),
        subject: Some(Arc::new(subject)),
    }
}

/// Checks that a call is allowed exactly when the model allows it under one need and under one
/// grant.
///
/// `rule` gives a rule with what else the model wants to know of it. `model` also gets the side's
/// served namespaces.
fn compare<R, C: std::fmt::Debug>(
    interface: &str,
    rule: impl Fn(&mut Rng) -> (Value, R),
    call: impl Fn(&mut Rng) -> C,
    model: impl Fn(&(Value, R), &[&str], &C) -> bool,
    matcher: impl Fn(&Policy, &C) -> bool,
) {
    let mut outcomes = [[0; 2]; 2];
    for seed in 0..POLICIES {
        let rng = &mut Rng::with_seed(seed);
        let sides = [(); 2].map(|()| (0..rng.usize(..7)).map(|_| rule(rng)).collect::<Vec<_>>());
        let [needs, grants] = [0, 1].map(
            |at| json!({interface: Value::from_iter(sides[at].iter().map(|(rule, _)| rule.clone()))}),
        );
        let served = none_or_several(rng, NAMESPACES);
        let policy = policy(needs.clone(), grants.clone(), &served);
        for call in std::iter::repeat_with(|| call(rng)).take(CALLS) {
            let is_needed = sides[0].iter().any(|rule| model(rule, &[], &call));
            let is_granted = sides[1].iter().any(|rule| model(rule, &served, &call));
            assert_eq!(
                matcher(&policy, &call),
                is_needed && is_granted,
                "seed {seed}: {call:?}\nneeds {needs}\ngrants {grants}\nserving {served:?}"
            );
            outcomes[usize::from(is_needed)][usize::from(is_granted)] += 1;
        }
    }
    // Allowed, only needed, only granted, and neither: each is at least one call in twenty.
    assert!(
        outcomes
            .as_flattened()
            .iter()
            .all(|count| count * 20 >= POLICIES as usize * CALLS),
        "{outcomes:?}"
    );
}

#[test]
fn kube_rules_match_the_model() {
    const VERBS: &[&str] = &["get", "patch", "finalize"];
    let rule = |rng: &mut Rng| {
        let verbs = [several(rng, VERBS), several(rng, VERBS)].concat();
        let (selector, holds) = SELECTORS[if rng.bool() {
            0
        } else {
            rng.usize(..SELECTORS.len())
        }];
        let rule = json!({
            "apiGroups": several(rng, &["", "apps", "*"]),
            "resources": several(rng, &["*", "*", "pods", "pods/status", "namespaces", "nodes"]),
            "finalizers": if verbs.contains(&"finalize") { several(rng, &["a", "b"]) } else { vec![] },
            "verbs": verbs,
            "namespaces": none_or_several(rng, &["*", "{namespace}", "team*", "other", "team-b"]),
            "names": none_or_several(rng, NAME_PATTERNS),
            "selector": selector,
            "owned": rng.usize(..4) == 0,
        });
        (rule, holds)
    };
    let call = |rng: &mut Rng| {
        let resource = one(rng, &["pods", "pods", "pods/status", "namespaces", "nodes"]);
        let verb = one(rng, VERBS);
        let group = if resource.starts_with("pods") {
            one(rng, &["", "apps"])
        } else {
            ""
        };
        let namespace = resource.starts_with("pods").then(|| one(rng, NAMESPACES));
        let key = Key::new(
            namespace,
            one(
                rng,
                if resource == "namespaces" {
                    NAMESPACES
                } else {
                    NAMES
                },
            ),
        );
        let finalizer = (verb == "finalize").then(|| one(rng, &["a", "b"]));
        let count = if verb == "patch" { 2 } else { 1 };
        let states: Vec<_> = (0..count)
            .map(|_| (rng.usize(..3), one(rng, &["uid", "uid", "another"])))
            .collect();
        (group, resource, verb, key, finalizer, states)
    };
    compare(
        "kube",
        rule,
        call,
        |(rule, holds), served, (group, resource, verb, key, finalizer, states)| {
            let home = if *resource == "namespaces" {
                Some(&key.name)
            } else {
                key.namespace.as_ref()
            };
            let is_in_place = match home {
                None => texts(&rule["namespaces"]).is_empty(),
                Some(home) if has(&rule["namespaces"], home) => true,
                Some(home) if !served.is_empty() && !served.contains(&home.as_str()) => false,
                Some(home) => fits_if_limited(&rule["namespaces"], home),
            };
            let may_be_foreign = *verb == "get" || rule["owned"] == false;
            is_in_place
                && (has(&rule["apiGroups"], group) || has(&rule["apiGroups"], "*"))
                && (has(&rule["resources"], resource)
                    || (has(&rule["resources"], "*") && *resource != "pods/status"))
                && has(&rule["verbs"], verb)
                && fits_if_limited(&rule["names"], &key.name)
                && finalizer.is_none_or(|finalizer| has(&rule["finalizers"], finalizer))
                && states
                    .iter()
                    .all(|(role, owner)| holds[*role] && (may_be_foreign || *owner == "uid"))
        },
        |policy, (group, resource, verb, key, finalizer, states)| {
            let meta = |(role, owner): &(usize, &str)| {
                let labels = [json!({}), json!({"role": "a"}), json!({"role": "b"})];
                from_value::<Meta>(
                    json!({"labels": labels[*role], "ownerReferences": [{"uid": owner}]}),
                )
                .unwrap()
            };
            let states: Vec<Meta> = states.iter().map(meta).collect();
            let access = Access {
                finalizer: *finalizer,
                ..Access::new(group, resource, from_value(json!(verb)).unwrap())
            };
            policy.permit(access.on(key)).is_ok_and(|permit| {
                let is_allowed = permit.check(&states.iter().collect::<Vec<_>>()).is_ok();
                assert!(is_allowed || !permit.is_unconditional());
                is_allowed
            })
        },
    );
}

#[test]
fn etcd_rules_match_the_model() {
    const OPERATIONS: &[&str] = &["status", "get", "range"];
    compare(
        "etcd",
        |rng| {
            let urls =
                [(); 2].map(|()| any_url(rng, HOST_PATTERNS, &[":*", ":*", ":2379", ""], &[""]));
            let prefixes = none_or_several(rng, &["/", "/{name}/", "/db", "/*/a"]);
            (
                json!({"endpoints": urls.map(url_text), "operations": several(rng, OPERATIONS), "keyPrefixes": prefixes}),
                urls,
            )
        },
        |rng| {
            let key = one(rng, &["", "/db", "/db/a", "/db2/b", "/web/a"]);
            (
                any_url(rng, HOSTS, &[":2379", ":443", ""], &["", "/"]),
                one(rng, OPERATIONS),
                key,
            )
        },
        |(rule, urls), _, (url, operation, key)| {
            let has_prefix =
                (0..=key.len()).any(|end| fits_if_limited(&rule["keyPrefixes"], &key[..end]));
            urls.iter().any(|pattern| url_fits(*pattern, *url))
                && has(&rule["operations"], operation)
                && (*operation == "status" || has_prefix)
        },
        |policy, (endpoint, operation, key)| {
            use oarlock_contract::etcd::Request;
            let request = match *operation {
                "status" => Request::Status {},
                "get" => Request::Get {
                    key: key.to_string(),
                },
                _ => Request::Range {
                    prefix: key.to_string(),
                    limit: 1,
                },
            };
            etcd::rules::permit(policy, &url::parse(&url_text(*endpoint)).unwrap(), &request)
                .is_ok()
        },
    );
}

fn origin(source: &str) -> Origin {
    match source.split_once('/') {
        Some((namespace, name)) => Origin::Secret(Key::new(Some(namespace), name)),
        None if source == "public" => Origin::Public,
        None if source == "generated" => Origin::GeneratedKey,
        None => Origin::Rendered,
    }
}

#[test]
fn http_rules_match_the_model() {
    compare(
        "http",
        |rng| {
            let paths = &["/*", "/*", "/*", "", "/v1/*", "/*/{name}"];
            let urls =
                [(); 4].map(|()| any_url(rng, HOST_PATTERNS, &[":*", ":*", ":443", ""], paths));
            let rule = json!({
                "urls": urls.map(url_text),
                "methods": several(rng, &["GET", "PUT"]),
                "secrets": none_or_several(rng, SECRET_PATTERNS),
                "secretsInBody": rng.bool(),
                "unverifiedTls": rng.bool(),
                "reveal": rng.usize(..4) > 0,
            });
            (rule, urls)
        },
        |rng| {
            let url = any_url(
                rng,
                HOSTS,
                &[":8443", ":443", ""],
                &["", "/v1/db", "/v2/db", "/v1/a/b"],
            );
            let sent = none_or_several(
                rng,
                &[SECRETS, &["public", "public", "public", "generated"]].concat(),
            );
            (
                url,
                one(rng, &["GET", "PUT"]),
                sent,
                rng.usize(..8) == 0,
                rng.usize(..4) == 0,
                rng.usize(..4) == 0,
            )
        },
        |(rule, urls), _, (url, method, sent, is_in_body, is_unverified, wants_body)| {
            urls.iter().any(|pattern| url_fits(*pattern, *url))
                && has(&rule["methods"], method)
                && sent
                    .iter()
                    .all(|source| *source == "public" || fits_one(&rule["secrets"], source))
                && (!is_in_body || rule["secretsInBody"] == true)
                && (!is_unverified || rule["unverifiedTls"] == true)
                && (!wants_body || rule["reveal"] == true)
        },
        |policy, (parts, method, sent, is_in_body, is_unverified, wants_body)| {
            let url = &url::parse(&url_text(*parts)).unwrap();
            let hidden = sent.iter().filter(|source| **source != "public");
            let sent = &Vec::from_iter(hidden.map(|source| origin(source)));
            let access = HttpAccess {
                url,
                method,
                sent,
                has_hidden_body: *is_in_body,
                is_unverified: *is_unverified,
            };
            http::rules::permit(policy, &access).is_ok_and(|reveals| reveals || !wants_body)
        },
    );
}

#[test]
fn pki_rules_match_the_model() {
    const OPERATIONS: &[&str] = &["generate", "self-sign", "issue"];
    const USAGES: &[&str] = &["client", "server"];
    compare(
        "pki",
        |rng| {
            let rule = json!({
                "operations": several(rng, OPERATIONS),
                "issuers": none_or_several(rng, SECRET_PATTERNS),
                "subjects": none_or_several(rng, NAME_PATTERNS),
                "usages": none_or_several(rng, USAGES),
                "maxValiditySeconds": rng.bool().then(|| rng.u64(1..4)),
            });
            (rule, ())
        },
        |rng| {
            let request = json!({
                "commonName": one(rng, NAMES),
                "organization": rng.bool().then(|| one(rng, NAMES)),
                "alternativeNames": none_or_several(rng, NAMES),
                "usages": several(rng, USAGES),
                "validitySeconds": rng.u64(1..4),
            });
            (
                one(rng, OPERATIONS),
                one(
                    rng,
                    &[SECRETS, &["public", "generated", "rendered"]].concat(),
                ),
                request,
            )
        },
        |(rule, ()), _, (operation, signer, request)| {
            let mut subjects = texts(&request["alternativeNames"]);
            subjects.extend(
                ["commonName", "organization"]
                    .iter()
                    .filter_map(|field| request[field].as_str()),
            );
            let may_sign = (["public", "generated"].contains(signer)
                || fits_one(&rule["issuers"], signer))
                && subjects
                    .iter()
                    .all(|subject| fits_if_limited(&rule["subjects"], subject))
                && texts(&request["usages"])
                    .iter()
                    .all(|usage| fits_if_limited(&rule["usages"], usage))
                && request["validitySeconds"].as_u64()
                    <= rule["maxValiditySeconds"].as_u64().or(Some(u64::MAX));
            has(&rule["operations"], operation) && (*operation == "generate" || may_sign)
        },
        |policy, (operation, signer, request)| match *operation {
            "generate" => pki::rules::permit_generate(policy).is_ok(),
            _ => {
                let operation = from_value(json!(operation)).unwrap();
                let request = from_value(request.clone()).unwrap();
                pki::rules::permit_sign(policy, operation, &origin(signer).into(), &request).is_ok()
            }
        },
    );
}

fn sources(names: &[&str], form: Form) -> Sources {
    let each = Vec::from_iter(names.iter().map(|name| Sources::from(origin(name))));
    Sources::combine(&each, form)
}

#[test]
fn secrets_rules_match_the_model() {
    const OPERATIONS: &[&str] = &["digest", "hmac", "sign"];
    compare(
        "secrets",
        |rng| {
            let rule = json!({
                "operations": several(rng, OPERATIONS),
                "sources": several(rng, SECRET_PATTERNS),
                "reveal": rng.bool(),
            });
            (rule, ())
        },
        |rng| {
            let key = one(
                rng,
                &[SECRETS, SECRETS, &["generated", "rendered"]].concat(),
            );
            let message =
                none_or_several(rng, &[SECRETS, &["public", "public", "generated"]].concat());
            (one(rng, OPERATIONS), key, message, rng.usize(..4) == 0)
        },
        |(rule, ()), _, (operation, key, message, wants_result)| {
            let is_covered = |source: &&str| {
                *source == "public" || (source.contains('/') && fits_one(&rule["sources"], source))
            };
            has(&rule["operations"], operation)
                && (is_covered(key) || (*key == "generated" && *operation == "sign"))
                && message.iter().all(is_covered)
                && (!wants_result || rule["reveal"] == true)
        },
        |policy, (operation, key, message, wants_result)| {
            let operation = from_value(json!(operation)).unwrap();
            let key = sources(&[key], Form::Original);
            let message = sources(message, Form::Joined);
            secrets::rules::permit(policy, operation, &key, &message).is_ok_and(|result| {
                let mut origins = key.origins().iter().chain(message.origins());
                assert!(
                    result.is_public() || origins.all(|origin| result.origins().contains(origin))
                );
                result.is_public() || !wants_result
            })
        },
    );
}

#[test]
fn render_rules_match_the_model() {
    compare(
        "render",
        |rng| (json!({"renderers": [one(rng, NAME_PATTERNS)]}), ()),
        |rng| one(rng, NAMES),
        |(rule, ()), _, renderer| fits_one(&rule["renderers"], renderer),
        |policy, renderer| render::rules::permit(policy, renderer).is_ok(),
    );
}
