//! A player as a whole: bans, linking a guest to an account, export and erasure.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Map, Value, json};

use super::{
    Database, Done, RoomKey, Standing, boards, characters,
    database::{Step, millis, sql},
};
use crate::protocol::{PlayerId, Refusal, save, schema::TypeReader, service::Ban};

/// The same statement for each table that holds a player's progress.
macro_rules! for_each_table {
    ($before:literal, $after:literal) => {
        [
            concat!($before, " player_data ", $after),
            concat!($before, " ratings ", $after),
            concat!($before, " history ", $after),
            concat!($before, " characters ", $after),
            concat!($before, " scores ", $after),
        ]
    };
}

fn hash(player: &PlayerId) -> String {
    blake3::hash(player.0.as_bytes()).to_string()
}

impl Database {
    /// None if the player is erased.
    pub(super) async fn current_id(&mut self, player: &PlayerId) -> Step<Option<PlayerId>> {
        let retired = self
            .one::<(Option<String>,)>(sql!(
                "SELECT successor FROM retired WHERE hash = $1",
                hash(player)
            ))
            .await?;
        Ok(retired.map_or(Some(player.clone()), |(successor,)| successor.map(PlayerId)))
    }

    pub(super) async fn vet_player(
        &mut self,
        game: &str,
        player: &PlayerId,
        guest: Option<&(PlayerId, bool)>,
        queue: Option<&str>,
        now: Duration,
    ) -> Step {
        match self.current_id(player).await? {
            Some(current) if current == *player => {}
            Some(_) => return Ok(Err(Refusal::Linked)),
            None if player.is_guest() || player.is_ai() => return Ok(Err(Refusal::Erased)),
            // An erased account may begin again.
            None => _ = self.run(sql!("DELETE FROM retired WHERE hash = $1", hash(player))).await?,
        }
        if let Some((guest, is_seated)) = guest
            && let Err(why) = self.link(guest, *is_seated, player).await?
        {
            return Ok(Err(why));
        }
        let mut standing =
            Standing { bans: self.bans(game, player, now).await?, ..Standing::default() };
        if let Some(ban) = standing.bans.iter().find(|ban| ban.room.is_none()) {
            return Ok(Err(ban.refusal()));
        }
        if let Some(queue) = queue {
            standing.rating = self.rating(game, queue, player).await?;
        }
        Ok(Ok(Done::Standing(standing)))
    }

    async fn bans(&mut self, game: &str, player: &PlayerId, now: Duration) -> Step<Vec<Ban>> {
        let bans = sql!(
            "SELECT room, ends_at, reason FROM bans WHERE player = $1 AND game = $2 AND ends_at > $3",
            &player.0,
            game,
            millis(now)
        );
        let read = |(room, ends_at, reason): (String, i64, String)| Ban {
            room: Some(room).filter(|room| !room.is_empty()),
            until: Duration::from_millis(ends_at as u64),
            reason,
        };
        Ok(self.all(bans).await?.into_iter().map(read).collect())
    }

    pub(super) async fn recheck(
        &mut self,
        key: &RoomKey,
        players: &[PlayerId],
        now: Duration,
    ) -> Step {
        let mut barred = Vec::new();
        for player in players {
            let why = match self.current_id(player).await? {
                None => Some(Refusal::Erased),
                Some(current) if current != *player => Some(Refusal::Linked),
                Some(_) => self
                    .bans(&key.game, player, now)
                    .await?
                    .iter()
                    .find(|ban| ban.covers(&key.name))
                    .map(Ban::refusal),
            };
            barred.extend(why.map(|why| (player.clone(), why)));
        }
        Ok(Ok(Done::Barred(barred)))
    }

    /// The games and the lists in which the player has something.
    async fn progress(&mut self, player: &PlayerId) -> Step<BTreeSet<(String,)>> {
        let all = sql!(
            "SELECT game FROM player_data WHERE player = $1 UNION SELECT game FROM ratings WHERE player = $1 \
             UNION SELECT game FROM history WHERE player = $1 UNION SELECT game FROM characters WHERE player = $1 AND data IS NOT NULL \
             UNION SELECT 'list ' || list FROM scores WHERE player = $1",
            &player.0
        );
        Ok(self.all(all).await?.into_iter().collect())
    }

