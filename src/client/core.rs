//! The client as a state machine. Time is an argument; `handle_*` goes in and `poll_*` comes out.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;

use super::{
    Ask, ClientEvent, Join, Letter, Question, Status,
    events::Typed,
    prediction::{Context, Prediction},
    pulses::Pulses,
    receipts::Receipts,
    requests::Requests,
    session::Session,
    standing::Standing,
    writes::{Judgement, Writes},
};
use crate::protocol::{
    Layers, NetId, Obstacle, Offer, Ownership, Placement, Player, PlayerId, Refusal, SeatId, codec,
    message::{self, Item, ToClient, ToServer, Welcome},
    post::Topic,
    registry::{Kind, Registry},
    view::{Change, View},
};
use crate::sim::{models::Models, terrain::Terrain};

/// If nobody takes events, the oldest go.
const EVENTS_KEPT: usize = 65_536;

/// What a client has received since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Frames applied.
    pub frames: u64,
    /// The room's ticks that have passed.
    pub ticks: u64,
    /// The bytes of frames and messages.
    pub payload_bytes: u64,
    /// The bytes of whole datagrams.
    pub wire_bytes: u64,
    /// How long the last applied input took from being sent to showing in a frame.
    pub input_ack: Option<Duration>,
}

/// One player's side of a room: what it sees, and what it can ask. A [`Connection`](super::Connection)
/// or the test harness drives it.
pub struct Client {
    pub(super) join: Join,
    pub(super) began_with_seat: bool,
    pub(super) room: Option<String>,
    pub(super) id: Option<PlayerId>,
    pub(super) standing: Standing,
    pub(super) session: Option<Session>,
    pub(super) view: View,
    pub(super) body: NetId,
    pub(super) player: NetId,
    /// For the next entity that it spawns.
    pub(super) next_id: NetId,
    pub(super) writes: Writes,
    pub(super) requests: Requests,
    receipts: Receipts,
    pub(super) input: Option<Vec<u8>>,
    pub(super) pulses: Pulses,
    pub(super) terrain: Option<Terrain>,
    pub(super) prediction: Box<Prediction>,
    pub(super) offer: Offer,
    is_on_tick: bool,
    pub(super) now: Duration,
    pub(super) events: VecDeque<ClientEvent>,
    pub(super) outgoing: VecDeque<Item>,
    /// Kept between calls only once a mirror has asked for them.
    pub(super) changes: Vec<Change>,
    pub(super) is_mirrored: bool,
    pub(crate) traffic: Traffic,
}

impl Client {
    /// The player's seat, once it has had one.
    pub fn seat(&self) -> Option<SeatId> {
        self.session.as_ref().map(|session| session.welcome.seat)
    }

    /// The room's ticks a second, or zero before it has joined.
    pub fn tick_rate(&self) -> u32 {
        self.session.as_ref().map_or(0, |session| session.welcome.motion.tick_rate)
    }

    /// The tick that others are drawn at. It runs a little behind the newest frame, as jitter requires.
    pub fn view_tick(&self) -> f64 {
        self.session.as_ref().map_or(0.0, |session| session.view_tick(self.now))
    }

    /// Whether everything that was in view at the last join or resume has arrived. Large values may
    /// still be on their way.
    pub fn is_view_complete(&self) -> bool {
        self.settled_tick().is_some()
    }

    /// The smoothed time from sending a packet to the frame that answers it. It includes the wait
    /// for the room's next tick.
    pub fn round_trip(&self) -> Option<Duration> {
        self.session.as_ref()?.clock.round_trip
    }

    /// What it has received.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// Takes the oldest event.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        self.events.pop_front()
    }

    /// Gives up the seat, or the place in a queue. What can go out at once does; see [`is_caught_up`](Self::is_caught_up).
    pub fn leave(&mut self) {
        if !self.standing.is_over() {
            self.is_on_tick = true;
            let last: Vec<_> = self.poll_items().collect();
            self.fail(Refusal::Left);
            self.outgoing.extend(last.into_iter().chain([Item::Close(Refusal::Left)]));
        }
    }

    pub(super) fn settled_tick(&self) -> Option<u64> {
        self.session.as_ref()?.settled
    }

    /// The newest tick heard of, in a frame or an answer.
    pub(super) fn known_tick(&self) -> u64 {
        self.session.as_ref().map_or(0, |session| session.known_tick)
    }
}

