//! One client in the harness, with both ends of its link and the two directions between them.

use std::time::Duration;

use crate::{
    bots::{Mind, Tally},
    client::Client,
    host::directory::RoomId,
    net::{
        Conditioner, LinkConditions,
        link::{Link, Side},
    },
    protocol::{LinkId, Refusal, SeatId, limits, message::Item},
};

/// One connection. The server's end outlives the client's, as it does on a network.
pub(super) struct Wire {
    pub id: LinkId,
    client_end: Option<Link>,
    server_end: Link,
    up: Conditioner,
    down: Conditioner,
    /// Set by the first payload, which redeems the ticket.
    pub seat: Option<(RoomId, SeatId)>,
    heard: Duration,
    pub is_closed: bool,
}

impl Wire {
    pub fn new(id: LinkId, conditions: LinkConditions, seed: u64, now: Duration) -> Self {
        Self {
            id,
            client_end: Some(Link::new(Side::Client, now)),
            server_end: Link::new(Side::Server, now),
            up: Conditioner::new(conditions, seed),
            down: Conditioner::new(conditions, !seed),
            seat: None,
            heard: now,
            is_closed: false,
        }
    }

    pub fn set_conditions(&mut self, conditions: LinkConditions) {
        (self.up.conditions, self.down.conditions) = (conditions, conditions);
    }

    /// The server's end is gone. What it had sent is still on its way.
    pub fn kill(&mut self) {
        (self.is_closed, self.server_end) = (true, Link::new(Side::Server, self.heard));
    }

    pub fn is_forgotten(&self, now: Duration) -> bool {
        self.client_end.is_none()
            && (self.is_closed || (self.seat.is_none() && now - self.heard > limits::TICKET_LIFE))
    }

    /// What the server's end has received, or None if it has heard nothing and has nothing to say.
    pub fn arrivals(&mut self, now: Duration) -> Option<Vec<Item>> {
        let mut items: Option<Vec<Item>> = None;
        while let Some(payload) = self.up.pop(now) {
            self.heard = now;
            let items = items.get_or_insert_default();
            if let Err(fault) = self.server_end.receive(now, &payload, |item| items.push(item)) {
                items.push(Item::Close(fault));
            }
        }
        if self.seat.is_some() && now - self.heard >= limits::LINK_TIMEOUT {
            items = Some(vec![Item::Close(Refusal::LinkDropped)]);
        }
        items.filter(|_| !self.is_closed)
    }

    /// Sends to the client. An error is the reason that the link must close.
    pub fn send(&mut self, item: Item) -> Result<(), Refusal> {
        if self.is_closed {
            return Ok(());
        }
        self.is_closed = matches!(item, Item::Close(_));
        self.server_end.send(item)
    }

    pub fn flush(&mut self, now: Duration) {
        let has_more_to_say =
            if self.is_closed { !self.server_end.is_drained() } else { self.seat.is_some() };
        if has_more_to_say && self.server_end.is_due(now) {
            self.is_closed |=
                self.server_end.flush(now, |payload| self.down.push(now, payload)).is_err();
        }
    }
}

pub(super) struct Peer {
    pub client: Client,
    pub mind: Option<Mind>,
    pub conditions: LinkConditions,
    /// The last is the one in use.
    pub wires: Vec<Wire>,
    pub transcript: Option<Vec<(Duration, Vec<u8>)>>,
}

impl Peer {
    pub fn abandon_link(&mut self) {
        self.wires.iter_mut().for_each(|wire| wire.client_end = None);
    }

    pub fn receive(&mut self, now: Duration) {
        let Some(Wire { client_end: Some(link), down, .. }) = self.wires.last_mut() else { return };
        while let Some(payload) = down.pop(now) {
            self.client.traffic.wire_bytes += payload.len() as u64;
            self.transcript
                .iter_mut()
                .for_each(|transcript| transcript.push((now, payload.clone())));
            match link.receive(now, &payload, |item| self.client.handle_item(now, item)) {
                Ok(()) => self.client.handle_heartbeat(now),
                Err(fault) => self.client.handle_item(now, Item::Close(fault)),
            }
        }
    }

    pub fn send(&mut self, now: Duration, tally: &mut Tally) {
        match &mut self.mind {
            Some(mind) => mind.play(&mut self.client, now, tally),
            None => _ = self.client.advance(now),
        }
        let Some(Wire { client_end: Some(link), up, .. }) = self.wires.last_mut() else { return };
        let mut sent = self.client.poll_items().try_for_each(|item| link.send(item));
        if link.is_due(now) {
            sent = sent.and_then(|()| link.flush(now, |payload| up.push(now, payload)));
        }
        if let Err(fault) = sent {
            self.client.handle_item(now, Item::Close(fault));
        }
    }

    #[cfg(test)]
    pub fn send_raw(&mut self, item: Item) {
        self.wires
            .last_mut()
            .and_then(|wire| wire.client_end.as_mut())
            .unwrap()
            .send(item)
            .unwrap();
    }
}
