use crate::common::*;

#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mode {
    laps: u8,
    night: bool,
}

fn racing() -> Game {
    game()
        .options(|mode: &Mode, _| if mode.laps < 10 { Ok(()) } else { Err("too many laps".into()) })
}

#[test]
fn any_room_fills_one_before_it_makes_the_next_and_never_picks_a_named_one() {
    let mut harness = Harness::new(&game().settings(|settings| settings.seats = 2), 1).unwrap();
    harness.try_join(|join| join.room("ours")).unwrap();
    let clients = [(); 3].map(|()| harness.connect(perfect()));
    let [a, b, c] = clients.map(|client| harness.client(client).room().unwrap());
    assert!(a == b && b != c && a != "ours" && c != "ours");
}

#[test]
fn a_full_room_refuses_by_name() {
    let mut harness = Harness::new(&game().settings(|settings| settings.seats = 1), 1).unwrap();
    harness.try_join(|join| join.room("one")).unwrap();
    assert_eq!(harness.try_join(|join| join.room("one")), Err(Refusal::RoomFull));
}

#[test]
fn options_are_checked_reach_the_room_and_keep_players_apart() {
    let mut harness = Harness::new(&racing(), 1).unwrap();
    let with = |json: &str| {
        let options: serde_json::Value = json.parse().unwrap();
        move |join: Join| join.options(options)
    };
    let long = harness.try_join(with(r#"{"laps": 5}"#)).unwrap();
    assert_eq!(*harness.world(long).resource::<Mode>(), Mode { laps: 5, night: false });
    let same = harness.try_join(|join| join.options(Mode { laps: 5, night: false })).unwrap();
    let plain = harness.connect(perfect());
    assert_eq!(harness.client(long).room(), harness.client(same).room());
    assert_ne!(harness.client(long).room(), harness.client(plain).room());

    assert_eq!(
        harness.try_join(with(r#"{"laps": 50}"#)),
        Err(Refusal::BadOptions("too many laps".into()))
    );
    for bad in [r#"{"lapz": 1}"#, r#"{"laps": "x"}"#, "3"] {
        assert_eq!(harness.try_join(with(bad)).unwrap_err().name(), "bad_options", "{bad}");
    }
    let room = harness.client(long).room().unwrap().to_owned();
    assert_eq!(
        harness.try_join(|join| with("{}")(join).room(&room)).unwrap_err().name(),
        "options_differ"
    );
    assert!(harness.try_join(|join| join.room(&room)).is_ok());
}

#[test]
fn a_game_can_forbid_rooms_made_by_clients() {
    let game = game().settings(|settings| {
        (settings.client_rooms, settings.rooms, settings.seats) =
            (Some(false), vec!["hall".into()], 1)
    });
    let mut harness = Harness::new(&game, 1).unwrap();
    assert_eq!(harness.try_join(|join| join.room("mine")), Err(Refusal::NoSuchRoom));
    harness.connect(perfect());
    assert_eq!(harness.try_join(|join| join), Err(Refusal::NoSuchRoom));
    assert_eq!(harness.rooms(), ["hall"]);
}

#[test]
fn an_empty_room_ends_after_thirty_seconds() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    harness.client_mut(ada).leave();
    harness.run(seconds(29));
    assert_eq!(harness.rooms().len(), 1);
    harness.run(seconds(2));
    assert!(harness.rooms().is_empty());
}

#[test]
fn closing_a_room_tells_its_players_why() {
    let (mut harness, [ada]) = start(&game(), [link(100, 0.2)]);
    harness.world(ada).commands().close_room("full time");
    harness.world(ada).flush();
    harness.run(seconds(2));
    assert_eq!(
        *harness.client(ada).status(),
        Status::Ended(Refusal::RoomClosed("full time".into()))
    );
    assert!(harness.rooms().is_empty());
}

#[test]
fn a_panic_ends_that_room_alone_and_says_why() {
    let game = game_with(|app| {
        app.add_systems(Tick, |round: Option<Res<Round>>| {
            assert!(round.is_none(), "the roof fell in")
        });
    });
    let mut harness = Harness::new(&game, 1).unwrap();
    let [ada, bob] = ["a", "b"].map(|room| harness.try_join(|join| join.room(room)).unwrap());
    let before = harness.client(bob).traffic().frames;
    harness.world(ada).insert_resource(Round(1));
    harness.run(seconds(1));
    assert_eq!(
        (harness.refusals(ada), &*harness.faults()[0].message),
        (vec!["room_failed"], "the roof fell in")
    );
    assert_eq!(harness.client(bob).traffic().frames - before, 20);
    assert!(harness.try_join(|join| join.room("a")).is_ok(), "the name is free again");
}

#[test]
fn a_failing_system_is_named_once_and_counted_each_time() {
    fn always_fails() -> Result {
        Err("no luck".into())
    }
    let (harness, [ada]) =
        start(&game_with(|app| _ = app.add_systems(Tick, always_fails)), [perfect()]);
    let [fault] = harness.faults() else { panic!("{:?}", harness.faults()) };
    assert!(
        fault.source.ends_with("always_fails") && fault.message.starts_with("no luck"),
        "{fault:?}"
    );
    assert!(harness.count("system_errors") > 20);
    assert_eq!(*harness.client(ada).status(), Status::Playing);
}

#[test]
fn timers_fire_on_time_repeat_without_drift_and_can_be_cancelled() {
    let game = game_with(|app| {
        app.add_observer(|fired: On<TimerFired>, info: Res<RoomInfo>, mut log: ResMut<Log>| {
            log.0.push(format!("{} {}", fired.name, info.tick()))
        });
        app.add_systems(Startup, |mut timers: ResMut<Timers>| {
            timers.after("once", ms(500));
            timers.after("never", ms(100));
            timers.every("beat", ms(330));
            assert!(timers.cancel("never"));
        });
    });
    let (mut harness, [ada]) = start(&game, [perfect()]);
    assert_eq!(harness.log(ada), ["joined", "beat 8", "once 11", "beat 15", "beat 21"]);
}

#[test]
fn the_same_seed_gives_the_same_random_numbers_and_rooms_differ() {
    let draw = |seed| {
        let mut harness = Harness::new(&game(), seed).unwrap();
        ["a", "b"].map(|room| {
            let client = harness.try_join(|join| join.room(room)).unwrap();
            harness.world(client).resource_mut::<RoomRng>().random::<u64>()
        })
    };
    assert_eq!(draw(1), draw(1));
    assert!(draw(1) != draw(2) && draw(1)[0] != draw(1)[1]);
}

#[test]
fn a_lower_send_rate_sends_fewer_frames_and_loses_no_change() {
    let game =
        game().settings(|settings| (settings.tick_rate, settings.send_rate) = (60, Some(10)));
    let (mut harness, [ada]) = start(&game, [perfect()]);
    let (entity, id) = harness.spawn(ada, (Number(1), Dial(1.0)));
    let before = harness.client(ada).traffic();
    harness.run(seconds(1));
    harness.world(ada).entity_mut(entity).insert(Number(2)).remove::<Dial>();
    harness.run(seconds(1));
    let after = harness.client(ada).traffic();
    assert_eq!((after.frames - before.frames, after.ticks - before.ticks), (20, 120));
    assert_eq!((harness.shown(ada, id), harness.shown::<Dial>(ada, id)), (Some(Number(2)), None));
}

#[test]
fn each_stage_has_its_times_kept() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let times = harness.timings(ada).stages();
    assert_eq!(times.iter().map(|time| time.stage).collect::<Vec<_>>(), Stage::ALL);
    assert!(times.iter().all(|time| time.p50_ms <= time.p95_ms && time.p95_ms <= time.max_ms));
    assert!(times[Stage::Interest as usize].max_ms > 0.0);
}
