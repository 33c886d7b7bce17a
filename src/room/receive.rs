//! `Stage::Receive`: the inbox enters the world.

use std::{collections::BTreeMap, mem, time::Duration};

use bevy_app::App;
use bevy_ecs::{change_detection::Tick, prelude::*};

use super::{
    AlarmRang, Alarms, Blueprint, Counters, Door, LeaveReason, RoomInfo, Stage, TimerFired, Timers,
    agents, door, hooks,
    inputs::Window,
    jobs,
    logbook::{self, Incident},
    mail::{Inbound, Outbox},
    post::{self, Asker, Question},
    replay,
    save::{characters, letters, life},
    seats::{self, Seat, Seats, Sender, announce},
    services, stage,
    timers::Deadlines,
};
use crate::protocol::{
    LinkId, NetId, Refusal, SeatId, codec, limits,
    message::{self, EntityWrite, Handover, Item, Request, ToClient, ToServer},
    packet::{Carried, Packet},
};

/// What came in for this tick. `Receive` sorts out the parts that later stages take.
#[derive(Resource, Default)]
pub(super) struct Inbox {
    pub inbound: Vec<Inbound>,
    /// Whatever changes in this tick has a later change tick.
    pub opened: Tick,
    pub transfers: Vec<(Asker, NetId, Handover)>,
    pub consents: BTreeMap<Question, bool>,
    pub writes: Vec<(Sender, Vec<EntityWrite>)>,
    /// What must not overtake the writes and transfers that its client sent before it.
    later: Vec<(Asker, Request)>,
    quits: Vec<Sender>,
}

pub(super) fn plugin(app: &mut App) {
    let now = app.world().resource::<RoomInfo>().now;
    app.init_resource::<Inbox>()
        .init_resource::<Seats>()
        .insert_resource(Timers(Deadlines::new(now), None))
        .insert_resource(Alarms(Deadlines::new(now)))
        .add_observer(seats::free_seat_of_despawned);
    stage::open_with(app, Stage::Receive, receive);
}

