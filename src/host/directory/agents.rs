//! Agents' turns: the pass, the pace, and the way to their seat.

use std::time::Duration;

use super::{
    Caller, Directory, Phase, RoomId,
    screening::{Applicant, Wish},
};
use crate::{
    host::{
        quotas::{Act, Origin},
        tokens::{Claim, Pass},
    },
    protocol::{Refusal, SeatId, limits, service::Answer},
    room::mail::{Inbound, Turn, Visit},
    store::Done,
};

/// When an agent may next take a turn, and next try for a seat.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    turn: Duration,
    join: Duration,
}

impl Directory {
    /// The answer is an [`Action::Reply`](super::Action::Reply). `room` counts only while the agent has no seat.
    pub fn visit(
        &mut self,
        caller: Caller,
        (pass, room): (&str, Option<String>),
        turn: Turn,
        origin: Origin,
        now: Duration,
    ) {
        if let Err(why) = self.begin_visit(caller, (pass, room), turn, origin, now) {
            self.reply(caller, Err(why));
        }
    }

    fn begin_visit(
        &mut self,
        caller: Caller,
        (pass, room): (&str, Option<String>),
        turn: Turn,
        origin: Origin,
        now: Duration,
    ) -> Result<(), Refusal> {
        let Ok(Claim::Agent(Pass { player, game, name, expires })) = self.signer.verify(pass)
        else {
            return Err(Refusal::BadToken);
        };
        if now.as_secs() >= expires {
            return Err(Refusal::TokenExpired);
        }
        let game = self.blueprint(&game)?;
        let held = self
            .seats_of(&player)
            .find(|(_, entry, _)| entry.key.game == game.name && entry.phase == Phase::Running);
        let held = held.map(|(room, _, seat)| (room, seat.sitting.seat));
        let pace = self.paces.entry(player.clone()).or_default();
        let next = if held.is_some() { pace.turn } else { pace.join.max(pace.turn) };
        match held {
            None if turn.leave => return Err(Refusal::SeatGone),
            _ if now < next && !turn.leave => {
                return Err(Refusal::AgentPace((next - now).as_millis() as u64 + 1));
            }
            _ => pace.turn = now + game.settings.agent_pace,
        }
        if let Some(seat) = held {
            self.post_visit(caller, seat, turn);
            return Ok(());
        }
        pace.join = now + limits::AGENT_JOIN_PACE;
        self.quotas.spend(origin, Act::Join, now.as_secs_f64())?;
        let applicant = Applicant {
            name: Some(name),
            options: game.options(None)?,
            room: self.named_room(&game, room, origin, now)?,
            ..Applicant::new(caller, origin, game, player, Wish::Visit(turn), now)
        };
        self.vet(applicant, now);
        Ok(())
    }

    pub(super) fn post_visit(&mut self, caller: Caller, (room, id): (RoomId, SeatId), turn: Turn) {
        let Some((visitors, seat)) = self
            .rooms
            .get_mut(&room)
            .and_then(|entry| Some((&mut entry.visitors, entry.seating.seats.get_mut(&id)?)))
        else {
            return self.reply(caller, Err(Refusal::SeatGone));
        };
        visitors.push(caller);
        let visit = Visit {
            number: caller.0,
            sitting: seat.sitting.clone(),
            returning: std::mem::replace(&mut seat.has_arrived, true),
            turn,
        };
        self.post(room, Inbound::Visit(visit.into()));
    }

    pub(super) fn visited(&mut self, room: RoomId, caller: Caller, answer: Answer) {
        self.rooms.entry(room).and_modify(|entry| entry.visitors.retain(|other| *other != caller));
        self.reply(caller, answer.map(Done::Json));
    }

    pub(super) fn forget_paces(&mut self, now: Duration) {
        self.paces.retain(|_, pace| now < pace.turn.max(pace.join));
    }
}
