//! `Stage::Interest` and `Stage::Send`: encode once, copy many.
//!
//! A *round* is a tick in which frames go out. In each, `gather` copies the world's changes into
//! `records`, where values and tracks are encoded once, and `grid` turns them into bit masks. Then
//! for each viewer `select` finds what entered, left or changed with mask arithmetic, `pending`
//! keeps it until it is acknowledged, and `viewer` copies rows into frames as `pace` allows.

mod gather;
mod grid;
mod large;
mod motion;
mod pace;
mod pending;
mod recorder;
mod records;
mod rows;
mod select;
mod viewer;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bytes::Bytes;

use self::{gather::Gatherer, grid::Grid, records::Records, select::Eyes, viewer::Workbench};
pub(super) use self::{recorder::Recorder, viewer::Viewer};
use super::{Body, RoomInfo, Stage, Team, Viewpoint, mail::Outbox, seats::Seats, stage};
use crate::protocol::{NetId, SeatId, frame::Widths, message::Item, registry::Kind};

/// What was replicated as of the last round.
#[derive(Resource)]
pub(super) struct Delivery(Option<Box<State>>);

struct State {
    records: Records,
    grid: Grid,
    bench: Workbench,
    /// Values to send in the next round even if their bytes are the same.
    again: Vec<(NetId, Kind)>,
}

impl Delivery {
    // It is out of its resource only while `gather` reads the world, which asks nothing of it.
    // Taking it is much cheaper than `resource_scope`, which moves an entity between archetypes.
    fn state(&self) -> &State {
        self.0.as_ref().expect("it is put back after gathering")
    }

    fn state_mut(&mut self) -> &mut State {
        self.0.as_mut().expect("it is put back after gathering")
    }

    /// Whether `tick` was a round.
    pub fn is_current(&self, tick: u64) -> bool {
        self.state().records.tick == tick
    }

    pub fn widths(&self) -> Widths {
        self.state().records.widths()
    }
}

pub(super) fn plugin(app: &mut App) {
    let world = app.world_mut();
    let info = world.resource::<RoomInfo>();
    let (records, grid) = (Records::new(&info.blueprint, info.tick), Grid::new(info.settings()));
    world.insert_resource(Delivery(Some(
        State { records, grid, bench: Workbench::default(), again: Vec::new() }.into(),
    )));

    // Removals are kept for one tick only, so they are noted in every tick.
    let gather = |world: &mut World, mut gatherer: Local<Gatherer>| {
        gatherer.note_removals(world);
        if is_round(world.resource())
            && let Some(mut state) = world.resource_mut::<Delivery>().0.take()
        {
            gatherer.gather(world, &mut state);
            world.resource_mut::<Delivery>().0 = Some(state);
        }
    };
    stage::open_with(app, Stage::Interest, (gather, select_for_viewers).chain());
    stage::open_with(app, Stage::Send, send_frames);
}

fn is_round(info: &RoomInfo) -> bool {
    let (sends, ticks) =
        (u64::from(info.settings().sends_per_second()), u64::from(info.settings().tick_rate));
    info.tick % ticks * sends % ticks < sends
}

fn select_for_viewers(
    delivery: ResMut<Delivery>,
    mut seats: ResMut<Seats>,
    players: Query<(Option<&Body>, Option<&Viewpoint>, Option<&Team>)>,
    info: Res<RoomInfo>,
    mut outbox: ResMut<Outbox>,
) {
    if !delivery.is_current(info.tick) {
        return;
    }
    let State { records, grid, bench, .. } = delivery.into_inner().state_mut();
    bench.begin_round(records, grid);
    for seat in seats.all.iter_mut().flatten() {
        let (Some(connection), Ok((body, viewpoint, team))) =
            (&mut seat.connection, players.get(seat.player))
        else {
            continue;
        };
        let body = body.and_then(|body| records.slot_of_entity(body.entity()));
        let position = match viewpoint {
            Some(Viewpoint::At(position)) => records.admit_position(*position),
            Some(Viewpoint::Follow(entity)) => {
                records.slot_of_entity(*entity).and_then(|slot| records[slot].anchor)
            }
            None => body.and_then(|slot| records[slot].anchor),
        };
        let eyes = Eyes {
            player: seat.player,
            team: team.copied(),
            position,
            body,
            own: records.slot_of_entity(seat.player),
        };
        connection.viewer.serve(
            connection.link,
            &eyes,
            seat.inputs.applied,
            (records, grid),
            bench,
            &mut outbox,
        );
    }
}

fn send_frames(mut delivery: ResMut<Delivery>, mut outbox: ResMut<Outbox>) {
    let frames = &mut delivery.state_mut().bench.frames;
    let mut bytes = Bytes::copy_from_slice(&frames.bytes);
    frames.bytes.clear();
    outbox.items.extend(
        frames.lengths.drain(..).map(|(link, len)| (link, Item::Unreliable(bytes.split_to(len)))),
    );
}

/// Whether the entity was in that seat's view in the last round.
pub(super) fn sees(world: &World, seat: SeatId, id: NetId) -> bool {
    let connection = world.resource::<Seats>().get(seat).and_then(|seat| seat.connection.as_ref());
    connection.is_some_and(|connection| {
        connection.viewer.sight.sees_id(&world.resource::<Delivery>().state().records, id)
    })
}

pub(super) fn send_again(world: &mut World, id: NetId, kind: Kind) {
    world.resource_mut::<Delivery>().state_mut().again.push((id, kind));
}
