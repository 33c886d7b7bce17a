//! Plays a replay through an ordinary [`Client`].

use std::{ops::Deref, time::Duration};

use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{Client, ClientEvent, Join, Letter, Mirror, connection::request};
use crate::protocol::{
    NetId, Refusal, ReplayId, SeatId,
    bucket::Rate,
    limits,
    message::Welcome,
    post::{Cap, Topic},
    registry::Kind,
    replay::{self, Cursor, ReplayError, ReplayHeader, Segment},
    schema::TypeSchema,
    trail::Drawing,
};

/// A replay that is being watched. It reads as a [`Client`] does, so the code that draws a live room draws
/// this. Recorded messages come as events.
///
/// ```no_run
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// let mut playback = Playback::open(&Join::new("tag", protocol)?, std::fs::read("goal.replay")?)?;
/// playback.speed = 0.5;
/// while !playback.is_over() {
///     playback.advance(Duration::from_millis(16));
///     println!("{} entities at tick {}", playback.entities().count(), playback.view_tick());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Resource)]
pub struct Playback {
    /// 1 is as it was played.
    pub speed: f64,
    /// While this is set, [`advance`](Self::advance) does nothing.
    pub is_paused: bool,
    pub(super) client: Client,
    header: ReplayHeader,
    /// Each with its first tick, still packed.
    chunks: Vec<(u64, Bytes)>,
    /// The chunk that is being read.
    reading: Option<(usize, Cursor)>,
    tick: f64,
    /// What each of its messages is in this build.
    topics: Vec<Option<Topic>>,
    left_out: Vec<String>,
    damage: Option<Refusal>,
}

impl Client {
    /// Opens an excerpt that the room has sent, or any replay file of this game.
    pub fn play(&self, file: impl Into<Bytes>) -> Result<Playback, Refusal> {
        Playback::open(&self.join, file)
    }
}

impl Playback {
    /// Gets a replay from a server. It blocks until the file has come.
    pub fn fetch(game: &Join, server: &str, id: ReplayId) -> Result<Self, Refusal> {
        let mut body = request(server, &format!("/replays/{id}"), None, None::<&()>)?;
        let file = body.with_config().limit(limits::REPLAY_BYTES as u64).read_to_vec();
        Self::open(game, file.map_err(|error| Refusal::Unreachable(format!("{server}: {error}")))?)
    }

    /// It stands at the first tick. `game` gives the protocol to read it with.
    pub fn open(game: &Join, file: impl Into<Bytes>) -> Result<Self, Refusal> {
        let file: Bytes = file.into();
        let mut rest = &file[..];
        let header = ReplayHeader::unpack(&mut rest)?;
        if header.game != game.request.game {
            return Err(Refusal::BadReplay(format!("it is of the game {:?}", header.game)));
        }
        let chunks: Vec<_> = replay::index(file.slice_ref(rest))
            .zip(&header.segments)
            .map_while(|(chunk, listed)| (chunk.0 == *listed).then_some(chunk))
            .collect();
        let (registry, mut left_out) = (&game.registry, Vec::new());
        let own_types = registry.types.iter().map(|declared| &declared.checked.schema);
        let own_messages = registry.topics.iter().map(|declared| &declared.checked.schema);
        let kinds = pair_up(&header.layout.types, own_types, Kind, &mut left_out);
        let topics = pair_up(&header.layout.messages, own_messages, Topic, &mut left_out);

        let mut client = Client::new(game.clone());
        client.welcome(welcome(&header, registry.topics.len()))?;
        client.events.clear();
        (client.view.kinds, client.view.drawing) = (Some(kinds), Some(drawing(0.0)));
        let (tick, count) = (header.first_tick as f64, chunks.len());
        let mut playback = Self {
            speed: 1.0,
            is_paused: false,
            client,
            header,
            chunks,
            reading: None,
            tick,
            topics,
            left_out,
            damage: None,
        };
        if count < playback.header.segments.len().max(1) {
            playback.cut_off(count, ReplayError::Damaged);
        }
        playback.seek(tick);
        playback.damage.clone().filter(|_| playback.chunks.is_empty()).map_or(Ok(playback), Err)
    }

    /// The first and the last tick. In a damaged file the last moves up to the damage, once that is met.
    pub fn ticks(&self) -> std::ops::RangeInclusive<u64> {
        self.header.first_tick..=self.header.last_tick
    }

    /// Whether it stands at the last tick.
    pub fn is_over(&self) -> bool {
        self.tick >= self.header.last_tick as f64
    }

    /// Why it ends before it should.
    pub fn damage(&self) -> Option<&Refusal> {
        self.damage.as_ref()
    }