/// The side that a driver uses.
impl Client {
    pub(crate) fn new(join: Join) -> Self {
        Self {
            pulses: Pulses::default(),
            terrain: None,
            prediction: Prediction::new(join.registry.clone()).into(),
            began_with_seat: join.request.resume.is_some(),
            join,
            room: None,
            id: None,
            standing: Standing::new(),
            session: None,
            view: View::default(),
            body: NetId::NONE,
            player: NetId::NONE,
            writes: Writes::default(),
            requests: Requests::default(),
            input: None,
            is_on_tick: false,
            next_id: NetId::NONE,
            receipts: Receipts::default(),
            offer: Offer::None,
            now: Duration::ZERO,
            events: VecDeque::new(),
            outgoing: VecDeque::new(),
            changes: Vec::new(),
            is_mirrored: false,
            traffic: Traffic::default(),
        }
    }

    pub(crate) fn registry(&self) -> &std::sync::Arc<Registry> {
        &self.join.registry
    }

    /// For a client that a room runs after each tick: its inputs are always for the next.
    #[cfg(feature = "server")]
    pub(crate) fn pin_clock(&mut self) {
        self.session.iter_mut().for_each(|session| session.clock.is_pinned = true);
    }

    #[cfg(feature = "server")]
    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    /// The link is alive, though it may have carried nothing.
    pub(crate) fn handle_heartbeat(&mut self, now: Duration) {
        self.standing.heard(now);
    }

    pub(crate) fn handle_item(&mut self, now: Duration, item: Item) {
        if !self.standing.is_linked() {
            return;
        }
        self.now = now;
        let first_change = self.changes.len();
        let handled = match item {
            Item::Unreliable(bytes) => match message::loose(&bytes) {
                Some(loose) => self.read_message(loose, false).map(|()| None),
                None => self.read_frame(&bytes),
            },
            Item::Reliable(bytes) => self.read_message(&bytes, true).map(|()| None),
            Item::Close(why) => Err(why),
        };
        self.follow_changes(first_change);
        match handled {
            Ok(tick) => {
                self.standing.heard(now);
                let body = self.body;
                tick.into_iter().for_each(|tick| {
                    self.predict(|prediction, context| prediction.reconcile(tick, body, context))
                });
            }
            Err(why) => self.fail(why),
        }
    }

    /// Moves the clock on, and says whether an input is due: the moment for a script to act.
    pub(crate) fn advance(&mut self, now: Duration) -> bool {
        self.now = now;
        if self.standing.is_silent(now) {
            self.fail(Refusal::Unreachable(
                "the server on the link that it gave; for UDP, check its public address and the firewall".into(),
            ));
        }
        let is_playing = *self.status() == Status::Playing;
        self.is_on_tick =
            is_playing && self.session.as_mut().is_some_and(|session| session.clock.advance(now));
        self.session.iter_mut().for_each(|session| session.view_clock.advance(now));
        self.prediction.fade(now);
        self.requests.time_out(now, &mut self.events);
        if self.events.len() > EVENTS_KEPT {
            self.events.drain(..self.events.len() - EVENTS_KEPT);
            self.events[0] = ClientEvent::Notice(Refusal::MessagesLost);
        }
        self.is_on_tick
    }

    /// When [`Self::advance`] next has something to do, if it is playing.
    #[cfg(feature = "server")]
    pub(crate) fn next_input(&self) -> Option<Duration> {
        self.session
            .as_ref()
            .filter(|_| *self.status() == Status::Playing)
            .map(|session| session.clock.next_input())
    }

    /// Everything to send now.
    pub(crate) fn poll_items(&mut self) -> impl Iterator<Item = Item> {
        if let Some(session) =
            self.session.as_mut().filter(|_| self.standing.status == Status::Playing)
        {
            let is_on_tick = std::mem::take(&mut self.is_on_tick);
            loop {
                self.outgoing
                    .extend(std::iter::from_fn(|| self.requests.next(self.now, &self.writes)));
                let batch = is_on_tick.then(|| {
                    self.writes.next_batch(
                        session.welcome.writes,
                        session.least_tick(self.now),
                        &self.requests,
                    )
                });
                let Some(batch) = batch.flatten() else { break };
                self.outgoing.push_back(Item::reliable(&ToServer::Write(batch)));
            }
            self.outgoing.extend(self.receipts.poll(self.now));
            let packet =
                session.packet(self.now, is_on_tick, self.input.as_deref(), &mut self.pulses);
            self.outgoing.extend(packet.map(|packet| Item::Unreliable(packet.into())));
            let (stamp, tick) = (session.clock.stamp, session.clock.tick(self.now) as u64);
            if let Some(input) = self
                .input
                .as_ref()
                .filter(|_| is_on_tick && !self.join.registry.movements.is_empty())
            {
                self.prediction.note_input(stamp, input);
            }
            self.predict(|prediction, context| prediction.catch_up(tick, context));
        }
        self.outgoing.drain(..)
    }

