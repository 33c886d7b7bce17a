//! What an operator can do to a player. Each answer is an [`Action::Reply`](super::Action::Reply).

use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};

use super::{Caller, Directory, Purpose, RoomId};
use crate::{
    host::tokens::{Claim, Pass},
    protocol::{
        PlayerId, Refusal,
        service::{Ban, Request},
        text::check_key,
    },
    store::{Done, Order, Outcome, RoomKey},
};

#[derive(Clone, Debug)]
pub(crate) enum PlayerChore {
    Export(PlayerId),
    /// It is refused as `StillSeated` until the player has been put out.
    Erase(PlayerId),
    Ban {
        game: String,
        player: PlayerId,
        room: Option<String>,
        time: Duration,
        reason: String,
    },
    Unban {
        game: String,
        player: PlayerId,
        room: Option<String>,
    },
    /// With a player, it is a new pass for that agent.
    Pass {
        game: String,
        name: String,
        player: Option<PlayerId>,
        life: Duration,
    },
}

impl Directory {
    pub fn do_player_chore(&mut self, caller: Caller, chore: PlayerChore, now: Duration) {
        if let Err(why) = self.begin_player_chore(caller, chore, now) {
            self.reply(caller, Err(why));
        }
    }

    fn begin_player_chore(
        &mut self,
        caller: Caller,
        chore: PlayerChore,
        now: Duration,
    ) -> Result<(), Refusal> {
        match chore {
            PlayerChore::Export(player) => self.order(Purpose::Read(caller), Order::Export(player)),
            PlayerChore::Erase(player) if self.put_out(&player, &Refusal::Erased, now) => {
                return Err(Refusal::StillSeated);
            }
            PlayerChore::Erase(player) => {
                self.order(Purpose::Erase(caller, player.clone()), Order::Erase(player))
            }
            PlayerChore::Ban { game, player, room, time, reason } => {
                self.blueprint(&game)?;
                room.as_deref().map_or(Ok(()), |room| check_key("a room's name", room))?;
                let (ban, key) = (
                    Ban::new(room, time, &reason, now),
                    RoomKey { game: game.clone(), name: String::new() },
                );
                let order =
                    Order::Ask { key, request: Request::Ban(player, ban.clone()).into(), now };
                self.order(Purpose::Ban(caller, game, ban), order)
            }
            PlayerChore::Unban { game, player, room } => {
                self.blueprint(&game)?;
                self.order(Purpose::Read(caller), Order::Unban { game, player, room })
            }
            PlayerChore::Pass { game, name, player, life } => {
                check_key("an agent's name", &name)?;
                let player = player.unwrap_or_else(|| {
                    PlayerId(format!("agent:{:032x}", self.rng.random::<u128>()))
                });
                if self.blueprint(&game)?.settings.agents == 0 || !player.is_agent() {
                    return Err(Refusal::BadRequest(
                        "a pass is for an `agent:` id, in a game whose `agents` setting is over 0"
                            .into(),
                    ));
                }
                let expires = now.saturating_add(life).as_secs();
                let pass = self.signer.sign(Claim::Agent(Pass {
                    player: player.clone(),
                    game,
                    name,
                    expires,
                }));
                self.reply(caller, Ok(Done::Json(json!({ "pass": pass, "player": player, "expires": crate::protocol::text::date(expires) }))))
            }
        }
        Ok(())
    }

    /// Takes the player out of every room and queue. Returns whether a room has yet to let them go.
    pub(super) fn put_out(&mut self, player: &PlayerId, why: &Refusal, now: Duration) -> bool {
        self.games
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .for_each(|game| self.cancel_wait(game, player, now));
        for (room, seat) in self.whereabouts.get(player).cloned().unwrap_or_default() {
            self.dismiss(room, seat, why.clone(), now);
        }
        self.vet_again(player, now);
        self.whereabouts.contains_key(player)
    }

    /// For joins that have been vetted, and wait for a room.
    fn vet_again(&mut self, player: &PlayerId, now: Duration) {
        let waiting = self.rooms.values_mut().flat_map(|entry| {
            entry.applicants.extract_if(.., |applicant| applicant.player == *player)
        });
        waiting.collect::<Vec<_>>().into_iter().for_each(|applicant| self.vet(applicant, now));
    }

    /// A room may have woken from a save that is older than a ban, a link or an erasure.
    pub(super) fn recheck(&mut self, room: RoomId, now: Duration) {
        let Some(entry) = self.rooms.get(&room) else { return };
        let (key, players) = (
            entry.key.clone(),
            entry.seating.everyone().map(|sitting| sitting.player.clone()).collect::<Vec<_>>(),
        );
        if !players.is_empty() {
            self.order(Purpose::Recheck(room), Order::Recheck { key, players, now });
        }
    }

    pub(super) fn rechecked(&mut self, room: RoomId, outcome: Outcome, now: Duration) {
        let Ok(Done::Barred(barred)) = outcome else { return self.unchecked.push(room) };
        for (player, why) in barred {
            let seats = self.whereabouts.get(&player).cloned().unwrap_or_default();
            seats
                .into_iter()
                .filter(|(at, _)| *at == room)
                .for_each(|(_, seat)| self.dismiss(room, seat, why.clone(), now));
        }
    }

    /// The store has the ban, and has answered with the id that the player has now.
    pub(super) fn enforce(&mut self, game: &str, answer: &Value, ban: &Ban, now: Duration) {
        let player = &PlayerId::new(answer.as_str().unwrap_or_default());
        self.vet_again(player, now);
        let covered = self
            .seats_of(player)
            .filter(|(_, entry, _)| entry.key.game == game && ban.covers(&entry.key.name));
        for (room, seat) in
            covered.map(|(room, _, seat)| (room, seat.sitting.seat)).collect::<Vec<_>>()
        {
            self.dismiss(room, seat, ban.refusal(), now);
        }
        // Their client asks again, and is vetted again.
        self.cancel_wait(game, player, now);
    }
}
