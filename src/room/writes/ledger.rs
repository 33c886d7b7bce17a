//! How many entities clients have made and how many bytes they have written, kept as it changes.

use std::hash::BuildHasher;

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_platform::{collections::HashMap, hash::FixedState};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Vetted;
use crate::{
    protocol::{NetId, PlayerId, Refusal, registry::Kind, stored::StoredComponent},
    room::{
        Capacity, RoomInfo, Stage, hooks,
        interest::Delivery,
        save::table::{self, Keeping},
        stage,
    },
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

/// A hash of the [`PlayerId`] that last wrote a value.
type Payer = u64;

#[derive(Clone, Copy)]
struct Booking {
    kind: Kind,
    size: usize,
    payer: Option<Payer>,
}

impl Ledger {
    fn add(&mut self, payer: Option<Payer>, size: isize) {
        self.bytes = self.bytes.saturating_add_signed(size);
        let Some(payer) = payer else { return };
        let paid = self.bytes_by_payer.entry(payer).or_default();
        *paid = paid.saturating_add_signed(size);
        if *paid == 0 {
            self.bytes_by_payer.remove(&payer);
        }
    }
}

#[derive(Resource, Default)]
struct Ledger {
    bytes: usize,
    bytes_by_payer: HashMap<Payer, usize>,
    counts: HashMap<Tally, u32>,
}

/// One entity's part in the [`Ledger`].
#[derive(Component, Default)]
#[component(on_remove = close_account)]
pub(super) struct Account {
    bookings: SmallVec<[Booking; 2]>,
    tallies: Vec<Tally>,
    /// The tick of its last booking.
    charged: u64,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Ledger>();
    stage::open_with(app, Stage::Send, follow_the_server);
    table::add::<Account>(app, Keeping::Durable, || {
        StoredComponent::mapped(store_account, restore_account)
    });
}

/// With types by name, since a new build numbers them anew.
#[derive(Serialize, Deserialize)]
struct StoredAccount {
    bookings: Vec<(String, usize, Option<Payer>)>,
    tallies: Vec<(String, String, Option<PlayerId>)>,
}

fn store_account(
    account: &Account,
    _: EntityRef,
    world: &World,
) -> Result<Option<StoredAccount>, String> {
    let types = &world.resource::<RoomInfo>().blueprint.registry.types;
    let name = |kind: Kind| types[usize::from(kind.0)].checked.schema.name.clone();
    Ok(Some(StoredAccount {
        bookings: account
            .bookings
            .iter()
            .map(|booking| (name(booking.kind), booking.size, booking.payer))
            .collect(),
        tallies: account
            .tallies
            .iter()
            .map(|(kind, quota, maker)| (name(*kind), quota.clone(), maker.clone()))
            .collect(),
    }))
}

fn restore_account(stored: StoredAccount, entity: &mut EntityWorldMut) -> Result<(), String> {
    let registry = entity.resource::<RoomInfo>().blueprint.registry.clone();
    let kind = |name: String| {
        registry
            .kinds()
            .find(|(_, declared)| declared.checked.schema.name == name)
            .map(|(kind, _)| kind)
    };
    let account = Account {
        bookings: stored
            .bookings
            .into_iter()
            .filter_map(|(name, size, payer)| Some(Booking { kind: kind(name)?, size, payer }))
            .collect(),
        tallies: stored
            .tallies
            .into_iter()
            .filter_map(|(name, quota, maker)| Some((kind(name)?, quota, maker)))
            .collect(),
        charged: 0,
    };
    let mut ledger = entity.remove::<Account>().resource_mut::<Ledger>();
    account.bookings.iter().for_each(|booking| ledger.add(booking.payer, booking.size as isize));
    account.tallies.iter().for_each(|tally| *ledger.counts.entry(tally.clone()).or_default() += 1);
    entity.insert(account);
    Ok(())
}

fn close_account(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(account) =
        world.get_mut::<Account>(entity).map(|mut account| std::mem::take(&mut *account))
    else {
        return;
    };
    let mut ledger = world.resource_mut::<Ledger>();
    account.bookings.iter().for_each(|booking| ledger.add(booking.payer, -(booking.size as isize)));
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
    world.resource::<Capacity>().check(1, 0)?;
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

pub(super) fn is_client_made(world: &World, entity: Entity) -> bool {
    world.get::<Account>(entity).is_some_and(|account| !account.tallies.is_empty())
}

/// Books the values in place of the entity's old ones. Past the room's cap or the payer's share, only a
/// write that grows nothing passes.
pub(super) fn charge(
    world: &mut World,
    entity: Entity,
    payer: Option<Entity>,
    values: &[Vetted],
) -> Result<(), Refusal> {
    if values.is_empty() {
        return Ok(());
    }
    let payer = payer
        .and_then(|player| world.get::<PlayerId>(player))
        .map(|id| FixedState::default().hash_one(id));
    let is_replaced = |booking: &Booking| values.iter().any(|value| value.kind == booking.kind);
    let old: SmallVec<[Booking; 2]> = world
        .get::<Account>(entity)
        .into_iter()
        .flat_map(|account| account.bookings.iter().copied())
        .filter(is_replaced)
        .collect();
    let freed = |is_own: bool| {
        old.iter()
            .filter(|booking| !is_own || booking.payer == payer)
            .map(|booking| booking.size)
            .sum::<usize>()
    };
    let new: usize = values.iter().map(|value| value.bytes.len()).sum();
    let (settings, ledger) = (world.resource::<RoomInfo>().settings(), world.resource::<Ledger>());
    let paid =
        payer.map(|payer| ledger.bytes_by_payer.get(&payer).unwrap_or(&0) + new - freed(true));
    let growth = new.saturating_sub(freed(false));
    let refusal = match world.resource::<Capacity>().check(0, growth) {
        _ if ledger.bytes + new - freed(false) > settings.client_state_bytes => {
            Some(Refusal::StateFull)
        }
        _ if paid > Some(settings.state_share()) => Some(Refusal::OwnStateFull),
        checked => checked.err(),
    };
    if let Some(refusal) = refusal {
        let (id, delivery) =
            (world.get::<NetId>(entity).copied().unwrap_or_default(), world.resource::<Delivery>());
        let since = world.get::<Account>(entity).map_or(0, |account| account.charged);
        let stored: usize = values.iter().map(|value| delivery.size(id, value.kind, since)).sum();

        // What it frees is found in `follow_the_server`.
        return (new <= stored.max(freed(false))).then_some(()).ok_or(refusal);
    }
    let new =
        values.iter().map(|value| Booking { kind: value.kind, size: value.bytes.len(), payer });
    let mut ledger = world.resource_mut::<Ledger>();
    new.clone().for_each(|booking| ledger.add(payer, booking.size as isize));
    old.iter().for_each(|booking| ledger.add(booking.payer, -(booking.size as isize)));
    world.resource_mut::<Capacity>().state_bytes += growth;
    let tick = world.resource::<RoomInfo>().tick;
    let mut entity = world.entity_mut(entity);
    let mut account = entity.entry::<Account>().or_default().into_mut();
    account.bookings.retain(|booking| !is_replaced(booking));
    account.bookings.extend(new);
    account.charged = tick;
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
        for Booking { kind, size, payer } in &mut account.bookings {
            let freed = size_now(*kind).map_or(0, |now| size.saturating_sub(now));
            if freed > 0 {
                *size -= freed;
                ledger.add(*payer, -(freed as isize));
            }
        }
    }
}
