//! `Stage::Replay`: a ring of what `Interest` encoded, and clips cut from it.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::{
    Fault, RoomInfo, Settings, Stage, faults,
    interest::{Delivery, Recorder},
    mail::{Clip, Outbox, Report},
    stage,
};
use crate::protocol::{
    ClipId, Refusal,
    bits::Bits,
    bucket::Bucket,
    limits,
    replay::{ReplayHeader, Segment},
};

const KEYFRAME_EVERY: Duration = Duration::from_secs(2);

/// The host has stored a clip, or could not.
#[derive(Event, Clone, Debug)]
pub struct ClipSaved {
    /// As [`Clips::save`] gave it.
    pub id: ClipId,
    /// Whether it reached the disk.
    pub result: Result<(), Refusal>,
}

/// Saves the last seconds of play, in a game whose settings turn `replay` on.
#[derive(SystemParam)]
pub struct Clips<'w> {
    ring: Option<ResMut<'w, Ring>>,
    info: Res<'w, RoomInfo>,
}

impl Clips<'_> {
    /// Asks for a clip of `length` that ends with this tick. A younger room gives what it has.
    /// [`ClipSaved`] follows in a later tick.
    pub fn save(&mut self, length: Duration) -> Result<ClipId, Refusal> {
        let ring = self.ring.as_deref_mut().ok_or(Refusal::NotRecording)?;
        if length > self.info.settings().replay_length {
            return Err(Refusal::ClipTooLong);
        }
        if ring.segments.is_empty() {
            return Err(Refusal::EmptyReplay);
        }
        if !ring.clips.take(limits::CLIPS, self.info.now.as_secs_f64(), 1.0) {
            return Err(Refusal::CoolingDown);
        }
        let id = ClipId(ring.ids.random());
        ring.wanted.push((id, length));
        Ok(id)
    }
}

#[derive(Resource)]
struct Ring {
    /// Oldest first. Only the last still grows; clips share the rest.
    segments: VecDeque<Arc<Segment>>,
    recorder: Recorder,
    record: Bits,
    wanted: Vec<(ClipId, Duration)>,
    clips: Bucket,
    ids: Box<ChaCha20Rng>,
}

pub(super) fn plugin(app: &mut App) {
    if app.world().resource::<RoomInfo>().settings().replay {
        let ids = ChaCha20Rng::from_seed(blake3::derive_key(
            "heronry clip ids",
            &app.world().resource::<RoomInfo>().key,
        ))
        .into();
        let (segments, recorder, bits, wanted, clips) = Default::default();
        app.insert_resource(Ring { segments, recorder, record: bits, wanted, clips, ids });
        stage::open_with(app, Stage::Replay, record);
    }
}

fn record(
    ring: Option<ResMut<Ring>>,
    delivery: Res<Delivery>,
    info: Res<RoomInfo>,
    mut outbox: ResMut<Outbox>,
    mut commands: Commands,
) {
    let Some(mut ring) = ring.filter(|_| delivery.is_current(info.tick)) else { return };
    let fits = ring.append(&delivery, &info);
    for (id, length) in std::mem::take(&mut ring.wanted) {
        outbox.reports.push(Report::SaveClip(ring.cut(id, length, &delivery, &info).into()));
    }
    if !fits {
        commands.remove_resource::<Ring>();
        let message =
            "one keyframe takes over half of it, so this room has stopped recording; raise it"
                .into();
        commands.queue(|world: &mut World| {
            faults::report(
                world,
                Fault { kind: "replays_stopped", source: "replay_bytes".into(), message },
            )
        });
    }
}

impl Ring {
    /// False if the room is too large for the ring.
    fn append(&mut self, delivery: &Delivery, info: &RoomInfo) -> bool {
        let (settings, tick) = (info.settings(), info.tick);
        let mut fits = true;
        // A tick in which nothing public changed leaves no trace.
        let has_changes = self.recorder.follow(delivery);
        if has_changes && !self.append_changes(delivery, settings, tick) {
            if let Some(finished) = self.segments.back_mut().and_then(Arc::get_mut) {
                finished.bytes.shrink_to_fit();
            }
            let mut segment = Segment::new(tick);
            self.recorder.restate(delivery);
            segment.begin(tick, self.recorder.widths(delivery), &mut self.record);
            self.recorder.write(delivery, &mut self.record);
            segment.push(&self.record);
            fits = segment.bytes.len() <= settings.replay_bytes / 2;
            self.segments.push_back(segment.into());
        }

        let oldest_wanted = tick.saturating_sub(settings.ticks_in(settings.replay_length));
        let mut bytes: usize = self.segments.iter().map(|segment| segment.bytes.len()).sum();
        while self
            .segments
            .get(1)
            .is_some_and(|next| bytes > settings.replay_bytes || next.first_tick <= oldest_wanted)
        {
            bytes -= self.segments.pop_front().map_or(0, |oldest| oldest.bytes.len());
        }
        fits
    }

    /// False if the tick needs a keyframe instead.
    fn append_changes(&mut self, delivery: &Delivery, settings: &Settings, tick: u64) -> bool {
        let young = |segment: &&mut Arc<Segment>| {
            tick - segment.first_tick < settings.ticks_in(KEYFRAME_EVERY)
        };
        let Some(segment) = self.segments.back_mut().filter(young) else { return false };
        segment.begin(tick, self.recorder.widths(delivery), &mut self.record);
        self.recorder.write(delivery, &mut self.record);
        let fits = segment.bytes.len() + self.record.len() / 8 + 8 <= settings.replay_bytes;
        if fits {
            Arc::make_mut(segment).push(&self.record);
        }
        fits
    }

    fn cut(&mut self, id: ClipId, length: Duration, delivery: &Delivery, info: &RoomInfo) -> Clip {
        let from = info.tick.saturating_sub(info.settings().ticks_in(length));
        let start =
            self.segments.iter().rposition(|segment| segment.first_tick <= from).unwrap_or(0);
        let mut segments: Vec<_> = self.segments.range(start..).cloned().collect();
        // A reader knows that it has the whole clip when it meets a record of the last tick.
        if let Some(last) = segments.last_mut().map(Arc::make_mut) {
            last.begin(info.tick, self.recorder.widths(delivery), &mut self.record);
            last.push(&self.record);
        }
        let header = ReplayHeader {
            id,
            game: info.game().into(),
            room: info.name.clone(),
            saved_at: info.now.as_secs(),
            first_tick: segments.first().map_or(from, |first| first.first_tick.max(from)),
            last_tick: info.tick,
            motion: info.settings().motion_format(),
            types: info
                .blueprint
                .registry
                .types
                .iter()
                .map(|declared| declared.checked.schema.clone())
                .collect(),
        };
        Clip { header, segments }
    }
}
