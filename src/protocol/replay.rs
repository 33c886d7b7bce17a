//! The replay file: a header that carries the schema, then segments of recorded ticks.
//!
//! A file is [`MAGIC`] and chunks. A chunk is a 32-bit length and one checksummed zstd frame. The
//! first holds the header as JSON; each later one is a segment. A segment is records, of which the
//! first is a keyframe. A record is a 32-bit length, the ticks since the segment's start, and rows.

use std::io::{self, Read, Write};

use bevy_math::IVec3;
use serde::{Deserialize, Serialize};

use super::{
    ClipId,
    bits::{BadBits, BitReader, Bits},
    frame::Widths,
    limits,
    schema::TypeSchema,
    track::{MotionFormat, TrackCodec},
    view::View,
};

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"HERONRY\x01";
/// Nothing changes for at most this many ticks between records, which bounds what a reader makes
/// of a forged gap.
const LONGEST_GAP: u64 = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReplayHeader {
    pub id: ClipId,
    pub game: String,
    pub room: String,
    /// Seconds since 1970.
    pub saved_at: u64,
    pub first_tick: u64,
    pub last_tick: u64,
    pub motion: MotionFormat,
    pub types: Vec<TypeSchema>,
}

/// A keyframe and the ticks after it.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub first_tick: u64,
    pub bytes: Vec<u8>,
}

impl Segment {
    pub fn new(first_tick: u64) -> Self {
        Self { first_tick, bytes: first_tick.to_le_bytes().into() }
    }

    /// Starts a record in `bits`; the caller adds the rows and calls [`Self::push`].
    pub fn begin(&self, tick: u64, widths: Widths, bits: &mut Bits) {
        bits.clear();
        bits.put_number(tick - self.first_tick, 4);
        widths.write(bits);
    }

    pub fn push(&mut self, record: &Bits) {
        self.bytes.extend((record.len().div_ceil(8) as u32).to_le_bytes());
        record.write_to(&mut self.bytes);
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error("not a replay file of a version that this build reads")]
    NotAReplay,
    #[error("the file is cut short or damaged")]
    Damaged,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<BadBits> for ReplayError {
    fn from(_: BadBits) -> Self {
        Self::Damaged
    }
}

pub(crate) fn write<'a>(
    out: &mut impl Write,
    header: &ReplayHeader,
    segments: impl Iterator<Item = &'a Segment>,
) -> io::Result<()> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    let mut chunk = |out: &mut dyn Write, bytes: &[u8]| {
        let packed = compressor.compress(bytes)?;
        out.write_all(&(packed.len() as u32).to_le_bytes())?;
        out.write_all(&packed)
    };
    out.write_all(MAGIC)?;
    chunk(out, &serde_json::to_vec(header)?)?;
    segments.into_iter().try_for_each(|segment| chunk(out, &segment.bytes))
}

/// Reads a replay one segment at a time.
pub(crate) struct ReplayReader<R> {
    pub header: ReplayHeader,
    source: R,
}

impl<R: Read> ReplayReader<R> {
    pub fn open(mut source: R) -> Result<Self, ReplayError> {
        let mut magic = [0; MAGIC.len()];
        if source.read_exact(&mut magic).is_err() || magic != *MAGIC {
            return Err(ReplayError::NotAReplay);
        }
        let header: ReplayHeader =
            serde_json::from_slice(&read_chunk(&mut source)?).map_err(|_| ReplayError::Damaged)?;
        if header.types.len() > limits::TYPES {
            return Err(ReplayError::Damaged);
        }
        Ok(Self { header, source })
    }

    /// Calls `show` with the state at every tick from the first to the last. A damaged file plays
    /// up to the damage before it fails.
    pub fn play(
        mut self,
        mut show: impl FnMut(u64, &View) -> io::Result<()>,
    ) -> Result<(), ReplayError> {
        let codec = TrackCodec::new(self.header.motion);
        let (mut view, mut changes) = (View::default(), Vec::new());
        let (mut next, last) = (self.header.first_tick, self.header.last_tick);
        loop {
            let chunk = read_chunk(&mut self.source)?;
            let (first_tick, mut records) =
                chunk.split_first_chunk().ok_or(ReplayError::Damaged)?;
            let mut is_keyframe = true;
            while let Some((len, rest)) = records.split_first_chunk() {
                let record;
                (record, records) = rest
                    .split_at_checked(u32::from_le_bytes(*len) as usize)
                    .ok_or(ReplayError::Damaged)?;
                let mut reader = BitReader::new(record);
                let tick = u64::from_le_bytes(*first_tick).saturating_add(reader.number(4)?);
                if tick > last || tick.saturating_sub(next) > LONGEST_GAP {
                    return Err(ReplayError::Damaged);
                }
                (next..tick).try_for_each(|tick| show(tick, &view))?;
                next = next.max(tick);
                if std::mem::take(&mut is_keyframe) {
                    view = View::default();
                }
                let widths = Widths::read(&mut reader, self.header.types.len())?;
                view.apply(&mut reader, &codec, widths, (tick, IVec3::ZERO), &mut changes)?;
                changes.clear();
                if tick == last {
                    return Ok(show(tick, &view)?);
                }
            }
        }
    }
}

fn read_chunk(source: &mut impl Read) -> Result<Vec<u8>, ReplayError> {
    let mut read = || {
        let (mut len, mut bytes) = ([0; 4], Vec::new());
        source.read_exact(&mut len)?;
        let decoder = zstd::Decoder::new(source.take(u32::from_le_bytes(len).into()))?;
        decoder.take(limits::REPLAY_CHUNK_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        io::Result::Ok(bytes)
    };
    read()
        .ok()
        .filter(|bytes| bytes.len() <= limits::REPLAY_CHUNK_BYTES)
        .ok_or(ReplayError::Damaged)
}
