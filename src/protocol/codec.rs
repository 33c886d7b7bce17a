//! Values to bytes and back. The only module that names `bincode`; `shape` walks the same format.

use bincode::config::{self, Config};
use bytes::Bytes;
use serde::{
    Serialize,
    de::{DeserializeOwned, DeserializeSeed},
};

use super::{Refusal, limits};

/// The limit counts decoded size, in which a one-byte number may be sixteen. It is there so that a
/// forged length cannot ask for all memory.
fn config() -> impl Config {
    config::standard().with_limit::<{ 16 * limits::VALUE_BYTES }>()
}

/// Appends `value` to `out`. Fails only if its `Serialize` does.
pub(crate) fn encode_into<T: Serialize>(value: &T, out: &mut Vec<u8>) -> Result<(), String> {
    bincode::serde::encode_into_std_write(value, out, config())
        .map(drop)
        .map_err(|error| error.to_string())
}

/// Encodes one of a game's types.
pub(crate) fn try_encode<T: Serialize>(value: &T) -> Result<Vec<u8>, Refusal> {
    let mut out = Vec::new();
    encode_into(value, &mut out).map(|()| out).map_err(Refusal::Malformed)
}

/// Encodes one of this crate's own types.
pub(crate) fn encode<T: Serialize>(value: &T) -> Bytes {
    let mut out = Vec::new();
    encode_into(value, &mut out).expect("our own types always encode");
    out.into()
}

/// Decodes all of `bytes`. A game's type must pass its `Shape` first if a client sent it.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    decode_with(std::marker::PhantomData, bytes)
}

pub(crate) fn decode_with<'a, S: DeserializeSeed<'a>>(
    seed: S,
    bytes: &'a [u8],
) -> Option<S::Value> {
    let (value, read) = bincode::serde::seed_decode_from_slice(seed, bytes, config()).ok()?;
    (read == bytes.len()).then_some(value)
}

/// Takes a value off the front of stored bytes. They have passed a checksum, so it may be large.
#[cfg(feature = "server")]
pub(crate) fn take_stored<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, String> {
    let config = config::standard().with_limit::<{ u32::MAX as usize }>();
    let (value, read) =
        bincode::serde::decode_from_slice(bytes, config).map_err(|error| error.to_string())?;
    *bytes = &bytes[read..];
    Ok(value)
}

#[cfg(feature = "server")]
pub(crate) fn put_varint(value: u64, out: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, out, config()).expect("a vector takes any write");
}

/// Takes a variable-length integer off the front. Of a 128-bit one, only the low half is given.
pub(crate) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = match *bytes.split_off_first()? {
        small @ 0..=250 => return Some(small.into()),
        marker @ 251..=254 => 2 << (marker - 251),
        255 => return None,
    };
    let little_endian = bytes.split_off(..len)?;
    Some(little_endian.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}