    fn predict(&mut self, work: impl FnOnce(&mut Prediction, &mut Context)) {
        let Self {
            terrain: Some(terrain), pulses, view, changes, events, prediction, join, ..
        } = self
        else {
            return;
        };
        if !join.registry.movements.is_empty() {
            work(prediction, &mut Context { terrain, pulses, view, changes, events });
            changes.truncate(if self.is_mirrored { usize::MAX } else { 0 });
        }
    }

    /// Gives the tick, if the view now holds the body as of then.
    fn read_frame(&mut self, bytes: &[u8]) -> Result<Option<u64>, Refusal> {
        self.traffic.payload_bytes += bytes.len() as u64;
        // One that outruns the welcome cannot be read, and is as good as lost.
        let Some(session) =
            self.session.as_mut().filter(|_| self.standing.status == Status::Playing)
        else {
            return Ok(None);
        };
        let read = session.read_frame(
            self.now,
            bytes,
            &mut self.view,
            &mut self.changes,
            &mut self.traffic,
        );

        let Some(header) = read.map_err(|_| Refusal::malformed("a frame does not decode"))? else {
            return Ok(None);
        };
        header.pulses.into_iter().for_each(|count| self.pulses.confirm(count));
        if std::mem::take(&mut session.has_lost) && self.prediction.is_active() {
            session.clock.note_loss(self.now);
        }
        Ok(header.is_first.then_some(session.tick))
    }

    fn read_message(&mut self, bytes: &[u8], is_reliable: bool) -> Result<(), Refusal> {
        self.traffic.payload_bytes += bytes.len() as u64;
        let message: ToClient =
            codec::decode(bytes).ok_or_else(|| Refusal::malformed("a message does not decode"))?;
        if is_reliable && message.is_kept() && !self.receipts.count(self.now, bytes.len()) {
            return Ok(());
        }
        match message {
            ToClient::Welcome(welcome) => self.welcome(*welcome)?,
            ToClient::Settled(tick) => {
                if self
                    .session
                    .as_mut()
                    .is_some_and(|session| session.settled.replace(tick).is_none())
                {
                    self.view.drop_stale(&mut self.changes);
                }
                self.writes.caught_up(tick, &mut self.view, &mut self.changes);
            }
            ToClient::Notice(refusal) => self.events.push_back(ClientEvent::Notice(refusal)),
            ToClient::Announcement(text) => self.events.push_back(ClientEvent::Announcement(text)),
            ToClient::Excerpt { bytes, is_last } => {
                let Some(Session { excerpt, .. }) = &mut self.session else { return Ok(()) };
                excerpt.extend(bytes);
                self.events
                    .extend(is_last.then(|| ClientEvent::Excerpt(std::mem::take(excerpt).into())));
            }
            ToClient::Large { id, kind, tick, bytes } => {
                self.view.apply_large(id, kind, tick, &bytes, &mut self.changes);
                self.tell(&ToServer::LargeReceived);
            }
            ToClient::Written { tick, tokens, judged, refused } => {
                self.session.iter_mut().for_each(|session| session.hear_of(tick, self.now));
                self.writes.answer(
                    Judgement { tick, tokens, judged, refused },
                    &mut self.view,
                    &mut self.changes,
                    &mut self.events,
                );
            }
            ToClient::Answer { number, tick, result } => {
                self.session.iter_mut().for_each(|session| session.hear_of(tick, self.now));
                let event = self.requests.finish(number, result, self.now);
                if let Some(ClientEvent::Claimed { id, result: Ok(()) }) = event {
                    self.writes.granted(id, tick);
                }
                self.events.extend(event);
            }
            // An unreliable one can outrun the welcome.
            ToClient::Message { .. } if *self.status() != Status::Playing => {}
            ToClient::Message { topic, from, bytes } => self
                .events
                .push_back(ClientEvent::Message(Letter { from, value: self.typed(topic, bytes)? })),
            ToClient::Call { number, topic, bytes } => {
                self.events.push_back(ClientEvent::Called(Question {
                    number,
                    value: self.typed(topic, bytes)?,
                }))
            }
            ToClient::Asked { number, id, by } => {
                self.events.push_back(ClientEvent::Asked(Ask { id, by, number }))
            }
        }
        Ok(())
    }

