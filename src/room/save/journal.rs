//! Finds what each tick of a persistent room has changed.
//!
//! Bevy's change marks and observers say where to look. A copy of each durable value as it was last
//! recorded says whether it really differs, so a system that writes the same value writes nothing.

use std::mem;

use bevy_ecs::{
    change_detection::Tick,
    entity::{EntityHashMap, EntityIndexSet},
    prelude::*,
    resource::IsResource,
};
use bytes::Bytes;
use smallvec::SmallVec;

use super::{
    Unsaved, capture,
    characters::{self, Leased},
    key, key_of,
    table::{EXISTS, Keeping, Types},
};
use crate::{
    protocol::{
        save::{ROOM_KEY, Rows},
        stored::Watcher,
    },
    room::{Alarms, RoomInfo, Timers},
};

/// Stands for all the resources.
const ROOM: Entity = Entity::PLACEHOLDER;
/// Stands for every column of an entity. It sorts first.
const WHOLE: u16 = EXISTS;

/// What a persistent room's journal is told, beside Bevy's change marks.
#[derive(Resource, Default)]
pub(in crate::room) struct Notes {
    /// Entities that have gained a marker or a relation, or lost anything.
    reshaped: Vec<Entity>,
    /// Those that have lost something loose.
    stripped: Vec<Entity>,
    /// Their loose values go into the next record, whenever that is. A request or a contact whose effect is
    /// recorded must not happen again.
    pub riders: EntityIndexSet,
}

/// One entity's durable values, as the store has them.
#[derive(Default)]
struct Recorded {
    key: u64,
    values: Vec<(u16, SmallVec<[u8; 16]>)>,
    /// The store may have loose values that the entity has lost.
    is_stripped: bool,
}

pub(super) struct Journal {
    /// How many records the room has ever had.
    pub records: u64,
    recorded: EntityHashMap<Recorded>,
    /// Columns that can change in place. Each is watched once some entity has had it.
    unwatched: Vec<u16>,
    watchers: Vec<(u16, Watcher)>,
    archetypes: usize,
    loose: Vec<u16>,
    last_tick: Tick,
    has_riders: bool,
    round_start: u64,
    /// The columns that a record has described since the last checkpoint.
    pub described: Vec<bool>,
    suspects: Vec<(Entity, u16)>,
    page: Page,
}

/// The record being written.
#[derive(Default)]
struct Page {
    rows: Rows,
    columns: Vec<u16>,
    scratch: Vec<u8>,
}

impl Journal {
    /// Takes the world as it stands for what the store has.
    pub fn new(world: &mut World, types: &Types, records: u64) -> Result<Self, String> {
        let durable = || types.numbered().filter(|(_, column)| column.keeping == Keeping::Durable);
        let can_change = |component| {
            world
                .components()
                .get_info(component)
                .is_some_and(|info| info.mutable() && info.layout().size() > 0)
        };
        let (unwatched, fixed): (Vec<_>, Vec<_>) = durable()
            .partition(|(number, column)| *number != EXISTS && can_change(column.component));
        let unsaved = world.register_component::<Unsaved>();
        world.init_resource::<Notes>();
        let gain =
            |gained: On<Insert>, mut notes: ResMut<Notes>| notes.reshaped.push(gained.entity);
        let loss = |lost: On<Remove>, mut notes: ResMut<Notes>| notes.reshaped.push(lost.entity);
        world
            .spawn(Observer::new(gain).with_components(
                fixed.iter().map(|(_, column)| column.component).chain([unsaved]),
            ));
        world.spawn(
            Observer::new(loss)
                .with_components(durable().map(|(_, column)| column.component).chain([unsaved])),
        );
        let loose = || {
            types
                .numbered()
                .filter(|(_, column)| column.keeping == Keeping::Loose && !column.is_resource)
        };
        let loose_loss =
            |lost: On<Remove>, mut notes: ResMut<Notes>| notes.stripped.push(lost.entity);
        world.spawn(
            Observer::new(loose_loss).with_components(loose().map(|(_, column)| column.component)),
        );
        world.flush();
        let saved = capture::saved_kinds(world)
            .flat_map(|archetype| archetype.entities())
            .map(|entity| entity.id());
        let suspects = saved.chain([ROOM]).map(|entity| (entity, WHOLE)).collect();
        let mut journal = Self {
            records,
            recorded: EntityHashMap::default(),
            unwatched: unwatched.iter().map(|(number, _)| *number).collect(),
            watchers: Vec::new(),
            archetypes: 0,
            has_riders: false,
            loose: loose().map(|(number, _)| number).collect(),
            last_tick: world.increment_change_tick(),
            round_start: world.resource::<RoomInfo>().round_start,
            described: vec![false; types.columns.len()],
            suspects,
            page: Page::default(),
        };
        journal.compare(world, types)?;
        journal.page = Page::default();
        world.resource_mut::<Timers>().0.changed = Some(Vec::new());
        world.resource_mut::<Alarms>().0.changed = Some(Vec::new());
        Ok(journal)
    }

