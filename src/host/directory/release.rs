//! Sends each outbox's commit to the store at once, and lets the outbox out, in order, when that has landed.

use std::{
    collections::{BTreeSet, VecDeque},
    mem,
    sync::Arc,
    time::Duration,
};

use super::{
    Action, Caller, Directory, Entry, Phase, Purpose, RoomId,
    life::{TRY_AGAIN_AFTER, silent},
};
use crate::{
    host::quotas::Origin,
    protocol::{
        Refusal, limits,
        message::Item,
        save::{Commit, Then},
    },
    room::mail::{Ending, Inbound, Outbox, Report},
    store::{Order, Outcome, RoomKey},
};

struct Held {
    outbox: Outbox,
    /// How many of the room's commits must have been answered.
    awaits: u64,
    since: Duration,
}

#[derive(Default)]
pub(super) struct Outflow {
    held: VecDeque<Held>,
    ordered: u64,
    answered: u64,

    /// Its last commit, which has failed, and when to try again. The room stays down meanwhile.
    retry: Option<(Commit, Duration)>,

    has_ended: bool,
    is_failing: bool,
}

impl Directory {
    pub fn take_outbox(&mut self, room: RoomId, mut outbox: Outbox, now: Duration) {
        if outbox.is_last() {
            self.set_phase(room, Phase::Closing);
        }
        let is_stopping = self.is_stopping();
        let Some(entry) = self.rooms.get(&room).filter(|entry| !entry.outflow.has_ended) else {
            return;
        };
        // The state of a room that panics may be the cause. At a stop, it is more likely the stop.
        let is_spoilt = |report: &Report| {
            matches!(report, Report::Ended(Ending::Unloadable(_)))
                || (matches!(report, Report::Ended(Ending::Failed(_))) && !is_stopping)
        };
        if !entry.blueprint.settings.persistent && outbox.reports.iter().any(is_spoilt) {
            outbox.commit = Some(
                Commit {
                    now,
                    is_awaited: true,
                    is_last: true,
                    then: Some(Then::SetAside),
                    ..Commit::default()
                }
                .into(),
            );
        }
        let is_awaited = outbox.commit.as_ref().is_some_and(|commit| commit.is_awaited);
        outbox.footage.drain(..).for_each(|footage| self.record(room, footage, now));
        outbox.reads.drain(..).for_each(|read| self.ask_store(room, read, now));
        for (to, _) in outbox.commit.iter().flat_map(|commit| &commit.letters) {
            self.prepare_for_letter(room, to, now);
        }
        outbox.commit.take().into_iter().for_each(|commit| self.commit(room, *commit));
        let Some(Entry { outflow, .. }) = self.rooms.get_mut(&room) else { return };
        let awaits = if outbox.awaits_next_save {
            outflow.ordered + 1
        } else if is_awaited {
            outflow.ordered
        } else {
            0
        };
        outflow.held.push_back(Held { outbox, awaits, since: now });
        self.release_due(room, now);
    }

    /// One of the game's own `rooms` need not have been joined yet to get a letter.
    fn prepare_for_letter(&mut self, from: RoomId, to: &str, now: Duration) {
        let Some(Entry { blueprint, .. }) = self
            .rooms
            .get(&from)
            .filter(|entry| entry.blueprint.settings.standing_rooms().any(|name| name == to))
        else {
            return;
        };
        let making = self.making(blueprint, to, &blueprint.options(None).unwrap_or_default());
        self.open(RoomKey { game: blueprint.name.clone(), name: to.into() }, Some(making), now)
            .ok();
    }

    fn commit(&mut self, room: RoomId, commit: Commit) {
        let Some(Entry { key, epoch, blueprint, outflow, .. }) = self.rooms.get_mut(&room) else {
            return;
        };

        outflow.ordered += 1;
        let commit = Arc::new(commit);
        let order = Order::Commit {
            key: key.clone(),
            epoch: *epoch,
            commit: commit.clone(),
            kept_saves: blueprint.settings.kept_saves,
        };
        let purpose = Purpose::Commit(room, key.clone(), commit);
        self.order(purpose, order);
    }

