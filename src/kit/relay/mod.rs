//! Rooms with no server code: named collections of JSON records, declared in the config file.
//!
//! Every relay has the same [`protocol`], so a client needs nothing but the game's name.
//!
//! ```
//! use heronry::{kit::relay::{self, Record}, prelude::*};
//!
//! let join = Join::new("whiteboard", relay::protocol)?.room("monday");
//!
//! fn draw(client: &mut Client) -> Result<NetId, Refusal> {
//!     client.spawn(&Record::new("strokes", &[[0, 0], [4, 2]])?)
//! }
//! # Ok::<(), heronry::protocol::WiringError>(())
//! ```

#[cfg(feature = "server")]
mod config;
#[cfg(feature = "server")]
mod rules;

use serde::de::DeserializeOwned;

#[cfg(feature = "server")]
pub(crate) use self::config::Relay;
use super::chat;
use crate::prelude::*;

/// One record of a collection. Spawn, write, claim and despawn it as any entity.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// It never changes.
    pub collection: String,
    /// Any JSON value. The room checks that it is one.
    pub json: String,
}

impl Record {
    /// A record that holds `value` as JSON.
    pub fn new(collection: impl Into<String>, value: &impl Serialize) -> Result<Self, Refusal> {
        let json =
            serde_json::to_string(value).map_err(|error| Refusal::BadRequest(error.to_string()))?;
        Ok(Self { collection: collection.into(), json })
    }

    /// What it holds, if that reads as a `T`.
    pub fn value<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.json).ok()
    }
}

/// Records, chat, [`Raw`] messages between clients, and a [`Raw`] input for a player host.
pub fn protocol(protocol: &mut Protocol) {
    protocol.creatable::<Record>().message_between_clients::<Raw>().input::<Raw>();
    chat::protocol(protocol);
}
