//! The encoded copy of every replicated entity, in dense slots that rows refer to.

use std::{
    collections::BTreeSet,
    ops::{Index, IndexMut, Range},
};

use bevy_ecs::{entity::EntityHashMap, prelude::*};
use bevy_math::Vec3;
use bevy_platform::collections::HashMap;
use smallvec::SmallVec;

use super::{
    grid::Place,
    motion::{Motion, Shared, Tolerances},
};
use crate::{
    protocol::{
        NetId, Pose,
        bits::Bits,
        frame::{INLINE_BYTES, VALUE_OVERHEAD_BYTES, Widths},
        registry::Kind,
        track::TrackCodec,
    },
    room::{Blueprint, SeenBy},
};

/// An index into [`Records`]. A freed one is used again from the next round on.
pub(super) type Slot = u32;
/// Holds the room's resources.
pub(super) const ROOM: Slot = 0;

bitflags::bitflags! {
    /// What happened to a record in this round.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Changes: u8 {
        /// Its pose, its place or who may see it.
        const PLACE = 1;
        const NEAR = 1 << 1;
        const FAR = 1 << 2;
        const VALUES = 1 << 3;
        /// Those who hold it need it whole again.
        const WHOLE = 1 << 4;
        const DIED = 1 << 5;
    }
}

pub(super) type References = Vec<(NetId, Range<usize>)>;

pub(super) struct Value {
    pub kind: Kind,
    /// The tick of the round in which it last changed.
    pub changed: u64,
    /// None once removed.
    pub bytes: Option<SmallVec<[u8; 16]>>,
    pub is_large: bool,
    pub references: References,
}

/// Who is offered an entity, before its gates narrow that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Reach {
    #[default]
    Everyone,
    /// Viewers within the radius of its anchor.
    Nearby,
    /// Only the player that it is: a seat past the roster's end.
    Itself,
}

/// One `SeenBy` that a viewer must pass, with the owner who passes it anyway.
pub(super) type Gate = (SeenBy, Option<Entity>);

#[derive(Default)]
pub(super) struct Record {
    /// [`NetId::NONE`] in a free slot.
    pub id: NetId,
    pub entity: Option<Entity>,
    pub values: Vec<Value>,
    pub motion: Option<Motion>,
    /// Where it is for the purpose of being seen: its own position, or its topmost parent's.
    pub anchor: Option<Vec3>,
    /// Its pose is relative to a replicated parent.
    pub is_child: bool,
    pub reach: Reach,
    pub always_near: bool,
    pub gates: Vec<Gate>,
    pub place: Option<Place>,
    pub changes: Changes,
    pub teleports: u8,
}

pub(super) struct Records {
    all: Vec<Record>,
    /// The near and far track of each slot, apart from the rest because most rows need only these.
    pub tracks: Vec<[Shared; 2]>,
    free: Vec<Slot>,
    by_entity: EntityHashMap<Slot>,
    by_id: HashMap<NetId, Slot>,
    /// Target, holder and kind of every value that holds a reference.
    links: BTreeSet<(NetId, Slot, Kind)>,
    /// The slots whose `changes` are not empty.
    pub touched: Vec<Slot>,
    /// The slots whose tracks need watching.
    pub moving: Vec<Slot>,
    pub codec: TrackCodec,
    pub tolerances: Tolerances,
    kinds: usize,
    /// The tick of this round, and of the one before.
    pub tick: u64,
    pub previous_tick: u64,
}

impl Index<Slot> for Records {
    type Output = Record;

    fn index(&self, slot: Slot) -> &Record {
        &self.all[slot as usize]
    }
}

impl IndexMut<Slot> for Records {
    fn index_mut(&mut self, slot: Slot) -> &mut Record {
        &mut self.all[slot as usize]
    }
}

impl Records {
    pub fn new(blueprint: &Blueprint, tick: u64) -> Self {
        Self {
            all: Vec::new(),
            tracks: Vec::new(),
            free: Vec::new(),
            by_entity: EntityHashMap::default(),
            by_id: HashMap::new(),
            links: BTreeSet::new(),
            touched: Vec::new(),
            moving: Vec::new(),
            codec: TrackCodec::new(blueprint.settings.motion_format()),
            tolerances: Tolerances::new(&blueprint.settings),
            kinds: blueprint.registry.types.len(),
            tick,
            previous_tick: tick,
        }
    }

    pub fn slots(&self) -> Range<Slot> {
        0..self.all.len() as Slot
    }

    pub fn widths(&self) -> Widths {
        Widths::new(self.all.len(), self.kinds)
    }

    pub fn slot_of_entity(&self, entity: Entity) -> Option<Slot> {
        self.by_entity.get(&entity).copied()
    }

    pub fn slot_of_id(&self, id: NetId) -> Option<Slot> {
        self.by_id.get(&id).copied()
    }

    pub fn admit_position(&self, position: Vec3) -> Option<Vec3> {
        self.codec.admit(Pose { position, ..Pose::default() }).map(|pose| pose.position)
    }

