//! A packet: what a client sends unreliably. It acknowledges frames and repeats its last inputs and its
//! unused pulses.

use smallvec::SmallVec;

use super::{
    bits::{BadBits, BitReader, Bits, widen},
    limits,
};

/// Packets are numbered, in this many bits, only so that a frame can echo one.
pub(crate) const NUMBER_BITS: u32 = 8;
/// How many of its newest inputs a client puts in each packet.
pub(crate) const REPEATS: usize = 4;
/// Pulses are added while a packet stays under this, so that it is never sliced.
const PACKET_BYTES: usize = 1_100;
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

impl StampedInput {
    pub fn view_tick(&self) -> f64 {
        self.tick as f64 - f64::from(self.lag_ticks)
    }

    fn write(&self, bits: &mut Bits) {
        bits.put_flag(true);
        bits.put_low(self.tick, 16);
        bits.put_number((self.lag_ticks * LAG_PARTS).round() as u16 as u64, 8);
        bits.put_bytes(&self.bytes);
    }

    /// Reads a list of up to `most`, each of up to `max_bytes`.
    fn read_all(
        reader: &mut BitReader,
        tick: u64,
        (most, max_bytes): (usize, usize),
        mut found: impl FnMut(Self),
    ) -> Result<(), BadBits> {
        for count in 0.. {
            if !reader.flag()? {
                break;
            }
            let input = Self {
                tick: widen(reader.get(16)?, 16, tick),
                lag_ticks: reader.number(8)? as f32 / LAG_PARTS,
                bytes: reader.bytes()?,
            };
            if count == most || input.bytes.len() > max_bytes {
                return Err(BadBits);
            }
            found(input);
        }
        Ok(())
    }
}

/// What a packet carries for the game.
pub(crate) enum Carried {
    Input(StampedInput),
    /// With the low bits of its number.
    Pulse(u8, StampedInput),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packet {
    pub number: u8,
    pub ack: Option<Ack>,
}

impl Packet {
    /// Both lists are oldest first. `pulses` begins with the number of the one before them.
    pub fn write<'a>(
        &self,
        inputs: impl Iterator<Item = &'a StampedInput>,
        pulses: (u64, &[StampedInput]),
    ) -> Vec<u8> {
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
        inputs.for_each(|input| input.write(&mut bits));
        bits.put_flag(false);
        bits.put_flag(!pulses.1.is_empty());
        if !pulses.1.is_empty() {
            bits.put_low(pulses.0, 8);
            for pulse in pulses.1 {
                if bits.len() / 8 + limits::PULSE_BYTES + 8 < PACKET_BYTES {
                    pulse.write(&mut bits);
                }
            }
            bits.put_flag(false);
        }
        let mut out = Vec::new();
        bits.write_to(&mut out);
        out
    }

    /// Reads a packet that reached a room at `tick`, and hands over each input and pulse.
    pub fn read(bytes: &[u8], tick: u64, mut found: impl FnMut(Carried)) -> Result<Self, BadBits> {
        let mut reader = BitReader::new(bytes);
        let number = (reader.get(NUMBER_BITS + 1)? >> 1) as u8;
        let ack = match reader.flag()? {
            true => Some(Ack {
                newest: reader.get(16)? as u16,
                earlier: if reader.flag()? { reader.get(64)? } else { u64::MAX },
            }),
            false => None,
        };
        StampedInput::read_all(&mut reader, tick, (REPEATS, limits::INPUT_BYTES), |input| {
            found(Carried::Input(input))
        })?;
        if reader.flag()? {
            let mut pulse = reader.get(8)? as u8;
            StampedInput::read_all(
                &mut reader,
                tick,
                (limits::PULSES, limits::PULSE_BYTES),
                |input| {
                    pulse = pulse.wrapping_add(1);
                    found(Carried::Pulse(pulse, input));
                },
            )?;
        }
        Ok(Self { number, ack })
    }
}
