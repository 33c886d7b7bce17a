//! `Stage::Ownership`: who owns what, and clients' requests to change it.

use bevy_app::App;
use bevy_ecs::{entity::EntityHashSet, prelude::*};

use super::{
    BodyOf, Counters, RoomInfo, Stage, interest,
    mail::Outbox,
    receive::Inbox,
    seats::{Seats, Sender},
    stage,
};
use crate::protocol::{NetId, NetIds, Refusal, limits, message::ToClient};

/// The player that owns an entity. Without it the server does. A system may insert or remove it
/// at any time, whatever the entity's [`Transfer`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Owns)]
pub struct Owner(pub Entity);

/// On a player that owns anything. [`Owner`] keeps it.
#[derive(Component, Debug)]
#[relationship_target(relationship = Owner)]
pub struct Owns(EntityHashSet);

/// Whether clients may take an entity. A body never changes hands.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// Only the game's systems change the owner.
    #[default]
    Never,
    /// Any player who sees it gets it by asking, and its owner may release it.
    Free,
}

/// A client's claim or release has changed an entity's owner. `None` is the server.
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
    owner: Entity,
    pub since: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Request {
    Claim(NetId),
    Release(NetId),
}

pub(super) fn plugin(app: &mut App) {
    app.add_observer(begin_tenure).add_observer(end_tenure);
    stage::open_with(app, Stage::Ownership, answer_requests);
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
        commands.entity(inserted.entity).try_insert(Tenure { owner, since: info.tick });
    }
}

fn end_tenure(removed: On<Remove, Owner>, mut tenures: Query<&mut Tenure>) {
    if let Ok(mut tenure) = tenures.get_mut(removed.entity) {
        tenure.owner = Entity::PLACEHOLDER;
    }
}

fn answer_requests(world: &mut World) {
    let tick = world.resource::<RoomInfo>().tick;
    for (sender, request) in std::mem::take(&mut world.resource_mut::<Inbox>().requests) {
        let result = judge(world, sender, request);
        if result.is_err() {
            world.resource_mut::<Counters>().add("refused_requests", 1);
        }
        world.resource_mut::<Outbox>().tell(sender.link, &ToClient::Answer { tick, result });
    }
}

/// The entity that a client names. One that it cannot see is as good as gone.
pub(super) fn find_in_view(world: &World, sender: Sender, id: NetId) -> Result<Entity, Refusal> {
    let entity = world.resource::<NetIds>().entity(id);
    entity.filter(|_| interest::sees(world, sender.seat, id)).ok_or(Refusal::Gone)
}

fn judge(world: &mut World, sender: Sender, request: Request) -> Result<(), Refusal> {
    let now = world.resource::<RoomInfo>().now.as_secs_f64();
    let seat =
        world.resource_mut::<Seats>().into_inner().of_sender(sender).ok_or(Refusal::LinkDropped)?;
    if !seat.requests.take(limits::REQUESTS, now, 1.0) {
        return Err(Refusal::RequestRate);
    }
    let player = Some(seat.player);
    let (id, to) = match request {
        Request::Claim(id) => (id, player),
        Request::Release(id) => (id, None),
    };
    let entity = find_in_view(world, sender, id)?;
    let mut target = world.entity_mut(entity);
    let from = target.get::<Owner>().map(|owner| owner.0);
    if to.is_none() && from != player {
        return Err(Refusal::NotOwner);
    }
    if from == to {
        return Ok(());
    }
    if target.get() != Some(&Transfer::Free) || target.contains::<BodyOf>() {
        return Err(Refusal::NotAllowed);
    }
    match to {
        Some(player) => target.insert(Owner(player)),
        None => target.remove::<Owner>(),
    };
    world.resource_mut::<Counters>().add("transfers", 1);
    world.trigger(Transferred { entity, from, to });
    world.flush();
    Ok(())
}
