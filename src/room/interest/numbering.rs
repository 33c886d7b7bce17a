//! One reader's own numbers for the entities that it holds.
//!
//! Rows name an entity by its slot, which is free and shared by all. But once a room hides entities,
//! the gaps in its slots and the order of its rows would tell a reader when hidden ones come and go.
//! From then on each reader numbers what it sees by itself, in the order of the ids.

use std::collections::BTreeSet;

use bevy_platform::collections::HashMap;

use super::records::Slot;

#[derive(Default)]
pub(super) struct Numbering {
    numbers: HashMap<Slot, u32>,
    free: BTreeSet<u32>,
    /// Freed in this round. As with slots, they are used again from the next.
    freed: Vec<u32>,
    /// Every number is below this.
    pub end: u32,
}

impl Numbering {
    /// For a reader that holds these slots under their own numbers, all below `end`.
    pub fn taking_over(held: impl Iterator<Item = Slot>, end: u32) -> Self {
        let numbers: HashMap<_, _> = held.map(|slot| (slot, slot)).collect();
        let free = (0..end).filter(|number| !numbers.contains_key(number)).collect();
        Self { numbers, free, freed: Vec::new(), end }
    }

    pub fn begin_round(&mut self) {
        self.free.extend(self.freed.drain(..));
    }

    pub fn holds(&self, slot: Slot) -> bool {
        self.numbers.contains_key(&slot)
    }

    /// The slot's number, which is the lowest free one if it has none.
    pub fn take(&mut self, slot: Slot) -> u32 {
        *self.numbers.entry(slot).or_insert_with(|| {
            self.free.pop_first().unwrap_or_else(|| {
                self.end += 1;
                self.end - 1
            })
        })
    }

    pub fn release(&mut self, slot: Slot) -> Option<u32> {
        self.numbers.remove(&slot).inspect(|number| self.freed.push(*number))
    }
}
