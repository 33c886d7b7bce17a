//! Who sits where, and the events of a player's stay.

use std::{ops::Range, time::Duration};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Replicated, RoomInfo, Settings,
    entities::{self, attach_input},
    inputs::Inputs,
    interest::{Delivery, Viewer},
    logbook::{self, Incident},
    mail::{Arrival, Ending, Outbox, Profile, Report, Sitting},
    ownership,
    post::{self, Postbox},
    save::characters::{self, Character},
    services,
};
use crate::protocol::{
    LinkId, NetId, Offer, Player, PlayerId, Refusal, SeatId,
    bucket::Bucket,
    message::{Item, ToClient, Welcome},
    stored::Saved,
};

/// A player has taken a seat. Observe it to give them a body.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Joined {
    /// The player's entity, which has [`Player`] and [`PlayerId`](crate::protocol::PlayerId).
    #[event_target]
    pub player: Entity,
}

/// A player's link dropped. The seat, the body and all they own stay for `seat_hold`.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Dropped {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
}

/// A dropped player is back. [`Dropped`] always comes first.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Resumed {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
}

/// A player has given up the seat. Their entity and body are despawned after the observers run,
/// and what else they owned is held or goes to the server.
#[derive(EntityEvent, Clone, Debug)]
pub struct Left {
    /// The player's entity.
    #[event_target]
    pub player: Entity,
    /// Why.
    pub reason: LeaveReason,
}

/// Someone has begun to watch the room. Watchers have no [`Player`], and no other events.
#[derive(EntityEvent, Clone, Copy, Debug)]
pub struct Watching {
    /// The watcher's entity, which has [`Watcher`] and [`PlayerId`](crate::protocol::PlayerId). It is
    /// despawned when they go.
    #[event_target]
    pub watcher: Entity,
}

/// On the entity of someone who watches the room. It is not replicated.
#[derive(Component, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Watcher;

/// On a player or a watcher.
#[derive(Component, Clone, Copy)]
#[require(Saved)]
pub(super) struct Seated(pub SeatId);

/// People and agents share the first seats. Then come watchers', and then NPCs'.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Class {
    Person,
    Watcher,
    Npc,
    Agent,
}

impl Class {
    pub fn of(seat: SeatId, player: &PlayerId, settings: &Settings) -> Self {
        match u32::from(seat.0) {
            number if number < settings.seats && player.is_agent() => Self::Agent,
            number if number < settings.seats => Self::Person,
            number if number < settings.first_npc_seat() => Self::Watcher,
            _ => Self::Npc,
        }
    }
}

/// Why a player left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeaveReason {
    /// The client said so.
    Quit,
    /// The link dropped and the player did not resume in time.
    TimedOut,
    /// By the game or an operator, with the reason given.
    Kicked(String),
    /// The room is ending.
    RoomClosed,
    /// The player has joined another room of the game, or has been moved to one.
    Moved,
}

/// What lasts only as long as one link.
pub(super) struct Connection {
    pub link: LinkId,
    pub viewer: Viewer,
    pub told_of_write_rate: bool,
    pub offer: Offer,
    /// When its last packet came.
    pub heard: Duration,
    /// The tick in which it last sent writes.
    pub wrote: u64,
}

pub(super) struct Seat {
    pub id: SeatId,
    pub player: Entity,
    pub class: Class,
    pub name: String,
    /// What the resume token must say.
    pub stay: u64,
    pub connection: Option<Connection>,
    /// Set while there is no connection.
    pub kept_until: Option<Duration>,
    pub inputs: Inputs,
    /// By the tick. It outlasts a link, so that reconnecting refills nothing.
    pub writes: Bucket,
    /// The ids that its client may still give to entities of its own making.
    pub ids: Range<u64>,
    pub post: Postbox,
}

impl Seat {
    pub fn is_playing(&self) -> bool {
        self.connection.is_some() && !self.is_watcher()
    }

    pub fn is_watcher(&self) -> bool {
        self.class == Class::Watcher
    }

    fn is_on(&self, link: LinkId) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.link == link)
    }
}

#[derive(Resource, Default)]
pub(super) struct Seats {
    pub all: Vec<Option<Box<Seat>>>,
    /// Those with letters that wait for the next round.
    pub with_post: Vec<SeatId>,
    /// How the game wants the room to end.
    pub closing: Option<Ending>,
    pub has_had_people: bool,
}

/// A client that asked for something. It may be gone by the time it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sender {
    pub seat: SeatId,
    pub link: LinkId,
    pub player: Entity,
}

impl Seats {
    pub fn get(&self, seat: SeatId) -> Option<&Seat> {
        self.all.get(seat.index())?.as_deref()
    }

    pub fn get_mut(&mut self, seat: SeatId) -> Option<&mut Seat> {
        self.all.get_mut(seat.index())?.as_deref_mut()
    }

    /// The seat, if that link is still the one it uses.
    pub fn on_link(&mut self, seat: SeatId, link: LinkId) -> Option<&mut Seat> {
        self.get_mut(seat).filter(|seat| seat.is_on(link))
    }

