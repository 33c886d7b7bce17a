//! The `demo` command: the server, and one room of bots for each game.

use std::io::{self, Write};

use super::{Config, Outcome, RunningServer, bots};
use crate::{
    Game,
    bots::{Group, Scenario, Swarm},
};

const ROOM: &str = "demo";
const MOST_BOTS: u32 = 200;

pub(super) fn run(games: &[Game], config: Config, seconds: Option<f64>) -> Outcome {
    let data = config.data.clone();
    let mut server = RunningServer::start(games, config, Some(ROOM))?;
    writeln!(
        io::stdout(),
        "Play:      {}/\nDashboard: {}  (this link works once)",
        server.url(),
        server.sign_in_link()
    )?;
    // A quarter of the seats stay free for whoever wants to join in.
    let group = |game: &Game| Group {
        game: Some(game.name.clone()),
        count: Some((game.settings.seats * 3 / 4).clamp(1, MOST_BOTS)),
        room: Some(ROOM.into()),
        latency_ms: Some(60.0),
        ..Group::default()
    };
    let scenario = Scenario { group: games.iter().map(group).collect(), ..Scenario::default() };
    let swarm = Swarm::new(&server.url(), Some(server.admin_token().into()), &scenario, games)?;
    let report = bots::play(swarm, seconds, false, || {
        games.iter().map(|game| format!(" | {}", summary(&server, game))).collect()
    })?;
    server.stop()?;

    let mut out = io::stdout();
    writeln!(
        out,
        "{} bots played over UDP at a 60 ms round trip, with {} disconnects.",
        report.joined, report.disconnects
    )?;
    games.iter().try_for_each(|game| writeln!(out, "{}", summary(&server, game)))?;
    if games.iter().any(|game| server.counts(&game.name).contains_key("replays")) {
        writeln!(out, "The replays are in {}; `replay list` shows them.", data.display())?;
    }
    Ok(())
}

fn summary(server: &RunningServer, game: &Game) -> String {
    let mut counts = server.counts(&game.name);
    let ticks = ("ticks", counts.remove("ticks").unwrap_or(0));
    let parts: Vec<_> = [ticks]
        .into_iter()
        .chain(counts)
        .map(|(name, count)| format!("{count} {}", name.replace('_', " ")))
        .collect();
    format!("{}: {}", game.name, parts.join(", "))
}
