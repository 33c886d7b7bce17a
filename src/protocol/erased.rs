//! The typed work that is done for a declared type, behind plain function pointers.

use bevy_ecs::{component::ComponentId, prelude::*};
use serde::{Serialize, de::DeserializeOwned};

use super::{Call, Input, NetId, Payload, Pulse, Received, Refusal, Replied, codec};

/// Calls back with each changed value, encoded. A resource has no entity.
pub(crate) type Scanner = Box<
    dyn FnMut(&World, &mut Vec<u8>, &mut dyn FnMut(Option<Entity>, Result<&[u8], String>))
        + Send
        + Sync,
>;

/// A decoded value, ready to go on an entity or, for a resource, into the world.
pub(crate) type Insert = Box<dyn FnOnce(&mut World, Entity)>;

/// Triggers the room's event for a message from a player, or for the end of a call to one.
pub(crate) type Announce = fn(&mut World, Entity, &[u8], Result<&[u8], Refusal>);

/// How a replicated type is read from a world and put into one.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub register: fn(&mut World) -> ComponentId,
    pub scanner: fn(&mut World) -> Scanner,
    /// From an entity, or for a resource from the world.
    pub encode: fn(&World, Entity) -> Option<Vec<u8>>,
    pub decode: fn(&[u8]) -> Option<Insert>,
    pub remove: fn(&mut World, Entity),
    #[cfg(feature = "server")]
    pub stored: fn() -> Result<super::stored::StoredComponent, String>,
}

impl Access {
    pub fn component<T: Component + Payload>() -> Self {
        Self {
            register: World::register_component::<T>,
            scanner: component_scanner::<T>,
            encode: |world, entity| codec::try_encode(world.get::<T>(entity)?).ok(),
            decode: decode_component::<T>,
            remove: remove_component::<T>,
            #[cfg(feature = "server")]
            stored: super::stored::StoredComponent::plain::<T>,
        }
    }

    pub fn resource<T: Resource + Payload>() -> Self {
        Self {
            register: World::register_component::<T>,
            scanner: resource_scanner::<T>,
            encode: |world, _| codec::try_encode(world.get_resource::<T>()?).ok(),
            decode: decode_resource::<T>,
            remove: |world, _| drop(world.remove_resource::<T>()),
            #[cfg(feature = "server")]
            stored: super::stored::StoredComponent::plain::<T>,
        }
    }
}

fn encode<'a>(value: &impl Serialize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], String> {
    buffer.clear();
    codec::encode_into(value, buffer).map(|()| &buffer[..])
}

fn component_scanner<T: Component + Serialize>(world: &mut World) -> Scanner {
    let mut query =
        world.query_filtered::<(Entity, &T), (With<NetId>, Or<(Changed<T>, Changed<NetId>)>)>();
    Box::new(move |world, buffer, changed| {
        query.iter(world).for_each(|(entity, value)| changed(Some(entity), encode(value, buffer)));
    })
}

fn resource_scanner<T: Resource + Serialize>(_: &mut World) -> Scanner {
    Box::new(|world, buffer, changed| {
        if let Some(value) = world.get_resource_ref::<T>().filter(DetectChanges::is_changed) {
            changed(None, encode(&*value, buffer));
        }
    })
}

fn decode_component<T: Component + DeserializeOwned>(bytes: &[u8]) -> Option<Insert> {
    let value: T = codec::decode(bytes)?;
    Some(Box::new(|world, entity| {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert(value);
        }
    }))
}

fn remove_component<T: Component>(world: &mut World, entity: Entity) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove::<T>();
    }
}

fn decode_resource<T: Resource + DeserializeOwned>(bytes: &[u8]) -> Option<Insert> {
    let value: T = codec::decode(bytes)?;
    Some(Box::new(|world, _| world.insert_resource(value)))
}

pub(super) fn apply_input<I: Default + DeserializeOwned + Send + Sync + 'static>(
    world: &mut World,
    entity: Entity,
    bytes: Option<&[u8]>,
    view_tick: f64,
) {
    if let Some(mut input) = world.get_mut::<Input<I>>(entity) {
        *input = Input { value: bytes.and_then(codec::decode).unwrap_or_default(), view_tick };
    }
}

pub(super) fn apply_pulse<P: Payload>(
    world: &mut World,
    entity: Entity,
    bytes: Option<&[u8]>,
    view_tick: f64,
) {
    if let Some(mut pulse) = world.get_mut::<Pulse<P>>(entity) {
        *pulse = Pulse { value: bytes.and_then(codec::decode), view_tick };
    }
}

pub(super) fn announce_message<M: Payload>(
    world: &mut World,
    player: Entity,
    bytes: &[u8],
    _: Result<&[u8], Refusal>,
) {
    if let Some(message) = codec::decode::<M>(bytes) {
        world.trigger(Received { player, message });
    }
}

pub(super) fn announce_reply<C: Call>(
    world: &mut World,
    player: Entity,
    call: &[u8],
    reply: Result<&[u8], Refusal>,
) {
    let result = reply.and_then(|bytes| {
        codec::decode(bytes).ok_or_else(|| Refusal::malformed("a reply does not decode"))
    });
    if let Some(call) = codec::decode::<C>(call) {
        world.trigger(Replied { player, call, result });
    }
}
