//! Players that the room runs itself, from the game's bot scripts.
//!
//! An NPC is an ordinary client inside the room: it takes a seat, sees a player's view and passes a
//! player's checks. `Player::is_ai` marks it, and it does not keep its room open.
//!
//! ```
//! use heronry::{kit::npc::{Fill, NpcCommands, Npcs}, prelude::*};
//!
//! fn rules(app: &mut App) {
//!     app.add_plugins(Npcs)
//!         .insert_resource(Fill::new("idle", 4))
//!         .add_systems(Startup, |mut commands: Commands| commands.spawn_npc("idle", "Shopkeeper"));
//! }
//!
//! let game = Game::new("town", |_| {}, rules).bot("idle", |_: &mut Bot| {});
//! # heronry::testing::Harness::new(&game, 1).unwrap();
//! ```

#[cfg(feature = "server")]
mod fill;
#[cfg(feature = "server")]
mod players;

#[cfg(feature = "server")]
pub use self::{
    fill::{Fill, Fitness, Takeover},
    players::{NpcCommands, Npcs},
};
use crate::prelude::*;

/// Asks a joining player whether they will take over a bot's body. A game with `Takeover::WithConsent`
/// declares it with `protocol.call_to_client`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferBody {
    /// The bot's name.
    pub name: String,
}

impl Call for OfferBody {
    type Reply = bool;
}
