//! A whole match, handed to the store every few seconds and with every save.
//!
//! Which match it is, is saved with the room. So a restored room goes on from its own tick: the store forgets
//! anything later, and ends the recording if it has less.

use std::{sync::Arc, time::Duration};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ReplaySaved, Studio, header, layout, warn};
use crate::{
    protocol::{
        Refusal, ReplayId,
        replay::{ReplayKind, Segment},
        save::Footage,
        schema,
    },
    room::{
        RoomInfo, interest,
        mail::{Ending, Outbox},
        seats::announce,
    },
};

const FLUSH_EVERY: Duration = Duration::from_secs(4);

#[derive(Resource, Default, Serialize, Deserialize)]
pub(super) struct Match(pub Option<Recording>);

#[derive(Serialize, Deserialize)]
pub(super) struct Recording {
    pub id: u128,
    pub is_shared: bool,
    /// A hash. One file cannot go on with other types.
    pub layout: String,
    pub progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Progress {
    New,
    /// The store has been told of it.
    Stored,
    /// No more of it is recorded, but it is still not over.
    Cut,
}

/// What the store does not have yet.
pub(super) struct Tape {
    id: ReplayId,
    /// The last tick that it has been sent, and when.
    sent: (u64, Duration),
    closed: Vec<Arc<Segment>>,
    has_changed: bool,
    /// It is over, and waits for the round that records its last tick.
    is_ending: bool,
    is_cut: bool,
    is_shared: bool,
}

impl Tape {
    pub fn note_change(&mut self, closed: Option<Arc<Segment>>) {
        self.closed.extend(closed.filter(|_| !self.is_cut));
        self.has_changed = !self.is_cut;
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.is_ending
            .then_some(Duration::ZERO)
            .or(self.has_changed.then_some(self.sent.1 + FLUSH_EVERY))
    }
}

/// Hands the footage over, and starts a new tape unless the match is over.
fn send(world: &mut World, footage: Footage) {
    let Footage { id, until, is_cut, is_shared, is_over, .. } = footage;
    let tape = Tape {
        id,
        sent: (until, world.resource::<RoomInfo>().now),
        closed: Vec::new(),
        has_changed: false,
        is_ending: false,
        is_cut,
        is_shared,
    };
    world.resource_mut::<Studio>().tape = (!is_over).then(|| tape.into());
    world
        .resource_mut::<Outbox>()
        .footage
        .extend((!is_cut || is_over || is_shared).then_some(footage));
}

fn newest(world: &World) -> Option<Arc<Segment>> {
    world.resource::<Studio>().ring.as_ref()?.newest().cloned()
}

/// Ends each tick. `is_saving` says that the room is saved as it now stands.
pub(in crate::room) fn flush(world: &mut World, is_saving: bool) {
    let (info, Match(recording)) = (world.resource::<RoomInfo>(), world.resource());
    let is_finished = matches!(info.life.ending, Some(Ending::Finished(_)));
    let Some(tape) = &world.resource::<Studio>().tape else { return begin(world, is_finished) };
    let current = recording.as_ref().filter(|recording| recording.id == tape.id.0);
    let (is_replaced, is_shared) =
        (current.is_none(), current.is_some_and(|recording| recording.is_shared));
    if is_replaced && !is_saving && !is_finished && !interest::is_round(info) {
        return world
            .resource_mut::<Studio>()
            .tape
            .iter_mut()
            .for_each(|tape| tape.is_ending = true);
    }
    let is_due = (is_saving && tape.sent.0 < info.tick)
        || tape.next_due().is_some_and(|due| due <= info.now)
        || is_shared != tape.is_shared;
    if is_due || is_replaced || is_finished {
        let segments =
            tape.closed.iter().cloned().chain(newest(world).filter(|_| tape.has_changed)).collect();
        let (is_over, is_cut) = (is_replaced || is_finished, tape.is_cut);
        send(
            world,
            Footage {
                id: tape.id,
                header: None,
                after: tape.sent.0,
                until: info.tick,
                segments,
                is_shared,
                is_over,
                is_cut,
            },
        );
    }
    if is_replaced {
        begin(world, is_finished);
    }
}

/// Starts on the room's match, if it has one. That is new, or has been restored with the room.
fn begin(world: &mut World, is_over: bool) {
    let Match(Some(Recording { id, is_shared, progress, layout: began_with })) = world.resource()
    else {
        return;
    };
    // There is nothing to show before the next round.
    let is_ready =
        world.resource::<Studio>().ring.as_ref().is_some_and(|ring| !ring.wants_keyframe);
    let Some(segment) = newest(world).filter(|_| is_ready) else { return };
    let (info, id) = (world.resource::<RoomInfo>(), ReplayId(*id));
    let has_changed_build =
        *progress == Progress::Stored && *began_with != schema::hash(&layout(info));
    let (header, after) = match progress {
        Progress::New => (Some(header(info, id, ReplayKind::Match, info.tick)), 0),
        _ => (None, info.restored_tick),
    };
    let is_cut = has_changed_build || *progress == Progress::Cut;
    send(
        world,
        Footage {
            id,
            header,
            after,
            until: info.tick,
            segments: vec![segment],
            is_shared: *is_shared,
            is_over,
            is_cut,
        },
    );
    world.resource_mut::<Match>().0.iter_mut().for_each(|recording| {
        recording.progress = if is_cut { Progress::Cut } else { Progress::Stored }
    });
    if has_changed_build {
        warn(
            world,
            "a match",
            "its recording has ended early, because this build has other types or settings",
        );
        give_up(world);
    }
}

/// Ends the recording early, and tells the game.
pub(super) fn give_up(world: &mut World) {
    if let Match(Some(Recording { id, .. })) = *world.resource() {
        take_outcome(world, ReplayId(id), Err(Refusal::NotRecording));
    }
}

/// Records no more of the match.
fn cut(world: &mut World) {
    world
        .resource_mut::<Match>()
        .0
        .iter_mut()
        .for_each(|recording| recording.progress = Progress::Cut);
    world
        .resource_mut::<Studio>()
        .tape
        .iter_mut()
        .for_each(|tape| (tape.is_cut, tape.has_changed, tape.closed) = (true, false, Vec::new()));
}

/// The store has all that it will have of a clip or a match.
pub(in crate::room) fn take_outcome(world: &mut World, id: ReplayId, result: Result<(), Refusal>) {
    if world.resource::<Match>().0.as_ref().is_some_and(|recording| recording.id == id.0) {
        cut(world);
    }
    announce(world, ReplaySaved { id, result });
}