    /// The slots with a value that refers to `id`.
    pub fn referrers(&self, id: NetId) -> impl Iterator<Item = Slot> {
        self.links
            .range((id, 0, Kind(0))..=(id, Slot::MAX, Kind(u8::MAX)))
            .map(|(_, holder, _)| *holder)
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn begin_round(&mut self, tick: u64) {
        (self.previous_tick, self.tick) = (self.tick, tick);
        for slot in self.touched.drain(..) {
            let record = &mut self.all[slot as usize];
            if std::mem::take(&mut record.changes).contains(Changes::DIED) {
                *record = Record::default();
                self.free.push(slot);
            }
        }
        if self.all.is_empty() {
            self.add(NetId::ROOM, None);
        }
    }

    #[inline]
    pub fn touch(&mut self, slot: Slot, changes: Changes) {
        let record = &mut self.all[slot as usize];
        if record.changes.is_empty() {
            self.touched.push(slot);
        }
        record.changes |= changes;
    }

    pub fn add(&mut self, id: NetId, entity: Option<Entity>) {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.all.push(Record::default());
            self.tracks.push(Default::default());
            self.slots().end - 1
        });
        (self[slot].id, self[slot].entity) = (id, entity);
        self.by_id.insert(id, slot);
        self.by_entity.extend(entity.map(|entity| (entity, slot)));
        self.touch(slot, Changes::PLACE);
    }

    pub fn remove(&mut self, id: NetId) {
        let Some(slot) = self.by_id.remove(&id) else { return };
        let record = &mut self.all[slot as usize];
        record.motion = None;
        record.entity.and_then(|entity| self.by_entity.remove(&entity));
        for value in &record.values {
            for (target, _) in &value.references {
                self.links.remove(&(*target, slot, value.kind));
            }
        }
        self.touch(slot, Changes::DIED);
    }

    /// Sets a value, or with no bytes removes it. The same bytes again are no change.
    pub fn set_value(
        &mut self,
        slot: Slot,
        kind: Kind,
        bytes: Option<&[u8]>,
        references: References,
    ) {
        let values = &mut self.all[slot as usize].values;
        let at = values.iter().position(|value| value.kind == kind);
        if at.and_then(|at| values[at].bytes.as_deref()) == bytes {
            return;
        }
        for (target, _) in at.map(|at| values.swap_remove(at).references).into_iter().flatten() {
            self.links.remove(&(target, slot, kind));
        }
        self.links.extend(references.iter().map(|(target, _)| (*target, slot, kind)));

        let cost = |bytes: &[u8]| bytes.len() + VALUE_OVERHEAD_BYTES;
        let inline: usize = values
            .iter()
            .filter(|value| !value.is_large)
            .filter_map(|value| value.bytes.as_deref())
            .map(cost)
            .sum();
        let is_large = bytes.is_some_and(|bytes| inline + cost(bytes) > INLINE_BYTES);
        values.push(Value {
            kind,
            changed: self.tick,
            bytes: bytes.map(SmallVec::from_slice),
            is_large,
            references,
        });
        self.touch(slot, Changes::VALUES);
    }

    pub fn send_again(&mut self, id: NetId, kind: Kind) {
        let Some(slot) = self.slot_of_id(id) else { return };
        if let Some(value) =
            self.all[slot as usize].values.iter_mut().find(|value| value.kind == kind)
        {
            value.changed = self.tick;
        }
        self.touch(slot, Changes::VALUES);
    }

    /// Gives a record its pose for this round, or takes it away.
    pub fn set_pose(&mut self, slot: Slot, pose: Option<Pose>) {
        let record = &mut self.all[slot as usize];
        let changes = match (&mut record.motion, pose) {
            (None, None) => return,
            (Some(motion), Some(pose)) if motion.pose == pose => return,
            (Some(motion), Some(pose)) => {
                motion.pose = pose;
                Changes::PLACE
            }
            (motion, pose) => {
                *motion = pose.map(Motion::new);
                Changes::PLACE | Changes::WHOLE
            }
        };
        if !record.is_child {
            record.anchor = pose.map(|pose| pose.position);
        }
        self.touch(slot, changes);
        self.watch(slot, false);
    }

    /// Has the record's tracks checked from this round on. After a jump they restart at rest.
    pub fn watch(&mut self, slot: Slot, jumped: bool) {
        if let Some(motion) = &mut self.all[slot as usize].motion {
            motion.jumped |= jumped;
            if !std::mem::replace(&mut motion.is_watched, true) {
                self.moving.push(slot);
            }
        }
    }

    /// Restarts the tracks that have strayed, and stops watching those that have come to rest.
    pub fn steer_tracks(&mut self) {
        let (mut moving, mut bits) = (std::mem::take(&mut self.moving), Bits::default());
        moving.retain(|&slot| {
            let record = &mut self.all[slot as usize];
            let is_placed_by_itself = record.reach == Reach::Nearby && !record.is_child;
            let has_far = is_placed_by_itself && !record.always_near;
            let Some(motion) = &mut record.motion else { return false };
            let tracks = (&mut self.tracks[slot as usize], &mut bits);
            let changes = motion.steer(
                &self.codec,
                &self.tolerances,
                (self.previous_tick, self.tick),
                is_placed_by_itself,
                has_far,
                tracks,
            );
            let is_watched = motion.is_watched;
            if !changes.is_empty() {
                self.touch(slot, changes);
            }
            is_watched
        });
        self.moving = moving;
    }
}
