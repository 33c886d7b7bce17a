//! `Stage::Interest` and `Stage::Send`: encode once, copy many.
//!
//! A *round* is a tick in which frames go out. In each, `gather` copies the world's changes into
//! `records`, where values and tracks are encoded once, and `grid` turns them into bit masks. Then
//! for each viewer `select` finds what entered, left or changed with mask arithmetic, `pending`
//! keeps it until it is acknowledged, and `viewer` copies rows into frames as `pace` allows. `grants`
//! and `numbering` keep what a viewer may not see from showing in any of that.

mod gather;
mod grants;
mod grid;
mod large;
mod motion;
mod numbering;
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

use self::{
    gather::Gatherer,
    grants::Clearance,
    grid::Grid,
    records::{Changes, Records},
    select::Eyes,
    viewer::Workbench,
};
pub(super) use self::{
    recorder::{Recorder, Sight},
    viewer::Viewer,
};
use super::{
    Body, RoomInfo, ShowResults, Stage, Viewpoint, mail::Outbox, post, seats::Seats, stage,
};
use crate::protocol::{NetId, PlayerHost, Role, SeatId, Team, message::Item, registry::Kind};

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Gathering;

/// What was replicated as of the last round.
#[derive(Resource)]
pub(super) struct Delivery(Option<Box<State>>);

struct State {
    records: Records,
    grid: Grid,
    bench: Workbench,
    /// Values to send in the next round even if their bytes are the same.
    again: Vec<(NetId, Kind)>,
    has_results: bool,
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

    pub fn shows(&self, viewer: &Viewer, id: NetId) -> bool {
        viewer.sight.sees_id(&self.state().records, id)
    }

    pub fn has(&self, id: NetId) -> bool {
        self.state().records.slot_of_id(id).is_some()
    }

    /// Each entity with where it is and its values, the room's resources first.
    pub fn encoded(
        &self,
    ) -> impl Iterator<
        Item = (
            NetId,
            Option<Entity>,
            Option<bevy_math::Vec3>,
            impl Iterator<Item = (Kind, &[u8])>,
        ),
    > {
        let records = &self.state().records;
        (0..records.slots().end)
            .map(|slot| &records[slot])
            .filter(|record| record.id != NetId::NONE)
            .map(|record| {
                (
                    record.id,
                    record.entity,
                    record.anchor,
                    record
                        .values
                        .iter()
                        .filter_map(|value| Some((value.kind, value.bytes.as_deref()?))),
                )
            })
    }

    /// Of a value as it was last sent, or zero if that was before the tick `since`.
    pub fn size(&self, id: NetId, kind: Kind, since: u64) -> usize {
        let records = &self.state().records;
        records
            .slot_of_id(id)
            .filter(|_| records.tick >= since)
            .and_then(|slot| records[slot].value(kind)?.bytes.as_ref())
            .map_or(0, |bytes| bytes.len())
    }

    /// Each entity that had a value change in the last round, with the size of every value now.
    pub fn sizes(&self) -> impl Iterator<Item = (Entity, impl Fn(Kind) -> Option<usize>)> {
        let records = &self.state().records;
        records.touched.iter().map(|slot| &records[*slot]).filter_map(|record| {
            let size =
                |kind| Some(record.value(kind)?.bytes.as_ref().map_or(0, |bytes| bytes.len()));
            Some((
                record
                    .entity
                    .filter(|_| record.changes.intersects(Changes::VALUES | Changes::PRIVATE))?,
                size,
            ))
        })
    }
}

