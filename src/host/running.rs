//! The running host: joins the directory to the workers, the listener and the store.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    net::SocketAddr,
    sync::{Arc, LazyLock, Weak, atomic::Ordering, mpsc},
    thread,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{
    Inside, Outside,
    cell::Cell,
    directory::{Action, Admitted, Caller, Directory, Entry, RoomId},
    metrics::{self, Metrics},
    quotas::{Holding, Origin},
    schedule::{Beat, Queue},
    workers::{Desk, Job},
};
use crate::{
    net::listener::{Gate, Listener, Port},
    protocol::{
        LinkId, Refusal,
        bucket::{Bucket, Rate},
        join::{JoinRequest, JoinResponse},
    },
    room::{
        CutJob, Room, RoomPlan, StageTime,
        inspection::WATCHED_FOR,
        mail::{Inbound, Outbox, Sitting},
    },
    services::accounts::Account,
    store::{Order, Outcome, RoomKey},
};

const WAITING_CUTS: usize = 1_024;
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// The time that one tick has.
    pub step_ms: f64,
    pub stages: Vec<StageTime>,
}

/// The directory, and what its actions name.
struct Office {
    directory: Directory,
    cells: HashMap<RoomId, Arc<Cell>>,
    joins: HashMap<Caller, oneshot::Sender<Admitted>>,
    chores: HashMap<Caller, oneshot::Sender<Outcome>>,
    callers: u64,
    rooms_started: u32,
    /// None once the host has stopped.
    store: Option<mpsc::Sender<Order>>,
    /// The housekeeper sleeps until something is asked of the directory.
    is_dozing: bool,
}

impl Office {
    fn next_caller(&mut self) -> Caller {
        self.callers += 1;
        Caller(self.callers)
    }
}

pub(crate) struct Host {
    itself: Weak<Self>,
    outside: Outside,
    office: Mutex<Office>,
    stirred: Condvar,
    pub(super) queue: Arc<Queue<Job>>,
    pub(super) desks: Mutex<Vec<Arc<Desk>>>,
    pub(super) stuck_after: Duration,
    pub listener: Arc<Listener>,
    cutter: mpsc::SyncSender<(Arc<Cell>, Box<CutJob>)>,
    metrics: Metrics,
    /// The same counters as in `metrics`, where they cannot be listed.
    counters: Mutex<BTreeMap<(String, &'static str), Counter>>,
    client_warnings: Mutex<Bucket>,
}

impl Host {
    pub fn start(
        directory: Directory,
        (workers, stuck_after): (usize, Duration),
        listener: Arc<Listener>,
        store: mpsc::Sender<Order>,
        outside: Outside,
    ) -> io::Result<Arc<Self>> {
        let (cutter, cuts) = mpsc::sync_channel::<(Arc<Cell>, Box<CutJob>)>(WAITING_CUTS);
        thread::Builder::new().name("heronry-cutter".into()).spawn(|| {
            cuts.into_iter().for_each(|(cell, job)| cell.post(Inbound::Cut(job.id(), job.run())))
        })?;
        let (cells, joins, chores) = Default::default();
        let host = Arc::new_cyclic(|itself| Self {
            itself: itself.clone(),
            outside,
            office: Mutex::new(Office {
                directory,
                cells,
                joins,
                chores,
                callers: 0,
                rooms_started: 0,
                store: Some(store),
                is_dozing: false,
            }),
            stirred: Condvar::new(),
            queue: Queue::new().into(),
            desks: Mutex::default(),
            stuck_after,
            listener,
            cutter,
            metrics: Metrics::new(),
            counters: Mutex::default(),
            client_warnings: Mutex::default(),
        });
        (0..workers).try_for_each(|_| host.hire_worker())?;
        let housekeeper = host.clone();
        thread::Builder::new()
            .name("heronry-watch".into())
            .spawn(move || housekeeper.keep_house())?;
        Ok(host)
    }

    /// Does what the directory asks before anyone else can call it, so that nothing is overtaken.
    fn in_office<T>(&self, work: impl FnOnce(&mut Office, Duration) -> T) -> T {
        let mut office = self.office.lock();
        let result = work(&mut office, clock());
        while let Some(action) = office.directory.actions.pop_front() {
            self.act(&mut office, action);
        }
        if std::mem::take(&mut office.is_dozing) {
            self.stirred.notify_one();
        }
        result
    }

