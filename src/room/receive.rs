//! `Stage::Receive`: the inbox enters the world.

use std::mem;

use bevy_app::App;
use bevy_ecs::prelude::*;

use super::{
    Blueprint, ClipSaved, Counters, LeaveReason, RoomInfo, Stage, Timers,
    inputs::Window,
    mail::{Inbound, Outbox},
    ownership::Request,
    seats::{self, Seats, Sender},
    stage,
};
use crate::protocol::{
    Refusal, codec, limits,
    message::{EntityWrite, Item, ToClient, ToServer},
    packet::Packet,
};

/// What came in for this tick. `Receive` sorts out the parts that later stages take.
#[derive(Resource, Default)]
pub(super) struct Inbox {
    pub inbound: Vec<Inbound>,
    pub requests: Vec<(Sender, Request)>,
    pub writes: Vec<(Sender, Vec<EntityWrite>)>,
}

pub(super) fn plugin(app: &mut App) {
    let now = app.world().resource::<RoomInfo>().now;
    app.init_resource::<Inbox>()
        .init_resource::<Seats>()
        .insert_resource(Timers::new(now))
        .add_observer(seats::free_seat_of_despawned);
    stage::open_with(app, Stage::Receive, receive);
}

fn receive(world: &mut World) {
    let info = world.resource::<RoomInfo>();
    let (blueprint, now) = (info.blueprint.clone(), info.now);
    let window = Window::new(&blueprint.settings, info.tick);
    world.resource_mut::<Timers>().advance(now);

    let mut inbox = mem::take(&mut world.resource_mut::<Inbox>().inbound);
    for inbound in inbox.drain(..) {
        match inbound {
            Inbound::Link(seat, link, item) => {
                if let Err(refusal) =
                    read_item(world, &blueprint, window, Sender { seat, link }, item)
                {
                    seats::drop_link(world, seat, refusal);
                }
            }
            Inbound::Arrive(arrival) => seats::arrive(world, *arrival),
            Inbound::Kick(seat, reason) => seats::kick(world, seat, reason),
            Inbound::Close(why) => seats::close(world, why),
            Inbound::ClipSaved(id, result) => world.trigger(ClipSaved { id, result }),
        }
    }
    world.resource_mut::<Inbox>().inbound = inbox;

    let mut all = mem::take(&mut world.resource_mut::<Seats>().all);
    if let Some(declared) = &blueprint.registry.input {
        all.iter_mut()
            .flatten()
            .for_each(|seat| seat.inputs.apply(world, seat.player, declared, window));
    }
    let mut seats = world.resource_mut::<Seats>();
    seats.all = all;
    let overdue =
        seats.taken().filter(|(_, seat)| seat.kept_until.is_some_and(|until| until <= now));
    for seat in overdue.map(|(id, _)| id).collect::<Vec<_>>() {
        seats::leave(world, seat, LeaveReason::TimedOut, Refusal::SeatGone);
    }

    while let Some(fired) = world.resource_mut::<Timers>().pop_due() {
        world.trigger(fired);
        world.flush();
    }
}

/// An error ends the link.
fn read_item(
    world: &mut World,
    blueprint: &Blueprint,
    window: Window,
    sender: Sender,
    item: Item,
) -> Result<(), Refusal> {
    // What a replaced link still delivers, its timeout included, does not touch the seat.
    let Some(seat) = world.resource_mut::<Seats>().into_inner().of_sender(sender) else {
        return Ok(());
    };
    let Some(connection) = &mut seat.connection else { return Ok(()) };
    match item {
        Item::Unreliable(bytes) => {
            let mut flaw = None;
            let packet = Packet::read(&bytes, window.tick, |input| {
                let offered = blueprint
                    .registry
                    .input
                    .as_ref()
                    .map(|declared| seat.inputs.offer(input, declared, window));
                flaw = offered.and_then(Result::err).or(flaw.take());
            });
            connection.viewer.hear(
                packet.map_err(|_| Refusal::malformed("a packet does not decode"))?,
                window.tick,
            );
            match flaw {
                Some(refusal @ Refusal::BadNumber(_)) => {
                    if !mem::replace(&mut seat.inputs.refused, true) {
                        world
                            .resource_mut::<Outbox>()
                            .tell(sender.link, &ToClient::Notice(refusal));
                    }
                    world.resource_mut::<Counters>().add("refused_inputs", 1);
                }
                Some(refusal) => return Err(refusal),
                None => {}
            }
        }
        Item::Reliable(bytes) => match codec::decode(&bytes)
            .ok_or_else(|| Refusal::malformed("a message does not decode"))?
        {
            ToServer::LargeReceived => connection.viewer.large_received(),
            ToServer::Claim(id) => {
                world.resource_mut::<Inbox>().requests.push((sender, Request::Claim(id)))
            }
            ToServer::Release(id) => {
                world.resource_mut::<Inbox>().requests.push((sender, Request::Release(id)))
            }
            ToServer::Write(writes) if writes.len() > limits::WRITE_BATCH => {
                return Err(Refusal::TooLarge("a batch of writes".into()));
            }
            ToServer::Write(writes) => world.resource_mut::<Inbox>().writes.push((sender, writes)),
        },
        Item::Close(Refusal::Left) => {
            seats::leave(world, sender.seat, LeaveReason::Quit, Refusal::Left)
        }
        Item::Close(why) => return Err(why),
    }
    Ok(())
}
