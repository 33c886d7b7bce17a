//! The components that say which entities clients get, and who sees them.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_math::Vec3;

use super::{Owner, RoomInfo};
use crate::protocol::{NetId, NetIds};

/// Sends an entity to clients: its declared components, its `Transform` (but not the scale), its
/// `ChildOf` and its owner. It gets a [`NetId`] when this is added.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(NetId)]
#[component(on_add = name_entity, on_remove = forget_entity)]
pub struct Replicated;

/// Makes this entity a player's body. The player owns it and views the room from it, its client
/// gets the pose exactly, it carries the player's `Input`, and it is despawned when they leave.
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

/// Put on a player, for [`SeenBy::Teams`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team(pub u8);

/// The game's own visibility rule for an entity and its children. It narrows the view radius and
/// never widens it; the entity's owner always passes. Systems change it as the fog moves.
/// Replays leave such entities out.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
pub enum SeenBy {
    /// Nobody else.
    Owner,
    /// Players whose [`Team`] is one of these.
    Teams(Vec<Team>),
    /// These players.
    Players(Vec<Entity>),
}

impl SeenBy {
    pub(super) fn admits(&self, player: Entity, team: Option<Team>) -> bool {
        match self {
            Self::Owner => false,
            Self::Teams(teams) => team.is_some_and(|team| teams.contains(&team)),
            Self::Players(players) => players.contains(&player),
        }
    }
}

/// Marks what can be shot. Its poses are kept for `Rewind`, and clients get its near track at any
/// distance, so that they aim at where it is.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Rewindable;

/// Entities that began or stopped being replicated since clients were last told.
#[derive(Resource)]
pub(super) struct Census {
    last_id: u64,
    pub born: Vec<Entity>,
    pub gone: Vec<NetId>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<NetIds>()
        .insert_resource(Census { last_id: NetId::ROOM.0, born: Vec::new(), gone: Vec::new() })
        .add_observer(equip_body);
}

fn name_entity(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let mut census = world.resource_mut::<Census>();
    census.last_id += 1;
    census.born.push(entity);
    let id = NetId(census.last_id);
    world.resource_mut::<NetIds>().0.insert(id, entity);
    if let Some(mut held) = world.get_mut::<NetId>(entity) {
        *held = id;
    }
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
    });
}

pub(super) fn attach_input(world: &mut World, entity: Entity) {
    if let Some(attach) =
        world.resource::<RoomInfo>().blueprint.registry.input.as_ref().map(|input| input.attach)
    {
        attach(world, entity);
    }
}
