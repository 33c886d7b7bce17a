//! Everything that enters or leaves a room.

use std::{any::Any, time::Duration};

use bevy_ecs::prelude::*;

use serde_json::Value;

use super::{CutJob, Door, Excerpt, Fault, JobOrder};
use crate::protocol::{
    Claims, LinkId, Party, PlayerId, Refusal, ReplayId, Role, SeatId, Team,
    message::{Item, ToClient},
    save::{Commit, Footage, Letter, SaveKind},
    service::{Answer, Request},
};

/// A player's link has connected.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub sitting: Sitting,
    pub link: LinkId,
    /// The player has sat here before. If the room has let the seat go since, it refuses.
    pub returning: bool,
}

/// Who has a seat.
#[derive(Clone, Debug)]
pub(crate) struct Sitting {
    pub seat: SeatId,
    pub player: PlayerId,
    pub name: String,
    /// Tells this stay in the seat from any other.
    pub stay: u64,
    pub profile: Profile,
}

impl Sitting {
    pub fn new(seat: SeatId, player: PlayerId, name: String, stay: u64) -> Self {
        Self { seat, player, name, stay, profile: Profile::default() }
    }
}

/// What goes on a player's entity before `Joined`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub claims: Option<Claims>,
    pub team: Option<Team>,
    pub party: Option<Party>,
    pub role: Option<Role>,
}

/// What an agent wants done before it is given its view.
#[derive(Clone, Debug, Default)]
pub(crate) struct Turn {
    pub goal: Option<Value>,
    pub say: Option<String>,
    pub leave: bool,
}

/// One call from an agent. The answer has its number.
#[derive(Debug)]
pub(crate) struct Visit {
    pub number: u64,
    pub sitting: Sitting,
    pub returning: bool,
    pub turn: Turn,
}

/// What one room has published.
#[derive(Clone, Debug)]
pub(crate) struct Bulletin {
    pub channel: String,
    pub room: String,
    pub sheet: bytes::Bytes,
}

/// How a room ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// It is saved with no people in it. Those that it had were told this.
    Asleep(Refusal),
    /// It is saved with its seats, for the next process.
    Stopped,
    /// The match is over, and is not kept.
    Finished(Refusal),
    /// It has panicked or is stuck.
    Failed(Refusal),
    /// This build cannot load what the store has of it.
    Unloadable(String),
}

impl Ending {
    pub fn refusal(&self) -> Refusal {
        match self {
            Self::Asleep(why) | Self::Finished(why) | Self::Failed(why) => why.clone(),
            Self::Stopped => Refusal::ServerStopping,
            Self::Unloadable(cause) => Refusal::SaveRefused(cause.clone()),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Inbound {
    Arrive(Box<Arrival>),
    Link(SeatId, LinkId, Item),
    /// Frees the seat, and tells its client this.
    Dismiss(SeatId, Refusal),
    CloseUntil(Duration, String),
    /// Words for everyone, from an operator.
    Notice(String),
    /// The host has refused someone a seat.
    Refused(Refusal),
    /// Only so that it ticks.
    Nudge,
    /// As `Asleep` or as `Finished`.
    Close(Ending),
    /// The server stops within this time.
    Warn(Duration),
    Stop,
    ReplaySaved(ReplayId, Result<(), Refusal>),
    Cut(ReplayId, Result<Excerpt, Refusal>),
    Saved(SaveKind, Result<(), Refusal>),
    /// Answers the `CharacterWanted` of that number.
    Character(PlayerId, u64, Result<bytes::Bytes, Refusal>),
    /// Another room wants this player's character.
    Recall(PlayerId),
    Letter(Box<Letter>),
    Bulletin(std::sync::Arc<Bulletin>),
    Served(u64, Box<Answer>),
    Job(u64, Result<Box<dyn Any + Send + Sync>, Refusal>),
    Visit(Box<Visit>),
}

impl Inbound {
    /// Whether an event-mode room must tick for it.
    pub fn is_urgent(&self) -> bool {
        !matches!(self, Self::Saved(SaveKind::Routine, Ok(())))
    }
}

/// What a room tells or asks of its host.
#[derive(Debug)]
pub(crate) enum Report {
    SeatFreed(SeatId),
    /// NPCs that do not make way for people now take this many seats.
    Reserved(u32),
    Cut(Box<CutJob>),
    Fault(Fault),
    /// The room has been restored, and holds these seats.
    Awake(Vec<Sitting>),
    CharacterWanted(PlayerId, u64),
    Door(Box<Door>),
    Publish(Bulletin),
    Job(JobOrder),
    /// A request with its number, to seat these players in the room of that name.
    Move(u64, Vec<SeatId>, String),
    Visited(u64, Answer),
    /// It has failed in the tick that read the letter of this number.
    Choked(u64),
    /// The room will not tick again. The host closes whatever links it still has.
    Ended(Ending),
}

/// What one tick produced.
#[derive(Resource, Debug, Default)]
pub(crate) struct Outbox {
    pub tick: u64,
    pub items: Vec<(LinkId, Item)>,
    pub reports: Vec<Report>,
    /// It goes to the store before the commit, so that no save is ahead of it.
    pub footage: Vec<Footage>,
    /// Reads that need not wait for a commit, by number.
    pub reads: Vec<(u64, Request)>,
    pub commit: Option<Box<Commit>>,
    /// This tick is owed a save, which will follow the one that is on its way.
    pub awaits_next_save: bool,
    /// What the tick added to each named counter.
    pub counts: Vec<(&'static str, u64)>,
    /// From a room in event mode: it has no work before this time, unless something arrives.
    pub idle_until: Option<Duration>,
}

impl Outbox {
    pub fn ended(ending: Ending) -> Self {
        Self { reports: vec![Report::Ended(ending)], ..Self::default() }
    }

    pub fn is_last(&self) -> bool {
        self.reports.iter().any(|report| matches!(report, Report::Ended(_)))
    }

    pub fn tell(&mut self, link: LinkId, message: &ToClient) {
        self.items.push((link, Item::reliable(message)));
    }
}
