//! Keeps a client's ticks just far enough ahead that its inputs reach the room in time.
//!
//! Each echo says how early or late one input was, and so what the clock's offset should have
//! been when it was sent. That is a measurement and not a correction, so nothing oscillates however
//! long the round trip. The clock follows the worst recent one.

use std::{collections::VecDeque, time::Duration};

use crate::protocol::{limits, message::Welcome};

const MEMORY: Duration = Duration::from_secs(2);
const SPARE_TICKS: f64 = 0.25;
/// A client that predicts stays one tick further ahead for this long after a loss, so that the repeat of
/// a lost input is still in time.
const LOSS_MEMORY: Duration = Duration::from_secs(10);
/// The clock falls back by this share of the time that passes, unless it is too far out for that.
const SLEW: f64 = 0.05;
const JUMP_SECONDS: f64 = 0.3;

/// The measurements of the last two seconds, or the last ones before a silence.
#[derive(Default)]
pub(super) struct Recent {
    values: VecDeque<(Duration, f64)>,
    range: Option<(f64, f64)>,
}

impl Recent {
    pub fn push(&mut self, now: Duration, value: f64) {
        while self.values.pop_front_if(|(at, _)| *at + MEMORY < now).is_some() {}
        self.values.push_back((now, value));
        self.range = Some(self.values.iter().fold((value, value), |(least, most), (_, value)| {
            (least.min(*value), most.max(*value))
        }));
    }

    /// The least and the greatest.
    pub fn range(&self) -> Option<(f64, f64)> {
        self.range
    }
}

#[derive(Clone, Copy, Default)]
struct Sent {
    at: Duration,
    /// The stamp less the offset, for a packet sent on a tick.
    unshifted_tick: Option<f64>,
}

pub(super) struct Clock {
    tick_rate: u64,
    input_rate: u64,
    /// Spreads clients over the ticks between inputs.
    phase: u64,
    /// The client's tick is seconds times rate plus this.
    offset: f64,
    advanced: Duration,
    /// The tick that was last due.
    pub stamp: u64,
    sent: Vec<Sent>,
    number: u8,
    wanted: Recent,
    lossy_until: Duration,
    /// It runs inside the room, so there is nothing to measure.
    pub is_pinned: bool,
    pub round_trip: Option<Duration>,
}

impl Clock {
    pub fn new(welcome: &Welcome, now: Duration) -> Self {
        let tick_rate = welcome.motion.tick_rate;
        Self {
            tick_rate: tick_rate.into(),
            input_rate: welcome.input_rate.into(),
            phase: welcome.seat.0.into(),
            offset: welcome.tick as f64 + 1.5 - now.as_secs_f64() * f64::from(tick_rate),
            advanced: now,
            stamp: 0,
            sent: vec![Sent::default(); 256],
            number: 0,
            wanted: Recent::default(),
            lossy_until: Duration::ZERO,
            is_pinned: false,
            round_trip: None,
        }
    }

    fn ticks(&self, time: Duration) -> f64 {
        time.as_secs_f64() * self.tick_rate as f64
    }

    fn input_number(&self, tick: u64) -> u64 {
        (tick + self.phase) * self.input_rate / self.tick_rate
    }

    /// The tick that the client is playing.
    pub fn tick(&self, now: Duration) -> f64 {
        self.ticks(now) + self.offset
    }

    pub fn note_loss(&mut self, now: Duration) {
        self.lossy_until = now + LOSS_MEMORY;
    }

    /// Whether an input is due. If so, `stamp` is its tick.
    pub fn advance(&mut self, now: Duration) -> bool {
        let elapsed = self.ticks(now.saturating_sub(self.advanced));
        self.advanced = now;
        if let Some((least, most)) = self.wanted.range() {
            let spare = SPARE_TICKS
                + if now < self.lossy_until {
                    (self.tick_rate / self.input_rate) as f64
                } else {
                    0.0
                };
            let target = most.min(least + self.ticks(limits::JITTER).max(1.0)) + spare;
            if self.offset - target > 1.0 + JUMP_SECONDS * self.tick_rate as f64 {
                (self.offset, self.stamp) = (target, 0);
            }
            self.offset = target.max(self.offset - elapsed * SLEW);
        }
        let tick = self.tick(now) as u64;
        let is_due = self.input_number(tick) > self.input_number(self.stamp);
        if is_due {
            self.stamp = tick;
        }
        is_due
    }

    /// When the next input is due.
    #[cfg(feature = "server")]
    pub fn next_input(&self) -> Duration {
        let tick = ((self.input_number(self.stamp) + 1) * self.tick_rate)
            .div_ceil(self.input_rate)
            .saturating_sub(self.phase);
        Duration::try_from_secs_f64((tick as f64 - self.offset) / self.tick_rate as f64)
            .unwrap_or_default()
    }

    /// Numbers a packet that is about to go.
    pub fn send(&mut self, now: Duration, is_on_tick: bool) -> u8 {
        self.number = self.number.wrapping_add(1);
        self.sent[usize::from(self.number)] =
            Sent { at: now, unshifted_tick: is_on_tick.then_some(self.stamp as f64 - self.offset) };
        self.number
    }

    pub fn echo(&mut self, now: Duration, packet: u8, arrived: u64) {
        let sent = self.sent[usize::from(packet)];
        let trip = now.saturating_sub(sent.at);
        self.round_trip = Some(self.round_trip.map_or(trip, |smooth| (smooth * 7 + trip) / 8));
        if let Some(tick) = sent.unshifted_tick.filter(|_| !self.is_pinned) {
            self.wanted.push(now, arrived as f64 - tick);
        }
    }
}
