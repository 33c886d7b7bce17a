//! When a client asks a quiet server for a sign of life.
//!
//! An idle link costs one ping and one answer in each `QUIET`. A lost one is repeated quickly, so
//! that loss does not add up to the silence that ends a link.

use std::time::Duration;

const QUIET: Duration = Duration::from_millis(1_400);
const SHORTEST_QUIET: Duration = Duration::from_millis(250);
const REPEAT: Duration = Duration::from_millis(80);
/// A client that only listens must still be heard.
const LISTENING: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Pinger {
    due: Duration,
    /// When the first unanswered ping went.
    asked: Option<Duration>,
    /// How long the last answer took. A far client starts earlier, to leave time for repeats.
    trip: Duration,
    spoke: Duration,
}

impl Pinger {
    pub fn heard(&mut self, now: Duration, is_answer: bool) {
        if let Some(asked) = self.asked.take().filter(|_| is_answer) {
            self.trip = (now - asked).min(QUIET / 2);
        }
        let is_unheard = !is_answer && now >= self.spoke + LISTENING;
        self.due = if is_unheard { now } else { now + (QUIET - 2 * self.trip).max(SHORTEST_QUIET) };
    }

    pub fn is_due(&self, now: Duration) -> bool {
        now >= self.due
    }

    /// Something is being sent. Returns whether a ping goes with it.
    pub fn speak(&mut self, now: Duration) -> bool {
        self.spoke = now;
        let is_due = self.is_due(now);
        if is_due {
            self.due = now + REPEAT + if self.asked.is_none() { self.trip } else { Duration::ZERO };
            self.asked.get_or_insert(now);
        }
        is_due
    }
}
