//! A collider's shape as it is saved. It is ours, so that a new rapier does not change the format.

use bevy_math::Vec3;
use serde::{Deserialize, Serialize};

/// A position, and the parts of a quaternion, or in 2D of a complex number.
pub(super) type Frame = (Vec3, [f32; 4]);

#[derive(Serialize, Deserialize)]
pub(super) enum Contour {
    Ball(f32),
    /// Half of each side.
    Box(Vec3),
    Capsule(Vec3, Vec3, f32),
    Segment(Vec3, Vec3),
    Triangle([Vec3; 3]),
    Mesh {
        points: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
        flags: u16,
    },
    Polyline {
        points: Vec<Vec3>,
        segments: Vec<[u32; 2]>,
    },
    HalfSpace(Vec3),
    /// Column by column. `cells` has the marks of each cell, such as a hole.
    Heights {
        heights: Vec<f32>,
        rows: usize,
        scale: Vec3,
        cells: Vec<u8>,
        flags: u8,
    },
    Hull(Vec<Vec3>),
    /// Half the height, and the radius.
    Cylinder(f32, f32),
    Cone(f32, f32),
    /// The size of one, and the middle of each.
    Voxels(Vec3, Vec<Vec3>),
    /// With a border of this radius.
    Round(Box<Contour>, f32),
    Compound(Vec<(Frame, Contour)>),
}

impl Contour {
    pub fn round(self, radius: f32) -> Self {
        Self::Round(self.into(), radius)
    }
}
