//! The replay file: a header that carries the schema, then segments of recorded ticks. docs/replays.md
//! describes it.

use std::io::{self, Read};

use bevy_math::IVec3;
use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};

use super::{
    Refusal, ReplayId, SeatId,
    bits::{BadBits, BitReader, Bits},
    frame::Widths,
    limits,
    post::Topic,
    registry::Registry,
    schema::TypeSchema,
    track::{MotionFormat, TrackCodec},
    view::{Change, View},
};

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"HERONRY\x01";
/// A chunk's packed length, its length, its first tick and its checksum.
const PREFIX: usize = 24;
/// After this many seconds with no record, [`play`] skips to the next. It is longer than any excerpt.
const LONGEST_QUIET: u64 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ReplayKind {
    Clip,
    Excerpt,
    Match,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReplayHeader {
    pub id: ReplayId,
    pub kind: ReplayKind,
    pub game: String,
    pub room: String,
    /// Seconds since 1970.
    pub saved_at: u64,
    pub first_tick: u64,
    pub last_tick: u64,
    /// The first tick of each chunk that follows, so that a missing or misplaced one shows.
    pub segments: Vec<u64>,
    pub layout: Layout,
}

/// All that rows are read by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub motion: MotionFormat,
    pub types: Vec<TypeSchema>,
    pub messages: Vec<TypeSchema>,
}

impl Layout {
    pub fn new(registry: &Registry, motion: MotionFormat) -> Self {
        let types = registry.types.iter().map(|declared| declared.checked.schema.clone()).collect();
        Self {
            motion,
            types,
            messages: registry
                .topics
                .iter()
                .map(|declared| declared.checked.schema.clone())
                .collect(),
        }
    }
}

/// A message that was sent in a recorded tick.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub topic: Topic,
    pub from: Option<SeatId>,
    pub bytes: Bytes,
}

/// A keyframe and the ticks after it. It holds until the next one begins.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub first_tick: u64,
    pub bytes: Vec<u8>,
}

impl Segment {
    pub fn new(first_tick: u64) -> Self {
        Self { first_tick, bytes: Vec::new() }
    }

    /// Starts a record in `bits`; the caller adds the rows and calls [`Self::push`].
    pub fn begin(&self, tick: u64, events: &[Event], widths: Widths, bits: &mut Bits) {
        bits.clear();
        bits.put_number(tick - self.first_tick, 4);
        bits.put_number(events.len() as u64, 0);
        for event in events {
            bits.put(event.topic.0.into(), 8);
            bits.put_number(event.from.map_or(0, |seat| u64::from(seat.0) + 1), 0);
            bits.put_bytes(&event.bytes);
        }
        widths.write(bits);
    }

    pub fn push(&mut self, record: &Bits) {
        self.bytes.extend((record.len().div_ceil(8) as u32).to_le_bytes());
        record.write_to(&mut self.bytes);
    }

    /// Drops the records after this tick.
    pub fn truncate(&mut self, last_tick: u64) {
        let mut rest = &self.bytes[..];
        while let Ok(Some((tick, _, after))) = next_record(self.first_tick, rest)
            && tick <= last_tick
        {
            rest = after;
        }
        self.bytes.truncate(self.bytes.len() - rest.len());
    }

    /// As a chunk of a file.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let packed = zstd::bulk::compress(&self.bytes, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let data = if packed.len() < self.bytes.len() && is_modest(packed.len(), self.bytes.len()) {
            &packed
        } else {
            &self.bytes
        };
        let lengths = [data.len(), self.bytes.len()].map(|len| (len as u32).to_le_bytes());
        let numbers = [lengths.as_flattened(), &self.first_tick.to_le_bytes()].concat();
        Ok([&numbers, &checksum(&numbers, data)[..], data].concat())
    }

    /// Reads one chunk.
    pub fn unpack(source: &mut impl Read) -> Result<Self, ReplayError> {
        let (mut prefix, mut data) = ([0; PREFIX], Vec::new());
        source.read_exact(&mut prefix).map_err(|_| ReplayError::Damaged)?;
        let (packed, len, first_tick) = read_prefix(&prefix).ok_or(ReplayError::Damaged)?;
        if len > limits::REPLAY_CHUNK_BYTES || packed > len || !is_modest(packed, len) {
            return Err(ReplayError::Bomb);
        }
        source.take(packed as u64).read_to_end(&mut data)?;
        if !is_sound(&prefix, &data) {
            return Err(ReplayError::Damaged);
        }
        let bytes = if packed == len {
            data
        } else {
            zstd::bulk::decompress(&data, len).map_err(|_| ReplayError::Bomb)?
        };
        Ok(Self { first_tick, bytes })
    }
}

