//! Players in queues: taking them in, answering their polls, and seating the matches of each pass.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rand::RngExt;

use super::{
    Action, Admitted, Directory, Phase, RoomId,
    screening::{Applicant, Wish},
    seating::Part,
};
use crate::{
    host::{
        quotas::{Act, Holding, Origin},
        tokens::{Claim, QueueClaim},
    },
    protocol::{
        Party, PlayerId, Refusal, Team,
        join::{Admission, MATCH_MARK, PartyRequest},
        limits,
    },
    room::{Blueprint, Booked, Booking, Queue, mail::Profile},
    services::matchmaking::{self, Match, Opening, Ticket},
    store::{Making, RoomKey},
};

const PASS_EVERY: Duration = Duration::from_millis(250);
/// A poll that comes sooner after the last counts as a join.
const FREE_POLL: Duration = Duration::from_millis(200);

pub(super) struct Waiter {
    applicant: Applicant,
    queue: String,
    party: Option<PartyRequest>,
    /// What its token must say.
    turn: u64,
    polled: Duration,
    /// Where it has been given a seat. It waits again if that is lost before it arrives.
    room: Option<RoomId>,
}

/// A ticket's players.
type Members = Vec<PlayerId>;

impl Directory {
    fn waiters(&mut self, game: &str) -> Option<&mut BTreeMap<PlayerId, Waiter>> {
        self.games.get_mut(game).map(|game| &mut game.waiters)
    }

    /// One who asks again for the same keeps their place, and any seat that they have been given.
    pub(super) fn enqueue(&mut self, mut applicant: Applicant, now: Duration) {
        let Wish::Queue(queue, party) = &applicant.wish else { return };
        let (queue, party, caller) = (queue.clone(), party.clone(), applicant.caller);
        let claim = QueueClaim {
            player: applicant.player.clone(),
            game: applicant.game.name.clone(),
            turn: self.rng.random(),
        };
        let (earlier, mut room) =
            (self.waiters(&claim.game).and_then(|waiters| waiters.get(&claim.player)), None);
        match earlier.filter(|earlier| (&earlier.queue, &earlier.party) == (&queue, &party)) {
            Some(earlier) => {
                (applicant.since, room) = (earlier.applicant.since, earlier.room);
                self.dequeue(&claim.game, &claim.player);
            }
            None => self.cancel_wait(&claim.game, &claim.player, now),
        }
        let origin = applicant.origin;
        let answer = self.quotas.check(origin, Holding::Seat).and_then(|()| {
            self.quotas.add(origin, Holding::Seat, 1);
            let waiter =
                Waiter { applicant, queue, party, turn: claim.turn, polled: Duration::ZERO, room };
            self.waiters(&claim.game).map(|waiters| waiters.insert(claim.player.clone(), waiter));
            self.poll_queue(&claim, false, origin, now)
        });
        self.actions.push_back(Action::Admit(caller, answer));
    }

    fn dequeue(&mut self, game: &str, player: &PlayerId) -> Option<Waiter> {
        let waiter = self.waiters(game)?.remove(player)?;
        self.quotas.add(waiter.applicant.origin, Holding::Seat, -1);
        Some(waiter)
    }

    /// Also frees a seat that the player has been given and has not taken.
    pub(super) fn cancel_wait(&mut self, game: &str, player: &PlayerId, now: Duration) {
        if let Some(room) = self.dequeue(game, player).and_then(|waiter| waiter.room)
            && let Some(seat) =
                self.rooms.get(&room).and_then(|entry| entry.seating.seat_of(player, Part::Player))
        {
            self.dismiss(room, seat, Refusal::Left, now);
        }
    }

    pub(super) fn arrived_from_queue(&mut self, game: &str, player: &PlayerId, room: RoomId) {
        if self
            .waiters(game)
            .and_then(|waiters| waiters.get(player))
            .is_some_and(|waiter| waiter.room == Some(room))
        {
            self.dequeue(game, player);
        }
    }

