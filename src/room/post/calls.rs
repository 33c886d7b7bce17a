//! Questions that the room puts to a client, and the calls among them that await a reply.

use std::{collections::BTreeMap, time::Duration};

use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{
    check_value,
    postbox::{self, Letter},
    report_unsent,
};
use crate::{
    protocol::{
        Call, Refusal, Replied, clean_text, codec, limits,
        message::ToClient,
        post::{Topic, lane},
        schema::Usage,
        shape::References,
    },
    room::{
        Blueprint, RoomInfo,
        receive::Inbox,
        seats::{Seated, Seats, Sender, announce},
    },
};

/// Names one question. It lapses with the link that it was put on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::room) struct Question {
    pub to: Sender,
    pub number: u64,
}

struct Open {
    topic: Topic,
    call: Bytes,
    deadline: Duration,
}

#[derive(Resource, Default)]
struct OpenCalls(BTreeMap<Question, Open>);

/// None if the player has no link.
pub(in crate::room) fn ask(
    world: &mut World,
    player: Entity,
    references: References,
    message: impl FnOnce(u64) -> ToClient,
) -> Option<Question> {
    let &Seated(id) = world.get(player)?;
    let seats = world.resource_mut::<Seats>().into_inner();
    let seat = seats.get_mut(id)?;
    let to = Sender { seat: id, link: seat.connection.as_ref()?.link, player };
    seat.post.asked += 1;
    let number = seat.post.asked;
    postbox::put(seats, id, Letter::new(message(number), references, true, None).into(), false);
    Some(Question { to, number })
}

pub(in crate::room) fn call<C: Call>(world: &mut World, player: Entity, call: C) {
    let info = world.resource::<RoomInfo>();
    let (registry, deadline) = (info.blueprint.registry.clone(), info.now + limits::ANSWER_TIMEOUT);
    let encoded = registry.topic_of::<C>().and_then(|(topic, declared)| {
        declared.allows(Usage::CallToClient)?;
        let bytes = Bytes::from(codec::try_encode(&call)?);
        Ok((topic, declared.checked.inspect(&bytes, limits::VALUE_BYTES)?, bytes))
    });
    let opened = encoded.inspect_err(|refusal| report_unsent::<C>(world, refusal)).and_then(
        |(topic, references, bytes)| {
            let message = |number| ToClient::Call { number, topic, bytes: bytes.clone() };
            let question = ask(world, player, references, message).ok_or(Refusal::LinkDropped)?;
            world
                .get_resource_or_init::<OpenCalls>()
                .0
                .insert(question, Open { topic, call: bytes, deadline });
            Ok(())
        },
    );
    if let Err(refusal) = opened {
        announce(world, Replied { player, call, result: Err(refusal) });
    }
}

/// A reply to no open call may be an owner's word on an ask, which the next stage reads.
pub(in crate::room) fn take_reply(
    world: &mut World,
    blueprint: &Blueprint,
    question: Question,
    reply: Result<Bytes, String>,
) {
    let Some(open) =
        world.get_resource_mut::<OpenCalls>().and_then(|mut calls| calls.0.remove(&question))
    else {
        world.resource_mut::<Inbox>().consents.entry(question).or_insert(reply.is_ok());
        return;
    };
    let reply = reply.map_err(|reason| clean_text(&reason, limits::REASON_CHARS).into()).and_then(
        |bytes| {
            let most = blueprint.caps[lane(Some(open.topic))].bytes;
            let checked = blueprint.registry.topic(open.topic)?.reply.as_ref();
            checked
                .map_or(Ok(()), |checked| check_value(world, question.to, checked, &bytes, most))
                .map(|()| bytes)
        },
    );
    finish(world, blueprint, question, &open, reply.as_deref().map_err(Clone::clone));
}

fn finish(
    world: &mut World,
    blueprint: &Blueprint,
    question: Question,
    open: &Open,
    reply: Result<&[u8], Refusal>,
) {
    if let Ok(declared) = blueprint.registry.topic(open.topic) {
        (declared.announce)(world, question.to.player, &open.call, reply);
        world.flush();
    }
}

/// When each open call fails, and how.
fn failures(world: &World) -> impl Iterator<Item = (Duration, Question, Refusal)> {
    world.get_resource::<OpenCalls>().into_iter().flat_map(|calls| &calls.0).map(
        |(question, open)| match world.resource::<Seats>().is_linked(question.to) {
            true => (open.deadline, *question, Refusal::Timeout),
            false => (Duration::ZERO, *question, Refusal::LinkDropped),
        },
    )
}

pub(in crate::room) fn fail_overdue(world: &mut World, blueprint: &Blueprint, now: Duration) {
    for (_, question, refusal) in
        failures(world).filter(|(due, ..)| *due <= now).collect::<Vec<_>>()
    {
        if let Some(open) = world.resource_mut::<OpenCalls>().0.remove(&question) {
            finish(world, blueprint, question, &open, Err(refusal));
        }
    }
}

/// The room is ending, so no reply can come.
pub(in crate::room) fn fail_all(world: &mut World, why: &Refusal) {
    let blueprint = world.resource::<RoomInfo>().blueprint.clone();
    for (question, open) in world.remove_resource::<OpenCalls>().unwrap_or_default().0 {
        finish(world, &blueprint, question, &open, Err(why.clone()));
    }
}

pub(in crate::room) fn next_due(world: &World) -> Option<Duration> {
    failures(world).map(|(due, ..)| due).min()
}
