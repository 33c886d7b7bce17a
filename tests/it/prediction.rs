use crate::{
    common::*,
    mover::{COURSE, Press, Walk, give_bodies, walking},
};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Ammo(u8);

#[derive(Component, Serialize, Deserialize)]
struct Ball;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Thrown(u32);

#[derive(Resource, Default)]
struct Presses(Vec<(u64, Press)>);

fn throw(step: &mut Step, _: &Walk, ammo: &mut Ammo) {
    if let (Some(Press::Throw(number)), 1..) = (step.pulse(), ammo.0) {
        ammo.0 -= 1;
        step.effect(Thrown(number));
        step.launch(Ball, step.pose, Vec3::Z * 10.0);
    }
}

fn course(space: Space) -> Game {
    let declare = |protocol: &mut Protocol| walking(protocol.predict(throw).component::<Ball>());
    let rules = |app: &mut App| {
        let note = |pulses: Query<&Pulse<Press>, With<Player>>,
                    info: Res<RoomInfo>,
                    mut presses: ResMut<Presses>| {
            presses.0.extend(pulses.iter().filter_map(|pulse| Some((info.tick(), *pulse.get()?))));
        };
        let fly = |mut balls: Query<(&Launched, &mut Transform)>, time: Res<Time>| {
            balls.iter_mut().for_each(|(launched, mut transform)| {
                transform.translation += launched.velocity * time.delta_secs()
            });
        };
        app.add_plugins(give_bodies)
            .init_resource::<Presses>()
            .init_resource::<Log>()
            .add_systems(Tick, (note, fly));
        app.add_observer(|thrown: On<Effect<Thrown>>, mut log: ResMut<Log>| {
            log.0.push(thrown.value.0.to_string())
        });
    };
    level(space, COURSE, declare, rules)
}

fn change_body(harness: &mut Harness, client: ClientId, change: impl FnOnce(&mut EntityWorldMut)) {
    let body = harness.body(client);
    change(&mut harness.world(client).entity_mut(body));
}

fn shove(harness: &mut Harness, client: ClientId, metres: f32) {
    change_body(harness, client, |body| {
        body.get_mut::<Transform>().unwrap().translation.z += metres
    });
}

fn drawn(harness: &Harness, client: ClientId) -> Vec3 {
    harness.client(client).body().unwrap().pose().unwrap().position
}

fn balls(harness: &Harness, client: ClientId) -> Vec<(NetId, f32)> {
    harness
        .client(client)
        .entities()
        .filter(|seen| seen.has::<Ball>())
        .map(|seen| (seen.id(), seen.pose().unwrap().position.z))
        .collect()
}

#[test]
fn the_own_body_moves_at_once() {
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [link(300, 0.0)]);
    harness.client_mut(ada).set_input(&Walk(Vec3::Z * 4.0)).unwrap();
    harness.run(ms(100));
    assert!(drawn(&harness, ada).z > 0.15 && harness.position(ada).z == 0.0);
}

#[test]
fn at_150_ms_and_five_percent_loss_under_one_tick_in_a_hundred_is_corrected() {
    for (space, seed) in
        SPACES.into_iter().flat_map(|space| seeds(2).map(move |seed| (space, seed)))
    {
        let (mut harness, mut dice) =
            (Harness::new(&course(space), seed).unwrap(), Dice::seed_from_u64(seed));
        let ada = harness.connect(LinkConditions { jitter: ms(20), ..link(150, 0.05) });
        // A new direction in every tick, so that each lost input matters.
        for _ in 0..3_000 {
            let way = Vec3::new(dice.random_range(-4.0..5.0), 0.0, dice.random_range(-3.0..3.0))
                - harness.position(ada) * Vec3::Z;
            harness.client_mut(ada).set_input(&Walk(way)).unwrap();
            if dice.random_bool(0.05) {
                harness.client_mut(ada).pulse(&Press::Jump).unwrap();
            }
            harness.tick();
        }
        let Accuracy { ticks, corrections, .. } = harness.client(ada).accuracy();
        println!("{corrections} of {ticks}");
        assert!(*ticks > 2_900 && corrections * 100 < *ticks, "{corrections} of {ticks}");
    }
}

#[test]
fn a_small_error_blends_out_a_large_one_or_a_teleport_snaps_and_one_can_be_held() {
    let game = course(Space::ThreeD).settings(|settings| settings.tick_rate = 50);
    let steps = |metres, is_teleport, smoothing| {
        let (mut harness, [ada]) = start(&game, [link(100, 0.0)]);
        harness.client_mut(ada).set_smoothing(smoothing);
        shove(&mut harness, ada, metres);
        change_body(&mut harness, ada, |body| {
            _ = is_teleport && body.insert(Teleported).contains::<Teleported>()
        });
        let between = (0..50).filter(|_| {
            harness.tick();
            (0.01..metres - 0.01).contains(&drawn(&harness, ada).z)
        });
        (between.count(), (drawn(&harness, ada).z * 100.0).round() / 100.0)
    };
    let (usual, holding) =
        (Smoothing::default(), Smoothing { hold_below: 0.1, ..Smoothing::default() });
    assert!(matches!(steps(1.0, false, usual), (4 | 5, 1.0)));
    assert_eq!(
        [steps(3.0, false, usual), steps(1.0, true, usual), steps(0.05, false, holding)],
        [(0, 3.0), (0, 1.0), (0, 0.0)]
    );
}

