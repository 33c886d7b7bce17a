//! What a bot script is, and what it is given.

use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
};

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use crate::{
    client::{Client, ClientEvent, Seen},
    protocol::NetId,
};

/// Plays for one bot. Any `fn(&mut Bot)` or closure is one; a struct can remember things.
///
/// ```
/// # use heronry::prelude::*;
/// # #[derive(Component, Serialize, Deserialize)] struct Coin;
/// fn grab(bot: &mut Bot) {
///     let coin = bot.entities().find(|seen| seen.has::<Coin>() && seen.owner().is_none());
///     if let Some(id) = coin.map(|coin| coin.id()) {
///         bot.claim(id);
///         bot.count("claims", 1);
///     }
/// }
/// ```
pub trait Script: Send + 'static {
    /// Runs just before each input is sent, while the bot has a seat. In event mode it runs as often.
    fn step(&mut self, bot: &mut Bot);
}

impl<F: FnMut(&mut Bot) + Send + 'static> Script for F {
    fn step(&mut self, bot: &mut Bot) {
        self(bot);
    }
}

/// Named counts.
pub(crate) type Tally = BTreeMap<&'static str, u64>;

/// A script's [`Client`]: it sees and can do what a player can, and no more.
pub struct Bot<'a> {
    client: &'a mut Client,
    rng: &'a mut Xoshiro256PlusPlus,
    events: &'a [ClientEvent],
    tally: &'a mut Tally,
}

impl<'a> Bot<'a> {
    /// This bot's own random source, from the run's seed.
    pub fn rng(&mut self) -> &mut Xoshiro256PlusPlus {
        self.rng
    }

    /// A random one of the entities in view that `is_wanted`.
    pub fn pick(&mut self, is_wanted: impl FnMut(&Seen) -> bool) -> Option<NetId> {
        let mut ids: Vec<_> =
            self.client.entities().filter(is_wanted).map(|seen| seen.id()).collect();
        // The view has no order, and a seed must repeat a run.
        ids.sort_unstable();
        ids.choose(self.rng).copied()
    }

    /// What has happened since the last step.
    pub fn events(&self) -> &'a [ClientEvent] {
        self.events
    }

    /// How long the room has run, in seconds.
    pub fn seconds(&self) -> f64 {
        self.view_tick() / f64::from(self.tick_rate())
    }

    /// Adds to a counter under `game` in the report.
    pub fn count(&mut self, name: &'static str, count: u64) {
        *self.tally.entry(name).or_default() += count;
    }
}

impl Deref for Bot<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.client
    }
}

impl DerefMut for Bot<'_> {
    fn deref_mut(&mut self) -> &mut Client {
        self.client
    }
}

/// A script with what it needs between steps.
pub(crate) struct Mind {
    script: Box<dyn Script>,
    rng: Xoshiro256PlusPlus,
    pub events: Vec<ClientEvent>,
}

impl Mind {
    pub fn new(script: Box<dyn Script>, seed: u64) -> Self {
        Self { script, rng: SeedableRng::seed_from_u64(seed), events: Vec::new() }
    }

    /// Moves the client's clock on, and if an input is due has the script act on all that has happened.
    pub fn play(&mut self, client: &mut Client, now: std::time::Duration, tally: &mut Tally) {
        if client.advance(now) {
            self.events.extend(std::iter::from_fn(|| client.poll_event()));
            self.step(client, tally);
        }
    }

    pub fn step(&mut self, client: &mut Client, tally: &mut Tally) {
        self.script.step(&mut Bot { client, rng: &mut self.rng, events: &self.events, tally });
        self.events.clear();
    }
}
