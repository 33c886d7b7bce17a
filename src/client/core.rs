//! The client as a state machine. Time is an argument; `handle_*` goes in and `poll_*` comes out.

use std::{any::TypeId, collections::VecDeque, time::Duration};

use bevy_ecs::prelude::*;
use serde::Serialize;

use super::{
    Join, Status,
    requests::{Request, Requests},
    session::Session,
    standing::Standing,
    writes::Writes,
};
use crate::protocol::{
    NetId, Ownership, Player, Refusal, SeatId, codec,
    join::{Admission, JoinRequest},
    limits,
    message::{Item, ToClient, ToServer, Welcome},
    registry::{Kind, Registry},
    schema::short_name,
    view::{Change, View},
};

/// If nobody takes events, the oldest go.
const EVENTS_KEPT: usize = 1_024;

/// Something that a client's program may want to act on.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// It has a seat.
    Joined,
    /// Its link is lost, and it is trying to resume.
    Dropped,
    /// It has its seat back.
    Resumed,
    /// It has no seat, and has stopped trying.
    Ended(Refusal),
    /// The answer to [`Client::claim`].
    Claimed {
        /// What was claimed.
        id: NetId,
        /// Whether the player now owns it.
        result: Result<(), Refusal>,
    },
    /// The answer to [`Client::release`].
    Released {
        /// What was released.
        id: NetId,
        /// Whether the server now owns it.
        result: Result<(), Refusal>,
    },
    /// A write did not land, and the view shows the server's value again.
    WriteRefused {
        /// What was written to.
        id: NetId,
        /// Why.
        refusal: Refusal,
    },
    /// The room is refusing this client's inputs, or its writes are over the cap.
    Notice(Refusal),
}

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
    join: Join,
    room: Option<String>,
    standing: Standing,
    session: Option<Session>,
    pub(super) view: View,
    pub(super) body: NetId,
    pub(super) player: NetId,
    pub(super) writes: Writes,
    requests: Requests,
    input: Option<Vec<u8>>,
    is_on_tick: bool,
    /// The newest tick heard of, in a frame or an answer.
    known_tick: u64,
    now: Duration,
    events: VecDeque<ClientEvent>,
    outgoing: VecDeque<Item>,
    /// Kept between calls only once a mirror has asked for them.
    pub(super) changes: Vec<Change>,
    pub(super) is_mirrored: bool,
    pub(crate) traffic: Traffic,
}

impl Client {
    /// Whether it has a seat.
    pub fn status(&self) -> &Status {
        &self.standing.status
    }

    /// The room's name, once a seat is reserved.
    pub fn room(&self) -> Option<&str> {
        self.room.as_deref()
    }

    /// The player's seat, once it has had one.
    pub fn seat(&self) -> Option<SeatId> {
        self.session.as_ref().map(|session| session.welcome.seat)
    }

    /// A secret that names this guest. Save it, and give it to [`Join::identity`] next time.
    pub fn identity(&self) -> Option<&str> {
        self.join.request.identity.as_deref()
    }

    /// A secret that gets this seat back from another process, through [`Join::resume`]. The client
    /// itself resumes without being asked.
    pub fn resume_token(&self) -> Option<&str> {
        self.join.request.resume.as_deref()
    }

    /// The room's ticks a second, or zero before it has joined.
    pub fn tick_rate(&self) -> u32 {
        self.session.as_ref().map_or(0, |session| session.welcome.motion.tick_rate)
    }

    /// The tick that poses are shown at: the newest frame's, carried on until the next is due.
    pub fn view_tick(&self) -> f64 {
        self.session.as_ref().map_or(0.0, |session| session.view_tick(self.now))
    }

    /// Whether everything that was in view at the last join or resume has arrived. Large values may
    /// still be on their way.
    pub fn is_view_complete(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.is_view_complete)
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

