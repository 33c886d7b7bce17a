//! What a test can do to the harness's server and to its store.

use std::{path::Path, time::Duration};

use bevy_ecs::prelude::*;

use super::Harness;
use crate::{
    Game, SaveInfo,
    client::Join,
    host::directory::{Action, Chore},
    protocol::{Refusal, WiringError},
    room::save::audit,
    store::{Done, Outcome, Replacement, Sabotage, backup},
    testing::process::Process,
};

impl Harness {
    /// The world of a room that is awake, whether or not a client is in it.
    pub fn world_of(&mut self, room: &str) -> Option<&mut World> {
        let hosted = self.process.hosted(&self.key(room))?;
        hosted.idle_until = Duration::ZERO;
        hosted.room.world_mut()
    }

    /// Lets time pass with no ticks, as for a room that sleeps.
    pub fn skip(&mut self, time: Duration) {
        self.start += time;
        self.tick();
    }

    /// Has each of the store's commits take this long.
    pub fn set_store_delay(&mut self, delay: Duration) {
        self.disk.delay = delay;
    }

    /// Lets the store run `after` more statements, and fails the next `count`.
    pub fn fail_store(&mut self, after: u64, count: u64) {
        let first = self.store_steps().saturating_add(after);
        self.disk.database.sabotage.failing = first..first.saturating_add(count);
    }

    /// How many statements the store has been given.
    pub fn store_steps(&self) -> u64 {
        self.disk.database.sabotage.steps
    }

    /// Kills the server without a word, and starts another on the same store, which works again. Clients resume
    /// by themselves.
    pub fn crash(&mut self) {
        self.replace_process(&self.game.clone()).expect("the game has started before");
    }

    /// Begins to stop as at SIGTERM, with a drain of up to `time`.
    pub fn drain(&mut self, time: Duration) {
        self.process.directory.stop(time, self.now());
    }

    /// Whether a server that drains has saved every room, and would exit.
    pub fn has_stopped(&self) -> bool {
        self.process.directory.is_stopping() && self.process.directory.is_empty()
    }

    /// Stops the server as at SIGTERM, and starts another on the same store.
    #[track_caller]
    pub fn restart(&mut self) {
        self.deploy(&self.game.clone()).expect("the game has started before");
    }

    /// The same, with a new build of the game. Clients of another protocol are refused.
    #[track_caller]
    pub fn deploy(&mut self, game: &Game) -> Result<(), WiringError> {
        self.drain(Duration::ZERO);
        self.run_until(|harness| harness.has_stopped());
        self.run(Duration::from_millis(500));
        self.replace_process(game)
    }

    fn replace_process(&mut self, game: &Game) -> Result<(), WiringError> {
        let (blueprint, now) = (game.blueprint()?, self.now());
        (self.start, self.ticks, self.game) = (now, 0, game.clone());
        self.join = Join::with_registry(game.name.clone(), blueprint.registry.clone());
        // Whoever waits for an answer hears that the connection broke.
        self.process.directory.hang_up_on_applicants();
        self.process.directory.actions.retain(|action| matches!(action, Action::Admit(_, Err(_))));
        let unanswered = std::mem::take(&mut self.process.directory.actions);
        self.process = Process::new(blueprint, self.limits.clone(), &self.disk, &mut self.rng);
        self.process.directory.actions = unanswered;
        self.peers.iter_mut().flat_map(|peer| &mut peer.wires).for_each(|wire| wire.kill());
        self.by_link.clear();
        self.disk.database.sabotage = Sabotage { steps: self.store_steps(), ..Sabotage::default() };
        self.disk.database.take_over(now).expect("the store should work");
        Ok(())
    }

    /// Writes the store to a new file, as `heronry backup` does.
    #[track_caller]
    pub fn back_up(&mut self, file: impl AsRef<Path>) {
        self.disk.database.copy_to(file.as_ref()).expect("the backup should be written");
    }

    /// Kills the server, and starts another on a copy of a backup.
    #[track_caller]
    pub fn start_from(&mut self, file: impl AsRef<Path>) {
        let (folder, mut database) =
            backup::scratch_copy(file.as_ref()).expect("the backup should open");
        database.outlive_clients(self.now()).expect("the store should work");
        (self.disk.database, self.disk.folder) = (database, Some(folder));
        self.crash();
    }

    #[track_caller]
    pub(super) fn operate(&mut self, room: &str, chore: Chore) -> Outcome {
        let key = self.key(room);
        self.ask(|directory, caller, now| directory.do_chore(caller, key, chore, now))
    }

    /// A room's saves, oldest first, as `rooms saves` lists them.
    #[track_caller]
    pub fn saves(&mut self, room: &str) -> Result<Vec<SaveInfo>, Refusal> {
        self.operate(room, Chore::ListSaves)
            .map(|done| if let Done::Saves(saves) = done { saves } else { Vec::new() })
    }

    /// As `rooms restore`.
    #[track_caller]
    pub fn restore_room(&mut self, room: &str, save: u64, force: bool) -> Result<(), Refusal> {
        self.operate(room, Chore::Restore { number: save, is_forced: force }).map(drop)
    }

    /// As `rooms reset`.
    #[track_caller]
    pub fn reset_room(&mut self, room: &str) -> Result<(), Refusal> {
        self.operate(room, Chore::Replace(Replacement::NewRoom)).map(drop)
    }

    /// As `rooms wake`.
    #[track_caller]
    pub fn wake_room(&mut self, room: &str) -> Result<(), Refusal> {
        self.operate(room, Chore::Wake).map(drop)
    }

    /// What would not come back if the room were saved and restored now.
    pub(in crate::testing) fn unrestorable(&mut self, room: &str) -> Vec<String> {
        let options =
            self.process.directory.find(&self.key(room)).map(|(_, entry)| entry.options.clone());
        let world = self.world_of(room);
        let found = world.zip(options).map(|(world, options)| audit::differences(world, options));
        found.map_or(Vec::new(), |found| found.map_or_else(|cause| vec![cause], Vec::from_iter))
    }
}
