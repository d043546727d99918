//! Why a sample is dropped.

use super::MOST_SERIES;
use super::objects::{MOST_BYTES, MOST_PER_OBJECT};
use super::sample::{LONGEST_TEXT, MOST_LABELS};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "a metric has up to {MOST_LABELS} labels, none called controller, nor object_namespace or \
         object_name in an object's gauge; names are in snake_case; names and values have up to \
         {LONGEST_TEXT} bytes, and no control characters"
    )]
    Malformed,
    #[error("a plugin has up to {MOST_SERIES} series: for one per object, use an object's gauge")]
    TooManySeries,
    #[error("a plugin's metrics have up to {MOST_SERIES} names")]
    TooManyNames,
    #[error("{0} can be only one of a counter, a gauge and an object's gauge")]
    KindChanged(String),
    #[error("only a reconcile can set an object's gauge")]
    NoObject,
    #[error("an object has up to {MOST_PER_OBJECT} series")]
    TooManyForObject,
    #[error(
        "the gauges of a plugin's objects take up to {} MiB: divide the objects between two Plugins",
        MOST_BYTES >> 20
    )]
    TooManyObjects,
}
