//! Seats across a restore.

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    LeaveReason, RoomInfo,
    mail::{Outbox, Profile, Report, Sitting},
    post::{Postbox, StoredPost},
    save::{
        characters,
        table::{self, Keeping},
    },
    seats::{self, Class, Dropped, Seated, Seats, announce},
};
use crate::protocol::{Player, PlayerId, Refusal, SeatId, stored::StoredComponent};

#[derive(Serialize, Deserialize)]
struct StoredSeat {
    id: SeatId,
    class: Class,
    player: PlayerId,
    name: String,
    stay: u64,
    post: StoredPost,
}

/// It is loose, so that a request that changes nothing else writes nothing.
pub(super) fn declare(app: &mut App) {
    let store = |&Seated(id): &Seated, entity: EntityRef, world: &World| {
        let (seat, player) = world
            .resource::<Seats>()
            .get(id)
            .zip(entity.get::<PlayerId>())
            .ok_or("a player has lost their `PlayerId`")?;
        let post = seat.post.store(world.resource());
        Ok(Some(StoredSeat {
            id,
            class: seat.class,
            player: player.clone(),
            name: seat.name.clone(),
            stay: seat.stay,
            post,
        }))
    };
    let load = |StoredSeat { id, class, player, name, stay, post }, entity: &mut EntityWorldMut| {
        let post = Postbox::restore(post, entity.resource());
        let sitter = entity.id();
        entity.world_scope(|world| {
            seats::install(world, sitter, class, Sitting::new(id, player, name, stay), post)
        });
        Ok(())
    };
    table::add::<Seated>(app, Keeping::Loose, || StoredComponent::mapped(store, load));
}

/// Starts to hold each restored seat for its player, and tells the host who they are.
pub(super) fn reopen(world: &mut World) {
    let info = world.resource::<RoomInfo>();
    let (blueprint, until) = (info.blueprint.clone(), info.now + info.settings().seat_kept_for());
    for id in world.resource::<Seats>().taken().map(|seat| seat.id).collect::<Vec<_>>() {
        let Some(seat) = world.resource::<Seats>().get(id) else { continue };
        // The settings may have changed, and with them what each number means.
        let class = world.get(seat.player).map(|player| Class::of(id, player, &blueprint.settings));
        if Some(seat.class) != class || characters::is_missing(world, seat) {
            seats::leave(world, id, LeaveReason::TimedOut, Refusal::SeatGone);
            continue;
        }
        let player = seat.player;
        world
            .resource_mut::<Seats>()
            .get_mut(id)
            .into_iter()
            .for_each(|seat| seat.kept_until = Some(until));
        if world
            .get_mut::<Player>(player)
            .is_some_and(|mut player| std::mem::take(&mut player.connected))
        {
            announce(world, Dropped { player });
        }
    }
    let people = world.resource::<Seats>().taken().filter(|seat| seat.class != Class::Npc);
    let sittings = people
        .filter_map(|seat| {
            Some(Sitting {
                seat: seat.id,
                player: world.get::<PlayerId>(seat.player)?.clone(),
                name: seat.name.clone(),
                stay: seat.stay,
                profile: Profile {
                    claims: world.get(seat.player).cloned(),
                    team: world.get(seat.player).copied(),
                    party: world.get(seat.player).copied(),
                    role: None,
                },
            })
        })
        .collect();
    world.resource_mut::<Outbox>().reports.push(Report::Awake(sittings));
}
