//! Tries a build against everything that a store holds.

use std::{collections::HashMap, error::Error, time::Duration};

use crate::{
    Game,
    host::clock,
    room::{
        Room, RoomPlan,
        mail::{Ending, Report},
        save::load::check_character,
    },
    store::{Database, Done, Opened, Order},
};

#[derive(Default)]
pub(crate) struct StoreReport {
    pub rooms: usize,
    pub characters: usize,
    pub faults: Vec<String>,
}

/// Wakes each room for one tick, and reads each character. With `is_whole`, one of any other game is a fault.
pub(crate) fn check_store(
    store: &mut Database,
    games: &[&Game],
    is_whole: bool,
) -> Result<StoreReport, Box<dyn Error>> {
    let (mut report, mut builds, mut strays) =
        (StoreReport::default(), HashMap::new(), std::collections::BTreeSet::new());
    for game in games {
        let blueprint = game.blueprint()?;
        let mut empty = Room::new(
            RoomPlan::new(blueprint.clone(), "check".into(), blueprint.options(None)?),
            clock,
        );
        empty.tick(Duration::ZERO, &mut Vec::new());
        builds.insert(game.name.clone(), (blueprint, empty));
    }
    for key in store.each_room()? {
        let Some((blueprint, _)) = builds.get(&key.game) else {
            strays.insert(key.game);
            continue;
        };
        let Some(Done::Opened(opened)) = store
            .carry_out(&[Order::Open {
                key: key.clone(),
                making: None,
                is_persistent: false,
                now: clock(),
            }])
            .pop()
            .transpose()?
        else {
            continue;
        };
        let Opened { epoch, options, stored, warning, .. } = *opened;
        let woken = stored.and_then(|stored| {
            let plan = blueprint.plan_stored(key.name.clone(), &options, epoch, stored)?;
            Room::new(plan, clock).tick(clock(), &mut Vec::new()).reports.into_iter().try_for_each(
                |report| match report {
                    Report::Ended(Ending::Unloadable(cause)) => Err(cause),
                    Report::Ended(Ending::Failed(why)) => Err(why.to_string()),
                    _ => Ok(()),
                },
            )
        });
        report.rooms += 1;
        report
            .faults
            .extend(woken.err().into_iter().chain(warning).map(|cause| format!("{key}: {cause}")));
    }
    store.each_character(|game, player, sheet| {
        let Some(world) = builds.get_mut(game).and_then(|(_, empty)| empty.world_mut()) else {
            strays.insert(game.into());
            return;
        };
        report.characters += 1;
        report.faults.extend(
            sheet
                .and_then(|sheet| check_character(world, &sheet))
                .err()
                .map(|cause| format!("{game}, the character of {player}: {cause}")),
        );
    })?;
    report.faults.extend(strays.iter().filter(|_| is_whole).map(|game| {
        format!(
            "{game}: the store has this game, and this program does not; its data stays untouched"
        )
    }));
    Ok(report)
}
