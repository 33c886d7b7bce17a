//! The pile, shots and tumble workloads: `cargo bench --bench physics -- [pile|shots|tumble]`.
//! It prints the tables of docs/performance.md.

#[path = "support/median.rs"]
mod median;

use std::{hint::black_box, time::Instant};

use bevy_ecs::system::RunSystemOnce;
use heronry::{
    prelude::*,
    rapier::prelude::*,
    testing::{ClientId, Harness},
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Dice};

use median::median;

fn room(
    settings: impl FnOnce(&mut Settings),
    rules: impl Fn(&mut App) + Send + Sync + 'static,
) -> (Harness, ClientId) {
    let game =
        Game::new("bench", |_| {}, move |app| rules(app.add_plugins(Physics3d))).settings(settings);
    let mut harness = Harness::new(&game, 1).expect("the game is sound");
    let viewer = harness.connect(LinkConditions::default());
    (harness, viewer)
}

fn point(dice: &mut Dice) -> Vec3 {
    Vec3::from([(); 3].map(|()| dice.random_range(-1.0..1.0)))
}

/// Boxes fall from a loose stack, tumble, and are kept awake.
fn heap(world: &mut World, count: usize, more: impl Bundle + Clone) {
    let (mut dice, side) = (Dice::seed_from_u64(1), (count as f32 / 10.0).sqrt().round() as usize);
    world.spawn((Collider::cuboid(200.0, 0.5, 200.0), Transform::from_xyz(0.0, -0.5, 0.0)));
    for index in 0..count {
        let cell = Vec3::new(
            (index % side) as f32,
            (index / side / side) as f32 + 0.5,
            (index / side % side) as f32,
        );
        let at = Transform::from_translation(cell * 1.5 + point(&mut dice) * 0.2);
        world.spawn((
            RigidBody::Dynamic,
            Collider::cuboid(0.5, 0.5, 0.5),
            Sleeping::disabled(),
            at,
            more.clone(),
        ));
    }
}

fn pile() {
    const TICKS: usize = 300;
    println!("\n| Awake boxes | Room tick, ms | Bare rapier, ms | Ratio |\n|---|--:|--:|--:|");
    for count in [100, 1_000] {
        let (mut harness, viewer) = room(|settings| settings.tick_rate = 60, |_| {});
        (1..16).for_each(|_| _ = harness.connect(LinkConditions::default()));
        heap(harness.world(viewer), count, (Replicated, Rewindable));
        let mut bare = App::new();
        bare.init_resource::<Time>()
            .insert_resource(TimestepMode::Fixed { dt: 1.0 / 60.0, substeps: 1 })
            .add_plugins(RapierPhysicsPlugin::<NoUserData>::default());
        bare.finish();
        heap(bare.world_mut(), count, ());
        let mut step_both = |_| {
            harness.tick();
            let started = Instant::now();
            bare.update();
            (harness.tick_time(), started.elapsed())
        };
        let (ours, theirs) = (0..TICKS).map(&mut step_both).unzip();
        let (ours, theirs) = (median(ours) * 1e3, median(theirs) * 1e3);
        println!("| {count} | {ours:.2} | {theirs:.2} | {:.2}× |", ours / theirs);
    }
}

#[derive(Component)]
struct Heading(Vec3);

fn shots() {
    const RAYS: usize = 500;
    println!(
        "\n| Moving capsules | Rewound ray, µs | Live rapier ray, µs | Ratio | Rays that hit | History, µs a tick |\n|---|--:|--:|--:|--:|--:|"
    );
    for count in [200, 2_000] {
        // One for each 25 m².
        let half = (count as f32 * 25.0).sqrt() / 2.0;
        let run = move |mut runners: Query<(&mut Heading, &mut Transform)>, time: Res<Time>| {
            for (mut heading, mut transform) in &mut runners {
                transform.translation += heading.0 * time.delta_secs();
                heading.0 = Vec3::select(
                    transform.translation.abs().cmpgt(Vec3::splat(half)),
                    -heading.0,
                    heading.0,
                );
            }
        };
        let (mut harness, viewer) =
            room(|settings| settings.tick_rate = 60, move |app| _ = app.add_systems(Tick, run));
        let mut dice = Dice::seed_from_u64(2);
        for _ in 0..count {
            let (at, heading) = (
                Transform::from_translation(point(&mut dice).with_y(0.0) * half),
                Heading(point(&mut dice).with_y(0.0).normalize() * 6.0),
            );
            harness.world(viewer).spawn((
                Rewindable,
                RigidBody::KinematicPositionBased,
                Collider::capsule_y(0.5, 0.4),
                at,
                heading,
            ));
        }
        harness.run(Duration::from_secs(1));
        let (mut ours, mut theirs, mut hits) = (Vec::new(), Vec::new(), 0);
        for _ in 0..100 {
            harness.tick();
            let mut shot = |_| {
                (
                    Ray3d::new(
                        point(&mut dice) * Vec3::new(half, 0.5, half),
                        Dir3::new(point(&mut dice).with_y(0.0)).unwrap_or(Dir3::X),
                    ),
                    dice.random_range(0.0..25.0),
                )
            };
            let rays: Vec<(Ray3d, f64)> = (0..RAYS).map(&mut shot).collect();
            let cast = move |rewind: Rewind, rapier: ReadRapierContext, info: Res<RoomInfo>| {
                let rapier = rapier.single().expect("there is one");
                let rewound = |ray, back: f64| {
                    rewind.at(info.tick() as f64 - back, None).ray(ray, 100.0, Filter::default())
                };
                let live = |ray: Ray3d| {
                    rapier.cast_ray_and_get_normal(
                        ray.origin,
                        *ray.direction,
                        100.0,
                        true,
                        QueryFilter::new(),
                    )
                };
                let started = Instant::now();
                let hits = rays
                    .iter()
                    .filter(|(ray, back)| black_box(rewound(*ray, *back)).is_some())
                    .count();
                let between = Instant::now();
                rays.iter().for_each(|(ray, _)| _ = black_box(live(*ray)));
                let times = (between - started, between.elapsed());
                let differing = rays
                    .iter()
                    .filter(|(ray, _)| {
                        rewound(*ray, 0.0).and_then(|hit| hit.entity)
                            != live(*ray).map(|(entity, _)| entity)
                    })
                    .count();
                assert!(
                    differing <= RAYS / 100,
                    "in the present tick both hit the same, ties aside"
                );
                (times, hits)
            };
            let ((rewound, live), hit) =
                harness.world(viewer).run_system_once(cast).expect("the room has physics");
            ours.push(rewound);
            theirs.push(live);
            hits += hit;
        }
        let [ours, theirs] = [ours, theirs].map(|times| median(times) * 1e6 / RAYS as f64);
        let history = harness.timings(viewer).stages()[Stage::History as usize].p50_ms * 1e3;
        println!(
            "| {count} | {ours:.2} | {theirs:.2} | {:.2}× | {}% | {history:.0} |",
            ours / theirs,
            hits / RAYS
        );
    }
}

