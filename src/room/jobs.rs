//! Work that runs off the tick. A job is data until the host runs it, so a room can be saved while it waits.

use std::{any::Any, collections::BTreeMap, fmt, panic::AssertUnwindSafe, time::Duration};

use bevy_app::App;
use bevy_ecs::prelude::*;
use futures_util::{FutureExt, future::BoxFuture};

use super::{
    Counters, Fault, RoomInfo, faults,
    mail::{Outbox, Report},
    panic_text,
    save::{self, table::Keeping},
    seats::announce,
};
use crate::protocol::{
    Payload, Refusal,
    bucket::{Bucket, Rate},
    schema::short_name,
};

/// Async work, such as a call to a team's backend or to a model. It runs on a Tokio runtime, once the tick that started
/// it may be heard of.
///
/// ```
/// # use heronry::prelude::*;
/// # async fn ask_model(_: &str) -> Result<String> { Ok("Welcome.".into()) }
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Greeting {
///     name: String,
/// }
///
/// impl Job for Greeting {
///     type Output = String;
///
///     async fn run(self) -> Result<String> {
///         ask_model(&self.name).await
///     }
///
///     fn fallback(&self) -> String {
///         format!("Hello, {}.", self.name)
///     }
/// }
/// ```
pub trait Job: Payload + Clone {
    /// What the room gets.
    type Output: Send + Sync + 'static;

    /// How long it may take. Then it is dropped.
    const TIMEOUT: Duration = Duration::from_secs(5);

    /// Does the work.
    fn run(self) -> impl Future<Output = Result<Self::Output>> + Send;

    /// What the room gets if the work fails, takes too long, is over a limit, or is cut off by a restore.
    fn fallback(&self) -> Self::Output;
}

/// A job has ended. Each ends once.
#[derive(Event)]
pub struct JobDone<J: Job> {
    /// As it was started.
    pub job: J,
    /// Its result, or its fallback.
    pub output: J::Output,
    /// Why it is the fallback.
    pub failure: Option<Refusal>,
}

/// Adds jobs to Bevy's `App`.
pub trait RoomJobs {
    /// Lets systems start this with `commands.start_job`.
    fn job<J: Job>(&mut self) -> &mut Self;
}

type Outcome = Result<Box<dyn Any + Send + Sync>, Refusal>;

/// A job on its way to the host.
pub(crate) struct JobOrder {
    pub number: u64,
    pub timeout: Duration,
    work: Box<dyn FnOnce() -> BoxFuture<'static, Result<Box<dyn Any + Send + Sync>>> + Send + Sync>,
}

impl JobOrder {
    pub async fn run(self) -> Outcome {
        let ran = AssertUnwindSafe(async { (self.work)().await }).catch_unwind().await;
        ran.map_err(|panic| panic_text(&*panic))
            .and_then(|ran| ran.map_err(|error| error.to_string()))
            .map_err(|cause| Refusal::JobFailed(cause.trim().into()))
    }
}

impl fmt::Debug for JobOrder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "job {}", self.number)
    }
}

#[derive(Resource)]
struct Running<J: Job>(Vec<(u64, J)>);

type Finish = fn(&mut World, u64, Outcome);

#[derive(Resource, Default)]
struct Desk {
    next: u64,
    open: BTreeMap<u64, (Duration, Finish)>,
    started: Bucket,
    /// For each type: takes the jobs that a save held.
    kinds: BTreeMap<std::any::TypeId, fn(&mut World) -> Vec<(u64, Finish)>>,
}

impl RoomJobs for App {
    fn job<J: Job>(&mut self) -> &mut Self {
        let saved = |world: &mut World| {
            let running =
                world.get_resource::<Running<J>>().into_iter().flat_map(|running| &running.0);
            running.map(|(number, _)| (*number, end::<J> as Finish)).collect()
        };
        self.world_mut()
            .get_resource_or_init::<Desk>()
            .kinds
            .insert(std::any::TypeId::of::<J>(), saved);
        save::save_as(
            self,
            Keeping::Durable,
            |Running::<J>(jobs), _| (!jobs.is_empty()).then(|| jobs.clone()),
            |jobs, _| Some(Running(jobs)),
        );
        self
    }
}

