//! Cuts an excerpt from the ring's segments. It touches no world, so the host runs it off the tick.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    sync::Arc,
};

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::{
    protocol::{
        Audience, NetId, Parent, Pose, Refusal,
        bits::Bits,
        codec,
        frame::{ID_ORDER, Op, Stated, Widths},
        limits,
        registry::{Kind, Registry},
        replay::{self, ReplayError, ReplayHeader, Segment},
        shape,
        track::TrackCodec,
        view::{Held, View},
    },
    room::interest::Sight,
};

/// An entity in one tick.
#[derive(Clone, Default, PartialEq)]
struct State {
    pose: Option<Pose>,
    values: Vec<(Kind, Bytes)>,
}

/// A few seconds of some entities, as they were recorded.
#[derive(Clone)]
pub struct Excerpt {
    /// The ticks that it covers.
    pub ticks: std::ops::RangeInclusive<u64>,
    /// Each entity's states, with the tick that each began in. None is absent.
    states: Arc<BTreeMap<NetId, Vec<(u64, Option<State>)>>>,
    registry: Arc<Registry>,
    pub(super) file: Bytes,
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Excerpt({:?}, {} bytes)", self.ticks, self.file.len())
    }
}

impl Excerpt {
    /// Every entity that is in it at any tick.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.states.keys().copied().filter(|id| *id != NetId::ROOM)
    }

    fn state(&self, id: NetId, tick: u64) -> Option<&State> {
        let states = self.states.get(&id).filter(|_| self.ticks.contains(&tick))?;
        states[..states.partition_point(|(since, _)| *since <= tick)].last()?.1.as_ref()
    }

    /// Where an entity was, relative to its parent if it had one.
    pub fn pose(&self, id: NetId, tick: u64) -> Option<Pose> {
        self.state(id, tick)?.pose
    }

    /// What an entity's component was.
    pub fn get<T: Component + DeserializeOwned>(&self, id: NetId, tick: u64) -> Option<T> {
        let wanted = self.registry.kind_of::<T>()?;
        codec::decode(&self.state(id, tick)?.values.iter().find(|(kind, _)| *kind == wanted)?.1)
    }

    /// What a resource was.
    pub fn resource<R: Resource + DeserializeOwned>(&self, tick: u64) -> Option<R> {
        self.get(NetId::ROOM, tick)
    }
}

pub(crate) struct CutJob {
    pub(super) header: ReplayHeader,
    pub(super) segments: Vec<Arc<Segment>>,
    pub(super) registry: Arc<Registry>,
    /// None is all, in each.
    pub(super) entities: Option<HashSet<NetId>>,
    pub(super) kinds: Option<Vec<Kind>>,
    pub(super) sight: Option<Sight>,
}

impl fmt::Debug for CutJob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CutJob({})", self.header.id)
    }
}

/// Where an entity counts as being: where its topmost parent is.
fn anchor(view: &View, id: NetId, tick: u64) -> Option<Vec3> {
    let parent = |held: &&Held| view.get(codec::decode::<Parent>(held.bytes(Kind::PARENT)?)?.0);
    let topmost = std::iter::successors(view.get(id), parent)
        .take(limits::VALUE_DEPTH)
        .filter_map(|held| held.trail.as_ref())
        .last()?;
    Some(topmost.newest.at(tick as f64).position)
}

impl CutJob {
    pub fn id(&self) -> crate::protocol::ReplayId {
        self.header.id
    }

    fn may_see(&self, view: &View, id: NetId, tick: u64) -> bool {
        let Some(Sight { hidden, radius, .. }) = &self.sight else { return true };
        let is_near = |(radius, eye, unbounded): &(f32, NetId, HashSet<NetId>)| {
            view.get(id).is_some()
                && (unbounded.contains(&id)
                    || anchor(view, id, tick).is_none_or(|at| {
                        anchor(view, *eye, tick).is_some_and(|eye| eye.distance(at) <= *radius)
                    }))
        };
        !hidden.contains(&id) && radius.as_ref().is_none_or(is_near)
    }

    fn state(&self, view: &View, held: &Held, tick: u64) -> State {
        let value = |kind: Kind, bytes: &[u8]| {
            let declared = self.registry.get(kind).filter(|_| {
                kind <= Kind::MAP || self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
            })?;
            self.sight
                .as_ref()
                .is_none_or(|sight| {
                    declared.audience == Audience::Everyone
                        || sight.private.contains(&(held.id, kind))
                })
                .then_some(())?;
            let references = declared.checked.inspect(bytes, limits::VALUE_BYTES).ok()?;
            Some((
                kind,
                shape::blank_unseen(bytes, &references, &|id| self.may_see(view, id, tick))
                    .into_owned()
                    .into(),
            ))
        };
        let mut values: Vec<_> = held
            .values
            .iter()
            .filter_map(|stated| value(stated.kind, stated.bytes.as_deref()?))
            .collect();
        values.sort_unstable();
        State { pose: held.trail.as_ref().map(|trail| trail.newest.at(tick as f64)), values }
    }

