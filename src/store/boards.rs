//! Leaderboards: each player's best score in each list.

use super::{
    Database,
    database::{Step, sql},
    ranks::{FIRST, Key},
};
use crate::protocol::{BoardEntry, Leaderboard, PlayerId, board::List, service::Scored};

fn id(List { board, lower_wins, bucket, period }: &List) -> Step<i64> {
    let (mut bytes, parts) = ([0; 8], serde_json::to_vec(&(board, lower_wins, bucket, period))?);
    blake3::Hasher::new().update(&parts).finalize_xof().fill(&mut bytes);
    Ok(i64::from_le_bytes(bytes))
}

/// Turns a score into its ordinal, and back.
pub(super) fn flip(number: i64, lower_wins: bool) -> i64 {
    if lower_wins { number } else { !number }
}

impl Database {
    async fn best(&mut self, list: i64, player: &PlayerId) -> Step<Option<Key>> {
        self.one(sql!(
            "SELECT ordinal, turn FROM scores WHERE player = $1 AND list = $2",
            &player.0,
            list
        ))
        .await
    }

    pub(super) async fn submit(
        &mut self,
        to: &List,
        player: &PlayerId,
        name: &str,
        score: i64,
    ) -> Step<Scored> {
        let (list, ordinal) = (id(to)?, flip(score, to.lower_wins));
        let (key, is_best) = match self.best(list, player).await? {
            Some(old) if old.0 <= ordinal => (old, false),
            old => {
                let key = (ordinal, self.next_turn(list, to).await?);
                let put = sql!(
                    "INSERT INTO scores VALUES ($1, $2, $3, $4, $5) ON CONFLICT (player, list) DO UPDATE SET ordinal = $3, turn = $4, name = $5",
                    &player.0,
                    list,
                    key.0,
                    key.1,
                    name
                );
                self.run(put).await?;
                if let Some(old) = old {
                    self.count_out(list, old).await?;
                }
                self.count_in(list, key).await.map(|()| (key, true))?
            }
        };
        Ok(Scored { is_best, best: flip(key.0, to.lower_wins), rank: self.rank(list, key).await? })
    }

    async fn next_turn(&mut self, id: i64, list: &List) -> Step<i64> {
        let next = sql!(
            "INSERT INTO lists VALUES ($1, $2, $3, $4, $5, 1) ON CONFLICT (id) DO UPDATE SET last_turn = lists.last_turn + 1 RETURNING last_turn",
            id,
            &list.board,
            i64::from(list.lower_wins),
            &list.bucket,
            &list.period
        );
        let turn = self.number(next).await?;
        if turn == 1 {
            self.begin_spans(id).await?;
        }
        Ok(turn)
    }

    pub(super) async fn read_board(
        &mut self,
        of: &List,
        count: u32,
        around: Option<&PlayerId>,
    ) -> Step<Leaderboard> {
        let (list, count) = (id(of)?, u64::from(count));
        let mut board = Leaderboard {
            total: self.total(list).await?,
            period: of.period.clone(),
            ..Leaderboard::default()
        };
        let (mut key, mut rank, mut rows) = (FIRST, 1, Vec::new());
        if let Some(player) = around {
            let Some(best) = self.best(list, player).await? else { return Ok(board) };
            (key, rank) = (best, self.rank(list, best).await?);
            board.rank = Some(rank);
            // Near the bottom, more are taken from above.
            let above = (count / 2).max((rank + count).saturating_sub(board.total + 1));
            let better = sql!(
                "SELECT player, name, ordinal FROM scores WHERE list = $1 AND (ordinal, turn) < ($2, $3) ORDER BY ordinal DESC, turn DESC LIMIT $4",
                list,
                key.0,
                key.1,
                above as i64
            );
            rows = self.all(better).await?;
            rows.reverse();
        }
        let first = rank - rows.len() as u64;
        let rest = sql!(
            "SELECT player, name, ordinal FROM scores WHERE list = $1 AND (ordinal, turn) >= ($2, $3) ORDER BY ordinal, turn LIMIT $4",
            list,
            key.0,
            key.1,
            count as i64 - rows.len() as i64
        );
        rows.extend(self.all::<(String, String, i64)>(rest).await?);
        let entry = |(rank, (player, name, ordinal))| BoardEntry {
            rank,
            name,
            score: flip(ordinal, of.lower_wins),
            player: Some(PlayerId(player)),
        };
        board.entries = (first..).zip(rows).map(entry).collect();
        Ok(board)
    }

    pub(super) async fn erase_scores(&mut self, player: &PlayerId) -> Step<()> {
        let all =
            sql!("DELETE FROM scores WHERE player = $1 RETURNING list, ordinal, turn", &player.0);
        for (list, ordinal, turn) in self.all(all).await? {
            self.count_out(list, (ordinal, turn)).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use futures_executor::block_on;
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;

    #[test]
    fn ranks_agree_with_a_sorted_list_as_spans_split_and_empty() {
        for (seed, spread) in [(1, 3), (2, 1_000), (3, i64::MAX)] {
            let (mut rng, mut database) =
                (Xoshiro256PlusPlus::seed_from_u64(seed), Database::in_memory().unwrap());
            let list =
                List { board: "b".into(), lower_wins: seed == 2, bucket: None, period: None };
            let mut best: BTreeMap<PlayerId, (i64, i64)> = BTreeMap::new();
            for turn in 0..1_500 {
                let player = PlayerId(rng.random_range(0..300).to_string());
                if rng.random_bool(if turn > 1_000 { 0.8 } else { 0.1 }) {
                    best.remove(&player);
                    block_on(database.erase_scores(&player)).unwrap();
                    continue;
                }
                let score = rng.random_range(-spread..=spread).saturating_add(turn / 100);
                let key = (flip(score, list.lower_wins), turn);
                let key = *best
                    .entry(player.clone())
                    .and_modify(|old| *old = key.min(*old))
                    .or_insert(key);
                let mut sorted: Vec<_> = best.iter().collect();
                sorted.sort_by_key(|(_, key)| *key);
                let rank = 1 + sorted.iter().position(|(id, _)| **id == player).unwrap() as u64;
                let scored = block_on(database.submit(&list, &player, "", score)).unwrap();
                assert_eq!(
                    scored,
                    Scored { is_best: key.1 == turn, best: flip(key.0, list.lower_wins), rank }
                );
                let read = block_on(database.read_board(&list, 5, Some(&player))).unwrap();
                assert_eq!(
                    (read.total, read.rank, read.entries.len()),
                    (best.len() as u64, Some(rank), best.len().min(5))
                );
                assert!(read.entries.iter().any(|entry| entry.rank == rank));
                assert!(
                    read.entries
                        .iter()
                        .all(|entry| entry.player.as_ref()
                            == Some(sorted[entry.rank as usize - 1].0))
                );
            }
        }
    }
}
