//! A client's own writes: shown at once, merged while they wait, sent within the room's token
//! bucket, and kept until the server's value has replaced them. Spawns and despawns are never
//! merged; they go first and in order.

use std::collections::{BTreeMap, VecDeque};

use bevy_platform::collections::{HashMap, HashSet};
use bytes::Bytes;

use super::{ClientEvent, requests::Requests};
use crate::protocol::{
    NetId, Refusal,
    bucket::Rate,
    limits,
    message::{Act, EntityWrite},
    registry::Kind,
    view::{Change, View},
};

/// Covers the ids, ticks and lengths around one value in a message.
const OVERHEAD_BYTES: usize = 32;
/// No batch is sent while this many are unanswered, so a stalled link queues little.
const BATCHES_IN_FLIGHT: usize = 32;

fn size<'a>(values: impl Iterator<Item = &'a Bytes>) -> usize {
    OVERHEAD_BYTES + values.map(|bytes| bytes.len() + OVERHEAD_BYTES).sum::<usize>()
}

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
    /// The number of the last request before the last write.
    after: u64,
    /// The same for the first write since it was queued.
    first_after: u64,
    is_queued: bool,
}

/// A spawn or a despawn.
struct Deed {
    order: u64,
    write: EntityWrite,
    after: u64,
}

impl Deed {
    fn must_wait(&self, requests: &Requests) -> bool {
        self.write.act == Act::Despawn && requests.is_changing_hands(self.write.id, self.after)
    }

    fn size(&self) -> usize {
        size(self.write.values.iter().map(|(_, bytes)| bytes))
    }
}

enum Flight {
    Deed(Deed),
    Change(NetId),
}

/// The room's answer to the oldest batch.
pub(super) struct Judgement {
    pub tick: u64,
    pub tokens: u32,
    pub judged: u16,
    pub refused: Vec<(u16, Refusal)>,
}

#[derive(Default)]
pub(super) struct Writes {
    entities: HashMap<NetId, Written>,
    queue: VecDeque<NetId>,
    deeds: BTreeMap<u64, Deed>,
    deeds_done: u64,
    /// Of the deeds that are not answered.
    deed_bytes: usize,
    spawning: HashSet<NetId>,
    in_flight: VecDeque<Vec<Flight>>,
    answered: u64,
    /// What the room has taken and the view may not show yet, oldest first.
    accepted: VecDeque<(u64, NetId)>,
    /// The room's bucket as last reported, and at which tick.
    tokens: (u32, u64),
}

impl Writes {
    pub fn shown(&self, id: NetId, kind: Kind) -> Option<&[u8]> {
        self.entities.get(&id)?.values.iter().find(|own| own.kind == kind).map(|own| &own.bytes[..])
    }

    pub fn is_spawning(&self, id: NetId) -> bool {
        self.spawning.contains(&id)
    }

    /// Whether a write from before the request of that number could go, and has not gone.
    pub fn is_sending_before(&self, request: u64, requests: &Requests) -> bool {
        let first = self.queue.front().and_then(|id| Some((*id, self.entities.get(id)?)));
        match self.deeds.values().next() {
            Some(deed) if deed.must_wait(requests) => false,
            Some(deed) if deed.after < request => true,
            _ => first.is_some_and(|(id, written)| {
                written.first_after < request && !requests.is_changing_hands(id, written.after)
            }),
        }
    }

