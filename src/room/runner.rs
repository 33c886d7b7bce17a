//! Builds a room's world and ticks it. A panic in either ends this room and nothing else.

use std::{
    any::{Any, type_name},
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use bevy_app::{App, FixedMainScheduleOrder, MainScheduleOrder};
use bevy_ecs::{message::MessageRegistry, prelude::*};
use bevy_time::{Fixed, Time, TimePlugin};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{
    Blueprint, Counters, RoomInfo, RoomRng, entities, faults, hooks, interest,
    mail::{Inbound, Outbox, Report},
    ownership,
    receive::{self, Inbox},
    replay,
    seats::Seats,
    stage,
    timings::{self, Laps},
    writes,
};
use crate::protocol::{Input, Pulse, Refusal, registry::DeclaredInput};

/// What one room is made from.
pub(crate) struct RoomPlan {
    pub blueprint: Arc<Blueprint>,
    pub name: String,
    /// As [`Blueprint::options`] gave them.
    pub options: serde_json::Value,
    pub seed: [u8; 32],
    pub first_tick: u64,
}

/// Mistakes that the game's rules made while the room was built.
#[derive(Resource, Default)]
pub(super) struct Mistakes(pub Vec<String>);

struct Running {
    world: World,
    schedule: Schedule,
    /// The first tick and its time, which an event-mode room counts its ticks from.
    first: (u64, Duration),
}

enum State {
    /// The world is built in the first tick, so that a worker pays for it and not the join.
    Planned(Box<RoomPlan>),
    Running(Box<Running>),
    Ended,
}

pub(crate) struct Room {
    state: State,
    clock: fn() -> Duration,

    pub laps: Laps,
}

impl Room {
    /// `clock` times the stages and affects nothing else.
    pub fn new(plan: RoomPlan, clock: fn() -> Duration) -> Self {
        Self { state: State::Planned(plan.into()), clock, laps: Laps::default() }
    }

    pub fn world_mut(&mut self) -> Option<&mut World> {
        match &mut self.state {
            State::Running(running) => Some(&mut running.world),
            _ => None,
        }
    }

    /// Runs one tick and leaves `inbox` empty.
    pub fn tick(&mut self, now: Duration, inbox: &mut Vec<Inbound>) -> Outbox {
        let ticked = catch_unwind(AssertUnwindSafe(|| self.try_tick(now, inbox)));
        inbox.clear();
        ticked.unwrap_or_else(|panic| Err(panic_text(&*panic))).unwrap_or_else(|cause| {
            faults::take_caught();
            Outbox { reports: vec![Report::Ended(Refusal::RoomFailed(cause))], ..Outbox::default() }
        })
    }

    fn try_tick(&mut self, now: Duration, inbox: &mut Vec<Inbound>) -> Result<Outbox, String> {
        let mut running = match mem::replace(&mut self.state, State::Ended) {
            State::Planned(plan) => build(*plan, now)?,
            State::Running(running) => running,
            State::Ended => return Ok(Outbox::default()),
        };
        let Running { world, schedule, first } = &mut *running;
        let mut info = world.resource_mut::<RoomInfo>();
        let (settings, last) = (info.settings(), info.tick);
        let is_event_mode = settings.is_event_mode();
        // The microsecond makes up for steps that are rounded down.
        let by_the_clock =
            || first.0 + settings.ticks_in(now.saturating_sub(first.1) + Duration::from_micros(1));
        let tick = if is_event_mode { by_the_clock().max(last + 1) } else { last + 1 };
        let step = settings.step().saturating_mul((tick - last).try_into().unwrap_or(u32::MAX));
        (info.tick, info.now) = (tick, now);

        world.resource_mut::<Time>().advance_by(step);
        world.resource_mut::<Time<Fixed>>().advance_by(step);

        let inbound = &mut world.resource_mut::<Inbox>().into_inner().inbound;
        // NPCs have put theirs in already.
        if inbound.is_empty() {
            mem::swap(inbound, inbox)
        } else {
            inbound.append(inbox)
        }
        self.laps = timings::time_stages(self.clock, || schedule.run(world));
        for fault in faults::take_caught() {
            faults::report(world, fault);
        }

        let counts = mem::take(&mut world.resource_mut::<Counters>().0);
        let idle_until = is_event_mode.then(|| next_due(world));
        let outbox =
            Outbox { tick, counts, idle_until, ..mem::take(&mut *world.resource_mut::<Outbox>()) };
        if !outbox.reports.iter().any(|report| matches!(report, Report::Ended(_))) {
            self.state = State::Running(running);
        }
        Ok(outbox)
    }
}

fn next_due(world: &World) -> Duration {
    let (seats, info) = (world.resource::<Seats>(), world.resource::<RoomInfo>());
    let rounds = seats.taken().filter_map(|seat| seat.connection.as_ref()?.viewer.next_round());
    let round = rounds.chain(seats.with_post.first().map(|_| 0)).min();
    let round =
        round.map(|tick| info.now + info.settings().step() * tick.saturating_sub(info.tick) as u32);
    [round, receive::next_due(world), ownership::next_due(world)]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(Duration::MAX)
}

pub(crate) fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| panic.downcast_ref().copied());
    text.unwrap_or("a system panicked").into()
}

