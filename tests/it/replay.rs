use std::{fs, process::Output};

use bevy_ecs::system::RunSystemOnce;
use serde_json::{Value, json};

use crate::common::*;

fn recorded() -> Game {
    game_with(|app| {
        app.add_observer(|saved: On<ReplaySaved>, mut log: ResMut<Log>| {
            log.0.push(format!("{} {:?}", saved.id, saved.result))
        });
        app.add_systems(
            Tick,
            |mut things: Query<(&mut Number, &mut Transform)>, info: Res<RoomInfo>| {
                for (mut number, mut transform) in &mut things {
                    (number.0, transform.translation.x) =
                        (info.tick() as u32 / 3, (info.tick() as f32 / 9.0).sin());
                }
            },
        );
    })
    .settings(|settings| (settings.replay, settings.view_radius) = (true, Some(5.0)))
}

fn ask(harness: &mut Harness, client: ClientId, length: Duration) -> Result<ReplayId, Refusal> {
    harness.world(client).run_system_once(move |mut replays: Replays| replays.clip(length)).unwrap()
}

fn clip(harness: &mut Harness, client: ClientId, length: Duration) -> Vec<u8> {
    let id = ask(harness, client, length).unwrap();
    harness.log(client);
    harness.run(ms(100));
    assert_eq!(harness.log(client), [format!("{id} Ok(())")]);
    harness.replay(id).unwrap()
}

fn export(clip: &[u8]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, clip).unwrap();
    binary().args(["replay", "export"]).arg(file.path()).output().unwrap()
}

