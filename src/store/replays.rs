//! Clips and matches, a row for each chunk. What is stored of one is always a replay with no gap.

use std::{io, time::Duration};

use bytes::{Buf, Bytes};
use futures_executor::block_on;

use super::{
    Database, Done, RoomKey,
    database::{Step, millis, sql},
    orders::Shelving,
};
use crate::protocol::{
    Refusal, ReplayId,
    replay::{ReplayHeader, ReplayKind, Segment},
    save::Footage,
};

/// Chunks that are read at a time.
const PAGE: i64 = 16;
/// One sweep deletes no more replays than this, since commits wait behind it.
const SWEPT_AT_ONCE: i64 = 200;
const REMEMBERED_FOR: Duration = Duration::from_secs(30 * 86_400);

/// How far someone has read a replay.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bookmark {
    after_tick: i64,
    chunks_left: i64,
}

/// A stored replay, as an operator sees it.
pub(crate) struct Listing {
    pub header: ReplayHeader,
    pub bytes: u64,
    /// Seconds since 1970. None while it is being recorded.
    pub expires_at: Option<u64>,
}

/// A header is stored once, so its last tick has a column of its own.
fn read_header(json: &str, last_tick: i64) -> io::Result<ReplayHeader> {
    Ok(ReplayHeader { last_tick: last_tick as u64, ..serde_json::from_str(json)? })
}

impl Database {
    pub(super) async fn record(
        &mut self,
        key: &RoomKey,
        footage: &Footage,
        shelving: Shelving,
        now: Duration,
    ) -> Step {
        let (id, after) = (footage.id.to_string(), footage.after as i64);
        let mut chunks = footage
            .segments
            .iter()
            .map(|segment| Ok((segment.first_tick as i64, segment.pack()?)))
            .collect::<io::Result<Vec<_>>>()?;
        let (size, used) = (
            chunks.iter().map(|(_, data)| data.len() as i64).sum::<i64>(),
            self.replay_bytes().await?,
        );
        let mut stop = (used + size > shelving.quota_bytes)
            .then(|| Refusal::StoreFailed("replays are at the `replay_mib` limit".into()));
        if let Some(header) = &footage.header {
            if let Some(why) = stop {
                return Ok(Err(why));
            }
            if header.kind == ReplayKind::Match {
                // One that began after the room's last save, and was forgotten in a crash.
                self.end_matches(key, now).await?;
            }
            let json = serde_json::to_string(header).map_err(io::Error::from)?;
            self.run(sql!("INSERT INTO replays (id, game, room, header, last_tick, kept_for) VALUES ($1, $2, $3, $4, 0, $5) ON CONFLICT DO NOTHING", &id, &key.game, &key.name, json, millis(shelving.kept_for))).await?;
        }
        // A crash may have undone its end, too.
        let Some((last_tick, bytes)) = self
            .one::<(i64, i64)>(sql!(
                "SELECT last_tick, bytes FROM replays WHERE id = $1 AND is_sealed = 0",
                &id
            ))
            .await?
        else {
            return Ok(Err(Refusal::NotRecording));
        };
        if footage.header.is_none() && (last_tick < after || bytes == 0) {
            stop = Some(Refusal::StoreFailed("some ticks did not reach it".into()));
        } else if footage.header.is_none() && bytes + size > shelving.match_bytes {
            stop = Some(Refusal::TooLarge("the match, by `match_bytes`,".into()));
        }

        if last_tick > after && footage.header.is_none() {
            // The chunk that the crash fell in keeps only what stands.
            let last_kept = sql!(
                "SELECT data FROM replay_chunks WHERE replay = $1 AND first_tick <= $2 AND first_tick < $3 ORDER BY first_tick DESC LIMIT 1",
                &id,
                after,
                chunks.first().map_or(i64::MAX, |(first_tick, _)| *first_tick)
            );
            if let Some((data,)) = self.one::<(Vec<u8>,)>(last_kept).await?
                && let Ok(mut segment) = Segment::unpack(&mut &data[..])
            {
                segment.truncate(footage.after);
                chunks.insert(0, (segment.first_tick as i64, segment.pack()?));
            }
        }
        let first_new = chunks
            .first()
            .filter(|_| stop.is_none())
            .map_or(i64::MAX, |(first_tick, _)| *first_tick);
        let replaced = sql!(
            "DELETE FROM replay_chunks WHERE replay = $1 AND first_tick >= $2 RETURNING CAST(LENGTH(data) AS BIGINT)",
            &id,
            first_new.min(after + 1)
        );
        let mut growth = -self.all::<(i64,)>(replaced).await?.iter().map(|(len,)| len).sum::<i64>();
        for (first_tick, data) in chunks.into_iter().filter(|_| stop.is_none()) {
            growth += data.len() as i64;
            self.run(sql!("INSERT INTO replay_chunks VALUES ($1, $2, $3)", &id, first_tick, data))
                .await?;
        }
        let (last_tick, ended_at) = (
            if stop.is_some() { last_tick.min(after) } else { footage.until as i64 },
            (footage.is_over || stop.is_some()).then(|| millis(now)),
        );
        // One that has ended early may still be a match that is running.
        let is_open = footage.is_shared || footage.is_over;
        let update = sql!(
            "UPDATE replays SET last_tick = $2, bytes = bytes + $3, is_shared = $4, expires_at = $5 + kept_for WHERE id = $1",
            &id,
            last_tick,
            growth,
            i64::from(is_open),
            ended_at
        );
        self.run(update).await?;
        self.replay_bytes = Some(used + growth);
        Ok(stop.map_or(Ok(Done::Nothing), Err))
    }