    async fn is_on_loan(&mut self, player: &PlayerId) -> Step<bool> {
        Ok(self
            .number(sql!(
                "SELECT COUNT(*) FROM characters WHERE player = $1 AND holder IS NOT NULL",
                &player.0
            ))
            .await?
            > 0)
    }

    /// Nothing of either is overwritten, so it is refused if both have progress in one game.
    async fn link(
        &mut self,
        guest: &PlayerId,
        is_seated: bool,
        account: &PlayerId,
    ) -> Step<Result<(), Refusal>> {
        match self.current_id(guest).await? {
            Some(current) if current == *guest => {}
            Some(current) if current == *account => return Ok(Ok(())),
            other => return Ok(Err(other.map_or(Refusal::Erased, |_| Refusal::Linked))),
        }
        if !self.progress(guest).await?.is_disjoint(&self.progress(account).await?) {
            return Ok(Err(Refusal::AccountInUse));
        }
        let in_the_way = sql!(
            "SELECT COUNT(*) FROM characters WHERE player IN ($1, $2) AND holder IS NOT NULL AND game IN (SELECT game FROM characters WHERE player = $1)",
            &guest.0,
            &account.0
        );
        if is_seated || self.number(in_the_way).await? > 0 {
            return Ok(Err(Refusal::StillSeated));
        }
        let before = [
            "DELETE FROM characters WHERE player IN ($1, $2) AND data IS NULL AND holder IS NULL",
            "INSERT INTO bans SELECT $2, game, room, ends_at, reason FROM bans WHERE player = $1 \
             ON CONFLICT (player, game, room) DO UPDATE SET ends_at = excluded.ends_at, reason = excluded.reason WHERE excluded.ends_at > bans.ends_at",
            "DELETE FROM bans WHERE player = $1 AND player <> $2",
        ];
        for statement in
            before.into_iter().chain(for_each_table!("UPDATE", "SET player = $2 WHERE player = $1"))
        {
            self.run(sql!(statement, &guest.0, &account.0)).await?;
        }
        self.retire(guest, Some(account)).await.map(Ok)
    }

    async fn retire(&mut self, player: &PlayerId, successor: Option<&PlayerId>) -> Step<()> {
        let successor = successor.map(PlayerId::as_str);
        self.run(sql!(
            "UPDATE rooms SET maker = COALESCE($2, 'erased') WHERE maker = $1",
            &player.0,
            successor
        ))
        .await?;
        self.run(sql!(
            "INSERT INTO retired VALUES ($1, $2) ON CONFLICT DO NOTHING",
            hash(player),
            successor
        ))
        .await
        .map(drop)
    }

    pub(super) async fn erase(&mut self, player: &PlayerId) -> Step {
        if let Some(account) = self.current_id(player).await?.filter(|current| current != player) {
            return Ok(Err(Refusal::BadRequest(format!(
                "that guest is now the account {account}; erase that"
            ))));
        }
        let had_progress = !self.progress(player).await?.is_empty();
        if self.is_on_loan(player).await? {
            return Ok(Err(Refusal::StillSeated));
        }
        self.erase_scores(player).await?;
        let rest = [
            "DELETE FROM bans WHERE player = $1",
            "UPDATE retired SET successor = NULL WHERE successor = $1",
        ];
        for statement in rest.into_iter().chain(for_each_table!("DELETE FROM", "WHERE player = $1"))
        {
            self.run(sql!(statement, &player.0)).await?;
        }
        self.retire(player, None)
            .await
            .map(|()| Ok(Done::Json(json!({ "erased": player, "had_progress": had_progress }))))
    }

