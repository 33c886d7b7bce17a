//! The thread that owns the UDP port and the WebSockets, and the handle that others send through.

use std::{
    io, mem,
    net::SocketAddr,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use mio::{Events, Interest, Poll, Token, Waker};
use parking_lot::{Condvar, Mutex};

pub(crate) use super::sockets::Arrival;
use super::{
    peers::Peers,
    socket::{BATCH, Socket},
    sockets::Sockets,
    tickets::Tickets,
};
use crate::protocol::{LinkId, Refusal, message::Item};

const MAINTENANCE: Duration = Duration::from_millis(100);
/// While datagrams keep coming they are read this often, in batches, not at a wake-up each.
const NAP: Duration = Duration::from_millis(2);
/// When there have been only pings for `IDLE_AFTER`, they are read this often.
const IDLE_NAP: Duration = Duration::from_millis(40);
const IDLE_MAINTENANCE: Duration = Duration::from_millis(500);
const IDLE_AFTER: Duration = Duration::from_secs(2);
/// A flood gets this many batches in a row; then what waits to be sent has its turn.
const BATCHES_A_TURN: usize = 16;

/// Takes what one link receives, ending with an [`Item::Close`].
pub(crate) type Port = Box<dyn FnMut(Item) + Send>;

/// What the listener needs from whoever owns the rooms.
pub(crate) trait Gate: Send + Sync {
    fn open(&self, link: LinkId) -> Result<Port, Refusal>;
    fn closed(&self, address: SocketAddr, why: &Refusal);
    fn ignored_datagram(&self, why: &'static str);
    fn now(&self) -> Duration;
}

#[derive(Default)]
struct Queue {
    batches: Vec<Vec<(LinkId, Item)>>,
    arrivals: Vec<Arrival>,
    is_polling: bool,
    stop_by: Option<Duration>,
}

pub(crate) struct Listener {
    pub address: SocketAddr,
    /// What the system granted.
    pub receive_buffer_bytes: usize,
    pub tickets: Arc<Tickets>,
    queue: Mutex<Queue>,
    queued: Condvar,
    waker: Waker,
}

/// A bound socket whose thread has not started.
pub(crate) struct Bound {
    pub listener: Arc<Listener>,
    socket: Socket,
    poll: Poll,
}

impl Listener {
    /// With no `public` address, clients dial the bound one.
    pub fn bind(address: SocketAddr, mut public: Vec<SocketAddr>) -> io::Result<Bound> {
        let (mut socket, poll) = (Socket::bind(address)?, Poll::new()?);
        poll.registry().register(&mut socket.inner, Token(0), Interest::READABLE)?;
        let address = socket.inner.local_addr()?;
        if public.is_empty() {
            public.push(address);
        }
        let (tickets, waker) =
            (Tickets::new(public).into(), Waker::new(poll.registry(), Token(1))?);
        Ok(Bound {
            listener: Self {
                address,
                receive_buffer_bytes: socket.receive_buffer_bytes,
                tickets,
                queue: Mutex::default(),
                queued: Condvar::new(),
                waker,
            }
            .into(),
            socket,
            poll,
        })
    }

    pub fn send(&self, items: Vec<(LinkId, Item)>) {
        if !items.is_empty() {
            self.wake_with(|queue| queue.batches.push(items));
        }
    }

    pub fn adopt(&self, arrival: Arrival) {
        self.wake_with(|queue| queue.arrivals.push(arrival));
    }

    /// The thread ends when its last link has closed, or at the deadline.
    pub fn stop(&self, deadline: Duration) {
        self.wake_with(|queue| queue.stop_by = Some(deadline));
    }

    fn wake_with(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue.lock();
        change(&mut queue);
        let is_polling = mem::take(&mut queue.is_polling);
        drop(queue);
        if is_polling {
            // Writing to an event descriptor fails only when a wake-up is pending already.
            self.waker.wake().ok();
        } else {
            self.queued.notify_one();
        }
    }
}

impl Bound {
    pub fn spawn(self, gate: Arc<dyn Gate>) -> io::Result<JoinHandle<()>> {
        thread::Builder::new().name("heronry-links".into()).spawn(move || self.run(&gate))
    }

    fn run(mut self, gate: &Arc<dyn Gate>) {
        let mut peers = Peers::new(self.listener.tickets.clone(), gate.clone());
        let (mut events, mut batches, mut maintained) =
            (Events::with_capacity(1_024), Vec::new(), gate.now());
        let mut sockets = Sockets::new(gate.clone());
        loop {
            let mut received = 0;
            let mut is_dry = false;
            for _ in 0..BATCHES_A_TURN {
                let count = self.receive(&mut peers, gate.now());
                received += count;
                is_dry = count < BATCH;
                if is_dry {
                    break;
                }
            }

            if !sockets.is_empty() {
                let (count, is_full) = self.read_sockets(&mut sockets, &mut events, gate.now());
                (received, is_dry) = (received + count, is_dry && !is_full);
            }

            let mut queue = self.listener.queue.lock();
            mem::swap(&mut batches, &mut queue.batches);
            let arrivals = mem::take(&mut queue.arrivals);
            drop(queue);
            arrivals
                .into_iter()
                .for_each(|arrival| sockets.adopt(gate.now(), arrival, self.poll.registry()));
            for batch in batches.drain(..) {
                self.send((&mut peers, &mut sockets), &**gate, batch);
            }
            let now = gate.now();
            let is_idle = now >= peers.stirred.max(sockets.stirred) + IDLE_AFTER;
            if now - maintained >= if is_idle { IDLE_MAINTENANCE } else { MAINTENANCE } {
                peers.maintain(now);
                sockets.maintain(now);
                maintained = now;
            }
            self.socket.send(&mut peers.outgoing);

            let (mut queue, is_empty) =
                (self.listener.queue.lock(), peers.is_empty() && sockets.is_empty());
            if queue
                .stop_by
                .is_some_and(|deadline| now >= deadline || (is_empty && queue.batches.is_empty()))
            {
                return;
            }
            if !is_dry
                || !queue.batches.is_empty()
                || !queue.arrivals.is_empty()
                || !sockets.unfinished.is_empty()
            {
                continue;
            }
            if received > 0 && is_idle {
                self.listener.queued.wait_for(&mut queue, IDLE_NAP);
            } else if received > 1 {
                self.listener.queued.wait_for(&mut queue, NAP);
            } else {
                queue.is_polling = true;
                drop(queue);
                // An interrupted wait is one more turn of the loop.
                self.poll.poll(&mut events, (!is_empty).then_some(MAINTENANCE)).ok();
                self.listener.queue.lock().is_polling = false;
            }
        }
    }

    /// Takes the events of the last wait, or else those that there are now. Gives how many, and whether there may be more.
    fn read_sockets(
        &mut self,
        sockets: &mut Sockets,
        events: &mut Events,
        now: Duration,
    ) -> (usize, bool) {
        if events.is_empty() {
            self.poll.poll(events, Some(Duration::ZERO)).ok();
        }
        sockets.read_on(now);
        let count = events.iter().filter(|event| sockets.take_event(now, event)).count();
        let is_full = events.iter().count() == events.capacity();
        events.clear();
        (count, is_full)
    }

    fn receive(&mut self, peers: &mut Peers, now: Duration) -> usize {
        self.socket.receive(|from, datagram| peers.receive(now, from, datagram))
    }

    fn send(
        &mut self,
        (peers, sockets): (&mut Peers, &mut Sockets),
        gate: &dyn Gate,
        batch: Vec<(LinkId, Item)>,
    ) {
        let (mut now, mut with_messages) = (gate.now(), Vec::new());
        let mut items = batch.into_iter().peekable();
        while let Some((link, item)) = items.next() {
            let is_last = items.peek().is_none_or(|(next, _)| *next != link);
            if sockets.has(link) {
                sockets.send(now, link, item, is_last);
                continue;
            } else if matches!(item, Item::Reliable(_)) {
                with_messages.push(link);
            }
            peers.send(now, link, item, is_last);
            // A large room takes a while to send to, and the receive buffer may be small.
            if peers.outgoing.datagrams.len() >= BATCH {
                self.socket.send(&mut peers.outgoing);
                now = gate.now();
                self.receive(peers, now);
            }
        }
        with_messages.into_iter().for_each(|link| peers.flush(now, link));
    }
}
