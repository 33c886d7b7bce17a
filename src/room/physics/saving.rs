//! Bodies, colliders and joints in a save. Rapier's own state cannot be restored, so its components are,
//! and it builds the rest anew. `flat` and `solid` each compile this file with their own.

use std::mem::discriminant;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use serde::{Deserialize, Serialize};

use super::{
    Contour, Frame,
    bevy_rapier::{
        prelude::*,
        rapier::{
            dynamics::JointEnabled,
            parry::shape::{Cuboid, RoundShape, Shape, SharedShape, Triangle, TypedShape},
        },
    },
    from_frame, lift, lift_spin, load_mass, load_own, own_joints, project, project_spin,
    store_mass, store_own, to_frame,
};
use crate::{
    protocol::{
        Obstacle,
        stored::{Saved, StoredComponent},
    },
    room::save::{
        key_of,
        restore::entity_of,
        save_as, save_marker,
        table::{
            self,
            Keeping::{Durable, Loose},
        },
    },
};

/// Each is saved as its place in the list.
const BODIES: [RigidBody; 4] = [
    RigidBody::Dynamic,
    RigidBody::Fixed,
    RigidBody::KinematicPositionBased,
    RigidBody::KinematicVelocityBased,
];
const RULES: [CoefficientCombineRule; 4] = [
    CoefficientCombineRule::Average,
    CoefficientCombineRule::Min,
    CoefficientCombineRule::Multiply,
    CoefficientCombineRule::Max,
];

fn place<T: PartialEq>(list: &[T], value: &T) -> Option<usize> {
    list.iter().position(|other| other == value)
}

#[derive(Serialize, Deserialize)]
enum Mass {
    Density(f32),
    Total(f32),
    Whole((Frame, f32, Vec3)),
}

/// Saves a component as a tuple of its fields.
macro_rules! fields {
    ($app:ident, $($keeping:ident $name:ident { $($field:tt: $value:ident),* })*) => {$(
        save_as($app, $keeping, |&$name { $($field: $value),* }, _| Some(($($value,)*)), |($($value,)*), _| Some($name { $($field: $value),* }));
    )*};
}

macro_rules! flags {
    ($app:ident, $($name:ident)*) => {$(
        save_as($app, Durable, |flags: &$name, _| Some(flags.bits()), |bits, _| Some($name::from_bits_retain(bits)));
    )*};
}

macro_rules! groups {
    ($app:ident, $($name:ident)*) => {$(
        save_as($app, Durable, |groups: &$name, _| Some([groups.memberships.bits(), groups.filters.bits()]), |[own, met], _| {
            Some($name::new(Group::from_bits_retain(own), Group::from_bits_retain(met)))
        });
    )*};
}

