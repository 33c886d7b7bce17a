//! A replay as JSON Lines, decoded with the schema that it carries.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
};

use serde::Serialize;

use super::{
    NetId, Pose,
    replay::{ReplayError, ReplayReader},
    schema::TypeReader,
    view::Held,
};

type Values<'a> = BTreeMap<&'a str, serde_json::Value>;

#[derive(Serialize)]
struct Line<'a> {
    tick: u64,
    resources: Values<'a>,
    entities: Vec<Entity<'a>>,
}

#[derive(Serialize)]
struct Entity<'a> {
    id: NetId,
    #[serde(flatten)]
    pose: Option<Pose>,
    components: Values<'a>,
}

pub(crate) fn export(
    reader: ReplayReader<impl Read>,
    out: &mut impl Write,
) -> Result<(), ReplayError> {
    let types =
        reader.header.types.iter().map(|schema| Ok((schema.name.clone(), schema.reader()?)));
    let types: Vec<(String, TypeReader)> =
        types.collect::<Result<_, serde_json::Error>>().map_err(|_| ReplayError::Damaged)?;
    let values = |held: &Held| {
        let decode = |value: &super::view::Value| {
            let (name, reader) = types.get(usize::from(value.kind.0))?;
            let bytes = value.bytes.as_deref()?;
            // JSON has no form for some values, such as a map whose keys are structs.
            Some((
                &**name,
                reader.to_json(bytes).unwrap_or_else(|| serde_json::json!({ "bytes": bytes })),
            ))
        };
        held.values.iter().filter_map(decode).collect()
    };
    reader.play(|tick, view| {
        let entity = |held: &Held| Entity {
            id: held.id,
            pose: held.trail.as_ref().map(|trail| trail.newest.at(tick as f64)),
            components: values(held),
        };
        let mut entities: Vec<_> = view.entities().map(entity).collect();
        entities.sort_by_key(|entity| entity.id);
        let resources = view.get(NetId::ROOM).map(values).unwrap_or_default();
        serde_json::to_writer(&mut *out, &Line { tick, resources, entities })
            .map_err(io::Error::from)?;
        out.write_all(b"\n")
    })
}