    /// Whether the room has answered every write.
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.deeds.is_empty() && self.in_flight.is_empty()
    }

    /// Whether a write from before the request of that number has yet to land.
    pub fn is_writing_before(&self, id: NetId, request: u64) -> bool {
        self.entities.get(&id).is_some_and(|written| {
            written.after < request
                && written
                    .values
                    .iter()
                    .any(|own| !matches!(own.progress, Progress::Accepted { .. }))
        })
    }

    pub fn write(
        &mut self,
        id: NetId,
        kind: Kind,
        bytes: Bytes,
        (seen, after): (u64, u64),
    ) -> Result<(), Refusal> {
        let others = self
            .entities
            .get(&id)
            .into_iter()
            .flat_map(|written| &written.values)
            .filter(|own| own.kind != kind);
        if size(others.map(|own| &own.bytes).chain([&bytes])) > limits::CLIENT_MESSAGE_BYTES {
            return Err(Refusal::TooLarge("one entity's write".into()));
        }
        let written = self.entities.entry(id).or_default();
        written.values.retain(|own| own.kind != kind);
        let at = written.values.partition_point(|own| own.kind < kind);
        written.values.insert(at, Own { kind, bytes, progress: Progress::Waiting, stated: 0 });
        (written.seen, written.after) = (seen, after);
        if !std::mem::replace(&mut written.is_queued, true) {
            written.first_after = after;
            self.queue.push_back(id);
        }
        Ok(())
    }

    /// Queues a spawn or a despawn.
    pub fn act(&mut self, write: EntityWrite, after: u64) -> Result<(), Refusal> {
        let deed = Deed { order: self.deeds_done, write, after };
        if self.deed_bytes + deed.size() > limits::KEPT_BYTES {
            return Err(Refusal::WriteRate);
        }
        self.deeds_done += 1;
        self.deed_bytes += deed.size();
        self.spawning.extend((deed.write.act != Act::Despawn).then_some(deed.write.id));
        self.deeds.insert(deed.order, deed);
        Ok(())
    }

    /// What was written while a claim was on its way belongs to the ownership that it won.
    pub fn granted(&mut self, id: NetId, tick: u64) {
        if let Some(written) = self.entities.get_mut(&id) {
            written.seen = tick;
        }
        self.deeds
            .values_mut()
            .filter(|deed| deed.write.id == id)
            .for_each(|deed| deed.write.seen = tick);
    }

    /// A new link: whatever the old one did not get answered goes again.
    pub fn restart(&mut self, tokens: u32, tick: u64, changes: &mut Vec<Change>) {
        self.tokens = (tokens, tick);
        while let Some(batch) = self.in_flight.pop_front() {
            batch.into_iter().for_each(|flight| self.send_again(flight, changes));
            self.answered += 1;
        }
    }

    /// The room has been restored. What was written to the room as it was is not sent to it.
    pub fn abandon(&mut self, events: &mut VecDeque<ClientEvent>) {
        let Self { entities, deeds, in_flight, .. } = std::mem::take(self);
        let is_open = |written: &Written| {
            written.values.iter().any(|own| !matches!(own.progress, Progress::Accepted { .. }))
        };
        let sent = in_flight.into_iter().flatten().map(|flight| match flight {
            Flight::Deed(deed) => deed.write.id,
            Flight::Change(id) => id,
        });
        let open = entities.into_iter().filter(|(_, written)| is_open(written)).map(|(id, _)| id);
        let ids: std::collections::BTreeSet<_> =
            open.chain(sent).chain(deeds.values().map(|deed| deed.write.id)).collect();
        events.extend(
            ids.into_iter()
                .map(|id| ClientEvent::WriteRefused { id, refusal: Refusal::RoomRestored }),
        );
    }

    fn send_again(&mut self, flight: Flight, changes: &mut Vec<Change>) {
        match flight {
            Flight::Deed(deed) => drop(self.deeds.insert(deed.order, deed)),
            Flight::Change(id) => self.settle(id, Some(Progress::Waiting), changes),
        }
    }

    /// The next message's writes. The room's bucket cannot hold less than is counted here, since
    /// the room is at `tick` or further on. A write waits for the claims before it.
    pub fn next_batch(
        &mut self,
        rate: Rate,
        tick: u64,
        requests: &Requests,
    ) -> Option<Vec<EntityWrite>> {
        if (self.queue.is_empty() && self.deeds.is_empty())
            || self.in_flight.len() == BATCHES_IN_FLIGHT
        {
            return None;
        }
        let refilled =
            f64::from(self.tokens.0) + tick.saturating_sub(self.tokens.1) as f64 * rate.refill;
        let tokens = (refilled.min(rate.burst) as usize)
            .saturating_sub(self.in_flight.iter().map(Vec::len).sum());
        let (mut count, mut bytes) = (0, 0);
        let mut fits = |size: usize| {
            (count, bytes) = (count + 1, bytes + size);
            count <= tokens.min(limits::WRITE_BATCH) && bytes <= limits::CLIENT_MESSAGE_BYTES
        };
        let (mut batch, mut flights) = (Vec::new(), Vec::new());
        while let Some(first) = self.deeds.first_entry()
            && !first.get().must_wait(requests)
            && fits(first.get().size())
        {
            let deed = first.remove();
            batch.push(deed.write.clone());
            flights.push(Flight::Deed(deed));
        }
        let progress = Progress::Sent { batch: self.answered + self.in_flight.len() as u64 };
        for _ in 0..self.queue.len() {
            let id = self.queue[0];
            if let Some(written) = self.entities.get_mut(&id) {
                if requests.is_changing_hands(id, written.after)
                    || (!self.deeds.is_empty() && self.spawning.contains(&id))
                {
                    self.queue.rotate_left(1);
                    continue;
                }
                let is_waiting = |own: &Own| own.progress == Progress::Waiting;
                if !fits(size(
                    written.values.iter().filter(|own| is_waiting(own)).map(|own| &own.bytes),
                )) {
                    break;
                }
                let send = |own: &mut Own| {
                    own.progress = progress;
                    (own.kind, own.bytes.clone())
                };
                let values =
                    written.values.iter_mut().filter(|own| is_waiting(own)).map(send).collect();
                batch.push(EntityWrite { id, seen: written.seen, act: Act::Change, values });
                flights.push(Flight::Change(id));
                written.is_queued = false;
            }
            self.queue.pop_front();
        }
        if batch.is_empty() {
            return None;
        }
        self.in_flight.push_back(flights);
        Some(batch)
    }

    pub fn answer(
        &mut self,
        judgement: Judgement,
        view: &mut View,
        changes: &mut Vec<Change>,
        events: &mut VecDeque<ClientEvent>,
    ) {
        let Judgement { tick, tokens, judged, refused } = judgement;
        self.tokens = (tokens, tick);
        let mut refused = refused.into_iter().peekable();
        for (index, flight) in (0..).zip(self.in_flight.pop_front().unwrap_or_default()) {
            let refusal = refused.next_if(|(at, _)| *at == index).map(|(_, refusal)| refusal);
            let (id, refusal) = match flight {
                _ if index >= judged => {
                    self.send_again(flight, changes);
                    continue;
                }
                Flight::Deed(deed) => (deed.write.id, self.conclude(&deed, refusal, view, changes)),
                // Its spawn was refused or it has been despawned, which says it all.
                Flight::Change(id)
                    if refusal == Some(Refusal::Gone) && !self.entities.contains_key(&id) =>
                {
                    continue;
                }
                Flight::Change(id) => {
                    self.settle(
                        id,
                        refusal.is_none().then_some(Progress::Accepted { tick }),
                        changes,
                    );
                    (id, refusal)
                }
            };
            match refusal {
                Some(refusal) => events.push_back(ClientEvent::WriteRefused { id, refusal }),
                None => self.accepted.push_back((tick, id)),
            }
        }
        self.answered += 1;
    }

    /// Gives the refusal that the program is to hear of.
    fn conclude(
        &mut self,
        deed: &Deed,
        refusal: Option<Refusal>,
        view: &mut View,
        changes: &mut Vec<Change>,
    ) -> Option<Refusal> {
        let (id, is_despawn) = (deed.write.id, deed.write.act == Act::Despawn);
        self.deed_bytes -= deed.size();
        self.spawning.remove(&id);
        let refusal = refusal.filter(|refusal| !is_despawn || *refusal != Refusal::Gone);
        if is_despawn == refusal.is_none() {
            self.entities.remove(&id);
            view.withdraw(id, changes);
        }
        refusal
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

    /// The view is as new as `tick`, so it shows whatever this client may see of its writes up to then.
    pub fn caught_up(&mut self, tick: u64, view: &mut View, changes: &mut Vec<Change>) {
        while let Some((_, id)) = self.accepted.pop_front_if(|(accepted, _)| *accepted <= tick) {
            self.stated(id, None, tick, changes);
            view.withdraw(id, changes);
        }
    }

    /// The server has stated one value as of `tick`, or with no `kind`, the whole entity.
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
