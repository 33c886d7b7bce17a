//! One end of a connection, above encryption: items in, datagram payloads out, and back.
//!
//! A payload is renet packets, each after a 16-bit length. Reliable items form one byte stream,
//! cut into chunks that renet never has to slice; each is a 32-bit header and its bytes.
//! An empty payload is a client's ping, or the server's answer to one.

use std::{collections::VecDeque, time::Duration};

use bytes::{Buf, BufMut, BytesMut};
use renet::{ChannelConfig, ConnectionConfig, RenetClient, SendType};

use super::{guard, pinger::Pinger};
use crate::protocol::{
    Refusal,
    bucket::{Bucket, Rate},
    codec, limits,
    message::Item,
};

const UNRELIABLE: u8 = 0;
const RELIABLE: u8 = 1;
const CHUNK_BYTES: usize = 1_100;
/// With a round's frames, these fit a receiver's default socket buffer.
const CHUNKS_A_FLUSH: usize = 24;
/// Reliable bytes that may be unacknowledged. Renet has no congestion control but this.
const WINDOW_BYTES: usize = 64 << 10;
/// Packets share a datagram up to this size, which with all headers fits IPv6's smallest MTU.
pub(super) const PAYLOAD_BYTES: usize = 1_204;
const RESEND_AFTER: Duration = Duration::from_millis(250);
/// How often a client sends reliable data, and a server works off a backlog.
const BUSY_INTERVAL: Duration = Duration::from_millis(25);

/// How long a lone packet's acknowledgement waits for a datagram to ride in.
const ACK_DELAY: Duration = Duration::from_millis(120);
/// A client sends reliable data at a quarter of what the server allows, leaving room for resends.
pub(super) const CLIENT_PACE: Rate =
    Rate::new(limits::CLIENT_BYTES.refill / 4.0, WINDOW_BYTES as f64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Server,
    Client,
}

impl Side {
    /// The largest reliable item that this side takes, and how much may wait behind a lost chunk.
    pub(super) fn receive_limits(self) -> (usize, usize) {
        match self {
            Self::Server => (limits::CLIENT_MESSAGE_BYTES, 1 << 20),
            Self::Client => (limits::VALUE_BYTES + (64 << 10), 16 << 20),
        }
    }
}

pub(crate) struct Link {
    side: Side,
    renet: RenetClient,
    outgoing: BytesMut,
    incoming: BytesMut,
    chunks_received: u64,
    paced: Bucket,
    has_unreliable: bool,
    ack_due: Option<Duration>,
    /// When each flush of reliable data must be repeated, unless all are acknowledged.
    resends_due: VecDeque<Duration>,
    /// No more of `outgoing` goes before this, but with a frame or a packet.
    rested: Duration,
    owes_answer: bool,
    pinger: Pinger,
    updated: Duration,
}

impl Link {
    pub fn new(side: Side, now: Duration) -> Self {
        let channels = |reliable_bytes| {
            let reliable = SendType::ReliableOrdered { resend_time: RESEND_AFTER };
            vec![
                ChannelConfig {
                    channel_id: RELIABLE,
                    max_memory_usage_bytes: reliable_bytes,
                    send_type: reliable,
                },
                ChannelConfig {
                    channel_id: UNRELIABLE,
                    max_memory_usage_bytes: 256 << 10,
                    send_type: SendType::Unreliable,
                },
            ]
        };
        // `RenetClient` sends on the client's list whichever end it is.
        let mut renet = RenetClient::new(ConnectionConfig {
            available_bytes_per_tick: 512 << 10,
            client_channels_config: channels(WINDOW_BYTES),
            server_channels_config: channels(side.receive_limits().1),
        });
        renet.set_connected();
        Self {
            side,
            renet,
            outgoing: BytesMut::new(),
            incoming: BytesMut::new(),
            chunks_received: 0,
            paced: Bucket::default(),
            has_unreliable: false,
            ack_due: None,
            resends_due: VecDeque::new(),
            rested: now,
            owes_answer: false,
            pinger: Pinger::default(),
            updated: now,
        }
    }

