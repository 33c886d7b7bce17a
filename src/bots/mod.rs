//! Bots: scripts that play through an ordinary client, and the swarm that runs thousands of them.

mod report;
mod scenario;
mod script;
mod swarm;

pub(crate) use report::Report;
pub(crate) use scenario::{Group, Scenario};
pub use script::{Bot, Script};
pub(crate) use script::{Mind, Tally};
pub(crate) use swarm::Swarm;
