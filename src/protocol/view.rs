//! Applies rows to a picture of a room. Clients and replays read with the same code.

use bevy_math::IVec3;
use bevy_platform::collections::HashMap;
use smallvec::SmallVec;

use super::{
    NetId, Pose,
    bits::{BadBits, BitReader},
    frame::{ID_ORDER, Op, Stated, Widths},
    registry::Kind,
    track::{Track, TrackCodec},
    trail::{Drawing, Trail},
};

type ValueBytes = SmallVec<[u8; 16]>;

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub kind: Kind,
    /// When the bytes were current.
    pub tick: u64,
    /// None while a large value is on its way.
    pub bytes: Option<ValueBytes>,
}

#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub id: NetId,
    pub trail: Option<Trail>,
    pub values: Vec<Value>,
    source: Source,
}

/// Why an entity is in a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Stated,
    /// It is from before the view began again, and no row has confirmed it yet.
    Stale,
    /// This client has spawned it, and no row has confirmed it yet.
    Foreseen,
}

/// Where an entity is kept that has no slot. Every slot is below this.
fn siding(id: NetId) -> u64 {
    id.0 | 1 << 63
}

impl Held {
    pub fn value(&self, kind: Kind) -> Option<&Value> {
        self.values.iter().find(|value| value.kind == kind)
    }

    pub fn bytes(&self, kind: Kind) -> Option<&[u8]> {
        self.value(kind)?.bytes.as_deref()
    }

    /// A large value may be newer than a frame, or a frame newer than it: the newer stays.
    fn set(&mut self, kind: Kind, tick: u64, stated: Stated<ValueBytes>) {
        let bytes = if let Stated::Inline(bytes) = &stated { Some(&bytes[..]) } else { None };
        // Nothing is drawn between two sides of a jump, or between two parents' spaces.
        if matches!(kind, Kind::TELEPORTS | Kind::PARENT) && self.bytes(kind) != bytes {
            self.trail = self.trail.take().map(|trail| Trail::new(trail.newest));
        }
        let at = self.values.iter().position(|value| value.kind == kind);
        match (at, stated) {
            (Some(at), _) if self.values[at].tick > tick => {}
            (Some(at), Stated::Inline(bytes)) => {
                self.values[at] = Value { kind, tick, bytes: Some(bytes) }
            }
            (Some(at), Stated::Removed) => drop(self.values.remove(at)),
            (None, Stated::Inline(bytes)) => {
                self.values.push(Value { kind, tick, bytes: Some(bytes) })
            }
            (None, Stated::Large) => self.values.push(Value { kind, tick: 0, bytes: None }),
            (Some(_), Stated::Large) | (None, Stated::Removed) => {}
        }
    }
}

/// What applying a row did. Motion is not reported: it changes with every tick anyway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Entered(NetId),
    Left(NetId),
    Value(NetId, Kind),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    slots: HashMap<u64, Held>,
    slot_of: HashMap<NetId, u64>,
    /// Set by a client that draws in the past.
    pub drawing: Option<Drawing>,
    /// For a replay from another build: what each of its kinds is here, if anything.
    pub kinds: Option<Vec<Option<Kind>>>,
}

impl View {
    pub fn get(&self, id: NetId) -> Option<&Held> {
        self.slots.get(self.slot_of.get(&id)?)
    }

    /// Every entity, in no order. The room's resources are not among them.
    pub fn entities(&self) -> impl Iterator<Item = &Held> {
        self.slots.values().filter(|held| held.id != NetId::ROOM)
    }

    /// Everything is about to be stated again. What is held stays meanwhile, so nothing blinks.
    pub fn begin_again(&mut self) {
        for mut held in std::mem::take(&mut self.slots).into_values() {
            if held.source == Source::Stated {
                held.source = Source::Stale;
            }
            self.put(siding(held.id), held);
        }
    }

    /// The room has been restored, so nothing that is held can be compared with what comes.
    pub fn clear(&mut self, changes: &mut Vec<Change>) {
        self.slot_of.clear();
        changes.extend(self.slots.drain().map(|(_, held)| Change::Left(held.id)));
    }

    /// Shows an entity that this client is spawning.
    pub fn foresee(
        &mut self,
        id: NetId,
        pose: Option<Pose>,
        values: impl Iterator<Item = (Kind, bytes::Bytes)>,
    ) {
        let values = values
            .map(|(kind, bytes)| Value { kind, tick: 0, bytes: Some(bytes[..].into()) })
            .collect();
        let trail = pose.map(|pose| Trail::new(Track { pose, ..Track::default() }));
        self.put(siding(id), Held { id, trail, values, source: Source::Foreseen });
    }

