//! Waking, saving, warning and ending: what each tick owes the store.

use std::{
    collections::VecDeque,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{
    Capacity, capture,
    characters::{self, Characters},
    journal::Journal,
    letters::Correspondence,
    table::{self, Types},
};
use crate::{
    protocol::{
        Refusal, codec,
        message::ToClient,
        save::{Commit, SaveKind, Then},
    },
    room::{
        Alarms, Door, Fault, RoomInfo, door, faults, interest, jobs,
        mail::{Ending, Outbox, Report},
        panic_text, post, replay, seating,
        seats::{self, Class, Seats, announce},
        services,
    },
};

/// An event-mode room is not woken to hear that a save has landed, so one that waits for that looks again.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// The room has been restored from the store, and is about to run its first tick. Players who were
/// connected have had `Dropped`.
#[derive(Event, Clone, Copy, Debug)]
pub struct Woke {
    /// Since the tick that it goes on from.
    pub slept: Duration,
    /// It did not end in order, so some play may have been undone.
    pub after_crash: bool,
}

/// The room is about to be saved and freed, because it is empty or the server is stopping.
#[derive(Event, Clone, Copy, Debug)]
pub struct FallingAsleep;

/// The server is going to stop. An observer may change or take the notice.
///
/// ```
/// # use heronry::prelude::*;
/// fn word_it(mut stopping: On<Stopping>) {
///     stopping.notice = Some("The tavern closes for a moment.".into());
/// }
/// ```
#[derive(Event, Clone, Debug)]
pub struct Stopping {
    /// How long matches have to finish. It is zero unless the server drains.
    pub within: Duration,
    /// What every client gets as `ClientEvent::Announcement`.
    pub notice: Option<String>,
}

impl Stopping {
    fn new(within: Duration) -> Self {
        let notice = match within.as_secs() {
            0 => "The server is restarting. You will be back in a moment.".into(),
            seconds => format!(
                "The server will restart within {}.",
                humantime_serde::re::humantime::format_duration(Duration::from_secs(seconds))
            ),
        };
        Self { within, notice: Some(notice) }
    }
}

/// The store has the save that `commands.save_room` asked for, or has failed.
#[derive(Event, Clone, Debug)]
pub struct RoomSaved {
    /// Whether it reached the disk.
    pub result: Result<(), Refusal>,
}

/// What the host and the game have asked of the room's life.
#[derive(Default)]
pub(in crate::room) struct Life {
    pub woke: Option<Woke>,
    pub is_asked: bool,
    pub is_save_due: bool,
    /// For each save that the store has not answered: how many letters the room had sent by then.
    saving: VecDeque<u64>,
    /// The last one failed, so the next is written even if nothing has changed.
    pub has_failed: bool,
    pub warning: Option<Duration>,
    pub is_stopping: bool,
    pub ending: Option<Ending>,
}

impl Life {
    pub fn new(woke: Option<Woke>) -> Self {
        Self { woke, ..Self::default() }
    }
}

/// Runs before anything else in the first tick after a restore.
pub(in crate::room) fn wake(world: &mut World, woke: Woke) {
    services::ask_again(world);
    jobs::abandon_all(world);
    seating::reopen(world);
    announce(world, woke);
}

pub(in crate::room) fn saved(world: &mut World, kind: SaveKind, result: Result<(), Refusal>) {
    let life = &mut world.resource_mut::<RoomInfo>().into_inner().life;
    life.has_failed = result.is_err();
    if let Some((sent, mut correspondence)) = life
        .saving
        .pop_front()
        .filter(|_| result.is_ok())
        .zip(world.get_resource_mut::<Correspondence>())
    {
        correspondence.landed(sent);
    }
    if kind == SaveKind::Asked {
        announce(world, RoomSaved { result });
    }
}

/// Closes each tick.
pub(in crate::room) struct Saver {
    types: Arc<Types>,
    journal: Option<Journal>,
    next_save: Duration,
    /// A tick has run since the last look at the whole room.
    may_differ: bool,
    digest: Option<blake3::Hash>,
    is_first: bool,
    /// The store has only just made the room.
    is_first_spell: bool,
    /// The room has been saved since it was warned, so the game's observers can do no harm.
    is_braced: bool,
    /// An ordinary room has held a tick back for a save that it has not made yet.
    is_owing: bool,
    /// As the host has it.
    door: Door,
    has_letters: bool,
    has_replay: bool,
    has_characters: bool,
}

impl Saver {
    pub fn new(world: &mut World, records: u64) -> Result<Self, String> {
        let (types, is_persistent) =
            (table::of(world), world.resource::<RoomInfo>().settings().persistent);
        let journal = is_persistent.then(|| Journal::new(world, &types, records)).transpose()?;
        Ok(Self {
            has_letters: !types.letters.is_empty(),
            has_characters: types.has_characters(),
            has_replay: world.resource::<RoomInfo>().settings().replay,
            types,
            journal,
            door: Door::default(),
            next_save: Duration::ZERO,
            may_differ: true,
            digest: None,
            is_first: true,
            is_first_spell: world.resource::<RoomInfo>().epoch == 1,
            is_braced: false,
            is_owing: false,
        })
    }

    pub fn next_due(&self, world: &World) -> Option<Duration> {
        let RoomInfo { life, now, .. } = world.resource();
        let is_busy = life.warning.is_some() || life.is_stopping;
        let wanted = if life.is_asked || life.is_save_due || self.is_owing {
            Duration::ZERO
        } else {
            self.next_save
        };
        [
            is_busy.then_some(Duration::ZERO),
            (self.may_differ || life.has_failed).then_some(wanted.max(*now + LOOK_AGAIN_AFTER)),
            characters::next_due(world),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Gives notice, and then stops. Returns whether the room must be saved now.
    fn follow_orders(&mut self, world: &mut World) -> Result<bool, Box<Outbox>> {
        let info = world.resource_mut::<RoomInfo>().into_inner();
        let (is_round, life) = (interest::is_round(info), &mut info.life);
        if life.warning.is_some() && !mem::replace(&mut self.is_braced, true) {
            return Ok(self.journal.is_none());
        } else if let Some(within) = life.warning.take() {
            give_notice(world, within)?;
        } else if life.is_stopping && is_round && life.ending.is_none() {
            if world.resource::<Seats>().taken().any(|seat| seat.class == Class::Person) {
                world.resource_mut::<RoomInfo>().life.ending = Some(Ending::Stopped);
            } else {
                seats::close(world, Ending::Asleep(Refusal::ServerStopping));
            }
        }
        Ok(false)
    }

    /// An error ends the room, and is all that leaves it from this tick.
    pub fn finish_tick(&mut self, world: &mut World) -> Result<Option<Commit>, Box<Outbox>> {
        let life = &world.resource::<RoomInfo>().life;
        let is_needed =
            (life.warning.is_some() || life.is_stopping) && self.follow_orders(world)?;
        self.commit(world, is_needed)
            .map_err(|cause| Outbox::ended(Ending::Failed(Refusal::RoomFailed(cause))).into())
    }

    fn commit(&mut self, world: &mut World, mut is_needed: bool) -> Result<Option<Commit>, String> {
        let ending = world.resource::<RoomInfo>().life.ending.clone();
        if let Some(Ending::Asleep(_) | Ending::Stopped) = ending {
            post::fail_all(world, &Refusal::ServerStopping);
            announce(world, FallingAsleep);
        }
        // Before the journal looks, since it may change which match is recorded.
        if self.has_replay {
            replay::flush(world, false);
        }

        let mut commit = Commit { is_last: ending.is_some(), ..Commit::default() };
        let has_mail =
            self.has_letters && mem::take(&mut world.resource_mut::<Correspondence>().has_news);
        let is_binding = has_mail | services::flush(world) | door::report(world, &mut self.door);
        match &mut self.journal {
            Some(journal) => {
                journal.look(world, &self.types)?;
                if self.has_characters {
                    commit.characters = world
                        .resource_mut::<Characters>()
                        .changes
                        .drain(..)
                        .collect::<Result<_, _>>()?;
                    characters::ask(world);
                }
                commit.follows = Some(journal.records);
                commit.record = journal.take_record(
                    world,
                    &self.types,
                    is_binding || !commit.characters.is_empty(),
                )?;
            }
            None => {
                self.is_owing |=
                    mem::take(&mut world.resource_mut::<Alarms>().0.has_changed) || is_binding
            }
        }
        // Nothing of a new epoch is heard before the store knows of it.
        let info = world.resource::<RoomInfo>();
        is_needed |= commit.is_last
            || (mem::take(&mut self.is_first) && (self.journal.is_some() || !info.is_new()));
        is_needed |= self.is_owing && info.life.saving.is_empty();
        (commit.tick, commit.now, commit.is_awaited) =
            (info.tick, info.now, is_needed || commit.record.is_some());
        self.is_owing &= !is_needed;
        if self.is_owing {
            world.resource_mut::<Outbox>().awaits_next_save = true;
        }

        commit.then = match &ending {
            Some(Ending::Finished(_)) => Some(Then::Delete),
            // Joins that never came must not fill the store.
            Some(Ending::Asleep(_))
                if self.is_first_spell
                    && !world.resource::<Seats>().has_had_people
                    && !self.has_business(world) =>
            {
                Some(Then::Delete)
            }
            Some(Ending::Asleep(_)) => Some(Then::Sleep(world.resource::<Alarms>().0.next_due())),
            _ => None,
        };
        if commit.then != Some(Then::Delete) {
            commit.save = self.save_if_due(world, is_needed)?;
        }
        if self.has_replay && commit.save.is_some() {
            replay::flush(world, true);
        }
        ending
            .into_iter()
            .for_each(|ending| world.resource_mut::<Outbox>().reports.push(Report::Ended(ending)));
        if !commit.is_awaited && commit.save.is_none() {
            return Ok(None);
        }
        services::add_to(world, &mut commit);
        let sent = if self.has_letters {
            world.resource_mut::<Correspondence>().add_to(&mut commit)
        } else {
            0
        };
        if commit.save.is_some() {
            world.resource_mut::<RoomInfo>().life.saving.push_back(sent);
        }
        Ok(Some(commit))
    }

    fn has_business(&self, world: &World) -> bool {
        (self.has_letters && world.resource::<Correspondence>().has_had_any())
            || self.door.closed_until.is_some()
            || world
                .resource::<RoomInfo>()
                .booking()
                .is_some_and(|booking| booking.rating.is_none())
    }

    fn save_if_due(
        &mut self,
        world: &mut World,
        is_needed: bool,
    ) -> Result<Option<(SaveKind, Bytes)>, String> {
        let RoomInfo { life, now, .. } = world.resource();
        if life.has_failed && services::is_unlanded(world) {
            self.next_save = self.next_save.min(*now + LOOK_AGAIN_AFTER);
        }
        let info = world.resource_mut::<RoomInfo>().into_inner();
        let (every, life) = (info.settings().time_between_saves(), &mut info.life);
        self.may_differ = true;
        let is_due = life.is_asked || life.is_save_due || info.now >= self.next_save;
        if !(is_needed || (is_due && life.saving.is_empty())) {
            return Ok(None);
        }
        let kind = if mem::take(&mut life.is_asked) { SaveKind::Asked } else { SaveKind::Routine };
        let must_write = is_needed || kind == SaveKind::Asked || life.has_failed;
        (life.is_save_due, self.next_save, self.may_differ) = (false, info.now + every, false);

        let (rows, columns) = capture::rows(world, &self.types)?;
        let mut capacity = world.resource_mut::<Capacity>();
        capacity.state_bytes = rows.0.len();
        if let Some(setting) = capacity.excess() {
            let message =
                "the game's systems have taken the room past it; ask `Capacity` before adding"
                    .into();
            faults::report(world, Fault { kind: "over_capacity", source: setting.into(), message });
        }
        let (head, records) = (
            capture::head(world, capture::all_timers(world)),
            self.journal.as_ref().map(|journal| journal.records),
        );
        let digest = Some(
            blake3::Hasher::new()
                .update(&rows.0)
                .update(&codec::encode(&(&head.counters, &head.timers, records)))
                .finalize(),
        );
        if mem::replace(&mut self.digest, digest) == digest && !must_write {
            return Ok(None);
        }
        self.journal.iter_mut().for_each(|journal| journal.described.fill(false));
        Ok(Some((kind, rows.finish(Some(&head), &self.types.describe_all(&columns)))))
    }
}

/// If an observer panics, the usual notice goes, and the room ends as it was saved a tick before.
fn give_notice(world: &mut World, within: Duration) -> Result<(), Box<Outbox>> {
    let links: Vec<_> = world.resource::<Seats>().links().collect();
    let tell = |outbox: &mut Outbox, Stopping { notice, .. }| {
        notice
            .map(ToClient::Announcement)
            .into_iter()
            .for_each(|notice| links.iter().for_each(|link| outbox.tell(*link, &notice)))
    };
    let mut stopping = Stopping::new(within);
    let worded = catch_unwind(AssertUnwindSafe(|| {
        world.trigger_ref(&mut stopping);
        world.flush();
    }));
    worded.map(|()| tell(&mut world.resource_mut(), stopping)).map_err(|panic| {
        let mut outbox = Outbox::ended(Ending::Stopped);
        outbox.counts.push(("system_errors", 1));
        outbox.reports.push(Report::Fault(Fault {
            kind: "system_errors",
            source: "an observer of `Stopping`".into(),
            message: panic_text(&*panic),
        }));
        tell(&mut outbox, Stopping::new(within));
        outbox.into()
    })
}
