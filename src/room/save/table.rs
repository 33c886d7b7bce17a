//! The types that a room saves, and how stored ones become them.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bevy_app::App;
use bevy_ecs::{component::ComponentId, prelude::*, resource::IS_RESOURCE};
use parking_lot::Mutex;

use super::letters::LetterType;
use crate::{
    protocol::{
        Driven, Payload, Placement,
        registry::Kind,
        save::ColumnType,
        stored::{Convert, StoredComponent, StoredType},
    },
    room::{RoomInfo, hooks::note_mistake},
};

/// Shared by a game's rooms, since tracing a type costs more than building a room.
pub(in crate::room) type Traced = Mutex<HashMap<TypeId, Result<Arc<StoredComponent>, String>>>;

/// The first column is `Saved` itself. Its removal is a despawn.
pub(super) const EXISTS: u16 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::room) enum Keeping {
    Durable,
    /// Its changes make no journal record, but it joins any that its entity is in.
    Loose,
}

pub(super) struct Column {
    pub stored: Arc<StoredComponent>,
    pub component: ComponentId,
    pub is_resource: bool,
    pub keeping: Keeping,
    /// For a part of the character: gives a player who lacks it the default.
    pub in_character: Option<fn(&mut EntityWorldMut)>,
}

pub(super) struct Migration {
    pub from: String,
    pub to: String,
    pub convert: Convert,
}

#[derive(Default)]
pub(super) struct Types {
    pub columns: Vec<Column>,
    pub letters: Vec<LetterType>,
    pub migrations: Vec<Migration>,
    pub unsaved: Vec<ComponentId>,
    pub discarded: Vec<String>,
}

/// It is shared only once the rules have run.
#[derive(Resource, Default)]
pub(super) struct Table(pub Arc<Types>);

pub(super) fn edit(app: &mut App) -> &mut Types {
    Arc::get_mut(&mut app.world_mut().resource_mut::<Table>().into_inner().0)
        .expect("nothing holds the table while a room is built")
}

pub(super) fn of(world: &World) -> Arc<Types> {
    world.resource::<Table>().0.clone()
}

fn find_or_add(
    app: &mut App,
    id: TypeId,
    keeping: Keeping,
    make: impl FnOnce() -> Result<StoredComponent, String>,
) -> Option<usize> {
    if let Some(index) = edit(app).columns.iter().position(|column| column.stored.form.id == id) {
        return Some(index);
    }
    let traced = app
        .world()
        .resource::<RoomInfo>()
        .blueprint
        .traced
        .lock()
        .entry(id)
        .or_insert_with(|| make().map(Arc::new))
        .clone();
    let stored = traced.map_err(|mistake| note_mistake(app, mistake)).ok()?;
    let component = (stored.register)(app.world_mut());
    let required = app.world().get_required_components_by_id(component);
    let is_resource =
        required.is_some_and(|required| required.iter_ids().any(|id| id == IS_RESOURCE));
    let columns = &mut edit(app).columns;
    columns.push(Column { stored, component, is_resource, keeping, in_character: None });
    Some(columns.len() - 1)
}

/// Adds one of the room's own types.
pub(in crate::room) fn add<T: Component>(
    app: &mut App,
    keeping: Keeping,
    make: impl FnOnce() -> Result<StoredComponent, String>,
) {
    find_or_add(app, TypeId::of::<T>(), keeping, make);
}

/// An entity with one of a game's types is saved for its sake.
fn add_with_entity(
    app: &mut App,
    id: TypeId,
    make: fn() -> Result<StoredComponent, String>,
) -> Option<usize> {
    let known = edit(app).columns.len();
    let index = find_or_add(app, id, Keeping::Durable, make)?;
    let Column { stored, is_resource, .. } = &edit(app).columns[index];
    let (stored, is_new_component) = (stored.clone(), index == known && !is_resource);
    if is_new_component {
        require_saved(app, stored.require, &stored.form.name);
    }
    Some(index)
}

pub(super) fn require_saved(app: &mut App, require: fn(&mut World) -> bool, name: &str) {
    if !require(app.world_mut()) {
        note_mistake(
            app,
            format!(
                "an entity has `{name}` before it is saved; register it first, or spawn in `Startup`"
            ),
        );
    }
}

