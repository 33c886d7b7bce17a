//! The names that things have on the wire and on disk.

use std::{fmt, num::ParseIntError, str::FromStr};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use serde::{Deserialize, Serialize};

/// Names a replicated entity on every machine. A room never uses one twice.
///
/// Put it in a replicated component to refer to another entity. A client that cannot see the
/// target reads [`NetId::NONE`] there, and gets the real id when the target comes into view.
#[derive(
    Component,
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
)]
#[serde(rename = "heronry::NetId")]
pub struct NetId(pub(crate) u64);

impl NetId {
    /// Refers to nothing.
    pub const NONE: Self = Self(0);
    /// Carries the room's replicated resources.
    pub(crate) const ROOM: Self = Self(1);
    pub(crate) const SERDE_NAME: &str = "heronry::NetId";
    /// A room counts its ids up from zero. From here, each stay in a seat has a block for the entities
    /// that its client makes.
    pub(crate) const FIRST_BLOCK: u64 = 1 << 48;
    pub(crate) const BLOCK: u64 = 1 << 24;
    /// From here to twice this, ids are unguessable and in no order. All fit a double.
    pub(crate) const FIRST_SECRET: u64 = 1 << 52;
}

impl fmt::Display for NetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Finds the entity that a [`NetId`] names, in a room or in a client's mirror of it.
#[derive(Resource, Default)]
pub struct NetIds(pub(crate) HashMap<NetId, Entity>);

impl NetIds {
    /// The entity, unless it is gone or out of view.
    pub fn entity(&self, id: NetId) -> Option<Entity> {
        self.0.get(&id).copied()
    }
}

/// A place in a room, counted from zero. It is given out again after its player leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SeatId(pub u16);

impl SeatId {
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// One connection. A resumed seat has a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LinkId(pub u64);

/// Names a clip, an excerpt or a recorded match. It is random, so it cannot be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ReplayId(pub(crate) u128);

impl fmt::Display for ReplayId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for ReplayId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

impl From<ReplayId> for String {
    fn from(id: ReplayId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ReplayId {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
