//! What a client's program can ask of its room. Each request first passes the checks that the room
//! will make and that a client can.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use bytes::Bytes;
use serde::Serialize;

use super::{
    Ask, CallId, Client, Question, Status,
    requests::{self, Open},
};
use crate::protocol::{
    Address, Call, NetId, Offer, Ownership, Payload, Pose, Refusal, SeatId, WrittenPose,
    clean_text, codec, limits,
    message::{Act, EntityWrite, Handover, Item, Request, Sending, ToServer},
    registry::{DeclaredTopic, Kind},
    schema::{Usage, short_name},
    view::Change,
};

/// Inputs and writes.
impl Client {
    /// Sets the input that is sent for each tick from now on.
    pub fn set_input<I: Serialize + 'static>(&mut self, input: &I) -> Result<(), Refusal> {
        let declared = self.registry().input.as_ref().filter(|declared| declared.checked.is::<I>());
        let declared = declared.ok_or_else(|| Refusal::UnknownType(short_name::<I>()))?;
        if self.session.as_ref().is_some_and(|session| session.welcome.is_event_mode) {
            return Err(Refusal::NoInputs);
        }
        self.input = Some(declared.checked.encode(input, limits::INPUT_BYTES)?.0);
        Ok(())
    }

    /// Presses once. It reaches the room exactly once and in order, however short it is and whatever is lost.
    pub fn pulse<P: Serialize + 'static>(&mut self, pulse: &P) -> Result<(), Refusal> {
        let declared = self.registry().pulse.as_ref().filter(|declared| declared.checked.is::<P>());
        let (bytes, _) = declared
            .ok_or_else(|| Refusal::UnknownType(short_name::<P>()))?
            .checked
            .encode(pulse, limits::PULSE_BYTES)?;
        if self.session.as_ref().ok_or(Refusal::LinkDropped)?.welcome.is_event_mode {
            return Err(Refusal::NoInputs);
        }
        self.pulses.press(bytes, self.view_tick())
    }

    /// Sets how wrong predictions are shown.
    pub fn set_smoothing(&mut self, smoothing: super::Smoothing) {
        self.prediction.smoother.settings = smoothing;
    }

    /// Writes a component of an entity that the player owns or is claiming. It shows at once.
    /// Write as often as you like: what waits is merged, and the last value lands.
    pub fn write<T: Component + Serialize>(&mut self, id: NetId, value: &T) -> Result<(), Refusal> {
        let (kind, bytes) = self.encode_value(value, Usage::Writable)?;
        self.view.get(id).ok_or(Refusal::Gone)?;
        if self.requests.is_letting_go(id) {
            return Err(Refusal::NotOwner);
        }
        self.writes.write(id, kind, bytes, (self.known_tick(), self.requests.last))?;
        self.changes.extend(self.is_mirrored.then_some(Change::Value(id, kind)));
        Ok(())
    }

    /// As [`write`](Self::write), for the pose of an entity that the room has marked `OwnerMoved`.
    pub fn write_pose(&mut self, id: NetId, pose: Pose) -> Result<(), Refusal> {
        self.write(id, &WrittenPose(pose))
    }

    /// Makes an entity of a creatable kind, owned by this player. It shows at once under the id that
    /// it will keep, and is withdrawn if the room refuses. Write its other components next.
    pub fn spawn<T: Component + Serialize>(&mut self, value: &T) -> Result<NetId, Refusal> {
        self.create(value, None, false)
    }

    /// As [`spawn`](Self::spawn), for a kind that requires `OwnerMoved`.
    pub fn spawn_at<T: Component + Serialize>(
        &mut self,
        value: &T,
        pose: Pose,
    ) -> Result<NetId, Refusal> {
        self.create(value, Some(pose), false)
    }

    /// As [`spawn`](Self::spawn), for the host of a player-hosted room: the entity belongs to the
    /// room, so the next host can write it.
    pub fn spawn_shared<T: Component + Serialize>(
        &mut self,
        value: &T,
        pose: Option<Pose>,
    ) -> Result<NetId, Refusal> {
        self.create(value, pose, true)
    }

    /// Removes one of the player's own entities of a creatable kind. It shows until the room agrees.
    pub fn despawn(&mut self, id: NetId) -> Result<(), Refusal> {
        self.view.get(id).ok_or(Refusal::Gone)?;
        let write =
            EntityWrite { id, seen: self.known_tick(), act: Act::Despawn, values: Vec::new() };
        self.writes.act(write, self.requests.last)
    }

    fn encode_value<T: Serialize + 'static>(
        &self,
        value: &T,
        usage: Usage,
    ) -> Result<(Kind, Bytes), Refusal> {
        let kind = self
            .registry()
            .kind_of::<T>()
            .ok_or_else(|| Refusal::UnknownType(short_name::<T>()))?;
        let declared = self.registry().usable(kind, usage)?;
        Ok((kind, declared.checked.encode(value, declared.max_bytes())?.0.into()))
    }

    fn create<T: Serialize + 'static>(
        &mut self,
        value: &T,
        pose: Option<Pose>,
        is_shared: bool,
    ) -> Result<NetId, Refusal> {
        let (kind, bytes) = self.encode_value(value, Usage::Creatable)?;
        let written_pose =
            pose.map(|pose| self.encode_value(&WrittenPose(pose), Usage::Writable)).transpose()?;
        let seat = self.seat().filter(|_| !self.standing.is_over()).ok_or(Refusal::LinkDropped)?;
        let (id, values) =
            (self.next_id, written_pose.into_iter().chain([(kind, bytes.clone())]).collect());
        let write = EntityWrite {
            id,
            seen: self.known_tick(),
            act: Act::Spawn { kind, is_shared },
            values,
        };
        self.writes.act(write, self.requests.last)?;
        self.next_id.0 += 1;
        let owner = (!is_shared)
            .then(|| (Kind::OWNERSHIP, codec::encode(&Ownership { seat, body: false })));
        self.view.foresee(id, pose, owner.into_iter().chain([(kind, bytes)]));
        self.changes.extend(self.is_mirrored.then_some(Change::Entered(id)));
        Ok(id)
    }
}

