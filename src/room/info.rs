//! The plain resources that every room gives its systems.
//!
//! Bevy sets aside room for 64 of each resource, so the large ones here and elsewhere are boxed.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use bevy_ecs::prelude::*;
use rand::rngs::ChaCha20Rng;

use super::Blueprint;

/// Which room this is, and when. Bevy's `Time` also works, and moves by the fixed step.
#[derive(Resource)]
pub struct RoomInfo {
    pub(super) blueprint: Arc<Blueprint>,
    pub(super) name: String,
    pub(super) tick: u64,
    pub(super) now: Duration,
}

impl RoomInfo {
    /// The game's name.
    pub fn game(&self) -> &str {
        &self.blueprint.name
    }

    /// The room's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tick being run. The first is 1.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The host's wall time at the start of this tick, since 1970.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The game's settings, with the config file's changes.
    pub fn settings(&self) -> &super::Settings {
        &self.blueprint.settings
    }
}

/// The room's random source: ChaCha20, seeded by the system, or by the seed in a test.
#[derive(Resource)]
pub struct RoomRng(pub(super) Box<ChaCha20Rng>);

impl Deref for RoomRng {
    type Target = ChaCha20Rng;

    fn deref(&self) -> &ChaCha20Rng {
        &self.0
    }
}

impl DerefMut for RoomRng {
    fn deref_mut(&mut self) -> &mut ChaCha20Rng {
        &mut self.0
    }
}

/// Named counts that the host adds up for each game and shows under `/metrics`.
#[derive(Resource, Default)]
pub struct Counters(pub(super) Vec<(&'static str, u64)>);

impl Counters {
    /// Adds `count` to the counter of that name.
    pub fn add(&mut self, name: &'static str, count: u64) {
        match self.0.iter_mut().find(|(other, _)| *other == name) {
            Some((_, total)) => *total += count,
            None => self.0.push((name, count)),
        }
    }
}