    pub fn run(mut self) -> Result<Excerpt, Refusal> {
        self.header.segments = self.segments.iter().map(|segment| segment.first_tick).collect();
        let mut writer = Writer::new(&self.header);
        let (mut segments, mut states) =
            (self.segments.iter(), BTreeMap::<NetId, Vec<(u64, Option<State>)>>::new());
        replay::play(
            &self.header,
            || segments.next().map(|segment| Segment::clone(segment)).ok_or(ReplayError::Damaged),
            |tick, view, _| {
                let chosen: Vec<_> = match &self.entities {
                    Some(ids) => ids.iter().filter_map(|id| view.get(*id)).collect(),
                    None => view.entities().collect(),
                };
                let shown = chosen
                    .into_iter()
                    .chain(view.get(NetId::ROOM))
                    .filter(|held| self.may_see(view, held.id, tick));
                let now = shown.map(|held| (held.id, self.state(view, held, tick))).collect();
                writer.write(tick, now, |id, state| {
                    states.entry(id).or_default().push((tick, state.cloned()))
                });
                (writer.segment.bytes.len() <= limits::EXCERPT_BYTES)
                    .then_some(())
                    .ok_or_else(|| Refusal::TooLarge("the excerpt".into()))
            },
        )?;
        if states.keys().all(|id| *id == NetId::ROOM)
            && self.entities.as_ref().is_none_or(|ids| !ids.is_empty())
        {
            return Err(Refusal::EmptyReplay);
        }
        self.header.segments = vec![self.header.first_tick];
        let file = self
            .header
            .pack()
            .and_then(|header| Ok([header, writer.segment.pack()?].concat()))
            .map_err(ReplayError::from)?;
        Ok(Excerpt {
            ticks: self.header.first_tick..=self.header.last_tick,
            states: states.into(),
            registry: self.registry,
            file: file.into(),
        })
    }
}

/// Writes states as the rows of one segment, with each pose as it is.
struct Writer {
    segment: Segment,
    codec: TrackCodec,
    kinds: usize,
    slots: BTreeMap<NetId, u32>,
    last: BTreeMap<NetId, State>,
    record: Bits,
}

impl Writer {
    fn new(ReplayHeader { first_tick, layout, .. }: &ReplayHeader) -> Self {
        let (slots, last, record) = Default::default();
        Self {
            segment: Segment::new(*first_tick),
            codec: TrackCodec::new(layout.motion),
            kinds: layout.types.len(),
            slots,
            last,
            record,
        }
    }

    /// Calls back with each entity that has changed.
    fn write(
        &mut self,
        tick: u64,
        mut now: BTreeMap<NetId, State>,
        mut changed: impl FnMut(NetId, Option<&State>),
    ) {
        for (id, state) in &mut now {
            // What has not changed shares its bytes, so that the states take no more memory than the rows.
            let last = self.last.get(id).map_or(&[][..], |last| &last.values);
            state.values.iter_mut().for_each(|value| {
                _ = last.iter().find(|old| *old == value).map(|old| value.clone_from(old))
            });
            let next = self.slots.len() as u32;
            self.slots.entry(*id).or_insert(next);
        }
        let (widths, out) = (Widths::new(self.slots.len(), self.kinds), &mut self.record);
        self.segment.begin(tick, &[], widths, out);
        for id in self.last.keys().filter(|id| !now.contains_key(id)) {
            widths.write_row(self.slots[id], Op::Leave, out);
            changed(*id, None);
        }
        for (id, state) in now.iter().filter(|(id, state)| self.last.get(id) != Some(state)) {
            let same_kinds = |last: &&State| {
                last.pose.is_some() == state.pose.is_some()
                    && last
                        .values
                        .iter()
                        .map(|value| value.0)
                        .eq(state.values.iter().map(|value| value.0))
            };
            let last = self.last.get(id).filter(same_kinds);
            widths.write_row(
                self.slots[id],
                if last.is_some() { Op::Update } else { Op::Enter },
                out,
            );
            if last.is_none() {
                out.put_number(id.0, ID_ORDER);
            }
            let pose = state.pose.filter(|_| last.is_none_or(|last| last.pose != state.pose));
            out.put_flag(pose.is_some());
            if let Some(pose) = pose {
                TrackCodec::write_age(0, out);
                self.codec.write_exact(pose, out);
            }
            for (kind, bytes) in state
                .values
                .iter()
                .filter(|value| last.is_none_or(|last| !last.values.contains(value)))
            {
                widths.write_value(*kind, Stated::Inline(bytes), out);
            }
            Widths::end_values(out);
            changed(*id, Some(state));
        }
        self.segment.push(out);
        self.last = now;
    }
}
