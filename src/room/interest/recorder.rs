//! The replay's rows: a viewer that sees everything public and never loses a frame.

use super::{
    Delivery,
    pending::Needs,
    records::{Changes, Reach, Records, Slot},
    rows::{Band, Row},
};
use crate::protocol::{NetId, bits::Bits, frame::Op};

#[derive(Default)]
pub(in crate::room) struct Recorder {
    /// For each slot, whether the replay holds it.
    held: Vec<bool>,
}

fn is_public(records: &Records, slot: Slot) -> bool {
    let record = &records[slot];
    record.id != NetId::NONE
        && !record.changes.contains(Changes::DIED)
        && record.gates.is_empty()
        && record.reach != Reach::Itself
}

fn write(records: &Records, slot: Slot, needs: Needs, out: &mut Bits) {
    let sees = |id| records.slot_of_id(id).is_some_and(|slot| is_public(records, slot));
    Row { slot, needs, since: records.previous_tick, band: Band::Recorded }.write(
        records,
        records.widths(),
        &sees,
        out,
    );
}

impl Recorder {
    pub fn write_everything(&mut self, delivery: &Delivery, out: &mut Bits) {
        let records = &delivery.state().records;
        self.held.clear();
        self.held.extend(records.slots().map(|slot| is_public(records, slot)));
        for slot in records.slots().filter(|slot| self.held[*slot as usize]) {
            write(records, slot, Needs::WHOLE, out);
        }
    }

    pub fn write_changes(&mut self, delivery: &Delivery, out: &mut Bits) {
        let records = &delivery.state().records;
        self.held.resize(records.slots().len(), false);
        let mut relinked = Vec::new();
        for &slot in &records.touched {
            let (record, is_held) = (&records[slot], is_public(records, slot));
            let was_held = std::mem::replace(&mut self.held[slot as usize], is_held);
            if was_held != is_held {
                relinked.extend(records.referrers(record.id));
            }
            let mut needs = Needs::empty();
            needs.set(Needs::MOTION, record.changes.contains(Changes::NEAR));
            needs.set(Needs::VALUES, record.changes.contains(Changes::VALUES));
            needs.set(Needs::WHOLE, record.changes.contains(Changes::WHOLE) || !was_held);
            if is_held && !needs.is_empty() {
                write(records, slot, needs, out);
            } else if was_held && !is_held {
                records.widths().write_row(slot, Op::Leave, out);
            }
        }
        relinked.sort_unstable();
        relinked.dedup();
        for slot in relinked.into_iter().filter(|slot| self.held[*slot as usize]) {
            write(records, slot, Needs::LINKS, out);
        }
    }
}
