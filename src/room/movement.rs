//! Runs shared movement at the start of `Stage::Game`, and places the obstacles that it meets.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::{components::Transform, helper::TransformHelper};

use super::{AlwaysVisible, Replicated, RoomInfo, Stage, entities, faults, history, stage};
use crate::{
    protocol::{
        CurrentMap, Driven, Layers, NetId, Obstacle, Placement, Pose, Space, Teleported,
        track::{Track, turn},
    },
    sim::{
        Launched, Output, Step,
        movement::{self, Runner},
        terrain::Terrain,
    },
};

/// An obstacle gets a new track when it is this far from the old one.
const SLACK: f32 = 0.001;

#[derive(Resource)]
struct Ground(Option<Box<Terrain>>);

/// What was seen of an obstacle in the last tick.
#[derive(Component, Default)]
struct LastSeen {
    pose: Option<Pose>,
    /// Its move and its turn in that tick.
    steps: [Vec3; 2],
    layers: u32,
}

pub(super) fn plugin(app: &mut App) {
    let blueprint = app.world().resource::<RoomInfo>().blueprint.clone();
    if !blueprint.registry.hitboxes.is_empty() {
        history::plugin(app);
    }
    if blueprint.registry.kind_of::<Obstacle>().is_none() {
        return;
    }
    app.register_required_components::<Obstacle, Replicated>()
        .register_required_components::<Obstacle, AlwaysVisible>()
        .register_required_components::<Obstacle, Transform>()
        .register_required_components::<Obstacle, LastSeen>()
        .insert_resource(Ground(Some(Terrain::new(blueprint.models.clone()).into())))
        .add_observer(remove_obstacle);
    // Last before the changes are encoded, so that clients have in each tick what the next one meets.
    stage::open_with(app, Stage::Interest, place_obstacles.before(super::interest::Gathering));
    let mut runners: Vec<Runner> = movement::all(&blueprint.registry)
        .map(|movement| (movement.runner)(app.world_mut()))
        .collect();
    if !runners.is_empty() {
        stage::open_with(app, Stage::Game, move |world: &mut World| {
            move_bodies(world, &mut runners)
        });
    }
}

fn move_bodies(world: &mut World, runners: &mut [Runner]) {
    let Some(mut terrain) = world.resource_mut::<Ground>().0.take() else { return };
    let info = world.resource::<RoomInfo>();
    let (tick, seconds, pulse_type) = (
        info.tick,
        info.settings().step().as_secs_f32(),
        info.blueprint.registry.pulse.as_ref().map(|pulse| pulse.checked.id),
    );
    terrain.colliders.load_map(world.get_resource().map(CurrentMap::name));
    terrain.advance(tick as f64);
    let mut outputs = Vec::new();
    for runner in runners {
        runner(world, &mut |(entity, id, mut transform, mut driven), view_tick, function| {
            let (mut before, pulse) = (Pose::from(&*transform), driven.pulse.as_ref());
            // In 2D, z is the game's own, and clients do not have it.
            let depth = (terrain.colliders.models.space == Space::TwoD)
                .then(|| std::mem::take(&mut before.position.z));
            let view_tick = pulse.map_or(view_tick, |(_, view_tick)| *view_tick);
            let pulse = pulse_type.zip(pulse.map(|(bytes, _)| &bytes[..]));
            let mut step = Step {
                pose: before,
                seconds,
                scene: terrain.scene(tick, *id),
                pulse,
                next_id: driven.next_id,
                outputs: Vec::new(),
            };
            function(&mut step);
            let Step { pose, next_id, outputs: made, .. } = step;
            outputs.extend(made.into_iter().map(|output| (entity, view_tick, output)));
            if pose != before {
                (transform.translation, transform.rotation) =
                    (pose.position.with_z(depth.unwrap_or(pose.position.z)), pose.rotation);
            }
            if next_id != driven.next_id {
                driven.next_id = next_id;
            }
        });
    }
    world.resource_mut::<Ground>().0 = Some(terrain);
    for (body, view_tick, output) in outputs {
        match output {
            Output::Effect(effect) => (effect.apply)(world, body, view_tick),
            Output::Launch { id, pose, velocity, value } => {
                let entity =
                    world.spawn((Transform::from(pose), Launched { by: body, velocity })).id();
                entities::replicate_as(world, entity, id);
                (value.apply)(&mut world.entity_mut(entity));
                if id.0 % NetId::BLOCK > NetId::BLOCK / 2 {
                    drive(world, body);
                }
            }
        }
        world.flush();
    }
}

