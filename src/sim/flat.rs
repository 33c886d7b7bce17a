//! Shapes in 2D.

#[path = "engine.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod engine;

use bevy_math::{Vec2, Vec3};
use bevy_rapier2d::rapier::{self, prelude::SharedShape};
#[cfg(feature = "server")]
pub(crate) use engine::raw;

use crate::protocol::{Form, Pose};

pub(crate) fn project(vector: Vec3) -> Vec2 {
    vector.truncate()
}

pub(crate) fn lift(vector: Vec2) -> Vec3 {
    vector.extend(0.0)
}

fn place(pose: Pose) -> rapier::math::Pose {
    rapier::math::Pose::new(project(pose.position), 2.0 * pose.rotation.z.atan2(pose.rotation.w))
}

pub(super) fn build(form: &Form) -> Result<SharedShape, String> {
    let outline = |points: &[Vec3]| points.iter().copied().map(project).collect::<Vec<_>>();
    Ok(match form {
        Form::Box(sides) => SharedShape::cuboid(sides.x / 2.0, sides.y / 2.0),
        Form::Ball(radius) => SharedShape::ball(*radius),
        Form::Cylinder { radius, height } => SharedShape::cuboid(*radius, height / 2.0),
        Form::Capsule { radius, height } => SharedShape::capsule_y(height / 2.0 - radius, *radius),
        Form::Hull(points) => SharedShape::convex_hull(&outline(points))
            .ok_or("the points of a hull must enclose an area")?,
        Form::Mesh { points, triangles } => {
            SharedShape::trimesh(outline(points), triangles.clone())
                .map_err(|error| error.to_string())?
        }
        Form::Heightfield { size, heights } => {
            SharedShape::heightfield(heights[0].clone(), Vec2::new(size.x, 1.0))
        }
    })
}
