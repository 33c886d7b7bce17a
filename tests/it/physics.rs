use bevy_ecs::system::RunSystemOnce;
use heronry::{games::arena, rapier::prelude::*};

use crate::common::*;

const ROOM: &str = "solid = [{ shape.box = [40, 1, 40], at = [0, -0.5, 0] }, { shape.box = [2, 4, 1], at = [-10, 2, 5] }]";

/// A `Dial` moves its entity that far along x in a tick.
fn range(tick_rate: u32) -> Game {
    let rules = |app: &mut App| {
        app.add_plugins(Physics3d)
            .add_systems(Startup, |mut commands: Commands| commands.load_map("range"));
        app.add_systems(Tick, |mut movers: Query<(&Dial, &mut Transform)>| {
            movers.iter_mut().for_each(|(speed, mut transform)| transform.translation.x += speed.0);
        });
    };
    Game::new("range", |declared| protocol(declared.map("range.toml", ROOM)), rules)
        .settings(|settings| settings.tick_rate = tick_rate)
}

fn shoot(harness: &mut Harness, client: ClientId, x: f32, ticks_back: f64) -> Option<Entity> {
    let cast = move |rewind: Rewind, info: Res<RoomInfo>| {
        rewind.cast_ray(
            info.tick() as f64 - ticks_back,
            Ray3d::new(Vec3::new(x, 1.0, 0.0), Dir3::Z),
            50.0,
            &[],
        )
    };
    harness.world(client).run_system_once(cast).unwrap().map(|hit| hit.entity)
}

fn target(x: f32, speed: f32) -> impl Bundle {
    (
        Rewindable,
        Dial(speed),
        RigidBody::KinematicPositionBased,
        Collider::ball(0.2),
        Transform::from_xyz(x, 1.0, 10.0),
    )
}

#[test]
fn a_body_falls_at_the_same_pace_at_any_tick_rate_and_lands_on_the_map() {
    for tick_rate in [10, 120] {
        let (mut harness, [ada]) = start(&range(tick_rate), [perfect()]);
        let (_, id) = harness.spawn(
            ada,
            (RigidBody::Dynamic, Collider::ball(0.5), Transform::from_xyz(0.0, 10.0, 0.0)),
        );
        let mut height_after = |time| {
            harness.run(time);
            harness.client(ada).entity(id).unwrap().pose().unwrap().position.y
        };
        assert!((height_after(seconds(1)) - 5.1).abs() < 0.2);
        assert!((height_after(seconds(4)) - 0.5).abs() < 0.05);
    }
}

#[test]
fn a_ray_hits_where_the_target_was_at_a_fractional_tick_and_moves_nothing() {
    let (mut harness, [ada]) =
        start(&range(20).settings(|settings| settings.history_ticks = Some(240)), [perfect()]);
    let (runner, _) = harness.spawn(ada, target(0.0, 1.0));
    (0..300).for_each(|_| harness.tick());
    for back in [0.0, 1.0, 7.5, 238.25] {
        let then = 300.0 - back as f32;
        assert_eq!(
            [-0.5, 0.0, 0.5].map(|aside| shoot(&mut harness, ada, then + aside, back)),
            [None, Some(runner), None],
            "{back}"
        );
    }
    assert_eq!(shoot(&mut harness, ada, 61.0, 1e9), Some(runner), "clamped to the oldest pose");
    assert_eq!(harness.world(ada).get::<Transform>(runner).unwrap().translation.x, 300.0);
}

#[test]
fn walls_block_a_rewound_ray_and_nothing_rewinds_through_a_teleport() {
    let (mut harness, [ada]) = start(&range(20), [perfect()]);
    let [(hidden, _), (jumper, _)] = [-10.0, 0.0].map(|x| harness.spawn(ada, target(x, 0.0)));
    harness.run(seconds(1));
    assert!(shoot(&mut harness, ada, -10.0, 2.0).is_some_and(|wall| wall != hidden));

    harness.world(ada).entity_mut(jumper).insert((Transform::from_xyz(4.0, 1.0, 10.0), Teleported));
    harness.tick();
    assert_eq!(
        [(2.0, 0.5), (0.0, 1.0), (4.0, 0.0)].map(|(x, back)| shoot(&mut harness, ada, x, back)),
        [None, None, Some(jumper)]
    );
}

#[test]
fn bad_numbers_are_kept_out_of_physics_by_name() {
    for bad in [f32::NAN, 1e30] {
        let (mut harness, [ada]) = start(&range(20), [perfect()]);
        let ball = |x| (RigidBody::Dynamic, Collider::ball(0.5), Transform::from_xyz(x, 0.5, 0.0));
        let balls = [0.0, 5.0].map(|x| harness.spawn(ada, ball(x)));
        harness.run(seconds(1));
        harness.world(ada).entity_mut(balls[0].0).insert(Velocity::linear(Vec3::splat(bad)));
        harness.world(ada).entity_mut(balls[1].0).insert(Transform::from_xyz(bad, 0.0, 0.0));
        harness.run(seconds(1));
        let mut named: Vec<_> = harness.faults().iter().map(|fault| &*fault.source).collect();
        named.sort();
        assert_eq!(named, ["Transform", "Velocity"]);
        assert_eq!(
            balls.map(|(entity, _)| harness
                .world(ada)
                .get::<Transform>(entity)
                .unwrap()
                .translation
                .x
                .round()),
            [0.0, 5.0]
        );
    }
}

#[test]
fn arena_bots_on_slow_links_claim_and_paint_and_hit_far_more_with_rewind() {
    let share_of_hits = |max_rewind| {
        let game = arena::game().settings(|settings| settings.max_rewind = max_rewind);
        let mut harness = Harness::new(&game, 3).unwrap();
        for _ in 0..6 {
            let bot = harness.add(harness.join(), link(150, 0.05));
            harness.play(bot, "fighter");
        }
        harness.run(seconds(30));
        assert_eq!(harness.faults(), []);
        assert!(["kills", "transfers", "writes"].iter().all(|name| harness.count(name) > 5));
        harness.count("hits") as f64 / harness.count("shots") as f64
    };
    let (with, without) = (share_of_hits(ms(500)), share_of_hits(ms(0)));
    assert!(with > 0.6 && with > without + 0.2, "{with} with rewind, {without} without");
}
