//! Bit strings, least significant bit first. Rows are packed with these.

/// The data ended early or held a number that cannot be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BadBits;

#[inline]
fn mask(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

/// The bits needed to write `value`.
#[inline]
pub(crate) fn width_of(value: u64) -> u32 {
    64 - value.leading_zeros()
}

/// The number nearest to `near` whose lowest `width` bits are `low`.
pub(crate) fn widen(low: u64, width: u32, near: u64) -> u64 {
    let unused = 64 - width;
    near.wrapping_add_signed(((low.wrapping_sub(near) << unused) as i64) >> unused)
}

/// The most bits that one store can add to a byte that is partly filled.
const STEP: u32 = 56;

/// A growing bit string.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bits {
    /// Longer than the string, so that a whole word can always be stored at its end.
    bytes: Vec<u8>,
    len: usize,
    /// The bits of the last, partly filled byte.
    tail: u64,
}

/// A short bit string, laid out to be appended many times.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snippet {
    len: u32,
    steps: [u64; 8],
}

impl Bits {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        (self.len, self.tail) = (0, 0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.tail =
            self.bytes.get(len / 8).map_or(0, |byte| u64::from(*byte) & mask(len as u32 % 8));
    }

    /// Appends `value`, which must fit `width`. Nothing here branches on where a word ends, which
    /// no processor could predict.
    #[inline(always)]
    pub fn put(&mut self, value: u64, width: u32) {
        debug_assert!(width_of(value) <= width);
        if width > STEP {
            return self.put_wide(value, width);
        }
        let (at, used) = (self.len / 8, self.len as u32 % 8);
        let word = self.tail | value << used;
        match self.bytes.get_mut(at..at + 8) {
            Some(end) => end.copy_from_slice(&word.to_le_bytes()),
            None => self.grow_with(word),
        }
        self.len += width as usize;
        self.tail = word >> ((used + width) & !7);
    }

    #[cold]
    fn put_wide(&mut self, value: u64, width: u32) {
        self.put_low(value, 32);
        self.put(value >> 32, width - 32);
    }

    #[cold]
    fn grow_with(&mut self, word: u64) {
        self.bytes.truncate(self.len / 8);
        self.bytes.extend(word.to_le_bytes());
        self.bytes.resize(2 * self.bytes.len() + 48, 0);
    }

    #[inline]
    pub fn put_low(&mut self, value: u64, width: u32) {
        self.put(value & mask(width), width);
    }

    #[inline]
    pub fn put_flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// An exponential Golomb code: short for values under `1 << order`.
    #[inline]
    pub fn put_number(&mut self, value: u64, order: u32) {
        let high = (value >> order) + 1;
        let extra = width_of(high) - 1;
        let (width, low) = (2 * extra + 1 + order, value & mask(order));
        if width <= STEP {
            self.put(((low << extra | high & mask(extra)) << 1 | 1) << extra, width);
        } else {
            self.put(1 << extra, extra + 1);
            self.put_low(high, extra);
            self.put(low, order);
        }
    }

    /// Signed numbers under 2³⁰ in size that share one width.
    pub fn put_vector(&mut self, values: &[i32]) {
        let zigzag = |value: &i32| u64::from(((value << 1) ^ (value >> 31)) as u32);
        let width = width_of(values.iter().map(zigzag).fold(0, |all, one| all | one));
        self.put(width.into(), 5);
        for value in values {
            self.put(zigzag(value), width);
        }
    }

