//! The store: `cargo bench --bench storage -- [tick|save|sleep|restart|live]`. It prints the tables of
//! docs/performance.md.

#[path = "support/median.rs"]
mod median;
#[path = "support/server.rs"]
mod server;

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Instant,
};

use heronry::{prelude::*, testing::Harness};
use serde_json::Value;
use server::{ANY_PORTS, Server};

#[derive(Component, Serialize, Deserialize)]
struct Chest {
    gold: u32,
    label: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stick(i8, i8);

fn swarm_of(
    folder: &std::path::Path,
    url: &str,
    game: &str,
    count: &str,
    room_size: &str,
) -> std::process::Command {
    program(
        folder,
        &[
            "bots",
            "--json",
            "--server",
            url,
            "--game",
            game,
            "--count",
            count,
            "--room-size",
            room_size,
        ],
    )
}

fn median_ms(times: Vec<Duration>) -> f64 {
    median::median(times) * 1e3
}

/// Chests lie at rest, one to each 4 m². Players walk among them, and with `is_changing` one chest changes in
/// each tick.
fn vault(chests: u32, is_persistent: bool, is_changing: bool) -> Game {
    let side = (chests as f32).sqrt() * 2.0;
    let anywhere = move |rng: &mut RoomRng| {
        Transform::from_xyz(rng.random_range(0.0..side), 0.0, rng.random_range(0.0..side))
    };
    let fill = move |info: Res<RoomInfo>, mut rng: ResMut<RoomRng>, mut commands: Commands| {
        for number in (0..chests).filter(|_| info.is_new()) {
            commands.spawn((
                Replicated,
                Chest { gold: number, label: format!("chest {number}") },
                anywhere(&mut rng),
            ));
        }
    };
    let walk = |mut bodies: Query<(&Input<Stick>, &mut Transform)>| {
        bodies.iter_mut().for_each(|(stick, mut at)| {
            at.translation += Vec3::new(stick.0.into(), 0.0, stick.1.into()) / 500.0
        })
    };
    let change = move |mut chests: Query<&mut Chest>, info: Res<RoomInfo>| {
        chests
            .iter_mut()
            .nth(info.tick() as usize % 64)
            .filter(|_| is_changing)
            .into_iter()
            .for_each(|mut chest| chest.gold += 1)
    };
    let rules = move |app: &mut App| {
        let spawn = move |joined: On<Joined>, mut rng: ResMut<RoomRng>, mut commands: Commands| {
            _ = commands.spawn((BodyOf(joined.player), anywhere(&mut rng)))
        };
        app.add_systems(Startup, fill).add_observer(spawn).add_systems(Tick, (walk, change));
    };
    let wander = |bot: &mut Bot| {
        if bot.rng().random_bool(0.1) {
            let stick = Stick(bot.rng().random(), bot.rng().random());
            bot.set_input(&stick).expect("it is declared");
        }
    };
    Game::new("vault", |protocol| _ = protocol.component::<Chest>().input::<Stick>(), rules)
        .settings(|settings| {
            (settings.persistent, settings.seats, settings.view_radius) =
                (is_persistent, 1_000, Some(15.0))
        })
        .bot("wander", wander)
}

fn tick() {
    println!(
        "| Chests, players | Ordinary room, ms | Persistent, no durable change | A durable change each tick | Added to no change | Added to ordinary |\n|---|--:|--:|--:|--:|--:|"
    );
    for (chests, players) in [(100, 2), (1_000, 20), (10_000, 200), (10_000, 20)] {
        let mut rooms =
            [(false, true), (true, false), (true, true)].map(|(is_persistent, is_changing)| {
                let mut harness = Harness::new(&vault(chests, is_persistent, is_changing), 1)
                    .expect("the game is sound");
                for _ in 0..players {
                    let client = harness.add(harness.join(), LinkConditions::default());
                    harness.play(client, "wander");
                }
                harness.run(Duration::from_secs(5));
                // A server's store has its own thread. Here it would only chill the caches, so it runs seldom.
                harness.set_store_delay(Duration::from_millis(500));
                (harness, Vec::new())
            });
        // In turns, so that all three meet the same drift of the machine.
        for _ in 0..20 {
            for (harness, times) in &mut rooms {
                times.extend((0..50).map(|_| (harness.tick(), harness.tick_time()).1));
            }
        }
        assert!(
            rooms[2].0.count("journal_records") > 1_000 && rooms[1].0.count("journal_records") < 10
        );
        let [ordinary, still, changing] = rooms.map(|(_, times)| median_ms(times));
        println!(
            "| {chests}, {players} | {ordinary:.4} | {still:.4} | {changing:.4} | {:.1}% | {:.1}% |",
            (changing / still - 1.0) * 100.0,
            (changing / ordinary - 1.0) * 100.0
        );
    }
}

fn save() {
    println!(
        "| Entities | Save: in the tick, ms | Then in the store, ms | Wake: first tick, ms | Stored bytes an entity |\n|---|--:|--:|--:|--:|"
    );
    for chests in [1_000, 10_000, 100_000] {
        let mut harness = Harness::new(&vault(chests, true, false), 1).expect("the game is sound");
        let client = harness.connect(LinkConditions::default());
        let [mut saves, mut writes, mut wakes] = [(); 3].map(|()| Vec::new());
        for _ in 0..7 {
            harness.run(Duration::from_secs(4));
            harness.world(client).commands().save_room();
            harness.world(client).flush();
            let started = Instant::now();
            harness.tick();
            writes.push(started.elapsed() - harness.tick_time());
            saves.push(harness.tick_time());
            harness.restart();
            harness.run_until(|harness| !harness.rooms().is_empty());
            wakes.push(harness.tick_time());
        }
        let bytes =
            harness.saves("world").expect("it is stored").pop().expect("it has a save").bytes;
        println!(
            "| {chests} | {:.2} | {:.2} | {:.1} | {:.1} |",
            median_ms(saves),
            median_ms(writes),
            median_ms(wakes),
            bytes as f64 / f64::from(chests)
        );
    }
}

fn program(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heronry"));
    command.current_dir(folder).args(args).stdout(Stdio::piped());
    command
}

fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&command.output().expect("it runs").stdout).expect("it prints JSON")
}

