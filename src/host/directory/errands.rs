//! What a room has the directory do: its door, its requests, what it publishes, and moving its players.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{Directory, Entry, Phase, Purpose, RoomId, seating::Part};
use crate::{
    host::tokens::SeatClaim,
    protocol::{
        Refusal, SeatId,
        join::{is_marked, spell_room},
        limits,
        save::Commit,
        service::Request,
    },
    room::{
        Door,
        mail::{Bulletin, Inbound, Profile},
    },
    store::{Done, Order, Outcome, RoomKey},
};

/// Players on their way from one room to another.
pub(super) struct Relocation {
    from: RoomId,
    request: u64,
    /// Each with its stay.
    seats: Vec<(SeatId, u64)>,
    to: RoomKey,
    since: Duration,
}

impl Directory {
    pub(super) fn set_door(&mut self, room: RoomId, door: Door) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        let (old, Some(game)) =
            (std::mem::replace(&mut entry.door, door), self.games.get_mut(&entry.key.game))
        else {
            return;
        };
        for channel in old.channels.difference(&entry.door.channels) {
            if game
                .channels
                .get_mut(channel)
                .is_some_and(|rooms| rooms.remove(&room) && rooms.is_empty())
            {
                game.channels.remove(channel);
            }
        }
        for channel in entry.door.channels.difference(&old.channels) {
            game.channels.entry(channel.clone()).or_default().insert(room);
        }
        self.file_in_pool(room);
    }

    pub(super) fn publish(&mut self, from: RoomId, game: &str, bulletin: Bulletin) {
        let hearers = self
            .games
            .get(game)
            .and_then(|game| game.channels.get(&bulletin.channel))
            .into_iter()
            .flatten();
        let bulletin = Arc::new(bulletin);
        self.actions.extend(
            hearers
                .filter(|room| **room != from)
                .map(|room| super::Action::Post(*room, Inbound::Bulletin(bulletin.clone()))),
        );
    }

    pub(super) fn ask_store(
        &mut self,
        room: RoomId,
        (number, request): (u64, Request),
        now: Duration,
    ) {
        let Some(key) = self.rooms.get(&room).map(|entry| entry.key.clone()) else { return };
        self.order(Purpose::Ask(room, number), Order::Ask { key, request: request.into(), now });
    }

    /// Gives a room the answers to what its commit asked, and does what follows from that.
    pub(super) fn pass_on_answers(
        &mut self,
        (room, key): (RoomId, &RoomKey),
        commit: &Commit,
        outcome: &mut Outcome,
        now: Duration,
    ) {
        if commit.requests.iter().any(|(_, request)| matches!(request, Request::Record { .. })) {
            self.expect_deliveries();
        }
        let Ok(Done::Committed { answers, .. }) = outcome else { return };
        for ((_, request), (number, answer)) in commit.requests.iter().zip(answers.drain(..)) {
            if let (Request::Ban(_, ban), Ok(player)) = (request, &answer) {
                self.enforce(&key.game, player, ban, now);
            }
            self.post(room, Inbound::Served(number, answer.into()));
        }
    }

    pub(super) fn blamed(&mut self, key: RoomKey, outcome: &Outcome, now: Duration) {
        if let Ok(Done::Committed { returned_to, .. }) = outcome {
            let sender = returned_to.first().cloned().unwrap_or_default();
            self.fault(key.clone(), "dropped_letters", format!("the room has failed {} times in reading a letter from {sender:?}, which is dropped", limits::LETTER_FAILURES));
            self.forgive(&key);
            self.follow_up(&key, outcome, now);
        }
    }

    pub(super) fn begin_relocation(
        &mut self,
        from: RoomId,
        request: u64,
        seats: &[SeatId],
        to: String,
        now: Duration,
    ) {
        let Some(Entry { key, seating, .. }) = self.rooms.get(&from) else { return };
        let seats = seats
            .iter()
            .filter_map(|id| Some((*id, seating.seats.get(id)?.sitting.stay)))
            .collect();
        self.relocate(
            Relocation {
                from,
                request,
                seats,
                to: RoomKey { game: key.game.clone(), name: spell_room(to) },
                since: now,
            },
            now,
        );
    }

    /// Carries it out, or leaves it with a room that is waking or ending.
    pub(super) fn relocate(&mut self, relocation: Relocation, now: Duration) {
        let found = self.blueprint(&relocation.to.game).and_then(|game| {
            let making = self.making(&game, &relocation.to.name, &game.options(None)?);
            self.open(
                relocation.to.clone(),
                (!is_marked(&relocation.to.name)).then_some(making),
                now,
            )
        });
        let result = match found.map(|room| (room, self.rooms.get_mut(&room))) {
            // The room has given up on it.
            _ if now >= relocation.since + limits::ANSWER_TIMEOUT => return,
            Ok((_, Some(entry))) if entry.phase != Phase::Running => {
                return entry.relocations.push(relocation);
            }
            Ok((room, _)) => self.reseat(&relocation, room, now),
            Err(why) => Err(why),
        };
        self.end_relocation(relocation, result);
    }

    pub(super) fn end_relocation(
        &mut self,
        Relocation { from, request, .. }: Relocation,
        result: Result<(), Refusal>,
    ) {
        self.post(from, Inbound::Served(request, result.map(|()| Value::Null).into()));
    }

    fn reseat(
        &mut self,
        Relocation { from, seats, .. }: &Relocation,
        room: RoomId,
        now: Duration,
    ) -> Result<(), Refusal> {
        let (source, target) =
            self.rooms.get(from).zip(self.rooms.get(&room)).ok_or(Refusal::NoSuchRoom)?;
        let movers = seats.iter().filter_map(|(id, stay)| {
            source.seating.seats.get(id).filter(|seat| seat.sitting.stay == *stay)
        });
        let movers: Vec<_> = movers
            .map(|seat| {
                (
                    seat.sitting.clone(),
                    seat.origin,
                    target.seating.seat_of(&seat.sitting.player, Part::Player),
                )
            })
            .collect();
        target.door.check_open(now)?;
        if movers.iter().filter(|(.., held)| held.is_none()).count() > target.seating.free() {
            return Err(Refusal::RoomFull);
        }
        let until = now + target.blueprint.settings.seat_kept_for().max(limits::TICKET_LIFE);
        for (sitting, origin, held) in movers {
            let profile = Profile {
                claims: sitting.profile.claims,
                party: sitting.profile.party,
                ..Profile::default()
            };
            let id = held.map_or_else(
                || {
                    self.give_seat(
                        room,
                        Part::Player,
                        (&sitting.player, Some(sitting.name), profile),
                        origin,
                    )
                },
                Ok,
            )?;
            self.rooms
                .get_mut(&room)
                .and_then(|entry| entry.seating.seats.get_mut(&id))
                .into_iter()
                .for_each(|seat| seat.moved_from = Some(sitting.stay));
            self.keep_until(room, id, until);
            self.dismiss(*from, sitting.seat, Refusal::Moved, now);
        }
        Ok(())
    }

    /// The claim to the seat that a player has been moved to, if they have been.
    pub(super) fn forward(&self, claim: SeatClaim) -> SeatClaim {
        match self.seats_of(&claim.player).find(|(.., seat)| seat.moved_from == Some(claim.stay)) {
            Some((_, entry, seat)) => SeatClaim {
                room: entry.key.name.clone(),
                seat: seat.sitting.seat,
                stay: seat.sitting.stay,
                ..claim.clone()
            },
            None => claim.clone(),
        }
    }
}
