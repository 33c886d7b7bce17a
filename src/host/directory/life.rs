//! Waking rooms, putting them to sleep, giving failed ones time, and stopping them all.

use std::{mem, time::Duration};

use rand::RngExt;

use super::{
    Action, Applicant, Caller, Chore, Directory, Entry, Phase, Purpose, Relocation, RoomId,
    screening::Wish, seating::Seating,
};
use crate::{
    protocol::{Refusal, limits},
    room::{
        Door, RoomPlan,
        mail::{Ending, Inbound, Outbox},
    },
    store::{Done, Making, Opened, Order, Outcome, RoomKey},
};

const SWEEP_EVERY: Duration = Duration::from_secs(60);
const WAKES_AT_ONCE: u32 = 1_024;
/// For a store that has failed, or a limit that is reached.
pub(super) const TRY_AGAIN_AFTER: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
/// Well within the time for which a client tries to resume.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(8);

/// A room that has failed. If the refusal may pass, it wakes by itself when its time is up.
pub(super) struct Setback {
    why: Refusal,
    until: Duration,
    failures: u32,
    panics: u32,
    is_waiting: bool,
}

pub(super) fn silent() -> Refusal {
    Refusal::StoreFailed("it does not answer".into())
}

/// What has waited for a room's next phase.
struct Waiting {
    key: RoomKey,
    applicants: Vec<Applicant>,
    chores: Vec<(Caller, Chore, Duration)>,
    relocations: Vec<Relocation>,
}

impl Waiting {
    fn of(Entry { key, applicants, chores, relocations, .. }: &mut Entry) -> Self {
        Self {
            key: key.clone(),
            applicants: mem::take(applicants),
            chores: mem::take(chores),
            relocations: mem::take(relocations),
        }
    }
}

pub(super) struct Shutdown {
    drain_until: Duration,
    is_stopping: bool,
    unsaved: Vec<RoomKey>,
}

impl Directory {
    /// Has the store make or load the room, unless it is here already.
    pub(super) fn open(
        &mut self,
        key: RoomKey,
        making: Option<Making>,
        now: Duration,
    ) -> Result<RoomId, Refusal> {
        if let Some(room) = self.by_name.get(&key) {
            return Ok(*room);
        }
        let is_stopping = self.is_stopping();
        let game = self.games.get_mut(&key.game).ok_or(Refusal::NoSuchRoom)?;
        match self.setbacks.get_mut(&key) {
            _ if is_stopping => return Err(Refusal::ServerStopping),
            Some(setback) if now < setback.until => return Err(setback.why.clone()),
            _ if self.rooms.len() >= self.quotas.limits.rooms as usize => {
                return Err(Refusal::ServerBusy("rooms".into()));
            }
            _ if game.blueprint.settings.awake_rooms.is_some_and(|most| game.awake >= most) => {
                return Err(Refusal::ServerBusy("awake_rooms".into()));
            }
            setback => setback.into_iter().for_each(|setback| setback.is_waiting = false),
        }
        (self.last_id, game.awake) = (self.last_id + 1, game.awake + 1);
        let (id, blueprint) = (RoomId(self.last_id), game.blueprint.clone());
        let is_persistent = blueprint.settings.persistent;
        let (door, applicants, chores, relocations, visitors, outflow) = Default::default();
        let entry = Entry {
            key: key.clone(),
            options: making
                .as_ref()
                .and_then(|making| serde_json::from_str(&making.options).ok())
                .unwrap_or_default(),
            seating: Seating::new(&blueprint.settings, now),
            blueprint,
            epoch: 0,
            phase: Phase::Opening(now),
            is_pooled: making.as_ref().is_some_and(|making| making.is_pooled),
            door,
            booking: making.as_ref().and_then(|making| making.booking.clone()),
            applicants,
            chores,
            relocations,
            visitors,
            outflow,
            last_letter: 0,
            recording: 0,
        };
        self.by_name.insert(key.clone(), id);
        self.rooms.insert(id, entry);
        self.order(Purpose::Open(id), Order::Open { key, making, is_persistent, now });
        Ok(id)
    }

    pub(super) fn opened(&mut self, room: RoomId, outcome: Outcome, now: Duration) {
        // It may turn out to belong to another pool.
        self.set_phase(room, Phase::Closing);
        let is_stopping = self.is_stopping();
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let Opened { epoch, options, is_pooled, booking, stored, warning } = match outcome {
            _ if is_stopping => return self.remove(room, now),
            Ok(Done::Opened(opened)) => *opened,
            other => {
                return self.fail_to_open(room, other.err().unwrap_or(Refusal::NoSuchRoom), now);
            }
        };
        (entry.epoch, entry.is_pooled, entry.booking) = (epoch, is_pooled, booking.clone());
        let is_public = is_pooled
            || entry.blueprint.settings.standing_rooms().any(|name| name == entry.key.name);
        let (key, blueprint) = (entry.key.clone(), entry.blueprint.clone());
        warning.into_iter().for_each(|warning| self.fault(key.clone(), "damaged_saves", warning));
        match stored.and_then(|stored| blueprint.plan_stored(key.name, &options, epoch, stored)) {
            Ok(plan) => self.start(room, RoomPlan { booking, is_public, ..plan }, now),
            Err(cause) => self.take_outbox(room, Outbox::ended(Ending::Unloadable(cause)), now),
        }
    }

