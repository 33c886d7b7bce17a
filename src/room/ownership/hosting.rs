//! Elects the host of a player-hosted room.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;

use crate::{
    protocol::{LinkId, Offer, PlayerHost, SeatId, limits},
    room::{
        Counters, RoomInfo,
        seats::{Seat, Seats},
    },
};

pub(in crate::room) fn is_host(world: &World, seat: SeatId) -> bool {
    world.get_resource::<PlayerHost>().is_some_and(|host| host.seat == seat)
}

/// A host stays while it offers and is heard. A silent one stays too if nobody else can take over.
pub(super) fn elect(
    mut seats: ResMut<Seats>,
    info: Res<RoomInfo>,
    mut counters: ResMut<Counters>,
    mut elected: Local<Option<(SeatId, LinkId)>>,
    mut commands: Commands,
) {
    let offer = |seat: &Seat| {
        let connection =
            seat.connection.as_ref().filter(|connection| connection.offer != Offer::None)?;
        let is_heard = info.now.saturating_sub(connection.heard) < limits::HOST_SILENCE;
        Some((is_heard, connection.offer, connection.link))
    };
    let sitting =
        elected.and_then(|(seat, link)| offer(seats.get(seat)?).filter(|offer| offer.2 == link));
    if sitting.is_some_and(|(is_heard, ..)| is_heard) {
        return;
    }
    // Among equals, the oldest link has proved itself best.
    let rank = |seat: &Seat| {
        offer(seat)
            .filter(|offer| offer.0)
            .map(|(_, offer, link)| (!seat.is_watcher(), offer, Reverse(link), seat.id))
    };
    let best = seats.taken().filter_map(rank).max();
    match best {
        Some((_, _, Reverse(link), seat)) => {
            *elected = Some((seat, link));
            counters.add("elections", 1);
            // It begins once it has all that the last host wrote.
            if let Some(connection) = seats.get_mut(seat).and_then(|seat| seat.connection.as_mut())
            {
                connection.viewer.tell_when_settled(info.tick);
            }
            commands.insert_resource(PlayerHost { seat, since: info.tick });
        }
        None if sitting.is_none() && elected.take().is_some() => {
            commands.remove_resource::<PlayerHost>()
        }
        None => {}
    }
}
