//! Links: renet's channels over encrypted netcode on UDP, WebSockets, and a conditioner that spoils them on
//! purpose. This module moves items and knows nothing of rooms.

mod conditioner;
pub(crate) mod dialer;
mod guard;
pub(crate) mod link;
#[cfg(feature = "server")]
pub(crate) mod listener;
#[cfg(feature = "server")]
mod peers;
mod pinger;
#[cfg(feature = "server")]
mod shards;
#[cfg(feature = "server")]
mod socket;
#[cfg(feature = "server")]
mod sockets;
#[cfg(feature = "server")]
pub(crate) mod tickets;
pub(crate) mod web;
pub(crate) mod web_dialer;

pub(crate) use conditioner::Conditioner;
pub use conditioner::LinkConditions;

use std::time::Duration;

use crate::protocol::{Refusal, message::Item};

/// A client's end of a link, of either kind. An error ends it.
pub(crate) trait Carrier: Send + Sync {
    /// Delivers what has arrived. Returns whether the server was heard at all.
    fn receive(
        &mut self,
        now: Duration,
        read_socket: bool,
        deliver: &mut dyn FnMut(Item),
    ) -> Result<bool, Refusal>;
    fn send(&mut self, item: Item) -> Result<(), Refusal>;
    fn flush(&mut self, now: Duration) -> Result<(), Refusal>;
    /// Tells the server that the player has left, without waiting to hear that it knows.
    fn hang_up(&mut self, now: Duration);
    /// What has come over the wire since the last call.
    fn take_received_bytes(&mut self) -> u64;
    #[cfg(feature = "server")]
    fn socket(&mut self) -> &mut dyn mio::event::Source;
    /// When something that the conditioner holds is next due.
    #[cfg(feature = "server")]
    fn next_arrival(&self) -> Option<Duration>;
}