    pub fn of_sender(&mut self, sender: Sender) -> Option<&mut Seat> {
        self.on_link(sender.seat, sender.link)
    }

    pub fn is_linked(&self, sender: Sender) -> bool {
        self.get(sender.seat).is_some_and(|seat| seat.is_on(sender.link))
    }

    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.taken().filter_map(|seat| Some(seat.connection.as_ref()?.link))
    }

    pub fn taken(&self) -> impl Iterator<Item = &Seat> {
        self.all.iter().flatten().map(AsRef::as_ref)
    }
}

pub(super) fn announce<E: for<'a> Event<Trigger<'a>: Default>>(world: &mut World, event: E) {
    world.trigger(event);
    world.flush();
}

pub(super) fn set_connected(world: &mut World, player: Entity, connected: bool) {
    if let Some(mut player) = world.get_mut::<Player>(player) {
        player.connected = connected;
    }
}

pub(super) fn take_seat(
    world: &mut World,
    sitting: &Sitting,
    character: Option<Character>,
) -> Entity {
    let Sitting { seat, player, name, profile: Profile { claims, team, party, role }, .. } =
        sitting.clone();
    let (class, is_ai) =
        (Class::of(seat, &player, world.resource::<RoomInfo>().settings()), player.is_ai());
    let mut sitter = match class {
        Class::Watcher => world.spawn((Seated(seat), player)),
        _ => world.spawn((
            Seated(seat),
            player,
            Player { seat, name, connected: true, is_ai },
            Replicated,
        )),
    };
    claims.map(|claims| sitter.insert(claims));
    team.map(|team| sitter.insert(team));
    party.map(|party| sitter.insert(party));
    role.map(|role| sitter.insert(role));
    let sitter = sitter.id();
    logbook::note(world, Some(seat), Incident::Joined(sitting.name.clone()));
    install(world, sitter, class, sitting.clone(), Postbox::default());
    if let Some(Err(cause)) = character.map(|character| character.put_on(world, sitter)) {
        panic!("the character of {} cannot be put on its player: {cause}", sitting.player);
    }
    sitter
}

/// Gives a new or a restored player their seat, with no link yet.
pub(super) fn install(
    world: &mut World,
    player: Entity,
    class: Class,
    sitting: Sitting,
    post: Postbox,
) {
    let Sitting { seat: id, player: identity, name, stay, .. } = sitting;
    world.entity_mut(player).insert_if_new((Seated(id), identity));
    if class == Class::Watcher {
        world.entity_mut(player).insert(Watcher);
    } else {
        attach_input(world, player);
    }
    let ids = entities::take_block(world);
    let Seats { all, has_had_people, .. } = world.resource_mut::<Seats>().into_inner();
    *has_had_people |= class == Class::Person;
    all.resize_with(all.len().max(id.index() + 1), || None);
    let (connection, kept_until, inputs, writes) = Default::default();
    all[id.index()] = Some(
        Seat { id, player, class, name, stay, connection, kept_until, inputs, writes, ids, post }
            .into(),
    );
}

pub(super) fn arrive(world: &mut World, arrival: Arrival, character: Option<Character>) {
    let Arrival { sitting: Sitting { seat: id, .. }, link, returning } = arrival;
    if returning {
        // The client gave up on its old link before the server noticed.
        drop_link(world, id, Refusal::Replaced);
    } else if world.resource::<RoomInfo>().life.ending.is_none() {
        take_seat(world, &arrival.sitting, character);
    }

    let info = world.resource::<RoomInfo>();
    let (tick, epoch, heard, blueprint) = (info.tick, info.epoch, info.now, info.blueprint.clone());
    let settings = &blueprint.settings;
    let Some(seat) = world.resource_mut::<Seats>().into_inner().get_mut(id) else {
        return world.resource_mut::<Outbox>().items.push((link, Item::Close(Refusal::SeatGone)));
    };
    let viewer = Viewer::new(settings, tick, !blueprint.registry.movements.is_empty());
    seat.connection = Some(Connection {
        link,
        viewer,
        told_of_write_rate: false,
        offer: Offer::None,
        heard,
        wrote: 0,
    });
    seat.kept_until = None;
    seat.inputs.forget_link();
    let (player, is_watcher) = (seat.player, seat.is_watcher());
    let welcome = Welcome {
        tick,
        epoch,
        seat: id,
        motion: settings.motion_format(),
        send_rate: settings.sends_per_second(),
        input_rate: settings.inputs_per_second(),
        max_interpolation: settings.interpolation_limit(),
        pulses: seat.inputs.pulses_taken,
        is_event_mode: settings.is_event_mode(),
        seat_hold: settings.seat_kept_for(),
        writes: settings.write_rate(),
        write_tokens: seat.writes.left(settings.write_rate(), tick as f64) as u32,
        caps: blueprint.caps.clone(),
        next_id: NetId(seat.ids.start),
        handled: seat.post.handled,
        kept_before: seat.post.kept_before,
    };
    let unread: Vec<_> = seat.post.resume().map(|item| (link, item)).collect();
    post::list(world.resource_mut::<Seats>().into_inner(), id);
    let mut outbox = world.resource_mut::<Outbox>();
    outbox.tell(link, &ToClient::Welcome(welcome.into()));
    outbox.items.extend(unread);

    match (is_watcher, returning) {
        (true, true) => {}
        (true, false) => announce(world, Watching { watcher: player }),
        (false, true) => {
            logbook::note(world, Some(id), Incident::Resumed);
            set_connected(world, player, true);
            announce(world, Resumed { player });
        }
        (false, false) => greet(world, player, &arrival.sitting.player),
    }
}

