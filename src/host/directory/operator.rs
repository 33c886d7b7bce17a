//! What an operator or a team's backend can do to a room.

use std::time::Duration;

use rand::RngExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Action, Caller, Directory, Entry, Phase, Purpose};
use crate::{
    protocol::{Refusal, SeatId, join::MATCH_MARK, text::check_key},
    room::{
        Booked, Booking,
        mail::{Ending, Inbound},
    },
    store::{Done, Making, Order, Outcome, Replacement, RoomKey},
};

#[derive(Clone, Debug)]
pub(crate) enum Chore {
    Kick(SeatId, String),
    Close(String),
    Notice(String),
    /// Puts everyone out and refuses joins for this long.
    CloseFor(Duration, String),
    /// The same, once the room has been woken for it.
    CloseWoken(Duration, String),
    /// Says what has come of a booking.
    ReportBooking,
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

/// The body of `POST /admin/api/matches`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MatchOrder {
    pub game: String,
    /// With one, an order that is sent again is refused and makes no second room.
    pub name: Option<String>,
    pub options: Option<Value>,
    /// With none, anyone who has the room's name may join.
    #[serde(default)]
    pub players: Vec<Booked>,
    /// Whose ratings it counts for.
    pub queue: Option<String>,
}

impl Directory {
    /// For an order that only reads.
    pub fn look_up(&mut self, caller: Caller, order: Order) {
        self.order(Purpose::Read(caller), order);
    }

    /// The answer is an [`Action::Reply`], once the store has the room.
    pub fn book(&mut self, caller: Caller, order: MatchOrder, now: Duration) {
        match self.open_booked(order, now) {
            Ok(key) => self.do_chore(caller, key, Chore::ReportBooking, now),
            Err(why) => self.reply(caller, Err(why)),
        }
    }

    fn open_booked(
        &mut self,
        MatchOrder { game, name, options, players, queue }: MatchOrder,
        now: Duration,
    ) -> Result<RoomKey, Refusal> {
        name.as_deref().map_or(Ok(()), |name| check_key("a room's name", name))?;
        players.iter().try_for_each(|booked| booked.player.check())?;
        let name = format!(
            "{MATCH_MARK}{}",
            name.unwrap_or_else(|| format!("{:016x}", self.rng.random::<u64>()))
        );
        let (blueprint, key) = (self.blueprint(&game)?, RoomKey { game, name });
        check_key("a room's name", &key.name)?;
        let (seats, distinct) = (
            blueprint.settings.seats,
            players
                .iter()
                .map(|booked| &booked.player)
                .collect::<std::collections::BTreeSet<_>>()
                .len(),
        );
        if players.len() > seats as usize || distinct < players.len() {
            return Err(Refusal::BadRequest(format!(
                "`players` must name no more than {seats}, each once"
            )));
        } else if !self.takes_joins() {
            return Err(Refusal::ServerStopping);
        } else if self.find(&key).is_some() {
            return Err(Refusal::RoomExists);
        }
        let queue = queue
            .map(|name| blueprint.settings.queue(&name).map(|(name, _)| name.into()))
            .transpose()?;
        let usual = self.making(&blueprint, &key.name, &blueprint.options(options.as_ref())?);
        let making = Making {
            must_be_new: true,
            booking: Some(Booking { queue, players, rating: None }),
            ..usual
        };
        self.open(key.clone(), Some(making), now).map(|_| key)
    }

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
            (Chore::CloseFor(time, reason), None) => match self.open(key.clone(), None, now) {
                Ok(_) => return self.do_chore(caller, key, Chore::CloseWoken(time, reason), now),
                Err(why) => Err(why),
            },
            (Chore::ReportBooking, None) => Err(Refusal::ServerStopping),
            (
                Chore::Kick(..) | Chore::Close(_) | Chore::Notice(_) | Chore::CloseWoken(..),
                None,
            ) => Err(Refusal::NoSuchRoom),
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
                self.dismiss(room, seat, Refusal::Kicked(reason), now);
                Ok(None)
            }
            (Chore::Notice(text), Some((room, _))) => {
                self.post(room, Inbound::Notice(text));
                Ok(None)
            }
            (Chore::Close(reason), Some((room, _))) => {
                self.close(room, Ending::Finished(Refusal::RoomClosed(reason)));
                Ok(None)
            }
            (
                Chore::CloseFor(time, reason) | Chore::CloseWoken(time, reason),
                Some((room, entry)),
            ) => {
                // The answer waits until the store has the closed door.
                entry.chores.push((caller, Chore::ListSaves, now));
                self.set_phase(room, Phase::Closing);
                return self.post(room, Inbound::CloseUntil(now.saturating_add(time), reason));
            }
            (Chore::ReportBooking, Some(_)) => {
                return self.reply(caller, Ok(Done::Json(json!({ "room": key.name }))));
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
