//! The part of a running room that other threads may touch.

use std::{
    sync::{Arc, Weak, atomic::AtomicBool},
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    directory::RoomId,
    schedule::{Place, Queue},
    workers::Job,
};
use crate::room::{Timings, mail::Inbound};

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
    /// Set by the watchdog. Whatever the room's tick gives, if it ever returns, is thrown away.
    pub is_abandoned: AtomicBool,
}

impl Cell {
    pub fn new(id: RoomId, game: String, name: String, queue: &Arc<Queue<Job>>) -> Self {
        let (inbox, progress, is_abandoned) = Default::default();
        Self { id, game, name, inbox, queue: Arc::downgrade(queue), progress, is_abandoned }
    }

    /// Wakes the room if it is parked.
    pub fn post(&self, inbound: Inbound) {
        let mut inbox = self.inbox.lock();
        inbox.items.push(inbound);
        if let Some(place) = inbox.parked.take()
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
        let due = if inbox.items.is_empty() { until } else { job.wake() };
        inbox.parked = Some(queue.push(due, job));
    }
}
