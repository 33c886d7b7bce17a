//! What a system can tell its room to do.

use std::{ops::Deref, sync::Arc, time::Duration};

use bevy_ecs::prelude::*;

use super::{
    Job, RoomInfo, To, agents, door, entities, jobs,
    mail::Ending,
    post,
    save::letters,
    seats::{self, Seated, Seats},
};
use crate::protocol::{Call, CurrentMap, Map, Payload, Refusal};

/// The map that the room has loaded, for its spawn points.
#[derive(Resource, Clone)]
pub struct LoadedMap(Arc<Map>);

impl Deref for LoadedMap {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.0
    }
}

/// Adds room commands to Bevy's `Commands`.
///
/// ```
/// # use heronry::prelude::*;
/// fn keep_out_the_nameless(joined: On<Joined>, players: Query<&Player>, mut commands: Commands) {
///     if players.get(joined.player).is_ok_and(|player| player.name().len() < 2) {
///         commands.kick(joined.player, "pick a longer name");
///     }
/// }
/// ```
pub trait RoomCommands {
    /// Frees the seat of a player or watcher, and tells their client why.
    fn kick(&mut self, player: Entity, reason: impl Into<String>);

    /// Ends the room once its next frames and messages have gone, and tells every client why. Its
    /// saves are deleted, unless it is persistent: then it only falls asleep.
    fn close_room(&mut self, reason: impl Into<String>);

    /// The same, but clients are told `MatchOver`, and `Client::play_again` gives them a new one.
    fn finish_match(&mut self);

    /// Puts everyone out, and refuses joins until a wall time since 1970. The room keeps its state.
    fn close_room_until(&mut self, time: Duration, reason: impl Into<String>);

    /// Replaces the room's fixed geometry with a map from the protocol, and sets [`LoadedMap`] and
    /// [`CurrentMap`].
    ///
    /// # Panics
    ///
    /// When applied, if the protocol has no such map. Check a name that a client chose in
    /// `Game::options`.
    fn load_map(&mut self, name: impl Into<String>);

    /// Begins a new round with this tick: no query rewinds past it, pulses from before it are dropped,
    /// agents leave if the door keeps them out, and the room is saved.
    fn new_round(&mut self);

    /// Gives an entity and its children new ids. To clients they are other entities, so a shuffled card
    /// cannot be followed. What refers to the old ids refers to nothing.
    fn renew_id(&mut self, entity: Entity);

    /// Sends a declared message. Each reader gets it once and in order, across a resume too.
    fn send(&mut self, to: To, message: impl Payload);

    /// Sends a declared message of up to 1,100 bytes, which may be lost or overtaken.
    fn send_unreliable(&mut self, to: To, message: impl Payload);

    /// Calls a player's client. [`Replied`](crate::protocol::Replied) follows within 5 s.
    fn call(&mut self, player: Entity, call: impl Call);

    /// Saves the room at the end of this tick, or once an earlier save has landed. The last few such saves
    /// are kept for an operator to restore. [`RoomSaved`](super::RoomSaved) follows.
    fn save_room(&mut self);

    /// Sends a letter to another room of this game, and wakes it. That room gets
    /// [`FromRoom`](super::FromRoom), or else this one gets [`Returned`](super::Returned).
    ///
    /// # Panics
    ///
    /// When applied, if the type was not given to `app.letter` or the letter is over 64 KiB.
    fn send_to_room(&mut self, room: impl Into<String>, message: impl Payload);

    /// Gives [`Published`](super::Published) to the game's other rooms that are awake and have the channel in their
    /// [`Door`](super::Door). It is not stored, so a crash may lose it.
    ///
    /// # Panics
    ///
    /// As [`send_to_room`](Self::send_to_room).
    fn publish(&mut self, channel: impl Into<String>, message: impl Payload);

    /// Starts work off the tick. [`JobDone`](super::JobDone) follows, once.
    ///
    /// # Panics
    ///
    /// When applied, if the type was not given to `app.job`.
    fn start_job(&mut self, job: impl Job);
}

impl RoomCommands for Commands<'_, '_> {
    fn kick(&mut self, player: Entity, reason: impl Into<String>) {
        let reason = reason.into();
        self.queue(move |world: &mut World| {
            if let Some(&Seated(seat)) = world.get(player) {
                seats::kick(world, seat, reason);
            }
        });
    }

    fn close_room(&mut self, reason: impl Into<String>) {
        let why = Refusal::RoomClosed(reason.into());
        self.queue(move |world: &mut World| end_as(world, Ending::Finished(why)));
    }

    fn finish_match(&mut self) {
        self.queue(|world: &mut World| {
            let queue =
                world.resource::<RoomInfo>().booking().and_then(|booking| booking.queue.clone());
            end_as(world, Ending::Finished(Refusal::MatchOver(queue)))
        });
    }

    fn close_room_until(&mut self, time: Duration, reason: impl Into<String>) {
        let reason = reason.into();
        self.queue(move |world: &mut World| {
            let ending = door::close_until(world, time, reason);
            end_as(world, ending)
        });
    }

    fn publish(&mut self, channel: impl Into<String>, message: impl Payload) {
        let channel = channel.into();
        self.queue(move |world: &mut World| letters::publish(world, channel, &message));
    }

    fn start_job(&mut self, job: impl Job) {
        self.queue(move |world: &mut World| jobs::start(world, job));
    }

    fn new_round(&mut self) {
        self.queue(|world: &mut World| {
            let mut info = world.resource_mut::<RoomInfo>();
            (info.round_start, info.life.is_save_due) = (info.tick, true);
            agents::dismiss_unwelcome(world);
        });
    }

    fn renew_id(&mut self, entity: Entity) {
        self.queue(move |world: &mut World| entities::renew_id(world, entity));
    }

    fn send(&mut self, to: To, message: impl Payload) {
        self.queue(move |world: &mut World| post::send(world, &to, &message, true));
    }

    fn send_unreliable(&mut self, to: To, message: impl Payload) {
        self.queue(move |world: &mut World| post::send(world, &to, &message, false));
    }

    fn call(&mut self, player: Entity, call: impl Call) {
        self.queue(move |world: &mut World| post::call(world, player, call));
    }

    fn load_map(&mut self, name: impl Into<String>) {
        let name = name.into();
        self.queue(move |world: &mut World| {
            load_map(world, name).unwrap_or_else(|problem| panic!("{problem}"))
        });
    }

    fn save_room(&mut self) {
        self.queue(|world: &mut World| world.resource_mut::<RoomInfo>().life.is_asked = true);
    }

    fn send_to_room(&mut self, room: impl Into<String>, message: impl Payload) {
        let room = room.into();
        self.queue(move |world: &mut World| letters::send(world, room, &message));
    }
}

fn end_as(world: &mut World, ending: Ending) {
    world.resource_mut::<Seats>().closing.get_or_insert(ending);
}

pub(super) fn load_map(world: &mut World, name: String) -> Result<(), String> {
    let map = world.resource::<RoomInfo>().blueprint.registry.maps.0.get(&name).cloned();
    world.insert_resource(LoadedMap(
        map.ok_or_else(|| format!("there is no map {name:?}; add it with `protocol.map`"))?,
    ));
    world.insert_resource(CurrentMap(name));
    Ok(())
}
