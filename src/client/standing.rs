//! Where a client stands with its server: when it asks for a ticket, waits, resumes and gives up.

use std::time::Duration;

use crate::protocol::{Refusal, limits};

const RETRY_AFTER: Duration = Duration::from_millis(500);
const QUEUE_POLL: Duration = Duration::from_millis(500);
const LINE_POLL: Duration = Duration::from_secs(1);
/// How long a handshake may take before a new ticket is tried.
const HANDSHAKE: Duration = Duration::from_secs(4);
/// How long a first join keeps trying a server that is busy, or whose UDP port is silent.
const FIRST_JOIN: Duration = Duration::from_secs(10);

/// Whether a client has a seat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not had one yet.
    Joining,
    /// A persistent room is full, and it has this place in line, counted from 1.
    InLine(u32),
    /// It waits for a match.
    Queued,
    /// It has one, and hears from the room.
    Playing,
    /// Its link dropped and it is getting a new one. The view stays as it was.
    Resuming,
    /// It has none and has stopped trying.
    Ended(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    AskAt(Duration),
    AwaitTicket,
    /// The link counts as lost at this time, unless something is heard.
    LinkedUntil(Duration),
}

pub(super) struct Standing {
    pub status: Status,
    step: Step,
    give_up_at: Option<Duration>,
    patience: Duration,
}

impl Standing {
    pub fn new() -> Self {
        Self {
            status: Status::Joining,
            step: Step::AskAt(Duration::ZERO),
            give_up_at: None,
            patience: FIRST_JOIN,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status, Status::Ended(_))
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.step, Step::LinkedUntil(_)) && !self.is_over()
    }

    pub fn should_ask(&mut self, now: Duration) -> bool {
        let should = matches!(self.step, Step::AskAt(at) if at <= now) && !self.is_over();
        if should {
            self.step = Step::AwaitTicket;
            self.give_up_at.get_or_insert(now + self.patience);
        }
        should
    }

    pub fn lined_up(&mut self, now: Duration, place: u32) {
        (self.status, self.step, self.give_up_at) =
            (Status::InLine(place), Step::AskAt(now + LINE_POLL), None);
    }

    pub fn queued(&mut self, now: Duration) {
        (self.status, self.step, self.give_up_at) =
            (Status::Queued, Step::AskAt(now + QUEUE_POLL), None);
    }

    pub fn ticketed(&mut self, now: Duration) {
        self.step = Step::LinkedUntil(now + HANDSHAKE);
    }

    pub fn welcomed(&mut self, seat_hold: Duration) {
        // The server starts to hold the seat only once it has noticed the silence.
        (self.status, self.give_up_at, self.patience) =
            (Status::Playing, None, seat_hold + limits::LINK_TIMEOUT);
    }

    pub fn heard(&mut self, now: Duration) {
        if self.status == Status::Playing {
            self.step = Step::LinkedUntil(now + limits::RESUME_AFTER);
        }
    }

    pub fn is_silent(&self, now: Duration) -> bool {
        matches!(self.step, Step::LinkedUntil(until) if until <= now) && !self.is_over()
    }

    /// A join or a link has failed. It is tried again if that may help and there is time.
    pub fn failed(&mut self, now: Duration, why: Refusal) {
        let never_reached = self.status == Status::Joining
            && self.step == Step::AwaitTicket
            && matches!(why, Refusal::Unreachable(_));
        if !why.is_passing() || never_reached || self.give_up_at.is_some_and(|at| now >= at) {
            self.status = Status::Ended(why);
        } else if self.status == Status::Playing {
            (self.status, self.step) = (Status::Resuming, Step::AskAt(now));
        } else {
            self.step = Step::AskAt(now + RETRY_AFTER);
        }
    }
}
