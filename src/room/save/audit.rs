//! Saves a running room, restores it beside itself, and says what did not come back.

use std::collections::{BTreeSet, HashMap};

use bevy_ecs::{change_detection::Tick, prelude::*};

use super::{Unsaved, capture, key_of, load, table};
use crate::{
    protocol::save::Stored,
    room::{RoomInfo, RoomPlan, runner},
};

/// The change tick at which `Startup` was over.
#[derive(Resource)]
pub(in crate::room) struct Started(pub Tick);

/// These come back in another form by design.
const REMADE: [&str; 3] =
    ["heronry::Seated", "heronry::RapierColliderHandle", "heronry::RapierRigidBodyHandle"];

/// A `HashMap` is written in any order.
fn unordered(mut value: load::Value) -> load::Value {
    value.sort_unstable();
    value
}

/// One line for each type at fault.
pub(crate) fn differences(
    world: &World,
    options: serde_json::Value,
) -> Result<BTreeSet<String>, String> {
    let (info, types) = (world.resource::<RoomInfo>(), table::of(world));
    let save = |world: &World| {
        let (rows, columns) = capture::rows(world, &types)?;
        Ok::<_, String>(rows.finish(
            Some(&capture::head(world, capture::all_timers(world))),
            &types.describe(columns),
        ))
    };
    let history = vec![save(world)?];
    let stored = Stored { history: history.clone(), ..Stored::default() };
    let plan = RoomPlan {
        stored,
        epoch: info.epoch + 1,
        ..RoomPlan::new(info.blueprint.clone(), info.name.clone(), options)
    };
    let twin = runner::build(plan, info.now).map_err(|ending| ending.refusal().to_string())?.world;

    let (before, after) = (load::image(world, &history)?, load::image(world, &[save(&twin)?])?);
    let mut found = BTreeSet::new();
    for (before, after) in before.iter().zip(&after) {
        for (key, values) in &before.entities {
            let again = |number: u16| {
                after.entities.get(key)?.iter().find(|(other, _)| *other == number)?.1.clone()
            };
            let differing = values.iter().filter(|(number, value)| {
                value.clone().map(unordered) != again(*number).map(unordered)
            });
            let names = differing
                .map(|(number, _)| &*types.columns[usize::from(*number)].stored.form.name)
                .filter(|name| !REMADE.contains(name));
            found.extend(names.map(|name| {
                format!(
                    "`{name}` comes back different from a save; it must read back what it writes"
                )
            }));
        }
    }
    found.extend(unsaved_state(world, &twin).map(|name| format!("`{name}` is lost when the room is restored; add `app.save::<{name}>()`, or `app.unsaved::<{name}>()` if that is meant")));
    Ok(found)
}

/// The game's types that are not saved, and that the restored room lacks or has only as they began.
fn unsaved_state<'a>(world: &'a World, twin: &'a World) -> impl Iterator<Item = String> + 'a {
    let (types, started, now) =
        (table::of(world), world.resource::<Started>().0, world.read_change_tick());
    let twins: HashMap<_, _> = twin
        .iter_entities()
        .filter_map(|entity| Some((key_of(twin, entity.id())?, entity)))
        .collect();
    let is_ours = |path: &str| {
        ["bevy_", "heronry::room", "heronry::protocol", "heronry::sim"]
            .iter()
            .any(|ours| path.starts_with(ours))
    };
    let games: Vec<_> = world
        .components()
        .iter_registered()
        .filter(|info| {
            !is_ours(&info.name())
                && !types.unsaved.contains(&info.id())
                && types.columns.iter().all(|column| column.component != info.id())
        })
        .collect();
    games.into_iter().filter_map(move |info| {
        let is_lost = |entity: EntityRef| {
            let Some(ticks) = entity.get_change_ticks_by_id(info.id()) else { return false };
            match key_of(world, entity.id()).and_then(|key| twins.get(&key)) {
                Some(twin) => {
                    ticks.changed != ticks.added
                        || !info.type_id().is_some_and(|id| twin.contains_type_id(id))
                }
                None => !entity.contains::<Unsaved>() && ticks.is_changed(started, now),
            }
        };
        world.iter_entities().any(is_lost).then(|| info.name().shortname().to_string())
    })
}
