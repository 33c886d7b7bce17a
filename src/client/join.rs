//! What a client asks for when it joins.

use std::sync::Arc;

use serde::Serialize;

use crate::protocol::{
    Protocol, WiringError,
    join::{CODE_MARK, JoinRequest, PartyRequest},
    registry::Registry,
};

/// A request for a seat. Without a room's name it takes any room that has a free seat and the same
/// options, or makes one. It is cheap to clone.
///
/// ```
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// let join = Join::new("tag", protocol)?.room("garden").name("Ada");
/// # Ok::<(), heronry::protocol::WiringError>(())
/// ```
#[derive(Clone)]
pub struct Join {
    pub(crate) registry: Arc<Registry>,
    pub(crate) request: JoinRequest,
}

impl Join {
    /// For the game of that name, whose server was given the same `protocol`.
    pub fn new(
        game: impl Into<String>,
        protocol: impl FnOnce(&mut Protocol),
    ) -> Result<Self, WiringError> {
        Ok(Self::with_registry(game.into(), Registry::build(protocol)?.into()))
    }

    pub(crate) fn with_registry(game: String, registry: Arc<Registry>) -> Self {
        let fingerprint = registry.fingerprint.clone();
        Self {
            registry,
            request: JoinRequest {
                game,
                fingerprint,
                room: None,
                options: None,
                name: None,
                watch: false,
                identity: None,
                resume: None,
                account: None,
                link: false,
                private: false,
                queue: None,
                party: None,
                cancel: false,
                websocket: false,
            },
        }
    }

    /// Joins this room, making it if need be. Those who ask for any room are not put in it.
    pub fn room(mut self, room: impl Into<String>) -> Self {
        self.request.room = Some(room.into());
        self
    }

    /// Watches the named room and takes no seat, if the game's `watchers` setting allows that.
    pub fn watch(mut self, room: impl Into<String>) -> Self {
        self.request.watch = true;
        self.room(room)
    }

    /// Makes a room that only its code leads to. [`Client::code`](super::Client::code) then gives that.
    pub fn private(mut self) -> Self {
        self.request.private = true;
        self
    }

    /// Joins the room with this code, in either case and with or without dashes.
    pub fn code(self, code: &str) -> Self {
        self.room(format!("{CODE_MARK}{code}"))
    }

    /// Waits in this queue for a match. An empty name is the game's first queue.
    pub fn queue(mut self, queue: impl Into<String>) -> Self {
        self.request.queue = Some(queue.into());
        self
    }

    /// Queues together with those who give the same `key`, once there are `size` of them. Anyone who knows the key
    /// can take a place, so make it at random.
    pub fn party(mut self, key: impl Into<String>, size: u32) -> Self {
        self.request.party = Some(PartyRequest { key: key.into(), size });
        self
    }

    /// Joins as an account, with a JWT from one of the server's issuers.
    pub fn account(mut self, token: impl Into<String>) -> Self {
        self.request.account = Some(token.into());
        self
    }

    /// Gives the [`account`](Self::account) all that the guest with this identity has, and ends that guest.
    pub fn link(mut self, identity: impl Into<String>) -> Self {
        self.request.link = true;
        self.identity(identity)
    }

    /// The name that others see.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.request.name = Some(name.into());
        self
    }

    /// The room's options: the game's type, or JSON with some of its fields.
    pub fn options(mut self, options: impl Serialize) -> Self {
        // The server refuses a string for options, and repeats it in its answer.
        self.request.options =
            Some(serde_json::to_value(options).unwrap_or_else(|error| error.to_string().into()));
        self
    }

    /// Joins as the same guest as before, with a saved [`Client::identity`](super::Client::identity).
    pub fn identity(mut self, token: impl Into<String>) -> Self {
        self.request.identity = Some(token.into());
        self
    }

    /// Takes a seat back with a saved [`Client::resume_token`](super::Client::resume_token).
    pub fn resume(mut self, token: impl Into<String>) -> Self {
        self.request.resume = Some(token.into());
        self
    }
}
