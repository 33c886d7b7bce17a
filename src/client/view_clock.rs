//! The tick that a client draws others at: as near to the newest frame as its jitter allows.

use std::time::Duration;

use super::clock::Recent;
use crate::protocol::{message::Welcome, trail::Drawing};

const SPARE_TICKS: f64 = 0.1;
/// It speeds up or slows down by this share, unless it is out by `JUMP_SECONDS`.
const SLEW: f64 = 0.1;
const JUMP_SECONDS: f64 = 0.3;
/// With no frames, bodies coast for this long and then stand.
const COAST_SECONDS: f64 = 0.25;
const BLEND_SECONDS: f64 = 0.1;

pub(super) struct ViewClock {
    rate: f64,
    /// In ticks, as are the next two.
    gap: f64,
    most_delay: f64,
    /// The view's tick is seconds times rate plus this.
    offset: f64,
    advanced: Duration,
    /// The offset that would have put the view at each recent frame as it came.
    arrivals: Recent,
}

impl ViewClock {
    pub fn new(welcome: &Welcome, now: Duration) -> Self {
        let rate = f64::from(welcome.motion.tick_rate);
        let (gap, most_delay) = (
            f64::from(welcome.motion.tick_rate.div_ceil(welcome.send_rate)),
            welcome.max_interpolation.as_secs_f64() * rate,
        );
        let offset =
            welcome.tick as f64 - now.as_secs_f64() * rate - (gap + SPARE_TICKS).min(most_delay);
        Self { rate, gap, most_delay, offset, advanced: now, arrivals: Recent::default() }
    }

    pub fn frame(&mut self, tick: u64, now: Duration) {
        self.arrivals.push(now, tick as f64 - now.as_secs_f64() * self.rate);
    }

    /// A frame must be there before the view enters the gap that it ends.
    pub fn advance(&mut self, now: Duration) {
        let most_change =
            now.saturating_sub(std::mem::replace(&mut self.advanced, now)).as_secs_f64()
                * self.rate
                * SLEW;
        let Some((latest, earliest)) = self.arrivals.range() else { return };
        let error = (latest - self.gap - SPARE_TICKS).max(earliest - self.most_delay) - self.offset;
        self.offset += if error.abs() > JUMP_SECONDS * self.rate {
            error
        } else {
            error.clamp(-most_change, most_change)
        };
    }

    pub fn drawing(&self, newest: u64, now: Duration) -> Drawing {
        let tick = (now.as_secs_f64() * self.rate + self.offset)
            .clamp(0.0, newest as f64 + self.gap + COAST_SECONDS * self.rate);
        Drawing { tick, gap: self.gap, blend: BLEND_SECONDS * self.rate }
    }
}
