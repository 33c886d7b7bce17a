//! What systems ask of the services that outlive a room. Each request is checked here, and `requests` carries it.

mod rankings;
mod requests;

use std::{collections::VecDeque, time::Duration};

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use serde::{Deserialize, Serialize};

use self::requests::{Kind, Open};
pub(super) use self::requests::{
    Requests, add_to, ask_again, fail_overdue, flush, is_unlanded, next_due, take_answer,
};
use super::{
    RoomInfo, RoomSaves,
    mail::{Outbox, Report},
    seats::{self, Seated},
};
use crate::protocol::{
    Payload, Player, PlayerId, Refusal, limits,
    service::{Ban, Request},
    text::check_key,
};

/// Tells one of a room's requests from the others, across restores too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(u64);

/// The answer to a request made through [`Services`]. Each gets one, in a later tick.
#[derive(Event, Clone, Debug)]
pub struct Served<T: Send + Sync + 'static> {
    /// As the call gave it.
    pub request: RequestId,
    /// The player that it was about, if they had a seat then and still have it.
    pub player: Option<Entity>,
    /// The key, board, queue or room that it named.
    pub name: String,
    /// After 5 s it is `Timeout`. A write then still lands, once the store is back.
    pub result: Result<T, Refusal>,
}

/// A player, by their entity or by their id.
#[derive(Clone, Debug)]
pub enum Who {
    /// One who is in the room.
    Entity(Entity),
    /// Anyone.
    Id(PlayerId),
}

impl From<Entity> for Who {
    fn from(player: Entity) -> Self {
        Self::Entity(player)
    }
}

impl From<&PlayerId> for Who {
    fn from(player: &PlayerId) -> Self {
        Self::Id(player.clone())
    }
}

/// The last people to have left a room whose game has ratings.
#[derive(Resource, Default, Serialize, Deserialize)]
struct Leavers(VecDeque<PlayerId>);

/// Asks for what outlives the room. A call refuses a bad request at once; any other is answered with a
/// [`Served`] of the type that it names. Requests are carried out in order.
///
/// ```
/// # use heronry::prelude::*;
/// fn load(joined: On<Joined>, mut services: Services) -> Result {
///     services.get(joined.player, "visits")?;
///     Ok(())
/// }
///
/// fn count(read: On<Served<Datum>>, mut services: Services) -> Result {
///     let (datum, Some(player)) = (read.result.clone()?, read.player) else { return Ok(()) };
///     let visits: u32 = datum.value()?.unwrap_or(0);
///     services.set_if(player, "visits", &(visits + 1), datum.version)?;
///     Ok(())
/// }
/// ```
#[derive(SystemParam)]
pub struct Services<'w, 's> {
    info: Res<'w, RoomInfo>,
    requests: ResMut<'w, Requests>,
    leavers: Option<Res<'w, Leavers>>,
    seated: Query<'w, 's, (Entity, &'static PlayerId, &'static Seated, Option<&'static Player>)>,
    commands: Commands<'w, 's>,
}

type Asked = Result<RequestId, Refusal>;

/// A player, and their entity if they are here.
struct Subject(PlayerId, Option<Entity>);

impl Services<'_, '_> {
    fn subject(&self, who: impl Into<Who>) -> Result<Subject, Refusal> {
        match who.into() {
            Who::Entity(entity) => self
                .seated
                .get(entity)
                .map(|(_, id, ..)| Subject(id.clone(), Some(entity)))
                .map_err(|_| Refusal::NotInRoom),
            Who::Id(id) => {
                let here = self
                    .seated
                    .iter()
                    .filter(|(_, other, ..)| **other == id)
                    .max_by_key(|(.., player)| player.is_some());
                Ok(Subject(id, here.map(|(entity, ..)| entity)))
            }
        }
    }

    /// Any but an NPC, whose id other rooms use too.
    fn lasting(&self, who: impl Into<Who>) -> Result<Subject, Refusal> {
        Some(self.subject(who)?)
            .filter(|Subject(id, _)| !id.is_ai() || id.is_agent())
            .ok_or(Refusal::NotInRoom)
    }

    /// With no `request`, the caller sends it some other way.
    fn ask(
        &mut self,
        kind: Kind,
        name: &str,
        about: Option<Subject>,
        request: Option<Request>,
    ) -> Asked {
        let book = &mut *self.requests.0;
        if book.open.len().max(book.unlanded.len()) >= limits::OPEN_REQUESTS {
            return Err(Refusal::RoomBusy("open requests".into()));
        }
        let (number, deadline) = (book.next, self.info.now + limits::ANSWER_TIMEOUT);
        let again = request
            .as_ref()
            .filter(|request| !request.is_write())
            .cloned()
            .unwrap_or(Request::Recall(number));
        let (player, entity) = about.map_or((None, None), |Subject(id, entity)| (Some(id), entity));
        book.next += 1;
        book.open.insert(number, Open { kind, name: name.into(), player, again, entity, deadline });
        book.fresh.extend(request.map(|request| (number, request)));
        Ok(RequestId(number))
    }

