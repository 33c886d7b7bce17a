//! Collects what goes wrong in a room without ending it, and keeps a repeating fault from
//! flooding the log.

use std::{cell::RefCell, time::Duration};

use bevy_ecs::{
    error::{ErrorContext, FallbackErrorHandler, Severity},
    prelude::*,
    system::SystemParamValidationError,
};
use bevy_platform::collections::HashMap;

use super::{
    Counters, RoomInfo,
    mail::{Outbox, Report},
};

/// One fault from one source is reported at most this often. Each is still counted.
const QUIET: Duration = Duration::from_secs(10);

/// Something that went wrong in a room, which carried on. The server logs these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The counter that it adds to, such as `system_errors` or `quarantined`.
    pub kind: &'static str,
    /// The system, type or setting at fault.
    pub source: String,
    /// What happened.
    pub message: String,
}

/// A system asked for something that the world lacks, such as a resource.
pub(super) const UNMET_PARAMETER: &str = "unmet_parameters";

#[derive(Resource, Default)]
struct LastReported(HashMap<(&'static str, String), Duration>);

thread_local! {
    // Bevy's handler is a bare function. A room's schedules run on the calling thread, so what
    // lands here belongs to the room being ticked.
    static CAUGHT: RefCell<Vec<Fault>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn catch_errors(world: &mut World) {
    world.insert_resource(FallbackErrorHandler(catch));
}

fn catch(error: BevyError, context: ErrorContext) {
    if matches!(error.severity(), Severity::Ignore) {
        return;
    }
    let kind =
        if error.is::<SystemParamValidationError>() { UNMET_PARAMETER } else { "system_errors" };
    let fault = Fault {
        kind,
        source: context.name().to_string(),
        message: error.to_string().trim().into(),
    };
    CAUGHT.with_borrow_mut(|caught| caught.push(fault));
}

pub(super) fn take_caught() -> Vec<Fault> {
    CAUGHT.take()
}

pub(super) fn quarantine(world: &mut World, type_name: &str, message: String) {
    report(world, Fault { kind: "quarantined", source: type_name.into(), message });
}

pub(super) fn report(world: &mut World, fault: Fault) {
    world.resource_mut::<Counters>().add(fault.kind, 1);
    let now = world.resource::<RoomInfo>().now;
    let mut reported = world.get_resource_or_init::<LastReported>();
    let key = (fault.kind, fault.source.clone());
    if reported.0.get(&key).is_none_or(|last| now >= *last + QUIET) {
        reported.0.insert(key, now);
        world.resource_mut::<Outbox>().reports.push(Report::Fault(fault));
    }
}
