//! The threads that tick rooms, and the watchdog that replaces one that a room has stuck.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, atomic::Ordering},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::{Host, cell::Cell, clock, metrics::RoomMeters, schedule::Beat};
use crate::{
    protocol::{
        Refusal,
        bucket::{Bucket, Rate},
    },
    room::{
        Room,
        mail::{Ending, Inbound, Outbox},
    },
};

const OVERLOAD_WARNINGS: Rate = Rate::new(0.1, 1.0);

/// A room, in the queue or with a worker.
pub(super) struct Job {
    room: Room,
    cell: Arc<Cell>,
    beat: Beat,
    inbox: Vec<Inbound>,
    counters: HashMap<&'static str, Counter>,
    meters: RoomMeters,
    span: tracing::Span,
    warnings: Bucket,
    /// Set while the room has nothing to do at its next beat.
    idle_until: Option<Duration>,
}

/// The room that a worker is ticking, and since when.
pub(super) type Desk = Mutex<Option<(Arc<Cell>, Duration)>>;

impl Job {
    pub fn new(room: Room, cell: Arc<Cell>, beat: Beat, meters: RoomMeters) -> Self {
        Self {
            span: tracing::info_span!(parent: None, "room", game = cell.game, room = cell.name),
            meters,
            room,
            cell,
            beat,
            inbox: Vec::new(),
            counters: HashMap::new(),
            warnings: Bucket::default(),
            idle_until: None,
        }
    }

    /// Ends the room's sleep, and gives the time of its next tick.
    pub fn wake(&mut self) -> Duration {
        if self.idle_until.take().is_some() {
            self.beat.wake(clock());
        }
        self.beat.due()
    }

    /// Runs one tick, and returns whether the room goes on.
    fn tick(&mut self, host: &Host, desk: &Desk) -> bool {
        let cell = &self.cell;
        if cell.is_forgotten.load(Ordering::Relaxed) {
            return false;
        }
        if cell.is_paused() {
            self.idle_until = None;
            self.beat.advance(clock());
            return true;
        }
        let (began, span) = (clock(), self.span.enter());
        *desk.lock() = Some((cell.clone(), began));
        cell.take_inbox(&mut self.inbox);
        if let Some(until) = self.idle_until {
            self.beat.resume(until);
        }
        self.room.backlog = cell.backlog.load(Ordering::Relaxed);
        let mut outbox = self.room.tick(self.beat.due(), &mut self.inbox);
        if desk.lock().take().is_none() {
            return false;
        }

        if cell.is_watched.load(Ordering::Relaxed) {
            let mut watch = cell.watch.lock();
            cell.is_watched.store(watch.follow(&mut self.room, &outbox, began), Ordering::Relaxed);
        }
        let now = clock();
        self.meters.record(now - began, &outbox);
        let skipped = self.beat.advance(now);
        self.idle_until = outbox.idle_until.filter(|until| *until > self.beat.due());
        let mut progress = cell.progress.lock();
        (progress.tick, progress.skipped_ticks) = (outbox.tick, progress.skipped_ticks + skipped);
        progress.timings.record(self.room.laps);
        if skipped > 0 && self.warnings.take(OVERLOAD_WARNINGS, now.as_secs_f64(), 1.0) {
            let slowest =
                progress.timings.stages().into_iter().max_by(|a, b| a.max_ms.total_cmp(&b.max_ms));
            let (stage, max_ms) = slowest.map(|time| (time.stage, time.max_ms)).unzip();
            tracing::warn!(
                skipped,
                slowest_stage = stage.map(tracing::field::debug),
                max_ms,
                "room is overloaded and skips time"
            );
        }
        drop((progress, span));

        let own = [("ticks", 1), ("skipped_ticks", skipped)];
        for (name, count) in
            outbox.counts.drain(..).chain(own.into_iter().filter(|(_, count)| *count > 0))
        {
            self.counters
                .entry(name)
                .or_insert_with(|| host.counter(&cell.game, name))
                .inc_by(count);
        }
        let goes_on = !outbox.is_last();
        host.release(cell, outbox);
        goes_on
    }
}

impl Host {
    pub(super) fn hire_worker(self: &Arc<Self>) -> io::Result<()> {
        let (host, desk) = (self.clone(), Arc::new(Desk::default()));
        self.desks.lock().push(desk.clone());
        thread::Builder::new()
            .name("heronry-worker".into())
            .spawn(move || host.work(&desk))
            .map(drop)
    }

    fn work(&self, desk: &Desk) {
        let mut done = None;
        while let Some(mut job) = self.queue.exchange(done.take()) {
            if job.tick(self, desk) {
                match job.idle_until {
                    Some(until) => job.cell.clone().park(&self.queue, until, job),
                    None => done = Some((job.beat.due(), job)),
                }
            } else if job.cell.is_abandoned.load(Ordering::Relaxed) {
                return;
            }
        }
    }

    /// A thread cannot be stopped from outside, so a stuck one is left behind with its room.
    pub(super) fn replace_stuck_workers(self: &Arc<Self>, now: Duration) {
        let mut stuck = Vec::new();
        self.desks.lock().retain(|desk| {
            let mut desk = desk.lock();
            let taken = desk.take_if(|(_, since)| now.saturating_sub(*since) >= self.stuck_after);
            taken
                .map(|(cell, _)| stuck.push_mut(cell).is_abandoned.store(true, Ordering::Relaxed))
                .is_none()
        });
        for cell in stuck {
            self.release(&cell, Outbox::ended(Ending::Failed(Refusal::RoomStuck)));
            if let Err(error) = self.hire_worker() {
                tracing::error!(%error, "cannot start a worker");
            }
        }
    }
}
