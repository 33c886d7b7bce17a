use crate::common::*;

#[test]
fn components_and_resources_arrive_change_and_go() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (entity, id) = harness.spawn(ada, (Number(1), Name::new("undeclared")));
    let (_, private) =
        (harness.world(ada).spawn(Number(9)).id(), harness.client(ada).entities().count());
    harness.world(ada).insert_resource(Round(3));
    harness.tick();
    assert_eq!(
        (harness.shown(ada, id), harness.client(ada).resource()),
        (Some(Number(1)), Some(Round(3)))
    );
    assert_eq!(harness.client(ada).entities().count(), private + 1);

    harness.world(ada).entity_mut(entity).remove::<Number>().insert(Dial(2.0));
    harness.world(ada).remove_resource::<Round>();
    harness.tick();
    assert_eq!((harness.shown::<Number>(ada, id), harness.shown(ada, id)), (None, Some(Dial(2.0))));
    assert_eq!(harness.client(ada).resource::<Round>(), None);

    harness.world(ada).entity_mut(entity).remove::<Replicated>();
    harness.tick();
    assert!(!harness.sees(ada, id));
}

#[test]
fn an_eight_mib_first_view_with_a_100_kb_component_arrives_at_five_percent_loss() {
    let text = |index: usize| format!("{index:0>512}");
    let game = game_with(move |app| {
        app.world_mut().spawn_batch(
            (0..16_384).map(move |index| (Replicated, Number(index as u32), Blob(text(index)))),
        );
        app.world_mut().spawn((Replicated, Blob("large".repeat(20_000))));
    });
    let mut harness = Harness::new(&game, 1).unwrap();
    let ada = harness.connect(link(100, 0.05));
    let mut waited = 0;
    while harness.client(ada).entities().filter(|seen| seen.has::<Blob>()).count() < 16_385 {
        harness.run(seconds(1));
        waited += 1;
        assert!(waited < 40, "{:?}", harness.client(ada).traffic());
    }
    for seen in harness.client(ada).entities().filter(|seen| seen.has::<Blob>()) {
        let expected = seen
            .get::<Number>()
            .map_or_else(|| "large".repeat(20_000), |number| text(number.0 as usize));
        assert_eq!(seen.get(), Some(Blob(expected)));
    }
    assert_eq!((harness.events(ada), harness.log(ada)), (vec![], vec!["joined".into()]));
}

#[test]
fn counters_wrap_without_harm() {
    // Ticks and frame numbers go out in 16 bits, and packet numbers in 8.
    for boundary in [1 << 16, 1 << 32] {
        let mut harness = Harness::new(&game(), 1).unwrap();
        harness.start_rooms_at(boundary - 150);
        let ada = harness.connect(link(120, 0.2));
        let (entity, id) = harness.spawn(ada, Number(0));
        harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
        harness.run(seconds(2));
        let (from, mut last) = (harness.position(ada).x, 0);
        for count in 1..=400 {
            harness.world(ada).entity_mut(entity).insert((Number(count), Teleported));
            harness.tick();
            let shown = harness.shown::<Number>(ada, id).unwrap().0;
            assert!(shown >= last && count - shown < 15, "{shown} after {last} at {count}");
            last = shown;
        }
        assert_eq!(harness.position(ada).x - from, 400.0);
        assert!(harness.client(ada).view_tick() > boundary as f64 + 250.0);
        assert_eq!(harness.events(ada), []);
    }
}

#[test]
fn bodies_at_rest_cost_no_bytes_and_steady_ones_almost_none() {
    let game = game_with(|app| {
        app.add_systems(Tick, |mut movers: Query<(&Dial, &mut Transform)>| {
            movers.iter_mut().for_each(|(speed, mut transform)| transform.translation.z += speed.0);
        });
    });
    let (mut harness, [ada]) = start(&game, [perfect()]);
    let mut bytes_with = |speed| {
        (0..200).for_each(|index| {
            _ = harness.spawn(ada, (Dial(speed), Transform::from_xyz(index as f32, 0.0, 0.0)))
        });
        harness.run(seconds(1));
        let before = harness.client(ada).traffic().payload_bytes;
        harness.run(seconds(2));
        harness.client(ada).traffic().payload_bytes - before
    };
    assert!(bytes_with(0.0) <= 40 * 8, "forty headers");
    assert!(bytes_with(0.25) <= 40 * 8, "forty headers");
}

#[test]
fn a_slow_link_gets_fresh_frames_own_body_first_and_starves_nothing() {
    let game = game_with(|app| {
        app.add_systems(Tick, |mut numbers: Query<&mut Number>, info: Res<RoomInfo>| {
            numbers.iter_mut().for_each(|mut number| number.0 = info.tick() as u32);
        });
    });
    let (mut harness, [ada]) =
        start(&game, [LinkConditions { bytes_per_second: Some(8_000), ..link(50, 0.0) }]);
    // Five times what the link can carry.
    let ids: Vec<_> = (0..400).map(|_| harness.spawn(ada, Number(0)).1).collect();
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    harness.run(seconds(10));
    for _ in 0..40 {
        harness.run(ms(750));
        let tick = harness.world(ada).resource::<RoomInfo>().tick() as u32;
        let behind = harness.position(ada).x
            - harness.client(ada).body().unwrap().newest_pose().unwrap().position.x;
        assert!(behind <= 12.0, "the own body is {behind} ticks old");
        let oldest = ids.iter().map(|id| tick - harness.shown::<Number>(ada, *id).unwrap().0).max();
        assert!(oldest < Some(60), "{oldest:?}");
    }
    assert_eq!(harness.events(ada), []);
}

