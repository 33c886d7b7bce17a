//! `Stage::Replay`: a ring of what `Interest` encoded, and the clips, excerpts and whole matches that come
//! from it.

mod cutter;
mod excerpts;
mod matches;
mod ring;

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};
use serde::{Deserialize, Serialize};

pub(crate) use self::cutter::CutJob;
pub use self::{
    cutter::Excerpt,
    excerpts::{Cut, ExcerptReady},
};
use self::{
    excerpts::Excerpts,
    matches::{Match, Progress, Recording, Tape},
    ring::Ring,
};
pub(super) use self::{
    excerpts::take_cut,
    matches::{flush, take_outcome},
};
use super::{
    Fault, RoomInfo, RoomSaves, Stage, To, faults, interest::Delivery, mail::Outbox, stage,
};
use crate::protocol::{
    Refusal, ReplayId, Role,
    bucket::Bucket,
    limits,
    replay::{Event, Layout, ReplayHeader, ReplayKind},
    save::Footage,
    schema,
    shape::References,
};

/// Whose view a room records. A file says `"watcher"`, `{ role = 2 }` or `"everything"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplayView {
    /// Nothing private.
    #[default]
    Watcher,
    /// Also what this role gets.
    Role(Role),
    /// All that any client gets.
    Everything,
}

/// The store has the whole of a clip or a match, or has no more of it for this reason.
#[derive(Event, Clone, Debug)]
pub struct ReplaySaved {
    /// As [`Replays`] gave it.
    pub id: ReplayId,
    /// A match that has ended early still plays for as far as it goes.
    pub result: Result<(), Refusal>,
}

#[derive(Resource)]
pub(super) struct Studio {
    /// None once the room has proved too large.
    ring: Option<Box<Ring>>,
    ids: Box<ChaCha20Rng>,
    clips: (Bucket, Vec<(ReplayId, Duration)>),
    excerpts: Excerpts,
    tape: Option<Box<Tape>>,
}

/// Clips, excerpts and whole matches, in a game whose settings turn `replay` on.
#[derive(SystemParam)]
pub struct Replays<'w> {
    studio: Option<ResMut<'w, Studio>>,
    current: Option<ResMut<'w, Match>>,
    info: Res<'w, RoomInfo>,
}

impl Replays<'_> {
    fn studio(&mut self, length: Duration, longest: Duration) -> Result<&mut Studio, Refusal> {
        let studio = self.studio.as_deref_mut().ok_or(Refusal::NotRecording)?;
        match studio.ring.as_ref().ok_or(Refusal::NotRecording)? {
            _ if length > longest.min(self.info.settings().replay_length) => {
                Err(Refusal::ReplayTooLong)
            }
            ring if ring.is_empty() => Err(Refusal::EmptyReplay),
            _ => Ok(studio),
        }
    }

    /// Stores a clip of `length` that ends with this tick. A younger room gives what it has. [`ReplaySaved`]
    /// follows.
    pub fn clip(&mut self, length: Duration) -> Result<ReplayId, Refusal> {
        let now = self.info.now.as_secs_f64();
        let Studio { clips: (bucket, wanted), ids, .. } = self.studio(length, Duration::MAX)?;
        let id = bucket
            .take(limits::CLIPS, now, 1.0)
            .then(|| ReplayId(ids.random()))
            .ok_or(Refusal::CoolingDown)?;
        wanted.push((id, length));
        Ok(id)
    }

    /// Has an excerpt that ends with this tick decoded off the tick. [`ExcerptReady`] follows.
    pub fn excerpt(&mut self, cut: Cut) -> Result<ReplayId, Refusal> {
        self.order(cut, None)
    }

    /// The same, and sends it to a player's client, with only what that player may see.
    pub fn show(&mut self, player: Entity, cut: Cut) -> Result<ReplayId, Refusal> {
        self.order(cut, Some(player))
    }

    fn order(&mut self, cut: Cut, player: Option<Entity>) -> Result<ReplayId, Refusal> {
        let (now, registry) = (self.info.now, self.info.blueprint.registry.clone());
        let Studio { excerpts, ids, .. } = self.studio(cut.length, limits::EXCERPT_LENGTH)?;
        excerpts.order(ReplayId(ids.random()), cut, player, &registry, now)
    }

    /// Records everything from this tick on, in place of any match that is being recorded. It goes on across
    /// sleep and restarts, until [`end_match`](Self::end_match) or `close_room`.
    pub fn start_match(&mut self) -> Result<ReplayId, Refusal> {
        let (studio, current) = self
            .studio
            .as_mut()
            .filter(|studio| studio.ring.is_some())
            .zip(self.current.as_mut())
            .ok_or(Refusal::NotRecording)?;
        let id = ReplayId(studio.ids.random());
        studio.ring.iter_mut().for_each(|ring| ring.wants_keyframe = true);
        current.0 = Some(Recording {
            id: id.0,
            is_shared: false,
            layout: schema::hash(&layout(&self.info)),
            progress: Progress::New,
        });
        Ok(id)
    }

    /// The match that is being recorded.
    pub fn match_id(&self) -> Option<ReplayId> {
        Some(ReplayId(self.current.as_ref()?.0.as_ref()?.id))
    }

    /// Lets whoever has its id watch the match before it is over, a few seconds behind.
    pub fn share_match(&mut self) -> Result<(), Refusal> {
        self.current
            .as_mut()
            .and_then(|current| current.0.as_mut())
            .map(|recording| recording.is_shared = true)
            .ok_or(Refusal::NotRecording)
    }

    /// Ends the recording with the next frame that the room sends. [`ReplaySaved`] follows, unless it has come
    /// already because the recording ended early.
    pub fn end_match(&mut self) -> Result<ReplayId, Refusal> {
        self.current
            .as_mut()
            .and_then(|current| current.0.take())
            .ok_or(Refusal::NotRecording)
            .and_then(|recording| match recording.progress {
                Progress::New => Err(Refusal::EmptyReplay),
                _ => Ok(ReplayId(recording.id)),
            })
    }
}

