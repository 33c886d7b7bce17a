//! A room's wait for its players, who say when they are ready.
//!
//! ```
//! use heronry::{kit::lobby::{self, Lobby, LobbyStarted}, prelude::*};
//!
//! let game = Game::new("darts", lobby::protocol, |app| {
//!     app.add_plugins(Lobby::default()).add_observer(|_: On<LobbyStarted>| println!("game on"));
//! });
//! # heronry::testing::Harness::new(&game, 1).unwrap();
//! ```

#[cfg(feature = "server")]
pub(super) mod rules;

use crate::prelude::*;

/// A room's lobby: a plugin, and then a resource that clients get and systems may change. Its members are the roster.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lobby {
    /// The fewest people who can start it by all being ready. 2 by default.
    pub min_players: u32,
    /// Whether it is listed, and open to those who ask for any room. It begins false in a room that is not public.
    pub is_public: bool,
    /// Whether newcomers may join once it has started. By default they may not.
    pub drop_in: bool,
    /// Set it to start at once, and clear it to gather again.
    pub has_started: bool,
}

impl Default for Lobby {
    fn default() -> Self {
        Self { min_players: 2, is_public: true, drop_in: false, has_started: false }
    }
}

/// On each person. It is cleared when the lobby starts.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ready(pub bool);

/// The lobby is full, or all are ready, or the game has started it.
#[derive(Event, Clone, Copy, Debug)]
pub struct LobbyStarted;

#[derive(Serialize, Deserialize)]
struct SetReady(bool);

/// Declares the lobby.
pub fn protocol(protocol: &mut Protocol) {
    protocol.resource::<Lobby>().component::<Ready>().message_to_room::<SetReady>();
}

/// The lobby, in a game that declares it.
impl Client {
    /// Says whether this player is ready.
    pub fn set_ready(&mut self, is_ready: bool) -> Result<(), Refusal> {
        self.send(Address::Server, &SetReady(is_ready))
    }
}
