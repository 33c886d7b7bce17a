//! Takes results from the store's outbox to the webhook, a batch at a time.

use std::time::Duration;

use super::{Action, Directory, Purpose, life::TRY_AGAIN_AFTER};
use crate::store::{Done, Order, Outcome};

const AT_ONCE: u32 = 32;

#[derive(Default)]
pub(super) struct Deliveries {
    /// When the store next has one due, as far as is known.
    pub next: Duration,
    /// Answers that the store and the webhook still owe.
    awaited: usize,
}

impl Directory {
    /// The server has a webhook.
    pub fn deliver_results(&mut self) {
        self.deliveries = Some(Deliveries::default());
    }

    pub(super) fn expect_deliveries(&mut self) {
        self.deliveries.iter_mut().for_each(|deliveries| deliveries.next = Duration::ZERO);
    }

    pub(super) fn ask_for_deliveries(&mut self, now: Duration) {
        if let Some(deliveries) = self
            .deliveries
            .as_mut()
            .filter(|deliveries| deliveries.awaited == 0 && now >= deliveries.next)
        {
            *deliveries = Deliveries { next: Duration::MAX, awaited: 1 };
            self.order(Purpose::Deliveries, Order::DueDeliveries { now, most: AT_ONCE });
        }
    }

    pub(super) fn deliveries_due(&mut self, outcome: Outcome, now: Duration) {
        let (due, next) = match outcome {
            Ok(Done::Deliveries(due, next)) => (due, next.unwrap_or(Duration::MAX)),
            _ => (Vec::new(), now + TRY_AGAIN_AFTER),
        };
        self.deliveries.iter_mut().for_each(|deliveries| {
            *deliveries = Deliveries { next: deliveries.next.min(next), awaited: due.len() }
        });
        self.actions.extend(due.into_iter().map(Action::Deliver));
    }

    /// One that the webhook has not taken comes round again.
    pub fn delivered(&mut self, id: String, is_taken: bool, now: Duration) {
        if is_taken {
            self.order(Purpose::Sweep, Order::Delivered(id));
        }
        self.deliveries.iter_mut().for_each(|deliveries| deliveries.awaited -= 1);
        self.ask_for_deliveries(now);
    }
}
