//! What travels reliably and in order, and the items that a link carries.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{NetId, Refusal, SeatId, bucket::Rate, registry::Kind, track::MotionFormat};

/// The first message on every link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub tick: u64,
    pub seat: SeatId,
    pub motion: MotionFormat,
    pub send_rate: u32,
    pub input_rate: u32,
    pub seat_hold: Duration,
    /// For each tick.
    pub writes: Rate,
    pub write_tokens: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToClient {
    Welcome(Welcome),
    /// Everything that was in view when the link began has arrived.
    ViewComplete,
    /// Something was refused that has no answer of its own.
    Notice(Refusal),
    Large {
        id: NetId,
        kind: Kind,
        tick: u64,
        bytes: Bytes,
    },
    /// Answers the oldest unanswered `Claim` or `Release`.
    Answer {
        tick: u64,
        result: Result<(), Refusal>,
    },
    /// Answers the oldest unanswered `Write`. Entities past the first `judged` found no token.
    Written {
        tick: u64,
        tokens: u32,
        judged: u16,
        refused: Vec<(u16, Refusal)>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EntityWrite {
    pub id: NetId,
    /// The newest tick that the writer knew of. Ownership gained after it does not count.
    pub seen: u64,
    pub values: Vec<(Kind, Bytes)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToServer {
    /// Answers the oldest unanswered `Large`.
    LargeReceived,
    Claim(NetId),
    Release(NetId),
    Write(Vec<EntityWrite>),
}

/// One thing carried by a link, in either direction.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// A frame or a packet. It may be lost, repeated or overtaken.
    Unreliable(Bytes),
    /// A [`ToClient`] or a [`ToServer`].
    Reliable(Bytes),
    /// The link ends, or has ended, for this reason.
    Close(Refusal),
}

impl Item {
    pub fn reliable(message: &impl Serialize) -> Self {
        Self::Reliable(super::codec::encode(message))
    }
}
