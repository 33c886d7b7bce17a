//! The signed tokens that a client holds: who it is, and which seat or place in a queue is its own. None names a
//! process.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::protocol::{PlayerId, Refusal, SeatId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SeatClaim {
    pub player: PlayerId,
    pub game: String,
    pub room: String,
    pub seat: SeatId,
    /// Random for each stay in a seat, so that the token ends with it.
    pub stay: u64,
    /// That made the room, to offer when the match is over.
    pub queue: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct QueueClaim {
    pub player: PlayerId,
    pub game: String,
    /// Random for each time that the player asks to be queued.
    pub turn: u64,
}

/// What lets an agent play.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pass {
    pub player: PlayerId,
    pub game: String,
    pub name: String,
    /// In seconds since 1970.
    pub expires: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Claim {
    Guest(PlayerId),
    Seat(SeatClaim),
    Queue(QueueClaim),
    Agent(Pass),
}

#[derive(Serialize, Deserialize)]
struct Claims {
    heronry: Claim,
}

pub(crate) struct Signer {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
}

impl Signer {
    pub fn new(secret: &[u8]) -> Self {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.required_spec_claims.clear();
        let key = blake3::derive_key("heronry player tokens", secret);
        let keys = EncodingKey::from_secret(&key)
            .and_then(|encoding| Ok((encoding, DecodingKey::from_secret(&key)?)));
        let (encoding, decoding) = keys.expect("32 bytes are enough for HS256");
        Self { encoding, decoding, validation }
    }

    pub(super) fn sign(&self, claim: Claim) -> String {
        jsonwebtoken::encode(&Header::default(), &Claims { heronry: claim }, &self.encoding)
            .expect("our claims are plain data")
    }

    pub(super) fn verify(&self, token: &str) -> Result<Claim, Refusal> {
        let claims = jsonwebtoken::decode::<Claims>(token, &self.decoding, &self.validation);
        claims.map(|token| token.claims.heronry).map_err(|_| Refusal::BadToken)
    }

    pub(super) fn guest(&self, token: &str) -> Result<PlayerId, Refusal> {
        let Claim::Guest(player) = self.verify(token)? else { return Err(Refusal::BadToken) };
        Ok(player)
    }
}
