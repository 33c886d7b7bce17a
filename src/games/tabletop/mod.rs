//! A table in event mode, with a piece under each transfer policy, private cards, notes that players
//! write, and chat. Each player's body is a cursor that their client moves.

mod player;
mod rules;

use crate::{kit::chat, prelude::*};

/// The table reaches this far from its middle.
pub const HALF_SIDE: f32 = 5.0;
/// Cards that one player may draw.
pub const HAND_SIZE: usize = 5;
/// Characters on a note.
pub const NOTE_CHARS: usize = 140;

/// Something on the table. Its owner moves it with `write_pose`.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Replicated, OwnerMoved)]
pub enum Piece {
    /// It never changes hands.
    Board,
    /// Anyone takes it at any time.
    Die,
    /// The first to claim it keeps it until they let go.
    Pawn,
    /// It goes to a cursor that is nearer than its owner's, and rolls at 4 m/s at most.
    Ball,
    /// Its owner is asked.
    Coin,
    /// It goes only to a player with more cards than its owner.
    Crown,
}

/// A card in someone's hand. Everyone sees that it is there, and may ask for it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(Replicated, Transfer::Ask, Hold { time: Duration::from_secs(60), then: AfterHold::Remove })]
pub struct Card;

/// What a card shows, 0 to 51. Only its owner gets it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Face(pub u8);

/// A note that a player has put on the table.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[require(OwnerMoved, Transfer::Never, Hold { time: Duration::from_secs(300), then: AfterHold::Remove })]
pub struct Note(pub String);

/// Takes a card from the deck, and shuffles the hand so that nobody can tell its cards apart.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Draw;

impl Call for Draw {
    type Reply = Face;
}

/// Shows a card of one's own to everyone, and returns it to the deck.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Play(pub NetId);

impl Call for Play {
    type Reply = ();
}

/// Tells everyone of a [`Play`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Played {
    /// By whom.
    pub seat: SeatId,
    /// The card.
    pub face: Face,
}

/// The game, with the scripts `player` and `idle`.
pub fn game() -> Game {
    let settings = |settings: &mut Settings| {
        settings.mode = Mode::Event;
        settings.space = Space::TwoD;
        settings.seats = 8;
        settings.watchers = 16;
        settings.client_entities = 128;
        settings.client_entities_each = Some(16);
    };
    Game::new("tabletop", protocol, rules::rules)
        .settings(settings)
        .bot("player", player::play)
        .bot("idle", |_: &mut Bot| {})
}

/// What server and clients share.
pub fn protocol(protocol: &mut Protocol) {
    protocol.component::<Piece>().component::<Card>().private::<Face>(Audience::Owner);
    protocol.creatable::<Note>().size_limit::<Note>(4 * NOTE_CHARS + 4);
    protocol.call_to_room::<Draw>().call_to_room::<Play>().message_from_room::<Played>();
    chat::protocol(protocol);
}
