//! From `oarlock new` to a running plugin.

mod commands;
mod fleet;
mod python;
mod shell;
mod tutorials;
mod typescript;
