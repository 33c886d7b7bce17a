//! A game's settings: their defaults, their ranges, and the figures derived from them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Space,
    bucket::Rate,
    limits,
    toml_file::{KeyFault, in_range},
    track::MotionFormat,
};

/// A near track restarts before it strays this many steps of precision.
const NEAR_STEPS: f32 = 2.5;

/// How a game's rooms run. `[games.NAME]` in the config file overrides any field by its name.
/// Systems read it through [`RoomInfo::settings`](super::RoomInfo::settings).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Ticks a second, 1 to 240.
    pub tick_rate: u32,
    /// Frames a second to each client, if fewer than ticks.
    pub send_rate: Option<u32>,
    /// Inputs a second from each client, if fewer than ticks.
    pub input_rate: Option<u32>,
    /// Players in one room.
    pub seats: u32,
    /// How long a dropped player keeps the seat.
    #[serde(with = "humantime_serde")]
    pub seat_hold: Duration,
    /// How long a room with no players lasts.
    #[serde(with = "humantime_serde")]
    pub empty_timeout: Duration,
    /// Whether a client's join may make a room.
    pub client_rooms: bool,
    /// Rooms that open on the first join, with default options, even when `client_rooms` is off.
    pub rooms: Vec<String>,
    /// Whether poses are sent in 2D or 3D.
    pub space: Space,
    /// The step of a sent position. A near body is drawn within 2.5 steps of where it is.
    pub precision: f32,
    /// How far a drawn rotation may be off, in degrees.
    pub angle_tolerance: f32,
    /// How far a player sees. With none, everything is sent to everyone.
    pub view_radius: Option<f32>,
    /// Bodies past this distance use the far track. A third of the view radius by default.
    pub near_radius: Option<f32>,
    /// How far a far body may be drawn from where it is. 25 steps of precision by default.
    pub far_tolerance: Option<f32>,
    /// The most times a second that a far track restarts, unless it strays six tolerances.
    pub far_rate: Option<u32>,
    /// The most that frames to one client add up to in a second.
    pub bytes_per_second: u32,
    /// Entities that one client may write in a tick. It may save up a second's worth.
    pub writes_per_tick: u32,
    /// The furthest back that a player's shot is judged.
    #[serde(with = "humantime_serde")]
    pub max_rewind: Duration,
    /// Ticks of poses kept, up to 240. By default, enough for `max_rewind`.
    pub history_ticks: Option<u32>,
    /// Whether rooms record a replay ring, which clips are cut from.
    pub replay: bool,
    /// How much play the ring holds.
    #[serde(with = "humantime_serde")]
    pub replay_length: Duration,
    /// The most memory that the ring takes.
    pub replay_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tick_rate: 20,
            send_rate: None,
            input_rate: None,
            seats: 64,
            seat_hold: Duration::from_secs(30),
            empty_timeout: Duration::from_secs(30),
            client_rooms: true,
            rooms: Vec::new(),
            space: Space::ThreeD,
            precision: 0.01,
            angle_tolerance: 3.0,
            view_radius: None,
            near_radius: None,
            far_tolerance: None,
            far_rate: None,
            bytes_per_second: 512 << 10,
            writes_per_tick: 8,
            max_rewind: Duration::from_millis(500),
            history_ticks: None,
            replay: false,
            replay_length: Duration::from_secs(60),
            replay_bytes: 8 << 20,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), KeyFault> {
        let seconds = Duration::from_secs;
        let rate = self.tick_rate;
        in_range("tick_rate", rate, 1..=240)?;
        in_range("send_rate", self.sends_per_second(), 1..=rate)?;
        // Any slower and an input would run out before the next one came.
        in_range("input_rate", self.inputs_per_second(), rate.min(5)..=rate)?;
        in_range("seats", self.seats, 1..=u16::MAX.into())?;
        in_range("seat_hold", self.seat_hold, Duration::ZERO..=seconds(86_400))?;
        in_range("empty_timeout", self.empty_timeout, Duration::ZERO..=seconds(86_400))?;
        in_range("precision", self.precision, 1e-5..=1e3)?;
        in_range("angle_tolerance", self.angle_tolerance, 0.1..=45.0)?;
        if let Some(radius) = self.view_radius {
            in_range("view_radius", radius, self.precision * 20.0..=self.precision * 1e8)?;
            in_range("near_radius", self.near_distance(), 0.0..=radius)?;
            in_range("far_tolerance", self.far_error(), self.near_error()..=radius / 4.0)?;
            in_range("far_rate", self.far_rate.unwrap_or(1), 1..=rate)?;
        } else if self.near_radius.or(self.far_tolerance).is_some() || self.far_rate.is_some() {
            return Err(KeyFault::new(
                "view_radius",
                "must be set for the near and far settings to mean anything",
            ));
        }
        in_range("bytes_per_second", self.bytes_per_second, 1_000..=64 << 20)?;
        in_range("writes_per_tick", self.writes_per_tick, 1..=1_024)?;
        in_range("max_rewind", self.max_rewind, Duration::ZERO..=seconds(10))?;
        in_range("history_ticks", self.history_len(), 1..=240)?;
        in_range("replay_length", self.replay_length, seconds(2)..=seconds(300))?;
        in_range("replay_bytes", self.replay_bytes, 1 << 10..=limits::REPLAY_CHUNK_BYTES)
    }

    /// The whole ticks in `time`.
    pub(crate) fn ticks_in(&self, time: Duration) -> u64 {
        (time.as_nanos() * u128::from(self.tick_rate) / 1_000_000_000) as u64
    }

    pub(crate) fn step(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate
    }

    pub(crate) fn sends_per_second(&self) -> u32 {
        self.send_rate.unwrap_or(self.tick_rate)
    }

    pub(crate) fn inputs_per_second(&self) -> u32 {
        self.input_rate.unwrap_or(self.tick_rate)
    }

    pub(crate) fn history_len(&self) -> u32 {
        self.history_ticks.unwrap_or((self.ticks_in(self.max_rewind) + 2).min(240) as u32)
    }

    pub(crate) fn near_distance(&self) -> f32 {
        self.near_radius.or(self.view_radius.map(|radius| radius / 3.0)).unwrap_or(f32::INFINITY)
    }

    pub(crate) fn near_error(&self) -> f32 {
        self.precision * NEAR_STEPS
    }

    pub(crate) fn far_error(&self) -> f32 {
        let widest = self.view_radius.map_or(f32::INFINITY, |radius| radius / 4.0);
        self.far_tolerance.unwrap_or(widest.min(self.precision * 25.0))
    }

    pub(crate) fn write_rate(&self) -> Rate {
        Rate::new(self.writes_per_tick.into(), (self.writes_per_tick * self.tick_rate).into())
    }

    pub(crate) fn motion_format(&self) -> MotionFormat {
        // Rounding takes about a tenth of the far tolerance and a quarter of the angle's.
        let coarser = (self.far_error() / (6.0 * self.precision)).log2().floor().max(0.0).exp2();
        MotionFormat {
            space: self.space,
            tick_rate: self.tick_rate,
            precision: self.precision,
            far_precision: self.precision * coarser,
            angle_bits: (720.0 / self.angle_tolerance).log2().ceil() as u8,
            view_radius: self.view_radius,
        }
    }
}