pub(super) fn greet(world: &mut World, player: Entity, id: &PlayerId) {
    let _span = logbook::about(world, player);
    ownership::give_back(world, player, id);
    announce(world, Joined { player });
}

/// Ends the seat's link, if it has one, and starts to hold the seat.
pub(super) fn drop_link(world: &mut World, seat: SeatId, why: Refusal) {
    let info = world.resource::<RoomInfo>();
    let until = info.now + info.settings().seat_kept_for();
    let Some(seat) = world.resource_mut::<Seats>().into_inner().get_mut(seat) else { return };
    let Some(connection) = seat.connection.take() else { return };
    seat.kept_until = Some(until);
    let (id, player, is_watcher) = (seat.id, seat.player, seat.is_watcher());
    logbook::note(world, Some(id), Incident::Dropped(why.clone()));
    world.resource_mut::<Outbox>().items.push((connection.link, Item::Close(why)));
    if !is_watcher {
        set_connected(world, player, false);
        announce(world, Dropped { player });
    }
}

/// Frees a seat. `told` is what its client hears.
pub(super) fn leave(world: &mut World, id: SeatId, reason: LeaveReason, told: Refusal) {
    let Some(mut seat) =
        world.resource_mut::<Seats>().all.get_mut(id.index()).and_then(Option::take)
    else {
        return;
    };
    // A last message, such as the result of the game, still goes.
    let mut last = Outbox::default();
    post::deliver(&mut seat, world.resource::<Delivery>(), &mut last);
    let mut outbox = world.resource_mut::<Outbox>();
    outbox.items.extend(last.items);
    outbox.items.extend(seat.connection.map(|connection| (connection.link, Item::Close(told))));
    outbox.reports.push(Report::SeatFreed(id));
    let _span = logbook::about(world, seat.player);
    logbook::note(world, Some(id), Incident::Left(reason.clone()));
    if seat.class == Class::Person {
        services::note_leaver(world, seat.player);
    }
    if world.get::<Player>(seat.player).is_some() {
        announce(world, Left { player: seat.player, reason });
    }
    // An observer may have despawned it already.
    world.try_despawn(seat.player).ok();
}

pub(super) fn kick(world: &mut World, seat: SeatId, reason: String) {
    leave(world, seat, LeaveReason::Kicked(reason.clone()), Refusal::Kicked(reason));
}

/// The host wants the seat freed.
pub(super) fn dismiss(world: &mut World, seat: SeatId, why: Refusal) {
    let reason = match &why {
        Refusal::Replaced | Refusal::Moved => LeaveReason::Moved,
        Refusal::Kicked(reason) | Refusal::Banned { reason, .. } => {
            LeaveReason::Kicked(reason.clone())
        }
        other => LeaveReason::Kicked(other.to_string()),
    };
    characters::abandon(world, |arrival| arrival.sitting.seat == seat, why.clone());
    leave(world, seat, reason, why);
}

/// Makes this tick the room's last. NPCs stay in a room that will wake again.
pub(super) fn close(world: &mut World, ending: Ending) {
    let info = world.resource_mut::<RoomInfo>().into_inner();
    let ending = match ending {
        _ if info.life.ending.is_some() => return,
        Ending::Finished(why) if info.settings().persistent => Ending::Asleep(why),
        ending => ending,
    };
    let (why, is_for_good) = (ending.refusal(), matches!(ending, Ending::Finished(_)));
    info.life.ending = Some(ending);
    let leavers =
        world.resource::<Seats>().taken().filter(|seat| is_for_good || seat.class != Class::Npc);
    for seat in leavers.map(|seat| seat.id).collect::<Vec<_>>() {
        leave(world, seat, LeaveReason::RoomClosed, why.clone());
    }
}

/// Despawning a player's entity is a kick: no seat is left without one.
pub(super) fn free_seat_of_despawned(
    removed: On<Remove, Seated>,
    players: Query<&Seated>,
    seats: Res<Seats>,
    mut commands: Commands,
) {
    let Ok(&Seated(seat)) = players.get(removed.entity) else { return };
    if seats.get(seat).is_some_and(|seat| seat.player == removed.entity) {
        commands.queue(move |world: &mut World| {
            kick(world, seat, "the game removed the player".into())
        });
    }
}
