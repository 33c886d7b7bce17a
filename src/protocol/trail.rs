//! An entity's recent tracks, from which it is drawn a little in the past without a jump.

use bevy_math::{Quat, Vec3};

use super::{
    Pose,
    track::{Track, turn},
};

/// Where a client's view is in time. All are in ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Drawing {
    pub tick: f64,
    /// Between frames.
    pub gap: f64,
    /// How long a late track takes to set right what was drawn.
    pub blend: f64,
}

/// How far what is drawn is from what is known, while that fades.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slip {
    pub position: Vec3,
    turn: Vec3,
}

impl Slip {
    pub fn between(known: Pose, drawn: Pose) -> Self {
        Self {
            position: drawn.position - known.position,
            turn: turn(known.rotation, drawn.rotation),
        }
    }

    /// Adds `part` of it to a pose.
    pub fn apply(&self, pose: Pose, part: f32) -> Pose {
        if part <= 0.0 {
            return pose;
        }
        Pose {
            position: pose.position + self.position * part,
            rotation: Quat::from_scaled_axis(self.turn * part) * pose.rotation,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Trail {
    pub newest: Track,
    /// Oldest first.
    earlier: Vec<Track>,
    /// With the tick at which it has faded.
    slip: (Slip, f64),
}

impl Trail {
    pub fn new(newest: Track) -> Self {
        Self { newest, earlier: Vec::new(), slip: Default::default() }
    }

    /// With no `drawing`, only the newest track is kept.
    pub fn follow(&mut self, track: Track, drawing: Option<Drawing>) {
        let Some(drawing) = drawing else { return self.newest = track };
        let drawn = (track.tick as f64 - drawing.gap < drawing.tick).then(|| self.drawn(drawing));
        self.earlier.push(std::mem::replace(&mut self.newest, track));
        self.earlier.retain(|earlier| earlier.tick < track.tick);
        let begun = self.tracks().take_while(|track| track.tick as f64 <= drawing.tick).count();
        self.earlier.drain(..begun.saturating_sub(1));
        if let Some(drawn) = drawn {
            self.slip = (Slip::between(self.known(drawing), drawn), drawing.tick + drawing.blend);
        }
    }

    fn tracks(&self) -> impl DoubleEndedIterator<Item = &Track> {
        self.earlier.iter().chain([&self.newest])
    }

    /// The track that holds at `tick`, unless that is before them all.
    pub fn at(&self, tick: f64) -> Option<&Track> {
        self.tracks().rfind(|track| track.tick as f64 <= tick)
    }

    /// In the last gap before a track begins, the pose moves over to it.
    fn known(&self, Drawing { tick, gap, .. }: Drawing) -> Pose {
        let next = self.tracks().find(|track| track.tick as f64 > tick);
        match (self.at(tick), next) {
            (None, next) => next.unwrap_or(&self.newest).pose,
            (Some(current), Some(next)) if next.tick as f64 - tick < gap => {
                let (from, to) =
                    ((next.tick as f64 - gap).max(current.tick as f64), next.tick as f64);
                current.at(from).lerp(next.pose, ((tick - from) / (to - from)) as f32)
            }
            (Some(current), _) => current.at(tick),
        }
    }

    pub fn drawn(&self, drawing: Drawing) -> Pose {
        let (slip, faded) = &self.slip;
        slip.apply(self.known(drawing), (((faded - drawing.tick) / drawing.blend) as f32).min(1.0))
    }
}
