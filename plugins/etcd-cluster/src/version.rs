//! A version of etcd, as its image's tag spells it.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Three numbers and any suffix. This is not semver: `3.4.16-arm64` is no older than `3.4.16`, and
/// `3.5.9_vendor.01` is a tag too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    suffix: String,
}

#[derive(Debug)]
pub struct InvalidVersion;

impl Version {
    pub const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self {
            major,
            minor,
            patch,
            suffix: String::new(),
        }
    }

    /// Without its suffix, which etcd does not report.
    pub fn release(&self) -> Self {
        Self::new(self.major, self.minor, self.patch)
    }

    /// The minor release. etcd moves freely within one.
    pub fn series(&self) -> (u64, u64) {
        (self.major, self.minor)
    }

    pub fn has_learners(&self) -> bool {
        self.series() >= (3, 4)
    }

    pub fn has_readyz(&self) -> bool {
        *self >= Self::new(3, 5, 11)
    }

    /// Whether its restore can raise a snapshot's revision.
    pub fn can_bump(&self) -> bool {
        self.has_fix_of(Self::new(3, 4, 27), Self::new(3, 5, 10))
    }

    /// Older releases can crash, or lose revisions, when a defragmentation is cut short.
    pub fn defragments_safely(&self) -> bool {
        self.has_fix_of(Self::new(3, 4, 35), Self::new(3, 5, 17))
    }

    fn has_fix_of(&self, in_3_4: Self, in_3_5: Self) -> bool {
        *self
            >= if self.series() == (3, 4) {
                in_3_4
            } else {
                in_3_5
            }
    }

    /// Whether it can end an image's name, where a digest may follow the tag.
    pub fn suits_an_image(&self) -> bool {
        let (tag, digest) = self
            .suffix
            .split_once("@sha256:")
            .unwrap_or((&self.suffix, ""));
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
        tag.chars().all(is_allowed) && digest.chars().all(|digit| digit.is_ascii_hexdigit())
    }
}

pub fn parse(text: &str) -> Option<Version> {
    text.parse().ok()
}

impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (major, rest) = text.split_once('.').ok_or(InvalidVersion)?;
        let (minor, rest) = rest.split_once('.').ok_or(InvalidVersion)?;
        let suffix = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let patch = &rest[..rest.len() - suffix.len()];
        let number = |digits: &str| digits.parse().map_err(|_| InvalidVersion);
        let version = Self {
            major: number(major)?,
            minor: number(minor)?,
            patch: number(patch)?,
            suffix: suffix.into(),
        };
        // With a sign or a leading zero, it would name another tag.
        if version.to_string() == text {
            Ok(version)
        } else {
            Err(InvalidVersion)
        }
    }
}

impl TryFrom<String> for Version {
    type Error = InvalidVersion;

    fn try_from(text: String) -> Result<Self, InvalidVersion> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{}.{}{}",
            self.major, self.minor, self.patch, self.suffix
        )
    }
}

impl fmt::Display for InvalidVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "must be three numbers and any suffix of an image's tag, such as 3.6.4 or 3.4.16-arm64",
        )
    }
}
