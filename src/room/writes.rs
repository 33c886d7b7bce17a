//! `Stage::Writes`: a client's writes pass its token bucket, the owner check and the game's
//! validators. One entity's write lands whole or not at all.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Blueprint, Counters, Fault, Owner, RoomInfo, Stage, faults, interest,
    mail::Outbox,
    ownership::{Tenure, find_in_view},
    receive::Inbox,
    runner::Mistakes,
    seats::{Seats, Sender},
    stage,
};
use crate::protocol::{
    Refusal, codec,
    message::{EntityWrite, ToClient},
    registry::Kind,
    schema::short_name,
};

/// A write that has passed the owner check, as a validator gets it.
#[derive(Clone, Debug)]
pub struct Write<T> {
    /// The writer.
    pub player: Entity,
    /// What is written to. It still has its old value.
    pub entity: Entity,
    /// What the client sent.
    pub value: T,
}

/// A validator's answer. Either way the writer ends up holding the server's value.
#[derive(Clone, Debug)]
pub enum Verdict<T> {
    /// Store it as it is.
    Accept,
    /// Store this instead.
    Amend(T),
    /// Store nothing, and tell the writer why.
    Refuse(String),
}

/// Adds write validators to Bevy's `App`.
pub trait ValidateWrites {
    /// Runs `system` on each client write of `T`, which must be declared writable. If the system
    /// cannot run, the write is refused.
    ///
    /// ```
    /// # use heronry::prelude::*;
    /// #[derive(Component, Serialize, Deserialize)]
    /// struct Volume(u8);
    ///
    /// fn rules(app: &mut App) {
    ///     app.validate(|In(write): In<Write<Volume>>| match write.value.0 {
    ///         0..=11 => Verdict::Accept,
    ///         _ => Verdict::Amend(Volume(11)),
    ///     });
    /// }
    /// ```
    fn validate<T: Component + Serialize + DeserializeOwned, M>(
        &mut self,
        system: impl IntoSystem<In<Write<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self;
}

/// Takes the world, the player, the entity and the value, and gives the value to store.
type Validator =
    Arc<dyn Fn(&mut World, Entity, Entity, Bytes) -> Result<Bytes, Refusal> + Send + Sync>;

#[derive(Resource, Default)]
struct Validators(HashMap<Kind, Validator>);

impl ValidateWrites for App {
    fn validate<T: Component + Serialize + DeserializeOwned, M>(
        &mut self,
        system: impl IntoSystem<In<Write<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self {
        let world = self.world_mut();
        let (system, name) = (world.register_system(system), short_name::<T>());
        let registry = &world.resource::<RoomInfo>().blueprint.registry;
        let kind = registry.kind_of::<T>().filter(|kind| registry.writable(*kind).is_ok());
        let validator: Validator = Arc::new(move |world, player, entity, bytes| {
            let value = codec::decode(&bytes)
                .ok_or_else(|| Refusal::malformed("a written value does not decode"))?;
            match world.run_system_with(system, Write { player, entity, value }) {
                Ok(Verdict::Accept) => Ok(bytes),
                Ok(Verdict::Amend(value)) => {
                    let mut bytes = Vec::new();
                    codec::encode_into(&value, &mut bytes)
                        .map(|()| bytes.into())
                        .map_err(Refusal::Invalid)
                }
                Ok(Verdict::Refuse(reason)) => Err(Refusal::Invalid(reason)),
                Err(error) => {
                    let source = format!("the validator of {}", short_name::<T>());
                    faults::report(
                        world,
                        Fault { kind: "system_errors", source, message: error.to_string() },
                    );
                    Err(Refusal::Invalid("its validator failed".into()))
                }
            }
        });
        let mistake = match kind
            .map(|kind| world.get_resource_or_init::<Validators>().0.insert(kind, validator))
        {
            None => {
                format!("`{name}` has a validator, so it needs `protocol.writable::<{name}>()`")
            }
            Some(Some(_)) => format!("`{name}` has two validators; merge them"),
            Some(None) => return self,
        };
        world.get_resource_or_init::<Mistakes>().0.push(mistake);
        self
    }
}

pub(super) fn plugin(app: &mut App) {
    stage::open_with(app, Stage::Writes, apply_writes);
}

fn apply_writes(world: &mut World) {
    for (sender, writes) in std::mem::take(&mut world.resource_mut::<Inbox>().writes) {
        let info = world.resource::<RoomInfo>();
        let (tick, blueprint) = (info.tick, info.blueprint.clone());
        let rate = blueprint.settings.write_rate();
        let Some(seat) = world.resource_mut::<Seats>().into_inner().of_sender(sender) else {
            continue;
        };
        let Some(connection) = &mut seat.connection else { continue };

        // An episode lasts until the bucket is full again.
        connection.told_of_write_rate &= !seat.writes.is_full(rate, tick as f64);
        let judged = writes.iter().take_while(|_| seat.writes.take(rate, tick as f64, 1.0)).count();
        let over = writes.len() - judged;
        let tell = over > 0 && !std::mem::replace(&mut connection.told_of_write_rate, true);
        let (player, tokens) = (seat.player, seat.writes.left(rate, tick as f64) as u32);

        let outcomes = writes
            .into_iter()
            .take(judged)
            .map(|write| apply(world, &blueprint, sender, player, write));
        let refused: Vec<_> = (0..)
            .zip(outcomes)
            .filter_map(|(index, outcome)| Some((index, outcome.err()?)))
            .collect();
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

fn apply(
    world: &mut World,
    blueprint: &Blueprint,
    sender: Sender,
    player: Entity,
    write: EntityWrite,
) -> Result<(), Refusal> {
    let entity = find_in_view(world, sender, write.id)?;
    let is_current = world.get::<Tenure>(entity).is_some_and(|tenure| tenure.since <= write.seen);
    if world.get(entity) != Some(&Owner(player)) || !is_current {
        return Err(Refusal::NotOwner);
    }
    if !write.values.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(Refusal::malformed("a write names its types out of order"));
    }

    let mut accepted = Vec::with_capacity(write.values.len());
    for (kind, mut bytes) in write.values {
        let declared = blueprint.registry.writable(kind)?;
        let mut names_the_unseen = false;
        declared.checked.check(&bytes, &mut |id, _| {
            names_the_unseen |= find_in_view(world, sender, id).is_err()
        })?;
        if names_the_unseen {
            return Err(Refusal::Gone);
        }
        if let Some(validator) =
            world.get_resource::<Validators>().and_then(|all| all.0.get(&kind)).cloned()
        {
            bytes = validator(world, player, entity, bytes)?;
        }
        let insert = (declared.decode)(&bytes)
            .ok_or_else(|| Refusal::malformed("a written value does not decode"))?;
        accepted.push((kind, insert));
    }
    for (kind, insert) in accepted {
        insert(world, entity);
        // The writer shows its own value until a row says otherwise, so one must come.
        interest::send_again(world, write.id, kind);
    }
    Ok(())
}
