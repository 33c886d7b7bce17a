//! What a viewer is owed. An entry stays until a frame that carried all of it is acknowledged.
//!
//! Every row of an entity restates all that is unacknowledged about it. That is why any one row
//! decodes alone, and why a tick's changes to an entity show together whatever was lost.

use super::{
    numbering::Numbering,
    pace::{Fate, Pace},
    records::{Records, Slot},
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
/// The near track's new rotation.
const TURN = 1 << 4;
    }
}

/// An `Option<u16>` in three bytes, which keeps an entry at 32.
#[derive(Clone, Copy)]
struct Frame(Option<[u8; 2]>);

impl Frame {
    const NONE: Self = Self(None);

    fn new(sequence: u16) -> Self {
        Self(Some(sequence.to_ne_bytes()))
    }

    #[inline]
    fn fate(self, pace: &Pace) -> Option<Fate> {
        self.0.map(|bytes| pace.fate(u16::from_ne_bytes(bytes)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub slot: Slot,
    /// What its rows call it.
    pub number: u32,
    /// Grows for as long as the entry waits for room in a frame.
    pub priority: u16,
    /// The client has every value as of this tick.
    pub since: u64,
    pub unacked: Needs,
    /// Marked since the last row, or in a row that was lost.
    pub unsent: Needs,
    /// The frame with the oldest unanswered row, and what was marked after it. An entity that
    /// changes faster than a round trip never has its last row answered; this one trims it.
    probe: Frame,
    after_probe: Needs,
    last: Frame,
    pub is_near: bool,
    pub is_gone: bool,
    /// Its newest news has gone twice.
    pub is_repeated: bool,
    /// A row announced a large value, which follows once that row is acknowledged.
    pub announced_large: bool,
}

impl Entry {
    pub fn sent_in(&mut self, frame: u16) {
        if self.probe.0.is_none() {
            (self.probe, self.after_probe) = (Frame::new(frame), Needs::empty());
        }
        (self.last, self.unsent, self.priority) = (Frame::new(frame), Needs::empty(), 0);
    }

    /// Learns what became of its rows. `acked` gets the entry as it stood, for each that arrived.
    #[inline]
    fn settle(&mut self, pace: &Pace, acked: &mut impl FnMut(&Self)) {
        let mut confirm = |entry: &mut Self, tick, left| {
            if entry.announced_large && !entry.is_gone {
                acked(entry);
            }
            (entry.since, entry.unacked, entry.probe) = (tick, left, Frame::NONE);
        };
        match self.last.fate(pace) {
            Some(Fate::Acked { tick }) => {
                confirm(self, tick, self.unsent);
                self.last = Frame::NONE;
                return;
            }
            Some(Fate::Lost) => (self.last, self.unsent) = (Frame::NONE, self.unacked),
            Some(Fate::InFlight) | None => {}
        }
        match self.probe.fate(pace) {
            Some(Fate::Acked { tick }) => {
                confirm(self, tick, self.after_probe);
                self.unsent &= self.unacked;
            }
            Some(Fate::Lost) => self.probe = Frame::NONE,
            Some(Fate::InFlight) | None => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Pending {
    pub entries: Vec<Entry>,
    /// With none, an entity's number is its slot.
    pub numbering: Option<Box<Numbering>>,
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

    /// Adds one round's marks to the entries.
    #[inline]
    pub fn mark(
        &mut self,
        records: &Records,
        scratch: &mut MarkScratch,
        select: impl FnOnce(&mut Marker),
    ) {
        let MarkScratch { index, deferred } = scratch;
        let end = self.numbering.as_ref().map_or(0, |numbering| numbering.end as usize);
        index.resize(index.len().max(end + records.slots().len()), 0);
        for (entry, at) in self.entries.iter().zip(0..) {
            index[entry.number as usize] = at;
        }
        let (entries, previous_tick) = (&mut self.entries, records.previous_tick);
        let mut marker = Marker {
            entries,
            index,
            previous_tick,
            deferred: self.numbering.is_some().then_some(deferred),
        };
        select(&mut marker);

        let (Some(numbering), Some(deferred)) = (&mut self.numbering, marker.deferred.take())
        else {
            return;
        };
        numbering.begin_round();
        deferred.sort_by_key(|mark| records[mark.slot].id);
        for mark in deferred.drain(..) {
            let number = if mark.is_gone {
                numbering.release(mark.slot)
            } else {
                Some(numbering.take(mark.slot))
            };
            number.into_iter().for_each(|number| marker.add(number, mark));
        }
    }
}

#[derive(Clone, Copy)]
struct Mark {
    slot: Slot,
    needs: Needs,
    is_near: bool,
    is_gone: bool,
}

/// Working space that all of a room's viewers use in turn.
#[derive(Default)]
pub(super) struct MarkScratch {
    /// Each number's entry. It is never cleared: a hit counts only if the entry agrees.
    index: Vec<u32>,
    deferred: Vec<Mark>,
}

/// Adds to one viewer's entries, finding them by number without hashing.
pub(super) struct Marker<'a> {
    entries: &'a mut Vec<Entry>,
    index: &'a mut [u32],
    previous_tick: u64,
    /// Takes the marks of a viewer that has its own numbering, to be sorted first.
    deferred: Option<&'a mut Vec<Mark>>,
}

impl Marker<'_> {
    #[inline]
    pub fn mark(&mut self, slot: Slot, needs: Needs, is_near: bool) {
        self.take(Mark { slot, needs, is_near, is_gone: false });
    }

    pub fn leave(&mut self, slot: Slot) {
        self.take(Mark { slot, needs: Needs::WHOLE, is_near: true, is_gone: true });
    }

    #[inline(always)]
    fn take(&mut self, mark: Mark) {
        match &mut self.deferred {
            Some(deferred) => deferred.push(mark),
            None => self.add(mark.slot, mark),
        }
    }

    #[inline(always)]
    fn add(&mut self, number: u32, Mark { slot, needs, is_near, is_gone }: Mark) {
        let at = &mut self.index[number as usize];
        if let Some(entry) =
            self.entries.get_mut(*at as usize).filter(|entry| entry.number == number)
        {
            entry.unacked |= needs;
            entry.unsent |= needs;
            entry.after_probe |= needs;
            entry.is_repeated = false;
            (entry.slot, entry.is_near, entry.is_gone) = (slot, is_near, is_gone);
            return;
        }
        *at = self.entries.len() as u32;
        self.entries.push(Entry {
            slot,
            number,
            priority: 0,
            since: self.previous_tick,
            unacked: needs,
            unsent: needs,
            probe: Frame::NONE,
            after_probe: Needs::empty(),
            last: Frame::NONE,
            is_near,
            is_gone,
            announced_large: false,
            is_repeated: false,
        });
    }
}
