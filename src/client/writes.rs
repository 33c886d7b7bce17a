//! A client's own writes: shown at once, merged while they wait, sent within the room's token
//! bucket, and kept until the server's value has replaced them.

use std::collections::VecDeque;

use bevy_platform::collections::HashMap;
use bytes::Bytes;

use super::ClientEvent;
use crate::protocol::{
    NetId, Refusal, bucket::Rate, limits, message::EntityWrite, registry::Kind, view::Change,
};

/// Covers the ids, ticks and lengths around one value in a message.
const OVERHEAD_BYTES: usize = 32;
/// No batch is sent while this many are unanswered, so a stalled link queues little.
const BATCHES_IN_FLIGHT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Waiting,
    Sent { batch: u64 },
    Accepted { tick: u64 },
}

struct Own {
    kind: Kind,
    bytes: Bytes,
    progress: Progress,
    /// The newest tick at which the server has stated this value since.
    stated: u64,
}

#[derive(Default)]
struct Written {
    values: Vec<Own>,
    seen: u64,
    is_queued: bool,
}

#[derive(Default)]
pub(super) struct Writes {
    entities: HashMap<NetId, Written>,
    queue: VecDeque<NetId>,
    in_flight: VecDeque<Vec<NetId>>,
    answered: u64,
    /// The room's bucket as last reported, and at which tick.
    tokens: (u32, u64),
}

impl Writes {
    pub fn shown(&self, id: NetId, kind: Kind) -> Option<&[u8]> {
        self.entities.get(&id)?.values.iter().find(|own| own.kind == kind).map(|own| &own.bytes[..])
    }

    pub fn is_writing(&self, id: NetId) -> bool {
        self.entities.get(&id).is_some_and(|written| {
            written.values.iter().any(|own| !matches!(own.progress, Progress::Accepted { .. }))
        })
    }

    pub fn write(&mut self, id: NetId, kind: Kind, bytes: Bytes, seen: u64) -> Result<(), Refusal> {
        let others = self
            .entities
            .get(&id)
            .into_iter()
            .flat_map(|written| &written.values)
            .filter(|own| own.kind != kind);
        if others
            .map(|own| &own.bytes)
            .chain([&bytes])
            .map(|bytes| bytes.len() + OVERHEAD_BYTES)
            .sum::<usize>()
            > limits::CLIENT_MESSAGE_BYTES
        {
            return Err(Refusal::TooLarge("one entity's write".into()));
        }
        let written = self.entities.entry(id).or_default();
        written.values.retain(|own| own.kind != kind);
        let at = written.values.partition_point(|own| own.kind < kind);
        written.values.insert(at, Own { kind, bytes, progress: Progress::Waiting, stated: 0 });
        written.seen = seen;
        if !std::mem::replace(&mut written.is_queued, true) {
            self.queue.push_back(id);
        }
        Ok(())
    }

    /// What was written while a claim was on its way belongs to the ownership that it won.
    pub fn granted(&mut self, id: NetId, tick: u64) {
        if let Some(written) = self.entities.get_mut(&id) {
            written.seen = tick;
        }
    }

    /// A new link: whatever the old one did not get answered goes again.
    pub fn restart(&mut self, tokens: u32, tick: u64, changes: &mut Vec<Change>) {
        self.tokens = (tokens, tick);
        while let Some(batch) = self.in_flight.pop_front() {
            batch.into_iter().for_each(|id| self.settle(id, Some(Progress::Waiting), changes));
            self.answered += 1;
        }
    }