    pub(super) fn committed(
        &mut self,
        room: RoomId,
        key: &RoomKey,
        commit: Arc<Commit>,
        mut outcome: Outcome,
        now: Duration,
    ) {
        // Whatever the outcome says, it may have landed.
        let mailboxes: BTreeSet<_> =
            commit.letters.iter().flat_map(|(to, _)| [to, &key.name]).collect();
        mailboxes.into_iter().for_each(|name| {
            self.fetch_mail(RoomKey { game: key.game.clone(), name: name.clone() }, now)
        });
        self.follow_up(key, &outcome, now);
        self.pass_on_answers((room, key), &commit, &mut outcome, now);
        let Some(Entry { blueprint, outflow, .. }) = self.rooms.get_mut(&room) else {
            return;
        };
        let is_fenced = matches!(outcome, Err(Refusal::NoSuchRoom));
        let result = outcome.map(drop).map_err(|why| {
            if is_fenced {
                Refusal::StoreFailed("the commit does not follow on from what it has".into())
            } else {
                why
            }
        });
        let kind = commit.save.as_ref().map(|(kind, _)| *kind);
        outflow.answered += 1;
        let was_failing = mem::replace(&mut outflow.is_failing, result.is_err());
        if let Err(why) = &result {
            if blueprint.settings.persistent {
                return self.break_off(room, why.clone(), now);
            }
            if commit.is_last && !is_fenced {
                outflow.retry = Some((Arc::unwrap_or_clone(commit), now + TRY_AGAIN_AFTER));
            }
            if !was_failing {
                self.fault(
                    key.clone(),
                    "store_failures",
                    format!("the room is not being saved: {why}"),
                );
            }
        }
        kind.into_iter().for_each(|kind| self.post(room, Inbound::Saved(kind, result.clone())));
        self.release_due(room, now);
    }

