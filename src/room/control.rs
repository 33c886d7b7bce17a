//! What a system can tell its room to do.

use std::{ops::Deref, sync::Arc};

use bevy_ecs::prelude::*;

use super::{RoomInfo, seats};
use crate::protocol::{CurrentMap, Map, Player, Refusal};

/// The map that the room has loaded, for its spawn points.
#[derive(Resource, Clone)]
pub struct LoadedMap(Arc<Map>);

impl Deref for LoadedMap {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.0
    }
}

/// Adds room commands to Bevy's `Commands`.
///
/// ```
/// # use heronry::prelude::*;
/// fn keep_out_the_nameless(joined: On<Joined>, players: Query<&Player>, mut commands: Commands) {
///     if players.get(joined.player).is_ok_and(|player| player.name().len() < 2) {
///         commands.kick(joined.player, "pick a longer name");
///     }
/// }
/// ```
pub trait RoomCommands {
    /// Frees the player's seat and tells their client why.
    fn kick(&mut self, player: Entity, reason: impl Into<String>);

    /// Ends the room after this tick and tells every client why.
    fn close_room(&mut self, reason: impl Into<String>);

    /// Replaces the room's fixed geometry with a map from the protocol, and sets [`LoadedMap`] and
    /// [`CurrentMap`].
    ///
    /// # Panics
    ///
    /// When applied, if the protocol has no such map. Check a name that a client chose in
    /// `Game::options`.
    fn load_map(&mut self, name: impl Into<String>);
}

impl RoomCommands for Commands<'_, '_> {
    fn kick(&mut self, player: Entity, reason: impl Into<String>) {
        let reason = reason.into();
        self.queue(move |world: &mut World| {
            if let Some(seat) = world.get(player).map(Player::seat) {
                seats::kick(world, seat, reason);
            }
        });
    }

    fn close_room(&mut self, reason: impl Into<String>) {
        let why = Refusal::RoomClosed(reason.into());
        self.queue(move |world: &mut World| seats::close(world, why));
    }

    fn load_map(&mut self, name: impl Into<String>) {
        let name = name.into();
        self.queue(move |world: &mut World| {
            let blueprint = world.resource::<RoomInfo>().blueprint.clone();
            let Some(map) = blueprint.registry.maps.0.get(&name) else {
                panic!("there is no map {name:?}; add it with `protocol.map`");
            };
            #[cfg(feature = "physics3d")]
            super::physics::replace_geometry(world, &blueprint.geometry[&name]);
            world.insert_resource(LoadedMap(map.clone()));
            world.insert_resource(CurrentMap(name));
        });
    }
}