#[test]
fn a_systems_bad_number_is_quarantined_by_name_and_never_sent() {
    for bad in [f32::NAN, 1e30] {
        let (mut harness, [ada]) = start(&game(), [perfect()]);
        let (entity, id) = harness.spawn(ada, (Dial(1.0), Transform::from_xyz(2.0, 0.0, 0.0)));
        harness.tick();
        harness.world(ada).entity_mut(entity).insert((
            Dial(bad),
            Transform::from_xyz(bad, 0.0, 0.0),
            Number(5),
        ));
        let (_, born_bad) = harness
            .spawn(ada, (Dial(bad), Transform::from_rotation(Quat::from_xyzw(bad, 0.0, 0.0, 1.0))));
        harness.run(seconds(1));

        let seen = harness.client(ada).entity(id).unwrap();
        assert_eq!(
            (seen.get(), seen.newest_pose().unwrap().position.x, seen.get()),
            (Some(Dial(1.0)), 2.0, Some(Number(5)))
        );
        assert!(
            harness
                .client(ada)
                .entity(born_bad)
                .is_none_or(|seen| seen.newest_pose().is_none() && !seen.has::<Dial>())
        );
        let named: Vec<_> =
            harness.faults().iter().map(|fault| (fault.kind, &*fault.source)).collect();
        assert_eq!(named, [("quarantined", "Transform"), ("quarantined", "Dial")]);

        harness.world(ada).entity_mut(entity).insert(Dial(3.0));
        harness.tick();
        assert_eq!(harness.shown(ada, id), Some(Dial(3.0)));
    }
}

#[test]
fn a_value_over_the_size_limit_is_quarantined() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (_, id) = harness.spawn(ada, (Number(1), Blob("x".repeat(2 << 20))));
    harness.run(seconds(1));
    assert_eq!((harness.shown(ada, id), harness.shown::<Blob>(ada, id)), (Some(Number(1)), None));
    assert!(
        harness.faults()[0].source == "Blob" && harness.faults()[0].message.contains("1048576")
    );
}

#[test]
fn a_teleport_is_not_coasted_along() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (entity, id) = harness.spawn(ada, Transform::IDENTITY);
    harness.tick();
    let mut jump = |x, is_teleport: bool| {
        harness.world(ada).entity_mut(entity).insert(Transform::from_xyz(x, 0.0, 0.0));
        if is_teleport {
            harness.world(ada).entity_mut(entity).insert(Teleported);
        }
        harness.tick();
        let seen = harness.client(ada).entity(id).unwrap();
        (
            seen.newest_pose().unwrap().position.x.round(),
            seen.velocity().x.round(),
            seen.teleports(),
        )
    };
    assert_eq!(
        [jump(1.0, false), jump(50.0, true), jump(80.0, true)],
        [(1.0, 20.0, 0), (50.0, 0.0, 1), (80.0, 0.0, 2)]
    );
}

#[test]
fn tumbling_bodies_stay_within_tolerance_in_both_spaces_and_bands() {
    for space in [Space::TwoD, Space::ThreeD] {
        let flatten = if space == Space::TwoD {
            (Vec3::new(1.0, 1.0, 0.0), Vec3::Z)
        } else {
            (Vec3::ONE, Vec3::ONE)
        };
        let game = game_with(move |app| {
            app.add_systems(
                Tick,
                move |mut bodies: Query<(&Number, &mut Transform)>, time: Res<Time>| {
                    for (number, mut transform) in &mut bodies {
                        let wave = |rate: f32| (time.elapsed_secs() * rate + number.0 as f32).sin();
                        let swing = Vec3::new(wave(0.7), wave(0.4), wave(1.1));
                        transform.translation = (Vec3::splat(-5_000.0) + swing * 5.0) * flatten.0;
                        transform.rotation =
                            (Quat::from_scaled_axis(swing.zxy() * flatten.1 * 0.2)
                                * transform.rotation)
                                .normalize();
                    }
                },
            );
        });
        let (mut harness, [ada]) = start(
            &game.settings(|settings| (settings.space, settings.view_radius) = (space, Some(10.0))),
            [perfect()],
        );
        let (player, eye) = (harness.player(ada), Vec3::splat(-5_000.0) * flatten.0);
        harness.world(ada).entity_mut(player).insert(Viewpoint::At(eye));
        let bodies: Vec<_> =
            (0..20).map(|index| harness.spawn(ada, (Number(index), Transform::IDENTITY))).collect();
        for _ in 0..200 {
            harness.tick();
            for (entity, id) in &bodies {
                let truth = *harness.world(ada).get::<Transform>(*entity).unwrap();
                let drawn = harness.client(ada).entity(*id).unwrap().newest_pose().unwrap();
                let tolerance = if truth.translation.distance(eye) < 3.3 { 0.0255 } else { 0.25 };
                assert!(
                    drawn.position.distance(truth.translation) <= tolerance,
                    "{drawn:?} {truth:?}"
                );
                assert!(
                    drawn.rotation.angle_between(truth.rotation).to_degrees() <= 3.0,
                    "{drawn:?} {truth:?}"
                );
            }
        }
    }
}
