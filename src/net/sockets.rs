//! Every WebSocket of a server, under the same limits as its UDP links.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bevy_platform::collections::HashMap;
use bytes::Bytes;
use mio::{Interest, Registry, Token, event::Event};

use super::{
    link::Side,
    listener::{Gate, Port},
    peers::{Allowance, LINGER},
    web::{self, WebLink},
};
use crate::protocol::{LinkId, Refusal, limits, message::Item};

/// A link's token is its id plus this. The listener has those below.
const FIRST_TOKEN: usize = 2;
/// Well within the silence after which a client resumes.
const HEARTBEAT: Duration = Duration::from_millis(700);

/// One whose ticket has been taken.
pub(crate) struct Arrival {
    pub id: LinkId,
    pub address: SocketAddr,
    pub link: WebLink,
}

struct Peer {
    address: SocketAddr,
    link: WebLink,
    /// Once it is closing: until when it may take to read the reason.
    port: Result<Port, Duration>,
    heard: Duration,
    spoke: Duration,
    allowance: Allowance,
}

pub(super) struct Sockets {
    gate: Arc<dyn Gate>,
    by_link: HashMap<LinkId, Box<Peer>>,
    /// Those that have more to read, and will get no event for it.
    pub unfinished: Vec<LinkId>,
    /// When anything but a heartbeat last came or went.
    pub stirred: Duration,
}

impl Sockets {
    pub fn new(gate: Arc<dyn Gate>) -> Self {
        Self { gate, by_link: HashMap::new(), unfinished: Vec::new(), stirred: Duration::ZERO }
    }

    pub fn is_empty(&self) -> bool {
        self.by_link.is_empty()
    }

    pub fn has(&self, id: LinkId) -> bool {
        !self.is_empty() && self.by_link.contains_key(&id)
    }

    pub fn adopt(
        &mut self,
        now: Duration,
        Arrival { id, address, mut link }: Arrival,
        registry: &Registry,
    ) {
        // One that cannot be watched is dropped, and its client tries again.
        if registry
            .register(
                &mut link.tcp().stream,
                Token(id.0 as usize + FIRST_TOKEN),
                Interest::READABLE | Interest::WRITABLE,
            )
            .is_ok()
        {
            let opened = self.gate.open(id);
            let refusal = opened.as_ref().err().cloned();
            let port = Ok(opened.unwrap_or_else(|_| Box::new(drop)));
            self.by_link.insert(
                id,
                Peer {
                    address,
                    link,
                    port,
                    heard: now,
                    spoke: now,
                    allowance: Allowance::default(),
                }
                .into(),
            );
            self.stirred = now;
            self.unfinished.push(id);
            refusal.into_iter().for_each(|why| self.close(now, id, why));
        }
    }

    /// Returns whether the event was one of theirs.
    pub fn take_event(&mut self, now: Duration, event: &Event) -> bool {
        let Some(id) = event.token().0.checked_sub(FIRST_TOKEN).map(|id| LinkId(id as u64)) else {
            return false;
        };
        if event.is_writable() && self.by_link.get(&id).is_some_and(|peer| peer.link.is_congested) {
            self.flush(now, id);
        }
        if event.is_readable() || event.is_read_closed() {
            self.receive(now, id, event.is_read_closed());
        }
        true
    }

    pub fn read_on(&mut self, now: Duration) {
        std::mem::take(&mut self.unfinished).into_iter().for_each(|id| self.receive(now, id, true));
    }

    fn receive(&mut self, now: Duration, id: LinkId, is_ending: bool) {
        let Some(peer) = self.by_link.get_mut(&id) else { return };
        match peer.receive(now, is_ending) {
            Ok(has_news) => {
                self.stirred = if has_news { now } else { self.stirred };
                self.unfinished.extend(peer.link.is_unfinished().then_some(id));
            }
            Err(why) => self.close(now, id, why),
        }
    }

    /// With `is_last`, no more is coming for this link just now.
    pub fn send(&mut self, now: Duration, id: LinkId, item: Item, is_last: bool) {
        let Some(peer) = self.by_link.get_mut(&id).filter(|peer| peer.port.is_ok()) else { return };
        (self.stirred, peer.spoke) = (now, now);
        let sent = match item {
            Item::Close(why) => Err(why),
            item => peer.link.write(web::encode(item)).and_then(|()| {
                if is_last && !peer.link.is_congested { peer.link.flush() } else { Ok(()) }
            }),
        };
        sent.unwrap_or_else(|why| self.close(now, id, why));
    }

    fn flush(&mut self, now: Duration, id: LinkId) {
        if let Some(Err(why)) = self.by_link.get_mut(&id).map(|peer| peer.link.flush()) {
            self.close(now, id, why);
        }
    }

    pub fn maintain(&mut self, now: Duration) {
        let mut over = Vec::new();
        for (id, peer) in &mut self.by_link {
            let is_sound = match peer.port {
                Err(until) => now < until,
                Ok(_) if now >= peer.heard + limits::LINK_TIMEOUT => false,
                Ok(_) if now >= peer.spoke + HEARTBEAT => {
                    peer.spoke = now;
                    peer.link.write(Bytes::new()).and_then(|()| peer.link.flush()).is_ok()
                }
                Ok(_) => true,
            };
            over.extend((!is_sound).then_some(*id));
        }
        over.into_iter().for_each(|id| self.close(now, id, Refusal::LinkDropped));
    }

    /// Tells the room and the client why. Closing a socket that has unread data would throw away the reason, so it lingers.
    fn close(&mut self, now: Duration, id: LinkId, why: Refusal) {
        let Some(peer) = self.by_link.get_mut(&id) else { return };
        let Ok(mut port) = std::mem::replace(&mut peer.port, Err(now + LINGER)) else {
            return drop(self.by_link.remove(&id));
        };
        port(Item::Close(why.clone()));
        self.gate.closed(peer.address, &why);
        let is_gone = matches!(why, Refusal::LinkDropped | Refusal::Left);
        if peer.link.write(web::encode(Item::Close(why))).and_then(|()| peer.link.flush()).is_err()
            || is_gone
        {
            self.by_link.remove(&id);
        }
    }
}

impl Peer {
    /// Returns whether anything but a heartbeat came.
    fn receive(&mut self, now: Duration, is_ending: bool) -> Result<bool, Refusal> {
        self.link.begin_turn(is_ending);
        let mut has_news = false;
        loop {
            let message = self.link.read()?;
            // What is part of no whole message counts too.
            let bytes = std::mem::take(&mut self.link.tcp().received_bytes);
            self.allowance.spend(now, message.is_some().into(), bytes as usize)?;
            let Some(message) = message else { return Ok(has_news) };
            self.heard = now;
            match (web::decode(message, Side::Server)?, &mut self.port) {
                (Some(Item::Close(why)), _) => return Err(why),
                (Some(item), Ok(port)) => {
                    has_news = true;
                    port(item)
                }
                _ => {}
            }
        }
    }
}
