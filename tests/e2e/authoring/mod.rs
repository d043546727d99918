//! From `oarlock new` to a running plugin.

mod callers;
mod commands;
mod fleet;
mod go_projects;
mod harbour;
mod python;
mod shell;
mod tutorials;
mod typescript;
