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
    pub(crate) lag_ticks: f32,
}

impl<I: Send + Sync> Input<I> {
    /// How many ticks old the player says its view was. This is a claim: `Rewind::seen_by` turns
    /// it into a tick within the room's limit.
    pub fn lag_ticks(&self) -> f32 {
        self.lag_ticks
    }
}

impl<I: Send + Sync> Deref for Input<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.value
    }
}
