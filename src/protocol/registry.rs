//! The tables of types that are built from a game's [`Protocol`].

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    ops::Range,
    sync::OnceLock,
};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    Address, Audience, CurrentMap, FileError, HostInput, Maps, NetId, Ownership, Parent, Part,
    Player, PlayerHost, Protocol, Refusal, Teleports, WrittenPose,
    bucket::Rate,
    codec,
    erased::{Access, Announce},
    limits,
    map::WalkGraph,
    post::Topic,
    schema::{self, Fingerprint, TypeSchema, Usage, short_name},
    shape::{References, Shape},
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

/// A replicated type's index, as it goes on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Kind(pub u8);

impl Kind {
    pub const OWNERSHIP: Self = Self(0);
    pub const PARENT: Self = Self(1);
    pub const TELEPORTS: Self = Self(2);
    /// Only ever written: it comes back as a track.
    pub const POSE: Self = Self(3);
    /// From here on a room holds each as a component or resource.
    pub const PLAYER: Self = Self(4);
    pub const HOST_INPUT: Self = Self(5);
    pub const PLAYER_HOST: Self = Self(6);
    pub const MAP: Self = Self(7);
}

pub(crate) struct CheckedType {
    pub id: TypeId,
    pub schema: TypeSchema,
    pub shape: Shape,
    /// What the protocol set for a client's values.
    pub max_bytes: Option<usize>,
}

impl CheckedType {
    pub fn of<T: super::Payload>(usage: Usage) -> Result<Self, String> {
        let traced = TypeSchema::trace::<T>(usage).and_then(|schema| {
            let shape = schema.reader().map_err(|error| error.to_string())?.shape;
            Ok(Self { id: TypeId::of::<T>(), schema, shape, max_bytes: None })
        });
        traced.map_err(|cause| {
            format!(
                "`{}` cannot be sent: {cause}. {}",
                std::any::type_name::<T>(),
                super::schema::PLAIN_FIELDS
            )
        })
    }

    pub fn is<T: 'static>(&self) -> bool {
        self.id == TypeId::of::<T>()
    }

    pub fn check(
        &self,
        bytes: &[u8],
        found: &mut dyn FnMut(NetId, Range<usize>),
    ) -> Result<(), Refusal> {
        self.shape.check(bytes, found).map_err(|flaw| flaw.refusal(&self.schema.name))
    }

    pub fn check_size(&self, bytes: &[u8], max_bytes: usize) -> Result<(), Refusal> {
        if bytes.len() > max_bytes {
            return Err(Refusal::TooLarge(format!(
                "`{}`, at {} bytes against {max_bytes},",
                self.schema.name,
                bytes.len()
            )));
        }
        Ok(())
    }

    /// Checks a value that this process encoded, and finds its references.
    pub fn inspect(&self, bytes: &[u8], max_bytes: usize) -> Result<References, Refusal> {
        self.check_size(bytes, max_bytes)?;
        let mut references = References::new();
        if self.shape.needs_check() {
            self.check(bytes, &mut |id, place| references.push((id, place)))?;
        }
        Ok(references)
    }

    /// Encodes a client's value with the checks that the server will make, and lists what it names.
    pub fn encode<T: Serialize>(
        &self,
        value: &T,
        max_bytes: usize,
    ) -> Result<(Vec<u8>, Vec<NetId>), Refusal> {
        let (bytes, mut names) = (codec::try_encode(value)?, Vec::new());
        self.check_size(&bytes, max_bytes)?;
        self.check(&bytes, &mut |id, _| names.push(id))?;
        Ok((bytes, names))
    }
}

/// A replicated component or resource.
pub(crate) struct Declared {
    pub checked: CheckedType,
    pub access: Access,
    pub audience: Audience,
}

impl Declared {
    pub fn max_bytes(&self) -> usize {
        self.checked.max_bytes.unwrap_or(limits::CLIENT_VALUE_BYTES)
    }
}

/// A message or a call.
pub(crate) struct DeclaredTopic {
    pub checked: CheckedType,
    pub reply: Option<CheckedType>,
    pub rate: Option<Rate>,
    pub announce: Announce,
}