fn receive(world: &mut World) {
    let info = world.resource_mut::<RoomInfo>().into_inner();
    let (blueprint, now, woke) = (info.blueprint.clone(), info.now, info.life.woke.take());
    let window = Window::new(&blueprint.settings, info.tick, info.round_start);
    world.resource_mut::<Timers>().begin_tick(now);
    world.resource_mut::<Alarms>().0.now = now;
    if let Some(woke) = woke {
        life::wake(world, woke);
    }

    let opened = world.increment_change_tick();
    let mut inbox = mem::take(&mut world.resource_mut::<Inbox>().inbound);
    for inbound in inbox.drain(..) {
        match inbound {
            Inbound::Link(seat, link, item) => {
                if let Err(refusal) =
                    read_item(world, &blueprint, (window, now), (seat, link), item)
                {
                    seats::drop_link(world, seat, refusal);
                }
            }
            Inbound::Arrive(mut arrival) => match arrival.returning {
                false if let Err(why) = hooks::admit(world, &mut arrival.sitting) => {
                    characters::turn_away(world, *arrival, why)
                }
                _ => characters::arrive(world, *arrival),
            },
            Inbound::Visit(visit) => agents::receive(world, *visit),
            Inbound::Dismiss(seat, why) => seats::dismiss(world, seat, why),
            Inbound::CloseUntil(time, reason) => {
                let ending = door::close_until(world, time, reason);
                seats::close(world, ending)
            }
            Inbound::Notice(text) => {
                let links: Vec<_> = world.resource::<Seats>().links().collect();
                let notice = ToClient::Announcement(text);
                links
                    .into_iter()
                    .for_each(|link| world.resource_mut::<Outbox>().tell(link, &notice))
            }
            Inbound::Refused(why) => logbook::note(world, None, Incident::Refused("join", why)),
            Inbound::Nudge => {}
            Inbound::Served(number, answer) => services::take_answer(world, number, *answer),
            Inbound::Job(number, result) => jobs::finish(world, number, result),
            Inbound::Bulletin(bulletin) => letters::hear(world, &bulletin),
            Inbound::Close(ending) => seats::close(world, ending),
            Inbound::Warn(within) => world.resource_mut::<RoomInfo>().life.warning = Some(within),
            Inbound::Stop => world.resource_mut::<RoomInfo>().life.is_stopping = true,
            Inbound::Saved(kind, result) => life::saved(world, kind, result),
            Inbound::Character(player, number, answer) => {
                characters::take_answer(world, player, number, answer)
            }
            Inbound::Recall(player) => characters::recall(world, player),
            Inbound::Letter(letter) => letters::read(world, *letter),
            Inbound::ReplaySaved(id, result) => replay::take_outcome(world, id, result),
            Inbound::Cut(id, result) => replay::take_cut(world, id, result),
        }
    }
    let sorted = world.resource_mut::<Inbox>().into_inner();
    (sorted.inbound, sorted.opened) = (inbox, opened);

    let mut all = mem::take(&mut world.resource_mut::<Seats>().all);
    if let Some(declared) = &blueprint.registry.input {
        all.iter_mut()
            .flatten()
            .for_each(|seat| seat.inputs.apply(world, seat.player, declared, window));
    }
    if let Some(declared) = &blueprint.registry.pulse {
        all.iter_mut()
            .flatten()
            .for_each(|seat| seat.inputs.apply_pulse(world, seat.player, declared, window));
    }
    let mut seats = world.resource_mut::<Seats>();
    seats.all = all;
    let overdue = seats.taken().filter(|seat| seat.kept_until.is_some_and(|until| until <= now));
    for seat in overdue.map(|seat| seat.id).collect::<Vec<_>>() {
        seats::leave(world, seat, LeaveReason::TimedOut, Refusal::SeatGone);
    }

    if !blueprint.registry.topics.is_empty() {
        post::fail_overdue(world, &blueprint, now);
    }
    services::fail_overdue(world, now);
    jobs::fail_overdue(world, now);
    while let Some(name) = world.resource_mut::<Timers>().0.pop_due() {
        announce(world, TimerFired { name });
    }
    while let Some(name) = world.resource_mut::<Alarms>().0.pop_due() {
        announce(world, AlarmRang { name });
    }
}

/// Runs at the end of `Stage::Writes`.
pub(super) fn after_writes(world: &mut World) {
    let inbox = world.resource_mut::<Inbox>().into_inner();
    let (later, quits) = (mem::take(&mut inbox.later), mem::take(&mut inbox.quits));
    for (asker, request) in later {
        let blueprint = world.resource::<RoomInfo>().blueprint.clone();
        post::take_request(world, &blueprint, asker, request);
    }
    for sender in quits {
        if world.resource::<Seats>().is_linked(sender) {
            seats::leave(world, sender.seat, LeaveReason::Quit, Refusal::Left);
        }
    }
}

/// When this stage next has work, if nothing arrives.
pub(super) fn next_due(world: &World) -> Option<Duration> {
    let seats = world.resource::<Seats>().taken().filter_map(|seat| seat.kept_until);
    let Inbox { inbound, transfers, .. } = world.resource();
    seats
        .chain((!inbound.is_empty() || !transfers.is_empty()).then_some(Duration::ZERO))
        .chain(world.resource::<Timers>().next_due())
        .chain(services::next_due(world))
        .chain(jobs::next_due(world))
        .chain(world.resource::<Door>().closed_until)
        .chain(world.resource::<Alarms>().0.next_due())
        .chain(post::next_due(world))
        .min()
}

