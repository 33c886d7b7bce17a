//! Which of a room's saves are kept, which is loaded, and going back to one.

use std::time::Duration;

use bytes::Bytes;

use super::{
    Database, Done, RoomKey, SaveInfo,
    database::{Step, sql},
    seal::unseal,
};
use crate::protocol::{Refusal, save::SaveKind};

/// The newest, and one to fall back on.
const ROUTINE_SAVES: i64 = 2;
const CHARACTERS_NAMED: usize = 50;

impl Database {
    /// The newest save that the journal brings up to date, and that part of the journal.
    pub(super) async fn history(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        first_save: i64,
        records: i64,
        warning: &mut Option<String>,
    ) -> Step<Result<Vec<Bytes>, String>> {
        let saves = sql!(
            "SELECT number, records FROM saves WHERE game = $1 AND room = $2 AND number >= $3 ORDER BY number DESC",
            game,
            name,
            first_save
        );
        let mut damage = None;
        for (number, included) in self.all::<(i64, i64)>(saves).await? {
            let data = self
                .one::<(Vec<u8>,)>(sql!(
                    "SELECT data FROM saves WHERE game = $1 AND room = $2 AND number = $3",
                    game,
                    name,
                    number
                ))
                .await?;
            let save = match unseal(&data.unwrap_or_default().0) {
                Ok(save) => save,
                Err(flaw) => {
                    damage.get_or_insert(format!("save {number} {flaw}"));
                    continue;
                }
            };
            let later = sql!(
                "SELECT number, data FROM journal WHERE game = $1 AND room = $2 AND number > $3 ORDER BY number",
                game,
                name,
                included
            );
            let later: Vec<(i64, Vec<u8>)> = self.all(later).await?;
            if !later.iter().map(|(number, _)| *number).eq(included + 1..=records) {
                damage.get_or_insert(format!("the journal after save {number} has a gap"));
                break;
            }
            *warning = damage
                .map(|damage| format!("{damage}; save {number} and the journal stand in for it"));
            let later = later.iter().map(|(number, data)| {
                unseal(data).map_err(|flaw| format!("journal record {number} {flaw}"))
            });
            return Ok([Ok(save)].into_iter().chain(later).collect());
        }
        Ok(damage.map_or(Ok(Vec::new()), Err))
    }

    pub(super) async fn trim(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        kept_saves: u32,
    ) -> Step<()> {
        let old = sql!(
            "DELETE FROM saves WHERE game = $1 AND room = $2 AND number IN (SELECT number FROM ( \
               SELECT number, kind, ROW_NUMBER() OVER (PARTITION BY kind ORDER BY number DESC) AS age FROM saves WHERE game = $1 AND room = $2 \
             ) AS ranked WHERE age > CASE kind WHEN 'routine' THEN $3 ELSE $4 END)",
            game,
            name,
            ROUTINE_SAVES,
            i64::from(kept_saves),
        );
        self.run(old).await?;
        let covered = sql!(
            "DELETE FROM journal WHERE game = $1 AND room = $2 AND number <= (SELECT records FROM saves WHERE game = $1 AND room = $2 ORDER BY number DESC LIMIT 1 OFFSET 1)",
            game,
            name,
        );
        self.run(covered).await.map(drop)
    }

    /// The room has no save to load afterwards. Its last is kept for an operator.
    pub(super) async fn set_aside(&mut self, RoomKey { game, name }: &RoomKey) -> Step<()> {
        let last = sql!(
            "UPDATE saves SET kind = 'aside' WHERE game = $1 AND room = $2 AND kind = 'routine' AND number = (SELECT last_save FROM rooms WHERE game = $1 AND name = $2)",
            game,
            name,
        );
        self.run(last).await?;
        self.run(sql!("UPDATE rooms SET first_save = last_save + 1, records = records + 1 WHERE game = $1 AND name = $2", game, name)).await.map(drop)
    }

    async fn has_room(&mut self, RoomKey { game, name }: &RoomKey) -> Step<bool> {
        Ok(self
            .one::<(i64,)>(sql!(
                "SELECT epoch FROM rooms WHERE game = $1 AND name = $2",
                game,
                name
            ))
            .await?
            .is_some())
    }

    pub(super) async fn list_saves(&mut self, key: &RoomKey) -> Step {
        let all = sql!(
            "SELECT number, kind, tick, saved_at, CAST(LENGTH(data) AS BIGINT) FROM saves WHERE game = $1 AND room = $2 ORDER BY number",
            &key.game,
            &key.name
        );
        let describe =
            |(number, kind, tick, saved_at, bytes): (i64, String, i64, i64, i64)| SaveInfo {
                number: number as u64,
                kind: kind.parse().unwrap_or(SaveKind::Aside),
                tick: tick as u64,
                saved_at_ms: saved_at as u64,
                bytes: bytes as u64,
            };
        let saves = self.all(all).await?.into_iter().map(describe).collect();
        Ok(self.has_room(key).await?.then_some(Done::Saves(saves)).ok_or(Refusal::NoSuchRoom))
    }

    pub(super) async fn check_restore(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        number: u64,
        is_forced: bool,
    ) -> Step {
        let save = sql!(
            "SELECT saved_at, data FROM saves WHERE game = $1 AND room = $2 AND number = $3",
            game,
            name,
            number as i64
        );
        let Some((saved_at, data)) = self.one::<(i64, Vec<u8>)>(save).await? else {
            return Ok(Err(Refusal::NoSuchSave));
        };
        if let Err(flaw) = unseal(&data) {
            return Ok(Err(Refusal::SaveRefused(format!("save {number} {flaw}"))));
        }
        let changed: Vec<(String,)> = self
            .all(sql!(
                "SELECT player FROM characters WHERE game = $1 AND changed_at > $2 ORDER BY player",
                game,
                saved_at
            ))
            .await?;
        let mut names: Vec<_> =
            changed.iter().take(CHARACTERS_NAMED).map(|(player,)| player.clone()).collect();
        names.extend(
            (changed.len() > CHARACTERS_NAMED)
                .then(|| format!("and {} more", changed.len() - CHARACTERS_NAMED)),
        );
        Ok(if is_forced || names.is_empty() {
            Ok(Done::Nothing)
        } else {
            Err(Refusal::CharactersChanged(names.join(", ")))
        })
    }

    pub(super) async fn restore(
        &mut self,
        key: &RoomKey,
        number: Option<u64>,
        is_forced: bool,
        now: Duration,
    ) -> Step {
        let RoomKey { game, name } = key;
        let allowed = match number {
            Some(number) => self.check_restore(key, number, is_forced).await?,
            None => self.has_room(key).await?.then_some(Done::Nothing).ok_or(Refusal::NoSuchRoom),
        };
        if allowed.is_err() {
            return Ok(allowed);
        }
        self.set_aside(key).await?;
        if let Some(number) = number {
            let copy = sql!(
                "INSERT INTO saves SELECT saves.game, room, first_save, 'routine', rooms.records, tick, saved_at, data \
                 FROM saves JOIN rooms ON rooms.game = saves.game AND name = room WHERE saves.game = $1 AND room = $2 AND number = $3",
                game,
                name,
                number as i64,
            );
            self.run(copy).await?;
            self.run(sql!("UPDATE rooms SET last_save = first_save, epoch = epoch + 1 WHERE game = $1 AND name = $2", game, name)).await?;
        }
        // Only the save itself knows its alarms.
        self.put_to_sleep(key, now, number.map(|_| Duration::ZERO)).await?;
        Ok(allowed)
    }
}
