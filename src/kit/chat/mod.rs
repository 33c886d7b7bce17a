//! Text chat to everyone, a team or one player.
//!
//! ```
//! use heronry::{kit::chat, prelude::*};
//!
//! fn no_spoilers(In(sent): In<Sent<chat::Say>>) -> Verdict<chat::Say> {
//!     if sent.value.text.contains("butler") { Verdict::Refuse("no spoilers".into()) } else { Verdict::Accept }
//! }
//!
//! let game = Game::new("mystery", chat::protocol, |app| {
//!     app.add_plugins(chat::Chat::default()).screen(no_spoilers);
//! });
//! # heronry::testing::Harness::new(&game, 1).unwrap();
//! ```

#[cfg(feature = "server")]
mod rules;

#[cfg(feature = "server")]
pub use rules::Mutes;

use crate::prelude::*;

/// The most that [`Chat::max_chars`] can be.
pub const LONGEST_LINE: usize = 1_000;

/// A room's chat: a plugin, and then a resource that clients get and systems may change.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chat {
    /// Characters in one line. 200 by default.
    pub max_chars: usize,
    /// Lines to everyone that a joiner gets. 20 by default.
    pub history: usize,
    /// With these, players may say nothing else.
    pub presets: Option<Vec<String>>,
}

impl Default for Chat {
    fn default() -> Self {
        Self { max_chars: 200, history: 20, presets: None }
    }
}

/// Who reads a line, besides its speaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    /// Every player and watcher.
    All,
    /// The players of the speaker's [`Team`].
    Team,
    /// The player in this seat.
    Seat(SeatId),
}

/// What a client sends. A screen that is added after the plugin gets the text cleaned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Say {
    /// To whom.
    pub channel: Channel,
    /// What.
    pub text: String,
}

/// What clients get.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// The speaker's seat at the time.
    pub from: SeatId,
    /// The speaker's name.
    pub name: String,
    /// Whether the speaker is an NPC or an agent.
    #[serde(default)]
    pub is_ai: bool,
    /// To whom.
    pub channel: Channel,
    /// Without control characters.
    pub text: String,
    /// Whether it was said before this client joined.
    pub is_history: bool,
}

#[derive(Serialize, Deserialize)]
struct Ignore {
    seat: SeatId,
    is_ignored: bool,
}

/// Declares chat, at one line a second and five at once. A later `rate_limit::<Say>` changes that.
pub fn protocol(protocol: &mut Protocol) {
    protocol.resource::<Chat>().message_from_room::<Line>().message_to_room::<Ignore>();
    protocol
        .message_to_room::<Say>()
        .rate_limit::<Say>(1.0, 5)
        .size_limit::<Say>(4 * LONGEST_LINE + 8);
}

/// Chat, in a game that declares it.
impl Client {
    /// Says a line. It comes back as a [`Line`] message, as others get it.
    pub fn say(&mut self, channel: Channel, text: impl Into<String>) -> Result<(), Refusal> {
        self.send(Address::Server, &Say { channel, text: text.into() })
    }

    /// Stops getting the lines of the player who is in that seat now, or gets them again.
    pub fn ignore(&mut self, seat: SeatId, is_ignored: bool) -> Result<(), Refusal> {
        self.send(Address::Server, &Ignore { seat, is_ignored })
    }
}
