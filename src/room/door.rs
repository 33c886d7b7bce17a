//! What a room shows to the outside, and whom it lets in.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Fault, RoomInfo, faults,
    mail::{Ending, Outbox, Report},
    save::{self, table::Keeping},
};
use crate::protocol::{Refusal, limits};

/// How a room can be found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Only by its name or code.
    Private,
    /// If it is public, also by those who ask for any room.
    #[default]
    Unlisted,
    /// It is in the game's list of rooms as well, with its name or code.
    Listed,
}

/// What the host is told of a room after each tick. Systems change it, and it is saved with the room.
///
/// ```
/// # use heronry::prelude::*;
/// fn advertise(mut door: ResMut<Door>) {
///     door.access = Access::Listed;
///     door.metadata.insert("mode".into(), "duel".into());
/// }
/// ```
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Door {
    /// How it can be found.
    pub access: Access,
    /// What its entry in the list says, and can be filtered by.
    pub metadata: BTreeMap<String, String>,
    /// Nobody new may take a seat before this wall time since 1970. `Duration::MAX` is until further notice.
    pub closed_until: Option<Duration>,
    /// Whether its queue may fill free seats, even while it is closed. The queue must declare `backfill`.
    pub backfill: bool,
    /// Whether agents are refused. Those that it has leave when the round ends.
    pub keeps_agents_out: bool,
    /// The channels on which it hears what other rooms publish.
    pub channels: BTreeSet<String>,
}

impl Door {
    pub(crate) fn check_open(&self, now: Duration) -> Result<(), Refusal> {
        match self.closed_until {
            Some(Duration::MAX) => Err(Refusal::DoorClosed),
            Some(until) if until > now => Err(Refusal::ClosedUntil { until: until.as_secs() }),
            _ => Ok(()),
        }
    }

    fn bytes(&self) -> usize {
        let pairs = self.metadata.iter().flat_map(|(key, value)| [key, value]);
        pairs.chain(&self.channels).map(|text| text.len() + 1).sum()
    }
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Door>();
    save::save_as(
        app,
        Keeping::Durable,
        |door: &Door, _| (*door != Door::default()).then(|| door.clone()),
        |door, _| Some(door),
    );
}

pub(super) fn close_until(world: &mut World, time: Duration, reason: String) -> Ending {
    let mut door = world.resource_mut::<Door>();
    (door.closed_until, door.backfill) = (Some(time), false);
    Ending::Asleep(Refusal::RoomClosed(reason))
}

/// Tells the host of any change from what it `has`. Returns whether the store must have that before anyone hears.
pub(super) fn report(world: &mut World, has: &mut Door) -> bool {
    let door = world.resource::<Door>();
    if door == has && door.closed_until.is_none() {
        return false;
    }
    if door.bytes() > limits::DOOR_BYTES {
        let mut door = world.resource_mut::<Door>();
        (door.metadata, door.channels) = (has.metadata.clone(), has.channels.clone());
        let message = format!(
            "its metadata and channels are over {} bytes, so the change is undone",
            limits::DOOR_BYTES
        );
        faults::report(world, Fault { kind: "over_capacity", source: "`Door`".into(), message });
    }
    if world.resource::<Door>().check_open(world.resource::<RoomInfo>().now).is_ok() {
        world.resource_mut::<Door>().map_unchanged(|door| &mut door.closed_until).set_if_neq(None);
    }
    let door = world.resource::<Door>();
    let is_binding = door.closed_until != has.closed_until;
    if door != has {
        has.clone_from(door);
        world.resource_mut::<Outbox>().reports.push(Report::Door(has.clone().into()));
    }
    is_binding
}
