//! What becomes of a player's entities when they leave.

use std::{collections::BTreeSet, time::Duration};

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_platform::collections::HashMap;
use rand::seq::IteratorRandom;
use serde::{Deserialize, Serialize};

use super::{Owns, hand_over, reach};
use crate::{
    protocol::{Player, PlayerId, stored::StoredComponent},
    room::{
        BodyOf, RoomInfo, RoomRng,
        save::table::{self, Keeping},
        seats::Seats,
    },
};

/// Keeps an entity for its owner after they have left. Without it the server takes the entity at
/// once. A body is never kept.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hold {
    /// How long the player has to come back. Zero is allowed.
    pub time: Duration,
    /// What happens if they do not.
    pub then: AfterHold,
}

/// The end of a [`Hold`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterHold {
    /// The server takes it.
    #[default]
    Release,
    /// It is despawned.
    Remove,
    /// The connected player with the nearest body gets it, or else the server.
    Nearest,
    /// A connected player drawn with `RoomRng` gets it, or else the server.
    Random,
}

/// On an entity during its [`Hold`]. It has no `Owner`, and no client can claim it. A system ends the
/// hold by inserting an `Owner` or removing this.
#[derive(Component, Clone, Debug)]
#[component(on_remove = forget_hold)]
pub struct Held {
    player: PlayerId,
    until: Duration,
}

impl Held {
    /// Who it is held for.
    pub fn player(&self) -> &PlayerId {
        &self.player
    }
}

/// Every entity with [`Held`], by when its hold ends and by whom it is for.
#[derive(Resource, Default)]
struct Deadlines(BTreeSet<(Duration, Entity)>, HashMap<PlayerId, BTreeSet<Entity>>);

fn forget_hold(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some((Held { player, until }, mut deadlines)) =
        world.get::<Held>(entity).cloned().zip(world.get_resource_mut::<Deadlines>())
    else {
        return;
    };
    deadlines.0.remove(&(until, entity));
    if deadlines.1.get_mut(&player).is_some_and(|held| held.remove(&entity) && held.is_empty()) {
        deadlines.1.remove(&player);
    }
}

pub(super) fn hold_for_leaver(
    despawned: On<Despawn, Player>,
    players: Query<(&PlayerId, &Owns)>,
    mut commands: Commands,
) {
    let Ok((player, owns)) = players.get(despawned.entity) else { return };
    let (player, owned) = (player.clone(), owns.iter().collect::<Vec<_>>());
    commands.queue(move |world: &mut World| {
        let now = world.resource::<RoomInfo>().now;
        for entity in owned {
            let Ok(mut target) = world.get_entity_mut(entity) else { continue };
            if let Some(hold) = target.get::<Hold>().filter(|_| !target.contains::<BodyOf>()) {
                let until = now.saturating_add(hold.time);
                begin(&mut target, Held { player: player.clone(), until });
            }
        }
    });
}

fn begin(target: &mut EntityWorldMut, held: Held) {
    let entity = target.remove::<Held>().insert(held.clone()).id();
    target.world_scope(|world| {
        let mut deadlines = world.get_resource_or_init::<Deadlines>();
        deadlines.0.insert((held.until, entity));
        deadlines.1.entry(held.player).or_default().insert(entity);
    });
}

pub(in crate::room) fn save_holds(app: &mut bevy_app::App) {
    table::add::<Held>(app, Keeping::Durable, || {
        StoredComponent::mapped(
            |held: &Held, _, _| Ok(Some((held.player.clone(), held.until))),
            |(player, until), entity| {
                begin(entity, Held { player, until });
                Ok(())
            },
        )
    });
}

/// Hands a player who has joined what is held for them.
pub(in crate::room) fn give_back(world: &mut World, player: Entity, id: &PlayerId) {
    let (Some(deadlines), now) =
        (world.get_resource::<Deadlines>(), world.resource::<RoomInfo>().now)
    else {
        return;
    };
    for entity in deadlines.1.get(id).cloned().unwrap_or_default() {
        if world.get::<Held>(entity).is_some_and(|held| held.player == *id && held.until > now)
            && world.get_entity(player).is_ok()
        {
            hand_over(world, entity, Some(player));
        }
    }
}

pub(super) fn next_due(world: &World) -> Option<Duration> {
    world.get_resource::<Deadlines>()?.0.first().map(|(until, _)| *until)
}

pub(super) fn expire(world: &mut World) {
    while next_due(world).is_some_and(|until| until <= world.resource::<RoomInfo>().now)
        && let Some((until, entity)) = world.resource_mut::<Deadlines>().0.pop_first()
    {
        if world.get::<Held>(entity).is_some_and(|held| held.until == until) {
            end(world, entity);
        }
    }
}

fn end(world: &mut World, entity: Entity) {
    let present = |world: &World| -> Vec<_> {
        world
            .resource::<Seats>()
            .taken()
            .filter(|seat| seat.is_playing())
            .map(|seat| seat.player)
            .collect()
    };
    let heir = match world.get::<Hold>(entity).copied().unwrap_or_default().then {
        AfterHold::Remove => return world.entity_mut(entity).despawn(),
        AfterHold::Release => None,
        AfterHold::Random => {
            present(world).into_iter().choose(&mut **world.resource_mut::<RoomRng>())
        }
        AfterHold::Nearest => {
            let placed = present(world)
                .into_iter()
                .filter_map(|player| Some((reach(world, player, entity)?, player)));
            placed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, player)| player)
        }
    };
    hand_over(world, entity, heir);
}
