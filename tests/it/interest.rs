use crate::common::*;

fn with_view() -> Game {
    game().settings(|settings| settings.view_radius = Some(10.0))
}

fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

#[test]
fn with_no_view_everything_is_sent() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (_, far) = harness.spawn(ada, at(90_000.0));
    harness.tick();
    assert!(
        (harness.client(ada).entity(far).unwrap().newest_pose().unwrap().position.x - 90_000.0)
            .abs()
            < 0.025
    );
}

#[test]
fn the_view_follows_the_body_or_the_games_viewpoint() {
    let (mut harness, [ada]) = start(&with_view(), [perfect()]);
    let [(_, near), (scout, far)] = [9.9, 50.0].map(|x| harness.spawn(ada, at(x)));
    let player = harness.player(ada);
    let view = |harness: &mut Harness| {
        harness.tick();
        assert!(harness.client(ada).body().is_some());
        [near, far].map(|id| harness.sees(ada, id))
    };
    assert_eq!(view(&mut harness), [true, false]);
    harness.world(ada).entity_mut(player).insert(Viewpoint::Follow(scout));
    assert_eq!(view(&mut harness), [false, true]);
    harness.world(ada).entity_mut(player).insert(Viewpoint::At(Vec3::NAN));
    assert_eq!(view(&mut harness), [false, false]);
    let body = harness.body(ada);
    harness.world(ada).entity_mut(player).remove::<Viewpoint>();
    harness.world(ada).entity_mut(body).insert(at(45.0));
    assert_eq!(view(&mut harness), [false, true]);
}

#[test]
fn a_player_without_a_viewpoint_sees_only_what_is_always_visible() {
    let (mut harness, [ada]) = start(&with_view(), [perfect()]);
    let body = harness.body(ada);
    harness.world(ada).despawn(body);
    let ids = [
        harness.spawn(ada, at(0.0)),
        harness.spawn(ada, (at(500.0), AlwaysVisible)),
        harness.spawn(ada, Number(1)),
    ];
    harness.tick();
    assert_eq!(ids.map(|(_, id)| harness.sees(ada, id)), [false, true, true]);
}

#[test]
fn the_games_rule_hides_an_entity_and_its_children_from_all_but_those_it_names() {
    let (mut harness, clients @ [ada, bob, cy]) = start(&with_view(), [perfect(); 3]);
    let [adas, bobs, cys] = clients.map(|client| harness.player(client));
    harness.world(ada).entity_mut(adas).insert(Team(1));
    harness.world(ada).entity_mut(bobs).insert(Team(2));
    let (spy, spy_id) = harness.spawn(ada, (at(1.0), SeenBy::Teams(vec![Team(1)])));
    let (_, hat_id) = harness.spawn(ada, (at(0.0), ChildOf(spy)));
    let seen_by = |harness: &mut Harness| {
        harness.tick();
        assert_eq!(
            clients.map(|client| harness.sees(client, hat_id)),
            clients.map(|client| harness.sees(client, spy_id))
        );
        [ada, bob, cy].map(|client| harness.sees(client, spy_id))
    };
    assert_eq!(seen_by(&mut harness), [true, false, false]);
    harness.world(ada).entity_mut(bobs).insert(Team(1));
    assert_eq!(seen_by(&mut harness), [true, true, false]);
    harness.world(ada).entity_mut(spy).insert((SeenBy::Players(vec![bobs]), Owner(cys)));
    assert_eq!(seen_by(&mut harness), [false, true, true]);
    harness.world(ada).entity_mut(spy).remove::<SeenBy>();
    assert_eq!(seen_by(&mut harness), [true; 3]);
}

#[test]
fn a_reference_names_its_target_only_while_that_is_in_view() {
    let (mut harness, [ada]) = start(&with_view(), [perfect()]);
    let (prey, prey_id) = harness.spawn(ada, at(30.0));
    let (_, hunter) = harness.spawn(ada, (at(0.0), Target(prey_id)));
    let mut target_with_prey_at = |x: Option<f32>| {
        match x {
            Some(x) => _ = harness.world(ada).entity_mut(prey).insert(at(x)),
            None => _ = harness.world(ada).despawn(prey),
        }
        harness.tick();
        harness.shown::<Target>(ada, hunter).unwrap().0
    };
    let seen = [Some(30.0), Some(5.0), Some(30.0), Some(5.0), None].map(&mut target_with_prey_at);
    assert_eq!(seen, [NetId::NONE, prey_id, NetId::NONE, prey_id, NetId::NONE]);
}

#[test]
fn a_child_is_seen_where_its_parent_is_and_keeps_its_local_pose() {
    let (mut harness, [ada]) = start(&with_view(), [perfect()]);
    let (cart, cart_id) = harness.spawn(ada, at(100.0));
    let hidden_rig = harness.world(ada).spawn((at(20.0), ChildOf(cart))).id();
    let (_, flag) = harness.spawn(ada, (at(30.0), ChildOf(hidden_rig)));
    harness.tick();
    assert!(!harness.sees(ada, flag));
    harness.world(ada).entity_mut(cart).insert(at(2.0));
    harness.tick();
    let seen = harness.client(ada).entity(flag).unwrap();
    assert_eq!(
        (seen.parent(), seen.newest_pose().unwrap().position.x.round()),
        (Some(cart_id), 50.0)
    );
}

#[test]
fn what_can_be_shot_keeps_the_near_track_at_any_distance() {
    let game = game_with(|app| {
        app.add_systems(
            Tick,
            |mut swingers: Query<&mut Transform, With<Number>>, time: Res<Time>| {
                swingers.iter_mut().for_each(|mut transform| {
                    transform.translation.z = (time.elapsed_secs() * 2.0).sin()
                });
            },
        );
    });
    let (mut harness, [ada]) =
        start(&game.settings(|settings| settings.view_radius = Some(10.0)), [perfect()]);
    let bodies = [
        harness.spawn(ada, (at(9.0), Number(0), Rewindable)),
        harness.spawn(ada, (at(9.0), Number(0))),
    ];
    let mut worst = [0.0f32; 2];
    for _ in 0..100 {
        harness.tick();
        for (worst, (entity, id)) in worst.iter_mut().zip(bodies) {
            let truth = harness.world(ada).get::<Transform>(entity).unwrap().translation;
            *worst = worst.max(
                harness
                    .client(ada)
                    .entity(id)
                    .unwrap()
                    .newest_pose()
                    .unwrap()
                    .position
                    .distance(truth),
            );
        }
    }
    assert!(worst[0] <= 0.025 && worst[1] > 0.1, "{worst:?}");
}
