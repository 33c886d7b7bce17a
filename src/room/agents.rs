//! Seats for outside programs. An agent has no link, so nothing is replicated to it and it can send nothing but
//! a turn.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Door, Fault, LeaveReason, Resumed, RoomInfo, Settings, faults,
    hooks::{self, note_mistake},
    inputs::Window,
    mail::{Outbox, Report, Turn, Visit},
    seats::{self, Class, Seated, Seats, announce},
};
use crate::protocol::{
    AgentSkill, NetIds, Payload, Player, Refusal, limits,
    packet::StampedInput,
    registry::CheckedType,
    schema::{Usage, short_name},
    service::Answer,
};

/// An agent's goal, as the game's system gets it. Its numbers are finite, and each `NetId` in it names an entity.
#[derive(Clone, Debug)]
pub struct Goal<G> {
    /// The agent.
    pub player: Entity,
    /// What it sent.
    pub value: G,
}

/// An agent has said one of the game's lines. With `kit::chat`, everyone reads it.
#[derive(Event, Clone, Debug)]
pub struct AgentSaid {
    /// The agent.
    pub player: Entity,
    /// As the game declared it.
    pub line: String,
}

/// Adds agents to Bevy's `App`.
pub trait AgentHooks {
    /// Says what agents may do, in a game whose `agents` setting lets them in. `view` gives all that one sees, and
    /// `pursue` takes or refuses each goal. They may say only these `lines`.
    fn agents<V: Serialize + 'static, G: Payload, M, N>(
        &mut self,
        view: impl IntoSystem<In<Entity>, V, M> + 'static,
        pursue: impl IntoSystem<In<Goal<G>>, Result<(), Refusal>, N> + 'static,
        lines: &[&str],
    ) -> &mut Self;
}

/// Adds to Bevy's `Commands` what turns an agent's goal into play. Both do nothing for any other player.
pub trait AgentCommands {
    /// Gives the agent this input for the next tick. It passes a client's checks, and holds as long.
    fn steer(&mut self, agent: Entity, input: impl Payload);

    /// The same, for a pulse.
    fn press(&mut self, agent: Entity, pulse: impl Payload);
}

struct Charter {
    view: Box<dyn Fn(&mut World, Entity) -> Answer + Send + Sync>,
    pursue: Box<dyn Fn(&mut World, Entity, Value) -> Result<(), Refusal> + Send + Sync>,
    goals: Value,
    lines: Vec<String>,
}

#[derive(Resource, Clone)]
struct Agents(Arc<Charter>);

impl AgentHooks for App {
    fn agents<V: Serialize + 'static, G: Payload, M, N>(
        &mut self,
        view: impl IntoSystem<In<Entity>, V, M> + 'static,
        pursue: impl IntoSystem<In<Goal<G>>, Result<(), Refusal>, N> + 'static,
        lines: &[&str],
    ) -> &mut Self {
        let checked = match CheckedType::of::<G>(Usage::MessageToRoom) {
            Ok(checked) => checked,
            Err(mistake) => {
                note_mistake(self, mistake);
                return self;
            }
        };
        let (view, pursue) =
            (self.world_mut().register_system(view), self.world_mut().register_system(pursue));
        let goals = json!({ "type": checked.schema.name, "types": checked.schema.types });
        let view = move |world: &mut World, player| {
            let seen = serde_json::to_value(hooks::run_system(world, view, player)?)
                .map_err(|error| error.to_string());
            let fits = |seen: Value| {
                (seen.to_string().len() <= limits::AGENT_VIEW_BYTES)
                    .then_some(seen)
                    .ok_or_else(|| format!("it is over {} bytes", limits::AGENT_VIEW_BYTES))
            };
            seen.and_then(fits).map_err(|message| {
                faults::report(
                    world,
                    Fault { kind: "unsent_messages", source: short_name::<V>(), message },
                );
                "the game could not give a view".into()
            })
        };
        let pursue = move |world: &mut World, player, json| {
            let value: G = serde_json::from_value(json)
                .map_err(|error| Refusal::BadRequest(format!("`goal`: {error}")))?;
            let (_, named) =
                checked.encode(&value, world.resource::<RoomInfo>().settings().message_bytes)?;
            if named.iter().any(|id| world.resource::<NetIds>().entity(*id).is_none()) {
                return Err(Refusal::Gone);
            }
            hooks::run_system(world, pursue, Goal { player, value })?
        };
        let lines = lines.iter().map(|line| (*line).into()).collect();
        self.insert_resource(Agents(
            Charter { view: Box::new(view), pursue: Box::new(pursue), goals, lines }.into(),
        ))
    }
}

impl AgentCommands for Commands<'_, '_> {
    fn steer(&mut self, agent: Entity, input: impl Payload) {
        self.queue(move |world: &mut World| {
            offer(world, agent, &input, false).map_err(BevyError::from)
        });
    }

