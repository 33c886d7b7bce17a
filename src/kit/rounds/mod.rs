//! Timed rounds with a break between them, ranked by a score that the game declares.
//!
//! ```
//! use heronry::{kit::rounds::{self, Rounds, Score}, prelude::*};
//!
//! #[derive(Component, Clone, Default, Serialize, Deserialize)]
//! struct Tally {
//!     flags: u32,
//!     falls: u32,
//! }
//!
//! impl Score for Tally {
//!     fn score(&self) -> i64 {
//!         self.flags.into()
//!     }
//! }
//!
//! let game = Game::new("flags", rounds::protocol, |app| {
//!     app.add_plugins(Rounds::<Tally>::default());
//! });
//! # heronry::testing::Harness::new(&game, 1).unwrap();
//! ```

#[cfg(feature = "server")]
mod results;
#[cfg(feature = "server")]
mod rules;

#[cfg(feature = "server")]
pub use rules::{RoundCommands, RoundEnded, RoundStarted, Rounds};

use crate::prelude::*;

/// A player's totals for one round. Each player gets the default when they join and when a round starts.
pub trait Score: Component + Clone + Default + Payload {
    /// Whether the lowest score is the best. Those who left then come last.
    const LOWER_WINS: bool = false;

    /// What players are ranked by.
    fn score(&self) -> i64;
}

/// Where a room is in its rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// For a person, or for the lobby.
    #[default]
    Waiting,
    /// Scores count.
    Playing,
    /// The results are shown.
    Break,
    /// The last results of a match are shown. Then the room closes.
    Over,
}

/// The present round. Clients get it, and only the plugin changes it.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Round {
    /// Counted from 1.
    pub number: u32,
    /// Where it is.
    pub phase: Phase,
    /// The tick at which that ends. `Client::view_tick` and `tick_rate` turn it into a countdown.
    pub ends_at: u64,
    /// The best 256 of the last round, until the next starts.
    pub results: Vec<Standing>,
}

/// One line of a round's results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Standing {
    /// Counted from 1. Equals share one, and so does a team.
    pub place: u32,
    /// None if the player left before the end.
    pub seat: Option<SeatId>,
    /// Their name.
    pub name: String,
    /// Whether they are an NPC or an agent.
    pub is_ai: bool,
    /// Their own score.
    pub score: i64,
}

/// Declares rounds.
pub fn protocol(protocol: &mut Protocol) {
    protocol.resource::<Round>();
}
