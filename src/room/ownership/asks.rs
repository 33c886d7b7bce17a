//! Claims that wait for the owner's word.

use std::{collections::BTreeMap, time::Duration};

use bevy_ecs::prelude::*;

use super::{Tenure, Transfer, hand_over, owner_of, requests};
use crate::{
    protocol::{NetId, NetIds, Refusal, limits, message::ToClient},
    room::{
        BodyOf, RoomInfo,
        post::{self, Asker, Question},
        seats::Seats,
    },
};

#[derive(Clone, Copy)]
struct Ask {
    asker: Asker,
    owner: Entity,
    /// Of the owner's tenure: an entity that went away and came back was not the one asked for.
    since: Option<u64>,
    question: Question,
    deadline: Duration,
}

#[derive(Resource, Default)]
struct Asks(BTreeMap<NetId, Ask>);

fn tenure(world: &World, id: NetId) -> Option<(Entity, Option<u64>)> {
    let entity = world.entity(world.resource::<NetIds>().entity(id)?);
    Some((owner_of(entity)?, entity.get::<Tenure>().map(|tenure| tenure.since)))
}

fn may_be_asked_for(world: &World, id: NetId) -> bool {
    let entity = world.resource::<NetIds>().entity(id).map(|entity| world.entity(entity));
    entity
        .is_some_and(|entity| entity.get() == Some(&Transfer::Ask) && !entity.contains::<BodyOf>())
}

pub(super) fn begin(
    world: &mut World,
    asker: Asker,
    id: NetId,
    owner: Entity,
) -> Result<(), Refusal> {
    if world.get_resource_or_init::<Asks>().0.contains_key(&id) {
        return Err(Refusal::Pending);
    }
    let by = asker.sender.seat;
    let question = post::ask(world, owner, Vec::new(), |number| ToClient::Asked { number, id, by })
        .ok_or(Refusal::Gone)?;
    let since = tenure(world, id).and_then(|(_, since)| since);
    let deadline = world.resource::<RoomInfo>().now + limits::ANSWER_TIMEOUT;
    world.resource_mut::<Asks>().0.insert(id, Ask { asker, owner, since, question, deadline });
    Ok(())
}

impl Ask {
    /// Its answer, if that no longer depends on the owner's word.
    fn outcome(&self, world: &World, id: NetId) -> Option<Result<(), Refusal>> {
        let (seats, tenure) = (world.resource::<Seats>(), tenure(world, id));
        if !seats.is_linked(self.asker.sender) {
            Some(Err(Refusal::LinkDropped))
        } else if tenure.is_some_and(|(owner, _)| owner == self.asker.sender.player) {
            Some(Ok(()))
        } else if tenure != Some((self.owner, self.since)) || !seats.is_linked(self.question.to) {
            Some(Err(Refusal::Gone))
        } else if !may_be_asked_for(world, id) {
            Some(Err(Refusal::NotAllowed))
        } else {
            (world.resource::<RoomInfo>().now >= self.deadline).then_some(Err(Refusal::Timeout))
        }
    }
}

/// `consents` are this tick's replies: yes or no to each question.
pub(super) fn settle(world: &mut World, consents: BTreeMap<Question, bool>) {
    let Some(mut asks) =
        world.get_resource_mut::<Asks>().map(|mut asks| std::mem::take(&mut asks.0))
    else {
        return;
    };
    asks.retain(|id, ask| {
        let result = match (ask.outcome(world, *id), consents.get(&ask.question)) {
            (Some(result), _) => result,
            (None, None) => return true,
            (None, Some(false)) => Err(Refusal::Declined),
            (None, Some(true)) => {
                let entity = world.resource::<NetIds>().entity(*id).ok_or(Refusal::Gone);
                entity.map(|entity| hand_over(world, entity, Some(ask.asker.sender.player)))
            }
        };
        requests::answer(world, ask.asker, result);
        false
    });
    world.resource_mut::<Asks>().0 = asks;
}

pub(super) fn next_due(world: &World) -> Option<Duration> {
    let due = |(id, ask): (&NetId, &Ask)| {
        ask.outcome(world, *id).map_or(ask.deadline, |_| Duration::ZERO)
    };
    world.get_resource::<Asks>()?.0.iter().map(due).min()
}
