//! Each player's keys and values.

use std::time::Duration;

use super::{
    Database,
    database::{Step, millis, sql},
};
use crate::protocol::{
    PlayerId, Refusal, limits,
    service::{Datum, DatumSet},
};

impl Database {
    pub(super) async fn datum(&mut self, game: &str, player: &PlayerId, key: &str) -> Step<Datum> {
        let stored = sql!(
            "SELECT version, json FROM player_data WHERE player = $1 AND game = $2 AND name = $3",
            &player.0,
            game,
            key
        );
        let stored = self.one::<(i64, String)>(stored).await?;
        Ok(stored
            .map(|(version, json)| Datum { version: version as u64, json: Some(json) })
            .unwrap_or_default())
    }

    pub(super) async fn set_datum(
        &mut self,
        game: &str,
        player: &PlayerId,
        (key, json): (&str, Option<&str>),
        if_version: Option<u64>,
        now: Duration,
    ) -> Step<Result<DatumSet, Refusal>> {
        let old = self.datum(game, player, key).await?.version;
        if if_version.is_some_and(|expected| expected != old) {
            return Ok(Err(Refusal::VersionConflict(old)));
        }
        let Some(json) = json else {
            self.run(sql!(
                "DELETE FROM player_data WHERE player = $1 AND game = $2 AND name = $3",
                &player.0,
                game,
                key
            ))
            .await?;
            return Ok(Ok(DatumSet { version: 0 }));
        };
        let keys = sql!(
            "SELECT COUNT(*) FROM player_data WHERE player = $1 AND game = $2",
            &player.0,
            game
        );
        if old == 0 && self.number(keys).await? as u64 >= limits::DATA_KEYS {
            return Ok(Err(Refusal::TooManyKeys));
        }
        // By the clock, so that a key which is removed and set again does not repeat a version.
        let version = millis(now).max(old as i64 + 1);
        let set = sql!(
            "INSERT INTO player_data VALUES ($1, $2, $3, $4, $5) ON CONFLICT (player, game, name) DO UPDATE SET version = $4, json = $5",
            &player.0,
            game,
            key,
            version,
            json
        );
        self.run(set).await.map(|_| Ok(DatumSet { version: version as u64 }))
    }
}
