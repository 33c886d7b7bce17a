//! The components that say which entities clients get, and who sees them.

use std::ops::Range;

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_math::Vec3;

use super::{Owner, RoomInfo};
use crate::protocol::{Driven, NetId, NetIds, Role, Team, limits, stored::Saved};

/// Sends an entity to clients: its declared components, its `Transform` (but not the scale), its
/// `ChildOf` and its owner. It gets a [`NetId`] when this is added.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(NetId, Saved)]
#[component(on_add = name_entity, on_remove = forget_entity)]
pub struct Replicated;

/// Makes this entity a player's body. The player owns it and views the room from it, its client
/// gets the pose exactly, it carries the player's `Input`, and it is despawned when they leave.
///
/// Insert it on another entity to have the player take control of that. The old body stays, with a
/// neutral input.
#[derive(Component, Clone, Copy, Debug)]
#[relationship(relationship_target = Body)]
#[require(Replicated)]
pub struct BodyOf(pub Entity);

/// On a player that has a body. [`BodyOf`] keeps it.
#[derive(Component, Debug)]
#[relationship_target(relationship = BodyOf, linked_spawn)]
pub struct Body(Entity);

impl Body {
    /// The body.
    pub fn entity(&self) -> Entity {
        self.0
    }
}

/// Put on a player to view the room from somewhere other than their body.
#[derive(Component, Clone, Copy, Debug)]
pub enum Viewpoint {
    /// A fixed place.
    At(Vec3),
    /// Wherever this replicated entity is.
    Follow(Entity),
}

/// Sends an entity at any distance. So is one that has no `Transform`.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct AlwaysVisible;

/// While a room has this resource, everyone gets the values that are declared `Audience::Results`.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct ShowResults;

/// The game's own visibility rule for an entity and its children. It narrows the view radius and
/// never widens it; the entity's owner always passes. Systems change it as the fog moves.
/// Watchers and replays never get such entities. Spawn one with this already on it, and it gets an id
/// that leaves no gap among the others.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
pub enum SeenBy {
    /// Nobody else.
    Owner,
    /// Players whose [`Team`] is one of these.
    Teams(Vec<Team>),
    /// Players whose [`Role`] is one of these.
    Roles(Vec<Role>),
    /// These players.
    Players(Vec<Entity>),
}

/// Marks what can be shot. Its poses are kept for `Rewind`, and clients get its near track at any
/// distance, so that they aim at where it is.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Rewindable;

/// Entities that began or stopped being replicated since clients were last told.
#[derive(Resource)]
pub(super) struct Census {
    pub last_id: u64,
    pub blocks: u64,
    /// Of the entities that are saved.
    pub last_key: u64,
    /// The tick of the last secret id, and how many that tick has had.
    secrets: (u64, u64),
    /// The id that the next entity is to take.
    given: Option<NetId>,
    pub born: Vec<Entity>,
    pub gone: Vec<NetId>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<NetIds>()
        .insert_resource(Census {
            last_id: NetId::ROOM.0,
            blocks: 0,
            last_key: 0,
            secrets: (0, 0),
            given: None,
            born: Vec::new(),
            gone: Vec::new(),
        })
        .add_observer(equip_body)
        .add_observer(let_go_of_body);
}

fn name_entity(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let lineage =
        std::iter::successors(Some(entity), |member| world.get(*member).map(ChildOf::parent));
    let is_hidden =
        lineage.take(limits::VALUE_DEPTH).any(|member| world.get::<SeenBy>(member).is_some());
    let mut census = world.resource_mut::<Census>();
    census.born.push(entity);
    let id = match census.given.take() {
        Some(id) => id,
        None if is_hidden => secret_id(&mut world),
        None => {
            census.last_id += 1;
            NetId(census.last_id)
        }
    };
    world.resource_mut::<NetIds>().0.insert(id, entity);
    if let Some(mut held) = world.get_mut::<NetId>(entity) {
        *held = id;
    }
}

/// An id that says nothing of how many entities there are, or of which came first.
fn secret_id(world: &mut DeferredWorld) -> NetId {
    let tick = world.resource::<RoomInfo>().tick;
    loop {
        let secrets = &mut world.resource_mut::<Census>().into_inner().secrets;
        *secrets = (tick, if secrets.0 == tick { secrets.1 + 1 } else { 0 });
        let index = secrets.1;
        let id = NetId(
            NetId::FIRST_SECRET
                + world.resource::<RoomInfo>().scramble("id", index) % NetId::FIRST_SECRET,
        );
        if world.resource::<NetIds>().entity(id).is_none() {
            return id;
        }
    }
}

pub(super) fn replicate_as(world: &mut World, entity: Entity, id: NetId) {
    if let Ok(mut target) = world.get_entity_mut(entity) {
        target.remove::<Replicated>();
        target.resource_mut::<Census>().given = Some(id);
        target.insert(Replicated);
    }
}

/// Renews the entity and everything under it, or a child would give its parent away.
pub(super) fn renew_id(world: &mut World, entity: Entity) {
    let mut family = vec![entity];
    while let Some(member) = family.pop() {
        family.extend(world.get::<Children>(member).into_iter().flatten());
        if world.get::<Replicated>(member).is_some() {
            let id = secret_id(&mut world.into());
            replicate_as(world, member, id);
        }
    }
}

/// The ids for one stay in a seat.
pub(super) fn take_block(world: &mut World) -> Range<u64> {
    let mut census = world.resource_mut::<Census>();
    let start = NetId::FIRST_BLOCK + census.blocks * NetId::BLOCK;
    census.blocks += 1;
    start..(start + NetId::BLOCK).min(NetId::FIRST_SECRET)
}

fn forget_entity(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(id) = world.get_mut::<NetId>(entity).map(|mut id| std::mem::take(&mut *id)) {
        world.resource_mut::<NetIds>().0.remove(&id);
        world.resource_mut::<Census>().gone.push(id);
    }
}

fn equip_body(inserted: On<Insert, BodyOf>, mut commands: Commands) {
    let body = inserted.entity;
    commands.queue(move |world: &mut World| {
        let Some(&BodyOf(player)) = world.get(body) else { return };
        world.entity_mut(body).insert(Owner(player));
        attach_input(world, body);
        if !world.resource::<RoomInfo>().blueprint.registry.movements.is_empty() {
            super::movement::drive(world, body);
        }
    });
}

fn let_go_of_body(removed: On<Remove, BodyOf>, mut commands: Commands) {
    let body = removed.entity;
    commands.queue(move |world: &mut World| {
        if let Some(mut driven) = world.get_mut::<Driven>(body) {
            driven.pulse = None;
        }
        if world.get_entity(body).is_ok() {
            attach_input(world, body);
        }
    });
}

/// Gives the entity a neutral input and no pulse.
pub(super) fn attach_input(world: &mut World, entity: Entity) {
    let registry = &world.resource::<RoomInfo>().blueprint.registry;
    for attach in [&registry.input, &registry.pulse]
        .map(|declared| declared.as_ref().map(|declared| declared.attach))
        .into_iter()
        .flatten()
    {
        attach(world, entity);
    }
}
