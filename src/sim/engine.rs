//! [`Shape`] on rapier. `flat` and `solid` each compile this file, with their own rapier and conversions.

use std::{any::Any, f32::consts::TAU};

use bevy_math::{Ray3d, Vec3};

use super::{
    lift, place, project,
    rapier::{
        control::{
            CharacterAutostep, CharacterCollision, CharacterLength::Absolute,
            KinematicCharacterController,
        },
        parry::{
            partitioning::{Bvh, BvhBuildStrategy},
            query::{self, DefaultQueryDispatcher, ShapeCastOptions},
        },
        prelude::{
            ColliderBuilder, ColliderSet, QueryFilter, QueryPipeline, Ray, RigidBodySet,
            SharedShape,
        },
    },
};
use crate::{
    protocol::Pose,
    sim::{
        Character,
        mover::SKIN,
        shape::{Placed, Shape, Touch},
    },
};

/// None if it belongs to the other space.
pub(crate) fn raw(shape: &dyn Shape) -> Option<&SharedShape> {
    (shape as &dyn Any).downcast_ref()
}

impl Shape for SharedShape {
    fn bounds(&self, pose: Pose) -> [Vec3; 2] {
        let bounds = self.compute_aabb(&place(pose));
        [bounds.mins, bounds.maxs].map(lift)
    }

    fn ray(&self, pose: Pose, ray: Ray3d, range: f32) -> Option<Touch> {
        let hit = self.cast_ray_and_get_normal(
            &place(pose),
            &Ray::new(project(ray.origin), project(*ray.direction)),
            range,
            true,
        )?;
        Some(Touch {
            distance: hit.time_of_impact,
            point: ray.get_point(hit.time_of_impact),
            normal: lift(hit.normal),
        })
    }

    fn sweep(
        &self,
        pose: Pose,
        (mover, from): Placed,
        direction: Vec3,
        range: f32,
    ) -> Option<Touch> {
        let (own, from, mover) = (place(pose), place(from), &**raw(mover)?);
        if query::intersection_test(&own, &**self, &from, mover).ok()? {
            let contact = query::contact(&own, &**self, &from, mover, 0.0).ok().flatten();
            let (point, normal) = contact
                .map_or((from.translation, project(-direction)), |contact| {
                    (contact.point1, contact.normal1)
                });
            return Some(Touch { distance: 0.0, point: lift(point), normal: lift(normal) });
        }
        let options = ShapeCastOptions::with_max_time_of_impact(range);
        let hit = (range > 0.0)
            .then(|| {
                query::cast_shapes(
                    &own,
                    project(Vec3::ZERO),
                    &**self,
                    &from,
                    project(direction),
                    mover,
                    options,
                )
            })?
            .ok()??;
        Some(Touch {
            distance: hit.time_of_impact,
            point: lift(own * hit.witness1),
            normal: lift(own.rotation * hit.normal1),
        })
    }

