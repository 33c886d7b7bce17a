//! A game with a real server process and real bots on loopback. Linux only: the
//! server's CPU time and memory are read from `/proc`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, clap::Args)]
pub struct Workload {
    /// The game's binary
    #[arg(long, default_value = env!("CARGO_BIN_EXE_heronry"))]
    pub program: PathBuf,
    /// The game
    #[arg(long, default_value = "crowd")]
    pub game: String,
    /// Its bots' script
    #[arg(long, default_value = "steady")]
    pub script: String,
    /// `udp` or `websocket`
    #[arg(long, default_value = "udp")]
    pub transport: String,
    /// Also measure what an open dashboard costs the first room, in this many turns of 10 s
    #[arg(long, default_value_t = 0)]
    pub dashboard_turns: u64,
    /// Players in each room
    #[arg(long, default_value_t = 1_000)]
    pub players: u64,
    /// How many rooms
    #[arg(long, default_value_t = 1)]
    pub rooms: u64,
    /// Seconds between the last join and the measurement
    #[arg(long, default_value_t = 3)]
    pub warm_up: u64,
    /// Seconds to measure
    #[arg(long, default_value_t = 10)]
    pub seconds: u64,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    pub players: u64,
    pub rooms: u64,
    pub ticks_per_s: f64,
    pub cpu_us_per_client_tick: f64,
    pub cpu_percent: f64,
    pub rss_mib: f64,
    /// The rooms' threads' time a tick in µs, with no dashboard and with one.
    pub dashboard: Option<[f64; 2]>,
    pub bots: Value,
}

#[path = "server.rs"]
mod server;

use server::Server;

/// User and system time of the threads whose names begin so.
fn cpu_time(pid: u32, name: &str) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).expect("the server is running");
    let nanos = |stat: String| stat.split(' ').next()?.parse::<u64>().ok();
    Duration::from_nanos(
        threads
            .filter_map(|thread| {
                let folder = thread.ok()?.path();
                let read = |file| fs::read_to_string(folder.join(file)).ok();
                nanos(read("comm")?.starts_with(name).then(|| read("schedstat"))??)
            })
            .sum(),
    )
}

/// Asks for the first room as often as its page in the dashboard does.
fn look_on(url: &str, data: &Path, time: Duration) {
    let token = fs::read_to_string(data.join("admin-token")).expect("the server has made it");
    let get = |route: &str| -> Value {
        let request = ureq::get(format!("{url}/admin/api/{route}"))
            .header("authorization", format!("Bearer {}", token.trim()));
        request
            .call()
            .and_then(|mut response| response.body_mut().read_json())
            .expect("the server answers")
    };
    let (started, rooms) = (Instant::now(), get("rooms"));
    let [game, name] = ["game", "name"].map(|key| rooms[0][key].as_str().expect("a room is awake"));
    while started.elapsed() < time {
        let entities =
            get(&format!("rooms/{game}/{name}"))["entity_count"].as_u64().expect("it is awake");
        thread::sleep(Duration::from_millis((250 + entities).min(1_000)));
    }
}

pub fn measure(
    Workload {
        program,
        game,
        script,
        transport,
        dashboard_turns,
        players,
        rooms,
        warm_up,
        seconds,
    }: Workload,
) -> Figures {
    let data = tempfile::tempdir().expect("a temporary folder");
    let server = Server::start(
        Command::new(&program).arg("serve").args(server::ANY_PORTS).arg("--data").arg(data.path()),
    );
    let url = &server.url;

    let mut bots = Command::new(&program);
    bots.args([
        "bots",
        "--json",
        "--seed",
        "1",
        "--game",
        &game,
        "--script",
        &script,
        "--server",
        url,
        "--transport",
        &transport,
    ]);
    for (flag, value) in [
        ("--count", players * rooms),
        ("--room-size", players),
        ("--seconds", warm_up + seconds + 1 + 11 * dashboard_turns),
    ] {
        bots.args([flag, &value.to_string()]);
    }
    let mut bots = bots.stdout(Stdio::piped()).spawn().expect("the bots start");
    while server.metric("heronry_players") < players * rooms {
        assert!(
            bots.try_wait().is_ok_and(|exit| exit.is_none()),
            "the bots ended before all had joined"
        );
        thread::sleep(Duration::from_millis(50));
    }

    let pid = server.child.id();
    let sample = |after, threads| {
        thread::sleep(Duration::from_secs(after));
        (
            server.metric(&format!(r#"heronry_room_events_total{{game="{game}",name="ticks"}}"#)),
            cpu_time(pid, threads),
        )
    };
    let (start, end) = (sample(warm_up, ""), sample(seconds, ""));
    let (ticks, rss_mib) = ((end.0 - start.0) as f64, server.rss_mib());
    let turns: Vec<_> = (0..dashboard_turns)
        .map(|_| {
            let time_a_tick = || {
                let (start, end) = (sample(0, "heronry-worker"), sample(4, "heronry-worker"));
                (end.1 - start.1).as_secs_f64() * 1e6 / (end.0 - start.0) as f64
            };
            let closed = time_a_tick();
            let open = thread::scope(|scope| {
                scope.spawn(|| look_on(url, data.path(), Duration::from_secs(4)));
                time_a_tick()
            });
            // A room goes on sampling for a while after the last look.
            thread::sleep(Duration::from_secs(2));
            [closed, open]
        })
        .collect();
    let mean = |side: usize| turns.iter().map(|turn| turn[side]).sum::<f64>() / turns.len() as f64;
    let report = bots.wait_with_output().expect("the bots end");
    Figures {
        players,
        rooms,
        ticks_per_s: ticks / (rooms * seconds) as f64,
        cpu_us_per_client_tick: (end.1 - start.1).as_secs_f64() * 1e6 / ticks / players as f64,
        cpu_percent: (end.1 - start.1).as_secs_f64() * 100.0 / seconds as f64,
        rss_mib,
        dashboard: (dashboard_turns > 0).then(|| [mean(0), mean(1)]),
        bots: serde_json::from_slice(&report.stdout).expect("the bots print a report"),
    }
}
