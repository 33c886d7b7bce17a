//! One viewer's frames in flight, and how many bytes the next round may add.
//!
//! A client drops a frame older than the newest tick it has. So once a later tick is acknowledged,
//! an unacknowledged frame is lost for certain, and no timer is needed. Loss alone does not slow a
//! viewer, since radio links lose packets without being full; a growing delay does.

use std::{collections::VecDeque, time::Duration};

use crate::{
    protocol::{frame::FRAME_BYTES, packet::Ack},
    room::Settings,
};

/// Two rounds of these fit one acknowledgement.
const FRAMES_A_ROUND: usize = 32;
const FRAMES_IN_FLIGHT: usize = 1024;
const FIRST_ALLOWANCE: usize = 8 * FRAME_BYTES;
/// How much later than usual an acknowledgement may be before the link counts as backed up. It is
/// also the time between frames on such a link.
const PATIENCE: Duration = Duration::from_millis(300);
/// The usual round trip is the least seen in the last one or two of these.
const TRIP_WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    InFlight,
    Acked { tick: u64 },
    Lost,
}

struct Frame {
    tick: u64,
    bytes: usize,
    fate: Fate,
}

pub(super) struct Pace {
    /// The unsettled frames, from the one numbered `first`.
    frames: VecDeque<Frame>,
    first: u16,
    pub has_news: bool,
    allowance: usize,
    most: usize,
    /// Eight times the bytes acknowledged in a round, smoothed.
    delivered: usize,
    /// What the link carried in a round when it was last backed up.
    capacity: usize,
    last_sent: u64,
    /// In ticks, as are the fields below: the least round trip of this window and of the last.
    trips: [u64; 2],
    last_trip: u64,
    /// Some frame has been lost lately, until this tick.
    pub lossy_until: u64,
    /// The share of frames, smoothed over about a hundred.
    pub loss: f32,
    window_start: u64,
    window: u64,
    patience: u64,
    /// How long the host has lately held frames for a commit. That is no fault of the link.
    pub held: u64,
}

impl Pace {
    pub fn new(settings: &Settings, tick: u64) -> Self {
        let most = ((settings.bytes_per_second / settings.sends_per_second()) as usize)
            .min(FRAMES_A_ROUND * FRAME_BYTES);
        // Acknowledgements ride on inputs, so they wait for the next one.
        let patience = settings.ticks_in(PATIENCE)
            + u64::from(settings.tick_rate.div_ceil(settings.inputs_per_second()));
        Self {
            frames: VecDeque::new(),
            first: tick as u16,
            has_news: false,
            allowance: most.min(FIRST_ALLOWANCE),
            most,
            delivered: 0,
            capacity: 0,
            last_sent: 0,
            trips: [u64::MAX, settings.tick_rate.into()],
            last_trip: 0,
            lossy_until: 0,
            loss: 0.0,
            window_start: tick,
            window: settings.ticks_in(TRIP_WINDOW),
            patience,
            held: 0,
        }
    }

    #[inline]
    pub fn fate(&self, frame: u16) -> Fate {
        self.frames
            .get(frame.wrapping_sub(self.first).into())
            .map_or(Fate::Lost, |frame| frame.fate)
    }

    pub fn acknowledge(&mut self, ack: Ack, now: u64) {
        let Some(&Frame { tick: newest_tick, .. }) =
            self.frames.get(ack.newest.wrapping_sub(self.first).into())
        else {
            return;
        };
        for (offset, Frame { tick, bytes, fate }) in
            (0..).zip(&mut self.frames).take_while(|(_, frame)| frame.tick <= newest_tick)
        {
            if ack.covers(self.first.wrapping_add(offset)) {
                self.loss -= if *fate == Fate::InFlight { self.loss / 100.0 } else { 0.0 };
                self.delivered += std::mem::take(bytes);
                *fate = Fate::Acked { tick: *tick };
            } else if *fate == Fate::InFlight && *tick < newest_tick {
                *fate = Fate::Lost;
                self.loss += (1.0 - self.loss) / 100.0;
                self.lossy_until = now + self.window;
            }
        }
        self.has_news = true;
        if now - self.window_start >= self.window {
            (self.trips, self.window_start) =
                ([u64::MAX, self.trips[0].min(now - newest_tick)], now);
        }
        self.last_trip = now - newest_tick;
        self.trips[0] = self.trips[0].min(self.last_trip);
    }

    /// Call once the pending entries have learnt each frame's fate.
    pub fn forget_settled(&mut self) {
        let over = self.frames.len().saturating_sub(FRAMES_IN_FLIGHT);
        let settled =
            self.frames.iter().skip(over).take_while(|frame| frame.fate != Fate::InFlight).count();
        self.frames.drain(..over + settled);
        self.first = self.first.wrapping_add((over + settled) as u16);
        self.has_news = false;
    }

    /// Nothing is owed and no more frames follow, so the fate of those in flight no longer matters.
    pub fn rest(&mut self) {
        self.first = self.first.wrapping_add(self.frames.len() as u16);
        self.frames.clear();
    }

    /// A client that never answers must not make the list grow: its oldest frames count as lost.
    pub fn is_overfull(&self) -> bool {
        self.frames.len() > FRAMES_IN_FLIGHT + FRAMES_A_ROUND
    }

    /// The bytes that this round may send, or none if it is to be skipped. One row always goes.
    pub fn allowance(&mut self, now: u64) -> Option<usize> {
        self.delivered -= self.delivered / 8;
        if self
            .frames
            .front()
            .is_none_or(|frame| now - frame.tick <= self.usual_trip() + self.held + self.patience)
        {
            return Some(self.allowance);
        }
        (now - self.last_sent >= self.patience).then(|| {
            self.allowance /= 2;
            0
        })
    }

    /// When to find out what became of the frames in flight, if no more would follow.
    pub fn probe_due(&self) -> u64 {
        self.last_sent + self.held + (self.usual_trip() + 2).min(self.patience)
    }

    pub fn usual_trip(&self) -> u64 {
        self.trips[0].min(self.trips[1])
    }

    /// The round had more to send than it was allowed. The allowance grows until a queue begins, then
    /// falls under what the link delivers, and creeps while it is near that figure.
    pub fn ran_out(&mut self) {
        if self.last_trip > self.usual_trip() + self.held + self.patience / 2 {
            self.capacity = self.delivered / 8;
            self.allowance = self.allowance.min(self.capacity * 3 / 4);
        } else {
            let is_near = (self.capacity / 2..self.capacity * 2).contains(&self.allowance);
            let growth = if is_near { self.allowance / 64 + 1 } else { self.allowance / 16 + 16 };
            self.allowance = (self.allowance + growth).min(self.most);
        }
    }

    /// Notes the size of the frame that was numbered last.
    pub fn sent(&mut self, bytes: usize) {
        self.frames.back_mut().into_iter().for_each(|frame| frame.bytes = bytes);
    }

    /// Numbers a new frame.
    pub fn send(&mut self, tick: u64) -> u16 {
        self.frames.push_back(Frame { tick, bytes: 0, fate: Fate::InFlight });
        self.last_sent = tick;
        self.first.wrapping_add(self.frames.len() as u16 - 1)
    }
}
