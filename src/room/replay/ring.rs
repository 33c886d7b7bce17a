//! The last minute or so of play, in whole segments.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use super::{ReplayView, matches::Tape};
use crate::{
    protocol::{
        NetId,
        bits::Bits,
        replay::{Event, Segment},
        shape::{self, References},
    },
    room::{
        RoomInfo,
        interest::{Delivery, Recorder},
    },
};

const KEYFRAME_EVERY: Duration = Duration::from_secs(2);

pub(super) struct Ring {
    /// Oldest first. Only the last still grows; clips share the rest.
    segments: VecDeque<Arc<Segment>>,
    bytes: usize,
    pub recorder: Recorder,
    /// A match is about to begin, and must hold nothing from before.
    pub wants_keyframe: bool,
    record: Bits,
    /// This round's messages, each with the entity whose viewers it is for, if it is for those.
    noted: Vec<(Event, References, Option<NetId>)>,
}

impl Ring {
    pub fn new(view: ReplayView) -> Self {
        Self {
            segments: VecDeque::new(),
            bytes: 0,
            recorder: Recorder::new(view),
            wants_keyframe: false,
            record: Bits::default(),
            noted: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn newest(&self) -> Option<&Arc<Segment>> {
        self.segments.back()
    }

    pub fn note(&mut self, event: Event, references: References, about: Option<NetId>) {
        self.noted.push((event, references, about));
    }

    /// False if the room is too large for the ring.
    pub fn append(
        &mut self,
        delivery: &Delivery,
        info: &RoomInfo,
        tape: Option<&mut Tape>,
    ) -> bool {
        let (settings, tick) = (info.settings(), info.tick);
        let has_rows = self.recorder.follow(delivery);
        let (recorder, sees) = (&self.recorder, |id| self.recorder.sees(delivery, id));
        let heard = self.noted.drain(..).filter(|(.., about)| {
            about.is_none_or(|id| sees(id) || recorder.has_lost(delivery, id))
        });
        let events: Vec<_> = heard
            .map(|(event, references, _)| Event {
                bytes: shape::blank_unseen(&event.bytes, &references, &sees).into_owned().into(),
                ..event
            })
            .collect();
        // A tick in which nothing changed leaves no trace.
        let wants_keyframe = std::mem::take(&mut self.wants_keyframe);
        if !has_rows && events.is_empty() && !wants_keyframe {
            self.trim(info);
            return true;
        }

        let is_young = |segment: &&mut Arc<Segment>| {
            !wants_keyframe && tick - segment.first_tick < settings.ticks_in(KEYFRAME_EVERY)
        };
        let mut closed = None;
        let has_grown = self.segments.back_mut().filter(is_young).is_some_and(|segment| {
            segment.begin(tick, &events, self.recorder.widths(delivery), &mut self.record);
            self.recorder.write(delivery, &mut self.record);
            let before = segment.bytes.len();
            let fits = before + self.record.len() / 8 + 8 <= settings.replay_bytes;
            if fits {
                Arc::make_mut(segment).push(&self.record);
                self.bytes += segment.bytes.len() - before;
            }
            fits
        });
        let mut fits = true;
        if !has_grown {
            self.segments
                .back_mut()
                .and_then(Arc::get_mut)
                .into_iter()
                .for_each(|finished| finished.bytes.shrink_to_fit());
            closed = self.segments.back().cloned();
            let mut segment = Segment::new(tick);
            self.recorder.restate(delivery);
            segment.begin(tick, &events, self.recorder.widths(delivery), &mut self.record);
            self.recorder.write(delivery, &mut self.record);
            segment.push(&self.record);
            fits = segment.bytes.len() <= settings.replay_bytes / 2;
            self.bytes += segment.bytes.len();
            self.segments.push_back(segment.into());
        }
        tape.into_iter().for_each(|tape| tape.note_change(closed.take()));
        self.trim(info);
        fits
    }

    fn trim(&mut self, info: &RoomInfo) {
        let oldest_wanted =
            info.tick.saturating_sub(info.settings().ticks_in(info.settings().replay_length));
        while self.segments.get(1).is_some_and(|next| {
            self.bytes > info.settings().replay_bytes || next.first_tick <= oldest_wanted
        }) {
            self.bytes -= self.segments.pop_front().map_or(0, |oldest| oldest.bytes.len());
        }
    }

    /// The first tick of the last `length` that it still has, and the segments from there on.
    pub fn last(&self, length: Duration, info: &RoomInfo) -> (u64, Vec<Arc<Segment>>) {
        let from = info.tick.saturating_sub(info.settings().ticks_in(length));
        let start =
            self.segments.iter().rposition(|segment| segment.first_tick <= from).unwrap_or(0);
        (
            self.segments.get(start).map_or(from, |first| first.first_tick.max(from)),
            self.segments.range(start..).cloned().collect(),
        )
    }
}
