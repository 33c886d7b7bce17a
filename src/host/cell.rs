//! The part of a running room that other threads may touch.

use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::directory::RoomId;
use crate::room::{Timings, mail::Inbound};

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub tick: u64,
    pub skipped_ticks: u64,
    pub timings: Timings,
}

pub(super) struct Cell {
    pub id: RoomId,
    pub game: String,
    pub name: String,
    pub inbox: Mutex<Vec<Inbound>>,
    pub progress: Mutex<Progress>,
    /// Set by the watchdog. Whatever the room's tick gives, if it ever returns, is thrown away.
    pub is_abandoned: AtomicBool,
}

impl Cell {
    pub fn new(id: RoomId, game: String, name: String) -> Self {
        Self {
            id,
            game,
            name,
            inbox: Mutex::default(),
            progress: Mutex::default(),
            is_abandoned: false.into(),
        }
    }

    pub fn post(&self, inbound: Inbound) {
        self.inbox.lock().push(inbound);
    }
}
