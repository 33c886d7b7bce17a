//! Who sits where, and the events of a player's stay.

use std::time::Duration;

use bevy_ecs::prelude::*;

use super::{
    Replicated, RoomInfo,
    entities::attach_input,
    inputs::Inputs,
    interest::Viewer,
    mail::{Arrival, Outbox, Report},
};
use crate::protocol::{
    LinkId, Player, Refusal, SeatId,
    bucket::Bucket,
    message::{Item, ToClient, Welcome},
};

/// A player has taken a seat. Observe it to give them a body.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Joined {
    /// The player's entity, which has [`Player`] and [`PlayerId`](crate::protocol::PlayerId).
    #[event_target]
    pub player: Entity,
}

/// A player's link dropped. The seat, the body and all they own stay for `seat_hold`.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Dropped {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
}

/// A dropped player is back. [`Dropped`] always comes first.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Resumed {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
}

/// A player has given up the seat. Their entity and body are despawned after the observers run,
/// and the server takes what else they owned.
#[derive(EntityEvent, Clone, Debug)]
pub struct Left {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
    /// Why.
    pub reason: LeaveReason,
}

/// Why a player left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeaveReason {
    /// The client said so.
    Quit,
    /// The link dropped and the player did not resume in time.
    TimedOut,
    /// By the game or an operator, with the reason given.
    Kicked(String),
    /// The room is ending.
    RoomClosed,
}

/// What lasts only as long as one link.
pub(super) struct Connection {
    pub link: LinkId,
    pub viewer: Viewer,
    pub told_of_write_rate: bool,
}

pub(super) struct Seat {
    pub player: Entity,
    pub connection: Option<Connection>,
    /// Set while there is no connection.
    pub kept_until: Option<Duration>,
    pub inputs: Inputs,
    /// By the tick. These two outlast a link, so that reconnecting refills nothing.
    pub writes: Bucket,
    /// By the second.
    pub requests: Bucket,
}

#[derive(Resource, Default)]
pub(super) struct Seats {
    pub all: Vec<Option<Seat>>,
    pub closed: bool,
}

/// A client that asked for something. It may be gone by the time it is answered.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sender {
    pub seat: SeatId,
    pub link: LinkId,
}

impl Seats {
    pub fn get(&self, seat: SeatId) -> Option<&Seat> {
        self.all.get(seat.index())?.as_ref()
    }

    pub fn get_mut(&mut self, seat: SeatId) -> Option<&mut Seat> {
        self.all.get_mut(seat.index())?.as_mut()
    }

    /// The seat, if that link is still the one it uses.
    pub fn of_sender(&mut self, sender: Sender) -> Option<&mut Seat> {
        self.get_mut(sender.seat).filter(|seat| {
            seat.connection.as_ref().is_some_and(|connection| connection.link == sender.link)
        })
    }

    pub fn taken(&self) -> impl Iterator<Item = (SeatId, &Seat)> {
        (0..=u16::MAX).zip(&self.all).filter_map(|(id, seat)| Some((SeatId(id), seat.as_ref()?)))
    }
}

fn announce<E: for<'a> Event<Trigger<'a>: Default>>(world: &mut World, event: E) {
    world.trigger(event);
    world.flush();
}

fn set_connected(world: &mut World, player: Entity, connected: bool) {
    if let Some(mut player) = world.get_mut::<Player>(player) {
        player.connected = connected;
    }
}