    fn act(&self, office: &mut Office, action: Action) {
        // Whoever waited for an answer may have gone.
        match action {
            Action::Start(room, plan) => self.start_room(office, room, *plan),
            Action::Post(room, inbound) => {
                _ = office.cells.get(&room).map(|cell| cell.post(inbound))
            }
            Action::Forget(room) => _ = office.cells.remove(&room).map(|cell| cell.forget()),
            Action::Backlog(room, held) => {
                _ = office.cells.get(&room).map(|cell| cell.backlog.store(held, Ordering::Release))
            }
            Action::Send(items) => self.listener.send(items),
            Action::Store(order) => {
                _ = office.store.as_ref().map(|store| store.send(order).is_ok())
            }
            Action::Admit(caller, answer) => {
                _ = office.joins.remove(&caller).map(|waiting| waiting.send(answer))
            }
            Action::Reply(caller, outcome) => {
                _ = office.chores.remove(&caller).map(|waiting| waiting.send(outcome))
            }
            Action::Job(room, job) => {
                _ = office.cells.get(&room).map(|cell| self.outside.run_job(cell.clone(), job))
            }
            Action::Deliver(delivery) => {
                _ = self.itself.upgrade().map(|host| self.outside.deliver(host, delivery))
            }
            Action::Count(game, name) => _ = self.counter(&game, name).inc(),
            Action::Cut(room, job) => {
                let Some(cell) = office.cells.get(&room) else { return };
                let id = job.id();
                if self.cutter.try_send((cell.clone(), job)).is_err() {
                    cell.post(Inbound::Cut(id, Err(Refusal::ServerBusy("excerpts".into()))));
                }
            }
            Action::Fault { key, fault, is_counted } => {
                self.counter(&key.game, fault.kind).inc_by((!is_counted).into());
                tracing::error!(
                    game = key.game,
                    room = key.name,
                    source = is_counted.then_some(fault.source),
                    cause = fault.message,
                    "{}",
                    fault.kind
                );
            }
        }
    }

    fn start_room(&self, office: &mut Office, room: RoomId, plan: RoomPlan) {
        let cell = Arc::new(Cell::new(room, &plan, &self.queue));
        tracing::debug!(game = cell.game, room = cell.name, epoch = plan.epoch, "room is awake");
        let meters = self.metrics.of_room(&cell.game);
        let beat = Beat::new(plan.blueprint.settings.tick_rate, office.rooms_started, clock());
        office.rooms_started = office.rooms_started.wrapping_add(1);
        office.cells.insert(room, cell.clone());
        self.queue.push(beat.due(), Job::new(Room::new(plan, clock), cell, beat, meters));
    }

    pub async fn join(
        &self,
        request: Result<(JoinRequest, Option<Account>), Refusal>,
        origin: Origin,
        is_ipv6: bool,
    ) -> Result<JoinResponse, Refusal> {
        let is_web = request.as_ref().is_ok_and(|(request, _)| request.websocket);
        let admitted = async {
            let ((request, account), (waiting, answer)) = (request?, oneshot::channel());
            self.in_office(|office, now| {
                let caller = office.next_caller();
                office.joins.insert(caller, waiting);
                office.directory.join(caller, request, account, origin, now);
            });
            answer.await.unwrap_or(Err(Refusal::ServerStopping))
        };
        let (admission, link) = admitted
            .await
            .inspect_err(|refusal| metrics::count(&self.metrics.refused_joins, refusal.name()))?;
        self.metrics.joins.inc_by(link.is_some().into());
        Ok(JoinResponse {
            admission,
            ticket: link.map(|link| match is_web {
                true => self.listener.tickets.issue_path(link, clock()),
                false => self.listener.tickets.issue(link, is_ipv6, clock()),
            }),
        })
    }

    pub fn direct<T>(&self, work: impl FnOnce(&mut Directory, Duration) -> T) -> T {
        self.in_office(|office, now| work(&mut office.directory, now))
    }

    /// Asks the directory something that it answers with a reply.
    pub async fn ask(&self, question: impl FnOnce(&mut Directory, Caller, Duration)) -> Outcome {
        let (waiting, answer) = oneshot::channel();
        self.in_office(|office, now| {
            let caller = office.next_caller();
            office.chores.insert(caller, waiting);
            question(&mut office.directory, caller, now);
        });
        answer.await.unwrap_or(Err(Refusal::ServerStopping))
    }

    pub fn stored(&self, outcomes: Vec<Outcome>) {
        self.in_office(|office, now| {
            outcomes.into_iter().for_each(|outcome| office.directory.stored(outcome, now))
        });
    }

    /// Most outboxes are only frames with nothing held before them, and need not wait for the directory.
    pub(super) fn release(&self, cell: &Cell, outbox: Outbox) {
        if outbox.reports.is_empty()
            && outbox.commit.is_none()
            && outbox.footage.is_empty()
            && outbox.reads.is_empty()
            && cell.backlog.load(Ordering::Acquire) == 0
        {
            self.listener.send(outbox.items);
        } else {
            self.in_office(|office, now| office.directory.take_outbox(cell.id, outbox, now));
        }
    }