    pub fn send(&mut self, item: Item) -> Result<(), Refusal> {
        let (bytes, is_close) = match item {
            Item::Unreliable(bytes) => {
                self.renet.send_message(UNRELIABLE, bytes);
                self.has_unreliable = true;
                return Ok(());
            }
            Item::Reliable(bytes) if self.outgoing.len() + bytes.len() > limits::BACKLOG_BYTES => {
                return Err(Refusal::TooSlow);
            }
            Item::Reliable(bytes) => (bytes, false),
            Item::Close(why) => (codec::encode(&why), true),
        };
        self.outgoing.put_u32_le((bytes.len() as u32) << 1 | u32::from(is_close));
        self.outgoing.put(bytes);
        Ok(())
    }

    pub fn receive(
        &mut self,
        now: Duration,
        mut payload: &[u8],
        mut deliver: impl FnMut(Item),
    ) -> Result<(), Refusal> {
        match self.side {
            Side::Server => self.owes_answer |= payload.is_empty(),
            Side::Client => self.pinger.heard(now, payload.is_empty()),
        }
        if payload.is_empty() {
            return Ok(());
        }
        // A last frame may share its datagram with the close.
        let mut close = None;
        while !payload.is_empty() {
            let packet =
                payload.try_get_u16_le().ok().and_then(|len| payload.split_off(..usize::from(len)));
            let packet = packet.ok_or_else(|| Refusal::malformed("a packet is cut short"))?;
            let is_reliable = guard::check_packet(packet, self.chunks_received)?;
            guard::contain(|| self.renet.process_packet(packet))?;
            self.check_renet()?;
            if is_reliable {
                // A second one may be the start of a long run, which the window must not hold up.
                self.ack_due =
                    Some(self.ack_due.map_or(now + ACK_DELAY, |due| due.min(now + BUSY_INTERVAL)));
                self.read_stream(&mut |item| match item {
                    Item::Close(_) => close = Some(item),
                    item => deliver(item),
                })?;
            }
        }
        if !self.resends_due.is_empty() && self.is_acknowledged() {
            self.resends_due.clear();
        }
        while let Some(bytes) = self.renet.receive_message(UNRELIABLE) {
            deliver(Item::Unreliable(bytes));
        }
        if let Some(close) = close {
            // The other end lingers until it knows that the reason has come.
            self.ack_due = Some(now);
            deliver(close);
        }
        Ok(())
    }

    fn check_renet(&self) -> Result<(), Refusal> {
        self.renet
            .disconnect_reason()
            .map_or(Ok(()), |reason| Err(Refusal::Malformed(reason.to_string())))
    }

    fn read_stream(&mut self, deliver: &mut impl FnMut(Item)) -> Result<(), Refusal> {
        while let Some(chunk) = self.renet.receive_message(RELIABLE) {
            self.chunks_received += 1;
            self.incoming.put(chunk);
        }
        while let Ok(header) = (&self.incoming[..]).try_get_u32_le() {
            let len = header as usize >> 1;
            if len > self.side.receive_limits().0 {
                return Err(Refusal::TooLarge("a reliable message".into()));
            }
            if self.incoming.len() < 4 + len {
                break;
            }
            let bytes = self.incoming.split_to(4 + len).split_off(4).freeze();
            deliver(match (header & 1, self.side) {
                (0, _) => Item::Reliable(bytes),
                // A client does not get to name its own fault.
                (_, Side::Server) => Item::Close(Refusal::Left),
                (_, Side::Client) => {
                    Item::Close(codec::decode(&bytes).unwrap_or(Refusal::LinkDropped))
                }
            });
        }
        Ok(())
    }

    /// Whether the other end has acknowledged every reliable item.
    #[cfg(feature = "server")]
    pub fn is_drained(&self) -> bool {
        self.outgoing.is_empty() && self.resends_due.is_empty()
    }

    fn is_acknowledged(&self) -> bool {
        self.renet.channel_available_memory(RELIABLE) == WINDOW_BYTES
    }

    /// Whether [`Self::flush`] has a reason to run.
    pub fn is_due(&self, now: Duration) -> bool {
        self.has_work(now)
            || self.owes_answer
            || (self.side == Side::Client && self.pinger.is_due(now))
    }

    fn has_work(&self, now: Duration) -> bool {
        let more = (!self.outgoing.is_empty()).then_some(self.rested);
        self.has_unreliable
            || [more, self.ack_due, self.resends_due.front().copied()]
                .into_iter()
                .flatten()
                .any(|due| due <= now)
    }

