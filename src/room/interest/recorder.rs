//! The replay's rows: a viewer that sees to any distance and never loses a frame.

use std::collections::{HashMap, HashSet};

use bevy_ecs::prelude::*;

use super::{
    Delivery,
    grants::{Clearance, Grants},
    numbering::Numbering,
    pending::Needs,
    records::{Changes, Reach, Records, Slot},
    rows::{Band, Row},
};
use crate::{
    protocol::{
        NetId, Role, Team,
        bits::Bits,
        frame::{Op, Widths},
        limits,
        registry::Kind,
    },
    room::ReplayView,
};

pub(in crate::room) struct Recorder {
    clearance: Clearance,
    numbering: Numbering,
    grants: Grants,
    /// This round's rows: the id, the slot, its number and what to state. Nothing means that it left.
    rows: Vec<(NetId, Slot, u32, Needs)>,
    /// What it has recorded that a watcher would not have seen, and until which tick, if that is over.
    hidden: HashMap<NetId, u64>,
}

/// What one player may see of the recent past.
#[derive(Debug, Default)]
pub(in crate::room) struct Sight {
    pub hidden: HashSet<NetId>,
    pub private: HashSet<(NetId, Kind)>,
    /// With a view radius: that, the entity that it is measured from, and those that it does not bound.
    pub radius: Option<(f32, NetId, HashSet<NetId>)>,
}

fn is_shown(clearance: &Clearance, records: &Records, slot: Slot) -> bool {
    let record = &records[slot];
    record.id != NetId::NONE
        && !record.changes.contains(Changes::DIED)
        && record.gates.iter().all(|gate| clearance.passes(gate))
        && record.reach != Reach::Itself
}

impl Recorder {
    pub fn new(view: ReplayView) -> Self {
        let role = if let ReplayView::Role(role) = view { Some(role) } else { None };
        let (numbering, grants, rows, hidden) = Default::default();
        Self {
            clearance: Clearance {
                role,
                is_total: view == ReplayView::Everything,
                ..Clearance::default()
            },
            numbering,
            grants,
            rows,
            hidden,
        }
    }

    /// Whether the entity is in the replay as of this round.
    pub fn sees(&self, delivery: &Delivery, id: NetId) -> bool {
        let records = &delivery.state().records;
        records.slot_of_id(id).is_some_and(|slot| is_shown(&self.clearance, records, slot))
    }

    /// Whether this round's rows take out an entity that has been despawned.
    pub fn has_lost(&self, delivery: &Delivery, id: NetId) -> bool {
        !delivery.has(id) && self.rows.binary_search_by_key(&id, |(id, ..)| *id).is_ok()
    }

    /// An entity that has been hidden at all lately stays so, unless it is the player's own. A private value
    /// goes by who may have it now.
    pub fn sight_of(
        &self,
        delivery: &Delivery,
        (player, team, role): (Entity, Option<Team>, Option<Role>),
        eye: Option<Entity>,
    ) -> Sight {
        let (records, mut sight) = (
            &delivery.state().records,
            Sight { hidden: self.hidden.keys().copied().collect(), ..Sight::default() },
        );
        let (clearance, mut unbounded) = (
            Clearance { player: Some(player), team, role, ..Clearance::default() },
            HashSet::new(),
        );
        for record in records.slots().map(|slot| &records[slot]) {
            if clearance.owns(record.keeper)
                && record.gates.iter().all(|gate| clearance.passes(gate))
            {
                sight.hidden.remove(&record.id);
            }
            let admitted = record.values.iter().filter(|value| {
                value.is_private
                    && clearance.admits(record, value.kind, records.audience(value.kind))
            });
            sight.private.extend(admitted.map(|value| (record.id, value.kind)));
            unbounded.extend((record.reach == Reach::Everyone).then_some(record.id));
        }
        let eye = eye
            .and_then(|eye| records.slot_of_entity(eye))
            .map_or(NetId::NONE, |slot| records[slot].id);
        Sight {
            radius: records.codec.format.view_radius.map(|radius| (radius, eye, unbounded)),
            ..sight
        }
    }

    /// Works out this round's rows, and returns whether there are any.
    pub fn follow(&mut self, delivery: &Delivery) -> bool {
        let state = delivery.state();
        let records = &state.records;
        let is_recleared = self
            .grants
            .set_clearance(Clearance { has_results: state.has_results, ..self.clearance });
        let everything = if is_recleared { records.slots() } else { 0..0 };
        self.rows.clear();
        for slot in records.touched.iter().copied().chain(everything) {
            let (record, is_held) = (&records[slot], is_shown(&self.clearance, records, slot));
            let was_held = self.numbering.holds(slot);
            let mut needs = Needs::empty();
            needs.set(Needs::MOTION, record.changes.contains(Changes::NEAR));
            needs.set(Needs::TURN, record.changes.contains(Changes::TURN));
            needs.set(Needs::VALUES, record.changes.contains(Changes::VALUES));
            needs.set(Needs::WHOLE, record.changes.contains(Changes::WHOLE) || !was_held);
            if is_held && !record.gates.is_empty() {
                self.hidden.insert(record.id, u64::MAX);
            } else if let Some(until) = self.hidden.get_mut(&record.id) {
                *until = records.tick.min(*until);
            }
            if is_held && record.has_private {
                needs |= self.grants.review(records, slot);
            }
            if if is_held { !needs.is_empty() } else { was_held } {
                self.rows.push((record.id, slot, 0, needs));
            }
            if was_held != is_held {
                let holders = records.referrers(record.id).filter(|(holder, value)| {
                    is_shown(&self.clearance, records, *holder) && self.grants.shows(*holder, value)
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
            if !is_shown(&self.clearance, records, *slot) {
                *needs = Needs::empty();
                self.numbering.release(*slot);
                self.grants.forget(*slot);
            }
        }
    }

    /// Makes this round's rows state everything, for a keyframe.
    pub fn restate(&mut self, delivery: &Delivery) {
        let records = &delivery.state().records;
        let held = records.slots().filter(|slot| is_shown(&self.clearance, records, *slot));
        self.rows = held
            .map(|slot| (records[slot].id, slot, self.numbering.take(slot), Needs::WHOLE))
            .collect();
        self.rows.sort_unstable_by_key(|(id, ..)| *id);

        let oldest = records.tick.saturating_sub(
            2 * limits::EXCERPT_LENGTH.as_secs() * u64::from(records.codec.format.tick_rate),
        );
        self.hidden.retain(|_, until| *until >= oldest);
    }

    pub fn widths(&self, delivery: &Delivery) -> Widths {
        delivery.state().records.widths(self.numbering.end)
    }

    pub fn write(&self, delivery: &Delivery, out: &mut Bits) {
        let (records, widths) = (&delivery.state().records, self.widths(delivery));
        let sees = |id| self.sees(delivery, id);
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
