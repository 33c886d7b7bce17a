//! What a viewer is owed. An entry stays until a frame that carried all of it is acknowledged.
//!
//! Every row of an entity restates all that is unacknowledged about it. That is why any one row
//! decodes alone, and why a tick's changes to an entity show together whatever was lost.

use super::{
    pace::{Fate, Pace},
    records::Slot,
};

bitflags::bitflags! {
    /// What a row must state.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Needs: u8 {
        const MOTION = 1;
        /// The values that changed after the entry's `since`.
        const VALUES = 1 << 1;
        /// The values that hold references.
        const LINKS = 1 << 2;
        /// The id and everything else.
        const WHOLE = 1 << 3;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub slot: Slot,
    /// Grows for as long as the entry waits for room in a frame.
    pub priority: u32,
    /// The client has every value as of this tick.
    pub since: u64,
    pub unacked: Needs,
    /// Marked since the last row, or in a row that was lost.
    pub unsent: Needs,
    /// The frame with the oldest unanswered row, and what was marked after it. An entity that
    /// changes faster than a round trip never has its last row answered; this one trims it.
    probe: Option<u16>,
    after_probe: Needs,
    last: Option<u16>,
    pub is_near: bool,
    pub is_gone: bool,
    /// A row announced a large value, which follows once that row is acknowledged.
    pub announced_large: bool,
}

impl Entry {
    pub fn sent_in(&mut self, frame: u16) {
        if self.probe.is_none() {
            (self.probe, self.after_probe) = (Some(frame), Needs::empty());
        }
        (self.last, self.unsent, self.priority) = (Some(frame), Needs::empty(), 0);
    }

    /// Learns what became of its rows. `acked` gets the entry as it stood, for each that arrived.
    #[inline]
    fn settle(&mut self, pace: &Pace, acked: &mut impl FnMut(&Self)) {
        let mut confirm = |entry: &mut Self, tick, left| {
            if entry.announced_large && !entry.is_gone {
                acked(entry);
            }
            (entry.since, entry.unacked, entry.probe) = (tick, left, None);
        };
        match self.last.map(|frame| pace.fate(frame)) {
            Some(Fate::Acked { tick }) => {
                confirm(self, tick, self.unsent);
                self.last = None;
                return;
            }
            Some(Fate::Lost) => (self.last, self.unsent) = (None, self.unacked),
            Some(Fate::InFlight) | None => {}
        }
        match self.probe.map(|frame| pace.fate(frame)) {
            Some(Fate::Acked { tick }) => {
                confirm(self, tick, self.after_probe);
                self.unsent &= self.unacked;
            }
            Some(Fate::Lost) => self.probe = None,
            Some(Fate::InFlight) | None => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Pending {
    pub entries: Vec<Entry>,
}

impl Pending {
    pub fn settle(&mut self, pace: &Pace, mut acked: impl FnMut(&Entry)) {
        self.entries.retain_mut(|entry| {
            entry.settle(pace, &mut acked);
            !entry.unacked.is_empty()
        });
        // A first view can be far larger than anything after it.
        if self.entries.capacity() > 4 * self.entries.len() + 256 {
            self.entries.shrink_to(2 * self.entries.len());
        }
    }

    /// `index` is shared between viewers and never cleared: a hit counts only if the entry agrees.
    pub fn marker<'a>(&'a mut self, index: &'a mut [u32], previous_tick: u64) -> Marker<'a> {
        for (entry, at) in self.entries.iter().zip(0..) {
            index[entry.slot as usize] = at;
        }
        Marker { entries: &mut self.entries, index, previous_tick }
    }
}

/// Adds to one viewer's entries, finding them by slot without hashing.
pub(super) struct Marker<'a> {
    entries: &'a mut Vec<Entry>,
    index: &'a mut [u32],
    previous_tick: u64,
}

impl Marker<'_> {
    #[inline]
    pub fn mark(&mut self, slot: Slot, needs: Needs, is_near: bool) {
        self.add(slot, needs, is_near, false);
    }

    pub fn leave(&mut self, slot: Slot) {
        self.add(slot, Needs::WHOLE, true, true);
    }

    #[inline]
    fn add(&mut self, slot: Slot, needs: Needs, is_near: bool, is_gone: bool) {
        let at = &mut self.index[slot as usize];
        if let Some(entry) = self.entries.get_mut(*at as usize).filter(|entry| entry.slot == slot) {
            entry.unacked |= needs;
            entry.unsent |= needs;
            entry.after_probe |= needs;
            (entry.is_near, entry.is_gone) = (is_near, is_gone);
            return;
        }
        *at = self.entries.len() as u32;
        self.entries.push(Entry {
            slot,
            priority: 0,
            since: self.previous_tick,
            unacked: needs,
            unsent: needs,
            probe: None,
            after_probe: Needs::empty(),
            last: None,
            is_near,
            is_gone,
            announced_large: false,
        });
    }
}
