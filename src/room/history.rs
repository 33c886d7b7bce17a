//! `Stage::History`: past poses, and rays cast among them.

use std::collections::VecDeque;

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_math::{Ray3d, Vec3};
use bevy_rapier3d::prelude::*;
use bevy_transform::{components::Transform, helper::TransformHelper};

use super::{Rewindable, RoomInfo, Stage, stage};
use crate::{
    protocol::{Input, Pose, Teleported},
    sim::cast_ray_at,
};

/// One pose a tick, up to `newest`, since the entity was spawned or last teleported.
#[derive(Component, Default)]
struct History {
    poses: VecDeque<Pose>,
    newest: u64,
    /// Bounds the collider about the entity's origin, to skip it cheaply.
    radius: f32,
}

impl History {
    fn at(&self, tick: f64) -> Option<Pose> {
        let back = (self.newest as f64 - tick).max(0.0);
        let later = self.poses.len().checked_sub(1 + back as usize)?;
        let (to, part) = (self.poses[later], back.fract() as f32);
        if part == 0.0 {
            return Some(to);
        }
        let from = self.poses[later.checked_sub(1)?];
        Some(Pose {
            position: to.position.lerp(from.position, part),
            rotation: to.rotation.lerp(from.rotation, part),
        })
    }
}

pub(super) fn plugin(app: &mut App) {
    app.register_required_components::<Rewindable, History>();
    stage::open_with(app, Stage::History, record_poses);
}

fn record_poses(
    mut actors: Query<
        (
            Entity,
            &mut History,
            &Transform,
            Has<ChildOf>,
            Option<Ref<Collider>>,
            Option<Ref<Teleported>>,
        ),
        With<Rewindable>,
    >,
    transforms: TransformHelper,
    info: Res<RoomInfo>,
) {
    let kept = info.settings().history_len() as usize;
    for (entity, mut history, transform, is_child, collider, teleported) in &mut actors {
        if history.newest + 1 != info.tick || teleported.is_some_and(|mark| mark.is_changed()) {
            history.poses.clear();
        }
        if let Some(collider) =
            collider.filter(|collider| collider.is_changed() || history.poses.is_empty())
        {
            let bounds = collider.raw.compute_local_bounding_sphere();
            history.radius = bounds.center.length() + bounds.radius;
        }
        if history.poses.len() == kept {
            history.poses.pop_front();
        }
        // `GlobalTransform` is a step old here.
        let global = is_child.then(|| transforms.compute_global_transform(entity).ok()).flatten();
        history
            .poses
            .push_back(Pose::from(&global.map_or(*transform, |global| global.compute_transform())));
        history.newest = info.tick;
    }
}

/// What a ray struck.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// An actor, or a piece of geometry.
    pub entity: Entity,
    /// Along the ray.
    pub distance: f32,
    /// Where, at the tick that was asked for.
    pub point: Vec3,
}

/// Casts rays among [`Rewindable`] entities as they stood at a past tick. Nothing is moved to do
/// so. Use it in `Stage::Resolve`, in a room with `Physics3d`.
#[derive(SystemParam)]
pub struct Rewind<'w, 's> {
    actors: Query<
        'w,
        's,
        (Entity, &'static History, &'static Collider),
        (With<Rewindable>, Without<ColliderDisabled>),
    >,
    rapier: ReadRapierContext<'w, 's>,
    info: Res<'w, RoomInfo>,
    /// Bevy quotes this name when a room without physics fails to start.
    _needs_the_physics3d_plugin: Res<'w, TimestepMode>,
}

impl Rewind<'_, '_> {
    /// The tick that a player was looking at when they sent `input`, but no further back than
    /// `max_rewind`.
    pub fn seen_by<I: Send + Sync>(&self, input: &Input<I>) -> f64 {
        let settings = self.info.settings();
        let furthest = settings.max_rewind.as_secs_f64() * f64::from(settings.tick_rate);
        self.info.tick as f64 - f64::from(input.lag_ticks()).min(furthest)
    }

    /// Where an entity was at `tick`, which is clamped to the history. None if it has been spawned
    /// or teleported since.
    pub fn pose(&self, entity: Entity, tick: f64) -> Option<Pose> {
        self.actors.get(entity).ok()?.1.at(self.clamp(tick))
    }

    /// The nearest hit within `range`, passing through `ignored`. Rewindable entities stand where
    /// [`pose`](Self::pose) puts them; every other solid collider stands where it is now, and wins
    /// a tie.
    pub fn cast_ray(&self, tick: f64, ray: Ray3d, range: f32, ignored: &[Entity]) -> Option<Hit> {
        if !ray.origin.is_finite() || !ray.direction.is_finite() || range.is_nan() {
            return None;
        }
        let is_geometry = |entity| !self.actors.contains(entity) && !ignored.contains(&entity);
        let filter = QueryFilter::new().exclude_sensors().predicate(&is_geometry);
        let mut nearest =
            self.rapier.single().ok().and_then(|rapier| {
                rapier.cast_ray(ray.origin, *ray.direction, range, true, filter)
            });

        let tick = self.clamp(tick);
        for (entity, history, collider) in &self.actors {
            let Some(pose) = history.at(tick) else { continue };
            let aside = (pose.position - ray.origin).cross(*ray.direction).length_squared();
            if aside <= history.radius * history.radius
                && !ignored.contains(&entity)
                && let Some(distance) = cast_ray_at(collider, pose, ray, range)
                && nearest.is_none_or(|(_, nearest)| distance < nearest)
            {
                nearest = Some((entity, distance));
            }
        }
        nearest.map(|(entity, distance)| Hit { entity, distance, point: ray.get_point(distance) })
    }

    fn clamp(&self, tick: f64) -> f64 {
        tick.max(self.info.tick as f64 + 1.0 - f64::from(self.info.settings().history_len()))
    }
}
