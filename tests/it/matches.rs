use heronry::games::arena;

use crate::common::*;

/// Each tick shows its own number, and a random one that a crash would draw differently.
fn counting() -> Game {
    recording(game_with(|app| {
        app.add_systems(Startup, |mut replays: Replays, mut commands: Commands| {
            commands.spawn((Replicated, Number(0)));
            replays.start_match().unwrap();
        })
        .add_systems(
            Tick,
            |mut number: Single<&mut Number>, info: Res<RoomInfo>, mut commands: Commands| {
                number.0 = info.now().as_millis() as u32;
                commands.insert_resource(Round(info.tick() as u32));
            },
        );
    }))
}

/// Ends the match, and checks that it plays with no gap. Gives the time shown at each tick.
fn finish(harness: &mut Harness, client: ClientId) -> Vec<u32> {
    let id = with_replays(harness, client, |replays| replays.end_match().unwrap());
    harness.run(seconds(1));
    let mut playback = watch(harness, id).unwrap();
    let time = |tick: u64| {
        assert_eq!((playback.resource(), playback.damage()), (Some(Round(tick as u32)), None));
        let Number(time) = playback.entities().find_map(|seen| seen.get()).unwrap();
        playback.advance(ms(50));
        time
    };
    watch(harness, id).unwrap().ticks().map(time).collect()
}

fn tick(harness: &mut Harness, client: ClientId) -> usize {
    harness.world(client).resource::<RoomInfo>().tick() as usize
}

#[test]
fn a_match_goes_on_across_sleep_restarts_and_crashes_and_holds_only_what_stands() {
    let (mut harness, ada) = at_home(&counting());
    harness.run(seconds(70));
    let back = fall_asleep(&mut harness, ada);
    let ada = harness.try_join(|_| back).unwrap();
    harness.run(seconds(3));
    harness.restart();
    come_back(&mut harness, &[ada]);
    harness.run(ms(6_500));
    let (reached, crashed) = (tick(&mut harness, ada), harness.now().as_millis() as u32);
    harness.crash();
    harness.run_until(|harness| harness.world_of("home").is_some());
    let restored = harness.world_of("home").unwrap().resource::<RoomInfo>().tick() as usize;
    come_back(&mut harness, &[ada]);
    let (last, times) = (tick(&mut harness, ada) + 1, finish(&mut harness, ada));
    assert!(
        (reached - 100..reached).contains(&restored)
            && times.len() == last
            && harness.faults().is_empty()
    );
    assert!(
        times[restored - 2] < crashed && times[restored - 1] > crashed,
        "what the crash undid is not in it"
    );
}

#[test]
fn it_is_served_only_when_it_is_over_or_shared_and_expires_from_its_end() {
    let (mut harness, ada) =
        at_home(&counting().settings(|settings| settings.replay_retention = seconds(100)));
    let id = with_replays(&mut harness, ada, |replays| replays.match_id().unwrap());
    harness.run(seconds(130));
    assert_eq!(harness.replay(id), Err(Refusal::MatchRunning));
    with_replays(&mut harness, ada, |replays| replays.share_match().unwrap());
    harness.run(seconds(10));
    assert!(watch(&mut harness, id).unwrap().ticks().count() + 100 > tick(&mut harness, ada));
    harness.world(ada).commands().close_room("over");
    harness.world(ada).flush();
    harness.run(seconds(99));
    assert!(harness.replay(id).is_ok());
    harness.run(seconds(2));
    assert_eq!(harness.replay(id), Err(Refusal::ReplayExpired));
}

#[test]
fn a_failing_or_lagging_store_a_size_limit_or_a_new_build_ends_it_early_with_no_gap() {
    let troubles: [fn(&mut Harness); 4] = [
        |harness| harness.fail_store(0, u64::MAX),
        |harness| harness.set_store_delay(seconds(60)),
        |harness| {
            harness.deploy(&counting().settings(|settings| settings.match_bytes = 1_024)).unwrap()
        },
        |harness| {
            harness.deploy(&counting().settings(|settings| settings.precision = 0.02)).unwrap()
        },
    ];
    for (index, trouble) in troubles.into_iter().enumerate() {
        let (mut harness, ada) = at_home(&counting());
        let id = with_replays(&mut harness, ada, |replays| replays.match_id().unwrap());
        harness.run(seconds(10));
        trouble(&mut harness);
        harness.run(seconds(70));
        harness.fail_store(0, 0);
        harness.set_store_delay(Duration::ZERO);
        harness.run(seconds(65));
        assert_eq!(harness.replay(id), Err(Refusal::MatchRunning), "{index}");
        let warnings =
            fault_kinds(&harness).into_iter().filter(|kind| *kind == "replays_stopped").count();
        assert!(
            warnings == 1 && (160..1_500).contains(&finish(&mut harness, ada).len()),
            "{index}: {warnings} warnings"
        );
    }
}

