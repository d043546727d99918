//! Text that people will read in errors, Events, status and the log.

/// The start of `text`, at most `limit` bytes long.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// The innermost error of a chain, which is the one that says what to mend.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => without_errno(&error.to_string()),
    }
}

/// Leaves out the `(os error 2)` that Rust puts after the system's own words.
pub fn without_errno(message: &str) -> String {
    let mut parts = message.split(" (os error ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_number = part.trim_start_matches(|c: char| c.is_ascii_digit());
        text += after_number.strip_prefix(')').unwrap_or(part);
    }
    text
}

/// The lines of a text such as a traceback, each with its controls escaped. There is at least one.
pub fn lines(text: &str) -> Vec<String> {
    let lines = text.trim_end().split('\n');
    lines
        .map(|line| escape_controls(&line.trim_end().replace('\t', "    ")))
        .collect()
}

/// Whether a terminal or a line-based reader would act on it.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn stand_in(c: char) -> char {
    match c {
        _ if !is_control(c) => c,
        _ if c.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    }
}

/// The text as one line with no control characters.
pub fn plain(text: &str) -> String {
    text.chars().map(stand_in).collect()
}

/// Escapes what a terminal or a line-based reader would act on. The escapes are valid inside a JSON
/// string.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Makes each string in a JSON text [`plain`].
pub fn plain_json(json: &str) -> String {
    let mut result = String::with_capacity(json.len());
    let mut rest = json;
    // Raw ASCII controls are either white space between values, or errors for the parser to find.
    while let Some(at) = rest.find(|c| c == '\\' || (c > ' ' && is_control(c))) {
        result += &rest[..at];
        rest = &rest[at..];
        let (meant, length) = first_character(rest);
        match meant.filter(|c| is_control(*c)) {
            Some(c) => result.push(stand_in(c)),
            None => result += &rest[..length],
        }
        rest = &rest[length..];
    }
    result + rest
}

/// What the start of a JSON string's content stands for, if that matters here, and how many bytes
/// encode it.
fn first_character(text: &str) -> (Option<char>, usize) {
    match text.as_bytes() {
        [b'\\', b'n' | b'r' | b't' | b'f', ..] => (Some('\n'), 2),
        [b'\\', b'b', ..] => (Some('\u{8}'), 2),
        [b'\\', b'\\', ..] => (None, 2),
        [b'\\', b'u', ..] => match text
            .get(2..6)
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
        {
            Some(code) => (char::from_u32(code), 6),
            None => (None, 2),
        },
        _ => (text.chars().next(), text.ceil_char_boundary(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_shape_and_its_strings_become_plain() {
        let text = "a\n\t\u{8}\u{1b}[2J\u{7f}\u{9b}\u{202e} \\n \\\n \"é😀\\u001b";
        let json = serde_json::to_string_pretty(&[text]).unwrap();
        assert_eq!(
            serde_json::from_str::<[String; 1]>(&plain_json(&json)).unwrap(),
            [plain(text)]
        );
        assert_eq!(plain("a\r\nb\u{1b}"), "a  b\u{fffd}");
        for untouched in [r#""\ud83d\ude00""#, "\\", "\\u", "\\u00é", "\\u000é", "\\é"] {
            assert_eq!(plain_json(untouched), untouched);
        }
    }
}
