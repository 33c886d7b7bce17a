//! The entry point of a game's binary.

use std::{
    io::{self, ErrorKind, IsTerminal},
    process::ExitCode,
    sync::mpsc,
    time::Duration,
};

use clap::Parser;
use tracing_subscriber::EnvFilter;

use super::{
    Config, Misuse, Outcome, RunningServer, StartError, Tls,
    args::{Command, Serve},
    backup, bake, bots, check, demo, players, replay, rooms, schema,
};
use crate::Game;

/// A program's games. [`run`](Self::run) gives it the whole command line.
///
/// ```no_run
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// # fn rules(_: &mut App) {}
/// fn main() -> ExitCode {
///     Server::new().game(Game::new("tag", protocol, rules)).run()
/// }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Server {
    games: Vec<Game>,
}

impl Server {
    /// A server with no games yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a game.
    pub fn game(mut self, game: Game) -> Self {
        self.games.push(game);
        self
    }

    /// Starts serving on other threads, for a program that has its own command line, or a test.
    pub fn start(&self, config: Config) -> Result<RunningServer, StartError> {
        RunningServer::start(&self.games, config, None)
    }

    /// Runs the command that the process was given. Logs go to standard error, filtered by
    /// `HERONRY_LOG`. The exit code is 0 for success, 1 for failure and 2 for misuse.
    pub fn run(mut self) -> ExitCode {
        let command = Command::parse();
        let filter = EnvFilter::try_from_env("HERONRY_LOG").unwrap_or_else(|_| "info".into());
        let log = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(io::stderr)
            .with_target(false);
        // A game may have set its own subscriber, which then stays.
        match &command {
            Command::Serve(serve) | Command::Demo { serve, .. } if serve.log_json => {
                log.json().flatten_event(true).with_current_span(false).try_init().ok()
            }
            _ => log.with_ansi(io::stderr().is_terminal()).try_init().ok(),
        };
        let outcome = match command {
            Command::Serve(serve) => self.serve(serve),
            Command::Demo { seconds, serve } => {
                self.configure(serve).and_then(|config| demo::run(&self.games, config, seconds))
            }
            Command::Bots(args) => bots::run(&mut self.games, *args),
            Command::Check(args) => check::run(&mut self.games, &args),
            Command::Backup(args) => backup::back_up(&args),
            Command::Restore(args) => backup::restore(&args),
            Command::Schema(args) => schema::run(&mut self.games, args),
            Command::Bake(args) => bake::run(&args),
            Command::Rooms(args) => rooms::run(args),
            Command::Players(args) => players::run(args),
            Command::Replay(args) => replay::run(&args),
        };
        match outcome {
            Ok(()) => ExitCode::SUCCESS,
            // The reader has had enough, as `head` does.
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
            {
                ExitCode::SUCCESS
            }
            Err(error) => {
                eprintln!("error: {error}");
                ExitCode::from(if error.is::<Misuse>() { 2 } else { 1 })
            }
        }
    }

    fn configure(&mut self, flags: Serve) -> Result<Config, Box<dyn std::error::Error>> {
        let file = Config::load(flags.config.as_deref(), &mut self.games)?;
        Ok(Config {
            http: flags.http.unwrap_or(file.http),
            udp: flags.udp.unwrap_or(file.udp),
            public_udp: if flags.public_udp.is_empty() {
                file.public_udp
            } else {
                flags.public_udp
            },
            behind_proxy: flags.behind_proxy.unwrap_or(file.behind_proxy),
            tls: flags
                .tls_cert
                .zip(flags.tls_key)
                .map(|(cert, key)| Tls { cert, key })
                .or(file.tls),
            origins: if flags.origins.is_empty() { file.origins } else { flags.origins },
            data: flags.data.unwrap_or(file.data),
            drain: flags.drain.unwrap_or(file.drain),
            admin_token: admin_token(),
            webhook_secret: std::env::var("HERONRY_WEBHOOK_SECRET").ok(),
            ..file
        })
    }

    fn serve(&mut self, flags: Serve) -> Outcome {
        let (config, stop) = (self.configure(flags)?, stop_signal()?);
        let (drain, mut server) = (config.drain, self.start(config)?);
        stop.recv()?;
        tracing::info!(drain_seconds = drain.as_secs(), "stopping");
        // A second signal ends the drain.
        while !server.drain(drain) && stop.recv_timeout(Duration::from_millis(100)).is_err() {}
        Ok(server.stop()?)
    }
}

/// Only from the environment: a flag would show in the list of processes.
pub(super) fn admin_token() -> Option<String> {
    std::env::var("HERONRY_ADMIN_TOKEN").ok()
}

/// Gets a message at Ctrl-C or SIGTERM.
pub(super) fn stop_signal() -> Result<mpsc::Receiver<()>, ctrlc::Error> {
    let (signal, stop) = mpsc::channel();
    ctrlc::set_handler(move || signal.send(()).unwrap_or_default())?;
    Ok(stop)
}
