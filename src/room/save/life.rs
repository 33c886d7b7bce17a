//! Waking, saving, warning and ending: what each tick owes the store.

use std::{mem, sync::Arc, time::Duration};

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
        Alarms, Fault, RoomInfo, faults, interest,
        mail::{Ending, Outbox, Report},
        post, seating,
        seats::{self, Class, Seats, announce},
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
    pub(crate) fn new(within: Duration) -> Self {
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
    /// Saves that the store has not answered.
    pub saving: u32,
    /// The last one failed, so the next is written even if nothing has changed.
    pub has_failed: bool,
    pub warning: Option<Duration>,
    pub is_stopping: bool,
    pub ending: Option<Ending>,
}

/// Runs before anything else in the first tick after a restore.
pub(in crate::room) fn wake(world: &mut World, woke: Woke) {
    seating::reopen(world);
    announce(world, woke);
}

pub(in crate::room) fn saved(world: &mut World, kind: SaveKind, result: Result<(), Refusal>) {
    let life = &mut world.resource_mut::<RoomInfo>().into_inner().life;
    (life.saving, life.has_failed) = (life.saving.saturating_sub(1), result.is_err());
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
    /// The room has been saved since it was warned, so the game's observers can do no harm.
    is_braced: bool,
    has_letters: bool,
}

impl Saver {
    pub fn new(world: &mut World, records: u64) -> Result<Self, String> {
        let (types, is_persistent) =
            (table::of(world), world.resource::<RoomInfo>().settings().persistent);
        let journal = is_persistent.then(|| Journal::new(world, &types, records)).transpose()?;
        Ok(Self {
            has_letters: !types.letters.is_empty(),
            types,
            journal,
            next_save: Duration::ZERO,
            may_differ: true,
            digest: None,
            is_first: true,
            is_braced: false,
        })
    }