#[derive(Component)]
struct Cruise(f32);

/// A box with unequal sides wobbles as it spins, and a cube does not.
fn tumble() {
    [false, true].into_iter().for_each(tumble_with);
}

fn tumble_with(are_cubes: bool) {
    const RADIUS: f32 = 40.0;
    const SECONDS: u64 = 60;
    let fly = |mut boxes: Query<(&Cruise, &Transform, &mut Velocity)>, time: Res<Time>| {
        for (cruise, transform, mut velocity) in &mut boxes {
            let (outward, (way, speed)) =
                (transform.translation.normalize_or_zero(), velocity.linear.normalize_and_length());
            let is_leaving = transform.translation.length() > RADIUS && way.dot(outward) > 0.0;
            let speed = speed + (cruise.0 - speed).clamp(-time.delta_secs(), time.delta_secs());
            *velocity = Velocity {
                linear: if is_leaving { way.reflect(outward) } else { way } * speed,
                angular: velocity.angular.clamp_length_max(2.0),
            };
        }
    };
    // As with position, 2.5 steps: a quaternion's part moves by half the angle.
    let angle_tolerance = (2.5 * 0.001 * 2.0_f32).to_degrees();
    let (mut harness, viewer) = room(
        |settings| (settings.tick_rate, settings.angle_tolerance) = (30, angle_tolerance),
        move |app| _ = app.add_systems(Tick, fly),
    );
    let mut dice = Dice::seed_from_u64(3);
    let mut spawn = |_| {
        let at = std::iter::repeat_with(|| point(&mut dice))
            .find(|point| point.length() < 1.0)
            .unwrap_or_default()
            * RADIUS;
        let (half, cruise) = (point(&mut dice) * 0.5 + 1.0, dice.random_range(2.0..8.0));
        let half = if are_cubes { Vec3::splat(half.x) } else { half };
        let velocity = Velocity {
            linear: point(&mut dice).normalize() * cruise,
            angular: point(&mut dice).normalize() * dice.random_range(0.0..2.0),
        };
        let body = (
            RigidBody::Dynamic,
            Collider::cuboid(half.x, half.y, half.z),
            GravityScale(0.0),
            Restitution::coefficient(1.0),
            velocity,
        );
        let entity = harness.world(viewer).spawn((
            Replicated,
            Cruise(cruise),
            Transform::from_translation(at),
            body,
        ));
        (entity.id(), *entity.get::<NetId>().expect("it is replicated"))
    };
    let boxes: Vec<_> = (0..250).map(&mut spawn).collect();
    harness.run(Duration::from_secs(20));
    let (before, mut metres, mut degrees) =
        (harness.client(viewer).traffic().payload_bytes, 0.0_f32, 0.0_f32);
    for _ in 0..SECONDS * 30 {
        harness.tick();
        for (entity, id) in &boxes {
            let truth = *harness.world(viewer).get::<Transform>(*entity).expect("it has one");
            let known = harness
                .client(viewer)
                .entity(*id)
                .and_then(|seen| seen.newest_pose())
                .expect("all are in view");
            metres = metres.max(known.position.distance(truth.translation));
            degrees = degrees.max(
                2.0 * (known.rotation * truth.rotation.conjugate())
                    .xyz()
                    .length()
                    .asin()
                    .to_degrees(),
            );
        }
    }
    let bytes = (harness.client(viewer).traffic().payload_bytes - before) / SECONDS;
    let name = if are_cubes { "cubes" } else { "boxes" };
    println!("\nTumbling {name}: {bytes} B/s, at most {metres:.3} m and {degrees:.2}° off");
}

fn main() {
    let wanted = std::env::args().nth(1).filter(|word| !word.starts_with('-'));
    for (name, workload) in [("pile", pile as fn()), ("shots", shots), ("tumble", tumble)] {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            workload();
        }
    }
}
