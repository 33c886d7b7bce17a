//! The newest of what the store holds, for an operator.

use std::time::Duration;

use serde_json::json;

use super::{
    Database, Done,
    database::{Step, millis, sql},
};
use crate::protocol::replay::ReplayHeader;

const MOST: i64 = 200;

impl Database {
    pub(super) async fn asleep(&mut self) -> Step {
        let newest = sql!(
            "SELECT game, name, slept_at, wake_at FROM rooms WHERE slept_at IS NOT NULL ORDER BY slept_at DESC LIMIT $1",
            MOST
        );
        let describe = |(game, name, slept_at, wake_at): (String, String, i64, Option<i64>)| json!({ "game": game, "name": name, "slept_at_ms": slept_at, "wakes_at_ms": wake_at });
        Ok(Ok(Done::Json(self.all(newest).await?.into_iter().map(describe).collect())))
    }

    /// Those that are being recorded come first.
    pub(super) async fn newest_replays(&mut self, now: Duration) -> Step {
        let newest = sql!(
            "SELECT header, last_tick, bytes, expires_at FROM replays WHERE (expires_at IS NULL OR expires_at > $1) AND bytes > 0 ORDER BY expires_at DESC NULLS FIRST LIMIT $2",
            millis(now),
            MOST
        );
        let mut listed = Vec::new();
        for (header, last_tick, bytes, expires_at) in
            self.all::<(String, i64, i64, Option<i64>)>(newest).await?
        {
            let ReplayHeader { id, kind, game, room, saved_at, first_tick, layout, .. } =
                serde_json::from_str(&header)?;
            let seconds =
                (last_tick as u64).saturating_sub(first_tick) / u64::from(layout.motion.tick_rate);
            listed.push(json!({ "id": id, "kind": kind, "game": game, "room": room, "saved_at": saved_at, "seconds": seconds, "bytes": bytes, "is_running": expires_at.is_none() }));
        }
        Ok(Ok(Done::Json(listed.into())))
    }
}
