//! How many entities clients have made and how many bytes they have written, kept as it changes.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_platform::collections::HashMap;
use smallvec::SmallVec;

use super::Vetted;
use crate::{
    protocol::{PlayerId, Refusal, registry::Kind},
    room::{RoomInfo, Stage, hooks, interest::Delivery, stage},
};

/// Caps on the entities of one kind that clients make, for `app.quota`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    /// Entities count together if their type and this name are the same. Refusals quote it.
    pub name: String,
    /// The most in the room.
    pub entities: u32,
    /// The most that one player has made, whoever owns them now.
    pub entities_each: u32,
}

/// A kind of entity, in the whole room or from one player.
type Tally = (Kind, String, Option<PlayerId>);

#[derive(Resource, Default)]
struct Ledger {
    bytes: usize,
    counts: HashMap<Tally, u32>,
}

/// One entity's part in the [`Ledger`].
#[derive(Component, Default)]
#[component(on_remove = close_account)]
struct Account {
    sizes: SmallVec<[(Kind, usize); 2]>,
    tallies: Vec<Tally>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Ledger>();
    stage::open_with(app, Stage::Send, follow_the_server);
}

fn close_account(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(account) =
        world.get_mut::<Account>(entity).map(|mut account| std::mem::take(&mut *account))
    else {
        return;
    };
    let mut ledger = world.resource_mut::<Ledger>();
    ledger.bytes -= account.sizes.iter().map(|(_, size)| size).sum::<usize>();
    for tally in account.tallies {
        ledger
            .counts
            .entry(tally)
            .and_replace_entry_with(|_, count| (count > 1).then(|| count - 1));
    }
}

/// Counts a new entity, which `first` makes what it is. A shared one has no maker.
pub(super) fn count_in(
    world: &mut World,
    entity: Entity,
    first: &Vetted,
    maker: Option<Entity>,
) -> Result<(), Refusal> {
    let Quota { name, entities, entities_each } = hooks::quota(world, first.kind, &first.bytes)
        .unwrap_or_else(|| {
            let blueprint = &world.resource::<RoomInfo>().blueprint;
            blueprint
                .settings
                .quota(&blueprint.registry.types[usize::from(first.kind.0)].checked.schema.name)
        });
    let maker = maker.and_then(|player| world.get::<PlayerId>(player)).cloned();
    let tallies: Vec<_> = [None]
        .into_iter()
        .chain(maker.map(Some))
        .map(|maker| (first.kind, name.clone(), maker))
        .collect();

    let mut ledger = world.resource_mut::<Ledger>();
    let is_full = |index: usize, most| {
        tallies.get(index).is_some_and(|tally| *ledger.counts.get(tally).unwrap_or(&0) >= most)
    };
    if is_full(1, entities_each) {
        return Err(Refusal::OwnEntities(name));
    }
    if is_full(0, entities) {
        return Err(Refusal::RoomEntities(name));
    }
    tallies.iter().for_each(|tally| *ledger.counts.entry(tally.clone()).or_default() += 1);
    world.entity_mut(entity).insert(Account { tallies, ..Account::default() });
    Ok(())
}

/// Books the values in place of the entity's old ones, unless that grows the total past its cap.
pub(super) fn charge(world: &mut World, entity: Entity, values: &[Vetted]) -> Result<(), Refusal> {
    if values.is_empty() {
        return Ok(());
    }
    let is_replaced = |kind: &Kind| values.iter().any(|value| value.kind == *kind);
    let booked = world.get::<Account>(entity).into_iter().flat_map(|account| &account.sizes);
    let old: usize = booked.filter(|(kind, _)| is_replaced(kind)).map(|(_, size)| size).sum();
    let new: usize = values.iter().map(|value| value.bytes.len()).sum();

    let most = world.resource::<RoomInfo>().settings().client_state_bytes;
    let mut ledger = world.resource_mut::<Ledger>();
    if new > old && ledger.bytes + new - old > most {
        return Err(Refusal::StateFull);
    }
    ledger.bytes = ledger.bytes + new - old;
    let mut entity = world.entity_mut(entity);
    let mut account = entity.entry::<Account>().or_default().into_mut();
    account.sizes.retain(|(kind, _)| !is_replaced(kind));
    account.sizes.extend(values.iter().map(|value| (value.kind, value.bytes.len())));
    Ok(())
}

/// What the server shrinks or removes is free again. What it grows is its own affair.
fn follow_the_server(
    mut ledger: ResMut<Ledger>,
    mut accounts: Query<&mut Account>,
    delivery: Res<Delivery>,
    info: Res<RoomInfo>,
) {
    if ledger.bytes == 0 || !delivery.is_current(info.tick) {
        return;
    }
    for (entity, size_now) in delivery.sizes() {
        let Ok(mut account) = accounts.get_mut(entity) else { continue };
        for (kind, size) in &mut account.sizes {
            let freed = size_now(*kind).map_or(0, |now| size.saturating_sub(now));
            (*size, ledger.bytes) = (*size - freed, ledger.bytes - freed);
        }
    }
}
