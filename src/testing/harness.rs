//! The harness itself: the host's directory and rooms, stepped by hand.

mod services;
mod storage;

use std::{collections::HashMap, time::Duration};

use bevy_ecs::prelude::*;
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::{
    peer::{Peer, Wire},
    process::{Disk, Hosted, Process, Records},
};
use crate::{
    Game,
    bots::{Mind, Tally},
    client::{Client, Join, Status},
    host::{
        Limits,
        directory::{Action, Caller},
        quotas::Origin,
    },
    net::LinkConditions,
    protocol::{LinkId, Player, Refusal, ReplayId, WiringError, message::Item},
    room::{Fault, Timings, mail::Inbound},
    services::accounts::Account,
    store::{Outcome, RoomKey},
};

/// Clients and links move this many times in a tick.
const STEPS_A_TICK: u32 = 5;
/// The virtual clock starts in 2030.
const START: Duration = Duration::from_secs(1_900_000_000);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Names one of a harness's clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(usize);

/// One game's rooms and clients in memory. Its methods panic on misuse, as a test would want.
///
/// ```
/// # use heronry::{prelude::*, testing::Harness};
/// #[derive(Component, Serialize, Deserialize)]
/// struct Score(u32);
///
/// let game = Game::new("quiz", |protocol| drop(protocol.component::<Score>()), |_| {});
/// let mut harness = Harness::new(&game, 1)?;
/// let ada = harness.connect(LinkConditions { loss: 0.2, ..Default::default() });
///
/// harness.world(ada).spawn((Replicated, Score(7)));
/// harness.run_until(|harness| harness.client(ada).entities().any(|seen| seen.has::<Score>()));
/// # Ok::<(), heronry::protocol::WiringError>(())
/// ```
pub struct Harness {
    game: Game,
    join: Join,
    limits: Limits,
    process: Process,
    disk: Disk,
    records: Records,
    peers: Vec<Peer>,
    by_link: HashMap<LinkId, usize>,
    rng: ChaCha20Rng,
    /// The time of tick zero.
    start: Duration,
    ticks: u32,
    origin: Origin,
    script_counts: Tally,
    /// By the tokens that stand in for JWTs.
    accounts: HashMap<String, Account>,
    /// The answer to the operator's last order.
    reply: Option<Outcome>,
}

impl Harness {
    /// Checks the game's wiring as a server would at start.
    pub fn new(game: &Game, seed: u64) -> Result<Self, WiringError> {
        Self::with_limits(game, seed, Limits::default())
    }

    /// The same, with an operator's limits.
    pub fn with_limits(game: &Game, seed: u64, limits: Limits) -> Result<Self, WiringError> {
        let (blueprint, mut rng) = (game.blueprint()?, ChaCha20Rng::seed_from_u64(seed));
        let join = Join::with_registry(game.name.clone(), blueprint.registry.clone());
        let disk = Disk::new(rng.random());
        let process = Process::new(blueprint, limits.clone(), &disk, &mut rng);
        let (records, peers, by_link, script_counts, accounts) = Default::default();
        Ok(Self {
            game: game.clone(),
            join,
            limits,
            process,
            disk,
            records,
            peers,
            by_link,
            rng,
            start: START,
            ticks: 0,
            origin: Origin::Local,
            script_counts,
            accounts,
            reply: None,
        })
    }

    /// New rooms start at this tick, as if they had run for a long time.
    pub fn start_rooms_at(&mut self, tick: u64) {
        self.process.first_tick = tick.max(1);
    }

    /// Clients join as if they had the admin token, so they may always make a room.
    pub fn join_as_operator(&mut self) {
        self.origin = Origin::Operator;
    }

    /// Clients join as if from this address, so the limits on an address hold.
    pub fn join_from(&mut self, address: std::net::IpAddr) {
        self.origin = Origin::of(address);
    }

    /// None unless the client's room is running.
    pub(super) fn world_and_client(&mut self, id: ClientId) -> Option<(&mut World, &Client)> {
        let client = &self.peers[id.0].client;
        let key = self.key(client.room()?);
        Some((self.process.hosted(&key)?.room.world_mut()?, client))
    }

    fn key(&self, room: &str) -> RoomKey {
        RoomKey { game: self.game.name.clone(), name: room.into() }
    }

    /// A request for any room of the game, to adjust and give to [`add`](Self::add).
    pub fn join(&self) -> Join {
        self.join.clone()
    }

    /// Adds a client, which starts to join in the next tick.
    pub fn add(&mut self, join: Join, conditions: LinkConditions) -> ClientId {
        self.peers.push(Peer {
            client: Client::new(join),
            mind: None,
            conditions,
            wires: Vec::new(),
            transcript: None,
        });
        ClientId(self.peers.len() - 1)
    }

