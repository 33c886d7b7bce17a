//! What the rest of `sim` needs of a collision shape, whichever rapier is behind it.

use std::{any::Any, sync::Arc};

use bevy_math::{Ray3d, Vec3};

use super::Character;
use crate::protocol::{Form, Pose, Space};

/// Where a probe meets a shape.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub distance: f32,
    pub point: Vec3,
    pub normal: Vec3,
}

pub(crate) type Placed<'a> = (&'a dyn Shape, Pose);

pub(crate) trait Shape: Any + Send + Sync {
    /// The lowest and highest corner of its box at `pose`.
    fn bounds(&self, pose: Pose) -> [Vec3; 2];
    /// A ray that starts inside hits at zero.
    fn ray(&self, pose: Pose, ray: Ray3d, range: f32) -> Option<Touch>;
    /// As `ray`, for another shape that moves along `direction`.
    fn sweep(&self, pose: Pose, mover: Placed, direction: Vec3, range: f32) -> Option<Touch>;
    /// How far this shape gets when it tries to move by `desired`.
    fn slide(&self, position: Vec3, desired: Vec3, character: &Character, among: &[Placed])
    -> Vec3;
}

pub(crate) fn build(form: &Form, space: Space) -> Result<Arc<dyn Shape>, String> {
    form.check().map_err(|fault| fault.to_string())?;
    if let Form::Hull(points) = form {
        // Parry panics on a hull that is only a line.
        let offsets = || {
            points.iter().map(|point| {
                (point - points[0]) * Vec3::new(1.0, 1.0, f32::from(space == Space::ThreeD))
            })
        };
        let along = offsets()
            .max_by(|a, b| a.length().total_cmp(&b.length()))
            .unwrap_or_default()
            .normalize_or_zero();
        if offsets().all(|offset| offset.cross(along).length() < 1e-4) {
            return Err("the points of a hull lie on one line".into());
        }
    }
    match space {
        #[cfg(feature = "physics2d")]
        Space::TwoD => Ok(Arc::new(super::flat::build(form)?)),
        #[cfg(feature = "physics3d")]
        Space::ThreeD => Ok(Arc::new(super::solid::build(form)?)),
        #[cfg(not(feature = "physics2d"))]
        Space::TwoD => Err("a shape in 2D needs heronry's `physics2d` feature".into()),
        #[cfg(not(feature = "physics3d"))]
        Space::ThreeD => Err("a shape in 3D needs heronry's `physics3d` feature".into()),
    }
}