pub(super) fn plugin(app: &mut App) {
    app.register_required_components::<RigidBody, Saved>();
    save_as(
        app,
        Durable,
        |body, _| place(&BODIES, body),
        |index: usize, _| BODIES.get(index).copied(),
    );
    // A body need not have a `Velocity` to be moving.
    table::add::<RapierRigidBodyHandle>(app, Loose, || {
        StoredComponent::mapped(unstated_velocity, |stored, entity| {
            entity.insert(load_velocity(stored));
            Ok(())
        })
    });
    save_as(
        app,
        Loose,
        |moving: &Velocity, _| Some((lift(moving.linear), lift_spin(moving.angular))),
        |stored, _| Some(load_velocity(stored)),
    );
    save_as(
        app,
        Loose,
        |push: &ExternalForce, _| Some((lift(push.force), lift_spin(push.torque))),
        |(force, torque), _| {
            Some(ExternalForce { force: project(force), torque: project_spin(torque) })
        },
    );
    save_as(
        app,
        Loose,
        |push: &ExternalImpulse, _| Some((lift(push.impulse), lift_spin(push.torque_impulse))),
        |(impulse, torque), _| {
            Some(ExternalImpulse {
                impulse: project(impulse),
                torque_impulse: project_spin(torque),
            })
        },
    );
    fields!(app,
        Loose Sleeping { normalized_linear_threshold: linear, angular_threshold: angular, sleeping: is_sleeping }
        Durable Damping { linear_damping: linear, angular_damping: angular }
        Durable GravityScale { 0: scale }
        Durable Ccd { enabled: is_enabled }
        Durable SoftCcd { prediction: distance }
        Durable Dominance { groups: groups }
        Durable AdditionalSolverIterations { 0: count }
        Durable ContactForceEventThreshold { 0: force }
        Durable ContactSkin { 0: width }
    );
    flags!(app, LockedAxes ActiveEvents ActiveHooks ActiveCollisionTypes);
    for marker in
        [save_marker::<Sensor>, save_marker::<ColliderDisabled>, save_marker::<RigidBodyDisabled>]
    {
        marker(app);
    }
    // Rapier fills these in.
    save_as(
        app,
        Loose,
        |_: &ReadMassProperties, _| Some(()),
        |(), _| Some(ReadMassProperties::default()),
    );
    save_as(
        app,
        Loose,
        |_: &CollidingEntities, _| Some(()),
        |(), _| Some(CollidingEntities::default()),
    );
    declare_colliders(app);
    super::controller::declare(app);
    save_as(
        app,
        Durable,
        |joint: &ImpulseJoint, world| store_joint(world, joint.parent, joint.data),
        |joint, world| load_joint(world, joint).map(|(parent, data)| ImpulseJoint { parent, data }),
    );
    save_as(
        app,
        Durable,
        |joint: &MultibodyJoint, world| store_joint(world, joint.parent, joint.data),
        |joint, world| {
            load_joint(world, joint).map(|(parent, data)| MultibodyJoint { parent, data })
        },
    );
}

fn load_velocity((linear, angular): (Vec3, Vec3)) -> Velocity {
    Velocity { linear: project(linear), angular: project_spin(angular) }
}

fn declare_colliders(app: &mut App) {
    table::add::<Collider>(app, Durable, || {
        let store = |collider: &Collider, entity: EntityRef, _: &World| {
            let mut unscaled = collider.clone();
            unscaled.set_scale(project(Vec3::ONE), 0);
            (!entity.contains::<Obstacle>())
                .then(|| store_shape(&unscaled.raw).ok_or("it has a custom shape".into()))
                .transpose()
        };
        StoredComponent::mapped(store, |contour, entity| {
            Ok(_ = entity.insert(Collider::from(
                load_shape(contour, None).ok_or("its shape cannot be built in this space")?,
            )))
        })
    });
    save_as(
        app,
        Durable,
        |friction: &Friction, _| {
            Some((friction.coefficient, place(&RULES, &friction.combine_rule)?))
        },
        |(coefficient, rule), _| Some(Friction { coefficient, combine_rule: *RULES.get(rule)? }),
    );
    save_as(
        app,
        Durable,
        |bounce: &Restitution, _| Some((bounce.coefficient, place(&RULES, &bounce.combine_rule)?)),
        |(coefficient, rule), _| Some(Restitution { coefficient, combine_rule: *RULES.get(rule)? }),
    );
    groups!(app, CollisionGroups SolverGroups);
    save_as(
        app,
        Durable,
        |scale, _| {
            Some(match *scale {
                ColliderScale::Relative(by) => (true, lift(by)),
                ColliderScale::Absolute(to) => (false, lift(to)),
            })
        },
        |(is_relative, scale), _| {
            Some(if is_relative {
                ColliderScale::Relative(project(scale))
            } else {
                ColliderScale::Absolute(project(scale))
            })
        },
    );
    save_as(
        app,
        Durable,
        |mass, _| {
            Some(match mass {
                ColliderMassProperties::Density(density) => Mass::Density(*density),
                ColliderMassProperties::Mass(mass) => Mass::Total(*mass),
                ColliderMassProperties::MassProperties(whole) => Mass::Whole(store_mass(whole)),
            })
        },
        |mass, _| {
            Some(match mass {
                Mass::Density(density) => ColliderMassProperties::Density(density),
                Mass::Total(mass) => ColliderMassProperties::Mass(mass),
                Mass::Whole(whole) => ColliderMassProperties::MassProperties(load_mass(whole)),
            })
        },
    );
    save_as(
        app,
        Durable,
        |mass, _| {
            Some(match mass {
                AdditionalMassProperties::Mass(mass) => Mass::Total(*mass),
                AdditionalMassProperties::MassProperties(whole) => Mass::Whole(store_mass(whole)),
            })
        },
        |mass, _| {
            Some(match mass {
                Mass::Density(mass) | Mass::Total(mass) => AdditionalMassProperties::Mass(mass),
                Mass::Whole(whole) => AdditionalMassProperties::MassProperties(load_mass(whole)),
            })
        },
    );
}

