//! What Kubernetes accepts as a name.

/// The name of a Namespace or a Service, for one.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_word(text)
}

/// The name of most objects, and of API groups.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_word)
}

/// The key of a label or an annotation.
pub fn is_label_key(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name(name),
        None => is_name(text),
    }
}

/// The value of a label, which may be empty.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_."))
}

/// A key in the data of a Secret or a ConfigMap.
pub fn is_data_key(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=253).contains(&text.len())
        && text.chars().all(is_allowed)
        && text != "."
        && !text.starts_with("..")
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// Whether it starts and ends with an edge character, and has only those and `inside` between.
fn is_word(text: &str, is_edge: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || inside.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_name_has_its_own_letters_and_length() {
        let checks = [
            is_dns_label,
            is_dns_subdomain,
            is_label_key,
            is_label_value,
            is_data_key,
        ];
        for (text, expected) in [
            ("a-1", [true; 5]),
            ("a.b", [false, true, true, true, true]),
            ("A_b", [false, false, true, true, true]),
            ("a.io/B", [false, false, true, false, false]),
            ("-a", [false, false, false, false, true]),
            ("", [false, false, false, true, false]),
            ("..a", [false; 5]),
            (&"a".repeat(64), [false, true, false, false, true]),
            (&"a".repeat(254), [false; 5]),
        ] {
            assert_eq!(checks.map(|check| check(text)), expected, "{text}");
        }
    }
}