    /// Lets a match that has ended early be watched, and expire.
    pub(super) async fn close_match(&mut self, id: ReplayId, now: Duration) -> Step<()> {
        let close = sql!(
            "UPDATE replays SET is_shared = 1, expires_at = COALESCE(expires_at, $2 + kept_for) WHERE id = $1",
            id.to_string(),
            millis(now)
        );
        self.run(close).await.map(drop)
    }

    /// For a room that is reset, or goes back to an older save.
    pub(super) async fn seal_matches(&mut self, key: &RoomKey, now: Duration) -> Step<()> {
        self.end_matches(key, now).await?;
        let seal = sql!(
            "UPDATE replays SET is_sealed = 1 WHERE game = $1 AND room = $2",
            &key.game,
            &key.name
        );
        self.run(seal).await.map(drop)
    }

    async fn replay_bytes(&mut self) -> Step<i64> {
        match self.replay_bytes {
            Some(bytes) => Ok(bytes),
            None => Ok(self
                .one::<(i64,)>(sql!("SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM replays"))
                .await?
                .unwrap_or_default()
                .0),
        }
    }

    pub(super) async fn end_matches(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        now: Duration,
    ) -> Step<()> {
        let open = sql!(
            "UPDATE replays SET is_shared = 1, expires_at = COALESCE(expires_at, $3 + kept_for) WHERE game = $1 AND room = $2 AND (is_shared = 0 OR expires_at IS NULL)",
            game,
            name,
            millis(now)
        );
        self.run(open).await.map(drop)
    }

    pub(super) async fn sweep_replays(&mut self, now: Duration) -> Step<()> {
        let orphans = sql!(
            "UPDATE replays SET is_shared = 1, expires_at = $1 + kept_for WHERE expires_at IS NULL AND NOT EXISTS (SELECT 1 FROM rooms WHERE rooms.game = replays.game AND name = room)",
            millis(now),
        );
        self.run(orphans).await?;
        let expired = sql!(
            "UPDATE replays SET bytes = 0, header = '' WHERE id IN (SELECT id FROM replays WHERE expires_at <= $1 AND header <> '' LIMIT $2) RETURNING id",
            millis(now),
            SWEPT_AT_ONCE
        );
        for (id,) in self.all::<(String,)>(expired).await? {
            self.run(sql!("DELETE FROM replay_chunks WHERE replay = $1", id)).await?;
        }
        self.replay_bytes = None;
        self.run(sql!(
            "DELETE FROM replays WHERE expires_at <= $1 AND header = ''",
            millis(now.saturating_sub(REMEMBERED_FOR))
        ))
        .await
        .map(drop)
    }

