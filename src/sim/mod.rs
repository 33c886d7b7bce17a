//! Simulation that rooms and clients share: queries, movement and routes.
//!
//! All of it works on `Vec3` and [`Pose`](crate::protocol::Pose) in 2D as in 3D. Only `engine` knows rapier,
//! and is compiled once for each.

// A client uses only part of what a room does.
#![cfg_attr(not(feature = "server"), expect(dead_code))]

#[cfg(feature = "server")]
pub(crate) mod bake;
mod boxes;
pub(crate) mod colliders;
#[cfg(feature = "physics2d")]
pub(crate) mod flat;
pub(crate) mod models;
pub(crate) mod movement;
mod mover;
mod routes;
mod scene;
pub(crate) mod shape;
#[cfg(feature = "physics3d")]
pub(crate) mod solid;
mod step;
pub(crate) mod terrain;

pub use colliders::Id;
pub use movement::Movement;
pub use mover::{Character, Mover};
#[cfg(feature = "server")]
pub(crate) use scene::Eligible;
pub use scene::{Filter, Hit, Moment, Scene};
pub(crate) use step::Output;
pub use step::{Effect, Launched, Step};
