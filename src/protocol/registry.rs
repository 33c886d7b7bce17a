//! What a game declares, and the table of types built from it.

use std::{
    any::{TypeId, type_name},
    collections::BTreeMap,
    ops::Range,
    sync::Arc,
};

use bevy_ecs::{component::ComponentId, prelude::*};
use bevy_platform::collections::HashMap;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    CurrentMap, FileError, Input, Map, Maps, NetId, Ownership, Parent, Player, Refusal, Teleports,
    codec, limits,
    schema::{self, Fingerprint, TypeSchema, Usage, short_name},
    shape::Shape,
    toml_file::TomlFile,
};

/// A mistake in how a game is put together. It stops the start and names the type or file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WiringError(pub(crate) String);

impl From<FileError> for WiringError {
    fn from(error: FileError) -> Self {
        Self(error.to_string())
    }
}

/// What a game's server, clients and bots share. Nothing is sent or writable unless declared here.
///
/// ```
/// # use heronry::prelude::*;
/// #[derive(Component, Serialize, Deserialize)]
/// struct Score(u32);
///
/// #[derive(Component, Serialize, Deserialize)]
/// struct Hat(String);
///
/// fn protocol(protocol: &mut Protocol) {
///     protocol.version("1.4").component::<Score>().writable::<Hat>();
/// }
/// ```
pub struct Protocol {
    version: String,
    types: Vec<Declared>,
    input: Option<DeclaredInput>,
    maps: Maps,
    mistakes: Vec<String>,
}

impl Protocol {
    /// Sets the game's version. A client with another is refused.
    pub fn version(&mut self, version: impl Into<String>) -> &mut Self {
        self.version = version.into();
        self
    }

    /// Sends this component of every `Replicated` entity to those who see the entity.
    pub fn component<T: Component + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        self.declare::<T>(
            Usage::Component,
            component_scanner::<T>,
            decode_component::<T>,
            remove_component::<T>,
        )
    }

    /// As [`component`](Self::component), and lets an entity's owner write it.
    pub fn writable<T: Component + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        self.declare::<T>(
            Usage::Writable,
            component_scanner::<T>,
            decode_component::<T>,
            remove_component::<T>,
        )
    }

    /// Sends this resource to everyone in the room.
    pub fn resource<T: Resource + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        self.declare::<T>(
            Usage::Resource,
            resource_scanner::<T>,
            decode_resource::<T>,
            |world, _| {
                world.remove_resource::<T>();
            },
        )
    }

    /// Sets what a client sends for each tick. Systems read it as [`Input<I>`]. Its default value
    /// is the neutral input.
    pub fn input<I: Default + Serialize + DeserializeOwned + Send + Sync + 'static>(
        &mut self,
    ) -> &mut Self {
        if let Some(first) =
            self.input.as_ref().filter(|first| first.checked.id != TypeId::of::<I>())
        {
            let (first, second) = (&first.checked.schema.name, short_name::<I>());
            self.mistakes.push(format!(
                "`{first}` and `{second}` are both inputs; a game has one, so merge them"
            ));
        }
        self.input = self.trace::<I>(Usage::Input).map(|checked| DeclaredInput {
            checked,
            type_name: type_name::<I>(),
            attach: |world, entity| {
                world.entity_mut(entity).insert(Input::<I>::default());
            },
            apply: apply_input::<I>,
        });
        self
    }

    /// Adds a map from the text of its file. It is named after the file: `maps/yard.toml` is
    /// `yard`. A client must have the same maps as the server.
    pub fn map(&mut self, path: &str, text: &str) -> &mut Self {
        match Map::parse(&TomlFile::new(path, text)) {
            Ok(map) => drop(self.maps.0.insert(map.name().into(), Arc::new(map))),
            Err(error) => self.mistakes.push(error.to_string()),
        }
        self
    }

    fn trace<T: Serialize + DeserializeOwned + 'static>(
        &mut self,
        usage: Usage,
    ) -> Option<CheckedType> {
        let traced = TypeSchema::trace::<T>(usage).and_then(|schema| {
            let shape = schema.reader().map_err(|error| error.to_string())?.shape;
            Ok(CheckedType { id: TypeId::of::<T>(), schema, shape })
        });
        let explain = |cause| {
            format!(
                "`{}` cannot be sent: {cause}. Use plain fields (no `flatten`, `untagged`, `tag` or \
                 `skip_serializing_if`), and `NetId` in place of `Entity`",
                type_name::<T>()
            )
        };
        traced.map_err(|cause| self.mistakes.push(explain(cause))).ok()
    }

    fn declare<T: Component + Serialize + DeserializeOwned>(
        &mut self,
        usage: Usage,
        scanner: fn(&mut World) -> Scanner,
        decode: fn(&[u8]) -> Option<Insert>,
        remove: fn(&mut World, Entity),
    ) -> &mut Self {
        if let Some(earlier) =
            self.types.iter_mut().find(|declared| declared.checked.id == TypeId::of::<T>())
        {
            if usage == Usage::Writable {
                earlier.checked.schema.usage = usage;
            }
        } else if let Some(checked) = self.trace::<T>(usage) {
            self.types.push(Declared {
                checked,
                register: World::register_component::<T>,
                scanner,
                decode,
                remove,
            });
        }
        self
    }
}

/// A declared type's index, as it goes on the wire.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize,
)]
pub(crate) struct Kind(pub u8);

impl Kind {
    pub const OWNERSHIP: Self = Self(0);
    pub const PARENT: Self = Self(1);
    pub const TELEPORTS: Self = Self(2);
    /// From here on a room holds each as a component or resource; it derives the ones above.
    pub const PLAYER: Self = Self(3);
}

