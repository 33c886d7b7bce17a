//! Simulation that rooms and clients share: a map's colliders and queries against them.

use bevy_math::Ray3d;
use bevy_rapier3d::geometry::Collider;

use crate::protocol::{Map, Pose, SolidShape};

/// A map's solids as colliders. Rooms share the shapes; bots use it for lines of sight.
#[derive(Clone)]
pub struct Geometry {
    pub(crate) solids: Vec<(Pose, Collider)>,
}

impl Geometry {
    /// Builds the colliders.
    pub fn new(map: &Map) -> Self {
        let collider = |shape| match shape {
            SolidShape::Box(sides) => Collider::cuboid(sides.x / 2.0, sides.y / 2.0, sides.z / 2.0),
            SolidShape::Ball(radius) => Collider::ball(radius),
            SolidShape::Cylinder { radius, height } => Collider::cylinder(height / 2.0, radius),
        };
        Self {
            solids: map
                .solids()
                .iter()
                .map(|solid| (solid.pose(), collider(solid.shape)))
                .collect(),
        }
    }

    /// The distance to the nearest solid along `ray`, if one is within `range`.
    pub fn cast_ray(&self, ray: Ray3d, range: f32) -> Option<f32> {
        self.solids
            .iter()
            .filter_map(|(pose, collider)| cast_ray_at(collider, *pose, ray, range))
            .min_by(f32::total_cmp)
    }
}

/// Casts against one collider as if it stood at `pose`. A ray that starts inside hits at zero.
pub(crate) fn cast_ray_at(collider: &Collider, pose: Pose, ray: Ray3d, range: f32) -> Option<f32> {
    collider.cast_ray(pose.position, pose.rotation, ray.origin, *ray.direction, range, true)
}
