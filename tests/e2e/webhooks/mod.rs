//! Admission and conversion webhooks, as a real API server calls them.

mod admission;
mod certificates;
mod conversion;
mod diff;
mod grants;
mod installing;
mod isolation;
mod observability;
mod registration;
mod replicas;
mod require_labels;
mod reviews;
pub mod rig;
mod scope;
mod secrets;
mod trials;
