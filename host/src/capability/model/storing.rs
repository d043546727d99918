//! Storing a hidden value gives a plugin no new power over it, on seeded rules and values.

use super::*;

/// Whatever is allowed for a value that was stored and read back was allowed for it before.
#[test]
fn storing_a_value_and_reading_it_back_gains_nothing() {
    const OPERATIONS: &[&str] = &["keys", "digest", "hmac", "sign"];
    let url = &url::parse("https://db.team.svc/").unwrap();
    let powers = |policy: &Policy, sources: &Sources| {
        let mut powers = vec![sources.form() == Form::Original];
        for operation in OPERATIONS {
            let operation = from_value(json!(operation)).unwrap();
            let result = secrets::rules::permit(policy, operation, sources, &Sources::default());
            powers.extend([
                result.is_ok(),
                result.is_ok_and(|result| result.is_public()),
            ]);
        }
        let access = HttpAccess {
            url,
            method: "GET",
            sent: sources.origins(),
            has_hidden_body: false,
            is_unverified: false,
        };
        powers.push(http::rules::permit(policy, &access).is_ok());
        powers
    };
    let mut stored = [0; 2];
    for seed in 0..POLICIES {
        let rng = &mut Rng::with_seed(seed);
        let computing = |rng: &mut Rng| json!({"operations": [one(rng, OPERATIONS)], "sources": [one(rng, SECRET_PATTERNS)], "reveal": rng.bool()});
        let rules = json!({
            "secrets": [
                computing(rng),
                computing(rng),
                {"operations": ["store-joined"], "destinations": [one(rng, SECRET_PATTERNS)]},
            ],
            "http": [{"urls": [url.as_str()], "methods": ["GET"], "secrets": none_or_several(rng, SECRET_PATTERNS)}],
        });
        let policy = policy(rules.clone(), rules.clone(), &[]);
        for _ in 0..CALLS {
            let is_joined = rng.bool();
            let form = if is_joined {
                Form::Joined
            } else {
                Form::Original
            };
            let before = sources(
                &several(
                    rng,
                    &[SECRETS, SECRETS, &["generated", "rendered"]].concat(),
                ),
                form,
            );
            let (namespace, name) = one(rng, SECRETS).split_once('/').unwrap();
            let secret = Key::new(Some(namespace), name);
            if policy.permit_store(&before, &secret, "k").is_ok() {
                stored[usize::from(is_joined)] += 1;
                let after = policy.sources_of_stored(&secret, "k");
                let mut pairs = powers(&policy, &before)
                    .into_iter()
                    .zip(powers(&policy, &after));
                assert!(
                    pairs.all(|(had, has)| had || !has),
                    "{before:?} in {secret} under {rules}"
                );
            }
        }
    }
    assert!(stored.iter().all(|count| *count > POLICIES), "{stored:?}");
}
