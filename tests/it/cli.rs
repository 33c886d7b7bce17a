//! The real binary.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::*;

const ANY_PORTS: [&str; 4] = ["--http", "127.0.0.1:0", "--udp", "127.0.0.1:0"];

pub fn in_folder(folder: &TempDir, args: &[&str]) -> Command {
    let mut command = binary();
    command.current_dir(folder).args(args);
    command
}

pub fn asset(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name).to_str().unwrap().into()
}

/// The exit code and the one line on standard error.
#[track_caller]
pub fn failure(mut command: Command) -> (i32, String) {
    let output = command.output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(error.lines().count(), 1, "{error}");
    (output.status.code().unwrap(), error)
}

pub struct Serving {
    child: Child,
    pub url: String,
}

impl Serving {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.args(ANY_PORTS).stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self {
            child,
            url: line.split_once("http=").expect(&line).1.split(' ').next().unwrap().into(),
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn demo_sums_up_and_its_replays_can_be_listed_described_and_exported() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("small.toml"), "[games.crowd]\nseats = 12").unwrap();
    let run = |args: &[&str]| stdout(in_folder(&folder, args).output().unwrap());
    let summary =
        run(&[&["demo", "--seconds", "4", "--config", "small.toml"], &ANY_PORTS[..]].concat());
    assert!(
        ["crowd: ", " ticks", " hits", " replays"].iter().all(|word| summary.contains(word)),
        "{summary}"
    );