fn wait_for(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_done() {
        assert!(Instant::now() < deadline, "it took too long");
        thread::sleep(Duration::from_millis(5));
    }
}

fn sleep() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("brief.toml"), "[games.homestead]\nempty_timeout = \"0s\"")
        .expect("it can be written");
    let server =
        Server::start(program(folder.path(), &["serve", "--config", "brief.toml"]).args(ANY_PORTS));
    println!(
        "| Sleeping `homestead` rooms | Resident, MiB |\n|---|--:|\n| 0 | {:.1} |",
        server.rss_mib()
    );
    for rooms in (1..=100).map(|round| round * 100) {
        let report = json(
            swarm_of(folder.path(), &server.url, "homestead", "100", "1")
                .args(["--seconds", "0.1"]),
        );
        assert_eq!(report["rooms"], 100);
        wait_for(|| server.metric("heronry_rooms") == 0);
        if [1_000, 5_000, 10_000].contains(&rooms) {
            thread::sleep(Duration::from_secs(3));
            println!("| {rooms} | {:.1} |", server.rss_mib());
        }
    }
}

fn restart() {
    println!(
        "| `arena` bots | SIGTERM to exit, ms | Ready to all playing in their seats, ms |\n|---|--:|--:|"
    );
    for bots in [16, 160] {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut server = Server::start(program(folder.path(), &["serve"]).args(ANY_PORTS));
        let (url, game) = (server.url.clone(), heronry::games::arena::game());
        let join = game.join().expect("the game is sound");
        // One more player in each room is ours, and tells us who is connected.
        let (rooms, count) = (bots / 8, bots.to_string());
        let mut swarm =
            swarm_of(folder.path(), &url, "arena", &count, "8").spawn().expect("it starts");
        wait_for(|| server.metric("heronry_players") == bots);
        let names = json(&mut program(folder.path(), &["rooms", "--json", "--server", &url]));
        let mut observers: Vec<_> = (0..rooms as usize)
            .map(|room| {
                Connection::new(
                    &url,
                    join.clone().room(names[room]["name"].as_str().expect("a name")),
                )
            })
            .collect();
        let mut rosters = || {
            observers.iter_mut().for_each(Connection::update);
            let roster = |seen: &Connection| {
                (*seen.status() == Status::Playing && seen.is_view_complete())
                    .then(|| seen.roster())
            };
            observers.iter().map(roster).collect::<Option<Vec<_>>>()
        };
        let playing = Instant::now();
        wait_for(|| rosters().is_some() && playing.elapsed() > Duration::from_secs(5));
        let (before, signalled) = (rosters(), Instant::now());

        Command::new("kill").arg(server.child.id().to_string()).status().expect("it runs");
        wait_for(|| {
            (rosters(), server.child.try_wait().expect("it is ours"))
                .1
                .is_some_and(|exit| exit.success())
        });
        let stopped = signalled.elapsed();
        let _server = Server::start(&mut program(
            folder.path(),
            &["serve", "--http", url.trim_start_matches("http://"), "--udp", "127.0.0.1:0"],
        ));
        let ready = Instant::now();
        wait_for(|| rosters() == before);
        println!("| {bots} | {} | {} |", stopped.as_millis(), ready.elapsed().as_millis());
        swarm.kill().and_then(|()| swarm.wait()).expect("a child can be ended");
    }
}

fn live() {
    println!(
        "| `homestead` rooms of 8 | Pickups a second | Frames a second | Input to frame, p50 ms | p99 |\n|---|--:|--:|--:|--:|"
    );
    for bots in [80, 800] {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let server = Server::start(program(folder.path(), &["serve"]).args(ANY_PORTS));
        let report = json(
            swarm_of(folder.path(), &server.url, "homestead", &bots.to_string(), "8")
                .args(["--seconds", "10"]),
        );
        let pickups = report["game"]["pickups"].as_u64().expect("they play") / 10;
        println!(
            "| {} | {pickups} | {} | {} | {} |",
            bots / 8,
            report["frames_per_bot_s"],
            report["input_ack_ms_p50"],
            report["input_ack_ms_p99"]
        );
    }
}

fn main() {
    let chosen: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    for (name, table) in [
        ("tick", tick as fn()),
        ("save", save),
        ("sleep", sleep),
        ("restart", restart),
        ("live", live),
    ] {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            table();
            println!();
        }
    }
}
