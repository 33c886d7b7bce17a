//! What a client tells its program.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use bytes::Bytes;

use crate::protocol::{Call, NetId, Payload, Refusal, SeatId, codec};

/// Something that a client's program may want to act on.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// It has a seat.
    Joined,
    /// Its link is lost, and it is trying to resume.
    Dropped,
    /// It has its seat back.
    Resumed,
    /// The game has moved it to another room. Its view is empty until `Joined` follows.
    Moved,
    /// It has no seat, and has stopped trying.
    Ended(Refusal),
    /// The answer to [`Client::claim`](super::Client::claim).
    Claimed {
        /// What was claimed.
        id: NetId,
        /// Whether the player now owns it.
        result: Result<(), Refusal>,
    },
    /// The answer to [`Client::release`](super::Client::release) or [`Client::give`](super::Client::give).
    Released {
        /// What was let go.
        id: NetId,
        /// Whether it has changed hands.
        result: Result<(), Refusal>,
    },
    /// Another player wants an entity of this one's. Answer with [`Client::consent`](super::Client::consent).
    Asked(Ask),
    /// A write, spawn or despawn did not land, and the view shows what the server has.
    WriteRefused {
        /// What was written to.
        id: NetId,
        /// Why.
        refusal: Refusal,
    },
    /// A message has come.
    Message(Letter),
    /// Shared movement has called `Step::effect` for this client's body.
    Effect(Letter),
    /// The room refused a reliable message, which nobody got.
    MessageRefused(Letter, Refusal),
    /// The end of a [`Client::call`](super::Client::call).
    Answered(Answer),
    /// The room calls this client. Answer with [`Client::reply`](super::Client::reply).
    Called(Question),
    /// The room is refusing this client's inputs, its writes are over the cap, messages were lost, or play
    /// has stopped for a failure that may pass.
    Notice(Refusal),
    /// Words for the player from the server, such as that it is about to restart.
    Announcement(String),
    /// The room shows this player an excerpt. It is a replay file, for [`Client::play`](super::Client::play).
    Excerpt(Bytes),
}

impl ClientEvent {
    /// The message, if this is one of type `M`, and its sender. None is the room.
    pub fn message<M: Payload>(&self) -> Option<(M, Option<SeatId>)> {
        let Self::Message(letter) = self else { return None };
        Some((letter.get()?, letter.from))
    }

    /// The effect, if this is one of type `E`.
    pub fn effect<E: Payload>(&self) -> Option<E> {
        let Self::Effect(letter) = self else { return None };
        letter.get()
    }

    /// The result, if this is the end of a call of type `C`.
    pub fn answer<C: Call>(&self) -> Option<Result<C::Reply, Refusal>> {
        let Self::Answered(answer) = self else { return None };
        answer.get::<C>()
    }

    /// What was refused, failed or ended, if anything.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Ended(why)
            | Self::Notice(why)
            | Self::MessageRefused(_, why)
            | Self::WriteRefused { refusal: why, .. }
            | Self::Claimed { result: Err(why), .. }
            | Self::Released { result: Err(why), .. }
            | Self::Answered(Answer { result: Err(why), .. }) => Some(why),
            _ => None,
        }
    }
}

/// An encoded value and its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Typed(pub TypeId, pub Bytes);

impl Typed {
    fn get<T: Payload>(&self) -> Option<T> {
        (self.0 == TypeId::of::<T>()).then(|| codec::decode(&self.1)).flatten()
    }
}

/// A message of any declared type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Letter {
    /// The sender, as the server knows it. None is the room.
    pub from: Option<SeatId>,
    pub(super) value: Typed,
}

impl Letter {
    /// The message, if it is an `M`.
    pub fn get<M: Payload>(&self) -> Option<M> {
        self.value.get()
    }
}

/// Tells one of a client's calls from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(super) u64);

/// The room's reply to a call, or why there is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// As [`Client::call`](super::Client::call) gave it.
    pub id: CallId,
    pub(super) call: TypeId,
    pub(super) result: Result<Bytes, Refusal>,
}

impl Answer {
    /// The result, if the call was a `C`.
    pub fn get<C: Call>(&self) -> Option<Result<C::Reply, Refusal>> {
        let decode = |bytes: Bytes| {
            codec::decode(&bytes).ok_or_else(|| Refusal::malformed("a reply does not decode"))
        };
        (self.call == TypeId::of::<C>()).then(|| self.result.clone().and_then(decode))
    }
}

/// A call from the room, which waits 5 s for a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub(super) number: u64,
    pub(super) value: Typed,
}

impl Question {
    /// The call, if it is a `C`.
    pub fn get<C: Call>(&self) -> Option<C> {
        self.value.get()
    }
}

/// A claim that waits 5 s for this player's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask {
    /// What is wanted.
    pub id: NetId,
    /// By whom.
    pub by: SeatId,
    pub(super) number: u64,
}