    let clips: Value = run(&["replay", "list", "--json"]).parse().unwrap();
    let (id, [first, last]) = (
        clips[0]["id"].as_str().unwrap(),
        ["first_tick", "last_tick"].map(|key| clips[0][key].as_u64().unwrap()),
    );
    assert!(run(&["replay", "info", id]).contains(r#"game = "arena""#));
    let lines: Vec<Value> =
        run(&["replay", "export", id]).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((lines.len() as u64, &lines[0]["tick"]), (last - first + 1, &first.into()));
    assert!(lines.iter().any(|line| line["entities"].to_string().contains(r#""kills":1"#)));
}

#[test]
fn bots_report_every_key_and_a_scenario_passes_or_fails_by_its_expectations() {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("a.toml"),
        "\u{feff}[games.crowd]\r\nseats = 5\r\nview_radius = 20\r\n",
    )
    .unwrap();
    let server = Serving::start(in_folder(&folder, &["serve", "--config", "a.toml"]));
    let bots =
        |args: &[&str]| in_folder(&folder, &[&["bots", "--server", &server.url], args].concat());

    let report: Value = stdout(
        bots(&["--count", "7", "--room", "r", "--seconds", "1", "--json"]).output().unwrap(),
    )
    .parse()
    .unwrap();
    assert_eq!(
        ["joined", "refused", "rooms", "resumes", "disconnects"]
            .map(|key| report[key].as_u64().unwrap()),
        [5, 2, 1, 0, 0]
    );
    assert_eq!((&report["errors"]["room_full"], report["game"].is_object()), (&2.into(), true));
    for key in "ticks_per_s frames_per_bot_s visible_mean payload_bytes_per_bot_s wire_bytes_per_bot_s input_ack_ms_p50 input_ack_ms_p99".split(' ') {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}");
    }

    let scenario = "seconds = 0.5\n[[group]]\ncount = 4\nroom_size = 2\nramp_seconds = 0.2\n[expect]\nrooms = { min = 2, max = 2 }\n";
    fs::write(folder.path().join("pass.toml"), scenario).unwrap();
    fs::write(folder.path().join("fail.toml"), format!("{scenario}joined.min = 5")).unwrap();
    stdout(bots(&["--scenario", "pass.toml"]).output().unwrap());
    assert_eq!(
        failure(bots(&["--scenario", "fail.toml"])),
        (1, "error: `joined` is 4, under the expected 5\n".into())
    );
}

#[test]
fn the_shipped_config_and_scenario_load() {
    let folder = tempdir().unwrap();
    drop(Serving::start(in_folder(
        &folder,
        &["serve", "--config", &asset("heronry.toml"), "--data", "here"],
    )));
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let (_, error) = failure(in_folder(
        &folder,
        &["bots", "--server", &closed, "--scenario", &asset("scenarios/smoke.toml")],
    ));
    assert!(error.contains("cannot reach"), "{error}");
}

#[test]
fn a_wrong_file_names_the_file_the_line_and_the_mend() {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("yard.toml"),
        "spawn = [\n{ name = 'player', at = [0, nan, 0] },\n]",
    )
    .unwrap();
    let (config, scenario) = (["serve", "--config"], ["bots", "--scenario"]);
    for (command, text, words) in [
        (config, "\nhtpp = 1", ["f.toml:2", "`http`"]),
        (config, "udp = 'here'", ["f.toml:1", "a host and a port"]),
        (config, "[limits]\n\nrooms = 0", ["f.toml:3", "from 1 to"]),
        (
            config,
            "[games.crowd]\nseats = 4\ntick_rate = 500",
            ["f.toml:3", "`tick_rate` is 500; it must be from 1 to 240"],
        ),
        (config, "[games.crowd]\n\nsets = 4", ["f.toml:3", "`seats`"]),
        (config, "[games.crowd]\nseat_hold = 30", ["f.toml:2", "duration"]),
        (config, "\n[games.crwod]", ["f.toml:2", "crowd, arena"]),
        (config, "[games.arena]\nmaps = ['yard.toml']", ["yard.toml:2", "`at` is NaN"]),
        (scenario, "[[group]]\n[[group]]\nloss_percent = 101", ["f.toml:3", "to 100"]),
        (scenario, "[[group]]\nscript = 'dance'", ["f.toml:2", "steady, erratic"]),
        (scenario, "seconds = 1\n[[group]]\n[expect]\njoyned.min = 1", ["f.toml:4", "bots --json"]),
    ] {
        fs::write(folder.path().join("f.toml"), text).unwrap();
        let (code, error) = failure(in_folder(&folder, &[command[0], command[1], "f.toml"]));
        assert!(code == 1 && words.iter().all(|word| error.contains(word)), "{text}: {error}");
    }
}

#[test]
fn a_busy_port_an_absent_server_an_unsafe_address_and_misuse_are_one_clear_line() {
    let (folder, taken) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let assert_fails = |args: &[&str], code, word: &str| {
        let failure = failure(in_folder(&folder, args));
        assert!(failure.0 == code && failure.1.contains(word), "{failure:?}");
    };
    assert_fails(
        &["serve", "--http", &address],
        1,
        &format!("cannot listen for HTTP on {address}"),
    );
    drop(taken);
    assert_fails(&["bots", "--server", &address], 1, &format!("cannot reach {address}"));
    assert_fails(&["serve", "--http", "0.0.0.0:0"], 1, "--behind-proxy");
    assert_fails(&["serve", "--udp", "0.0.0.0:0"], 1, "--public-udp");
    assert_fails(&["bots", "--loss-percent", "200"], 2, "--loss-percent is 200");
}

#[test]
fn flags_beat_variables_which_beat_the_file_and_secrets_are_private() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.toml"), "data = 'file'").unwrap();
    for (flags, variable, winner) in [
        (&["--data", "flag"][..], Some("variable"), "flag"),
        (&[], Some("variable"), "variable"),
        (&[], None, "file"),
    ] {
        let token = folder.path().join(winner).join("admin-token");
        assert!(!token.exists());
        let mut command = in_folder(&folder, &["serve", "--config", "a.toml"]);
        command.args(flags).envs(variable.map(|value| ("HERONRY_DATA", value)));
        drop(Serving::start(command));
        let permissions = token.metadata().unwrap().permissions();
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }
}

#[test]
fn export_skips_a_long_quiet_spell_and_info_names_damage() {
    use crate::common::*;

    let (mut harness, ada) = at_home(&recording(game_with(|_| {})));
    let id = with_replays(&mut harness, ada, |replays| replays.start_match().unwrap());
    harness.run(seconds(200));
    harness.spawn(ada, Number(77));
    with_replays(&mut harness, ada, |replays| replays.end_match().unwrap());
    harness.run(seconds(1));
    let (folder, file) = (tempdir().unwrap(), harness.replay(id).unwrap());
    fs::write(folder.path().join("whole"), &file).unwrap();
    fs::write(folder.path().join("cut"), &file[..file.len() - 1]).unwrap();
    let run = |action, name| in_folder(&folder, &["replay", action, name]).output().unwrap();
    let lines = stdout(run("export", "whole"));
    assert!((1_200..1_210).contains(&lines.lines().count()));
    assert!(lines.lines().last().unwrap().contains(r#""Number":77"#));
    let cut = run("info", "cut");
    assert!(!cut.status.success() && String::from_utf8_lossy(&cut.stderr).contains("damaged"));
}

#[test]
fn queued_bots_play_the_rounds_that_a_config_file_has_shortened() {
    let folder = tempdir().unwrap();
    let configure = |text: &str| fs::write(folder.path().join("short.toml"), text).unwrap();
    configure("[games.arena.queues.ranked]\nmax = 4\nteams = 3\n");
    let (_, error) = failure(in_folder(&folder, &["serve", "--config", "short.toml"]));
    assert!(error.contains("short.toml:2") && error.contains("multiple of `teams`"), "{error}");
    assert_eq!(failure(in_folder(&folder, &["bots", "--game", "crowd", "--queue"])).0, 2);

    configure(
        "[games.arena]\nround = \"1s\"\nround_break = \"500ms\"\n[games.arena.queues.ranked]\nmax = 4\n",
    );
    let server = Serving::start(in_folder(&folder, &["serve", "--config", "short.toml"]));
    let bots = [
        "bots",
        "--server",
        &server.url,
        "--game",
        "arena",
        "--queue",
        "--count",
        "8",
        "--seconds",
        "5",
        "--json",
    ];
    let report: Value = stdout(in_folder(&folder, &bots).output().unwrap()).parse().unwrap();
    assert!(
        report["joined"] == 8
            && report["disconnects"] == 0
            && report["game"]["rounds"].as_u64() >= Some(2),
        "{report}"
    );
}
