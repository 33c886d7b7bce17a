//! A client's claims and releases, which the room answers in order.

use std::collections::VecDeque;

use super::ClientEvent;
use crate::protocol::{NetId, Refusal, limits, message::ToServer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Claim(NetId),
    Release(NetId),
}

impl Request {
    fn id(self) -> NetId {
        let (Self::Claim(id) | Self::Release(id)) = self;
        id
    }

    pub fn answered(self, result: Result<(), Refusal>) -> ClientEvent {
        match self {
            Self::Claim(id) => ClientEvent::Claimed { id, result },
            Self::Release(id) => ClientEvent::Released { id, result },
        }
    }
}

#[derive(Default)]
pub(super) struct Requests {
    unanswered: VecDeque<Request>,
    /// How many of them have gone out.
    sent: usize,
}

impl Requests {
    pub fn push(&mut self, request: Request) -> Result<(), Refusal> {
        if self.unanswered.len() as f64 >= limits::REQUESTS.burst {
            return Err(Refusal::RequestRate);
        }
        self.unanswered.push_back(request);
        Ok(())
    }

    /// Whether writes to `id` should wait, because they follow a claim.
    pub fn is_claiming(&self, id: NetId) -> bool {
        self.unanswered.iter().find(|request| request.id() == id) == Some(&Request::Claim(id))
    }

    /// A release waits for the entity's writes, so that the last value lands first.
    pub fn next(&mut self, is_writing: impl Fn(NetId) -> bool) -> Option<ToServer> {
        let message = match *self.unanswered.get(self.sent)? {
            Request::Claim(id) => ToServer::Claim(id),
            Request::Release(id) if is_writing(id) => return None,
            Request::Release(id) => ToServer::Release(id),
        };
        self.sent += 1;
        Some(message)
    }

    pub fn pop(&mut self) -> Option<Request> {
        self.sent = self.sent.saturating_sub(1);
        self.unanswered.pop_front()
    }
}
