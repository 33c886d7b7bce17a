//! What an operator can do to a room.

use std::time::Duration;

use super::{Action, Caller, Directory, Entry, Phase, Purpose};
use crate::{
    protocol::{Refusal, SeatId},
    room::mail::{Ending, Inbound},
    store::{Done, Order, Outcome, Replacement, RoomKey},
};

#[derive(Clone, Debug)]
pub(crate) enum Chore {
    Kick(SeatId, String),
    Close(String),
    Wake,
    /// Says what has come of a `Wake`.
    ReportWake,
    ListSaves,
    /// Tries it first, so that nobody is put out for a restore that will be refused.
    Restore {
        number: u64,
        is_forced: bool,
    },
    Replace(Replacement),
}

impl Directory {
    /// The answer is an [`Action::Reply`], now or later.
    pub fn do_chore(&mut self, caller: Caller, key: RoomKey, chore: Chore, now: Duration) {
        let awake =
            self.by_name.get(&key).and_then(|room| Some((*room, self.rooms.get_mut(room)?)));
        let order = match (chore.clone(), awake) {
            (Chore::ListSaves, _) => Ok(Some(Order::Saves(key.clone()))),
            (Chore::Restore { number, is_forced }, _) => {
                Ok(Some(Order::ChooseSave { key: key.clone(), number, is_forced }))
            }
            (Chore::Replace(with), None) => {
                Ok(Some(Order::Replace { key: key.clone(), with, now }))
            }
            (Chore::Wake, None) => {
                self.forgive(&key);
                match self.open(key.clone(), None, now) {
                    Ok(_) => return self.do_chore(caller, key, Chore::ReportWake, now),
                    Err(why) => Err(why),
                }
            }
            // Its list of saves says whether there is such a room.
            (Chore::ReportWake, None) => {
                self.why_down(&key).map_or(Ok(Some(Order::Saves(key.clone()))), Err)
            }
            (Chore::Kick(..) | Chore::Close(_), None) => Err(Refusal::NoSuchRoom),
            (_, Some((_, entry))) if entry.phase != Phase::Running => {
                return entry.chores.push((caller, chore, now));
            }
            (Chore::Replace(_), Some((room, entry))) => {
                entry.chores.push((caller, chore, now));
                return self
                    .close(room, Ending::Asleep(Refusal::RoomClosed("by an operator".into())));
            }
            (Chore::Kick(seat, _), Some((_, Entry { seating, .. })))
                if !seating.seats.contains_key(&seat) =>
            {
                Err(Refusal::BadRequest(format!(
                    "seat {} is empty; `rooms inspect` lists the players",
                    seat.0
                )))
            }
            (Chore::Kick(seat, reason), Some((room, _))) => {
                self.post(room, Inbound::Kick(seat, reason));
                Ok(None)
            }
            (Chore::Close(reason), Some((room, _))) => {
                self.close(room, Ending::Finished(Refusal::RoomClosed(reason)));
                Ok(None)
            }
            (Chore::Wake | Chore::ReportWake, Some(_)) => Ok(None),
        };
        match order {
            Ok(Some(order)) => self.order(Purpose::Chore(caller, key, chore), order),
            answer => self.actions.push_back(Action::Reply(caller, answer.map(|_| Done::Nothing))),
        }
    }

    pub(super) fn chore_done(
        &mut self,
        caller: Caller,
        key: RoomKey,
        chore: Chore,
        outcome: Outcome,
        now: Duration,
    ) {
        match (chore, &outcome) {
            (Chore::Restore { number, is_forced }, Ok(_)) => {
                return self.do_chore(
                    caller,
                    key,
                    Chore::Replace(Replacement::Save { number, is_forced }),
                    now,
                );
            }
            (Chore::Replace(_), Ok(_)) => _ = self.setbacks.remove(&key),
            _ => {}
        }
        self.follow_up(&key, &outcome, now);
        self.actions.push_back(Action::Reply(caller, outcome));
    }
}