fn unstated_velocity(
    handle: &RapierRigidBodyHandle,
    entity: EntityRef,
    world: &World,
) -> Result<Option<(Vec3, Vec3)>, String> {
    let context =
        entity.get::<RapierContextEntityLink>().filter(|_| !entity.contains::<Velocity>());
    let body = context
        .and_then(|link| world.get::<RapierRigidBodySet>(link.0)?.bodies.get(handle.0))
        .filter(|body| body.is_dynamic());
    Ok(body.map(|body| (lift(body.linvel()), lift_spin(body.angvel()))))
}

pub(super) fn rounded<S: Shape>(inner_shape: S, border: Option<f32>) -> SharedShape
where
    RoundShape<S>: Shape,
{
    match border {
        Some(border_radius) => SharedShape::new(RoundShape { inner_shape, border_radius }),
        None => SharedShape::new(inner_shape),
    }
}

pub(super) fn store_shape(shape: &SharedShape) -> Option<Contour> {
    let points = |points: &[Vect]| points.iter().copied().map(lift).collect();
    Some(match shape.as_typed_shape() {
        TypedShape::Ball(ball) => Contour::Ball(ball.radius),
        TypedShape::Cuboid(cuboid) => Contour::Box(lift(cuboid.half_extents)),
        TypedShape::RoundCuboid(round) => {
            Contour::Box(lift(round.inner_shape.half_extents)).round(round.border_radius)
        }
        TypedShape::Capsule(capsule) => {
            Contour::Capsule(lift(capsule.segment.a), lift(capsule.segment.b), capsule.radius)
        }
        TypedShape::Segment(segment) => Contour::Segment(lift(segment.a), lift(segment.b)),
        TypedShape::Triangle(triangle) => Contour::Triangle(triangle.vertices().map(lift)),
        TypedShape::RoundTriangle(round) => {
            Contour::Triangle(round.inner_shape.vertices().map(lift)).round(round.border_radius)
        }
        TypedShape::TriMesh(mesh) => Contour::Mesh {
            points: points(mesh.vertices()),
            triangles: mesh.indices().to_vec(),
            flags: mesh.flags().bits(),
        },
        TypedShape::Polyline(line) => {
            Contour::Polyline { points: points(line.vertices()), segments: line.indices().to_vec() }
        }
        TypedShape::HalfSpace(half) => Contour::HalfSpace(lift(half.normal)),
        TypedShape::Voxels(voxels) => Contour::Voxels(
            lift(voxels.voxel_size()),
            voxels
                .voxels()
                .filter(|voxel| !voxel.state.is_empty())
                .map(|voxel| lift(voxel.center))
                .collect(),
        ),
        TypedShape::Compound(compound) => Contour::Compound(
            compound
                .shapes()
                .iter()
                .map(|(pose, part)| Some((to_frame(pose), store_shape(part)?)))
                .collect::<Option<_>>()?,
        ),
        other => store_own(other)?,
    })
}

