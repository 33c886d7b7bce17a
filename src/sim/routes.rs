//! Routes over a map's baked walking graph.

use std::{borrow::Cow, sync::Arc};

use bevy_math::Vec3;

use super::{
    Filter, Moment, Scene,
    boxes::{Boxes, Path},
    colliders::{Colliders, Id},
    models::Geometry,
    shape::{self, Shape},
};
use crate::protocol::{
    Form, Map, Space,
    map::{WalkGraph, Walker},
    schema,
};

/// A route's ends are joined to the graph within this many spacings, sideways.
const JOIN_SPACINGS: f32 = 2.0;

/// The part of a walker that must stay clear: all but what a step may take.
pub(super) struct Clearance {
    shape: Arc<dyn Shape>,
    lift: Vec3,
}

impl Clearance {
    pub fn new(walker: &Walker, space: Space) -> Result<Self, String> {
        let step = if space == Space::TwoD { 0.0 } else { walker.step_height };
        let height = if space == Space::TwoD { 0.0 } else { walker.height - step };
        let form = Form::Capsule { radius: walker.radius, height: height.max(2.0 * walker.radius) };
        Ok(Self { shape: shape::build(&form, space)?, lift: Vec3::Y * step / 2.0 })
    }

    pub fn passes<I: Id>(&self, scene: &Scene<I>, from: Vec3, to: Vec3, filter: Filter<I>) -> bool {
        let (direction, length) = (to - from).normalize_and_length();
        scene
            .push((&*self.shape, (from + self.lift).into()), direction, length, filter, false)
            .is_empty()
    }
}

pub(super) fn map_scene(geometry: &Arc<Geometry>, space: Space) -> Scene<'static, ()> {
    Scene::new(Cow::Owned(Colliders::of_map(geometry, space)), Moment::default(), None, None)
}

pub(super) struct Routes {
    points: Vec<Vec3>,
    boxes: Boxes,
    neighbours: Vec<Vec<usize>>,
    clearance: Clearance,
    walker: Walker,
}

impl Routes {
    /// Checks every edge against the map, so that a search need not.
    pub fn load(
        graph: &WalkGraph,
        map: &Map,
        geometry: &Arc<Geometry>,
        space: Space,
    ) -> Result<Self, String> {
        if graph.space != space {
            return Err("was baked for the other `space`, so keep the maps of 2D and 3D games apart and mind --2d".into());
        }
        if graph.map != schema::hash(map) {
            return Err("was baked from another version of its map".into());
        }
        let (scene, clearance) =
            (map_scene(geometry, space), Clearance::new(&graph.walker, space)?);
        let mut neighbours = vec![Vec::new(); graph.points.len()];
        for [a, b] in graph.edges.iter().map(|edge| edge.map(|index| index as usize)) {
            let ends =
                graph.points.get(a).zip(graph.points.get(b)).filter(|(a, b)| (*a - *b).is_finite());
            if !ends.is_some_and(|(a, b)| clearance.passes(&scene, *a, *b, Filter::geometry())) {
                return Err(format!("has an edge from point {a} to {b} that cannot be walked"));
            }
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        let boxes = graph.points.iter().map(|point| [*point; 2]).collect();
        Ok(Self {
            points: graph.points.clone(),
            boxes,
            neighbours,
            clearance,
            walker: graph.walker,
        })
    }

    /// The nearest point of the graph that can be seen from `end`, and stood on.
    fn join<I: Id>(&self, scene: &Scene<I>, end: Vec3) -> Option<usize> {
        let extent = Vec3::splat(JOIN_SPACINGS * self.walker.spacing + self.walker.radius)
            + Vec3::Y * self.walker.height;
        let mut near = Vec::new();
        self.boxes.meet(
            &Path { origin: end, direction: Vec3::Y, extent, range: 0.0 },
            0..usize::MAX,
            |index, _| near.push(index),
        );
        near.sort_by(|a, b| {
            self.points[*a].distance(end).total_cmp(&self.points[*b].distance(end))
        });
        near.into_iter().find(|index| {
            let point = self.points[*index];
            // Short of the end, which may lie on the ground.
            let is_seen =
                bevy_math::Dir3::new_and_length(end - point).map_or(true, |(way, far)| {
                    scene
                        .ray(bevy_math::Ray3d::new(point, way), far * 0.99, Filter::geometry())
                        .is_none()
                });
            is_seen && self.clearance.passes(scene, point, point, Filter::live_solids())
        })
    }
}

impl<I: Id> Scene<'_, I> {
    /// The points to walk through from `from` to `to`, which is the last, by the map's walking graph. It avoids
    /// live colliders, but not actors. None if there is no whole route, or the map has no graph.
    pub fn route(&self, from: Vec3, to: Vec3) -> Option<Vec<Vec3>> {
        let routes =
            self.colliders.map.as_ref()?.routes.as_ref().filter(|_| (from - to).is_finite())?;
        let (start, goal, points) =
            (routes.join(self, from)?, routes.join(self, to)?, &routes.points);
        let millimetres = |a: usize, b: usize| (points[a].distance(points[b]) * 1e3) as u64;
        let onward = |&at: &usize| {
            let is_open = move |next: &&usize| {
                routes.clearance.passes(self, points[at], points[**next], Filter::live_solids())
            };
            routes.neighbours[at]
                .iter()
                .filter(is_open)
                .map(move |next| (*next, millimetres(at, *next) + 1))
        };
        let (path, _) = pathfinding::directed::astar::astar(
            &start,
            onward,
            |at| millimetres(*at, goal),
            |at| *at == goal,
        )?;
        Some(path.into_iter().map(|index| points[index]).chain([to]).collect())
    }
}
