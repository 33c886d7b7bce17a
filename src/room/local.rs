//! Seats for clients that run inside the room. Their traffic takes a player's path, less the network.

use std::any::Any;

use bevy_ecs::prelude::*;

use super::{
    RoomInfo,
    mail::{Arrival, Inbound, Outbox, Report, Sitting},
    receive::Inbox,
    seats::{self, Seats},
};
use crate::protocol::{LinkId, PlayerId, Refusal, SeatId, message::Item, registry::Registry};

/// The host counts its links up from one, and a room counts its own from here.
const FIRST_LINK: u64 = 1 << 63;

/// What the game has given its rooms to make such clients from.
pub(crate) fn cast(world: &World) -> (&std::sync::Arc<Registry>, &dyn Any) {
    let blueprint = &world.resource::<RoomInfo>().blueprint;
    (&blueprint.registry, &*blueprint.cast)
}

/// Seats the room's `nth` one, and gives its player.
pub(crate) fn seat(
    world: &mut World,
    nth: u64,
    name: String,
) -> Result<(SeatId, LinkId, Entity), Refusal> {
    let (settings, seats) = (world.resource::<RoomInfo>().settings(), world.resource::<Seats>());
    let mut numbers =
        (settings.first_npc_seat()..u16::MAX.into()).map(|number| SeatId(number as u16));
    let has_room =
        seats.taken().filter(|seat| !seat.is_watcher()).count() < settings.seats as usize;
    let (seat, link) = (
        numbers
            .find(|id| seats.get(*id).is_none())
            .filter(|_| has_room)
            .ok_or(Refusal::RoomFull)?,
        LinkId(FIRST_LINK + nth),
    );
    seats::arrive(
        world,
        Arrival {
            sitting: Sitting::new(seat, PlayerId(format!("npc:{nth}")), name, 0),
            link,
            returning: false,
        },
        None,
    );
    Ok((seat, link, world.resource::<Seats>().get(seat).ok_or(Refusal::SeatGone)?.player))
}

/// Gives a restored one its link, as the room's `nth`.
pub(crate) fn resume(world: &mut World, nth: u64, seat: SeatId) -> LinkId {
    let link = LinkId(FIRST_LINK + nth);
    seats::arrive(
        world,
        Arrival {
            sitting: Sitting::new(seat, PlayerId::new(""), String::new(), 0),
            link,
            returning: true,
        },
        None,
    );
    link
}

/// Takes what this tick has sent to them.
pub(crate) fn take_items(world: &mut World) -> Vec<(LinkId, Item)> {
    world.resource_mut::<Outbox>().items.extract_if(.., |(link, _)| link.0 >= FIRST_LINK).collect()
}

/// Hands in what one has sent, for the next tick.
pub(crate) fn post(
    world: &mut World,
    seat: SeatId,
    link: LinkId,
    items: impl Iterator<Item = Item>,
) {
    world.resource_mut::<Inbox>().inbound.extend(items.map(|item| Inbound::Link(seat, link, item)));
}

/// Tells the host how many seats it may not give to people.
pub(crate) fn reserve(world: &mut World, seats: u32) {
    world.resource_mut::<Outbox>().reports.push(Report::Reserved(seats));
}
