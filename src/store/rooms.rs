//! A stored room's life: made, woken, written to, put to sleep and deleted.

use std::{collections::BTreeSet, time::Duration};

use super::{
    Database, Done, Keep, Making, Opened, Replacement, RoomKey,
    database::{Step, millis, sql},
    saves::History,
    seal::{Packing, seal, seal_save},
};
use crate::protocol::{
    Refusal,
    join::MATCH_MARK,
    queue::Booking,
    save::{Commit, Stored, Then},
};

/// At the cap, the rooms are counted again no more often than this.
const RECOUNT_AFTER: Duration = Duration::from_secs(1);
/// One sweep deletes no more, since commits wait behind it.
const SWEPT_AT_ONCE: i64 = 2_000;

impl Database {
    pub(super) async fn open_room(
        &mut self,
        key: &RoomKey,
        making: Option<&Making>,
        is_persistent: bool,
        now: Duration,
    ) -> Step {
        let RoomKey { game, name } = key;
        let known = self
            .one::<(i64,)>(sql!(
                "SELECT last_save - first_save FROM rooms WHERE game = $1 AND name = $2",
                game,
                name
            ))
            .await?;
        if known.is_none()
            && name.starts_with(MATCH_MARK)
            && let Some((queue,)) = self
                .one(sql!("SELECT queue FROM finished WHERE game = $1 AND room = $2", game, name))
                .await?
        {
            return Ok(Err(making.map_or(Refusal::MatchOver(queue), |_| Refusal::RoomExists)));
        }
        match (known, making) {
            (None, None) => return Ok(Err(Refusal::NoSuchRoom)),
            (Some(_), Some(making)) if making.must_be_new => return Ok(Err(Refusal::RoomExists)),
            (None, Some(making)) => {
                if let Some(limit) = self.limit_on(game, making, now).await? {
                    return Ok(Err(Refusal::StoredRooms(limit.into())));
                }
                let maker = making.maker.as_ref().map(|maker| &maker.0);
                let new = sql!(
                    "INSERT INTO rooms (game, name, options, maker, is_pooled, is_generated, booking) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                    game,
                    name,
                    &making.options,
                    maker,
                    i64::from(making.is_pooled),
                    i64::from(making.is_generated),
                    making.booking.as_ref().map(serde_json::to_string).transpose()?,
                );
                self.run(new).await?;
            }
            // It has no save to load, so it is whatever this join wants.
            (Some((..0,)), Some(making)) => {
                _ = self
                    .run(sql!(
                        "UPDATE rooms SET options = $3 WHERE game = $1 AND name = $2",
                        game,
                        name,
                        &making.options
                    ))
                    .await?
            }
            (Some(_), _) => {}
        }
        let woken = sql!(
            "UPDATE rooms SET epoch = epoch + 1, is_persistent = $3, letters_sent = 0, slept_at = NULL, wake_at = NULL WHERE game = $1 AND name = $2 RETURNING epoch, options, is_pooled, records, booking",
            game,
            name,
            i64::from(is_persistent)
        );
        let (epoch, options, is_pooled, records, booking): (i64, String, i64, i64, Option<String>) =
            self.one(woken).await?.ok_or(sqlx::Error::RowNotFound)?;
        let mut opened = Opened {
            epoch: epoch as u64,
            options,
            is_pooled: is_pooled != 0,
            booking: booking.as_deref().map(serde_json::from_str).transpose()?,
            stored: Ok(Stored::default()),
            warning: None,
        };
        if known.is_some() {
            let History { records: history, damage, is_whole, .. } = self.history(key).await?;
            let (characters, mail) = (self.held_characters(key).await?, self.mail(key, 0).await?);
            let stored = Stored {
                epoch: epoch as u64 - 1,
                records: records as u64,
                history,
                characters,
                mail,
            };
            (opened.stored, opened.warning) = match damage {
                Some(damage) if !is_whole => (Err(damage), None),
                damage => (
                    Ok(stored),
                    damage.map(|damage| {
                        format!("{damage}; an older save and the journal stand in for it")
                    }),
                ),
            };
        }
        Ok(Ok(Done::Opened(opened.into())))
    }

