//! Which rooms are awake, who has a seat in each, and what each may let out. It does no I/O: its owner
//! calls it, and then does what it finds in [`Directory::actions`]. The real host and the test harness both do.
//!
//! `screening` finds out who a join is from, `admission` seats them, and `matchmaking` queues them. `life` wakes rooms and
//! puts them to sleep, and `release` holds each outbox until its commit has landed. `errands` does what rooms ask, and
//! `operator` and `players` what the admin API asks.

mod admission;
mod agents;
mod deliveries;
mod errands;
mod life;
mod listings;
mod matchmaking;
mod operator;
mod players;
mod release;
mod replays;
mod screening;
mod seating;
mod seats;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use rand::rngs::ChaCha20Rng;
use serde_json::Value;
use smallvec::SmallVec;

use self::{
    agents::Pace,
    deliveries::Deliveries,
    errands::Relocation,
    life::{Setback, Shutdown},
    matchmaking::Waiter,
    release::Outflow,
    screening::Applicant,
    seating::Seating,
    seats::Ticket,
};
pub(crate) use self::{
    operator::{Chore, MatchOrder},
    players::PlayerChore,
};
use super::{quotas::Quotas, tokens::Signer};
use crate::{
    protocol::{
        LinkId, PlayerId, Refusal, ReplayId, SeatId, join::Admission, message::Item, save::Commit,
        service::Ban,
    },
    room::{Blueprint, Booking, CutJob, Door, Fault, JobOrder, RoomPlan, mail::Inbound},
    store::{Delivery, Done, Order, Outcome, RoomKey},
};

/// One spell of being awake. It counts up, so nothing from an earlier epoch reaches a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomId(pub u64);

/// Whoever waits for an answer, numbered by the directory's owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Caller(pub u64);

/// With the link that a ticket is to be issued for, unless it is a place in line.
pub(crate) type Admitted = Result<(Admission, Option<LinkId>), Refusal>;

