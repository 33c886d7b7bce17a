//! Puts a saved room in place of the one that `Startup` has just made.
//!
//! So the rules and `Startup` run as in any room, and what they make that is not saved is there.

use std::collections::HashMap;

use bevy_ecs::{
    lifecycle::{ADD, INSERT},
    message::message_update_system,
    prelude::*,
};
use bevy_time::{Fixed, Time};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{
    capture, characters,
    letters::Correspondence,
    load::Image,
    table::{self, Column},
};
use crate::{
    protocol::{
        PlayerId, Refusal,
        save::{Head, ROOM_KEY},
        stored::Saved,
    },
    room::{
        Alarms, Counters, LeaveReason, RoomInfo, RoomRng, Timers,
        entities::Census,
        mail::Outbox,
        seats::{self, Seats},
    },
};

/// After a crash, ids go on from further than the lost ticks can have reached. A client may still name one.
const LOST_IDS: u64 = 1 << 22;
const LOST_BLOCKS: u64 = 1 << 12;

/// Only while a room is restored.
#[derive(Resource)]
struct Restored(HashMap<u64, Entity>);

pub(in crate::room) fn entity_of(world: &World, key: u64) -> Option<Entity> {
    world
        .get_resource::<Restored>()?
        .0
        .get(&key)
        .copied()
        .filter(|entity| world.get_entity(*entity).is_ok())
}

/// Call it before the rules, so that nothing which they or `Startup` make takes an old name.
pub(in crate::room) fn counters(world: &mut World, head: &Head) {
    let lost =
        u64::from(world.resource::<RoomInfo>().life.woke.is_some_and(|woke| woke.after_crash));
    let mut census = world.resource_mut::<Census>();
    (census.last_id, census.blocks) =
        (head.counters.last_id + lost * LOST_IDS, head.counters.id_blocks + lost * LOST_BLOCKS);
    census.last_key = head.counters.last_key;
}

pub(in crate::room) fn restore(
    world: &mut World,
    image: Image,
    held: &[(PlayerId, bytes::Bytes)],
) -> Result<(), String> {
    let (types, Image { head, entities, known }) = (table::of(world), image);
    for seat in world.resource::<Seats>().taken().map(|seat| seat.id).collect::<Vec<_>>() {
        seats::leave(world, seat, LeaveReason::RoomClosed, Refusal::SeatGone);
    }
    despawn_all_but(world, 0..0);

    let mut columns = vec![Vec::new(); types.columns.len()];
    let mut restored = HashMap::with_capacity(entities.len());
    for (key, values) in &entities {
        let entity = (*key != ROOM_KEY).then(|| {
            let mut entity = world.spawn(Saved::default());
            entity.get_mut::<Saved>().into_iter().for_each(|mut saved| saved.key = *key);
            *restored.entry(*key).or_insert(entity.id())
        });
        values.iter().for_each(|(number, value)| {
            columns[usize::from(*number)].push((entity, value.as_deref()))
        });
    }
    world.insert_resource(Restored(restored));

    // An observer that is told of one component looks for the others, so those that have one go last.
    let mut order: Vec<_> = types.columns.iter().zip(&columns).collect();
    order[2..].sort_by_key(|(column, _)| (!column.is_resource, is_observed(world, column)));
    for (column, values) in &order {
        values.iter().try_for_each(|(entity, value)| put(world, column, *entity, *value))?;
    }
    characters::restore(world, &types, held)?;
    // What those observers made or changed was made or changed the first time too, and is in the save.
    despawn_all_but(world, 1..head.counters.last_key + 1);
    let mut scratch = Vec::new();
    for (key, values) in &entities {
        let absent = known.iter().filter(|number| {
            values.iter().all(|(stored, value)| stored != *number || value.is_none())
        });
        entity_of(world, *key).into_iter().try_for_each(|entity| {
            strip(world, entity, absent.clone().map(|number| &types.columns[usize::from(*number)]))
        })?;
    }
    for (column, values) in order
        .iter()
        .skip(2)
        .filter(|(column, _)| column.stored.form.id != std::any::TypeId::of::<seats::Seated>())
    {
        for (entity, value) in *values {
            scratch.clear();
            let holder =
                entity.map_or_else(|| column.holder(world), |entity| world.get_entity(entity).ok());
            let is_there =
                holder.map_or(Ok(false), |holder| column.write(world, holder, &mut scratch))?;
            if is_there.then_some(&scratch[..]) != *value {
                put(world, column, *entity, *value)?;
            }
        }
    }
    despawn_all_but(world, 1..head.counters.last_key + 1);
    world.remove_resource::<Restored>();
    restore_head(world, head);
    Ok(())
}

