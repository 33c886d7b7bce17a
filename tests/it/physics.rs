use heronry::rapier::prelude::*;

use crate::common::*;

const ROOM: &str = "solid = [{ shape.box = [40, 1, 40], at = [0, -0.5, 0] }, { shape.box = [2, 4, 1], at = [-10, 2, 5] }]";

fn range(tick_rate: u32) -> Game {
    let rules = |app: &mut App| {
        app.add_plugins(Physics3d)
            .add_systems(Startup, |mut commands: Commands| commands.load_map("range"));
    };
    Game::new("range", |declared| protocol(declared.map("range.toml", ROOM)), rules)
        .settings(|settings| settings.tick_rate = tick_rate)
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
            harness.client(ada).entity(id).unwrap().newest_pose().unwrap().position.y
        };
        assert!((height_after(seconds(1)) - 5.1).abs() < 0.2);
        assert!((height_after(seconds(4)) - 0.5).abs() < 0.05);
    }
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
fn a_2d_room_steps_its_own_rapier_and_needs_its_space() {
    use heronry::rapier2d::prelude::{Collider, RigidBody};
    let game = Game::new(
        "flat",
        |protocol| _ = protocol.map("range.toml", ROOM),
        |app| _ = app.add_plugins(Physics2d),
    );
    assert_refused(game.clone(), &["Physics2d", "space"]);
    let (mut harness, [ada]) = start(
        &game.settings(|settings| (settings.space, settings.substeps) = (Space::TwoD, 4)),
        [perfect()],
    );
    harness.world(ada).commands().load_map("range");
    let (_, id) = harness
        .spawn(ada, (RigidBody::Dynamic, Collider::ball(0.5), Transform::from_xyz(0.0, 10.0, 0.0)));
    harness.run(seconds(5));
    assert!(
        (harness.client(ada).entity(id).unwrap().newest_pose().unwrap().position.y - 0.5).abs()
            < 0.05
    );
}
