//! Plays a game in memory: real rooms and real clients, on a virtual clock and seeded links. The
//! same seed gives the same run, and nothing sleeps.

mod harness;
mod peer;

pub use harness::{ClientId, Harness};
