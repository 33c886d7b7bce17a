//! The JSON of `POST /join`.

use serde::{Deserialize, Serialize};

use super::{Refusal, schema::Fingerprint};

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
}

/// A seat is reserved, or else a place in line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub room: String,
    pub identity: String,
    pub resume: Option<String>,
    /// Counted from 1. The client keeps it by asking again, with the identity.
    pub place: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JoinResponse {
    #[serde(flatten)]
    pub admission: Admission,
    /// A netcode connect token, in Base64, if a seat is reserved.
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
