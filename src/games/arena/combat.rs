//! What shots and rockets do.

use bevy_ecs::system::SystemParam;

use super::{Gun, Health, Options, RANGE, Record, Rocket, Shot, ShotResult, footage::Killed};
use crate::prelude::*;

const PELLETS: u8 = 8;
/// How far a pellet strays, for each metre.
const SPREAD: f32 = 0.06;
const ROCKET: Form = Form::Ball(0.15);
const BLAST: Form = Form::Ball(2.5);

#[derive(SystemParam)]
pub(super) struct Damage<'w, 's> {
    targets: Query<'w, 's, (&'static mut Health, Has<BodyOf>)>,
    bodies: Query<'w, 's, &'static BodyOf>,
    records: Query<'w, 's, &'static mut Record>,
    options: Res<'w, Options>,
    counters: ResMut<'w, Counters>,
    commands: Commands<'w, 's>,
}

impl Damage<'_, '_> {
    /// A fighter that is down and cover that is broken absorb nothing.
    fn stands(&self, entity: Entity) -> bool {
        self.targets.get(entity).ok().is_none_or(|(health, _)| health.0 > 0)
    }

    /// Takes so many quarters of a rifle shot's damage, and notes what that did to a fighter.
    fn deal(&mut self, by: Entity, hit: Hit<Entity>, quarters: u16, result: &mut ShotResult) {
        let Some((mut health, is_fighter)) =
            hit.entity.and_then(|entity| self.targets.get_mut(entity).ok())
        else {
            return;
        };
        let was_standing = health.0 > 0;
        let is_head = hit.part == Some("head");
        let amount =
            (u16::from(self.options.damage) * quarters * if is_head { 2 } else { 1 }).div_ceil(4);
        health.0 = u16::from(health.0).saturating_sub(amount) as u8;
        result.is_hit |= is_fighter;
        result.is_kill |= is_fighter && health.0 == 0;
        if let Some(victim) = hit.entity.filter(|_| is_fighter && was_standing && health.0 == 0) {
            self.commands.trigger(Killed { by, victim });
        }
        self.counters.add("head_shots", is_head.into());
    }

    fn credit(&mut self, body: Entity, shots: u32, result: ShotResult) {
        let (hits, kills) = (u32::from(result.is_hit), u32::from(result.is_kill));
        [("shots", shots), ("hits", hits), ("kills", kills)]
            .into_iter()
            .for_each(|(name, count)| self.counters.add(name, count.into()));
        if let Ok(mut record) =
            self.bodies.get(body).and_then(|player| self.records.get_mut(player.0))
        {
            *record = Record {
                shots: record.shots + shots,
                hits: record.hits + hits,
                kills: record.kills + kills,
            };
        }
    }
}

pub(super) fn shoot(
    shot: On<Effect<Shot>>,
    rewind: Rewind,
    mut damage: Damage,
    mut commands: Commands,
) {
    let Effect { body, view_tick, value: Shot { number, gun, ray } } = *shot;
    let (scene, (right, up)) =
        (rewind.seen_by(body, view_tick), ray.direction.any_orthonormal_pair());
    let (rays, spread, quarters) = match gun {
        _ if !damage.stands(body) => (0, 0.0, 0),
        Gun::Rifle => (1, 0.0, 4),
        Gun::Shotgun => (PELLETS, SPREAD, 2),
        Gun::Launcher => (0, 0.0, 0),
    };
    let mut result = ShotResult { number, is_hit: false, is_kill: false };
    for pellet in (0..rays).map(f32::from) {
        // A sunflower's pattern covers the cone evenly.
        let aside = Vec2::from_angle(pellet * 2.4) * spread * (pellet / f32::from(PELLETS)).sqrt();
        let direction =
            Dir3::new(*ray.direction + right * aside.x + up * aside.y).unwrap_or(ray.direction);
        let hit = scene.ray(
            Ray3d::new(ray.origin, direction),
            RANGE,
            Filter::default().matching(&|entity| damage.stands(entity)),
        );
        hit.into_iter().for_each(|hit| damage.deal(body, hit, quarters, &mut result));
    }
    damage.credit(body, 1, result);
    damage
        .bodies
        .get(body)
        .into_iter()
        .for_each(|player| commands.send(To::Player(player.0), result));
}

pub(super) fn fly_rockets(
    mut rockets: Query<(Entity, &Launched, &mut Transform), With<Rocket>>,
    (rewind, time): (Rewind, Res<Time>),
    mut damage: Damage,
    mut commands: Commands,
) {
    for (rocket, launched, mut transform) in &mut rockets {
        let Ok((direction, range)) = Dir3::new_and_length(launched.velocity * time.delta_secs())
        else {
            continue;
        };
        let (scene, filter) = (rewind.now(Some(launched.by)), Filter::default().parts("blast"));
        let hit = scene.sweep(&ROCKET, transform.translation, direction, range, filter);
        transform.translation += direction * hit.map_or(range, |hit| hit.distance);
        if hit.is_none() && transform.translation.length() < RANGE {
            continue;
        }
        let mut result = ShotResult { number: 0, is_hit: false, is_kill: false };
        let struck = scene.overlap(
            &BLAST,
            transform.translation,
            Filter::default().parts("blast").matching(&|entity| damage.stands(entity)),
        );
        struck.into_iter().for_each(|hit| damage.deal(launched.by, hit, 8, &mut result));
        damage.credit(launched.by, 0, result);
        commands.entity(rocket).despawn();
    }
}