    /// Notes this tick's changes. Those to characters go to their own list.
    pub fn look(&mut self, world: &mut World, types: &Types) -> Result<(), String> {
        if mem::replace(&mut self.archetypes, world.archetypes().len()) != self.archetypes {
            self.watch_new_columns(world, types);
        }
        let since = mem::replace(&mut self.last_tick, world.increment_change_tick());
        world.last_change_tick_scope(since, |world| {
            for (number, watcher) in &mut self.watchers {
                let is_resource = types.columns[usize::from(*number)].is_resource;
                watcher(world, &mut |entity| {
                    self.suspects.push((if is_resource { ROOM } else { entity }, *number))
                });
            }
        });
        let notes = world.resource_mut::<Notes>().into_inner();
        notes.stripped.drain(..).for_each(|entity| {
            _ = self.recorded.get_mut(&entity).map(|recorded| recorded.is_stripped = true)
        });
        self.has_riders = !notes.riders.is_empty();
        for entity in mem::take(&mut notes.reshaped) {
            self.suspects.push((
                if world.get::<IsResource>(entity).is_some() { ROOM } else { entity },
                WHOLE,
            ));
        }
        self.compare(world, types)
    }

    fn watch_new_columns(&mut self, world: &mut World, types: &Types) {
        let is_used = |number: &mut u16| {
            world
                .archetypes()
                .component_index()
                .contains_key(&types.columns[usize::from(*number)].component)
        };
        for number in self.unwatched.extract_if(.., is_used).collect::<Vec<_>>() {
            self.watchers
                .push((number, (types.columns[usize::from(number)].stored.watcher)(world)));
        }
    }

    fn compare(&mut self, world: &mut World, types: &Types) -> Result<(), String> {
        let mut suspects = mem::take(&mut self.suspects);
        suspects.sort_unstable();
        for group in suspects.chunk_by(|a, b| a.0 == b.0) {
            let (entity, is_whole) = (group[0].0, group[0].1 == WHOLE);
            let columns = || group.iter().map(|(_, number)| *number);
            let is_in_character =
                |number: u16| types.columns[usize::from(number)].in_character.is_some();
            if (is_whole || columns().any(is_in_character)) && world.get::<Leased>(entity).is_some()
            {
                characters::note_change(world, types, entity)?;
            }
            match is_whole {
                true => self.compare_entity(world, types, entity, 0..types.columns.len() as u16)?,
                false => self.compare_entity(world, types, entity, columns())?,
            }
        }
        suspects.clear();
        self.suspects = suspects;
        Ok(())
    }