/// Its tick, the rest of it, and the records after it.
fn next_record(
    first_tick: u64,
    records: &[u8],
) -> Result<Option<(u64, BitReader<'_>, &[u8])>, ReplayError> {
    let Some((len, rest)) = records.split_first_chunk() else { return Ok(None) };
    let (record, rest) =
        rest.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or(ReplayError::Damaged)?;
    let mut reader = BitReader::new(record);
    Ok(Some((first_tick.saturating_add(reader.number(4)?), reader, rest)))
}

/// What would shrink further is stored as it is, so that no small file can ask for much work.
fn is_modest(packed: usize, len: usize) -> bool {
    len <= (64 << 10) + 256 * packed
}

fn checksum(numbers: &[u8], data: &[u8]) -> [u8; 8] {
    let mut sum = [0; 8];
    blake3::Hasher::new().update(numbers).update(data).finalize_xof().fill(&mut sum);
    sum
}

fn is_sound(prefix: &[u8], data: &[u8]) -> bool {
    checksum(&prefix[..16], data) == prefix[16..PREFIX]
}

fn read_prefix(mut chunk: &[u8]) -> Option<(usize, usize, u64)> {
    Some((
        chunk.try_get_u32_le().ok()? as usize,
        chunk.try_get_u32_le().ok()? as usize,
        chunk.try_get_u64_le().ok()?,
    ))
}

/// The first tick of each chunk, and the chunk, up to any damage. Nothing is unpacked. The checksum is needed
/// here: a wrong first tick would stretch the chunk before it.
pub(crate) fn index(mut chunks: Bytes) -> impl Iterator<Item = (u64, Bytes)> {
    std::iter::from_fn(move || {
        let (packed, _, first_tick) = read_prefix(&chunks)?;
        let is_sound = is_sound(&chunks, chunks.get(PREFIX..PREFIX + packed)?);
        is_sound.then(|| (first_tick, chunks.split_to(PREFIX + packed)))
    })
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error("not a replay file of a version that this build reads")]
    NotAReplay,
    #[error("the file is cut short or damaged")]
    Damaged,
    #[error("the file is cut short or damaged: a chunk would unpack to more than it may")]
    Bomb,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<BadBits> for ReplayError {
    fn from(_: BadBits) -> Self {
        Self::Damaged
    }
}

impl From<ReplayError> for Refusal {
    fn from(error: ReplayError) -> Self {
        Self::BadReplay(error.to_string())
    }
}

impl ReplayHeader {
    /// Takes the segments that it lists. One that is out of place counts as damage.
    pub fn check_order(
        &self,
        mut next_segment: impl FnMut() -> Result<Segment, ReplayError>,
    ) -> impl Iterator<Item = Result<Segment, ReplayError>> {
        self.segments.iter().map(move |listed| {
            Some(next_segment()?)
                .filter(|segment| segment.first_tick == *listed)
                .ok_or(ReplayError::Damaged)
        })
    }

    /// The start of a file. Its segments' chunks follow.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        Ok([&MAGIC[..], &Segment { first_tick: 0, bytes: serde_json::to_vec(self)? }.pack()?]
            .concat())
    }

    pub fn unpack(source: &mut impl Read) -> Result<Self, ReplayError> {
        let mut magic = [0; MAGIC.len()];
        if source.read_exact(&mut magic).is_err() || magic != *MAGIC {
            return Err(ReplayError::NotAReplay);
        }
        let header: Self = serde_json::from_slice(&Segment::unpack(source)?.bytes)
            .map_err(|_| ReplayError::Damaged)?;
        let Layout { motion, types, messages } = &header.layout;
        let is_sound = types.len().max(messages.len()) <= limits::TYPES
            && (1..=240).contains(&motion.tick_rate)
            && header.segments.is_sorted_by(|one, next| one < next)
            && header.first_tick <= header.last_tick
            && header.last_tick < 1 << 52;
        is_sound.then_some(header).ok_or(ReplayError::Damaged)
    }
}