/// Removes what an observer or a `#[require]` has given the entity again, after the game took it away.
fn strip<'a>(
    world: &mut World,
    entity: Entity,
    absent: impl Iterator<Item = &'a Column>,
) -> Result<(), String> {
    let (target, mut strays) = (world.entity(entity), Vec::new());
    for column in absent.filter(|column| capture::is_in(column, target.archetype(), world)) {
        strays.extend(column.write(world, target, &mut Vec::new())?.then_some(column.component));
    }
    if !strays.is_empty() {
        world.entity_mut(entity).remove_by_ids(&strays);
    }
    Ok(())
}

fn is_observed(world: &World, column: &Column) -> bool {
    let observers =
        [ADD, INSERT].into_iter().filter_map(|event| world.observers().try_get_observers(event));
    observers
        .into_iter()
        .any(|observers| observers.component_observers().contains_key(&column.component))
}

/// With no entity it is a resource, and only those can have no value.
fn put(
    world: &mut World,
    column: &Column,
    entity: Option<Entity>,
    value: Option<&[u8]>,
) -> Result<(), String> {
    let Some(bytes) = value else {
        return Ok(_ = entity.is_none().then(|| world.remove_resource_by_id(column.component)));
    };
    let entity = entity
        .or(column.holder(world).map(|holder| holder.id()))
        .unwrap_or_else(|| world.spawn_empty().id());
    (column.stored.put)(world, entity, bytes)
        .map_err(|cause| format!("`{}`: {cause}", column.stored.form.name))?;
    world.flush();
    Ok(())
}

/// Despawning can make more, as when an observer drops loot.
fn despawn_all_but(world: &mut World, keys: std::ops::Range<u64>) {
    for _ in 0..crate::protocol::limits::VALUE_DEPTH {
        let all = capture::saved_kinds(world)
            .flat_map(|archetype| archetype.entities())
            .map(|entity| entity.id());
        let strays: Vec<_> = all
            .filter(|entity| {
                world.get::<Saved>(*entity).is_some_and(|saved| !keys.contains(&saved.key))
            })
            .collect();
        if strays.is_empty() {
            return;
        }
        strays.into_iter().for_each(|stray| _ = world.try_despawn(stray));
        world.flush();
    }
}

fn restore_head(world: &mut World, head: Head) {
    let (seed, stream, position) = head.counters.rng;
    let mut rng = ChaCha20Rng::from_seed(seed);
    rng.set_stream(stream);
    rng.set_word_pos(position);
    **world.resource_mut::<RoomRng>() = rng;
    world.resource_mut::<Time>().advance_to(head.elapsed);
    world.resource_mut::<Time<Fixed>>().advance_to(head.elapsed);
    let mut info = world.resource_mut::<RoomInfo>();
    (info.round_start, info.elapsed, info.life.is_asked) =
        (head.counters.round_start, head.elapsed, false);
    world.resource_mut::<Timers>().0.restore(&head.timers, false);
    world.resource_mut::<Alarms>().0.restore(&head.timers, true);
    // Nor is anything that was said or counted on the way news.
    world.resource_mut::<Seats>().closing = None;
    world.resource_mut::<Counters>().0.clear();
    world
        .get_resource_mut()
        .into_iter()
        .for_each(|mut letters| *letters = Correspondence::default());
    *world.resource_mut::<Outbox>() = Outbox::default();
    // Bevy keeps messages and removals for two updates.
    for _ in 0..2 {
        world.run_system_cached(message_update_system).ok();
        world.clear_trackers();
    }
}
