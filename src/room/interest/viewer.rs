//! One link's share of a round: selects, then fills frames within its allowance.

use std::{cmp::Reverse, collections::VecDeque};

use super::{
    grid::Grid,
    large::LargeValues,
    numbering::Numbering,
    pace::Pace,
    pending::{MarkScratch, Pending},
    records::{Records, Slot},
    rows::{Band, Row},
    select::{Eyes, Scratch, Sight},
};
use crate::{
    protocol::{
        LinkId, NetId,
        bits::Bits,
        frame::{Echo, FRAME_BYTES, Header, Op},
        message::ToClient,
        packet::Packet,
    },
    room::{Settings, mail::Outbox},
};

/// Rows are ranked only when they might not all fit at this size.
const USUAL_ROW_BYTES: usize = 16;
/// What waiting a round adds to a row's priority.
const NEAR_WEIGHT: u16 = 4;
const FAR_WEIGHT: u16 = 1;

const UNSETTLED_TICKS: usize = 256;

/// A round's frames, end to end.
#[derive(Default)]
pub(super) struct Frames {
    pub bytes: Vec<u8>,
    pub lengths: Vec<(LinkId, usize)>,
}

impl Frames {
    fn push(&mut self, link: LinkId, frame: &Bits) -> usize {
        frame.write_to(&mut self.bytes);
        self.lengths.push((link, frame.len().div_ceil(8)));
        frame.len().div_ceil(8)
    }
}

/// Buffers that a room's viewers use in turn.
#[derive(Default)]
pub(super) struct Workbench {
    pub frames: Frames,
    select: Scratch,
    marks: MarkScratch,
    order: Vec<u32>,
    frame: Bits,
}

impl Workbench {
    pub fn begin_round(&mut self, grid: &Grid) {
        self.select.begin_round(grid);
    }
}

pub(in crate::room) struct Viewer {
    pub(super) sight: Sight,
    pending: Pending,
    pace: Pace,
    large: LargeValues,
    /// The last packet's number and the tick it arrived in, until a frame has echoed it.
    heard: Option<(u8, u64)>,
    is_behind: bool,
    /// The client is to be told when its view has caught up with each of these ticks.
    unsettled: VecDeque<u64>,
    /// It gets a frame only with news, or to learn of a loss.
    is_quiet: bool,
    /// Its body is in every round until acknowledged, so that a round without it means no change.
    is_predicting: bool,
}

impl Viewer {
    pub fn new(settings: &Settings, tick: u64, is_predicting: bool) -> Self {
        let (sight, pending, large) = Default::default();
        Self {
            sight,
            pending,
            pace: Pace::new(settings, tick),
            large,
            heard: None,
            is_behind: true,
            unsettled: [tick].into(),
            is_quiet: settings.is_event_mode(),
            is_predicting,
        }
    }

    pub fn hear(&mut self, packet: Packet, tick: u64) {
        self.heard = Some((packet.number, tick));
        if let Some(ack) = packet.ack {
            self.pace.acknowledge(ack, tick);
        }
    }

    pub fn tell_when_settled(&mut self, tick: u64) {
        // A client that never acknowledges must not make the list grow.
        if self.unsettled.len() == UNSETTLED_TICKS || self.unsettled.back() == Some(&tick) {
            self.unsettled.pop_back();
        }
        self.unsettled.push_back(tick);
    }

    /// The tick of the next round that it needs even if nothing changes or arrives.
    pub fn next_round(&self) -> Option<u64> {
        match self.pending.entries.is_empty() {
            true => self.unsettled.front().filter(|_| self.large.is_idle()).map(|_| 0),
            false if self.has_unsent() => Some(0),
            false => Some(self.pace.probe_due()),
        }
    }

    fn has_unsent(&self) -> bool {
        self.pending.entries.iter().any(|entry| !entry.unsent.is_empty())
    }

    /// The least recent round trip, in ticks.
    pub fn least_trip(&self) -> u64 {
        self.pace.usual_trip()
    }

    /// The share of recent frames that did not arrive.
    pub fn loss(&self) -> f32 {
        self.pace.loss
    }

    pub fn allow_for_commits(&mut self, ticks: u64) {
        self.pace.held = ticks;
    }

    pub fn large_received(&mut self) {
        self.large.answered();
    }

    pub(super) fn serve(
        &mut self,
        link: LinkId,
        eyes: &Eyes,
        (applied_input, pulses): (Option<u64>, Option<u8>),
        (records, grid): (&Records, &Grid),
        bench: &mut Workbench,
        outbox: &mut Outbox,
    ) {
        if self.pace.has_news || self.pace.is_overfull() {
            self.pending.settle(&self.pace, |entry| self.large.follow(entry, records, &self.sight));
            self.pace.forget_settled();
        }
        let known = self.known_tick(records);
        if records.has_hidden && self.pending.numbering.is_none() {
            let held = || {
                self.sight.slots(grid).chain(self.pending.entries.iter().map(|entry| entry.slot))
            };
            let end = held().max().map_or(0, |slot| slot + 1);
            self.pending.numbering =
                Some(Numbering::taking_over(self.sight.slots(grid), end).into());
        }
        self.pending.mark(records, &mut bench.marks, |marker| {
            self.sight.update(eyes, records, grid, &mut bench.select, marker)
        });
        while let Some(message) = self.large.next(records, &self.sight) {
            outbox.tell(link, &message);
        }

        if let Some(known) = known.filter(|_| self.large.is_idle())
            && let Some(tick) =
                std::iter::from_fn(|| self.unsettled.pop_front_if(|tick| *tick <= known)).last()
        {
            outbox.tell(link, &ToClient::Settled(tick));
        }

        if self.is_quiet && self.pending.entries.is_empty() {
            self.heard = None;
            return self.pace.rest();
        }
        if self.is_quiet && records.tick < self.pace.probe_due() && !self.has_unsent() {
            return;
        }
        let Some(allowance) = self.pace.allowance(records.tick) else { return };
        let header = Header {
            sequence: self.pace.send(records.tick),
            tick: records.tick as u16,
            echo: self
                .heard
                .take()
                .map(|(packet, tick)| Echo { packet, ticks_ago: records.tick - tick }),
            input_age: applied_input.map(|stamp| records.tick - stamp),
            pulses,
            is_first: true,
            origin: records.codec.origin(eyes.position.unwrap_or_default()),
            widths: records
                .widths(self.pending.numbering.as_ref().map_or(records.slots().end, |own| own.end)),
        };
        self.repeat_rows(eyes.body, records);
        let is_cut = self.rank(eyes.body, allowance, &mut bench.order);
        self.is_behind = !self.fill_frames(link, header, eyes, allowance, records, bench) || is_cut;
        if self.is_behind && allowance > 0 {
            self.pace.ran_out();
        }
    }

