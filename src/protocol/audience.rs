//! Who may see a declared value, and the marks on a player that decide it.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

/// A player's team. On another entity it stands in for its owner's. Like any component, clients get
/// it only if the protocol declares it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Team(pub u8);

/// A player's role, which only the game assigns. Like any component, clients get it only if the
/// protocol declares it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Role(pub u8);

/// Who gets a component, among those who see its entity. Watchers and replays get only what
/// everyone does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// It is public.
    #[default]
    Everyone,
    /// The entity's owner. A player owns their own entity, and a player host stands for the server.
    Owner,
    /// The owner, and the players of the entity's [`Team`] or else of its owner's.
    Team,
    /// The players of these teams.
    Teams(Vec<Team>),
    /// The players with one of these roles.
    Roles(Vec<Role>),
    /// The owner, and everyone while the room has the `ShowResults` resource.
    Results,
    /// No client.
    Server,
}
