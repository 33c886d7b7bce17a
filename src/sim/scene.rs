//! Rays, sweeps and overlaps: one API for the live room, a rewound one, shared movement and a client.

use std::borrow::Cow;

use bevy_math::{Dir3, Ray3d, Vec3};
use smallvec::SmallVec;

use super::{
    boxes::Path,
    colliders::{Colliders, Id},
    models::Piece,
    shape::{self, Placed, Shape, Touch},
};
use crate::protocol::{Form, Pose, Space};

/// Which tick a scene shows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    /// What was asked for.
    pub asked: f64,
    /// Where its actors stand.
    pub used: f64,
}

impl Moment {
    /// Whether the tick that was asked for was out of bounds.
    pub fn is_clamped(&self) -> bool {
        self.asked != self.used
    }
}

/// What a query met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit<I> {
    /// An actor or a live collider. None is the map.
    pub entity: Option<I>,
    /// The part of its hitbox, if it has one.
    pub part: Option<&'static str>,
    /// Along the ray or sweep. It is zero for what the query starts inside.
    pub distance: f32,
    /// Where, at the scene's tick.
    pub point: Vec3,
    /// Out of the surface there.
    pub normal: Vec3,
}

/// Narrows a query. The default passes everything but the caster.
#[derive(Clone, Copy)]
#[must_use]
pub struct Filter<'a, I> {
    /// The map, live solids and actors.
    kinds: [bool; 3],
    layers: u32,
    set: &'a str,
    meets_caster: bool,
    ignored: &'a [I],
    predicate: Option<&'a dyn Fn(I) -> bool>,
}

impl<I> Default for Filter<'_, I> {
    fn default() -> Self {
        Self {
            kinds: [true; 3],
            layers: u32::MAX,
            set: "",
            meets_caster: false,
            ignored: &[],
            predicate: None,
        }
    }
}

impl<'a, I> Filter<'a, I> {
    /// Only the map and the colliders that are not `Rewindable`.
    pub fn geometry() -> Self {
        Self { kinds: [true, true, false], ..Self::default() }
    }

    /// Only what is `Rewindable`.
    pub fn actors() -> Self {
        Self { kinds: [false, false, true], ..Self::default() }
    }

    pub(super) fn live_solids() -> Self {
        Self { kinds: [false, true, false], ..Self::default() }
    }

    /// Only what has one of these bits in its `Layers`.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Meets this set of each hitbox that has it, in place of the usual parts.
    pub fn parts(self, set: &'a str) -> Self {
        Self { set, ..self }
    }

    /// Passes through these too.
    pub fn ignoring(self, ignored: &'a [I]) -> Self {
        Self { ignored, ..self }
    }

    /// Meets the caster's own body.
    pub fn with_caster(self) -> Self {
        Self { meets_caster: true, ..self }
    }

    /// Only the entities that this accepts. It is asked during the query, so it sees the present.
    pub fn matching(self, predicate: &'a dyn Fn(I) -> bool) -> Self {
        Self { predicate: Some(predicate), ..self }
    }
}

/// The room behind a scene. It says whether something that was recorded still counts.
pub(crate) trait Eligible<I> {
    fn is_eligible(&self, id: I) -> bool;

    /// Hears of each ray, with how far it went and what it hit.
    fn saw_ray(&self, scene: &Scene<I>, caster: Option<I>, ends: [Vec3; 2], hit: Option<I>)
    where
        I: Id;
}

/// Colliders to query, with actors where they were at one tick and all else as it is now. One serves any
/// number of queries. A query with a number that is not finite, or an invalid form, meets nothing.
///
/// Things are named by `Entity` in a room's systems, and by `NetId` in a client and in shared movement.
pub struct Scene<'a, I: Id> {
    pub(super) colliders: Cow<'a, Colliders<I>>,
    moment: Moment,
    caster: Option<I>,
    eligible: Option<&'a dyn Eligible<I>>,
}

/// One thing whose box a path meets.
struct Candidate<'a, I> {
    entity: Option<I>,
    pose: Pose,
    pieces: &'a [Piece],
}

