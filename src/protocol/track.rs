//! Motion on the wire. A track is a quantised pose and velocity at a tick; both ends coast along
//! it, so a body costs bytes only when it strays.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use bevy_math::{IVec3, Quat, Vec3, Vec4};
use bevy_transform::components::Transform;
use serde::{Deserialize, Serialize};

use super::{
    bits::{BadBits, BitReader, Bits, widen, width_of},
    limits,
};

/// Velocity is this many steps of position a second, at its finest.
const VELOCITY_STEP: f32 = 2.5;
/// A frame states its viewpoint in steps of the view radius over this.
const ORIGIN_STEPS: f32 = 8.0;
/// A track in view passes within this many radii of the stated viewpoint: one radius, the margin
/// for leaving, the most that a far track strays (a quarter) and the viewpoint's rounding.
const WINDOW_RADII: f32 = 1.36;

/// Whether a game moves in a plane or in space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// x, y and rotation about z.
    #[serde(rename = "2d")]
    TwoD,
    /// All three axes, with y up.
    #[default]
    #[serde(rename = "3d")]
    ThreeD,
}

impl Space {
    fn axes(self) -> usize {
        match self {
            Self::TwoD => 2,
            Self::ThreeD => 3,
        }
    }
}

/// Where something is and which way it faces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// In metres.
    pub position: Vec3,
    /// A unit quaternion.
    pub rotation: Quat,
}

impl Pose {
    /// Whether position and rotation each differ by no more than `slack`.
    pub(crate) fn is_near(self, other: Self, slack: f32) -> bool {
        let (a, b) = (self.rotation, other.rotation);
        self.position.abs_diff_eq(other.position, slack)
            && (a.abs_diff_eq(b, slack) || a.abs_diff_eq(-b, slack))
    }

    /// The pose that is `part` of the way to `other`.
    pub fn lerp(self, other: Self, part: f32) -> Self {
        Self {
            position: self.position.lerp(other.position, part),
            rotation: self.rotation.lerp(other.rotation, part),
        }
    }

    /// A pose given relative to this one, in the outer space.
    pub fn then(self, inner: Self) -> Self {
        Self {
            position: self.position + self.rotation * inner.position,
            rotation: self.rotation * inner.rotation,
        }
    }

    /// A point of the outer space, relative to this pose.
    pub fn localise(self, point: Vec3) -> Vec3 {
        self.rotation.conjugate() * (point - self.position)
    }
}

/// The shorter way from one rotation to another, as axis times angle.
pub(crate) fn turn(from: Quat, to: Quat) -> Vec3 {
    let turn = to * from.conjugate();
    (turn * turn.w.signum()).to_scaled_axis()
}

impl From<Vec3> for Pose {
    fn from(position: Vec3) -> Self {
        Self { position, rotation: Quat::IDENTITY }
    }
}

impl From<&Transform> for Pose {
    fn from(transform: &Transform) -> Self {
        Self { position: transform.translation, rotation: transform.rotation }
    }
}

impl From<Pose> for Transform {
    fn from(pose: Pose) -> Self {
        Self::from_translation(pose.position).with_rotation(pose.rotation)
    }
}

/// A pose at a tick, and how it changes with each tick after.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Track {
    pub tick: u64,
    pub pose: Pose,
    pub velocity: Vec3,
    /// Axis times angle.
    pub spin: Vec3,
}

impl Track {
    #[inline]
    pub fn after(&self, ticks: f32) -> Pose {
        let Pose { position, rotation } = self.pose;
        Pose {
            position: position + self.velocity * ticks,
            rotation: if self.spin == Vec3::ZERO {
                rotation
            } else {
                Quat::from_scaled_axis(self.spin * ticks) * rotation
            },
        }
    }

    pub fn at(&self, tick: f64) -> Pose {
        self.after((tick - self.tick as f64) as f32)
    }

    /// This one's path, with the tick, rotation and spin of `turn`.
    pub fn turned(&self, turn: &Self) -> Self {
        let position =
            self.pose.position + self.velocity * (turn.tick as f64 - self.tick as f64) as f32;
        Self { pose: Pose { position, ..turn.pose }, velocity: self.velocity, ..*turn }
    }

    pub fn is_still(&self) -> bool {
        self.velocity == Vec3::ZERO && self.spin == Vec3::ZERO
    }
}

