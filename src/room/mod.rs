//! One room: a Bevy world and the stages that run in it.
//!
//! A room does no I/O and reads no clock. The time and an inbox go into each tick, and an outbox
//! comes out. This module holds what a game's systems use inside a room.

mod blueprint;
mod control;
mod entities;
mod faults;
mod history;
mod hooks;
mod info;
mod inputs;
mod interest;
pub(crate) mod local;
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
mod settings;
mod stage;
mod timers;
mod timings;
mod writes;

pub(crate) use blueprint::{Blueprint, OptionsRule, Rules};
pub use control::{LoadedMap, RoomCommands};
pub use entities::{
    AlwaysVisible, Body, BodyOf, Replicated, Rewindable, SeenBy, ShowResults, Viewpoint,
};
pub use faults::Fault;
pub use hooks::{Called, RoomHooks, Sent, TransferRequest, Verdict, Write};
pub use info::{Counters, RoomInfo, RoomRng};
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
    Capacity, FallingAsleep, FromRoom, Returned, RoomSaved, RoomSaves, Stopping, Unsaved, Woke,
};
pub use seats::{Dropped, Joined, LeaveReason, Left, Resumed, Watcher, Watching};
pub use settings::{Mode, Retention, Settings};
pub use stage::{Stage, Tick};
pub use timers::{AlarmRang, Alarms, TimerFired, Timers};
pub use timings::{StageTime, Timings};
pub use writes::{OwnerMoved, Quota, Undeletable};

pub use crate::protocol::{save::SaveKind, stored::Saved};
