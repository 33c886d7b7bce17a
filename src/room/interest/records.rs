//! The encoded copy of every replicated entity, in dense slots that rows refer to.

use std::{
    collections::BTreeSet,
    ops::{Index, IndexMut, Range},
    sync::Arc,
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
        Audience, NetId, Pose, Team,
        bits::Bits,
        frame::{INLINE_BYTES, VALUE_OVERHEAD_BYTES, Widths},
        registry::{Kind, Registry},
        shape::References,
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
        /// A private value, or who may have it.
        const PRIVATE = 1 << 6;
/// The near track's rotation alone.
const TURN = 1 << 7;
    }
}

/// The part of a row that private values share, in a game that has any.
const PRIVATE_BYTES: usize = INLINE_BYTES / 3;

/// Whose an entity is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Keeper {
    #[default]
    Server,
    Player(Entity),
    /// It waits for a player who has left.
    Held,
}

pub(super) struct Value {
    pub kind: Kind,
    /// The tick of the round in which it last changed.
    pub changed: u64,
    /// None once removed.
    pub bytes: Option<SmallVec<[u8; 16]>>,
    pub is_large: bool,
    pub is_private: bool,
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
pub(super) type Gate = (SeenBy, Keeper);

#[derive(Default)]
pub(super) struct Record {
    /// [`NetId::NONE`] in a free slot.
    pub id: NetId,
    pub entity: Option<Entity>,
    /// In the order of their kinds.
    pub values: Vec<Value>,
    pub keeper: Keeper,
    pub team: Option<Team>,
    pub has_private: bool,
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

impl Record {
    pub fn value(&self, kind: Kind) -> Option<&Value> {
        self.values.iter().find(|value| value.kind == kind)
    }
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
    registry: Arc<Registry>,
    /// How much of a row each audience's values may take: the public ones, then any other's. They do not
    /// share, or a secret's size would show in how the rest travel.
    inline_bytes: [usize; 2],
    /// Whether any entity has ever had a gate.
    pub has_hidden: bool,
    /// In event mode a body has no speed: it is wherever it was last put.
    is_event_mode: bool,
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
        let mut audiences = Vec::new();
        for (kind, declared) in blueprint.registry.kinds() {
            let is_sent = match declared.audience {
                Audience::Everyone => false,
                Audience::Server => kind == Kind::HOST_INPUT && blueprint.settings.player_host,
                _ => true,
            };
            if is_sent && !audiences.contains(&&declared.audience) {
                audiences.push(&declared.audience);
            }
        }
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
            registry: blueprint.registry.clone(),
            inline_bytes: PRIVATE_BYTES
                .checked_div(audiences.len())
                .map_or([INLINE_BYTES, 0], |share| [INLINE_BYTES - PRIVATE_BYTES, share]),
            has_hidden: false,
            is_event_mode: blueprint.settings.is_event_mode(),
            tick,
            previous_tick: tick,
        }
    }

    pub fn slots(&self) -> Range<Slot> {
        0..self.all.len() as Slot
    }

    /// For a reader whose numbers are all below `end`.
    pub fn widths(&self, end: u32) -> Widths {
        Widths::new(end as usize, self.registry.types.len())
    }

    pub fn audience(&self, kind: Kind) -> &Audience {
        &self.registry.types[usize::from(kind.0)].audience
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

    /// The values that refer to `id`, with their slots.
    pub fn referrers(&self, id: NetId) -> impl Iterator<Item = (Slot, &Value)> {
        self.links
            .range((id, 0, Kind(0))..=(id, Slot::MAX, Kind(u8::MAX)))
            .filter_map(|(_, holder, kind)| Some((*holder, self[*holder].value(*kind)?)))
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
        let audience = |kind: Kind| &self.registry.types[usize::from(kind.0)].audience;
        let is_private = *audience(kind) != Audience::Everyone;
        let record = &mut self.all[slot as usize];
        if record.value(kind).and_then(|value| value.bytes.as_deref()) == bytes {
            return;
        }
        let values = &mut record.values;
        let at = values.binary_search_by_key(&kind, |value| value.kind);
        for (target, _) in at.map(|at| values.remove(at).references).into_iter().flatten() {
            self.links.remove(&(target, slot, kind));
        }
        self.links.extend(references.iter().map(|(target, _)| (*target, slot, kind)));

        let cost = |bytes: &[u8]| bytes.len() + VALUE_OVERHEAD_BYTES;
        let peers =
            values.iter().filter(|value| !value.is_large && audience(value.kind) == audience(kind));
        let inline: usize = peers.filter_map(|value| value.bytes.as_deref()).map(cost).sum();
        let is_large = bytes
            .is_some_and(|bytes| inline + cost(bytes) > self.inline_bytes[usize::from(is_private)]);
        let (Ok(at) | Err(at)) = at;
        let bytes = bytes.map(SmallVec::from_slice);
        values.insert(
            at,
            Value { kind, changed: self.tick, bytes, is_large, is_private, references },
        );
        record.has_private |= is_private;
        self.touch(slot, if is_private { Changes::PRIVATE } else { Changes::VALUES });
    }

    pub fn send_again(&mut self, id: NetId, kind: Kind) {
        let Some(slot) = self.slot_of_id(id) else { return };
        if let Some(value) =
            self.all[slot as usize].values.iter_mut().find(|value| value.kind == kind)
        {
            value.changed = self.tick;
            let changes = if value.is_private { Changes::PRIVATE } else { Changes::VALUES };
            self.touch(slot, changes);
        }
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
        self.watch(slot, self.is_event_mode);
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
