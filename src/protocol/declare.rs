//! [`Protocol`]: what a game declares.

use std::{
    any::{Any, TypeId, type_name},
    collections::BTreeMap,
};

use bevy_ecs::prelude::*;

use super::{
    Audience, Call, Input, Maps, Part, Payload, Pulse,
    bucket::Rate,
    erased::{self, Access, Announce},
    limits,
    map::WalkGraph,
    registry::{CheckedType, Declared, DeclaredInput, DeclaredTopic},
    schema::{Usage, short_name},
};

/// What a game's server, clients and bots share. Nothing is sent or writable unless declared here.
///
/// ```
/// # use heronry::prelude::*;
/// #[derive(Component, Serialize, Deserialize)]
/// struct Hat(String);
///
/// #[derive(Component, Serialize, Deserialize)]
/// struct Hand(Vec<u8>);
///
/// fn protocol(protocol: &mut Protocol) {
///     protocol.version("1.4").writable::<Hat>().private::<Hand>(Audience::Owner);
/// }
/// ```
pub struct Protocol {
    pub(super) version: String,
    pub(super) types: Vec<Declared>,
    pub(super) topics: Vec<DeclaredTopic>,
    pub(super) input: Option<DeclaredInput>,
    pub(super) pulse: Option<DeclaredInput>,
    pub(super) maps: Maps,
    pub(super) graphs: BTreeMap<String, WalkGraph>,
    pub(super) hitboxes: BTreeMap<&'static str, Vec<Part>>,
    /// Each declares one predicted type, after all else has been declared.
    pub(super) predicted: Vec<fn(&mut Protocol)>,
    /// The shared movement, in a form that only `sim` knows.
    pub(crate) movements: Vec<Box<dyn Any + Send + Sync>>,
    pub(super) mistakes: Vec<String>,
}

impl Protocol {
    /// Sets the game's version. A client with another is refused.
    pub fn version(&mut self, version: impl Into<String>) -> &mut Self {
        self.version = version.into();
        self
    }

    /// Sends this component of every `Replicated` entity to those who see the entity.
    pub fn component<T: Component + Payload>(&mut self) -> &mut Self {
        self.declare::<T>(Usage::Component, Access::component::<T>(), None)
    }

    /// As [`component`](Self::component), and lets an entity's owner write it.
    pub fn writable<T: Component + Payload>(&mut self) -> &mut Self {
        self.declare::<T>(Usage::Writable, Access::component::<T>(), None)
    }

    /// As [`writable`](Self::writable), and lets clients spawn entities with it and despawn their own.
    pub fn creatable<T: Component + Payload>(&mut self) -> &mut Self {
        self.declare::<T>(Usage::Creatable, Access::component::<T>(), None)
    }

    /// Sends this component to `audience` only. It may be declared writable as well.
    pub fn private<T: Component + Payload>(&mut self, audience: Audience) -> &mut Self {
        self.declare::<T>(Usage::Component, Access::component::<T>(), Some(audience))
    }

    /// Sends this resource to everyone in the room.
    pub fn resource<T: Resource + Payload>(&mut self) -> &mut Self {
        self.declare::<T>(Usage::Resource, Access::resource::<T>(), None)
    }

    /// Sends this resource to `audience` only.
    pub fn private_resource<T: Resource + Payload>(&mut self, audience: Audience) -> &mut Self {
        if audience == Audience::Team {
            let name = short_name::<T>();
            self.mistakes.push(format!(
                "the resource `{name}` has no team of its own; name one with `Audience::Teams`"
            ));
        }
        self.declare::<T>(Usage::Resource, Access::resource::<T>(), Some(audience))
    }

    /// Lets the room send this message to clients.
    pub fn message_from_room<M: Payload>(&mut self) -> &mut Self {
        self.declare_topic::<M>(Usage::MessageFromRoom, None, erased::announce_message::<M>)
    }

    /// As [`message_from_room`](Self::message_from_room), and lets clients send it to the room.
    pub fn message_to_room<M: Payload>(&mut self) -> &mut Self {
        self.declare_topic::<M>(Usage::MessageToRoom, None, erased::announce_message::<M>)
    }

    /// As [`message_to_room`](Self::message_to_room), and lets clients send it to each other.
    pub fn message_between_clients<M: Payload>(&mut self) -> &mut Self {
        self.declare_topic::<M>(Usage::MessageBetweenClients, None, erased::announce_message::<M>)
    }

    /// Lets clients make this call. The rules answer it with `app.answer`.
    pub fn call_to_room<C: Call>(&mut self) -> &mut Self {
        self.declare_call::<C>(Usage::CallToRoom)
    }

    /// Lets the room make this call to a client.
    pub fn call_to_client<C: Call>(&mut self) -> &mut Self {
        self.declare_call::<C>(Usage::CallToClient)
    }

