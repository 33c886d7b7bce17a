use crate::common::*;

fn range(space: Space) -> Game {
    let hitboxes = |protocol: &mut Protocol| {
        protocol
            .hitbox("up", [Part::new("up", Form::Ball(0.2))])
            .hitbox("down", [Part::new("down", Form::Ball(0.2))]);
    };
    level(space, "", hitboxes, |app| _ = app.record::<Number>())
}

fn target(x: f32, speed: f32) -> impl Bundle {
    (Hitbox::new("up"), Dial(speed), Transform::from_xyz(x, 10.0, 0.0))
}

fn shoot(harness: &mut Harness, client: ClientId, x: f32, ticks_back: f64) -> Option<Hit<Entity>> {
    harness.rewind(client, move |rewind, tick| {
        rewind.at(tick - ticks_back, None).ray(
            Ray3d::new(Vec3::X * x, Dir3::Y),
            50.0,
            Filter::default(),
        )
    })
}

fn struck(harness: &mut Harness, client: ClientId, x: f32, ticks_back: f64) -> Option<Entity> {
    shoot(harness, client, x, ticks_back)?.entity
}

#[test]
fn a_target_faster_than_its_width_is_hit_only_where_it_was_across_the_rings_wrap() {
    for space in SPACES {
        let (mut harness, [ada]) = start(
            &range(space).settings(|settings| settings.history_ticks = Some(12)),
            [perfect()],
        );
        let (runner, _) = harness.spawn(ada, target(0.0, 1.0));
        for now in 1..=40 {
            harness.tick();
            for back in
                [0.0, 1.0, 7.5, 10.25, 11.0].into_iter().filter(|back| *back <= f64::from(now - 1))
            {
                let hits = [-1.0, -0.5, 0.0, 0.5, 1.0]
                    .map(|aside| struck(&mut harness, ada, now as f32 - back as f32 + aside, back));
                assert_eq!(hits, [None, None, Some(runner), None, None], "{now} {back}");
            }
        }
        assert_eq!(
            (struck(&mut harness, ada, 29.0, 1e9), struck(&mut harness, ada, 40.0, -5.0)),
            (Some(runner), Some(runner))
        );
    }
}

#[test]
fn nothing_rewinds_through_a_teleport_a_despawn_or_a_new_round() {
    let (mut harness, [ada]) = start(&range(Space::ThreeD), [perfect()]);
    assert_eq!(shoot(&mut harness, ada, 0.0, 3.0), None, "an empty history");
    let [jumper, doomed, runner] = [(0.0, 0.0), (-5.0, 0.0), (100.0, 1.0)]
        .map(|(x, speed)| harness.spawn(ada, target(x, speed)).0);
    harness.run(seconds(1));
    harness.world(ada).entity_mut(jumper).insert((Transform::from_xyz(4.0, 10.0, 0.0), Teleported));
    harness.world(ada).despawn(doomed);
    let (heir, _) = harness.spawn(ada, target(-5.0, 0.0));
    harness.tick();
    let shots = [(2.0, 0.5), (0.0, 1.0), (4.0, 0.0), (-5.0, 2.0), (-5.0, 0.0), (116.0, 5.0)];
    assert_eq!(
        shots.map(|(x, back)| struck(&mut harness, ada, x, back)),
        [None, None, Some(jumper), None, Some(heir), Some(runner)]
    );
    harness.world(ada).commands().new_round();
    harness.run(ms(100));
    assert_eq!(
        harness.rewind(ada, |rewind, tick| tick - rewind.at(tick - 5.0, None).moment().used),
        1.0
    );
}

#[test]
fn cover_is_current_while_hit_parts_and_recorded_components_go_back() {
    let (mut harness, [ada]) = start(&range(Space::ThreeD), [perfect()]);
    let (actor, _) = harness.spawn(ada, (target(0.0, 0.0), Number(1)));
    harness.run(seconds(1));
    harness.world(ada).entity_mut(actor).insert((Hitbox::new("down"), Number(2)));
    harness.run(ms(100));
    assert_eq!(
        [2.0, 1.0].map(|back| shoot(&mut harness, ada, 0.0, back).unwrap().part.unwrap()),
        ["up", "down"]
    );
    let recall = move |past: Past<Number>, info: Res<RoomInfo>| {
        [2, 1].map(|back| past.at(actor, (info.tick() - back) as f64).copied())
    };
    assert_eq!(
        harness.world(ada).run_system_once(recall).unwrap(),
        [Some(Number(1)), Some(Number(2))]
    );
    let (cover, _) =
        harness.spawn(ada, (Obstacle(Form::Ball(1.0)), Transform::from_xyz(0.0, 5.0, 0.0)));
    harness.tick();
    assert_eq!(struck(&mut harness, ada, 0.0, 5.0), Some(cover));
}

#[test]
fn a_claim_is_held_to_the_measured_link_and_to_the_cap_and_an_honest_one_is_not() {
    let (mut harness, clients) =
        start(&range(Space::ThreeD), [perfect(), link(150, 0.05), link(900, 0.0)]);
    harness.run(seconds(3));
    let furthest = clients.map(|client| {
        let player = harness.player(client);
        let (tick, moment) = harness
            .rewind(client, move |rewind, tick| (tick, rewind.seen_by(player, 0.0).moment()));
        assert!(moment.is_clamped() && moment.asked == 0.0);
        (tick - moment.used).round() as u32
    });
    // Of 50 ms each: the round trip, 150 ms of interpolation and one more.
    assert_eq!(furthest, [5, 7, 10]);
}

#[test]
fn reading_a_past_that_is_not_recorded_stops_the_start() {
    assert_refused(
        game_with(|app| _ = app.add_systems(Tick, |_: Past<Number>| {})),
        &["app_record"],
    );
}
