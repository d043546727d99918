//! Three lines: two label selectors, and labels as `KEY=VALUE,...`.

use oarlock_contract::selector::Selector;

pub fn check(input: &str) {
    let mut lines = input.splitn(3, '\n');
    let first_text = lines.next().unwrap_or_default();
    let second_text = lines.next().unwrap_or_default();
    let labels = lines.next().unwrap_or_default();
    let Ok(first) = first_text.parse::<Selector>() else {
        return;
    };
    let Ok(second) = second_text.parse::<Selector>() else {
        return;
    };
    // The API server gets the printed form.
    assert_eq!(first.to_string().parse().as_ref(), Ok(&first));

    let label = |key: &str| {
        labels
            .split(',')
            .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    };
    // The cache answers a list on the strength of this.
    if first.implies(&second) && first.matches(label) {
        assert!(second.matches(label));
    }
    if !first.selects_all() && !second.selects_all() {
        let both: Selector = format!("{first_text},{second_text}").parse().unwrap();
        assert_eq!(
            both.matches(label),
            first.matches(label) && second.matches(label)
        );
        assert!(both.implies(&first) && both.implies(&second));
    }
}
