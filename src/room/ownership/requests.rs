//! Judges claims, releases and gifts.

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use bytes::Bytes;

use super::{Claimable, Held, Transfer, asks, find_known, hand_over, owner_of, reach};
use crate::{
    protocol::{NetId, Player, Refusal, message::Handover},
    room::{
        BodyOf, RoomInfo, TransferRequest, hooks,
        post::{self, Asker},
        seats::Seats,
    },
};

/// Every seat's first request goes before any seat's second, and the seats' order is drawn anew for
/// each tick. So neither a low seat nor a short link nor sending many is worth anything.
pub(super) fn answer_all(world: &mut World, mut requests: Vec<(Asker, NetId, Handover)>) {
    if requests.len() > 1 {
        let (info, mut turns) = (world.resource::<RoomInfo>(), HashMap::new());
        requests.sort_by_cached_key(|(asker, ..)| {
            let seat = asker.sender.seat;
            let (turn, place) =
                turns.entry(seat).or_insert_with(|| (0, info.scramble("turn", seat.0.into())));
            *turn += 1;
            (*turn, *place)
        });
    }
    for (asker, id, handover) in requests {
        if let Some(result) = judge(world, asker, id, handover).transpose() {
            answer(world, asker, result);
        }
    }
}

pub(super) fn answer(world: &mut World, asker: Asker, result: Result<(), Refusal>) {
    post::answer(world, asker, result.map(|()| (Bytes::new(), Vec::new())));
}

/// None means that the owner is being asked.
fn judge(
    world: &mut World,
    asker: Asker,
    id: NetId,
    handover: Handover,
) -> Result<Option<()>, Refusal> {
    let (seats, player) = (world.resource::<Seats>(), asker.sender.player);
    if !seats.is_linked(asker.sender) {
        return Err(Refusal::LinkDropped);
    }
    let entity = find_known(world, asker.sender, id)?;
    let target = world.entity(entity);
    let from = owner_of(target);
    let to = match handover {
        Handover::Claim => Some(player),
        _ if from != Some(player) => return Err(Refusal::NotOwner),
        Handover::Release => None,
        Handover::Give(seat) => {
            Some(seats.get(seat).filter(|seat| seat.is_playing()).ok_or(Refusal::Gone)?.player)
        }
    };
    if from == to {
        return Ok(Some(()));
    }
    if target.contains::<Held>() {
        return Err(Refusal::Held);
    }
    if target.contains::<BodyOf>() || target.contains::<Player>() {
        return Err(Refusal::NotAllowed);
    }

    match (target.get().copied().unwrap_or_default(), from) {
        (Transfer::Never, _) => return Err(Refusal::NotAllowed),
        (Transfer::Judged, _) => {
            hooks::judge_transfer(world, TransferRequest { player, entity, from, to })?;
            // The judge may have done anything.
            if [entity, player]
                .into_iter()
                .chain(to)
                .any(|entity| world.get_entity(entity).is_err())
            {
                return Err(Refusal::Gone);
            }
        }
        _ if handover != Handover::Claim => {}
        (Transfer::Free, _) | (Transfer::Ask, None) => {}
        (Transfer::IfClaimable, None) if target.contains::<Claimable>() => {}
        (Transfer::IfClaimable, _) => return Err(Refusal::NotAllowed),
        (Transfer::Ask, Some(owner)) => return asks::begin(world, asker, id, owner).map(|()| None),
        (Transfer::Closer { by }, owner) => {
            let asker = reach(world, player, entity).ok_or(Refusal::NotAllowed)?;
            if !owner
                .and_then(|owner| reach(world, owner, entity))
                .is_none_or(|owner| owner - asker > by)
            {
                return Err(Refusal::Declined);
            }
        }
    }
    hand_over(world, entity, to);
    Ok(Some(()))
}
