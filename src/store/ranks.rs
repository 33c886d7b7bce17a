//! Finds a score's rank without counting all that are better.
//!
//! Each level cuts a list into spans and counts the scores in each. A span begins where one of the level below
//! does, and splits when it is full. A rank is then one short sum for each level.

use super::{
    Database,
    database::{Step, sql},
};

/// A score's ordinal and turn.
pub(super) type Key = (i64, i64);

pub(super) const FIRST: Key = (i64::MIN, 0);
/// The most scores in a span of each level.
const CAPACITY: [i64; 3] = if cfg!(test) { [4, 16, 64] } else { [256, 16_384, 1 << 20] };
const LEVELS: std::ops::Range<i64> = 0..CAPACITY.len() as i64;

impl Database {
    pub(super) async fn begin_spans(&mut self, list: i64) -> Step<()> {
        for level in LEVELS {
            self.add_span(list, level, FIRST, 0).await?;
        }
        Ok(())
    }

    async fn add_span(&mut self, list: i64, level: i64, start: Key, scores: i64) -> Step<()> {
        self.run(sql!(
            "INSERT INTO spans VALUES ($1, $2, $3, $4, $5)",
            list,
            level,
            start.0,
            start.1,
            scores
        ))
        .await
        .map(drop)
    }

    /// The start of the span that the key is in, and its count.
    async fn span(&mut self, list: i64, level: i64, key: Key) -> Step<(Key, i64)> {
        let last = sql!(
            "SELECT ordinal, turn, scores FROM spans WHERE list = $1 AND level = $2 AND (ordinal, turn) <= ($3, $4) ORDER BY ordinal DESC, turn DESC LIMIT 1",
            list,
            level,
            key.0,
            key.1
        );
        let (ordinal, turn, scores) = self.one(last).await?.ok_or(sqlx::Error::RowNotFound)?;
        Ok(((ordinal, turn), scores))
    }

    async fn set_span(&mut self, list: i64, level: i64, start: Key, scores: i64) -> Step<()> {
        let set = sql!(
            "UPDATE spans SET scores = $5 WHERE list = $1 AND level = $2 AND ordinal = $3 AND turn = $4",
            list,
            level,
            start.0,
            start.1,
            scores
        );
        self.run(set).await.map(drop)
    }

    /// Call it once the score is in the table.
    pub(super) async fn count_in(&mut self, list: i64, key: Key) -> Step<()> {
        for (level, capacity) in LEVELS.zip(CAPACITY) {
            let (start, mut scores) = self.span(list, level, key).await?;
            scores += 1;
            if scores > capacity {
                let (middle, before) = self.middle(list, level, start, scores / 2).await?;
                self.add_span(list, level, middle, scores - before).await?;
                scores = before;
            }
            self.set_span(list, level, start, scores).await?;
        }
        Ok(())
    }

    /// The first place where a span may begin that has `half` or more scores before it, and how many it has.
    async fn middle(&mut self, list: i64, level: i64, start: Key, half: i64) -> Step<(Key, i64)> {
        let first = match level {
            0 => sql!(
                "SELECT ordinal, turn, $4 FROM scores WHERE list = $1 AND (ordinal, turn) >= ($2, $3) ORDER BY ordinal, turn LIMIT 1 OFFSET $4",
                list,
                start.0,
                start.1,
                half
            ),
            _ => sql!(
                "SELECT ordinal, turn, earlier FROM ( \
                   SELECT ordinal, turn, CAST(SUM(scores) OVER (ORDER BY ordinal, turn) - scores AS BIGINT) AS earlier \
                   FROM spans WHERE list = $1 AND level = $5 AND (ordinal, turn) >= ($2, $3) \
                 ) AS summed WHERE earlier >= $4 LIMIT 1",
                list,
                start.0,
                start.1,
                half,
                level - 1
            ),
        };
        let (ordinal, turn, before) = self.one(first).await?.ok_or(sqlx::Error::RowNotFound)?;
        Ok(((ordinal, turn), before))
    }

    /// A span that is left empty goes, unless one above begins with it.
    pub(super) async fn count_out(&mut self, list: i64, key: Key) -> Step<()> {
        let mut above = FIRST;
        for level in LEVELS.rev() {
            match self.span(list, level, key).await? {
                (start, 1) if start != above => {
                    self.run(sql!("DELETE FROM spans WHERE list = $1 AND level = $2 AND ordinal = $3 AND turn = $4", list, level, start.0, start.1)).await?;
                }
                (start, scores) => {
                    self.set_span(list, level, start, scores - 1).await?;
                    above = start;
                }
            }
        }
        Ok(())
    }

    /// Counted from 1.
    pub(super) async fn rank(&mut self, list: i64, key: Key) -> Step<u64> {
        let (mut from, mut better) = (FIRST, 0);
        for level in LEVELS.rev() {
            let (start, _) = self.span(list, level, key).await?;
            if start != from {
                let sum = sql!(
                    "SELECT CAST(SUM(scores) AS BIGINT) FROM spans WHERE list = $1 AND level = $2 AND (ordinal, turn) >= ($3, $4) AND (ordinal, turn) < ($5, $6)",
                    list,
                    level,
                    from.0,
                    from.1,
                    start.0,
                    start.1
                );
                (better, from) = (better + self.number(sum).await?, start);
            }
        }
        let rest = sql!(
            "SELECT COUNT(*) FROM scores WHERE list = $1 AND (ordinal, turn) >= ($2, $3) AND (ordinal, turn) < ($4, $5)",
            list,
            from.0,
            from.1,
            key.0,
            key.1
        );
        Ok((better + self.number(rest).await? + 1) as u64)
    }

    pub(super) async fn total(&mut self, list: i64) -> Step<u64> {
        let sum = sql!(
            "SELECT CAST(COALESCE(SUM(scores), 0) AS BIGINT) FROM spans WHERE list = $1 AND level = $2",
            list,
            LEVELS.end - 1
        );
        Ok(self.number(sum).await? as u64)
    }
}
