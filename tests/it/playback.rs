use std::collections::BTreeMap;

use heronry::{Config, games::arena};

use crate::common::*;

type Picture = (
    BTreeMap<NetId, (Option<Number>, Option<Blob>, Option<Target>, Option<SeatId>, Option<Vec3>)>,
    Option<Round>,
);

/// One piece of drawing code, for a live client and a replay.
fn picture(client: &Client) -> Picture {
    let entities = client.entities().map(|seen| {
        (
            seen.id(),
            (
                seen.get(),
                seen.get(),
                seen.get(),
                seen.owner(),
                seen.newest_pose().map(|pose| pose.position),
            ),
        )
    });
    (entities.collect(), client.resource())
}

#[track_caller]
fn assert_alike(mut replayed: Picture, watched: &Picture, tolerance: f32, tick: u64) {
    for ((.., replayed), (.., watched)) in replayed.0.values_mut().zip(watched.0.values()) {
        if replayed.zip(*watched).is_some_and(|(a, b)| a.distance(b) <= tolerance) {
            *replayed = *watched;
        }
    }
    assert_eq!(replayed, *watched, "at tick {tick}");
}

fn stir(
    things: Query<(Entity, &NetId), With<Number>>,
    mut moving: Query<(&Dial, &mut Transform)>,
    mut rng: ResMut<RoomRng>,
    mut commands: Commands,
) {
    moving.iter_mut().for_each(|(speed, mut at)| {
        let sway = (at.translation.x / 2.0).sin() / 5.0;
        at.translation += Vec3::new(speed.0, sway, 0.0);
    });
    let picked = [(); 2].map(|()| things.iter().choose(&mut **rng));
    let ([Some((thing, _)), Some((_, other))], 5..) = (picked, things.count()) else {
        commands.spawn((Replicated, Number(0), Dial(0.1), Transform::IDENTITY));
        return;
    };
    let mut thing = commands.entity(thing);
    match rng.random_range(0..14) {
        0 => thing.despawn(),
        1 => _ = thing.insert(Number(rng.random())),
        2 => _ = thing.insert(Blob("b".repeat(rng.random_range(0..60)))),
        3 => _ = thing.remove::<Blob>(),
        4 => _ = thing.insert(Target(*other)),
        5 => _ = thing.insert(SeenBy::Owner),
        6 | 7 => _ = thing.remove::<SeenBy>(),
        8 => _ = thing.insert(Dial(rng.random_range(-0.5..0.5))),
        9 => {
            _ = thing
                .insert((Teleported, Transform::from_xyz(rng.random_range(-50.0..50.0), 0.0, 0.0)))
        }
        10 => commands.insert_resource(Round(rng.random())),
        11 => commands.send(To::All, Raw(vec![rng.random()])),
        _ => {}
    }
}

fn stirred() -> Game {
    recording(game_of(
        |protocol| _ = protocol.message_from_room::<Raw>(),
        |app| _ = app.add_systems(Tick, stir),
    ))
    .settings(|settings| settings.watchers = 1)
}

fn messages(events: impl Iterator<Item = ClientEvent>) -> Vec<Raw> {
    events.filter_map(|event| Some(event.message()?.0)).collect()
}

/// The file, and what a watcher held and heard in each tick.
fn record(seed: u64) -> (Vec<u8>, BTreeMap<u64, (Picture, Vec<Raw>)>) {
    let mut harness = Harness::new(&stirred(), seed).unwrap();
    let ada = harness.try_join(|join| join.room("home")).unwrap();
    let watcher = harness.try_join(|join| join.watch("home")).unwrap();
    harness.client_mut(ada).set_input(&Push(0.2)).unwrap();
    harness.run(seconds(1));
    harness.events(watcher);
    let (id, mut watched) = (
        with_replays(&mut harness, ada, |replays| replays.start_match().unwrap()),
        BTreeMap::new(),
    );
    for left in (0..300).rev() {
        (left == 0)
            .then(|| with_replays(&mut harness, ada, |replays| replays.end_match().unwrap()));
        harness.tick();
        let heard = messages(harness.events(watcher).into_iter());
        watched.insert(
            harness.world(ada).resource::<RoomInfo>().tick(),
            (picture(harness.client(watcher)), heard),
        );
    }
    (harness.replay(id).unwrap(), watched)
}

#[test]
fn a_replay_shows_what_a_watcher_held_at_every_tick_and_seeking_equals_playing() {
    for seed in seeds(6) {
        let ((file, watched), join) = (record(seed), stirred().join().unwrap());
        let [mut played, mut sought] =
            [(); 2].map(|()| Playback::open(&join, file.clone()).unwrap());
        assert!(played.ticks().eq(watched.keys().copied()));
        let mut pictures = BTreeMap::new();
        for (index, (tick, (held, heard))) in watched.iter().enumerate() {
            assert_alike(picture(&played), held, 0.025, *tick);
            assert!(
                index == 0 || messages(std::iter::from_fn(|| played.poll_event())) == *heard,
                "at tick {tick}"
            );
            pictures.insert(*tick, picture(&played));
            played.advance(ms(50));
        }
        let mut dice = Dice::seed_from_u64(seed);
        for _ in 0..300 {
            let tick = dice.random_range(sought.ticks());
            sought.seek(tick as f64);
            assert_alike(picture(&sought), &pictures[&tick], 0.0, tick);
        }
        assert!(played.is_over() && sought.poll_event().is_none());
    }
}

