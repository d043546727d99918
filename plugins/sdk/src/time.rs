//! Converts times and durations for the wire.
//!
//! The times in an object's metadata go through humantime, since jiff's own parser, with the texts
//! of its errors, would double every module's code.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serializer, de, ser};
use std::time::{Duration, SystemTime};

/// Whole milliseconds, or as many as fit.
pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Reads a time in UTC, as the API server writes it.
pub fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else {
        return Ok(None);
    };
    match parse(&text) {
        Some(time) => Ok(Some(time)),
        None => Err(de::Error::custom(
            "expected a time in UTC, such as 2030-01-31T12:00:00Z",
        )),
    }
}

fn parse(text: &str) -> Option<Timestamp> {
    let time = humantime::parse_rfc3339(text).ok()?;
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    let seconds = since_epoch.as_secs().cast_signed();
    let nanoseconds = since_epoch.subsec_nanos().cast_signed();
    Timestamp::new(seconds, nanoseconds).ok()
}

/// Also reads a time that ends in an offset such as `+02:00`, which a custom resource may hold.
pub fn parse_with_offset(text: &str) -> Option<Timestamp> {
    if text.ends_with('Z') {
        return parse(text);
    }
    let (local, offset) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let (sign, offset) = offset.split_at_checked(1)?;
    let (hours, minutes) = offset.split_once(':')?;
    let minutes = hours.parse::<i64>().ok()? * 60 + minutes.parse::<i64>().ok()?;
    let local = parse(&format!("{local}Z"))?;
    let seconds = match sign {
        "+" => local.as_second() - minutes * 60,
        "-" => local.as_second() + minutes * 60,
        _ => return None,
    };
    Timestamp::new(seconds, local.subsec_nanosecond()).ok()
}

/// A time as Kubernetes writes it. One before 1970 counts as 1970.
pub fn in_seconds(time: Timestamp) -> String {
    let since_epoch = Duration::from_secs(time.as_second().try_into().unwrap_or_default());
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_epoch).to_string()
}

pub fn serialize<S: Serializer>(
    time: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let Some(time) = time else {
        return serializer.serialize_none();
    };
    let seconds = time
        .as_second()
        .try_into()
        .map_err(|_| ser::Error::custom("a time before 1970"))?;
    let since = Duration::new(seconds, time.subsec_nanosecond().unsigned_abs());
    serializer.collect_str(&humantime::format_rfc3339(SystemTime::UNIX_EPOCH + since))
}

#[cfg(test)]
mod tests {
    use crate::ObjectMeta;
    use serde_json::{from_value, json};

    #[test]
    fn times_read_and_write_as_jiff_would() {
        for text in [
            "1970-01-01T00:00:00Z",
            "2028-02-29T23:59:59Z",
            "2030-01-31T12:00:00.123456789Z",
        ] {
            let metadata: ObjectMeta =
                from_value(json!({"creationTimestamp": null, "deletionTimestamp": text})).unwrap();
            assert_eq!(metadata.deletion_timestamp, Some(text.parse().unwrap()));
            assert_eq!(json!(metadata), json!({"deletionTimestamp": text}));
        }
        assert!(
            from_value::<ObjectMeta>(json!({"creationTimestamp": "2030-02-30T00:00:00Z"})).is_err()
        );
    }
}