    /// Sets the input that is sent for each tick from now on.
    pub fn set_input<I: Serialize + 'static>(&mut self, input: &I) -> Result<(), Refusal> {
        let declared = self
            .registry()
            .input
            .as_ref()
            .filter(|declared| declared.checked.id == TypeId::of::<I>());
        self.input = Some(
            declared
                .ok_or_else(|| Refusal::UnknownType(short_name::<I>()))?
                .checked
                .encode(input, limits::INPUT_BYTES)?,
        );
        Ok(())
    }

    /// Writes a component of an entity that the player owns or is claiming. It shows at once.
    /// Write as often as you like: what waits is merged, and the last value lands.
    pub fn write<T: Component + Serialize>(&mut self, id: NetId, value: &T) -> Result<(), Refusal> {
        let kind = self
            .registry()
            .kind_of::<T>()
            .ok_or_else(|| Refusal::UnknownType(short_name::<T>()))?;
        let bytes =
            self.registry().writable(kind)?.checked.encode(value, limits::CLIENT_MESSAGE_BYTES)?;
        self.view.get(id).ok_or(Refusal::Gone)?;
        self.writes.write(id, kind, bytes.into(), self.known_tick)?;
        self.changes.extend(self.is_mirrored.then_some(Change::Value(id, kind)));
        Ok(())
    }

    /// Asks to own an entity. [`ClientEvent::Claimed`] answers.
    pub fn claim(&mut self, id: NetId) {
        self.request(Request::Claim(id));
    }

    /// Gives an entity back to the server, after the writes to it. [`ClientEvent::Released`] answers.
    pub fn release(&mut self, id: NetId) {
        self.request(Request::Release(id));
    }

    /// Gives up the seat. Writes that still wait for their turn are dropped.
    pub fn leave(&mut self) {
        if !self.standing.is_over() {
            self.fail(Refusal::Left);
            self.outgoing.push_back(Item::Close(Refusal::Left));
        }
    }

    fn request(&mut self, request: Request) {
        let queued = if *self.status() == Status::Playing {
            self.requests.push(request)
        } else {
            Err(Refusal::LinkDropped)
        };
        if queued.is_err() {
            self.events.push_back(request.answered(queued));
        }
    }
}

/// The side that a driver uses.
impl Client {
    pub(crate) fn new(join: Join) -> Self {
        Self {
            join,
            room: None,
            standing: Standing::new(),
            session: None,
            view: View::default(),
            body: NetId::NONE,
            player: NetId::NONE,
            writes: Writes::default(),
            requests: Requests::default(),
            input: None,
            is_on_tick: false,
            known_tick: 0,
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

    /// A request to make of the server. The driver drops its old link without a word.
    pub(crate) fn poll_join(&mut self, now: Duration) -> Option<JoinRequest> {
        self.standing.should_ask(now).then(|| self.join.request.clone())
    }

    pub(crate) fn handle_admission(&mut self, now: Duration, answer: Result<Admission, Refusal>) {
        self.now = now;
        match answer {
            Ok(Admission { room, identity, resume }) => {
                (self.room, self.join.request.identity, self.join.request.resume) =
                    (Some(room), Some(identity), Some(resume));
                self.standing.ticketed(now);
            }
            Err(refusal) => self.fail(refusal),
        }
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
            Item::Unreliable(bytes) => self.read_frame(&bytes),
            Item::Reliable(bytes) => self.read_message(&bytes),
            Item::Close(why) => Err(why),
        };
        self.follow_changes(first_change);
        match handled {
            Ok(()) => self.standing.heard(now),
            Err(why) => self.fail(why),
        }
    }

    /// Moves the clock on, and says whether an input is due: the moment for a script to act.
    pub(crate) fn advance(&mut self, now: Duration) -> bool {
        self.now = now;
        if self.standing.is_silent(now) {
            self.fail(Refusal::Unreachable(
                "the server over UDP; check its public address and the firewall".into(),
            ));
        }
        let is_playing = *self.status() == Status::Playing;
        self.is_on_tick =
            is_playing && self.session.as_mut().is_some_and(|session| session.clock.advance(now));
        self.events.drain(..self.events.len().saturating_sub(EVENTS_KEPT));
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
            while let Some(request) = self.requests.next(|id| self.writes.is_writing(id)) {
                self.outgoing.push_back(Item::reliable(&request));
            }
            while is_on_tick
                && let Some(batch) =
                    self.writes.next_batch(session.welcome.writes, self.known_tick, |id| {
                        self.requests.is_claiming(id)
                    })
            {
                self.outgoing.push_back(Item::reliable(&ToServer::Write(batch)));
            }
            self.outgoing.extend(
                session
                    .packet(self.now, is_on_tick, self.input.as_deref())
                    .map(|packet| Item::Unreliable(packet.into())),
            );
        }
        self.outgoing.drain(..)
    }

