//! A room's use of bevy_rapier. `flat` and `solid` each compile this file with their own.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_math::Vec3;
use bevy_transform::components::{GlobalTransform, Transform};

use super::{
    bevy_rapier::{dynamics::MassModifiedEvent, prelude::*},
    lift, lift_spin, raw,
};
use crate::{
    protocol::{CurrentMap, Obstacle, Space, limits, schema::short_name},
    room::{
        RoomInfo, Stage, faults,
        history::{self, Solidity, SwitchedOff},
        hooks::note_mistake,
        stage,
    },
    sim::{models::Figure, shape},
};

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step;

#[derive(Component)]
struct MapSolid;

/// The size that a position, speed or force may have.
#[derive(Resource, Clone, Copy)]
struct Largest(f32);

pub(super) fn build(app: &mut App, space: Space, name: &str) {
    let settings = app.world().resource::<RoomInfo>().settings();
    if settings.is_event_mode() {
        return note_mistake(
            app,
            format!(
                "`Physics{name}` needs a step in every tick, so it cannot go with `mode = \"event\"`"
            ),
        );
    }
    if settings.space != space {
        return note_mistake(
            app,
            format!("`Physics{name}` needs the setting `space = \"{name}\"`"),
        );
    }
    let substeps = settings.substeps as usize;
    let (dt, largest) =
        (settings.step().as_secs_f32(), settings.precision * limits::POSITION_STEPS);
    let guards =
        (guard::<Transform>, guard::<Velocity>, guard::<ExternalForce>, guard::<ExternalImpulse>);
    // Rapier never clears its message queues unless they were registered before it.
    app.add_message::<CollisionEvent>()
        .add_message::<ContactForceEvent>()
        .add_message::<MassModifiedEvent>()
        .insert_resource(TimestepMode::Fixed { dt, substeps })
        .insert_resource(Largest(largest))
        .add_plugins(RapierPhysicsPlugin::<NoUserData>::default().in_schedule(Step))
        .add_observer(|removed: On<Remove, Obstacle>, mut commands: Commands| {
            _ = commands.entity(removed.entity).try_remove::<Collider>()
        })
        .add_observer(forget_solid)
        .add_observer(|added: On<Add, ColliderDisabled>, mut commands: Commands| {
            _ = commands.entity(added.entity).try_insert(SwitchedOff)
        })
        .add_observer(|removed: On<Remove, ColliderDisabled>, mut commands: Commands| {
            _ = commands.entity(removed.entity).try_remove::<SwitchedOff>()
        })
        .add_systems(
            Step,
            (
                (
                    guards,
                    give_colliders,
                    replace_geometry.run_if(resource_exists_and_changed::<CurrentMap>),
                )
                    .before(PhysicsSet::SyncBackend),
                (report_frozen, note_solids).after(PhysicsSet::Writeback),
            ),
        );
    let step = Step.intern();
    stage::open_with(app, Stage::Physics, move |world: &mut World| world.run_schedule(step));
    history::plugin(app);
    super::saving::plugin(app);
    super::contacts::plugin(app);
}

pub(in crate::room::physics) fn is_dynamic(entity: EntityRef) -> bool {
    entity.get() == Some(&RigidBody::Dynamic)
}

/// What a system hands to rapier.
trait Guarded: Component<Mutability = bevy_ecs::component::Mutable> + Default {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3>;

    fn mended(_last_step: &GlobalTransform) -> Self {
        Self::default()
    }
}

impl Guarded for Transform {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [
            self.translation,
            self.scale,
            self.rotation.xyz(),
            Vec3::splat(self.rotation.length_squared().recip()),
        ]
    }

    fn mended(last_step: &GlobalTransform) -> Self {
        last_step.compute_transform()
    }
}

impl Guarded for Velocity {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [lift(self.linear), lift_spin(self.angular)]
    }
}

impl Guarded for ExternalForce {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [lift(self.force), lift_spin(self.torque)]
    }
}

impl Guarded for ExternalImpulse {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [lift(self.impulse), lift_spin(self.torque_impulse)]
    }
}

fn guard<T: Guarded>(
    mut changed: Query<
        (Entity, &mut T, &GlobalTransform),
        (Changed<T>, Or<(With<RigidBody>, With<Collider>)>),
    >,
    largest: Res<Largest>,
    mut commands: Commands,
) {
    let is_sound = |value: &T| {
        value.vectors().into_iter().all(|vector| vector.abs().cmple(Vec3::splat(largest.0)).all())
    };
    for (entity, mut value, last_step) in &mut changed {
        if !is_sound(&value) {
            *value = Some(T::mended(last_step)).filter(is_sound).unwrap_or_default();
            let message =
                format!("on {entity} it is not finite or is out of range; physics reset it");
            commands.queue(move |world: &mut World| {
                faults::quarantine(world, &short_name::<T>(), message)
            });
        }
    }
}

fn report_frozen(
    contexts: Query<(&RapierContextSimulation, &RapierRigidBodySet)>,
    mut commands: Commands,
) {
    for (simulation, bodies) in &contexts {
        for entity in simulation
            .pipeline
            .quarantine()
            .bodies()
            .iter()
            .filter_map(|body| bodies.rigid_body_entity(*body))
        {
            let message = format!("{entity} became non-finite in the physics step and is frozen");
            commands
                .queue(move |world: &mut World| faults::quarantine(world, "RigidBody", message));
        }
    }
}

/// Solids are bare colliders, because rapier writes back to every rigid body in every step.
fn replace_geometry(
    old: Query<Entity, With<MapSolid>>,
    map: Res<CurrentMap>,
    info: Res<RoomInfo>,
    mut commands: Commands,
) {
    old.iter().for_each(|solid| commands.entity(solid).despawn());
    for solid in info.blueprint.models.maps.get(map.name()).into_iter().flat_map(|map| &map.solids)
    {
        raw(&*solid.shape).map(|shape| {
            commands.spawn((MapSolid, Transform::from(solid.offset), Collider::from(shape.clone())))
        });
    }
}

fn give_colliders(
    obstacles: Query<(Entity, &Obstacle), Changed<Obstacle>>,
    info: Res<RoomInfo>,
    mut commands: Commands,
) {
    for (entity, Obstacle(form)) in &obstacles {
        // A bad form is reported where obstacles are placed.
        match shape::build(form, info.settings().space).ok().as_deref().and_then(raw) {
            Some(shape) => commands.entity(entity).try_insert(Collider::from(shape.clone())),
            None => commands.entity(entity).try_remove::<Collider>(),
        };
    }
}

/// Tells the history of each collider's shape, as the step has scaled it. Sensors are not solid.
fn note_solids(
    colliders: Query<
        (Entity, &Collider, Has<Sensor>),
        (Or<(Changed<Collider>, Added<Sensor>)>, Without<MapSolid>, Without<Obstacle>),
    >,
    mut commands: Commands,
) {
    for (entity, collider, is_sensor) in &colliders {
        match is_sensor {
            true => commands.entity(entity).try_remove::<Solidity>(),
            false => commands
                .entity(entity)
                .try_insert(Solidity(Figure::of_shape(Arc::new(collider.raw.clone())))),
        };
    }
}

fn forget_solid(
    removed: On<Remove, (Collider, Sensor)>,
    mut colliders: Query<&mut Collider, Without<Obstacle>>,
    mut commands: Commands,
) {
    if let Ok(mut collider) = colliders.get_mut(removed.entity) {
        collider.set_changed();
        commands.entity(removed.entity).try_remove::<Solidity>();
    }
}
