//! Writes all of a room.

use bevy_ecs::{archetype::Archetype, prelude::*};

use super::{
    Unsaved,
    characters::Leased,
    table::{Column, Types},
};
use crate::{
    protocol::{
        save::{Counters, Head, ROOM_KEY, Rows, TimerRow},
        stored::Saved,
    },
    room::{Alarms, RoomInfo, RoomRng, Timers, entities::Census},
};

/// Whether entities of this kind have the column in the room's own records. A character is stored apart.
pub(super) fn is_in(column: &Column, archetype: &Archetype, world: &World) -> bool {
    let is_leased =
        || world.component_id::<Leased>().is_some_and(|leased| archetype.contains(leased));
    archetype.contains(column.component) && !(column.in_character.is_some() && is_leased())
}

pub(super) fn saved_kinds(world: &World) -> impl Iterator<Item = &Archetype> {
    let [saved, unsaved] = [world.component_id::<Saved>(), world.component_id::<Unsaved>()];
    world.archetypes().iter().filter(move |archetype| {
        !archetype.is_empty()
            && saved.is_some_and(|id| archetype.contains(id))
            && !unsaved.is_some_and(|id| archetype.contains(id))
    })
}

/// Gives the rows, and the columns that they use.
pub(super) fn rows(world: &World, types: &Types) -> Result<(Rows, Vec<u16>), String> {
    let (mut rows, mut used) = (Rows::default(), Vec::new());
    for (number, column) in types.numbered().filter(|(_, column)| column.is_resource) {
        // The rules may insert it again, so its absence is a fact to keep.
        if !rows.write(ROOM_KEY, number, |out| {
            column.holder(world).map_or(Ok(false), |holder| column.write(world, holder, out))
        })? {
            rows.set(ROOM_KEY, number, None);
        }
        used.push(number);
    }
    for archetype in saved_kinds(world) {
        let columns: Vec<_> =
            types.numbered().filter(|(_, column)| is_in(column, archetype, world)).collect();
        used.extend(columns.iter().map(|(number, _)| *number));
        for entity in archetype.entities().iter().map(|entity| world.entity(entity.id())) {
            let key = entity.get::<Saved>().map_or(ROOM_KEY, |saved| saved.key);
            for (number, column) in &columns {
                rows.write(key, *number, |out| column.write(world, entity, out))?;
            }
        }
    }
    used.sort_unstable();
    used.dedup();
    Ok((rows, used))
}

pub(super) fn head(world: &World, timers: Vec<TimerRow>) -> Head {
    let (info, rng, census) =
        (world.resource::<RoomInfo>(), world.resource::<RoomRng>(), world.resource::<Census>());
    Head {
        epoch: info.epoch,
        tick: info.tick,
        now: info.now,
        elapsed: info.elapsed,
        is_final: info.life.ending.is_some(),
        seed: info.seed,
        counters: Counters {
            rng: (rng.get_seed(), rng.get_stream(), rng.get_word_pos()),
            last_id: census.last_id,
            id_blocks: census.blocks,
            last_key: census.last_key,
            round_start: info.round_start,
        },
        timers,
    }
}

pub(super) fn all_timers(world: &World) -> Vec<TimerRow> {
    world
        .resource::<Timers>()
        .0
        .rows(false)
        .chain(world.resource::<Alarms>().0.rows(true))
        .collect()
}
