//! Messages and calls, as both ends name them.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{NetId, Refusal, Role, SeatId, Team, bucket::Rate};

/// What can travel as a message, a call or a reply: any plain serde type.
pub trait Payload: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Payload for T {}

/// A question with a typed answer.
///
/// ```
/// # use heronry::prelude::*;
/// #[derive(Serialize, Deserialize)]
/// struct Roll {
///     sides: u8,
/// }
///
/// impl Call for Roll {
///     type Reply = u8;
/// }
/// ```
pub trait Call: Payload {
    /// The answer, unless it is a [`Refusal`].
    type Reply: Payload;
}

/// A message whose bytes mean nothing to the server. Declare it like any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raw(pub Vec<u8>);

/// Whom a client's message is for. The sender never gets its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    /// The room's systems.
    Server,
    /// Every player and watcher.
    All,
    /// The player in this seat.
    Seat(SeatId),
    /// The players with this role.
    Role(Role),
    /// The players of this team.
    Team(Team),
    /// Those who see this entity, which the sender must see too.
    Seeing(NetId),
}

/// In a room: a client has sent a message to [`Address::Server`].
#[derive(Event, Clone, Debug)]
pub struct Received<M: Payload> {
    /// The sender, as the server knows it.
    pub player: Entity,
    /// What it sent.
    pub message: M,
}

/// In a room: a call to a client has ended. Each call ends once.
#[derive(Event)]
pub struct Replied<C: Call> {
    /// Who was called. They may have left.
    pub player: Entity,
    /// What they were asked.
    pub call: C,
    /// Their reply, or why there is none.
    pub result: Result<C::Reply, Refusal>,
}

/// How willing a client is to host a player-hosted room. The later one is preferred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Offer {
    /// It is never elected.
    #[default]
    None,
    /// It can host, but its window is hidden and it may run slowly.
    Background,
    /// It can host, and is in use.
    Foreground,
}

/// A declared message or call's index, as it goes on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Topic(pub u8);

/// What one client may send of one kind.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cap {
    pub bytes: usize,
    /// By the second.
    pub rate: Rate,
}

/// Where a topic's [`Cap`] is in a room's list of them. Ownership requests have none, and come first.
pub(crate) fn lane(topic: Option<Topic>) -> usize {
    topic.map_or(0, |topic| 1 + usize::from(topic.0))
}
