//! A replay as JSON Lines, decoded with the schema that it carries.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
};

use serde::Serialize;

use super::{
    NetId, Pose, SeatId,
    replay::{self, Event, ReplayError, ReplayHeader, Segment},
    schema::{TypeReader, TypeSchema},
    view::Held,
};

type Values<'a> = BTreeMap<&'a str, serde_json::Value>;

#[derive(Serialize)]
struct Line<'a> {
    tick: u64,
    resources: Values<'a>,
    entities: Vec<Entity<'a>>,
    events: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Entity<'a> {
    id: NetId,
    #[serde(flatten)]
    pose: Option<Pose>,
    components: Values<'a>,
}

#[derive(Serialize)]
struct Message<'a> {
    name: &'a str,
    from: Option<SeatId>,
    value: serde_json::Value,
}

fn readers(schemas: &[TypeSchema]) -> Result<Vec<(&str, TypeReader)>, ReplayError> {
    schemas
        .iter()
        .map(|schema| Ok((&*schema.name, schema.reader().map_err(|_| ReplayError::Damaged)?)))
        .collect()
}

fn decode<'a>(
    readers: &[(&'a str, TypeReader)],
    index: u8,
    bytes: &[u8],
) -> Option<(&'a str, serde_json::Value)> {
    let (name, reader) = readers.get(usize::from(index))?;
    // JSON has no form for some values, such as a map whose keys are structs.
    Some((name, reader.to_json(bytes).unwrap_or_else(|| serde_json::json!({ "bytes": bytes }))))
}

pub(crate) fn export(mut file: impl Read, out: &mut impl Write) -> Result<(), ReplayError> {
    let header = ReplayHeader::unpack(&mut file)?;
    let (types, messages) = (readers(&header.layout.types)?, readers(&header.layout.messages)?);
    let values = |held: &Held| {
        held.values
            .iter()
            .filter_map(|value| decode(&types, value.kind.0, value.bytes.as_deref()?))
            .collect()
    };
    replay::play(
        &header,
        || Segment::unpack(&mut file),
        |tick, view, events| {
            let entity = |held: &Held| Entity {
                id: held.id,
                pose: held.trail.as_ref().map(|trail| trail.newest.at(tick as f64)),
                components: values(held),
            };
            let mut entities: Vec<_> = view.entities().map(entity).collect();
            entities.sort_by_key(|entity| entity.id);
            let resources = view.get(NetId::ROOM).map(values).unwrap_or_default();
            let message = |event: &Event| {
                decode(&messages, event.topic.0, &event.bytes).map(|(name, value)| Message {
                    name,
                    from: event.from,
                    value,
                })
            };
            let events = events.iter().filter_map(message).collect();
            serde_json::to_writer(&mut *out, &Line { tick, resources, entities, events })
                .map_err(io::Error::from)?;
            Ok(out.write_all(b"\n")?)
        },
    )
}
