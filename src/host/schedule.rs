//! When each room's next tick falls due.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::{Condvar, Mutex};

use super::clock;

/// Rooms are spread over the tick in groups, this far apart, so that a thread wakes for a group.
const GROUP_GAP: Duration = Duration::from_millis(10);
const ROOMS_A_GROUP: u32 = 8;
/// A room that is behind by more than this and by more than two ticks skips to the present.
const CATCH_UP: Duration = Duration::from_millis(100);
const NANOS: u128 = 1_000_000_000;

/// A room's beat. Each tick's time is worked out from its number, so no error adds up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    rate: u128,
    phase: Duration,
    number: u128,
}

impl Beat {
    /// The first beat after `now` for the `nth` room made.
    pub fn new(tick_rate: u32, nth: u32, now: Duration) -> Self {
        let groups = (1_000 / tick_rate / GROUP_GAP.as_millis() as u32).max(1);
        let mut beat = Self {
            rate: tick_rate.into(),
            phase: GROUP_GAP * (nth / ROOMS_A_GROUP % groups),
            number: 0,
        };
        beat.number = beat.number_at(now) + 1;
        beat
    }

    fn number_at(&self, time: Duration) -> u128 {
        time.saturating_sub(self.phase).as_nanos() * self.rate / NANOS
    }

    pub fn due(&self) -> Duration {
        self.phase + Duration::from_nanos((self.number * NANOS).div_ceil(self.rate) as u64)
    }

    /// After a sleep, the beat starts again from `time`, or from when it is next due.
    pub fn resume(&mut self, time: Duration) {
        (self.phase, self.number) = (self.due().max(time), 0);
    }

    /// The same, together with the other rooms that are woken about `now`.
    pub fn wake(&mut self, now: Duration) {
        let gap = GROUP_GAP.as_nanos().min(NANOS / self.rate / 4);
        self.resume(Duration::from_nanos(now.as_nanos().next_multiple_of(gap) as u64));
    }

    /// Moves to the next tick, and returns how many were skipped to get there.
    pub fn advance(&mut self, now: Duration) -> u64 {
        self.number += 1;
        let behind = self.number_at(now).saturating_sub(self.number);
        let skipped = if behind > 2 && now - self.due() > CATCH_UP { behind } else { 0 };
        self.number += skipped;
        skipped as u64
    }
}

/// A job's due time, and its number in the order of queueing.
pub(super) type Place = (Duration, u64);

struct State<J> {
    jobs: BTreeMap<Place, J>,
    queued: u64,
    /// When each sleeping worker will wake by itself.
    alarms: Vec<Duration>,
    is_stopped: bool,
}

/// Jobs that workers take as they fall due.
pub(super) struct Queue<J> {
    state: Mutex<State<J>>,
    changed: Condvar,
}

impl<J> State<J> {
    fn push(&mut self, due: Duration, job: J) -> Place {
        self.queued += 1;
        self.jobs.insert((due, self.queued), job);
        (due, self.queued)
    }

    fn next_due(&self) -> Duration {
        self.jobs.first_key_value().map_or(Duration::MAX, |((due, _), _)| *due)
    }

    /// Whether the next job would be late if it were left to the sleeping workers' alarms.
    fn is_unattended(&self) -> bool {
        self.alarms.iter().min().is_some_and(|alarm| *alarm > self.next_due())
    }
}

impl<J> Queue<J> {
    pub fn new() -> Self {
        Self {
            state: Mutex::new(State {
                jobs: BTreeMap::new(),
                queued: 0,
                alarms: Vec::new(),
                is_stopped: false,
            }),
            changed: Condvar::new(),
        }
    }

    pub fn push(&self, due: Duration, job: J) -> Place {
        let mut state = self.state.lock();
        let place = state.push(due, job);
        if state.is_unattended() {
            self.changed.notify_one();
        }
        place
    }

    /// Gives a job another time, unless a worker has taken it.
    pub fn reschedule(&self, place: Place, due: impl FnOnce(&mut J) -> Duration) {
        let job = self.state.lock().jobs.remove(&place);
        job.map(|mut job| self.push(due(&mut job), job));
    }

    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.changed.notify_all();
    }

    /// Puts back the job that a worker has just run, and waits for the next. None means stop.
    pub fn exchange(&self, done: Option<(Duration, J)>) -> Option<J> {
        let mut state = self.state.lock();
        if let Some((due, job)) = done {
            state.push(due, job);
        }
        while !state.is_stopped {
            let (due, now) = (state.next_due(), clock());
            if due <= now {
                let job = state.jobs.pop_first().map(|(_, job)| job);
                // This job may be slow, and must not hold up the next.
                if state.is_unattended() {
                    self.changed.notify_one();
                }
                return job;
            }
            state.alarms.push(due);
            self.changed.wait_for(&mut state, due - now);
            if let Some(own) = state.alarms.iter().position(|alarm| *alarm == due) {
                state.alarms.swap_remove(own);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::from_secs(1_800_000_000);

    #[test]
    fn a_day_of_ticks_that_do_not_divide_a_second_ends_on_time() {
        let mut beat = Beat::new(7, 0, START);
        let first = beat.due();
        let skipped: u64 =
            (0..7 * 86_400).map(|_| beat.advance(beat.due() + Duration::from_millis(3))).sum();
        assert_eq!((beat.due() - first, skipped), (Duration::from_secs(86_400), 0));
    }

    #[test]
    fn a_short_delay_is_made_up_and_a_long_one_is_skipped() {
        let mut beat = Beat::new(20, 0, START);
        assert_eq!(beat.advance(beat.due() + Duration::from_millis(120)), 0);
        let now = beat.due() + Duration::from_secs(2);
        assert_eq!((beat.advance(now), beat.due()), (39, now));
    }
}