    pub fn next_due(&self, world: &World) -> Option<Duration> {
        let RoomInfo { life, now, .. } = world.resource();
        let is_busy = life.warning.is_some() || life.is_stopping;
        let wanted =
            if life.is_asked || life.is_save_due { Duration::ZERO } else { self.next_save };
        [
            is_busy.then_some(Duration::ZERO),
            (self.may_differ || life.has_failed).then_some(wanted.max(*now + LOOK_AGAIN_AFTER)),
            characters::next_due(world),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Gives notice, and then stops.
    fn follow_orders(&mut self, world: &mut World) {
        let info = world.resource_mut::<RoomInfo>().into_inner();
        let is_round = interest::is_round(info);
        let life = &mut info.life;
        if life.warning.is_some() && !mem::replace(&mut self.is_braced, true) {
            (life.is_save_due, life.saving) = (true, 0);
        } else if let Some(within) = life.warning.take() {
            let mut stopping = Stopping::new(within);
            world.trigger_ref(&mut stopping);
            world.flush();
            let Some(notice) = stopping.notice.map(ToClient::Announcement) else { return };
            let links: Vec<_> = world
                .resource::<Seats>()
                .taken()
                .filter_map(|seat| Some(seat.connection.as_ref()?.link))
                .collect();
            links.into_iter().for_each(|link| world.resource_mut::<Outbox>().tell(link, &notice));
        } else if life.is_stopping && is_round && life.ending.is_none() {
            if world.resource::<Seats>().taken().any(|seat| seat.class == Class::Person) {
                world.resource_mut::<RoomInfo>().life.ending = Some(Ending::Stopped);
            } else {
                seats::close(world, Ending::Asleep(Refusal::ServerStopping));
            }
        }
    }

    /// An error fails the room.
    pub fn finish_tick(&mut self, world: &mut World) -> Result<Option<Commit>, String> {
        let life = &world.resource::<RoomInfo>().life;
        if life.warning.is_some() || life.is_stopping {
            self.follow_orders(world);
        }
        let ending = world.resource::<RoomInfo>().life.ending.clone();
        if let Some(Ending::Asleep(_) | Ending::Stopped) = ending {
            post::fail_all(world, &Refusal::ServerStopping);
            announce(world, FallingAsleep);
        }
        let mut commit = Commit::default();
        let mut is_awaited = self.has_letters && take_letters(world, &mut commit);
        if let Some(journal) = &mut self.journal {
            journal.look(world, &self.types)?;
            if let Some(mut characters) = world.get_resource_mut::<Characters>() {
                commit.characters = characters.changes.drain(..).collect::<Result<_, _>>()?;
                characters::ask(world);
            }
            commit.follows = Some(journal.records);
            commit.record = journal.take_record(
                world,
                &self.types,
                is_awaited || !commit.characters.is_empty(),
            )?;
            is_awaited = false;
        } else {
            is_awaited |= mem::take(&mut world.resource_mut::<Alarms>().0.has_changed);
        }
        // Nothing of a new epoch is heard before the store knows of it.
        let info = world.resource::<RoomInfo>();
        is_awaited |= ending.is_some()
            || (mem::take(&mut self.is_first) && (self.journal.is_some() || !info.is_new()));
        (commit.tick, commit.now, commit.is_awaited) =
            (info.tick, info.now, is_awaited || commit.record.is_some());

        if !matches!(ending, Some(Ending::Finished(_))) {
            commit.save = self.save_if_due(world, is_awaited)?;
        }
        if let Some(ending) = ending {
            commit.is_last = true;
            commit.then = match ending {
                Ending::Asleep(_) => Some(Then::Sleep(world.resource::<Alarms>().0.next_due())),
                Ending::Finished(_) => Some(Then::Delete),
                _ => None,
            };
            world.resource_mut::<Outbox>().reports.push(Report::Ended(ending));
        }
        Ok((commit.is_awaited || commit.save.is_some()).then_some(commit))
    }

    fn save_if_due(
        &mut self,
        world: &mut World,
        is_needed: bool,
    ) -> Result<Option<(SaveKind, Bytes)>, String> {
        let info = world.resource_mut::<RoomInfo>().into_inner();
        let (every, life) = (info.settings().time_between_saves(), &mut info.life);
        self.may_differ = true;
        if !is_needed
            && (life.saving > 0
                || !(life.is_asked || life.is_save_due || info.now >= self.next_save))
        {
            return Ok(None);
        }
        let kind = if mem::take(&mut life.is_asked) { SaveKind::Asked } else { SaveKind::Routine };
        let must_write = is_needed || kind == SaveKind::Asked || life.has_failed;
        (life.is_save_due, self.next_save, self.may_differ) = (false, info.now + every, false);

        let ((rows, columns), head) =
            (capture::rows(world, &self.types)?, capture::head(world, capture::all_timers(world)));
        let mut capacity = world.resource_mut::<Capacity>();
        capacity.state_bytes = rows.0.len();
        if let Some(setting) = capacity.excess() {
            let message =
                "the game's systems have taken the room past it; ask `Capacity` before adding"
                    .into();
            faults::report(world, Fault { kind: "over_capacity", source: setting.into(), message });
        }
        let digest = Some(
            blake3::Hasher::new()
                .update(&rows.0)
                .update(&codec::encode(&(&head.counters, &head.timers)))
                .finalize(),
        );
        if mem::replace(&mut self.digest, digest) == digest && !must_write {
            return Ok(None);
        }
        world.resource_mut::<RoomInfo>().life.saving += 1;
        self.journal.iter_mut().for_each(|journal| journal.described.fill(false));
        Ok(Some((kind, rows.finish(Some(&head), &self.types.describe(columns)))))
    }
}

/// Returns whether any were sent or read in this tick.
fn take_letters(world: &mut World, commit: &mut Commit) -> bool {
    let mut correspondence = world.resource_mut::<Correspondence>();
    (commit.letters, commit.read) = (mem::take(&mut correspondence.sent), correspondence.read);
    mem::take(&mut correspondence.has_news)
}
