//! Who a player is, and what the server vouches for.

use std::fmt;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Who a player is, across rooms and connections: `guest:…`, `agent:…`, `npc:…`, or for an account
/// `issuer:subject`. It sits on the player's entity and is not sent to other clients.
#[derive(Component, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[component(immutable)]
pub struct PlayerId(pub(crate) String);

impl PlayerId {
    /// No issuer of accounts may have one of these names.
    pub(crate) const KINDS: [&str; 3] = ["guest", "agent", "npc"];

    /// An id from its text.
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Refuses what is plainly a name and not an id.
    pub(crate) fn check(&self) -> Result<(), super::Refusal> {
        let problem = || {
            format!(
                "{:?} is not a player's id, such as `guest:…` or `issuer:subject`; `rooms inspect` shows them",
                self.0
            )
        };
        self.0.contains(':').then_some(()).ok_or_else(|| super::Refusal::BadRequest(problem()))
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is a person who has no account.
    pub fn is_guest(&self) -> bool {
        self.0.starts_with("guest:")
    }

    /// Whether it is an outside program with a pass.
    pub fn is_agent(&self) -> bool {
        self.0.starts_with("agent:")
    }

    /// Whether it is an agent or an NPC.
    pub fn is_ai(&self) -> bool {
        self.is_agent() || self.0.starts_with("npc:")
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// On a player with an account: the verified claims of the token that they took the seat with.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable)]
pub struct Claims(pub(crate) String);

impl Claims {
    /// The claim of that name, if it is a `T`.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(serde_json::from_str::<serde_json::Value>(&self.0).ok()?.get(name)?).ok()
    }
}

/// On players who queued together. Each party has its own number.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Party(pub u32);

/// How well agents are asked to play, from 1 to 5. While a room has this resource, each agent is told it.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentSkill(pub u8);