impl<'a, I: Id> Scene<'a, I> {
    pub(crate) fn new(
        colliders: Cow<'a, Colliders<I>>,
        moment: Moment,
        caster: Option<I>,
        eligible: Option<&'a dyn Eligible<I>>,
    ) -> Self {
        Self { colliders, moment, caster, eligible }
    }

    /// The tick that was asked for and the tick that is used.
    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// Where an actor or a live collider stands. None if it has spawned or teleported since.
    pub fn pose(&self, entity: I) -> Option<Pose> {
        let Colliders { models, solids, actors, .. } = &*self.colliders;
        actors
            .pose(entity, self.moment.used, models)
            .or_else(|| solids.pose(entity, f64::INFINITY, models))
    }

    /// The nearest hit within `range`. Geometry wins a tie.
    pub fn ray(&self, ray: Ray3d, range: f32, filter: Filter<I>) -> Option<Hit<I>> {
        self.cast(ray, range, filter, false).pop()
    }

    /// The nearest hit on each thing within `range`, nearest first.
    pub fn ray_all(&self, ray: Ray3d, range: f32, filter: Filter<I>) -> Vec<Hit<I>> {
        self.cast(ray, range, filter, true).into_vec()
    }

    /// The first thing that `form` meets when it moves from `from`.
    pub fn sweep(
        &self,
        form: &Form,
        from: impl Into<Pose>,
        direction: Dir3,
        range: f32,
        filter: Filter<I>,
    ) -> Option<Hit<I>> {
        self.push(
            (&*shape::build(form, self.space()).ok()?, from.into()),
            direction.try_normalize()?,
            range,
            filter,
            false,
        )
        .pop()
    }

    /// Each thing that `form` overlaps.
    pub fn overlap(&self, form: &Form, at: impl Into<Pose>, filter: Filter<I>) -> Vec<Hit<I>> {
        let shape = shape::build(form, self.space());
        shape.map_or(Vec::new(), |shape| {
            self.push((&*shape, at.into()), Vec3::Y, 0.0, filter, true).into_vec()
        })
    }

    pub(super) fn space(&self) -> Space {
        self.colliders.models.space
    }

    fn cast(
        &self,
        ray: Ray3d,
        range: f32,
        filter: Filter<I>,
        wants_all: bool,
    ) -> SmallVec<[Hit<I>; 1]> {
        // A `Dir3` that was decoded may have any length, which would multiply the range.
        let Ok(ray) = Dir3::new(*ray.direction).map(|direction| Ray3d { direction, ..ray }) else {
            return SmallVec::new();
        };
        let path =
            Path { origin: ray.origin, direction: *ray.direction, extent: Vec3::ZERO, range };
        let hits =
            self.search(path, filter, wants_all, &|shape, pose, range| shape.ray(pose, ray, range));
        let ends = [ray.origin, hits.last().map_or(ray.get_point(range), |hit| hit.point)];
        self.eligible.into_iter().for_each(|room| {
            room.saw_ray(self, self.caster, ends, hits.first().and_then(|hit| hit.entity))
        });
        hits
    }

    pub(super) fn push(
        &self,
        mover: Placed,
        direction: Vec3,
        range: f32,
        filter: Filter<I>,
        wants_all: bool,
    ) -> SmallVec<[Hit<I>; 1]> {
        let [low, high] = mover.0.bounds(mover.1);
        let path =
            Path { origin: (low + high) / 2.0, direction, extent: (high - low) / 2.0, range };
        self.search(path, filter, wants_all, &|shape, pose, range| {
            shape.sweep(pose, mover, direction, range)
        })
    }

