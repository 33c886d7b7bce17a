//! What a client asks for when it joins.

use std::sync::Arc;

use serde::Serialize;

use crate::protocol::{Protocol, WiringError, join::JoinRequest, registry::Registry};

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
