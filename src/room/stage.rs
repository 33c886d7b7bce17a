//! The order of a tick, and how a game's systems and Bevy's own schedules are fitted into it.

use std::any::type_name;

use bevy_app::{
    App, AppExit, First, FixedMain, FixedMainScheduleOrder, Main, MainScheduleOrder, PostUpdate,
    RunFixedMainLoop,
};
use bevy_ecs::{
    prelude::*,
    schedule::{
        InternedScheduleLabel, InternedSystemSet, NodeId, ScheduleGraph, ScheduleLabel,
        SingleThreadedExecutor, graph::Direction,
    },
    system::ScheduleSystem,
};
use serde::{Deserialize, Serialize};

use super::timings;

/// The schedule that a room runs once a tick. A system with no [`Stage`] runs in `Game`.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tick;

/// The parts of a tick, in order. A system added to one runs after the room's own work in it.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Joins, leaves, inputs, due timers and the host's answers enter the world.
    Receive,
    /// Claims and releases change owners.
    Ownership,
    /// Clients' writes are judged and applied.
    Writes,
    /// The game's systems. `PreUpdate`, the fixed schedules and `Update` run first.
    Game,
    /// One fixed physics step.
    Physics,
    /// Poses are recorded.
    History,
    /// The game's systems that need this tick's physics: shots, contacts, scoring.
    Resolve,
    /// `PostUpdate` and `Last` run. Then changes are encoded and each viewer's are selected.
    Interest,
    /// The tick is added to the replay ring.
    Replay,
    /// Frames leave the world.
    Send,
}

impl Stage {
    /// Every stage, in the order they run.
    pub const ALL: [Self; 10] = [
        Self::Receive,
        Self::Ownership,
        Self::Writes,
        Self::Game,
        Self::Physics,
        Self::History,
        Self::Resolve,
        Self::Interest,
        Self::Replay,
        Self::Send,
    ];
}

/// What comes before a stage's public set.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Opening {
    Lap(Stage),
    Work(Stage),
}

/// Adds the room's own work for a stage.
pub(super) fn open_with<M>(
    app: &mut App,
    stage: Stage,
    systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
) {
    app.add_systems(Tick, systems.in_set(Opening::Work(stage)));
}

/// Orders the stages and runs the startup schedules. Call it after the game's rules, when every
/// schedule is known. It gives the `Tick` schedule, which the world no longer holds.
pub(super) fn assemble(world: &mut World) -> Result<Schedule, String> {
    let order = world.remove_resource::<MainScheduleOrder>().unwrap_or_default();
    let around = bevy_schedules(world, &order)?;
    let mut tick =
        world.resource_mut::<Schedules>().remove(Tick).unwrap_or_else(|| Schedule::new(Tick));
    for unstaged in unstaged_systems(tick.graph()) {
        tick.configure_sets((
            Opening::Work(Stage::Game).before(unstaged),
            Opening::Lap(Stage::Physics).after(unstaged),
        ));
    }
    let is_named = |set: InternedSystemSet| tick.graph().system_sets.get_key(set).is_some();
    let is_used =
        Stage::ALL.map(|stage| is_named(stage.intern()) || is_named(Opening::Work(stage).intern()));
    for (index, stage) in Stage::ALL.into_iter().enumerate() {
        let schedules: Vec<_> =
            around.iter().filter(|(at, _)| *at == stage).map(|(_, label)| *label).collect();
        // Unstaged systems are ordered against the opening of `Physics`, so it is always there.
        if is_used[index] || !schedules.is_empty() || stage == Stage::Physics {
            let open = move |world: &mut World| {
                timings::lap(Some(stage));
                schedules.iter().for_each(|label| world.run_schedule(*label));
            };
            tick.add_systems(open.in_set(Opening::Lap(stage)));
        }
        tick.configure_sets((Opening::Lap(stage), Opening::Work(stage), stage).chain());
        if let Some(next) = Stage::ALL.get(index + 1) {
            tick.configure_sets(stage.before(Opening::Lap(*next)));
        }
    }
    if let Err(error) = tick.initialize(world) {
        let cause = error.to_string(tick.graph(), world);
        return Err(format!(
            "{}\nGive each system named here a stage: `.in_set(Stage::Game)`",
            cause.trim()
        ));
    }

    for label in order.startup_labels {
        // A game need not use every one.
        world.try_run_schedule(label).ok();
        world.resource_mut::<Schedules>().remove(label);
    }
    Ok(tick)
}

/// Bevy's own schedules that have work, each with the stage that it opens.
fn bevy_schedules(
    world: &mut World,
    main: &MainScheduleOrder,
) -> Result<Vec<(Stage, InternedScheduleLabel)>, String> {
    let fixed = world.remove_resource::<FixedMainScheduleOrder>().unwrap_or_default();
    let has_messages = type_arguments(world, type_name::<Messages<AppExit>>()).next().is_some();
    let mut schedules = world.resource_mut::<Schedules>();
    for (_, schedule) in schedules.iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    let is_used = |label: InternedScheduleLabel| {
        // `First` always holds the system that ages messages.
        let idle = usize::from(label == First.intern() && !has_messages);
        schedules.get(label).is_some_and(|schedule| schedule.graph().systems.len() > idle)
    };
    if let Some(label) =
        [Main.intern(), FixedMain.intern()].into_iter().find(|label| is_used(*label))
    {
        return Err(format!("rooms never run `{label:?}`; add those systems to `Tick`"));
    }

    let (mut stage, mut used) = (Stage::Receive, Vec::new());
    for label in &main.labels {
        if *label == PostUpdate.intern() {
            stage = Stage::Interest;
        }
        let inner = if *label == RunFixedMainLoop.intern() { &fixed.labels[..] } else { &[] };
        used.extend(
            [label]
                .into_iter()
                .chain(inner)
                .filter(|label| is_used(**label))
                .map(|label| (stage, *label)),
        );
        if *label == First.intern() {
            stage = Stage::Game;
        }
    }
    Ok(used)
}

/// The types that the world knows a generic component with, given the name of any one instance.
pub(super) fn type_arguments(world: &World, instance: &str) -> impl Iterator<Item = String> {
    let generic = instance.split_inclusive('<').next().unwrap_or(instance);
    let argument =
        move |name: &str| Some(name.strip_prefix(generic)?.strip_suffix('>')?.to_owned());
    world.components().iter_registered().filter_map(move |component| argument(&component.name()))
}

/// The sets that name each system which is in no stage.
fn unstaged_systems(graph: &ScheduleGraph) -> Vec<InternedSystemSet> {
    let sets =
        Stage::ALL.into_iter().flat_map(|stage| [stage.intern(), Opening::Work(stage).intern()]);
    let mut unvisited: Vec<_> =
        sets.filter_map(|set| graph.system_sets.get_key(set)).map(NodeId::Set).collect();
    let mut staged = bevy_platform::collections::HashSet::new();
    while let Some(node) = unvisited.pop() {
        if staged.insert(node) {
            unvisited.extend(graph.hierarchy().neighbors_directed(node, Direction::Outgoing));
        }
    }
    let unstaged = graph.systems.iter().filter(|(key, ..)| !staged.contains(&NodeId::System(*key)));
    unstaged.filter_map(|(_, system, _)| system.default_system_sets().first().copied()).collect()
}