pub(super) fn start<J: Job>(world: &mut World, job: J) {
    let info = world.resource::<RoomInfo>();
    let (now, most, rate) =
        (info.now, info.settings().jobs, f64::from(info.settings().jobs_per_second));
    let desk = world
        .get_resource_mut::<Desk>()
        .filter(|desk| desk.kinds.contains_key(&std::any::TypeId::of::<J>()));
    let desk = desk
        .unwrap_or_else(|| {
            panic!("`{0}` is started, which needs `app.job::<{0}>()`", short_name::<J>())
        })
        .into_inner();
    let limit = match desk.open.len() < most as usize {
        true if desk.started.take(
            Rate::new(rate, rate.max(most.into())),
            now.as_secs_f64(),
            1.0,
        ) =>
        {
            None
        }
        true => Some("jobs_per_second"),
        false => Some("jobs"),
    };
    // One that is refused ends in the next tick, so that an observer which tries again cannot loop.
    let (number, deadline) = (desk.next, now.saturating_add(J::TIMEOUT));
    desk.next += 1;
    desk.open.insert(number, (deadline, end::<J>));
    world.get_resource_or_insert_with(|| Running::<J>(Vec::new())).0.push((number, job.clone()));
    match limit {
        Some(limit) => {
            let refused = super::mail::Inbound::Job(number, Err(Refusal::RoomBusy(limit.into())));
            world.resource_mut::<super::receive::Inbox>().inbound.push(refused)
        }
        None => {
            let work = Box::new(|| job.run().map(|output| Ok(Box::new(output?) as _)).boxed());
            world.resource_mut::<Outbox>().reports.push(Report::Job(JobOrder {
                number,
                timeout: J::TIMEOUT,
                work,
            }))
        }
    }
}

fn end<J: Job>(world: &mut World, number: u64, outcome: Outcome) {
    let running = world.get_resource_mut::<Running<J>>();
    let Some((_, job)) = running
        .and_then(|mut running| running.0.extract_if(.., |(other, _)| *other == number).next())
    else {
        return;
    };
    let (output, failure) = match outcome.map(|output| output.downcast()) {
        Ok(Ok(output)) => (*output, None),
        other => (job.fallback(), other.err()),
    };
    if let Some(Refusal::JobFailed(message)) = failure.clone() {
        faults::report(world, Fault { kind: "failed_jobs", source: short_name::<J>(), message });
    }
    world
        .resource_mut::<Counters>()
        .add(if failure.is_some() { "job_fallbacks" } else { "jobs" }, 1);
    announce(world, JobDone { job, output, failure });
}

pub(super) fn finish(world: &mut World, number: u64, outcome: Outcome) {
    if let Some((_, end)) =
        world.get_resource_mut::<Desk>().and_then(|mut desk| desk.open.remove(&number))
    {
        end(world, number, outcome);
    }
}

pub(super) fn fail_overdue(world: &mut World, now: Duration) {
    let Some(desk) = world.get_resource::<Desk>() else { return };
    let overdue: Vec<_> = desk
        .open
        .iter()
        .filter(|(_, (deadline, _))| *deadline <= now)
        .map(|(number, _)| *number)
        .collect();
    overdue.into_iter().for_each(|number| finish(world, number, Err(Refusal::Timeout)));
}

/// Ends the jobs that the room had when it was saved. They may have run, so none is run again.
pub(super) fn abandon_all(world: &mut World) {
    let Some(kinds) = world.get_resource::<Desk>().map(|desk| desk.kinds.clone()) else { return };
    let mut saved: Vec<_> = kinds.into_values().flat_map(|saved| saved(world)).collect();
    saved.sort_by_key(|(number, _)| *number);
    let mut desk = world.resource_mut::<Desk>();
    desk.open.clear();
    desk.next = desk.next.max(saved.last().map_or(0, |(number, _)| number + 1));
    saved.into_iter().for_each(|(number, end)| end(world, number, Err(Refusal::RoomRestored)));
}

pub(super) fn next_due(world: &World) -> Option<Duration> {
    world.get_resource::<Desk>()?.open.values().map(|(deadline, _)| *deadline).min()
}