    /// A persistent room's commit has failed, so nobody may hear of that tick or any later.
    fn break_off(&mut self, room: RoomId, why: Refusal, now: Duration) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let key = entry.key.clone();
        entry.outflow = Outflow::default();
        self.fault(
            key.clone(),
            "store_failures",
            format!("play has stopped, and the last good state stays: {why}"),
        );
        self.note_unsaved(&key);
        let told = self.set_back(key, why, now);
        self.hang_up(room, &told);
        self.remove(room, now);
    }

    /// Gives up on commits that take too long, and tries last ones again.
    pub(super) fn watch_commits(&mut self, now: Duration) {
        let is_stopping = self.is_stopping();
        let is_waiting = |outflow: &Outflow| {
            outflow.retry.is_some()
                || outflow.held.front().is_some_and(|held| now >= held.since + limits::COMMIT_LAG)
        };
        for room in self
            .rooms
            .iter()
            .filter(|(_, entry)| is_waiting(&entry.outflow))
            .map(|(id, _)| *id)
            .collect::<Vec<_>>()
        {
            let Some(Entry { blueprint, outflow, .. }) = self.rooms.get_mut(&room) else {
                continue;
            };
            if !blueprint.settings.persistent {
                outflow.held.iter_mut().for_each(|held| held.awaits = 0);
                outflow
                    .retry
                    .take_if(|(_, at)| now >= *at)
                    .into_iter()
                    .for_each(|(commit, _)| self.commit(room, commit));
                self.release_due(room, now);
            } else if !is_stopping
                && outflow
                    .held
                    .front()
                    .is_some_and(|held| now >= held.since + limits::STORE_PATIENCE)
            {
                self.break_off(room, silent(), now);
            }
        }
    }

    fn release_due(&mut self, room: RoomId, now: Duration) {
        while let Some(Entry { outflow, .. }) = self.rooms.get_mut(&room)
            && let Some(Held { outbox, .. }) =
                outflow.held.pop_front_if(|held| held.awaits <= outflow.answered)
        {
            self.release(room, outbox, now);
        }
        let Some(Entry { outflow, key, .. }) = self.rooms.get(&room) else { return };
        self.actions.push_back(Action::Backlog(room, outflow.held.len()));
        if outflow.has_ended && outflow.answered == outflow.ordered && outflow.retry.is_none() {
            if outflow.is_failing {
                self.note_unsaved(&key.clone());
            }
            self.remove(room, now);
        }
    }

    fn release(&mut self, room: RoomId, outbox: Outbox, now: Duration) {
        let mut ending = None;
        // Before the items: a client that hears it has left must find its seat free.
        for report in outbox.reports {
            let Some(entry) = self.rooms.get_mut(&room) else { return };
            let key = entry.key.clone();
            match report {
                Report::SeatFreed(seat) => self.free_seat(room, seat, now),
                Report::Reserved(seats) => {
                    entry.seating.reserved = seats;
                    self.file_in_pool(room);
                }
                Report::Awake(sittings) => {
                    sittings
                        .into_iter()
                        .for_each(|sitting| self.note_seat(room, sitting, Origin::Local, true));
                    self.recheck(room, now);
                }
                Report::CharacterWanted(player, number) => {
                    let take =
                        Order::Take { key, epoch: entry.epoch, player: player.clone(), from: None };
                    self.order(Purpose::Take(room, player, number), take);
                }
                Report::Fault(fault) => {
                    self.actions.push_back(Action::Fault { key, fault, is_counted: true })
                }
                Report::Door(door) => self.set_door(room, *door),
                Report::Publish(bulletin) => self.publish(room, &key.game, bulletin),
                Report::Job(job) => self.actions.push_back(Action::Job(room, job)),
                Report::Move(request, seats, to) => {
                    self.begin_relocation(room, request, &seats, to, now)
                }
                Report::Visited(caller, answer) => self.visited(room, Caller(caller), answer),
                Report::Choked(letter) => {
                    self.order(Purpose::Blame(key.clone()), Order::Blame(key, letter))
                }
                Report::Cut(job) => self.actions.push_back(Action::Cut(room, job)),
                Report::Ended(how) => ending = Some(how),
            }
        }
        self.actions.extend((!outbox.items.is_empty()).then_some(Action::Send(outbox.items)));
        match ending {
            Some(ending) => self.end(room, ending, now),
            None if self.rooms.get(&room).is_some_and(|entry| entry.phase == Phase::Waking) => {
                self.run(room, now)
            }
            None => {}
        }
    }

    fn end(&mut self, room: RoomId, ending: Ending, now: Duration) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let (key, is_persistent, why) =
            (entry.key.clone(), entry.blueprint.settings.persistent, ending.refusal());
        entry.outflow.has_ended = true;
        let (kind, message) = match &ending {
            Ending::Failed(Refusal::RoomFailed(cause)) => ("failed_rooms", cause.clone()),
            Ending::Failed(_) => (
                "stuck_rooms",
                "one tick has run past `stuck_after`, so its worker is replaced".into(),
            ),
            Ending::Unloadable(cause) if is_persistent => (
                "refused_saves",
                format!("{cause}. The room stays down, and its saves are as they were"),
            ),
            Ending::Unloadable(cause) => (
                "refused_saves",
                format!("{cause}. The save is set aside, and the room starts afresh"),
            ),
            Ending::Asleep(_) | Ending::Stopped | Ending::Finished(_) => {
                return self.hang_up(room, &why);
            }
        };
        if matches!(ending, Ending::Failed(_)) {
            self.note_unsaved(&key);
        }
        self.fault(key.clone(), kind, message);
        let told = if is_persistent { self.set_back(key, why, now) } else { why };
        self.hang_up(room, &told);
    }

    /// Tells whoever is still linked to a room that has ended.
    fn hang_up(&mut self, room: RoomId, why: &Refusal) {
        let why = if self.is_stopping()
            && !matches!(why, Refusal::RoomClosed(_) | Refusal::MatchOver(_))
        {
            Refusal::ServerStopping
        } else {
            why.for_players()
        };
        let links = self
            .rooms
            .get(&room)
            .into_iter()
            .flat_map(|entry| entry.seating.seats.values())
            .filter_map(|seat| seat.link);
        self.actions
            .push_back(Action::Send(links.map(|link| (link, Item::Close(why.clone()))).collect()));
    }
}
