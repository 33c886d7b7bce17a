//! Poses that an entity's owner writes.

use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec4};
use bevy_transform::components::Transform;

use crate::{
    protocol::{
        Pose, Refusal, WrittenPose,
        bucket::{Bucket, Rate},
        codec, limits,
    },
    room::RoomInfo,
};

/// Lets an entity's owner write its pose, as for a carried prop or a vehicle that the client
/// simulates. A dynamic rigid body is never written; make it kinematic while it is carried.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[require(Travelled)]
pub struct OwnerMoved {
    /// Metres a second. A write that goes further is cut short. Up to a second's worth can be saved
    /// up, since writes come unevenly.
    pub max_speed: Option<f32>,
}

/// It stays with the entity, so that passing it around buys no distance.
#[derive(Component, Default)]
struct Travelled(Bucket);

pub(super) fn vet(world: &World, entity: Entity, bytes: &[u8]) -> Result<Pose, Refusal> {
    let target = world.get_entity(entity).map_err(|_| Refusal::Gone)?;
    if !target.contains::<OwnerMoved>() || crate::room::physics::is_dynamic(target) {
        return Err(Refusal::NotAllowed);
    }
    let farthest = world.resource::<RoomInfo>().settings().precision * limits::POSITION_STEPS;
    let pose = codec::decode(bytes).and_then(|WrittenPose(Pose { position, rotation })| {
        let rotation = Quat::from_vec4(Vec4::from(rotation).try_normalize()?);
        (position.abs().max_element() < farthest).then_some(Pose { position, rotation })
    });
    pose.ok_or_else(|| Refusal::BadNumber("Pose".into()))
}

pub(super) fn apply(world: &mut World, entity: Entity, mut pose: Pose) {
    let now = world.resource::<RoomInfo>().now.as_secs_f64();
    let Ok(mut target) = world.get_entity_mut(entity) else { return };
    let old = target.get::<Transform>().copied();
    if let Some((old, speed)) =
        old.zip(target.get::<OwnerMoved>().and_then(|moved| moved.max_speed))
        && let Some(mut travelled) = target.get_mut::<Travelled>()
    {
        let rate = Rate::new(speed.into(), speed.into());
        let distance = f64::from(old.translation.distance(pose.position))
            .min(travelled.0.left(rate, now))
            .max(0.0);
        travelled.0.take(rate, now, distance);
        pose.position = old.translation.move_towards(pose.position, distance as f32);
    }
    target.insert(Transform::from(pose).with_scale(old.unwrap_or_default().scale));
}
