//! Which rooms are open and who has a seat in each. Joins are decided here, with no I/O, for the
//! real host and the test harness alike.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use rand::{RngExt, rngs::ChaCha20Rng};
use serde_json::Value;

use super::{
    quotas::{Act, Holding, Origin, Quotas},
    tokens::{Claim, SeatClaim, Signer},
};
use crate::{
    protocol::{
        LinkId, PlayerId, Refusal, SeatId, clean_text,
        join::{Admission, JoinRequest},
        limits,
    },
    room::{Blueprint, RoomPlan, mail::Arrival},
};

/// Counts up, so a name that is used again is a different room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoomId(pub u64);

/// Watchers are numbered after the last seat, and do not keep a room open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Player,
    Watcher,
}

struct Seat {
    part: Part,
    player: PlayerId,
    name: String,
    stay: u64,
    origin: Origin,
    /// The newest link that has connected, and the one ticket that still may.
    link: Option<LinkId>,
    ticket: Option<LinkId>,
}

/// One open room. `H` is how its owner reaches it.
pub(crate) struct Entry<H> {
    pub handle: H,
    pub blueprint: Arc<Blueprint>,
    pub name: String,
    pub options: Value,
    /// Its game and options, if those who ask for any room may be put in it.
    pool: Option<(String, String)>,
    seats: BTreeMap<SeatId, Seat>,
    by_player: HashMap<(PlayerId, Part), SeatId>,
    /// How many seats each part has.
    taken: [u32; 2],
    /// For NPCs.
    reserved: u32,
    vacated: BTreeSet<SeatId>,
    empty_since: Duration,
}

impl<H> Entry<H> {
    pub fn players(&self) -> impl Iterator<Item = (SeatId, &str)> {
        self.named(Part::Player)
    }

    pub fn watchers(&self) -> impl Iterator<Item = (SeatId, &str)> {
        self.named(Part::Watcher)
    }

    fn named(&self, part: Part) -> impl Iterator<Item = (SeatId, &str)> {
        self.seats
            .iter()
            .filter(move |(_, seat)| seat.part == part)
            .map(|(id, seat)| (*id, &*seat.name))
    }

    fn take_number(&mut self, part: Part) -> Result<SeatId, Refusal> {
        if part == Part::Player && self.is_full() {
            return Err(Refusal::RoomFull);
        }
        let settings = &self.blueprint.settings;
        let (first, count, refusal) = match part {
            Part::Player => (0, settings.seats, Refusal::RoomFull),
            Part::Watcher => {
                (settings.seats, settings.watchers, Refusal::NoWatchers(settings.watchers))
            }
        };
        let (taken, id) =
            (&mut self.taken[part as usize], |offset: u32| SeatId((first + offset) as u16));
        if *taken >= count {
            return Err(refusal);
        }
        let lowest = self.vacated.range(id(0)..id(count)).next().copied().unwrap_or(id(*taken));
        self.vacated.remove(&lowest);
        *taken += 1;
        Ok(lowest)
    }

    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.seats.values().filter_map(|seat| seat.link)
    }

    fn is_full(&self) -> bool {
        self.taken[Part::Player as usize] + self.reserved >= self.blueprint.settings.seats
    }
}

struct Ticket {
    room: RoomId,
    seat: SeatId,
    origin: Origin,
    expires: Duration,
}

pub(crate) struct Directory<H> {
    pub quotas: Quotas,
    games: BTreeMap<String, Arc<Blueprint>>,
    rooms: BTreeMap<RoomId, Entry<H>>,
    by_name: HashMap<(String, String), RoomId>,
    /// The rooms of each pool that have a free seat.
    with_free_seat: HashMap<(String, String), BTreeSet<RoomId>>,
    /// Link ids count up and every ticket has one life, so the first is the next to expire.
    tickets: BTreeMap<LinkId, Ticket>,
    last_id: u64,
    signer: Signer,
    rng: ChaCha20Rng,
}

