//! Real server processes, stopped and killed under real bots.
#![cfg(unix)]

use std::{
    io::{BufRead, BufReader, Read},
    net::{TcpListener, UdpSocket},
    process::{Child, ChildStderr, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Instant,
};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{
    cli::{failure, in_folder},
    common::*,
};

/// A data folder and an address that outlive each process.
struct Site {
    folder: TempDir,
    address: String,
}

/// It is killed when dropped.
struct Process(Child, BufReader<ChildStderr>);

impl Site {
    fn new(config: &str) -> Self {
        // Below the ports that the system hands out, so that none is taken between two processes.
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let candidates = std::iter::repeat_with(|| {
            format!(
                "127.0.0.1:{}",
                20_000 + (std::process::id() * 16 + NEXT.fetch_add(1, Ordering::Relaxed)) % 10_000
            )
        });
        let address = candidates
            .take(100)
            .find(|address| TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok())
            .unwrap();
        let folder = tempdir().unwrap();
        std::fs::write(
            folder.path().join("site.toml"),
            format!("http = {address:?}\nudp = {address:?}\n{config}"),
        )
        .unwrap();
        Self { folder, address }
    }

    fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = in_folder(&self.folder, args);
        command.env("HERONRY_CONFIG", "site.toml").env("HERONRY_SERVER", &self.address);
        command
    }

    fn run(&self, args: &[&str]) -> String {
        stdout(self.command(args).output().unwrap())
    }

    fn spawn(&self, args: &[&str]) -> Process {
        let mut child =
            self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        Process(child, log)
    }

    fn serve(&self) -> Process {
        let mut server = self.spawn(&["serve"]);
        let line = (&mut server.1).lines().next().unwrap().unwrap();
        assert!(line.contains("taking joins"), "{line}");
        server
    }

    /// Waits until this server has given out so many tickets.
    fn await_joins(&self, count: u64) {
        let joins = || {
            let text = ureq::get(format!("http://{}/metrics", self.address))
                .call()
                .unwrap()
                .body_mut()
                .read_to_string()
                .unwrap();
            text.lines()
                .find_map(|line| line.strip_prefix("heronry_joins_total ")?.parse::<u64>().ok())
                .unwrap()
        };
        let deadline = Instant::now() + seconds(60);
        while joins() < count {
            assert!(Instant::now() < deadline, "only {} of {count} have joined", joins());
            thread::sleep(ms(20));
        }
    }

    /// Each room's name and players.
    fn seating(&self) -> Vec<(String, String)> {
        let rooms: Vec<Value> = serde_json::from_str(&self.run(&["rooms", "--json"])).unwrap();
        let mut rooms: Vec<_> = rooms
            .iter()
            .map(|room| (room["name"].to_string(), room["players"].to_string()))
            .collect();
        rooms.sort();
        rooms
    }

    /// No commit lands until this is dropped.
    fn hold_the_store(&self) -> sqlx::SqliteConnection {
        run_sql(&self.folder.path().join("heronry-data/store.sqlite"), "BEGIN IMMEDIATE")
    }
}

impl Process {
    fn terminate(&self) {
        assert!(
            std::process::Command::new("kill")
                .arg(self.0.id().to_string())
                .status()
                .unwrap()
                .success()
        );
    }

    /// The exit code and the rest of the log.
    fn finish(&mut self) -> (i32, String) {
        let mut log = String::new();
        self.1.read_to_string(&mut log).unwrap();
        (self.0.wait().unwrap().code().unwrap(), log)
    }

