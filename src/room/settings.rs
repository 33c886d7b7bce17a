//! A game's settings: their defaults, their ranges, and the figures derived from them.

use std::{collections::BTreeMap, time::Duration};

use humantime_serde::re::humantime;
use serde::{Deserialize, Serialize};

use super::{Board, Queue, Quota, ReplayView};
use crate::protocol::{
    Refusal, Space,
    bucket::Rate,
    join::is_marked,
    limits,
    post::Cap,
    registry::Registry,
    text::{check_key, is_plain_name},
    toml_file::{KeyFault, in_range},
    track::MotionFormat,
};

/// A near track restarts before it strays this many steps of precision.
const NEAR_STEPS: f32 = 2.5;

/// When a room ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// At the tick rate.
    #[default]
    Fixed,
    /// Only when something arrives or falls due, and no faster than the tick rate.
    Event,
}

/// How long a sleeping room's saves and alarms are kept. A file says `"10m"`, `"30d"` or `"forever"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Retention {
    /// From when it last fell asleep.
    For(Duration),
    /// Until an operator resets it.
    Forever,
}

impl TryFrom<String> for Retention {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match &*text {
            "forever" => Ok(Self::Forever),
            time => humantime::parse_duration(time).map(Self::For).map_err(|error| {
                format!("{error}; write a time such as \"6h\" or \"30d\", or \"forever\"")
            }),
        }
    }
}

impl From<Retention> for String {
    fn from(retention: Retention) -> Self {
        match retention {
            Retention::For(time) => humantime::format_duration(time).to_string(),
            Retention::Forever => "forever".into(),
        }
    }
}

