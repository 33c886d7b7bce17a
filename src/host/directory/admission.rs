//! Joins and tickets.

use std::{sync::Arc, time::Duration};

use rand::RngExt;
use serde_json::Value;

use super::{Action, Caller, Directory, Entry, Phase, RoomId, seating::Part};
use crate::{
    host::{
        quotas::{Act, Holding, Origin},
        tokens::{Claim, SeatClaim},
    },
    protocol::{
        LinkId, PlayerId, Refusal, SeatId, clean_text,
        join::{Admission, JoinRequest},
        limits,
    },
    room::{
        Blueprint,
        mail::{Arrival, Inbound, Sitting},
    },
    store::{Making, RoomKey},
};

/// A join that has passed the checks that need no room.
pub(super) struct Applicant {
    caller: Caller,
    pub since: Duration,
    origin: Origin,
    game: Arc<Blueprint>,
    player: PlayerId,
    claim: Option<SeatClaim>,
    request: JoinRequest,
    options: Value,
}

impl Applicant {
    pub fn refusal(self, why: &Refusal) -> Action {
        let why = if self.claim.is_some() && *why == Refusal::NoSuchRoom {
            Refusal::SeatGone
        } else {
            why.for_players()
        };
        Action::Admit(self.caller, Err(why))
    }
}

pub(super) struct Ticket {
    room: RoomId,
    seat: SeatId,
    origin: Origin,
    expires: Duration,
}

impl Directory {
    /// The answer is an [`Action::Admit`], now or once the room has woken.
    pub fn join(&mut self, caller: Caller, request: JoinRequest, origin: Origin, now: Duration) {
        match self.vet(caller, request, origin, now) {
            Ok(applicant) => self.place(applicant, now),
            Err(why) => self.actions.push_back(Action::Admit(caller, Err(why))),
        }
    }

    fn vet(
        &mut self,
        caller: Caller,
        mut request: JoinRequest,
        origin: Origin,
        now: Duration,
    ) -> Result<Applicant, Refusal> {
        self.quotas.spend(origin, Act::Join, now.as_secs_f64())?;
        self.quotas.check(origin, Holding::Ticket)?;
        let claim = request.resume.as_deref().map(|token| self.signer.seat(token)).transpose()?;
        let game = self.games.get(claim.as_ref().map_or(&request.game, |claim| &claim.game));
        let game = game
            .ok_or_else(|| {
                Refusal::UnknownGame(self.games.keys().cloned().collect::<Vec<_>>().join(", "))
            })?
            .blueprint
            .clone();
        game.registry.fingerprint.check(&request.fingerprint)?;
        let (player, options) = match (&claim, &request.identity) {
            (Some(claim), _) => {
                request.room = Some(claim.room.clone());
                (claim.player.clone(), Value::Null)
            }
            (None, Some(token)) => {
                (self.signer.guest(token)?, game.options(request.options.as_ref())?)
            }
            (None, None) => (
                PlayerId(format!("guest:{:032x}", self.rng.random::<u128>())),
                game.options(request.options.as_ref())?,
            ),
        };
        match &request.room {
            Some(name) if clean_name(name).as_ref() != Some(name) => {
                Err(Refusal::BadRequest(format!(
                    "a room's name has 1 to {} characters, no control characters and no space at either end",
                    limits::NAME_CHARS
                )))
            }
            None if request.watch => Err(Refusal::NoSuchRoom),
            _ => {
                Ok(Applicant { caller, since: now, origin, game, player, claim, request, options })
            }
        }
    }

    /// Answers the join, or leaves it with a room that is waking or ending.
    pub(super) fn place(&mut self, applicant: Applicant, now: Duration) {
        let answer = match self
            .room_for(&applicant, now)
            .and_then(|room| Ok((room, self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?)))
        {
            Ok((room, Entry { phase: Phase::Running, .. })) => self.admit(room, &applicant, now),
            Ok((room, entry)) => {
                entry.applicants.push(applicant);
                return self.file_in_pool(room);
            }
            Err(why) => Err(why),
        };
        self.actions.push_back(match answer {
            Ok(admitted) => Action::Admit(applicant.caller, Ok(admitted)),
            Err(why) => applicant.refusal(&why),
        });
    }

