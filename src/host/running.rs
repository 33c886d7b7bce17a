//! The running host: joins the directory to the workers, the listener and the store.

use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, Serialize};

use super::{
    cell::Cell,
    directory::{Directory, RoomId},
    metrics::{self, Metrics},
    quotas::{Holding, Origin, Quotas},
    schedule::{Beat, Queue},
    tokens::Signer,
    workers::{Desk, Job},
};
use crate::{
    net::listener::{Gate, Listener, Port},
    protocol::{
        LinkId, Refusal, SeatId,
        bucket::{Bucket, Rate},
        join::{JoinRequest, JoinResponse},
        message::Item,
    },
    room::{
        Blueprint, Room, RoomPlan, StageTime,
        mail::{Inbound, Outbox, Report},
    },
    store::ClipWriter,
};

const HOUSEKEEPING: Duration = Duration::from_millis(250);
/// Log lines about misbehaving clients, a second. Counters have the rest.
const CLIENT_WARNINGS: Rate = Rate::new(0.2, 10.0);

/// Wall time since 1970, which never steps: the system's at the first call, plus what has passed.
pub(crate) fn clock() -> Duration {
    static START: LazyLock<(Instant, Duration)> =
        LazyLock::new(|| (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()));
    START.1 + START.0.elapsed()
}

/// One room, as `GET /admin/api/rooms` lists it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RoomSummary {
    pub game: String,
    pub name: String,
    pub options: serde_json::Value,
    pub seats: u32,
    /// Names by seat.
    pub players: BTreeMap<u16, String>,
    pub watchers: BTreeMap<u16, String>,
    pub tick: u64,
    pub skipped_ticks: u64,
    pub stages: Vec<StageTime>,
}

pub(crate) struct Host {
    directory: Mutex<Directory<Arc<Cell>>>,
    /// Wakes the housekeeper, which sleeps while the directory is idle.
    stirred: Condvar,
    pub(super) queue: Arc<Queue<Job>>,
    pub(super) desks: Mutex<Vec<Arc<Desk>>>,
    pub(super) stuck_after: Duration,
    listener: Arc<Listener>,
    clips: ClipWriter,
    metrics: Metrics,
    /// The same counters as in `metrics`, where they cannot be listed.
    counters: Mutex<BTreeMap<(String, &'static str), Counter>>,
    rooms_made: AtomicU32,
    rooms_running: AtomicUsize,
    is_stopping: AtomicBool,
    client_warnings: Mutex<Bucket>,
}

impl Host {
    pub fn start(
        games: Vec<Arc<Blueprint>>,
        (quotas, signer): (Quotas, Signer),
        (workers, stuck_after): (usize, Duration),
        listener: Arc<Listener>,
        clips: ClipWriter,
    ) -> io::Result<Arc<Self>> {
        let host = Arc::new(Self {
            directory: Mutex::new(Directory::new(games, quotas, signer, rand::make_rng())),
            stirred: Condvar::new(),
            queue: Queue::new().into(),
            desks: Mutex::default(),
            stuck_after,
            listener,
            clips,
            metrics: Metrics::new(),
            counters: Mutex::default(),
            rooms_made: 0.into(),
            rooms_running: 0.into(),
            is_stopping: false.into(),
            client_warnings: Mutex::default(),
        });
        (0..workers).try_for_each(|_| host.hire_worker())?;
        let housekeeper = host.clone();
        thread::Builder::new()
            .name("heronry-watch".into())
            .spawn(move || housekeeper.keep_house())?;
        Ok(host)
    }

    pub fn join(
        &self,
        request: Result<JoinRequest, Refusal>,
        origin: Origin,
        is_ipv6: bool,
    ) -> Result<JoinResponse, Refusal> {
        let now = clock();
        let admitted = request.and_then(|request| {
            let mut directory = self.directory.lock();
            if self.is_stopping() {
                return Err(Refusal::ServerStopping);
            }
            directory.admit(&request, origin, now, |id, plan| self.open_room(id, plan, now))
        });
        self.stirred.notify_one();
        let (admission, link) = admitted
            .inspect_err(|refusal| metrics::count(&self.metrics.refused_joins, refusal.name()))?;
        self.metrics.joins.inc();
        Ok(JoinResponse { admission, ticket: self.listener.tickets.issue(link, is_ipv6, now) })
    }

