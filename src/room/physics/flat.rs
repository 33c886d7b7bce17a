//! Physics in 2D.

#[path = "contacts.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod contacts;
#[path = "controller.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod controller;
#[path = "engine.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod engine;
#[path = "saving.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod saving;

use bevy_app::{App, Plugin};
use bevy_math::{Vec2, Vec3};
use bevy_rapier2d::{
    self as bevy_rapier,
    dynamics::{MassProperties, PrismaticJoint, RevoluteJoint, TypedJoint},
    rapier::{
        math::{Pose, Rotation},
        parry::shape::{ConvexPolygon, HeightField, SharedShape, TypedShape},
    },
};
pub(super) use engine::is_dynamic;

use self::saving::rounded;
use super::contour::{Contour, Frame};
use crate::{
    protocol::Space,
    sim::flat::{lift, project, raw},
};

/// Gives a room 2D physics and `Rewind`. Use bevy_rapier2d's ordinary components, each with a
/// `Transform`; read contacts in `Stage::Resolve`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Physics2d;

impl Plugin for Physics2d {
    fn build(&self, app: &mut App) {
        engine::build(app, Space::TwoD, "2d");
    }
}

fn lift_spin(spin: f32) -> Vec3 {
    Vec3::Z * spin
}

fn project_spin(spin: Vec3) -> f32 {
    spin.z
}

fn to_frame(pose: &Pose) -> Frame {
    (lift(pose.translation), [pose.rotation.re, pose.rotation.im, 0.0, 0.0])
}

fn from_frame((position, [re, im, ..]): Frame) -> Pose {
    Pose::from_parts(project(position), Rotation::from_cos_sin_unchecked(re, im))
}

fn store_mass(mass: &MassProperties) -> (Frame, f32, Vec3) {
    ((lift(mass.local_center_of_mass), [0.0; 4]), mass.mass, lift_spin(mass.principal_inertia))
}

fn load_mass(((centre, _), mass, inertia): (Frame, f32, Vec3)) -> MassProperties {
    MassProperties { local_center_of_mass: project(centre), mass, principal_inertia: inertia.z }
}

/// The shapes that differ between 2D and 3D.
fn store_own(shape: TypedShape) -> Option<Contour> {
    let hull = |points: &[Vec2]| Contour::Hull(points.iter().copied().map(lift).collect());
    Some(match shape {
        TypedShape::ConvexPolygon(polygon) => hull(polygon.points()),
        TypedShape::RoundConvexPolygon(round) => {
            hull(round.inner_shape.points()).round(round.border_radius)
        }
        TypedShape::HeightField(field) => Contour::Heights {
            heights: field.heights().clone(),
            rows: 1,
            scale: lift(field.scale()),
            cells: (0..field.num_cells())
                .map(|cell| field.is_segment_removed(cell).into())
                .collect(),
            flags: 0,
        },
        _ => return None,
    })
}

fn load_own(contour: Contour, border: Option<f32>) -> Option<SharedShape> {
    match contour {
        Contour::Hull(points) => Some(rounded(
            ConvexPolygon::from_convex_polyline_unmodified(
                points.into_iter().map(project).collect(),
            )?,
            border,
        )),
        Contour::Heights { heights, scale, cells, .. } => {
            let mut field = HeightField::new(heights, project(scale));
            cells
                .into_iter()
                .enumerate()
                .for_each(|(cell, mark)| field.set_segment_removed(cell, mark != 0));
            Some(SharedShape::new(field))
        }
        _ => None,
    }
}

fn own_joints() -> [TypedJoint; 2] {
    [RevoluteJoint::new().into(), PrismaticJoint::new(Vec2::X).into()]
}

fn store_turn(angle: f32) -> [f32; 4] {
    [angle, 0.0, 0.0, 0.0]
}

fn load_turn([angle, ..]: [f32; 4]) -> f32 {
    angle
}