    /// The next part of a replay's file, and where to go on from if there is more.
    pub(super) async fn read_replay(
        &mut self,
        id: ReplayId,
        from: Option<Bookmark>,
        is_operator: bool,
        now: Duration,
    ) -> Step<Result<(Bytes, Option<Bookmark>), Refusal>> {
        let id = id.to_string();
        let Some(Bookmark { after_tick, chunks_left }) = from else {
            let found = sql!(
                "SELECT header, last_tick, is_shared, expires_at, bytes FROM replays WHERE id = $1",
                &id
            );
            return Ok(match self.one::<(String, i64, i64, Option<i64>, i64)>(found).await? {
                None => Err(Refusal::NoSuchReplay),
                Some((_, _, _, Some(expiry), _)) if expiry <= millis(now) => {
                    Err(Refusal::ReplayExpired)
                }
                Some((_, _, 0, ..)) if !is_operator => Err(Refusal::MatchRunning),
                Some((.., 0)) => Err(Refusal::EmptyReplay),
                Some((json, last_tick, ..)) => {
                    let ticks = sql!(
                        "SELECT first_tick FROM replay_chunks WHERE replay = $1 ORDER BY first_tick",
                        &id
                    );
                    let mut header = read_header(&json, last_tick)?;
                    header.segments = self
                        .all::<(i64,)>(ticks)
                        .await?
                        .iter()
                        .map(|(tick,)| *tick as u64)
                        .collect();
                    // Whoever knows a room's name can join it.
                    if !is_operator {
                        header.room.clear();
                    }
                    let chunks_left = header.segments.len() as i64;
                    Ok((header.pack()?.into(), Some(Bookmark { after_tick: -1, chunks_left })))
                }
            });
        };
        let page = sql!(
            "SELECT first_tick, data FROM replay_chunks WHERE replay = $1 AND first_tick > $2 ORDER BY first_tick LIMIT $3",
            &id,
            after_tick,
            chunks_left.min(PAGE)
        );
        let (ticks, chunks): (Vec<i64>, Vec<Vec<u8>>) =
            self.all::<(i64, Vec<u8>)>(page).await?.into_iter().unzip();
        let next = ticks.last().map(|last| Bookmark {
            after_tick: *last,
            chunks_left: chunks_left - ticks.len() as i64,
        });
        Ok(Ok((chunks.concat().into(), next.filter(|next| next.chunks_left > 0))))
    }

    /// A replay's file, read a page at a time.
    pub fn open_replay(
        &mut self,
        id: ReplayId,
        is_operator: bool,
        now: Duration,
    ) -> Step<Result<impl io::Read, Refusal>> {
        Ok(block_on(self.read_replay(id, None, is_operator, now))?.map(|(page, next)| Pages {
            database: self,
            id,
            page,
            next,
        }))
    }

    /// Those that have not expired.
    pub fn list_replays(&mut self, only: Option<ReplayId>, now: Duration) -> Step<Vec<Listing>> {
        let all = sql!(
            "SELECT header, last_tick, bytes, expires_at FROM replays WHERE COALESCE(expires_at, $1 + 1) > $1 AND bytes > 0 AND id = COALESCE($2, id)",
            millis(now),
            only.map(String::from)
        );
        let list = |(json, last_tick, bytes, expires_at): (String, i64, i64, Option<i64>)| {
            Ok(Listing {
                header: read_header(&json, last_tick)?,
                bytes: bytes as u64,
                expires_at: expires_at.map(|time| time as u64 / 1_000),
            })
        };
        block_on(self.all(all))?.into_iter().map(list).collect()
    }
}

struct Pages<'a> {
    database: &'a mut Database,
    id: ReplayId,
    page: Bytes,
    next: Option<Bookmark>,
}

impl io::Read for Pages<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.page.is_empty() && self.next.is_some() {
            let read =
                block_on(self.database.read_replay(self.id, self.next, true, Duration::ZERO));
            (self.page, self.next) = read.map_err(io::Error::other)?.map_err(io::Error::other)?;
        }
        (&mut self.page).reader().read(buffer)
    }
}
