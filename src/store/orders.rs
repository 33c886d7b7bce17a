//! What the host asks of the store, and what it hears back.

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Bookmark;
use crate::protocol::{
    PlayerId, Refusal, ReplayId,
    queue::Booking,
    save::{Commit, Footage, Letter, SaveKind, Stored},
    service::{Answer, Ban, Request},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomKey {
    pub game: String,
    pub name: String,
}

impl fmt::Display for RoomKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:?}", self.game, self.name)
    }
}

/// How many rooms that clients have made may be stored: in all, and from one player.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    pub rooms: u32,
    pub rooms_each: u32,
}

/// The limits on a replay.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shelving {
    pub quota_bytes: i64,
    pub match_bytes: i64,
    pub kept_for: Duration,
}

/// How to make a room that the store does not have.
#[derive(Clone, Debug)]
pub(crate) struct Making {
    pub options: String,
    pub maker: Option<PlayerId>,
    pub is_pooled: bool,
    pub is_generated: bool,
    /// It is refused if the store has one of that name.
    pub must_be_new: bool,
    pub booking: Option<Booking>,
    pub keep: Keep,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Replacement {
    Save { number: u64, is_forced: bool },
    NewRoom,
    Nothing,
}

#[derive(Debug)]
pub(crate) enum Order {
    /// Marks the room awake in a new epoch, and loads it.
    Open {
        key: RoomKey,
        making: Option<Making>,
        is_persistent: bool,
        now: Duration,
    },
    /// It is refused as `NoSuchRoom` unless it follows on from what the store has.
    Commit {
        key: RoomKey,
        epoch: u64,
        commit: Arc<Commit>,
        kept_saves: u32,
    },
    /// Lends the room a character that is free, or that the room `from` cannot give back.
    Take {
        key: RoomKey,
        epoch: u64,
        player: PlayerId,
        from: Option<String>,
    },
    /// Up to so many sleeping rooms whose time has come.
    Due {
        game: String,
        now: Duration,
        most: u32,
    },
    /// Deletes the game's rooms that fell asleep by then.
    Expire {
        game: String,
        slept_by: Duration,
        spares_worlds: bool,
    },
    /// Deletes the sleeping rooms with generated names that are over the caps, oldest first.
    Evict(Keep),
    Record {
        key: RoomKey,
        footage: Box<Footage>,
        shelving: Shelving,
        now: Duration,
    },
    ReadReplay {
        id: ReplayId,
        from: Option<Bookmark>,
        is_operator: bool,
        now: Duration,
    },
    CloseMatch(ReplayId, Duration),
    SweepReplays(Duration),
    /// The letters with later numbers.
    Mail {
        key: RoomKey,
        after: u64,
    },
    /// The room has failed in the tick that read this letter.
    Blame(RoomKey, u64),
    /// A read, or a write that is not a room's.
    Ask {
        key: RoomKey,
        request: Box<Request>,
        now: Duration,
    },
    /// Whether the player may play. With a `guest`, that is linked to them first, unless it is marked as still seated.
    Vet {
        game: String,
        player: PlayerId,
        guest: Option<(PlayerId, bool)>,
        queue: Option<String>,
        now: Duration,
    },
    /// From the room, or with none from the game and all its rooms.
    Unban {
        game: String,
        player: PlayerId,
        room: Option<String>,
    },
    /// Which of the players that a room has woken with may no longer be there.
    Recheck {
        key: RoomKey,
        players: Vec<PlayerId>,
        now: Duration,
    },
    SweepServices(Duration),
    Export(PlayerId),
    Erase(PlayerId),
    /// Up to so many results whose time has come. Each is then put off until its next try.
    DueDeliveries {
        now: Duration,
        most: u32,
    },
    Delivered(String),
    /// The newest, as JSON.
    ListAsleep,
    ListReplays(Duration),
    /// Only to learn that the store answers.
    Ping,
    Saves(RoomKey),
    /// Says whether a restore would be taken, and keeps that save from being trimmed meanwhile.
    ChooseSave {
        key: RoomKey,
        number: u64,
        is_forced: bool,
    },
    /// For a room that is not running.
    Replace {
        key: RoomKey,
        with: Replacement,
        now: Duration,
    },
}

#[derive(Debug)]
pub(crate) struct Opened {
    pub epoch: u64,
    pub options: String,
    pub is_pooled: bool,
    pub booking: Option<Booking>,
    /// The error says what is damaged.
    pub stored: Result<Stored, String>,
    /// Damage that it has come through whole.
    pub warning: Option<String>,
}

/// What the store has against and for a player who joins.
#[derive(Debug, Default)]
pub(crate) struct Standing {
    /// From single rooms.
    pub bans: Vec<Ban>,
    /// In the queue that was asked for.
    pub rating: crate::protocol::Rating,
}

/// A round's results on their way to the webhook.
#[derive(Debug)]
pub(crate) struct Delivery {
    pub id: String,
    pub json: String,
    /// The store has let it go.
    pub is_last_try: bool,
}

/// One of a room's saves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SaveInfo {
    /// It counts up in each room.
    pub number: u64,
    /// Why it is kept.
    pub kind: SaveKind,
    /// The room's tick.
    pub tick: u64,
    /// Milliseconds since 1970.
    pub saved_at_ms: u64,
    /// Its size in the store.
    pub bytes: u64,
}

#[derive(Debug)]
pub(crate) enum Done {
    Opened(Box<Opened>),
    /// With the rooms that it has returned letters to, and when the room is to wake if it now sleeps.
    Committed {
        returned_to: BTreeSet<String>,
        wake_at: Option<Duration>,
        answers: Vec<(u64, Answer)>,
    },
    Json(serde_json::Value),
    Standing(Standing),
    Barred(Vec<(PlayerId, Refusal)>),
    /// With when the next one's time comes.
    Deliveries(Vec<Delivery>, Option<Duration>),
    Mail(Vec<Letter>),
    Replay(Bytes, Option<Bookmark>),
    Taken(Bytes),
    HeldBy(String),
    /// With when the next one's time comes.
    Due(Vec<String>, Option<Duration>),
    Saves(Vec<SaveInfo>),
    Nothing,
}

pub(crate) type Outcome = Result<Done, Refusal>;

impl Done {
    pub fn into_json(self) -> serde_json::Value {
        if let Self::Json(json) = self { json } else { serde_json::Value::Null }
    }
}