#[test]
fn it_pauses_changes_speed_draws_between_ticks_and_mirrors_into_a_world() {
    let mut playback = Playback::open(&stirred().join().unwrap(), record(1).0).unwrap();
    let first = playback.view_tick();
    let x = |playback: &Playback| {
        playback
            .entities()
            .find(|seen| seen.owner().is_some() && seen.pose().is_some())
            .unwrap()
            .pose()
            .unwrap()
            .position
            .x
    };
    let start = x(&playback);
    playback.is_paused = true;
    playback.advance(seconds(1));
    (playback.is_paused, playback.speed) = (false, 0.25);
    playback.advance(ms(2_100));
    assert!(playback.view_tick() == first + 10.5 && (x(&playback) - start - 2.1).abs() < 0.03);

    let (mut mirror, mut world) = (Mirror::default(), World::new());
    for tick in [200.0, 20.0, 290.0] {
        playback.seek(first + tick);
        playback.sync(&mut mirror, &mut world);
        let mut shown: Vec<_> = playback
            .entities()
            .filter_map(|seen| seen.get())
            .map(|Number(number)| number)
            .collect();
        shown.sort();
        assert_eq!(numbers(&mut world), shown);
    }
}

#[test]
fn a_truncated_or_altered_file_plays_to_its_last_good_chunk_and_says_so() {
    let ((file, watched), join) = (record(2), stirred().join().unwrap());
    let mut opened = 0;
    for at in (0..file.len()).step_by(97) {
        let mut altered = file.clone();
        altered[at] ^= 4;
        for mut playback in [altered, file[..at].to_vec()]
            .into_iter()
            .filter_map(|file| Playback::open(&join, file).ok())
        {
            (0..16).for_each(|_| playback.advance(seconds(1)));
            let last = *playback.ticks().end();
            assert!(
                playback.is_over()
                    && playback.damage().is_some()
                    && Some(&last) < watched.keys().last(),
                "byte {at}"
            );
            assert_alike(picture(&playback), &watched[&last].0, 0.025, last);
            opened += 1;
        }
    }
    assert!(opened > 50);
}

#[test]
fn a_later_build_plays_it_without_the_types_that_have_changed() {
    #[derive(Component, Serialize, Deserialize)]
    struct Blob(u8);
    #[derive(Component, Serialize, Deserialize)]
    struct Added;

    let (file, watched) = record(3);
    let later = Join::new("test", |protocol| {
        _ = protocol.component::<Added>().component::<Blob>().component::<Number>()
    })
    .unwrap();
    let mut playback = Playback::open(&later, file.clone()).unwrap();
    playback.seek(f64::INFINITY);
    let (held, _) = watched.values().last().unwrap();
    assert!(
        playback
            .entities()
            .all(|seen| seen.get::<Number>() == held.0[&seen.id()].0 && !seen.has::<Blob>())
            && playback.entities().count() == held.0.len()
    );
    assert!(playback.left_out().contains(&"Blob".into()));
    assert!(matches!(
        Playback::open(&arena::game().join().unwrap(), file),
        Err(Refusal::BadReplay(_))
    ));
}

#[test]
fn a_client_fetches_a_match_by_its_id_once_it_is_over() {
    let (sender, ids) = std::sync::mpsc::channel();
    let game = recording(game_with(move |app| {
        let sender = sender.clone();
        app.add_observer(move |_: On<Joined>, info: Res<RoomInfo>, mut replays: Replays| {
            if info.name() == "home" {
                sender.send(replays.start_match().unwrap()).unwrap();
            }
        })
        .add_observer(|_: On<Left>, mut commands: Commands| commands.close_room("over"));
    }));
    let (folder, any_port) = (tempfile::tempdir().unwrap(), "127.0.0.1:0".parse().unwrap());
    let server = Server::new()
        .game(game.clone())
        .start(Config {
            http: any_port,
            udp: any_port,
            data: folder.path().into(),
            ..Config::default()
        })
        .unwrap();
    let (join, deadline) = (game.join().unwrap(), std::time::Instant::now() + seconds(30));
    let mut connection = Connection::new(&server.url(), join.clone().room("home"));
    while connection.traffic().frames < 5 && std::time::Instant::now() < deadline {
        connection.update();
    }
    let id = ids.try_recv().unwrap();
    let fetch = || Playback::fetch(&join, &server.url(), id);
    assert_eq!(
        (fetch().err(), Playback::fetch(&join, &server.url(), "1".parse().unwrap()).err()),
        (Some(Refusal::MatchRunning), Some(Refusal::NoSuchReplay))
    );
    drop(connection);
    let playback = std::iter::repeat_with(fetch)
        .take_while(|_| std::time::Instant::now() < deadline)
        .find_map(Result::ok)
        .unwrap();
    assert!(playback.roster().len() == 1 && playback.ticks().count() >= 5);
}

#[test]
fn a_chunk_that_is_missing_or_out_of_place_counts_as_damage() {
    let ((file, _), join) = (record(2), stirred().join().unwrap());
    let (magic, mut rest) = file.split_at(8);
    let chunks: Vec<_> = std::iter::from_fn(|| {
        rest.split_off(..24 + u32::from_le_bytes(*rest.first_chunk()?) as usize)
    })
    .collect();
    let last_tick = |chunks: &[&[u8]]| {
        let playback = Playback::open(&join, [magic, &chunks.concat()].concat()).unwrap();
        playback.damage().map(|_| *playback.ticks().end())
    };
    let (mut swapped, mut short) = (chunks.clone(), chunks.clone());
    swapped.swap(3, 4);
    short.remove(3);
    let cut = last_tick(&chunks[..3]);
    assert!(cut.is_some());
    assert_eq!([&chunks, &swapped, &short].map(|chunks| last_tick(chunks)), [None, cut, cut]);
}
