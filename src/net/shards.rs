//! Many small netcode servers in place of one. An instance scans its clients for every datagram,
//! holds at most 1,024, and remembers only 2,048 tokens.

use std::{collections::VecDeque, time::Duration};

use renetcode2::{NetcodeServer, ServerAuthentication, ServerConfig, ServerSocketConfig};

use super::tickets::{PROTOCOL_ID, Tickets};
use crate::protocol::limits;

const PEERS_A_SHARD: usize = 32;
const TOKENS_A_SHARD: usize = 1_024;

struct Shard {
    netcode: NetcodeServer,
    peers: usize,
    /// When each token that it remembers can be forgotten.
    tokens: VecDeque<Duration>,
}

#[derive(Default)]
pub(super) struct Shards(Vec<Shard>);

impl Shards {
    pub fn netcode(&mut self, shard: usize) -> &mut NetcodeServer {
        &mut self.0[shard].netcode
    }

    pub fn advance(&mut self, now: Duration) {
        self.0.iter_mut().for_each(|shard| shard.advance(now));
    }

    /// A shard that can take one more peer.
    pub fn with_room(&mut self, tickets: &Tickets, now: Duration) -> usize {
        let open = self
            .0
            .iter()
            .position(|shard| shard.peers < PEERS_A_SHARD && shard.tokens.len() < TOKENS_A_SHARD);
        let index = open.unwrap_or_else(|| {
            let netcode = NetcodeServer::new(ServerConfig {
                current_time: now,
                // Netcode uses this to refuse tokens older than the instance. Ours may well be,
                // and `Tickets` already refuses those of an earlier process.
                max_token_lifetime: 0,
                max_clients: PEERS_A_SHARD,
                protocol_id: PROTOCOL_ID,
                sockets: vec![ServerSocketConfig::new(tickets.public.clone())],
                authentication: ServerAuthentication::Secure { private_key: tickets.key },
            });
            self.0.push(Shard { netcode, peers: 0, tokens: VecDeque::new() });
            self.0.len() - 1
        });
        self.0[index].advance(now);
        index
    }

    pub fn add_peer(&mut self, shard: usize, now: Duration) {
        self.0[shard].peers += 1;
        self.0[shard].tokens.push_back(now + 2 * limits::TICKET_LIFE);
    }

    pub fn remove_peer(&mut self, shard: usize) {
        self.0[shard].peers -= 1;
    }
}

impl Shard {
    fn advance(&mut self, now: Duration) {
        self.netcode.update(now.saturating_sub(self.netcode.current_time()));
        while self.tokens.pop_front_if(|expires| *expires <= now).is_some() {}
    }
}
