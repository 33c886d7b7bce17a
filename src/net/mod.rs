//! Links: renet's channels over encrypted netcode on UDP, and a conditioner that spoils them on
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
pub(crate) mod tickets;

pub(crate) use conditioner::Conditioner;
pub use conditioner::LinkConditions;
