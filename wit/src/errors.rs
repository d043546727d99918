//! Error messages that are safe to show.

/// How serde begins to quote a value: the words before it, and its quotation mark.
const QUOTATIONS: [(&str, char); 3] = [("string", '"'), ("integer", '`'), ("floating point", '`')];

/// A serde error without the string or number that it quotes, which may be a credential in the
/// wrong place.
pub fn without_value(error: impl std::fmt::Display) -> String {
    let message = error.to_string();
    let mut openings = Vec::new();
    for complaint in ["invalid type", "invalid value"] {
        for (kind, mark) in QUOTATIONS {
            let words = format!("{complaint}: {kind}");
            if let Some(position) = message.find(&format!("{words} {mark}")) {
                openings.push(position + words.len());
            }
        }
    }
    let Some(start) = openings.into_iter().min() else {
        return message;
    };
    let (kept, quoted) = message.split_at(start);
    let expectation = quoted.rfind(", expected ").map_or("", |end| &quoted[end..]);
    format!("{kept}{expectation}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    #[test]
    fn only_the_quoted_value_is_left_out() {
        for text in [
            "hunter2",
            "",
            "hunter2\", expected hunter2",
            "invalid value: string \"hunter2",
        ] {
            let error = from_value::<Vec<u8>>(json!(text)).unwrap_err();
            assert_eq!(
                without_value(error),
                "invalid type: string, expected a sequence"
            );
        }
        for (number, kind) in [
            (json!(83920175), "integer"),
            (json!(8392.0175), "floating point"),
        ] {
            let error = from_value::<String>(number).unwrap_err();
            assert_eq!(
                without_value(error),
                format!("invalid type: {kind}, expected a string")
            );
        }
        let error = from_value::<Vec<u8>>(json!(true)).unwrap_err();
        assert_eq!(
            without_value(error),
            "invalid type: boolean `true`, expected a sequence"
        );
    }
}