pub(crate) enum Action {
    Start(RoomId, Box<RoomPlan>),
    Post(RoomId, Inbound),
    /// The room is not to tick again.
    Forget(RoomId),
    /// So many of the room's outboxes are held.
    Backlog(RoomId, usize),
    Send(Vec<(LinkId, Item)>),
    Store(Order),
    /// To run off the tick, and post back to the room.
    Cut(RoomId, Box<CutJob>),
    Job(RoomId, JobOrder),
    /// To post to the webhook, and then tell [`Directory::delivered`] of.
    Deliver(Delivery),
    Count(String, &'static str),
    Admit(Caller, Admitted),
    Reply(Caller, Outcome),
    /// To log. One that the room has counted itself is marked.
    Fault {
        key: RoomKey,
        fault: Fault,
        is_counted: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The store has been asked for it, at that time.
    Opening(Duration),
    /// It is being restored, and has not said who has a seat.
    Waking,
    Running,
    /// It has been told to end, or has.
    Closing,
}

pub(crate) struct Entry {
    pub key: RoomKey,
    pub blueprint: Arc<Blueprint>,
    pub options: Value,
    pub seating: Seating,
    door: Door,
    booking: Option<Booking>,
    epoch: u64,
    phase: Phase,
    /// Whether those who ask for any room may be put in it.
    is_pooled: bool,
    /// Joins and operators' orders that wait for its next phase.
    applicants: Vec<Applicant>,
    chores: Vec<(Caller, Chore, Duration)>,
    relocations: Vec<Relocation>,
    /// Agents that wait for its answer.
    visitors: Vec<Caller>,
    outflow: Outflow,
    /// The number of the last letter that it has been given.
    last_letter: u64,
    /// How much of its footage waits for the store.
    recording: u32,
}

/// What an order to the store was for.
enum Purpose {
    Open(RoomId),
    Commit(RoomId, RoomKey, Arc<Commit>),
    Take(RoomId, PlayerId, u64),
    Mail(RoomId),
    /// With whether it is the last of its replay.
    Record(RoomId, RoomKey, ReplayId, bool),
    Close(ReplayId),
    Read(Caller),
    Vet(u64),
    /// With the number of the room's request.
    Ask(RoomId, u64),
    Ban(Caller, String, Ban),
    Erase(Caller, PlayerId),
    Recheck(RoomId),
    Blame(RoomKey),
    Deliveries,
    Due(String),
    Sweep,
    Chore(Caller, RoomKey, Chore),
}

struct Game {
    blueprint: Arc<Blueprint>,
    awake: u32,
    /// When a sleeping room is next due, as far as is known.
    next_wake: Duration,
    waiters: BTreeMap<PlayerId, Waiter>,
    /// Who hears each channel.
    channels: HashMap<String, BTreeSet<RoomId>>,
}

pub(crate) struct Directory {
    pub quotas: Quotas,
    pub actions: VecDeque<Action>,
    games: BTreeMap<String, Game>,
    rooms: BTreeMap<RoomId, Entry>,
    by_name: HashMap<RoomKey, RoomId>,
    /// By game and options, the pooled rooms that have a free seat.
    with_free_seat: HashMap<(String, String), BTreeSet<RoomId>>,
    /// Link ids count up and every ticket has one life, so the first is the next to expire.
    tickets: BTreeMap<LinkId, Ticket>,
    /// Seats that were given with no ticket, by when they lapse, each with its stay.
    unclaimed: BTreeSet<(Duration, RoomId, SeatId, u64)>,
    /// Each seat that a player has.
    whereabouts: HashMap<PlayerId, SmallVec<[(RoomId, SeatId); 1]>>,
    /// Joins that wait for the store to say how their player stands, oldest first.
    vetting: BTreeMap<u64, Applicant>,
    paces: HashMap<PlayerId, Pace>,
    next_pass: Duration,
    /// None without a webhook.
    deliveries: Option<Deliveries>,
    /// The store answers in order.
    ordered: VecDeque<Purpose>,
    setbacks: BTreeMap<RoomKey, Setback>,
    /// Rooms whose mail could not be fetched.
    unfetched: BTreeSet<RoomKey>,
    /// Rooms whose players could not be rechecked.
    unchecked: Vec<RoomId>,
    /// Matches whose end did not reach the store. Each sweep tries again.
    unclosed: Vec<ReplayId>,
    next_sweep: Duration,
    shutdown: Option<Shutdown>,
    last_id: u64,
    signer: Signer,
    rng: ChaCha20Rng,
}

impl Directory {
    pub fn new(
        games: impl IntoIterator<Item = Arc<Blueprint>>,
        quotas: Quotas,
        signer: Signer,
        rng: ChaCha20Rng,
    ) -> Self {
        let games = games
            .into_iter()
            .map(|blueprint| {
                (
                    blueprint.name.clone(),
                    Game {
                        blueprint,
                        awake: 0,
                        next_wake: Duration::ZERO,
                        waiters: BTreeMap::new(),
                        channels: HashMap::new(),
                    },
                )
            })
            .collect();
        let (actions, rooms, by_name, with_free_seat, tickets, ordered, setbacks, unfetched) =
            Default::default();
        let (unclaimed, whereabouts, vetting, paces, next_pass, deliveries) = Default::default();
        Self {
            unclaimed,
            whereabouts,
            vetting,
            paces,
            next_pass,
            deliveries,
            quotas,
            actions,
            games,
            rooms,
            by_name,
            with_free_seat,
            tickets,
            ordered,
            setbacks,
            unfetched,
            unchecked: Vec::new(),
            unclosed: Vec::new(),
            next_sweep: Duration::ZERO,
            shutdown: None,
            last_id: 0,
            signer,
            rng,
        }
    }

    /// Those that are running.
    pub fn rooms(&self) -> impl Iterator<Item = (RoomId, &Entry)> {
        self.rooms
            .iter()
            .filter(|(_, entry)| entry.phase == Phase::Running)
            .map(|(id, entry)| (*id, entry))
    }

    pub fn find(&self, key: &RoomKey) -> Option<(RoomId, &Entry)> {
        let id = *self.by_name.get(key)?;
        Some((id, self.rooms.get(&id)?))
    }

    fn blueprint(&self, game: &str) -> Result<Arc<Blueprint>, Refusal> {
        let unknown =
            || Refusal::UnknownGame(self.games.keys().cloned().collect::<Vec<_>>().join(", "));
        self.games.get(game).map(|game| game.blueprint.clone()).ok_or_else(unknown)
    }

    fn reply(&mut self, caller: Caller, outcome: Outcome) {
        self.actions.push_back(Action::Reply(caller, outcome));
    }

    fn order(&mut self, purpose: Purpose, order: Order) {
        self.ordered.push_back(purpose);
        self.actions.push_back(Action::Store(order));
    }

    fn post(&mut self, room: RoomId, inbound: Inbound) {
        self.actions.push_back(Action::Post(room, inbound));
    }

    fn fault(&mut self, key: RoomKey, kind: &'static str, message: String) {
        self.actions.push_back(Action::Fault {
            fault: Fault { kind, source: key.game.clone(), message },
            key,
            is_counted: false,
        });
    }

    /// Takes the store's answer to the oldest order.
    pub fn stored(&mut self, outcome: Outcome, now: Duration) {
        match self.ordered.pop_front() {
            Some(Purpose::Open(room)) => self.opened(room, outcome, now),
            Some(Purpose::Commit(room, key, commit)) => {
                self.committed(room, &key, commit, outcome, now)
            }
            Some(Purpose::Take(room, player, number)) => {
                self.taken(room, player, number, outcome, now)
            }
            Some(Purpose::Mail(room)) => self.mail_fetched(room, outcome),
            Some(Purpose::Record(room, key, id, is_over)) => {
                self.recorded((room, key), (id, is_over), outcome)
            }
            Some(Purpose::Close(id)) => self.unclosed.extend(outcome.is_err().then_some(id)),
            Some(Purpose::Read(caller)) => self.reply(caller, outcome),
            Some(Purpose::Vet(number)) => self.vetted(number, outcome, now),
            Some(Purpose::Ask(room, number)) => {
                self.post(room, Inbound::Served(number, outcome.map(Done::into_json).into()))
            }
            Some(Purpose::Ban(caller, game, ban)) => {
                if let Ok(Done::Json(player)) = &outcome {
                    self.enforce(&game, player, &ban, now);
                }
                self.reply(caller, outcome.map(|_| Done::Nothing))
            }
            Some(Purpose::Erase(caller, player)) => {
                outcome.is_ok().then(|| self.put_out(&player, &Refusal::Erased, now));
                self.reply(caller, outcome)
            }
            Some(Purpose::Recheck(room)) => self.rechecked(room, outcome, now),
            Some(Purpose::Blame(key)) => self.blamed(key, &outcome, now),
            Some(Purpose::Deliveries) => self.deliveries_due(outcome, now),
            Some(Purpose::Due(game)) => self.wake_due(&game, outcome, now),
            Some(Purpose::Chore(caller, key, chore)) => {
                self.chore_done(caller, key, chore, outcome, now)
            }
            // The next sweep tries again.
            Some(Purpose::Sweep) | None => {}
        }
    }

    /// Notes what a write to one room means for when rooms wake.
    fn follow_up(&mut self, key: &RoomKey, outcome: &Outcome, now: Duration) {
        let Ok(Done::Committed { returned_to, wake_at, .. }) = outcome else { return };
        wake_at.iter().for_each(|time| self.wake_at(&key.game, *time));
        returned_to.iter().for_each(|name| {
            self.fetch_mail(RoomKey { game: key.game.clone(), name: name.clone() }, now)
        });
    }

    /// The room may have new letters. If it sleeps, or is falling asleep, the store has made it due.
    fn fetch_mail(&mut self, key: RoomKey, now: Duration) {
        match self.find(&key) {
            Some((room, entry)) if entry.phase != Phase::Closing => {
                self.order(Purpose::Mail(room), Order::Mail { key, after: entry.last_letter })
            }
            _ => self.wake_at(&key.game, now),
        }
    }

    fn mail_fetched(&mut self, room: RoomId, outcome: Outcome) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let Ok(Done::Mail(mut letters)) = outcome else {
            return self.unfetched.extend([entry.key.clone()]);
        };
        letters.retain(|letter| letter.number > entry.last_letter);
        entry.last_letter = letters.last().map_or(entry.last_letter, |letter| letter.number);
        letters.into_iter().for_each(|letter| self.post(room, Inbound::Letter(letter.into())));
    }

    /// Answers a room that wants a character, and has the room that holds it give it back.
    fn taken(
        &mut self,
        room: RoomId,
        player: PlayerId,
        number: u64,
        outcome: Outcome,
        now: Duration,
    ) {
        let Some(Entry { key, epoch, .. }) = self.rooms.get(&room) else { return };
        let answer = match outcome {
            Ok(Done::Taken(sheet)) => Ok(sheet),
            Ok(Done::HeldBy(name)) => {
                let holder = RoomKey { game: key.game.clone(), name };
                match self.by_name.get(&holder) {
                    Some(holder) => self.post(*holder, Inbound::Recall(player.clone())),
                    // The store's copy is the newest there is, and that room will not change it.
                    None if self.is_halted(&holder) => {
                        let take = Order::Take {
                            key: key.clone(),
                            epoch: *epoch,
                            player: player.clone(),
                            from: Some(holder.name),
                        };
                        return self.order(Purpose::Take(room, player, number), take);
                    }
                    None => _ = self.open(holder, None, now),
                }
                Err(Refusal::CharacterBusy)
            }
            other => Err(other.err().unwrap_or(Refusal::CharacterBusy)),
        };
        self.post(room, Inbound::Character(player, number, answer));
    }
}