/// Reads one segment's records into a view.
pub(crate) struct Cursor {
    codec: TrackCodec,
    kinds: usize,
    first_tick: u64,
    rest: Bytes,
    is_at_keyframe: bool,
}

impl Cursor {
    pub fn new(layout: &Layout, Segment { first_tick, bytes }: Segment) -> Self {
        Self {
            codec: TrackCodec::new(layout.motion),
            kinds: layout.types.len(),
            first_tick,
            rest: bytes.into(),
            is_at_keyframe: true,
        }
    }

    /// Applies the next record unless it is later than `until`, and gives its tick.
    pub fn step(
        &mut self,
        until: u64,
        view: &mut View,
        changes: &mut Vec<Change>,
        events: &mut Vec<Event>,
    ) -> Result<Option<u64>, ReplayError> {
        let Some((tick, mut reader, rest)) =
            next_record(self.first_tick, &self.rest)?.filter(|(tick, ..)| *tick <= until)
        else {
            return Ok(None);
        };
        for _ in 0..reader.number(0)? {
            let (topic, from) = (
                Topic(reader.get(8)? as u8),
                reader.number(0)?.checked_sub(1).map(|seat| SeatId(seat as u16)),
            );
            events.push(Event { topic, from, bytes: reader.bytes::<Vec<u8>>()?.into() });
        }
        let (widths, is_keyframe) =
            (Widths::read(&mut reader, self.kinds)?, std::mem::take(&mut self.is_at_keyframe));
        if is_keyframe {
            view.begin_again();
        }
        // The track before stays, to draw between the two.
        view.drawing.iter_mut().for_each(|drawing| drawing.tick = tick as f64 - 1.0);
        view.apply(&mut reader, &self.codec, widths, (tick, IVec3::ZERO), changes)?;
        if is_keyframe {
            view.drop_stale(changes);
        }
        self.rest.advance(self.rest.len() - rest.len());
        Ok(Some(tick))
    }
}

/// Calls `show` with the state and the events of every tick from the first to the last, holding two segments
/// at a time. A damaged file plays up to the damage before it fails.
pub(crate) fn play<E: From<ReplayError>>(
    header: &ReplayHeader,
    next_segment: impl FnMut() -> Result<Segment, ReplayError>,
    mut show: impl FnMut(u64, &View, &[Event]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut view, mut changes, mut events) = (View::default(), Vec::new(), Vec::new());
    let mut segments = header.check_order(next_segment);
    let (mut next, mut segment) =
        (header.first_tick, segments.next().unwrap_or(Err(ReplayError::Damaged))?);
    loop {
        let following = segments.next().transpose();
        let end = match &following {
            Ok(Some(following)) => following.first_tick.min(header.last_tick + 1),
            _ => header.last_tick + 1,
        };
        let (mut cursor, mut last_record) = (Cursor::new(&header.layout, segment), next);
        // Before damage, nothing is known of the ticks after the last record.
        while next < end && (following.is_ok() || !cursor.rest.is_empty()) {
            while let Some(tick) = cursor.step(next, &mut view, &mut changes, &mut events)? {
                events.truncate(if tick < next { 0 } else { usize::MAX });
                changes.clear();
                last_record = next;
            }
            show(next, &view, &events)?;
            events.clear();
            next += 1;
            if next - last_record > LONGEST_QUIET * u64::from(header.layout.motion.tick_rate) {
                let record = next_record(cursor.first_tick, &cursor.rest)?;
                next = record.map_or(end, |(tick, ..)| tick).clamp(next, end);
            }
        }
        let Some(following) = following? else { break };
        segment = following;
    }
    Ok(())
}
