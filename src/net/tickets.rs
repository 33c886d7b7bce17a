//! Netcode connect tokens and the paths of WebSockets, and the list that makes each one good for one connection.

use std::{collections::VecDeque, net::SocketAddr, time::Duration};

use base64::prelude::*;
use bevy_platform::collections::HashMap;
use parking_lot::Mutex;
use renetcode2::{ConnectToken, NETCODE_KEY_BYTES, NETCODE_USER_DATA_BYTES, Packet};

use crate::protocol::{LinkId, limits};

pub(super) const PROTOCOL_ID: u64 = u64::from_le_bytes(*b"heronry1");

/// A token's nonce is random and travels in the clear, so a request can be matched to its ticket,
/// or thrown away, before any decryption.
type Nonce = [u8; 24];

#[derive(Default)]
struct Unused {
    links: HashMap<Key, LinkId>,
    by_age: VecDeque<(Duration, Key)>,
}

/// A UDP ticket's nonce is no secret, so it must not open a WebSocket.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Udp(Nonce),
    Web(Nonce),
}

pub(crate) struct Tickets {
    /// Made for each run of the process, so no ticket outlives the list.
    pub(super) key: [u8; NETCODE_KEY_BYTES],
    /// The addresses that clients dial.
    pub(super) public: Vec<SocketAddr>,
    unused: Mutex<Unused>,
}

/// The challenge does not carry the client's id in a way that netcode checks, so we do.
pub(super) fn user_data(link: LinkId) -> [u8; NETCODE_USER_DATA_BYTES] {
    let mut data = [0; NETCODE_USER_DATA_BYTES];
    data[..8].copy_from_slice(&link.0.to_le_bytes());
    data
}

impl Tickets {
    pub(super) fn new(public: Vec<SocketAddr>) -> Self {
        Self { key: rand::random(), public, unused: Mutex::default() }
    }

    /// A ticket in Base64, for the public address of the client's own IP version if there is one.
    pub fn issue(&self, link: LinkId, is_ipv6: bool, now: Duration) -> String {
        let address =
            self.public.iter().find(|address| address.is_ipv6() == is_ipv6).or(self.public.first());
        // Netcode counts whole seconds, and its own timeout is off because we keep a stricter one.
        let (life, timeout) = (limits::TICKET_LIFE.as_secs() + 1, -1);
        let token = ConnectToken::generate(
            now,
            PROTOCOL_ID,
            life,
            link.0,
            timeout,
            0,
            address.into_iter().copied().collect(),
            Some(&user_data(link)),
            &self.key,
        )
        .expect("a listener has a public address");

        self.add(Key::Udp(token.xnonce), link, now);
        let mut bytes = Vec::new();
        token.write(&mut bytes).expect("memory takes any write");
        BASE64_STANDARD.encode(bytes)
    }

    /// The unused ticket that this datagram presents, if it is a connection request with one.
    pub(super) fn find(&self, datagram: &mut [u8]) -> Option<(Nonce, LinkId)> {
        let Ok((_, Packet::ConnectionRequest { xnonce, .. })) =
            Packet::decode(datagram, PROTOCOL_ID, None, None, true)
        else {
            return None;
        };
        Some((xnonce, *self.unused.lock().links.get(&Key::Udp(xnonce))?))
    }

    pub(super) fn spend(&self, nonce: &Nonce) {
        self.unused.lock().links.remove(&Key::Udp(*nonce));
    }

    fn add(&self, key: Key, link: LinkId, now: Duration) {
        let unused = &mut *self.unused.lock();
        while let Some((_, old)) = unused.by_age.pop_front_if(|(expires, _)| *expires <= now) {
            unused.links.remove(&old);
        }
        unused.links.insert(key, link);
        unused.by_age.push_back((now + limits::TICKET_LIFE, key));
    }

    pub fn issue_path(&self, link: LinkId, now: Duration) -> String {
        let secret = rand::random();
        self.add(Key::Web(secret), link, now);
        format!("/link/{}", BASE64_URL_SAFE_NO_PAD.encode(secret))
    }

    /// Uses up the last part of such a path.
    pub fn take_path(&self, secret: &str) -> Option<LinkId> {
        self.unused
            .lock()
            .links
            .remove(&Key::Web(BASE64_URL_SAFE_NO_PAD.decode(secret).ok()?.try_into().ok()?))
    }
}
