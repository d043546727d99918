//! Plugins as resources in the API server: their schema, status and controls, and how revisions are
//! judged.

mod controls;
pub mod installation;
mod probation;
mod removal;
mod schema;
mod sources;
mod status;