pub(super) fn arrive(world: &mut World, arrival: Arrival) {
    let Arrival { seat: id, link, player, name, returning } = arrival;
    if returning {
        // The client gave up on its old link before the server noticed.
        drop_link(world, id, Refusal::Replaced);
    } else if !world.resource::<Seats>().closed {
        let player =
            world.spawn((Player { seat: id, name, connected: true }, player, Replicated)).id();
        attach_input(world, player);
        let all = &mut world.resource_mut::<Seats>().into_inner().all;
        all.resize_with(all.len().max(id.index() + 1), || None);
        let (inputs, writes, requests) = Default::default();
        all[id.index()] =
            Some(Seat { player, connection: None, kept_until: None, inputs, writes, requests });
    }

    let info = world.resource::<RoomInfo>();
    let (tick, blueprint) = (info.tick, info.blueprint.clone());
    let settings = &blueprint.settings;
    let Some(seat) = world.resource_mut::<Seats>().into_inner().get_mut(id) else {
        return world.resource_mut::<Outbox>().items.push((link, Item::Close(Refusal::SeatGone)));
    };
    seat.connection =
        Some(Connection { link, viewer: Viewer::new(settings, tick), told_of_write_rate: false });
    seat.kept_until = None;
    seat.inputs.forget_link();
    let player = seat.player;
    let welcome = Welcome {
        tick,
        seat: id,
        motion: settings.motion_format(),
        send_rate: settings.sends_per_second(),
        input_rate: settings.inputs_per_second(),
        seat_hold: settings.seat_hold,
        writes: settings.write_rate(),
        write_tokens: seat.writes.left(settings.write_rate(), tick as f64) as u32,
    };
    world.resource_mut::<Outbox>().tell(link, &ToClient::Welcome(welcome));
    if returning {
        set_connected(world, player, true);
        announce(world, Resumed { player });
    } else {
        announce(world, Joined { player });
    }
}

/// Ends the seat's link, if it has one, and starts to hold the seat.
pub(super) fn drop_link(world: &mut World, seat: SeatId, why: Refusal) {
    let info = world.resource::<RoomInfo>();
    let until = info.now + info.settings().seat_hold;
    let Some(seat) = world.resource_mut::<Seats>().into_inner().get_mut(seat) else { return };
    let Some(connection) = seat.connection.take() else { return };
    seat.kept_until = Some(until);
    let player = seat.player;
    world.resource_mut::<Outbox>().items.push((connection.link, Item::Close(why)));
    set_connected(world, player, false);
    announce(world, Dropped { player });
}

/// Frees a seat. `told` is what its client hears.
pub(super) fn leave(world: &mut World, id: SeatId, reason: LeaveReason, told: Refusal) {
    let Some(seat) = world.resource_mut::<Seats>().all.get_mut(id.index()).and_then(Option::take)
    else {
        return;
    };
    let mut outbox = world.resource_mut::<Outbox>();
    outbox.items.extend(seat.connection.map(|connection| (connection.link, Item::Close(told))));
    outbox.reports.push(Report::SeatFreed(id));
    if world.get_entity(seat.player).is_ok() {
        announce(world, Left { player: seat.player, reason });
        // An observer may have despawned it already.
        world.try_despawn(seat.player).ok();
    }
}

pub(super) fn kick(world: &mut World, seat: SeatId, reason: String) {
    leave(world, seat, LeaveReason::Kicked(reason.clone()), Refusal::Kicked(reason));
}

pub(super) fn close(world: &mut World, why: Refusal) {
    let mut seats = world.resource_mut::<Seats>();
    if std::mem::replace(&mut seats.closed, true) {
        return;
    }
    for seat in seats.taken().map(|(id, _)| id).collect::<Vec<_>>() {
        leave(world, seat, LeaveReason::RoomClosed, why.clone());
    }
    world.resource_mut::<Outbox>().reports.push(Report::Ended(why));
}

/// Despawning a player's entity is a kick: no seat is left without one.
pub(super) fn free_seat_of_despawned(
    removed: On<Remove, Player>,
    players: Query<&Player>,
    seats: Res<Seats>,
    mut commands: Commands,
) {
    let Ok(seat) = players.get(removed.entity).map(Player::seat) else { return };
    if seats.get(seat).is_some_and(|seat| seat.player == removed.entity) {
        commands.queue(move |world: &mut World| {
            kick(world, seat, "the game removed the player".into())
        });
    }
}
