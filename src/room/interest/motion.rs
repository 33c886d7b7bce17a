//! Decides when a body's near and far tracks restart. Velocity is measured from its poses, so it
//! does not matter what moves it.

use bevy_math::{Vec3, Vec4};

use super::records::Changes;
use crate::{
    protocol::{
        Pose, Space,
        bits::{Bits, Snippet},
        track::{Form, Steps, Track, TrackCodec, turn},
    },
    room::Settings,
};

/// Tolerances are kept with this much to spare, for rounding at the client.
const SPARE: f32 = 0.98;
/// A far rate holds a restart back only until the track is this many tolerances off.
const OVERDUE_TOLERANCES: f32 = 6.0;

/// The share of a tolerance that a track may spend on running ahead of a steady curve.
const LEAD: f32 = 0.7;

/// A body that has turned too far keeps its path, if its squared error is under this share of the limit.
const TURN_ALONE: f32 = 0.7;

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
    /// A later rotation goes with it.
    pub is_turned: bool,
}

pub(super) struct Motion {
    pub pose: Pose,
    /// In each of the last rounds, newest first.
    past: [Pose; 3],
    near: Track,
    /// The near track as it began, and the last new rotation since, each with its tick.
    pub near_steps: (u64, Steps),
    pub turn: Option<(u64, Steps)>,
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

/// What to add to the last of three moves, newest first, for a straight track to hold longest. Where the
/// moves change steadily, a track that cuts inside the curve lasts twice as long as its tangent.
fn lead([last, before, first]: [Vec3; 3], tolerance: f32) -> Vec3 {
    let (change, earlier_change) = (last - before, before - first);
    if change.distance_squared(earlier_change) >= change.length_squared() / 16.0 {
        return Vec3::ZERO;
    }
    change / 2.0 + change * (2.0 * LEAD * tolerance / change.length()).sqrt()
}

impl Motion {
    pub fn new(pose: Pose) -> Self {
        let (near, near_steps, far) = Default::default();
        Self {
            pose,
            past: [pose; 3],
            near,
            near_steps,
            far,
            turn: None,
            jumped: true,
            is_watched: false,
        }
    }

    /// The near track and the far one.
    fn measure(&self, ticks: f32, tick: u64, tolerances: &Tolerances) -> [Track; 2] {
        let poses = [self.pose, self.past[0], self.past[1], self.past[2]];
        let moves = [0, 1, 2].map(|back| poses[back].position - poses[back + 1].position);
        let mut turns = [Vec3::ZERO; 3];
        // One sudden turn is not a spin: it counts once it has lasted two rounds.
        if poses[0].rotation != poses[1].rotation && poses[1].rotation != poses[2].rotation {
            let measured =
                [0, 1, 2].map(|back| turn(poses[back + 1].rotation, poses[back].rotation));
            if measured[0].distance_squared(measured[1]) < measured[0].length_squared() / 4.0 {
                turns = measured;
            }
        }
        let track = |step: Vec3, turn: Vec3| Track {
            tick,
            pose: self.pose,
            velocity: step / ticks,
            spin: turn / ticks,
        };
        [
            track(
                moves[0] + lead(moves, tolerances.near.sqrt()),
                turns[0] + lead(turns, 2.0 * tolerances.turn.sqrt()),
            ),
            track(moves[0], turns[0]),
        ]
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
            self.past = [self.pose; 3];
        }
        let at_rest = self.pose == self.past[0];
        let mut changes = Changes::empty();

        let (off, turned) = stray(&self.near, self.pose, tick, tolerances);
        changes.set(
            Changes::NEAR,
            jumped || off > tolerances.near || turned || (at_rest && !self.near.is_still()),
        );
        // In a plane a rotation is too short to be worth a row of its own.
        if turned
            && !jumped
            && !at_rest
            && off <= tolerances.near * TURN_ALONE
            && codec.format.space == Space::ThreeD
        {
            changes = Changes::TURN;
        }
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
            let [near, far] = self.measure((tick - previous_tick) as f32, tick, tolerances);
            let mut restart = |form, shared: &mut Shared| {
                let steps = codec.quantise(form, if form == Form::Far { &far } else { &near });
                bits.clear();
                codec.write(form, &steps, bits);
                *shared = Shared { tick, bits: bits.snippet(), is_turned: false };
                (codec.restore(form, &steps, tick), steps)
            };
            if changes.contains(Changes::NEAR) {
                let (track, steps) =
                    restart(if is_windowed { Form::Near } else { Form::Wide }, &mut shared[0]);
                (self.near, self.near_steps, self.turn) = (track, (tick, steps), None);
            } else if changes.contains(Changes::TURN) {
                let steps = codec.quantise(Form::Wide, &near);
                (self.near, self.turn) = (
                    self.near.turned(&codec.restore(Form::Wide, &steps, tick)),
                    Some((tick, steps)),
                );
                shared[0].is_turned = true;
            }
            if changes.contains(Changes::FAR) {
                self.far = restart(Form::Far, &mut shared[1]).0;
            }
        }
        self.past = [self.pose, self.past[0], self.past[1]];
        self.is_watched = !at_rest;
        changes
    }
}
