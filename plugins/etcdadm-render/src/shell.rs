//! Quoting for POSIX shells.

use crate::check::is_made_of;

/// One shell word with this value, bare if it can be. No word can hold a NUL.
pub fn quote(text: &str) -> Option<String> {
    if text.contains('\0') {
        None
    } else if is_made_of(text, "-_.,:/@+") {
        Some(text.to_owned())
    } else {
        Some(format!("'{}'", text.replace('\'', r"'\''")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Awkward, shell_words};

    #[test]
    fn any_text_stays_one_word() {
        let mut awkward = Awkward::new(1);
        let texts: Vec<_> = (0..2000)
            .map(|_| awkward.text())
            .chain([String::new()])
            .collect();
        let words: Vec<_> = texts.iter().map(|text| quote(text).unwrap()).collect();
        assert_eq!(shell_words(&words.join(" ")), texts);
        assert_eq!(quote("a\0b"), None);
    }
}
