//! Each player's last rounds.

use std::time::Duration;

use serde_json::json;

use super::{
    Database, RoomKey,
    database::{Step, millis, sql},
};
use crate::protocol::{
    PlayerId, limits,
    service::{RoundRecord, RoundResult},
};

impl Database {
    pub(super) async fn record_round(
        &mut self,
        key: &RoomKey,
        queue: &Option<String>,
        (round, ended_at): (u32, Duration),
        results: &[RoundResult],
    ) -> Step<()> {
        if !self.is_news(key, format!("round {round}"), ended_at).await? {
            return Ok(());
        }
        let (RoomKey { game, name }, ended_at_ms, mut current) =
            (key, millis(ended_at) as u64, Vec::new());
        // One who links in mid-round has two results. The first is the better.
        let mut seen = std::collections::BTreeSet::new();
        for result in results {
            let Some(player) =
                self.current_id(&result.player).await?.filter(|id| seen.insert(id.clone()))
            else {
                continue;
            };
            let result = RoundResult { player, ..result.clone() };
            current.push(result.clone());
            // An NPC's id means nothing outside its room.
            if !result.player.is_ai() || result.player.is_agent() {
                let players = results.len() as u32;
                self.append(
                    game,
                    RoundRecord {
                        room: name.clone(),
                        queue: queue.clone(),
                        round,
                        ended_at_ms,
                        players,
                        result,
                    },
                )
                .await?;
            }
        }
        if self.has_webhook {
            let event = json!({ "type": "round.ended", "game": game, "room": name, "queue": queue, "round": round, "ended_at_ms": ended_at_ms, "results": current });
            self.add_delivery(event.to_string(), ended_at).await?;
        }
        Ok(())
    }

    async fn append(&mut self, game: &str, record: RoundRecord) -> Step<()> {
        let player = &record.result.player.0;
        let next = sql!(
            "INSERT INTO history SELECT $1, $2, COALESCE(MAX(number), 0) + 1, $3 FROM history WHERE player = $1 AND game = $2 RETURNING number",
            player,
            game,
            serde_json::to_string(&record)?
        );
        let oldest = self.number(next).await? - limits::HISTORY as i64;
        if oldest > 0 {
            self.run(sql!(
                "DELETE FROM history WHERE player = $1 AND game = $2 AND number <= $3",
                player,
                game,
                oldest
            ))
            .await?;
        }
        Ok(())
    }

    /// Newest first.
    pub(super) async fn rounds_of(
        &mut self,
        game: &str,
        player: &PlayerId,
    ) -> Step<Vec<RoundRecord>> {
        let all = sql!(
            "SELECT json FROM history WHERE player = $1 AND game = $2 ORDER BY number DESC",
            &player.0,
            game
        );
        let read = |(json,): (String,)| {
            let mut record: RoundRecord = serde_json::from_str(&json)?;
            // It may have been played as a guest.
            record.result.player = player.clone();
            Ok(record)
        };
        self.all(all).await?.into_iter().map(read).collect()
    }
}
