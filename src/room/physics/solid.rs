//! Physics in 3D.

#[path = "contacts.rs"]
mod contacts;
#[path = "controller.rs"]
mod controller;
#[path = "engine.rs"]
mod engine;
#[path = "saving.rs"]
mod saving;

use bevy_app::{App, Plugin};
use bevy_math::{Quat, Vec3};
use bevy_rapier3d::{
    self as bevy_rapier,
    dynamics::{MassProperties, PrismaticJoint, RevoluteJoint, SphericalJoint, TypedJoint},
    rapier::{
        math::Pose,
        parry::{
            shape::{
                Cone, ConvexPolyhedron, Cylinder, HeightField, HeightFieldCellStatus,
                HeightFieldFlags, SharedShape, TypedShape,
            },
            utils::Array2,
        },
    },
};
pub(super) use engine::is_dynamic;

use self::saving::rounded;
use super::contour::{Contour, Frame};
use crate::{
    protocol::Space,
    sim::solid::{lift, project, raw},
};

/// Gives a room 3D physics and `Rewind`. Use bevy_rapier3d's ordinary components, each with a
/// `Transform`; read contacts in `Stage::Resolve`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Physics3d;

impl Plugin for Physics3d {
    fn build(&self, app: &mut App) {
        engine::build(app, Space::ThreeD, "3d");
    }
}

fn lift_spin(spin: Vec3) -> Vec3 {
    spin
}

fn project_spin(spin: Vec3) -> Vec3 {
    spin
}

fn to_frame(pose: &Pose) -> Frame {
    (pose.translation, pose.rotation.to_array())
}

fn from_frame((position, rotation): Frame) -> Pose {
    Pose::from_parts(position, Quat::from_array(rotation))
}

fn store_mass(mass: &MassProperties) -> (Frame, f32, Vec3) {
    (
        (mass.local_center_of_mass, mass.principal_inertia_local_frame.to_array()),
        mass.mass,
        mass.principal_inertia,
    )
}

fn load_mass(((centre, frame), mass, principal_inertia): (Frame, f32, Vec3)) -> MassProperties {
    MassProperties {
        local_center_of_mass: centre,
        mass,
        principal_inertia_local_frame: Quat::from_array(frame),
        principal_inertia,
    }
}

/// The shapes that differ between 2D and 3D.
fn store_own(shape: TypedShape) -> Option<Contour> {
    // Sorted, so that a hull is stored alike after it has been built again.
    let hull = |points: &[Vec3]| {
        let mut points = points.to_vec();
        points.sort_by_key(|point| point.to_array().map(f32::to_bits));
        Contour::Hull(points)
    };
    Some(match shape {
        TypedShape::ConvexPolyhedron(solid) => hull(solid.points()),
        TypedShape::RoundConvexPolyhedron(round) => {
            hull(round.inner_shape.points()).round(round.border_radius)
        }
        TypedShape::Cylinder(cylinder) => Contour::Cylinder(cylinder.half_height, cylinder.radius),
        TypedShape::RoundCylinder(round) => {
            store_own(TypedShape::Cylinder(&round.inner_shape))?.round(round.border_radius)
        }
        TypedShape::Cone(cone) => Contour::Cone(cone.half_height, cone.radius),
        TypedShape::RoundCone(round) => {
            store_own(TypedShape::Cone(&round.inner_shape))?.round(round.border_radius)
        }
        TypedShape::HeightField(field) => Contour::Heights {
            heights: field.heights().data().to_vec(),
            rows: field.heights().nrows(),
            scale: field.scale(),
            cells: field.cells_statuses().data().iter().map(|status| status.bits()).collect(),
            flags: field.flags().bits(),
        },
        _ => return None,
    })
}

fn load_own(contour: Contour, border: Option<f32>) -> Option<SharedShape> {
    Some(match contour {
        Contour::Hull(points) => rounded(ConvexPolyhedron::from_convex_hull(&points)?, border),
        Contour::Cylinder(half_height, radius) => {
            rounded(Cylinder::new(half_height, radius), border)
        }
        Contour::Cone(half_height, radius) => rounded(Cone::new(half_height, radius), border),
        Contour::Heights { heights, rows, scale, cells, flags } => {
            let heights = Array2::new(rows, heights.len().checked_div(rows)?, heights);
            let mut field =
                HeightField::with_flags(heights, scale, HeightFieldFlags::from_bits_retain(flags));
            field
                .cells_statuses_mut()
                .data_mut()
                .iter_mut()
                .zip(cells)
                .for_each(|(status, bits)| *status = HeightFieldCellStatus::from_bits_retain(bits));
            SharedShape::new(field)
        }
        _ => return None,
    })
}

fn own_joints() -> [TypedJoint; 3] {
    [
        RevoluteJoint::new(Vec3::X).into(),
        PrismaticJoint::new(Vec3::X).into(),
        SphericalJoint::new().into(),
    ]
}

fn store_turn(rotation: Quat) -> [f32; 4] {
    rotation.to_array()
}

fn load_turn(parts: [f32; 4]) -> Quat {
    Quat::from_array(parts)
}
