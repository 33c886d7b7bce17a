//! One room: a Bevy world and the stages that run in it.
//!
//! A room does no I/O and reads no clock. The time and an inbox go into each tick, and an outbox
//! comes out. This module holds what a game's systems use inside a room.

pub(crate) mod agents;
mod blueprint;
mod control;
mod door;
mod entities;
mod faults;
mod history;
mod hooks;
mod info;
mod inputs;
pub(crate) mod inspection;
mod interest;
mod jobs;
pub(crate) mod local;
pub(crate) mod logbook;
pub(crate) mod mail;
mod movement;
mod ownership;
mod physics;
mod post;
mod receive;
mod replay;
mod rewind;
mod runner;
pub(crate) mod save;
mod seating;
mod seats;
mod services;
mod settings;
mod stage;
mod timers;
mod timings;
mod writes;

pub use agents::{AgentCommands, AgentHooks, AgentSaid, Goal};
pub(crate) use blueprint::{Blueprint, OptionsRule, Rules};
pub use control::{LoadedMap, RoomCommands};
pub use door::{Access, Door};
pub use entities::{
    AlwaysVisible, Body, BodyOf, Replicated, Rewindable, SeenBy, ShowResults, Viewpoint,
};
pub use faults::Fault;
pub use hooks::{Arriving, Called, RoomHooks, Sent, TransferRequest, Verdict, Write};
pub use info::{Counters, RoomInfo, RoomRng};
pub(crate) use jobs::JobOrder;
pub use jobs::{Job, JobDone, RoomJobs};
pub use ownership::{AfterHold, Claimable, Held, Hold, Owner, Owns, Transfer, Transferred};
#[cfg(feature = "physics2d")]
pub use physics::Physics2d;
#[cfg(feature = "physics3d")]
pub use physics::Physics3d;
pub use post::To;
pub(crate) use replay::CutJob;
pub use replay::{Cut, Excerpt, ExcerptReady, ReplaySaved, ReplayView, Replays};
pub use rewind::{Past, Rewind};
pub(crate) use runner::{Room, RoomPlan, panic_text};
pub use save::{
    Capacity, FallingAsleep, FromRoom, Published, Returned, RoomSaved, RoomSaves, Stopping,
    Unsaved, Woke,
};
pub use seats::{Dropped, Joined, LeaveReason, Left, Resumed, Watcher, Watching};
pub use services::{RequestId, Served, Services, Who};
pub use settings::{Mode, Retention, Settings};
pub use stage::{Stage, Tick};
pub use timers::{AlarmRang, Alarms, TimerFired, Timers};
pub use timings::{StageTime, Timings};
pub use writes::{OwnerMoved, Quota, Undeletable};

pub use crate::protocol::{
    board::{Board, Period},
    queue::{Booked, Booking, Queue},
    save::SaveKind,
    service::{Datum, DatumSet, Rated, RoundRecord, RoundResult, Scored},
    stored::Saved,
};
