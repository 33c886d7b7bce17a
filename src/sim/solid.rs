//! Shapes in 3D.

#[path = "engine.rs"]
mod engine;

use bevy_math::Vec3;
use bevy_rapier3d::rapier::{
    self,
    parry::utils::Array2,
    prelude::{SharedShape, TriMeshFlags},
};
#[cfg(feature = "server")]
pub(crate) use engine::raw;

use crate::protocol::{Form, Pose};

pub(crate) fn project(vector: Vec3) -> Vec3 {
    vector
}

pub(crate) fn lift(vector: Vec3) -> Vec3 {
    vector
}

fn place(pose: Pose) -> rapier::math::Pose {
    rapier::math::Pose::from_parts(pose.position, pose.rotation)
}

pub(super) fn build(form: &Form) -> Result<SharedShape, String> {
    Ok(match form {
        Form::Box(sides) => SharedShape::cuboid(sides.x / 2.0, sides.y / 2.0, sides.z / 2.0),
        Form::Ball(radius) => SharedShape::ball(*radius),
        Form::Cylinder { radius, height } => SharedShape::cylinder(height / 2.0, *radius),
        Form::Capsule { radius, height } => SharedShape::capsule_y(height / 2.0 - radius, *radius),
        Form::Hull(points) => {
            SharedShape::convex_hull(points).ok_or("the points of a hull must enclose a volume")?
        }
        Form::Mesh { points, triangles } => SharedShape::trimesh_with_flags(
            points.clone(),
            triangles.clone(),
            TriMeshFlags::MERGE_DUPLICATE_VERTICES,
        )
        .map_err(|error| error.to_string())?,
        Form::Heightfield { heights, .. } if heights.len() < 2 => {
            return Err("a heightfield in 3D needs two rows or more".into());
        }
        Form::Heightfield { size, heights } => {
            let by_column = (0..heights[0].len())
                .flat_map(|column| heights.iter().map(move |row| row[column]))
                .collect();
            SharedShape::heightfield(
                Array2::new(heights.len(), heights[0].len(), by_column),
                Vec3::new(size.x, 1.0, size.y),
            )
        }
    })
}
