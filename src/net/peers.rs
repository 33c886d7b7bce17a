//! Every UDP connection of a server, without the socket: datagrams in, datagrams out.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bevy_platform::collections::HashMap;
use renetcode2::ServerResult;

use super::{
    guard,
    link::{Link, Side},
    listener::{Gate, Port},
    shards::Shards,
    socket::Outgoing,
    tickets::{self, Tickets},
};
use crate::protocol::{LinkId, Refusal, bucket::Bucket, limits, message::Item};

/// How long a closing link has to deliver its reason.
pub(super) const LINGER: Duration = Duration::from_secs(2);

/// What one client may still send.
#[derive(Default)]
pub(super) struct Allowance {
    datagrams: Bucket,
    bytes: Bucket,
}

impl Allowance {
    pub fn spend(&mut self, now: Duration, datagrams: u8, bytes: usize) -> Result<(), Refusal> {
        let seconds = now.as_secs_f64();
        let has_enough = self.datagrams.take(limits::CLIENT_DATAGRAMS, seconds, datagrams.into())
            && self.bytes.take(limits::CLIENT_BYTES, seconds, bytes as f64);
        has_enough.then_some(()).ok_or(Refusal::Flooding)
    }
}

enum State {
    /// Nothing but the handshake is sent until the client's first payload shows that it is over.
    Opening,
    Open(Port),
    /// Stays until the reason is acknowledged, or until the deadline.
    Closing {
        until: Duration,
    },
}

struct Peer {
    address: SocketAddr,
    shard: usize,
    /// Its index in the shard, once the handshake is done.
    slot: Option<usize>,
    state: State,
    link: Link,
    heard: Duration,
    allowance: Allowance,
}

pub(super) struct Peers {
    tickets: Arc<Tickets>,
    gate: Arc<dyn Gate>,
    shards: Shards,
    by_link: HashMap<LinkId, Box<Peer>>,
    by_address: HashMap<SocketAddr, LinkId>,
    pub outgoing: Outgoing,
    /// When anything but a ping last came or went.
    pub stirred: Duration,
}

impl Peers {
    pub fn new(tickets: Arc<Tickets>, gate: Arc<dyn Gate>) -> Self {
        let (shards, by_link, by_address, outgoing) = Default::default();
        Self { tickets, gate, shards, by_link, by_address, outgoing, stirred: Duration::ZERO }
    }

    pub fn is_empty(&self) -> bool {
        self.by_link.is_empty()
    }

    pub fn receive(&mut self, now: Duration, from: SocketAddr, datagram: &mut [u8]) {
        let known = self.by_address.get(&from).copied();
        let outcome = match known {
            _ if !guard::is_sound_datagram(datagram) => Err("malformed"),
            Some(id) => self.receive_known(now, id, datagram),
            None => self.receive_request(now, from, datagram),
        };
        if let Err(why) = outcome {
            self.gate.ignored_datagram(why);
        }
    }