    /// The recorded types that this build lacks or has in another form. It plays without them.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Takes the oldest event.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        self.client.poll_event()
    }

    /// As [`Mirror::sync`] for a live client.
    pub fn sync(&mut self, mirror: &mut Mirror, world: &mut World) {
        mirror.sync(&mut self.client, world);
    }

    /// Plays on by this much of the viewer's time.
    pub fn advance(&mut self, time: Duration) {
        if !self.is_paused {
            self.go(
                self.tick
                    + time.as_secs_f64() * self.speed.max(0.0) * f64::from(self.client.tick_rate()),
                true,
            );
        }
    }

    /// Goes to any tick, with no events. It reads only the two seconds or so before it.
    pub fn seek(&mut self, tick: f64) {
        self.reading = None;
        self.go(tick, false);
    }

    fn chunk_at(&self, tick: f64) -> usize {
        self.chunks.partition_point(|(first_tick, _)| *first_tick as f64 <= tick).saturating_sub(1)
    }

    fn go(&mut self, tick: f64, has_events: bool) {
        let first_change = self.client.changes.len();
        while !self.chunks.is_empty() {
            // In this order, NaN becomes the end.
            self.tick = tick.min(self.header.last_tick as f64).max(self.header.first_tick as f64);
            match self.read_to(self.tick.ceil() as u64, has_events) {
                Ok(()) => break,
                Err((index, error)) => self.cut_off(index, error),
            }
        }
        let (tick, drawn) = (self.tick.ceil() as u64, drawing(self.tick));
        self.client.session.iter_mut().for_each(|session| {
            (session.tick, session.pinned, session.settled) = (tick, Some(drawn), Some(tick))
        });
        self.client.follow_changes(first_change);
    }

    /// The error has the chunk that is damaged.
    fn read_to(&mut self, tick: u64, has_events: bool) -> Result<(), (usize, ReplayError)> {
        let Client { view, changes, .. } = &mut self.client;
        if self.reading.is_none() {
            view.clear(changes);
        }
        let (mut index, mut events) = (
            self.reading.as_ref().map_or_else(|| self.chunk_at(self.tick), |(index, _)| *index),
            Vec::new(),
        );
        loop {
            let cursor = match &mut self.reading {
                Some((reading, cursor)) if *reading == index => cursor,
                reading => {
                    let segment = Segment::unpack(&mut &self.chunks[index].1[..])
                        .map_err(|error| (index, error))?;
                    &mut reading.insert((index, Cursor::new(&self.header.layout, segment))).1
                }
            };
            let (next, Client { view, changes, .. }) = (
                self.chunks.get(index + 1).map_or(u64::MAX, |(first_tick, _)| *first_tick),
                &mut self.client,
            );
            while cursor
                .step(tick.min(next.saturating_sub(1)), view, changes, &mut events)
                .map_err(|error| (index, error))?
                .is_some()
            {}
            if tick < next {
                break;
            }
            index += 1;
        }
        for event in events.into_iter().filter(|_| has_events) {
            let topic = self.topics.get(usize::from(event.topic.0)).copied().flatten();
            let value = topic.and_then(|topic| self.client.typed(topic, event.bytes).ok());
            self.client.events.extend(
                value.map(|value| ClientEvent::Message(Letter { from: event.from, value })),
            );
        }
        Ok(())
    }

    /// Ends the replay at the last record before a damaged chunk.
    fn cut_off(&mut self, index: usize, error: ReplayError) {
        self.chunks.truncate(index);
        self.reading = None;
        let last_record = self.chunks.last().and_then(|(_, chunk)| {
            let (mut cursor, (mut view, mut changes, mut events)) = (
                Cursor::new(&self.header.layout, Segment::unpack(&mut &chunk[..]).ok()?),
                Default::default(),
            );
            std::iter::from_fn(|| {
                cursor.step(u64::MAX, &mut view, &mut changes, &mut events).ok()?
            })
            .last()
        });
        self.header.last_tick = last_record
            .unwrap_or(self.header.last_tick)
            .clamp(self.header.first_tick, self.header.last_tick);
        self.client.events.push_back(ClientEvent::Notice(self.damage.insert(error.into()).clone()));
    }
}

impl Deref for Playback {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// This build's number for each recorded type. Those that it lacks, or has in another form, go in `left_out`.
fn pair_up<'a, N>(
    recorded: &[TypeSchema],
    own: impl Iterator<Item = &'a TypeSchema> + Clone,
    number: fn(u8) -> N,
    left_out: &mut Vec<String>,
) -> Vec<Option<N>> {
    let find = |recorded: &TypeSchema| {
        let found = own.clone().position(|schema| schema.is_like(recorded));
        left_out.extend(found.is_none().then(|| recorded.name.clone()));
        found.map(|index| number(index as u8))
    };
    recorded.iter().map(find).collect()
}

/// No track is ever late in a replay, so there is nothing to blend.
fn drawing(tick: f64) -> Drawing {
    Drawing { tick, gap: 1.0, blend: f64::MIN_POSITIVE }
}

/// What a room would tell a watcher that may do nothing.
fn welcome(header: &ReplayHeader, topics: usize) -> Welcome {
    let (motion, never) = (header.layout.motion, Rate::new(0.0, 0.0));
    Welcome {
        tick: header.first_tick,
        epoch: 0,
        seat: SeatId(u16::MAX),
        motion,
        send_rate: motion.tick_rate,
        input_rate: motion.tick_rate,
        max_interpolation: Duration::ZERO,
        pulses: 0,
        is_event_mode: false,
        seat_hold: Duration::ZERO,
        writes: never,
        write_tokens: 0,
        caps: vec![Cap { bytes: 0, rate: never }; 1 + topics],
        next_id: NetId::NONE,
        handled: 0,
        kept_before: 0,
    }
}
