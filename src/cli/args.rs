//! The commands and their flags.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};
use humantime_serde::re::humantime::parse_duration;

use super::config::{DEFAULT_DATA, resolve};
use crate::{bots::Group, sim::Character};

const DEFAULT_SERVER: &str = "http://127.0.0.1:7700";

/// A multiplayer game server, with its bots and replays.
#[derive(Parser)]
#[command(version)]
pub(super) enum Command {
    /// Run the server and bots for every game in one process
    Demo {
        /// Stop after this long [default: at Ctrl-C]
        #[arg(long, value_name = "S", value_parser = seconds)]
        seconds: Option<f64>,
        #[command(flatten)]
        serve: Serve,
    },
    /// Run the server until Ctrl-C or SIGTERM
    Serve(Serve),
    /// Play on a server with scripted bots, and report what they saw
    Bots(Box<Bots>),
    /// Play each game in memory, with its bots and at random, and report its faults
    Check(Check),
    /// Print a game's protocol, as JSON or as TypeScript types
    Schema(Schema),
    /// Make the walking graph of a map, as a .routes file beside it
    Bake(Bake),
    /// List, kick from, close, restore or reset a running server's rooms
    Rooms(Rooms),
    /// Export, erase or ban a player of a running server, or issue an agent's pass
    Players(Players),
    /// Copy the store to a new file, while its server runs or not
    Backup(Backup),
    /// Put a backup in place of the store, whose server must be stopped
    Restore(Backup),
    /// Read stored clips and matches
    Replay(Replay),
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.1..=1e7).contains(seconds))
        .ok_or("give a number of seconds, 0.1 or more")
}

