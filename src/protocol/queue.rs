//! How a queue is declared, and what a room is told of the match that it was made for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    PlayerId, Team,
    toml_file::{KeyFault, in_range},
};

/// A matchmaking queue. Each has its own ratings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    /// The fewest players in a match.
    pub min: u32,
    /// The most. A game with fewer `seats` has that many.
    pub max: u32,
    /// How many teams they are dealt into. With 1, players get no [`Team`].
    pub teams: u8,
    /// How far from a ticket's rating others may be at first.
    pub window: f64,
    /// What each second of waiting adds to that.
    pub widening: f64,
    /// How long a ticket holds out for a full match before it takes a smaller one.
    #[serde(with = "humantime_serde")]
    pub settle_after: Duration,
    /// When a ticket is given up.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// Whether a room may take more players from the queue, while its `Door::backfill` is on.
    pub backfill: bool,
    /// The options of its rooms, laid over the defaults.
    pub options: Option<serde_json::Value>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            min: 2,
            max: 2,
            teams: 1,
            window: 100.0,
            widening: 50.0,
            settle_after: Duration::from_secs(10),
            timeout: Duration::from_secs(120),
            backfill: false,
            options: None,
        }
    }
}

impl Queue {
    /// For matches of `min` to `max` players.
    pub fn of(min: u32, max: u32) -> Self {
        Self { min, max, ..Self::default() }
    }

    pub(crate) fn check(&self, seats: u32) -> Result<(), KeyFault> {
        let hour = Duration::from_secs(3_600);
        in_range("max", self.max, 1..=1_024)?;
        in_range("min", self.min, 1..=self.max)?;
        in_range("teams", self.teams.into(), 1..=self.max.min(seats))?;
        if !self.max.is_multiple_of(self.teams.into()) {
            return Err(KeyFault::new("max", "must be a multiple of `teams`"));
        }
        in_range("window", self.window, 0.0..=1e6)?;
        in_range("widening", self.widening, 0.0..=1e6)?;
        in_range("timeout", self.timeout, Duration::from_secs(1)..=hour)?;
        if self.min < self.max && self.settle_after >= self.timeout {
            return Err(KeyFault::new("settle_after", "must be shorter than `timeout`"));
        }
        Ok(())
    }

    /// As it works in rooms of so many seats.
    pub(crate) fn fitted(&self, seats: u32) -> Self {
        let teams = u32::from(self.teams);
        let max = self.max.min(seats) / teams * teams;
        Self { max, min: self.min.clamp(teams, max), ..self.clone() }
    }

    pub(crate) fn team_size(&self) -> u32 {
        self.max / u32::from(self.teams)
    }
}

/// The match that a queue or a team's backend made a room for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Booking {
    /// The queue whose ratings it counts for.
    pub queue: Option<String>,
    /// Who is expected. Backfill does not add to it.
    pub players: Vec<Booked>,
    /// Their mean rating, if the queue made it.
    pub rating: Option<f64>,
}

/// A player that a room is made for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Booked {
    /// Who.
    pub player: PlayerId,
    /// It is on their entity before `Joined`.
    pub team: Option<Team>,
}
