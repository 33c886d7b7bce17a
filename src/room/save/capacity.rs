//! The game's own limits on the size of a room.

use bevy_ecs::prelude::*;

use crate::{protocol::Refusal, room::Settings};

/// How full the room is, against the settings `max_entities` and `max_state_bytes`. Clients' spawns and
/// writes are refused at those limits. What the game's own systems make is never thrown away, so they ask
/// here first.
#[derive(Resource, Debug)]
pub struct Capacity {
    pub(super) entities: u32,
    pub(in crate::room) state_bytes: usize,
    max_entities: Option<u32>,
    max_state_bytes: Option<usize>,
}

impl Capacity {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            entities: 0,
            state_bytes: 0,
            max_entities: settings.max_entities,
            max_state_bytes: settings.max_state_bytes,
        }
    }

    /// Entities that are replicated or saved, players included.
    pub fn entities(&self) -> u32 {
        self.entities
    }

    /// The size of the last save before compression, and what clients have written since.
    pub fn state_bytes(&self) -> usize {
        self.state_bytes
    }

    /// Whether there is room for so many more entities and bytes. The refusal names the setting.
    pub fn check(&self, entities: u32, bytes: usize) -> Result<(), Refusal> {
        if entities > 0
            && self.max_entities.is_some_and(|most| self.entities.saturating_add(entities) > most)
        {
            Err(Refusal::RoomLimit("max_entities".into()))
        } else if self
            .max_state_bytes
            .is_some_and(|most| self.state_bytes.saturating_add(bytes) > most)
        {
            Err(Refusal::RoomLimit("max_state_bytes".into()))
        } else {
            Ok(())
        }
    }

    /// The setting that the room is past, if any.
    pub(super) fn excess(&self) -> Option<&'static str> {
        let is_crowded = self.max_entities.is_some_and(|most| self.entities > most);
        is_crowded.then_some("max_entities").or(self.check(0, 0).err().map(|_| "max_state_bytes"))
    }
}
