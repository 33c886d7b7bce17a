//! Reads what the store had into today's types. It is whole or it is refused.

use std::collections::{BTreeMap, HashMap, HashSet};

use bevy_ecs::prelude::*;
use smallvec::SmallVec;

use super::table::{self, EXISTS, Types};
use crate::protocol::{
    save::{self, ColumnType, Head, ROOM_KEY, TimerRow},
    schema::TypeReader,
    stored::Convert,
};

pub(super) type Value = SmallVec<[u8; 16]>;

/// How the values of one stored column become today's.
enum Route<'a> {
    Same(u16),
    /// The first that takes the value whole. Migrations come before reading by name.
    Changed(Box<TypeReader>, Vec<(u16, &'a Convert)>),
    Discarded,
}

pub(super) struct Reader<'a> {
    types: &'a Types,
    routes: HashMap<u16, (String, Route<'a>)>,
    /// The names that the writer knew.
    known: HashSet<String>,
}

impl<'a> Reader<'a> {
    pub fn new(types: &'a Types) -> Self {
        Self { types, routes: HashMap::new(), known: HashSet::new() }
    }

    fn route(&self, ColumnType { name, layout, .. }: &ColumnType) -> Result<Route<'a>, String> {
        let find = |name: &str| (0..).zip(self.types.forms()).find(|(_, form)| form.name == name);
        let own = find(name);
        if let Some((number, _)) = own.filter(|(_, form)| form.layout == layout) {
            return Ok(Route::Same(number));
        }
        let migrations = self.types.migrations.iter().filter(|migration| migration.from == *name);
        let ways: Vec<_> = migrations
            .filter_map(|migration| Some((find(&migration.to)?.0, &migration.convert)))
            .chain(own.map(|(number, form)| (number, &form.convert)))
            .collect();
        if ways.is_empty() && self.types.discarded.contains(name) {
            return Ok(Route::Discarded);
        }
        let reader = serde_json::from_slice(layout)
            .map_err(|error| format!("the schema of `{name}` is unreadable: {error}"))?;
        Ok(Route::Changed(TypeReader::new(reader).into(), ways))
    }

    /// Calls back with each row of a sheet, in today's column and form.
    pub fn read(
        &mut self,
        sheet: &[u8],
        mut each: impl FnMut(u64, u16, Option<Value>) -> Result<(), String>,
    ) -> Result<(), String> {
        let (described, rows) = save::read_sheet(sheet)?;
        self.known.extend(described.iter().map(|stored| stored.name.clone()));
        for stored in described.into_iter().filter(|stored| !stored.layout.is_empty()) {
            let route = self.route(&stored)?;
            self.routes.insert(stored.column, (stored.name, route));
        }
        for row in rows {
            let (key, column, value) = row?;
            let (name, route) = self.routes.get(&column).ok_or("a row has no type")?;
            match (route, value) {
                (Route::Discarded, _) => {}
                (Route::Same(number), _) => each(key, *number, value.map(Value::from))?,
                (Route::Changed(_, ways), None) => {
                    ways.iter().try_for_each(|(number, _)| each(key, *number, None))?
                }
                (Route::Changed(stored, ways), Some(bytes)) => {
                    let mut cause = format!(
                        "this build has no such type; map it with `app.migrate`, or drop it with `app.discard({name:?})`"
                    );
                    let converted = ways.iter().find_map(|(number, convert)| {
                        Some((
                            *number,
                            convert(stored, bytes)
                                .map_err(|error| cause = format!("{error}; add an `app.migrate`"))
                                .ok()?,
                        ))
                    });
                    let (number, bytes) = converted.ok_or_else(|| format!("`{name}`: {cause}"))?;
                    each(key, number, Some(bytes.into()))?;
                }
            }
        }
        Ok(())
    }
}

/// A room as its last record left it.
pub(in crate::room) struct Image {
    /// With all the timers.
    pub head: Head,
    /// By key. A resource with no value is absent.
    pub(super) entities: BTreeMap<u64, Vec<(u16, Option<Value>)>>,
    /// The columns that the build which saved it had too. An entity with no value in one has none.
    pub(super) known: Vec<u16>,
}

pub(in crate::room) fn image(
    world: &World,
    history: &[bytes::Bytes],
) -> Result<Option<Image>, String> {
    let types = table::of(world);
    let (mut reader, mut last) = (Reader::new(&types), None);
    let (mut entities, mut timers) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for mut record in history.iter().map(|record| &record[..]) {
        let head = last.insert(save::read_head(&mut record)?);
        timers.extend(head.timers.drain(..).map(|row| ((row.is_alarm, row.name), row.setting)));
        reader.read(record, |key, number, value| {
            let column = types
                .columns
                .get(usize::from(number))
                .ok_or("a saved value has become a letter")?;
            if value.is_none() && number == EXISTS {
                entities.remove(&key);
            } else if column.is_resource == (key == ROOM_KEY) {
                let values = entities.entry(key).or_default();
                values.retain(|(other, _)| *other != number);
                values.push((number, value));
            } else if value.is_some() {
                return Err(format!(
                    "`{}`: a component cannot become a resource, nor a resource a component",
                    column.stored.form.name
                ));
            }
            Ok(())
        })?;
    }
    let timers = timers
        .into_iter()
        .map(|((is_alarm, name), setting)| TimerRow { is_alarm, name, setting })
        .collect();
    let known = types
        .numbered()
        .filter(|(_, column)| reader.known.contains(&column.stored.form.name))
        .map(|(number, _)| number)
        .collect();
    Ok(last.map(|head| Image { head: Head { timers, ..head }, entities, known }))
}

/// Whether a room of this build could take the character.
pub(crate) fn check_character(world: &World, sheet: &[u8]) -> Result<(), String> {
    super::characters::read(&table::of(world), sheet).map(drop)
}
