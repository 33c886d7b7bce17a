//! Values too large for a row. They go reliably, a window at a time and each at its newest.

use std::collections::VecDeque;

use bevy_platform::collections::HashSet;

use super::{pending::Entry, records::Records, select::Sight};
use crate::protocol::{NetId, message::ToClient, registry::Kind};

/// No more is sent while this much is unanswered.
const WINDOW_BYTES: usize = 128 << 10;

#[derive(Default)]
pub(super) struct LargeValues {
    queue: VecDeque<(NetId, Kind)>,
    queued: HashSet<(NetId, Kind)>,
    unanswered: VecDeque<usize>,
    unanswered_bytes: usize,
}

impl LargeValues {
    /// Queues what an acknowledged row announced.
    pub fn follow(&mut self, entry: &Entry, records: &Records, sight: &Sight) {
        let record = &records[entry.slot];
        for value in record.values.iter().filter(|value| {
            value.is_large
                && value.is_due(entry.unacked, entry.since)
                && sight.grants.shows(entry.slot, value)
        }) {
            if self.queued.insert((record.id, value.kind)) {
                self.queue.push_back((record.id, value.kind));
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn answered(&mut self) {
        self.unanswered_bytes -= self.unanswered.pop_front().unwrap_or(0);
    }

    pub fn next(&mut self, records: &Records, sight: &Sight) -> Option<ToClient> {
        while self.unanswered_bytes < WINDOW_BYTES {
            let (id, kind) = self.queue.pop_front()?;
            self.queued.remove(&(id, kind));
            let sees = |id| sight.sees_id(records, id);
            let slot = records.slot_of_id(id).filter(|_| sees(id));
            let value = slot.and_then(|slot| {
                records[slot]
                    .value(kind)
                    .filter(|value| value.is_large && sight.grants.shows(slot, value))
            });
            if let Some(bytes) = value.and_then(|value| value.bytes_for(&sees)) {
                self.unanswered.push_back(bytes.len());
                self.unanswered_bytes += bytes.len();
                return Some(ToClient::Large {
                    id,
                    kind,
                    tick: records.tick,
                    bytes: bytes.into_owned().into(),
                });
            }
        }
        None
    }
}