    fn compare_entity(
        &mut self,
        world: &World,
        types: &Types,
        id: Entity,
        columns: impl Iterator<Item = u16>,
    ) -> Result<(), String> {
        let own = world.get_entity(id).ok();
        let key = if id == ROOM { Some(ROOM_KEY) } else { own.and_then(key) };
        if let Some(old) =
            self.recorded.get(&id).map(|recorded| recorded.key).filter(|old| Some(*old) != key)
        {
            self.recorded.remove(&id);
            self.page.set(old, EXISTS, false);
        }
        let Some(key) = key else { return Ok(()) };
        let (recorded, before) = (
            self.recorded.entry(id).or_insert(Recorded { key, ..Recorded::default() }),
            self.page.rows.0.len(),
        );
        for (number, column) in columns.map(|number| (number, &types.columns[usize::from(number)]))
        {
            if column.keeping == Keeping::Loose || column.is_resource != (id == ROOM) {
                continue;
            }
            let holder = own
                .or_else(|| column.holder(world))
                .filter(|holder| capture::is_in(column, holder.archetype(), world));
            self.page.scratch.clear();
            let is_there = holder
                .map_or(Ok(false), |holder| column.write(world, holder, &mut self.page.scratch))?;
            let value = &self.page.scratch[..];
            match (recorded.values.binary_search_by_key(&number, |(number, _)| *number), is_there) {
                (Ok(at), true) if recorded.values[at].1[..] != *value => {
                    recorded.values[at].1 = value.into()
                }
                (Ok(at), false) => drop(recorded.values.remove(at)),
                (Err(at), true) => recorded.values.insert(at, (number, value.into())),
                _ => continue,
            }
            self.page.set(key, number, is_there);
        }
        own.filter(|_| self.page.rows.0.len() > before)
            .map_or(Ok(()), |entity| self.add_loose(world, types, key, entity))
    }

    /// An item that is put down must not go back to where it was before it was picked up.
    fn add_loose(
        &mut self,
        world: &World,
        types: &Types,
        key: u64,
        entity: EntityRef,
    ) -> Result<(), String> {
        let is_stripped = self
            .recorded
            .get_mut(&entity.id())
            .is_some_and(|recorded| mem::take(&mut recorded.is_stripped));
        for (number, column) in
            self.loose.iter().map(|number| (*number, &types.columns[usize::from(*number)]))
        {
            if entity.contains_id(column.component)
                && self.page.rows.write(key, number, |out| column.write(world, entity, out))?
            {
                self.page.columns.push(number);
            } else if is_stripped {
                self.page.set(key, number, false);
            }
        }
        Ok(())
    }

    /// The tick's record, if anything has changed or `is_needed`.
    pub fn take_record(
        &mut self,
        world: &mut World,
        types: &Types,
        is_needed: bool,
    ) -> Result<Option<Bytes>, String> {
        let mut timers = world.resource_mut::<Timers>().0.take_changes(false);
        timers.extend(world.resource_mut::<Alarms>().0.take_changes(true));
        let round_start = world.resource::<RoomInfo>().round_start;
        if mem::replace(&mut self.round_start, round_start) == round_start
            && timers.is_empty()
            && self.page.rows.0.is_empty()
            && !is_needed
        {
            return Ok(None);
        }
        for rider in self
            .has_riders
            .then(|| mem::take(&mut world.resource_mut::<Notes>().riders))
            .into_iter()
            .flatten()
        {
            if let Some(key) = key_of(world, rider) {
                self.add_loose(world, types, key, world.entity(rider))?;
            }
        }
        let fresh = self
            .page
            .columns
            .drain(..)
            .filter(|number| !mem::replace(&mut self.described[usize::from(*number)], true));
        let record =
            self.page.rows.finish(Some(&capture::head(world, timers)), &types.describe(fresh));
        self.page.rows.0.clear();
        self.records += 1;
        Ok(Some(record))
    }
}

impl Page {
    /// Adds the value that is in `scratch`, or its removal.
    fn set(&mut self, key: u64, column: u16, is_there: bool) {
        self.rows.set(key, column, is_there.then_some(&self.scratch));
        self.columns.push(column);
    }
}
