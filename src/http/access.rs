//! Who a request is from, and what they are trusted with.

use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, header};

use crate::{host::quotas::Origin, protocol::Refusal, services::accounts::Accounts};

const FORWARDING_HEADERS: [&str; 3] = ["x-forwarded-for", "forwarded", "x-real-ip"];

pub(crate) struct Access {
    pub admin_token: String,
    pub behind_proxy: bool,
    pub accounts: Accounts,
}

impl Access {
    pub(super) fn is_operator(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        // Hashes compare in constant time.
        given.is_some_and(|given| blake3::hash(given) == blake3::hash(self.admin_token.as_bytes()))
    }

    /// The client's address. A proxy appends the one it saw, so only the last can be believed.
    pub(super) fn address(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let forwarded =
            headers.get_all(FORWARDING_HEADERS[0]).iter().next_back().filter(|_| self.behind_proxy);
        let last = forwarded.and_then(|list| Some(list.to_str().ok()?.rsplit(',').next()?.trim()));
        let parse = |last: &str| {
            last.parse().or_else(|_| last.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        };
        last.and_then(parse).unwrap_or(peer.ip()).to_canonical()
    }

    pub(super) fn origin(&self, peer: SocketAddr, headers: &HeaderMap) -> Result<Origin, Refusal> {
        if headers.contains_key(header::AUTHORIZATION) {
            return if self.is_operator(headers) {
                Ok(Origin::Operator)
            } else {
                Err(Refusal::Unauthorized)
            };
        }
        let is_forwarded = FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name));
        let is_local = peer.ip().to_canonical().is_loopback() && !is_forwarded;
        Ok(if is_local { Origin::Local } else { Origin::of(self.address(peer, headers)) })
    }
}