    fn start(&mut self, room: RoomId, plan: RoomPlan, now: Duration) {
        let is_new = plan.stored.history.is_empty();
        let last_letter = plan.stored.mail.last().map_or(0, |letter| letter.number);
        self.rooms.entry(room).and_modify(|entry| {
            (entry.options, entry.last_letter) = (plan.options.clone(), last_letter)
        });
        self.actions
            .push_back(Action::Start(room, RoomPlan { seed: self.rng.random(), ..plan }.into()));
        if is_new { self.run(room, now) } else { self.set_phase(room, Phase::Waking) }
    }

    /// The room takes joins from now on.
    pub(super) fn run(&mut self, room: RoomId, now: Duration) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let waiting = Waiting::of(entry);
        entry.seating.empty_since = now;
        self.set_phase(room, Phase::Running);
        self.try_again(waiting, now);
    }

    fn try_again(
        &mut self,
        Waiting { key, applicants, chores, relocations }: Waiting,
        now: Duration,
    ) {
        chores
            .into_iter()
            .for_each(|(caller, chore, _)| self.do_chore(caller, key.clone(), chore, now));
        relocations.into_iter().for_each(|relocation| self.relocate(relocation, now));
        applicants.into_iter().for_each(|applicant| self.place(applicant, now));
    }

    pub(super) fn set_phase(&mut self, room: RoomId, phase: Phase) {
        self.rooms.entry(room).and_modify(|entry| entry.phase = phase);
        self.file_in_pool(room);
    }

    fn fail_to_open(&mut self, room: RoomId, why: Refusal, now: Duration) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let (key, relocations) = (entry.key.clone(), mem::take(&mut entry.relocations));
        let bookings =
            entry.chores.extract_if(.., |(_, chore, _)| matches!(chore, Chore::ReportBooking));
        self.actions.extend(bookings.map(|(caller, ..)| Action::Reply(caller, Err(why.clone()))));
        // Its code may be what was wrong, so the next try has another.
        entry
            .applicants
            .iter_mut()
            .filter(|applicant| matches!(applicant.wish, Wish::Private))
            .for_each(|applicant| applicant.room = None);
        // Only the first asked for this. The others may be allowed more.
        let count = match why {
            Refusal::StoreFailed(_) => entry.applicants.len(),
            Refusal::RoomExists => 0,
            _ => entry.applicants.len().min(1),
        };
        self.actions
            .extend(entry.applicants.drain(..count).map(|applicant| applicant.refusal(&why)));
        relocations
            .into_iter()
            .for_each(|relocation| self.end_relocation(relocation, Err(why.clone())));
        if let Refusal::StoreFailed(cause) = &why {
            self.fault(key.clone(), "store_failures", format!("the room cannot wake: {cause}"));
            // The store may have marked it awake all the same, so it must be woken.
            if self.setbacks.len() < self.quotas.limits.rooms as usize
                || self.setbacks.contains_key(&key)
            {
                self.set_back(key, why, now);
            }
        }
        self.remove(room, now);
    }

    /// Takes a room off the lists. Whoever waited for it tries again.
    pub(super) fn remove(&mut self, room: RoomId, now: Duration) {
        self.set_phase(room, Phase::Closing);
        self.set_door(room, Door::default());
        let seats = self.rooms.get(&room).into_iter().flat_map(|entry| entry.seating.seats.keys());
        seats
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|seat| self.free_seat(room, seat, now));
        let Some(mut entry) = self.rooms.remove(&room) else { return };
        self.by_name.remove(&entry.key);
        self.games.entry(entry.key.game.clone()).and_modify(|game| game.awake -= 1);
        self.actions.push_back(Action::Forget(room));
        entry.visitors.iter().for_each(|caller| self.reply(*caller, Err(Refusal::SeatGone)));
        self.try_again(Waiting::of(&mut entry), now);
    }

    /// Keeps a room from waking for a while. Gives what its players are told.
    pub(super) fn set_back(&mut self, key: RoomKey, why: Refusal, now: Duration) -> Refusal {
        let (failures, panics) =
            self.setbacks.get(&key).map_or((0, 0), |last| (last.failures, last.panics));
        let is_panic = matches!(why, Refusal::RoomFailed(_) | Refusal::RoomStuck);
        let until = now + LONGEST_BACK_OFF.min(FIRST_BACK_OFF * (1 << failures.min(8)));
        let (why, until) = match why {
            _ if is_panic && panics >= limits::PANICS => {
                self.fault(key.clone(), "halted_rooms", "it fails too often, and stays down until `rooms wake`, a restore, a reset or a restart".into());
                (why, Duration::MAX)
            }
            _ if is_panic => (Refusal::RoomRestoring, until),
            why => (why, until),
        };
        self.setbacks.insert(
            key,
            Setback {
                is_waiting: why.is_passing(),
                why: why.clone(),
                until,
                failures: failures + 1,
                panics: panics + u32::from(is_panic),
            },
        );
        why
    }

    /// An operator wants the room tried again.
    pub(super) fn forgive(&mut self, key: &RoomKey) {
        if let Some(setback) = self.setbacks.get_mut(key) {
            *setback = Setback {
                why: Refusal::RoomRestoring,
                until: Duration::ZERO,
                failures: 0,
                panics: 0,
                is_waiting: true,
            };
        }
    }

    pub(super) fn why_down(&self, key: &RoomKey) -> Option<Refusal> {
        self.setbacks
            .get(key)
            .filter(|setback| setback.failures > 0)
            .map(|setback| setback.why.clone())
    }

    /// Whether only an operator or a new build can bring the room back.
    pub(super) fn is_halted(&self, key: &RoomKey) -> bool {
        self.why_down(key).is_some_and(|why| !why.is_passing())
    }

    pub(super) fn wake_at(&mut self, game: &str, time: Duration) {
        self.games
            .get_mut(game)
            .into_iter()
            .for_each(|game| game.next_wake = game.next_wake.min(time));
    }

    pub(super) fn wake_due(&mut self, game: &str, outcome: Outcome, now: Duration) {
        let Ok(Done::Due(names, next)) = outcome else {
            return self.wake_at(game, now + TRY_AGAIN_AFTER);
        };
        next.into_iter().for_each(|next| self.wake_at(game, next));
        for key in names.into_iter().map(|name| RoomKey { game: game.into(), name }) {
            if self.open(key, None, now).is_err() {
                self.wake_at(game, now + TRY_AGAIN_AFTER);
            }
        }
    }

    /// Until when [`Self::keep_house`] has nothing to do, unless something is asked of the directory.
    pub fn idle_until(&self) -> Duration {
        let is_idle = self.rooms.is_empty()
            && self.tickets.is_empty()
            && self.setbacks.values().all(|setback| !setback.is_waiting)
            && self.vetting.is_empty()
            && self.queued() == 0
            && self.quotas.is_idle();
        self.games
            .values()
            .map(|game| game.next_wake)
            .chain(self.deliveries.as_ref().map(|deliveries| deliveries.next))
            .fold(if is_idle { self.next_sweep } else { Duration::ZERO }, Duration::min)
    }

    /// Does whatever has fallen due. Call it several times a second.
    pub fn keep_house(&mut self, now: Duration) {
        self.expire_tickets(now);
        self.give_up_vetting(now);
        self.make_matches(now);
        self.forget_paces(now);
        self.ask_for_deliveries(now);
        self.quotas.sweep(now.as_secs_f64());
        let is_over = |entry: &Entry| {
            entry.seating.is_empty()
                && now >= entry.seating.empty_since + entry.blueprint.settings.empty_timeout
        };
        for room in
            self.rooms().filter(|(_, entry)| is_over(entry)).map(|(id, _)| id).collect::<Vec<_>>()
        {
            self.close(room, Ending::Asleep(Refusal::RoomClosed("it stood empty".into())));
        }
        let is_overdue = |entry: &Entry| matches!(entry.phase, Phase::Opening(since) if now >= since + limits::STORE_PATIENCE);
        for room in self
            .rooms
            .iter()
            .filter(|(_, entry)| is_overdue(entry))
            .map(|(id, _)| *id)
            .collect::<Vec<_>>()
        {
            self.fail_to_open(room, silent(), now);
        }
        self.watch_commits(now);
        mem::take(&mut self.unchecked).into_iter().for_each(|room| self.recheck(room, now));
        mem::take(&mut self.unfetched).into_iter().for_each(|key| self.fetch_mail(key, now));
        for entry in self.rooms.values_mut().filter(|entry| entry.phase == Phase::Closing) {
            let overdue = entry
                .applicants
                .extract_if(.., |applicant| now >= applicant.since + limits::STORE_PATIENCE);
            self.actions.extend(overdue.map(|applicant| applicant.refusal(&silent())));
            let overdue =
                entry.chores.extract_if(.., |(.., since)| now >= *since + limits::STORE_PATIENCE);
            self.actions.extend(overdue.map(|(caller, ..)| Action::Reply(caller, Err(silent()))));
        }

        self.setbacks.retain(|_, setback| {
            setback.is_waiting || now < setback.until.saturating_add(limits::PANIC_MEMORY)
        });
        for key in self
            .setbacks
            .iter()
            .filter(|(_, setback)| setback.is_waiting && now >= setback.until)
            .map(|(key, _)| key.clone())
            .collect::<Vec<_>>()
        {
            self.open(key, None, now).ok();
        }
        if self.shutdown.is_some() {
            return self.drain(now);
        }
        let due = self.games.iter_mut().filter(|(_, game)| game.next_wake <= now);
        let due: Vec<_> = due
            .map(|(name, game)| {
                game.next_wake = Duration::MAX;
                name.clone()
            })
            .collect();
        for game in due {
            self.order(Purpose::Due(game.clone()), Order::Due { game, now, most: WAKES_AT_ONCE });
        }
        if now >= self.next_sweep {
            self.sweep(now);
        }
    }

    fn sweep(&mut self, now: Duration) {
        self.next_sweep = now + SWEEP_EVERY;
        mem::take(&mut self.unclosed).into_iter().for_each(|id| self.close_match(id, now));
        // In case the answer to a commit was lost.
        self.games
            .values_mut()
            .for_each(|game| game.next_wake = game.next_wake.min(self.next_sweep));
        let expired = self.games.iter().filter_map(|(name, game)| {
            Some(Order::Expire {
                game: name.clone(),
                slept_by: now.checked_sub(game.blueprint.settings.kept_for()?)?,
                spares_worlds: game.blueprint.settings.retention.is_none(),
            })
        });
        for order in expired
            .chain([
                Order::Evict(self.quotas.limits.keep()),
                Order::SweepReplays(now),
                Order::SweepServices(now),
            ])
            .collect::<Vec<_>>()
        {
            self.order(Purpose::Sweep, order);
        }
    }

    pub(super) fn close(&mut self, room: RoomId, ending: Ending) {
        self.set_phase(room, Phase::Closing);
        self.post(room, Inbound::Close(ending));
    }

    /// Takes no more joins, gives notice, and lets matches go on for up to `drain`. A second call can only
    /// shorten that.
    pub fn stop(&mut self, drain: Duration, now: Duration) {
        let drain_until = now + drain;
        match &mut self.shutdown {
            Some(shutdown) => shutdown.drain_until = shutdown.drain_until.min(drain_until),
            None => {
                self.shutdown =
                    Some(Shutdown { drain_until, is_stopping: false, unsaved: Vec::new() });
                let within = if self.has_matches() { drain } else { Duration::ZERO };
                self.actions.extend(
                    self.rooms.keys().map(|room| Action::Post(*room, Inbound::Warn(within))),
                );
            }
        }
        self.drain(now);
    }

    fn has_matches(&self) -> bool {
        self.rooms()
            .any(|(_, entry)| !entry.blueprint.settings.persistent && !entry.seating.is_empty())
    }

    fn drain(&mut self, now: Duration) {
        let has_matches = self.has_matches();
        let Some(shutdown) = self.shutdown.as_mut().filter(|shutdown| {
            !shutdown.is_stopping && (now >= shutdown.drain_until || !has_matches)
        }) else {
            return;
        };
        shutdown.is_stopping = true;
        self.hang_up_on_applicants();
        self.actions.extend(self.rooms.keys().map(|room| Action::Post(*room, Inbound::Stop)));
    }

    pub fn hang_up_on_applicants(&mut self) {
        let applicants = self
            .rooms
            .values_mut()
            .flat_map(|entry| entry.applicants.drain(..))
            .chain(mem::take(&mut self.vetting).into_values());
        self.actions
            .extend(applicants.map(|applicant| applicant.refusal(&Refusal::ServerStopping)));
    }

    pub fn takes_joins(&self) -> bool {
        self.shutdown.is_none()
    }

    /// Whether any drain is over, and the rooms have been told to stop.
    pub fn is_stopping(&self) -> bool {
        self.shutdown.as_ref().is_some_and(|shutdown| shutdown.is_stopping)
    }

    pub(super) fn note_unsaved(&mut self, key: &RoomKey) {
        self.shutdown
            .iter_mut()
            .filter(|shutdown| shutdown.is_stopping)
            .for_each(|shutdown| shutdown.unsaved.push(key.clone()));
    }

    pub fn is_empty(&self) -> bool {
        self.rooms.is_empty()
    }

    /// The rooms whose last save has failed or has not landed.
    pub fn unsaved(&self) -> Vec<RoomKey> {
        let open = self
            .rooms
            .values()
            .filter(|entry| !matches!(entry.phase, Phase::Opening(_)))
            .map(|entry| &entry.key);
        self.shutdown.iter().flat_map(|shutdown| &shutdown.unsaved).chain(open).cloned().collect()
    }
}
