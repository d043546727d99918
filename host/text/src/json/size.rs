//! Bounds JSON before it is parsed. A parsed tree can be a hundred times the size of its text.

const MOST_VALUES: usize = 200_000;
const MOST_OBJECTS: usize = 25_000;

/// JSON that has too many values to be parsed.
#[derive(Debug, thiserror::Error)]
#[error("JSON may have {MOST_VALUES} values, of which {MOST_OBJECTS} may be objects")]
pub struct TooLarge;

/// Counts values and objects. Depth is left to the parser, which stops at 128 levels.
pub fn check_size(json: impl AsRef<[u8]>) -> Result<(), TooLarge> {
    let json = json.as_ref();
    if json.len() <= MOST_OBJECTS {
        return Ok(());
    }
    let mut values = 0;
    let mut objects = 0;
    let mut in_string = false;
    let mut is_escaped = false;
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b',' | b'[' => values += 1,
            b'{' => {
                values += 1;
                objects += 1;
            }
            _ => {}
        }
        if values > MOST_VALUES || objects > MOST_OBJECTS {
            return Err(TooLarge);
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
        for (item, most) in [
            ("0", MOST_VALUES),
            ("{}", MOST_OBJECTS),
            (r#""\",{[\\""#, MOST_VALUES),
        ] {
            assert!(check_size(list(item, most)).is_ok(), "{item}");
            assert!(check_size(list(item, most + 1)).is_err(), "{item}");
        }
    }
}
