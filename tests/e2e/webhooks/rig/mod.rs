//! What the tests of webhooks share.

mod answers;
mod balancer;
mod boats;
mod direct;
mod doorman;
mod fixture;
mod observe;
mod stream;

pub use answers::{assert_hook_failed, denial, echo, tag_of, wait_until_asked, wait_until_unasked};
pub use balancer::Balancer;
pub use boats::{BOATS, BOATS_CRD, BOATS_V2, in_v2, two_versions, wait_until_converted};
pub use direct::{Connection, admission_review, certificates};
pub use doorman::{Doorman, grant_for, mutating, selecting, told, validating};
pub use fixture::{Fixture, MUTATING, VALIDATING, wait_for_ready};
pub use observe::{REQUESTS, metric, recording, wait_for_metric, webhook_address};
pub use stream::Stream;