    /// Sets the most bytes that a client may send in one `T`, which is declared above as a writable
    /// component, a message or a call. For a call to a client, it bounds the reply.
    pub fn size_limit<T: 'static>(&mut self, bytes: usize) -> &mut Self {
        let types = self.types.iter_mut().map(|declared| &mut declared.checked);
        let topics = self.topics.iter_mut().map(|declared| &mut declared.checked);
        let (name, most) = (short_name::<T>(), limits::CLIENT_VALUE_BYTES);
        let found = types.chain(topics).filter(|checked| checked.is::<T>());
        match found.map(|checked| checked.max_bytes = Some(bytes)).count() {
            0 => self.mistakes.push(format!("`{name}` has a size limit; declare it first")),
            _ if bytes > most => {
                self.mistakes.push(format!("the size limit of `{name}` must be {most} or less"))
            }
            _ => {}
        }
        self
    }

    /// Sets how often one client may send `T`, a message or call declared above: so many a second,
    /// and `burst` at once.
    pub fn rate_limit<T: 'static>(&mut self, per_second: f64, burst: u32) -> &mut Self {
        let name = short_name::<T>();
        match self.topics.iter_mut().find(|declared| declared.checked.is::<T>()) {
            None => self.mistakes.push(format!("`{name}` has a rate limit; declare it first, as a message or a call")),
            Some(_) if !(1e-6..=1e4).contains(&per_second) || !(1..=100_000).contains(&burst) => self.mistakes.push(format!("the rate limit of `{name}` must be above 0 and up to 10,000 a second, with a burst of 1 to 100,000")),
            Some(declared) => declared.rate = Some(Rate::new(per_second, burst.into())),
        }
        self
    }

    /// Sets what a client sends for each tick. Systems read it as [`Input<I>`]. Its default value
    /// is the neutral input.
    pub fn input<I: Default + Payload>(&mut self) -> &mut Self {
        if let Some(first) = self.input.as_ref().filter(|first| !first.checked.is::<I>()) {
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
            apply: erased::apply_input::<I>,
        });
        self
    }

    /// Sets the game's presses: a unit struct, or an enum of them with any values. Systems read them as
    /// [`Pulse<P>`].
    pub fn pulse<P: Payload>(&mut self) -> &mut Self {
        if let Some(first) = self.pulse.as_ref().filter(|first| !first.checked.is::<P>()) {
            let (first, second) = (&first.checked.schema.name, short_name::<P>());
            self.mistakes.push(format!("`{first}` and `{second}` are both pulses; a game has one, so make them variants of an enum"));
        }
        self.pulse = self.trace::<P>(Usage::Input).map(|checked| DeclaredInput {
            checked,
            type_name: type_name::<P>(),
            attach: |world, entity| {
                world.entity_mut(entity).insert(Pulse::<P> { value: None, view_tick: 0.0 });
            },
            apply: erased::apply_pulse::<P>,
        });
        self
    }

    /// Declares state that shared movement changes. Only the owner gets it, unless it is declared otherwise.
    pub(crate) fn predicted<T: Component + Payload>(&mut self) {
        self.predicted.push(|protocol| {
            if !protocol.types.iter().any(|declared| declared.checked.is::<T>()) {
                protocol.private::<T>(Audience::Owner);
            }
        });
    }

    fn trace<T: Payload>(&mut self, usage: Usage) -> Option<CheckedType> {
        CheckedType::of::<T>(usage).map_err(|mistake| self.mistakes.push(mistake)).ok()
    }

    /// Declaring a type again adds to what clients may do with it, and never widens who sees it.
    fn declare<T: Payload>(
        &mut self,
        usage: Usage,
        access: Access,
        audience: Option<Audience>,
    ) -> &mut Self {
        if usage.is_writable() && is_simulated::<T>() {
            let name = short_name::<T>();
            self.mistakes.push(format!("`{name}` cannot be writable; write an intent that a system acts on, or give the entity `OwnerMoved`"));
        } else if let Some(earlier) =
            self.types.iter_mut().find(|declared| declared.checked.is::<T>())
        {
            earlier.checked.schema.usage = usage.max(earlier.checked.schema.usage);
            match audience {
                Some(audience) if earlier.audience == Audience::Everyone => {
                    earlier.audience = audience
                }
                Some(audience) if earlier.audience != audience => self
                    .mistakes
                    .push(format!("`{}` has two audiences; keep one", short_name::<T>())),
                _ => {}
            }
        } else if let Some(checked) = self.trace::<T>(usage) {
            self.types.push(Declared { checked, access, audience: audience.unwrap_or_default() });
        }
        self
    }

    fn declare_call<C: Call>(&mut self, usage: Usage) -> &mut Self {
        match self.trace::<C::Reply>(Usage::Reply) {
            Some(reply) => self.declare_topic::<C>(usage, Some(reply), erased::announce_reply::<C>),
            None => self,
        }
    }

    fn declare_topic<T: Payload>(
        &mut self,
        usage: Usage,
        reply: Option<CheckedType>,
        announce: Announce,
    ) -> &mut Self {
        if let Some(earlier) = self.topics.iter_mut().find(|declared| declared.checked.is::<T>()) {
            let schema = &mut earlier.checked.schema;
            if schema.usage != usage && (reply.is_some() || earlier.reply.is_some()) {
                self.mistakes.push(format!("`{}` is a call, and cannot also be a message or go the other way; use a second type", schema.name));
            }
            schema.usage = usage.max(schema.usage);
        } else if let Some(checked) = self.trace::<T>(usage) {
            self.topics.push(DeclaredTopic { checked, reply, rate: None, announce });
        }
        self
    }
}

/// Whether the server's simulation owns this component.
fn is_simulated<T: 'static>() -> bool {
    let simulated = [
        TypeId::of::<bevy_transform::components::Transform>(),
        TypeId::of::<bevy_transform::components::GlobalTransform>(),
        #[cfg(feature = "physics3d")]
        TypeId::of::<bevy_rapier3d::dynamics::Velocity>(),
        #[cfg(feature = "physics2d")]
        TypeId::of::<bevy_rapier2d::dynamics::Velocity>(),
    ];
    simulated.contains(&TypeId::of::<T>())
}
