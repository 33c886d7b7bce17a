//! Copies a client's view into a Bevy world.

use bevy_ecs::prelude::*;
use bevy_platform::collections::{HashMap, HashSet};
use bevy_transform::components::Transform;

use super::{Client, Seen};
use crate::protocol::{
    NetId, NetIds, Parent, Teleported, registry::Kind, schema::Usage, view::Change,
};

/// Keeps one world in step with one client. [`ClientPlugin`](super::ClientPlugin) runs one; use it
/// directly with the test harness.
///
/// Each entity in view gets an entity with its [`NetId`], its declared components, `Transform` and
/// `ChildOf`. It keeps that entity, and whatever you add to it, across a resume.
#[derive(Default)]
pub struct Mirror {
    /// What each mirrored entity was last given, so that an equal value is not a change.
    given: HashMap<NetId, HashMap<Kind, Vec<u8>>>,
    /// Children whose parent has not arrived.
    orphans: HashSet<NetId>,
}

impl Mirror {
    /// Applies everything that changed since the last call, and moves what is moving.
    pub fn sync(&mut self, client: &mut Client, world: &mut World) {
        world.init_resource::<NetIds>();
        let mut changes = std::mem::take(&mut client.changes);
        if !std::mem::replace(&mut client.is_mirrored, true) {
            // A client that this has not seen before: nothing of an earlier one may stay.
            self.given
                .keys()
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| self.remove(client, id, world));
            changes.extend(
                client.entities().map(|seen| seen.id()).chain([NetId::ROOM]).map(Change::Entered),
            );
        }

        for change in changes {
            let (Change::Entered(id) | Change::Left(id) | Change::Value(id, _)) = change;
            match (client.entity(id), change) {
                (None, _) => self.remove(client, id, world),
                (Some(seen), Change::Value(_, kind)) => self.copy(client, seen, kind, world),
                (Some(seen), _) => client
                    .registry()
                    .kinds()
                    .for_each(|(kind, _)| self.copy(client, seen, kind, world)),
            }
        }
        self.orphans.retain(|id| !adopt(*id, world));
        client.entities().for_each(|seen| place(seen, world));
    }

    fn copy(&mut self, client: &Client, seen: Seen, kind: Kind, world: &mut World) {
        let id = seen.id();
        let Some(declared) = client.registry().get(kind) else { return };
        let entity = match world.resource::<NetIds>().entity(id) {
            Some(entity) => entity,
            None if id == NetId::ROOM => Entity::PLACEHOLDER,
            None => {
                // With its pose from the start, for observers of the components that follow.
                let mut entity = world.spawn(id);
                seen.pose().map(|pose| entity.insert(Transform::from(pose)));
                let entity = entity.id();
                world.resource_mut::<NetIds>().0.insert(id, entity);
                entity
            }
        };
        let is_new = !self.given.contains_key(&id);
        let given = self.given.entry(id).or_default();
        let bytes = seen.bytes(kind);
        if given.get(&kind).map(Vec::as_slice) == bytes {
            return;
        }
        match bytes.and_then(|bytes| Some((bytes, (declared.access.decode)(bytes)?))) {
            Some((bytes, insert)) => {
                given.insert(kind, bytes.into());
                insert(world, entity);
            }
            None => {
                given.remove(&kind);
                (declared.access.remove)(world, entity);
            }
        }
        if kind == Kind::PARENT {
            self.orphans.insert(id);
        }
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && kind == Kind::TELEPORTS
            && !is_new
        {
            entity.insert(Teleported);
        }
    }

    fn remove(&mut self, client: &Client, id: NetId, world: &mut World) {
        let given = self.given.remove(&id).unwrap_or_default();
        for declared in given.keys().filter_map(|kind| client.registry().get(*kind)) {
            if declared.checked.schema.usage == Usage::Resource {
                (declared.access.remove)(world, Entity::PLACEHOLDER);
            }
        }
        let Some(entity) = world.resource_mut::<NetIds>().0.remove(&id) else { return };
        // Mirrored children go when the server says so, not with their parent.
        for child in
            world.get::<Children>(entity).map(|children| children.to_vec()).unwrap_or_default()
        {
            if let Some(&id) = world.get::<NetId>(child) {
                world.entity_mut(child).remove::<ChildOf>();
                self.orphans.insert(id);
            }
        }
        world.try_despawn(entity).ok();
    }
}

/// Makes `ChildOf` agree with what the server said. False if the parent is still to come.
fn adopt(id: NetId, world: &mut World) -> bool {
    let ids = world.resource::<NetIds>();
    let Some(child) = ids.entity(id).filter(|child| world.get_entity(*child).is_ok()) else {
        return true;
    };
    let wanted =
        world.get::<Parent>(child).map(|parent| parent.0).filter(|parent| *parent != NetId::NONE);
    let parent = wanted.and_then(|parent| ids.entity(parent));
    match parent {
        Some(parent) => world.entity_mut(child).insert(ChildOf(parent)).id(),
        None => world.entity_mut(child).remove::<ChildOf>().id(),
    };
    parent.is_some() == wanted.is_some()
}

fn place(seen: Seen, world: &mut World) {
    let Some(Ok(mut entity)) =
        world.resource::<NetIds>().entity(seen.id()).map(|entity| world.get_entity_mut(entity))
    else {
        return;
    };
    match (seen.pose(), entity.get_mut::<Transform>()) {
        // The scale is the client's own to set.
        (Some(pose), Some(mut transform)) => {
            transform.set_if_neq(Transform::from(pose).with_scale(transform.scale));
        }
        (Some(pose), None) => drop(entity.insert(Transform::from(pose))),
        (None, _) => {}
    }
}
