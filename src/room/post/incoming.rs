//! A client's requests and messages: numbered, capped, screened, then handled or passed on.

use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{Envelope, To, answer, dispatch};
use crate::{
    protocol::{
        Address, Player, Refusal,
        bucket::Rate,
        limits,
        message::{Request, Sending},
        post::{Topic, lane},
        registry::CheckedType,
        schema::Usage,
        shape::References,
    },
    room::{
        Blueprint, Counters, RoomInfo, faults,
        hooks::{self, Occasion, Point},
        ownership::{find_known, is_host},
        receive::Inbox,
        save::Notes,
        seats::{Seats, Sender},
    },
};

/// The room's bucket is this many seconds deeper than the client's, since a tick can run late.
const SLACK_SECONDS: f64 = 0.5;

/// A request that is owed an answer.
#[derive(Clone, Copy)]
pub(in crate::room) struct Asker {
    pub sender: Sender,
    pub number: u64,
}

/// A watcher only listens, unless it is the host.
pub(in crate::room) fn check_voice(world: &World, sender: Sender) -> Result<(), Refusal> {
    (world.get::<Player>(sender.player).is_some() || is_host(world, sender.seat))
        .then_some(())
        .ok_or(Refusal::Watching)
}

/// Checks a value from a client, which may name only what that client knows of.
pub(in crate::room) fn check_value(
    world: &World,
    sender: Sender,
    checked: &CheckedType,
    bytes: &[u8],
    max_bytes: usize,
) -> Result<(), Refusal> {
    checked.check_size(bytes, max_bytes)?;
    let mut names = Ok(());
    checked.check(bytes, &mut |id, _| {
        if names.is_ok() {
            names = find_known(world, sender, id).map(drop);
        }
    })?;
    names
}

fn admit(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    topic: Option<Topic>,
    is_reliable: bool,
) -> Result<(), Refusal> {
    let now = world.resource::<RoomInfo>().now.as_secs_f64();
    let seat =
        world.resource_mut::<Seats>().into_inner().of_sender(sender).ok_or(Refusal::LinkDropped)?;
    seat.post.buckets.resize_with(2 * blueprint.caps.len(), Default::default);
    let has_token = blueprint
        .caps
        .get(lane(topic))
        .zip(seat.post.buckets.get_mut(2 * lane(topic) + usize::from(!is_reliable)))
        .is_some_and(|(cap, bucket)| {
            bucket.take(
                Rate { burst: cap.rate.burst + cap.rate.refill * SLACK_SECONDS, ..cap.rate },
                now,
                1.0,
            )
        });
    if !has_token {
        return Err(blueprint.registry.too_fast(topic));
    }
    match topic {
        Some(_) => check_voice(world, sender),
        None => world.get::<Player>(sender.player).map(drop).ok_or(Refusal::Watching),
    }
}

/// A request that an earlier link has delivered is passed over.
pub(in crate::room) fn take_request(
    world: &mut World,
    blueprint: &Blueprint,
    asker: Asker,
    request: Request,
) {
    let Asker { sender, number } = asker;
    let seat = world.resource_mut::<Seats>().into_inner().of_sender(sender);
    let Some(seat) = seat.filter(|seat| number > seat.post.handled) else {
        return;
    };
    seat.post.handled = number;
    if blueprint.settings.persistent {
        world.resource_mut::<Notes>().riders.insert(sender.player);
    }

    let result = match (admit(world, blueprint, sender, request.topic(), true), request) {
        (Err(refusal), _) => Err(refusal),
        (Ok(()), Request::Transfer(id, handover)) => {
            return world.resource_mut::<Inbox>().transfers.push((asker, id, handover));
        }
        (Ok(()), Request::Send(sending)) => {
            pass_on(world, blueprint, sender, sending, true).map(|()| Default::default())
        }
        (Ok(()), Request::Call { topic, view_tick, bytes }) => {
            take_call(world, blueprint, sender, (topic, view_tick), bytes)
        }
    };
    answer(world, asker, result);
}

/// An unreliable message gets no answer, so its refusal is only counted.
pub(in crate::room) fn take_loose(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    sending: Sending,
) {
    if admit(world, blueprint, sender, Some(sending.topic), false)
        .and_then(|()| pass_on(world, blueprint, sender, sending, false))
        .is_err()
    {
        world.resource_mut::<Counters>().add("refused_requests", 1);
    }
}

/// The topic must have been admitted.
fn screen(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    Sending { topic, to, bytes }: Sending,
) -> Result<Bytes, Refusal> {
    let declared = blueprint.registry.topic(topic)?;
    check_value(world, sender, &declared.checked, &bytes, blueprint.caps[lane(Some(topic))].bytes)?;
    hooks::run(world, Point::Screen(topic), Occasion { to, ..Occasion::of(sender.player) }, bytes)
}

fn pass_on(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    sending: Sending,
    is_reliable: bool,
) -> Result<(), Refusal> {
    let (topic, declared) = (sending.topic, blueprint.registry.topic(sending.topic)?);
    declared.allows_sending(sending.to)?;
    let to = match sending.to {
        Address::Server => None,
        Address::All => Some(To::All),
        Address::Role(role) => Some(To::Role(role)),
        Address::Team(team) => Some(To::Team(team)),
        Address::Seeing(id) => find_known(world, sender, id).map(|_| Some(To::Seeing(id)))?,
        Address::Seat(id) => {
            // Watchers are not on the roster, and cannot be found by trying seats.
            let seat = world
                .resource::<Seats>()
                .get(id)
                .filter(|seat| !seat.is_watcher() || is_host(world, id));
            Some(To::Player(seat.ok_or(Refusal::Gone)?.player))
        }
    };
    let bytes = screen(world, blueprint, sender, sending)?;
    match to {
        Some(to) => {
            dispatch(world, &to, Envelope { topic, from: Some(sender.seat), bytes, is_reliable })
        }
        None => {
            (declared.announce)(world, sender.player, &bytes, Ok(&[]));
            world.flush();
            Ok(())
        }
    }
}

fn take_call(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    (topic, view_tick): (Topic, f64),
    bytes: Bytes,
) -> Result<(Bytes, References), Refusal> {
    let declared = blueprint.registry.topic(topic)?;
    declared.allows(Usage::CallToRoom)?;
    let _span = crate::room::logbook::about(world, sender.player);
    let bytes = screen(world, blueprint, sender, Sending { topic, to: Address::Server, bytes })?;
    // In this order, NaN becomes the present.
    let view_tick = view_tick.min(world.resource::<RoomInfo>().tick as f64).max(0.0);
    world.resource_mut::<Counters>().add("calls", 1);
    let reply = hooks::run(
        world,
        Point::Answer(topic),
        Occasion { view_tick, ..Occasion::of(sender.player) },
        bytes,
    )?;

    let references = declared
        .reply
        .as_ref()
        .map_or(Ok(Vec::new()), |checked| checked.inspect(&reply, limits::VALUE_BYTES));
    let references = references.inspect_err(|refusal| {
        faults::quarantine(
            world,
            &declared.checked.schema.name,
            format!("its reply was not sent: {refusal}"),
        )
    })?;
    Ok((reply, references))
}