    /// Reads one of the player's values in this game, as a [`Datum`](super::Datum).
    pub fn get(&mut self, player: impl Into<Who>, key: &str) -> Asked {
        let about = check_key("a key", key).and_then(|()| self.lasting(player))?;
        let request = Request::GetDatum { player: about.0.clone(), key: key.into() };
        self.ask(Kind::Datum, key, Some(about), Some(request))
    }

    /// Sets one, and gives [`DatumSet`](super::DatumSet). A value that is `None` or `()` removes the key.
    pub fn set<T: Payload>(&mut self, player: impl Into<Who>, key: &str, value: &T) -> Asked {
        self.write(player.into(), key, value, None)
    }

    /// The same, unless the key has changed since it had that version: then it is `VersionConflict`.
    pub fn set_if<T: Payload>(
        &mut self,
        player: impl Into<Who>,
        key: &str,
        value: &T,
        version: u64,
    ) -> Asked {
        self.write(player.into(), key, value, Some(version))
    }

    fn write<T: Payload>(
        &mut self,
        player: Who,
        key: &str,
        value: &T,
        if_version: Option<u64>,
    ) -> Asked {
        let about = check_key("a key", key).and_then(|()| self.lasting(player))?;
        let json =
            serde_json::to_string(value).map_err(|error| Refusal::BadRequest(error.to_string()))?;
        if json.len() > limits::DATUM_BYTES {
            return Err(Refusal::TooLarge(format!(
                "the value, at {} bytes against {},",
                json.len(),
                limits::DATUM_BYTES
            )));
        }
        // JSON writes `null` for a NaN, which would remove the key or spoil the value.
        serde_json::from_str::<T>(&json).map_err(|error| {
            Refusal::BadRequest(format!("the value does not read back: {error}"))
        })?;
        let request = Request::SetDatum {
            player: about.0.clone(),
            key: key.into(),
            json: Some(json).filter(|json| json != "null"),
            if_version,
        };
        self.ask(Kind::DatumSet, key, Some(about), Some(request))
    }

    /// Puts the player out, and keeps them out of this room for that long. The answer is `()`.
    pub fn ban(&mut self, player: impl Into<Who>, time: Duration, reason: &str) -> Asked {
        self.bar(player.into(), Ban::new(Some(self.info.name.clone()), time, reason, self.info.now))
    }

    /// The same, for all of the game's rooms and queues.
    pub fn ban_from_game(&mut self, player: impl Into<Who>, time: Duration, reason: &str) -> Asked {
        self.bar(player.into(), Ban::new(None, time, reason, self.info.now))
    }

    fn bar(&mut self, player: Who, ban: Ban) -> Asked {
        let (Subject(id, entity), why) = (self.lasting(player)?, ban.refusal());
        let asked = self.ask(
            Kind::Done,
            "",
            Some(Subject(id.clone(), entity)),
            Some(Request::Ban(id, ban)),
        )?;
        if let Some(entity) = entity {
            self.commands.queue(move |world: &mut World| {
                world
                    .get(entity)
                    .copied()
                    .into_iter()
                    .for_each(|Seated(seat)| seats::dismiss(world, seat, why.clone()))
            });
        }
        Ok(asked)
    }

    /// Seats these people in another room of the game, which is made if need be: all of them, or if it has no
    /// room for all, none. Their clients follow by themselves. The answer is `()`.
    pub fn move_players(&mut self, players: impl IntoIterator<Item = Entity>, room: &str) -> Asked {
        check_key("a room's name", room)?;
        let seat = |entity| match self.seated.get(entity) {
            Ok((.., Some(player))) if !player.is_ai() => Ok(player.seat()),
            _ => Err(Refusal::NotInRoom),
        };
        let mut seats = players.into_iter().map(seat).collect::<Result<Vec<_>, _>>()?;
        seats.sort_unstable();
        seats.dedup();
        if room == self.info.name || seats.is_empty() {
            return Err(Refusal::BadRequest("name a player, and another room".into()));
        }
        let (asked, room) = (self.ask(Kind::Done, room, None, None)?, room.into());
        self.commands.queue(move |world: &mut World| {
            world.resource_mut::<Outbox>().reports.push(Report::Move(asked.0, seats, room))
        });
        Ok(asked)
    }
}

pub(super) fn plugin(app: &mut App) {
    requests::declare(app);
    if app.world().resource::<RoomInfo>().settings().queues.is_empty() {
        app.discard(&crate::protocol::stored::stored_name::<Leavers>());
    } else {
        app.init_resource::<Leavers>().save::<Leavers>();
    }
}

pub(super) fn note_leaver(world: &mut World, player: Entity) {
    if world.contains_resource::<Leavers>()
        && let Some(id) = world.get::<PlayerId>(player).cloned()
    {
        let Leavers(leavers) = world.resource_mut::<Leavers>().into_inner();
        leavers.retain(|other| *other != id);
        leavers.push_front(id);
        leavers.truncate(limits::LEAVERS);
    }
}
