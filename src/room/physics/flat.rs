//! Physics in 2D.

#[path = "engine.rs"]
#[cfg_attr(feature = "physics3d", allow(clippy::duplicate_mod, reason = "once for each rapier"))]
mod engine;

use bevy_app::{App, Plugin};
use bevy_math::Vec3;
use bevy_rapier2d as bevy_rapier;
pub(super) use engine::is_dynamic;

use crate::{
    protocol::Space,
    sim::flat::{lift, raw},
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
