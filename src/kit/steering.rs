//! Ways for a script to choose a direction. Each gives a vector no longer than 1, to scale into an input.
//! On the ground in 3D, level the points first with `with_y(0.0)`.

use bevy_math::{Vec2, Vec3};
use rand::{Rng, RngExt};

/// Straight toward `target`.
pub fn seek(at: Vec3, target: Vec3) -> Vec3 {
    (target - at).normalize_or_zero()
}

/// Straight away from `threat`.
pub fn flee(at: Vec3, threat: Vec3) -> Vec3 {
    (at - threat).normalize_or(Vec3::X)
}

/// Toward `target`, slowing to a stop within `slowing_distance` of it.
pub fn arrive(at: Vec3, target: Vec3, slowing_distance: f32) -> Vec3 {
    seek(at, target) * (at.distance(target) / slowing_distance).min(1.0)
}

/// A heading that drifts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wander(Option<f32>);

impl Wander {
    /// Turns by up to `most_turn` radians, and gives the direction in the plane of the ground.
    pub fn steer(&mut self, rng: &mut impl Rng, most_turn: f32) -> Vec2 {
        let heading = self.0.get_or_insert_with(|| rng.random::<f32>() * std::f32::consts::TAU);
        *heading += rng.random_range(-1.0..=1.0) * most_turn;
        Vec2::from_angle(*heading)
    }
}

/// Points to pass through in turn, such as a route.
#[derive(Clone, Debug, Default)]
pub struct Patrol {
    points: Vec<Vec3>,
    next: usize,
    repeats: bool,
}

impl Patrol {
    /// Round and round.
    pub fn looping(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self { repeats: true, ..Self::once(points) }
    }

    /// To the last, and no further.
    pub fn once(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self { points: points.into_iter().collect(), next: 0, repeats: false }
    }

    /// Toward the next point that is further than `reach`. None when there is none.
    pub fn steer(&mut self, at: Vec3, reach: f32) -> Option<Vec3> {
        for _ in 0..self.points.len() {
            let point = *self.points.get(self.next)?;
            if point.distance(at) > reach {
                return Some(seek(at, point));
            }
            self.next =
                if self.repeats { (self.next + 1) % self.points.len() } else { self.next + 1 };
        }
        None
    }
}

/// Runs behaviours in order until one applies.
///
/// ```
/// # use heronry::{kit::steering::*, prelude::*};
/// let (at, wolf, grass) = (Vec3::ZERO, Vec3::X * 20.0, Vec3::Z * 5.0);
/// let way = first_that_applies(&mut (), [
///     &|_| (at.distance(wolf) < 10.0).then(|| flee(at, wolf)),
///     &|_| Some(arrive(at, grass, 1.0)),
/// ]);
/// assert_eq!(way, Some(Vec3::Z));
/// ```
pub fn first_that_applies<C, T, const N: usize>(
    context: &mut C,
    behaviours: [&dyn Fn(&mut C) -> Option<T>; N],
) -> Option<T> {
    behaviours.into_iter().find_map(|behaviour| behaviour(context))
}
