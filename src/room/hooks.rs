//! The game's systems that pass judgement on what clients send. One that fails has refused.

use std::{any::type_name, sync::Arc};

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemId};
use bevy_platform::collections::HashMap;
use bytes::Bytes;

use super::{Fault, Quota, RoomInfo, faults, mail::Sitting, runner::Mistakes, seats::Class};
use crate::protocol::{
    Address, Call, Claims, Payload, PlayerId, Refusal, Role, codec,
    post::Topic,
    registry::{Kind, Registry},
    schema::{Usage, short_name},
};

/// A write that has passed the owner check, as a validator gets it.
#[derive(Clone, Debug)]
pub struct Write<T> {
    /// The writer.
    pub player: Entity,
    /// What is written to. It still has its old value.
    pub entity: Entity,
    /// Whether the client is spawning the entity, which is then still empty.
    pub is_new: bool,
    /// What the client sent.
    pub value: T,
}

/// A client's message or call, as a screen gets it.
#[derive(Clone, Debug)]
pub struct Sent<M> {
    /// The sender.
    pub player: Entity,
    /// Whom it is for.
    pub to: Address,
    /// What the client sent.
    pub value: M,
}

/// A client's call, as the system that answers gets it.
#[derive(Clone, Debug)]
pub struct Called<C> {
    /// The caller.
    pub player: Entity,
    /// The tick that the caller says it was looking at. It is never ahead of the room's.
    pub view_tick: f64,
    /// What the client sent.
    pub value: C,
}

/// A client wants an entity with `Transfer::Judged` to change hands. `None` is the server.
#[derive(Clone, Copy, Debug)]
pub struct TransferRequest {
    /// Who asks.
    pub player: Entity,
    /// For what.
    pub entity: Entity,
    /// Who has it.
    pub from: Option<Entity>,
    /// Who would.
    pub to: Option<Entity>,
}

/// Someone who wants a seat, as the system that admits gets them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Arriving {
    /// Who.
    pub player: PlayerId,
    /// The name that they would have.
    pub name: String,
    /// If they have an account.
    pub claims: Option<Claims>,
    /// Whether they only want to watch.
    pub is_watcher: bool,
}

/// The answer of a validator or a screen.
#[derive(Clone, Debug)]
pub enum Verdict<T> {
    /// It passes as it is.
    Accept,
    /// This passes in its place.
    Amend(T),
    /// Nothing passes, and the client is told why. Text converts with `.into()`.
    Refuse(Refusal),
}

