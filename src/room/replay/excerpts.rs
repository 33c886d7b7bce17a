//! Asks the host for excerpts, and passes them on to the game and to clients.

use std::{any::TypeId, collections::VecDeque, time::Duration};

use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{CutJob, Excerpt, Studio, header};
use crate::{
    protocol::{
        LinkId, NetId, Refusal, ReplayId,
        bucket::Bucket,
        limits,
        message::ToClient,
        registry::{Kind, Registry},
        replay::ReplayKind,
        schema::short_name,
    },
    room::{
        Body, RoomInfo, Viewpoint,
        interest::Delivery,
        mail::{Outbox, Report},
        seats::{Seated, Seats, announce},
    },
};

/// A client is sent this much at a time, so that play is not held up behind it.
const PART_BYTES: usize = 32 << 10;
const PART_EVERY: Duration = Duration::from_millis(125);

/// What an excerpt holds.
///
/// ```
/// # use heronry::prelude::*;
/// # #[derive(Component)] struct Health;
/// # let (killer, victim) = (NetId::NONE, NetId::NONE);
/// let killcam = Cut::last(Duration::from_secs(3)).of([killer, victim]).with::<Health>();
/// ```
#[derive(Clone, Debug)]
pub struct Cut {
    pub(super) length: Duration,
    entities: Option<Vec<NetId>>,
    types: Vec<(TypeId, String)>,
    is_widened: bool,
}

impl Cut {
    /// Everything in the last `length`.
    pub fn last(length: Duration) -> Self {
        Self { length, entities: None, types: Vec::new(), is_widened: false }
    }

    /// Only these entities, whether or not they still exist.
    pub fn of(mut self, entities: impl IntoIterator<Item = NetId>) -> Self {
        self.entities.get_or_insert_default().extend(entities);
        self
    }

    /// Only this component or resource, and any others named so. Poses, parents, owners and the map are always
    /// there.
    pub fn with<T: Component>(mut self) -> Self {
        self.types.push((TypeId::of::<T>(), short_name::<T>()));
        self
    }

    /// Shows a player all that was recorded of it, and not only what they may see.
    pub fn widened(mut self) -> Self {
        self.is_widened = true;
        self
    }
}

/// The answer to `Replays::excerpt` or `Replays::show`.
#[derive(Event, Clone, Debug)]
pub struct ExcerptReady {
    /// As that gave it.
    pub id: ReplayId,
    /// For `show`, it is what the player is being sent.
    pub result: Result<Excerpt, Refusal>,
}

#[derive(Default)]
pub(super) struct Excerpts {
    bucket: Bucket,
    wanted: Vec<(ReplayId, Cut, Option<Vec<Kind>>, Option<Entity>)>,
    /// Whom each that the host is cutting is for.
    cutting: Vec<(ReplayId, Entity)>,
    /// What is still to be sent. Each link gets one file at a time.
    sending: VecDeque<(Entity, LinkId, Bytes)>,
    next_part: Duration,
}

impl Excerpts {
    pub fn order(
        &mut self,
        id: ReplayId,
        cut: Cut,
        player: Option<Entity>,
        registry: &Registry,
        now: Duration,
    ) -> Result<ReplayId, Refusal> {
        let kinds = cut.types.iter().map(|(id, name)| {
            registry.kind_by_id(*id).ok_or_else(|| Refusal::UnknownType(name.clone()))
        });
        let kinds = Some(kinds.collect::<Result<Vec<_>, _>>()?).filter(|kinds| !kinds.is_empty());
        if self.sending.len() >= 2 * limits::EXCERPTS.burst as usize
            || !self.bucket.take(limits::EXCERPTS, now.as_secs_f64(), 1.0)
        {
            return Err(Refusal::CoolingDown);
        }
        self.wanted.push((id, cut, kinds, player));
        Ok(id)
    }

    pub fn next_due(&self) -> Option<Duration> {
        (!self.wanted.is_empty())
            .then_some(Duration::ZERO)
            .or((!self.sending.is_empty()).then_some(self.next_part))
    }
}

fn link_of(world: &World, player: Entity) -> Option<LinkId> {
    Some(world.resource::<Seats>().get(world.get::<Seated>(player)?.0)?.connection.as_ref()?.link)
}

/// Runs once this round is in the ring.
pub(super) fn work(world: &mut World) {
    for (id, cut, kinds, player) in
        std::mem::take(&mut world.resource_mut::<Studio>().excerpts.wanted)
    {
        let (info, Some(ring)) = (world.resource::<RoomInfo>(), &world.resource::<Studio>().ring)
        else {
            continue;
        };
        let sight = player.filter(|_| !cut.is_widened).map(|player| {
            let eye = match world.get(player) {
                Some(Viewpoint::Follow(entity)) => Some(*entity),
                Some(Viewpoint::At(_)) => None,
                None => world.get(player).map(Body::entity),
            };
            ring.recorder.sight_of(
                world.resource::<Delivery>(),
                (player, world.get(player).copied(), world.get(player).copied()),
                eye,
            )
        });
        let (first_tick, segments) = ring.last(cut.length, info);
        let (header, registry) =
            (header(info, id, ReplayKind::Excerpt, first_tick), info.blueprint.registry.clone());
        let job = CutJob {
            header,
            segments,
            registry,
            entities: cut.entities.map(|ids| ids.into_iter().collect()),
            kinds,
            sight,
        };
        world.resource_mut::<Outbox>().reports.push(Report::Cut(job.into()));
        world.resource_mut::<Studio>().excerpts.cutting.extend(player.map(|player| (id, player)));
    }
    send_parts(world);
}

fn send_parts(world: &mut World) {
    let now = world.resource::<RoomInfo>().now;
    let excerpts = &mut world.resource_mut::<Studio>().into_inner().excerpts;
    if now < excerpts.next_part || excerpts.sending.is_empty() {
        return;
    }
    excerpts.next_part = now + PART_EVERY;
    let (mut sending, mut served) = (std::mem::take(&mut excerpts.sending), Vec::new());
    sending.retain_mut(|(player, link, rest)| {
        let is_linked = link_of(world, *player) == Some(*link);
        if is_linked && !served.contains(link) {
            served.push(*link);
            let bytes = rest.split_to(rest.len().min(PART_BYTES));
            world
                .resource_mut::<Outbox>()
                .tell(*link, &ToClient::Excerpt { bytes, is_last: rest.is_empty() });
        }
        is_linked && !rest.is_empty()
    });
    world.resource_mut::<Studio>().excerpts.sending = sending;
}

pub(in crate::room) fn take_cut(
    world: &mut World,
    id: ReplayId,
    mut result: Result<Excerpt, Refusal>,
) {
    let player = world
        .resource_mut::<Studio>()
        .excerpts
        .cutting
        .extract_if(.., |(other, _)| *other == id)
        .last()
        .map(|(_, player)| player);
    match (player.map(|player| (player, link_of(world, player))), &result) {
        (Some((player, Some(link))), Ok(excerpt)) => world
            .resource_mut::<Studio>()
            .excerpts
            .sending
            .push_back((player, link, excerpt.file.clone())),
        (Some((_, None)), Ok(_)) => result = Err(Refusal::LinkDropped),
        _ => {}
    }
    announce(world, ExcerptReady { id, result });
}
