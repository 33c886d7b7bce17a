//! A client's UDP socket and its netcode handshake. Each ticket gets a new one of both.

use std::{
    io::ErrorKind,
    net::{Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use base64::prelude::*;
use mio::net::UdpSocket;
use renetcode2::{ClientAuthentication, ConnectToken, NETCODE_MAX_PACKET_BYTES, NetcodeClient};

use super::{
    Carrier, Conditioner, LinkConditions, guard,
    link::{Link, Side},
};
use crate::protocol::{Refusal, message::Item};

/// Bounds one call's work if the socket never runs dry.
const DATAGRAMS_A_CALL: usize = 1_024;

/// The socket, behind the conditioner.
struct Wire {
    socket: UdpSocket,
    up: Conditioner,
    down: Conditioner,
}

impl Wire {
    // A failed send is a lost datagram, which everything above already copes with.
    fn send(&mut self, now: Duration, datagram: &[u8]) {
        if self.up.is_perfect() {
            self.socket.send(datagram).ok();
        } else {
            self.up.push(now, datagram);
        }
    }
}

pub(crate) struct Dialer {
    wire: Wire,
    netcode: NetcodeClient,
    link: Link,
    received_bytes: u64,
}

impl Dialer {
    pub fn new(
        ticket: &str,
        now: Duration,
        conditions: LinkConditions,
        seed: u64,
    ) -> Result<Self, Refusal> {
        let token = BASE64_STANDARD
            .decode(ticket)
            .ok()
            .and_then(|bytes| ConnectToken::read(&mut &bytes[..]).ok());
        let (server, connect_token) = token
            .and_then(|token| Some((token.server_addresses[0]?, token)))
            .ok_or_else(|| Refusal::malformed("the ticket does not decode"))?;
        let unreachable = |error: &dyn std::error::Error| {
            Refusal::Unreachable(format!("{server} over UDP: {error}"))
        };
        let local = if server.is_ipv4() {
            (Ipv4Addr::UNSPECIFIED, 0).into()
        } else {
            (Ipv6Addr::UNSPECIFIED, 0).into()
        };
        let socket =
            UdpSocket::bind(local).and_then(|socket| socket.connect(server).map(|()| socket));
        Ok(Self {
            wire: Wire {
                socket: socket.map_err(|error| unreachable(&error))?,
                up: Conditioner::new(conditions, seed),
                down: Conditioner::new(conditions, !seed),
            },
            netcode: NetcodeClient::new(now, ClientAuthentication::Secure { connect_token })
                .map_err(|error| unreachable(&error))?,
            link: Link::new(Side::Client, now),
            received_bytes: 0,
        })
    }
}

impl Carrier for Dialer {
    fn send(&mut self, item: Item) -> Result<(), Refusal> {
        self.link.send(item)
    }

    fn take_received_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.received_bytes)
    }

    #[cfg(feature = "server")]
    fn socket(&mut self) -> &mut dyn mio::event::Source {
        &mut self.wire.socket
    }

    #[cfg(feature = "server")]
    fn next_arrival(&self) -> Option<Duration> {
        self.wire.up.next_arrival().into_iter().chain(self.wire.down.next_arrival()).min()
    }

    fn receive(
        &mut self,
        now: Duration,
        read_socket: bool,
        deliver: &mut dyn FnMut(Item),
    ) -> Result<bool, Refusal> {
        self.netcode.update(now.saturating_sub(self.netcode.current_time()));
        let mut heard = false;
        let mut open = |datagram: &mut [u8]| {
            self.received_bytes += datagram.len() as u64;
            if guard::is_sound_datagram(datagram)
                && let Some(payload) = guard::contain(|| self.netcode.process_packet(datagram))?
            {
                heard = true;
                self.link.receive(now, payload, &mut *deliver)?;
            }
            Ok::<_, Refusal>(())
        };
        let mut buffer = [0; NETCODE_MAX_PACKET_BYTES];
        for _ in 0..if read_socket { DATAGRAMS_A_CALL } else { 0 } {
            match self.wire.socket.recv(&mut buffer) {
                Ok(len) if self.wire.down.is_perfect() => open(&mut buffer[..len])?,
                Ok(len) => self.wire.down.push(now, &buffer[..len]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // A refusal of an earlier send. Anyone can forge one, so only silence ends a link.
                Err(_) => {}
            }
        }
        while let Some(mut datagram) = self.wire.down.pop(now) {
            open(&mut datagram)?;
        }
        if self.netcode.is_disconnected() { Err(Refusal::LinkDropped) } else { Ok(heard) }
    }

    fn flush(&mut self, now: Duration) -> Result<(), Refusal> {
        if !self.netcode.is_connected() {
            if let Some((datagram, _)) = self.netcode.generate_ping() {
                self.wire.send(now, datagram);
            }
        } else if self.link.is_due(now) {
            self.link.flush(now, |payload| {
                if let Ok((_, datagram)) = self.netcode.generate_payload_packet(payload) {
                    self.wire.send(now, datagram);
                }
            })?;
        }
        while let Some(datagram) = self.wire.up.pop(now) {
            self.wire.socket.send(&datagram).ok();
        }
        Ok(())
    }

    fn hang_up(&mut self, now: Duration) {
        let last = |payload: &[u8]| {
            if let Ok((_, datagram)) = self.netcode.generate_payload_packet(payload) {
                self.wire.socket.send(datagram).ok();
            }
        };
        self.link.flush(now, last).ok();
        if self.netcode.is_connected()
            && let Ok((_, datagram)) = self.netcode.disconnect()
        {
            for _ in 0..3 {
                self.wire.socket.send(datagram).ok();
            }
        }
    }
}
