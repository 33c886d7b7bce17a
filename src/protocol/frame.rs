//! A frame: one datagram of state from a room, which decodes and is acknowledged alone. It is a
//! header and rows, one for each entity; `view` reads the rows.

use bevy_math::IVec3;

use super::{
    bits::{BadBits, BitReader, Bits, width_of},
    packet::NUMBER_BITS,
    registry::Kind,
    track::TrackCodec,
};

/// Stays under what renet would slice, with room for its acknowledgements in the same datagram.
pub(crate) const FRAME_BYTES: usize = 1150;
/// An entity's values share this much of a row; what does not fit is a large value. The rest of a
/// frame holds the header, the motion and a mark for every other type.
pub(crate) const INLINE_BYTES: usize = 768;
/// The most that a value's kind, form and length take.
pub(crate) const VALUE_OVERHEAD_BYTES: usize = 4;
/// With its operation a row is then at least a byte, and padding cannot be taken for one.
const MIN_SLOT_BITS: u32 = 6;
pub(crate) const ID_ORDER: u32 = 10;

/// What a row does to its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// A new track and nothing else.
    Move,
    /// Perhaps a new track, then the values that changed.
    Update,
    /// An id, then as `Update` with every value. It replaces whatever the slot held.
    Enter,
    Leave,
}

/// How a row states one value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stated<B> {
    Inline(B),
    /// Its bytes follow on the reliable channel.
    Large,
    Removed,
}

/// The widths that rows are written with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Widths {
    pub slot: u32,
    pub kind: u32,
}

impl Widths {
    pub fn new(slots: usize, kinds: usize) -> Self {
        let width = |count: usize| width_of(count.saturating_sub(1) as u64);
        Self { slot: width(slots).max(MIN_SLOT_BITS), kind: width(kinds) }
    }

    pub fn write(self, out: &mut Bits) {
        out.put_number((self.slot - MIN_SLOT_BITS).into(), 2);
    }

    pub fn read(reader: &mut BitReader, kinds: usize) -> Result<Self, BadBits> {
        let slot = reader.number(2)? + u64::from(MIN_SLOT_BITS);
        if slot > 32 {
            return Err(BadBits);
        }
        Ok(Self { slot: slot as u32, ..Self::new(0, kinds) })
    }

    #[inline]
    pub fn write_row(self, slot: u32, op: Op, out: &mut Bits) {
        out.put(u64::from(slot) | (op as u64) << self.slot, self.slot + 2);
    }

    pub fn read_row(self, reader: &mut BitReader) -> Result<Option<(u32, Op)>, BadBits> {
        if reader.remaining() < 8 {
            return Ok(None);
        }
        let slot = reader.get(self.slot)? as u32;
        Ok(Some((slot, [Op::Move, Op::Update, Op::Enter, Op::Leave][reader.get(2)? as usize])))
    }

    #[inline]
    pub fn write_value(self, kind: Kind, value: Stated<&[u8]>, out: &mut Bits) {
        out.put(1 | u64::from(kind.0) << 1, self.kind + 1);
        match value {
            Stated::Inline(bytes) => {
                out.put_flag(true);
                out.put_bytes(bytes);
            }
            Stated::Large => out.put(0b10, 2),
            Stated::Removed => out.put(0b00, 2),
        }
    }

    #[inline]
    pub fn end_values(out: &mut Bits) {
        out.put_flag(false);
    }

    pub fn read_value<B: Default + Extend<u8>>(
        self,
        reader: &mut BitReader,
    ) -> Result<Option<(Kind, Stated<B>)>, BadBits> {
        if !reader.flag()? {
            return Ok(None);
        }
        let kind = Kind(reader.get(self.kind)? as u8);
        let value = match reader.flag()? {
            true => Stated::Inline(reader.bytes()?),
            false if reader.flag()? => Stated::Large,
            false => Stated::Removed,
        };
        Ok(Some((kind, value)))
    }
}

/// Tells a client when one of its packets reached the room, to set its clock by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Echo {
    pub packet: u8,
    pub ticks_ago: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub sequence: u16,
    /// The low bits of the tick.
    pub tick: u16,
    pub echo: Option<Echo>,
    /// How far behind this tick the last applied input was stamped, while it holds.
    pub input_age: Option<u64>,
    /// The low bits of how many pulses have been used, in a game that has them.
    pub pulses: Option<u8>,
    /// The first of its round. With it, the client has its own body as of this tick.
    pub is_first: bool,
    pub origin: IVec3,
    pub widths: Widths,
}

impl Header {
    pub fn write(&self, codec: &TrackCodec, out: &mut Bits) {
        // The first bit stays clear: it marks a loose message.
        out.put(u64::from(self.sequence) << 1 | u64::from(self.tick) << 17, 33);
        out.put_flag(self.echo.is_some());
        if let Some(echo) = self.echo {
            out.put(echo.packet.into(), NUMBER_BITS);
            out.put_number(echo.ticks_ago, 0);
        }
        out.put_number(self.input_age.map_or(0, |age| age + 1), 1);
        out.put_flag(self.is_first);
        out.put_flag(self.pulses.is_some());
        if let Some(count) = self.pulses {
            out.put(count.into(), 8);
        }
        if codec.origin_axes() > 0 {
            out.put_vector(&self.origin.to_array()[..codec.origin_axes()]);
        }
        self.widths.write(out);
    }

    pub fn read(reader: &mut BitReader, codec: &TrackCodec, kinds: usize) -> Result<Self, BadBits> {
        let (sequence, tick) = ((reader.get(17)? >> 1) as u16, reader.get(16)? as u16);
        let echo = match reader.flag()? {
            true => {
                Some(Echo { packet: reader.get(NUMBER_BITS)? as u8, ticks_ago: reader.number(0)? })
            }
            false => None,
        };
        let input_age = reader.number(1)?.checked_sub(1);
        let is_first = reader.flag()?;
        let pulses = if reader.flag()? { Some(reader.get(8)? as u8) } else { None };
        let mut origin = [0; 3];
        if codec.origin_axes() > 0 {
            reader.vector(&mut origin[..codec.origin_axes()])?;
        }
        Ok(Self {
            sequence,
            tick,
            echo,
            input_age,
            pulses,
            is_first,
            origin: origin.into(),
            widths: Widths::read(reader, kinds)?,
        })
    }
}
