//! A run of bots, from a TOML file or from the command line, and what it is expected to show.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;

use super::Report;
use crate::{
    Game,
    client::Transport,
    net::LinkConditions,
    protocol::toml_file::{KeyFault, in_range},
};

const MOST_BOTS: u32 = 50_000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scenario {
    pub seconds: Option<f64>,
    pub seed: Option<u64>,
    pub group: Vec<Group>,
    pub expect: BTreeMap<String, Expectation>,
}

/// Bots that are alike. The command line describes one group with the same names.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Group {
    /// The game to play [default: the first]
    #[arg(long, value_name = "NAME")]
    pub game: Option<String>,
    /// How many bots [default: 1]
    #[arg(long, value_name = "N")]
    pub count: Option<u32>,
    /// Put every bot in this room [default: any room with a free seat]
    #[arg(long, value_name = "NAME")]
    pub room: Option<String>,
    /// Make new rooms of this many bots each
    #[arg(long, value_name = "K")]
    pub room_size: Option<u32>,
    /// Wait in this queue for matches, one after another [default: the game's first]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    pub queue: Option<String>,
    /// The rooms' options, as JSON
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<serde_json::Value>())]
    pub options: Option<serde_json::Value>,
    /// The script to run [default: the game's first]
    #[arg(long, value_name = "NAME")]
    pub script: Option<String>,
    /// What carries their play [default: udp]
    #[arg(long)]
    pub transport: Option<Transport>,
    /// Spread the joins over this many seconds
    #[arg(long, value_name = "S")]
    pub ramp_seconds: Option<f64>,
    /// Add this much to the round trip
    #[arg(long, value_name = "ROUND_TRIP")]
    pub latency_ms: Option<f64>,
    /// Vary the round trip by up to this much either way
    #[arg(long, value_name = "MS")]
    pub jitter_ms: Option<f64>,
    /// Lose this share of datagrams in each direction
    #[arg(long, value_name = "P")]
    pub loss_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expectation {
    min: Option<f64>,
    max: Option<f64>,
}

impl Group {
    pub fn count(&self) -> u32 {
        self.count.unwrap_or(1)
    }

    pub fn game<'a>(&self, games: &'a [Game]) -> Result<&'a Game, KeyFault> {
        games
            .iter()
            .find(|game| self.game.as_ref().is_none_or(|name| *name == game.name))
            .ok_or_else(|| {
                let names: Vec<_> = games.iter().map(|game| &*game.name).collect();
                KeyFault::new(
                    "game",
                    format!(
                        "is {:?}; this program has {}, and `--config` adds a file's relays",
                        self.game.as_deref().unwrap_or_default(),
                        names.join(", ")
                    ),
                )
            })
    }

    pub fn conditions(&self) -> LinkConditions {
        let time = |ms: Option<f64>| Duration::from_secs_f64(ms.unwrap_or(0.0) / 1e3);
        LinkConditions {
            latency: time(self.latency_ms),
            jitter: time(self.jitter_ms),
            loss: self.loss_percent.unwrap_or(0.0) / 100.0,
            ..LinkConditions::default()
        }
    }

    pub fn check(&self, games: &[Game]) -> Result<(), KeyFault> {
        self.game(games)?
            .script(self.script.as_deref())
            .map_err(|problem| KeyFault::new("script", problem))?;
        if self.room.is_some() && self.room_size.is_some() {
            return Err(KeyFault::new("room_size", "cannot go with `room`; keep one"));
        }
        if let Some(name) = &self.queue {
            self.game(games)?
                .settings
                .queue(name)
                .map_err(|why| KeyFault::new("queue", format!("cannot be used: {why}")))?;
            if self.room.is_some() || self.room_size.is_some() || self.options.is_some() {
                return Err(KeyFault::new(
                    "queue",
                    "cannot go with `room`, `room_size` or `options`",
                ));
            }
        }
        in_range("count", self.count(), 1..=MOST_BOTS)?;
        in_range("room_size", self.room_size.unwrap_or(1), 1..=MOST_BOTS)?;
        in_range("ramp_seconds", self.ramp_seconds.unwrap_or(0.0), 0.0..=86_400.0)?;
        in_range("latency_ms", self.latency_ms.unwrap_or(0.0), 0.0..=10_000.0)?;
        in_range("jitter_ms", self.jitter_ms.unwrap_or(0.0), 0.0..=10_000.0)?;
        in_range("loss_percent", self.loss_percent.unwrap_or(0.0), 0.0..=100.0)
    }
}

impl Scenario {
    pub fn check(&self, games: &[Game]) -> Result<(), KeyFault> {
        in_range("seconds", self.seconds.unwrap_or(1.0), 0.1..=1e7)?;
        if self.group.is_empty() {
            return Err(KeyFault::new("group", "is missing; add a `[[group]]` table"));
        }
        for (index, group) in self.group.iter().enumerate() {
            group.check(games).map_err(|fault| fault.within(index).within("group"))?;
        }
        if self.seconds.is_none() && !self.expect.is_empty() {
            return Err(KeyFault::new("expect", "needs a run that ends; set `seconds`"));
        }
        for (key, expectation) in &self.expect {
            if !Report::has_key(key) {
                return Err(KeyFault::new(key, "is not in the report; use a key of `bots --json`, `\"game.NAME\"` or `\"errors.NAME\"`").within("expect"));
            }
            if expectation.min.or(expectation.max).is_none() {
                return Err(KeyFault::new(key, "needs a `min`, a `max` or both").within("expect"));
            }
        }
        Ok(())
    }

    /// One line for each expectation that the report does not meet.
    pub fn failures(&self, report: &Report) -> Vec<String> {
        let judge = |(key, Expectation { min, max }): (&String, &Expectation)| {
            let (min, max) = (min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY));
            match report.figure(key) {
                Some(figure) if (min..=max).contains(&figure) => None,
                Some(figure) if figure > max => {
                    Some(format!("`{key}` is {figure}, over the expected {max}"))
                }
                Some(figure) => Some(format!("`{key}` is {figure}, under the expected {min}")),
                None => Some(format!("`{key}` was not measured")),
            }
        };
        self.expect.iter().filter_map(judge).collect()
    }
}