    pub(super) fn typed(&self, topic: Topic, bytes: Bytes) -> Result<Typed, Refusal> {
        Ok(Typed(self.registry().topic(topic)?.checked.id, bytes))
    }

    pub(super) fn welcome(&mut self, welcome: Welcome) -> Result<(), Refusal> {
        if welcome.caps.len() != 1 + self.registry().topics.len() {
            return Err(Refusal::malformed("the welcome is for another protocol"));
        }
        if self.session.as_ref().is_some_and(|session| session.welcome.epoch != welcome.epoch) {
            self.view.clear(&mut self.changes);
            self.writes.abandon(&mut self.events);
            (self.pulses, *self.prediction) = (Pulses::default(), self.prediction.renewed());
            (self.pulses.used, self.body, self.player) = (welcome.pulses, NetId::NONE, NetId::NONE);
        }
        if self.session.is_none() {
            self.pulses.used = welcome.pulses;
            self.terrain = match Models::of(self.registry(), welcome.motion.space) {
                Err(problem) if !self.registry().movements.is_empty() => {
                    return Err(Refusal::MapMismatch(problem));
                }
                models => models.ok().map(Terrain::new),
            };
        }
        self.prediction.restart(&welcome);
        self.events.push_back(if self.session.is_some() {
            ClientEvent::Resumed
        } else {
            ClientEvent::Joined
        });
        self.standing.welcomed(welcome.seat_hold);
        self.next_id = self.next_id.max(welcome.next_id);
        self.view.begin_again();
        self.writes.restart(welcome.write_tokens, welcome.tick, &mut self.changes);
        self.requests.restart(&welcome);
        if self.receipts.restart(welcome.kept_before) {
            self.requests.forget_sent(self.now);
            self.events.push_back(ClientEvent::Notice(Refusal::MessagesLost));
        }
        if self.offer != Offer::None {
            self.tell(&ToServer::Offer(self.offer));
        }
        self.session = Some(Session::new(welcome, self.registry().types.len(), self.now));
        Ok(())
    }

    /// Keeps what is derived from the view in step with it.
    pub(super) fn follow_changes(&mut self, first: usize) {
        let frame_tick = self.session.as_ref().map_or(0, |session| session.tick);
        let registry = self.registry();
        let shapes = [
            registry.kind_of::<Obstacle>(),
            registry.kind_of::<Placement>(),
            registry.kind_of::<Layers>(),
        ];
        for index in first..self.changes.len() {
            match self.changes[index] {
                Change::Value(id, kind) if kind == Kind::MAP || shapes.contains(&Some(kind)) => {
                    self.follow_terrain(id)
                }
                Change::Left(id) if shapes[0].is_some() => self.follow_terrain(id),
                _ => {}
            }
            match self.changes[index] {
                Change::Value(id, Kind::OWNERSHIP) => {
                    let own_body = self.seat().map(|seat| Ownership { seat, body: true });
                    if self.entity(id).and_then(|seen| seen.get()) == own_body {
                        self.body = id;
                    } else if self.body == id {
                        self.body = NetId::NONE;
                    }
                }
                Change::Value(id, Kind::PLAYER) => {
                    if self
                        .entity(id)
                        .and_then(|seen| seen.get())
                        .map(|player: Player| player.seat())
                        == self.seat()
                    {
                        self.player = id;
                    }
                }
                _ if self.writes.is_empty() => {}
                Change::Value(id, kind) => {
                    let tick = self
                        .view
                        .get(id)
                        .and_then(|held| held.value(kind))
                        .map_or(frame_tick, |value| value.tick);
                    self.writes.stated(id, Some(kind), tick, &mut self.changes);
                }
                Change::Left(id) => self.writes.stated(id, None, frame_tick, &mut self.changes),
                Change::Entered(_) => {}
            }
        }
        if !self.is_mirrored {
            self.changes.clear();
        }
    }
}