/// How a row states motion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Fine steps; only the low bits of the position, which the frame's viewpoint completes.
    Near,
    /// The same in coarse steps.
    Far,
    /// Fine steps and the whole position.
    Wide,
    /// Plain floats and no velocity: a client's own body.
    Exact,
}

/// What a client must know to read a room's motion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MotionFormat {
    pub space: Space,
    pub tick_rate: u32,
    pub precision: f32,
    pub far_precision: f32,
    pub angle_bits: u8,
    pub view_radius: Option<f32>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Facing {
    /// In a plane: the way it moves.
    #[default]
    Along,
    /// About z in a plane, about y in space.
    Angle(u32),
    /// The largest part of the quaternion is left out.
    Free { largest: u8, rest: [i32; 3] },
}

/// A track in whole steps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Steps {
    position: IVec3,
    velocity: IVec3,
    spin: IVec3,
    facing: Facing,
}

#[derive(Clone, Copy, Debug)]
struct Scale {
    position: f32,
    window_bits: u32,
}

/// Quantises, writes and reads tracks in one [`MotionFormat`].
#[derive(Clone, Debug)]
pub(crate) struct TrackCodec {
    pub format: MotionFormat,
    fine: Scale,
    coarse: Scale,
    /// Steps of position or angle covered in a tick at one step of velocity or spin.
    per_tick: f32,
    angle_bits: u32,
    angle_step: f32,
    origin_step: f32,
}

fn round(steps: Vec3) -> IVec3 {
    let steps = steps.clamp(Vec3::splat(-1e9), Vec3::splat(1e9));
    (steps + Vec3::splat(0.5).copysign(steps)).as_ivec3()
}

impl TrackCodec {
    pub fn new(format: MotionFormat) -> Self {
        let radius = format.view_radius.unwrap_or(1.0);
        let scale = |position: f32| Scale {
            position,
            window_bits: (width_of((radius * WINDOW_RADII / position + 4.0) as u64) + 1).min(40),
        };
        let angle_bits = u32::from(format.angle_bits).clamp(2, 20);
        Self {
            format,
            fine: scale(format.precision),
            coarse: scale(format.far_precision),
            per_tick: VELOCITY_STEP / format.tick_rate as f32,
            angle_bits,
            angle_step: TAU / (1 << angle_bits) as f32,
            origin_step: radius / ORIGIN_STEPS,
        }
    }

    fn scale(&self, form: Form) -> Scale {
        if form == Form::Far { self.coarse } else { self.fine }
    }

    fn axes(&self) -> usize {
        self.format.space.axes()
    }

    /// A plane has only spin about z.
    fn spin_axes(&self) -> std::ops::Range<usize> {
        if self.format.space == Space::TwoD { 2..3 } else { 0..3 }
    }

    /// The largest of the three smaller parts of a quaternion, in steps.
    fn free_steps(&self) -> f32 {
        ((1 << self.angle_bits) - 1) as f32
    }

    /// The part of `pose` that this space has, unless it cannot be sent.
    #[inline]
    pub fn admit(&self, pose: Pose) -> Option<Pose> {
        let (mut position, mut rotation) = (pose.position, Vec4::from(pose.rotation));
        let in_bounds =
            position.abs().cmple(Vec3::splat(self.format.precision * limits::POSITION_STEPS)).all();
        if !in_bounds || !(0.01..100.0).contains(&rotation.length_squared()) {
            return None;
        }
        if self.format.space == Space::TwoD {
            (position.z, rotation.x, rotation.y) = (0.0, 0.0, 0.0);
        }
        if !rotation.is_normalized() {
            rotation = rotation.normalize_or(Vec4::W);
        }
        Some(Pose { position, rotation: Quat::from_vec4(rotation) })
    }

    pub fn quantise(&self, form: Form, track: &Track) -> Steps {
        let step = self.scale(form).position;
        let velocity = round(track.velocity / (step * self.per_tick));
        Steps {
            position: round(track.pose.position / step),
            velocity,
            spin: round(track.spin / (self.angle_step * self.per_tick)),
            facing: self.facing(track.pose.rotation, velocity),
        }
    }

