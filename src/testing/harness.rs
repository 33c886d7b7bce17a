//! The harness itself: the host's directory and rooms, stepped by hand.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use bevy_ecs::prelude::*;
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::peer::{Peer, Wire};
use crate::{
    Game,
    bots::{Mind, Tally},
    client::{Client, Join, Status},
    host::{
        Limits, clock,
        directory::{Directory, RoomId},
        quotas::{Origin, Quotas},
        tokens::Signer,
    },
    net::LinkConditions,
    protocol::{ClipId, LinkId, Player, Refusal, WiringError, message::Item, replay},
    room::{
        Fault, Room, RoomPlan, Timings,
        mail::{Inbound, Outbox, Report},
    },
};

/// Clients and links move this many times in a tick.
const STEPS_A_TICK: u32 = 5;
/// The virtual clock starts in 2030.
const START: Duration = Duration::from_secs(1_900_000_000);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Names one of a harness's clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(usize);

struct Hosted {
    room: Room,
    inbox: Vec<Inbound>,
    timings: Timings,
    /// In event mode, it does not tick before this unless something arrives.
    idle_until: Duration,
}

impl Hosted {
    fn tick_if_due(&mut self, now: Duration) -> Option<Outbox> {
        if self.inbox.is_empty() && now < self.idle_until {
            return None;
        }
        let outbox = self.room.tick(now, &mut self.inbox);
        self.idle_until = outbox.idle_until.unwrap_or_default();
        Some(outbox)
    }
}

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
    directory: Directory<RoomId>,
    rooms: BTreeMap<RoomId, Hosted>,
    peers: Vec<Peer>,
    by_link: HashMap<LinkId, usize>,
    rng: ChaCha20Rng,
    ticks: u32,
    first_tick: u64,
    origin: Origin,
    faults: Vec<Fault>,
    counts: Tally,
    script_counts: Tally,
    clips: HashMap<ClipId, Vec<u8>>,
    tick_time: Duration,
}

impl Harness {
    /// Checks the game's wiring as a server would at start.
    pub fn new(game: &Game, seed: u64) -> Result<Self, WiringError> {
        let blueprint = game.blueprint()?;
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        let join = Join::with_registry(game.name.clone(), blueprint.registry.clone());
        let signer = Signer::new(&rng.random::<[u8; 32]>());
        let directory = Directory::new(
            [blueprint],
            Quotas::new(Limits::default()),
            signer,
            ChaCha20Rng::from_rng(&mut rng),
        );
        let (rooms, peers, by_link, faults, counts, script_counts, clips) = Default::default();
        Ok(Self {
            game: game.clone(),
            join,
            directory,
            rooms,
            peers,
            by_link,
            rng,
            ticks: 0,
            first_tick: 1,
            origin: Origin::Local,
            faults,
            counts,
            script_counts,
            clips,
            tick_time: Duration::ZERO,
        })
    }

    /// New rooms start at this tick, as if they had run for a long time.
    pub fn start_rooms_at(&mut self, tick: u64) {
        self.first_tick = tick.max(1);
    }

    /// Clients join as if they had the admin token, so they may always make a room.
    pub fn join_as_operator(&mut self) {
        self.origin = Origin::Operator;
    }

    /// None unless the client's room is running.
    pub(super) fn world_and_client(&mut self, id: ClientId) -> Option<(&mut World, &Client)> {
        let client = &self.peers[id.0].client;
        let (room, _) = self.directory.find(&self.game.name, client.room()?)?;
        Some((self.rooms.get_mut(&room)?.room.world_mut()?, client))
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
        let room =
            self.client(id).room().and_then(|name| self.directory.find(&self.game.name, name));
        room.and_then(|(room, _)| self.rooms.get_mut(&room))
            .expect("the client's room should be open")
    }

    /// The names of the open rooms, oldest first.
    pub fn rooms(&self) -> Vec<&str> {
        self.directory.rooms().map(|(_, entry)| &*entry.name).collect()
    }

    /// What a server would have logged as errors.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The total of a counter of the scripts that clients [`play`](Self::play).
    pub fn script_count(&self, name: &str) -> u64 {
        self.script_counts.get(name).copied().unwrap_or(0)
    }