/// Calls back with each changed value, encoded. A resource has no entity.
pub(crate) type Scanner = Box<
    dyn FnMut(&World, &mut Vec<u8>, &mut dyn FnMut(Option<Entity>, Result<&[u8], String>))
        + Send
        + Sync,
>;

/// A decoded value, ready to go on an entity or, for a resource, into the world.
pub(crate) type Insert = Box<dyn FnOnce(&mut World, Entity)>;

pub(crate) struct CheckedType {
    pub id: TypeId,
    pub schema: TypeSchema,
    pub shape: Shape,
}

impl CheckedType {
    pub fn check(
        &self,
        bytes: &[u8],
        found: &mut dyn FnMut(NetId, Range<usize>),
    ) -> Result<(), Refusal> {
        self.shape.check(bytes, found).map_err(|flaw| flaw.refusal(&self.schema.name))
    }

    /// Encodes a client's value, with the checks that the server will make.
    pub fn encode<T: Serialize>(&self, value: &T, max_bytes: usize) -> Result<Vec<u8>, Refusal> {
        let mut bytes = Vec::new();
        codec::encode_into(value, &mut bytes).map_err(Refusal::Malformed)?;
        if bytes.len() > max_bytes {
            return Err(Refusal::TooLarge(format!("`{}`", self.schema.name)));
        }
        self.check(&bytes, &mut |_, _| {}).map(|()| bytes)
    }
}

pub(crate) struct Declared {
    pub checked: CheckedType,
    pub register: fn(&mut World) -> ComponentId,
    pub scanner: fn(&mut World) -> Scanner,
    pub decode: fn(&[u8]) -> Option<Insert>,
    pub remove: fn(&mut World, Entity),
}

pub(crate) struct DeclaredInput {
    pub checked: CheckedType,
    pub type_name: &'static str,
    pub attach: fn(&mut World, Entity),
    /// Sets an entity's input and its lag. With no bytes, or ones that do not decode, it is neutral.
    pub apply: fn(&mut World, Entity, Option<&[u8]>, f32),
}

/// A finished [`Protocol`].
pub(crate) struct Registry {
    pub types: Vec<Declared>,
    pub input: Option<DeclaredInput>,
    pub maps: Maps,
    pub fingerprint: Fingerprint,
    kinds: HashMap<TypeId, Kind>,
}

impl Registry {
    pub fn build(declare: impl FnOnce(&mut Protocol)) -> Result<Self, WiringError> {
        let mut protocol = Protocol {
            version: String::new(),
            types: Vec::new(),
            input: None,
            maps: Maps::default(),
            mistakes: Vec::new(),
        };
        protocol.component::<Ownership>().component::<Parent>().component::<Teleports>();
        protocol.component::<Player>().resource::<CurrentMap>();
        let builtin = protocol.types.len();
        declare(&mut protocol);
        let Protocol { version, mut types, input, maps, mut mistakes } = protocol;

        // Sorted, so that the order of declaration means nothing.
        types[builtin..].sort_by(|a, b| a.checked.schema.name.cmp(&b.checked.schema.name));
        if types.len() > limits::TYPES {
            mistakes.push(format!(
                "{} types are declared; the limit is {}",
                types.len(),
                limits::TYPES
            ));
        }
        if types[..builtin].iter().any(|declared| declared.checked.schema.usage == Usage::Writable)
        {
            mistakes.push("Heronry's own components cannot be writable".into());
        }
        let mut hashes = BTreeMap::new();
        for schema in types.iter().map(|declared| &declared.checked.schema) {
            if hashes.insert(schema.name.clone(), schema.hash()).is_some() {
                mistakes.push(format!(
                    "two replicated types are called `{}`; rename yours",
                    schema.name
                ));
            }
        }
        if !mistakes.is_empty() {
            return Err(WiringError(mistakes.join("\n")));
        }

        if let Some(schema) = input.as_ref().map(|input| &input.checked.schema) {
            hashes.insert(format!("Input<{}>", schema.name), schema.hash());
        }
        let map_hashes =
            maps.0.iter().map(|(name, map)| (name.clone(), schema::hash(map))).collect();
        Ok(Self {
            kinds: types
                .iter()
                .zip(0..)
                .map(|(declared, index)| (declared.checked.id, Kind(index)))
                .collect(),
            fingerprint: Fingerprint::new(version, hashes, map_hashes),
            types,
            input,
            maps,
        })
    }

    pub fn kind_of<T: 'static>(&self) -> Option<Kind> {
        self.kinds.get(&TypeId::of::<T>()).copied()
    }

    pub fn get(&self, kind: Kind) -> Option<&Declared> {
        self.types.get(usize::from(kind.0))
    }

    pub fn writable(&self, kind: Kind) -> Result<&Declared, Refusal> {
        match self.get(kind) {
            Some(declared) if declared.checked.schema.usage == Usage::Writable => Ok(declared),
            Some(declared) => Err(Refusal::NotWritable(declared.checked.schema.name.clone())),
            None => Err(Refusal::UnknownType(format!("type {}", kind.0))),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = (Kind, &Declared)> {
        (0..).map(Kind).zip(&self.types)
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

fn apply_input<I: Default + DeserializeOwned + Send + Sync + 'static>(
    world: &mut World,
    entity: Entity,
    bytes: Option<&[u8]>,
    lag_ticks: f32,
) {
    if let Some(mut input) = world.get_mut::<Input<I>>(entity) {
        *input = Input { value: bytes.and_then(codec::decode).unwrap_or_default(), lag_ticks };
    }
}
