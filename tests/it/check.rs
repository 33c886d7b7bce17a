use std::sync::atomic::{AtomicU32, Ordering};

use heronry::testing::check;

use crate::common::*;

/// Real times are left out, since tests share their cores.
fn kinds(game: Game) -> Vec<&'static str> {
    let mut kinds: Vec<_> = check(&game, 1, seconds(10))
        .unwrap()
        .iter()
        .map(|finding| finding.kind)
        .filter(|kind| *kind != "slow_ticks")
        .collect();
    kinds.dedup();
    kinds
}

#[test]
fn the_shipped_games_have_no_faults() {
    use heronry::games::*;
    for game in [crowd::game(), arena::game(), tabletop::game(), homestead::game()] {
        let findings = check(&game, 1, seconds(20)).unwrap();
        assert!(findings.iter().all(|finding| finding.kind == "slow_ticks"), "{findings:?}");
    }
}

#[test]
fn it_finds_a_panic_on_an_odd_input_and_a_number_that_is_not_finite() {
    let plain = |rules: fn(&mut App)| Game::new("test", protocol, rules);
    let trusting = |app: &mut App| {
        _ = app.add_systems(Tick, |pushes: Query<&Input<Push>>| {
            pushes.iter().for_each(|push| assert!(push.0 < 1e6))
        })
    };
    assert_eq!(kinds(plain(trusting)), ["panic"]);
    assert_eq!(kinds(plain(|_| {}).bot("clumsy", |_: &mut Bot| panic!("oops"))), ["panic"]);
    assert_eq!(
        kinds(plain(|app| _ = app.world_mut().spawn((Replicated, Dial(f32::NAN))))),
        ["non_finite", "view"]
    );
}

#[test]
fn it_finds_a_change_that_clients_never_get() {
    let hidden = |mut number: Single<&mut Number>, info: Res<RoomInfo>| {
        number.bypass_change_detection().0 = u32::from(info.tick() > 40)
    };
    assert_eq!(
        kinds(Game::new("test", protocol, move |app| _ =
            app.add_systems(Tick, hidden).world_mut().spawn((Replicated, Number(0))))),
        ["view"]
    );
}

#[test]
fn it_finds_movement_that_a_client_cannot_repeat() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let erratic = |step: &mut Step, _: &Push| {
        step.pose.position.x = (CALLS.fetch_add(1, Ordering::Relaxed) % 1_000) as f32
    };
    let rules = |app: &mut App| {
        _ = app.add_observer(|joined: On<Joined>, mut commands: Commands| {
            _ = commands.spawn((BodyOf(joined.player), Transform::IDENTITY))
        })
    };
    assert_eq!(
        kinds(Game::new("test", move |protocol| _ = protocol.predict(erratic), rules)),
        ["prediction"]
    );
}

#[test]
fn it_finds_ticks_over_their_budget() {
    let game =
        Game::new("test", protocol, |app| _ = app.add_systems(Tick, || std::thread::sleep(ms(5))));
    assert_eq!(
        check(&game.settings(|settings| settings.tick_rate = 240), 1, ms(100)).unwrap()[0].kind,
        "slow_ticks"
    );
}

#[test]
fn the_command_exits_0_for_a_sound_game_and_2_for_an_unknown_one() {
    assert!(
        stdout(
            binary()
                .args(["check", "tabletop", "--runs", "1", "--seconds", "10"])
                .output()
                .unwrap()
        )
        .contains("no faults")
    );
    assert_eq!(binary().args(["check", "chess"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn it_finds_state_that_a_restore_would_lose_until_that_is_saved_or_excused() {
    #[derive(Component, Serialize, Deserialize)]
    struct Mood(u8);
    #[derive(Resource, Default, Serialize, Deserialize)]
    struct Visits(u32);
    #[derive(Component, Serialize, Deserialize)]
    struct Stock(std::collections::HashMap<u8, u8>);

    let findings = |more: fn(&mut App)| {
        let rules = move |app: &mut App| {
            app.init_resource::<Visits>().save::<Stock>().add_observer(
                |joined: On<Joined>, mut visits: ResMut<Visits>, mut commands: Commands| {
                    visits.0 += 1;
                    commands.spawn((
                        BodyOf(joined.player),
                        Mood(1),
                        Stock((0..20).zip(0..).collect()),
                    ));
                },
            );
            more(app);
        };
        let found = check(&Game::new("test", protocol, rules), 1, seconds(4)).unwrap();
        found
            .into_iter()
            .filter(|finding| finding.kind != "slow_ticks")
            .map(|finding| finding.to_string())
            .collect::<Vec<_>>()
    };
    let found = findings(|_| {});
    assert!(
        found.len() == 2
            && found[0].starts_with("restore: `Mood` is lost")
            && found[1].contains("app.save::<Visits>()"),
        "{found:?}"
    );
    assert_eq!(findings(|app| _ = app.save::<Mood>().unsaved::<Visits>()), [""; 0]);

    let found = findings(|app| {
        app.save::<Mood>()
            .save::<Visits>()
            .add_systems(Tick, |new: Query<(), Added<Mood>>, mut visits: ResMut<Visits>| {
                visits.0 += new.count() as u32
            })
            .add_systems(Startup, |mut commands: Commands| {
                _ = commands.spawn(Replicated).observe(|_: On<Transferred>| {})
            });
    });
    assert!(
        found.len() == 2
            && found[0].contains("`Visits` changes at each wake")
            && found[1].contains("own observers"),
        "{found:?}"
    );
}
