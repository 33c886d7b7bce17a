use std::{fs, process::Output};

use bevy_ecs::system::RunSystemOnce;
use serde_json::{Value, json};

use crate::common::*;

fn recorded() -> Game {
    game_with(|app| {
        app.add_observer(|saved: On<ClipSaved>, mut log: ResMut<Log>| {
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

fn ask(harness: &mut Harness, client: ClientId, length: Duration) -> Result<ClipId, Refusal> {
    harness.world(client).run_system_once(move |mut clips: Clips| clips.save(length)).unwrap()
}

fn clip(harness: &mut Harness, client: ClientId, length: Duration) -> Vec<u8> {
    let id = ask(harness, client, length).unwrap();
    harness.log(client);
    harness.run(ms(100));
    assert_eq!(harness.log(client), [format!("{id} Ok(())")]);
    harness.clip(id).unwrap().into()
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
    assert_eq!(ask(&mut harness, ada, seconds(61)), Err(Refusal::ClipTooLong));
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
