//! What the room and each client both run for a fighter.

use super::EYE;
use crate::prelude::*;

const WALK_SPEED: f32 = 5.0;
const ROCKET_SPEED: f32 = 20.0;

/// What a player holds down and where they look.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Controls {
    /// Along x and z, each -127 to 127.
    pub walk: [i8; 2],
    /// The point that the player faces.
    pub aim: Option<Vec3>,
}

/// What a player presses.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Action {
    /// From the ground.
    Jump,
    /// At a point, if the weapon is ready.
    Fire(Gun, Vec3),
}

/// What a fighter can fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gun {
    /// One ray.
    Rifle,
    /// A cone of rays.
    Shotgun,
    /// A [`Rocket`].
    Launcher,
}

/// A fighter's weapon. Its own client predicts it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weapon {
    /// Seconds until it can fire again.
    pub reloading: f32,
    /// How often it has fired.
    pub shots: u32,
}

/// The effect of firing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    /// Counts a body's shots from 1.
    pub number: u32,
    /// With what.
    pub gun: Gun,
    /// From where, and which way.
    pub ray: Ray3d,
}

/// It flies straight, and bursts on what it meets.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rocket;

pub(super) fn walk(step: &mut Step, controls: &Controls, mover: &mut Mover) {
    let way = (Vec2::from(controls.walk.map(f32::from)) / 127.0).clamp_length_max(1.0) * WALK_SPEED;
    let jump = matches!(step.pulse(), Some(Action::Jump));
    mover.walk(step, &Character::PERSON, Vec3::new(way.x, 0.0, way.y), jump);
    if let Some(facing) = controls.aim.map(|aim| aim - step.pose.position) {
        step.pose.rotation = Quat::from_rotation_y(f32::atan2(-facing.x, -facing.z));
    }
}

pub(super) fn fire(step: &mut Step, _: &Controls, weapon: &mut Weapon) {
    weapon.reloading = (weapon.reloading - step.delta_secs()).max(0.0);
    let (Some(Action::Fire(gun, aim)), 0.0) = (step.pulse(), weapon.reloading) else { return };
    let eye = step.pose.position + EYE;
    let Ok(direction) = Dir3::new(aim - eye) else { return };
    *weapon = Weapon {
        reloading: if gun == Gun::Rifle { 0.4 } else { 1.0 },
        shots: weapon.shots.wrapping_add(1),
    };
    step.effect(Shot { number: weapon.shots, gun, ray: Ray3d::new(eye, direction) });
    if gun == Gun::Launcher {
        step.launch(Rocket, eye, direction * ROCKET_SPEED);
    }
}
