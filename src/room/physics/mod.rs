//! `Stage::Physics`: one fixed rapier step, with numbers that would break it kept out.

#[cfg(any(feature = "physics2d", feature = "physics3d"))]
mod contour;
#[cfg(feature = "physics2d")]
mod flat;
#[cfg(feature = "physics3d")]
mod solid;

use bevy_ecs::prelude::*;

#[cfg(feature = "physics2d")]
pub use flat::Physics2d;
#[cfg(feature = "physics3d")]
pub use solid::Physics3d;

/// Whether rapier moves the entity, so that nothing else may.
pub(super) fn is_dynamic(_entity: EntityRef) -> bool {
    let checks: &[bool] = &[
        #[cfg(feature = "physics2d")]
        flat::is_dynamic(_entity),
        #[cfg(feature = "physics3d")]
        solid::is_dynamic(_entity),
    ];
    checks.contains(&true)
}