impl DeclaredTopic {
    /// Refuses a use that the protocol does not declare.
    pub fn allows(&self, wanted: Usage) -> Result<(), Refusal> {
        let TypeSchema { name, usage, .. } = &self.checked.schema;
        if *usage == wanted || (self.reply.is_none() && *usage > wanted) {
            return Ok(());
        }
        Err(Refusal::Undeclared(format!("{}::<{name}>", <&str>::from(wanted))))
    }

    pub fn allows_sending(&self, to: Address) -> Result<(), Refusal> {
        self.allows(if to == Address::Server {
            Usage::MessageToRoom
        } else {
            Usage::MessageBetweenClients
        })
    }
}

pub(crate) struct DeclaredInput {
    pub checked: CheckedType,
    pub type_name: &'static str,
    pub attach: fn(&mut World, Entity),
    /// Sets an entity's input or pulse, and its view tick. With no bytes, or ones that do not decode, it is neutral.
    pub apply: fn(&mut World, Entity, Option<&[u8]>, f64),
}

/// A finished [`Protocol`].
pub(crate) struct Registry {
    pub types: Vec<Declared>,
    pub topics: Vec<DeclaredTopic>,
    pub input: Option<DeclaredInput>,
    pub pulse: Option<DeclaredInput>,
    pub maps: Maps,
    pub graphs: BTreeMap<String, WalkGraph>,
    pub hitboxes: BTreeMap<&'static str, Vec<Part>>,
    pub movements: Vec<Box<dyn Any + Send + Sync>>,
    /// What `sim` builds from the above, once for each space that is asked for.
    pub models: [OnceLock<Box<dyn Any + Send + Sync>>; 2],
    pub fingerprint: Fingerprint,
    kinds: HashMap<TypeId, Kind>,
    topics_by_type: HashMap<TypeId, Topic>,
}

impl Registry {
    pub fn build(declare: impl FnOnce(&mut Protocol)) -> Result<Self, WiringError> {
        let (version, types, topics, input, maps, mistakes) = Default::default();
        let (pulse, graphs, hitboxes, predicted, movements) = Default::default();
        let mut protocol = Protocol {
            version,
            types,
            topics,
            input,
            pulse,
            maps,
            graphs,
            hitboxes,
            predicted,
            movements,
            mistakes,
        };
        protocol.component::<Ownership>().component::<Parent>().component::<Teleports>();
        protocol
            .writable::<WrittenPose>()
            .component::<Player>()
            .private::<HostInput>(Audience::Server);
        protocol.resource::<PlayerHost>().resource::<CurrentMap>();
        let uses = |types: &[Declared]| -> Vec<_> {
            types
                .iter()
                .map(|declared| (declared.checked.schema.usage, declared.audience.clone()))
                .collect()
        };
        let builtin = uses(&protocol.types);
        declare(&mut protocol);

        std::mem::take(&mut protocol.predicted)
            .into_iter()
            .for_each(|declare| declare(&mut protocol));
        let Protocol {
            version,
            mut types,
            mut topics,
            input,
            pulse,
            maps,
            graphs,
            hitboxes,
            movements,
            mut mistakes,
            ..
        } = protocol;
        mistakes.extend(
            graphs
                .keys()
                .filter(|name| maps.get(name).is_none())
                .map(|name| format!("`{name}.routes` has no map of its name")),
        );
        if uses(&types[..builtin.len()]) != builtin {
            mistakes.push("Heronry's own components cannot be writable or private".into());
        }
        // Sorted, so that the order of declaration means nothing.
        types[builtin.len()..].sort_by(|a, b| a.checked.schema.name.cmp(&b.checked.schema.name));
        topics.sort_by(|a, b| a.checked.schema.name.cmp(&b.checked.schema.name));
        let count = types.len().max(topics.len());
        if count > limits::TYPES {
            mistakes.push(format!("{count} types are declared; the limit is {}", limits::TYPES));
        }

        let named = |form: &str, checked: &CheckedType| format!("{form}<{}>", checked.schema.name);
        let of_types = types
            .iter()
            .map(|declared| (declared.checked.schema.name.clone(), declared.checked.schema.hash()));
        let of_topics = topics.iter().map(|DeclaredTopic { checked, reply, .. }| {
            let form = if reply.is_some() { "Call" } else { "Message" };
            (
                named(form, checked),
                schema::hash(&(&checked.schema, reply.as_ref().map(|reply| &reply.schema))),
            )
        });
        let of_input =
            input.iter().map(|input| (named("Input", &input.checked), input.checked.schema.hash()));
        let of_pulse =
            pulse.iter().map(|pulse| (named("Pulse", &pulse.checked), pulse.checked.schema.hash()));
        let of_hitboxes =
            hitboxes.iter().map(|(name, parts)| (format!("Hitbox({name})"), schema::hash(parts)));
        let mut hashes = BTreeMap::new();
        for (name, hash) in
            of_types.chain(of_topics).chain(of_input).chain(of_pulse).chain(of_hitboxes)
        {
            if hashes.insert(name.clone(), hash).is_some() {
                mistakes.push(format!("two replicated types are called `{name}`; rename yours"));
            }
        }
        if !mistakes.is_empty() {
            return Err(WiringError(mistakes.join("\n")));
        }

        let map_hashes =
            maps.0.iter().map(|(name, map)| (name.clone(), schema::hash(map))).collect();
        Ok(Self {
            kinds: types
                .iter()
                .zip(0..)
                .map(|(declared, index)| (declared.checked.id, Kind(index)))
                .collect(),
            topics_by_type: topics
                .iter()
                .zip(0..)
                .map(|(declared, index)| (declared.checked.id, Topic(index)))
                .collect(),
            fingerprint: Fingerprint::new(version, hashes, map_hashes),
            types,
            topics,
            input,
            pulse,
            maps,
            graphs,
            hitboxes,
            movements,
            models: Default::default(),
        })
    }

