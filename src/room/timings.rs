//! How long each stage took in the last ticks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Stage;

const TICKS_KEPT: usize = 128;

/// One stage's time over a room's last 128 ticks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageTime {
    /// Which stage.
    pub stage: Stage,
    /// The median, in milliseconds.
    pub p50_ms: f64,
    /// The 95th percentile, in milliseconds.
    pub p95_ms: f64,
    /// The longest, in milliseconds.
    pub max_ms: f64,
}

/// Microseconds for each stage of one tick.
pub(crate) type Laps = [f32; Stage::ALL.len()];

/// A window of a room's stage times.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    ticks: Vec<Laps>,
    next: usize,
}

impl Timings {
    pub(crate) fn record(&mut self, laps: Laps) {
        match self.ticks.get_mut(self.next) {
            Some(oldest) => *oldest = laps,
            None => self.ticks.push(laps),
        }
        self.next = (self.next + 1) % TICKS_KEPT;
    }

    /// The figures for each stage in order, or none before the first tick.
    pub fn stages(&self) -> Vec<StageTime> {
        let time = |stage: Stage| {
            let mut times: Vec<_> = self.ticks.iter().map(|laps| laps[stage as usize]).collect();
            times.sort_by(f32::total_cmp);
            let last = times.len().checked_sub(1)?;
            let at = |percent: usize| f64::from(times[last * percent / 100]).round() / 1e3;
            Some(StageTime { stage, p50_ms: at(50), p95_ms: at(95), max_ms: at(100) })
        };
        Stage::ALL.into_iter().filter_map(time).collect()
    }
}

/// Notes when each stage starts, by a clock that the host lends for this alone.
#[derive(bevy_ecs::resource::Resource)]
pub(super) struct Stopwatch {
    pub clock: fn() -> Duration,
    pub starts: [Duration; Stage::ALL.len()],
}

impl Stopwatch {
    pub fn laps(&self) -> Laps {
        let end = (self.clock)();
        std::array::from_fn(|stage| {
            self.starts
                .get(stage + 1)
                .unwrap_or(&end)
                .saturating_sub(self.starts[stage])
                .as_secs_f32()
                * 1e6
        })
    }
}
