//! `Stage::Writes`: a client's writes, spawns and despawns pass its token bucket, the owner check,
//! the game's validators and the caps. One entity's write lands whole or not at all.

mod ledger;
mod pose;

use bevy_app::App;
use bevy_ecs::{change_detection::Tick, component::ComponentId, prelude::*};
use bevy_transform::components::Transform;
use bytes::Bytes;

pub use self::{ledger::Quota, pose::OwnerMoved};
use super::{
    Blueprint, BodyOf, Counters, Held, Owner, RoomInfo, RoomSaves, Stage, entities,
    hooks::{self, Occasion, Point},
    interest,
    mail::Outbox,
    ownership::{Tenure, find_known, is_host, owner_of},
    post,
    receive::{self, Inbox},
    seats::{Seats, Sender},
    stage,
};
use crate::protocol::{
    NetId, Player, PlayerHost, Refusal,
    erased::Insert,
    message::{Act, EntityWrite, ToClient},
    registry::Kind,
    schema::Usage,
};

/// Keeps a client from despawning an entity that it owns, though its kind is creatable.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Undeletable;

pub(super) fn plugin(app: &mut App) {
    stage::open_with(app, Stage::Writes, |world: &mut World| {
        apply_writes(world);
        receive::after_writes(world);
    });
    let registry = &app.world().resource::<RoomInfo>().blueprint.registry;
    if registry
        .kinds()
        .any(|(kind, _)| kind != Kind::POSE && registry.usable(kind, Usage::Writable).is_ok())
    {
        app.add_plugins(ledger::plugin);
    } else {
        app.unsaved::<ledger::Account>();
    }
}

fn apply_writes(world: &mut World) {
    let mut inbox = world.resource_mut::<Inbox>();
    let (batches, opened) = (std::mem::take(&mut inbox.writes), inbox.opened);
    if batches.is_empty() {
        return;
    }
    let before_writes = (opened, world.increment_change_tick());
    let info = world.resource::<RoomInfo>();
    let (tick, blueprint) = (info.tick, info.blueprint.clone());
    let rate = blueprint.settings.write_rate();

    for (sender, writes) in batches {
        let Some(seat) = world.resource_mut::<Seats>().into_inner().of_sender(sender) else {
            continue;
        };
        let Some(connection) = &mut seat.connection else { continue };
        // An episode lasts until the bucket is full again.
        connection.told_of_write_rate &= !seat.writes.is_full(rate, tick as f64);
        let judged = writes.iter().take_while(|_| seat.writes.take(rate, tick as f64, 1.0)).count();
        let over = writes.len() - judged;
        let tell = over > 0 && !std::mem::replace(&mut connection.told_of_write_rate, true);
        let tokens = seat.writes.left(rate, tick as f64) as u32;
        connection.viewer.tell_when_settled(tick);

        let writer = Writer { blueprint: &blueprint, sender, before_writes };
        let outcomes = writes.into_iter().take(judged).map(|write| writer.apply(world, write));
        let refused: Vec<_> = (0..)
            .zip(outcomes)
            .filter_map(|(index, outcome)| Some((index, outcome.err()?)))
            .collect();

        if let Some((_, why)) = refused.first() {
            super::logbook::note(
                world,
                Some(sender.seat),
                super::logbook::Incident::Refused("write", why.clone()),
            );
        }
        let mut counters = world.resource_mut::<Counters>();
        counters.add("writes", (judged - refused.len()) as u64);
        counters.add("refused_writes", (over + refused.len()) as u64);
        let mut outbox = world.resource_mut::<Outbox>();
        outbox
            .tell(sender.link, &ToClient::Written { tick, tokens, judged: judged as u16, refused });
        if tell {
            outbox.tell(sender.link, &ToClient::Notice(Refusal::WriteRate));
        }
    }
}

/// A value that may be stored.
struct Vetted {
    kind: Kind,
    bytes: Bytes,
    insert: Insert,
}

struct Writer<'a> {
    blueprint: &'a Blueprint,
    sender: Sender,
    /// The change ticks between the start of this tick and the start of this stage.
    before_writes: (Tick, Tick),
}

