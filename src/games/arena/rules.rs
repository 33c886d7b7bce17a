//! The arena's systems.

use super::{Crate, Health, Options, REACH, Weapon, combat};
use crate::{
    kit::npc::{Fill, Fitness, Npcs, Takeover},
    prelude::*,
    rapier::prelude::{Collider, Damping, RigidBody, Velocity},
};

const FULL_HEALTH: Health = Health(100);
const COVER: Form = Form::Box(Vec3::new(2.0, 2.0, 2.0));
const COVER_REBUILT_EVERY: Duration = Duration::from_secs(30);
/// Whatever falls below this has left the map.
const ABYSS: f32 = -30.0;

pub(super) fn rules(app: &mut App) {
    let Options { map, fill, .. } = app.world().resource::<Options>().clone();
    let load = move |mut timers: ResMut<Timers>, mut commands: Commands| {
        commands.load_map(&map);
        timers.every("cover", COVER_REBUILT_EVERY);
    };
    app.add_plugins((
        Physics3d,
        Npcs,
        super::footage::plugin,
        super::matches::plugin,
        super::agents::plugin,
    ))
    .insert_resource(Fill {
        takeover: Takeover::AtOnce,
        give_back: true,
        ..Fill::new("fighter", fill.into())
    })
    .add_systems(Startup, (load, spawn_crates, build_cover).chain())
    .add_observer(|_: On<TimerFired>, mut commands: Commands| {
        commands.run_system_cached(build_cover)
    })
    .add_observer(spawn_fighter)
    .add_observer(combat::shoot)
    .validate(paint)
    .add_systems(
        Tick,
        (combat::fly_rockets, break_cover, respawn, rate_fitness).chain().in_set(Stage::Resolve),
    );
}

/// Where nothing stands, not even older cover.
fn build_cover(map: Res<LoadedMap>, rewind: Rewind, mut commands: Commands) {
    for at in map.spawn_points("cover") {
        if rewind
            .now(None)
            .overlap(&COVER, at, Filter::default())
            .iter()
            .all(|hit| hit.entity.is_none())
        {
            commands.spawn((Obstacle(COVER), Health(250), Transform::from_translation(at)));
        }
    }
}

fn break_cover(
    cover: Query<(Entity, &Health), (With<Obstacle>, Changed<Health>)>,
    mut counters: ResMut<Counters>,
    mut commands: Commands,
) {
    for (broken, _) in cover.iter().filter(|(_, health)| health.0 == 0) {
        counters.add("broken_cover", 1);
        commands.entity(broken).despawn();
    }
}

/// A joiner takes over the healthiest bot.
fn rate_fitness(mut fighters: Query<(&Health, &mut Fitness), Changed<Health>>) {
    fighters.iter_mut().for_each(|(health, mut fitness)| fitness.0 = health.0.into());
}

fn spawn_crates(map: Res<LoadedMap>, mut commands: Commands) {
    for at in map.spawn_points("crate") {
        let body = (
            RigidBody::Dynamic,
            Collider::cuboid(0.5, 0.5, 0.5),
            Damping { linear_damping: 0.5, angular_damping: 0.5 },
        );
        commands.spawn((
            Replicated,
            Hitbox::new("crate"),
            Transfer::Free,
            Crate::default(),
            Transform::from_translation(at),
            body,
        ));
    }
}

fn spawn_point(map: &LoadedMap, rng: &mut RoomRng) -> Transform {
    // Scattered a little, so that two who arrive at once do not stand inside each other.
    let scatter = Vec3::new(rng.random_range(-1.0..1.0), 0.0, rng.random_range(-1.0..1.0));
    Transform::from_translation(
        map.spawn_points("player").choose(&mut **rng).unwrap_or_default() + scatter,
    )
}

fn spawn_fighter(
    joined: On<Joined>,
    map: Res<LoadedMap>,
    mut rng: ResMut<RoomRng>,
    mut commands: Commands,
) {
    // The collider only pushes crates. Shots meet the hitbox.
    let body =
        (RigidBody::KinematicPositionBased, Collider::capsule_y(0.5, 0.4), Hitbox::new("fighter"));
    let state = (Mover::default(), Weapon::default(), FULL_HEALTH, Fitness(0.0));
    commands.spawn((BodyOf(joined.player), spawn_point(&map, &mut rng), body, state));
}

fn paint(
    In(write): In<Write<Crate>>,
    bodies: Query<&Body>,
    places: Query<&Transform>,
) -> Verdict<Crate> {
    let both = bodies
        .get(write.player)
        .ok()
        .and_then(|body| places.get_many([body.entity(), write.entity]).ok());
    match write.value.hue {
        _ if both
            .is_none_or(|[body, target]| body.translation.distance(target.translation) > REACH) =>
        {
            Verdict::Refuse("the crate is out of reach".into())
        }
        0..360 => Verdict::Accept,
        hue => Verdict::Amend(Crate { hue: hue % 360 }),
    }
}

fn respawn(
    mut bodies: Query<(Entity, &mut Transform, Option<&mut Health>), With<RigidBody>>,
    map: Res<LoadedMap>,
    mut rng: ResMut<RoomRng>,
    mut commands: Commands,
) {
    for (entity, mut transform, health) in &mut bodies {
        if transform.translation.y < ABYSS || health.as_ref().is_some_and(|health| health.0 == 0) {
            *transform = spawn_point(&map, &mut rng);
            health.into_iter().for_each(|mut health| *health = FULL_HEALTH);
            commands.entity(entity).insert((Teleported, Velocity::zero()));
        }
    }
}
