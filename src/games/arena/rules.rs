//! The arena's systems.

use super::{Controls, Crate, EYE, Health, Options, RANGE, REACH, Record};
use crate::{
    prelude::*,
    rapier::prelude::{Collider, Damping, Friction, LockedAxes, RigidBody, Velocity},
};

const WALK_SPEED: f32 = 5.0;
const RELOAD: Duration = Duration::from_millis(400);
const CLIP_LENGTH: Duration = Duration::from_secs(5);
const FULL_HEALTH: Health = Health(100);
/// Whatever falls below this has left the map.
const ABYSS: f32 = -30.0;

#[derive(Component, Default)]
struct Weapon {
    ready_at: Duration,
}

pub(super) fn rules(app: &mut App) {
    let map = app.world().resource::<Options>().map.clone();
    app.add_plugins(Physics3d)
        .add_systems(
            Startup,
            (move |mut commands: Commands| commands.load_map(&map), spawn_crates).chain(),
        )
        .add_observer(spawn_fighter)
        .validate(paint)
        .add_systems(Tick, walk)
        .add_systems(Tick, (shoot, respawn).chain().in_set(Stage::Resolve));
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
            Rewindable,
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
    let body = (
        RigidBody::Dynamic,
        Collider::capsule_y(0.5, 0.4),
        LockedAxes::ROTATION_LOCKED,
        Friction::coefficient(0.0),
        Velocity::zero(),
    );
    commands.spawn((
        BodyOf(joined.player),
        Rewindable,
        FULL_HEALTH,
        Weapon::default(),
        spawn_point(&map, &mut rng),
        body,
    ));
    commands.entity(joined.player).insert(Record::default());
}

fn walk(mut fighters: Query<(&Input<Controls>, &mut Velocity, &mut Transform)>) {
    for (controls, mut velocity, mut transform) in &mut fighters {
        let walk =
            (Vec2::from(controls.walk.map(f32::from)) / 127.0).clamp_length_max(1.0) * WALK_SPEED;
        velocity.linear = Vec3::new(walk.x, velocity.linear.y, walk.y);
        if let Some(Ok(facing)) =
            controls.aim.map(|aim| Dir3::new((aim - transform.translation).with_y(0.0)))
        {
            transform.look_to(facing, Dir3::Y);
        }
    }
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

fn shoot(
    mut shooters: Query<(Entity, &BodyOf, &Input<Controls>, &Transform, &mut Weapon)>,
    (mut targets, mut records): (Query<&mut Health>, Query<&mut Record>),
    (options, time, rewind): (Res<Options>, Res<Time>, Rewind),
    (mut counters, mut clips): (ResMut<Counters>, Clips),
) -> Result {
    for (shooter, player, controls, transform, mut weapon) in &mut shooters {
        let eye = transform.translation + EYE;
        let Some(Ok(aim)) = controls.aim.map(|aim| Dir3::new(aim - eye)) else { continue };
        if !controls.fire || time.elapsed() < weapon.ready_at || targets.get(shooter)?.0 == 0 {
            continue;
        }
        weapon.ready_at = time.elapsed() + RELOAD;
        let mut record = records.get_mut(player.0)?;
        record.shots += 1;
        counters.add("shots", 1);

        let hit =
            rewind.cast_ray(rewind.seen_by(controls), Ray3d::new(eye, aim), RANGE, &[shooter]);
        let Some(mut health) =
            hit.and_then(|hit| targets.get_mut(hit.entity).ok()).filter(|health| health.0 > 0)
        else {
            continue;
        };
        health.0 = health.0.saturating_sub(options.damage);
        record.hits += 1;
        counters.add("hits", 1);
        if health.0 == 0 {
            record.kills += 1;
            counters.add("kills", 1);
            // In a burst of kills some go without a clip of their own.
            clips.save(CLIP_LENGTH).ok();
        }
    }
    Ok(())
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