#[test]
fn ammo_and_a_launch_show_at_once_and_merge_and_the_effect_fires_once_through_reruns() {
    let (mut harness, [ada, bob]) = start(&course(Space::ThreeD), [link(300, 0.0), perfect()]);
    change_body(&mut harness, ada, |body| _ = body.insert(Ammo(3)));
    harness.run(seconds(1));
    harness.client_mut(ada).pulse(&Press::Throw(7)).unwrap();
    harness.run(ms(100));
    let ([(id, mut flown)], body) = (
        <[_; 1]>::try_from(balls(&harness, ada)).unwrap(),
        harness.client(ada).body().unwrap().id(),
    );
    assert_eq!(
        (harness.shown(ada, body), harness.shown::<Ammo>(bob, body), balls(&harness, bob)),
        (Some(Ammo(2)), None, vec![])
    );
    for _ in 0..30 {
        shove(&mut harness, ada, 0.02);
        harness.tick();
        let [(same, z)] = balls(&harness, ada)[..] else { panic!("it blinked or doubled") };
        assert!(
            same == id && (0.3..0.7).contains(&(z - std::mem::replace(&mut flown, z))),
            "it jumped to {z}"
        );
    }
    assert_eq!((balls(&harness, bob)[0].0, harness.log(ada)), (id, vec!["7".into()]));
    assert_eq!(
        harness.events(ada).iter().filter_map(ClientEvent::effect).collect::<Vec<Thrown>>(),
        [Thrown(7)]
    );
}

#[test]
fn a_launch_that_the_room_does_not_make_is_withdrawn_and_the_ammo_rolled_back() {
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [link(300, 0.0)]);
    change_body(&mut harness, ada, |body| _ = body.insert(Ammo(3)));
    harness.run(seconds(1));
    harness.client_mut(ada).pulse(&Press::Throw(1)).unwrap();
    change_body(&mut harness, ada, |body| _ = body.insert(Ammo(0)));
    harness.run(ms(100));
    assert_eq!(balls(&harness, ada).len(), 1);
    harness.run(ms(300));
    assert_eq!(
        (balls(&harness, ada), harness.client(ada).body().unwrap().get()),
        (vec![], Some(Ammo(0)))
    );
}

#[test]
fn a_player_takes_control_of_another_body_and_the_old_one_stands() {
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [link(150, 0.0)]);
    harness.client_mut(ada).set_input(&Walk(Vec3::Z)).unwrap();
    harness.run(seconds(1));
    let (old, player, left_at) = (harness.body(ada), harness.player(ada), harness.position(ada));
    let (_, id) = harness
        .spawn(ada, (BodyOf(player), Mover::default(), Transform::from_xyz(-20.0, 1.0, 0.0)));
    harness.run(seconds(2));
    assert_eq!(
        (
            harness.client(ada).body().unwrap().id(),
            harness.world(ada).get::<Transform>(old).unwrap().translation.z
        ),
        (id, left_at.z)
    );
    assert!(
        (drawn(&harness, ada).x + 20.0).abs() < 0.01
            && drawn(&harness, ada).z > harness.position(ada).z
            && harness.position(ada).z > 1.8
    );
}

#[test]
fn each_pulse_is_used_once_in_order_and_one_a_tick_through_loss_and_a_resume() {
    let bad = LinkConditions { duplication: 0.1, ..link(150, 0.3) };
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [bad]);
    let mut pressed = Vec::new();
    for tick in 0..900 {
        harness.set_link(ada, if (300..380).contains(&tick) { cut() } else { bad });
        for _ in 0..if tick % 7 == 0 && tick < 800 { 4 } else { 0 } {
            let press = Press::Throw(pressed.len() as u32);
            pressed.extend(harness.client_mut(ada).pulse(&press).map(|()| press));
        }
        harness.tick();
    }
    let (ticks, used): (Vec<_>, Vec<_>) =
        harness.world(ada).resource::<Presses>().0.iter().copied().unzip();
    assert!(used == pressed && used.len() > 300 && ticks.is_sorted_by(|a, b| a < b));
}

#[test]
fn sixteen_pulses_wait_at_most_and_a_new_round_drops_them() {
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [perfect()]);
    let results: Vec<_> = (0..17).map(|_| harness.client_mut(ada).pulse(&Press::Jump)).collect();
    assert_eq!(results[15..], [Ok(()), Err(Refusal::PulsesWaiting)]);
    harness.run_until(|harness| harness.world(ada).resource::<Presses>().0.len() == 3);
    harness.world(ada).commands().new_round();
    harness.run(seconds(1));
    harness.client_mut(ada).pulse(&Press::Throw(1)).unwrap();
    harness.run(seconds(1));
    assert_eq!(
        harness.world(ada).resource::<Presses>().0[3..]
            .iter()
            .map(|(_, press)| *press)
            .collect::<Vec<_>>(),
        [Press::Throw(1)]
    );
}

#[test]
fn a_launch_that_the_room_holds_still_comes_to_rest_for_its_owner_too() {
    let (mut harness, [ada]) = start(&course(Space::ThreeD), [link(150, 0.0)]);
    harness.world(ada).add_observer(|added: On<Add, Ball>, mut commands: Commands| {
        _ = commands.entity(added.entity).remove::<Launched>()
    });
    change_body(&mut harness, ada, |body| _ = body.insert(Ammo(1)));
    harness.run(seconds(1));
    harness.client_mut(ada).pulse(&Press::Throw(1)).unwrap();
    harness.run(seconds(1));
    assert!(balls(&harness, ada)[0].1.abs() < 0.02);
}
