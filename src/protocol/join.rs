//! The JSON of `POST /join`.

use serde::{Deserialize, Serialize};

use super::{PlayerId, Refusal, schema::Fingerprint};

/// Begins the name of a private room, before its code.
pub(crate) const CODE_MARK: char = '#';
/// Begins the name of a room that a queue or a backend has made. No join can make a marked name.
pub(crate) const MATCH_MARK: char = '@';
/// Crockford's Base32, which has no two signs that look alike.
pub(crate) const CODE_SIGNS: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
pub(crate) const CODE_LENGTH: usize = 6;

pub(crate) fn is_marked(name: &str) -> bool {
    name.starts_with([CODE_MARK, MATCH_MARK])
}

/// A room's name, with a code put right as people type it.
pub(crate) fn spell_room(name: String) -> String {
    let spell = |sign: char| match sign.to_ascii_uppercase() {
        'O' => '0',
        'I' | 'L' => '1',
        other => other,
    };
    match name.strip_prefix(CODE_MARK) {
        Some(code) => [CODE_MARK]
            .into_iter()
            .chain(code.chars().filter(char::is_ascii_alphanumeric).map(spell))
            .collect(),
        None => name,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JoinRequest {
    pub game: String,
    pub fingerprint: Fingerprint,
    /// With none, any room that has a free seat.
    pub room: Option<String>,
    pub options: Option<serde_json::Value>,
    pub name: Option<String>,
    /// To watch the room and take no seat.
    #[serde(default)]
    pub watch: bool,
    /// From an earlier [`Admission`]. With none, the client is a new guest.
    pub identity: Option<String>,
    /// From an earlier [`Admission`]. It overrides all but the fingerprint.
    pub resume: Option<String>,
    /// A JWT. It overrides the identity.
    pub account: Option<String>,
    /// To give the account what the identity has.
    #[serde(default)]
    pub link: bool,
    /// To make a room with a code.
    #[serde(default)]
    pub private: bool,
    /// An empty name is the game's first.
    pub queue: Option<String>,
    pub party: Option<PartyRequest>,
    /// To leave the queue that `resume` is from.
    #[serde(default)]
    pub cancel: bool,
    /// Whether the ticket is to be for a WebSocket, and not for UDP.
    #[serde(default)]
    pub websocket: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PartyRequest {
    pub key: String,
    pub size: u32,
}

/// A seat is reserved, or else a place in line, or else with no room a place in a queue.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub room: Option<String>,
    pub player: Option<PlayerId>,
    /// Only for a guest: it never expires, so it must not stand in for an account's token.
    pub identity: Option<String>,
    pub resume: Option<String>,
    /// Counted from 1. The client keeps it by asking again, with the identity.
    pub place: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JoinResponse {
    #[serde(flatten)]
    pub admission: Admission,
    /// If a seat is reserved: a netcode connect token in Base64, or the path of a WebSocket.
    pub ticket: Option<String>,
}

/// The body of every HTTP error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ErrorResponse {
    pub error: String,
    pub message: String,
    pub refusal: Refusal,
}

impl From<Refusal> for ErrorResponse {
    fn from(refusal: Refusal) -> Self {
        Self { error: refusal.name().into(), message: refusal.to_string(), refusal }
    }
}