    #[inline]
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.put_number(bytes.len() as u64, 1);
        for step in bytes.chunks(STEP as usize / 8) {
            let word = step.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
            self.put(word, step.len() as u32 * 8);
        }
    }

    /// The whole string, which must be under 448 bits.
    pub fn snippet(&self) -> Snippet {
        let mut reader = BitReader::new(&self.bytes);
        let mut snippet = Snippet { len: self.len as u32, ..Snippet::default() };
        for (step, start) in (0..snippet.len).step_by(STEP as usize).enumerate() {
            snippet.steps[step] = reader.get(STEP.min(snippet.len - start)).unwrap_or(0);
        }
        snippet
    }

    #[inline(always)]
    pub fn append(&mut self, snippet: &Snippet) {
        let mut left = snippet.len;
        for step in &snippet.steps {
            self.put(*step, left.min(STEP));
            if left <= STEP {
                break;
            }
            left -= STEP;
        }
    }

    /// The string, padded with zeros to a whole byte.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes[..self.len / 8]);
        if !self.len.is_multiple_of(8) {
            out.push(self.tail as u8);
        }
    }
}

/// Reads what [`Bits`] wrote.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len() * 8 - self.at
    }

    /// The next 64 bits, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        let window = match rest.first_chunk() {
            Some(window) => u128::from_le_bytes(*window),
            None => rest.iter().rev().fold(0, |window, byte| window << 8 | u128::from(*byte)),
        };
        (window >> (self.at % 8)) as u64
    }

    #[inline]
    pub fn get(&mut self, width: u32) -> Result<u64, BadBits> {
        if width > 64 || width as usize > self.remaining() {
            return Err(BadBits);
        }
        let value = self.peek() & mask(width);
        self.at += width as usize;
        Ok(value)
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool, BadBits> {
        Ok(self.get(1)? == 1)
    }

    #[inline]
    pub fn number(&mut self, order: u32) -> Result<u64, BadBits> {
        let extra = self.peek().trailing_zeros();
        if extra + order > 62 {
            return Err(BadBits);
        }
        self.get(extra + 1)?;
        let high = (1 << extra | self.get(extra)?) - 1;
        Ok(high << order | self.get(order)?)
    }

    pub fn vector(&mut self, values: &mut [i32]) -> Result<(), BadBits> {
        let width = self.get(5)? as u32;
        for value in values {
            let zigzag = self.get(width)? as i32;
            *value = (zigzag >> 1) ^ -(zigzag & 1);
        }
        Ok(())
    }

    pub fn bytes<B: Default + Extend<u8>>(&mut self) -> Result<B, BadBits> {
        let mut left = self.number(1)?;
        let mut bytes = B::default();
        while left > 0 {
            let count = left.min(8);
            bytes
                .extend(self.get(count as u32 * 8)?.to_le_bytes().into_iter().take(count as usize));
            left -= count;
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn what_is_written_reads_back_at_any_alignment() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..2_000 {
            let width = rng.random_range(0..=64);
            let word = rng.random::<u64>() & mask(width);
            let number = rng.random::<u64>() >> rng.random_range(3..64);
            let vector = [(); 3].map(|()| rng.random::<i32>() >> rng.random_range(2..32));
            let bytes: Vec<u8> = (0..rng.random_range(0..24)).map(|_| rng.random()).collect();

            let (mut bits, mut part, mut out) = (Bits::default(), Bits::default(), Vec::new());
            bits.put(word, width);
            let kept = bits.len();
            bits.put_bytes(&[0xff; 11]);
            bits.truncate(kept);
            part.put_number(number, width % 9);
            part.put_vector(&vector);
            part.put_bytes(&bytes);
            bits.append(&part.snippet());
            bits.write_to(&mut out);

            let (mut reader, mut read) = (BitReader::new(&out), [0; 3]);
            assert_eq!(reader.get(width), Ok(word));
            assert_eq!(reader.number(width % 9), Ok(number));
            reader.vector(&mut read).unwrap();
            assert_eq!(read, vector);
            assert_eq!(reader.bytes(), Ok(bytes));
            assert_eq!(reader.get(8), Err(BadBits));
        }
    }

    #[test]
    fn low_bits_widen_across_a_wrap_in_both_directions() {
        assert_eq!(widen(2, 16, 0x1_fffe), 0x2_0002);
        assert_eq!(widen(0xfffe, 16, 0x2_0002), 0x1_fffe);
    }
}
