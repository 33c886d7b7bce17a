//! Rapier's character controller in a save. `flat` and `solid` each compile this file with their own.

use bevy_app::App;
use bevy_math::Vec3;
use serde::{Deserialize, Serialize};

use super::{
    Contour, Frame,
    bevy_rapier::prelude::*,
    lift, load_turn, project,
    saving::{load_shape, store_shape},
    store_turn,
};
use crate::room::save::{save_as, table::Keeping};

/// Whether it is relative, and how much.
type Length = (bool, f32);

#[derive(Serialize, Deserialize)]
struct Controller {
    translation: Option<Vec3>,
    shape: Option<(Contour, Frame)>,
    mass: Option<f32>,
    up: Vec3,
    offset: Length,
    slides: bool,
    /// The highest, the narrowest, and whether onto dynamic bodies.
    steps: Option<(Length, Length, bool)>,
    /// To climb, and to slide.
    slopes: [f32; 2],
    pushes: bool,
    snap: Option<Length>,
    flags: u32,
    groups: Option<[u32; 2]>,
    nudge: f32,
}

fn store_length(length: CharacterLength) -> Length {
    match length {
        CharacterLength::Relative(share) => (true, share),
        CharacterLength::Absolute(metres) => (false, metres),
    }
}

fn load_length((is_relative, amount): Length) -> CharacterLength {
    if is_relative { CharacterLength::Relative(amount) } else { CharacterLength::Absolute(amount) }
}

/// It is motion, since a game sets its translation in every tick.
pub(super) fn declare(app: &mut App) {
    let store = |own: &KinematicCharacterController, _: &_| {
        Some(Controller {
            translation: own.translation.map(lift),
            shape: own.custom_shape.as_ref().and_then(|(shape, at, turn)| {
                Some((store_shape(&shape.raw)?, (lift(*at), store_turn(*turn))))
            }),
            mass: own.custom_mass,
            up: lift(own.up),
            offset: store_length(own.offset),
            slides: own.slide,
            steps: own.autostep.map(|step| {
                (
                    store_length(step.max_height),
                    store_length(step.min_width),
                    step.include_dynamic_bodies,
                )
            }),
            slopes: [own.max_slope_climb_angle, own.min_slope_slide_angle],
            pushes: own.apply_impulse_to_dynamic_bodies,
            snap: own.snap_to_ground.map(store_length),
            flags: own.filter_flags.bits(),
            groups: own
                .filter_groups
                .map(|groups| [groups.memberships.bits(), groups.filters.bits()]),
            nudge: own.normal_nudge_factor,
        })
    };
    let load = |stored: Controller, _: &_| {
        Some(KinematicCharacterController {
            translation: stored.translation.map(project),
            custom_shape: stored.shape.and_then(|(contour, (at, turn))| {
                Some((load_shape(contour, None)?.into(), project(at), load_turn(turn)))
            }),
            custom_mass: stored.mass,
            up: project(stored.up),
            offset: load_length(stored.offset),
            slide: stored.slides,
            autostep: stored.steps.map(|(high, narrow, include_dynamic_bodies)| {
                CharacterAutostep {
                    max_height: load_length(high),
                    min_width: load_length(narrow),
                    include_dynamic_bodies,
                }
            }),
            max_slope_climb_angle: stored.slopes[0],
            min_slope_slide_angle: stored.slopes[1],
            apply_impulse_to_dynamic_bodies: stored.pushes,
            snap_to_ground: stored.snap.map(load_length),
            filter_flags: QueryFilterFlags::from_bits_retain(stored.flags),
            filter_groups: stored.groups.map(|[own, met]| {
                CollisionGroups::new(Group::from_bits_retain(own), Group::from_bits_retain(met))
            }),
            normal_nudge_factor: stored.nudge,
        })
    };
    save_as(app, Keeping::Loose, store, load);
}