    pub(super) fn poll_queue(
        &mut self,
        claim: &QueueClaim,
        is_cancel: bool,
        origin: Origin,
        now: Duration,
    ) -> Admitted {
        let QueueClaim { player, game, turn } = claim;
        let found = self.games.get_mut(game).and_then(|game| game.waiters.get_mut(player));
        if found.as_ref().is_none_or(|waiter| {
            waiter.turn != *turn || (now < waiter.polled + FREE_POLL && !is_cancel)
        }) {
            self.quotas.spend(origin, Act::Join, now.as_secs_f64())?;
        }
        // It has lapsed, or was in an earlier process. The client then asks anew.
        let waiter = found.ok_or(Refusal::SeatGone)?;
        if waiter.turn != *turn {
            return Err(Refusal::Replaced);
        }
        let placed = waiter.room.and_then(|room| {
            let entry = self.rooms.get(&room).filter(|entry| entry.phase != Phase::Closing)?;
            Some((room, entry.seating.seat_of(player, Part::Player)?, entry.phase))
        });
        (waiter.polled, waiter.room) = (now, placed.map(|(room, ..)| room));
        let deadline =
            waiter.applicant.since + waiter.applicant.game.settings.queue(&waiter.queue)?.1.timeout;
        let end = match placed {
            _ if is_cancel => Refusal::Left,
            Some((room, seat, Phase::Running)) => {
                self.quotas.check(origin, Holding::Ticket)?;
                return self.issue_ticket(room, seat, origin, now);
            }
            None if !self.takes_joins() => Refusal::ServerStopping,
            None if now >= deadline => Refusal::QueueTimeout,
            _ => {
                let resume = Some(self.signer.sign(Claim::Queue(claim.clone())));
                return Ok((Admission { resume, ..self.admission(player) }, None));
            }
        };
        self.cancel_wait(game, player, now);
        Err(end)
    }

    pub fn queued(&self) -> usize {
        self.games.values().map(|game| game.waiters.len()).sum()
    }

    pub(super) fn make_matches(&mut self, now: Duration) {
        if now < self.next_pass || self.queued() == 0 {
            return;
        }
        self.next_pass = now + PASS_EVERY;
        for game in self.games.values().map(|game| game.blueprint.clone()).collect::<Vec<_>>() {
            let is_silent = |waiter: &Waiter| now >= waiter.polled + limits::LINE_SILENCE;
            let silent =
                self.games[&game.name].waiters.iter().filter(|(_, waiter)| is_silent(waiter));
            for player in silent.map(|(player, _)| player.clone()).collect::<Vec<_>>() {
                self.dequeue(&game.name, &player);
            }
            for (name, queue) in
                game.settings.queues.iter().filter(|_| self.takes_joins()).collect::<Vec<_>>()
            {
                self.run_pass(&game, name, &queue.fitted(game.settings.seats), now);
            }
        }
    }

    fn run_pass(&mut self, game: &Arc<Blueprint>, name: &str, queue: &Queue, now: Duration) {
        let (rooms, openings): (Vec<_>, Vec<_>) = self.openings(game, name, queue).unzip();
        let (members, tickets): (Vec<_>, Vec<_>) =
            self.queue_tickets(game, (name, queue), &rooms, now).into_iter().unzip();
        for Match { opening, tickets: dealt } in matchmaking::pass(queue, &tickets, &openings) {
            let players = || {
                dealt.iter().flat_map(|(index, team)| {
                    members[*index].iter().map(move |player| (*index, player, *team))
                })
            };
            let room = match opening {
                Some(index) => Ok(rooms[index]),
                None => {
                    let rating = players().map(|(index, ..)| tickets[index].rating).sum::<f64>()
                        / players().count() as f64;
                    let players = players()
                        .map(|(_, player, team)| Booked { player: player.clone(), team })
                        .collect();
                    self.open_match(
                        game,
                        queue,
                        Booking { queue: Some(name.into()), players, rating: Some(rating) },
                        now,
                    )
                }
            };
            // At a limit they wait on.
            let Ok(room) = room else { return };
            dealt.iter().for_each(|(index, team)| {
                self.seat_ticket(game, room, &members[*index], *team, now)
            });
        }
    }

