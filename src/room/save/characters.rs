//! A player's character: asked for when they arrive, recorded as it changes, returned when they leave.
//!
//! The store lends it to one room at a time. Every change to it lands with the room's own record, so the
//! store's copy is never older than what anyone has seen.

use std::{collections::BTreeMap, time::Duration};

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bytes::Bytes;

use super::{
    load::{Reader, Value},
    table::{self, Table, Types},
};
use crate::{
    protocol::{
        PlayerId, Refusal, SeatId, limits,
        message::Item,
        save::{CharacterChange, ROOM_KEY, Rows},
    },
    room::{
        Fault, LeaveReason, RoomInfo, faults,
        logbook::{self, Incident},
        mail::{Arrival, Outbox, Report},
        seats::{self, Class, Seats},
    },
};

const ASK_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// On a player whose character the room holds: its rows as they were last recorded.
#[derive(Component)]
#[component(on_remove = give_back)]
pub(super) struct Leased(Vec<u8>);

struct Waiting {
    arrival: Arrival,
    until: Duration,
    /// When to ask the store. While it has been asked, the number that its answer must have.
    turn: Result<u64, Duration>,
}

#[derive(Resource, Default)]
pub(super) struct Characters {
    waiting: BTreeMap<PlayerId, Waiting>,
    asked: u64,
    pub changes: Vec<Result<CharacterChange, String>>,
}

/// A character in today's types, ready to go on a player.
pub(in crate::room) struct Character(Vec<(u16, Value)>);

pub(super) fn read(types: &Types, sheet: &[u8]) -> Result<Character, String> {
    let mut values = Vec::new();
    if !sheet.is_empty() {
        Reader::new(types).read(sheet, |_, number, value| {
            match types.columns.get(usize::from(number)) {
                Some(column) if column.in_character.is_some() => {
                    let _: () = values.extend(value.map(|value| (number, value)));
                    Ok(())
                }
                _ => Err(format!(
                    "`{}` is no longer given to `app.character`",
                    types.describe([number])[0].name
                )),
            }
        })?;
    }
    Ok(Character(values))
}

fn write(world: &World, types: &Types, player: Entity) -> Result<Rows, String> {
    let mut rows = Rows::default();
    for (number, column) in types.numbered().filter(|(_, column)| column.in_character.is_some()) {
        rows.write(ROOM_KEY, number, |out| column.write(world, world.entity(player), out))?;
    }
    Ok(rows)
}

/// What the store must be told, with the rows that it then has.
fn change(
    world: &World,
    types: &Types,
    player: Entity,
    is_returned: bool,
) -> Result<(CharacterChange, Rows), String> {
    let (Leased(recorded), id) = world
        .get(player)
        .zip(world.get::<PlayerId>(player))
        .ok_or("a player has lost their `PlayerId`")?;
    let rows = write(world, types, player)?;
    let columns = types
        .numbered()
        .filter(|(_, column)| column.in_character.is_some())
        .map(|(number, _)| number);
    let sheet = (rows.0 != *recorded).then(|| rows.finish(None, &types.describe(columns)));
    Ok((CharacterChange { player: id.clone(), sheet, is_returned }, rows))
}

pub(super) fn note_change(world: &mut World, types: &Types, player: Entity) -> Result<(), String> {
    let (change, rows) = change(world, types, player, false)?;
    if change.sheet.is_some() {
        world
            .get_mut::<Leased>(player)
            .into_iter()
            .zip([rows])
            .for_each(|(mut leased, rows)| leased.0 = rows.0);
        world.resource_mut::<Characters>().changes.push(Ok(change));
    }
    Ok(())
}

fn give_back(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let change =
        change(&world, &world.resource::<Table>().0, entity, true).map(|(change, _)| change);
    world.resource_mut::<Characters>().changes.push(change);
}

fn give_back_unused(world: &mut World, player: PlayerId) {
    world.resource_mut::<Characters>().changes.push(Ok(CharacterChange {
        player,
        sheet: None,
        is_returned: true,
    }));
}

impl Character {
    pub fn put_on(self, world: &mut World, player: Entity) -> Result<(), String> {
        let (types, is_new) = (table::of(world), self.0.is_empty());
        for (number, value) in self.0 {
            (types.columns[usize::from(number)].stored.put)(world, player, &value)?;
        }
        let recorded = if is_new { Vec::new() } else { write(world, &types, player)?.0 };
        let mut player = world.get_entity_mut(player).map_err(|error| error.to_string())?;
        types
            .columns
            .iter()
            .filter_map(|column| column.in_character)
            .for_each(|fill| fill(&mut player));
        player.insert(Leased(recorded));
        Ok(())
    }
}

pub(in crate::room) fn plugin(world: &mut World) {
    if world.resource::<Table>().0.has_characters() {
        world.init_resource::<Characters>();
    }
}

fn people(world: &World) -> impl Iterator<Item = (&PlayerId, &seats::Seat)> {
    world
        .resource::<Seats>()
        .taken()
        .filter(|seat| seat.class == Class::Person)
        .filter_map(|seat| Some((world.get(seat.player)?, seat)))
}

fn seat_of(world: &World, id: &PlayerId) -> Option<SeatId> {
    people(world).find(|(other, _)| *other == id).map(|(_, seat)| seat.id)
}