impl<H> Directory<H> {
    pub fn new(
        games: impl IntoIterator<Item = Arc<Blueprint>>,
        quotas: Quotas,
        signer: Signer,
        rng: ChaCha20Rng,
    ) -> Self {
        let games = games.into_iter().map(|game| (game.name.clone(), game)).collect();
        let (rooms, by_name, with_free_seat, tickets) = Default::default();
        Self { quotas, games, rooms, by_name, with_free_seat, tickets, last_id: 0, signer, rng }
    }

    pub fn rooms(&self) -> impl ExactSizeIterator<Item = (RoomId, &Entry<H>)> {
        self.rooms.iter().map(|(id, entry)| (*id, entry))
    }

    pub fn find(&self, game: &str, room: &str) -> Option<(RoomId, &Entry<H>)> {
        let id = *self.by_name.get(&(game.into(), room.into()))?;
        Some((id, self.rooms.get(&id)?))
    }

    /// Whether [`Self::expire`] can have nothing to do until the next join.
    pub fn is_idle(&self) -> bool {
        self.rooms.is_empty() && self.tickets.is_empty() && self.quotas.is_idle()
    }

    /// Reserves a seat. `open` is called if that takes a new room.
    pub fn admit(
        &mut self,
        request: &JoinRequest,
        origin: Origin,
        now: Duration,
        open: impl FnOnce(RoomId, RoomPlan) -> H,
    ) -> Result<(Admission, LinkId), Refusal> {
        self.quotas.spend(origin, Act::Join, now.as_secs_f64())?;
        self.quotas.check(origin, Holding::Ticket)?;
        let claim = request.resume.as_deref().map(|token| self.signer.seat(token)).transpose()?;
        let game =
            self.games.get(claim.as_ref().map_or(&request.game, |claim| &claim.game)).cloned();
        let game = game.ok_or_else(|| {
            Refusal::UnknownGame(self.games.keys().cloned().collect::<Vec<_>>().join(", "))
        })?;
        game.registry.fingerprint.check(&request.fingerprint)?;

        let (room, seat_id) = match claim {
            Some(claim) => self.claimed_seat(&claim).ok_or(Refusal::SeatGone)?,
            None => self.new_seat(&game, request, origin, now, open)?,
        };
        let entry = self.rooms.get_mut(&room).ok_or(Refusal::SeatGone)?;
        let seat = entry.seats.get_mut(&seat_id).ok_or(Refusal::SeatGone)?;
        self.last_id += 1;
        let link = LinkId(self.last_id);
        let replaced = seat.ticket.replace(link);
        let claim = SeatClaim {
            player: seat.player.clone(),
            game: game.name.clone(),
            room: entry.name.clone(),
            seat: seat_id,
            stay: seat.stay,
        };
        let admission = Admission {
            room: entry.name.clone(),
            identity: self.signer.sign(Claim::Guest(seat.player.clone())),
            resume: self.signer.sign(Claim::Seat(claim)),
        };
        replaced.and_then(|link| self.take_ticket(link));
        self.tickets.insert(
            link,
            Ticket { room, seat: seat_id, origin, expires: now + limits::TICKET_LIFE },
        );
        self.quotas.add(origin, Holding::Ticket, 1);
        Ok((admission, link))
    }

    fn claimed_seat(&self, claim: &SeatClaim) -> Option<(RoomId, SeatId)> {
        let (room, entry) = self.find(&claim.game, &claim.room)?;
        entry
            .seats
            .get(&claim.seat)
            .filter(|seat| seat.stay == claim.stay)
            .map(|_| (room, claim.seat))
    }

