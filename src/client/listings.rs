//! Reads that need no seat. Each blocks until the server has answered.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};

use super::connection::call;
use crate::protocol::{BoardQuery, Leaderboard, ListedRoom, Refusal, RoomQuery};

fn get<T: DeserializeOwned>(
    server: &str,
    (route, name): (&str, &str),
    query: impl IntoIterator<Item = (String, Option<String>)>,
) -> Result<T, Refusal> {
    let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs: Vec<_> = query
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{}={}", escape(&key), escape(&value?))))
        .collect();
    call(server, &format!("/{route}/{}?{}", escape(name), pairs.join("&")), None, None::<&()>)
}

/// Part of a leaderboard, from the server whose HTTP address is `server`.
pub fn read_leaderboard(
    server: &str,
    board: &str,
    query: BoardQuery,
) -> Result<Leaderboard, Refusal> {
    let BoardQuery { limit, around, bucket, period } = query;
    let pairs = [
        ("limit", limit.map(|limit| limit.to_string())),
        ("around", around.map(|player| player.0)),
        ("bucket", bucket),
        ("period", period),
    ];
    get(server, ("leaderboards", board), pairs.map(|(key, value)| (key.into(), value)))
}

/// The rooms that a game lists, oldest first.
pub fn list_rooms(server: &str, game: &str, query: RoomQuery) -> Result<Vec<ListedRoom>, Refusal> {
    #[derive(Deserialize)]
    struct List {
        rooms: Vec<ListedRoom>,
    }
    let numbers = [("free", Some(query.free)), ("limit", query.limit), ("skip", Some(query.skip))];
    let metadata =
        query.metadata.into_iter().map(|(key, value)| (format!("meta.{key}"), Some(value)));
    let pairs = numbers.map(|(key, number)| (key.into(), number.map(|number| number.to_string())));
    get(server, ("rooms", game), metadata.chain(pairs)).map(|List { rooms }| rooms)
}
