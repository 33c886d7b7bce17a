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
    reserved: u32,
}

/// How many links the room has given to NPCs.
#[derive(Resource, Default, Serialize, Deserialize)]
struct Made(u64);

/// On an NPC's player: its script, which starts again when the room wakes.
#[derive(Component, Clone, Serialize, Deserialize)]
struct PlayedBy(String);

impl Plugin for Npcs {
    fn build(&self, app: &mut App) {
        app.init_resource::<NpcsPlugin>()
            .init_resource::<Made>()
            .unsaved::<NpcsPlugin>()
            .save::<Made>()
            .save::<PlayedBy>()
            .add_observer(|_: On<Woke>, mut commands: Commands| commands.queue(start_again))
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

/// A client and a mind for the script, and the number of their link.
fn prepare(world: &mut World, script: &str) -> Result<(Client, SyncCell<Mind>, u64), String> {
    let (registry, cast) = local::cast(world);
    let game: &Game = cast.downcast_ref().expect("a room is made from a game");
    let made = game.script(Some(script)).map_err(|problem| format!("`{script}` {problem}"))?;
    let mut client = Client::new(Join::with_registry(game.name.clone(), registry.clone()));
    let room = world.resource::<RoomInfo>().name().into();
    client.handle_admission(
        Duration::ZERO,
        Ok(Admission { room: Some(room), ..Admission::default() }),
    );
    let mind = SyncCell::new(Mind::new(made, world.resource_mut::<RoomRng>().random()));
    let mut count = world.get_resource_mut::<Made>().ok_or("NPCs need `app.add_plugins(Npcs)`")?;
    count.0 += 1;
    Ok((client, mind, count.0))
}

pub(super) fn spawn(
    world: &mut World,
    script: &str,
    name: Option<&str>,
) -> Result<Entity, Refusal> {
    let (client, mind, nth) = prepare(world, script).unwrap_or_else(|mistake| panic!("{mistake}"));
    let (seat, link, player) = local::seat(
        world,
        nth,
        name.map_or(format!("Bot {nth}"), |name| clean_text(name, limits::NAME_CHARS)),
    )?;
    world.entity_mut(player).insert(PlayedBy(script.into()));
    world.resource_mut::<NpcsPlugin>().all.insert(link, Npc { seat, player, client, mind });
    Ok(player)
}

fn start_again(world: &mut World) {
    let mut npcs = world.query::<(Entity, &Player, &PlayedBy)>();
    let mut npcs: Vec<_> = npcs
        .iter(world)
        .map(|(player, seated, script)| (seated.seat(), player, script.0.clone()))
        .collect();
    npcs.sort_unstable();
    for (seat, player, script) in npcs {
        match prepare(world, &script) {
            Ok((client, mind, nth)) => {
                let link = local::resume(world, nth, seat);
                world
                    .resource_mut::<NpcsPlugin>()
                    .all
                    .insert(link, Npc { seat, player, client, mind });
            }
            Err(gone) => world.commands().kick(player, gone),
        }
    }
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
        mind.get().play(client, now, &mut tally);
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
