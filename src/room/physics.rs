//! `Stage::Physics`: one fixed rapier step, with numbers that would break it kept out.

use bevy_app::{App, Plugin};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_math::Vec3;
use bevy_rapier3d::{dynamics::MassModifiedEvent, prelude::*};
use bevy_transform::components::{GlobalTransform, Transform};

use super::{RoomInfo, Stage, faults, history, stage};
use crate::{
    protocol::{limits, schema::short_name},
    sim::Geometry,
};

/// Gives a room 3D physics and `Rewind`. Use bevy_rapier3d's ordinary components, each with a
/// `Transform`; read contacts in `Stage::Resolve`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Physics3d;

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Step;

#[derive(Component)]
struct MapSolid;

/// The size that a position, speed or force may have.
#[derive(Resource, Clone, Copy)]
struct Largest(f32);

impl Plugin for Physics3d {
    fn build(&self, app: &mut App) {
        let settings = app.world().resource::<RoomInfo>().settings();
        if settings.is_event_mode() {
            return super::hooks::note_mistake(
                app,
                "`Physics3d` needs a step in every tick, so it cannot go with `mode = \"event\"`"
                    .into(),
            );
        }
        let (dt, largest) =
            (settings.step().as_secs_f32(), settings.precision * limits::POSITION_STEPS);
        let guards = (
            guard::<Transform>,
            guard::<Velocity>,
            guard::<ExternalForce>,
            guard::<ExternalImpulse>,
        );
        // Rapier never clears its message queues unless they were registered before it.
        app.add_message::<CollisionEvent>()
            .add_message::<ContactForceEvent>()
            .add_message::<MassModifiedEvent>()
            .insert_resource(TimestepMode::Fixed { dt, substeps: 1 })
            .insert_resource(Largest(largest))
            .add_plugins((
                RapierPhysicsPlugin::<NoUserData>::default().in_schedule(Step),
                history::plugin,
            ))
            .add_systems(
                Step,
                (
                    guards.before(PhysicsSet::SyncBackend),
                    report_frozen.after(PhysicsSet::Writeback),
                ),
            );
        let step = Step.intern();
        stage::open_with(app, Stage::Physics, move |world: &mut World| world.run_schedule(step));
    }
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
        [self.linear, self.angular]
    }
}

impl Guarded for ExternalForce {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [self.force, self.torque]
    }
}

impl Guarded for ExternalImpulse {
    fn vectors(&self) -> impl IntoIterator<Item = Vec3> {
        [self.impulse, self.torque_impulse]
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
pub(super) fn replace_geometry(world: &mut World, geometry: &Geometry) {
    for old in world.query_filtered::<Entity, With<MapSolid>>().iter(world).collect::<Vec<_>>() {
        world.despawn(old);
    }
    world.spawn_batch(
        geometry
            .solids
            .iter()
            .map(|(pose, collider)| (MapSolid, Transform::from(*pose), collider.clone())),
    );
}