    fn room_for(&mut self, applicant: &Applicant, now: Duration) -> Result<RoomId, Refusal> {
        let Applicant { game, request, options, origin, claim, .. } = applicant;
        if self.is_stopping() || (claim.is_none() && !self.takes_joins()) {
            return Err(Refusal::ServerStopping);
        }
        let key = |name: &str| RoomKey { game: game.name.clone(), name: name.into() };
        let (settings, defaults) = (&game.settings, game.options(None)?);
        let mut standing = settings.standing_rooms();
        let name = match &request.room {
            Some(name) => name.clone(),
            None if settings.persistent => self.world_for(applicant),
            None => match self
                .with_free_seat
                .get(&(game.name.clone(), options.to_string()))
                .and_then(|rooms| rooms.first())
            {
                Some(room) => return Ok(*room),
                None => match standing
                    .find(|name| *options == defaults && self.find(&key(name)).is_none())
                {
                    Some(name) => name.into(),
                    None if !settings.clients_make_rooms() && *origin != Origin::Operator => {
                        return Err(Refusal::NoSuchRoom);
                    }
                    None => format!("{:016x}", self.rng.random::<u64>()),
                },
            },
        };
        if let Some((room, _)) = self.find(&key(&name)) {
            return Ok(room);
        }
        let is_standing = settings.standing_rooms().any(|standing| standing == name);
        let may_make = claim.is_none()
            && !request.watch
            && (is_standing || settings.clients_make_rooms() || *origin == Origin::Operator);
        if claim.is_none() {
            if is_standing && *options != defaults {
                return Err(Refusal::OptionsDiffer(defaults.to_string()));
            }
            self.quotas.check(*origin, Holding::Seat)?;
            self.quotas.spend(*origin, Act::NewRoom, now.as_secs_f64())?;
        }
        let making = may_make.then(|| Making {
            options: options.to_string(),
            maker: Some(applicant.player.clone())
                .filter(|_| !is_standing && *origin != Origin::Operator),
            is_pooled: !settings.persistent && (is_standing || request.room.is_none()),
            keep: self.quotas.limits.keep(),
        });
        self.open(key(&name), making, now)
    }

    /// The standing room in which the player has a seat, or else the first with one free, or the shortest wait.
    fn world_for(&self, Applicant { game, player, .. }: &Applicant) -> String {
        let wait = |name: &&str| {
            let (_, entry) =
                self.find(&RoomKey { game: game.name.clone(), name: (*name).into() }).unzip();
            entry.map_or(1, |Entry { seating, .. }| match seating.seat_of(player, Part::Player) {
                Some(_) => 0,
                None => 1 + (seating.ahead_of(player) + 1).saturating_sub(seating.free()),
            })
        };
        game.settings.standing_rooms().min_by_key(wait).unwrap_or_default().into()
    }

    fn admit(&mut self, room: RoomId, applicant: &Applicant, now: Duration) -> super::Admitted {
        let Applicant { game, request, player, origin, .. } = applicant;
        let Entry { key, seating, options, .. } =
            self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?;
        let part = if request.watch { Part::Watcher } else { Part::Player };
        let mut admission = Admission {
            room: key.name.clone(),
            identity: self.signer.sign(Claim::Guest(player.clone())),
            resume: None,
            place: None,
        };
        // A player's second connection replaces the first; it does not take a second seat.
        let id = match (&applicant.claim, seating.seat_of(player, part)) {
            (Some(claim), _) => {
                seating
                    .seats
                    .get(&claim.seat)
                    .filter(|seat| seat.sitting.stay == claim.stay)
                    .ok_or(Refusal::SeatGone)?
                    .sitting
                    .seat
            }
            _ if request.options.is_some() && *options != applicant.options => {
                return Err(Refusal::OptionsDiffer(options.to_string()));
            }
            (None, Some(id)) => id,
            (None, None) => {
                self.quotas.check(*origin, Holding::Seat)?;
                if game.settings.persistent && part == Part::Player {
                    admission.place = seating.line_up(player, game.settings.line, now)?;
                }
                if admission.place.is_some() {
                    return Ok((admission, None));
                }
                let seat = seating.next_number(part)?;
                let name = clean_name(request.name.as_deref().unwrap_or_default())
                    .unwrap_or_else(|| format!("Player {}", u32::from(seat.0) + 1));
                seating.seat(
                    Sitting { seat, player: player.clone(), name, stay: self.rng.random() },
                    *origin,
                    false,
                );
                self.quotas.add(*origin, Holding::Seat, 1);
                seat
            }
        };
        let seat = seating.seats.get_mut(&id).ok_or(Refusal::SeatGone)?;
        self.last_id += 1;
        let link = LinkId(self.last_id);
        let claim = SeatClaim {
            player: player.clone(),
            game: key.game.clone(),
            room: key.name.clone(),
            seat: id,
            stay: seat.sitting.stay,
        };
        admission.resume = Some(self.signer.sign(Claim::Seat(claim)));
        seat.ticket.replace(link).and_then(|replaced| self.take_ticket(replaced));
        self.tickets.insert(
            link,
            Ticket { room, seat: id, origin: *origin, expires: now + limits::TICKET_LIFE },
        );
        self.quotas.add(*origin, Holding::Ticket, 1);
        self.file_in_pool(room);
        Ok((admission, Some(link)))
    }

