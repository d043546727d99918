//! A size or a duration keeps its value when it is printed and read again.

use oarlock_api::{ByteSize, Span};

pub fn check(text: &str) {
    if let Ok(size) = text.parse::<ByteSize>() {
        assert_eq!(size.to_string().parse(), Ok(size));
    }
    if let Ok(span) = text.parse::<Span>() {
        assert_eq!(span.to_string().parse(), Ok(span));
    }
}
