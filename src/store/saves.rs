//! Which of a room's saves are kept, which is loaded, and going back to one.

use std::time::Duration;

use bytes::Bytes;

use super::{
    Database, Done, Replacement, RoomKey, SaveInfo,
    database::{Step, millis, sql},
    seal::{seal_save, unseal, unseal_save},
};
use crate::protocol::{
    Refusal,
    save::{SaveKind, read_head},
};

/// The newest, and one to fall back on.
const ROUTINE_SAVES: i64 = 2;
const CHARACTERS_NAMED: usize = 50;

/// The newest sound save, and the journal after it for as far as that is sound.
#[derive(Default)]
pub(super) struct History {
    pub records: Vec<Bytes>,
    /// The save's number, and how many of the records are the journal's.
    save: (i64, usize),
    /// The first that was found.
    pub damage: Option<String>,
    /// Nothing is missing, whatever the damage.
    pub is_whole: bool,
}

impl Database {
    async fn read_save(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        number: i64,
    ) -> Step<Option<(i64, Result<Vec<Bytes>, String>)>> {
        let save = self
            .one::<(i64, Vec<u8>)>(sql!(
                "SELECT saved_at, data FROM saves WHERE game = $1 AND room = $2 AND number = $3",
                game,
                name,
                number
            ))
            .await?;
        Ok(save.map(|(saved_at, data)| {
            (saved_at, unseal_save(&data).map_err(|flaw| format!("save {number} {flaw}")))
        }))
    }

    pub(super) async fn history(&mut self, key: &RoomKey) -> Step<History> {
        let RoomKey { game, name } = key;
        let live = sql!(
            "SELECT number, saves.records, rooms.records FROM saves JOIN rooms ON rooms.game = saves.game AND name = room \
             WHERE saves.game = $1 AND room = $2 AND number >= first_save ORDER BY number DESC",
            game,
            name,
        );
        let mut damage = None;
        for (number, included, last) in self.all::<(i64, i64, i64)>(live).await? {
            let Some((_, save)) = self.read_save(key, number).await? else { continue };
            let Ok(mut records) = save.map_err(|flaw| _ = damage.get_or_insert(flaw)) else {
                continue;
            };
            let later = sql!(
                "SELECT number, data FROM journal WHERE game = $1 AND room = $2 AND number > $3 ORDER BY number",
                game,
                name,
                included
            );
            let later = self.all::<(i64, Vec<u8>)>(later).await?.into_iter().zip(included + 1..);
            let before = records.len();
            records.extend(later.map_while(|((number, data), wanted)| {
                unseal(&data).ok().filter(|_| number == wanted)
            }));
            let added = records.len() - before;
            let next = included + added as i64 + 1;
            damage = damage.or((next <= last)
                .then(|| format!("journal record {next} is missing or fails its checksum")));
            return Ok(History { records, save: (number, added), damage, is_whole: next > last });
        }
        Ok(History { is_whole: damage.is_none(), damage, ..History::default() })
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

    async fn keep_aside(&mut self, RoomKey { game, name }: &RoomKey, number: i64) -> Step<()> {
        self.run(sql!("UPDATE saves SET kind = 'aside' WHERE game = $1 AND room = $2 AND number = $3 AND kind = 'routine'", game, name, number)).await.map(drop)
    }

    /// Makes a save of these records the room's newest.
    async fn add_save(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        kind: SaveKind,
        records: &[Bytes],
    ) -> Step<()> {
        let head = read_head(&mut records.last().map_or(&[][..], |last| last))
            .map_err(super::StoreError::Refused)?;
        self.run(sql!(
            "UPDATE rooms SET last_save = last_save + 1 WHERE game = $1 AND name = $2",
            game,
            name
        ))
        .await?;
        let save = sql!(
            "INSERT INTO saves SELECT game, name, last_save, $3, records, $4, $5, $6 FROM rooms WHERE game = $1 AND name = $2",
            game,
            name,
            <&str>::from(kind),
            head.tick as i64,
            millis(head.now),
            seal_save(records)?,
        );
        self.run(save).await.map(drop)
    }

    /// The room has no save to load afterwards. All that could be loaded is kept for an operator.
    async fn set_aside(&mut self, key: &RoomKey) -> Step<()> {
        match self.history(key).await? {
            History { save: (number, 0), .. } => self.keep_aside(key, number).await?,
            History { records, .. } => self.add_save(key, SaveKind::Aside, &records).await?,
        }
        let fresh = sql!(
            "UPDATE rooms SET first_save = last_save + 1, records = records + 1, epoch = epoch + 1 WHERE game = $1 AND name = $2",
            &key.game,
            &key.name
        );
        self.run(fresh).await.map(drop)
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

    /// The save's records, if the room may go back to it.
    async fn vet_save(
        &mut self,
        key: &RoomKey,
        number: u64,
        is_forced: bool,
    ) -> Step<Result<Vec<Bytes>, Refusal>> {
        let Some((saved_at, records)) = self.read_save(key, number as i64).await? else {
            return Ok(Err(Refusal::NoSuchSave));
        };
        let changed: Vec<(String,)> = self
            .all(sql!(
                "SELECT player FROM characters WHERE game = $1 AND changed_at > $2 ORDER BY player",
                &key.game,
                saved_at
            ))
            .await?;
        let mut names: Vec<_> =
            changed.iter().take(CHARACTERS_NAMED).map(|(player,)| player.clone()).collect();
        names.extend(
            (changed.len() > CHARACTERS_NAMED)
                .then(|| format!("and {} more", changed.len() - CHARACTERS_NAMED)),
        );
        Ok(records.map_err(Refusal::SaveRefused).and_then(|records| {
            (is_forced || names.is_empty())
                .then_some(records)
                .ok_or_else(|| Refusal::CharactersChanged(names.join(", ")))
        }))
    }

    pub(super) async fn choose_save(
        &mut self,
        key: &RoomKey,
        number: u64,
        is_forced: bool,
    ) -> Step {
        let vetted = self.vet_save(key, number, is_forced).await?;
        if vetted.is_ok() {
            self.keep_aside(key, number as i64).await?;
        }
        Ok(vetted.map(|_| Done::Nothing))
    }

    pub(super) async fn replace(
        &mut self,
        key: &RoomKey,
        with: Replacement,
        now: Duration,
    ) -> Step {
        let save = match with {
            Replacement::Save { number, is_forced } => {
                self.vet_save(key, number, is_forced).await?.map(Some)
            }
            _ => self.has_room(key).await?.then_some(None).ok_or(Refusal::NoSuchRoom),
        };
        let save = match save {
            Ok(save) => save,
            Err(why) => return Ok(Err(why)),
        };
        let returned_to = self.return_unread(key).await?;
        self.seal_matches(key, now).await?;
        self.forget_requests(key, save.is_none()).await?;
        // Only the save itself knows its alarms, so it wakes at once.
        let wake_at = self.put_to_sleep(key, now, save.as_ref().map(|_| Duration::ZERO)).await?;
        match with {
            Replacement::Nothing => self.delete_room(key, now).await?,
            _ => self.set_aside(key).await?,
        }
        if let Some(records) = save {
            self.add_save(key, SaveKind::Routine, &records).await?;
        }
        Ok(Ok(Done::Committed { returned_to, wake_at, answers: Vec::new() }))
    }
}
