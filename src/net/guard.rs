//! Checks that must come before netcode and renet see a byte: each trusts things that a stranger
//! controls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use octets::Octets;

use crate::protocol::Refusal;

const MAC_BYTES: usize = 16;
pub(super) const RELIABLE: u8 = 0;
const UNRELIABLE: u8 = 1;
pub(super) const ACK: u8 = 4;
/// How far past the next expected id a reliable message may be.
const IDS_AHEAD: u64 = 8_192;

/// Netcode panics, before decrypting, on a sequence longer than eight bytes or than the datagram.
pub(super) fn is_sound_datagram(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|prefix| {
        let sequence_bytes = usize::from(prefix >> 4);
        sequence_bytes <= 8 && datagram.len() >= 1 + sequence_bytes + MAC_BYTES
    })
}

/// Refuses renet's slices, which can panic it or claim a channel's whole memory, and reliable
/// messages that escape its memory cap. Returns whether the packet is a reliable one.
pub(super) fn check_packet(packet: &[u8], next_reliable_id: u64) -> Result<bool, Refusal> {
    let is_bounded = || {
        let mut octets = Octets::with_slice(packet);
        let (_kind, _sequence, _channel) =
            (octets.get_u8()?, octets.get_varint()?, octets.get_u8()?);
        for _ in 0..octets.get_u16()? {
            if octets.get_varint()? > next_reliable_id + IDS_AHEAD
                || octets.get_bytes_with_varint_length()?.is_empty()
            {
                return Ok(false);
            }
        }
        Ok::<_, octets::BufferTooShortError>(true)
    };
    match packet.first() {
        Some(&UNRELIABLE | &ACK) => Ok(false),
        Some(&RELIABLE) if is_bounded() == Ok(true) => Ok(true),
        Some(&RELIABLE) => Err(Refusal::malformed("a reliable message is empty or far ahead")),
        _ => Err(Refusal::malformed("a packet is sliced or of no known type")),
    }
}

/// A panic that the checks above missed costs one connection.
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, Refusal> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Refusal::malformed("the transport could not handle it"))
}
