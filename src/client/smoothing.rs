//! Hides the corrections of a predicted body.

use std::time::Duration;

use crate::protocol::{Pose, trail::Slip};

/// How a client shows that its prediction was wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Smoothing {
    /// How long an error takes to blend out. 100 ms by default.
    pub blend: Duration,
    /// An error over this many metres is not blended, and nor is a teleport. 2 by default.
    pub snap_above: f32,
    /// An error under this many metres is left in place while the body stands still. 0 by default.
    pub hold_below: f32,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self { blend: Duration::from_millis(100), snap_above: 2.0, hold_below: 0.0 }
    }
}

#[derive(Default)]
pub(super) struct Smoother {
    pub settings: Smoothing,
    slip: Slip,
    /// How much of the slip still shows, from 1 down to 0.
    left: f32,
    faded: Duration,
}

impl Smoother {
    pub fn show(&self, pose: Pose) -> Pose {
        self.slip.apply(pose, self.left)
    }

    /// The predicted pose has gone from `old` to `new`.
    pub fn correct(&mut self, old: Pose, new: Pose) {
        self.slip = Slip::between(new, self.show(old));
        self.left = if self.slip.position.length() > self.settings.snap_above { 0.0 } else { 1.0 };
    }

    pub fn snap(&mut self) {
        self.left = 0.0;
    }

    pub fn fade(&mut self, now: Duration, is_still: bool) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.faded, now));
        if !is_still || self.slip.position.length() * self.left >= self.settings.hold_below {
            self.left = (self.left - elapsed.div_duration_f32(self.settings.blend)).max(0.0);
        }
    }
}
