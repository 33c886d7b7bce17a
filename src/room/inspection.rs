//! A copy of a room for the dashboard. It takes values as they are encoded already, and leaves decoding to the reader.

use std::{collections::VecDeque, time::Duration};

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::Transform;
use parking_lot::Mutex;
use serde::Serialize;
use smallvec::SmallVec;

use super::{
    Body, RoomInfo, Viewpoint,
    interest::Delivery,
    logbook::{LogEntry, Logbook},
    seats::{Class, Seat, Seats},
};
use crate::protocol::{NetId, PlayerId, Pose, SeatId, registry::Kind};

/// Of a larger room, the first so many are shown.
const ENTITIES: usize = 2_500;
const VALUE_BYTES: usize = 16 << 10;
const SHOTS: usize = 128;
/// A room counts as watched for this long after each look.
pub(crate) const WATCHED_FOR: Duration = Duration::from_secs(2);

pub(crate) struct Snapshot {
    pub tick: u64,
    pub entity_count: usize,
    /// Each with how many of the values are its own.
    pub entities: Vec<(NetId, Option<Pose>, usize)>,
    /// With the length of one that is too large to show.
    pub values: Vec<(Kind, Result<SmallVec<[u8; 16]>, usize>)>,
    pub players: Vec<Sitter>,
    pub shots: Vec<Shot>,
    pub log: Vec<LogEntry>,
}

#[derive(Serialize)]
pub(crate) struct Sitter {
    seat: SeatId,
    name: String,
    player: Option<PlayerId>,
    class: &'static str,
    /// Both are none with no link. The round trip is in whole ticks, and includes the waits for an input and a tick.
    round_trip_ms: Option<f64>,
    loss: Option<f32>,
    viewpoint: Option<Vec3>,
}

/// A ray in a rewound scene.
#[derive(Clone, Serialize)]
pub(crate) struct Shot {
    pub tick: u64,
    pub seat: Option<SeatId>,
    pub from: Vec3,
    pub to: Vec3,
    pub ticks_back: f64,
    /// The actor that it hit, and where that stood at the time.
    pub hit: Option<(NetId, Vec3)>,
}

/// A room has this once it has been looked at.
#[derive(Resource, Default)]
pub(super) struct Watched {
    pub until: Duration,
    shots: Mutex<VecDeque<Shot>>,
}

impl Watched {
    pub fn add(&self, shot: Shot) {
        let mut shots = self.shots.lock();
        shots.truncate(SHOTS - 1);
        shots.push_front(shot);
    }
}

fn sitter(world: &World, seat: &Seat) -> Sitter {
    let (viewer, step) = (
        seat.connection.as_ref().map(|connection| &connection.viewer),
        world.resource::<RoomInfo>().settings().step(),
    );
    let place = |entity| world.get::<Transform>(entity).map(|transform| transform.translation);
    Sitter {
        seat: seat.id,
        name: seat.name.clone(),
        player: world.get(seat.player).cloned(),
        class: match seat.class {
            Class::Person => "person",
            Class::Watcher => "watcher",
            Class::Npc => "npc",
            Class::Agent => "agent",
        },
        round_trip_ms: viewer
            .map(|viewer| (viewer.least_trip() as f64 * step.as_secs_f64() * 1e3).round()),
        loss: viewer.map(|viewer| viewer.loss()),
        viewpoint: match world.get(seat.player) {
            Some(Viewpoint::At(position)) => Some(*position),
            Some(Viewpoint::Follow(entity)) => place(*entity),
            None => world.get(seat.player).map(Body::entity).and_then(place),
        },
    }
}

pub(crate) fn snapshot(world: &mut World) -> Snapshot {
    let info = world.resource::<RoomInfo>();
    let (tick, now, oldest) =
        (info.tick, info.now, info.tick.saturating_sub(info.settings().ticks_in(WATCHED_FOR)));
    let mut watched = world.get_resource_or_init::<Watched>();
    watched.until = now + WATCHED_FOR;
    let shots =
        watched.shots.get_mut().iter().take_while(|shot| shot.tick >= oldest).cloned().collect();
    let (mut all, mut entities, mut values) =
        (world.resource::<Delivery>().encoded(), Vec::new(), Vec::new());
    for (id, entity, anchor, own) in all.by_ref().take(ENTITIES) {
        let before = values.len();
        values.extend(own.map(|(kind, bytes)| {
            (kind, if bytes.len() > VALUE_BYTES { Err(bytes.len()) } else { Ok(bytes.into()) })
        }));
        let rotation = entity
            .and_then(|entity| world.get::<Transform>(entity))
            .map(|transform| transform.rotation);
        entities.push((
            id,
            anchor.zip(rotation).map(|(position, rotation)| Pose { position, rotation }),
            values.len() - before,
        ));
    }
    Snapshot {
        tick,
        entity_count: entities.len() + all.count() - 1,
        entities,
        values,
        players: world
            .resource::<Seats>()
            .taken()
            .take(ENTITIES)
            .map(|seat| sitter(world, seat))
            .collect(),
        shots,
        log: world
            .get_resource::<Logbook>()
            .into_iter()
            .flat_map(|log| log.0.iter().cloned())
            .collect(),
    }
}
