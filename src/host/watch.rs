//! What the dashboard sees of a room. The worker only takes a snapshot and a sample of the traffic; all decoding is done
//! by whoever asked.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    protocol::{
        NetId, Pose,
        bits::{BadBits, BitReader},
        codec,
        frame::{Header, ID_ORDER, Op},
        message::{self, Item, ToClient},
        registry::Registry,
        track::{Track, TrackCodec},
    },
    room::{
        Blueprint, Room,
        inspection::{self, Shot, Sitter, Snapshot, WATCHED_FOR},
        logbook::{Incident, LogEntry},
        mail::Outbox,
    },
};

/// About so many of each tick's items are looked at.
const SAMPLED: usize = 16;

pub(super) struct Look {
    snapshot: Snapshot,
    /// Each stands for so many.
    samples: Vec<(Item, usize)>,
    sampled_for: Duration,
}

#[derive(Default)]
pub(super) struct Watch {
    askers: Vec<oneshot::Sender<Look>>,
    samples: Vec<(Item, usize)>,
    /// Since the last look, if that was lately.
    since: Option<Duration>,
}

impl Watch {
    pub fn ask(&mut self) -> oneshot::Receiver<Look> {
        let (asker, look) = oneshot::channel();
        self.askers.retain(|asker| !asker.is_closed());
        self.askers.push(asker);
        look
    }

    /// Call it after each tick. Returns whether anyone is still watching.
    pub fn follow(&mut self, room: &mut Room, outbox: &Outbox, now: Duration) -> bool {
        if self.since.take_if(|since| now >= *since + WATCHED_FOR).is_some() {
            self.samples = Vec::new();
        }
        let stride = outbox.items.len().div_ceil(SAMPLED).max(1);
        let sample = outbox.items.iter().skip(outbox.tick as usize % stride).step_by(stride);
        self.samples.extend(
            sample.filter(|_| self.since.is_some()).map(|(_, item)| (item.clone(), stride)),
        );
        if let Some(world) = room.world_mut().filter(|_| !self.askers.is_empty()) {
            let (samples, sampled_for) =
                (std::mem::take(&mut self.samples), now - self.since.replace(now).unwrap_or(now));
            self.askers.drain(..).for_each(|asker| {
                _ = asker.send(Look {
                    snapshot: inspection::snapshot(world),
                    samples: samples.clone(),
                    sampled_for,
                })
            });
        }
        self.since.is_some()
    }
}

/// The part of `GET /admin/api/rooms/GAME/ROOM` that comes from inside the room.
#[derive(Serialize)]
pub(crate) struct Inside {
    world_tick: u64,
    tick_rate: u32,
    space: crate::protocol::Space,
    view_radius: Option<f32>,
    links: Vec<Sitter>,
    /// To all clients together. None at the first look.
    bytes_per_s: Option<BTreeMap<String, f64>>,
    events: Vec<Value>,
    shots: Vec<Shot>,
    resources: BTreeMap<String, Value>,
    entity_count: usize,
    entities: Vec<Shown>,
}

#[derive(Serialize)]
struct Shown {
    id: NetId,
    #[serde(flatten)]
    pose: Option<Pose>,
    components: BTreeMap<String, Value>,
}

impl Look {
    pub fn read(self, Blueprint { registry, settings, .. }: &Blueprint) -> Inside {
        let Snapshot { tick, entity_count, entities, values, players, shots, log } = self.snapshot;
        let readers: Vec<_> = registry
            .types
            .iter()
            .map(|declared| (&declared.checked.schema.name, declared.checked.schema.reader().ok()))
            .collect();
        let mut values = values.into_iter().map(|(kind, bytes)| {
            let (name, reader) = &readers[usize::from(kind.0)];
            let read = bytes.and_then(|bytes| {
                reader.as_ref().and_then(|reader| reader.to_json(&bytes)).ok_or(bytes.len())
            });
            ((*name).clone(), read.unwrap_or_else(|len| format!("({len} bytes)").into()))
        });
        let mut entities: Vec<_> = entities
            .into_iter()
            .map(|(id, pose, count)| Shown {
                id,
                pose,
                components: values.by_ref().take(count).collect(),
            })
            .collect();
        let mut meter = Meter {
            registry,
            codec: TrackCodec::new(settings.motion_format()),
            bits: BTreeMap::new(),
            weight: 0,
        };
        for (item, weight) in &self.samples {
            meter.weight = *weight;
            meter.item(item).ok();
        }
        let rate = |(name, bits): (&str, usize)| {
            (name.into(), (bits as f64 / 8.0 / self.sampled_for.as_secs_f64()).round())
        };
        Inside {
            world_tick: tick,
            tick_rate: settings.tick_rate,
            space: settings.space,
            view_radius: settings.view_radius,
            links: players,
            bytes_per_s: (!self.sampled_for.is_zero())
                .then(|| meter.bits.into_iter().map(rate).collect()),
            events: log.into_iter().map(describe).collect(),
            shots,
            resources: entities
                .extract_if(.., |shown| shown.id == NetId::ROOM)
                .flat_map(|room| room.components)
                .collect(),
            entity_count,
            entities,
        }
    }
}

