//! Which private values one reader may have. Every frame and every replay asks here.

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use smallvec::SmallVec;

use super::{
    pending::Needs,
    records::{Gate, Keeper, Record, Records, Slot, Value},
};
use crate::{
    protocol::{Audience, Role, Team, registry::Kind},
    room::SeenBy,
};

/// All that decides what a reader may see, apart from where it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Clearance {
    /// None for a replay.
    pub player: Option<Entity>,
    pub team: Option<Team>,
    pub role: Option<Role>,
    pub is_host: bool,
    pub has_results: bool,
    /// For a replay of everything.
    pub is_total: bool,
}

impl Clearance {
    pub fn owns(&self, keeper: Keeper) -> bool {
        match keeper {
            Keeper::Server => self.is_host,
            Keeper::Player(player) => self.player == Some(player),
            Keeper::Held => false,
        }
    }

    pub fn passes(&self, (seen_by, keeper): &Gate) -> bool {
        self.is_total
            || self.owns(*keeper)
            || match seen_by {
                SeenBy::Owner => false,
                SeenBy::Teams(teams) => self.team.is_some_and(|team| teams.contains(&team)),
                SeenBy::Roles(roles) => self.role.is_some_and(|role| roles.contains(&role)),
                SeenBy::Players(players) => {
                    self.player.is_some_and(|player| players.contains(&player))
                }
            }
    }

    pub fn admits(&self, record: &Record, kind: Kind, audience: &Audience) -> bool {
        match audience {
            _ if self.is_total => true,
            Audience::Everyone => true,
            Audience::Owner => self.owns(record.keeper),
            Audience::Team => {
                self.owns(record.keeper) || (self.team.is_some() && self.team == record.team)
            }
            Audience::Teams(teams) => self.team.is_some_and(|team| teams.contains(&team)),
            Audience::Roles(roles) => self.role.is_some_and(|role| roles.contains(&role)),
            Audience::Results => self.has_results || self.owns(record.keeper),
            Audience::Server => self.is_host && kind == Kind::HOST_INPUT,
        }
    }
}

#[derive(Default)]
pub(super) struct Grants {
    clearance: Clearance,
    /// The private values that the reader holds or is owed, for each entity that has any.
    granted: HashMap<Slot, SmallVec<[Kind; 8]>>,
}

impl Grants {
    /// Returns whether it has changed, so that every entity needs a review.
    pub fn set_clearance(&mut self, clearance: Clearance) -> bool {
        std::mem::replace(&mut self.clearance, clearance) != clearance
    }

    /// What the reader must be told of an entity's private values in this round. It depends on
    /// nothing that the reader may not see.
    pub fn review(&mut self, records: &Records, slot: Slot) -> Needs {
        let record = &records[slot];
        let admitted = || {
            record.values.iter().filter(|value| {
                value.is_private
                    && value.bytes.is_some()
                    && self.clearance.admits(record, value.kind, records.audience(value.kind))
            })
        };
        let kinds: SmallVec<_> = admitted().map(|value| value.kind).collect();
        if self.granted.get(&slot).map_or(&[][..], |granted| granted) == &kinds[..] {
            let is_changed = admitted().any(|value| value.changed == records.tick);
            return if is_changed { Needs::VALUES } else { Needs::empty() };
        }
        if kinds.is_empty() {
            self.forget(slot);
        } else {
            self.granted.insert(slot, kinds);
        }
        Needs::WHOLE
    }

    pub fn forget(&mut self, slot: Slot) {
        if !self.granted.is_empty() {
            self.granted.remove(&slot);
        }
    }

    #[inline]
    pub fn shows(&self, slot: Slot, value: &Value) -> bool {
        !value.is_private
            || self.granted.get(&slot).is_some_and(|kinds| kinds.contains(&value.kind))
    }
}
