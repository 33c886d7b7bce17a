//! Replays: `cargo bench --bench replays -- [record|seek]`. It prints the tables of docs/performance.md.

#[path = "support/median.rs"]
mod median;

use std::{
    env, fs,
    io::Read,
    process::{Command, Stdio},
    time::Instant,
};

use bevy_ecs::system::RunSystemOnce;
use heronry::{
    games::{arena, crowd},
    prelude::*,
    testing::{ClientId, Harness},
};

fn median_micros(times: Vec<Duration>) -> f64 {
    median::median(times) * 1e6
}

fn start(game: Game, script: &str, players: usize) -> (Harness, ClientId, Option<ReplayId>) {
    let mut harness = Harness::new(&game, 1).expect("the game is sound");
    let clients: Vec<_> =
        (0..players).map(|_| harness.add(harness.join(), LinkConditions::default())).collect();
    clients.iter().for_each(|client| harness.play(*client, script));
    harness.run(Duration::from_secs(3));
    let id = harness
        .world(clients[0])
        .run_system_once(|mut replays: Replays| replays.start_match().ok())
        .expect("it runs");
    (harness, clients[0], id)
}

fn finish((harness, client, id): &mut (Harness, ClientId, Option<ReplayId>)) -> Vec<u8> {
    harness
        .world(*client)
        .run_system_once(|mut replays: Replays| replays.end_match().ok())
        .map(|_: Option<ReplayId>| ())
        .expect("it runs");
    harness.tick();
    harness.replay(id.expect("it records")).expect("it is stored")
}

fn record() {
    println!(
        "| Game | Tick, µs | Recording a match, µs | Added | Stored, kB a minute |\n|---|--:|--:|--:|--:|"
    );
    let cases = [
        ("crowd", crowd::game(), "steady", 100),
        ("crowd", crowd::game(), "steady", 1_000),
        ("arena", arena::game(), "fighter", 8),
        ("arena", arena::game(), "fighter", 16),
    ];
    for (name, game, script, players) in cases {
        // Two of each, in both orders, because a room's place in memory shows in its tick.
        let mut rooms = [false, true, true, false].map(|is_on| {
            (
                start(game.clone().settings(|settings| settings.replay = is_on), script, players),
                Vec::new(),
            )
        });
        let began = rooms[1].0.0.now();
        // In turns, so that all meet the same drift of the machine.
        for _ in 0..30 {
            for ((harness, ..), times) in &mut rooms {
                times.extend((0..20).map(|_| (harness.tick(), harness.tick_time()).1));
            }
        }
        let per_minute = finish(&mut rooms[1].0).len() as f64 * 60.0
            / (rooms[1].0.0.now() - began).as_secs_f64();
        let [first, second, third, fourth] = rooms.map(|(_, times)| median_micros(times));
        let (off, on) = (first.midpoint(fourth), second.midpoint(third));
        println!(
            "| {name}, {players} players | {off:.0} | {on:.0} | {:.1}% | {:.0} |",
            (on / off - 1.0) * 100.0,
            per_minute / 1e3
        );
    }
}

/// Exports the file, and gives the process's peak memory as it stands near the end.
fn export_mib(file: &[u8]) -> f64 {
    let path = tempfile::NamedTempFile::new().expect("a temporary file");
    fs::write(&path, file).expect("it can be written");
    let mut child = Command::new(env!("CARGO_BIN_EXE_heronry"))
        .args(["replay", "export"])
        .arg(path.path())
        .stdout(Stdio::piped())
        .spawn()
        .expect("it starts");
    let (mut out, mut buffer, mut peak) =
        (child.stdout.take().expect("it is piped"), vec![0; 1 << 16], 0.0);
    while out.read(&mut buffer).expect("it can be read") > 0 {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak = status
            .split_once("VmHWM:")
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok())
            .unwrap_or(peak);
    }
    assert!(child.wait().expect("it ends").success());
    peak / 1024.0
}

fn seek() {
    println!(
        "| A match of 20 runners | Stored, kB | Open, µs | Seek, µs | Export's peak memory, MiB |\n|---|--:|--:|--:|--:|"
    );
    for minutes in [1, 60] {
        let mut room = start(crowd::game(), "steady", 20);
        room.0.run(Duration::from_secs(60 * minutes));
        let (file, join) = (bytes::Bytes::from(finish(&mut room)), room.0.join());
        let timed = |work: &mut dyn FnMut()| {
            median_micros((0..501).map(|_| (Instant::now(), work()).0.elapsed()).collect())
        };
        let open = || Playback::open(&join, file.clone()).expect("it opens");
        let (mut playback, mut dice) =
            (open(), <rand::rngs::SmallRng as rand::SeedableRng>::seed_from_u64(1));
        let (opening, seeking) = (
            timed(&mut || drop(open())),
            timed(&mut || playback.seek(dice.random_range(playback.ticks()) as f64)),
        );
        println!(
            "| {minutes} min | {} | {opening:.0} | {seeking:.1} | {:.1} |",
            file.len() / 1_000,
            export_mib(&file)
        );
    }
}

fn main() {
    let chosen: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    for (name, table) in [("record", record as fn()), ("seek", seek)] {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            table();
            println!();
        }
    }
}
