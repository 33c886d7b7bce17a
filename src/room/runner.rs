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
    Blueprint, Booking, Counters, RoomInfo, RoomRng, agents, door, entities, faults, hooks,
    interest,
    mail::{Ending, Inbound, Outbox, Report},
    ownership,
    receive::{self, Inbox},
    replay,
    save::{
        self, Woke,
        audit::Started,
        characters, letters,
        life::{Life, Saver},
        load, restore,
    },
    seats::Seats,
    services, stage,
    timings::{self, Laps},
    writes,
};
use crate::protocol::{
    Input, Pulse, Refusal, limits,
    registry::DeclaredInput,
    save::{Stored, read_head},
};

/// What one room is made from.
pub(crate) struct RoomPlan {
    pub blueprint: Arc<Blueprint>,
    pub name: String,
    /// As [`Blueprint::options`] gave them.
    pub options: serde_json::Value,
    pub booking: Option<Booking>,
    pub is_public: bool,
    pub seed: [u8; 32],
    pub first_tick: u64,
    pub epoch: u64,
    /// If it has a history, that overrides the seed and the first tick.
    pub stored: Stored,
}

impl RoomPlan {
    pub fn new(blueprint: Arc<Blueprint>, name: String, options: serde_json::Value) -> Self {
        Self {
            blueprint,
            name,
            options,
            booking: None,
            is_public: true,
            seed: [0; 32],
            first_tick: 1,
            epoch: 1,
            stored: Stored::default(),
        }
    }
}

/// Mistakes that the game's rules made while the room was built.
#[derive(Resource, Default)]
pub(super) struct Mistakes(pub Vec<String>);

struct Running {
    world: World,
    saver: Saver,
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
    /// How many of its outboxes the host holds. The host sets it.
    pub backlog: usize,
}

impl Room {
    /// `clock` times the stages and affects nothing else.
    pub fn new(plan: RoomPlan, clock: fn() -> Duration) -> Self {
        Self { state: State::Planned(plan.into()), clock, laps: Laps::default(), backlog: 0 }
    }

    /// One whose world can be looked at before its first tick.
    pub(super) fn built(plan: RoomPlan, now: Duration) -> Result<Self, String> {
        let running = build(plan, now).map_err(|ending| ending.refusal().to_string())?;
        Ok(Self {
            state: State::Running(running.into()),
            clock: Duration::default,
            laps: Laps::default(),
            backlog: 0,
        })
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
        let letter = letters::take_last_read();
        ticked.unwrap_or_else(|panic| Err(failed(panic_text(&*panic)))).unwrap_or_else(|ending| {
            faults::take_caught();
            let mut outbox = Outbox::ended(ending);
            outbox.reports.extend(letter.map(Report::Choked));
            outbox
        })
    }

    fn try_tick(&mut self, now: Duration, inbox: &mut Vec<Inbound>) -> Result<Outbox, Ending> {
        let mut running = match mem::replace(&mut self.state, State::Ended) {
            State::Planned(plan) => build(*plan, now)?.into(),
            State::Running(running) => running,
            State::Ended => return Ok(Outbox::default()),
        };
        let Running { world, saver, schedule, first } = &mut *running;
        let mut info = world.resource_mut::<RoomInfo>();
        let (settings, last) = (info.settings(), info.tick);
        let is_event_mode = settings.is_event_mode();
        // The microsecond makes up for steps that are rounded down.
        let by_the_clock =
            || first.0 + settings.ticks_in(now.saturating_sub(first.1) + Duration::from_micros(1));
        let tick = if is_event_mode { by_the_clock().max(last + 1) } else { last + 1 };
        let step = settings.step().saturating_mul((tick - last).try_into().unwrap_or(u32::MAX));
        if self.backlog as u64 >= info.held.0
            || tick > info.held.1 + 2 * settings.ticks_in(limits::COMMIT_LAG)
        {
            info.held = (self.backlog as u64, tick);
        }
        (info.tick, info.now, info.elapsed) = (tick, now, info.elapsed + step);

        world.resource_mut::<Time>().advance_by(step);
        world.resource_mut::<Time<Fixed>>().advance_by(step);

        let inbound = &mut world.resource_mut::<Inbox>().into_inner().inbound;
        // NPCs have put theirs in already.
        if inbound.is_empty() {
            mem::swap(inbound, inbox)
        } else {
            inbound.append(inbox)
        }
        let mut commit = Ok(None);
        self.laps = timings::time_stages(self.clock, || {
            schedule.run(world);
            commit = saver.finish_tick(world);
        });
        let commit = match commit {
            Ok(commit) => commit.map(Box::new),
            Err(last) => {
                faults::take_caught();
                return Ok(*last);
            }
        };
        for fault in faults::take_caught() {
            faults::report(world, fault);
        }

        let counts = mem::take(&mut world.resource_mut::<Counters>().0);
        let idle_until = is_event_mode.then(|| next_due(world, saver));
        let outbox = Outbox {
            tick,
            commit,
            counts,
            idle_until,
            ..mem::take(&mut *world.resource_mut::<Outbox>())
        };
        if !outbox.is_last() {
            self.state = State::Running(running);
        }
        Ok(outbox)
    }
}