    /// Adds a client to any room and runs until it has its first frame.
    #[track_caller]
    pub fn connect(&mut self, conditions: LinkConditions) -> ClientId {
        let id = self.add(self.join(), conditions);
        self.settle(id).expect("the join should succeed");
        id
    }

    /// Runs until the client has a seat and a frame, or has been refused.
    #[track_caller]
    pub fn settle(&mut self, id: ClientId) -> Result<(), Refusal> {
        let frames = self.client(id).traffic().frames;
        self.run_until(|harness| {
            harness.client(id).traffic().frames > frames
                || matches!(harness.client(id).status(), Status::Ended(_))
        });
        if let Status::Ended(why) = self.client(id).status() { Err(why.clone()) } else { Ok(()) }
    }

    /// Has one of the game's scripts play for a client. The script then gets the client's events.
    #[track_caller]
    pub fn play(&mut self, id: ClientId, script: &str) {
        let script =
            self.game.script(Some(script)).unwrap_or_else(|problem| panic!("`{script}` {problem}"));
        self.peers[id.0].mind = Some(Mind::new(script, self.rng.random()));
    }

    /// Changes a client's link. A loss of 1 is a silent drop.
    pub fn set_link(&mut self, id: ClientId, conditions: LinkConditions) {
        self.peers[id.0].conditions = conditions;
        self.peers[id.0]
            .wires
            .last_mut()
            .into_iter()
            .for_each(|wire| wire.set_conditions(conditions));
    }

    /// A client, to read its view.
    pub fn client(&self, id: ClientId) -> &Client {
        &self.peers[id.0].client
    }

    /// A client, to act for its player.
    pub fn client_mut(&mut self, id: ClientId) -> &mut Client {
        &mut self.peers[id.0].client
    }

    /// Keeps a copy of each datagram that reaches the client from now on, as it is before encryption.
    pub fn start_transcript(&mut self, id: ClientId) {
        self.peers[id.0].transcript = Some(Vec::new());
    }

    /// Each datagram since [`start_transcript`](Self::start_transcript), with when it came. Two runs that
    /// differ only in what a client may not know give it equal transcripts.
    #[track_caller]
    pub fn transcript(&self, id: ClientId) -> &[(Duration, Vec<u8>)] {
        self.peers[id.0].transcript.as_ref().expect("the transcript should be started")
    }

    /// The world of the room that a client joined. An event-mode room then runs its next tick.
    #[track_caller]
    pub fn world(&mut self, id: ClientId) -> &mut World {
        let hosted = self.hosted(id);
        hosted.idle_until = Duration::ZERO;
        hosted.room.world_mut().expect("the room should be running")
    }

    /// The entity of a client's player in its room's world.
    #[track_caller]
    pub fn player(&mut self, id: ClientId) -> Entity {
        let (seat, world) = (self.client(id).seat(), self.world(id));
        let found = world
            .query::<(Entity, &Player)>()
            .iter(world)
            .find(|(_, player)| Some(player.seat()) == seat);
        found.expect("the client should have a seat").0
    }

    /// The stage times of the room that a client joined, by the real clock.
    #[track_caller]
    pub fn timings(&mut self, id: ClientId) -> &Timings {
        &self.hosted(id).timings
    }

    #[track_caller]
    fn hosted(&mut self, id: ClientId) -> &mut Hosted {
        let key = self.client(id).room().map(|name| self.key(name));
        key.and_then(|key| self.process.hosted(&key)).expect("the client's room should be awake")
    }

    /// The names of the rooms that are awake, oldest first.
    pub fn rooms(&self) -> Vec<&str> {
        self.process.directory.rooms().map(|(_, entry)| &*entry.key.name).collect()
    }

    /// What a server would have logged as errors.
    pub fn faults(&self) -> &[Fault] {
        &self.records.faults
    }

    /// The total of a counter of the scripts that clients [`play`](Self::play).
    pub fn script_count(&self, name: &str) -> u64 {
        self.script_counts.get(name).copied().unwrap_or(0)
    }

    /// The total of a counter of the rooms.
    pub fn count(&self, name: &str) -> u64 {
        self.records.counts.get(name).copied().unwrap_or(0)
    }

    /// A stored clip or match, as `GET /replays/ID` gives it.
    #[track_caller]
    pub fn replay(&mut self, id: ReplayId) -> Result<Vec<u8>, Refusal> {
        let (now, mut file) = (self.now(), Vec::new());
        let mut pages =
            self.disk.database.open_replay(id, false, now).expect("the store should work")?;
        std::io::Read::read_to_end(&mut pages, &mut file).expect("the store should work");
        Ok(file)
    }

    /// The real time that the rooms took in the last tick, without links or clients.
    pub fn tick_time(&self) -> Duration {
        self.records.tick_time
    }

