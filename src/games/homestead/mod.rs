//! A lasting world. Coins appear in a field; players walk to them, pick them up and give them to each other.
//! A purse is its player's character, so it goes with them from world to world.

mod rules;
mod settler;

use crate::prelude::*;

/// The field reaches this far from its middle.
pub const HALF_SIDE: f32 = 12.0;
/// How near a player must be to a coin to pick it up.
pub const REACH: f32 = 1.5;

/// A coin on the ground, by its number. A world never mints one twice.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Replicated)]
pub struct Coin(pub u64);

/// On a player, who alone sees it. The totals only ever rise, so a client can check what it is shown.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purse {
    /// What there is to spend.
    pub coins: u64,
    /// Ever picked up.
    pub picked: u64,
    /// Ever had from others.
    pub received: u64,
    /// Ever given to others.
    pub given: u64,
}

/// A world's own books.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mint {
    /// Coins ever made.
    pub made: u64,
}

/// A direction to walk in, each part -127 to 127.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Walk(pub [i8; 2]);

/// Picks up a coin within [`REACH`]. The reply is that coin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PickUp(pub NetId);

impl Call for PickUp {
    type Reply = Coin;
}

/// Gives coins to another player in the room.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Give {
    /// To whom.
    pub seat: SeatId,
    /// How many.
    pub coins: u64,
}

impl Call for Give {
    type Reply = ();
}

/// The game, with the script `settler`.
pub fn game() -> Game {
    let settings = |settings: &mut Settings| {
        settings.persistent = true;
        settings.client_rooms = Some(true);
        settings.space = Space::TwoD;
    };
    Game::new("homestead", protocol, rules::rules)
        .settings(settings)
        .bot("settler", settler::Settler::default())
}

/// What server and clients share.
pub fn protocol(protocol: &mut Protocol) {
    protocol.component::<Coin>().private::<Purse>(Audience::Owner).resource::<Mint>();
    protocol.input::<Walk>().call_to_room::<PickUp>().call_to_room::<Give>();
}
