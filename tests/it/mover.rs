use crate::common::*;

/// From the start at x = 0: a step at 3, a ramp from 6 to 10, a ledge and a wall at 14. Westward, a steep slope.
pub const COURSE: &str = "solid = [
  { shape.box = [200, 1, 200], at = [0, -0.5, 0] },
  { shape.box = [2, 0.5, 4], at = [4, 0, 0] },
  { shape.hull = [[6, 0, -2], [6, 0, 2], [10, 2, -2], [10, 2, 2], [10, 0, -2], [10, 0, 2]] },
  { shape.box = [1, 10, 40], at = [14.5, 0, 0] },
  { shape.hull = [[-3, 0, -2], [-3, 0, 2], [-5, 4, -2], [-5, 4, 2], [-5, 0, -2], [-5, 0, 2]] },
]";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Walk(pub Vec3);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Press {
    Jump,
    Throw(u32),
}

pub fn walking(protocol: &mut Protocol) {
    let walk = |step: &mut Step, walk: &Walk, mover: &mut Mover| {
        mover.walk(step, &Character::PERSON, walk.0, step.pulse() == Some(Press::Jump))
    };
    protocol.predict(walk).pulse::<Press>();
}

pub fn give_bodies(app: &mut App) {
    app.add_observer(|joined: On<Joined>, mut commands: Commands| {
        _ = commands.spawn((
            BodyOf(joined.player),
            Mover::default(),
            Transform::from_xyz(0.0, 1.0, 0.0),
        ))
    });
}

/// Where the body's feet were in each tick.
fn walk(harness: &mut Harness, client: ClientId, velocity: Vec3, ticks: usize) -> Vec<Vec3> {
    harness.client_mut(client).set_input(&Walk(velocity)).unwrap();
    let tick = |_| {
        harness.tick();
        harness.position(client) - Vec3::Y * 0.9
    };
    (0..ticks).map(tick).collect()
}

fn is_near(a: f32, b: f32) -> bool {
    (a - b).abs() < 0.1
}

#[test]
fn it_takes_a_step_and_a_ramp_falls_off_a_ledge_and_stops_at_a_wall() {
    for space in SPACES {
        let (mut harness, [ada]) = start(&level(space, COURSE, walking, give_bodies), [perfect()]);
        let path = walk(&mut harness, ada, Vec3::X * 3.0, 140);
        let height_at = |x: f32| path.iter().find(|feet| feet.x >= x).unwrap().y;
        assert!(
            [(2.0, 0.0), (4.0, 0.25), (5.7, 0.0), (8.0, 1.08), (13.0, 0.0)]
                .iter()
                .all(|(x, y)| is_near(height_at(*x), *y)),
            "{path:?}"
        );
        assert!(is_near(path[139].x, 13.6) && is_near(path[15].x - path[5].x, 1.5), "{path:?}");
    }
}

#[test]
fn it_slides_along_a_wall_and_cannot_climb_or_jump_up_a_steep_slope() {
    let (mut harness, [ada]) =
        start(&level(Space::ThreeD, COURSE, walking, give_bodies), [perfect()]);
    for _ in 0..6 {
        harness.client_mut(ada).pulse(&Press::Jump).unwrap();
        assert!(walk(&mut harness, ada, Vec3::NEG_X * 3.0, 10).iter().all(|feet| feet.y < 1.6));
    }
    walk(&mut harness, ada, Vec3::Z * 5.0, 20);
    let path = walk(&mut harness, ada, Vec3::new(5.0, 0.0, 1.0), 100);
    assert!(is_near(path[99].x, 13.6) && is_near(path[99].z - path[79].z, 1.0), "{path:?}");
}

#[test]
fn it_jumps_only_from_the_ground() {
    for space in SPACES {
        let (mut harness, [ada]) = start(&level(space, COURSE, walking, give_bodies), [perfect()]);
        (0..4).for_each(|_| harness.client_mut(ada).pulse(&Press::Jump).unwrap());
        let path = walk(&mut harness, ada, Vec3::ZERO, 30);
        assert!(
            is_near(path.iter().map(|feet| feet.y).fold(0.0, f32::max), 1.24)
                && is_near(path[29].y, 0.0),
            "{path:?}"
        );
        assert!(harness.client(ada).body().unwrap().get::<Mover>().unwrap().is_grounded());
    }
}

#[test]
fn it_rides_a_moving_platform_as_its_client_predicts() {
    for space in SPACES {
        let (mut harness, [ada]) =
            start(&level(space, COURSE, walking, give_bodies), [link(150, 0.0)]);
        let (platform, _) = harness.spawn(
            ada,
            (Obstacle(Form::Box(Vec3::new(2.0, 0.2, 2.0))), Transform::from_xyz(0.0, 20.0, 0.0)),
        );
        let body = harness.body(ada);
        harness
            .world(ada)
            .entity_mut(body)
            .insert((Transform::from_xyz(0.0, 21.5, 0.0), Teleported));
        harness.run(seconds(1));
        for velocity in [Vec3::new(0.1, 0.05, 0.0), Vec3::new(-0.1, -0.05, 0.0)] {
            let before = harness.client(ada).accuracy().corrections;
            for _ in 0..60 {
                harness.world(ada).get_mut::<Transform>(platform).unwrap().translation += velocity;
                harness.tick();
            }
            let offset = harness.position(ada)
                - harness.world(ada).get::<Transform>(platform).unwrap().translation;
            assert!(is_near(offset.x, 0.0) && is_near(offset.y, 1.0), "{offset}");
            assert!(
                harness.client(ada).accuracy().corrections - before <= 2,
                "only where it turns"
            );
        }
    }
}

