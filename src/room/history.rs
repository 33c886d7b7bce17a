//! `Stage::History`: where actors were in each recent tick, and where solids are now.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_transform::{components::Transform, helper::TransformHelper};

use super::{Rewindable, RoomInfo, Stage, faults, stage};
use crate::{
    protocol::{CurrentMap, Hitbox, Layers, Obstacle, Pose, Teleported},
    sim::{
        colliders::{Colliders, Standing},
        models::Figure,
    },
};

/// The shape of an entity's collider.
#[derive(Component)]
pub(super) struct Solidity(pub Arc<Figure>);

/// On an entity whose collider is disabled.
#[derive(Component)]
pub(super) struct SwitchedOff;

#[derive(Resource)]
pub(super) struct History {
    pub colliders: Box<Colliders<Entity>>,
    /// Those that have lost a component since the last tick.
    lessened: Vec<Entity>,
}

type Recorded = Or<(With<Solidity>, With<Rewindable>)>;
type Restated = Or<(
    Changed<Transform>,
    With<ChildOf>,
    Changed<Solidity>,
    Changed<Hitbox>,
    Changed<Layers>,
    Changed<Rewindable>,
    Changed<Teleported>,
)>;
type Stance = (
    Entity,
    &'static Transform,
    Option<&'static Solidity>,
    Option<&'static Hitbox>,
    Option<&'static Layers>,
    Option<Ref<'static, Teleported>>,
    Has<ChildOf>,
    Has<Rewindable>,
);

/// It may be added twice.
pub(super) fn plugin(app: &mut App) {
    if app.world().contains_resource::<History>() {
        return;
    }
    let colliders =
        Colliders::new(app.world().resource::<RoomInfo>().blueprint.models.clone()).into();
    app.insert_resource(History { colliders, lessened: Vec::new() })
        .register_required_components::<Hitbox, Rewindable>()
        .add_observer(
            |removed: On<Remove, (Solidity, Rewindable, Hitbox, Layers)>,
             mut history: ResMut<History>| history.lessened.push(removed.entity),
        );
    // Again once `Resolve` has had its say, so that a tick is kept as clients are shown it. One system does
    // both, and so sees each change once.
    let systems =
        [app.world_mut().register_system(shape_obstacles), app.world_mut().register_system(record)];
    let run = move |world: &mut World| {
        systems.into_iter().try_for_each(|system| world.run_system(system)).map_err(BevyError::from)
    };
    app.add_observer(|removed: On<Remove, Obstacle>, mut commands: Commands| {
        _ = commands.entity(removed.entity).try_remove::<Solidity>()
    });
    stage::open_with(app, Stage::History, run);
    stage::open_with(app, Stage::Interest, run);
}

/// Queries meet an obstacle as shared movement does, whatever rapier has of it.
fn shape_obstacles(
    obstacles: Query<(Entity, &Obstacle), Changed<Obstacle>>,
    history: Res<History>,
    mut commands: Commands,
) {
    for (entity, Obstacle(form)) in &obstacles {
        match Figure::of_form(form, history.colliders.models.space) {
            Ok(figure) => commands.entity(entity).try_insert(Solidity(figure)),
            Err(_) => commands.entity(entity).try_remove::<Solidity>(),
        };
    }
}

/// An entity's pose in the room. `GlobalTransform` is a step old by now.
pub(super) fn room_pose(
    entity: Entity,
    transform: &Transform,
    is_child: bool,
    transforms: &TransformHelper,
) -> Pose {
    let global = is_child.then(|| transforms.compute_global_transform(entity).ok()).flatten();
    Pose::from(&global.map_or(*transform, |global| global.compute_transform()))
}

fn record(
    history: ResMut<History>,
    (changed, all): (Query<Stance, (Recorded, Restated)>, Query<Stance, Recorded>),
    (info, map): (Res<RoomInfo>, Option<Res<CurrentMap>>),
    transforms: TransformHelper,
    mut commands: Commands,
) {
    let History { colliders, lessened } = history.into_inner();
    if let Some(map) = map.filter(DetectChanges::is_changed) {
        colliders.load_map(Some(map.name()));
    }
    let Colliders { models, solids, actors, .. } = &mut **colliders;
    if actors.tick != info.tick {
        actors.begin_tick(info.tick, info.settings().history_len() as usize);
    }
    for entity in &*lessened {
        if !all.get(*entity).is_ok_and(|(.., is_actor)| is_actor) {
            actors.remove(*entity);
        }
        solids.remove(*entity);
    }
    for (entity, transform, solidity, hitbox, layers, teleported, is_child, is_actor) in
        changed.iter().chain(all.iter_many(lessened.drain(..)))
    {
        let index = hitbox.and_then(|Hitbox(name)| {
            models.hitbox(name).or_else(|| {
                let message =
                    format!("there is no hitbox {name:?}; declare it with `protocol.hitbox`");
                commands.queue(|world: &mut World| faults::quarantine(world, "Hitbox", message));
                None
            })
        });
        let pose = room_pose(entity, transform, is_child, &transforms);
        let has_jumped = teleported.is_some_and(|mark| mark.is_changed());
        let standing = Standing {
            pose,
            hitbox: index,
            collider: solidity.map(|solidity| &solidity.0),
            layers: layers.map_or(1, |layers| layers.0),
            has_jumped,
        };
        if is_actor {
            solids.remove(entity);
            actors.put(entity, standing, models);
        } else {
            solids.put(entity, standing, models);
        }
    }
}