    fn openings(
        &self,
        game: &Blueprint,
        name: &str,
        queue: &Queue,
    ) -> impl Iterator<Item = (RoomId, Opening)> {
        let open = self
            .rooms()
            .take_while(|_| queue.backfill)
            .filter(|(_, entry)| entry.door.backfill && entry.key.game == game.name);
        open.filter_map(move |(room, entry)| {
            let rating = entry
                .booking
                .as_ref()
                .filter(|booking| booking.queue.as_deref() == Some(name))?
                .rating?;
            let free = queue
                .max
                .saturating_sub(entry.seating.player_count())
                .min(entry.seating.free() as u32);
            let count = |team| {
                entry
                    .seating
                    .players()
                    .filter(|sitting| sitting.profile.team.map_or(0, |Team(team)| team) == team)
                    .count() as u32
            };
            (free > 0 && !entry.seating.is_empty()).then(|| {
                (room, Opening { rating, free, teams: (0..queue.teams).map(count).collect() })
            })
        })
    }

    /// A party is one ticket, once all of it is here.
    fn queue_tickets(
        &self,
        game: &Blueprint,
        (name, queue): (&str, &Queue),
        openings: &[RoomId],
        now: Duration,
    ) -> Vec<(Members, Ticket)> {
        let waiting = self.games[&game.name].waiters.values().filter(|waiter| {
            waiter.queue == name
                && waiter.room.is_none()
                && now < waiter.applicant.since + queue.timeout
        });
        let ticket = |members: &[&Waiter]| {
            let applicants = || members.iter().map(|waiter| &waiter.applicant);
            // A seat that they have there is one that they are leaving.
            let places = applicants().flat_map(|applicant| {
                let banned = applicant.standing.bans.iter().filter_map(|ban| {
                    self.find(&RoomKey { game: game.name.clone(), name: ban.room.clone()? })
                });
                banned
                    .map(|(room, _)| room)
                    .chain(self.seats_of(&applicant.player).map(|(room, ..)| room))
            });
            let ticket = Ticket {
                waited: applicants()
                    .map(|applicant| now.saturating_sub(applicant.since))
                    .max()
                    .unwrap_or_default(),
                rating: applicants().map(|applicant| applicant.standing.rating.rating).sum::<f64>()
                    / members.len() as f64,
                size: members.len() as u32,
                barred: places.filter_map(|room| openings.binary_search(&room).ok()).collect(),
            };
            (applicants().map(|applicant| applicant.player.clone()).collect(), ticket)
        };
        let (mut tickets, mut parties) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for waiter in waiting {
            match &waiter.party {
                Some(party) => parties.entry(party).or_default().push(waiter),
                None => tickets.push(ticket(&[waiter])),
            }
        }
        for (party, mut members) in parties {
            members.sort_by_key(|waiter| waiter.applicant.since);
            tickets.extend(members.chunks_exact(party.size as usize).map(ticket));
        }
        tickets
    }

    fn open_match(
        &mut self,
        game: &Blueprint,
        queue: &Queue,
        booking: Booking,
        now: Duration,
    ) -> Result<RoomId, Refusal> {
        self.quotas.spend(Origin::Local, Act::NewRoom, now.as_secs_f64())?;
        let name = format!("{MATCH_MARK}{:016x}", self.rng.random::<u64>());
        let making = Making {
            maker: booking.players.first().map(|booked| booked.player.clone()),
            is_generated: true,
            must_be_new: true,
            booking: Some(booking),
            ..self.making(game, &name, &game.options(queue.options.as_ref())?)
        };
        self.open(RoomKey { game: game.name.clone(), name }, Some(making), now)
    }

    fn seat_ticket(
        &mut self,
        game: &Blueprint,
        room: RoomId,
        members: &[PlayerId],
        team: Option<Team>,
        now: Duration,
    ) {
        let party = (members.len() > 1).then(|| Party(self.rng.random()));
        for player in members {
            let Some(Waiter { applicant, room: placed, .. }) =
                self.waiters(&game.name).and_then(|waiters| waiters.get_mut(player))
            else {
                continue;
            };
            *placed = Some(room);
            let (name, origin, profile) = (
                applicant.name.clone(),
                applicant.origin,
                Profile { claims: applicant.claims.clone(), team, party, role: None },
            );
            if let Ok(seat) = self.give_seat(room, Part::Player, (player, name, profile), origin) {
                self.keep_until(room, seat, now + limits::TICKET_LIFE);
                // So that one who is backfilled may come back, as the first may.
                if let Some(Booking { players, .. }) =
                    self.rooms.get_mut(&room).and_then(|entry| entry.booking.as_mut())
                {
                    players.retain(|booked| booked.player != *player);
                    players.push(Booked { player: player.clone(), team });
                }
            }
        }
    }
}