    fn new_seat(
        &mut self,
        game: &Arc<Blueprint>,
        request: &JoinRequest,
        origin: Origin,
        now: Duration,
        open: impl FnOnce(RoomId, RoomPlan) -> H,
    ) -> Result<(RoomId, SeatId), Refusal> {
        let player = match &request.identity {
            Some(token) => self.signer.guest(token)?,
            None => PlayerId(format!("guest:{:032x}", self.rng.random::<u128>())),
        };
        let options = game.options(request.options.as_ref())?;
        let existing = self.pick_room(game, request, &options)?;
        let part = if request.watch { Part::Watcher } else { Part::Player };
        if request.watch && (existing.is_none() || request.room.is_none()) {
            return Err(Refusal::NoSuchRoom);
        }
        // A player's second connection replaces the first; it does not take a second seat.
        if let Some((room, seat)) = existing.and_then(|room| {
            Some((room, *self.rooms.get(&room)?.by_player.get(&(player.clone(), part))?))
        }) {
            return Ok((room, seat));
        }
        self.quotas.check(origin, Holding::Seat)?;
        let room = match existing {
            Some(room) => room,
            None => self.open_room(game, request.room.as_deref(), options, origin, now, open)?,
        };

        let entry = self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?;
        let id = entry.take_number(part)?;
        let name = clean_name(request.name.as_deref().unwrap_or_default())
            .unwrap_or_else(|| format!("Player {}", u32::from(id.0) + 1));
        entry.by_player.insert((player.clone(), part), id);
        entry.seats.insert(
            id,
            Seat { part, player, name, stay: self.rng.random(), origin, link: None, ticket: None },
        );
        self.quotas.add(origin, Holding::Seat, 1);
        self.file_in_pool(room);
        Ok((room, id))
    }

    fn pick_room(
        &self,
        game: &Blueprint,
        request: &JoinRequest,
        options: &Value,
    ) -> Result<Option<RoomId>, Refusal> {
        let Some(name) = &request.room else {
            return Ok(self
                .with_free_seat
                .get(&(game.name.clone(), options.to_string()))
                .and_then(BTreeSet::first)
                .copied());
        };
        if clean_name(name).as_ref() != Some(name) {
            let rule = format!(
                "a room's name has 1 to {} characters, no control characters and no space at either end",
                limits::NAME_CHARS
            );
            return Err(Refusal::BadRequest(rule));
        }
        match self.find(&game.name, name) {
            Some((_, entry)) if request.options.is_some() && entry.options != *options => {
                Err(Refusal::OptionsDiffer(entry.options.to_string()))
            }
            found => Ok(found.map(|(id, _)| id)),
        }
    }

    fn open_room(
        &mut self,
        game: &Arc<Blueprint>,
        name: Option<&str>,
        options: Value,
        origin: Origin,
        now: Duration,
        open: impl FnOnce(RoomId, RoomPlan) -> H,
    ) -> Result<RoomId, Refusal> {
        let has_defaults = game.options(None).is_ok_and(|defaults| defaults == options);
        let mut standing =
            game.settings.rooms.iter().filter(|standing| name.is_none_or(|name| name == *standing));
        let standing = standing.find(|standing| self.find(&game.name, standing).is_none());
        let (name, is_pooled) = match (standing, name) {
            (Some(standing), _) if has_defaults => (standing.clone(), true),
            (Some(_), Some(_)) => {
                return Err(Refusal::OptionsDiffer(game.options(None)?.to_string()));
            }
            _ if !game.settings.client_rooms && origin != Origin::Operator => {
                return Err(Refusal::NoSuchRoom);
            }
            (_, Some(name)) => (name.into(), false),
            (_, None) => (format!("{:016x}", self.rng.random::<u64>()), true),
        };
        if self.rooms.len() >= self.quotas.limits.rooms as usize {
            return Err(Refusal::ServerBusy("rooms".into()));
        }
        self.quotas.spend(origin, Act::NewRoom, now.as_secs_f64())?;

        self.last_id += 1;
        let id = RoomId(self.last_id);
        let plan = RoomPlan {
            blueprint: game.clone(),
            name: name.clone(),
            options: options.clone(),
            seed: self.rng.random(),
            first_tick: 1,
        };
        let pool = is_pooled.then(|| (game.name.clone(), options.to_string()));
        let (seats, by_player, taken, vacated) = Default::default();
        self.by_name.insert((game.name.clone(), name.clone()), id);
        self.rooms.insert(
            id,
            Entry {
                handle: open(id, plan),
                blueprint: game.clone(),
                name,
                options,
                pool,
                seats,
                by_player,
                taken,
                reserved: 0,
                vacated,
                empty_since: now,
            },
        );
        Ok(id)
    }