    fn receive_request(
        &mut self,
        now: Duration,
        address: SocketAddr,
        datagram: &mut [u8],
    ) -> Result<(), &'static str> {
        let (nonce, id) = self.tickets.find(datagram).ok_or("no_ticket")?;
        let shard = self.shards.with_room(&self.tickets, now);
        let netcode = self.shards.netcode(shard);
        match guard::contain(move || netcode.process_packet(0, address, datagram)) {
            Ok(ServerResult::ConnectionAccepted { client_id, payload, .. })
                if client_id == id.0 =>
            {
                self.outgoing.push(address, payload)
            }
            _ => return Err("no_ticket"),
        }
        self.tickets.spend(&nonce);
        self.stirred = now;
        self.shards.add_peer(shard, now);
        let (link, allowance) = (Link::new(Side::Server, now), Allowance::default());
        self.by_link.insert(
            id,
            Peer { address, shard, slot: None, state: State::Opening, link, heard: now, allowance }
                .into(),
        );
        self.by_address.insert(address, id);
        Ok(())
    }

    /// Only a datagram that decrypts can harm its connection, since anyone can forge an address.
    fn receive_known(
        &mut self,
        now: Duration,
        id: LinkId,
        datagram: &mut [u8],
    ) -> Result<(), &'static str> {
        let peer = self.by_link.get_mut(&id).ok_or("no_ticket")?;
        let (netcode, address, len) =
            (self.shards.netcode(peer.shard), peer.address, datagram.len());
        match guard::contain(move || netcode.process_packet(0, address, datagram))
            .map_err(|_| "malformed")?
        {
            ServerResult::Payload { payload, .. } => {
                let is_ping = payload.is_empty();
                match peer.take_payload(now, id, payload, len, &*self.gate) {
                    Err(fault) => self.close(now, id, fault),
                    Ok(()) if is_ping => self.flush(now, id),
                    Ok(()) => self.stirred = now,
                }
            }
            ServerResult::ConnectionAccepted { client_id, payload, .. } if client_id == id.0 => {
                self.outgoing.push(address, payload)
            }
            ServerResult::ClientConnected { client_id, user_data, payload, .. } => {
                if client_id != id.0 || *user_data != tickets::user_data(id) {
                    self.shards.netcode(peer.shard).disconnect(client_id);
                    self.remove(id);
                    return Err("no_ticket");
                }
                self.outgoing.push(address, payload);
                let slots = self.shards.netcode(peer.shard).clients_id_with_slots();
                peer.slot =
                    slots.into_iter().find(|(_, client)| *client == id.0).map(|(slot, _)| slot);
                peer.heard = now;
            }
            ServerResult::ClientDisconnected { .. } => self.end(id, Refusal::Left),
            ServerResult::None => {}
            _ => return Err("undecryptable"),
        }
        Ok(())
    }

    /// Queues an item. With `is_last`, no more is coming for this link just now, so it is sent.
    pub fn send(&mut self, now: Duration, id: LinkId, item: Item, is_last: bool) {
        let Some(peer) =
            self.by_link.get_mut(&id).filter(|peer| matches!(peer.state, State::Open(_)))
        else {
            return;
        };
        self.stirred = now;
        let sent = match item {
            Item::Close(why) => {
                peer.flush(now, id, &mut self.shards, &mut self.outgoing).and(Err(why))
            }
            // A reliable item waits for the frame that follows it in the tick, to share a datagram.
            Item::Reliable(_) => peer.link.send(item),
            Item::Unreliable(_) if is_last => peer
                .link
                .send(item)
                .and_then(|()| peer.flush(now, id, &mut self.shards, &mut self.outgoing)),
            Item::Unreliable(_) => peer.link.send(item),
        };
        if let Err(why) = sent {
            self.close(now, id, why);
        }
    }

    /// Sends whatever the link has waiting.
    pub fn flush(&mut self, now: Duration, id: LinkId) {
        let Some(peer) = self.by_link.get_mut(&id).filter(|peer| peer.link.is_due(now)) else {
            return;
        };
        if let Err(fault) = peer.flush(now, id, &mut self.shards, &mut self.outgoing) {
            self.end(id, fault);
        }
    }

    /// Resends and timeouts, for the links that no room is sending to.
    pub fn maintain(&mut self, now: Duration) {
        self.shards.advance(now);
        let (mut due, mut over) = (Vec::new(), Vec::new());
        for (id, peer) in &self.by_link {
            match peer.state {
                _ if now - peer.heard >= limits::LINK_TIMEOUT => over.push(*id),
                State::Closing { until } if now >= until || peer.link.is_drained() => {
                    over.push(*id)
                }
                // The one packet that accepts a client can be lost; a ping stands in for it.
                State::Opening => {
                    let ping = peer.slot.map(|slot| {
                        self.shards.netcode(peer.shard).generate_client_ping(slot, id.0)
                    });
                    if let Some(ServerResult::PacketToSend { payload, .. }) = ping {
                        self.outgoing.push(peer.address, payload);
                    }
                }
                _ if peer.link.is_due(now) => due.push(*id),
                _ => {}
            }
        }
        due.into_iter().for_each(|id| self.flush(now, id));
        over.into_iter().for_each(|id| self.end(id, Refusal::LinkDropped));
    }

    /// Tells the room and the client why the link is ending, and lingers.
    fn close(&mut self, now: Duration, id: LinkId, why: Refusal) {
        let Some(peer) = self.by_link.get_mut(&id) else { return };
        match std::mem::replace(&mut peer.state, State::Closing { until: now + LINGER }) {
            State::Closing { .. } => return self.remove(id),
            State::Open(mut port) => port(Item::Close(why.clone())),
            State::Opening => {}
        }
        self.gate.closed(peer.address, &why);
        if peer
            .link
            .send(Item::Close(why))
            .and_then(|()| peer.flush(now, id, &mut self.shards, &mut self.outgoing))
            .is_err()
        {
            self.remove(id);
        }
    }

    /// Ends a link that nothing more can be said over.
    fn end(&mut self, id: LinkId, why: Refusal) {
        if let Some(Peer { state: State::Open(port), address, .. }) =
            self.by_link.get_mut(&id).map(AsMut::as_mut)
        {
            self.gate.closed(*address, &why);
            port(Item::Close(why));
        }
        self.remove(id);
    }

    fn remove(&mut self, id: LinkId) {
        let Some(peer) = self.by_link.remove(&id) else { return };
        self.by_address.remove(&peer.address);
        self.shards.remove_peer(peer.shard);
        if let ServerResult::ClientDisconnected { payload: Some(payload), .. } =
            self.shards.netcode(peer.shard).disconnect(id.0)
        {
            self.outgoing.push(peer.address, payload);
        }
    }
}

impl Peer {
    /// An error closes the link.
    fn take_payload(
        &mut self,
        now: Duration,
        id: LinkId,
        payload: &[u8],
        len: usize,
        gate: &dyn Gate,
    ) -> Result<(), Refusal> {
        self.heard = now;
        if self.allowance.spend(now, 1, len).is_err() {
            // One that floods on while closing is only ignored, so that the reason still gets out.
            return if matches!(self.state, State::Closing { .. }) {
                Ok(())
            } else {
                Err(Refusal::Flooding)
            };
        }
        if matches!(self.state, State::Opening) {
            self.state = State::Open(gate.open(id)?);
        }
        let State::Open(port) = &mut self.state else {
            // It may still acknowledge the reason. Whatever else it sends no longer matters.
            return self.link.receive(now, payload, |_| {}).or(Ok(()));
        };
        let mut outcome = Ok(());
        self.link.receive(now, payload, |item| match item {
            Item::Close(why) => outcome = Err(why),
            item => port(item),
        })?;
        outcome
    }

    fn flush(
        &mut self,
        now: Duration,
        id: LinkId,
        shards: &mut Shards,
        outgoing: &mut Outgoing,
    ) -> Result<(), Refusal> {
        let Some(slot) = self.slot else { return Ok(()) };
        let netcode = shards.netcode(self.shard);
        self.link.flush(now, |payload| {
            if let Ok((_, address, datagram)) = netcode.generate_payload_packet(slot, id.0, payload)
            {
                outgoing.push(address, datagram);
            }
        })
    }
}

#[cfg(test)]
mod tests;
