//! The harness's server: the real directory, rooms and store, stepped by hand. A [`Process`] can be thrown
//! away; the [`Disk`] stays.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use rand::{SeedableRng, rngs::ChaCha20Rng};

use crate::{
    bots::Tally,
    host::{
        Limits, clock,
        directory::{Action, Directory, RoomId},
        quotas::Quotas,
        tokens::Signer,
    },
    protocol::Refusal,
    room::{Blueprint, Fault, JobOrder, Room, RoomPlan, Timings, mail::Inbound},
    store::{Database, Order, Outcome, RoomKey},
};

pub(super) struct Hosted {
    pub room: Room,
    inbox: Vec<Inbound>,
    pub timings: Timings,
    /// In event mode, it does not tick before this unless something arrives.
    pub idle_until: Duration,
}

/// What a server would have logged and counted.
#[derive(Default)]
pub(super) struct Records {
    pub faults: Vec<Fault>,
    pub counts: Tally,

    pub tick_time: Duration,
}

impl Records {
    fn count(&mut self, name: &'static str, count: u64) {
        *self.counts.entry(name).or_default() += count;
    }
}

pub(super) struct Disk {
    pub database: Database,
    pub signing_key: Vec<u8>,
    /// How long each commit takes.
    pub delay: Duration,
    /// Where the database is, if not in memory.
    pub folder: Option<tempfile::TempDir>,
}

impl Disk {
    pub fn new(signing_key: [u8; 32]) -> Self {
        Self {
            database: Database::in_memory().expect("SQLite should open in memory"),
            signing_key: signing_key.into(),
            delay: Duration::ZERO,
            folder: None,
        }
    }
}

pub(super) struct Process {
    pub directory: Directory,
    pub first_tick: u64,
    rooms: BTreeMap<RoomId, Hosted>,
    most_backlog: usize,
    /// Orders for the next transaction, and since when the first has waited.
    orders: (Vec<Order>, Duration),
    /// The last transaction's outcomes, and when the disk will say that it is done.
    landing: Option<(Vec<Outcome>, Duration)>,
    free_at: Duration,
}

impl Process {
    pub fn new(
        blueprint: Arc<Blueprint>,
        limits: Limits,
        disk: &Disk,
        rng: &mut ChaCha20Rng,
    ) -> Self {
        let most_backlog = blueprint.settings.most_backlog();
        let directory = Directory::new(
            [blueprint],
            Quotas::new(limits),
            Signer::new(&disk.signing_key),
            ChaCha20Rng::from_rng(rng),
        );
        Self {
            directory,
            first_tick: 1,
            rooms: BTreeMap::new(),
            most_backlog,
            orders: Default::default(),
            landing: None,
            free_at: Duration::ZERO,
        }
    }

    pub fn hosted(&mut self, key: &RoomKey) -> Option<&mut Hosted> {
        self.rooms.get_mut(&self.directory.find(key)?.0)
    }

    pub fn tick(&mut self, now: Duration, records: &mut Records) {
        let is_due = |hosted: &Hosted| {
            hosted.room.backlog < self.most_backlog
                && (hosted.inbox.iter().any(Inbound::is_urgent) || now >= hosted.idle_until)
        };
        let started = Instant::now();
        let due = self.rooms.iter_mut().filter(|(_, hosted)| is_due(hosted));
        let outboxes: Vec<_> =
            due.map(|(room, hosted)| (*room, hosted.room.tick(now, &mut hosted.inbox))).collect();
        records.tick_time = started.elapsed();
        for (room, mut outbox) in outboxes {
            outbox
                .counts
                .drain(..)
                .chain([("ticks", 1)])
                .for_each(|(name, count)| records.count(name, count));
            self.rooms.entry(room).and_modify(|hosted| {
                hosted.timings.record(hosted.room.laps);
                hosted.idle_until = outbox.idle_until.unwrap_or_default();
            });
            if outbox.is_last() {
                self.rooms.remove(&room);
            }
            self.directory.take_outbox(room, outbox, now);
        }
    }

    /// Does the directory's actions up to the next that concerns a client or the operator.
    pub fn next_action(
        &mut self,
        now: Duration,
        disk: &mut Disk,
        records: &mut Records,
    ) -> Option<Action> {
        loop {
            let Some(action) = self.directory.actions.pop_front() else {
                self.use_disk(now, disk)?;
                continue;
            };
            match action {
                Action::Start(room, plan) => {
                    let started =
                        Room::new(RoomPlan { first_tick: self.first_tick, ..*plan }, clock);
                    self.rooms.insert(
                        room,
                        Hosted {
                            room: started,
                            inbox: Vec::new(),
                            timings: Timings::default(),
                            idle_until: Duration::ZERO,
                        },
                    );
                }
                Action::Post(room, inbound) => {
                    _ = self.rooms.get_mut(&room).map(|hosted| hosted.inbox.push(inbound))
                }
                Action::Forget(room) => _ = self.rooms.remove(&room),
                Action::Backlog(room, held) => {
                    _ = self.rooms.entry(room).and_modify(|hosted| hosted.room.backlog = held)
                }
                Action::Store(order) => {
                    if let Order::Commit { commit, .. } = &order {
                        records.count("saves", commit.save.is_some().into());
                        records.count("journal_records", commit.record.is_some().into());
                    }
                    self.orders.1 = if self.orders.0.is_empty() { now } else { self.orders.1 };
                    self.orders.0.push(order);
                }
                Action::Fault { fault, is_counted, .. } => {
                    records.count(fault.kind, (!is_counted).into());
                    records.faults.push(fault);
                }
                Action::Job(room, job) => {
                    let number = job.number;
                    self.directory.actions.extend(
                        run_at_once(job)
                            .map(|outcome| Action::Post(room, Inbound::Job(number, outcome))),
                    );
                }
                Action::Deliver(_) => unreachable!("the harness has no webhook"),
                Action::Count(_, name) => records.count(name, 1),
                Action::Cut(room, job) => self
                    .directory
                    .actions
                    .push_back(Action::Post(room, Inbound::Cut(job.id(), job.run()))),
                Action::Send(_) | Action::Admit(..) | Action::Reply(..) => return Some(action),
            }
        }
    }

    /// A transaction lands when it begins and is answered when it ends, so a crash can come between. None
    /// if there is nothing to do yet.
    fn use_disk(&mut self, now: Duration, disk: &mut Disk) -> Option<()> {
        if self.landing.is_some() {
            let (outcomes, done) = self.landing.take_if(|(_, done)| *done <= now)?;
            self.free_at = done;
            outcomes.into_iter().for_each(|outcome| self.directory.stored(outcome, now));
        } else {
            let (orders, since) =
                Some(std::mem::take(&mut self.orders)).filter(|(orders, _)| !orders.is_empty())?;
            self.landing = Some((
                disk.database.carry_out(&orders),
                since.max(self.free_at).min(now) + disk.delay,
            ));
        }
        Some(())
    }
}

/// The clock is virtual, so a job that has to wait for anything gets no further, and times out.
fn run_at_once(job: JobOrder) -> Option<Result<Box<dyn std::any::Any + Send + Sync>, Refusal>> {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime should start")
    });
    let _context = RUNTIME.enter();
    job.run().now_or_never()
}
