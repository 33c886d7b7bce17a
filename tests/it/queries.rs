//! Each runs in 2D and in 3D, along the x axis.

use heronry::{
    rapier, rapier2d,
    sim::{Id, Scene},
};

use crate::common::*;

const WALL: &str = "solid = [{ shape.box = [2, 10, 10], at = [21, 0, 0] }]";

fn hitboxes(protocol: &mut Protocol) {
    let body = Part::new("body", Form::Box(Vec3::ONE));
    protocol.hitbox(
        "tall",
        [
            Part::new("head", Form::Ball(0.25)).at(Vec3::Y),
            body,
            Part::new("hull", Form::Box(Vec3::splat(4.0))).in_set("blast"),
        ],
    );
}

fn east(y: f32) -> Ray3d {
    Ray3d::new(Vec3::Y * y, Dir3::X)
}

fn actor(x: f32) -> impl Bundle {
    (Hitbox::new("tall"), Transform::from(at(x)))
}

fn brief<I>(hit: Hit<I>) -> (Option<I>, Option<&'static str>, f32) {
    (hit.entity, hit.part, (hit.distance * 100.0).round() / 100.0)
}

/// Actors stand at 5 and, in layer 2, at 10. A door is at 15, and the map's wall at 20.
fn check_queries<I: Id + std::fmt::Debug>(scene: Scene<I>, [near, far, door]: [I; 3]) {
    let (ray, all) = (|y, filter| scene.ray(east(y), 50.0, filter).map(brief), Filter::default());
    assert_eq!(
        [0.0, 1.0, 6.0].map(|y| ray(y, all)),
        [Some((Some(near), Some("body"), 4.5)), Some((Some(near), Some("head"), 4.75)), None]
    );
    assert_eq!(scene.ray(east(0.0), 4.0, all), None);
    assert_eq!(
        scene.ray_all(east(0.0), 50.0, all).iter().map(|hit| hit.entity).collect::<Vec<_>>(),
        [Some(near), Some(far), Some(door), None]
    );

    let (ignored, is_door) = ([near], |entity| entity == door);
    let filters =
        [all.layers(2), all.ignoring(&ignored), Filter::geometry(), all.matching(&is_door)];
    assert_eq!(filters.map(|filter| ray(0.0, filter).unwrap().0.unwrap()), [far, far, door, door]);
    assert_eq!(
        (scene.ray_all(east(0.0), 50.0, Filter::actors()).len(), ray(1.5, all.parts("blast"))),
        (2, Some((Some(near), Some("hull"), 3.0)))
    );

    for form in
        [Form::Ball(0.3), Form::Box(Vec3::splat(0.6)), Form::Capsule { radius: 0.3, height: 0.8 }]
    {
        let hit = scene.sweep(&form, Vec3::ZERO, Dir3::X, 50.0, all).unwrap();
        assert_eq!(
            (brief(hit), hit.normal.round(), (hit.point.x * 10.0).round()),
            ((Some(near), Some("body"), 4.2), Vec3::NEG_X, 45.0)
        );
    }
    assert_eq!(
        [2.1, 1.9].map(|radius| scene.overlap(&Form::Ball(radius), Vec3::X * 7.5, all).len()),
        [2, 0]
    );
    assert_eq!(
        scene.ray(Ray3d::new(Vec3::X * 21.0, Dir3::Y), 1.0, all).map(brief),
        Some((None, None, 0.0))
    );
    assert_eq!(
        (
            scene.ray(east(f32::NAN), 50.0, all),
            scene.sweep(&Form::Ball(-1.0), Vec3::ZERO, Dir3::X, 50.0, all)
        ),
        (None, None)
    );
}

#[test]
fn a_room_and_a_client_answer_every_query_alike() {
    for space in SPACES {
        let (mut harness, [ada]) = start(&level(space, WALL, hitboxes, |_| {}), [perfect()]);
        let things = [
            harness.spawn(ada, actor(5.0)),
            harness.spawn(ada, (actor(10.0), Layers(2))),
            harness.spawn(ada, (Obstacle(Form::Ball(0.6)), Transform::from(at(15.0)))),
        ];
        harness.run(seconds(1));
        harness.rewind(ada, move |rewind, _| {
            check_queries(rewind.now(None), things.map(|(entity, _)| entity))
        });
        harness.rewind(ada, move |rewind, tick| {
            check_queries(rewind.at(tick - 2.5, None), things.map(|(entity, _)| entity))
        });
        check_queries(harness.client(ada).scene().unwrap(), things.map(|(_, id)| id));
    }
}

