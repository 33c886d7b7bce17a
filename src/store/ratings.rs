//! Glicko-2 ratings, one for each player and queue.

use std::cmp::Ordering;

use skillratings::{
    Outcomes,
    glicko2::{Glicko2Config, Glicko2Rating, glicko2_rating_period},
};

use super::{
    Database, RoomKey,
    database::{Step, sql},
};
use crate::protocol::{PlayerId, Rating, service::Rated};

const TAU: f64 = 0.5;

fn glicko(Rating { rating, deviation, volatility }: Rating) -> Glicko2Rating {
    Glicko2Rating { rating, deviation, volatility }
}

impl Database {
    pub(super) async fn rating(
        &mut self,
        game: &str,
        queue: &str,
        player: &PlayerId,
    ) -> Step<Rating> {
        let stored = sql!(
            "SELECT rating, deviation, volatility FROM ratings WHERE player = $1 AND game = $2 AND queue = $3",
            &player.0,
            game,
            queue
        );
        Ok(self
            .one(stored)
            .await?
            .map(|(rating, deviation, volatility)| Rating { rating, deviation, volatility })
            .unwrap_or_default())
    }

    async fn put_rating(
        &mut self,
        game: &str,
        queue: &str,
        player: &PlayerId,
        new: Rating,
    ) -> Step<Rating> {
        let put = sql!(
            "INSERT INTO ratings VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (player, game, queue) DO UPDATE SET rating = $4, deviation = $5, volatility = $6",
            &player.0,
            game,
            queue,
            new.rating,
            new.deviation,
            new.volatility
        );
        self.run(put).await.map(|_| new)
    }

    pub(super) async fn adjust_rating(
        &mut self,
        game: &str,
        queue: &str,
        player: &PlayerId,
        rating: f64,
        deviation: Option<f64>,
    ) -> Step<Rating> {
        let old = self.rating(game, queue, player).await?;
        self.put_rating(
            game,
            queue,
            player,
            Rating { rating, deviation: deviation.unwrap_or(old.deviation), ..old },
        )
        .await
    }

    /// One rating period, in which each has played every other as they all stood before it.
    pub(super) async fn rate(
        &mut self,
        key: &RoomKey,
        queue: &str,
        (report, now): (&str, std::time::Duration),
        places: &[(PlayerId, u32)],
    ) -> Step<Rated> {
        let is_repeat = !self.is_news(key, format!("rating {queue} {report}"), now).await?;
        let mut field: Vec<(&PlayerId, PlayerId, u32, Rating)> = Vec::new();
        for (named, place) in places {
            if let Some(id) = self
                .current_id(named)
                .await?
                .filter(|id| field.iter().all(|(_, other, ..)| other != id))
            {
                let rating = self.rating(&key.game, queue, &id).await?;
                field.push((named, id, *place, rating));
            }
        }
        // Sums of floats depend on their order.
        let mut opponents: Vec<_> = field.iter().collect();
        opponents.sort_by_key(|(_, id, ..)| id);
        let mut ratings = Vec::new();
        for (named, id, place, before) in &field {
            let outcome = |other: &u32| match place.cmp(other) {
                Ordering::Less => Outcomes::WIN,
                Ordering::Equal => Outcomes::DRAW,
                Ordering::Greater => Outcomes::LOSS,
            };
            let games: Vec<_> = opponents
                .iter()
                .filter(|(_, other, ..)| other != id)
                .map(|(.., place, rating)| (glicko(*rating), outcome(place)))
                .collect();
            let after = if is_repeat || games.is_empty() {
                *before
            } else {
                let config = Glicko2Config { tau: TAU, ..Glicko2Config::new() };
                let Glicko2Rating { rating, deviation, volatility } =
                    glicko2_rating_period(&glicko(*before), &games, &config);
                self.put_rating(&key.game, queue, id, Rating { rating, deviation, volatility })
                    .await?
            };
            ratings.push(((*named).clone(), after));
        }
        Ok(Rated { ratings, is_repeat })
    }
}