    pub fn kind_of<T: 'static>(&self) -> Option<Kind> {
        self.kind_by_id(TypeId::of::<T>())
    }

    pub fn kind_by_id(&self, id: TypeId) -> Option<Kind> {
        self.kinds.get(&id).copied()
    }

    pub fn get(&self, kind: Kind) -> Option<&Declared> {
        self.types.get(usize::from(kind.0))
    }

    /// The type, if clients may do as much with it as `wanted` says.
    pub fn usable(&self, kind: Kind, wanted: Usage) -> Result<&Declared, Refusal> {
        let declared =
            self.get(kind).ok_or_else(|| Refusal::UnknownType(format!("type {}", kind.0)))?;
        let TypeSchema { name, usage, .. } = &declared.checked.schema;
        if usage.is_writable() && *usage >= wanted {
            return Ok(declared);
        }
        Err(Refusal::Undeclared(format!("{}::<{name}>", <&str>::from(wanted))))
    }

    pub fn kinds(&self) -> impl Iterator<Item = (Kind, &Declared)> {
        (0..).map(Kind).zip(&self.types)
    }

    pub fn topic(&self, topic: Topic) -> Result<&DeclaredTopic, Refusal> {
        self.topics
            .get(usize::from(topic.0))
            .ok_or_else(|| Refusal::UnknownType(format!("message {}", topic.0)))
    }

    pub fn topic_of<T: 'static>(&self) -> Result<(Topic, &DeclaredTopic), Refusal> {
        let topic = *self
            .topics_by_type
            .get(&TypeId::of::<T>())
            .ok_or_else(|| Refusal::UnknownType(short_name::<T>()))?;
        Ok((topic, self.topic(topic)?))
    }

    /// Refuses a client that sends too many of one kind. No topic means ownership requests.
    pub fn too_fast(&self, topic: Option<Topic>) -> Refusal {
        match topic.map(|topic| self.topic(topic)) {
            None => Refusal::RequestRate,
            Some(Ok(declared)) => Refusal::MessageRate(declared.checked.schema.name.clone()),
            Some(Err(refusal)) => refusal,
        }
    }
}