    pub fn is_foreseen(&self, id: NetId) -> bool {
        self.get(id).is_some_and(|held| held.source == Source::Foreseen)
    }

    /// Stops showing an entity, unless the room has stated it.
    pub fn withdraw(&mut self, id: NetId, changes: &mut Vec<Change>) {
        if self.is_foreseen(id) {
            self.leave(siding(id), changes);
        }
    }

    /// Everything has been stated again, so what was not is gone.
    pub fn drop_stale(&mut self, changes: &mut Vec<Change>) {
        for (_, held) in self.slots.extract_if(|_, held| held.source == Source::Stale) {
            self.slot_of.remove(&held.id);
            changes.push(Change::Left(held.id));
        }
    }

    pub fn apply_large(
        &mut self,
        id: NetId,
        kind: Kind,
        tick: u64,
        bytes: &[u8],
        changes: &mut Vec<Change>,
    ) {
        let held = self.slot_of.get(&id).and_then(|slot| self.slots.get_mut(slot));
        if let Some(held) = held.filter(|held| held.value(kind).is_some()) {
            held.set(kind, tick, Stated::Inline(bytes.into()));
            changes.push(Change::Value(id, kind));
        }
    }

    /// Applies every row that is left in `reader`. Ticks must not go back between calls.
    pub fn apply(
        &mut self,
        reader: &mut BitReader,
        codec: &TrackCodec,
        widths: Widths,
        (tick, origin): (u64, IVec3),
        changes: &mut Vec<Change>,
    ) -> Result<(), BadBits> {
        while let Some((slot, op)) = widths.read_row(reader)? {
            let slot = u64::from(slot);
            if op == Op::Leave {
                self.leave(slot, changes);
                continue;
            }
            if op == Op::Enter {
                self.enter(slot, NetId(reader.number(ID_ORDER)?), changes);
            }
            let held = self.slots.get_mut(&slot).ok_or(BadBits)?;
            if op == Op::Move || reader.flag()? {
                let track = codec.read(
                    reader,
                    tick,
                    origin,
                    held.trail.as_ref().map(|trail| &trail.newest),
                )?;
                match &mut held.trail {
                    Some(trail) => trail.follow(track, self.drawing),
                    None => held.trail = Some(Trail::new(track)),
                }
            } else if op == Op::Enter {
                held.trail = None;
            }
            if op == Op::Move {
                continue;
            }
            // An entity may enter again while it is held; what the row leaves out is then gone.
            let mut unstated: SmallVec<[Kind; 16]> = SmallVec::new();
            if op == Op::Enter {
                held.source = Source::Stated;
                unstated.extend(held.values.iter().map(|value| value.kind));
            }
            while let Some((kind, stated)) = widths.read_value(reader)? {
                let Some(kind) = self
                    .kinds
                    .as_ref()
                    .map_or(Some(kind), |kinds| *kinds.get(usize::from(kind.0))?)
                else {
                    continue;
                };
                unstated.retain(|other| *other != kind);
                held.set(kind, tick, stated);
                changes.push(Change::Value(held.id, kind));
            }
            for kind in unstated {
                held.set(kind, tick, Stated::Removed);
                changes.push(Change::Value(held.id, kind));
            }
        }
        Ok(())
    }

    /// An entity that is held in another slot moves, and keeps what it has.
    fn enter(&mut self, slot: u64, id: NetId, changes: &mut Vec<Change>) {
        if self.slots.get(&slot).is_none_or(|held| held.id != id) {
            self.leave(slot, changes);
            let held =
                self.slot_of.get(&id).and_then(|old| self.slots.remove(old)).unwrap_or_else(|| {
                    changes.push(Change::Entered(id));
                    Held { id, trail: None, values: Vec::new(), source: Source::Stated }
                });
            self.put(slot, held);
        }
    }

    fn put(&mut self, slot: u64, held: Held) {
        self.slot_of.insert(held.id, slot);
        self.slots.insert(slot, held);
    }

    fn leave(&mut self, slot: u64, changes: &mut Vec<Change>) {
        if let Some(held) = self.slots.remove(&slot) {
            self.slot_of.remove(&held.id);
            changes.push(Change::Left(held.id));
        }
    }
}
