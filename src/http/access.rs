//! Who a request is from, and what they are trusted with.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::http::{HeaderMap, header};

use super::Sessions;
use crate::{
    host::{clock, quotas::Origin},
    protocol::Refusal,
    services::accounts::Accounts,
};

pub(super) const COOKIE: &str = "heronry-admin";
const FORWARDING_HEADERS: [&str; 3] = ["x-forwarded-for", "forwarded", "x-real-ip"];

pub(crate) struct Access {
    pub admin_token: String,
    pub sessions: Arc<Sessions>,
    pub behind_proxy: bool,
    /// Whether clients reach it by HTTPS.
    pub is_secure: bool,
    pub origins: Vec<String>,
    pub accounts: Accounts,
}

impl Access {
    pub(super) fn is_operator(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| self.is_token(given))
    }

    pub(super) fn is_token(&self, given: &[u8]) -> bool {
        // Hashes compare in constant time.
        blake3::hash(given) == blake3::hash(self.admin_token.as_bytes())
    }

    /// The dashboard's cookie, if it is good. It counts only from the server's own pages.
    pub(super) fn session<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let cookies = headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|all| all.split(';'));
        let mut ours =
            cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        ours.find(|session| self.sessions.has(session, clock()))
            .filter(|_| self.foreign_origin(headers).is_none())
    }

    /// The site of the page that a browser asks for, unless that is this server.
    pub(super) fn foreign_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let origin = headers.get(header::ORIGIN)?.to_str().unwrap_or_default();
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // Any site can point a name of its own at loopback, but it cannot get a certificate for this server.
        let is_ours =
            self.is_secure || crate::services::check_url(&format!("http://{host}")).is_ok();
        (!is_ours
            || origin.split_once("://").is_none_or(|(_, named)| !named.eq_ignore_ascii_case(host)))
        .then_some(origin)
    }

    pub(super) fn lists(&self, origin: &str) -> bool {
        self.origins.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(origin))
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