/// Ownership.
impl Client {
    /// Asks to own an entity. [`ClientEvent::Claimed`](super::ClientEvent::Claimed) answers.
    pub fn claim(&mut self, id: NetId) {
        self.transfer(id, Handover::Claim);
    }

    /// Gives an entity back to the server, after the writes to it.
    /// [`ClientEvent::Released`](super::ClientEvent::Released) answers.
    pub fn release(&mut self, id: NetId) {
        self.transfer(id, Handover::Release);
    }

    /// As [`release`](Self::release), but to a connected player.
    pub fn give(&mut self, id: NetId, to: SeatId) {
        self.transfer(id, Handover::Give(to));
    }

    /// Lets another player have what they asked for, or not.
    pub fn consent(&mut self, ask: Ask, is_given: bool) {
        self.tell(&ToServer::Reply(
            ask.number,
            if is_given { Ok(Bytes::new()) } else { Err(String::new()) },
        ));
    }

    /// Says whether this client can host a player-hosted room. It holds across a resume.
    pub fn offer_to_host(&mut self, offer: Offer) {
        if std::mem::replace(&mut self.offer, offer) != offer {
            self.tell(&ToServer::Offer(offer));
        }
    }

    fn transfer(&mut self, id: NetId, handover: Handover) {
        let open = Open {
            request: Request::Transfer(id, handover),
            type_id: TypeId::of::<()>(),
            names: vec![id],
        };
        if let Err(refusal) = self.check_playing().and_then(|()| self.request(open)) {
            self.events.push_back(requests::transfer_ended(id, handover, Err(refusal)));
        }
    }
}

/// Messages and calls.
impl Client {
    /// Sends a declared message. It arrives once and in order, across a resume too, or
    /// [`ClientEvent::MessageRefused`](super::ClientEvent::MessageRefused) says why not.
    pub fn send<M: Payload>(&mut self, to: Address, message: &M) -> Result<(), Refusal> {
        if let Status::Ended(why) = self.status() {
            return Err(why.clone());
        }
        let (sending, names) =
            self.encode_topic(message, to, usize::MAX, |declared| declared.allows_sending(to))?;
        self.request(Open { request: Request::Send(sending), type_id: TypeId::of::<M>(), names })
            .map(drop)
    }