    /// Rapier's controller wants a world. It gets one of just what is near, so that its answer cannot
    /// depend on anything else that one end has and the other lacks.
    fn slide(
        &self,
        position: Vec3,
        desired: Vec3,
        character: &Character,
        among: &[Placed],
    ) -> Vec3 {
        let mut colliders = ColliderSet::new();
        for (shape, pose) in among.iter().filter_map(|(shape, pose)| Some((raw(*shape)?, *pose))) {
            colliders.insert(ColliderBuilder::new(shape.clone()).position(place(pose)));
        }
        let leaves: Vec<_> =
            colliders.iter().map(|(_, collider)| collider.compute_aabb()).collect();
        let bvh = Bvh::from_leaves(BvhBuildStrategy::Binned, &leaves);
        let world = QueryPipeline {
            dispatcher: &DefaultQueryDispatcher,
            bvh: &bvh,
            bodies: &RigidBodySet::new(),
            colliders: &colliders,
            filter: QueryFilter::new(),
        };
        let (has_ground, world_is_flat) =
            (character.gravity > 0.0, lift(project(Vec3::Z)) == Vec3::ZERO);
        let step = Some(Absolute(character.step_height))
            .filter(|_| has_ground && character.step_height > 0.0);
        let controller = KinematicCharacterController {
            offset: Absolute(SKIN),
            autostep: step.map(|max_height| CharacterAutostep {
                max_height,
                min_width: Absolute(character.radius / 2.0),
                include_dynamic_bodies: true,
            }),
            snap_to_ground: step,
            ..KinematicCharacterController::default()
        };
        let slope = character.max_slope.to_radians();
        let attempt = |[max_slope_climb_angle, min_slope_slide_angle]: [f32; 2], from: Vec3, by| {
            let (controller, mut is_misjudged) = (
                KinematicCharacterController {
                    max_slope_climb_angle,
                    min_slope_slide_angle,
                    ..controller
                },
                false,
            );
            // In 2D rapier gives a surface that faces +x a negative slope, and so takes any such wall for ground.
            let note = |met: CharacterCollision| {
                is_misjudged |=
                    world_is_flat && met.hit.normal1.x > 0.0 && met.hit.normal1.y < slope.cos()
            };
            let moved =
                controller.move_shape(1.0, &world, &**self, &place(from.into()), project(by), note);
            (lift(moved.translation), is_misjudged)
        };
        let slide =
            |from, by| match attempt(if has_ground { [slope; 2] } else { [TAU, -TAU] }, from, by) {
                (_, true) if has_ground => {
                    let moved = attempt([-TAU; 2], from, by).0;
                    let is_stopped = moved.x.abs() < by.x.abs() / 2.0 && by.y <= 0.0;
                    is_stopped
                        .then(|| step_up(&world, self, character, from + moved, by.x - moved.x))
                        .flatten()
                        .map_or(moved, |more| moved + more)
                }
                (moved, _) => moved,
            };
        // It pushes a shape out of what it is inside only when asked to stand still. That must not be into
        // something else.
        let inside = |at: Vec3| -> Vec<_> {
            colliders
                .iter()
                .filter(|(_, other)| {
                    query::intersection_test(
                        &place(at.into()),
                        &**self,
                        other.position(),
                        other.shape(),
                    ) == Ok(true)
                })
                .map(|(handle, _)| handle)
                .collect()
        };
        let stuck_in = inside(position);
        let freed = (!stuck_in.is_empty()).then(|| slide(position, Vec3::ZERO));
        let freed = freed
            .filter(|freed| inside(position + freed).iter().all(|handle| stuck_in.contains(handle)))
            .unwrap_or_default();
        freed + slide(position + freed, desired)
    }
}

/// The step that rapier does not take onto a ledge that faces +x in 2D: up, across by `across`, and down
/// onto walkable ground.
fn step_up(
    world: &QueryPipeline,
    shape: &SharedShape,
    character: &Character,
    from: Vec3,
    across: f32,
) -> Option<Vec3> {
    let cast = |from: Vec3, by: Vec3| {
        let options = ShapeCastOptions {
            target_distance: SKIN,
            stop_at_penetration: false,
            ..ShapeCastOptions::with_max_time_of_impact(1.0)
        };
        world.cast_shape(&place(from.into()), project(by), &**shape, options).map(|(_, hit)| hit)
    };
    let (up, ahead) = (
        Vec3::Y * (character.step_height + SKIN),
        Vec3::X * (across + across.signum() * character.radius / 2.0),
    );
    let is_clear =
        cast(from - ahead.normalize() * SKIN, up).is_none() && cast(from + up, ahead).is_none();
    let landing = cast(from + up + ahead, -up).filter(|landing| {
        is_clear && landing.normal1.y >= character.max_slope.to_radians().cos()
    })?;
    Some(up * (1.0 - landing.time_of_impact) + Vec3::X * across)
}
