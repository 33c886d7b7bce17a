//! Owns a process's rooms: admits players, runs ticks on workers, and carries each outbox to the
//! network and the store.

mod cell;
pub(crate) mod directory;
mod metrics;
mod outside;
pub(crate) mod quotas;
mod running;
mod schedule;
pub(crate) mod tokens;
mod watch;
mod workers;

pub(crate) use outside::Outside;
pub use quotas::Limits;
pub(crate) use running::{Host, RoomSummary, clock};
pub(crate) use watch::Inside;
