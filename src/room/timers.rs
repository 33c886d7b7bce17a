//! Named timers. They are data, not closures, so that a room can be saved with them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bevy_ecs::prelude::*;

/// A timer is due. Observe it and match on the name.
#[derive(Event, Clone, Debug)]
pub struct TimerFired {
    /// As given to [`Timers`].
    pub name: String,
}

/// The room's timers. Each fires in the first tick at or after its time, in `Stage::Receive`.
///
/// ```
/// # use heronry::prelude::*;
/// fn start(mut timers: ResMut<Timers>) {
///     timers.after("round", Duration::from_secs(90));
/// }
///
/// fn finish(fired: On<TimerFired>, mut commands: Commands) {
///     if fired.name == "round" {
///         commands.close_room("time is up");
///     }
/// }
/// ```
#[derive(Resource)]
pub struct Timers {
    now: Duration,
    queue: BTreeSet<(Duration, String)>,
    /// The deadline and the period, if it repeats.
    by_name: BTreeMap<String, (Duration, Option<Duration>)>,
}

impl Timers {
    pub(super) fn new(now: Duration) -> Self {
        Self { now, queue: BTreeSet::new(), by_name: BTreeMap::new() }
    }

    /// Fires once, in place of any timer of that name.
    pub fn after(&mut self, name: impl Into<String>, delay: Duration) {
        self.set(name.into(), self.now.saturating_add(delay), None);
    }

    /// Fires again and again without drift, at most once a tick, in place of any timer of that name.
    pub fn every(&mut self, name: impl Into<String>, period: Duration) {
        self.set(name.into(), self.now.saturating_add(period), Some(period));
    }

    /// Whether there was such a timer.
    pub fn cancel(&mut self, name: &str) -> bool {
        self.by_name
            .remove_entry(name)
            .is_some_and(|(name, (deadline, _))| self.queue.remove(&(deadline, name)))
    }

    /// The time until it next fires.
    pub fn remaining(&self, name: &str) -> Option<Duration> {
        self.by_name.get(name).map(|(deadline, _)| deadline.saturating_sub(self.now))
    }

    fn set(&mut self, name: String, deadline: Duration, period: Option<Duration>) {
        self.cancel(&name);
        // Never due in the tick that set it, or a zero delay could fire without end.
        let deadline = deadline.max(self.now + Duration::from_nanos(1));
        self.queue.insert((deadline, name.clone()));
        self.by_name.insert(name, (deadline, period));
    }

    pub(super) fn advance(&mut self, now: Duration) {
        self.now = now;
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.queue.first().map(|(deadline, _)| *deadline)
    }

    pub(super) fn pop_due(&mut self) -> Option<TimerFired> {
        self.queue.first().filter(|(deadline, _)| *deadline <= self.now)?;
        let (deadline, name) = self.queue.pop_first()?;
        if let Some((_, Some(period))) = self.by_name.remove(&name) {
            // Periods that the room slept through are skipped, not made up.
            let next = Some(deadline.saturating_add(period)).filter(|next| *next > self.now);
            self.set(name.clone(), next.unwrap_or(self.now.saturating_add(period)), Some(period));
        }
        Some(TimerFired { name })
    }
}
