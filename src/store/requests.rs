//! Rooms' requests to services. A write's answer is kept, so that one which comes again is not done again.

use std::time::Duration;

use serde_json::{Value, to_value};

use super::{
    Database, Done, RoomKey,
    database::{Step, millis, sql},
};
use crate::protocol::{
    Refusal, limits,
    save::Commit,
    service::{Answer, Request},
};

impl Database {
    pub(super) async fn serve_all(
        &mut self,
        key: &RoomKey,
        commit: &Commit,
    ) -> Step<Vec<(u64, Answer)>> {
        let (RoomKey { game, name }, mut answers) = (key, Vec::new());
        if commit.requests.is_empty() {
            return Ok(answers);
        }
        let heard = sql!(
            "DELETE FROM answers WHERE game = $1 AND room = $2 AND number < $3",
            game,
            name,
            commit.oldest_request as i64
        );
        self.run(heard).await?;
        for (number, request) in &commit.requests {
            if let Some(earlier) = self.recall(key, *number).await? {
                answers.push((*number, earlier));
                continue;
            }
            let answer = self.serve(key, request, commit.now).await?;
            if request.is_write() {
                let json = serde_json::to_string(&answer)?;
                self.run(sql!(
                    "INSERT INTO answers VALUES ($1, $2, $3, $4)",
                    game,
                    name,
                    *number as i64,
                    json
                ))
                .await?;
            }
            answers.push((*number, answer));
        }
        Ok(answers)
    }

    async fn recall(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        number: u64,
    ) -> Step<Option<Answer>> {
        let kept = sql!(
            "SELECT answer FROM answers WHERE game = $1 AND room = $2 AND number = $3",
            game,
            name,
            number as i64
        );
        Ok(self
            .one::<(String,)>(kept)
            .await?
            .map(|(json,)| serde_json::from_str(&json))
            .transpose()?)
    }

    pub(super) async fn serve(
        &mut self,
        key: &RoomKey,
        request: &Request,
        now: Duration,
    ) -> Step<Answer> {
        let game = &key.game;
        // A room may still know a player by an id that has since been linked or erased.
        macro_rules! current {
            ($player:expr) => {
                match self.current_id($player).await? {
                    Some(player) => player,
                    None => return Ok(Err(Refusal::Erased)),
                }
            };
        }
        Ok(Ok(match request {
            Request::GetDatum { player, key } => {
                let player = current!(player);
                to_value(self.datum(game, &player, key).await?)?
            }
            Request::SetDatum { player, key, json, if_version } => {
                let player = current!(player);
                match self
                    .set_datum(game, &player, (key, json.as_deref()), *if_version, now)
                    .await?
                {
                    Ok(set) => to_value(set)?,
                    Err(why) => return Ok(Err(why)),
                }
            }
            Request::Submit { list, player, name, score } => {
                let player = current!(player);
                to_value(self.submit(list, &player, name, *score).await?)?
            }
            Request::ReadBoard { list, count, around } => {
                let around = match around {
                    Some(named) => {
                        Some(self.current_id(named).await?.unwrap_or_else(|| named.clone()))
                    }
                    None => None,
                };
                to_value(self.read_board(list, *count, around.as_ref()).await?)?
            }
            Request::GetRating { queue, player } => {
                let player = current!(player);
                to_value(self.rating(game, queue, &player).await?)?
            }
            Request::SetRating { queue, player, rating, deviation } => {
                let player = current!(player);
                to_value(self.adjust_rating(game, queue, &player, *rating, *deviation).await?)?
            }
            Request::Rate { queue, report, places } => {
                to_value(self.rate(key, queue, (report, now), places).await?)?
            }
            Request::Record { queue, round, ended_at, results } => self
                .record_round(key, queue, (*round, *ended_at), results)
                .await
                .map(|()| Value::Null)?,
            Request::History(player) => {
                let player = current!(player);
                to_value(self.rounds_of(game, &player).await?)?
            }
            Request::Ban(player, ban) => {
                let player = current!(player);
                self.ban(game, &player, ban).await?;
                to_value(player)?
            }
            Request::Recall(number) => {
                return Ok(self.recall(key, *number).await?.unwrap_or(Err(Refusal::RoomRestored)));
            }
        }))
    }

    /// True the first time that the room reports under this id.
    pub(super) async fn is_news(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        id: String,
        now: Duration,
    ) -> Step<bool> {
        Ok(self
            .run(sql!(
                "INSERT INTO reports VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                game,
                name,
                id,
                millis(now)
            ))
            .await?
            == 1)
    }

    pub(super) async fn sweep_services(&mut self, now: Duration) -> Step {
        let long_ago = millis(now.saturating_sub(limits::REPEAT_MEMORY));
        self.run(sql!("DELETE FROM bans WHERE ends_at <= $1", millis(now))).await?;
        self.run(sql!("DELETE FROM reports WHERE made_at <= $1", long_ago)).await?;
        self.run(sql!("DELETE FROM finished WHERE ended_at <= $1", long_ago))
            .await
            .map(|_| Ok(Done::Nothing))
    }

    /// A room that is replaced uses its numbers again, and one that starts afresh its reports' ids too.
    pub(super) async fn forget_requests(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        is_afresh: bool,
    ) -> Step<()> {
        self.run(sql!("DELETE FROM answers WHERE game = $1 AND room = $2", game, name)).await?;
        if is_afresh {
            self.run(sql!("DELETE FROM reports WHERE game = $1 AND room = $2", game, name)).await?;
        }
        Ok(())
    }
}