    fn open_room(&self, id: RoomId, plan: RoomPlan, now: Duration) -> Arc<Cell> {
        let cell =
            Arc::new(Cell::new(id, plan.blueprint.name.clone(), plan.name.clone(), &self.queue));
        tracing::debug!(game = cell.game, room = cell.name, "room opened");
        let beat = Beat::new(
            plan.blueprint.settings.tick_rate,
            self.rooms_made.fetch_add(1, Ordering::Relaxed),
            now,
        );
        self.rooms_running.fetch_add(1, Ordering::Relaxed);
        self.queue.push(beat.due(), Job::new(Room::new(plan, clock), cell.clone(), beat));
        cell
    }

    /// Lets a tick's outbox out. Returns whether the room goes on.
    pub(super) fn release(&self, cell: &Arc<Cell>, outbox: Outbox) -> bool {
        let mut ended = None;
        // Before the items: a client that hears it has left must find its seat free.
        for report in outbox.reports {
            match report {
                Report::SeatFreed(seat) => self.directory.lock().free_seat(cell.id, seat, clock()),
                Report::Reserved(seats) => self.directory.lock().reserve(cell.id, seats),
                Report::Fault(fault) => tracing::error!(
                    game = cell.game,
                    room = cell.name,
                    source = fault.source,
                    cause = fault.message,
                    "{}",
                    fault.kind
                ),
                Report::Ended(why) => ended = Some(why),
                Report::SaveClip(clip) => {
                    let (id, room, saved) =
                        (clip.header.id, cell.clone(), self.counter(&cell.game, "clips"));
                    self.clips.save(clip.header, clip.segments, move |result| {
                        saved.inc_by(result.is_ok().into());
                        room.post(Inbound::ClipSaved(id, result));
                    });
                }
            }
        }
        self.listener.send(outbox.items);
        if let Some(Refusal::RoomFailed(cause)) = &ended {
            tracing::error!(game = cell.game, room = cell.name, cause, "room failed and is closed");
            self.counter(&cell.game, "failed_rooms").inc();
        }
        ended.inspect(|why| self.end(cell, why)).is_none()
    }

    /// Forgets a room that will not tick again, and tells whoever is still linked to it.
    pub(super) fn end(&self, cell: &Cell, why: &Refusal) {
        let entry = self.directory.lock().remove(cell.id);
        self.listener.send(
            entry
                .iter()
                .flat_map(|entry| entry.links())
                .map(|link| (link, Item::Close(why.for_players())))
                .collect(),
        );
        self.rooms_running.fetch_sub(1, Ordering::Relaxed);
    }

    fn keep_house(self: &Arc<Self>) {
        loop {
            let mut directory = self.directory.lock();
            while directory.is_idle() && self.rooms_running.load(Ordering::Relaxed) == 0 {
                if self.is_stopping() {
                    return;
                }
                self.stirred.wait(&mut directory);
            }
            for empty in directory.expire(clock()) {
                empty.handle.post(Inbound::Close(Refusal::RoomClosed("it stood empty".into())));
            }
            drop(directory);
            self.replace_stuck_workers(clock());
            thread::sleep(HOUSEKEEPING);
        }
    }

