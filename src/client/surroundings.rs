//! What a client can query: the map, the obstacles, and the actors as it draws them.

use std::borrow::Cow;

use super::{Client, Seen};
use crate::{
    protocol::{CurrentMap, Hitbox, Layers, NetId, Obstacle, Placement, Pose, limits},
    sim::{Moment, Scene, colliders::Standing},
};

impl Client {
    /// The map, each `Obstacle`, and each entity in view that has a `Hitbox` where it is drawn now. Queries
    /// pass through the client's own body. None before it has joined, or if it was built without the physics
    /// feature that the game's shapes need.
    pub fn scene(&self) -> Option<Scene<'static, NetId>> {
        let (mut terrain, tick) = (self.terrain.clone()?, self.view_tick());
        terrain.advance(self.known_tick() as f64);
        let mut colliders = terrain.colliders;
        // As in the room, one that has spawned or teleported since the view's tick is not there.
        for seen in self.entities().filter(|seen| {
            seen.id() == self.body
                || seen.held.trail.as_ref().is_some_and(|trail| trail.at(tick).is_some())
        }) {
            if let Some((Hitbox(name), pose)) =
                seen.get().and_then(|hitbox| Some((hitbox, room_pose(self, seen)?)))
            {
                let standing = Standing {
                    pose,
                    hitbox: colliders.models.hitbox(&name),
                    collider: None,
                    layers: layers(seen),
                    has_jumped: false,
                };
                colliders.actors.put(seen.id(), standing, &colliders.models);
            }
        }
        Some(Scene::new(
            Cow::Owned(colliders),
            Moment { asked: tick, used: tick },
            Some(self.body),
            None,
        ))
    }

    /// Keeps the terrain in step with one entity of the view, or with the room's map.
    pub(super) fn follow_terrain(&mut self, id: NetId) {
        let (map, seen) =
            ((id == NetId::ROOM).then(|| self.resource::<CurrentMap>()), self.entity(id));
        let obstacle = seen.and_then(|seen| {
            Some((seen.get::<Obstacle>()?, layers(seen), seen.get::<Placement>()?))
        });
        let Some(terrain) = &mut self.terrain else { return };
        self.prediction.is_stale |= match (map, obstacle) {
            (Some(map), _) => {
                terrain.colliders.load_map(map.as_ref().map(CurrentMap::name));
                true
            }
            (None, Some((Obstacle(form), layers, Placement(track)))) => {
                terrain.set(id, &form, layers, track).is_ok()
            }
            (None, None) => terrain.remove(id),
        };
    }
}

fn layers(seen: Seen) -> u32 {
    seen.get().map_or(1, |Layers(layers)| layers)
}

fn room_pose(client: &Client, seen: Seen) -> Option<Pose> {
    let parents = std::iter::successors(seen.parent(), |id| client.entity(*id)?.parent())
        .take(limits::VALUE_DEPTH);
    Some(
        parents
            .filter_map(|id| client.entity(id)?.pose())
            .fold(seen.pose()?, |inner, outer| outer.then(inner)),
    )
}
