//! Named timers and alarms. They are data, not closures, so that a room can be saved with them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bevy_ecs::prelude::*;

use crate::protocol::save::TimerRow;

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
pub struct Timers(pub(super) Deadlines, pub(super) Option<Duration>);

impl Timers {
    pub(super) fn begin_tick(&mut self, now: Duration) {
        (self.0.now, self.1) = (now, None);
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.0.next_due().into_iter().chain(self.1).min()
    }

    /// Has an event-mode room run its next tick within this time, with no event. It holds for one tick, so a
    /// system that keeps its own deadline calls it in each.
    pub fn tick_within(&mut self, delay: Duration) {
        let time = self.0.now.saturating_add(delay);
        self.1 = Some(self.1.map_or(time, |earlier| earlier.min(time)));
    }

    /// Fires once, in place of any timer of that name.
    pub fn after(&mut self, name: impl Into<String>, delay: Duration) {
        self.0.set(name.into(), self.0.now.saturating_add(delay), None);
    }

    /// Fires again and again without drift, at most once a tick, in place of any timer of that name.
    pub fn every(&mut self, name: impl Into<String>, period: Duration) {
        self.0.set(name.into(), self.0.now.saturating_add(period), Some(period));
    }

    /// Whether there was such a timer.
    pub fn cancel(&mut self, name: &str) -> bool {
        self.0.cancel(name)
    }

    /// The time until it next fires.
    pub fn remaining(&self, name: &str) -> Option<Duration> {
        self.0.remaining(name)
    }
}

/// An alarm is due. Observe it and match on the name.
#[derive(Event, Clone, Debug)]
pub struct AlarmRang {
    /// As given to [`Alarms`].
    pub name: String,
}

/// The room's alarms. Unlike a timer, an alarm wakes a sleeping room, and the store has it before anyone
/// hears of the tick that set or rang it. In a room that is not persistent that takes a whole save.
#[derive(Resource)]
pub struct Alarms(pub(super) Deadlines);

impl Alarms {
    /// Rings once, at or after a wall time since 1970, in place of any alarm of that name.
    pub fn at(&mut self, name: impl Into<String>, time: Duration) {
        self.0.set(name.into(), time, None);
    }

    /// The same, from now.
    pub fn after(&mut self, name: impl Into<String>, delay: Duration) {
        self.at(name, self.0.now.saturating_add(delay));
    }

    /// Whether there was such an alarm.
    pub fn cancel(&mut self, name: &str) -> bool {
        self.0.cancel(name)
    }

    /// The time until it rings.
    pub fn remaining(&self, name: &str) -> Option<Duration> {
        self.0.remaining(name)
    }
}

pub(super) struct Deadlines {
    pub now: Duration,
    queue: BTreeSet<(Duration, String)>,
    /// The deadline and the period, if it repeats.
    by_name: BTreeMap<String, (Duration, Option<Duration>)>,
    pub has_changed: bool,
    /// Which ones, in a room that has a journal.
    pub changed: Option<Vec<String>>,
}

impl Deadlines {
    pub fn new(now: Duration) -> Self {
        Self {
            now,
            queue: BTreeSet::new(),
            by_name: BTreeMap::new(),
            has_changed: false,
            changed: None,
        }
    }

    fn note(&mut self, name: &str) {
        self.has_changed = true;
        self.changed.iter_mut().for_each(|changed| changed.push(name.into()));
    }

    fn cancel(&mut self, name: &str) -> bool {
        let Some((name, (deadline, _))) = self.by_name.remove_entry(name) else { return false };
        self.note(&name);
        self.queue.remove(&(deadline, name))
    }

    fn remaining(&self, name: &str) -> Option<Duration> {
        self.by_name.get(name).map(|(deadline, _)| deadline.saturating_sub(self.now))
    }

    fn set(&mut self, name: String, deadline: Duration, period: Option<Duration>) {
        // Never due in the tick that set it, or a zero delay could fire without end.
        let deadline = deadline.max(self.now + Duration::from_nanos(1));
        if self.by_name.get(&name) != Some(&(deadline, period)) {
            if !self.cancel(&name) {
                self.note(&name);
            }
            self.queue.insert((deadline, name.clone()));
            self.by_name.insert(name, (deadline, period));
        }
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.queue.first().map(|(deadline, _)| *deadline)
    }

    pub fn pop_due(&mut self) -> Option<String> {
        let (deadline, name) =
            self.queue.first().filter(|(deadline, _)| *deadline <= self.now)?.clone();
        match self.by_name.get(&name).and_then(|(_, period)| *period) {
            Some(period) => {
                // Periods that the room slept through are skipped, not made up.
                let next = Some(deadline.saturating_add(period)).filter(|next| *next > self.now);
                self.set(
                    name.clone(),
                    next.unwrap_or(self.now.saturating_add(period)),
                    Some(period),
                );
            }
            None => _ = self.cancel(&name),
        }
        Some(name)
    }

    fn row(&self, name: String, is_alarm: bool) -> TimerRow {
        TimerRow { is_alarm, setting: self.by_name.get(&name).copied(), name }
    }

    pub fn rows(&self, is_alarm: bool) -> impl Iterator<Item = TimerRow> {
        self.by_name.keys().map(move |name| self.row(name.clone(), is_alarm))
    }

    pub fn take_changes(&mut self, is_alarm: bool) -> Vec<TimerRow> {
        let names = self.changed.as_mut().map(std::mem::take).unwrap_or_default();
        names.into_iter().map(|name| self.row(name, is_alarm)).collect()
    }

    pub fn restore(&mut self, rows: &[TimerRow], is_alarm: bool) {
        let own = rows.iter().filter(|row| row.is_alarm == is_alarm);
        self.by_name = own.filter_map(|row| Some((row.name.clone(), row.setting?))).collect();
        self.queue =
            self.by_name.iter().map(|(name, (deadline, _))| (*deadline, name.clone())).collect();
    }
}