/// Adds the room's hooks to Bevy's `App`.
pub trait RoomHooks {
    /// Runs `system` on each client write of `T`, which must be declared writable. Several run in
    /// the order that they were added.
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
    fn validate<T: Component + Payload, M>(
        &mut self,
        system: impl IntoSystem<In<Write<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self;

    /// Runs `system` on each message or call `T` from a client, before anyone gets it. Several run
    /// in the order that they were added.
    fn screen<T: Payload, M>(
        &mut self,
        system: impl IntoSystem<In<Sent<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self;

    /// Has `system` answer each call `C` from a client, in `Stage::Receive`.
    fn answer<C: Call, M>(
        &mut self,
        system: impl IntoSystem<In<Called<C>>, Result<C::Reply, Refusal>, M> + 'static,
    ) -> &mut Self;

    /// Has `system` decide for the entities with `Transfer::Judged`. False is [`Refusal::Declined`].
    fn judge_transfers<M>(
        &mut self,
        system: impl IntoSystem<In<TransferRequest>, bool, M> + 'static,
    ) -> &mut Self;

    /// Has `system` admit or refuse each person, agent and watcher before they get a seat, and choose their role.
    /// One who resumes is not asked again.
    fn admit<M>(
        &mut self,
        system: impl IntoSystem<In<Arriving>, Result<Option<Role>, Refusal>, M> + 'static,
    ) -> &mut Self;

    /// Keeps the recent values of `T` on every entity, for [`Past`](super::Past).
    fn record<T: Component + Clone>(&mut self) -> &mut Self;

    /// Gives the creatable `T` its own caps, in place of the settings'. They may depend on the value
    /// that an entity is spawned with.
    fn quota<T: Component + Payload>(
        &mut self,
        quota: impl Fn(&T) -> Quota + Send + Sync + 'static,
    ) -> &mut Self;
}

/// What a hook is told beside the value.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub player: Entity,
    pub entity: Entity,
    pub is_new: bool,
    pub to: Address,
    pub view_tick: f64,
}

impl Occasion {
    pub fn of(player: Entity) -> Self {
        Self { player, entity: player, is_new: false, to: Address::Server, view_tick: 0.0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Write(Kind),
    Screen(Topic),
    Answer(Topic),
}

/// Takes an encoded value, and gives the one that goes on.
type Hook = Arc<dyn Fn(&mut World, Occasion, Bytes) -> Result<Bytes, Refusal> + Send + Sync>;
type Classifier = Box<dyn Fn(&[u8]) -> Option<Quota> + Send + Sync>;

#[derive(Resource, Default)]
struct Hooks {
    chains: HashMap<Point, Vec<Hook>>,
    quotas: HashMap<Kind, Classifier>,
    judge: Option<SystemId<In<TransferRequest>, bool>>,
    admit: Option<SystemId<In<Arriving>, Result<Option<Role>, Refusal>>>,
}

impl RoomHooks for App {
    fn admit<M>(
        &mut self,
        system: impl IntoSystem<In<Arriving>, Result<Option<Role>, Refusal>, M> + 'static,
    ) -> &mut Self {
        let system = self.world_mut().register_system(system);
        if self.world_mut().get_resource_or_init::<Hooks>().admit.replace(system).is_some() {
            note_mistake(self, "`admit` is called twice; merge the systems".into());
        }
        self
    }

    fn record<T: Component + Clone>(&mut self) -> &mut Self {
        super::rewind::record::<T>(self);
        self
    }

    fn validate<T: Component + Payload, M>(
        &mut self,
        system: impl IntoSystem<In<Write<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self {
        let point = kind_of::<T>(self, Usage::Writable).map(Point::Write);
        let input = |Occasion { player, entity, is_new, .. }, value| Write {
            player,
            entity,
            is_new,
            value,
        };
        add_hook(self, point, system, input, follow_verdict)
    }

    fn screen<T: Payload, M>(
        &mut self,
        system: impl IntoSystem<In<Sent<T>>, Verdict<T>, M> + 'static,
    ) -> &mut Self {
        let topic = topic_of::<T>(self, Usage::CallToRoom)
            .or_else(|_| topic_of::<T>(self, Usage::MessageToRoom));
        add_hook(
            self,
            topic.map(Point::Screen),
            system,
            |Occasion { player, to, .. }, value| Sent { player, to, value },
            follow_verdict,
        )
    }

    fn answer<C: Call, M>(
        &mut self,
        system: impl IntoSystem<In<Called<C>>, Result<C::Reply, Refusal>, M> + 'static,
    ) -> &mut Self {
        let point = topic_of::<C>(self, Usage::CallToRoom).map(Point::Answer);
        let input = |Occasion { player, view_tick, .. }, value| Called { player, view_tick, value };
        add_hook(self, point, system, input, |reply, _| Ok(codec::try_encode(&reply?)?.into()))
    }

    fn judge_transfers<M>(
        &mut self,
        system: impl IntoSystem<In<TransferRequest>, bool, M> + 'static,
    ) -> &mut Self {
        let system = self.world_mut().register_system(system);
        if self.world_mut().get_resource_or_init::<Hooks>().judge.replace(system).is_some() {
            note_mistake(self, "`judge_transfers` is called twice; merge the systems".into());
        }
        self
    }

    fn quota<T: Component + Payload>(
        &mut self,
        quota: impl Fn(&T) -> Quota + Send + Sync + 'static,
    ) -> &mut Self {
        match kind_of::<T>(self, Usage::Creatable) {
            Ok(kind) => {
                let classify = move |bytes: &[u8]| codec::decode(bytes).map(|value| quota(&value));
                self.world_mut()
                    .get_resource_or_init::<Hooks>()
                    .quotas
                    .insert(kind, Box::new(classify));
            }
            Err(needed) => note_mistake(
                self,
                format!("`{}` has a quota, so it needs {needed}", short_name::<T>()),
            ),
        }
        self
    }
}

fn registry(app: &App) -> &Registry {
    &app.world().resource::<RoomInfo>().blueprint.registry
}

fn declaration<T>(usage: Usage) -> String {
    format!("`protocol.{}::<{}>()`", <&str>::from(usage), short_name::<T>())
}

fn kind_of<T: 'static>(app: &App, usage: Usage) -> Result<Kind, String> {
    let kind =
        registry(app).kind_of::<T>().filter(|kind| registry(app).usable(*kind, usage).is_ok());
    kind.ok_or_else(|| declaration::<T>(usage))
}

fn topic_of<T: 'static>(app: &App, usage: Usage) -> Result<Topic, String> {
    let topic = registry(app)
        .topic_of::<T>()
        .and_then(|(topic, declared)| declared.allows(usage).map(|()| topic));
    topic.map_err(|_| declaration::<T>(usage))
}

pub(super) fn note_mistake(app: &mut App, mistake: String) {
    app.world_mut().get_resource_or_init::<Mistakes>().0.push(mistake);
}

fn follow_verdict<T: Payload>(verdict: Verdict<T>, sent: Bytes) -> Result<Bytes, Refusal> {
    match verdict {
        Verdict::Accept => Ok(sent),
        Verdict::Amend(value) => Ok(codec::try_encode(&value)?.into()),
        Verdict::Refuse(refusal) => Err(refusal),
    }
}

fn add_hook<T: Payload, I: 'static, O: 'static, M>(
    app: &mut App,
    point: Result<Point, String>,
    system: impl IntoSystem<In<I>, O, M> + 'static,
    input: fn(Occasion, T) -> I,
    output: fn(O, Bytes) -> Result<Bytes, Refusal>,
) -> &mut App {
    let system = app.world_mut().register_system(system);
    let hook = move |world: &mut World, occasion, bytes: Bytes| {
        let value =
            codec::decode(&bytes).ok_or_else(|| Refusal::malformed("a value does not decode"))?;
        output(run_system(world, system, input(occasion, value))?, bytes)
    };
    match point {
        Ok(point) => app
            .world_mut()
            .get_resource_or_init::<Hooks>()
            .chains
            .entry(point)
            .or_default()
            .push(Arc::new(hook)),
        Err(needed) => note_mistake(
            app,
            format!("a system takes `{}`, which needs {needed}", short_name::<I>()),
        ),
    }
    app
}

pub(super) fn run_system<I: 'static, O: 'static>(
    world: &mut World,
    system: SystemId<In<I>, O>,
    input: I,
) -> Result<O, Refusal> {
    world
        .run_system_with(system, input)
        .map_err(|error| failed(world, type_name::<I>(), error.to_string()))
}

fn failed(world: &mut World, input: &str, message: String) -> Refusal {
    let source = format!("the system that takes {}", disqualified::ShortName(input));
    faults::report(world, Fault { kind: "system_errors", source, message });
    "the game could not judge it".into()
}

/// Passes a value through each hook at `point`.
pub(super) fn run(
    world: &mut World,
    point: Point,
    occasion: Occasion,
    mut bytes: Bytes,
) -> Result<Bytes, Refusal> {
    let mut index = 0;
    while let Some(hook) = world
        .get_resource::<Hooks>()
        .and_then(|hooks| hooks.chains.get(&point)?.get(index).cloned())
    {
        (bytes, index) = (hook(world, occasion, bytes)?, index + 1);
    }
    Ok(bytes)
}

pub(super) fn judge_transfer(world: &mut World, request: TransferRequest) -> Result<(), Refusal> {
    let Some(judge) = world.get_resource::<Hooks>().and_then(|hooks| hooks.judge) else {
        let message = "there is none, and an entity has `Transfer::Judged`; add one with `app.judge_transfers`";
        return Err(failed(world, type_name::<TransferRequest>(), message.into()));
    };
    run_system(world, judge, request)?.then_some(()).ok_or(Refusal::Declined)
}

pub(super) fn admit(
    world: &mut World,
    Sitting { seat, player, name, profile, .. }: &mut Sitting,
) -> Result<(), Refusal> {
    let Some(system) = world.get_resource::<Hooks>().and_then(|hooks| hooks.admit) else {
        return Ok(());
    };
    let is_watcher =
        Class::of(*seat, player, world.resource::<RoomInfo>().settings()) == Class::Watcher;
    let arriving = Arriving {
        player: player.clone(),
        name: name.clone(),
        claims: profile.claims.clone(),
        is_watcher,
    };
    // A role would show a watcher what is private.
    profile.role = run_system(world, system, arriving)??.filter(|_| !is_watcher);
    Ok(())
}

pub(super) fn quota(world: &World, kind: Kind, bytes: &[u8]) -> Option<Quota> {
    world.get_resource::<Hooks>()?.quotas.get(&kind)?(bytes)
}

/// Each call to the room needs exactly one system that answers it.
pub(super) fn check(world: &World, registry: &Registry) -> Result<(), String> {
    for (topic, declared) in (0..).map(Topic).zip(&registry.topics) {
        let count = world
            .get_resource::<Hooks>()
            .and_then(|hooks| hooks.chains.get(&Point::Answer(topic)))
            .map_or(0, Vec::len);
        if declared.allows(Usage::CallToRoom).is_ok() && count != 1 {
            return Err(format!(
                "{count} systems answer the call `{}`; give it one with `app.answer`",
                declared.checked.schema.name
            ));
        }
    }
    Ok(())
}
