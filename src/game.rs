//! A game as a team describes it: one value that a server, a bot swarm and a test all take.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    bots::Script,
    client::Join,
    protocol::{Maps, Protocol, WiringError, registry::Registry, text::is_plain_name},
    room::{Blueprint, Board, OptionsRule, Queue, Rules, Settings},
};

type MakeScript = Arc<dyn Fn() -> Box<dyn Script> + Send + Sync>;

/// A game: its protocol, its rules, its settings and its bots.
///
/// ```
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// # fn rules(_: &mut App) {}
/// # fn wander(_: &mut Bot) {}
/// let game = Game::new("tag", protocol, rules)
///     .settings(|settings| settings.view_radius = Some(30.0))
///     .bot("wander", wander);
/// ```
#[derive(Clone)]
pub struct Game {
    pub(crate) name: String,
    pub(crate) settings: Settings,
    /// Added after the protocol's own, and in place of any with the same name.
    pub(crate) extra_maps: Vec<std::path::PathBuf>,
    protocol: Arc<dyn Fn(&mut Protocol) + Send + Sync>,
    rules: Rules,
    options: Option<OptionsRule>,
    scripts: Vec<(String, MakeScript)>,
}

impl Game {
    /// `protocol` declares what server and clients share. `rules` sets up a room, and runs once for
    /// each, and once at start for a trial room that finds wiring mistakes.
    pub fn new(
        name: impl Into<String>,
        protocol: impl Fn(&mut Protocol) + Send + Sync + 'static,
        rules: impl Fn(&mut App) + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            settings: Settings::default(),
            extra_maps: Vec::new(),
            protocol: Arc::new(protocol),
            rules: Arc::new(rules),
            options: None,
            scripts: Vec::new(),
        }
    }

    /// Changes the settings. The config file can change them again.
    pub fn settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Gives each room options of type `O`, as a resource. Whoever makes the room may set any of
    /// their fields; the rest are the defaults. `check` refuses a bad choice with a message for the
    /// player; it also gets the maps, to check a name against.
    pub fn options<O: Resource + Default + Serialize + DeserializeOwned>(
        mut self,
        check: impl Fn(&O, &Maps) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.options = Some(OptionsRule::new(check));
        self
    }

    /// Adds a matchmaking queue. The config file can change it, as `[games.GAME.queues.NAME]`.
    pub fn queue(self, name: impl Into<String>, queue: Queue) -> Self {
        self.settings(|settings| drop(settings.queues.insert(name.into(), queue)))
    }

    /// Adds a leaderboard, which anyone can read as `GET /leaderboards/NAME`.
    pub fn board(self, name: impl Into<String>, board: Board) -> Self {
        self.settings(|settings| _ = settings.boards.insert(name.into(), board))
    }

    /// Adds a bot script. Each bot or NPC gets its own clone. The first is the default.
    pub fn bot(mut self, name: impl Into<String>, script: impl Script + Clone + Sync) -> Self {
        self.scripts.push((name.into(), Arc::new(move || Box::new(script.clone()))));
        self
    }

    /// A request for a seat in this game.
    pub fn join(&self) -> Result<Join, WiringError> {
        Ok(Join::with_registry(self.name.clone(), self.registry()?))
    }

    fn mistake(&self, error: impl std::fmt::Display) -> WiringError {
        WiringError(format!("game `{}`: {error}", self.name))
    }

    fn registry(&self) -> Result<Arc<Registry>, WiringError> {
        let built = Registry::build(|protocol| {
            (self.protocol)(protocol);
            for file in &self.extra_maps {
                protocol.maps_from(file);
            }
        });
        built.map(Arc::new).map_err(|error| self.mistake(error))
    }

    pub(crate) fn blueprint(&self) -> Result<Arc<Blueprint>, WiringError> {
        if !is_plain_name(&self.name) {
            return Err(self.mistake("a game's name is letters, digits, `-` and `_`"));
        }
        Blueprint::new(
            self.name.clone(),
            self.registry()?,
            self.settings.clone(),
            self.rules.clone(),
            self.options.clone(),
            Box::new(self.clone()),
        )
        .map_err(|error| self.mistake(error))
    }

    pub(crate) fn script_names(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().map(|(name, _)| &**name)
    }

    /// The script of that name, or with none the first. In a game without scripts bots only watch.
    pub(crate) fn script(&self, name: Option<&str>) -> Result<Box<dyn Script>, String> {
        match self.scripts.iter().find(|(known, _)| name.is_none_or(|name| name == known)) {
            Some((_, make)) => Ok(make()),
            None if name.is_none() => Ok(Box::new(|_: &mut crate::bots::Bot| {})),
            None => {
                let known: Vec<_> = self.script_names().collect();
                Err(format!("is not a script of `{}`, which has: {}", self.name, known.join(", ")))
            }
        }
    }
}
