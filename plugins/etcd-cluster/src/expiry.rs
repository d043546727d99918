//! Finds the first to expire of the certificates that the controller does not renew.

use crate::authority::DAY;
use crate::resource::EtcdCluster;
use crate::spec::Role;
use oarlock_sdk::Timestamp;
use oarlock_sdk::pki::Certificate;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets;

const LONGEST_NOTICE: i64 = 60 * DAY;

/// When a certificate ends.
#[derive(Debug)]
pub struct Expiry {
    /// Where it is, for a person.
    pub place: String,
    pub at: Timestamp,
    /// From when it is reported. That is after cert-manager would have renewed it.
    notice_from: i64,
}

impl Expiry {
    pub fn of(certificate: &Certificate, secret: &str, key: &str) -> Self {
        let lifetime = certificate.not_after.saturating_sub(certificate.not_before);
        Self {
            place: format!("{key} in the Secret {secret}"),
            at: Timestamp::from_second(certificate.not_after).unwrap_or(Timestamp::MAX),
            notice_from: certificate
                .not_after
                .saturating_sub(LONGEST_NOTICE.min(lifetime / 4)),
        }
    }

    pub fn is_near(&self, now: Timestamp) -> bool {
        now.as_second() >= self.notice_from
    }
}

/// The first that is near its end, or else the first to end. A Secret that cannot be read is left
/// out: the grants need not cover the members'.
pub fn of_given(cluster: &EtcdCluster, now: Timestamp) -> Option<Expiry> {
    let mut found = Vec::new();
    for role in Role::ALL {
        let Some(secret) = cluster.secret(role) else {
            continue;
        };
        let read = |key: &str| {
            let file = secrets::read(cluster.namespace(), &secret, key);
            file.and_then(|file| file.certificates())
                .unwrap_or_default()
        };
        let [chain, _, roots] = role.keys();
        for certificate in read(&chain) {
            found.push(Expiry::of(&certificate, &secret, &chain));
        }
        // A bundle may keep a CA that has been replaced.
        if let Some(last) = read(&roots).iter().max_by_key(|root| root.not_after) {
            found.push(Expiry::of(last, &secret, &roots));
        }
    }
    found
        .into_iter()
        .min_by_key(|expiry| (!expiry.is_near(now), expiry.at))
}