pub(super) fn load_shape(contour: Contour, border: Option<f32>) -> Option<SharedShape> {
    let points = |points: Vec<Vec3>| points.into_iter().map(project).collect::<Vec<_>>();
    Some(match contour {
        Contour::Round(inner, border) => load_shape(*inner, Some(border))?,
        Contour::Ball(radius) => SharedShape::ball(radius),
        Contour::Box(half) => rounded(Cuboid::new(project(half)), border),
        Contour::Capsule(a, b, radius) => SharedShape::capsule(project(a), project(b), radius),
        Contour::Segment(a, b) => SharedShape::segment(project(a), project(b)),
        Contour::Triangle(corners) => rounded(Triangle::from(corners.map(project)), border),
        Contour::Mesh { points: corners, triangles, flags } => SharedShape::trimesh_with_flags(
            points(corners),
            triangles,
            TriMeshFlags::from_bits_retain(flags),
        )
        .ok()?,
        Contour::Polyline { points: corners, segments } => {
            SharedShape::polyline(points(corners), Some(segments))
        }
        Contour::HalfSpace(normal) => SharedShape::halfspace(project(normal)),
        Contour::Voxels(size, middles) => {
            SharedShape::voxels_from_points(project(size), &points(middles))
        }
        Contour::Compound(parts) => SharedShape::compound(
            parts
                .into_iter()
                .map(|(frame, part)| Some((from_frame(frame), load_shape(part, None)?)))
                .collect::<Option<_>>()?,
        ),
        other => load_own(other, border)?,
    })
}

#[derive(Serialize, Deserialize)]
struct Joint {
    parent: u64,
    /// Its place in `kinds_of_joint`.
    kind: usize,
    frames: [Frame; 2],
    /// Locked, limited, driven and coupled.
    masks: [u8; 4],
    axes: Vec<Axis>,
    softness: [f32; 2],
    has_contacts: bool,
    is_enabled: bool,
    user_data: u128,
}

#[derive(Serialize, Deserialize)]
struct Axis {
    limits: [f32; 2],
    /// Target speed, target position, stiffness, damping and most force.
    motor: [f32; 5],
    is_by_force: bool,
}

fn kinds_of_joint() -> impl Iterator<Item = TypedJoint> {
    [
        TypedJoint::GenericJoint(GenericJoint::default()),
        FixedJoint::new().into(),
        RopeJoint::new(1.0).into(),
        SpringJoint::new(1.0, 1.0, 1.0).into(),
    ]
    .into_iter()
    .chain(own_joints())
}

fn store_joint(world: &World, parent: Entity, typed: TypedJoint) -> Option<Joint> {
    let raw = typed.as_ref().raw;
    let axes = raw.limits.iter().zip(raw.motors).map(|(limits, motor)| Axis {
        limits: [limits.min, limits.max],
        motor: [
            motor.target_vel,
            motor.target_pos,
            motor.stiffness,
            motor.damping,
            motor.max_force,
        ],
        is_by_force: motor.model == MotorModel::ForceBased,
    });
    Some(Joint {
        parent: key_of(world, parent)?,
        kind: kinds_of_joint().position(|kind| discriminant(&kind) == discriminant(&typed))?,
        frames: [to_frame(&raw.local_frame1), to_frame(&raw.local_frame2)],
        masks: [raw.locked_axes, raw.limit_axes, raw.motor_axes, raw.coupled_axes]
            .map(|mask| mask.bits()),
        axes: axes.collect(),
        softness: [raw.softness.natural_frequency, raw.softness.damping_ratio],
        has_contacts: raw.contacts_enabled,
        is_enabled: raw.enabled != JointEnabled::Disabled,
        user_data: raw.user_data,
    })
}

fn load_joint(world: &World, joint: Joint) -> Option<(Entity, TypedJoint)> {
    let mut typed = kinds_of_joint().nth(joint.kind)?;
    let raw = &mut typed.as_mut().raw;
    [raw.local_frame1, raw.local_frame2] = joint.frames.map(from_frame);
    [raw.locked_axes, raw.limit_axes, raw.motor_axes, raw.coupled_axes] =
        joint.masks.map(JointAxesMask::from_bits_retain);
    for ((limits, motor), axis) in raw.limits.iter_mut().zip(&mut raw.motors).zip(joint.axes) {
        [limits.min, limits.max] = axis.limits;
        [motor.target_vel, motor.target_pos, motor.stiffness, motor.damping, motor.max_force] =
            axis.motor;
        motor.model =
            if axis.is_by_force { MotorModel::ForceBased } else { MotorModel::AccelerationBased };
    }
    [raw.softness.natural_frequency, raw.softness.damping_ratio] = joint.softness;
    (raw.contacts_enabled, raw.user_data) = (joint.has_contacts, joint.user_data);
    raw.set_enabled(joint.is_enabled);
    Some((entity_of(world, joint.parent)?, typed))
}
