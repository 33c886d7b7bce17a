use crate::common::*;

macro_rules! in_each_space {
    ($($module:ident: $rapier:ident, $space:expr, $vector:expr, $more_shapes:expr;)*) => {$(
        mod $module {
            use heronry::$rapier::prelude::*;

            use super::*;

            fn game() -> Game {
                level($space, "", |protocol| _ = protocol.resource::<Round>(), |app| {
                    let gate = (Collider::ball(1.0), Sensor, ActiveEvents::COLLISION_EVENTS, Transform::from_xyz(0.0, -3.0, 0.0));
                    app.insert_resource(Round(0)).add_systems(Startup, move |mut commands: Commands| _ = commands.spawn(gate.clone())).add_systems(
                        Tick,
                        (|mut events: MessageReader<CollisionEvent>, mut round: ResMut<Round>| {
                            round.0 += events.read().map(|event| if matches!(event, CollisionEvent::Started(..)) { 100 } else { 1 }).sum::<u32>()
                        })
                        .in_set(Stage::Resolve),
                    );
                })
            }

            /// Restarts after so many ticks, if at all, and gives the room at its tick 80.
            fn play(restart_after: Option<u64>, set_up: fn(&mut World) -> Entity) -> (Vec3, Round) {
                let (mut harness, ada) = at_home(&game());
                let world = harness.world(ada);
                let watched = set_up(world);
                let id = *world.entity_mut(watched).insert(Replicated).get::<NetId>().unwrap();
                if let Some(ticks) = restart_after {
                    (0..ticks).for_each(|_| harness.tick());
                    harness.restart();
                }
                harness.run_until(|harness| harness.world_of("home").is_some_and(|world| world.resource::<RoomInfo>().tick() == 80));
                assert_eq!(harness.faults(), []);
                let world = harness.world_of("home").unwrap();
                (entity(world, id).get::<Transform>().unwrap().translation, *world.resource())
            }

            #[test]
            fn a_body_falls_on_as_it_would_have_and_passes_a_gate_once_whenever_it_is_saved() {
                let drop = |world: &mut World| world.spawn((RigidBody::Dynamic, Collider::ball(0.2), GravityScale(0.5), Transform::IDENTITY)).id();
                let (end, round) = play(None, drop);
                assert_eq!(round, Round(101));
                for ticks in 10..32 {
                    let (restored, round) = play(Some(ticks), drop);
                    assert!(restored.distance(end) < 0.001 && round == Round(101), "{ticks}: {restored} against {end}, {round:?}");
                }
            }

            #[test]
            fn a_contact_that_a_world_has_rewarded_does_not_start_again_after_a_crash() {
                let (mut harness, ada) = at_home(&persistent(game()));
                harness.spawn(ada, (RigidBody::Dynamic, Collider::ball(0.2), Transform::IDENTITY));
                harness.run_until(|harness| harness.client(ada).resource() == Some(Round(100)));
                harness.crash();
                come_back(&mut harness, &[ada]);
                assert_eq!(harness.client(ada).resource(), Some(Round(101)));
            }

            #[test] fn a_pendulum_of_a_compound_body_swings_on() {
                let hang = |world: &mut World| {
                    let anchor = world.spawn((RigidBody::Fixed, Transform::from_xyz(10.0, 0.0, 0.0))).id();
                    let rope = ImpulseJoint::new(anchor, RopeJointBuilder::new(2.0).local_anchor1($vector(0.5)));
                    let bob = (RigidBody::Dynamic, Velocity::linear($vector(1.0)), Damping { linear_damping: 0.3, angular_damping: 0.0 }, rope);
                    world.spawn((bob, Transform::from_xyz(12.0, 0.0, 0.0))).with_child((Collider::ball(0.3), ColliderMassProperties::Mass(4.0), Transform::IDENTITY)).id()
                };
                let (end, restored) = (play(None, hang).0, play(Some(30), hang).0);
                assert!(end.distance(Vec3::X * 10.5) < 2.1 && restored.distance(end) < 0.05, "{restored} against {end}");
            }

            #[test]
            fn every_kind_of_shape_comes_back_the_same_size() {
                let (mut harness, ada) = at_home(&game());
                let (x, y): (Vect, Vect) = ($vector(1.0), Vect::Y);
                let mut shapes = vec![
                    Collider::capsule(x, y, 0.3),
                    Collider::segment(x, y),
                    Collider::round_triangle(x, y, -x, 0.1),
                    Collider::polyline(vec![x, y, -y], None),
                    Collider::trimesh(vec![x, y, -x], vec![[0, 1, 2]]).unwrap(),
                    Collider::voxels_from_points(Vect::ONE, &[x * 3.5, y * -2.5]),
                    Collider::compound(vec![(x, Default::default(), Collider::ball(1.0)), (y * 4.0, Default::default(), Collider::ball(2.0))]),
                ];
                shapes.extend($more_shapes);
                let count = shapes.len();
harness.spawn(ada, KinematicCharacterController { slide: false, custom_mass: Some(3.0), ..Default::default() });
                for (number, shape) in (0..).zip(shapes) {
                    harness.spawn(ada, (Number(number), shape, Transform::from_xyz(50.0, 0.0, 0.0).with_scale(Vec3::splat(2.0))));
                }
                let sizes = |harness: &mut Harness| {
                    harness.run(seconds(1));
                    let world = harness.world_of("home").unwrap();
                    let describe = |(number, collider): (&Number, &Collider)| (number.0, format!("{:?} {:?}", collider.raw.shape_type(), collider.raw.compute_local_aabb()));
                    world.query::<(&Number, &Collider)>().iter(world).map(describe).collect::<std::collections::BTreeMap<_, _>>()
                };
                let before = sizes(&mut harness);
                harness.restart();
                assert_eq!((sizes(&mut harness), before.len()), (before, count));
assert_eq!(all(harness.world_of("home").unwrap(), |own: KinematicCharacterController| (own.slide, own.custom_mass == Some(3.0))), [(false, true)]);
            }
        }
    )*};
}

in_each_space! {
    flat: rapier2d, Space::TwoD, |x| Vec2::X * x, [
        Collider::round_cuboid(1.0, 2.0, 0.1),
        Collider::convex_hull(&[Vec2::X, Vec2::Y, Vec2::NEG_ONE]).unwrap(),
        Collider::heightfield(vec![0.0, 2.0, 1.0], Vec2::new(4.0, 2.0)),
    ];
    solid: rapier, Space::ThreeD, |x| Vec3::X * x, [
        Collider::round_cuboid(1.0, 2.0, 3.0, 0.1),
        Collider::round_cylinder(1.0, 2.0, 0.1),
        Collider::cone(1.0, 2.0),
        Collider::round_convex_hull(&[Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_ONE], 0.1).unwrap(),
        Collider::heightfield(vec![0.0, 2.0, 1.0, 0.0, 5.0, 1.0], 2, 3, Vec3::new(4.0, 2.0, 1.0)),
    ];
}
