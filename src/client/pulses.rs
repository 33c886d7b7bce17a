//! A client's presses, each repeated in every packet until the room has used it.

use crate::protocol::{Refusal, bits::widen, limits, packet::StampedInput};

#[derive(Default)]
pub(super) struct Pulses {
    /// How many came before `stamped`.
    pub used: u64,
    pub stamped: Vec<StampedInput>,
    /// Pressed since the last input, each with the view's tick at the time.
    fresh: Vec<(Vec<u8>, f64)>,
}

impl Pulses {
    pub fn press(&mut self, bytes: Vec<u8>, view_tick: f64) -> Result<(), Refusal> {
        if self.stamped.len() + self.fresh.len() == limits::PULSES {
            return Err(Refusal::PulsesWaiting);
        }
        self.fresh.push((bytes, view_tick));
        Ok(())
    }

    /// Gives each fresh one a tick of its own, from `first` on.
    pub fn stamp(&mut self, first: u64) {
        for (bytes, view_tick) in self.fresh.drain(..) {
            let tick = self.stamped.last().map_or(first, |last| first.max(last.tick + 1));
            self.stamped.push(StampedInput {
                tick,
                lag_ticks: (tick as f64 - view_tick).max(0.0) as f32,
                bytes: bytes.into(),
            });
        }
    }

    /// Takes the low bits of the room's count.
    pub fn confirm(&mut self, count: u8) {
        let newly = (widen(count.into(), 8, self.used).wrapping_sub(self.used) as i64)
            .clamp(0, self.stamped.len() as i64);
        self.stamped.drain(..newly as usize);
        self.used += newly as u64;
    }

    /// The one after the first `count`.
    pub fn after(&self, count: u64) -> Option<&StampedInput> {
        self.stamped.get(count.checked_sub(self.used)? as usize)
    }
}