fn describe(LogEntry { tick, time, seat, incident }: LogEntry) -> Value {
    let (kind, detail) = match incident {
        Incident::Joined(name) => ("joined", name),
        Incident::Dropped(why) => ("dropped", why.name().into()),
        Incident::Resumed => ("resumed", String::new()),
        Incident::Left(reason) => ("left", format!("{reason:?}")),
        Incident::Refused(what, why) => ("refused", format!("{what}, {}: {why}", why.name())),
        Incident::Took(id) => (
            "transfer",
            format!("{id} to {}", if seat.is_some() { "this seat" } else { "the server" }),
        ),
    };
    json!({ "tick": tick, "time_ms": time.as_millis() as u64, "seat": seat, "kind": kind, "detail": detail })
}

/// Adds up what each type takes of what is sent.
struct Meter<'a> {
    registry: &'a Registry,
    codec: TrackCodec,
    bits: BTreeMap<&'a str, usize>,
    weight: usize,
}

impl<'a> Meter<'a> {
    fn add(&mut self, name: &'a str, bits: usize) {
        *self.bits.entry(name).or_default() += bits * self.weight;
    }

    fn item(&mut self, item: &Item) -> Result<(), BadBits> {
        let bytes = match item {
            Item::Unreliable(bytes) => message::loose(bytes)
                .map_or_else(|| self.frame(bytes).map(|()| None), |loose| Ok(Some(loose)))?,
            Item::Reliable(bytes) => Some(&bytes[..]),
            Item::Close(_) => None,
        };
        let Some(bytes) = bytes else { return Ok(()) };
        let checked = match codec::decode(bytes).ok_or(BadBits)? {
            ToClient::Large { kind, .. } => {
                self.registry.get(kind).map(|declared| &declared.checked)
            }
            ToClient::Message { topic, .. } | ToClient::Call { topic, .. } => {
                self.registry.topic(topic).ok().map(|declared| &declared.checked)
            }
            ToClient::Excerpt { .. } => {
                self.add("(excerpts)", bytes.len() * 8);
                return Ok(());
            }
            _ => None,
        };
        self.add(
            checked.map_or("(answers and notices)", |checked| &checked.schema.name),
            bytes.len() * 8,
        );
        Ok(())
    }

    fn frame(&mut self, bytes: &[u8]) -> Result<(), BadBits> {
        let (mut reader, mut counted) = (BitReader::new(bytes), 0);
        let Header { widths, origin, .. } =
            Header::read(&mut reader, &self.codec, self.registry.types.len())?;
        while let Some((_, op)) = widths.read_row(&mut reader)? {
            if op == Op::Enter {
                reader.number(ID_ORDER)?;
            }
            let mut before = reader.remaining();
            let mut charge = |meter: &mut Self, name, reader: &BitReader| {
                let bits = std::mem::replace(&mut before, reader.remaining()) - reader.remaining();
                counted += bits;
                meter.add(name, bits);
            };
            if op == Op::Move || (op != Op::Leave && reader.flag()?) {
                self.codec.read(&mut reader, u32::MAX.into(), origin, Some(&Track::default()))?;
                charge(self, "(motion)", &reader);
            }
            while matches!(op, Op::Update | Op::Enter)
                && let Some((kind, _)) = widths.read_value::<Vec<u8>>(&mut reader)?
            {
                let registry = self.registry;
                charge(self, &registry.get(kind).ok_or(BadBits)?.checked.schema.name, &reader);
            }
        }
        self.add("(framing)", bytes.len() * 8 - counted);
        Ok(())
    }
}
