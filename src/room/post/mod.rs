//! Messages, calls and answers. Each is encoded once, and addressed when it is sent. It leaves in the
//! next round, after selection, so that it names nothing that its reader cannot see.

mod calls;
mod incoming;
mod postbox;

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bytes::Bytes;

use self::postbox::Letter;
pub(super) use self::{
    calls::{Question, ask, call, fail_all, fail_overdue, next_due, take_reply},
    incoming::{Asker, check_value, check_voice, take_loose, take_request},
    postbox::{Postbox, StoredPost, deliver, deliver_all, list},
};
use super::{
    Counters, Fault, RoomInfo, faults, interest,
    logbook::{self, Incident},
    replay,
    seats::{Seated, Seats},
};
use crate::protocol::{
    NetId, Payload, Refusal, Role, SeatId, Team, codec, limits,
    message::ToClient,
    post::Topic,
    replay::Event,
    schema::{Usage, short_name},
    shape::References,
};

/// Whom a room's message is for. A dropped player gets the reliable ones on resuming.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum To {
    /// Every player and watcher.
    All,
    /// One player or watcher.
    Player(Entity),
    /// These players or watchers.
    Players(Vec<Entity>),
    /// The players with this role.
    Role(Role),
    /// The players of this team.
    Team(Team),
    /// Those who see this entity after this tick, or who saw it if this tick despawns it.
    Seeing(NetId),
}

/// A message on its way.
struct Envelope {
    topic: Topic,
    from: Option<SeatId>,
    bytes: Bytes,
    is_reliable: bool,
}

pub(super) fn send<M: Payload>(world: &mut World, to: &To, message: &M, is_reliable: bool) {
    let registry = world.resource::<RoomInfo>().blueprint.registry.clone();
    let sent = registry.topic_of::<M>().and_then(|(topic, declared)| {
        declared.allows(Usage::MessageFromRoom)?;
        let bytes = codec::try_encode(message)?.into();
        dispatch(world, to, Envelope { topic, from: None, bytes, is_reliable })
    });
    if let Err(refusal) = sent {
        report_unsent::<M>(world, &refusal);
    }
}

fn report_unsent<M>(world: &mut World, refusal: &Refusal) {
    faults::report(
        world,
        Fault { kind: "unsent_messages", source: short_name::<M>(), message: refusal.to_string() },
    );
}

fn dispatch(
    world: &mut World,
    to: &To,
    Envelope { topic, from, bytes, is_reliable }: Envelope,
) -> Result<(), Refusal> {
    let most = if is_reliable { limits::VALUE_BYTES } else { limits::UNRELIABLE_BYTES };
    let references = world
        .resource::<RoomInfo>()
        .blueprint
        .registry
        .topic(topic)?
        .checked
        .inspect(&bytes, most)?;
    if world.resource::<RoomInfo>().settings().replay {
        replay::note_message(world, to, || {
            (Event { topic, from, bytes: bytes.clone() }, references.clone())
        });
    }
    let about = if let To::Seeing(id) = to { Some(*id) } else { None };
    let letter = Arc::new(Letter::new(
        ToClient::Message { topic, from, bytes },
        references,
        is_reliable,
        about,
    ));

    let all = || world.resource::<Seats>().taken();
    let seat_of = |player: &Entity| world.get(*player).map(|Seated(seat)| *seat);
    let readers: Vec<SeatId> = match to {
        To::All | To::Seeing(_) => all().map(|seat| seat.id).collect(),
        To::Player(player) => seat_of(player).into_iter().collect(),
        To::Players(players) => players.iter().filter_map(seat_of).collect(),
        To::Role(role) => {
            all().filter(|seat| world.get(seat.player) == Some(role)).map(|seat| seat.id).collect()
        }
        To::Team(team) => {
            all().filter(|seat| world.get(seat.player) == Some(team)).map(|seat| seat.id).collect()
        }
    };
    let saw: Vec<_> = about
        .iter()
        .flat_map(|id| readers.iter().map(|seat| interest::sees(world, *seat, *id)))
        .collect();
    let mut seats = world.resource_mut::<Seats>();
    for (index, seat) in readers.into_iter().enumerate().filter(|(_, seat)| Some(*seat) != from) {
        postbox::put(&mut seats, seat, letter.clone(), saw.get(index) == Some(&true));
    }
    world.resource_mut::<Counters>().add("messages", 1);
    Ok(())
}

/// Answers a request, on whichever link its seat has by then.
pub(super) fn answer(
    world: &mut World,
    asker: Asker,
    result: Result<(Bytes, References), Refusal>,
) {
    if let Err(why) = &result {
        logbook::note(world, Some(asker.sender.seat), Incident::Refused("request", why.clone()));
        world.resource_mut::<Counters>().add("refused_requests", 1);
    }
    let (result, references) = result.map_or_else(
        |refusal| (Err(refusal), Vec::new()),
        |(bytes, references)| (Ok(bytes), references),
    );
    let message =
        ToClient::Answer { number: asker.number, tick: world.resource::<RoomInfo>().tick, result };
    let mut seats = world.resource_mut::<Seats>();
    if seats.get(asker.sender.seat).is_some_and(|seat| seat.player == asker.sender.player) {
        postbox::put(
            &mut seats,
            asker.sender.seat,
            Letter::new(message, references, true, None).into(),
            false,
        );
    }
}
