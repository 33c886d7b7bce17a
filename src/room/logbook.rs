//! The last things that have happened to a room's players, for an operator.

use std::{collections::VecDeque, time::Duration};

use bevy_ecs::prelude::*;

use super::{LeaveReason, RoomInfo, seats::Seated};
use crate::protocol::{NetId, PlayerId, Refusal, SeatId};

const KEPT: usize = 100;

#[derive(Clone, Debug)]
pub(crate) enum Incident {
    Joined(String),
    Dropped(Refusal),
    Resumed,
    Left(LeaveReason),
    /// A join, a request or a write.
    Refused(&'static str, Refusal),
    /// The entity has gone to that seat, or with none to the server.
    Took(NetId),
}

#[derive(Clone, Debug)]
pub(crate) struct LogEntry {
    pub tick: u64,
    pub time: Duration,
    pub seat: Option<SeatId>,
    pub incident: Incident,
}

#[derive(Resource, Default)]
pub(super) struct Logbook(pub VecDeque<LogEntry>);

pub(super) fn note(world: &mut World, seat: Option<SeatId>, incident: Incident) {
    tracing::debug!(seat = seat.map(|seat| seat.0), ?incident);
    let &RoomInfo { tick, now: time, .. } = world.resource();
    let Logbook(entries) = world.get_resource_or_init::<Logbook>().into_inner();
    entries.truncate(KEPT - 1);
    entries.push_front(LogEntry { tick, time, seat, incident });
}

/// Whatever the game logs meanwhile names the player.
pub(super) fn about(world: &World, player: Entity) -> tracing::span::EnteredSpan {
    tracing::info_span!(
        "player",
        seat = world.get(player).map(|Seated(seat)| seat.0),
        player = world.get(player).map(PlayerId::as_str)
    )
    .entered()
}
