//! A client's claims, calls and reliable messages: numbered, sent in order, each answered once.
//!
//! Each kind has two buckets. One is spent when the program asks, and refuses a program that asks
//! too often. The other is spent when the answer comes, so it never holds more than the room's does,
//! and only delays: what piled up behind a stalled link is not refused.

use std::{
    any::TypeId,
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use bytes::Bytes;

use super::{Answer, CallId, ClientEvent, Letter, events::Typed, writes::Writes};
use crate::protocol::{
    NetId, Refusal,
    bucket::Bucket,
    limits,
    message::{Handover, Item, Request, Sending, ToServer, Welcome},
    post::{Cap, Topic, lane},
    registry::Registry,
};

pub(super) struct Open {
    pub request: Request,
    /// Of a message or a call.
    pub type_id: TypeId,
    /// The entities that it names. It waits for those that this client is still spawning.
    pub names: Vec<NetId>,
}

impl Open {
    fn bytes(&self) -> usize {
        let carried = match &self.request {
            Request::Transfer(..) => 0,
            Request::Send(Sending { bytes, .. }) | Request::Call { bytes, .. } => bytes.len(),
        };
        size_of::<Self>() + carried
    }

    fn ended(self, number: u64, result: Result<Bytes, Refusal>) -> Option<ClientEvent> {
        Some(match self.request {
            Request::Transfer(id, handover) => transfer_ended(id, handover, result.map(drop)),
            Request::Call { .. } => {
                ClientEvent::Answered(Answer { id: CallId(number), call: self.type_id, result })
            }
            Request::Send(sending) => ClientEvent::MessageRefused(
                Letter { from: None, value: Typed(self.type_id, sending.bytes) },
                result.err()?,
            ),
        })
    }
}

pub(super) fn transfer_ended(
    id: NetId,
    handover: Handover,
    result: Result<(), Refusal>,
) -> ClientEvent {
    match handover {
        Handover::Claim => ClientEvent::Claimed { id, result },
        Handover::Release | Handover::Give(_) => ClientEvent::Released { id, result },
    }
}

struct Lane {
    cap: Cap,
    asked: Bucket,
    answered: Bucket,
    in_flight: u32,
}

#[derive(Default)]
pub(super) struct Requests {
    open: BTreeMap<u64, Open>,
    open_bytes: usize,
    /// The last number given out, and the last that has been sent.
    pub last: u64,
    sent: u64,
    lanes: Vec<Lane>,
    transfers: BTreeSet<(NetId, u64)>,
    /// When each call times out. Answered ones stay until then.
    deadlines: VecDeque<(Duration, u64)>,
}

impl Requests {
    /// A new link, on which what the room has not taken goes again.
    pub fn restart(&mut self, welcome: &Welcome) {
        let fresh = |cap: &Cap| Lane {
            cap: *cap,
            asked: Bucket::default(),
            answered: Bucket::default(),
            in_flight: 0,
        };
        if self.lanes.is_empty() {
            self.lanes = welcome.caps.iter().map(fresh).collect();
        }
        (self.last, self.sent) = (self.last.max(welcome.handled), welcome.handled);
        self.lanes.iter_mut().for_each(|lane| lane.in_flight = 0);
        for (_, open) in self.open.range(..=self.sent) {
            self.lanes[lane(open.request.topic())].in_flight += 1;
        }
    }

    pub fn max_bytes(&self, topic: Topic) -> Result<usize, Refusal> {
        self.lanes.get(lane(Some(topic))).map(|lane| lane.cap.bytes).ok_or(Refusal::LinkDropped)
    }

    /// Counts one more of a kind against its rate.
    pub fn spend(
        &mut self,
        registry: &Registry,
        topic: Option<Topic>,
        now: Duration,
    ) -> Result<(), Refusal> {
        let lane = self.lanes.get_mut(lane(topic)).ok_or(Refusal::LinkDropped)?;
        lane.asked
            .take(lane.cap.rate, now.as_secs_f64(), 1.0)
            .then_some(())
            .ok_or_else(|| registry.too_fast(topic))
    }

    pub fn push(&mut self, registry: &Registry, open: Open, now: Duration) -> Result<u64, Refusal> {
        if self.open_bytes + open.bytes() > limits::KEPT_BYTES {
            return Err(Refusal::TooSlow);
        }
        self.spend(registry, open.request.topic(), now)?;
        self.last += 1;
        self.open_bytes += open.bytes();
        match open.request {
            Request::Transfer(id, _) => drop(self.transfers.insert((id, self.last))),
            Request::Call { .. } => {
                self.deadlines.push_back((now + limits::ANSWER_TIMEOUT, self.last))
            }
            Request::Send(_) => {}
        }
        self.open.insert(self.last, open);
        Ok(self.last)
    }

    /// Whether a change of the entity's owner, up to the request of that number, is unanswered.
    pub fn is_changing_hands(&self, id: NetId, up_to: u64) -> bool {
        self.transfers.range((id, 0)..=(id, up_to)).next().is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether the last thing asked for the entity is to part with it.
    pub fn is_letting_go(&self, id: NetId) -> bool {
        let last = self
            .transfers
            .range((id, 0)..=(id, u64::MAX))
            .next_back()
            .and_then(|(_, number)| self.open.get(number));
        last.is_some_and(|open| !matches!(open.request, Request::Transfer(_, Handover::Claim)))
    }

    /// A request goes after the writes before it, and a release waits until they have landed.
    pub fn next(&mut self, now: Duration, writes: &Writes) -> Option<Item> {
        let (&number, open) = self.open.range(self.sent + 1..).next()?;
        if writes.is_sending_before(number, self) {
            return None;
        }
        let lane = &mut self.lanes[lane(open.request.topic())];
        if lane.answered.left(lane.cap.rate, now.as_secs_f64()) < f64::from(lane.in_flight + 1)
            || open.names.iter().any(|id| writes.is_spawning(*id))
            || matches!(open.request, Request::Transfer(id, _) if writes.is_writing_before(id, number))
        {
            return None;
        }
        (self.sent, lane.in_flight) = (number, lane.in_flight + 1);
        Some(Item::reliable(&ToServer::Request(number, open.request.clone())))
    }

    /// Ends a request, unless it has ended. A message that was taken makes no event.
    pub fn finish(
        &mut self,
        number: u64,
        result: Result<Bytes, Refusal>,
        now: Duration,
    ) -> Option<ClientEvent> {
        let open = self.open.remove(&number)?;
        self.open_bytes -= open.bytes();
        if let Request::Transfer(id, _) = open.request {
            self.transfers.remove(&(id, number));
        }
        if number <= self.sent {
            let lane = &mut self.lanes[lane(open.request.topic())];
            lane.in_flight -= 1;
            lane.answered.take(lane.cap.rate, now.as_secs_f64(), 1.0);
        }
        open.ended(number, result)
    }

    pub fn time_out(&mut self, now: Duration, events: &mut VecDeque<ClientEvent>) {
        while let Some((_, number)) = self.deadlines.pop_front_if(|(deadline, _)| *deadline <= now)
        {
            events.extend(self.finish(number, Err(Refusal::Timeout), now));
        }
    }

    /// The link has gone. Messages wait for the next, unless this is the end.
    pub fn fail(
        &mut self,
        (why, is_end): (&Refusal, bool),
        now: Duration,
        events: &mut VecDeque<ClientEvent>,
    ) {
        let failing = self
            .open
            .iter()
            .filter(|(_, open)| is_end || !matches!(open.request, Request::Send(_)));
        for number in failing.map(|(number, _)| *number).collect::<Vec<_>>() {
            let event = self.finish(number, Err(why.clone()), now);
            // A message that went out may well have arrived.
            events.extend(event.filter(|event| {
                number > self.sent || !matches!(event, ClientEvent::MessageRefused(..))
            }));
        }
    }

    /// The room took these messages, but their answers were lost.
    pub fn forget_sent(&mut self, now: Duration) {
        while let Some((&number, _)) = self.open.range(..=self.sent).next() {
            self.finish(number, Ok(Bytes::new()), now);
        }
    }
}