/// How a game's rooms run. `[games.NAME]` in the config file overrides any field by its name.
/// Systems read it through [`RoomInfo::settings`](super::RoomInfo::settings).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// When rooms tick.
    pub mode: Mode,
    /// Whether rooms are lasting worlds, in which each change is on the disk before anyone hears of it.
    pub persistent: bool,
    /// The time between saves of a room that has changed: by default 5 s, or 30 s if it is persistent.
    #[serde(with = "humantime_serde")]
    pub save_every: Option<Duration>,
    /// How many saves that the game asked for are kept for each room.
    pub kept_saves: u32,
    /// How long a sleeping room is kept: by default 7 days, or for ever if it is persistent.
    pub retention: Option<Retention>,
    /// Players who may wait in line for one full persistent room.
    pub line: u32,
    /// How many of the game's rooms may be awake.
    pub awake_rooms: Option<u32>,
    /// Entities in one room. See [`Capacity`](super::Capacity).
    pub max_entities: Option<u32>,
    /// The size of one room's state. See [`Capacity`](super::Capacity).
    pub max_state_bytes: Option<usize>,
    /// Whether an elected client writes what the server owns, and gets the others' inputs.
    pub player_host: bool,
    /// Ticks a second, 1 to 240.
    pub tick_rate: u32,
    /// Frames a second to each client, if fewer than ticks.
    pub send_rate: Option<u32>,
    /// Inputs a second from each client, if fewer than ticks.
    pub input_rate: Option<u32>,
    /// Players in one room.
    pub seats: u32,
    /// People who may watch one room.
    pub watchers: u32,
    /// How long a dropped player keeps the seat: by default 30 s, or 10 minutes in event mode.
    #[serde(with = "humantime_serde")]
    pub seat_hold: Option<Duration>,
    /// How long a room with no players stays awake.
    #[serde(with = "humantime_serde")]
    pub empty_timeout: Duration,
    /// Whether a client's join may make a room. By default it may, unless the room would be persistent.
    pub client_rooms: Option<bool>,
    /// Rooms that open on the first join, with default options, even when `client_rooms` is off. A
    /// persistent game that names none has `world`.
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
    /// Entities that one client may write, spawn or despawn: by default 8 for each tick. It may save
    /// up a second's worth.
    pub writes_per_second: Option<u32>,
    /// Entities of one kind that clients may have made.
    pub client_entities: u32,
    /// How many of those may be from one player. A quarter by default.
    pub client_entities_each: Option<u32>,
    /// All that clients have written in one room.
    pub client_state_bytes: usize,
    /// How much of that one player may have written. Half by default.
    pub client_state_bytes_each: Option<usize>,
    /// Claims, releases and gifts from one client.
    pub requests_per_second: u32,
    /// Messages or calls of one type from one client, unless the protocol sets that type's own limit.
    pub messages_per_second: u32,
    /// One message, call or reply from a client, unless the protocol sets that type's own limit.
    pub message_bytes: usize,
    /// The furthest back that a player's shot is judged.
    #[serde(with = "humantime_serde")]
    pub max_rewind: Duration,
    /// The most that clients draw others behind the newest frame. By default 100 ms more than the time
    /// between frames.
    #[serde(with = "humantime_serde")]
    pub max_interpolation: Option<Duration>,
    /// Physics steps in one tick.
    pub substeps: u32,
    /// Ticks of poses kept, up to 240. By default, enough for `max_rewind`.
    pub history_ticks: Option<u32>,
    /// Whether rooms record a replay ring, which clips are cut from.
    pub replay: bool,
    /// How much play the ring holds.
    #[serde(with = "humantime_serde")]
    pub replay_length: Duration,
    /// The most memory that the ring takes.
    pub replay_bytes: usize,
    /// Whose view is recorded.
    pub replay_view: ReplayView,
    /// How long a clip or a match is kept after its end.
    #[serde(with = "humantime_serde")]
    pub replay_retention: Duration,
    /// The stored size at which a match's recording ends.
    pub match_bytes: usize,
    /// Whether guests may play. If not, a join needs an account.
    pub guests: bool,
    /// Whether a player may choose their name. If not, it is their account's, or "Player N".
    pub typed_names: bool,
    /// The game's matchmaking queues, by name.
    pub queues: BTreeMap<String, Queue>,
    /// The leaderboards that its rooms write to, by name. Games that use one name share that board.
    pub boards: BTreeMap<String, Board>,
    /// The length of a round, with `kit::rounds`.
    #[serde(with = "humantime_serde")]
    pub round: Duration,
    /// The time between rounds.
    #[serde(with = "humantime_serde")]
    pub round_break: Duration,
    /// Rounds in a match that a queue or a backend has made. Other rooms play on.
    pub match_rounds: u32,
    /// How long such a match waits in `kit::lobby` for players who are missing or not ready.
    #[serde(with = "humantime_serde")]
    pub lobby_wait: Duration,
    /// Jobs that one room may have running.
    pub jobs: u32,
    /// Jobs that one room may start in a second.
    pub jobs_per_second: u32,
    /// Seats in one room that agents may take.
    pub agents: u32,
    /// The time between one agent's turns.
    #[serde(with = "humantime_serde")]
    pub agent_pace: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Fixed,
            persistent: false,
            save_every: None,
            kept_saves: 5,
            retention: None,
            line: 1_000,
            awake_rooms: None,
            max_entities: None,
            max_state_bytes: None,
            player_host: false,
            tick_rate: 20,
            send_rate: None,
            input_rate: None,
            seats: 64,
            watchers: 0,
            seat_hold: None,
            empty_timeout: Duration::from_secs(30),
            client_rooms: None,
            rooms: Vec::new(),
            space: Space::ThreeD,
            precision: 0.01,
            angle_tolerance: 3.0,
            view_radius: None,
            near_radius: None,
            far_tolerance: None,
            far_rate: None,
            bytes_per_second: 512 << 10,
            writes_per_second: None,
            client_entities: 1_024,
            client_entities_each: None,
            client_state_bytes: 512 << 10,
            client_state_bytes_each: None,
            requests_per_second: 32,
            messages_per_second: 20,
            message_bytes: 1_024,
            max_rewind: Duration::from_millis(500),
            max_interpolation: None,
            substeps: 1,
            history_ticks: None,
            replay: false,
            replay_length: Duration::from_secs(60),
            replay_bytes: 8 << 20,
            replay_view: ReplayView::Watcher,
            replay_retention: Duration::from_secs(30 * 86_400),
            match_bytes: 256 << 20,
            guests: true,
            typed_names: true,
            queues: BTreeMap::new(),
            boards: BTreeMap::new(),
            round: Duration::from_secs(180),
            round_break: Duration::from_secs(10),
            match_rounds: 1,
            lobby_wait: Duration::from_secs(30),
            jobs: 16,
            jobs_per_second: 4,
            agents: 0,
            agent_pace: Duration::from_secs(1),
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
        in_range("watchers", self.watchers, 0..=u32::from(u16::MAX) - self.seats)?;
        in_range("seat_hold", self.seat_kept_for(), Duration::ZERO..=seconds(86_400))?;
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
        in_range("writes_per_second", self.write_rate().burst as u32, 1..=100_000)?;
        in_range("client_entities", self.client_entities, 0..=1_000_000)?;
        in_range("client_entities_each", self.quota("").entities_each, 0..=self.client_entities)?;
        in_range("client_state_bytes", self.client_state_bytes, 0..=1 << 30)?;
        in_range("client_state_bytes_each", self.state_share(), 0..=self.client_state_bytes)?;
        in_range("requests_per_second", self.requests_per_second, 1..=10_000)?;
        in_range("messages_per_second", self.messages_per_second, 1..=10_000)?;
        in_range("message_bytes", self.message_bytes, 1..=limits::CLIENT_VALUE_BYTES)?;
        in_range("max_rewind", self.max_rewind, Duration::ZERO..=seconds(10))?;
        in_range("max_interpolation", self.interpolation_limit(), Duration::ZERO..=seconds(2))?;
        in_range("substeps", self.substeps, 1..=16)?;
        in_range("history_ticks", self.history_len(), 1..=240)?;
        in_range("replay_length", self.replay_length, seconds(2)..=seconds(300))?;
        in_range("replay_bytes", self.replay_bytes, 1 << 10..=limits::REPLAY_CHUNK_BYTES)?;
        in_range("save_every", self.time_between_saves(), seconds(1)..=seconds(60))?;
        if self.rooms.iter().any(|name| check_key("", name).is_err() || is_marked(name)) {
            return Err(KeyFault::new(
                "rooms",
                "must be names of 1 to 64 characters, with no control characters, no space at either end and no `#` or `@` first",
            ));
        }
        in_range("replay_retention", self.replay_retention, seconds(1)..=seconds(3_650 * 86_400))?;
        in_range("match_bytes", self.match_bytes, 1 << 10..=limits::REPLAY_BYTES / 2)?;
        in_range("kept_saves", self.kept_saves, 1..=100)?;
        in_range("line", self.line, 0..=10_000)?;
        in_range("awake_rooms", self.awake_rooms.unwrap_or(1), 1..=1_000_000)?;
        in_range("max_entities", self.max_entities.unwrap_or(1), 1..=100_000_000)?;
        in_range("max_state_bytes", self.max_state_bytes.unwrap_or(1 << 10), 1 << 10..=512 << 20)?;
        self.check_services()?;
        self.check_modes()
    }

    fn check_services(&self) -> Result<(), KeyFault> {
        let (second, day) = (Duration::from_secs(1), Duration::from_secs(86_400));
        in_range("round", self.round, second..=365 * day)?;
        in_range("round_break", self.round_break, Duration::ZERO..=day)?;
        in_range("match_rounds", self.match_rounds, 1..=1_000)?;
        in_range("lobby_wait", self.lobby_wait, Duration::ZERO..=day)?;
        in_range("jobs", self.jobs, 1..=1_000)?;
        in_range("jobs_per_second", self.jobs_per_second, 1..=1_000)?;
        in_range("agents", self.agents, 0..=u16::MAX.into())?;
        in_range("agent_pace", self.agent_pace, second / 10..=60 * second)?;
        let names = self
            .queues
            .keys()
            .map(|name| ("queues", name))
            .chain(self.boards.keys().map(|name| ("boards", name)));
        if let Some((table, name)) = names.into_iter().find(|(_, name)| !is_plain_name(name)) {
            return Err(
                KeyFault::new(name, "must be a name of letters, digits, `-` and `_`").within(table)
            );
        }
        self.queues.iter().try_for_each(|(name, queue)| {
            queue.check(self.seats).map_err(|fault| fault.within(name).within("queues"))
        })
    }

    /// The queue of that name, or with an empty one the first, cut down to fit `seats`.
    pub fn queue(&self, name: &str) -> Result<(&str, Queue), Refusal> {
        let found = self.queues.iter().find(|(known, _)| name.is_empty() || *known == name);
        found.map(|(name, queue)| (&**name, queue.fitted(self.seats))).ok_or_else(|| {
            let names: Vec<_> = self.queues.keys().map(String::as_str).collect();
            Refusal::NoSuchQueue(if names.is_empty() { "none".into() } else { names.join(", ") })
        })
    }

    fn check_modes(&self) -> Result<(), KeyFault> {
        let (is_event, is_hosted) = (self.is_event_mode(), self.player_host);
        let clashes = [
            (
                self.persistent && !self.queues.is_empty(),
                "queues",
                "`persistent`, since each match would be kept for ever",
            ),
            (
                is_hosted && self.persistent,
                "player_host",
                "`persistent`, since a player would write what lasts",
            ),
            (
                is_event && is_hosted,
                "player_host",
                "`mode = \"event\"`, in which a silent host is not noticed",
            ),
            (
                is_event && self.send_rate.is_some(),
                "send_rate",
                "`mode = \"event\"`, which sends in every tick that it runs",
            ),
            (
                is_hosted && self.view_radius.is_some(),
                "view_radius",
                "`player_host`, since the host must see everything",
            ),
            (
                is_hosted && self.seats > limits::ROSTER_SEATS.into(),
                "seats",
                "`player_host` when it is over 256",
            ),
        ];
        clashes.into_iter().find(|(clashes, ..)| *clashes).map_or(Ok(()), |(_, key, other)| {
            Err(KeyFault::new(key, format!("cannot go with {other}")))
        })
    }

    pub(crate) fn time_between_saves(&self) -> Duration {
        self.save_every.unwrap_or(Duration::from_secs(if self.persistent { 30 } else { 5 }))
    }

    /// How many ticks may wait for a commit before the room pauses.
    pub(crate) fn most_backlog(&self) -> usize {
        if self.persistent { self.ticks_in(limits::COMMIT_LAG) as usize } else { usize::MAX }
    }

    /// None is for ever.
    pub(crate) fn kept_for(&self) -> Option<Duration> {
        match self.retention {
            Some(Retention::For(time)) => Some(time),
            None if !self.persistent => Some(Duration::from_secs(7 * 86_400)),
            Some(Retention::Forever) | None => None,
        }
    }

    pub(crate) fn clients_make_rooms(&self) -> bool {
        self.client_rooms.unwrap_or(!self.persistent)
    }

    pub(crate) fn standing_rooms(&self) -> impl Iterator<Item = &str> {
        self.rooms
            .iter()
            .map(String::as_str)
            .chain((self.persistent && self.rooms.is_empty()).then_some("world"))
    }

    pub(crate) fn is_event_mode(&self) -> bool {
        self.mode == Mode::Event
    }

    pub(crate) fn seat_kept_for(&self) -> Duration {
        self.seat_hold.unwrap_or(Duration::from_secs(if self.is_event_mode() { 600 } else { 30 }))
    }

    pub(crate) fn state_share(&self) -> usize {
        self.client_state_bytes_each.unwrap_or(self.client_state_bytes / 2)
    }

    /// The caps on client-made entities, for a kind of that name.
    pub fn quota(&self, name: &str) -> Quota {
        let entities = self.client_entities;
        Quota {
            name: name.into(),
            entities,
            entities_each: self.client_entities_each.unwrap_or(entities.div_ceil(4)),
        }
    }

    /// By lane.
    pub(crate) fn caps(&self, registry: &Registry) -> Vec<Cap> {
        let rate = |per_second: u32| {
            Rate::new(per_second.into(), f64::from(per_second) * limits::STALL.as_secs_f64())
        };
        let topics = registry.topics.iter().map(|declared| Cap {
            bytes: declared.checked.max_bytes.unwrap_or(self.message_bytes),
            rate: declared.rate.unwrap_or(rate(self.messages_per_second)),
        });
        [Cap { bytes: 0, rate: rate(self.requests_per_second) }].into_iter().chain(topics).collect()
    }

    /// The whole ticks in `time`.
    pub fn ticks_in(&self, time: Duration) -> u64 {
        (time.as_nanos() * u128::from(self.tick_rate) / 1_000_000_000) as u64
    }

    /// The length of a tick.
    pub fn step(&self) -> Duration {
        Duration::from_secs(1) / self.tick_rate
    }

    pub(crate) fn sends_per_second(&self) -> u32 {
        self.send_rate.unwrap_or(self.tick_rate)
    }

    pub(crate) fn inputs_per_second(&self) -> u32 {
        self.input_rate.unwrap_or(self.tick_rate)
    }

    pub(crate) fn interpolation_limit(&self) -> Duration {
        self.max_interpolation.unwrap_or(
            Duration::from_secs(1) / self.sends_per_second() + Duration::from_millis(100),
        )
    }

    pub(crate) fn first_npc_seat(&self) -> u32 {
        self.seats + self.watchers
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
        let per_second = f64::from(self.writes_per_second.unwrap_or(8 * self.tick_rate));
        Rate::new(per_second / f64::from(self.tick_rate), per_second)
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
