//! What an operator can do to a room.

use std::time::Duration;

use super::{Action, Caller, Directory, Entry, Phase, Purpose};
use crate::{
    protocol::{Refusal, SeatId},
    room::mail::{Ending, Inbound},
    store::{Done, Order, Outcome, RoomKey},
};

#[derive(Clone, Debug)]
pub(crate) enum Chore {
    Kick(SeatId, String),
    Close(String),
    Wake,
    ListSaves,
    /// Tries it first, so that nobody is put out for a restore that will be refused.
    Restore {
        number: u64,
        is_forced: bool,
    },
    /// Puts the save of that number in the room's place, or with none resets it.
    Replace {
        number: Option<u64>,
        is_forced: bool,
    },
}

impl Directory {
    /// The answer is an [`Action::Reply`], now or later.
    pub fn do_chore(&mut self, caller: Caller, key: RoomKey, chore: Chore, now: Duration) {
        let awake =
            self.by_name.get(&key).and_then(|room| Some((*room, self.rooms.get_mut(room)?)));
        let order = match (chore.clone(), awake) {
            (Chore::ListSaves, _) => Ok(Some(Order::Saves(key.clone()))),
            (Chore::Restore { number, is_forced }, _) => {
                Ok(Some(Order::TryRestore { key: key.clone(), number, is_forced }))
            }
            (Chore::Replace { number, is_forced }, None) => {
                self.setbacks.remove(&key);
                Ok(Some(Order::Restore { key: key.clone(), number, is_forced, now }))
            }
            (Chore::Wake, None) => {
                self.setbacks.remove(&key);
                // Its list of saves says whether there is such a room.
                self.open(key.clone(), None, now).map(|_| Some(Order::Saves(key.clone())))
            }
            (Chore::Kick(..) | Chore::Close(_), None) => Err(Refusal::NoSuchRoom),
            (_, Some((_, entry))) if entry.phase != Phase::Running => {
                return entry.chores.push((caller, chore));
            }
            (Chore::Replace { .. }, Some((room, entry))) => {
                entry.chores.push((caller, chore));
                return self.close(
                    room,
                    Ending::Asleep(Refusal::RoomClosed("an operator is putting it back".into())),
                );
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
            (Chore::Wake, Some(_)) => Ok(None),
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
        match chore {
            Chore::Restore { number, is_forced } if outcome.is_ok() => {
                return self.do_chore(
                    caller,
                    key,
                    Chore::Replace { number: Some(number), is_forced },
                    now,
                );
            }
            Chore::Replace { .. } => self.wake_at(&key.game, now),
            _ => {}
        }
        self.actions.push_back(Action::Reply(caller, outcome));
    }
}