#[test]
fn geometry_wins_a_tie_and_the_caster_is_passed_through_unless_asked_for() {
    let (mut harness, [ada]) = start(&level(Space::ThreeD, WALL, hitboxes, |_| {}), [perfect()]);
    let [caster, _] = [0.0, 20.5].map(|x| harness.spawn(ada, actor(x)).0);
    harness.tick();
    let hits = harness.rewind(ada, move |rewind, _| {
        [Filter::default(), Filter::default().with_caster()]
            .map(|filter| brief(rewind.now(Some(caster)).ray(east(0.0), 50.0, filter).unwrap()))
    });
    assert_eq!(hits, [(None, None, 20.0), (Some(caster), Some("body"), 0.0)]);
}

#[test]
fn rapiers_colliders_count_but_for_sensors_and_the_disabled() {
    for space in SPACES {
        let (mut harness, [ada]) = start(&level(space, WALL, |_| {}, |_| {}), [perfect()]);
        let [first, second, third] = [5.0, 10.0, 15.0].map(|x| match space {
            Space::TwoD => {
                harness
                    .spawn(ada, (rapier2d::prelude::Collider::ball(1.0), Transform::from(at(x))))
                    .0
            }
            Space::ThreeD => {
                harness.spawn(ada, (rapier::prelude::Collider::ball(1.0), Transform::from(at(x)))).0
            }
        });
        let nearest = |harness: &mut Harness| {
            harness.rewind(ada, |rewind, _| {
                rewind.now(None).ray(east(0.0), 50.0, Filter::default()).unwrap().entity
            })
        };
        harness.tick();
        assert_eq!(nearest(&mut harness), Some(first));
        harness
            .world(ada)
            .entity_mut(first)
            .insert((rapier::prelude::Sensor, rapier2d::prelude::Sensor));
        harness.tick();
        harness
            .world(ada)
            .entity_mut(second)
            .insert((rapier::prelude::ColliderDisabled, rapier2d::prelude::ColliderDisabled));
        assert_eq!(nearest(&mut harness), Some(third));
        harness.world(ada).despawn(third);
        assert_eq!(nearest(&mut harness), None);
        harness
            .world(ada)
            .entity_mut(first)
            .remove::<(rapier::prelude::Sensor, rapier2d::prelude::Sensor)>();
        harness.tick();
        assert_eq!(nearest(&mut harness), Some(first));
    }
}

#[test]
fn a_hitbox_with_too_many_parts_or_a_bad_form_stops_the_start() {
    assert_refused(
        game_of(
            |protocol| _ = protocol.hitbox("many", vec![Part::new("part", Form::Ball(1.0)); 17]),
            |_| {},
        ),
        &["`many`", "16"],
    );
    assert_refused(
        game_of(
            |protocol| _ = protocol.hitbox("odd", [Part::new("part", Form::Ball(f32::NAN))]),
            |_| {},
        ),
        &["`odd`", "NaN"],
    );
}

#[test]
fn a_direction_that_is_too_long_is_refused_and_would_add_no_range() {
    let long: Dir3 = serde_json::from_str("[100, 0, 0]").unwrap();
    let (mut harness, [ada]) = start(
        &level(Space::ThreeD, WALL, |protocol| _ = protocol.pulse::<Dir3>(), |_| {}),
        [perfect()],
    );
    assert_eq!(
        [Dir3::X, long].map(|aim| harness.client_mut(ada).pulse(&aim)),
        [Ok(()), Err(Refusal::BadNumber("Dir3".into()))]
    );
    assert_eq!(
        harness.client(ada).scene().unwrap().ray(
            Ray3d::new(Vec3::ZERO, long),
            5.0,
            Filter::default()
        ),
        None
    );
    assert_refused(
        level(
            Space::TwoD,
            "solid = [{ shape.hull = [[0, 0, 0], [0, 0, 1], [0, 0, 2]] }]",
            |_| {},
            |_| {},
        ),
        &["level", "one line"],
    );
}