fn build(plan: RoomPlan, now: Duration) -> Result<Box<Running>, String> {
    let RoomPlan { blueprint, name, options, seed, first_tick } = plan;
    let mut app = App::empty();
    faults::catch_errors(app.world_mut());
    app.insert_resource(blueprint.reflection.clone())
        .insert_resource(RoomInfo {
            blueprint: blueprint.clone(),
            name,
            tick: first_tick - 1,
            now,
            round_start: 0,
            key: blake3::derive_key("heronry room", &seed),
        })
        .insert_resource(RoomRng(ChaCha20Rng::from_seed(seed).into()))
        .insert_resource(Time::<Fixed>::from_duration(blueprint.settings.step()))
        .init_resource::<Time>()
        .init_resource::<Counters>()
        .init_resource::<MessageRegistry>()
        .init_resource::<Outbox>()
        .init_resource::<MainScheduleOrder>()
        .init_resource::<FixedMainScheduleOrder>()
        .add_plugins((
            entities::plugin,
            receive::plugin,
            ownership::plugin,
            writes::plugin,
            interest::plugin,
            replay::plugin,
            super::movement::plugin,
        ));
    if let Some(rule) = &blueprint.options {
        (rule.insert)(app.world_mut(), &options);
    }
    (blueprint.rules)(&mut app);
    app.finish();
    app.cleanup();
    if app.is_plugin_added::<TimePlugin>() {
        return Err("a room moves `Time` by its fixed step; remove `TimePlugin`".into());
    }

    let mut world = mem::take(app.world_mut());
    if let Some(mistakes) = world.remove_resource::<Mistakes>() {
        return Err(mistakes.0.join("\n"));
    }
    let schedule = stage::assemble(&mut world)?;
    check_inputs(
        &world,
        &blueprint,
        ("Input", type_name::<Input<()>>()),
        blueprint.registry.input.as_ref(),
    )?;
    check_inputs(
        &world,
        &blueprint,
        ("Pulse", type_name::<Pulse<()>>()),
        blueprint.registry.pulse.as_ref(),
    )?;
    hooks::check(&world, &blueprint.registry)?;
    Ok(Running { world, schedule, first: (first_tick, now) }.into())
}

/// A query for an input that was never declared would match nothing, silently.
fn check_inputs(
    world: &World,
    blueprint: &Blueprint,
    (name, instance): (&str, &str),
    declared: Option<&DeclaredInput>,
) -> Result<(), String> {
    let is_event_mode = blueprint.settings.is_event_mode();
    let declared = declared.filter(|_| !is_event_mode).map(|input| input.type_name);
    match stage::type_arguments(world, instance).find(|input| Some(&**input) != declared) {
        Some(input) if is_event_mode => Err(format!(
            "a system reads `{name}<{input}>`, and `mode = \"event\"` takes no inputs; use calls or messages"
        )),
        Some(input) => Err(format!(
            "a system reads `{name}<{input}>`, which needs `protocol.{}::<{input}>()`",
            name.to_lowercase()
        )),
        None => Ok(()),
    }
}
