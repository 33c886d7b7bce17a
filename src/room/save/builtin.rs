//! How the room's own components are saved. An `Entity` becomes its key.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::{entity_disabling::Disabled, prelude::*, relationship::Relationship};
use bevy_math::Vec3;
use bevy_transform::components::Transform;
use serde::{Deserialize, Serialize};

use super::{
    key_of,
    restore::entity_of,
    save_as, save_marker,
    table::{
        self,
        Keeping::{Durable, Loose},
    },
};
use crate::{
    protocol::{
        Claims, CurrentMap, Hitbox, Layers, NetId, Obstacle, Party, Payload, Player, Role, Team,
        stored::{Saved, StoredComponent},
    },
    room::{
        AfterHold, AlwaysVisible, BodyOf, Claimable, Hold, Owner, OwnerMoved, Replicated,
        Rewindable, SeenBy, ShowResults, Transfer, Undeletable, Viewpoint, control, entities,
        ownership, seating,
    },
    sim::Launched,
};

#[derive(Serialize, Deserialize)]
enum Eyes {
    At(Vec3),
    Follow(u64),
}

#[derive(Serialize, Deserialize)]
enum Gate {
    Owner,
    Teams(Vec<Team>),
    Roles(Vec<Role>),
    Players(Vec<u64>),
}

fn plain<T: Component + Payload>(app: &mut App) {
    table::add::<T>(app, Durable, StoredComponent::plain::<T>);
}

fn keys(world: &World, entities: &[Entity]) -> Vec<u64> {
    entities.iter().filter_map(|entity| key_of(world, *entity)).collect()
}

fn entities(world: &World, keys: Vec<u64>) -> Vec<Entity> {
    keys.into_iter().filter_map(|key| entity_of(world, key)).collect()
}

/// It is stored on the target, to keep the order of its sources.
pub(super) fn relation<R: Relationship>(app: &mut App) {
    let store = |sources: &R::RelationshipTarget, _: EntityRef, world: &World| {
        Ok(Some(keys(world, &sources.iter().collect::<Vec<_>>())).filter(|keys| !keys.is_empty()))
    };
    let load = |keys, target: &mut EntityWorldMut| {
        Ok(_ = target.replace_related::<R>(&entities(target.world(), keys)))
    };
    table::add::<R::RelationshipTarget>(app, Durable, || StoredComponent::mapped(store, load));
}

/// They are restored in this order, and then the game's own.
pub(super) fn declare(app: &mut App) {
    table::add::<Saved>(app, Durable, || {
        StoredComponent::mapped(|_: &Saved, _, _| Ok(Some(())), |(), _| Ok(()))
    });
    table::add::<Replicated>(app, Durable, || {
        StoredComponent::mapped(
            |_: &Replicated, entity, _| Ok(entity.get::<NetId>().map(|id| id.0)),
            |id, entity| {
                let replicated = entity.id();
                entity.world_scope(|world| entities::replicate_as(world, replicated, NetId(id)));
                Ok(())
            },
        )
    });
    plain::<Player>(app);
    seating::declare(app);
    save_as(
        app,
        Loose,
        |transform: &Transform, _| {
            Some((transform.translation, transform.rotation, transform.scale))
        },
        |(translation, rotation, scale), _| Some(Transform { translation, rotation, scale }),
    );
    relation::<ChildOf>(app);
    save_as(
        app,
        Durable,
        |owner: &Owner, world| key_of(world, owner.0),
        |key, world| entity_of(world, key).map(Owner),
    );
    save_as(
        app,
        Durable,
        |body: &BodyOf, world| key_of(world, body.0),
        |key, world| entity_of(world, key).map(BodyOf),
    );
    save_as(
        app,
        Durable,
        |viewpoint, world| match *viewpoint {
            Viewpoint::At(position) => Some(Eyes::At(position)),
            Viewpoint::Follow(entity) => key_of(world, entity).map(Eyes::Follow),
        },
        |eyes, world| match eyes {
            Eyes::At(position) => Some(Viewpoint::At(position)),
            Eyes::Follow(key) => entity_of(world, key).map(Viewpoint::Follow),
        },
    );
    save_as(
        app,
        Durable,
        |seen_by, world| {
            Some(match seen_by {
                SeenBy::Owner => Gate::Owner,
                SeenBy::Teams(teams) => Gate::Teams(teams.clone()),
                SeenBy::Roles(roles) => Gate::Roles(roles.clone()),
                SeenBy::Players(players) => Gate::Players(keys(world, players)),
            })
        },
        |gate, world| {
            Some(match gate {
                Gate::Owner => SeenBy::Owner,
                Gate::Teams(teams) => SeenBy::Teams(teams),
                Gate::Roles(roles) => SeenBy::Roles(roles),
                Gate::Players(keys) => SeenBy::Players(entities(world, keys)),
            })
        },
    );
    save_as(
        app,
        Durable,
        |hold: &Hold, _| Some((hold.time, hold.then)),
        |(time, then): (Duration, AfterHold), _| Some(Hold { time, then }),
    );
    ownership::save_holds(app);
    save_as(app, Durable, |name: &Name, _| Some(name.to_string()), |text, _| Some(Name::new(text)));
    save_as(
        app,
        Durable,
        |moved: &OwnerMoved, _| Some(moved.max_speed),
        |max_speed, _| Some(OwnerMoved { max_speed }),
    );
    save_as(
        app,
        Loose,
        |launched: &Launched, world| Some((key_of(world, launched.by), launched.velocity)),
        |(by, velocity), world| {
            Some(Launched {
                by: by.and_then(|key| entity_of(world, key)).unwrap_or(Entity::PLACEHOLDER),
                velocity,
            })
        },
    );
    table::add::<CurrentMap>(app, Durable, || {
        StoredComponent::mapped(
            |map: &CurrentMap, _, _| Ok(Some(map.0.clone())),
            |name, entity| entity.world_scope(|world| control::load_map(world, name)),
        )
    });
    for declare in [
        plain::<Transfer>,
        plain::<Team>,
        plain::<Role>,
        plain::<Claims>,
        plain::<Party>,
        plain::<Layers>,
        plain::<Hitbox>,
        plain::<Obstacle>,
        save_marker::<AlwaysVisible>,
        save_marker::<Rewindable>,
        save_marker::<Claimable>,
        save_marker::<Undeletable>,
        save_marker::<ShowResults>,
        save_marker::<Disabled>,
    ] {
        declare(app);
    }
}
