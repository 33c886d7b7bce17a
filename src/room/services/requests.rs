//! A room's open requests: how each leaves, and how each gets exactly one answer.
//!
//! A write goes in its tick's commit, so it lands with the state that made it or not at all. The requests that are
//! open are part of that state, and are asked again when the room wakes.

use std::{collections::BTreeMap, mem, time::Duration};

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{RequestId, Served};
use crate::{
    protocol::{
        Leaderboard, PlayerId, Rating, Refusal, limits,
        save::Commit,
        service::{Answer, Datum, DatumSet, Rated, Request, RoundRecord, Scored},
    },
    room::{
        RoomInfo,
        mail::Outbox,
        save::{self, table::Keeping},
        seats::{Seats, announce},
    },
};

/// Which type the answer has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Kind {
    Datum,
    DatumSet,
    Scored,
    Leaderboard,
    Rating,
    Rated,
    History,
    Done,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Open {
    pub kind: Kind,
    pub name: String,
    pub player: Option<PlayerId>,
    /// What to ask when the room wakes.
    pub again: Request,
    #[serde(skip)]
    pub entity: Option<Entity>,
    #[serde(skip)]
    pub deadline: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Book {
    pub next: u64,
    /// All have one timeout, so the first is the next to run out.
    pub open: BTreeMap<u64, Open>,
    /// This tick's.
    #[serde(skip)]
    pub fresh: Vec<(u64, Request)>,
    /// What each commit carries until the store has answered it.
    #[serde(skip)]
    pub unlanded: BTreeMap<u64, Request>,
    /// Some of those have not been in a commit.
    #[serde(skip)]
    has_unsent: bool,
}

#[derive(Resource, Default)]
pub(in crate::room) struct Requests(pub(super) Box<Book>);

pub(super) fn declare(app: &mut App) {
    app.init_resource::<Requests>();
    // As JSON, so that a save need not hold the schema of every request.
    save::save_as(
        app,
        Keeping::Durable,
        |Requests(book), _| (book.next > 0).then(|| serde_json::to_string(book).ok()).flatten(),
        |json, _| serde_json::from_str(&json).map(Requests).ok(),
    );
}

pub(in crate::room) fn ask_again(world: &mut World) {
    let deadline = world.resource::<RoomInfo>().now + limits::ANSWER_TIMEOUT;
    let seated = world.resource::<Seats>().taken();
    let seated: BTreeMap<PlayerId, _> =
        seated.filter_map(|seat| Some((world.get(seat.player).cloned()?, seat.player))).collect();
    let Book { open, fresh, .. } = &mut *world.resource_mut::<Requests>().into_inner().0;
    for (number, open) in open.iter_mut().filter(|(_, open)| open.deadline.is_zero()) {
        (open.deadline, open.entity) =
            (deadline, open.player.as_ref().and_then(|id| seated.get(id).copied()));
        fresh.push((*number, open.again.clone()));
    }
}

/// Sends this tick's requests on their way. Returns whether any needs a commit.
pub(in crate::room) fn flush(world: &mut World) -> bool {
    if world.resource::<Requests>().0.fresh.is_empty() {
        return false;
    }
    let (book, mut reads) = (&mut world.resource_mut::<Requests>().into_inner().0, Vec::new());
    for (number, request) in mem::take(&mut book.fresh) {
        // No read may overtake a write, even one whose commit fails.
        book.has_unsent |= request.is_write() || !book.unlanded.is_empty();
        match book.has_unsent {
            true => drop(book.unlanded.insert(number, request)),
            false => reads.push((number, request)),
        }
    }
    let needs_commit = book.has_unsent;
    world.resource_mut::<Outbox>().reads = reads;
    needs_commit
}

pub(in crate::room) fn add_to(world: &mut World, commit: &mut Commit) {
    if !is_unlanded(world) {
        return;
    }
    let mut requests = world.resource_mut::<Requests>();
    let book = &mut requests.bypass_change_detection().0;
    commit.oldest_request = book
        .open
        .keys()
        .take(1)
        .chain(book.unlanded.keys().take(1))
        .copied()
        .min()
        .unwrap_or_default();
    // If a persistent room's commit fails, the room goes with it.
    let carried = if commit.follows.is_some() {
        mem::take(&mut book.unlanded)
    } else {
        book.unlanded.clone()
    };
    (commit.requests, book.has_unsent) = (carried.into_iter().collect(), false);
}

pub(in crate::room) fn is_unlanded(world: &World) -> bool {
    !world.resource::<Requests>().0.unlanded.is_empty()
}

pub(in crate::room) fn take_answer(world: &mut World, number: u64, answer: Answer) {
    world.resource_mut::<Requests>().0.unlanded.remove(&number);
    finish(world, number, answer);
}

/// A write that has timed out stays in the commits until it lands.
pub(in crate::room) fn fail_overdue(world: &mut World, now: Duration) {
    while let Some((&number, _)) = world
        .resource::<Requests>()
        .0
        .open
        .first_key_value()
        .filter(|(_, open)| open.deadline <= now)
    {
        finish(world, number, Err(Refusal::Timeout));
    }
}

pub(in crate::room) fn next_due(world: &World) -> Option<Duration> {
    world.resource::<Requests>().0.open.values().next().map(|open| open.deadline)
}

fn finish(world: &mut World, number: u64, answer: Answer) {
    fn tell<T: DeserializeOwned + Send + Sync + 'static>(
        world: &mut World,
        request: RequestId,
        open: Open,
        answer: Answer,
    ) {
        let result = answer.and_then(|json| {
            T::deserialize(json).map_err(|error| Refusal::SaveRefused(error.to_string()))
        });
        let player = open.entity.filter(|player| world.get::<PlayerId>(*player).is_some());
        announce(world, Served { request, player, name: open.name, result });
    }
    let Some(open) = world.resource_mut::<Requests>().0.open.remove(&number) else { return };
    let tell = match open.kind {
        Kind::Datum => tell::<Datum>,
        Kind::DatumSet => tell::<DatumSet>,
        Kind::Scored => tell::<Scored>,
        Kind::Leaderboard => tell::<Leaderboard>,
        Kind::Rating => tell::<Rating>,
        Kind::Rated => tell::<Rated>,
        Kind::History => tell::<Vec<RoundRecord>>,
        Kind::Done => |world: &mut World, request, open, answer: Answer| {
            tell::<()>(world, request, open, answer.map(|_| serde_json::Value::Null))
        },
    };
    tell(world, RequestId(number), open, answer);
}
