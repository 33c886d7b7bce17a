//! Finds a join its room, and its seat there.

use std::time::Duration;

use rand::{RngExt, seq::IndexedRandom};
use serde_json::Value;

use super::{
    Action, Directory, Entry, Phase, RoomId,
    screening::{Applicant, Wish},
    seating::Part,
};
use crate::{
    host::quotas::{Act, Holding, Origin},
    protocol::{
        Refusal, SeatId,
        join::{Admission, CODE_LENGTH, CODE_MARK, CODE_SIGNS, is_marked},
    },
    room::{
        Access, Blueprint, Queue,
        mail::{Inbound, Profile},
    },
    store::{Making, RoomKey},
};

enum Offer {
    Seat(SeatId),
    PlaceInLine(u32),
}

impl Entry {
    /// The one that made it.
    fn queue(&self) -> Option<Queue> {
        let name =
            self.booking.as_ref().filter(|booking| booking.rating.is_some())?.queue.as_ref()?;
        self.blueprint.settings.queue(name).ok().map(|(_, queue)| queue)
    }

    /// Whether the room takes one who has no seat yet, if it has one free.
    fn check_newcomer(&self, applicant: &Applicant, now: Duration) -> Result<(), Refusal> {
        applicant.check_bans(&self.key.name, now)?;
        if matches!(applicant.wish, Wish::Watch) {
            return Ok(());
        }
        let invited = self.booking.as_ref().map_or(&[][..], |booking| &booking.players);
        let booked = invited.iter().find(|booked| booked.player == applicant.player);
        match self.door.check_open(now) {
            // A door that is closed until further notice is closed to strangers.
            Err(Refusal::DoorClosed) if booked.is_some() => {}
            _ if booked.is_none() && !invited.is_empty() => return Err(Refusal::NotInvited),
            open => open?,
        }
        // Backfill may have taken the place of one who comes back.
        if let Some((booked, queue)) = booked.zip(self.queue())
            && self.seating.players().filter(|sitting| sitting.profile.team == booked.team).count()
                >= queue.team_size() as usize
        {
            return Err(Refusal::RoomFull);
        }
        let has_room_for_agent = !self.door.keeps_agents_out
            && !self.seating.is_empty()
            && self.seating.agents < self.blueprint.settings.agents;
        if applicant.player.is_agent() && !has_room_for_agent {
            Err(Refusal::NoAgents)
        } else {
            Ok(())
        }
    }
}

impl Directory {
    /// Answers the join, or leaves it with a room that is waking or ending.
    pub(super) fn place(&mut self, mut applicant: Applicant, now: Duration) {
        if self.is_stopping() || !(self.takes_joins() || matches!(applicant.wish, Wish::Resume(_)))
        {
            return self.actions.push_back(applicant.refusal(&Refusal::ServerStopping));
        }
        if matches!(applicant.wish, Wish::Queue(..)) {
            return self.enqueue(applicant, now);
        }
        let found = self
            .room_for(&applicant, now)
            .and_then(|room| Ok((room, self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?)));
        let offer = match found {
            Ok((room, Entry { phase: Phase::Running, .. })) => self
                .seat_for(room, &applicant, now)
                .inspect_err(|why| self.post(room, Inbound::Refused(why.clone())))
                .map(|offer| (room, offer)),
            Ok((room, entry)) => {
                if matches!(applicant.wish, Wish::Private) {
                    applicant.room = Some(entry.key.name.clone());
                }
                entry.applicants.push(applicant);
                return self.file_in_pool(room);
            }
            Err(why) => Err(why),
        };
        let answer = match (offer, &applicant.wish) {
            (Err(why), _) => return self.actions.push_back(applicant.refusal(&why)),
            (Ok((room, Offer::Seat(seat))), Wish::Visit(turn)) => {
                return self.post_visit(applicant.caller, (room, seat), turn.clone());
            }
            (Ok((room, Offer::Seat(seat))), _) => {
                self.issue_ticket(room, seat, applicant.origin, now)
            }
            (Ok((room, Offer::PlaceInLine(place))), _) => {
                let room = self.rooms.get(&room).map(|entry| entry.key.name.clone());
                Ok((
                    Admission { room, place: Some(place), ..self.admission(&applicant.player) },
                    None,
                ))
            }
        };
        self.actions.push_back(Action::Admit(applicant.caller, answer));
    }