    /// Runs the whole ticks in `time`.
    pub fn run(&mut self, time: Duration) {
        (0..self.game.settings.ticks_in(time)).for_each(|_| self.tick());
    }

    /// Ticks until `is_done`, and panics if two virtual minutes pass first.
    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..self.game.settings.ticks_in(LONGEST_WAIT) {
            if is_done(self) {
                return;
            }
            self.tick();
        }
        panic!("still not done after {LONGEST_WAIT:?}; faults: {:?}", self.faults());
    }

    /// Lets one tick's time pass, then ticks every room that is due. A client on a perfect link holds that
    /// tick's frame when this returns.
    pub fn tick(&mut self) {
        let times: [_; STEPS_A_TICK as usize] =
            std::array::from_fn(|step| self.time_at(step as u32 + 1));
        self.ticks += 1;
        for index in 0..self.peers.len() {
            (1..)
                .zip(times)
                .for_each(|(step, time)| self.step_peer(index, time, step < STEPS_A_TICK));
        }
        let now = self.now();
        self.process.directory.keep_house(now);
        self.act(now);
        self.process.tick(now, &mut self.records);
        self.act(now);
        for peer in &mut self.peers {
            peer.wires.iter_mut().for_each(|wire| wire.flush(now));
            peer.receive(now);
        }
    }

    /// The virtual wall time, since 1970.
    pub fn now(&self) -> Duration {
        self.time_at(0)
    }

    fn time_at(&self, step: u32) -> Duration {
        self.start
            + Duration::from_secs((self.ticks * STEPS_A_TICK + step).into())
                / (self.game.settings.tick_rate * STEPS_A_TICK)
    }

    fn step_peer(&mut self, index: usize, now: Duration, may_flush: bool) {
        let peer = &mut self.peers[index];
        if let Some(request) = peer.client.poll_join(now) {
            peer.abandon_link();
            match peer.conditions.loss {
                1.0.. => peer.client.handle_admission(
                    now,
                    Err(Refusal::Unreachable("the harness: the link is cut".into())),
                ),
                _ => {
                    match request.account.as_ref().map(|token| self.accounts.get(token).cloned()) {
                        Some(None) => peer.client.handle_admission(now, Err(Refusal::TokenForged)),
                        account => self.process.directory.join(
                            Caller(index as u64),
                            request,
                            account.flatten(),
                            self.origin,
                            now,
                        ),
                    }
                }
            }
            self.act(now);
        }
        let peer = &mut self.peers[index];
        peer.receive(now);
        peer.send(now, &mut self.script_counts);
        for wire in &mut peer.wires {
            if let Some(items) = wire.arrivals(now) {
                deliver(&mut self.process, wire, items);
            }
            if may_flush {
                wire.flush(now);
            }
        }
        peer.wires.retain(|wire| !wire.is_forgotten(now));
    }

    /// Does what the directory has asked for, up to this time.
    fn act(&mut self, now: Duration) {
        while let Some(action) = self.process.next_action(now, &mut self.disk, &mut self.records) {
            match action {
                Action::Send(items) => {
                    items.into_iter().for_each(|(link, item)| self.send(link, item))
                }
                Action::Reply(_, outcome) => self.reply = Some(outcome),
                Action::Admit(Caller(index), admitted) => {
                    let peer = &mut self.peers[index as usize];
                    if let Ok((_, Some(link))) = admitted {
                        peer.wires.push(Wire::new(link, peer.conditions, self.rng.random(), now));
                        self.by_link.insert(link, index as usize);
                    }
                    peer.client.handle_admission(now, admitted.map(|(admission, _)| admission));
                }
                _ => unreachable!("the process does the rest itself"),
            }
        }
    }

    fn send(&mut self, link: LinkId, item: Item) {
        let mut wires = self
            .by_link
            .get(&link)
            .map_or(&mut [][..], |index| &mut self.peers[*index].wires)
            .iter_mut();
        if let Some(wire) = wires.find(|wire| wire.id == link && !wire.is_closed)
            && let Err(why) = wire.send(item)
        {
            deliver(&mut self.process, wire, vec![Item::Close(why)]);
        }
    }
}

fn deliver(process: &mut Process, wire: &mut Wire, items: Vec<Item>) {
    if wire.seat.is_none() {
        wire.seat = process
            .directory
            .redeem(wire.id)
            .map_err(|refusal| wire.send(Item::Close(refusal)))
            .ok();
    }
    let Some((room, seat)) = wire.seat else { return };
    for item in items {
        if matches!(item, Item::Close(_)) {
            wire.send(item.clone()).ok();
        }
        process.directory.actions.push_back(Action::Post(room, Inbound::Link(seat, wire.id, item)));
    }
}

#[cfg(test)]
mod tests;