    /// Sends a declared message of up to 1,100 bytes, which may be lost or overtaken.
    pub fn send_unreliable<M: Payload>(&mut self, to: Address, message: &M) -> Result<(), Refusal> {
        self.check_playing()?;
        let (sending, _) =
            self.encode_topic(message, to, limits::UNRELIABLE_BYTES, |declared| {
                declared.allows_sending(to)
            })?;
        self.requests.spend(&self.join.registry, Some(sending.topic), self.now)?;
        self.outgoing.push_back(Item::loose(&sending));
        Ok(())
    }

    /// Whether the room has answered every write, request, call and reliable message. Wait for this before
    /// leaving, to be sure that they landed.
    pub fn is_caught_up(&self) -> bool {
        self.writes.is_idle() && self.requests.is_idle()
    }

    /// Calls the room. [`ClientEvent::Answered`](super::ClientEvent::Answered) follows within 5 s. A call
    /// that ends in `Timeout` or `LinkDropped` may have been handled, but never twice.
    pub fn call<C: Call>(&mut self, call: &C) -> Result<CallId, Refusal> {
        self.check_playing()?;
        let (Sending { topic, bytes, .. }, names) =
            self.encode_topic(call, Address::Server, usize::MAX, |declared| {
                declared.allows(Usage::CallToRoom)
            })?;
        let request = Request::Call { topic, view_tick: self.view_tick(), bytes };
        self.request(Open { request, type_id: TypeId::of::<C>(), names }).map(CallId)
    }

    /// Replies to the room's call, or refuses it with a reason.
    pub fn reply<C: Call>(
        &mut self,
        question: &Question,
        reply: Result<C::Reply, &str>,
    ) -> Result<(), Refusal> {
        self.check_playing()?;
        let (topic, declared) = self.registry().topic_of::<C>()?;
        let checked = declared.reply.as_ref().filter(|_| question.value.0 == TypeId::of::<C>());
        let checked = checked.ok_or_else(|| {
            Refusal::BadRequest(format!("that question is not a `{}`", short_name::<C>()))
        })?;
        let reply = match reply {
            Ok(reply) => Ok(checked.encode(&reply, self.requests.max_bytes(topic)?)?.0.into()),
            Err(reason) => Err(clean_text(reason, limits::REASON_CHARS)),
        };
        self.tell(&ToServer::Reply(question.number, reply));
        Ok(())
    }

    fn encode_topic<T: Payload>(
        &self,
        value: &T,
        to: Address,
        most: usize,
        is_allowed: impl FnOnce(&DeclaredTopic) -> Result<(), Refusal>,
    ) -> Result<(Sending, Vec<NetId>), Refusal> {
        let (topic, declared) = self.registry().topic_of::<T>()?;
        is_allowed(declared)?;
        let (bytes, mut names) =
            declared.checked.encode(value, self.requests.max_bytes(topic)?.min(most))?;
        if let Address::Seeing(id) = to {
            names.push(id);
        }
        Ok((Sending { topic, to, bytes: bytes.into() }, names))
    }

    fn request(&mut self, open: Open) -> Result<u64, Refusal> {
        self.requests.push(&self.join.registry, open, self.now)
    }

    fn check_playing(&self) -> Result<(), Refusal> {
        match self.status() {
            Status::Playing => Ok(()),
            Status::Joining | Status::InLine(_) | Status::Queued | Status::Resuming => {
                Err(Refusal::LinkDropped)
            }
            Status::Ended(why) => Err(why.clone()),
        }
    }

    /// Sends what means nothing on a later link.
    pub(super) fn tell(&mut self, message: &ToServer) {
        if self.check_playing().is_ok() {
            self.outgoing.push_back(Item::reliable(message));
        }
    }
}
