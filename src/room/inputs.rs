//! One seat's inputs: each waits for the tick it is stamped with, and no tick gets two.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::{Body, Settings};
use crate::protocol::{HostInput, Refusal, limits, packet::StampedInput, registry::DeclaredInput};

/// The input limits in a room's ticks.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub tick: u64,
    hold: u64,
    lead: u64,
    is_hosted: bool,
}

impl Window {
    pub fn new(settings: &Settings, tick: u64) -> Self {
        Self {
            tick,
            hold: settings.ticks_in(limits::INPUT_HOLD),
            lead: settings.ticks_in(limits::INPUT_LEAD) + 2,
            is_hosted: settings.player_host,
        }
    }
}

#[derive(Default)]
pub(super) struct Inputs {
    waiting: VecDeque<StampedInput>,
    /// The newest stamp taken. Repeats and overtaken inputs are at or below it.
    newest: u64,
    /// The stamp of the input that holds now.
    pub applied: Option<u64>,
    /// The last input had a bad number, and the client has been told.
    pub refused: bool,
}

impl Inputs {
    /// A new link has a new clock, which may be behind the old one's.
    pub fn forget_link(&mut self) {
        self.waiting.clear();
        self.newest = self.applied.unwrap_or(0);
    }

    pub fn offer(
        &mut self,
        input: StampedInput,
        declared: &DeclaredInput,
        window: Window,
    ) -> Result<(), Refusal> {
        if input.tick <= self.newest || input.tick > window.tick + window.lead {
            return Ok(());
        }
        self.newest = input.tick;
        declared.checked.check(&input.bytes, &mut |_, _| {})?;
        self.refused = false;
        self.waiting.push_back(input);
        Ok(())
    }

    /// A late input still takes over from an older one, but the ticks it missed are spent.
    pub fn apply(
        &mut self,
        world: &mut World,
        player: Entity,
        declared: &DeclaredInput,
        window: Window,
    ) {
        let holds = |stamp: u64| window.tick - stamp <= window.hold;
        let due =
            std::iter::from_fn(|| self.waiting.pop_front_if(|input| input.tick <= window.tick))
                .last();
        let due = due.filter(|input| holds(input.tick));
        if due.is_none() && self.applied.is_none_or(holds) {
            return;
        }
        self.applied = due.as_ref().map(|input| input.tick);
        let lag_ticks =
            due.as_ref().map_or(0.0, |input| input.lag_ticks + (window.tick - input.tick) as f32);
        if window.is_hosted
            && let Ok(mut player) = world.get_entity_mut(player)
        {
            player.insert(HostInput(due.as_ref().map_or(Vec::new(), |input| input.bytes.to_vec())));
        }
        let body = world.get(player).map(Body::entity);
        for entity in [player].into_iter().chain(body) {
            (declared.apply)(world, entity, due.as_ref().map(|input| &input.bytes[..]), lag_ticks);
        }
    }
}
