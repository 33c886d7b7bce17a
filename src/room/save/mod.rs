//! What a room keeps, and how it becomes a commit for the store and a world again.
//!
//! `table` lists the saved types, a column each. `capture` writes a whole room; `journal` finds what
//! each tick of a persistent room changed; `life` decides which of those a tick needs. `load` reads
//! what the store had into today's types, and `restore` puts that in place of what `Startup` made.

pub(crate) mod audit;
mod builtin;
mod capacity;
mod capture;
pub(super) mod characters;
mod journal;
pub(super) mod letters;
pub(super) mod life;
pub(crate) mod load;
pub(super) mod restore;
pub(super) mod table;

use bevy_app::App;
use bevy_ecs::{
    lifecycle::HookContext, prelude::*, relationship::Relationship, world::DeferredWorld,
};

pub(super) use self::journal::Notes;
use self::table::{Keeping, Migration, Table};
pub use self::{
    capacity::Capacity,
    letters::{FromRoom, Published, Returned},
    life::{FallingAsleep, RoomSaved, Stopping, Woke},
};
use super::entities::Census;
use crate::protocol::{
    Payload,
    stored::{self, Saved, StoredComponent},
};

/// Keeps an entity out of saves, so it is gone when the room wakes, unless `Startup` makes it again.
/// Each of its children needs this too.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Unsaved;

/// Adds to Bevy's `App` what a game says about its saves. Each `T` is a component or a resource.
///
/// ```
/// # use heronry::prelude::*;
/// #[derive(Resource, Default, Serialize, Deserialize)]
/// struct Deck(Vec<u8>);
///
/// fn rules(app: &mut App) {
///     app.init_resource::<Deck>().save::<Deck>();
/// }
/// ```
pub trait RoomSaves {
    /// Saves a type that the protocol does not declare. Those that it does are saved already.
    fn save<T: Component + Payload>(&mut self) -> &mut Self;

    /// Saves one of the game's own Bevy relationships, and the entities at both its ends. `ChildOf` is saved
    /// already. Any other fields of the two components are not.
    fn save_relationship<R: Relationship>(&mut self) -> &mut Self;

    /// Saves a type, but leaves it out of a persistent room's journal, as motion is. It is stored at each save,
    /// and with any durable change to its entity.
    fn checkpoint_only<T: Component + Payload>(&mut self) -> &mut Self;

    /// Leaves a type out of saves, and tells `check` that this is meant.
    fn unsaved<T: Component>(&mut self) -> &mut Self;

    /// Makes a component part of each player's character, in a persistent game. It is on the player's
    /// entity before `Joined`, and goes with them from room to room.
    fn character<T: Component + Default + Payload>(&mut self) -> &mut Self;

    /// Lets rooms send each other this with `commands.send_to_room` and `commands.publish`.
    fn letter<M: Payload>(&mut self) -> &mut Self;

    /// Turns values that were stored under `name`, and have the form of `Old`, into `New`.
    fn migrate<Old: Payload, New: Payload>(
        &mut self,
        name: &str,
        change: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> &mut Self;

    /// Drops the values that were stored under `name`, for a type that the game no longer has.
    fn discard(&mut self, name: &str) -> &mut Self;
}

impl RoomSaves for App {
    fn save<T: Component + Payload>(&mut self) -> &mut Self {
        table::add_games::<T>(self, |_| {})
    }

    fn save_relationship<R: Relationship>(&mut self) -> &mut Self {
        builtin::relation::<R>(self);
        for require in [stored::require_saved::<R>, stored::require_saved::<R::RelationshipTarget>]
        {
            table::require_saved(self, require, &stored::stored_name::<R>());
        }
        self
    }

    fn checkpoint_only<T: Component + Payload>(&mut self) -> &mut Self {
        table::add_games::<T>(self, |column| column.keeping = Keeping::Loose)
    }

    fn unsaved<T: Component>(&mut self) -> &mut Self {
        let component = self.world_mut().register_component::<T>();
        table::edit(self).unsaved.push(component);
        self.discard(&stored::stored_name::<T>())
    }

    fn character<T: Component + Default + Payload>(&mut self) -> &mut Self {
        table::add_games::<T>(self, |column| {
            column.in_character = Some(|player| _ = player.insert_if_new(T::default()))
        })
    }

    fn letter<M: Payload>(&mut self) -> &mut Self {
        letters::declare::<M>(self);
        self
    }

    fn migrate<Old: Payload, New: Payload>(
        &mut self,
        name: &str,
        change: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> &mut Self {
        table::edit(self).migrations.push(Migration {
            from: name.into(),
            to: stored::stored_name::<New>(),
            convert: stored::converter(change),
        });
        self
    }

    fn discard(&mut self, name: &str) -> &mut Self {
        table::edit(self).discarded.push(name.into());
        self
    }
}

/// It comes before any plugin that spawns.
pub(super) fn plugin(app: &mut App) {
    app.world_mut()
        .register_component_hooks::<Saved>()
        .on_add(enter)
        .on_remove(|mut world, _| world.resource_mut::<Capacity>().entities -= 1);
    let capacity = Capacity::new(app.world().resource::<super::RoomInfo>().settings());
    app.insert_resource(capacity).insert_resource(Table::default()).add_observer(
        |adopted: On<Insert, ChildOf>, mut world: DeferredWorld| {
            let parent = world.get(adopted.entity).map(ChildOf::parent);
            parent.into_iter().for_each(|parent| share(&mut world, [adopted.entity, parent]));
        },
    );
    builtin::declare(app);
    table::add_declared(app);
}

fn enter(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.resource_mut::<Capacity>().entities += 1;
    let mut census = world.resource_mut::<Census>();
    census.last_key += 1;
    let key = census.last_key;
    world.get_mut::<Saved>(entity).into_iter().for_each(|mut saved| saved.key = key);

    let parent = world.get(entity).map(ChildOf::parent);
    let relatives: Vec<_> =
        world.get::<Children>(entity).into_iter().flatten().copied().chain(parent).collect();
    relatives.into_iter().for_each(|relative| share(&mut world, [entity, relative]));
}

/// A family is saved together, since a pose or a compound body means nothing in parts.
fn share(world: &mut DeferredWorld, pair: [Entity; 2]) {
    if pair.iter().any(|entity| key_of(world, *entity).is_some()) {
        pair.into_iter().for_each(|entity| {
            _ = world.commands().entity(entity).try_insert_if_new(Saved::default())
        });
    }
}

/// None unless the entity is saved.
pub(super) fn key_of(world: &World, entity: Entity) -> Option<u64> {
    key(world.get_entity(entity).ok()?)
}

fn key(entity: EntityRef) -> Option<u64> {
    entity.get::<Saved>().filter(|_| !entity.contains::<Unsaved>()).map(|saved| saved.key)
}

/// Saves one of the room's own components as an `F`. With no `F`, or none loaded, it is left out.
pub(super) fn save_as<T: Component, F: Payload>(
    app: &mut App,
    keeping: Keeping,
    store: fn(&T, &World) -> Option<F>,
    load: fn(F, &World) -> Option<T>,
) {
    table::add::<T>(app, keeping, || {
        StoredComponent::mapped(
            move |value, _, world| Ok(store(value, world)),
            move |form, entity| Ok(_ = load(form, entity.world()).map(|value| entity.insert(value))),
        )
    });
}

/// Saves that an entity has a marker.
pub(super) fn save_marker<T: Component + Default>(app: &mut App) {
    save_as(app, Keeping::Durable, |_: &T, _| Some(()), |(), _| Some(T::default()));
}
