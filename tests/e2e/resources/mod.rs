//! Plugins as resources in the API server: their schema, status and controls, and how revisions are
//! judged.

mod commands;
mod controls;
mod history;
mod holds;
pub mod installation;
mod kept_modules;
mod removal;
mod schema;
mod sources;
mod staging;
mod status;
mod verdicts;
