//! The one list of reasons why something was not done.

use serde::{Deserialize, Serialize};

use super::text::date;

/// Why a join, a request or a connection was refused or ended. The message says what to do, and
/// [`name`](Self::name) is the stable word for counters and scripts.
#[derive(
    Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is the variant's documentation")]
pub enum Refusal {
    #[error("the request is not valid: {0}")]
    BadRequest(String),
    #[error("this server has no such game; it has: {0}")]
    UnknownGame(String),
    #[error("client and server differ in version ({0}); update the older one")]
    VersionMismatch(String),
    #[error("client and server declare different types ({0}); build both from one protocol")]
    SchemaMismatch(String),
    #[error("client and server have different maps ({0}); give both the same map files")]
    MapMismatch(String),
    #[error("the game refused these options: {0}")]
    BadOptions(String),
    #[error("that room runs with other options ({0}); join without options or pick another room")]
    OptionsDiffer(String),
    #[error("there is no such room, or it must be awake for that; check its name and its game")]
    NoSuchRoom,
    #[error("every seat in that room is taken; try another room")]
    RoomFull,
    #[error("the server is at its `{0}` limit; try again shortly")]
    ServerBusy(String),
    #[error("your address is at its `{0}` limit; try again shortly")]
    AddressBusy(String),
    #[error("the token was not made by this server or has been altered; join without it")]
    BadToken,
    #[error("this needs the admin token as `Authorization: Bearer TOKEN`")]
    Unauthorized,
    #[error("the seat is no longer kept; join again")]
    SeatGone,
    #[error("cannot reach {0}")]
    Unreachable(String),

    #[error("the player left")]
    Left,
    #[error("removed from the room: {0}")]
    Kicked(String),
    #[error("the same player connected again elsewhere")]
    Replaced,
    #[error("the room has closed: {0}")]
    RoomClosed(String),
    #[error("the room failed: {0}")]
    RoomFailed(String),
    #[error("the room stopped ticking and was closed; join another")]
    RoomStuck,
    #[error("the server is stopping; come back shortly")]
    ServerStopping,
    #[error("the link dropped; try again once the seat has resumed")]
    LinkDropped,
    #[error("the link cannot keep up with what is sent to it")]
    TooSlow,
    #[error("the client sent more than the traffic limit allows")]
    Flooding,
    #[error("malformed traffic: {0}")]
    Malformed(String),
    #[error("{0} is over its size limit; send less at once")]
    TooLarge(String),

    #[error("no such entity is in view, or its owner or the player named has gone")]
    Gone,
    #[error("the request was declined")]
    Declined,
    #[error("no answer came in time")]
    Timeout,
    #[error("its owner is already being asked for it; try again shortly")]
    Pending,
    #[error("it is held for a player who has left")]
    Held,
    #[error("the game does not allow that for this entity")]
    NotAllowed,
    #[error("only the entity's owner may do that; claim it first")]
    NotOwner,
    #[error("the protocol does not allow that; it needs `protocol.{0}()`")]
    Undeclared(String),
    #[error("only the room's host may do that")]
    NotHost,
    #[error("a watcher may not do that; join as a player")]
    Watching,
    #[error("the room takes no more watchers; its `watchers` setting is {0}")]
    NoWatchers(u32),
    #[error("the room has all the client-made `{0}` that it may; despawn one")]
    RoomEntities(String),
    #[error("this player has made their share of `{0}`; despawn one")]
    OwnEntities(String),
    #[error("the room is at its `client_state_bytes` limit; shrink or despawn something")]
    StateFull,
    #[error("this player is at the `client_state_bytes_each` limit; shrink or despawn something")]
    OwnStateFull,
    #[error("the entity has no `{0}`, and a client may not add it; have the room insert one")]
    NoComponent(String),
    #[error("`{0}` is sent faster than its rate limit; send fewer")]
    MessageRate(String),
    #[error("messages were lost, because more came than can be kept unread")]
    MessagesLost,
    #[error("this player is muted")]
    Muted,
    #[error("an event-mode room takes no inputs; use calls or messages")]
    NoInputs,
    #[error("16 pulses already wait, and one is used in each tick; press less often")]
    PulsesWaiting,
    #[error("`{0}` is not declared in the protocol")]
    UnknownType(String),
    #[error("`{0}` holds a number that is not finite or is out of range")]
    BadNumber(String),
    #[error("refused: {0}")]
    Invalid(String),
    #[error("writes come faster than `writes_per_second` allows; merge them or send fewer")]
    WriteRate,
    #[error("requests come faster than `requests_per_second` allows; send fewer")]
    RequestRate,

