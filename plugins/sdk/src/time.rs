//! The times in an object's metadata. jiff's own parser, with the texts of its errors, would double every module's code.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serializer, de, ser};
use std::time::{Duration, SystemTime};

/// The API server writes them in UTC.
pub fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    let parse = |text: String| {
        let since = humantime::parse_rfc3339(&text)
            .ok()?
            .duration_since(SystemTime::UNIX_EPOCH)
            .ok()?;
        Timestamp::new(
            since.as_secs().cast_signed(),
            since.subsec_nanos().cast_signed(),
        )
        .ok()
    };
    let invalid = || de::Error::custom("expected a time in UTC, such as 2030-01-31T12:00:00Z");
    Option::deserialize(deserializer)?
        .map(|text| parse(text).ok_or_else(invalid))
        .transpose()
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