    /// How the game or an operator would make a room of that name.
    pub(super) fn making(&self, game: &Blueprint, name: &str, options: &Value) -> Making {
        Making {
            options: options.to_string(),
            maker: None,
            is_pooled: !game.settings.persistent
                && game.settings.standing_rooms().any(|standing| standing == name),
            is_generated: false,
            must_be_new: false,
            booking: None,
            keep: self.quotas.limits.keep(),
        }
    }

    fn room_for(&mut self, applicant: &Applicant, now: Duration) -> Result<RoomId, Refusal> {
        let Applicant { game, options, origin, wish, .. } = applicant;
        let key = |name: &str| RoomKey { game: game.name.clone(), name: name.into() };
        let (settings, defaults, is_agent) =
            (&game.settings, game.options(None)?, applicant.player.is_agent());
        let may_name = settings.clients_make_rooms() || *origin == Origin::Operator;
        let (name, is_generated) = match (&applicant.room, wish) {
            (Some(name), _) => (name.clone(), false),
            (None, Wish::Private) if !may_name => return Err(Refusal::NoSuchRoom),
            (None, Wish::Private) => (self.new_code(game), true),
            (None, _) if settings.persistent => (self.world_for(applicant, now), false),
            (None, _) => match self.pooled_room_for(applicant, now) {
                Some(room) => return Ok(room),
                None => match settings
                    .standing_rooms()
                    .find(|name| *options == defaults && self.find(&key(name)).is_none())
                {
                    Some(name) => (name.into(), false),
                    None if !may_name && !is_agent => return Err(Refusal::NoSuchRoom),
                    None => (format!("{:016x}", self.rng.random::<u64>()), true),
                },
            },
        };
        if let Some((room, _)) = self.find(&key(&name)) {
            return Ok(room);
        } else if is_agent {
            return Err(Refusal::NoAgents);
        }
        let is_standing = settings.standing_rooms().any(|standing| standing == name);
        if !matches!(wish, Wish::Resume(_)) {
            if is_standing && *options != defaults {
                return Err(Refusal::OptionsDiffer(defaults.to_string()));
            }
            applicant.check_bans(&name, now)?;
            self.quotas.check(*origin, Holding::Seat)?;
            self.quotas.spend(*origin, Act::NewRoom, now.as_secs_f64())?;
        }
        let may_make = is_generated
            || (matches!(wish, Wish::Seat) && (is_standing || (may_name && !is_marked(&name))));
        let usual = self.making(game, &name, options);
        let making = may_make.then(|| Making {
            maker: Some(applicant.player.clone())
                .filter(|_| !is_standing && *origin != Origin::Operator),
            is_pooled: usual.is_pooled || (is_generated && matches!(wish, Wish::Seat)),
            is_generated: is_generated && !settings.persistent,
            must_be_new: is_generated,
            ..usual
        });
        self.open(key(&name), making, now)
    }

    fn new_code(&mut self, game: &Blueprint) -> String {
        loop {
            let signs = (0..CODE_LENGTH)
                .filter_map(|_| CODE_SIGNS.choose(&mut self.rng).map(|sign| char::from(*sign)));
            let key = RoomKey {
                game: game.name.clone(),
                name: [CODE_MARK].into_iter().chain(signs).collect(),
            };
            if self.find(&key).is_none() {
                return key.name;
            }
        }
    }

