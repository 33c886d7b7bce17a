//! What anyone may read over HTTP: leaderboards and lists of rooms.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::PlayerId;

/// Which part of a leaderboard to read. The fields are the query of `GET /leaderboards/BOARD`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoardQuery {
    /// How many entries: 10 by default, and at most 100.
    pub limit: Option<u32>,
    /// The entries on both sides of this player's, in place of the top.
    pub around: Option<PlayerId>,
    /// A board with buckets needs one, and any other refuses it.
    pub bucket: Option<String>,
    /// A period other than the present one, as [`Leaderboard::period`] names it.
    pub period: Option<String>,
}

/// Part of a leaderboard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leaderboard {
    /// Best first. Around a player who has no score, there are none.
    pub entries: Vec<BoardEntry>,
    /// How many players have a score.
    pub total: u64,
    /// The rank of the player that it is around.
    pub rank: Option<u64>,
    /// On a board with periods: `2027-03-14`, `2027-W10` or `2027-03`.
    pub period: Option<String>,
}

/// One player's best score.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoardEntry {
    /// Counted from 1. No two share one.
    pub rank: u64,
    /// The player's name when they scored it.
    pub name: String,
    /// The score.
    pub score: i64,
    /// Only rooms and operators get it, since an account's id may be personal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub player: Option<PlayerId>,
}

/// A Glicko-2 rating.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    /// 1500 for a new player.
    pub rating: f64,
    /// How unsure that is: 350 for a new player.
    pub deviation: f64,
    /// How erratic their results are: 0.06 for a new player.
    pub volatility: f64,
}

impl Default for Rating {
    fn default() -> Self {
        Self { rating: 1_500.0, deviation: 350.0, volatility: 0.06 }
    }
}

/// Which of a game's listed rooms to give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RoomQuery {
    /// Each of these must be in the room's metadata.
    pub metadata: BTreeMap<String, String>,
    /// The fewest seats that a newcomer could take.
    pub free: u32,
    /// How many rooms: 50 by default, and at most 200.
    pub limit: Option<u32>,
    /// How many to pass over.
    pub skip: u32,
}

/// A room that its game lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedRoom {
    /// For `Join::room`.
    pub name: String,
    /// People and agents.
    pub players: u32,
    /// Seats that a newcomer could take.
    pub free: u32,
    /// What it was made with.
    pub options: serde_json::Value,
    /// What the game says about it.
    pub metadata: BTreeMap<String, String>,
}
