//! What anyone may read: a game's listed rooms, and leaderboards. Each read counts as a join.

use std::time::Duration;

use super::{Caller, Directory, Entry, Purpose};
use crate::{
    host::quotas::{Act, Origin},
    protocol::{BoardQuery, ListedRoom, Refusal, RoomQuery, limits},
    room::Access,
    store::{Order, RoomKey},
};

impl Directory {
    /// Oldest first.
    pub fn list_rooms(
        &mut self,
        game: &str,
        query: &RoomQuery,
        origin: Origin,
        now: Duration,
    ) -> Result<Vec<ListedRoom>, Refusal> {
        self.quotas.spend(origin, Act::Join, now.as_secs_f64())?;
        let (_, limit) = (self.blueprint(game)?, query.limit.unwrap_or(50));
        if !(1..=limits::LISTED_ROOMS).contains(&limit) {
            return Err(Refusal::BadRequest(format!(
                "`limit` is from 1 to {}",
                limits::LISTED_ROOMS
            )));
        }
        let free = |entry: &Entry| {
            let is_reserved =
                entry.booking.as_ref().is_some_and(|booking| !booking.players.is_empty());
            if is_reserved || entry.door.check_open(now).is_err() {
                0
            } else {
                entry.seating.free() as u32
            }
        };
        let wanted =
            self.rooms().map(|(_, entry)| entry).filter(|entry @ Entry { door, key, .. }| {
                door.access == Access::Listed
                    && key.game == game
                    && free(entry) >= query.free
                    && query
                        .metadata
                        .iter()
                        .all(|(key, value)| door.metadata.get(key) == Some(value))
            });
        let describe = |entry: &Entry| ListedRoom {
            name: entry.key.name.clone(),
            players: entry.seating.player_count(),
            free: free(entry),
            options: entry.options.clone(),
            metadata: entry.door.metadata.clone(),
        };
        Ok(wanted.skip(query.skip as usize).take(limit as usize).map(describe).collect())
    }

    /// The answer is an [`Action::Reply`](super::Action::Reply).
    pub fn read_board(
        &mut self,
        caller: Caller,
        (name, query): (&str, BoardQuery),
        origin: Origin,
        now: Duration,
    ) {
        let board = self.games.values().find_map(|game| game.blueprint.settings.boards.get(name));
        match self
            .quotas
            .spend(origin, Act::Join, now.as_secs_f64())
            .and_then(|()| board.ok_or(Refusal::NoSuchBoard)?.read(name, query, now))
        {
            Ok(request) => {
                let key = RoomKey { game: String::new(), name: String::new() };
                self.order(Purpose::Read(caller), Order::Ask { key, request: request.into(), now })
            }
            Err(why) => self.reply(caller, Err(why)),
        }
    }
}
