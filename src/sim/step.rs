//! What a movement function is given for one tick, and what it can give back.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use bevy_math::Vec3;

use super::Scene;
use crate::protocol::{NetId, Payload, Pose, codec};

/// One tick of one body, in the room or in its player's client. A client may run a tick many times, so
/// a movement function must depend on nothing else and change nothing else.
pub struct Step<'a> {
    /// The body's pose, to change.
    pub pose: Pose,
    pub(crate) seconds: f32,
    pub(crate) scene: Scene<'a, NetId>,
    pub(crate) pulse: Option<(TypeId, &'a [u8])>,
    pub(crate) next_id: u64,
    pub(crate) outputs: Vec<Output>,
}

/// In a room: shared movement has called [`Step::effect`].
#[derive(Event, Clone, Debug)]
pub struct Effect<E: Payload> {
    /// Whose movement it was.
    pub body: Entity,
    /// The tick that its player says it was looking at, for `Rewind::seen_by`.
    pub view_tick: f64,
    /// What happened.
    pub value: E,
}

/// In a room, on an entity from [`Step::launch`]. The game's systems move it.
#[derive(Component, Clone, Copy, Debug)]
pub struct Launched {
    /// The body that launched it.
    pub by: Entity,
    /// Metres a second.
    pub velocity: Vec3,
}

/// A game's value with its type, and what a room does with it.
pub(crate) struct Erased<F: ?Sized> {
    pub type_id: TypeId,
    pub bytes: Vec<u8>,
    pub apply: Box<F>,
}

pub(crate) enum Output {
    Effect(Erased<dyn FnOnce(&mut World, Entity, f64)>),
    Launch { id: NetId, pose: Pose, velocity: Vec3, value: Erased<dyn FnOnce(&mut EntityWorldMut)> },
}

impl<'a> Step<'a> {
    /// The tick being run.
    pub fn tick(&self) -> u64 {
        self.scene.moment().used as u64
    }

    /// The length of a tick.
    pub fn delta_secs(&self) -> f32 {
        self.seconds
    }

    /// The map and each `Obstacle`.
    pub fn scene(&self) -> &Scene<'a, NetId> {
        &self.scene
    }

    /// The press that is used in this tick.
    pub fn pulse<P: Payload>(&self) -> Option<P> {
        codec::decode(self.pulse.filter(|(type_id, _)| *type_id == TypeId::of::<P>())?.1)
    }

    /// Tells the rest of the game that something happened. The room triggers [`Effect`]. The client gets
    /// `ClientEvent::Effect` at once, and not again when the tick is run again.
    pub fn effect<E: Payload>(&mut self, value: E) {
        let bytes = codec::try_encode(&value).unwrap_or_default();
        let apply = Box::new(move |world: &mut World, body, view_tick| {
            world.trigger(Effect { body, view_tick, value })
        });
        self.outputs.push(Output::Effect(Erased { type_id: TypeId::of::<E>(), bytes, apply }));
    }

    /// Spawns a replicated entity with this declared component, such as a projectile. The client shows it at
    /// once, flying straight. It becomes the room's entity when that arrives, or is withdrawn.
    pub fn launch<T: Component + Payload>(
        &mut self,
        value: T,
        pose: impl Into<Pose>,
        velocity: Vec3,
    ) {
        let bytes = codec::try_encode(&value).unwrap_or_default();
        let apply = Box::new(move |entity: &mut EntityWorldMut| _ = entity.insert(value));
        self.outputs.push(Output::Launch {
            id: NetId(self.next_id),
            pose: pose.into(),
            velocity,
            value: Erased { type_id: TypeId::of::<T>(), bytes, apply },
        });
        self.next_id += 1;
    }
}