fn lines(clip: &[u8]) -> Vec<Value> {
    stdout(export(clip)).lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_clip_holds_every_tick_of_everything_public_and_opens_without_the_games_types() {
    let (mut harness, [ada]) = start(&recorded(), [perfect()]);
    let (_, secret) = harness.spawn(ada, (SeenBy::Owner, Dial(7.0)));
    let (_, far) = harness.spawn(
        ada,
        (Number(0), Transform::from_xyz(0.0, 0.0, 900.0), Target(secret), Blob("x".repeat(5_000))),
    );
    harness.world(ada).insert_resource(Round(4));
    harness.run(seconds(7));
    let lines = lines(&clip(&mut harness, ada, seconds(5)));

    let last = harness.world(ada).resource::<RoomInfo>().tick() - 1;
    assert_eq!(
        lines.iter().map(|line| line["tick"].as_u64().unwrap()).collect::<Vec<_>>(),
        (last - 100..=last).collect::<Vec<_>>()
    );
    for (line, tick) in lines.iter().zip(last - 100..) {
        let [_player, _body, thing] = &line["entities"].as_array().unwrap()[..] else {
            panic!("{line}")
        };
        assert_eq!((&thing["id"], &line["resources"]), (&json!(far), &json!({"Round": 4})));
        assert_eq!(
            thing["components"],
            json!({"Number": tick / 3, "Target": 0, "Blob": "x".repeat(5_000)})
        );
        assert!(
            (thing["position"][0].as_f64().unwrap() - (tick as f64 / 9.0).sin()).abs() <= 0.025
        );
    }
}

#[test]
fn the_ring_keeps_sixty_seconds_or_what_fits_its_bytes() {
    let ticks_kept = |replay_bytes| {
        let (mut harness, [ada]) = start(
            &recorded().settings(|settings| settings.replay_bytes = replay_bytes),
            [perfect()],
        );
        harness.spawn(ada, (Number(0), Transform::IDENTITY));
        harness.run(seconds(70));
        lines(&clip(&mut harness, ada, seconds(60))).len()
    };
    assert_eq!(ticks_kept(8 << 20), 1_201);
    assert!((40..400).contains(&ticks_kept(2_000)));
}

#[test]
fn a_room_too_large_for_its_ring_stops_recording_and_names_the_setting() {
    let (mut harness, [ada]) =
        start(&recorded().settings(|settings| settings.replay_bytes = 2_000), [perfect()]);
    harness.spawn(ada, Blob("x".repeat(5_000)));
    harness.run(seconds(5));
    assert_eq!(
        harness.faults().iter().map(|fault| &*fault.source).collect::<Vec<_>>(),
        ["replay_bytes"]
    );
    assert_eq!(ask(&mut harness, ada, seconds(1)), Err(Refusal::NotRecording));
}

#[test]
fn clips_that_are_too_long_or_too_many_are_refused_by_name() {
    let (mut harness, [ada]) = start(&recorded(), [perfect()]);
    assert_eq!(ask(&mut harness, ada, seconds(61)), Err(Refusal::ReplayTooLong));
    let answers = [(); 9].map(|()| ask(&mut harness, ada, seconds(1)).err());
    assert_eq!((&answers[7], &answers[8]), (&None, &Some(Refusal::CoolingDown)));
}

#[test]
fn a_damaged_clip_plays_up_to_the_damage_and_says_so() {
    let (mut harness, [ada]) = start(&recorded(), [perfect()]);
    harness.spawn(ada, (Number(0), Transform::IDENTITY));
    harness.run(seconds(8));
    let whole = clip(&mut harness, ada, seconds(8));
    let mut flipped = whole.clone();
    flipped[whole.len() - 9] ^= 1;
    for damaged in [&whole[..whole.len() - 9], &flipped] {
        let output = export(damaged);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cut short or damaged"));
        assert!(output.stdout.len() > 1_000 && export(&whole).stdout.starts_with(&output.stdout));
    }
    assert!(String::from_utf8_lossy(&export(b"a text file").stderr).contains("not a replay file"));
}

#[test]
fn a_chunk_that_would_unpack_to_far_more_than_its_size_is_refused_unread() {
    let packed = zstd::bulk::compress(&vec![0; 200 << 20], 1).unwrap();
    let numbers =
        [&(packed.len() as u32).to_le_bytes()[..], &(200u32 << 20).to_le_bytes(), &[0; 8]].concat();
    let checksum = blake3::hash(&[&numbers[..], &packed].concat());
    let bomb = [&b"HERONRY\x01"[..], &numbers, &checksum.as_bytes()[..8], &packed].concat();
    assert!(String::from_utf8_lossy(&export(&bomb).stderr).contains("would unpack to more"));
    assert!(matches!(
        Playback::open(&recorded().join().unwrap(), bomb),
        Err(Refusal::BadReplay(_))
    ));
}

#[test]
fn a_game_can_record_a_roles_view_or_everything() {
    let declare = |protocol: &mut Protocol| {
        _ = protocol.private::<Dial>(Audience::Roles(vec![Role(1)])).message_from_room::<Raw>()
    };
    for (view, words) in [
        (ReplayView::Watcher, [false, false, false, false]),
        (ReplayView::Role(Role(1)), [true, true, false, false]),
        (ReplayView::Everything, [true; 4]),
    ] {
        let (mut harness, [ada]) = start(
            &recording(game_of(declare, |_| {})).settings(|settings| settings.replay_view = view),
            [perfect()],
        );
        harness.spawn(ada, Dial(1.0));
        harness.spawn(ada, (SeenBy::Roles(vec![Role(1)]), Blob("judges".into())));
        harness.spawn(ada, (SeenBy::Owner, Blob("nobody".into())));
        let player = harness.player(ada);
        [(To::All, 8), (To::Player(player), 9)]
            .into_iter()
            .for_each(|(to, byte)| harness.world(ada).commands().send(to, Raw(vec![byte])));
        harness.world(ada).flush();
        let id = ask(&mut harness, ada, seconds(1)).unwrap();
        harness.tick();
        let last = lines(&harness.replay(id).unwrap()).pop().unwrap();
        assert_eq!(
            ["Dial", "judges", "nobody", "[9]"].map(|word| last.to_string().contains(word)),
            words,
            "{view:?}"
        );
        assert_eq!(last["events"][0], json!({"name": "Raw", "from": null, "value": [8]}));
    }
}

#[test]
fn clips_expire_and_the_store_has_a_quota() {
    let limits = heronry::Limits { replay_mib: 1, ..Default::default() };
    let mut harness = Harness::with_limits(&recorded(), 1, limits).unwrap();
    let (ada, mut dice) = (harness.connect(perfect()), Dice::seed_from_u64(1));
    harness.spawn(ada, Blob((0..700_000).map(|_| dice.random_range('!'..='~')).collect()));
    let outcome = |harness: &mut Harness| {
        harness.run(seconds(3));
        let id = ask(harness, ada, ms(100)).unwrap();
        harness.run(ms(100));
        (id, harness.log(ada).pop().unwrap())
    };
    let (first, second) = (outcome(&mut harness), outcome(&mut harness));
    assert!(first.1.contains("Ok") && second.1.contains("replay_mib"), "{second:?}");
    harness.skip(seconds(30 * 86_400));
    assert_eq!(
        [first.0, second.0].map(|id| harness.replay(id).unwrap_err()),
        [Refusal::ReplayExpired, Refusal::NoSuchReplay]
    );
    assert_eq!(count_rows(&mut harness, "SELECT COUNT(*) FROM replay_chunks"), 0);
}