pub(super) fn add_games<T: Component + Payload>(
    app: &mut App,
    adjust: fn(&mut Column),
) -> &mut App {
    if let Some(index) = add_with_entity(app, TypeId::of::<T>(), StoredComponent::plain::<T>) {
        adjust(&mut edit(app).columns[index]);
    }
    app
}

/// Adds what the protocol declares, but for what the room works out again.
pub(super) fn add_declared(app: &mut App) {
    let registry = app.world().resource::<RoomInfo>().blueprint.registry.clone();
    let derived = [TypeId::of::<Driven>(), TypeId::of::<Placement>()];
    for (_, declared) in registry
        .kinds()
        .filter(|(kind, declared)| *kind > Kind::MAP && !derived.contains(&declared.checked.id))
    {
        add_with_entity(app, declared.checked.id, declared.access.stored);
    }
    let mover = edit(app)
        .columns
        .iter_mut()
        .find(|column| column.stored.form.id == TypeId::of::<crate::sim::Mover>());
    mover.into_iter().for_each(|mover| mover.keeping = Keeping::Loose);
}

/// Applies the opt-outs, once the rules have run, and finds what is wrong with the rest.
pub(in crate::room) fn finish(app: &mut App) -> Result<(), String> {
    let is_persistent = app.world().resource::<RoomInfo>().settings().persistent;
    let types = edit(app);
    types.columns.retain(|column| !types.unsaved.contains(&column.component));

    let mut names = HashSet::new();
    if let Some(twice) = types.forms().find(|form| !names.insert(&form.name)) {
        return Err(format!("two saved types or letters are called `{}`; rename one", twice.name));
    }
    if let Some(Migration { from, to, .. }) =
        types.migrations.iter().find(|migration| !names.contains(&migration.to))
    {
        return Err(format!(
            "`{from}` migrates to `{to}`, which is not saved; declare it or give it to `app.save`"
        ));
    }
    for column in types.columns.iter().filter(|column| column.in_character.is_some()) {
        let problem = match column {
            _ if !is_persistent => "the game needs the setting `persistent`",
            _ if column.is_resource => "it must be a component",
            _ if column.stored.form.has_references => {
                "it cannot hold a `NetId`, which means nothing in another room"
            }
            Column { keeping: Keeping::Loose, .. } => "it cannot be `checkpoint_only`",
            _ => continue,
        };
        return Err(format!("`{}` is part of a character, so {problem}", column.stored.form.name));
    }
    Ok(())
}

impl Types {
    pub fn numbered(&self) -> impl Iterator<Item = (u16, &Column)> {
        (0..).zip(&self.columns)
    }

    /// The columns' forms, and then the letters'.
    pub fn forms(&self) -> impl Iterator<Item = &StoredType> {
        self.columns
            .iter()
            .map(|column| &column.stored.form)
            .chain(self.letters.iter().map(|letter| &letter.form))
    }

    fn form(&self, number: u16) -> Option<&StoredType> {
        match usize::from(number).checked_sub(self.columns.len()) {
            None => Some(&self.columns[usize::from(number)].stored.form),
            Some(letter) => self.letters.get(letter).map(|letter| &letter.form),
        }
    }

    pub fn describe(&self, columns: impl IntoIterator<Item = u16>) -> Vec<ColumnType> {
        let describe = |column: u16| {
            let StoredType { name, layout, .. } = self.form(column)?;
            Some(ColumnType { column, name: name.clone(), layout: layout.clone() })
        };
        columns.into_iter().filter_map(describe).collect()
    }

    /// For a save: the columns that it has rows of, and the names of the rest.
    pub fn describe_all(&self, used: &[u16]) -> Vec<ColumnType> {
        let mut all = self.describe(0..self.columns.len() as u16);
        all.iter_mut()
            .filter(|described| !used.contains(&described.column))
            .for_each(|unused| unused.layout.clear());
        all
    }

    pub fn has_characters(&self) -> bool {
        self.columns.iter().any(|column| column.in_character.is_some())
    }
}

impl Column {
    pub fn write(
        &self,
        world: &World,
        entity: EntityRef,
        out: &mut Vec<u8>,
    ) -> Result<bool, String> {
        (self.stored.write)(world, entity, out)
            .map_err(|cause| format!("`{}` cannot be saved: {cause}", self.stored.form.name))
    }

    /// The entity that holds a resource.
    pub fn holder<'w>(&self, world: &'w World) -> Option<EntityRef<'w>> {
        world.get_entity(world.resource_entities().get(self.component)?).ok()
    }
}