    #[error("this room records no replay; set `replay` in the game's settings")]
    NotRecording,
    #[error("nothing of that has been recorded")]
    EmptyReplay,
    #[error("clips or excerpts are asked for too fast; wait a second")]
    CoolingDown,
    #[error("that is longer than `replay_length`, or for an excerpt 30 s")]
    ReplayTooLong,
    #[error("the store failed: {0}")]
    StoreFailed(String),
    #[error("what is stored cannot be loaded, and is left as it was: {0}")]
    SaveRefused(String),
    #[error("the room failed and is going back to its last good state; come back shortly")]
    RoomRestoring,
    #[error("the room was restored before it answered; look at the view, and write again")]
    RoomRestored,
    #[error("the player's character is still in another room; try again shortly")]
    CharacterBusy,
    #[error("the room is at its `{0}` limit; remove something first")]
    RoomLimit(String),
    #[error("no more rooms can be made under the `{0}` limit; join one that exists")]
    StoredRooms(String),
    #[error("that room has too many unread letters; send it again later")]
    MailboxFull,
    #[error("the room has no such save; `rooms saves` lists them")]
    NoSuchSave,
    #[error(
        "items could double, because characters have changed since that save: {0}. Pass --force to restore it anyway"
    )]
    CharactersChanged(String),
    #[error("there is no such replay; check its id")]
    NoSuchReplay,
    #[error("that replay has expired")]
    ReplayExpired,
    #[error(
        "that match is still running, and its game does not share it; ask again when it is over"
    )]
    MatchRunning,
    #[error("the replay cannot be played: {0}")]
    BadReplay(String),

    #[error("the account's token is not signed by its issuer; sign in again")]
    TokenForged,
    #[error("the account's token has no signature; send one that its issuer has signed")]
    TokenUnsigned,
    #[error("the token has expired; get a new one")]
    TokenExpired,
    #[error("the account's token is not valid yet; check the issuer's clock")]
    TokenEarly,
    #[error("the account's token is not a JWT that can be used: {0}")]
    TokenMalformed(String),
    #[error("the account's token is for another audience; ask for one for this server")]
    WrongAudience,
    #[error("this server takes no accounts from that issuer; check `[[accounts]]` in its config")]
    UnknownIssuer,
    #[error("the keys of the account's issuer cannot be fetched; try again shortly")]
    IssuerDown,
    #[error("this game takes no guests; sign in")]
    AccountNeeded,
    #[error("this guest now belongs to an account; sign in")]
    Linked,
    #[error(
        "that account has progress of its own; join as the account or as the guest, with no link"
    )]
    AccountInUse,
    #[error("that player has been erased; join as a new one")]
    Erased,
    #[error("the player is still leaving a room; try again shortly")]
    StillSeated,
    /// `until` is in seconds since 1970, here and below.
    #[error("banned until {}: {reason}", date(*until))]
    Banned { until: u64, reason: String },
    #[error("the room is closed until {}", date(*until))]
    ClosedUntil { until: u64 },
    #[error("the room takes no new players; try another")]
    DoorClosed,
    #[error("the room is reserved for other players")]
    NotInvited,
    #[error("your address has tried too many wrong codes; wait a minute")]
    TooManyGuesses,
    #[error("a room of that name exists or is over; pick another")]
    RoomExists,
    #[error("the player has been moved to another room")]
    Moved,
    /// With the queue that made it.
    #[error("the match is over; join again for a new one")]
    MatchOver(Option<String>),
    #[error("the game has no such queue; it has: {0}")]
    NoSuchQueue(String),
    #[error("no match was found in time; queue again")]
    QueueTimeout,
    #[error("there is no such leaderboard; check its name")]
    NoSuchBoard,
    #[error("this leaderboard has buckets; name one")]
    BucketNeeded,
    #[error("this leaderboard has no buckets; name none")]
    NoBuckets,
    #[error("that is not a person who plays in this room")]
    NotInRoom,
    #[error("the report is refused whole: {0}")]
    BadReport(String),
    #[error("the value has changed, and is at version {0}; read it again")]
    VersionConflict(u64),
    #[error("the player has all the keys that they may; remove one")]
    TooManyKeys,
    #[error("the room is at its `{0}` limit; ask less often")]
    RoomBusy(String),
    #[error("the room failed each time that it read the letter")]
    Undeliverable,
    #[error("the job failed: {0}")]
    JobFailed(String),
    #[error("no room with people in it takes agents now; try again later")]
    NoAgents,
    #[error("the pass is used too often; wait {0} ms")]
    AgentPace(u64),
    #[error("pages from {0:?} may not use this server; add that to `origins` in its config")]
    ForeignOrigin(String),
}

/// A game's own reason.
impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        Self::Invalid(reason.into())
    }
}

/// A game's own reason.
impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Invalid(reason)
    }
}

impl Refusal {
    /// The variant's name in snake case, such as `room_full`.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// What players are told. The words of a panic or of the store may hold secrets.
    pub(crate) fn for_players(&self) -> Self {
        const IN_THE_LOG: &str = "the server's log has the cause";
        match self {
            Self::RoomFailed(_) => {
                Self::RoomFailed(format!("the game's code panicked; {IN_THE_LOG}"))
            }
            Self::StoreFailed(_) => Self::StoreFailed(IN_THE_LOG.into()),
            Self::SaveRefused(_) => Self::SaveRefused(IN_THE_LOG.into()),
            other => other.clone(),
        }
    }

    /// Whether the seat may still be there, so that a client should try to resume it.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::ServerBusy(_)
                | Self::AddressBusy(_)
                | Self::ServerStopping
                | Self::LinkDropped
                | Self::TooSlow
                | Self::StoreFailed(_)
                | Self::RoomRestoring
                | Self::IssuerDown
                | Self::StillSeated
                | Self::Moved
        )
    }

    pub(crate) fn malformed(what: &str) -> Self {
        Self::Malformed(what.into())
    }
}
