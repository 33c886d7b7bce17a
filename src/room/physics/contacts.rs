//! Carries what the game has been told of contacts across a restore. Rapier finds every contact anew, and
//! without this each would start twice. `flat` and `solid` each compile this file with their own.

use std::collections::{BTreeSet, HashMap};

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    bevy_rapier::{
        prelude::*,
        rapier::geometry::{self, CollisionEventFlags},
    },
    engine::Step,
    lift,
};
use crate::{
    protocol::stored::StoredComponent,
    room::{
        RoomInfo, Saved, Unsaved,
        save::{
            Notes, key_of,
            table::{self, Keeping},
        },
    },
};

/// Names a collider in a save. One that is not saved, such as a map's, is known by where its middle is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Mark {
    Key(u64),
    Middle([u32; 3]),
}

/// What a restored collider touched. It lasts until the first step.
#[derive(Component)]
struct Touched(Vec<Mark>);

pub(super) fn plugin(app: &mut App) {
    table::add::<RapierColliderHandle>(app, Keeping::Loose, || {
        StoredComponent::mapped(touching, |marks, entity| Ok(_ = entity.insert(Touched(marks))))
    });
    let info = app.world().resource::<RoomInfo>();
    let (is_new, is_persistent) = (info.is_new(), info.settings().persistent);
    if !is_new {
        app.add_systems(Step, tell_only_news.run_if(run_once).after(PhysicsSet::Writeback));
    }
    if is_persistent {
        app.add_systems(Step, note_riders.after(PhysicsSet::Writeback));
    }
}

fn entity_of(collider: &geometry::Collider) -> Entity {
    Entity::from_bits(collider.user_data as u64)
}

fn mark(world: &World, collider: &geometry::Collider) -> Mark {
    key_of(world, entity_of(collider)).map_or_else(
        || Mark::Middle(lift(collider.compute_aabb().center()).to_array().map(f32::to_bits)),
        Mark::Key,
    )
}

fn touching(
    handle: &RapierColliderHandle,
    entity: EntityRef,
    world: &World,
) -> Result<Option<Vec<Mark>>, String> {
    let marks = || {
        let context = world.entity(entity.get::<RapierContextEntityLink>()?.0);
        let (phase, colliders) = (
            &context.get::<RapierContextSimulation>()?.narrow_phase,
            &context.get::<RapierContextColliders>()?.colliders,
        );
        let is_reported = |collider: &geometry::Collider| {
            collider.active_events().contains(ActiveEvents::COLLISION_EVENTS.into())
        };
        let is_own_reported = is_reported(colliders.get(handle.0)?);
        let contacts = phase
            .contact_pairs_with(handle.0)
            .filter(|pair| pair.has_any_active_contact())
            .map(|pair| [pair.collider1, pair.collider2]);
        let overlaps = phase
            .intersection_pairs_with(handle.0)
            .filter(|(.., overlaps)| *overlaps)
            .map(|(a, b, _)| [a, b]);
        let others = contacts
            .chain(overlaps)
            .flatten()
            .filter(|other| *other != handle.0)
            .filter_map(|other| colliders.get(other));
        let mut marks: Vec<_> = others
            .filter(|other| is_own_reported || is_reported(other))
            .map(|other| mark(world, other))
            .collect();
        marks.sort_unstable();
        Some(marks)
    };
    Ok(marks())
}

/// Takes out the starts that the game has had, and adds the stops that rapier cannot know of.
fn tell_only_news(world: &mut World) {
    let mut contexts = world.query::<&RapierContextColliders>();
    let colliders = contexts.iter(world).flat_map(|context| context.colliders.iter());
    let by_mark: HashMap<_, _> =
        colliders.map(|(_, collider)| (mark(world, collider), entity_of(collider))).collect();
    let pair = |a: Entity, b: Entity| (a.min(b), a.max(b));
    let mut known = BTreeSet::new();
    for entity in world.query_filtered::<Entity, With<Touched>>().iter(world).collect::<Vec<_>>() {
        let marks = world.entity_mut(entity).take().map_or(Vec::new(), |Touched(marks)| marks);
        known.extend(marks.iter().filter_map(|mark| Some(pair(entity, *by_mark.get(mark)?))));
    }
    let mut events: Vec<_> = world.resource_mut::<Messages<CollisionEvent>>().drain().collect();
    events.retain(
        |event| !matches!(event, CollisionEvent::Started(a, b, _) if known.remove(&pair(*a, *b))),
    );
    events.extend(known.into_iter().map(|(a, b)| {
        let is_sensor = [a, b].iter().any(|entity| world.get::<Sensor>(*entity).is_some());
        CollisionEvent::Stopped(
            a,
            b,
            if is_sensor { CollisionEventFlags::SENSOR } else { CollisionEventFlags::empty() },
        )
    }));
    world.write_message_batch(events);
}

/// A collider may be a child of the body that moves it.
fn note_riders(
    mut events: MessageReader<CollisionEvent>,
    (parents, saved): (Query<&ChildOf>, Query<(), (With<Saved>, Without<Unsaved>)>),
    mut notes: ResMut<Notes>,
) {
    for &(CollisionEvent::Started(a, b, _) | CollisionEvent::Stopped(a, b, _)) in events.read() {
        notes.riders.extend(
            [a, b]
                .into_iter()
                .flat_map(|collider| [collider, parents.root_ancestor(collider)])
                .filter(|entity| saved.contains(*entity)),
        );
    }
}
