//! A seat from when it is given until it is freed, and the tickets to it.

use std::time::Duration;

use rand::RngExt;

use super::{Admitted, Directory, Entry, Phase, RoomId, seating::Part};
use crate::{
    host::{
        quotas::{Holding, Origin},
        tokens::{Claim, SeatClaim},
    },
    protocol::{LinkId, PlayerId, Refusal, SeatId, join::Admission, limits},
    room::mail::{Arrival, Inbound, Profile, Sitting},
};

pub(super) struct Ticket {
    room: RoomId,
    seat: SeatId,
    origin: Origin,
    expires: Duration,
}

impl Directory {
    /// Reserves the lowest that is free.
    pub(super) fn give_seat(
        &mut self,
        room: RoomId,
        part: Part,
        (player, name, profile): (&PlayerId, Option<String>, Profile),
        origin: Origin,
    ) -> Result<SeatId, Refusal> {
        let seat = self.rooms.get(&room).ok_or(Refusal::NoSuchRoom)?.seating.next_number(part)?;
        let name = name.unwrap_or_else(|| format!("Player {}", u32::from(seat.0) + 1));
        let sitting =
            Sitting { seat, player: player.clone(), name, stay: self.rng.random(), profile };
        self.note_seat(room, sitting, origin, false);
        Ok(seat)
    }

    pub(super) fn note_seat(
        &mut self,
        room: RoomId,
        sitting: Sitting,
        origin: Origin,
        has_arrived: bool,
    ) {
        let Some(entry) = self.rooms.get_mut(&room) else { return };
        self.whereabouts.entry(sitting.player.clone()).or_default().push((room, sitting.seat));
        self.quotas.add(origin, Holding::Seat, 1);
        entry.seating.seat(sitting, origin, has_arrived);
        self.file_in_pool(room);
    }

    /// Frees a seat that was given with no ticket, unless its player has asked for one by then.
    pub(super) fn keep_until(&mut self, room: RoomId, id: SeatId, time: Duration) {
        let seat = self.rooms.get(&room).and_then(|entry| entry.seating.seats.get(&id));
        self.unclaimed.extend(seat.map(|seat| (time, room, id, seat.sitting.stay)));
    }

    pub(super) fn free_seat(&mut self, room: RoomId, id: SeatId, now: Duration) {
        let Some((player, origin)) =
            self.rooms.get_mut(&room).and_then(|entry| entry.seating.vacate(id, now))
        else {
            return;
        };
        self.quotas.add(origin, Holding::Seat, -1);
        if self.whereabouts.get_mut(&player).is_some_and(|seats| {
            seats.retain(|seat| *seat != (room, id));
            seats.is_empty()
        }) {
            self.whereabouts.remove(&player);
        }
        self.file_in_pool(room);
    }

    /// Has the room free the seat, if it knows of it.
    pub(super) fn dismiss(&mut self, room: RoomId, id: SeatId, why: Refusal, now: Duration) {
        match self.rooms.get(&room).and_then(|entry| entry.seating.seats.get(&id)) {
            Some(seat) if seat.has_arrived => self.post(room, Inbound::Dismiss(id, why)),
            _ => self.free_seat(room, id, now),
        }
    }

    /// Each seat of the player's, with its room.
    pub(super) fn seats_of(
        &self,
        player: &PlayerId,
    ) -> impl Iterator<Item = (RoomId, &Entry, &super::seating::Seat)> {
        self.whereabouts.get(player).into_iter().flatten().filter_map(|(room, id)| {
            let entry = self.rooms.get(room)?;
            Some((*room, entry, entry.seating.seats.get(id)?))
        })
    }

    /// What any answer to the player holds.
    pub(super) fn admission(&self, player: &PlayerId) -> Admission {
        let identity = player.is_guest().then(|| self.signer.sign(Claim::Guest(player.clone())));
        Admission { player: Some(player.clone()), identity, ..Admission::default() }
    }

    pub(super) fn issue_ticket(
        &mut self,
        room: RoomId,
        id: SeatId,
        origin: Origin,
        now: Duration,
    ) -> Admitted {
        let Entry { key, seating, booking, .. } =
            self.rooms.get_mut(&room).ok_or(Refusal::NoSuchRoom)?;
        let seat = seating.seats.get_mut(&id).ok_or(Refusal::SeatGone)?;
        self.last_id += 1;
        let (link, queue) =
            (LinkId(self.last_id), booking.as_ref().and_then(|booking| booking.queue.clone()));
        let claim = SeatClaim {
            player: seat.sitting.player.clone(),
            game: key.game.clone(),
            room: key.name.clone(),
            seat: id,
            stay: seat.sitting.stay,
            queue,
        };
        seat.ticket.replace(link).and_then(|replaced| self.take_ticket(replaced));
        self.tickets
            .insert(link, Ticket { room, seat: id, origin, expires: now + limits::TICKET_LIFE });
        self.quotas.add(origin, Holding::Ticket, 1);
        let (usual, room) = (self.admission(&claim.player), Some(claim.room.clone()));
        Ok((
            Admission { room, resume: Some(self.signer.sign(Claim::Seat(claim))), ..usual },
            Some(link),
        ))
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
        let arrival = Arrival {
            sitting: seat.sitting.clone(),
            link,
            returning: std::mem::replace(&mut seat.has_arrived, true),
        };
        if !arrival.returning && entry.seating.part_of(id) == Part::Player {
            let game = entry.key.game.clone();
            self.settle_in(&game, &arrival.sitting.player, room);
        }
        self.post(room, Inbound::Arrive(arrival.into()));
        Ok((room, id))
    }

    /// A player plays in one of a game's rooms at a time.
    fn settle_in(&mut self, game: &str, player: &PlayerId, room: RoomId) {
        let others = self.seats_of(player).filter(|(other, entry, seat)| {
            *other != room
                && entry.key.game == game
                && seat.has_arrived
                && entry.seating.part_of(seat.sitting.seat) == Part::Player
        });
        for (other, id) in
            others.map(|(other, _, seat)| (other, seat.sitting.seat)).collect::<Vec<_>>()
        {
            self.post(other, Inbound::Dismiss(id, Refusal::Replaced));
        }
        self.arrived_from_queue(game, player, room);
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
        while let Some(&(_, room, seat, stay)) =
            self.unclaimed.first().filter(|(time, ..)| *time <= now)
        {
            self.unclaimed.pop_first();
            let held = self.rooms.get(&room).and_then(|entry| entry.seating.seats.get(&seat));
            if held.is_some_and(|held| {
                held.sitting.stay == stay && held.ticket.is_none() && !held.has_arrived
            }) {
                self.free_seat(room, seat, now);
            }
        }
    }
}
