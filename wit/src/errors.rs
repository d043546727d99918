//! Error messages that are safe to show.

/// A serde error without the string that it quotes, which may be a credential in the wrong place.
pub fn without_value(error: impl std::fmt::Display) -> String {
    let message = error.to_string();
    let quotation = ["invalid type: string \"", "invalid value: string \""]
        .into_iter()
        .filter_map(|opening| Some(message.find(opening)? + opening.len() - " \"".len()))
        .min();
    let Some(start) = quotation else { return message };
    let end = message.rfind("\", expected ").map_or(message.len(), |closing| closing + 1);
    format!("{}{}", &message[..start], &message[end.max(start)..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    #[test]
    fn only_the_quoted_string_is_left_out() {
        for text in ["hunter2", "", "hunter2\", expected hunter2", "invalid value: string \"hunter2"] {
            let error = from_value::<Vec<u8>>(json!(text)).unwrap_err();
            assert_eq!(without_value(error), "invalid type: string, expected a sequence");
        }
        let error = from_value::<Vec<u8>>(json!(true)).unwrap_err();
        assert_eq!(without_value(error), "invalid type: boolean `true`, expected a sequence");
    }
}
