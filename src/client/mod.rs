//! A game's client. [`Client`] is the core, which does no I/O; [`Connection`] runs one over the
//! network; [`ClientPlugin`] mirrors its view into a Bevy world.

mod actions;
mod clock;
mod connection;
mod core;
mod events;
mod join;
mod mirror;
mod plugin;
mod receipts;
mod requests;
mod seen;
mod session;
mod standing;
mod writes;

pub use self::core::{Client, Traffic};
pub use connection::Connection;
#[cfg(feature = "server")]
pub(crate) use connection::call;
pub use events::{Answer, Ask, CallId, ClientEvent, Letter, Question};
pub use join::Join;
pub use mirror::Mirror;
pub use plugin::ClientPlugin;
pub use seen::Seen;
pub use standing::Status;