    /// Those who wait for a room to wake count as seated, so that a rush opens its rooms side by side.
    pub(super) fn file_in_pool(&mut self, room: RoomId) {
        let Some(entry) = self.rooms.get(&room).filter(|entry| entry.is_pooled) else { return };
        let pool = (entry.key.game.clone(), entry.options.to_string());
        if entry.phase != Phase::Closing && entry.seating.free() > entry.applicants.len() {
            self.with_free_seat.entry(pool).or_default().insert(room);
        } else if self
            .with_free_seat
            .get_mut(&pool)
            .is_some_and(|rooms| rooms.remove(&room) && rooms.is_empty())
        {
            self.with_free_seat.remove(&pool);
        }
    }

    fn take_ticket(&mut self, link: LinkId) -> Option<Ticket> {
        self.tickets
            .remove(&link)
            .inspect(|ticket| self.quotas.add(ticket.origin, Holding::Ticket, -1))
    }

    /// Uses up a ticket, and tells the room.
    pub fn redeem(&mut self, link: LinkId) -> Result<(RoomId, SeatId), Refusal> {
        let Ticket { room, seat: id, .. } = self.take_ticket(link).ok_or(Refusal::SeatGone)?;
        // The seat may outlive this spell of the room. The client's next try finds out.
        let entry = self
            .rooms
            .get_mut(&room)
            .filter(|entry| entry.phase == Phase::Running)
            .ok_or(Refusal::LinkDropped)?;
        let seat = entry
            .seating
            .seats
            .get_mut(&id)
            .filter(|seat| seat.ticket == Some(link))
            .ok_or(Refusal::SeatGone)?;
        (seat.ticket, seat.link) = (None, Some(link));
        let Sitting { player, name, stay, .. } = seat.sitting.clone();
        let arrival = Arrival {
            seat: id,
            link,
            player,
            name,
            stay,
            returning: std::mem::replace(&mut seat.has_arrived, true),
        };
        self.post(room, Inbound::Arrive(arrival.into()));
        Ok((room, id))
    }

    pub(super) fn free_seat(&mut self, room: RoomId, id: SeatId, now: Duration) {
        if let Some(origin) =
            self.rooms.get_mut(&room).and_then(|entry| entry.seating.vacate(id, now))
        {
            self.quotas.add(origin, Holding::Seat, -1);
            self.file_in_pool(room);
        }
    }

    /// Frees the seats of those who never came.
    pub(super) fn expire_tickets(&mut self, now: Duration) {
        while let Some((&link, _)) =
            self.tickets.first_key_value().filter(|(_, ticket)| ticket.expires <= now)
        {
            let Some(Ticket { room, seat, .. }) = self.take_ticket(link) else { break };
            let held = self.rooms.get(&room).and_then(|entry| entry.seating.seats.get(&seat));
            if held.is_some_and(|held| held.ticket == Some(link) && !held.has_arrived) {
                self.free_seat(room, seat, now);
            }
        }
    }
}

fn clean_name(name: &str) -> Option<String> {
    Some(clean_text(name, limits::NAME_CHARS)).filter(|name| !name.is_empty())
}
