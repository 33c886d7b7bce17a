//! [`Server`], and the command line that it gives a game's binary.

mod admin;
mod args;
mod backup;
mod bake;
mod bots;
mod check;
mod config;
mod demo;
mod players;
mod replay;
mod rooms;
mod running;
mod schema;
mod server;

pub use config::{Config, Tls};
pub use running::{RunningServer, StartError, StopError};
pub use server::Server;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A fault in the command line that its parser cannot see. It exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);
