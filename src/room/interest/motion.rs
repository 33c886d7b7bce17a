//! Decides when a body's near and far tracks restart. Velocity is measured from its poses, so it
//! does not matter what moves it.

use bevy_math::{Quat, Vec3, Vec4};

use super::records::Changes;
use crate::{
    protocol::{
        Pose,
        bits::{Bits, Snippet},
        track::{Form, Steps, Track, TrackCodec, turn},
    },
    room::Settings,
};

/// Tolerances are kept with this much to spare, for rounding at the client.
const SPARE: f32 = 0.98;
/// A far rate holds a restart back only until the track is this many tolerances off.
const OVERDUE_TOLERANCES: f32 = 6.0;

/// Distances are squared.
pub(super) struct Tolerances {
    near: f32,
    far: f32,
    overdue: f32,
    /// Between unit quaternions, as points.
    turn: f32,
    far_ticks: u64,
}

impl Tolerances {
    pub fn new(settings: &Settings) -> Self {
        let overdue = (settings.far_error() * OVERDUE_TOLERANCES)
            .min(settings.view_radius.unwrap_or(0.0) / 4.0);
        Self {
            near: (settings.near_error() * SPARE).powi(2),
            far: (settings.far_error() * SPARE).powi(2),
            overdue: overdue.powi(2),
            turn: (2.0 * (settings.angle_tolerance.to_radians() * SPARE / 4.0).sin()).powi(2),
            far_ticks: settings.far_rate.map_or(0, |rate| settings.tick_rate.div_ceil(rate).into()),
        }
    }
}

/// A track as every viewer's row copies it.
#[derive(Default)]
pub(super) struct Shared {
    pub tick: u64,
    pub bits: Snippet,
}

pub(super) struct Motion {
    pub pose: Pose,
    /// One round ago, and the rotation a round before that.
    last: Pose,
    earlier: Quat,
    pub near: Track,
    pub near_steps: Steps,
    far: Track,
    pub jumped: bool,
    pub is_watched: bool,
}

/// How far a track is from the truth: the squared distance, and whether it is turned too far.
fn stray(track: &Track, pose: Pose, tick: u64, tolerances: &Tolerances) -> (f32, bool) {
    let drawn = track.after((tick - track.tick) as f32);
    let (a, b) = (Vec4::from(drawn.rotation), Vec4::from(pose.rotation));
    (
        drawn.position.distance_squared(pose.position),
        a.distance_squared(b).min(a.distance_squared(-b)) > tolerances.turn,
    )
}

impl Motion {
    pub fn new(pose: Pose) -> Self {
        let (near, near_steps, far) = Default::default();
        Self {
            pose,
            last: pose,
            earlier: pose.rotation,
            near,
            near_steps,
            far,
            jumped: true,
            is_watched: false,
        }
    }

    fn measure(&self, ticks: f32, tick: u64) -> Track {
        let mut spin = Vec3::ZERO;
        // One sudden turn is not a spin: it counts once it has lasted two rounds.
        if self.pose.rotation != self.last.rotation && self.last.rotation != self.earlier {
            let now = turn(self.last.rotation, self.pose.rotation);
            if now.distance_squared(turn(self.earlier, self.last.rotation))
                < now.length_squared() / 4.0
            {
                spin = now / ticks;
            }
        }
        Track {
            tick,
            pose: self.pose,
            velocity: (self.pose.position - self.last.position) / ticks,
            spin,
        }
    }

    /// Runs once a round while the body is watched, and says which tracks it restarted.
    pub fn steer(
        &mut self,
        codec: &TrackCodec,
        tolerances: &Tolerances,
        (previous_tick, tick): (u64, u64),
        is_windowed: bool,
        has_far: bool,
        (shared, bits): (&mut [Shared; 2], &mut Bits),
    ) -> Changes {
        let jumped = std::mem::take(&mut self.jumped);
        if jumped {
            (self.last, self.earlier) = (self.pose, self.pose.rotation);
        }
        let at_rest = self.pose == self.last;
        let mut changes = Changes::empty();

        let (off, turned) = stray(&self.near, self.pose, tick, tolerances);
        changes.set(
            Changes::NEAR,
            jumped || off > tolerances.near || turned || (at_rest && !self.near.is_still()),
        );
        if has_far {
            let (off, turned) = stray(&self.far, self.pose, tick, tolerances);
            let may_restart = at_rest || tick - self.far.tick >= tolerances.far_ticks;
            let strayed = off > tolerances.far || turned;
            let stopped = at_rest && !self.far.is_still();
            changes.set(
                Changes::FAR,
                jumped || stopped || (strayed && may_restart) || off > tolerances.overdue,
            );
        }

        if !changes.is_empty() {
            let truth = self.measure((tick - previous_tick) as f32, tick);
            let mut restart = |form, shared: &mut Shared| {
                let steps = codec.quantise(form, &truth);
                bits.clear();
                codec.write(form, &steps, bits);
                *shared = Shared { tick, bits: bits.snippet() };
                (codec.restore(form, &steps, tick), steps)
            };
            if changes.contains(Changes::NEAR) {
                (self.near, self.near_steps) =
                    restart(if is_windowed { Form::Near } else { Form::Wide }, &mut shared[0]);
            }
            if changes.contains(Changes::FAR) {
                self.far = restart(Form::Far, &mut shared[1]).0;
            }
        }
        (self.earlier, self.last) = (self.last.rotation, self.pose);
        self.is_watched = !at_rest;
        changes
    }
}