#[derive(Args)]
pub(super) struct Serve {
    /// A TOML file of settings, which flags and variables override
    #[arg(long, env = "HERONRY_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Where to take joins [default: 127.0.0.1:7700]
    #[arg(long, env = "HERONRY_HTTP", value_name = "ADDR", value_parser = resolve)]
    pub http: Option<SocketAddr>,
    /// Where to carry play [default: 127.0.0.1:7700]
    #[arg(long, env = "HERONRY_UDP", value_name = "ADDR", value_parser = resolve)]
    pub udp: Option<SocketAddr>,
    /// The UDP address that clients dial, if not the bound one; one for each IP version
    #[arg(long, env = "HERONRY_PUBLIC_UDP", value_name = "ADDR", value_parser = resolve, value_delimiter = ',')]
    pub public_udp: Vec<SocketAddr>,
    /// Declare that a proxy in front of the HTTP port does TLS and sets X-Forwarded-For
    #[arg(long, env = "HERONRY_BEHIND_PROXY", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    pub behind_proxy: Option<bool>,
    /// A PEM file of certificates, to serve HTTPS
    #[arg(long, env = "HERONRY_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file of its private key
    #[arg(long, env = "HERONRY_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Other sites whose pages may play here, such as https://play.example.com
    #[arg(long, env = "HERONRY_ORIGINS", value_name = "ORIGIN", value_delimiter = ',')]
    pub origins: Vec<String>,
    /// Log one JSON object a line
    #[arg(long, env = "HERONRY_LOG_JSON", value_parser = clap::builder::BoolishValueParser::new())]
    pub log_json: bool,
    /// At SIGTERM, let matches finish for up to this long, such as 10m [default: 0s]
    #[arg(long, env = "HERONRY_DRAIN", value_name = "TIME", value_parser = parse_duration)]
    pub drain: Option<Duration>,
    /// The folder for the store and the admin token [default: heronry-data]
    #[arg(long, env = "HERONRY_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Bots {
    /// The server's HTTP address
    #[arg(long, env = "HERONRY_SERVER", value_name = "URL", default_value = DEFAULT_SERVER)]
    pub server: String,
    #[command(flatten)]
    pub group: Group,
    /// A TOML file of groups and expectations, in place of the flags above
    #[arg(long, value_name = "FILE", conflicts_with = "Group")]
    pub scenario: Option<PathBuf>,
    /// Play this long once every bot is seated or refused [default: until Ctrl-C]
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub seconds: Option<f64>,
    /// Seeds the scripts and the links [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The server's config file, for the maps and relays that it adds
    #[arg(long, env = "HERONRY_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the report as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(super) struct Check {
    /// The game to play [default: all]
    pub game: Option<String>,
    /// How many runs, each with the next seed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    pub runs: u64,
    /// Make just the run with this seed
    #[arg(long, value_name = "N", conflicts_with = "runs")]
    pub seed: Option<u64>,
    /// How long each run plays, on the game's clock
    #[arg(long, value_name = "S", default_value_t = 30.0, value_parser = seconds)]
    pub seconds: f64,
    /// The server's config file
    #[arg(long, env = "HERONRY_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// In place of playing, load every room and character of a backup or a data folder, and change nothing
    #[arg(long, value_name = "PATH", conflicts_with_all = ["runs", "seed", "seconds"])]
    pub saves: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Schema {
    /// The game [default: the first]
    pub game: Option<String>,
    /// Print types for the web client
    #[arg(long)]
    pub typescript: bool,
    /// The server's config file, for the relays that it adds
    #[arg(long, env = "HERONRY_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Backup {
    /// The backup
    pub file: PathBuf,
    /// The server's data folder
    #[arg(long, env = "HERONRY_DATA", value_name = "DIR", default_value = DEFAULT_DATA)]
    pub data: PathBuf,
}

#[derive(Args)]
pub(super) struct Bake {
    /// A .toml, .gltf or .glb map
    pub map: PathBuf,
    /// For a 2D game seen from above
    #[arg(long = "2d")]
    pub flat: bool,
    /// Metres between points
    #[arg(long, value_name = "M", default_value_t = 1.0)]
    pub spacing: f32,
    /// The walker's radius
    #[arg(long, value_name = "M", default_value_t = Character::PERSON.radius)]
    pub radius: f32,
    /// The walker's height
    #[arg(long, value_name = "M", default_value_t = Character::PERSON.height)]
    pub height: f32,
    /// The highest ledge that it walks up
    #[arg(long, value_name = "M", default_value_t = Character::PERSON.step_height)]
    pub step_height: f32,
    /// The steepest ground that it walks on
    #[arg(long, value_name = "DEGREES", default_value_t = Character::PERSON.max_slope)]
    pub max_slope: f32,
}

#[derive(Args)]
pub(super) struct Admin {
    /// The server's HTTP address
    #[arg(long, global = true, env = "HERONRY_SERVER", value_name = "URL", default_value = DEFAULT_SERVER)]
    pub server: String,
    /// The server's data folder, for its admin token if HERONRY_ADMIN_TOKEN is not set
    #[arg(long, global = true, env = "HERONRY_DATA", value_name = "DIR", default_value = DEFAULT_DATA)]
    pub data: PathBuf,
}

#[derive(Args)]
pub(super) struct Players {
    #[command(flatten)]
    pub admin: Admin,
    #[command(subcommand)]
    pub action: PlayersAction,
}

/// A player is an id, as `rooms inspect` shows it.
#[derive(Subcommand)]
pub(super) enum PlayersAction {
    /// Print all that the store has of a player, as JSON
    Export { player: String },
    /// Put a player out, and delete all that the store has of them
    Erase { player: String },
    /// Put a player out, and keep them out for a time
    Ban {
        game: String,
        player: String,
        /// How long, such as 7d
        #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
        time: Duration,
        /// Only from this room
        #[arg(long)]
        room: Option<String>,
        /// What the player is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// Lift a player's bans in a game
    Unban {
        game: String,
        player: String,
        /// Only the one from this room
        #[arg(long)]
        room: Option<String>,
    },
    /// Issue a pass for an agent, as JSON
    Pass {
        game: String,
        /// The name that players see
        name: String,
        /// How long it is good for [default: 30d]
        #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
        time: Option<Duration>,
        /// The id of an agent that has had a pass before [default: a new one]
        #[arg(long)]
        player: Option<String>,
    },
}

#[derive(Args)]
pub(super) struct Rooms {
    #[command(flatten)]
    pub admin: Admin,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub action: Option<RoomsAction>,
}

#[derive(Subcommand)]
pub(super) enum RoomsAction {
    /// List the rooms that are awake (the default)
    List,
    /// List the rooms that last fell asleep
    Asleep,
    /// Show one room's players, stage times, bandwidth and last events; with --json, its state too
    Inspect { game: String, room: String },
    /// Show a line of text to everyone in a room
    Notice { game: String, room: String, text: String },
    /// Free a seat
    Kick {
        game: String,
        room: String,
        seat: u16,
        /// What the player is told
        #[arg(long, default_value = "by an operator")]
        reason: String,
    },
    /// Wake a room that sleeps, or that has failed too often
    Wake { game: String, room: String },
    /// List a room's saves
    Saves { game: String, room: String },
    /// Put a room back to one of its saves
    Restore {
        game: String,
        room: String,
        save: u64,
        /// Even if characters have changed since
        #[arg(long)]
        force: bool,
    },
    /// Have a room start afresh. Its last save is set aside, and characters are kept
    Reset { game: String, room: String },
    /// Delete a room and all its saves. Characters are kept
    Delete { game: String, room: String },
    /// End a match and delete its saves, or put a persistent room to sleep
    Close {
        game: String,
        room: String,
        /// Keep the room, and refuse joins for this long; 0s opens it again
        #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
        time: Option<Duration>,
        /// What its players are told
        #[arg(long, default_value = "by an operator")]
        reason: String,
    },
}

#[derive(Args)]
pub(super) struct Replay {
    /// The server's data folder
    #[arg(long, global = true, env = "HERONRY_DATA", value_name = "DIR", default_value = DEFAULT_DATA)]
    pub data: PathBuf,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub action: ReplayAction,
}

#[derive(Subcommand)]
pub(super) enum ReplayAction {
    /// List them, oldest first
    List,
    /// Describe one
    Info {
        /// A replay's id, or the path of its file
        id: String,
    },
    /// Print one as JSON Lines, one line a tick
    Export {
        /// A replay's id, or the path of its file
        id: String,
    },
}
