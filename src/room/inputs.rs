//! One seat's inputs: each waits for the tick it is stamped with, and no tick gets two. Its
//! pulses are the same, but none is ever skipped.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::{Body, Settings};
use crate::protocol::{
    Driven, HostInput, Refusal, limits, packet::StampedInput, registry::DeclaredInput,
};

/// The input limits in a room's ticks.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub tick: u64,
    hold: u64,
    lead: u64,
    /// The most that an honest client stamps its inputs ahead of their arrival.
    usual_lead: f32,
    pub round_start: u64,
    is_hosted: bool,
}

impl Window {
    pub fn new(settings: &Settings, tick: u64, round_start: u64) -> Self {
        Self {
            tick,
            round_start,
            usual_lead: (limits::JITTER.as_secs_f32() * settings.tick_rate as f32).max(1.0) + 2.0,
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
    /// How early its recent inputs came, in ticks.
    pub lead: f32,
    /// None stands for one that was refused.
    pulses: VecDeque<Option<StampedInput>>,
    pub pulses_taken: u64,
    /// The last tick had one.
    is_pulsing: bool,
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
        self.lead = (input.tick.saturating_sub(window.tick) as f32)
            .clamp(self.lead - 0.02, window.usual_lead);
        declared.checked.check(&input.bytes, &mut |_, _| {})?;
        self.refused = false;
        self.waiting.push_back(input);
        Ok(())
    }

    /// Takes only the next in order. The client repeats each until it has been used.
    pub fn offer_pulse(
        &mut self,
        number: u8,
        mut pulse: StampedInput,
        declared: &DeclaredInput,
        window: Window,
    ) -> Result<(), Refusal> {
        if number != (self.pulses_taken + 1) as u8 || self.pulses.len() == limits::PULSES {
            return Ok(());
        }
        let checked = declared.checked.check(&pulse.bytes, &mut |_, _| {});
        pulse.tick = pulse.tick.min(window.tick + window.lead);
        self.pulses_taken += 1;
        self.pulses.push_back(checked.is_ok().then_some(pulse));
        checked
    }

    pub fn pulses_used(&self) -> u64 {
        self.pulses_taken - self.pulses.len() as u64
    }

    /// Uses one pulse, if one is due. Those pressed in sight of an earlier round are dropped.
    pub fn apply_pulse(
        &mut self,
        world: &mut World,
        player: Entity,
        declared: &DeclaredInput,
        window: Window,
    ) {
        let is_void = |pulse: &mut Option<StampedInput>| {
            pulse.as_ref().is_none_or(|pulse| {
                window.round_start > 0 && pulse.view_tick() < window.round_start as f64
            })
        };
        while self.pulses.pop_front_if(is_void).is_some() {}
        let due = self
            .pulses
            .pop_front_if(|pulse| pulse.as_ref().is_some_and(|pulse| pulse.tick <= window.tick))
            .flatten();
        if !std::mem::replace(&mut self.is_pulsing, due.is_some()) && due.is_none() {
            return;
        }
        let (body, view_tick) = (
            world.get(player).map(Body::entity),
            due.as_ref().map_or(0.0, StampedInput::view_tick),
        );
        for entity in [player].into_iter().chain(body) {
            (declared.apply)(world, entity, due.as_ref().map(|pulse| &pulse.bytes[..]), view_tick);
        }
        if let Some(mut driven) = body.and_then(|body| world.get_mut::<Driven>(body)) {
            driven.bypass_change_detection().pulse =
                due.map(|pulse| (pulse.bytes.to_vec(), view_tick));
        }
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
        let view_tick = due.as_ref().map_or(window.tick as f64, StampedInput::view_tick);
        if window.is_hosted
            && let Ok(mut player) = world.get_entity_mut(player)
        {
            player.insert(HostInput(due.as_ref().map_or(Vec::new(), |input| input.bytes.to_vec())));
        }
        let body = world.get(player).map(Body::entity);
        for entity in [player].into_iter().chain(body) {
            (declared.apply)(world, entity, due.as_ref().map(|input| &input.bytes[..]), view_tick);
        }
    }
}