    /// The geometry in a box, in an order that a room and its clients agree on.
    pub(super) fn solids_in(&self, centre: Vec3, extent: Vec3) -> Vec<Placed<'_>> {
        let (path, filter) =
            (Path { origin: centre, direction: Vec3::Y, extent, range: 0.0 }, Filter::geometry());
        let mut found = Vec::new();
        for kind in 0..2 {
            self.meet(kind, &path, |slot, _| found.extend(self.candidate(kind, slot, &filter)));
        }
        found.sort_by_key(|candidate| candidate.entity);
        found
            .into_iter()
            .flat_map(|Candidate { pose, pieces, .. }| {
                pieces.iter().map(move |piece| (&*piece.shape, pose.then(piece.offset)))
            })
            .collect()
    }

    fn meet(&self, kind: usize, path: &Path, mut found: impl FnMut(usize, f32)) {
        let mut path = *path;
        if self.space() == Space::TwoD {
            path.extent.z = 1e9;
        }
        match kind {
            0 => self.colliders.map.iter().for_each(|map| map.meet(&path, &mut found)),
            1 => self.colliders.solids.meet(f64::INFINITY, &path, found),
            _ => self.colliders.actors.meet(self.moment.used, &path, found),
        }
    }

    fn candidate(&self, kind: usize, slot: usize, filter: &Filter<I>) -> Option<Candidate<'_, I>> {
        let Colliders { models, map, solids, actors } = &*self.colliders;
        let (member, pose, figure) = match kind {
            0 => {
                return map.as_ref().filter(|_| filter.layers & 1 == 1).map(|map| Candidate {
                    entity: None,
                    pose: Pose::default(),
                    pieces: &map.solids[slot..=slot],
                });
            }
            1 => solids.at(slot, f64::INFINITY, models)?,
            _ => actors.at(slot, self.moment.used, models)?,
        };
        let passes = member.layers & filter.layers != 0
            && (filter.meets_caster || Some(member.id) != self.caster)
            && !filter.ignored.contains(&member.id);
        passes.then_some(Candidate { entity: Some(member.id), pose, pieces: &figure?.pieces })
    }

    fn search(
        &self,
        mut path: Path,
        filter: Filter<I>,
        wants_all: bool,
        test: &dyn Fn(&dyn Shape, Pose, f32) -> Option<Touch>,
    ) -> SmallVec<[Hit<I>; 1]> {
        let mut hits = SmallVec::<[Hit<I>; 1]>::new();
        if !(path.origin.is_finite()
            && path.direction.is_finite()
            && path.extent.is_finite()
            && path.range >= 0.0)
        {
            return hits;
        }
        path.range = path.range.min(1e9);
        let mut met = SmallVec::<[(f32, usize); 64]>::new();
        for kind in (0..3).filter(|kind| filter.kinds[*kind]) {
            self.meet(kind, &path, |slot, near| met.push((near, slot)));
            met.sort_unstable_by_key(|(near, slot)| (near.to_bits(), *slot));
            for (near, slot) in met.drain(..) {
                if near > path.range {
                    break;
                }
                let Some(hit) = self
                    .candidate(kind, slot, &filter)
                    .and_then(|candidate| self.touch(&candidate, &path, &filter, test))
                else {
                    continue;
                };
                if wants_all {
                    hits.push(hit);
                } else if hits.first().is_none_or(|nearest| hit.distance < nearest.distance) {
                    (hits, path.range) = ([hit].into(), hit.distance);
                }
            }
        }
        hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        hits
    }

    fn touch(
        &self,
        candidate: &Candidate<I>,
        path: &Path,
        filter: &Filter<I>,
        test: &dyn Fn(&dyn Shape, Pose, f32) -> Option<Touch>,
    ) -> Option<Hit<I>> {
        let Candidate { entity, pose, pieces } = *candidate;
        let mut local = Path {
            origin: pose.localise(path.origin),
            direction: pose.rotation.conjugate() * path.direction,
            extent: Vec3::splat(path.extent.length()),
            range: path.range,
        };
        if self.space() == Space::TwoD {
            local.extent.z = 1e9;
        }
        let set = if pieces.iter().any(|piece| piece.set == filter.set) { filter.set } else { "" };
        let mut near =
            pieces.iter().filter(|piece| piece.set == set && local.meets(piece.bounds)).peekable();
        near.peek()?;
        if entity.is_some_and(|id| {
            self.eligible.is_some_and(|eligible| !eligible.is_eligible(id))
                || filter.predicate.is_some_and(|accepts| !accepts(id))
        }) {
            return None;
        }
        let touches = near.filter_map(|piece| {
            Some((piece.name, test(&*piece.shape, pose.then(piece.offset), path.range)?))
        });
        let (part, Touch { distance, point, normal }) =
            touches.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance))?;
        Some(Hit { entity, part, distance, point, normal })
    }
}
