//! Writes one entity's row from its record, for a viewer or for the replay.

use std::borrow::Cow;

use super::{
    grants::Grants,
    pending::Needs,
    records::{Record, Records, Slot, Value},
};
use crate::protocol::{
    NetId,
    bits::Bits,
    frame::{ID_ORDER, Op, Stated, Widths},
    shape,
    track::{Form, TrackCodec},
};

/// Which of an entity's tracks a row carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Band {
    Near,
    Far,
    Exact,
    /// The near track for a watcher, which has no viewpoint.
    Wide,
    /// The same for a replay, which also has no limit on a row's size.
    Recorded,
}

pub(super) struct Row<'a> {
    pub slot: Slot,
    pub number: u32,
    pub grants: &'a Grants,
    pub needs: Needs,
    pub since: u64,
    pub band: Band,
}

impl Value {
    /// Whether a row with these needs states this value.
    pub fn is_due(&self, needs: Needs, since: u64) -> bool {
        if needs.contains(Needs::WHOLE) {
            return self.bytes.is_some();
        }
        self.changed > since || (needs.contains(Needs::LINKS) && !self.references.is_empty())
    }

    /// The bytes, with each reference to something that the reader may not see blanked.
    pub fn bytes_for(&self, sees: &impl Fn(NetId) -> bool) -> Option<Cow<'_, [u8]>> {
        Some(shape::blank_unseen(self.bytes.as_deref()?, &self.references, sees))
    }
}

impl Row<'_> {
    /// Returns whether the row announces a large value.
    #[inline]
    pub fn write(
        &self,
        records: &Records,
        widths: Widths,
        sees: &impl Fn(NetId) -> bool,
        out: &mut Bits,
    ) -> bool {
        let is_shared = matches!(self.band, Band::Near | Band::Far);
        let announces_large = match self.needs - Needs::TURN {
            Needs::MOTION if is_shared => {
                widths.write_row(self.number, Op::Move, out);
                self.write_shared_track(records, out);
                false
            }
            rest if rest.is_empty() => false,
            _ => self.write_with_record(&records[self.slot], records, widths, sees, out),
        };
        // A new rotation follows in a row of its own.
        if !matches!(self.band, Band::Far | Band::Exact)
            && self.needs.intersects(Needs::TURN | Needs::MOTION | Needs::WHOLE)
            && records.tracks[self.slot as usize][0].is_turned
            && let Some((tick, steps)) =
                records[self.slot].motion.as_ref().and_then(|motion| motion.turn.as_ref())
        {
            widths.write_row(self.number, Op::Move, out);
            records.codec.write_turn(records.tick - tick, steps, out);
        }
        announces_large
    }

    #[inline(always)]
    fn write_with_record(
        &self,
        record: &Record,
        records: &Records,
        widths: Widths,
        sees: &impl Fn(NetId) -> bool,
        out: &mut Bits,
    ) -> bool {
        let motion =
            record.motion.as_ref().filter(|_| self.needs.intersects(Needs::MOTION | Needs::WHOLE));
        let op = match self.needs - Needs::TURN {
            needs if needs.contains(Needs::WHOLE) => Op::Enter,
            Needs::MOTION if motion.is_some() => Op::Move,
            _ => Op::Update,
        };
        widths.write_row(self.number, op, out);
        if op == Op::Enter {
            out.put_number(record.id.0, ID_ORDER);
        }
        if op != Op::Move {
            out.put_flag(motion.is_some());
        }
        match (motion, self.band) {
            (None, _) => {}
            (Some(_), Band::Near | Band::Far) => self.write_shared_track(records, out),
            (Some(motion), Band::Exact) => {
                TrackCodec::write_age(0, out);
                records.codec.write_exact(motion.pose, out);
            }
            (Some(motion), Band::Wide | Band::Recorded) => {
                TrackCodec::write_age(records.tick - motion.near_steps.0, out);
                records.codec.write(Form::Wide, &motion.near_steps.1, out);
            }
        }
        if op == Op::Move {
            return false;
        }

        let mut announces_large = false;
        for value in &record.values {
            if !value.is_due(self.needs, self.since) || !self.grants.shows(self.slot, value) {
                continue;
            }
            if value.is_large && self.band != Band::Recorded {
                widths.write_value(value.kind, Stated::Large, out);
                announces_large = true;
            } else {
                widths.write_value(
                    value.kind,
                    value.bytes_for(sees).as_deref().map_or(Stated::Removed, Stated::Inline),
                    out,
                );
            }
        }
        Widths::end_values(out);
        announces_large
    }

    #[inline(always)]
    fn write_shared_track(&self, records: &Records, out: &mut Bits) {
        let shared = &records.tracks[self.slot as usize][usize::from(self.band == Band::Far)];
        TrackCodec::write_age(records.tick - shared.tick, out);
        out.append(&shared.bits);
    }
}
