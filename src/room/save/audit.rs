//! Saves a running room, restores it beside itself, and says what did not come back as it was.

use std::collections::{BTreeSet, HashMap};

use bevy_ecs::{change_detection::Tick, observer::ObservedBy, prelude::*};
use bytes::Bytes;

use super::{
    Unsaved, capture, key_of,
    load::{self, Value},
    table,
};
use crate::{
    protocol::save::Stored,
    room::{Room, RoomInfo, RoomPlan},
};

/// The change tick at which `Startup` was over.
#[derive(Resource)]
pub(in crate::room) struct Started(pub Tick);

/// These come back in another form by design.
const REMADE: [&str; 3] =
    ["heronry::Seated", "heronry::RapierColliderHandle", "heronry::RapierRigidBodyHandle"];

fn save(world: &World) -> Result<Bytes, String> {
    let types = table::of(world);
    let (rows, columns) = capture::rows(world, &types)?;
    Ok(rows.finish(
        Some(&capture::head(world, capture::all_timers(world))),
        &types.describe_all(&columns),
    ))
}

/// One line for each type at fault.
pub(crate) fn differences(
    world: &World,
    options: serde_json::Value,
) -> Result<BTreeSet<String>, String> {
    let (info, saved) = (world.resource::<RoomInfo>(), save(world)?);
    let twin = || {
        let stored = Stored { history: vec![saved.clone()], ..Stored::default() };
        Room::built(
            RoomPlan {
                stored,
                epoch: info.epoch + 1,
                booking: info.booking().cloned(),
                is_public: info.is_public,
                ..RoomPlan::new(info.blueprint.clone(), info.name.clone(), options.clone())
            },
            info.now,
        )
    };
    let (mut plain, mut control, mut aged) = (twin()?, twin()?, twin()?);
    let restored = save(plain.world_mut().ok_or("it has ended")?)?;
    let mut found: BTreeSet<_> = differing(world, &saved, &restored)?
        .map(|name| {
            format!("`{name}` comes back different from a save; it must read back what it writes")
        })
        .collect();

    aged.world_mut().into_iter().for_each(age);
    let [Some(plain), Some(control), Some(aged)] =
        [&mut plain, &mut control, &mut aged].map(|room| {
            room.tick(info.now, &mut Vec::new());
            room.world_mut()
        })
    else {
        return Err("the restored room ends in its first tick".into());
    };
    found.extend(unsaved_state(world, plain));
    let [plain, control, aged] = [save(plain)?, save(control)?, save(aged)?];
    // Some games never run a tick the same way twice.
    let is_repeatable = differing(world, &plain, &control)?.next().is_none();
    let twice = differing(world, &plain, &aged)?.chain(differing(world, &aged, &plain)?);
    found.extend(twice.filter(|_| is_repeatable).map(|name| format!("`{name}` changes at each wake, because restored components are `Added`; do that in an observer of `Add`")));
    Ok(found)
}

/// The game's types of which `first` has a value that `second` has not.
fn differing(
    world: &World,
    first: &Bytes,
    second: &Bytes,
) -> Result<impl Iterator<Item = String> + use<>, String> {
    let entities = |save: &Bytes| {
        load::image(world, std::slice::from_ref(save))
            .map(|image| image.map(|image| image.entities).unwrap_or_default())
    };
    let (types, first, second) = (table::of(world), entities(first)?, entities(second)?);
    // A `HashMap` is written in any order.
    let unordered = |value: &Option<Value>| {
        value.clone().map(|mut bytes| {
            bytes.sort_unstable();
            bytes
        })
    };
    let mut names = BTreeSet::new();
    for (key, (number, value)) in
        first.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value)))
    {
        let other =
            second.get(key).and_then(|values| values.iter().find(|(other, _)| other == number));
        if unordered(value) != other.and_then(|(_, value)| unordered(value)) {
            names.insert(types.columns[usize::from(*number)].stored.form.name.clone());
        }
    }
    // A whole entity shows under its game's types, and the room's own would only repeat that.
    let has_games = names.iter().any(|name| !name.starts_with("heronry::"));
    Ok(names.into_iter().filter(move |name| {
        !(REMADE.contains(&&**name) || (has_games && name.starts_with("heronry::")))
    }))
}

/// Makes the game's saved components look as if they had always been there.
fn age(world: &mut World) {
    let (types, ancient) =
        (table::of(world), Tick::new(world.change_tick().get().wrapping_sub(Tick::MAX.get())));
    let entities: Vec<_> = world.iter_entities().map(|entity| entity.id()).collect();
    for column in
        types.columns.iter().filter(|column| !column.stored.form.name.starts_with("heronry::"))
    {
        for entity in &entities {
            if let Ok(mut value) = world.entity_mut(*entity).get_mut_by_id(column.component) {
                value.set_last_added(ancient);
                value.set_changed();
            }
        }
    }
}

/// The types that are not saved, and that the restored room lacks or has only as they began.
fn unsaved_state<'a>(world: &'a World, twin: &'a World) -> impl Iterator<Item = String> + 'a {
    let (types, started, now) =
        (table::of(world), world.resource::<Started>().0, world.read_change_tick());
    let twins: HashMap<_, _> = twin
        .iter_entities()
        .filter_map(|entity| Some((key_of(twin, entity.id())?, entity)))
        .collect();
    let is_rooms = |path: &str| {
        ["heronry::room", "heronry::protocol", "heronry::sim"]
            .iter()
            .any(|own| path.starts_with(own))
            || path.ends_with("ControllerOutput")
    };
    let unsaved: Vec<_> = world
        .components()
        .iter_registered()
        .filter(|info| {
            !is_rooms(&info.name())
                && !types.unsaved.contains(&info.id())
                && types.columns.iter().all(|column| column.component != info.id())
        })
        .collect();
    unsaved.into_iter().filter_map(move |info| {
        // Bevy and rapier keep their own values up to date, so of theirs only an absence counts.
        let is_games = !info.name().starts_with("bevy_");
        let is_lost = |entity: EntityRef| {
            let Some(ticks) = entity.get_change_ticks_by_id(info.id()) else { return false };
            match key_of(world, entity.id()) {
                Some(key) => (is_games && ticks.changed != ticks.added) || twins.get(&key).zip(info.type_id()).is_some_and(|(twin, id)| !twin.contains_type_id(id)),
                None => is_games && !entity.contains::<Unsaved>() && ticks.is_changed(started, now),
            }
        };
        let name = world.iter_entities().any(is_lost).then(|| info.name().shortname().to_string())?;
        Some(match info.relationship_accessor() {
            _ if info.type_id() == Some(std::any::TypeId::of::<ObservedBy>()) => "an entity's own observers are lost when the room is restored; attach them from an observer of `Add`".into(),
            Some(_) => format!("`{name}` is lost when the room is restored; give its relationship to `app.save_relationship`"),
            None => format!("`{name}` is lost when the room is restored; add `app.save::<{name}>()`, or if that is meant `app.unsaved::<{name}>()`, or `Unsaved` on an entity that is made again"),
        })
    })
}
