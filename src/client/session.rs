//! What a client knows for the life of one link: which frames it has, and its recent inputs.

use std::{collections::VecDeque, time::Duration};

use super::{Traffic, clock::Clock, pulses::Pulses, view_clock::ViewClock};
use crate::protocol::{
    bits::{BadBits, BitReader, widen},
    frame::Header,
    message::Welcome,
    packet::{Ack, Packet, REPEATS, StampedInput},
    track::TrackCodec,
    trail::Drawing,
    view::{Change, View},
};

/// After this many frames a client acknowledges at once and does not wait for its next input.
const FRAMES_AN_ACK: u32 = 16;
/// Inputs are remembered this far back, to time their acknowledgement.
const INPUTS_KEPT: usize = 256;

pub(super) struct Session {
    pub welcome: Welcome,
    pub clock: Clock,
    pub view_clock: ViewClock,
    /// In a replay, which has its own clock.
    pub pinned: Option<Drawing>,
    /// The view is at least as new as this tick.
    pub settled: Option<u64>,
    codec: TrackCodec,
    kinds: usize,
    /// The newest frame's tick.
    pub tick: u64,

    /// The newest in any word from the room, and when that came.
    pub known_tick: u64,
    known_at: Duration,
    ack: Option<Ack>,
    unacked_frames: u32,
    /// A frame has been lost or overtaken since this was last taken.
    pub has_lost: bool,
    /// The parts of an excerpt that have come.
    pub excerpt: Vec<u8>,
    /// Those not yet known to be applied or missed, with when each was sent.
    inputs: VecDeque<(StampedInput, Duration)>,
}

impl Session {
    pub fn new(welcome: Welcome, kinds: usize, now: Duration) -> Self {
        Self {
            clock: Clock::new(&welcome, now),
            codec: TrackCodec::new(welcome.motion),
            kinds,
            settled: None,
            pinned: None,
            tick: welcome.tick,
            view_clock: ViewClock::new(&welcome, now),
            known_tick: welcome.tick,
            known_at: now,
            ack: None,
            unacked_frames: 0,
            has_lost: false,
            excerpt: Vec::new(),
            inputs: VecDeque::new(),
            welcome,
        }
    }

    /// None in event mode, where nothing moves between frames.
    pub fn drawing(&self, now: Duration) -> Option<Drawing> {
        self.pinned.or_else(|| {
            (!self.welcome.is_event_mode).then(|| self.view_clock.drawing(self.tick, now))
        })
    }

    pub fn view_tick(&self, now: Duration) -> f64 {
        self.drawing(now).map_or(self.least_tick(now) as f64, |drawing| drawing.tick)
    }

    pub fn hear_of(&mut self, tick: u64, now: Duration) {
        if tick > self.known_tick {
            (self.known_tick, self.known_at) = (tick, now);
        }
    }

    /// A tick that the room has reached. In event mode ticks pass whether they run or not.
    pub fn least_tick(&self, now: Duration) -> u64 {
        let slept = if self.welcome.is_event_mode {
            now.saturating_sub(self.known_at)
        } else {
            Duration::ZERO
        };
        self.known_tick + (slept.as_secs_f64() * f64::from(self.welcome.motion.tick_rate)) as u64
    }

    /// Gives the header of a frame that was applied.
    pub fn read_frame(
        &mut self,
        now: Duration,
        bytes: &[u8],
        view: &mut View,
        changes: &mut Vec<Change>,
        traffic: &mut Traffic,
    ) -> Result<Option<Header>, BadBits> {
        let mut reader = BitReader::new(bytes);
        let header = Header::read(&mut reader, &self.codec, self.kinds)?;
        let tick = widen(header.tick.into(), 16, self.least_tick(now));
        // An overtaken frame is not acknowledged, so what still matters in it comes again.
        if (tick.wrapping_sub(self.tick) as i64) < 0
            || self.ack.is_some_and(|ack| ack.covers(header.sequence))
        {
            return Ok(None);
        }
        self.has_lost |= self.ack.is_some_and(|ack| header.sequence.wrapping_sub(ack.newest) != 1);
        self.ack.get_or_insert(Ack::new(header.sequence)).add(header.sequence);
        self.unacked_frames += 1;
        traffic.frames += 1;
        if tick > self.tick {
            traffic.ticks += tick - self.tick;
            self.tick = tick;
            self.view_clock.frame(tick, now);
        }
        self.hear_of(tick, now);
        if let Some(echo) = header.echo {
            self.clock.echo(now, echo.packet, tick.saturating_sub(echo.ticks_ago));
        }
        let applied = header.input_age.map(|age| tick.saturating_sub(age));
        while let Some((input, sent)) =
            self.inputs.pop_front_if(|(input, _)| Some(input.tick) <= applied)
        {
            if Some(input.tick) == applied {
                traffic.input_ack = Some(now.saturating_sub(sent));
            }
        }
        view.drawing = self.drawing(now);
        view.apply(&mut reader, &self.codec, header.widths, (tick, header.origin), changes)
            .map(|()| Some(header))
    }

    /// The packet to send now, if any. `is_on_tick` says that an input is due.
    pub fn packet(
        &mut self,
        now: Duration,
        is_on_tick: bool,
        input: Option<&[u8]>,
        pulses: &mut Pulses,
    ) -> Option<Vec<u8>> {
        // Any packet wakes an event-mode room, so there only frames get one.
        let is_event_mode = self.welcome.is_event_mode;
        if (!is_on_tick && self.unacked_frames < FRAMES_AN_ACK)
            || (is_event_mode && self.unacked_frames == 0)
        {
            return None;
        }
        let is_on_tick = is_on_tick && !is_event_mode;
        if let Some(bytes) = input.filter(|_| is_on_tick) {
            let tick = self.clock.stamp;
            // After the clock has jumped back, what it stamped before is void.
            while self.inputs.pop_back_if(|(input, _)| input.tick >= tick).is_some() {}
            if self.inputs.len() == INPUTS_KEPT {
                self.inputs.pop_front();
            }
            let lag_ticks = (tick as f64 - self.view_tick(now)).max(0.0) as f32;
            self.inputs.push_back((StampedInput { tick, lag_ticks, bytes: bytes.into() }, now));
        }
        if is_on_tick {
            pulses.stamp(self.clock.stamp);
        }
        self.unacked_frames = 0;
        let newest =
            self.inputs.range(self.inputs.len().saturating_sub(REPEATS)..).map(|(input, _)| input);
        Some(
            Packet { number: self.clock.send(now, is_on_tick), ack: self.ack }
                .write(newest, (pulses.used, &pulses.stamped)),
        )
    }
}
