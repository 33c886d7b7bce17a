//! Everything that enters or leaves a room.

use std::{sync::Arc, time::Duration};

use bevy_ecs::prelude::*;

use super::Fault;
use crate::protocol::{
    ClipId, LinkId, PlayerId, Refusal, SeatId,
    message::{Item, ToClient},
    replay::{ReplayHeader, Segment},
};

/// A player's link has connected.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub seat: SeatId,
    pub link: LinkId,
    pub player: PlayerId,
    pub name: String,
    /// The player has sat here before. If the room has let the seat go since, it refuses.
    pub returning: bool,
}

#[derive(Debug)]
pub(crate) enum Inbound {
    Arrive(Box<Arrival>),
    Link(SeatId, LinkId, Item),
    Kick(SeatId, String),
    Close(Refusal),
    ClipSaved(ClipId, Result<(), Refusal>),
}

#[derive(Debug)]
pub(crate) struct Clip {
    pub header: ReplayHeader,
    pub segments: Vec<Arc<Segment>>,
}

/// What a room tells or asks of its host.
#[derive(Debug)]
pub(crate) enum Report {
    SeatFreed(SeatId),
    /// NPCs that do not make way for people now take this many seats.
    Reserved(u32),
    SaveClip(Box<Clip>),
    Fault(Fault),
    /// The room will not tick again. The host closes whatever links it still has.
    Ended(Refusal),
}

/// What one tick produced.
#[derive(Resource, Debug, Default)]
pub(crate) struct Outbox {
    pub tick: u64,
    pub items: Vec<(LinkId, Item)>,
    pub reports: Vec<Report>,
    /// What the tick added to each named counter.
    pub counts: Vec<(&'static str, u64)>,
    /// From a room in event mode: it has no work before this time, unless something arrives.
    pub idle_until: Option<Duration>,
}

impl Outbox {
    pub fn tell(&mut self, link: LinkId, message: &ToClient) {
        self.items.push((link, Item::reliable(message)));
    }
}
