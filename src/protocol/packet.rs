//! A packet: what a client sends unreliably. It acknowledges frames and repeats its last inputs.

use smallvec::SmallVec;

use super::{
    bits::{BadBits, BitReader, Bits, widen},
    limits,
};

/// Packets are numbered, in this many bits, only so that a frame can echo one.
pub(crate) const NUMBER_BITS: u32 = 8;
/// How many of its newest inputs a client puts in each packet.
pub(crate) const REPEATS: usize = 4;
/// A view's lag is stated in this many parts of a tick.
const LAG_PARTS: f32 = 64.0;

/// Which frames a client has applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ack {
    pub newest: u16,
    /// Bit `n` is the frame `n + 1` before the newest.
    pub earlier: u64,
}

impl Ack {
    pub fn new(sequence: u16) -> Self {
        Self { newest: sequence, earlier: 0 }
    }

    pub fn covers(&self, sequence: u16) -> bool {
        match self.newest.wrapping_sub(sequence) {
            0 => true,
            behind @ 1..=64 => self.earlier >> (behind - 1) & 1 == 1,
            _ => false,
        }
    }

    pub fn add(&mut self, sequence: u16) {
        let bit = |distance: u32| 1u64.checked_shl(distance - 1).unwrap_or(0);
        match sequence.wrapping_sub(self.newest) as i16 {
            0 => {}
            ahead @ 1.. => {
                self.earlier =
                    self.earlier.checked_shl(ahead as u32).unwrap_or(0) | bit(ahead as u32);
                self.newest = sequence;
            }
            behind => self.earlier |= bit(behind.unsigned_abs().into()),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct StampedInput {
    pub tick: u64,
    /// How far behind `tick` the client's view was.
    pub lag_ticks: f32,
    pub bytes: SmallVec<[u8; 16]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packet {
    pub number: u8,
    pub ack: Option<Ack>,
}

impl Packet {
    /// `inputs` are oldest first.
    pub fn write<'a>(&self, inputs: impl Iterator<Item = &'a StampedInput>) -> Vec<u8> {
        let mut bits = Bits::default();
        // The first bit stays clear: it marks a loose message.
        bits.put(u64::from(self.number) << 1, NUMBER_BITS + 1);
        bits.put_flag(self.ack.is_some());
        if let Some(ack) = self.ack {
            bits.put(ack.newest.into(), 16);
            bits.put_flag(ack.earlier != u64::MAX);
            if ack.earlier != u64::MAX {
                bits.put(ack.earlier, 64);
            }
        }
        for input in inputs {
            bits.put_flag(true);
            bits.put_low(input.tick, 16);
            bits.put_number((input.lag_ticks * LAG_PARTS).round() as u16 as u64, 8);
            bits.put_bytes(&input.bytes);
        }
        bits.put_flag(false);
        let mut out = Vec::new();
        bits.write_to(&mut out);
        out
    }

    /// Reads a packet that reached a room at `tick`, and hands over each input.
    pub fn read(
        bytes: &[u8],
        tick: u64,
        mut found: impl FnMut(StampedInput),
    ) -> Result<Self, BadBits> {
        let mut reader = BitReader::new(bytes);
        let number = (reader.get(NUMBER_BITS + 1)? >> 1) as u8;
        let ack = match reader.flag()? {
            true => Some(Ack {
                newest: reader.get(16)? as u16,
                earlier: if reader.flag()? { reader.get(64)? } else { u64::MAX },
            }),
            false => None,
        };
        for _ in 0..=REPEATS {
            if !reader.flag()? {
                return Ok(Self { number, ack });
            }
            let input = StampedInput {
                tick: widen(reader.get(16)?, 16, tick),
                lag_ticks: reader.number(8)? as f32 / LAG_PARTS,
                bytes: reader.bytes()?,
            };
            if input.bytes.len() > limits::INPUT_BYTES {
                break;
            }
            found(input);
        }
        Err(BadBits)
    }
}
