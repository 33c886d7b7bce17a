//! What an operator can do to a player. Each answer is an [`Action::Reply`](super::Action::Reply).

use std::time::Duration;

use rand::RngExt;
use serde_json::json;

use super::{Caller, Directory, Purpose};
use crate::{
    host::tokens::{Claim, Pass},
    protocol::{
        PlayerId, Refusal,
        service::{Ban, Request},
        text::check_key,
    },
    store::{Done, Order, RoomKey},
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
            PlayerChore::Erase(player) => self.order(Purpose::Read(caller), Order::Erase(player)),
            PlayerChore::Ban { game, player, room, time, reason } => {
                self.blueprint(&game)?;
                room.as_deref().map_or(Ok(()), |room| check_key("a room's name", room))?;
                let (ban, key) = (
                    Ban::new(room, time, &reason, now),
                    RoomKey { game: game.clone(), name: String::new() },
                );
                let order = Order::Ask {
                    key,
                    request: Request::Ban(player.clone(), ban.clone()).into(),
                    now,
                };
                self.order(Purpose::Ban(caller, game, player, ban), order)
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
        self.whereabouts.contains_key(player)
    }

    /// The store has the ban.
    pub(super) fn enforce(&mut self, game: &str, player: &PlayerId, ban: &Ban, now: Duration) {
        let covered = self.seats_of(player).filter(|(_, entry, _)| {
            entry.key.game == game && ban.room.as_ref().is_none_or(|room| *room == entry.key.name)
        });
        for (room, seat) in
            covered.map(|(room, _, seat)| (room, seat.sitting.seat)).collect::<Vec<_>>()
        {
            self.dismiss(room, seat, ban.refusal(), now);
        }
        // Their client asks again, and is vetted again.
        self.cancel_wait(game, player, now);
    }
}