    fn facing(&self, rotation: Quat, velocity: IVec3) -> Facing {
        let angle = |sine: f32| {
            let steps = (2.0 * sine.atan2(rotation.w) / self.angle_step).round();
            Facing::Angle(steps as i32 as u32 & ((1 << self.angle_bits) - 1))
        };
        let slack = self.angle_step / 2.0;
        if self.format.space == Space::TwoD {
            let ahead = bevy_math::Vec2::new(
                1.0 - 2.0 * rotation.z * rotation.z,
                2.0 * rotation.z * rotation.w,
            );
            let moving = velocity.truncate().as_vec2();
            return if ahead.perp_dot(moving).abs() < slack * ahead.dot(moving) {
                Facing::Along
            } else {
                angle(rotation.z)
            };
        }
        if rotation.x.abs() + rotation.z.abs() < slack / 4.0 {
            return angle(rotation.y);
        }
        let parts = Vec4::from(rotation);
        let largest = parts.abs().max_position();
        let scale = self.free_steps() / FRAC_1_SQRT_2 * parts[largest].signum();
        let rest = [1, 2, 3].map(|offset| (parts[(largest + offset) % 4] * scale).round() as i32);
        Facing::Free { largest: largest as u8, rest }
    }

    /// The track that a client will coast along.
    pub fn restore(&self, form: Form, steps: &Steps, tick: u64) -> Track {
        let step = self.scale(form).position;
        let rotation = match (steps.facing, self.format.space) {
            (Facing::Along, _) => {
                // Half the angle to the velocity, without trigonometry.
                let moving = steps.velocity.truncate().as_vec2();
                Quat::from_vec4(
                    Vec4::new(0.0, 0.0, moving.y, moving.length() + moving.x).normalize_or(Vec4::Z),
                )
            }
            (Facing::Angle(angle), Space::TwoD) => {
                Quat::from_rotation_z(angle as f32 * self.angle_step)
            }
            (Facing::Angle(angle), Space::ThreeD) => {
                Quat::from_rotation_y(angle as f32 * self.angle_step)
            }
            (Facing::Free { largest, rest }, _) => {
                let mut parts = Vec4::ZERO;
                for (offset, part) in (1..).zip(rest) {
                    parts[(usize::from(largest) + offset) % 4] =
                        part as f32 * FRAC_1_SQRT_2 / self.free_steps();
                }
                parts[largest.into()] = (1.0 - parts.length_squared()).max(0.0).sqrt();
                Quat::from_vec4(parts.normalize_or(Vec4::W))
            }
        };
        Track {
            tick,
            pose: Pose { position: steps.position.as_vec3() * step, rotation },
            velocity: steps.velocity.as_vec3() * (step * self.per_tick),
            spin: steps.spin.as_vec3() * (self.angle_step * self.per_tick),
        }
    }

    /// Writes all of a track but its age, which the row adds.
    pub fn write(&self, form: Form, steps: &Steps, out: &mut Bits) {
        out.put(form as u64, 2);
        out.put_vector(&steps.velocity.to_array()[..self.axes()]);
        let position = &steps.position.to_array()[..self.axes()];
        if form == Form::Wide {
            out.put_vector(position);
        } else {
            position
                .iter()
                .for_each(|axis| out.put_low(*axis as u64, self.scale(form).window_bits));
        }
        self.write_rotation(steps, out);
    }

    /// Writes a new rotation and spin for a track that goes on as it was. It takes the code of an exact pose
    /// with an age, which no exact pose has.
    pub fn write_turn(&self, age: u64, steps: &Steps, out: &mut Bits) {
        Self::write_age(age + 1, out);
        out.put(Form::Exact as u64, 2);
        self.write_rotation(steps, out);
    }

    #[inline]
    fn write_rotation(&self, steps: &Steps, out: &mut Bits) {
        out.put_flag(matches!(steps.facing, Facing::Angle(_)));
        match steps.facing {
            Facing::Along => {}
            Facing::Angle(angle) => out.put(angle.into(), self.angle_bits),
            Facing::Free { largest, rest } => {
                out.put(largest.into(), 2);
                rest.iter().for_each(|part| out.put_low(*part as u64, self.angle_bits + 1));
            }
        }
        out.put_flag(steps.spin != IVec3::ZERO);
        if steps.spin != IVec3::ZERO {
            out.put_vector(&steps.spin.to_array()[self.spin_axes()]);
        }
    }