    /// The next message's writes. The room's bucket cannot hold less than is counted here, since
    /// the room is at least as far on as the last tick that it told us of.
    pub fn next_batch(
        &mut self,
        rate: Rate,
        tick: u64,
        must_wait: impl Fn(NetId) -> bool,
    ) -> Option<Vec<EntityWrite>> {
        if self.queue.is_empty() || self.in_flight.len() == BATCHES_IN_FLIGHT {
            return None;
        }
        let refilled =
            f64::from(self.tokens.0) + tick.saturating_sub(self.tokens.1) as f64 * rate.refill;
        let tokens = (refilled.min(rate.burst) as usize)
            .saturating_sub(self.in_flight.iter().map(Vec::len).sum());
        let progress = Progress::Sent { batch: self.answered + self.in_flight.len() as u64 };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for _ in 0..self.queue.len() {
            let Some(&id) =
                self.queue.front().filter(|_| batch.len() < tokens.min(limits::WRITE_BATCH))
            else {
                break;
            };
            if must_wait(id) {
                self.queue.rotate_left(1);
                continue;
            }
            if let Some(written) = self.entities.get_mut(&id) {
                let waiting: Vec<_> = written
                    .values
                    .iter_mut()
                    .filter(|own| own.progress == Progress::Waiting)
                    .collect();
                bytes += waiting.iter().map(|own| own.bytes.len() + OVERHEAD_BYTES).sum::<usize>();
                if bytes > limits::CLIENT_MESSAGE_BYTES {
                    break;
                }
                let send = |own: &mut Own| {
                    own.progress = progress;
                    (own.kind, own.bytes.clone())
                };
                batch.push(EntityWrite {
                    id,
                    seen: written.seen,
                    values: waiting.into_iter().map(send).collect(),
                });
                written.is_queued = false;
            }
            self.queue.pop_front();
        }
        if batch.is_empty() {
            return None;
        }
        self.in_flight.push_back(batch.iter().map(|write| write.id).collect());
        Some(batch)
    }

    pub fn answer(
        &mut self,
        (tokens, tick): (u32, u64),
        judged: u16,
        refused: Vec<(u16, Refusal)>,
        changes: &mut Vec<Change>,
        mut tell: impl FnMut(ClientEvent),
    ) {
        self.tokens = (tokens, tick);
        let mut refused = refused.into_iter().peekable();
        for (index, id) in (0..).zip(self.in_flight.pop_front().unwrap_or_default()) {
            let refusal = refused.next_if(|(at, _)| *at == index);
            let progress =
                if index < judged { Progress::Accepted { tick } } else { Progress::Waiting };
            self.settle(id, refusal.is_none().then_some(progress), changes);
            if let Some((_, refusal)) = refusal {
                tell(ClientEvent::WriteRefused { id, refusal });
            }
        }
        self.answered += 1;
    }

    /// Moves on what the oldest batch carried for `id`, or with no `progress` drops it.
    fn settle(&mut self, id: NetId, progress: Option<Progress>, changes: &mut Vec<Change>) {
        let Some(written) = self.entities.get_mut(&id) else { return };
        let sent = Progress::Sent { batch: self.answered };
        written.values.retain_mut(|own| {
            if own.progress == sent {
                let Some(progress) = progress else {
                    changes.push(Change::Value(id, own.kind));
                    return false;
                };
                own.progress = progress;
            }
            true
        });
        if written.values.iter().any(|own| own.progress == Progress::Waiting)
            && !std::mem::replace(&mut written.is_queued, true)
        {
            self.queue.push_back(id);
        }
        self.drop_replaced(id, changes);
    }

    /// The server has stated one value as of `tick`, or with no `kind`, that the entity is gone.
    pub fn stated(&mut self, id: NetId, kind: Option<Kind>, tick: u64, changes: &mut Vec<Change>) {
        let Some(written) = self.entities.get_mut(&id) else { return };
        for own in written.values.iter_mut().filter(|own| kind.is_none_or(|kind| kind == own.kind))
        {
            own.stated = own.stated.max(tick);
        }
        self.drop_replaced(id, changes);
    }

    fn drop_replaced(&mut self, id: NetId, changes: &mut Vec<Change>) {
        let Some(written) = self.entities.get_mut(&id) else { return };
        let replaced = written.values.extract_if(
            ..,
            |own| matches!(own.progress, Progress::Accepted { tick } if own.stated >= tick),
        );
        changes.extend(replaced.map(|own| Change::Value(id, own.kind)));
        if written.values.is_empty() {
            self.entities.remove(&id);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }
}