    /// The total of a counter of the rooms.
    pub fn count(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    /// A saved clip, as the bytes of its file.
    pub fn clip(&self, id: ClipId) -> Option<&[u8]> {
        self.clips.get(&id).map(Vec::as_slice)
    }

    /// The real time that the rooms took in the last tick, without links or clients.
    pub fn tick_time(&self) -> Duration {
        self.tick_time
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
        panic!("still not done after {LONGEST_WAIT:?}; faults: {:?}", self.faults);
    }

    /// Lets one tick's time pass, then ticks every room that is due. A client on a perfect link holds that
    /// tick's frame when this returns.
    pub fn tick(&mut self) {
        let (first, rate) = (u64::from(self.ticks * STEPS_A_TICK), self.game.settings.tick_rate);
        let at = |step: u32| {
            START + Duration::from_secs(first + u64::from(step)) / (rate * STEPS_A_TICK)
        };
        self.ticks += 1;
        for index in 0..self.peers.len() {
            (1..=STEPS_A_TICK)
                .for_each(|step| self.step_peer(index, at(step), step < STEPS_A_TICK));
        }

        let now = at(STEPS_A_TICK);
        for empty in self.directory.expire(now) {
            self.post(empty.handle, Inbound::Close(Refusal::RoomClosed("it stood empty".into())));
        }
        let started = Instant::now();
        let outboxes: Vec<_> = self
            .rooms
            .iter_mut()
            .filter_map(|(id, hosted)| Some((*id, hosted.tick_if_due(now)?)))
            .collect();
        self.tick_time = started.elapsed();

        outboxes.into_iter().for_each(|(room, outbox)| self.release(room, outbox, now));
        for peer in &mut self.peers {
            peer.wires.iter_mut().for_each(|wire| wire.flush(now));
            peer.receive(now);
        }
    }

    fn step_peer(&mut self, index: usize, now: Duration, may_flush: bool) {
        let peer = &mut self.peers[index];
        if let Some(request) = peer.client.poll_join(now) {
            peer.abandon_link();
            let open = |id, plan| {
                let room = Room::new(RoomPlan { first_tick: self.first_tick, ..plan }, clock);
                self.rooms.insert(
                    id,
                    Hosted {
                        room,
                        inbox: Vec::new(),
                        timings: Timings::default(),
                        idle_until: Duration::ZERO,
                    },
                );
                id
            };
            let admitted = match peer.conditions.loss {
                1.0.. => Err(Refusal::Unreachable("the harness: the link is cut".into())),
                _ => self.directory.admit(&request, self.origin, now, open),
            };
            if let Ok((_, link)) = admitted {
                peer.wires.push(Wire::new(link, peer.conditions, self.rng.random(), now));
                self.by_link.insert(link, index);
            }
            peer.client.handle_admission(now, admitted.map(|(admission, _)| admission));
        }
        peer.receive(now);
        peer.send(now, &mut self.script_counts);

        let mut wires = std::mem::take(&mut peer.wires);
        for wire in &mut wires {
            if let Some(items) = wire.arrivals(now) {
                self.deliver(wire, items);
            }
            if may_flush {
                wire.flush(now);
            }
        }
        wires.retain(|wire| !wire.is_forgotten(now));
        self.peers[index].wires = wires;
    }

    fn deliver(&mut self, wire: &mut Wire, items: Vec<Item>) {
        if wire.seat.is_none() {
            match self.directory.redeem(wire.id) {
                Ok((&room, arrival)) => {
                    wire.seat = Some((room, arrival.seat));
                    self.post(room, Inbound::Arrive(arrival.into()));
                }
                Err(refusal) => drop(wire.send(Item::Close(refusal))),
            }
        }
        let Some((room, seat)) = wire.seat else { return };
        for item in items {
            if matches!(item, Item::Close(_)) {
                wire.send(item.clone()).ok();
            }
            self.post(room, Inbound::Link(seat, wire.id, item));
        }
    }

    fn post(&mut self, room: RoomId, inbound: Inbound) {
        self.rooms
            .get_mut(&room)
            .into_iter()
            .zip([inbound])
            .for_each(|(hosted, inbound)| hosted.inbox.push(inbound));
    }

    fn release(&mut self, room: RoomId, mut outbox: Outbox, now: Duration) {
        self.rooms.entry(room).and_modify(|hosted| hosted.timings.record(hosted.room.laps));
        outbox
            .counts
            .into_iter()
            .chain([("ticks", 1)])
            .for_each(|(name, count)| *self.counts.entry(name).or_default() += count);
        for report in outbox.reports {
            match report {
                Report::SeatFreed(seat) => self.directory.free_seat(room, seat, now),
                Report::Reserved(seats) => self.directory.reserve(room, seats),
                Report::Fault(fault) => self.faults.push(fault),
                Report::SaveClip(clip) => {
                    let file = self.clips.entry(clip.header.id).or_default();
                    let written =
                        replay::write(file, &clip.header, clip.segments.iter().map(AsRef::as_ref));
                    self.post(
                        room,
                        Inbound::ClipSaved(
                            clip.header.id,
                            written.map_err(|error| Refusal::StoreFailed(error.to_string())),
                        ),
                    );
                }
                Report::Ended(why) => {
                    if let Refusal::RoomFailed(cause) = &why {
                        self.faults.push(Fault {
                            kind: "failed_rooms",
                            source: self.game.name.clone(),
                            message: cause.clone(),
                        });
                    }
                    self.rooms.remove(&room);
                    let entry = self.directory.remove(room);
                    outbox.items.extend(
                        entry
                            .iter()
                            .flat_map(|entry| entry.links())
                            .map(|link| (link, Item::Close(why.for_players()))),
                    );
                }
            }
        }
        for (link, item) in outbox.items {
            let Some(&index) = self.by_link.get(&link) else { continue };
            let mut wires = std::mem::take(&mut self.peers[index].wires);
            if let Some(wire) = wires.iter_mut().find(|wire| wire.id == link)
                && let Err(why) = wire.send(item)
            {
                self.deliver(wire, vec![Item::Close(why)]);
            }
            self.peers[index].wires = wires;
        }
    }
}

#[cfg(test)]
mod tests;
