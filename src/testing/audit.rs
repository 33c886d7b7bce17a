//! Compares a client's view with its room's world.

use std::collections::BTreeSet;

use crate::{
    prelude::*,
    protocol::{codec, limits, registry::Kind, schema::Usage, shape, view::View},
};

/// What differs, with the room's value. One that only lags is not the same twice.
pub(super) type Difference = (String, NetId, Vec<u8>);

pub(super) fn differences(
    world: &mut World,
    client: (&View, &crate::protocol::registry::Registry),
) -> BTreeSet<Difference> {
    let ((view, registry), mut found) = (client, BTreeSet::new());
    let settings = world.resource::<RoomInfo>().settings().clone();
    let mut open = world.query_filtered::<&NetId, (With<Replicated>, Without<SeenBy>, Without<ChildOf>, Without<Player>)>();
    let missing =
        open.iter(world).filter(|id| settings.view_radius.is_none() && view.get(**id).is_none());
    found.extend(missing.map(|id| ("an entity is missing".into(), *id, Vec::new())));
    for held in view.entities().chain(view.get(NetId::ROOM)) {
        let is_room = held.id == NetId::ROOM;
        let Some(entity) =
            world.resource::<NetIds>().entity(held.id).or(is_room.then_some(Entity::PLACEHOLDER))
        else {
            found.insert(("an entity is gone from the room".into(), held.id, Vec::new()));
            continue;
        };
        for (kind, declared) in registry.kinds().filter(|(kind, declared)| {
            *kind >= Kind::PLAYER && is_room == (declared.checked.schema.usage == Usage::Resource)
        }) {
            let truth = (declared.access.encode)(world, entity)
                .filter(|_| declared.audience == Audience::Everyone || held.value(kind).is_some());
            let references = truth
                .as_ref()
                .and_then(|bytes| declared.checked.inspect(bytes, limits::VALUE_BYTES).ok())
                .unwrap_or_default();
            let truth = truth
                .as_ref()
                .map(|bytes| shape::blank_unseen(bytes, &references, &|id| view.get(id).is_some()));
            if truth.as_deref() != held.bytes(kind) {
                found.insert((
                    format!("`{}` differs", declared.checked.schema.name),
                    held.id,
                    truth.unwrap_or_default().into(),
                ));
            }
        }
        let truth = world
            .get::<Transform>(entity)
            .filter(|_| world.get::<ChildOf>(entity).is_none())
            .map(|transform| transform.translation);
        if let Some((truth, trail)) = truth.zip(held.trail.as_ref()) {
            let error = (trail.newest.pose.position - truth)
                * Vec3::new(1.0, 1.0, f32::from(settings.space == Space::ThreeD));
            found.extend(
                (error.length() > settings.far_error()).then(|| {
                    ("the position differs".into(), held.id, codec::encode(&truth).into())
                }),
            );
        }
    }
    found
}
