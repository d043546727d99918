//! Bounds JSON that a plugin wrote, before it is parsed. A parsed tree can be a hundred times the size of its text.

use oarlock_contract::{Failure, reason};

const MOST_VALUES: usize = 200_000;
const MOST_OBJECTS: usize = 25_000;

/// Depth is left to the parser, which stops at 128 levels.
pub fn check_json(json: impl AsRef<[u8]>) -> Result<(), Failure> {
    let json = json.as_ref();
    if json.len() <= MOST_OBJECTS {
        return Ok(());
    }
    let (mut values, mut objects, mut in_string, mut is_escaped) = (0, 0, false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b',' | b'[' => values += 1,
            b'{' => (values, objects) = (values + 1, objects + 1),
            _ => {}
        }
        if values > MOST_VALUES || objects > MOST_OBJECTS {
            let limit = format!("JSON may have {MOST_VALUES} values, of which {MOST_OBJECTS} may be objects");
            return Err(Failure::new(reason::TOO_LARGE, limit));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_objects_count_but_the_insides_of_strings_do_not() {
        let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
        for (item, most) in [("0", MOST_VALUES), ("{}", MOST_OBJECTS), (r#""\",{[\\""#, MOST_VALUES)] {
            assert!(check_json(list(item, most)).is_ok(), "{item}");
            assert!(check_json(list(item, most + 1)).is_err(), "{item}");
        }
    }
}