    /// Closes every room, waits for them up to `patience`, and lets the workers go.
    pub fn stop(&self, patience: Duration) {
        let directory = self.directory.lock();
        self.is_stopping.store(true, Ordering::Relaxed);
        directory
            .rooms()
            .for_each(|(_, entry)| entry.handle.post(Inbound::Close(Refusal::ServerStopping)));
        drop(directory);
        let deadline = clock() + patience;
        while self.rooms_running.load(Ordering::Relaxed) > 0 && clock() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        self.queue.stop();
        self.stirred.notify_one();
        self.clips.finish();
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Counts an HTTP connection in, if there is room for it.
    pub fn open_http(&self, origin: Origin) -> Result<(), Refusal> {
        let quotas = &mut self.directory.lock().quotas;
        quotas
            .check(origin, Holding::HttpConnection)
            .inspect_err(|refusal| metrics::count(&self.metrics.refused_joins, refusal.name()))?;
        quotas.add(origin, Holding::HttpConnection, 1);
        Ok(())
    }

    pub fn close_http(&self, origin: Origin) {
        self.directory.lock().quotas.add(origin, Holding::HttpConnection, -1);
        self.stirred.notify_one();
    }

    pub fn kick(
        &self,
        game: &str,
        room: &str,
        seat: SeatId,
        reason: String,
    ) -> Result<(), Refusal> {
        let directory = self.directory.lock();
        let (_, entry) = directory.find(game, room).ok_or(Refusal::NoSuchRoom)?;
        let empty = || {
            Refusal::BadRequest(format!(
                "seat {} is empty; `rooms inspect` lists the players",
                seat.0
            ))
        };
        entry
            .players()
            .chain(entry.watchers())
            .find(|(taken, _)| *taken == seat)
            .ok_or_else(empty)?;
        entry.handle.post(Inbound::Kick(seat, reason));
        Ok(())
    }

    pub fn close(&self, game: &str, room: &str, reason: String) -> Result<(), Refusal> {
        let directory = self.directory.lock();
        directory
            .find(game, room)
            .ok_or(Refusal::NoSuchRoom)?
            .1
            .handle
            .post(Inbound::Close(Refusal::RoomClosed(reason)));
        Ok(())
    }

    pub fn rooms(&self) -> Vec<RoomSummary> {
        let summarise = |(_, entry): (_, &super::directory::Entry<Arc<Cell>>)| {
            let named = |(seat, name): (SeatId, &str)| (seat.0, name.into());
            let people =
                (entry.players().map(named).collect(), entry.watchers().map(named).collect());
            (entry.handle.clone(), entry.options.clone(), entry.blueprint.settings.seats, people)
        };
        // Percentiles are worked out with the directory unlocked, so that no join waits for them.
        let rooms: Vec<_> = self.directory.lock().rooms().map(summarise).collect();
        let complete = |(cell, options, seats, (players, watchers)): (Arc<Cell>, _, _, _)| {
            let progress = cell.progress.lock().clone();
            let (game, name, stages) =
                (cell.game.clone(), cell.name.clone(), progress.timings.stages());
            RoomSummary {
                game,
                name,
                options,
                seats,
                players,
                watchers,
                tick: progress.tick,
                skipped_ticks: progress.skipped_ticks,
                stages,
            }
        };
        rooms.into_iter().map(complete).collect()
    }

    pub(super) fn counter(&self, game: &str, name: &'static str) -> Counter {
        self.counters
            .lock()
            .entry((game.into(), name))
            .or_insert_with(|| self.metrics.event(game, name))
            .clone()
    }

    /// What a game's rooms have counted, by name.
    pub fn counts(&self, game: &str) -> BTreeMap<&'static str, u64> {
        self.counters
            .lock()
            .iter()
            .filter(|((of, _), _)| of == game)
            .map(|((_, name), counter)| (*name, counter.get()))
            .collect()
    }

    pub fn metrics(&self) -> String {
        let directory = self.directory.lock();
        self.metrics.rooms.set(directory.rooms().len() as i64);
        self.metrics
            .players
            .set(directory.rooms().map(|(_, entry)| entry.players().count() as i64).sum());
        drop(directory);
        self.metrics.text()
    }
}

impl Gate for Host {
    fn open(&self, link: LinkId) -> Result<Port, Refusal> {
        let mut directory = self.directory.lock();
        let (cell, arrival) = directory.redeem(link)?;
        let (cell, seat) = (cell.clone(), arrival.seat);
        cell.post(Inbound::Arrive(arrival.into()));
        Ok(Box::new(move |item| cell.post(Inbound::Link(seat, link, item))))
    }

    fn closed(&self, address: SocketAddr, why: &Refusal) {
        metrics::count(&self.metrics.closed_links, why.name());
        if matches!(
            why,
            Refusal::Malformed(_) | Refusal::Flooding | Refusal::TooLarge(_) | Refusal::TooSlow
        ) && self.client_warnings.lock().take(CLIENT_WARNINGS, clock().as_secs_f64(), 1.0)
        {
            tracing::warn!(%address, reason = why.name(), "closed a connection: {why}");
        }
    }

    fn ignored_datagram(&self, why: &'static str) {
        metrics::count(&self.metrics.ignored_datagrams, why);
    }

    fn now(&self) -> Duration {
        clock()
    }
}