    fn report(mut self) -> Value {
        self.terminate();
        let (code, log) = self.finish();
        assert_eq!(code, 0, "{log}");
        serde_json::from_reader(self.0.stdout.take().unwrap()).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// `HERONRY_KILLS` asks for more than 20.
#[test]
fn no_coin_is_lost_or_doubled_when_the_server_is_killed_at_random_moments() {
    const SITES: u64 = 4;
    const BOTS: u64 = 8;
    let kills = std::env::var("HERONRY_KILLS").map_or(20, |count| count.parse().unwrap()) / SITES;
    let play = move |seed| {
        let (site, mut dice) =
            (Site::new("[games.homestead]\nsave_every = \"1s\""), Dice::seed_from_u64(seed));
        let mut server = site.serve();
        let bots =
            site.spawn(&["bots", "--game", "homestead", "--count", &BOTS.to_string(), "--json"]);
        site.await_joins(BOTS);
        thread::sleep(seconds(1));
        for _ in 0..kills {
            thread::sleep(ms(dice.random_range(0..1_500)));
            drop(server);
            server = site.serve();
            site.await_joins(BOTS);
        }
        thread::sleep(seconds(2));
        let report = bots.report();
        println!("{kills} kills: {report}");
        let count = |name: &str| report["game"][name].as_u64().unwrap();
        assert_eq!(
            (count("coins_lost"), count("coins_doubled"), &report["disconnects"]),
            (0, 0, &0.into())
        );
        assert!(
            count("pickups") > kills
                && count("trades") > 0
                && report["resumes"].as_u64().unwrap() > kills * BOTS / 2
        );
    };
    thread::scope(|scope| (0..SITES).for_each(|seed| _ = scope.spawn(move || play(seed))));
}

#[test]
fn a_hundred_busy_rooms_come_back_after_sigterm_with_slow_saves() {
    let site = Site::new("");
    let mut server = site.serve();
    let bots =
        site.spawn(&["bots", "--game", "crowd", "--count", "100", "--room-size", "1", "--json"]);
    site.await_joins(100);
    thread::sleep(seconds(2));
    let (before, held) = (site.seating(), site.hold_the_store());
    server.terminate();
    thread::sleep(seconds(3));
    assert!(server.0.try_wait().unwrap().is_none());
    drop(held);
    assert_eq!(server.finish().0, 0);

    let _server = site.serve();
    site.await_joins(100);
    assert_eq!((site.seating(), before.len()), (before, 100));
    thread::sleep(seconds(2));
    let report = bots.report();
    assert_eq!(
        [&report["resumes"], &report["disconnects"], &report["errors"]],
        [&100.into(), &0.into(), &serde_json::json!({})]
    );
}

#[test]
fn a_missed_deadline_exits_with_1_and_names_the_unsaved_rooms() {
    let site = Site::new("stop_within = \"1s\"");
    let mut server = site.serve();
    site.run(&[
        "bots",
        "--game",
        "homestead",
        "--count",
        "1",
        "--room",
        "farm",
        "--seconds",
        "0.2",
    ]);
    let _held = site.hold_the_store();
    server.terminate();
    let (code, log) = server.finish();
    assert!(code == 1 && log.contains("not saved: homestead \"farm\""), "{log}");
}

#[test]
fn a_live_store_can_be_backed_up_checked_and_restored_but_not_shared() {
    let site = Site::new("");
    let mut server = site.serve();
    let (code, error) =
        failure(site.command(&["serve", "--http", "127.0.0.1:0", "--udp", "127.0.0.1:0"]));
    assert!(code == 1 && error.contains("another server is using it"), "{error}");

    let bots = site.spawn(&["bots", "--game", "homestead", "--count", "3", "--json"]);
    site.await_joins(3);
    thread::sleep(seconds(2));
    site.run(&["backup", "monday"]);
    assert!(
        failure(site.command(&["backup", "monday"])).1.contains("exists")
            && failure(site.command(&["restore", "monday"])).1.contains("another server")
    );
    assert!(
        site.run(&["check", "--saves", "monday"]).contains("rooms tried: 1; characters tried: 3")
    );
    assert!(
        failure(site.command(&["rooms", "restore", "homestead", "world", "1"]))
            .1
            .contains("guest:")
    );
    let seating = site.seating();
    bots.report();
    site.run(&["rooms", "reset", "homestead", "world"]);
    assert!(site.run(&["rooms", "saves", "homestead", "world"]).contains("aside"));
    server.terminate();
    assert_eq!(server.finish().0, 0);

    assert!(failure(site.command(&["restore", "site.toml"])).1.contains("not a Heronry store"));
    assert!(site.run(&["restore", "monday"]).contains("replaced-"));
    let _server = site.serve();
    let deadline = Instant::now() + seconds(20);
    while site.seating() != seating {
        assert!(Instant::now() < deadline);
    }

    drop(run_sql(
        &site.folder.path().join("monday"),
        "UPDATE characters SET data = x'00' WHERE player = (SELECT MIN(player) FROM characters)",
    ));
    let output = site.command(&["check", "--saves", "monday"]).output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8(output.stdout).unwrap().contains("fails its checksum")
    );
}
