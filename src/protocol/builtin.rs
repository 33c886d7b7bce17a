//! The components that every game replicates without declaring them.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{NetId, Pose, SeatId};

/// A seated player. The room makes one entity with this for each; together they are the roster.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Player {
    pub(crate) seat: SeatId,
    pub(crate) name: String,
    pub(crate) connected: bool,
    pub(crate) is_ai: bool,
}

impl Player {
    /// Where the player sits.
    pub fn seat(&self) -> SeatId {
        self.seat
    }

    /// The name that the player gave, cleaned of control characters.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether an NPC or an agent plays this seat.
    pub fn is_ai(&self) -> bool {
        self.is_ai
    }

    /// False while the seat is kept for a player whose link dropped.
    pub fn is_connected(&self) -> bool {
        self.connected
    }
}

/// Who owns an entity, as clients see it. What the server owns has none.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    /// The owner's seat.
    pub seat: SeatId,
    /// Whether the entity is that player's body.
    pub body: bool,
}

/// The wire form of `ChildOf`.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Parent(pub NetId);

/// Counts an entity's teleports, so that a client notices one whose own frame it lost.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Teleports(pub u8);

/// A pose as its owner writes it.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct WrittenPose(pub Pose);

/// A player's encoded input, which in a player-hosted room goes to the host. Empty is neutral.
#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct HostInput(pub Vec<u8>);

/// Who hosts a player-hosted room. The resource is absent while nobody does.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerHost {
    pub(crate) seat: SeatId,
    /// The tick of the election. It tells a write from an earlier term.
    pub(crate) since: u64,
}

impl PlayerHost {
    /// Where the host sits.
    pub fn seat(&self) -> SeatId {
        self.seat
    }
}

/// Insert this with a new `Transform` to say that the entity jumped there. Clients do not coast
/// along the jump and rewinding does not cross it. Insert it again for each jump.
///
/// A client's mirror inserts it again on each jump too, so `Changed<Teleported>` finds them.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Teleported;

/// The name of the map that the room has loaded.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CurrentMap(pub(crate) String);

impl CurrentMap {
    /// The map's file name without folder or ending.
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// Names the hitbox of the protocol that an actor has now. A change is recorded in the history, so hit
/// parts can follow a stance. The entity is `Rewindable`.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hitbox(pub(crate) std::borrow::Cow<'static, str>);

impl Hitbox {
    /// By the name given to `protocol.hitbox`.
    pub const fn new(name: &'static str) -> Self {
        Self(std::borrow::Cow::Borrowed(name))
    }
}

/// The layers that an entity is in, as bits, for a query's filter. Without it, and for a map, it is 1.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layers(pub u32);

/// A live collider that shared movement meets: a door, a platform, cover. Every client gets its exact
/// form and pose, at any distance and only when they change. The room gives it a `Collider`.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle(pub super::Form);

/// Where an [`Obstacle`] is in each tick, to both ends alike.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Placement(pub super::track::Track);

/// On a body that shared movement drives.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Driven {
    /// For the next entity that it launches. It rolls back, so both ends give each the same id.
    pub next_id: u64,
    /// This tick's, with the tick that its player saw.
    #[serde(skip)]
    pub pulse: Option<(Vec<u8>, f64)>,
}
