//! Plays a game in memory: real rooms and real clients, on a virtual clock and seeded links. The
//! same seed gives the same run, and nothing sleeps.

mod audit;
mod check;
mod harness;
mod peer;
mod process;
mod stored;

pub use check::{Finding, check};
pub use harness::{ClientId, Harness};
pub(crate) use stored::check_store;

/// For the benchmarks, and no part of the API.
#[doc(hidden)]
pub use crate::services::matchmaking;