pub(super) fn plugin(app: &mut App) {
    let world = app.world_mut();
    let info = world.resource::<RoomInfo>();
    let (records, grid) = (Records::new(&info.blueprint, info.tick), Grid::new(info.settings()));
    world.insert_resource(Delivery(Some(
        State { records, grid, bench: Workbench::default(), again: Vec::new(), has_results: false }
            .into(),
    )));

    // Removals are kept for one tick only, so they are noted in every tick.
    let gather = |world: &mut World, mut gatherer: Local<Gatherer>| {
        gatherer.note_removals(world);
        if is_round(world.resource())
            && let Some(mut state) = world.resource_mut::<Delivery>().0.take()
        {
            gatherer.gather(world, &mut state);
            state.has_results = world.contains_resource::<ShowResults>();
            world.resource_mut::<Delivery>().0 = Some(state);
        }
    };
    stage::open_with(app, Stage::Interest, (gather, select_for_viewers).chain().in_set(Gathering));
    stage::open_with(app, Stage::Send, send_frames);
}

pub(super) fn is_round(info: &RoomInfo) -> bool {
    let (sends, ticks) =
        (u64::from(info.settings().sends_per_second()), u64::from(info.settings().tick_rate));
    info.tick % ticks * sends % ticks < sends
}

fn select_for_viewers(
    delivery: ResMut<Delivery>,
    mut seats: ResMut<Seats>,
    players: Query<(Option<&Body>, Option<&Viewpoint>, Option<&Team>, Option<&Role>)>,
    (info, host): (Res<RoomInfo>, Option<Res<PlayerHost>>),
    mut outbox: ResMut<Outbox>,
) {
    if !delivery.is_current(info.tick) {
        return;
    }
    let State { records, grid, bench, has_results, .. } = delivery.into_inner().state_mut();
    bench.begin_round(grid);
    let (host, has_pulses) = (host.map(|host| host.seat), info.blueprint.registry.pulse.is_some());
    for seat in seats.all.iter_mut().flatten() {
        let is_watcher = seat.is_watcher();
        let (Some(connection), Ok((body, viewpoint, team, role))) =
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
            clearance: Clearance {
                player: Some(seat.player),
                team: team.copied(),
                role: role.copied(),
                is_host: host == Some(seat.id),
                has_results: *has_results,
                is_total: false,
            },
            is_watcher,
            position: position.filter(|_| !is_watcher),
            body,
            own: records.slot_of_entity(seat.player),
        };
        connection.viewer.allow_for_commits(info.held.0);
        connection.viewer.serve(
            connection.link,
            &eyes,
            (seat.inputs.applied, has_pulses.then_some(seat.inputs.pulses_used() as u8)),
            (records, grid),
            bench,
            &mut outbox,
        );
    }
}

fn send_frames(
    mut delivery: ResMut<Delivery>,
    mut seats: ResMut<Seats>,
    info: Res<RoomInfo>,
    mut outbox: ResMut<Outbox>,
    mut commands: Commands,
) {
    if let Some(ending) = seats.closing.take_if(|_| delivery.is_current(info.tick)) {
        commands.queue(|world: &mut World| super::seats::close(world, ending));
    }
    let has_letters =
        delivery.is_current(info.tick) && post::deliver_all(&mut seats, &delivery, &mut outbox);
    let frames = &mut delivery.state_mut().bench.frames;
    let mut bytes = Bytes::copy_from_slice(&frames.bytes);
    frames.bytes.clear();
    outbox.items.extend(
        frames.lengths.drain(..).map(|(link, len)| (link, Item::Unreliable(bytes.split_to(len)))),
    );
    if has_letters {
        // What stands together for one link shares its datagrams.
        outbox.items.sort_by_key(|(link, _)| *link);
    }
}

/// Whether the entity was in that seat's view in the last round.
pub(super) fn sees(world: &World, seat: SeatId, id: NetId) -> bool {
    let connection = world.resource::<Seats>().get(seat).and_then(|seat| seat.connection.as_ref());
    connection.is_some_and(|connection| world.resource::<Delivery>().shows(&connection.viewer, id))
}

pub(super) fn send_again(world: &mut World, id: NetId, kind: Kind) {
    world.resource_mut::<Delivery>().state_mut().again.push((id, kind));
}
