//! Runs NPCs' clients and scripts at the end of each tick.

use std::collections::BTreeMap;

use bevy_platform::cell::SyncCell;

use super::fill::{self, FillBot};
use crate::{
    bots::{Mind, Tally},
    prelude::*,
    protocol::{LinkId, clean_text, join::Admission, limits},
    room::local,
};

/// Lets a room have NPCs. In event mode their scripts run only in the ticks that the room runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Npcs;

struct Npc {
    seat: SeatId,
    player: Entity,
    client: Client,
    mind: SyncCell<Mind>,
}

#[derive(Resource, Default)]
struct NpcsPlugin {
    all: BTreeMap<LinkId, Npc>,
    made: u64,
    reserved: u32,
}

impl Plugin for Npcs {
    fn build(&self, app: &mut App) {
        app.init_resource::<NpcsPlugin>()
            .add_systems(Tick, play.in_set(Stage::Send))
            .add_plugins(fill::plugin);
    }
}

/// Adds NPCs to Bevy's `Commands`.
pub trait NpcCommands {
    /// Seats an NPC that one of the game's scripts plays, unless the room is full. `Joined` follows as for
    /// any player; `kick` removes it.
    ///
    /// # Panics
    ///
    /// When applied, if the game has no such script or the room lacks [`Npcs`].
    fn spawn_npc(&mut self, script: impl Into<String>, name: impl Into<String>);
}

impl NpcCommands for Commands<'_, '_> {
    fn spawn_npc(&mut self, script: impl Into<String>, name: impl Into<String>) {
        let (script, name) = (script.into(), name.into());
        self.queue(move |world: &mut World| {
            spawn(world, &script, Some(&name))
                .map(drop)
                .map_err(|why| BevyError::from(format!("no seat for the NPC {name:?}: {why}")))
        });
    }
}

pub(super) fn spawn(
    world: &mut World,
    script: &str,
    name: Option<&str>,
) -> Result<Entity, Refusal> {
    let (registry, cast) = local::cast(world);
    let game: &Game = cast.downcast_ref().expect("a room is made from a game");
    let made = game.script(Some(script)).unwrap_or_else(|problem| panic!("`{script}` {problem}"));
    let mut client = Client::new(Join::with_registry(game.name.clone(), registry.clone()));
    client.handle_admission(
        Duration::ZERO,
        Ok(Admission {
            room: world.resource::<RoomInfo>().name().into(),
            identity: String::new(),
            resume: String::new(),
        }),
    );
    let mind = SyncCell::new(Mind::new(made, world.resource_mut::<RoomRng>().random()));
    let mut npcs =
        world.get_resource_mut::<NpcsPlugin>().expect("NPCs need `app.add_plugins(Npcs)`");
    npcs.made += 1;
    let nth = npcs.made;
    let (seat, link, player) = local::seat(
        world,
        nth,
        name.map_or(format!("Bot {nth}"), |name| clean_text(name, limits::NAME_CHARS)),
    )?;
    world.resource_mut::<NpcsPlugin>().all.insert(link, Npc { seat, player, client, mind });
    Ok(player)
}

fn play(world: &mut World) {
    let (mut all, now) = (
        std::mem::take(&mut world.resource_mut::<NpcsPlugin>().all),
        world.resource::<Time>().elapsed(),
    );
    for (link, item) in local::take_items(world) {
        all.entry(link).and_modify(|npc| npc.client.handle_item(now, item));
    }
    all.retain(|_, npc| world.get::<Player>(npc.player).is_some());
    // What scripts count is for a swarm's report, and NPCs have none.
    let mut tally = Tally::new();
    for (link, Npc { seat, client, mind, .. }) in &mut all {
        client.pin_clock();
        client.handle_heartbeat(now);
        if client.advance(now) {
            mind.get().events.extend(std::iter::from_fn(|| client.poll_event()));
            mind.get().step(client, &mut tally);
        }
        local::post(world, *seat, *link, client.poll_items());
    }
    let reserved =
        all.values().filter(|npc| world.get::<FillBot>(npc.player).is_none()).count() as u32;
    let mut npcs = world.resource_mut::<NpcsPlugin>();
    npcs.all = all;
    if std::mem::replace(&mut npcs.reserved, reserved) != reserved {
        local::reserve(world, reserved);
    }
}