    fn press(&mut self, agent: Entity, pulse: impl Payload) {
        self.queue(move |world: &mut World| {
            offer(world, agent, &pulse, true).map_err(BevyError::from)
        });
    }
}

fn offer<T: Payload>(
    world: &mut World,
    agent: Entity,
    value: &T,
    is_pulse: bool,
) -> Result<(), Refusal> {
    let info = world.resource::<RoomInfo>();
    let (registry, window) = (
        info.blueprint.registry.clone(),
        Window::new(info.settings(), info.tick, info.round_start),
    );
    let (declared, most) = if is_pulse {
        (&registry.pulse, limits::PULSE_BYTES)
    } else {
        (&registry.input, limits::INPUT_BYTES)
    };
    let declared = declared
        .as_ref()
        .filter(|declared| declared.checked.is::<T>())
        .ok_or_else(|| Refusal::UnknownType(short_name::<T>()))?;
    let stamped = StampedInput {
        tick: info.tick + 1,
        lag_ticks: 1.0,
        bytes: declared.checked.encode(value, most)?.0.into(),
    };
    let seat = world
        .get(agent)
        .copied()
        .and_then(|Seated(id)| world.resource_mut::<Seats>().into_inner().get_mut(id));
    match seat.filter(|seat| seat.class == Class::Agent).map(|seat| &mut seat.inputs) {
        Some(inputs) if is_pulse => {
            inputs.offer_pulse((inputs.pulses_taken + 1) as u8, stamped, declared, window)
        }
        Some(inputs) => inputs.offer(stamped, declared, window),
        None => Ok(()),
    }
}

pub(super) fn check(world: &World, settings: &Settings) -> Result<(), String> {
    match settings.agents > 0 && !world.contains_resource::<Agents>() {
        true => Err("the setting `agents` needs `app.agents` in the rules".into()),
        false => Ok(()),
    }
}

pub(super) fn receive(world: &mut World, visit: Visit) {
    let number = visit.number;
    let answer = seat(world, &visit).and_then(|player| take_turn(world, player, visit));
    world.resource_mut::<Outbox>().reports.push(Report::Visited(number, answer));
}

fn seat(world: &mut World, Visit { sitting, returning, .. }: &Visit) -> Result<Entity, Refusal> {
    let (info, mut sitting) = (world.resource::<RoomInfo>(), sitting.clone());
    let until = info.now + info.settings().seat_kept_for().max(2 * info.settings().agent_pace);
    if !returning && !info.is_closing() {
        hooks::admit(world, &mut sitting).inspect_err(|_| {
            world.resource_mut::<Outbox>().reports.push(Report::SeatFreed(sitting.seat))
        })?;
        let player = seats::take_seat(world, &sitting, None);
        seats::greet(world, player, &sitting.player);
    }
    let seat = world
        .resource_mut::<Seats>()
        .into_inner()
        .get_mut(sitting.seat)
        .ok_or(Refusal::SeatGone)?;
    seat.kept_until = Some(until);
    let player = seat.player;
    if world.get::<Player>(player).is_some_and(|player| !player.connected) {
        seats::set_connected(world, player, true);
        announce(world, Resumed { player });
    }
    Ok(player)
}

fn take_turn(
    world: &mut World,
    player: Entity,
    Visit { sitting, returning, turn: Turn { goal, say, leave }, .. }: Visit,
) -> Answer {
    let Agents(charter) = world.get_resource().cloned().ok_or(Refusal::NoAgents)?;
    if say.as_ref().is_some_and(|line| !charter.lines.contains(line)) {
        return Err(Refusal::BadRequest(format!("`say` must be one of {}", json!(charter.lines))));
    }
    goal.map_or(Ok(()), |goal| (charter.pursue)(world, player, goal))?;
    say.into_iter().for_each(|line| announce(world, AgentSaid { player, line }));
    if leave {
        seats::leave(world, sitting.seat, LeaveReason::Quit, Refusal::Left);
        return Ok(json!({}));
    }
    let (view, info) = ((charter.view)(world, player)?, world.resource::<RoomInfo>());
    Ok(json!({
        "room": info.name,
        "seat": sitting.seat,
        "is_new": !returning,
        "wait_ms": info.settings().agent_pace.as_millis() as u64,
        "skill": world.get_resource::<AgentSkill>(),
        "goals": charter.goals,
        "lines": charter.lines,
        "view": view,
    }))
}

/// Call it at the end of a round.
pub(crate) fn dismiss_unwelcome(world: &mut World) {
    if world.resource::<Door>().keeps_agents_out {
        let agents = world.resource::<Seats>().taken().filter(|seat| seat.class == Class::Agent);
        for seat in agents.map(|seat| seat.id).collect::<Vec<_>>() {
            seats::kick(world, seat, "the room keeps agents out".into());
        }
    }
}