    /// Gives `emit` each payload to send.
    pub fn flush(&mut self, now: Duration, mut emit: impl FnMut(&[u8])) -> Result<(), Refusal> {
        if std::mem::take(&mut self.owes_answer)
            || (self.side == Side::Client && self.pinger.speak(now))
        {
            emit(&[]);
            if !self.has_work(now) {
                return Ok(());
            }
        }
        for _ in 0..CHUNKS_A_FLUSH {
            let len = self.outgoing.len().min(CHUNK_BYTES);
            if len == 0
                || !self.renet.can_send_message(RELIABLE, len)
                || (self.side == Side::Client
                    && !self.paced.take(CLIENT_PACE, now.as_secs_f64(), len as f64))
            {
                break;
            }
            self.renet.send_message(RELIABLE, self.outgoing.split_to(len));
        }
        let packets = guard::contain(|| {
            self.renet.update(now.saturating_sub(self.updated));
            self.renet.get_packets_to_send()
        })?;
        self.check_renet()?;
        while self.resends_due.pop_front_if(|due| *due <= now).is_some() {}
        if packets.iter().any(|packet| packet.first() == Some(&guard::RELIABLE)) {
            self.resends_due.push_back(now + RESEND_AFTER);
        }
        if self.side == Side::Client || !self.outgoing.is_empty() {
            self.rested = now + BUSY_INTERVAL;
        }
        (self.updated, self.has_unreliable) = (now, false);
        // Renet adds its acknowledgements to every flush, owed or not.
        if self.ack_due.take().is_none()
            && packets.iter().all(|packet| packet.first() == Some(&guard::ACK))
        {
            return Ok(());
        }

        let mut payload = smallvec::SmallVec::<[u8; 1_408]>::new();
        for packet in packets {
            if !payload.is_empty() && payload.len() + 2 + packet.len() > PAYLOAD_BYTES {
                emit(&payload);
                payload.clear();
            }
            payload.extend_from_slice(&(packet.len() as u16).to_le_bytes());
            payload.extend_from_slice(&packet);
        }
        if !payload.is_empty() {
            emit(&payload);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::SmallRng};

    use super::*;

    fn receive(packet: &[u8]) -> Result<(), Refusal> {
        let payload = [&(packet.len() as u16).to_le_bytes(), packet].concat();
        Link::new(Side::Server, Duration::ZERO).receive(Duration::ZERO, &payload, |_| {})
    }

    fn is_malformed(result: Result<(), Refusal>, word: &str) -> bool {
        matches!(result, Err(Refusal::Malformed(why)) if why.contains(word))
    }

    #[test]
    fn slices_and_unbounded_reliable_messages_never_reach_renet() {
        assert_eq!(receive(&[0, 0, RELIABLE, 0, 1, 5, 1, 9]), Ok(()));
        assert!(is_malformed(receive(&[2, 0, RELIABLE, 0, 9, 1, 1, 7]), "sliced"), "slice 9 of 1");
        assert!(is_malformed(receive(&[3, 0, UNRELIABLE, 0, 9, 1, 1, 7]), "sliced"));
        assert!(is_malformed(receive(&[0, 0, RELIABLE, 0, 1, 5, 0]), "empty"));
        assert!(is_malformed(receive(&[0, 0, RELIABLE, 0, 1, 0x7f, 0xff, 1, 9]), "far ahead"));
    }

    #[test]
    fn an_oversized_message_is_refused_at_its_header() {
        let header = ((limits::CLIENT_MESSAGE_BYTES as u32 + 1) << 1).to_le_bytes();
        let refusal = receive(&[&[0, 0, RELIABLE, 0, 1, 0, 4][..], &header].concat());
        assert_eq!(refusal.unwrap_err().name(), "too_large");
    }

    #[test]
    fn random_packets_never_get_as_far_as_a_panic() {
        let mut rng = SmallRng::seed_from_u64(7);
        for _ in 0..50_000 {
            let packet: Vec<u8> = (0..rng.random_range(0..24))
                .map(|_| rng.random::<u8>() >> rng.random_range(0..8))
                .collect();
            assert!(!is_malformed(receive(&packet), "could not handle"), "{packet:?}");
        }
    }

    #[test]
    fn a_backlog_past_the_limit_is_refused() {
        let mut link = Link::new(Side::Server, Duration::ZERO);
        let results: Vec<_> = (0..4)
            .map(|_| link.send(Item::Reliable(vec![0; limits::VALUE_BYTES].into())))
            .collect();
        assert_eq!(results, [Ok(()), Ok(()), Ok(()), Err(Refusal::TooSlow)]);
    }
}
