//! The token bucket behind every rate limit.

use serde::{Deserialize, Serialize};

/// How fast a bucket fills, and how much it holds. The unit of time is the caller's: seconds or
/// ticks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// Tokens gained in one unit of time.
    pub refill: f64,
    /// The most that can be spent at once.
    pub burst: f64,
}

impl Rate {
    pub(crate) const fn new(refill: f64, burst: f64) -> Self {
        Self { refill, burst }
    }
}

/// Starts full.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bucket {
    spent: f64,
    at: f64,
}

impl Bucket {
    pub fn left(&self, rate: Rate, now: f64) -> f64 {
        rate.burst - (self.spent - (now - self.at).max(0.0) * rate.refill).max(0.0)
    }

    pub fn is_full(&self, rate: Rate, now: f64) -> bool {
        self.left(rate, now) >= rate.burst
    }

    /// Takes all of `tokens` or none.
    pub fn take(&mut self, rate: Rate, now: f64, tokens: f64) -> bool {
        let left = self.left(rate, now) - tokens;
        if left >= 0.0 {
            *self = Self { spent: rate.burst - left, at: now };
        }
        left >= 0.0
    }
}