pub(super) fn plugin(app: &mut App) {
    let info = app.world().resource::<RoomInfo>();
    if !info.settings().replay {
        app.unsaved::<Match>();
        return;
    }
    let (ring, ids) = (
        Ring::new(info.settings().replay_view),
        ChaCha20Rng::from_seed(blake3::derive_key("heronry replay ids", &info.key)),
    );
    let studio = Studio {
        ring: Some(ring.into()),
        ids: ids.into(),
        clips: Default::default(),
        excerpts: Excerpts::default(),
        tape: None,
    };
    app.insert_resource(studio).init_resource::<Match>().save::<Match>();
    stage::open_with(app, Stage::Replay, record);
}

fn layout(info: &RoomInfo) -> Layout {
    Layout::new(&info.blueprint.registry, info.settings().motion_format())
}

fn header(info: &RoomInfo, id: ReplayId, kind: ReplayKind, first_tick: u64) -> ReplayHeader {
    let (game, room) = (info.game().into(), info.name.clone());
    ReplayHeader {
        id,
        kind,
        game,
        room,
        saved_at: info.now.as_secs(),
        first_tick,
        last_tick: info.tick,
        segments: Vec::new(),
        layout: layout(info),
    }
}

/// Keeps a message for this round's record, if the recorded view would have had it.
pub(super) fn note_message(
    world: &mut World,
    to: &To,
    event: impl FnOnce() -> (Event, References),
) {
    let view = world.resource::<RoomInfo>().settings().replay_view;
    let is_heard = view == ReplayView::Everything
        || matches!(to, To::All | To::Seeing(_))
        || matches!(to, To::Role(role) if view == ReplayView::Role(*role));
    if is_heard
        && let Some(ring) =
            world.get_resource_mut::<Studio>().and_then(|studio| studio.into_inner().ring.as_mut())
    {
        let (event, references) = event();
        ring.note(event, references, if let To::Seeing(id) = to { Some(*id) } else { None });
    }
}

/// When a room that hears nothing more next has work here.
pub(super) fn next_due(world: &World) -> Option<Duration> {
    let Studio { excerpts, tape, ring, .. } = world.get_resource()?;
    let keyframe = ring.as_ref().and_then(|ring| ring.wants_keyframe.then_some(Duration::ZERO));
    [excerpts.next_due(), tape.as_ref().and_then(|tape| tape.next_due()), keyframe]
        .into_iter()
        .flatten()
        .min()
}

fn warn(world: &mut World, source: &str, message: &str) {
    faults::report(
        world,
        Fault { kind: "replays_stopped", source: source.into(), message: message.into() },
    );
}

fn record(
    studio: ResMut<Studio>,
    (delivery, info): (Res<Delivery>, Res<RoomInfo>),
    mut outbox: ResMut<Outbox>,
    mut commands: Commands,
) {
    let Studio { ring: slot, clips, excerpts, tape, .. } = studio.into_inner();
    let Some(ring) = slot.as_mut().filter(|_| delivery.is_current(info.tick)) else { return };
    let fits = ring.append(&delivery, &info, tape.as_deref_mut());
    for (id, length) in clips.1.drain(..) {
        let (first_tick, segments) = ring.last(length, &info);
        let header = Some(header(&info, id, ReplayKind::Clip, first_tick));
        outbox.footage.push(Footage {
            id,
            header,
            after: 0,
            until: info.tick,
            segments,
            is_shared: true,
            is_over: true,
            is_cut: false,
        });
    }
    if excerpts.next_due().is_some() {
        commands.queue(excerpts::work);
    }
    if !fits {
        commands.queue(|world: &mut World| {
            warn(
                world,
                "replay_bytes",
                "one keyframe takes over half of it, so this room has stopped recording; raise it",
            );
            flush(world, true);
            matches::give_up(world);
            let mut studio = world.resource_mut::<Studio>();
            (studio.ring, studio.excerpts) = Default::default();
        });
    }
}
