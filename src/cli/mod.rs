//! [`Server`], and the command line that it gives a game's binary.

mod args;
mod backup;
mod bake;
mod bots;
mod check;
mod config;
mod demo;
mod replay;
mod rooms;
mod running;
mod server;

pub use config::Config;
pub use running::{RunningServer, StartError, StopError};
pub use server::Server;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A fault in the command line that its parser cannot see. It exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);

fn date(seconds: u64) -> String {
    // The year 9999, past which a date cannot be written.
    let time = std::time::Duration::from_secs(seconds.min(253_402_300_799));
    humantime_serde::re::humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + time).to_string()
}
