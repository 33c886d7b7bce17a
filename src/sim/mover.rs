//! A character that walks, slides, climbs steps, jumps and rides platforms.

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use serde::{Deserialize, Serialize};

use super::{Filter, Step, shape};
use crate::protocol::{Form, NetId, Space};

/// The gap that a character keeps from everything.
pub(super) const SKIN: f32 = 0.02;
/// Further than this in one tick, rounding could take it through a wall.
const LONGEST_STEP: f32 = 50.0;
const GROUND_REACH: f32 = 3.0 * SKIN;

/// A character's shape and abilities. It is an upright capsule about the body's origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Character {
    /// Half its width.
    pub radius: f32,
    /// From tip to tip.
    pub height: f32,
    /// The highest ledge that it walks up, or sticks to going down.
    pub step_height: f32,
    /// The steepest ground, in degrees. It slides down anything steeper.
    pub max_slope: f32,
    /// Downward, in m/s². With zero there is no ground and it moves freely. In 2D it is then a disc,
    /// as when seen from above.
    pub gravity: f32,
    /// Upward, in m/s.
    pub jump_speed: f32,
}

impl Character {
    /// A person: 1.8 m tall, who jumps about 1.2 m.
    pub const PERSON: Self = Self {
        radius: 0.4,
        height: 1.8,
        step_height: 0.35,
        max_slope: 45.0,
        gravity: 20.0,
        jump_speed: 7.0,
    };
}

impl Default for Character {
    fn default() -> Self {
        Self::PERSON
    }
}

/// A walking body's state. Take it as state in a movement function, and call [`walk`](Self::walk).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mover {
    /// Upward, in m/s. Set it to throw the character.
    pub rise: f32,
    is_grounded: bool,
    /// The obstacle underfoot, and one point both in its space and in the room.
    platform: Option<(NetId, Vec3, Vec3)>,
}

impl Mover {
    /// Whether it stood on walkable ground at the end of its last step.
    pub fn is_grounded(&self) -> bool {
        self.is_grounded
    }

    /// Moves the body for one tick at `velocity`, as far as the map and obstacles allow. It jumps if `jump`
    /// is set and it is on the ground.
    pub fn walk(&mut self, step: &mut Step, character: &Character, velocity: Vec3, jump: bool) {
        let (scene, seconds) = (&step.scene, step.seconds);
        let is_disc = character.gravity == 0.0 && scene.space() == Space::TwoD;
        let capsule = Form::Capsule {
            radius: character.radius,
            height: if is_disc { 0.0 } else { character.height }.max(2.0 * character.radius),
        };
        let Ok(shape) = shape::build(&capsule, scene.space()) else { return };
        let slide = |from: Vec3, by: Vec3| {
            let reach = Vec3::new(character.radius, character.height / 2.0, character.radius)
                + by.length()
                + character.step_height
                + character.radius;
            let among = scene.solids_in(from, reach);
            from + if among.is_empty() { by } else { shape.slide(from, by, character, &among) }
        };
        let mut position = step.pose.position;
        if let Some((platform, local, was)) = self
            .platform
            .take()
            .and_then(|(id, local, was)| Some((scene.pose(id)?, local, was)))
            .filter(|(.., was)| was.distance(position) < character.height)
        {
            let carried = platform.then(local.into()).position - was;
            // Upward first and unchecked, since the platform is already there.
            position.y += carried.y;
            if carried.with_y(0.0).length() > 1e-5 {
                position = slide(position, carried.with_y(0.0));
            }
        }
        if !self.rise.is_finite() {
            self.rise = 0.0;
        }
        if jump && self.is_grounded {
            self.rise = character.jump_speed;
        }
        let is_airborne = !self.is_grounded || self.rise > 0.0;
        let fall = if is_airborne { character.gravity * seconds } else { 0.0 };
        let velocity = if velocity.is_finite() { velocity } else { Vec3::ZERO };
        let velocity = if scene.space() == Space::TwoD { velocity.with_z(0.0) } else { velocity };
        let desired = ((velocity + Vec3::Y * (self.rise - fall / 2.0)) * seconds)
            .clamp(Vec3::splat(-LONGEST_STEP), Vec3::splat(LONGEST_STEP));
        let end = slide(position, desired);
        self.rise -= fall;
        if self.rise > 0.0 && end.y - position.y < desired.y - SKIN / 2.0 {
            self.rise = 0.0;
        }
        let below = (character.gravity > 0.0 && self.rise <= 0.0).then(|| {
            scene.push((&*shape, end.into()), Vec3::NEG_Y, GROUND_REACH, Filter::geometry(), true)
        });
        let ground = below.into_iter().flatten().find(|hit| {
            // At the edge of a step the capsule meets a corner, so the surface just behind it is what counts.
            let inward = (hit.point - end).with_y(0.0).normalize_or_zero() * SKIN;
            let top = || {
                scene.ray(
                    bevy_math::Ray3d::new(
                        hit.point + inward + Vec3::Y * GROUND_REACH,
                        bevy_math::Dir3::NEG_Y,
                    ),
                    2.0 * GROUND_REACH,
                    Filter::geometry(),
                )
            };
            let least = character.max_slope.to_radians().cos() - 1e-3;
            hit.normal.y >= least
                || top().is_some_and(|top| top.distance > 0.0 && top.normal.y.abs() >= least)
        });
        self.is_grounded = ground.is_some();
        self.rise = if self.is_grounded { 0.0 } else { self.rise };
        self.platform = ground
            .and_then(|hit| hit.entity)
            .and_then(|id| Some((id, scene.pose(id)?.localise(end), end)));
        step.pose.position = end;
    }
}
