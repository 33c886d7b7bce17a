//! `Stage::Ownership`: who owns what, and how that changes.

mod asks;
mod holds;
mod hosting;
mod requests;

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::{entity::EntityHashSet, prelude::*};
use bevy_math::Vec3;
use bevy_transform::components::Transform;
use serde::{Deserialize, Serialize};

pub use self::holds::{AfterHold, Held, Hold};
pub(super) use self::{
    holds::{give_back, save_holds},
    hosting::is_host,
};
use super::{
    Counters, RoomInfo, Stage, interest,
    receive::Inbox,
    seats::{Sender, announce},
    stage,
};
use crate::protocol::{NetId, NetIds, Player, Refusal, limits};

/// The player that owns an entity. Without it the server does, but a player always owns their own
/// entity. A system may insert or remove it at any time, whatever the entity's [`Transfer`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Owns)]
pub struct Owner(pub Entity);

/// On a player that owns anything. [`Owner`] keeps it.
#[derive(Component, Debug)]
#[relationship_target(relationship = Owner)]
pub struct Owns(EntityHashSet);

/// When a client's claim is granted. Put it on an entity, or on a whole kind with Bevy's
/// `#[require(Transfer::Ask)]`. A body never changes hands.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Transfer {
    /// If the server owns it and has marked it [`Claimable`].
    #[default]
    IfClaimable,
    /// Never, and its owner can neither release nor give it.
    Never,
    /// Always.
    Free,
    /// If the asker has a body, and the owner has none or is the server or is further away.
    Closer {
        /// How much further, in metres.
        by: f32,
    },
    /// If the server owns it, or its owner's client agrees within 5 s.
    Ask,
    /// If the system given to `app.judge_transfers` agrees. It judges releases and gifts too.
    Judged,
}

/// Lets a client claim an entity of the default [`Transfer`] while the server owns it.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Claimable;

/// An entity has changed hands, at a client's request or at the end of a hold. `None` is the server.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Transferred {
    /// What changed hands.
    pub entity: Entity,
    /// The player that had it.
    pub from: Option<Entity>,
    /// The player that has it now.
    pub to: Option<Entity>,
}

/// When the present owner got the entity. It tells a write from an earlier spell of ownership.
#[derive(Component, Clone, Copy)]
pub(super) struct Tenure {
    pub owner: Entity,
    pub since: u64,
}

pub(super) fn plugin(app: &mut App) {
    app.add_observer(begin_tenure).add_observer(end_tenure).add_observer(holds::hold_for_leaver);
    stage::open_with(app, Stage::Ownership, change_owners);
    if app.world().resource::<RoomInfo>().settings().player_host {
        stage::open_with(app, Stage::Ownership, hosting::elect.before(change_owners));
    }
}

fn change_owners(world: &mut World) {
    let mut inbox = world.resource_mut::<Inbox>();
    let (consents, transfers) =
        (std::mem::take(&mut inbox.consents), std::mem::take(&mut inbox.transfers));
    holds::expire(world);
    asks::settle(world, consents);
    requests::answer_all(world, transfers);
}

/// When this stage next has work, if nothing arrives.
pub(super) fn next_due(world: &World) -> Option<Duration> {
    holds::next_due(world).into_iter().chain(asks::next_due(world)).min()
}

fn begin_tenure(
    inserted: On<Insert, Owner>,
    owned: Query<(&Owner, Option<&Tenure>)>,
    info: Res<RoomInfo>,
    mut commands: Commands,
) {
    if let Ok((&Owner(owner), tenure)) = owned.get(inserted.entity)
        && tenure.is_none_or(|tenure| tenure.owner != owner)
    {
        commands
            .entity(inserted.entity)
            .try_insert(Tenure { owner, since: info.tick })
            .try_remove::<Held>();
    }
}

fn end_tenure(removed: On<Remove, Owner>, mut tenures: Query<&mut Tenure>) {
    if let Ok(mut tenure) = tenures.get_mut(removed.entity) {
        tenure.owner = Entity::PLACEHOLDER;
    }
}

pub(super) fn owner_of(entity: EntityRef) -> Option<Entity> {
    if entity.contains::<Player>() {
        Some(entity.id())
    } else {
        entity.get().map(|Owner(owner)| *owner)
    }
}

/// The entity that a client names. One that it neither sees nor owns is as good as gone.
pub(super) fn find_known(world: &World, sender: Sender, id: NetId) -> Result<Entity, Refusal> {
    let is_own = |entity: Entity| match owner_of(world.entity(entity)) {
        Some(owner) => owner == sender.player,
        None => is_host(world, sender.seat) && !world.entity(entity).contains::<Held>(),
    };
    let entity = world.resource::<NetIds>().entity(id);
    entity
        .filter(|entity| is_own(*entity) || interest::sees(world, sender.seat, id))
        .ok_or(Refusal::Gone)
}

fn hand_over(world: &mut World, entity: Entity, to: Option<Entity>) {
    let mut target = world.entity_mut(entity);
    let from = target.get().map(|Owner(owner)| *owner);
    match to {
        Some(player) => target.insert(Owner(player)),
        None => target.remove::<(Owner, Held)>(),
    };
    world.resource_mut::<Counters>().add("transfers", 1);
    let (seat, id) = (
        to.and_then(|to| world.get(to)).map(|super::seats::Seated(seat)| *seat),
        world.get(entity).copied().unwrap_or_default(),
    );
    super::logbook::note(world, seat, super::logbook::Incident::Took(id));
    announce(world, Transferred { entity, from, to });
}

/// Where an entity is in the room, through its parents.
fn position(world: &World, entity: Entity) -> Option<Vec3> {
    let parents =
        std::iter::successors(world.get::<ChildOf>(entity), |child| world.get(child.parent()));
    let outer = parents
        .take(limits::VALUE_DEPTH)
        .filter_map(|child| world.get::<Transform>(child.parent()));
    Some(
        outer.fold(world.get::<Transform>(entity)?.translation, |at, outer| {
            outer.transform_point(at)
        }),
    )
}

/// How far a player's body is from an entity, if both are anywhere.
fn reach(world: &World, player: Entity, entity: Entity) -> Option<f32> {
    Some(
        position(world, world.get::<super::Body>(player)?.entity())?
            .distance(position(world, entity)?),
    )
}
