//! A game with a real server process and real bots on loopback. Linux only: the
//! server's CPU time and memory are read from `/proc`.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::Duration,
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
    pub bots: Value,
}

#[path = "server.rs"]
mod server;

use server::Server;

/// User and system time of every thread.
fn cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).expect("the server is running");
    let nanos = |stat: String| stat.split(' ').next()?.parse::<u64>().ok();
    Duration::from_nanos(
        threads
            .filter_map(|thread| {
                nanos(fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?)
            })
            .sum(),
    )
}

pub fn measure(
    Workload { program, game, script, players, rooms, warm_up, seconds }: Workload,
) -> Figures {
    let data = tempfile::tempdir().expect("a temporary folder");
    let server = Server::start(
        Command::new(&program).arg("serve").args(server::ANY_PORTS).arg("--data").arg(data.path()),
    );
    let url = &server.url;

    let mut bots = Command::new(&program);
    bots.args([
        "bots", "--json", "--seed", "1", "--game", &game, "--script", &script, "--server", url,
    ]);
    for (flag, value) in [
        ("--count", players * rooms),
        ("--room-size", players),
        ("--seconds", warm_up + seconds + 1),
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
    let sample = |after| {
        thread::sleep(Duration::from_secs(after));
        (
            server.metric(&format!(r#"heronry_room_events_total{{game="{game}",name="ticks"}}"#)),
            cpu_time(pid),
        )
    };
    let (start, end) = (sample(warm_up), sample(seconds));
    let (ticks, rss_mib) = ((end.0 - start.0) as f64, server.rss_mib());
    let report = bots.wait_with_output().expect("the bots end");
    Figures {
        players,
        rooms,
        ticks_per_s: ticks / (rooms * seconds) as f64,
        cpu_us_per_client_tick: (end.1 - start.1).as_secs_f64() * 1e6 / ticks / players as f64,
        cpu_percent: (end.1 - start.1).as_secs_f64() * 100.0 / seconds as f64,
        rss_mib,
        bots: serde_json::from_slice(&report.stdout).expect("the bots print a report"),
    }
}
