//! A game's client. [`Client`] is the core, which does no I/O; [`Connection`] runs one over the
//! network; [`ClientPlugin`] mirrors its view into a Bevy world.

mod actions;
mod clock;
mod connection;
mod core;
mod events;
mod join;
mod joining;
mod listings;
mod mirror;
#[cfg(feature = "server")]
mod monkey;
mod playback;
mod plugin;
mod prediction;
mod pulses;
mod receipts;
mod requests;
mod seen;
mod session;
mod smoothing;
mod standing;
mod surroundings;
mod view_clock;
mod writes;

pub use self::core::{Client, Traffic};
#[cfg(feature = "server")]
pub(crate) use connection::call;
pub use connection::{Connection, Transport};
pub use events::{Answer, Ask, CallId, ClientEvent, Letter, Question};
pub use join::Join;
pub use listings::{list_rooms, read_leaderboard};
pub use mirror::Mirror;
pub use playback::Playback;
pub use plugin::ClientPlugin;
pub use prediction::Accuracy;
pub use seen::Seen;
pub use smoothing::Smoothing;
pub use standing::Status;
