//! A player's input as systems read it.

use std::ops::Deref;

use bevy_ecs::prelude::*;

/// The input that holds for this tick, on a player's entity and on that player's body.
///
/// With no new input the last one holds for 250 ms, then gives way to `I::default()`.
/// `Changed<Input<I>>` finds the ticks in which one was applied or ran out.
#[derive(Component, Clone, Debug, Default)]
pub struct Input<I: Send + Sync + 'static> {
    pub(crate) value: I,
    pub(crate) view_tick: f64,
}

impl<I: Send + Sync> Input<I> {
    /// The tick that the player says it was looking at. It is a claim, for `Rewind::seen_by`.
    pub fn view_tick(&self) -> f64 {
        self.view_tick
    }
}

/// The press that is used in this tick, if any, on a player's entity and on that player's body. Each
/// press shows here once and in order. `Changed<Pulse<P>>` finds them, and the ticks just after.
#[derive(Component, Clone, Debug)]
pub struct Pulse<P: Send + Sync + 'static> {
    pub(crate) value: Option<P>,
    pub(crate) view_tick: f64,
}

impl<P: Send + Sync> Pulse<P> {
    /// The press.
    pub fn get(&self) -> Option<&P> {
        self.value.as_ref()
    }

    /// As [`Input::view_tick`], at the time of the press.
    pub fn view_tick(&self) -> f64 {
        self.view_tick
    }
}

impl<I: Send + Sync> Deref for Input<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.value
    }
}