    /// The one in which the player has a seat, or else the oldest that would take them.
    fn pooled_room_for(&self, applicant: &Applicant, now: Duration) -> Option<RoomId> {
        let Applicant { game, player, options, .. } = applicant;
        let entry =
            |room: &RoomId| self.rooms.get(room).filter(|entry| entry.phase != Phase::Closing);
        let is_own = |entry: &Entry| {
            entry.is_pooled
                && entry.key.game == game.name
                && entry.options == *options
                && entry.seating.seat_of(player, Part::Player).is_some()
        };
        let own = self
            .whereabouts
            .get(player)
            .into_iter()
            .flatten()
            .map(|(room, _)| room)
            .find(|room| entry(room).is_some_and(is_own));
        let mut pool = self
            .with_free_seat
            .get(&(game.name.clone(), options.to_string()))
            .into_iter()
            .flatten();
        own.or_else(|| {
            pool.find(|room| {
                entry(room).is_some_and(|entry| entry.check_newcomer(applicant, now).is_ok())
            })
        })
        .copied()
    }

    /// The standing room in which the player has a seat, or else the first with one free, or the shortest wait.
    fn world_for(&self, applicant: &Applicant, now: Duration) -> String {
        let Applicant { game, player, .. } = applicant;
        let wait = |name: &&str| match self
            .find(&RoomKey { game: game.name.clone(), name: (*name).into() })
        {
            None if player.is_agent() || applicant.check_bans(name, now).is_err() => usize::MAX,
            None => 1,
            Some((_, entry)) if entry.seating.seat_of(player, Part::Player).is_some() => 0,
            Some((_, entry)) if entry.check_newcomer(applicant, now).is_err() => usize::MAX,
            Some((_, Entry { seating, .. })) => {
                1 + (seating.ahead_of(player) + 1).saturating_sub(seating.free())
            }
        };
        game.settings.standing_rooms().min_by_key(wait).unwrap_or_default().into()
    }

    fn seat_for(
        &mut self,
        room: RoomId,
        applicant: &Applicant,
        now: Duration,
    ) -> Result<Offer, Refusal> {
        let Applicant { game, player, origin, wish, .. } = applicant;
        let entry = self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?;
        let part = if matches!(wish, Wish::Watch) { Part::Watcher } else { Part::Player };
        if let Wish::Resume(claim) = wish {
            let held =
                entry.seating.seats.get(&claim.seat).filter(|seat| seat.sitting.stay == claim.stay);
            return held.map(|_| Offer::Seat(claim.seat)).ok_or(Refusal::SeatGone);
        } else if applicant.has_options && entry.options != applicant.options {
            return Err(Refusal::OptionsDiffer(entry.options.to_string()));
        } else if let Some(seat) = entry.seating.seat_of(player, part) {
            // A player's second connection replaces the first; it does not take a second seat.
            return Ok(Offer::Seat(seat));
        }
        entry.check_newcomer(applicant, now)?;
        self.quotas.check(*origin, Holding::Seat)?;
        if game.settings.persistent && part == Part::Player {
            // An agent does not wait, and does not pass those who do.
            let longest = if player.is_agent() { 0 } else { game.settings.line };
            if let Some(place) = entry.seating.line_up(player, longest, now)? {
                return Ok(Offer::PlaceInLine(place));
            }
        }
        let booked = entry
            .booking
            .iter()
            .flat_map(|booking| &booking.players)
            .find(|booked| booked.player == *player && part == Part::Player);
        let profile = Profile {
            claims: applicant.claims.clone(),
            team: booked.and_then(|booked| booked.team),
            ..Profile::default()
        };
        self.give_seat(room, part, (player, applicant.name.clone(), profile), *origin)
            .map(Offer::Seat)
    }

    /// Those who wait for a room to wake count as seated, so that a rush opens its rooms side by side.
    pub(super) fn file_in_pool(&mut self, room: RoomId) {
        let Some(entry) = self.rooms.get(&room).filter(|entry| entry.is_pooled) else { return };
        let pool = (entry.key.game.clone(), entry.options.to_string());
        let is_open = entry.phase != Phase::Closing
            && entry.door.access != Access::Private
            && entry.door.closed_until.is_none();
        if is_open && entry.seating.free() > entry.applicants.len() {
            self.with_free_seat.entry(pool).or_default().insert(room);
        } else if self
            .with_free_seat
            .get_mut(&pool)
            .is_some_and(|rooms| rooms.remove(&room) && rooms.is_empty())
        {
            self.with_free_seat.remove(&pool);
        }
    }
}
