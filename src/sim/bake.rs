//! Makes a map's walking graph: a grid of places to stand, spread from the spawn points.

use std::{collections::HashMap, sync::Arc};

use bevy_math::{Dir3, IVec2, Ray3d, Vec3, Vec3Swizzles};

use super::{
    Filter, Scene,
    models::Geometry,
    routes::{Clearance, map_scene},
};
use crate::protocol::{
    Map, Space,
    map::{WalkGraph, Walker},
    schema,
};

const MOST_POINTS: usize = 500_000;
const AROUND: [[i32; 2]; 8] =
    [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];

struct Baker {
    scene: Scene<'static, ()>,
    clearance: Clearance,
    walker: Walker,
    bounds: [Vec3; 2],
}

impl Baker {
    /// Where the walker's centre is if it stands at `ground`, within `rise` of the height of `near`.
    fn stand(&self, ground: bevy_math::Vec2, near: Vec3, rise: f32) -> Option<Vec3> {
        if self.scene.space() == Space::TwoD {
            return Some(ground.extend(0.0)).filter(|_| {
                ground.cmpge(self.bounds[0].xy()).all() && ground.cmple(self.bounds[1].xy()).all()
            });
        }
        let half = self.walker.height / 2.0;
        let above = Vec3::new(ground.x, near.y - half + rise, ground.y);
        let hit = self.scene.ray(Ray3d::new(above, Dir3::NEG_Y), 2.0 * rise, Filter::geometry())?;
        let is_walkable =
            hit.distance > 0.0 && hit.normal.y.abs() >= self.walker.max_slope.to_radians().cos();
        is_walkable.then(|| ((hit.point + Vec3::Y * half) * 1e3).round() / 1e3)
    }

    fn ground(&self, point: Vec3) -> bevy_math::Vec2 {
        if self.scene.space() == Space::TwoD { point.xy() } else { point.xz() }
    }

    /// Walks to a cell in short strides, so that no gap or ledge lies between two of them.
    fn walk(&self, from: Vec3, cell: IVec2) -> Option<Vec3> {
        let (start, end) = (self.ground(from), cell.as_vec2() * self.walker.spacing);
        let strides = (start.distance(end) / (self.walker.radius / 2.0)).ceil().max(1.0);
        let rise = self
            .walker
            .step_height
            .max(start.distance(end) / strides * self.walker.max_slope.to_radians().tan())
            + 0.01;
        let to = (1..=strides as u32).try_fold(from, |at, stride| {
            self.stand(start.lerp(end, stride as f32 / strides), at, rise)
        })?;
        [[from, to], [to, from]]
            .into_iter()
            .all(|[a, b]| self.clearance.passes(&self.scene, a, b, Filter::geometry()))
            .then_some(to)
    }
}

pub(crate) fn bake(map: &Map, space: Space, walker: Walker) -> Result<WalkGraph, String> {
    let geometry = Arc::new(Geometry::new(map, space)?);
    let baker = Baker {
        scene: map_scene(&geometry, space),
        clearance: Clearance::new(&walker, space)?,
        walker,
        bounds: geometry.bounds(),
    };
    let mut graph =
        WalkGraph { map: schema::hash(map), space, walker, points: Vec::new(), edges: Vec::new() };
    let mut storeys = HashMap::<IVec2, Vec<u32>>::new();
    let mut place = |points: &mut Vec<Vec3>, cell, point: Vec3| {
        let known = storeys.entry(cell).or_default();
        known
            .iter()
            .copied()
            .find(|index| points[*index as usize].distance(point) < 0.01)
            .unwrap_or_else(|| {
                points.push(point);
                *known.push_mut(points.len() as u32 - 1)
            })
    };
    let cell_of = |point| (baker.ground(point) / walker.spacing).round().as_ivec2();
    for spawn in map.all_spawn_points() {
        let Some(standing) = baker.stand(
            baker.ground(spawn),
            spawn - Vec3::Y * walker.height / 2.0,
            walker.height * 1.01,
        ) else {
            continue;
        };
        let mut cells =
            [[0, 0]].into_iter().chain(AROUND).map(|offset| cell_of(spawn) + IVec2::from(offset));
        if let Some((cell, point)) =
            cells.find_map(|cell| Some((cell, baker.walk(standing, cell)?)))
        {
            place(&mut graph.points, cell, point);
        }
    }
    let mut done = 0;
    while let Some(&from) = graph.points.get(done) {
        if graph.points.len() > MOST_POINTS {
            return Err(format!("it takes over {MOST_POINTS} points; raise --spacing"));
        }
        for cell in AROUND.map(|offset| cell_of(from) + IVec2::from(offset)) {
            let Some(point) = baker.walk(from, cell) else { continue };
            let index = place(&mut graph.points, cell, point);
            if index as usize > done
                && baker.clearance.passes(
                    &baker.scene,
                    from,
                    graph.points[index as usize],
                    Filter::geometry(),
                )
            {
                graph.edges.push([done as u32, index]);
            }
        }
        done += 1;
    }
    if graph.edges.is_empty() {
        return Err(
            "nothing can be walked from its spawn points; put one just above open ground".into()
        );
    }
    Ok(graph)
}