/// Gives each saved seat its character. The rest were on their way in, and go back.
pub(super) fn restore(
    world: &mut World,
    types: &Types,
    held: &[(PlayerId, Bytes)],
) -> Result<(), String> {
    let people: BTreeMap<_, _> =
        people(world).map(|(id, seat)| (id.clone(), seat.player)).collect();
    for (id, sheet) in held {
        match people.get(id) {
            Some(player) => read(types, sheet)
                .and_then(|character| character.put_on(world, *player))
                .map_err(|cause| format!("in the character of {id}, {cause}"))?,
            None if world.contains_resource::<Characters>() => give_back_unused(world, id.clone()),
            None => {}
        }
    }
    Ok(())
}

/// Whether a restored seat must go, because its character is elsewhere now.
pub(in crate::room) fn is_missing(world: &World, seat: &seats::Seat) -> bool {
    world.contains_resource::<Characters>()
        && seat.class == Class::Person
        && world.get::<Leased>(seat.player).is_none()
}

/// Seats the player, at once or when their character has come.
pub(in crate::room) fn arrive(world: &mut World, arrival: Arrival) {
    let info = world.resource::<RoomInfo>();
    let (now, class) =
        (info.now, Class::of(arrival.sitting.seat, &arrival.sitting.player, info.settings()));
    let Some(mut characters) =
        world.get_resource_mut::<Characters>().filter(|_| class == Class::Person)
    else {
        return seats::arrive(world, arrival, None);
    };
    match characters.waiting.get_mut(&arrival.sitting.player) {
        Some(waiting) => {
            let old = std::mem::replace(&mut waiting.arrival.link, arrival.link);
            world.resource_mut::<Outbox>().items.push((old, Item::Close(Refusal::Replaced)));
        }
        None if arrival.returning => seats::arrive(world, arrival, None),
        None => drop(characters.waiting.insert(
            arrival.sitting.player.clone(),
            Waiting { arrival, until: now + limits::CHARACTER_WAIT, turn: Err(now) },
        )),
    }
}

pub(in crate::room) fn turn_away(
    world: &mut World,
    Arrival { sitting, link, .. }: Arrival,
    why: Refusal,
) {
    logbook::note(world, None, Incident::Refused("join", why.clone()));
    let mut outbox = world.resource_mut::<Outbox>();
    outbox.items.push((link, Item::Close(why.for_players())));
    outbox.reports.push(Report::SeatFreed(sitting.seat));
}

/// Turns away one who still waits for their character.
pub(in crate::room) fn abandon(
    world: &mut World,
    is_meant: impl Fn(&Arrival) -> bool,
    why: Refusal,
) {
    let Some(mut characters) = world.get_resource_mut::<Characters>() else { return };
    if let Some((_, waiting)) =
        characters.waiting.extract_if(.., |_, waiting| is_meant(&waiting.arrival)).last()
    {
        turn_away(world, waiting.arrival, why);
    }
}

pub(in crate::room) fn take_answer(
    world: &mut World,
    player: PlayerId,
    number: u64,
    answer: Result<Bytes, Refusal>,
) {
    let (now, types) = (world.resource::<RoomInfo>().now, table::of(world));
    let Some(mut characters) = world.get_resource_mut::<Characters>() else { return };
    let Some(waiting) = characters.waiting.get_mut(&player) else {
        if answer.is_ok() && seat_of(world, &player).is_none() {
            give_back_unused(world, player);
        }
        return;
    };
    // An earlier answer may hold a copy from before an earlier stay.
    if waiting.turn != Ok(number) {
        return;
    }
    if answer == Err(Refusal::CharacterBusy) && now < waiting.until {
        waiting.turn = Err(now + ASK_AGAIN_AFTER);
        return;
    }
    let Some(Waiting { arrival, .. }) = characters.waiting.remove(&player) else { return };
    match answer.and_then(|sheet| read(&types, &sheet).map_err(Refusal::SaveRefused)) {
        Ok(character) => seats::arrive(world, arrival, Some(character)),
        Err(why) => {
            if let Refusal::SaveRefused(cause) = &why {
                faults::report(
                    world,
                    Fault {
                        kind: "refused_saves",
                        source: "a character".into(),
                        message: format!("of {player}: {cause}"),
                    },
                );
            }
            give_back_unused(world, player);
            turn_away(world, arrival, why);
        }
    }
}

/// The player has joined another room.
pub(in crate::room) fn recall(world: &mut World, player: PlayerId) {
    match seat_of(world, &player) {
        Some(seat) => seats::leave(world, seat, LeaveReason::Moved, Refusal::Replaced),
        None if world
            .get_resource::<Characters>()
            .is_some_and(|characters| !characters.waiting.contains_key(&player)) =>
        {
            give_back_unused(world, player)
        }
        None => {}
    }
}

/// Asks the store for those whose turn it is.
pub(super) fn ask(world: &mut World) {
    let now = world.resource::<RoomInfo>().now;
    let Some(Characters { waiting, asked, .. }) = world.get_resource_mut().map(Mut::into_inner)
    else {
        return;
    };
    let due = waiting.iter_mut().filter(|(_, waiting)| waiting.turn.is_err_and(|at| at <= now));
    let wanted: Vec<_> = due
        .map(|(player, waiting)| {
            *asked += 1;
            waiting.turn = Ok(*asked);
            Report::CharacterWanted(player.clone(), *asked)
        })
        .collect();
    world.resource_mut::<Outbox>().reports.extend(wanted);
}

pub(super) fn next_due(world: &World) -> Option<Duration> {
    world
        .get_resource::<Characters>()?
        .waiting
        .values()
        .filter_map(|waiting| waiting.turn.err())
        .min()
}