    pub(super) async fn export(&mut self, named: &PlayerId) -> Step {
        let Some(player) = self.current_id(named).await? else { return Ok(Err(Refusal::Erased)) };
        let (id, mut data, mut rounds) = (&player.0, Vec::new(), Vec::new());
        let stored = sql!(
            "SELECT game, name, version, json FROM player_data WHERE player = $1 ORDER BY game, name",
            id
        );
        for (game, key, version, json) in self.all::<(String, String, i64, String)>(stored).await? {
            data.push(json!({ "game": game, "key": key, "version": version, "value": json.parse::<Value>()? }));
        }
        for (game,) in self
            .all::<(String,)>(sql!(
                "SELECT DISTINCT game FROM history WHERE player = $1 ORDER BY game",
                id
            ))
            .await?
        {
            rounds.push(json!({ "game": game, "rounds": self.rounds_of(&game, &player).await? }));
        }
        let ratings = sql!(
            "SELECT game, queue, rating, deviation, volatility FROM ratings WHERE player = $1 ORDER BY game, queue",
            id
        );
        let ratings = self.all::<(String, String, f64, f64, f64)>(ratings).await?.into_iter().map(|(game, queue, rating, deviation, volatility)| {
            json!({ "game": game, "queue": queue, "rating": rating, "deviation": deviation, "volatility": volatility })
        });
        let scores = sql!(
            "SELECT board, bucket, period, lower_wins, ordinal, name FROM scores JOIN lists ON id = list WHERE player = $1 ORDER BY board, bucket, period",
            id
        );
        let scores = self.all::<(String, Option<String>, Option<String>, i64, i64, String)>(scores).await?.into_iter().map(|(board, bucket, period, lower_wins, ordinal, name)| {
            json!({ "board": board, "bucket": bucket, "period": period, "score": boards::flip(ordinal, lower_wins != 0), "name": name })
        });
        let bans = sql!(
            "SELECT game, NULLIF(room, ''), ends_at, reason FROM bans WHERE player = $1 ORDER BY game, room",
            id
        );
        let bans = self.all::<(String, Option<String>, i64, String)>(bans).await?.into_iter().map(|(game, room, ends_at, reason)| {
            json!({ "game": game, "room": room, "until_ms": ends_at, "reason": reason })
        });
        let characters = sql!(
            "SELECT game, data FROM characters WHERE player = $1 AND data IS NOT NULL ORDER BY game",
            id
        );
        let characters =
            self.all::<(String, _)>(characters).await?.into_iter().map(|(game, data)| {
                match characters::open(data).and_then(|sheet| describe(&sheet)) {
                    Ok(components) => json!({ "game": game, "components": components }),
                    Err(damage) => json!({ "game": game, "damage": damage }),
                }
            });
        Ok(Ok(Done::Json(json!({
            "player": player,
            "data": data,
            "history": rounds,
            "ratings": Value::from_iter(ratings),
            "scores": Value::from_iter(scores),
            "bans": Value::from_iter(bans),
            "characters": Value::from_iter(characters),
        }))))
    }

    /// A ban never shortens an earlier one.
    pub(super) async fn ban(&mut self, game: &str, player: &PlayerId, ban: &Ban) -> Step<()> {
        let add = sql!(
            "INSERT INTO bans VALUES ($1, $2, $3, $4, $5) ON CONFLICT (player, game, room) DO UPDATE SET ends_at = $4, reason = $5 WHERE $4 >= bans.ends_at",
            &player.0,
            game,
            ban.room.as_deref().unwrap_or_default(),
            millis(ban.until),
            &ban.reason
        );
        self.run(add).await.map(drop)
    }

    pub(super) async fn unban(&mut self, game: &str, named: &PlayerId, room: Option<&str>) -> Step {
        let player = self.current_id(named).await?.map(|player| player.0);
        let lifted = self
            .run(sql!(
                "DELETE FROM bans WHERE player = $1 AND game = $2 AND room = COALESCE($3, room)",
                player,
                game,
                room
            ))
            .await?;
        Ok(Ok(Done::Json(json!({ "lifted": lifted }))))
    }
}

/// A sheet's values by their types' names, read with the schemas that it holds.
fn describe(sheet: &[u8]) -> Result<Map<String, Value>, String> {
    let (types, rows) = save::read_sheet(sheet)?;
    rows.map(|row| {
        let (_, column, bytes) = row?;
        let stored =
            types.iter().find(|stored| stored.column == column).ok_or("a row has no type")?;
        let reader = TypeReader::new(
            serde_json::from_slice(&stored.layout).map_err(|error| error.to_string())?,
        );
        Ok((
            stored.name.clone(),
            bytes.and_then(|bytes| reader.to_json(bytes)).ok_or("a value does not decode")?,
        ))
    })
    .collect()
}
