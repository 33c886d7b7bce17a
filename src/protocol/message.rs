//! What travels beside frames and packets, and the items that a link carries.
//!
//! Each direction has a numbered stream that belongs to the seat and not to the link: a client's
//! [`Request`]s, and the room's messages and answers. What a link fails to deliver goes again on the
//! next, and nothing counts twice.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Address, NetId, Offer, Refusal, SeatId,
    bucket::Rate,
    codec,
    post::{Cap, Topic},
    registry::Kind,
    track::MotionFormat,
};

/// The first message on every link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub tick: u64,
    /// It rises each time that the room is restored.
    pub epoch: u64,
    pub seat: SeatId,
    pub motion: MotionFormat,
    pub send_rate: u32,
    pub input_rate: u32,
    /// The most that the view may be drawn behind the newest frame.
    pub max_interpolation: Duration,
    /// How many of the seat's pulses the room has taken.
    pub pulses: u64,
    /// The room is in event mode: its ticks count time, and it sends only when there is news.
    pub is_event_mode: bool,
    pub seat_hold: Duration,
    /// For each tick.
    pub writes: Rate,
    pub write_tokens: u32,
    /// By [`lane`](super::post::lane).
    pub caps: Vec<Cap>,
    /// The seat's next unused id for an entity of its own making.
    pub next_id: NetId,
    /// The number of the seat's last request that the room has taken.
    pub handled: u64,
    /// How many kept messages came before the first that this link carries.
    pub kept_before: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToClient {
    Welcome(Box<Welcome>),
    /// The client's view is at least as new as this tick. The first one ends its first view.
    Settled(u64),
    /// Something was refused that has no answer of its own.
    Notice(Refusal),
    Large {
        id: NetId,
        kind: Kind,
        tick: u64,
        bytes: Bytes,
    },
    /// Answers the oldest unanswered `Write`. Entities past the first `judged` found no token.
    Written {
        tick: u64,
        tokens: u32,
        judged: u16,
        refused: Vec<(u16, Refusal)>,
    },
    /// Answers the request of that number. Only a call's has bytes.
    Answer {
        number: u64,
        tick: u64,
        result: Result<Bytes, Refusal>,
    },
    Message {
        topic: Topic,
        from: Option<SeatId>,
        bytes: Bytes,
    },
    /// This and `Asked` share their numbers, and both take a `Reply`.
    Call {
        number: u64,
        topic: Topic,
        bytes: Bytes,
    },
    Asked {
        number: u64,
        id: NetId,
        by: SeatId,
    },
    /// Words for the player, from the server.
    Announcement(String),
    /// The next part of a replay file.
    Excerpt {
        bytes: Bytes,
        is_last: bool,
    },
}

impl ToClient {
    /// Whether, sent reliably, it is counted and kept until the client has it.
    pub fn is_kept(&self) -> bool {
        matches!(self, Self::Answer { .. } | Self::Message { .. })
    }

    /// The game's value that it carries.
    pub fn payload_mut(&mut self) -> Option<&mut Bytes> {
        match self {
            Self::Answer { result: Ok(bytes), .. }
            | Self::Message { bytes, .. }
            | Self::Call { bytes, .. } => Some(bytes),
            _ => None,
        }
    }
}

/// What a write does besides setting values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Act {
    #[default]
    Change,
    /// Makes the entity, unless an earlier link already has. A shared one belongs to the room.
    Spawn {
        kind: Kind,
        is_shared: bool,
    },
    Despawn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EntityWrite {
    pub id: NetId,
    /// The newest tick that the writer knew of. Ownership gained after it does not count.
    pub seen: u64,
    pub act: Act,
    pub values: Vec<(Kind, Bytes)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sending {
    pub topic: Topic,
    pub to: Address,
    pub bytes: Bytes,
}

/// A change of owner that a client wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Handover {
    Claim,
    Release,
    Give(SeatId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Transfer(NetId, Handover),
    Send(Sending),
    Call { topic: Topic, view_tick: f64, bytes: Bytes },
}

impl Request {
    pub fn topic(&self) -> Option<Topic> {
        match self {
            Self::Transfer(..) => None,
            Self::Send(Sending { topic, .. }) | Self::Call { topic, .. } => Some(*topic),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToServer {
    /// Answers the oldest unanswered `Large`.
    LargeReceived,
    /// How many kept messages the client has had.
    Received(u64),
    Write(Vec<EntityWrite>),
    Request(u64, Request),
    /// The error is the client's own words.
    Reply(u64, Result<Bytes, String>),
    Offer(Offer),
}

/// One thing carried by a link, in either direction.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// A frame or a packet, whose first bit is clear, or else a loose message. It may be lost,
    /// repeated or overtaken.
    Unreliable(Bytes),
    /// A [`ToClient`] or a [`ToServer`].
    Reliable(Bytes),
    /// The link ends, or has ended, for this reason.
    Close(Refusal),
}

const LOOSE: u8 = 1;

impl Item {
    pub fn reliable(message: &impl Serialize) -> Self {
        Self::Reliable(codec::encode(message))
    }

    /// An unreliable [`ToClient::Message`] or [`Sending`].
    pub fn loose(message: &impl Serialize) -> Self {
        Self::Unreliable(codec::encode(&(LOOSE, message)))
    }
}

/// The message in an unreliable item, unless it is a frame or a packet.
pub(crate) fn loose(bytes: &[u8]) -> Option<&[u8]> {
    bytes.strip_prefix(&[LOOSE])
}
