//! A command-line program: a valid component, but no plugin.
#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code, reason = "the export macro")]

struct Command;

impl wasip2::exports::cli::run::Guest for Command {
    fn run() -> Result<(), ()> {
        Ok(())
    }
}

wasip2::cli::command::export!(Command);