impl Writer<'_> {
    fn apply(&self, world: &mut World, write: EntityWrite) -> Result<(), Refusal> {
        post::check_voice(world, self.sender)?;
        if !write.values.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Refusal::malformed("a write names its types out of order"));
        }
        if let Act::Spawn { kind, is_shared } = write.act {
            if !self.take_id(world, write.id)? {
                return find_known(world, self.sender, write.id).map(drop);
            }
            let entity = world.spawn_empty().id();
            return self
                .spawn(world, entity, (kind, is_shared), write)
                .inspect_err(|_| _ = world.try_despawn(entity));
        }
        let entity = find_known(world, self.sender, write.id)?;
        self.check_owner(world, entity, write.seen)?;
        if write.act == Act::Despawn {
            return self.despawn(world, entity);
        }
        let (pose, values) = self.vet(world, entity, None, write.values)?;
        let pose = pose.map(|bytes| pose::vet(world, entity, &bytes)).transpose()?;
        // The writer shows its own values until a row says otherwise, so one must come.
        values.iter().for_each(|value| interest::send_again(world, write.id, value.kind));

        let standing =
            |value: &Vetted| !self.is_overruled(world, entity, self.component(value.kind));
        let values: Vec<_> = values.into_iter().filter(standing).collect();
        let pose = pose
            .filter(|_| !self.is_overruled(world, entity, World::register_component::<Transform>));
        ledger::charge(world, entity, self.payer(world), &values)?;
        values.into_iter().for_each(|value| (value.insert)(world, entity));
        pose.into_iter().for_each(|pose| pose::apply(world, entity, pose));
        Ok(())
    }

    /// False if the id is spent: the spawn came before, on a link that lost the answer.
    fn take_id(&self, world: &mut World, id: NetId) -> Result<bool, Refusal> {
        let seat = world
            .resource_mut::<Seats>()
            .into_inner()
            .of_sender(self.sender)
            .ok_or(Refusal::LinkDropped)?;
        let is_unused = seat.ids.contains(&id.0);
        if is_unused {
            seat.ids.start = id.0 + 1;
        }
        Ok(is_unused)
    }

    /// A host writes for the whole room, so it has no share.
    fn payer(&self, world: &World) -> Option<Entity> {
        Some(self.sender.player).filter(|_| !is_host(world, self.sender.seat))
    }

    fn check_host(&self, world: &World, seen: u64) -> Result<(), Refusal> {
        let is_ours = |host: &PlayerHost| host.seat == self.sender.seat && host.since <= seen;
        world.get_resource().is_some_and(is_ours).then_some(()).ok_or(Refusal::NotHost)
    }

    fn check_owner(&self, world: &World, entity: Entity, seen: u64) -> Result<(), Refusal> {
        let entity = world.entity(entity);
        let is_current = entity.get::<Tenure>().is_none_or(|tenure| tenure.since <= seen);
        match owner_of(entity) {
            Some(owner) if owner == self.sender.player && is_current => Ok(()),
            None if self.blueprint.settings.player_host && !entity.contains::<Held>() => {
                self.check_host(world, seen)
            }
            _ => Err(Refusal::NotOwner),
        }
    }

    fn spawn(
        &self,
        world: &mut World,
        entity: Entity,
        (kind, is_shared): (Kind, bool),
        write: EntityWrite,
    ) -> Result<(), Refusal> {
        self.blueprint.registry.usable(kind, Usage::Creatable)?;
        if is_shared {
            self.check_host(world, write.seen)?;
        } else if world.get::<Player>(self.sender.player).is_none() {
            return Err(Refusal::Watching);
        }
        let (pose, values) = self.vet(world, entity, Some(kind), write.values)?;
        let first = values
            .iter()
            .find(|value| value.kind == kind)
            .ok_or_else(|| Refusal::malformed("a spawn lacks its own type"))?;
        let maker = Some(self.sender.player).filter(|_| !is_shared);
        ledger::count_in(world, entity, first, maker)?;
        ledger::charge(world, entity, self.payer(world), &values)?;

        // Whatever the client wrote after spawning it counts, though it had heard of no later tick.
        maker.into_iter().for_each(|owner| {
            _ = world.entity_mut(entity).insert((Tenure { owner, since: 0 }, Owner(owner)))
        });
        entities::replicate_as(world, entity, write.id);
        values.into_iter().for_each(|value| (value.insert)(world, entity));
        // Only now can it have the `OwnerMoved` that its kind brings.
        if let Some(bytes) = pose {
            let pose = pose::vet(world, entity, &bytes)?;
            pose::apply(world, entity, pose);
        }
        world.resource_mut::<Counters>().add("client_spawns", 1);
        Ok(())
    }

    fn despawn(&self, world: &mut World, entity: Entity) -> Result<(), Refusal> {
        let registry = &self.blueprint.registry;
        let mut creatable = registry
            .kinds()
            .filter(|(_, declared)| declared.checked.schema.usage == Usage::Creatable);
        let is_creatable = creatable.any(|(kind, _)| self.has(world, entity, kind));
        let target = world.entity_mut(entity);
        if !is_creatable
            || target.contains::<Undeletable>()
            || target.contains::<BodyOf>()
            || target.contains::<Player>()
        {
            return Err(Refusal::NotAllowed);
        }
        target.despawn();
        Ok(())
    }

    /// Gives the pose apart from the other values. `spawning` is the kind of a new entity.
    fn vet(
        &self,
        world: &mut World,
        entity: Entity,
        spawning: Option<Kind>,
        values: Vec<(Kind, Bytes)>,
    ) -> Result<(Option<Bytes>, Vec<Vetted>), Refusal> {
        let occasion =
            Occasion { entity, is_new: spawning.is_some(), ..Occasion::of(self.sender.player) };
        let (mut pose, mut vetted) = (None, Vec::with_capacity(values.len()));
        for (kind, bytes) in values {
            let declared = self.blueprint.registry.usable(kind, Usage::Writable)?;
            post::check_value(world, self.sender, &declared.checked, &bytes, declared.max_bytes())?;
            if kind == Kind::POSE {
                pose = Some(bytes);
                continue;
            }
            // A new component brings all that it requires, and a creatable one makes an entity of its kind.
            let may_add = match spawning {
                Some(spawning) if spawning == kind => true,
                _ => {
                    declared.checked.schema.usage != Usage::Creatable
                        && (spawning.is_some() || ledger::is_client_made(world, entity))
                }
            };
            if !may_add && !self.has(world, entity, kind) {
                return Err(Refusal::NoComponent(declared.checked.schema.name.clone()));
            }
            let bytes = hooks::run(world, Point::Write(kind), occasion, bytes)?;
            // A validator may have done anything.
            world.get_entity([entity, occasion.player]).map_err(|_| Refusal::Gone)?;
            let insert = (declared.access.decode)(&bytes)
                .ok_or_else(|| Refusal::malformed("a value does not decode"))?;
            vetted.push(Vetted { kind, bytes, insert });
        }
        Ok((pose, vetted))
    }

    fn component(&self, kind: Kind) -> fn(&mut World) -> ComponentId {
        self.blueprint.registry.types[usize::from(kind.0)].access.register
    }

    fn has(&self, world: &mut World, entity: Entity, kind: Kind) -> bool {
        let component = self.component(kind)(world);
        world.entity(entity).contains_id(component)
    }

    /// Whether the server has changed the component earlier in this tick. Later stages come after
    /// the write anyway.
    fn is_overruled(
        &self,
        world: &mut World,
        entity: Entity,
        component: fn(&mut World) -> ComponentId,
    ) -> bool {
        let (component, now, (from, to)) =
            (component(world), world.change_tick(), self.before_writes);
        let ticks = world.entity(entity).get_change_ticks_by_id(component);
        ticks.is_some_and(|ticks| ticks.is_changed(from, now) && !ticks.is_changed(to, now))
    }
}
