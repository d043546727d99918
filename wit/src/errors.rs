//! Error messages that are safe to show.

/// How serde begins to quote a value: the words before it, and its quotation mark.
const QUOTATIONS: [(&str, char); 3] = [("string", '"'), ("integer", '`'), ("floating point", '`')];

/// serde's words for a value, and a person's.
const COMPLAINTS: [(&str, &str); 4] = [
    ("unknown variant", "unknown value"),
    ("invalid type: sequence", "invalid type: list"),
    ("invalid type: unit value", "invalid type: null"),
    (
        "invalid type: floating point",
        "invalid type: decimal number",
    ),
];

/// A serde error for whoever wrote the YAML: [`without_value`], with no Rust type, and with no
/// position in JSON that they never saw.
pub fn in_plain_words(error: impl std::fmt::Display) -> String {
    let message = without_value(error);
    // The path of the document itself is a lone dot.
    let message = message.strip_prefix(".: ").unwrap_or(&message);
    let mut message = without_position(message).to_owned();
    for (serde_words, plain_words) in COMPLAINTS {
        message = message.replace(serde_words, plain_words);
    }
    if let Some((place, _)) = message.split_once("data did not match any variant of untagged") {
        return format!("{place}it has none of the forms that are allowed");
    }
    match message.rsplit_once(", expected ") {
        Some((complaint, expected)) => format!("{complaint}, expected {}", plain_type(expected)),
        None => message,
    }
}

/// JSON that was serialized on its way is all on one line.
fn without_position(message: &str) -> &str {
    match message.rsplit_once(" at line 1 column ") {
        Some((cause, column)) if column.parse::<usize>().is_ok() => cause,
        _ => message,
    }
}

fn plain_type(expected: &str) -> &str {
    match expected {
        "a sequence" => "a list",
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number, 0 or more",
        "i8" | "i16" | "i32" | "i64" | "isize" => "a whole number",
        "f32" | "f64" => "a number",
        "string or map" | "variant identifier" => "a string",
        _ if expected.starts_with("a nonzero u") => "a whole number, 1 or more",
        _ if expected.starts_with("struct ") => "a map",
        _ if expected.starts_with("internally tagged enum ") => "a map",
        _ => expected,
    }
}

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
    fn an_error_in_plain_words_has_no_rust_type_and_no_position() {
        #[derive(Debug, serde::Deserialize)]
        #[expect(dead_code)]
        struct Settings {
            count: Option<std::num::NonZeroU32>,
            names: Option<Vec<String>>,
            verb: Option<crate::grants::Verb>,
        }
        for (json, expected) in [
            ("5", "invalid type: integer, expected a map"),
            (r#"{"count": 0}"#, "expected a whole number, 1 or more"),
            (r#"{"names": "a"}"#, "invalid type: string, expected a list"),
            (
                r#"{"names": [[]]}"#,
                "invalid type: list, expected a string",
            ),
            (r#"{"verb": "put"}"#, "unknown value `put`"),
        ] {
            let message = in_plain_words(serde_json::from_str::<Settings>(json).unwrap_err());
            assert!(
                message.contains(expected) && !message.contains("line"),
                "{message}"
            );
        }
        let own = "the template is faulty at line 3 column 4";
        assert_eq!(in_plain_words(own), own);
    }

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