fn failed(cause: String) -> Ending {
    Ending::Failed(Refusal::RoomFailed(cause))
}

fn next_due(world: &World, saver: &Saver) -> Duration {
    let (seats, info) = (world.resource::<Seats>(), world.resource::<RoomInfo>());
    let rounds = seats.taken().filter_map(|seat| seat.connection.as_ref()?.viewer.next_round());
    let round = rounds.chain(seats.with_post.first().map(|_| 0)).min();
    let round =
        round.map(|tick| info.now + info.settings().step() * tick.saturating_sub(info.tick) as u32);
    [
        round,
        receive::next_due(world),
        ownership::next_due(world),
        saver.next_due(world),
        replay::next_due(world),
    ]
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

fn build(plan: RoomPlan, now: Duration) -> Result<Running, Ending> {
    let RoomPlan { blueprint, name, options, booking, is_public, seed, first_tick, epoch, stored } =
        plan;
    let last = stored
        .history
        .last()
        .map(|record| read_head(&mut &record[..]))
        .transpose()
        .map_err(Ending::Unloadable)?;
    let (seed, first) =
        last.as_ref().map_or((seed, (first_tick, now)), |head| (head.seed, (head.tick, head.now)));
    let woke = last.as_ref().map(|head| Woke {
        slept: now.saturating_sub(head.now),
        after_crash: !head.is_final || head.epoch != stored.epoch,
    });
    let mut app = App::empty();
    faults::catch_errors(app.world_mut());
    app.insert_resource(blueprint.reflection.clone())
        .insert_resource(RoomInfo {
            blueprint: blueprint.clone(),
            name,
            booking: booking.map(Box::new),
            is_public,
            tick: last.as_ref().map_or(first_tick - 1, |head| head.tick),
            now,
            round_start: 0,
            held: (0, 0),
            restored_tick: last.as_ref().map_or(0, |head| head.tick),
            elapsed: Duration::ZERO,
            epoch,
            seed,
            key: blake3::derive_key("heronry room", &[&seed[..], &epoch.to_le_bytes()].concat()),
            is_new: woke.is_none(),
            life: Life::new(woke),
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
            save::plugin,
            entities::plugin,
            receive::plugin,
            door::plugin,
            services::plugin,
            ownership::plugin,
            writes::plugin,
            interest::plugin,
            replay::plugin,
            super::movement::plugin,
        ));
    last.iter().for_each(|head| restore::counters(app.world_mut(), head));
    if let Some(rule) = &blueprint.options {
        (rule.insert)(app.world_mut(), &options);
    }
    (blueprint.rules)(&mut app);
    app.finish();
    app.cleanup();
    let mut world = check_rules(app).map_err(failed)?;
    characters::plugin(&mut world);
    let image = letters::check(&world, if last.is_some() { &stored.mail } else { &[] })
        .and_then(|()| load::image(&world, &stored.history))
        .map_err(Ending::Unloadable)?;
    let schedule = stage::assemble(&mut world)
        .and_then(|schedule| check_systems(&world, &blueprint).map(|()| schedule))
        .map_err(failed)?;
    image
        .map_or(Ok(()), |image| restore::restore(&mut world, image, &stored.characters))
        .map_err(Ending::Unloadable)?;
    // Neither is saved while it is as it began.
    world.init_resource::<door::Door>();
    world.init_resource::<services::Requests>();
    let started = Started(world.increment_change_tick());
    world.insert_resource(started);
    world
        .resource_mut::<Inbox>()
        .inbound
        .extend(stored.mail.into_iter().map(|letter| Inbound::Letter(letter.into())));
    let saver = Saver::new(&mut world, stored.records).map_err(failed)?;
    Ok(Running { world, saver, schedule, first })
}

fn check_rules(mut app: App) -> Result<World, String> {
    if app.is_plugin_added::<TimePlugin>() {
        return Err("a room moves `Time` by its fixed step; remove `TimePlugin`".into());
    }
    if let Some(mistakes) = app.world_mut().remove_resource::<Mistakes>() {
        return Err(mistakes.0.join("\n"));
    }
    save::table::finish(&mut app)?;
    Ok(mem::take(app.world_mut()))
}

fn check_systems(world: &World, blueprint: &Blueprint) -> Result<(), String> {
    let registry = &blueprint.registry;
    check_inputs(world, blueprint, ("Input", type_name::<Input<()>>()), registry.input.as_ref())?;
    check_inputs(world, blueprint, ("Pulse", type_name::<Pulse<()>>()), registry.pulse.as_ref())?;
    agents::check(world, &blueprint.settings)?;
    hooks::check(world, registry)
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
