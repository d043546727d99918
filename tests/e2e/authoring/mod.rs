//! From `oarlock new` to a running plugin.

mod callers;
mod commands;
mod fleet;
mod go_projects;
mod harbour;
mod python;
pub mod shell;
pub mod tutorials;
mod typescript;