    fn file_in_pool(&mut self, room: RoomId) {
        let Some((entry, pool)) =
            self.rooms.get(&room).and_then(|entry| Some((entry, entry.pool.clone()?)))
        else {
            return;
        };
        if entry.is_full() {
            self.take_from_pool(room, &pool);
        } else {
            self.with_free_seat.entry(pool).or_default().insert(room);
        }
    }

    fn take_from_pool(&mut self, room: RoomId, pool: &(String, String)) {
        if self
            .with_free_seat
            .get_mut(pool)
            .is_some_and(|rooms| rooms.remove(&room) && rooms.is_empty())
        {
            self.with_free_seat.remove(pool);
        }
    }

    fn take_ticket(&mut self, link: LinkId) -> Option<Ticket> {
        self.tickets
            .remove(&link)
            .inspect(|ticket| self.quotas.add(ticket.origin, Holding::Ticket, -1))
    }

    /// Uses up a ticket, and gives what to tell which room.
    pub fn redeem(&mut self, link: LinkId) -> Result<(&H, Arrival), Refusal> {
        let ticket = self.take_ticket(link).ok_or(Refusal::SeatGone)?;
        let entry = self.rooms.get_mut(&ticket.room).ok_or(Refusal::SeatGone)?;
        let seat = entry
            .seats
            .get_mut(&ticket.seat)
            .filter(|seat| seat.ticket == Some(link))
            .ok_or(Refusal::SeatGone)?;
        seat.ticket = None;
        let returning = seat.link.replace(link).is_some();
        Ok((
            &entry.handle,
            Arrival {
                seat: ticket.seat,
                link,
                player: seat.player.clone(),
                name: seat.name.clone(),
                returning,
            },
        ))
    }

    pub fn reserve(&mut self, room: RoomId, seats: u32) {
        self.rooms.entry(room).and_modify(|entry| entry.reserved = seats);
        self.file_in_pool(room);
    }

    pub fn free_seat(&mut self, room: RoomId, id: SeatId, now: Duration) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let Some(seat) = entry.seats.remove(&id) else { return };
        entry.by_player.remove(&(seat.player, seat.part));
        entry.taken[seat.part as usize] -= 1;
        entry.vacated.insert(id);
        if seat.part == Part::Player {
            entry.empty_since = now;
        }
        self.quotas.add(seat.origin, Holding::Seat, -1);
        self.file_in_pool(room);
    }

    /// Takes a room off the lists. Its name is free at once.
    pub fn remove(&mut self, room: RoomId) -> Option<Entry<H>> {
        let entry = self.rooms.remove(&room)?;
        self.by_name.remove(&(entry.blueprint.name.clone(), entry.name.clone()));
        entry.pool.iter().for_each(|pool| self.take_from_pool(room, pool));
        entry.seats.values().for_each(|seat| self.quotas.add(seat.origin, Holding::Seat, -1));
        Some(entry)
    }

    /// Frees the seats of those who never came, and removes the rooms that have stood empty. The
    /// caller closes those.
    pub fn expire(&mut self, now: Duration) -> Vec<Entry<H>> {
        while let Some((&link, _)) =
            self.tickets.first_key_value().filter(|(_, ticket)| ticket.expires <= now)
        {
            let Some(Ticket { room, seat, .. }) = self.take_ticket(link) else { break };
            let held = self.rooms.get(&room).and_then(|entry| entry.seats.get(&seat));
            if held.is_some_and(|held| held.ticket == Some(link) && held.link.is_none()) {
                self.free_seat(room, seat, now);
            }
        }
        self.quotas.sweep(now.as_secs_f64());
        let is_over = |entry: &Entry<H>| {
            entry.taken[Part::Player as usize] == 0
                && now >= entry.empty_since + entry.blueprint.settings.empty_timeout
        };
        let over: Vec<_> =
            self.rooms().filter(|(_, entry)| is_over(entry)).map(|(id, _)| id).collect();
        over.into_iter().filter_map(|room| self.remove(room)).collect()
    }
}

fn clean_name(name: &str) -> Option<String> {
    Some(clean_text(name, limits::NAME_CHARS)).filter(|name| !name.is_empty())
}
