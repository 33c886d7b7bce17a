//! Counts the messages and answers that a room keeps for a client, so that none shows twice.

use std::time::Duration;

use crate::protocol::message::{Item, ToServer};

/// A receipt wakes an event-mode room, so one waits this long or for this many bytes.
const RECEIPT_AFTER: Duration = Duration::from_secs(1);
const RECEIPT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Receipts {
    /// How many this client has had. None before its first link.
    had: Option<u64>,
    /// The same for this link, which may begin with some that an earlier one carried.
    carried: u64,
    /// Since when a receipt is owed, and for how many bytes.
    owed: Option<(Duration, usize)>,
}

impl Receipts {
    /// Returns whether any were lost between the links.
    pub fn restart(&mut self, kept_before: u64) -> bool {
        self.carried = kept_before;
        let had = self.had.get_or_insert(kept_before);
        std::mem::replace(had, kept_before.max(*had)) < kept_before
    }

    /// Returns whether this one is new.
    pub fn count(&mut self, now: Duration, bytes: usize) -> bool {
        self.carried += 1;
        self.owed.get_or_insert((now, 0)).1 += bytes + size_of::<Item>();
        let is_new = self.had < Some(self.carried);
        self.had = self.had.max(Some(self.carried));
        is_new
    }

    pub fn poll(&mut self, now: Duration) -> Option<Item> {
        self.owed
            .take_if(|(since, bytes)| now >= *since + RECEIPT_AFTER || *bytes >= RECEIPT_BYTES)?;
        Some(Item::reliable(&ToServer::Received(self.carried)))
    }
}