/// Gives a body a fresh block of ids for what it launches.
pub(super) fn drive(world: &mut World, body: Entity) {
    let next_id = entities::take_block(world).start;
    world
        .get_entity_mut(body)
        .into_iter()
        .for_each(|mut body| _ = body.insert(Driven { next_id, pulse: None }));
}

fn remove_obstacle(
    removed: On<Remove, Obstacle>,
    ids: Query<&NetId>,
    mut ground: ResMut<Ground>,
    mut commands: Commands,
) {
    if let Some((id, terrain)) = ids.get(removed.entity).ok().zip(ground.0.as_mut()) {
        terrain.remove(*id);
        commands.entity(removed.entity).try_remove::<Placement>();
    }
}

fn place_obstacles(
    mut obstacles: Query<(
        Entity,
        &NetId,
        Ref<Obstacle>,
        Ref<Transform>,
        Option<&Layers>,
        Option<Ref<Teleported>>,
        Has<ChildOf>,
        &mut LastSeen,
    )>,
    (mut ground, info): (ResMut<Ground>, Res<RoomInfo>),
    transforms: TransformHelper,
    mut commands: Commands,
) {
    let Some(terrain) = &mut ground.0 else { return };
    for (entity, id, obstacle, transform, layers, teleported, is_child, mut last) in &mut obstacles
    {
        let layers = layers.map_or(1, |layers| layers.0);
        let is_restated = obstacle.is_changed() || layers != last.layers;
        if !(is_restated || transform.is_changed() || is_child || last.steps != [Vec3::ZERO; 2]) {
            continue;
        }
        let pose = history::room_pose(entity, &transform, is_child, &transforms);
        let from =
            last.pose.filter(|_| !teleported.is_some_and(|mark| mark.is_changed())).unwrap_or(pose);
        let steps = [
            pose.position - from.position,
            if from.rotation == pose.rotation {
                Vec3::ZERO
            } else {
                turn(from.rotation, pose.rotation)
            },
        ];
        // One sudden move is not a speed: it counts once it has lasted two ticks.
        let [velocity, spin] = [0, 1].map(|part| {
            if steps[part].distance(last.steps[part]) <= steps[part].length() / 2.0 {
                steps[part]
            } else {
                Vec3::ZERO
            }
        });
        *last =
            LastSeen { pose: Some(pose).filter(|pose| pose.position.is_finite()), steps, layers };
        let holds = |old: &Track| {
            old.at(info.tick as f64).is_near(pose, SLACK) && (from != pose || old.is_still())
        };
        if !is_restated && terrain.track(*id).is_some_and(holds) {
            continue;
        }
        let track = Track { tick: info.tick, pose, velocity, spin };
        let is_sound = track.velocity.is_finite()
            && pose.position.is_finite()
            && pose.rotation.is_normalized();
        match is_sound
            .then_some(())
            .ok_or("its pose is not finite".into())
            .and_then(|()| terrain.set(*id, &obstacle.0, layers, track))
        {
            Ok(()) => _ = commands.entity(entity).try_insert(Placement(track)),
            Err(problem) => commands.queue(move |world: &mut World| {
                faults::quarantine(world, "Obstacle", format!("on {entity}: {problem}"))
            }),
        }
    }
}
