//! The part of a running room that other threads may touch.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    directory::RoomId,
    schedule::{Place, Queue},
    watch::Watch,
    workers::Job,
};
use crate::room::{RoomPlan, Timings, mail::Inbound};

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub tick: u64,
    pub skipped_ticks: u64,
    pub timings: Timings,
}

#[derive(Default)]
struct Inbox {
    items: Vec<Inbound>,
    /// Where the room's job waits, while the room has nothing to do.
    parked: Option<Place>,
}

pub(super) struct Cell {
    pub id: RoomId,
    pub game: String,
    pub name: String,
    inbox: Mutex<Inbox>,
    queue: Weak<Queue<Job>>,
    pub progress: Mutex<Progress>,
    pub watch: Mutex<Watch>,
    /// So that a worker need not lock that.
    pub is_watched: AtomicBool,
    /// Set by the watchdog. Whatever the room's tick gives, if it ever returns, is thrown away.
    pub is_abandoned: AtomicBool,
    pub is_forgotten: AtomicBool,
    /// Its outboxes that wait for a commit, and how many make it pause.
    pub backlog: AtomicUsize,
    most_backlog: usize,
}

impl Cell {
    pub fn new(
        id: RoomId,
        RoomPlan { blueprint, name, .. }: &RoomPlan,
        queue: &Arc<Queue<Job>>,
    ) -> Self {
        let (inbox, progress, watch, is_watched, is_abandoned, is_forgotten, backlog) =
            Default::default();
        let (game, most_backlog) = (blueprint.name.clone(), blueprint.settings.most_backlog());
        Self {
            id,
            game,
            name: name.clone(),
            inbox,
            queue: Arc::downgrade(queue),
            progress,
            watch,
            is_watched,
            is_abandoned,
            is_forgotten,
            backlog,
            most_backlog,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) >= self.most_backlog
    }

    /// A worker drops the room when it next takes it, which for a parked one is now.
    pub fn forget(&self) {
        self.is_forgotten.store(true, Ordering::Relaxed);
        self.post(Inbound::Stop);
    }

    /// Wakes the room if it is parked.
    pub fn post(&self, inbound: Inbound) {
        let mut inbox = self.inbox.lock();
        let is_urgent = inbound.is_urgent();
        inbox.items.push(inbound);
        if let Some(place) = inbox.parked.take_if(|_| is_urgent)
            && let Some(queue) = self.queue.upgrade()
        {
            queue.reschedule(place, Job::wake);
        }
    }

    pub fn take_inbox(&self, empty: &mut Vec<Inbound>) {
        let mut inbox = self.inbox.lock();
        std::mem::swap(&mut inbox.items, empty);
        inbox.parked = None;
    }

    /// Queues the room's job for `until`, or for whenever something is posted.
    pub fn park(&self, queue: &Queue<Job>, until: Duration, mut job: Job) {
        let mut inbox = self.inbox.lock();
        let due = if inbox.items.iter().any(Inbound::is_urgent) { job.wake() } else { until };
        inbox.parked = Some(queue.push(due, job));
    }
}
