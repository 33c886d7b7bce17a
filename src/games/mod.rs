//! The games that the `heronry` binary serves. They use the public API only, so each can be copied
//! as a start.

#[cfg(feature = "physics3d")]
pub mod arena;
pub mod crowd;
pub mod homestead;
pub mod tabletop;
