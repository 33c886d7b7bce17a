//! A game's protocol as data, from which a client in another language decodes everything. `GET /schema/GAME` gives it.

use serde_json::{Value, json};

use super::{
    message::{ToClient, ToServer},
    registry::{DeclaredInput, Registry},
    schema::{TypeSchema, Usage},
};

pub(crate) fn describe(game: &str, registry: &Registry) -> Value {
    let ours = "our own types can be traced";
    let input = |declared: &Option<DeclaredInput>| {
        declared.as_ref().map(|declared| declared.checked.schema.clone())
    };
    let topics = registry.topics.iter().map(|topic| json!({ "schema": topic.checked.schema, "reply": topic.reply.as_ref().map(|reply| &reply.schema) }));
    json!({
        "game": game,
        "fingerprint": registry.fingerprint,
        "types": registry.types.iter().map(|declared| &declared.checked.schema).collect::<Vec<_>>(),
        "topics": Value::from_iter(topics),
        "input": input(&registry.input),
        "pulse": input(&registry.pulse),
        "to_client": TypeSchema::trace::<ToClient>(Usage::MessageFromRoom).expect(ours),
        "to_server": TypeSchema::trace::<ToServer>(Usage::MessageToRoom).expect(ours),
    })
}
