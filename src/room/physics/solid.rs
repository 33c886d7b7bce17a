//! Physics in 3D.

#[path = "engine.rs"]
mod engine;

use bevy_app::{App, Plugin};
use bevy_math::Vec3;
use bevy_rapier3d as bevy_rapier;
pub(super) use engine::is_dynamic;

use crate::{
    protocol::Space,
    sim::solid::{lift, raw},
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