    fn keep_house(self: &Arc<Self>) {
        loop {
            self.in_office(|office, now| office.directory.keep_house(now));
            self.replace_stuck_workers(clock());
            let mut office = self.office.lock();
            if office.store.is_none() {
                return;
            }
            let idle = office.directory.idle_until().saturating_sub(clock());
            office.is_dozing = idle > HOUSEKEEPING;
            self.stirred.wait_for(&mut office, idle.max(HOUSEKEEPING));
        }
    }

    /// Begins to stop, or shortens the drain. Returns whether the drain is over.
    pub fn drain(&self, time: Duration) -> bool {
        self.in_office(|office, now| {
            office.directory.stop(time, now);
            office.directory.is_stopping()
        })
    }

    /// Has every room saved, waits for that up to `patience`, and lets the threads go. Gives the rooms that
    /// are not saved.
    pub fn stop(&self, patience: Duration) -> Vec<RoomKey> {
        self.drain(Duration::ZERO);
        let deadline = clock() + patience;
        while !self.office.lock().directory.is_empty() && clock() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        self.queue.stop();

        let mut office = self.office.lock();
        office.store = None;
        self.stirred.notify_one();
        office.directory.unsaved()
    }

    pub fn is_stopping(&self) -> bool {
        !self.office.lock().directory.takes_joins()
    }

    /// Counts an HTTP connection in, if there is room for it.
    pub fn open_http(&self, origin: Origin) -> Result<(), Refusal> {
        let quotas = &mut self.office.lock().directory.quotas;
        quotas
            .check(origin, Holding::HttpConnection)
            .inspect_err(|refusal| metrics::count(&self.metrics.refused_joins, refusal.name()))?;
        quotas.add(origin, Holding::HttpConnection, 1);
        Ok(())
    }

    pub fn close_http(&self, origin: Origin) {
        self.in_office(|office, _| {
            office.directory.quotas.add(origin, Holding::HttpConnection, -1)
        });
    }

    /// It waits for the room's next tick.
    pub async fn look_into(&self, key: &RoomKey) -> Result<Inside, Refusal> {
        let found = self.in_office(|office, _| {
            let (room, entry) = office.directory.find(key)?;
            Some((office.cells.get(&room)?.clone(), entry.blueprint.clone()))
        });
        let (cell, blueprint) = found.ok_or(Refusal::NoSuchRoom)?;
        let look = cell.watch.lock().ask();
        cell.is_watched.store(true, Ordering::Relaxed);
        cell.post(Inbound::Nudge);
        let look = tokio::time::timeout(WATCHED_FOR, look)
            .await
            .map_err(|_| Refusal::Timeout)?
            .map_err(|_| Refusal::NoSuchRoom)?;
        tokio::task::spawn_blocking(move || look.read(&blueprint))
            .await
            .map_err(|_| Refusal::ServerStopping)
    }

    /// All that are awake, or only that one.
    pub fn rooms(&self, only: Option<&RoomKey>) -> Vec<RoomSummary> {
        let office = self.office.lock();
        let summarise = |(room, Entry { key, options, blueprint, seating, .. }): (_, &Entry)| {
            let named = |sitting: &Sitting| (sitting.seat.0, sitting.name.clone());
            let summary = RoomSummary {
                game: key.game.clone(),
                name: key.name.clone(),
                options: options.clone(),
                seats: blueprint.settings.seats,
                step_ms: blueprint.settings.step().as_secs_f64() * 1e3,
                players: seating.players().map(named).collect(),
                watchers: seating.watchers().map(named).collect(),
                ..RoomSummary::default()
            };
            Some((office.cells.get(&room)?.clone(), summary))
        };
        let rooms: Vec<_> = office
            .directory
            .rooms()
            .filter(|(_, entry)| only.is_none_or(|key| entry.key == *key))
            .filter_map(summarise)
            .collect();
        // Percentiles are worked out with the directory unlocked, so that no join waits for them.
        drop(office);
        let complete = |(cell, summary): (Arc<Cell>, _)| {
            let progress = cell.progress.lock().clone();
            RoomSummary {
                tick: progress.tick,
                skipped_ticks: progress.skipped_ticks,
                stages: progress.timings.stages(),
                ..summary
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
        let office = self.office.lock();
        self.metrics.rooms.set(office.directory.rooms().count() as i64);
        self.metrics.queued.set(office.directory.queued() as i64);
        self.metrics.players.set(
            office.directory.rooms().map(|(_, entry)| entry.seating.players().count() as i64).sum(),
        );
        drop(office);
        self.metrics.text()
    }
}

impl Gate for Host {
    fn open(&self, link: LinkId) -> Result<Port, Refusal> {
        self.in_office(|office, _| {
            let (room, seat) = office.directory.redeem(link)?;
            let cell = office.cells.get(&room).ok_or(Refusal::LinkDropped)?.clone();
            Ok(Box::new(move |item| cell.post(Inbound::Link(seat, link, item))) as Port)
        })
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
