//! Tells a new failure from the repeat of an earlier one.

use super::Recording;
use oarlock_text::clip;

/// A word with this many digits is taken for a time, an address or an id. A status code or a line
/// number has fewer.
const DIGITS_OF_A_VARIABLE: usize = 6;

/// It is the same for two reconciles by one controller of one revision that end with the same text, but for the
/// names of their objects and for words that differ each time.
pub fn fingerprint(recording: &Recording) -> String {
    let Recording {
        plugin, revision, ..
    } = recording;
    let mut gist = gist(recording.ending.text(), &recording.object);
    if let Some(part) = recording.part() {
        gist = format!("{part} {gist}");
    }
    let digest = oarlock_sandbox::digest(format!("{plugin} {revision} {gist}").as_bytes());
    clip(&digest, 12).to_owned()
}

fn gist(text: &str, object: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || "-.:".contains(c);
    let names_the_object = |word: &str| {
        let word = word.trim_end_matches(['.', ':']);
        let mut rests = object
            .split_terminator('/')
            .filter_map(|name| word.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
    };
    let is_variable = |word: &str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        digits >= DIGITS_OF_A_VARIABLE || names_the_object(word)
    };
    let words = text.split(|c| !is_in_word(c));
    Vec::from_iter(words.map(|word| if is_variable(word) { "*" } else { word })).join(" ")
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn names_and_times_make_no_new_failure_but_codes_and_places_do() {
        assert_eq!(
            gist(
                "a/web: no Secret \"web-tls\" at 2026-01-02T03:04:05Z",
                "a/web"
            ),
            gist("b/db: no Secret \"db-tls\" at 2026-01-02T03:04:59Z", "b/db"),
        );
        for (one, other) in [
            ("it answered 404", "it answered 500"),
            (
                "panicked at src/lib.rs:120:45",
                "panicked at src/lib.rs:131:45",
            ),
            ("no webhook", "no website"),
        ] {
            assert_ne!(gist(one, "a/web"), gist(other, "a/web"));
        }
    }
}
