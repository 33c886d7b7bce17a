//! How long each stage took in the last ticks.

use std::{cell::RefCell, time::Duration};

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

thread_local! {
    // Not a resource: finding one in a room that has gone cold costs more than most stages do.
    static STOPWATCH: RefCell<Option<Stopwatch>> = const { RefCell::new(None) };
}

struct Stopwatch {
    clock: fn() -> Duration,
    running: Option<(Stage, Duration)>,
    laps: Laps,
}

/// Times the stages that `tick` opens, by a clock that the host lends for this alone.
pub(super) fn time_stages(clock: fn() -> Duration, tick: impl FnOnce()) -> Laps {
    STOPWATCH.set(Some(Stopwatch { clock, running: None, laps: Laps::default() }));
    tick();
    lap(None);
    STOPWATCH.take().map(|stopwatch| stopwatch.laps).unwrap_or_default()
}

/// Ends the stage that is running, and starts `next`.
pub(super) fn lap(next: Option<Stage>) {
    STOPWATCH.with_borrow_mut(|stopwatch| {
        let Some(Stopwatch { clock, running, laps }) = stopwatch else { return };
        let now = clock();
        if let Some((stage, since)) = std::mem::replace(running, next.map(|next| (next, now))) {
            laps[stage as usize] = now.saturating_sub(since).as_secs_f32() * 1e6;
        }
    });
}