    /// A plane's rotation is one angle, and so is that of anything upright in space.
    pub fn write_exact(&self, pose: Pose, out: &mut Bits) {
        out.put(Form::Exact as u64, 2);
        let float = |out: &mut Bits, value: f32| out.put(value.to_bits().into(), 32);
        pose.position.to_array()[..self.axes()].iter().for_each(|axis| float(out, *axis));
        let rotation = pose.rotation;
        let parts = match self.format.space {
            Space::TwoD => return float(out, 2.0 * rotation.z.atan2(rotation.w)),
            Space::ThreeD => rotation.to_array(),
        };
        for part in parts {
            out.put_flag(part != 0.0);
            if part != 0.0 {
                float(out, part);
            }
        }
    }

    /// Reads a row's motion: the age, then what one of the writers above wrote. `held` is the track so far.
    pub fn read(
        &self,
        reader: &mut BitReader,
        tick: u64,
        origin: IVec3,
        held: Option<&Track>,
    ) -> Result<Track, BadBits> {
        let age = if reader.flag()? { reader.number(3)? + 1 } else { 0 };
        let form = [Form::Near, Form::Far, Form::Wide, Form::Exact][reader.get(2)? as usize];
        if form == Form::Exact && age > 0 {
            let turn = self.restore(
                Form::Wide,
                &self.read_rotation(reader)?,
                tick.checked_sub(age - 1).ok_or(BadBits)?,
            );
            return Ok(held.ok_or(BadBits)?.turned(&turn));
        }
        if form == Form::Exact {
            return Ok(Track { tick, pose: self.read_exact(reader)?, ..Track::default() });
        }
        let [mut position, mut velocity] = [[0; 3]; 2];
        reader.vector(&mut velocity[..self.axes()])?;
        if form == Form::Wide {
            reader.vector(&mut position[..self.axes()])?;
        } else {
            let Scale { position: step, window_bits } = self.scale(form);
            for axis in 0..self.axes() {
                let viewpoint = f64::from(origin[axis]) * f64::from(self.origin_step / step);
                let coasted = f64::from(velocity[axis]) * f64::from(self.per_tick) * age as f64;
                position[axis] = widen(
                    reader.get(window_bits)?,
                    window_bits,
                    (viewpoint - coasted) as i64 as u64,
                ) as i32;
            }
        }
        let steps = Steps {
            position: position.into(),
            velocity: velocity.into(),
            ..self.read_rotation(reader)?
        };
        Ok(self.restore(form, &steps, tick.checked_sub(age).ok_or(BadBits)?))
    }

    #[inline]
    fn read_rotation(&self, reader: &mut BitReader) -> Result<Steps, BadBits> {
        let mut spin = [0; 3];
        let facing = if reader.flag()? {
            Facing::Angle(reader.get(self.angle_bits)? as u32)
        } else if self.format.space == Space::TwoD {
            Facing::Along
        } else {
            let (largest, bits) = (reader.get(2)? as u8, self.angle_bits + 1);
            let mut part = || reader.get(bits).map(|low| widen(low, bits, 0) as i32);
            Facing::Free { largest, rest: [part()?, part()?, part()?] }
        };
        if reader.flag()? {
            reader.vector(&mut spin[self.spin_axes()])?;
        }
        Ok(Steps { spin: spin.into(), facing, ..Steps::default() })
    }

    fn read_exact(&self, reader: &mut BitReader) -> Result<Pose, BadBits> {
        let float = |reader: &mut BitReader| reader.get(32).map(|bits| f32::from_bits(bits as u32));
        let (mut position, mut parts) = (Vec3::ZERO, [0.0; 4]);
        for axis in 0..self.axes() {
            position[axis] = float(reader)?;
        }
        if self.format.space == Space::TwoD {
            return Ok(Pose { position, rotation: Quat::from_rotation_z(float(reader)?) });
        }
        for part in &mut parts {
            if reader.flag()? {
                *part = float(reader)?;
            }
        }
        Ok(Pose { position, rotation: Quat::from_array(parts) })
    }

    #[inline]
    pub fn write_age(age: u64, out: &mut Bits) {
        out.put_flag(age > 0);
        if age > 0 {
            out.put_number(age - 1, 3);
        }
    }

    /// A viewpoint as a frame states it.
    pub fn origin(&self, viewpoint: Vec3) -> IVec3 {
        round(viewpoint / self.origin_step)
    }

    /// How many axes of the origin a frame carries.
    pub fn origin_axes(&self) -> usize {
        self.format.view_radius.map_or(0, |_| self.axes())
    }
}
