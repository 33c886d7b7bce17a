//! The replay's rows: a viewer that sees everything public and never loses a frame.

use super::{
    Delivery,
    grants::{Clearance, Grants},
    numbering::Numbering,
    pending::Needs,
    records::{Changes, Reach, Records, Slot},
    rows::{Band, Row},
};
use crate::protocol::{
    NetId,
    bits::Bits,
    frame::{Op, Widths},
};

#[derive(Default)]
pub(in crate::room) struct Recorder {
    numbering: Numbering,
    grants: Grants,
    /// This round's rows: the id, the slot, its number and what to state. Nothing means that it left.
    rows: Vec<(NetId, Slot, u32, Needs)>,
}

fn is_public(records: &Records, slot: Slot) -> bool {
    let record = &records[slot];
    record.id != NetId::NONE
        && !record.changes.contains(Changes::DIED)
        && record.gates.is_empty()
        && record.reach != Reach::Itself
}

impl Recorder {
    /// Works out this round's rows, and returns whether there are any.
    pub fn follow(&mut self, delivery: &Delivery) -> bool {
        let state = delivery.state();
        let records = &state.records;
        let is_recleared = self
            .grants
            .set_clearance(Clearance { has_results: state.has_results, ..Clearance::default() });
        let everything = if is_recleared { records.slots() } else { 0..0 };
        self.rows.clear();
        for slot in records.touched.iter().copied().chain(everything) {
            let (record, is_held) = (&records[slot], is_public(records, slot));
            let was_held = self.numbering.holds(slot);
            let mut needs = Needs::empty();
            needs.set(Needs::MOTION, record.changes.contains(Changes::NEAR));
            needs.set(Needs::TURN, record.changes.contains(Changes::TURN));
            needs.set(Needs::VALUES, record.changes.contains(Changes::VALUES));
            needs.set(Needs::WHOLE, record.changes.contains(Changes::WHOLE) || !was_held);
            if is_held && record.has_private {
                needs |= self.grants.review(records, slot);
            }
            if if is_held { !needs.is_empty() } else { was_held } {
                self.rows.push((record.id, slot, 0, needs));
            }
            if was_held != is_held {
                let holders = records.referrers(record.id).filter(|(holder, value)| {
                    is_public(records, *holder) && self.grants.shows(*holder, value)
                });
                self.rows.extend(
                    holders.map(|(holder, _)| (records[holder].id, holder, 0, Needs::LINKS)),
                );
            }
        }
        self.number_rows(records);
        !self.rows.is_empty()
    }

    fn number_rows(&mut self, records: &Records) {
        self.rows.sort_unstable_by_key(|(id, ..)| *id);
        self.rows.dedup_by(|later, first| {
            first.3 |= if later.0 == first.0 { later.3 } else { Needs::empty() };
            later.0 == first.0
        });
        self.numbering.begin_round();
        for (_, slot, number, needs) in &mut self.rows {
            *number = self.numbering.take(*slot);
            if !is_public(records, *slot) {
                *needs = Needs::empty();
                self.numbering.release(*slot);
                self.grants.forget(*slot);
            }
        }
    }

    /// Makes this round's rows state everything, for a keyframe.
    pub fn restate(&mut self, delivery: &Delivery) {
        let records = &delivery.state().records;
        let held = records.slots().filter(|slot| is_public(records, *slot));
        self.rows = held
            .map(|slot| (records[slot].id, slot, self.numbering.take(slot), Needs::WHOLE))
            .collect();
        self.rows.sort_unstable_by_key(|(id, ..)| *id);
    }

    pub fn widths(&self, delivery: &Delivery) -> Widths {
        delivery.state().records.widths(self.numbering.end)
    }

    pub fn write(&self, delivery: &Delivery, out: &mut Bits) {
        let (records, widths) = (&delivery.state().records, self.widths(delivery));
        let sees = |id| records.slot_of_id(id).is_some_and(|slot| is_public(records, slot));
        for &(_, slot, number, needs) in &self.rows {
            if needs.is_empty() {
                widths.write_row(number, Op::Leave, out);
            } else {
                let (since, grants) = (records.previous_tick, &self.grants);
                Row { slot, number, grants, needs, since, band: Band::Recorded }
                    .write(records, widths, &sees, out);
            }
        }
    }
}
