//! The typed work of storing one type, behind plain functions.

use std::any::{TypeId, type_name};

use bevy_ecs::{
    component::{ComponentId, RequiredComponentsError},
    entity_disabling::Disabled,
    prelude::*,
};
use bytes::Bytes;

use super::{
    Payload, codec, evolve,
    schema::{PLAIN_FIELDS, TypeReader, TypeSchema, Usage, short_name},
};

/// Turns a value of a stored form into the bytes of one of today's types.
pub(crate) type Convert = Box<dyn Fn(&TypeReader, &[u8]) -> Result<Vec<u8>, String> + Send + Sync>;

pub(crate) fn converter<Old: Payload, New: Payload>(
    change: impl Fn(Old) -> New + Send + Sync + 'static,
) -> Convert {
    Box::new(move |stored, bytes| {
        let mut out = Vec::new();
        codec::encode_into(&change(evolve::read(stored, bytes)?), &mut out).map(|()| out)
    })
}

/// The name that a type is stored under. Ours and Bevy's are set apart from a game's.
pub(crate) fn stored_name<T>() -> String {
    let path = type_name::<T>();
    let is_ours = path.starts_with("bevy_")
        || (path.starts_with("heronry::") && !path.starts_with("heronry::games"));
    format!("{}{}", if is_ours { "heronry::" } else { "" }, short_name::<T>())
}

pub(crate) struct StoredType {
    pub id: TypeId,
    pub name: String,
    pub layout: Bytes,
    pub has_references: bool,
    pub convert: Convert,
}

impl StoredType {
    /// For a `T` that is stored as an `F`.
    pub fn of<T: 'static, F: Payload>() -> Result<Self, String> {
        let explain =
            |cause| format!("`{}` cannot be saved: {cause}. {PLAIN_FIELDS}", type_name::<T>());
        let schema = TypeSchema::trace::<F>(Usage::Component).map_err(explain)?;
        Ok(Self {
            id: TypeId::of::<T>(),
            name: stored_name::<T>(),
            layout: schema.layout().into(),
            has_references: schema.reader().is_ok_and(|reader| reader.shape.has_references()),
            convert: converter(|same: F| same),
        })
    }
}

/// Calls back with each entity whose component has changed since the world's last change tick.
pub(crate) type Watcher = Box<dyn FnMut(&World, &mut dyn FnMut(Entity)) + Send + Sync>;

/// Appends the entity's value, and says whether it has one to store.
type Write = Box<dyn Fn(&World, EntityRef, &mut Vec<u8>) -> Result<bool, String> + Send + Sync>;
type Put = Box<dyn Fn(&mut World, Entity, &[u8]) -> Result<(), String> + Send + Sync>;

/// A component or a resource, which Bevy keeps as a component too.
pub(crate) struct StoredComponent {
    pub form: StoredType,
    pub register: fn(&mut World) -> ComponentId,
    pub watcher: fn(&mut World) -> Watcher,

    pub require: fn(&mut World) -> bool,
    pub write: Write,
    pub put: Put,
}

/// Has an entity saved though it is neither `Replicated` nor a rigid body. A declared component, one
/// given to `app.save`, and a saved parent or child each bring this with them.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Saved {
    /// Names the entity in its room's saves.
    pub(crate) key: u64,
}

/// Makes [`Saved`] a required component of `T`. False if it is too late for that.
pub(crate) fn require_saved<T: Component>(world: &mut World) -> bool {
    !matches!(
        world.try_register_required_components::<T, Saved>(),
        Err(RequiredComponentsError::ArchetypeExists(_))
    )
}

impl StoredComponent {
    pub fn plain<T: Component + Payload>() -> Result<Self, String> {
        let write = |_: &World, entity: EntityRef, out: &mut Vec<u8>| {
            entity
                .get::<T>()
                .map_or(Ok(false), |value| codec::encode_into(value, out).map(|()| true))
        };
        Self::new::<T, T>(Box::new(write), |value, entity| Ok(_ = entity.insert(value)))
    }

    /// For a `T` that is stored as an `F`. With no `F` nothing is stored.
    pub fn mapped<T: Component, F: Payload>(
        store: impl Fn(&T, EntityRef, &World) -> Result<Option<F>, String> + Send + Sync + 'static,
        load: impl Fn(F, &mut EntityWorldMut) -> Result<(), String> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        let write = move |world: &World, entity: EntityRef, out: &mut Vec<u8>| {
            let form = entity.get().map_or(Ok(None), |value| store(value, entity, world))?;
            form.map_or(Ok(false), |form| codec::encode_into(&form, out).map(|()| true))
        };
        Self::new::<T, F>(Box::new(write), load)
    }

    fn new<T: Component, F: Payload>(
        write: Write,
        load: impl Fn(F, &mut EntityWorldMut) -> Result<(), String> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        Ok(Self {
            form: StoredType::of::<T, F>()?,
            register: World::register_component::<T>,
            watcher: |world| {
                let mut changed = world.query_filtered::<Entity, (Changed<T>, Allow<Disabled>)>();
                Box::new(move |world, each| changed.iter(world).for_each(each))
            },
            require: require_saved::<T>,
            write,
            put: Box::new(move |world, entity, mut bytes| {
                let mut entity =
                    world.get_entity_mut(entity).map_err(|_| "an observer despawned its entity")?;
                load(codec::take_stored(&mut bytes)?, &mut entity)
            }),
        })
    }
}
