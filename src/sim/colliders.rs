//! What queries meet: a map, solids as they are now, and actors as they were in each recent tick.

use std::{collections::VecDeque, hash::Hash, sync::Arc};

use bevy_math::Vec3;
use bevy_platform::collections::HashMap;

use super::{
    boxes::{Boxes, Path},
    models::{Figure, Geometry, Models},
};
use crate::protocol::Pose;

/// Names a thing in a scene: an `Entity` in a room, and a `NetId` where clients must agree.
pub trait Id: Copy + Ord + Hash + Send + Sync + 'static {}

impl<T: Copy + Ord + Hash + Send + Sync + 'static> Id for T {}

/// A thing as it is now.
pub(crate) struct Standing<'a> {
    pub pose: Pose,
    /// It takes the place of the collider.
    pub hitbox: Option<u16>,
    pub collider: Option<&'a Arc<Figure>>,
    pub layers: u32,
    pub has_jumped: bool,
}

#[derive(Clone)]
pub(super) struct Member<I> {
    pub id: I,
    pub layers: u32,
    collider: Option<Arc<Figure>>,
    /// Earlier frames hold another thing in its slot, or this one before a jump.
    since: u64,
}

#[derive(Clone, Default)]
struct Frame {
    /// Each covers the way from the frame before.
    boxes: Boxes,
    places: Vec<(Pose, Option<u16>)>,
}

#[derive(Clone)]
pub(crate) struct Group<I> {
    slots: HashMap<I, usize>,
    members: Vec<Option<Member<I>>>,
    free: Vec<usize>,
    /// The first is that of `tick`, and each next one is a tick older.
    frames: VecDeque<Frame>,
    pub tick: u64,
}

impl<I> Default for Group<I> {
    fn default() -> Self {
        Self {
            slots: HashMap::default(),
            members: Vec::new(),
            free: Vec::new(),
            frames: [Frame::default()].into(),
            tick: 0,
        }
    }
}

impl<I: Id> Group<I> {
    /// Opens a frame in which everything stands as it did, and keeps `kept` frames in all.
    pub fn begin_tick(&mut self, tick: u64, kept: usize) {
        let kept = if tick == self.tick + 1 { kept } else { 1 };
        self.tick = tick;
        self.frames.truncate(kept);
        if kept > 1 {
            let mut frame = if self.frames.len() == kept { self.frames.pop_back() } else { None }
                .unwrap_or_default();
            frame.boxes.clone_from(&self.frames[0].boxes);
            frame.places.clone_from(&self.frames[0].places);
            self.frames.push_front(frame);
        }
    }

    pub fn oldest_tick(&self) -> u64 {
        self.tick + 1 - self.frames.len() as u64
    }

    pub fn put(&mut self, id: I, standing: Standing, models: &Models) {
        let Standing { pose, hitbox, collider, layers, has_jumped } = standing;
        let slot =
            *self.slots.entry(id).or_insert_with(|| self.free.pop().unwrap_or(self.members.len()));
        let has_history = self.frames.len() > 1;
        let before = self.frames.get(1).and_then(|frame| frame.places.get(slot).copied());
        let frame = &mut self.frames[0];
        if slot == self.members.len() {
            self.members.push(None);
            frame.places.push(Default::default());
        }
        let member = self.members[slot].get_or_insert(Member {
            id,
            layers,
            collider: None,
            since: self.tick,
        });
        (member.layers, member.since) = (layers, if has_jumped { self.tick } else { member.since });
        if member.collider.as_ref().map(Arc::as_ptr) != collider.map(Arc::as_ptr) {
            member.collider = collider.cloned();
        }
        frame.places[slot] = (pose, hitbox);
        let (from, old_hitbox) =
            before.filter(|_| member.since < self.tick).unwrap_or((pose, hitbox));
        let bounds = match member.figure(hitbox, models) {
            // A wall is far smaller than the ball around it.
            Some(Figure { pieces, .. }) if !has_history && hitbox.is_none() => {
                Some(pieces[0].shape.bounds(pose))
            }
            figure => [figure, member.figure(old_hitbox, models)]
                .into_iter()
                .flatten()
                .map(|figure| figure.radius)
                .reduce(f32::max)
                .map(|radius| {
                    [
                        from.position.min(pose.position) - Vec3::splat(radius),
                        from.position.max(pose.position) + Vec3::splat(radius),
                    ]
                }),
        };
        frame.boxes.set(slot, bounds);
    }

    pub fn remove(&mut self, id: I) {
        if let Some(slot) = self.slots.remove(&id) {
            self.members[slot] = None;
            self.frames[0].boxes.set(slot, None);
            self.free.push(slot);
        }
    }

    /// The frame at or after `tick`, and the part of the way back to the one before.
    fn locate(&self, tick: f64) -> (usize, f32) {
        let back = (self.tick as f64 - tick).clamp(0.0, (self.frames.len() - 1) as f64);
        (back as usize, back.fract() as f32)
    }

    pub(super) fn meet(&self, tick: f64, path: &Path, found: impl FnMut(usize, f32)) {
        self.frames[self.locate(tick).0].boxes.meet(path, 0..usize::MAX, found);
    }

    /// What is in a slot, and how it stood at `tick`. None if it has come or jumped since.
    pub(super) fn at<'a>(
        &'a self,
        slot: usize,
        tick: f64,
        models: &'a Models,
    ) -> Option<(&'a Member<I>, Pose, Option<&'a Figure>)> {
        let (back, part) = self.locate(tick);
        let earliest = back + usize::from(part > 0.0);
        let member = self.members[slot]
            .as_ref()
            .filter(|member| self.tick - earliest as u64 >= member.since)?;
        let (later, earlier) = (self.frames[back].places[slot], self.frames[earliest].places[slot]);
        let pose = if part > 0.0 { later.0.lerp(earlier.0, part) } else { later.0 };
        Some((member, pose, member.figure(if part > 0.5 { earlier.1 } else { later.1 }, models)))
    }

    pub fn pose(&self, id: I, tick: f64, models: &Models) -> Option<Pose> {
        self.at(*self.slots.get(&id)?, tick, models).map(|(_, pose, _)| pose)
    }
}

impl<I> Member<I> {
    fn figure<'a>(&'a self, hitbox: Option<u16>, models: &'a Models) -> Option<&'a Figure> {
        hitbox.map(|index| &models.hitboxes[usize::from(index)].1).or(self.collider.as_deref())
    }
}

#[derive(Clone)]
pub(crate) struct Colliders<I> {
    pub models: Arc<Models>,
    pub map: Option<Arc<Geometry>>,
    pub solids: Group<I>,
    pub actors: Group<I>,
}

impl<I> Colliders<I> {
    pub fn new(models: Arc<Models>) -> Self {
        Self { models, map: None, solids: Group::default(), actors: Group::default() }
    }

    /// A map and nothing else.
    pub fn of_map(map: &Arc<Geometry>, space: crate::protocol::Space) -> Self {
        Self { map: Some(map.clone()), ..Self::new(Models { space, ..Models::default() }.into()) }
    }

    pub fn load_map(&mut self, name: Option<&str>) {
        self.map = name.and_then(|name| self.models.maps.get(name)).cloned();
    }
}
