//! What a room asks of the services in the store, and the forms of their answers.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{PlayerId, Rating, Refusal, Team, board::List};

/// The JSON of whichever type the request is answered with.
pub(crate) type Answer = Result<Value, Refusal>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    GetDatum {
        player: PlayerId,
        key: String,
    },
    /// With no value it is removed.
    SetDatum {
        player: PlayerId,
        key: String,
        json: Option<String>,
        if_version: Option<u64>,
    },
    Submit {
        list: List,
        player: PlayerId,
        name: String,
        score: i64,
    },
    ReadBoard {
        list: List,
        count: u32,
        around: Option<PlayerId>,
    },
    GetRating {
        queue: String,
        player: PlayerId,
    },
    SetRating {
        queue: String,
        player: PlayerId,
        rating: f64,
        deviation: Option<f64>,
    },
    Rate {
        queue: String,
        report: String,
        places: Vec<(PlayerId, u32)>,
    },
    Record {
        queue: Option<String>,
        round: u32,
        ended_at: Duration,
        results: Vec<RoundResult>,
    },
    History(PlayerId),
    Ban(PlayerId, Ban),
    /// The answer to the write of that number, which a room had not heard when it was saved.
    Recall(u64),
}

impl Request {
    /// A write lands with its room's commit, and once.
    pub fn is_write(&self) -> bool {
        !matches!(
            self,
            Self::GetDatum { .. }
                | Self::ReadBoard { .. }
                | Self::GetRating { .. }
                | Self::History(_)
                | Self::Recall(_)
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ban {
    /// None is all of the game's.
    pub room: Option<String>,
    pub until: Duration,
    pub reason: String,
}

impl Ban {
    pub fn new(room: Option<String>, time: Duration, reason: &str, now: Duration) -> Self {
        let reason = super::clean_text(reason, super::limits::REASON_CHARS);
        Self { room, until: now.saturating_add(time), reason }
    }

    pub fn covers(&self, room: &str) -> bool {
        self.room.as_ref().is_none_or(|name| name == room)
    }

    pub fn refusal(&self) -> Refusal {
        Refusal::Banned { until: self.until.as_secs(), reason: self.reason.clone() }
    }
}

/// One of a player's values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Datum {
    /// It rises at each change, and is 0 while there is no value.
    pub version: u64,
    pub(crate) json: Option<String>,
}

impl Datum {
    /// The value, or none if the key has none. The error says why it is not a `T`.
    pub fn value<T: DeserializeOwned>(&self) -> Result<Option<T>, Refusal> {
        let read = self.json.as_deref().map(serde_json::from_str).transpose();
        read.map_err(|error| Refusal::SaveRefused(error.to_string()))
    }
}

/// One of a player's values has been set or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatumSet {
    /// What it now has.
    pub version: u64,
}

/// What became of a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scored {
    /// Whether it beat the player's best.
    pub is_best: bool,
    /// Their best now.
    pub best: i64,
    /// Its rank, from 1.
    pub rank: u64,
}

/// The ratings of a report's people, once it has counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rated {
    /// In the report's order.
    pub ratings: Vec<(PlayerId, Rating)>,
    /// Whether it had counted before, and has changed nothing.
    pub is_repeat: bool,
}

/// How one player did in a round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoundResult {
    /// Who.
    pub player: PlayerId,
    /// Their name in the room.
    pub name: String,
    /// Whether they are an NPC or an agent.
    pub is_ai: bool,
    /// Their team, if they had one.
    pub team: Option<Team>,
    /// Counted from 1. Equals share one.
    pub place: u32,
    /// What they were ranked by.
    pub score: i64,
    /// Whether they left before the end.
    pub has_left: bool,
    /// The game's own figures.
    pub totals: Value,
}

/// One round in a player's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoundRecord {
    /// Where it was played.
    pub room: String,
    /// The queue of that room.
    pub queue: Option<String>,
    /// Its number in that room.
    pub round: u32,
    /// Milliseconds since 1970.
    pub ended_at_ms: u64,
    /// How many took part.
    pub players: u32,
    /// How the player did.
    #[serde(flatten)]
    pub result: RoundResult,
}
