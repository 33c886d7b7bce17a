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

use super::{Blueprint, Booking, save::life::Life};

/// Which room this is, and when. Bevy's `Time` also works, and moves by the fixed step.
#[derive(Resource)]
pub struct RoomInfo {
    pub(super) blueprint: Arc<Blueprint>,
    pub(super) name: String,
    pub(super) booking: Option<Box<Booking>>,
    pub(super) is_public: bool,
    pub(super) tick: u64,
    pub(super) now: Duration,
    /// As `Time` has it.
    pub(super) elapsed: Duration,
    pub(super) epoch: u64,
    /// The tick that it was restored at.
    pub(super) restored_tick: u64,
    pub(super) seed: [u8; 32],
    /// Differs in each epoch, since ticks may be run again.
    pub(super) key: [u8; 32],
    pub(super) is_new: bool,
    pub(super) life: Life,
    /// The most outboxes that the host has lately held at once, and the tick when it last did.
    pub(super) held: (u64, u64),
    /// The tick of the last `new_round`.
    pub(super) round_start: u64,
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

    /// The code of a private room.
    pub fn code(&self) -> Option<&str> {
        self.name.strip_prefix(crate::protocol::join::CODE_MARK)
    }

    /// The match that a queue or a team's backend made the room for.
    pub fn booking(&self) -> Option<&Booking> {
        self.booking.as_deref()
    }

    /// Whether anyone may be put in it who asks for any room. A room that has a code, a booking or a name
    /// of a client's choosing is not public.
    pub fn is_public(&self) -> bool {
        self.is_public
    }

    /// Whether this tick is its last, so that everyone has been put out.
    pub fn is_closing(&self) -> bool {
        self.life.ending.is_some()
    }

    /// The tick being run. The first is 1. In event mode the ticks that were slept through count.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The host's wall time at the start of this tick, since 1970.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// False in a room that has been restored. `Startup` runs there too, and what it makes that is saved is
    /// then replaced, so it can skip costly work.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// The game's settings, with the config file's changes.
    pub fn settings(&self) -> &super::Settings {
        &self.blueprint.settings
    }

    /// A number for this tick that no client can foresee. Unlike a draw from [`RoomRng`], taking one
    /// changes no other, so it cannot give away that something secret took one.
    pub(super) fn scramble(&self, purpose: &str, index: u64) -> u64 {
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        hasher
            .update(&self.tick.to_le_bytes())
            .update(&index.to_le_bytes())
            .update(purpose.as_bytes());
        let mut bytes = [0; 8];
        hasher.finalize_xof().fill(&mut bytes);
        u64::from_le_bytes(bytes)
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
