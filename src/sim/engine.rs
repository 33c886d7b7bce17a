//! [`Shape`] on rapier. `flat` and `solid` each compile this file, with their own rapier and conversions.

use std::any::Any;

use bevy_math::{Ray3d, Vec3};

use super::{
    lift, place, project,
    rapier::{
        control::{CharacterAutostep, CharacterLength::Absolute, KinematicCharacterController},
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
        let has_ground = character.gravity > 0.0;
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
            max_slope_climb_angle: if has_ground {
                character.max_slope.to_radians()
            } else {
                std::f32::consts::TAU
            },
            min_slope_slide_angle: if has_ground { character.max_slope.to_radians() } else { -1.0 },
            ..KinematicCharacterController::default()
        };
        let slide = |from: Vec3, by| {
            lift(
                controller
                    .move_shape(1.0, &world, &**self, &place(from.into()), project(by), |_| {})
                    .translation,
            )
        };
        // It pushes a shape out of what it is inside only when asked to stand still.
        let own = place(position.into());
        let is_inside = colliders.iter().any(|(_, other)| {
            query::intersection_test(&own, &**self, other.position(), other.shape()) == Ok(true)
        });
        let freed = if is_inside { slide(position, Vec3::ZERO) } else { Vec3::ZERO };
        freed + slide(position + freed, desired)
    }
}