    /// Sends some rows again before they are known to be lost: a predicted body's, and on a lossy link, once,
    /// those of what can be shot. Waiting a round trip would have players aim at where it is not.
    fn repeat_rows(&mut self, body: Option<Slot>, records: &Records) {
        let is_lossy = records.tick < self.pace.lossy_until;
        if !self.is_predicting && !is_lossy {
            return;
        }
        for entry in self.pending.entries.iter_mut().filter(|entry| entry.unsent.is_empty()) {
            if (self.is_predicting && Some(entry.slot) == body)
                || (is_lossy && !entry.is_repeated && records[entry.slot].always_near)
            {
                (entry.unsent, entry.is_repeated) = (entry.unacked, true);
            }
        }
    }

    /// The tick that the client has acknowledged everything up to, if anything waits for that.
    fn known_tick(&self, records: &Records) -> Option<u64> {
        self.unsettled.front()?;
        self.pending.entries.iter().map(|entry| entry.since).min().or(Some(records.previous_tick))
    }

    /// Lists the entries to send, most urgent first. Returns whether it left any out.
    fn rank(&mut self, body: Option<Slot>, allowance: usize, order: &mut Vec<u32>) -> bool {
        let entries = &mut self.pending.entries;
        order.clear();
        order.resize(entries.len(), 0);
        let (mut count, mut body_at) = (0, None);
        for (entry, at) in entries.iter().zip(0..) {
            // Written without a branch, which would be mispredicted for about every other entry.
            order[count] = at;
            if Some(entry.slot) == body && !entry.unsent.is_empty() && !entry.is_gone {
                body_at = Some(count);
            }
            count += usize::from(!entry.unsent.is_empty());
        }
        order.truncate(count);
        if let Some(at) = body_at {
            order.swap(0, at);
        }
        if !self.is_behind && count * USUAL_ROW_BYTES <= allowance {
            return false;
        }

        let first = usize::from(body_at.is_some());
        for at in &order[first..] {
            let entry = &mut entries[*at as usize];
            entry.priority =
                entry.priority.saturating_add(if entry.is_near { NEAR_WEIGHT } else { FAR_WEIGHT });
        }
        let key = |at: &u32| (Reverse(entries[*at as usize].priority), *at);
        // No row is under a byte, so no more than this can go.
        let most = allowance + 1;
        if count > first + most {
            order[first..].select_nth_unstable_by_key(most, key);
            order.truncate(first + most);
        }
        order[first..].sort_unstable_by_key(key);
        order.len() < count
    }

    /// Returns whether every listed row went.
    fn fill_frames(
        &mut self,
        link: LinkId,
        mut header: Header,
        eyes: &Eyes,
        allowance: usize,
        records: &Records,
        bench: &mut Workbench,
    ) -> bool {
        let Workbench { frames, order, frame, .. } = bench;
        let sees = |id: NetId| self.sight.sees_id(records, id);
        let (mut left, mut written) = (allowance, 0);
        frame.clear();
        header.write(&records.codec, frame);
        while let Some(at) = order.get(written) {
            let entry = &mut self.pending.entries[*at as usize];
            let start = frame.len();
            if entry.is_gone {
                header.widths.write_row(entry.number, Op::Leave, frame);
            } else {
                let band = match entry.is_near {
                    _ if Some(entry.slot) == eyes.body => Band::Exact,
                    _ if eyes.is_watcher => Band::Wide,
                    true => Band::Near,
                    false => Band::Far,
                };
                let row = Row {
                    slot: entry.slot,
                    number: entry.number,
                    grants: &self.sight.grants,
                    needs: entry.unacked,
                    since: entry.since,
                    band,
                };
                entry.announced_large |= row.write(records, header.widths, &sees, frame);
            }

            if frame.len() <= 8 * left.min(FRAME_BYTES) || written == 0 {
                entry.sent_in(header.sequence);
                written += 1;
                continue;
            }
            let is_spent = frame.len() > 8 * left;
            frame.truncate(start);
            if is_spent {
                break;
            }
            // The frame is full: the row opens the next one.
            let bytes = frames.push(link, frame);
            self.pace.sent(bytes);
            left -= bytes;
            header = Header {
                sequence: self.pace.send(records.tick),
                echo: None,
                is_first: false,
                ..header
            };
            frame.clear();
            header.write(&records.codec, frame);
        }
        self.pace.sent(frames.push(link, frame));
        written == order.len()
    }
}