#[test]
fn a_door_out_of_view_reaches_the_predictor_and_costs_nothing_while_it_stands() {
    let (mut harness, [ada]) = start(
        &level(Space::ThreeD, COURSE, walking, give_bodies)
            .settings(|settings| settings.view_radius = Some(2.0)),
        [link(150, 0.0)],
    );
    let bytes_in_a_second = |harness: &mut Harness| {
        harness.run(seconds(2));
        let before = harness.client(ada).traffic().payload_bytes;
        harness.run(seconds(1));
        harness.client(ada).traffic().payload_bytes - before
    };
    let quiet = bytes_in_a_second(&mut harness);
    let (door, _) = harness.spawn(
        ada,
        (Obstacle(Form::Box(Vec3::new(40.0, 4.0, 1.0))), Transform::from_xyz(15.0, 0.0, 5.503)),
    );
    assert!(bytes_in_a_second(&mut harness) <= quiet + 5);
    assert!(is_near(walk(&mut harness, ada, Vec3::Z * 4.0, 40)[39].z, 4.6));
    assert_eq!(harness.client(ada).accuracy().corrections, 0);
    harness.world(ada).despawn(door);
    assert!(walk(&mut harness, ada, Vec3::Z * 4.0, 20)[19].z > 8.0);
    assert!(harness.client(ada).predicted_pose().unwrap().position.z > harness.position(ada).z);
}

#[test]
fn in_2d_both_hands_are_alike_on_steps_steep_slopes_and_walls() {
    const VALLEY: &str = "solid = [
      { shape.box = [200, 1, 1], at = [0, -0.5, 0] },
      { shape.box = [9, 0.5, 1], at = [6.5, 0, 0] },
      { shape.box = [9, 0.5, 1], at = [-6.5, 0, 0] },
      { shape.hull = [[4, 0, 0], [7, 6, 0], [7, 0, 0]] },
      { shape.hull = [[-4, 0, 0], [-7, 6, 0], [-7, 0, 0]] },
    ]";
    let ends = [1.0, -1.0].map(|side| {
        let (mut harness, [ada]) =
            start(&level(Space::TwoD, VALLEY, walking, give_bodies), [perfect()]);
        let walked = walk(&mut harness, ada, Vec3::X * 3.0 * side, 60)[59];
        let body = harness.body(ada);
        harness
            .world(ada)
            .entity_mut(body)
            .insert((Transform::from_xyz(6.0 * side, 7.0, 3.0), Mover::default()));
        [walked, walk(&mut harness, ada, Vec3::ZERO, 60)[59]].map(|feet| (feet.x * side, feet.y))
    });
    assert!(
        ends.as_flattened().iter().all(|(x, y)| (2.5..4.0).contains(x) && is_near(*y, 0.27)),
        "{ends:?}"
    );
}

#[test]
fn an_obstacle_that_jumps_does_not_overshoot_and_one_that_opens_is_open_to_every_query() {
    let (mut harness, [ada]) =
        start(&level(Space::ThreeD, COURSE, walking, give_bodies), [perfect()]);
    let wall = || Obstacle(Form::Box(Vec3::new(4.0, 4.0, 1.0)));
    let (door, _) = harness.spawn(ada, (wall(), Transform::from_xyz(0.0, 0.0, 10.0)));
    harness.tick();
    harness.world(ada).entity_mut(door).insert(Transform::from_xyz(0.0, 0.0, 5.0));
    assert!(walk(&mut harness, ada, Vec3::ZERO, 10).iter().all(|feet| feet.z.abs() < 0.01));
    let opens: [fn(&mut EntityWorldMut); 3] = [
        |door| _ = door.remove::<Obstacle>(),
        |door| door.get_mut::<Obstacle>().unwrap().0 = Form::Ball(0.1),
        |door| _ = door.insert(Layers(0)),
    ];
    let is_shut = |harness: &mut Harness| {
        harness.run(ms(100));
        let ray = Ray3d::new(Vec3::Y, Dir3::Z);
        [
            harness.rewind(ada, move |rewind, _| {
                rewind.now(None).ray(ray, 9.0, Filter::default()).is_some()
            }),
            harness.client(ada).scene().unwrap().ray(ray, 9.0, Filter::default()).is_some(),
        ]
    };
    for open in opens {
        open(&mut harness.world(ada).entity_mut(door));
        assert_eq!(is_shut(&mut harness), [false; 2]);
        harness.world(ada).entity_mut(door).insert(wall()).remove::<Layers>();
        assert_eq!(is_shut(&mut harness), [true; 2]);
    }
    assert!(is_near(walk(&mut harness, ada, Vec3::Z * 4.0, 40)[39].z, 4.1));
}