    fn fail(&mut self, why: Refusal) {
        if self.standing.is_over() {
            return;
        }
        let was_playing = *self.status() == Status::Playing;
        self.standing.failed(self.now, why);
        self.outgoing.clear();
        while let Some(request) = self.requests.pop() {
            self.events.push_back(request.answered(Err(Refusal::LinkDropped)));
        }
        match self.status() {
            Status::Ended(why) => self.events.push_back(ClientEvent::Ended(why.clone())),
            _ => self.events.extend(was_playing.then_some(ClientEvent::Dropped)),
        }
    }

    fn read_frame(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        self.traffic.payload_bytes += bytes.len() as u64;
        // One that outruns the welcome cannot be read, and is as good as lost.
        let Some(session) =
            self.session.as_mut().filter(|_| self.standing.status == Status::Playing)
        else {
            return Ok(());
        };
        let read = session.read_frame(
            self.now,
            bytes,
            &mut self.view,
            &mut self.changes,
            &mut self.traffic,
        );
        self.known_tick = self.known_tick.max(session.tick);
        read.map_err(|_| Refusal::malformed("a frame does not decode"))
    }

    fn read_message(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        self.traffic.payload_bytes += bytes.len() as u64;
        match codec::decode(bytes).ok_or_else(|| Refusal::malformed("a message does not decode"))? {
            ToClient::Welcome(welcome) => self.welcome(welcome),
            ToClient::ViewComplete => {
                self.view.drop_stale(&mut self.changes);
                self.session.iter_mut().for_each(|session| session.is_view_complete = true);
            }
            ToClient::Notice(refusal) => self.events.push_back(ClientEvent::Notice(refusal)),
            ToClient::Large { id, kind, tick, bytes } => {
                self.view.apply_large(id, kind, tick, &bytes, &mut self.changes);
                self.outgoing.push_back(Item::reliable(&ToServer::LargeReceived));
            }
            ToClient::Answer { tick, result } => {
                let request = self
                    .requests
                    .pop()
                    .ok_or_else(|| Refusal::malformed("an answer has no request"))?;
                self.known_tick = self.known_tick.max(tick);
                if let (Request::Claim(id), Ok(())) = (request, &result) {
                    self.writes.granted(id, tick);
                }
                self.events.push_back(request.answered(result));
            }
            ToClient::Written { tick, tokens, judged, refused } => {
                self.writes.answer((tokens, tick), judged, refused, &mut self.changes, |event| {
                    self.events.push_back(event)
                });
            }
        }
        Ok(())
    }

    fn welcome(&mut self, welcome: Welcome) {
        self.events.push_back(if self.session.is_some() {
            ClientEvent::Resumed
        } else {
            ClientEvent::Joined
        });
        self.standing.welcomed(welcome.seat_hold);
        self.known_tick = welcome.tick;
        self.view.begin_again();
        self.writes.restart(welcome.write_tokens, welcome.tick, &mut self.changes);
        self.session = Some(Session::new(welcome, self.registry().types.len(), self.now));
    }

    /// Keeps what is derived from the view in step with it.
    fn follow_changes(&mut self, first: usize) {
        let frame_tick = self.session.as_ref().map_or(0, |session| session.tick);
        for index in first..self.changes.len() {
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
