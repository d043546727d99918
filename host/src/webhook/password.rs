//! Tells the API server's requests for admission hooks from anyone else's.
//!
//! The API server presents no certificate unless its administrator sets that up. So the path that
//! is registered for a hook holds a password. Every replica derives it from the plugin's UID.

use oarlock_sandbox::digest;

const LENGTH: usize = 32;

/// It has no `Debug` or `Display`, so that it reaches no log.
pub struct Password(String);

impl Password {
    /// A Plugin from a file has no UID, and only one host.
    pub fn of_plugin(uid: Option<&str>) -> Self {
        let mut seed = Vec::from(uid.unwrap_or_default());
        if uid.is_none() {
            seed.resize(LENGTH, 0);
            aws_lc_rs::rand::fill(&mut seed).expect("TLS needs the system's random bytes too");
        }
        let mut password = digest(&seed);
        password.truncate(LENGTH);
        Self(password)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, given: &str) -> bool {
        aws_lc_rs::constant_time::verify_slices_are_equal(self.0.as_bytes(), given.as_bytes())
            .is_ok()
    }
}