#[test]
fn the_arena_records_its_match_shows_killcams_and_clips_multi_kills() {
    let (mut harness, clients) = start(&arena::game(), [perfect(); 6]);
    clients.iter().for_each(|client| harness.play(*client, "fighter"));
    let id = with_replays(&mut harness, clients[0], |replays| replays.match_id().unwrap());
    harness.run(seconds(30));
    clients.iter().for_each(|client| harness.client_mut(*client).leave());
    harness.run(seconds(1));
    let [kills, killcams, clips] =
        [harness.count("kills"), harness.script_count("killcams"), harness.count("clips")];
    assert!(
        killcams > 10 && (1..kills).contains(&clips) && harness.count("replays") == clips + 1,
        "{kills} {killcams} {clips}"
    );

    let mut playback = watch(&mut harness, id).unwrap();
    playback.seek(*playback.ticks().end() as f64 - 10.0);
    let recorded: u32 = playback
        .entities()
        .filter_map(|seen| seen.get())
        .map(|record: arena::Record| record.kills)
        .sum();
    assert!(playback.ticks().count() > 900 && recorded > 10 && playback.map().is_some());
}

/// The values that the entity's `Number` takes in the replay, in order.
fn numbers_in(harness: &mut Harness, replay: ReplayId, id: NetId) -> Vec<u32> {
    let mut playback = watch(harness, replay).unwrap();
    let at = |tick: u64| {
        playback.seek(tick as f64);
        playback.entity(id)?.get().map(|Number(number)| number)
    };
    let mut numbers: Vec<_> = watch(harness, replay).unwrap().ticks().filter_map(at).collect();
    numbers.dedup();
    numbers
}

#[test]
fn a_match_holds_its_deciding_tick_and_nothing_from_before_it_between_frames_too() {
    for phase in 0..4 {
        let (mut harness, ada) = at_home(
            &recording(game_with(|_| {})).settings(|settings| settings.send_rate = Some(5)),
        );
        let (entity, id) = harness.spawn(ada, Number(0));
        harness.run(ms(500 + 50 * phase));
        harness.world(ada).entity_mut(entity).insert(Number(1));
        let replay = with_replays(&mut harness, ada, |replays| replays.start_match().unwrap());
        harness.run(seconds(3));
        harness.world(ada).entity_mut(entity).insert(Number(99));
        with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
        harness.run(seconds(1));
        assert_eq!(numbers_in(&mut harness, replay, id), [1, 99]);
    }
}

#[test]
fn what_a_crash_undid_is_cut_from_the_match_of_a_room_that_waits_for_events() {
    let game = Game::new(
        "test",
        |protocol: &mut Protocol| _ = protocol.component::<Number>(),
        |_: &mut App| {},
    );
    let (mut harness, ada) =
        at_home(&recording(game).settings(|settings| settings.mode = Mode::Event));
    let (entity, id) = harness.spawn(ada, Number(1));
    let replay = with_replays(&mut harness, ada, |replays| replays.start_match().unwrap());
    for number in 2..92 {
        harness.world(ada).entity_mut(entity).insert(Number(number));
        harness.run(ms(100));
    }
    harness.crash();
    harness.run_until(|harness| harness.world_of("home").is_some());
    come_back(&mut harness, &[ada]);
    with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
    harness.run(seconds(1));
    let numbers = numbers_in(&mut harness, replay, id);
    assert!(numbers.is_sorted() && (40..90).contains(&numbers.len()), "{numbers:?}");
}

#[test]
fn a_match_whose_end_missed_the_store_can_be_watched_once_the_store_is_back() {
    let (mut harness, ada) = at_home(&counting());
    harness.run(seconds(12));
    harness.fail_store(0, u64::MAX);
    let id = with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
    harness.run(seconds(1));
    harness.fail_store(0, 0);
    harness.run(seconds(61));
    assert!(watch(&mut harness, id).unwrap().ticks().count() > 150);
}

#[test]
fn restoring_an_older_save_leaves_a_finished_match_whole() {
    let (mut harness, ada) = at_home(&counting());
    harness.run(seconds(14));
    let id = with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
    harness.run(ms(200));
    let (file, saves) = (harness.replay(id).unwrap(), harness.saves("home").unwrap());
    harness
        .restore_room("home", saves.iter().map(|save| save.number).min().unwrap(), true)
        .unwrap();
    harness.run(seconds(10));
    assert!(harness.replay(id).unwrap() == file);
}

#[test]
fn a_fetched_file_does_not_name_its_room() {
    let (mut harness, ada) = at_home(&counting());
    let id = with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
    harness.run(seconds(1));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), harness.replay(id).unwrap()).unwrap();
    let info = crate::cli::in_folder(&folder, &["replay", "info", "file"]).output().unwrap();
    assert!(String::from_utf8(info.stdout).unwrap().contains(r#"room = """#));
}

#[test]
fn the_game_hears_that_a_new_build_has_ended_its_recording() {
    let (sender, heard) = std::sync::mpsc::channel();
    let game = recording(game_with(move |app| {
        let sender = sender.clone();
        app.add_observer(move |saved: On<ReplaySaved>| {
            sender.send((saved.id, saved.result.clone())).unwrap()
        });
    }));
    let (mut harness, ada) = at_home(&game);
    let id = with_replays(&mut harness, ada, |replays| replays.start_match().unwrap());
    harness.run(seconds(5));
    harness.deploy(&game.settings(|settings| settings.precision = 0.02)).unwrap();
    harness.run(seconds(5));
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [(id, Err(Refusal::NotRecording))]);
}