/// An error ends the link.
fn read_item(
    world: &mut World,
    blueprint: &Blueprint,
    (window, now): (Window, Duration),
    (id, link): (SeatId, LinkId),
    item: Item,
) -> Result<(), Refusal> {
    // What a replaced link still delivers, its timeout included, does not touch the seat.
    let Some(seat) = world.resource_mut::<Seats>().into_inner().on_link(id, link) else {
        if matches!(item, Item::Close(_)) {
            characters::abandon(world, |arrival| arrival.link == link, Refusal::Left);
        }
        return Ok(());
    };
    let sender = Sender { seat: id, link, player: seat.player };
    let undecodable = || Refusal::malformed("a message does not decode");
    match item {
        Item::Unreliable(bytes) => match message::loose(&bytes) {
            Some(sending) => post::take_loose(
                world,
                blueprint,
                sender,
                codec::decode(sending).ok_or_else(undecodable)?,
            ),
            None => {
                let Some(refusal) = read_packet(seat, blueprint, (window, now), &bytes)? else {
                    return Ok(());
                };
                if !mem::replace(&mut seat.inputs.refused, true) {
                    world.resource_mut::<Outbox>().tell(link, &ToClient::Notice(refusal));
                }
                world.resource_mut::<Counters>().add("refused_inputs", 1);
            }
        },
        Item::Reliable(bytes) => match codec::decode(&bytes).ok_or_else(undecodable)? {
            ToServer::LargeReceived => {
                seat.connection.iter_mut().for_each(|connection| connection.viewer.large_received())
            }
            ToServer::Offer(offer) => {
                seat.connection.iter_mut().for_each(|connection| connection.offer = offer)
            }
            ToServer::Received(count) => seat.post.received(count),
            ToServer::Request(number, request)
                if seat
                    .connection
                    .as_ref()
                    .is_some_and(|connection| connection.wrote == window.tick) =>
            {
                world.resource_mut::<Inbox>().later.push((Asker { sender, number }, request))
            }
            ToServer::Request(number, request) => {
                post::take_request(world, blueprint, Asker { sender, number }, request)
            }
            ToServer::Reply(number, reply) => {
                post::take_reply(world, blueprint, Question { to: sender, number }, reply)
            }
            ToServer::Write(writes) if writes.len() > limits::WRITE_BATCH => {
                return Err(Refusal::TooLarge("a batch of writes".into()));
            }
            ToServer::Write(writes) => {
                seat.connection.iter_mut().for_each(|connection| connection.wrote = window.tick);
                world.resource_mut::<Inbox>().writes.push((sender, writes));
            }
        },
        Item::Close(Refusal::Left) => world.resource_mut::<Inbox>().quits.push(sender),
        Item::Close(why) => return Err(why),
    }
    Ok(())
}

/// Gives the refusal of an input with a bad number, which does not end the link.
fn read_packet(
    seat: &mut Seat,
    blueprint: &Blueprint,
    (window, now): (Window, Duration),
    bytes: &[u8],
) -> Result<Option<Refusal>, Refusal> {
    let (registry, is_playing) =
        (&blueprint.registry, !seat.is_watcher() && !blueprint.settings.is_event_mode());
    let mut flaw = None;
    let packet = Packet::read(bytes, window.tick, |carried| {
        let offered = match carried {
            _ if !is_playing => None,
            Carried::Input(input) => {
                registry.input.as_ref().map(|declared| seat.inputs.offer(input, declared, window))
            }
            Carried::Pulse(number, pulse) => registry
                .pulse
                .as_ref()
                .map(|declared| seat.inputs.offer_pulse(number, pulse, declared, window)),
        };
        flaw = offered.and_then(Result::err).or(flaw.take());
    });
    let packet = packet.map_err(|_| Refusal::malformed("a packet does not decode"))?;
    if let Some(connection) = &mut seat.connection {
        connection.viewer.hear(packet, window.tick);
        connection.heard = now;
    }
    match flaw {
        None | Some(Refusal::BadNumber(_)) => Ok(flaw),
        Some(refusal) => Err(refusal),
    }
}