    /// A room with a generated name is never refused: that would keep a player from playing at all.
    async fn limit_on(
        &mut self,
        game: &str,
        making: &Making,
        now: Duration,
    ) -> Step<Option<&'static str>> {
        let Some(maker) = making.maker.as_ref().filter(|_| !making.is_generated) else {
            return Ok(None);
        };
        let own = self
            .one(sql!(
                "SELECT COUNT(*) FROM rooms WHERE is_generated = 0 AND game = $1 AND maker = $2",
                game,
                &maker.0
            ))
            .await?;
        if own >= Some((i64::from(making.keep.rooms_each),)) {
            return Ok(Some("player_stored_rooms"));
        }
        let most = i64::from(making.keep.rooms);
        let (count, counted) = match self.named_rooms.get(game).copied().filter(|(count, counted)| *count < most || now < *counted + RECOUNT_AFTER)
        {
            Some(known) => known,
            None => (
                self.one::<(i64,)>(sql!(
                    "SELECT COUNT(*) FROM rooms WHERE is_generated = 0 AND game = $1 AND maker IS NOT NULL", game
                ))
                .await?
                .unwrap_or_default()
                .0,
                now,
            ),
        };
        self.named_rooms.insert(game.into(), (count + i64::from(count < most), counted));
        Ok((count >= most).then_some("stored_rooms"))
    }

    pub(super) async fn commit(
        &mut self,
        key: &RoomKey,
        epoch: u64,
        commit: &Commit,
        kept_saves: u32,
    ) -> Step {
        let RoomKey { game, name } = key;
        // An ordinary room's save counts as a record that the journal lacks, so nothing falls back across it.
        let added = i64::from(commit.record.is_some() || commit.follows.is_none());
        let fence = sql!(
            "UPDATE rooms SET records = records + $5, last_save = last_save + $6 \
             WHERE game = $1 AND name = $2 AND epoch = $3 AND slept_at IS NULL AND records = COALESCE($4, records) RETURNING records, last_save, letters_sent",
            game,
            name,
            epoch as i64,
            commit.follows.map(|records| records as i64),
            added,
            i64::from(commit.save.is_some()),
        );
        let Some((records, last_save, letters_sent)) = self.one::<(i64, i64, i64)>(fence).await?
        else {
            return Ok(Err(Refusal::NoSuchRoom));
        };
        if let Some(record) = &commit.record {
            self.run(sql!(
                "INSERT INTO journal VALUES ($1, $2, $3, $4)",
                game,
                name,
                records,
                seal(record, Packing::Plain)?
            ))
            .await?;
        }
        if let Some((kind, save)) = &commit.save {
            let (kind, data) = (<&str>::from(kind), seal_save(std::slice::from_ref(save))?);
            self.run(sql!(
                "INSERT INTO saves VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                game,
                name,
                last_save,
                kind,
                records,
                commit.tick as i64,
                millis(commit.now),
                data
            ))
            .await?;
            self.trim(key, kept_saves).await?;
        }
        for change in &commit.characters {
            self.write_character(key, change, commit.now).await?;
        }
        if let Some(read) = commit.read {
            self.run(sql!(
                "DELETE FROM letters WHERE game = $1 AND room = $2 AND number <= $3",
                game,
                name,
                read as i64
            ))
            .await?;
        }
        if !commit.letters.is_empty() {
            for (to, sheet) in commit
                .letters
                .iter()
                .skip((letters_sent as u64).saturating_sub(commit.letters_before) as usize)
            {
                self.post_letter(key, to, sheet).await?;
            }
            let sent = commit.letters_before as i64 + commit.letters.len() as i64;
            self.run(sql!(
                "UPDATE rooms SET letters_sent = $3 WHERE game = $1 AND name = $2",
                game,
                name,
                sent
            ))
            .await?;
        }
        let answers = self.serve_all(key, commit).await?;
        let replacement = match commit.then {
            Some(Then::SetAside) => Some(Replacement::NewRoom),
            Some(Then::Delete) => Some(Replacement::Nothing),
            None | Some(Then::Sleep(_)) => None,
        };
        let (returned_to, wake_at) = match (replacement, commit.then) {
            (Some(with), _) => match self.replace(key, with, commit.now).await? {
                Ok(Done::Committed { returned_to, wake_at, .. }) => (returned_to, wake_at),
                other => return Ok(other),
            },
            (_, Some(Then::Sleep(alarm))) => {
                (BTreeSet::new(), self.put_to_sleep(key, commit.now, alarm).await?)
            }
            _ => (BTreeSet::new(), None),
        };
        Ok(Ok(Done::Committed { returned_to, wake_at, answers }))
    }

    pub(super) async fn delete_room(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        now: Duration,
    ) -> Step<()> {
        let delete =
            sql!("DELETE FROM rooms WHERE game = $1 AND name = $2 RETURNING booking", game, name);
        if let Some((Some(booking),)) = self.one::<(Option<String>,)>(delete).await? {
            let Booking { queue, .. } = serde_json::from_str(&booking)?;
            self.run(sql!(
                "INSERT INTO finished VALUES ($1, $2, $3, $4)",
                game,
                name,
                queue,
                millis(now)
            ))
            .await?;
        }
        Ok(())
    }

    /// Gives the time when it is to wake.
    pub(super) async fn put_to_sleep(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        now: Duration,
        alarm: Option<Duration>,
    ) -> Step<Option<Duration>> {
        self.run(sql!(
            "UPDATE characters SET holder = NULL WHERE game = $1 AND holder = $2",
            game,
            name
        ))
        .await?;
        let asleep = sql!(
            "UPDATE rooms SET slept_at = $3, wake_at = CASE WHEN EXISTS (SELECT 1 FROM letters WHERE game = $1 AND room = $2) THEN 0 ELSE $4 END \
             WHERE game = $1 AND name = $2 RETURNING wake_at",
            game,
            name,
            millis(now),
            alarm.map(millis),
        );
        Ok(self
            .one::<(Option<i64>,)>(asleep)
            .await?
            .and_then(|(time,)| time)
            .map(|time| Duration::from_millis(time as u64)))
    }

    pub(super) async fn due(&mut self, game: &str, now: Duration, most: u32) -> Step {
        let first = sql!(
            "SELECT name, wake_at FROM rooms WHERE game = $1 AND wake_at IS NOT NULL ORDER BY wake_at, name LIMIT $2",
            game,
            i64::from(most) + 1
        );
        let mut rooms: Vec<(String, i64)> = self.all(first).await?;
        let due =
            rooms.iter().take(most as usize).take_while(|(_, time)| *time <= millis(now)).count();
        let next = rooms.get(due).map(|(_, time)| Duration::from_millis(*time as u64));
        Ok(Ok(Done::Due(rooms.drain(..due).map(|(name, _)| name).collect(), next)))
    }

    /// A room that is due to wake is spared. It may be one that the last process had awake.
    pub(super) async fn expire(
        &mut self,
        game: &str,
        slept_by: Duration,
        spares_worlds: bool,
    ) -> Step<()> {
        let old = sql!(
            "DELETE FROM rooms WHERE game = $1 AND name IN (SELECT name FROM rooms WHERE game = $1 AND slept_at <= $2 AND COALESCE(wake_at, 1) <> 0 AND is_persistent <= $4 LIMIT $3)",
            game,
            millis(slept_by),
            SWEPT_AT_ONCE,
            i64::from(!spares_worlds),
        );
        self.run(old).await.map(drop)
    }

    pub(super) async fn evict(&mut self, keep: Keep) -> Step<()> {
        let over = sql!(
            "DELETE FROM rooms WHERE (game, name) IN (SELECT game, name FROM ( \
               SELECT game, name, ROW_NUMBER() OVER (PARTITION BY game ORDER BY slept_at DESC) AS of_all, ROW_NUMBER() OVER (PARTITION BY game, maker ORDER BY slept_at DESC) AS of_own \
               FROM rooms WHERE is_generated = 1 AND maker IS NOT NULL AND slept_at IS NOT NULL AND COALESCE(wake_at, 1) <> 0 \
             ) AS ranked WHERE of_all > $1 OR of_own > $2 LIMIT $3)",
            i64::from(keep.rooms),
            i64::from(keep.rooms_each),
            SWEPT_AT_ONCE,
        );
        self.run(over).await.map(drop)
    }
}
