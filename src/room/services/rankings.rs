//! Requests about leaderboards, ratings and rounds.

use std::collections::BTreeSet;

use super::{Asked, Kind, Services, Subject, Who};
use crate::protocol::{
    BoardQuery, Player, Refusal,
    board::Board,
    limits,
    service::{Request, RoundResult},
    text::check_key,
};

impl Services<'_, '_> {
    fn board(&self, name: &str) -> Result<&Board, Refusal> {
        self.info.settings().boards.get(name).ok_or(Refusal::NoSuchBoard)
    }

    /// Offers a score for a person who plays in this room, and gives [`Scored`](crate::room::Scored). A board with
    /// buckets needs one.
    pub fn submit(
        &mut self,
        board: &str,
        bucket: Option<&str>,
        player: impl Into<Who>,
        score: i64,
    ) -> Asked {
        let (list, about) =
            (self.board(board)?.list(board, bucket, self.info.now)?, self.subject(player)?);
        let person = about
            .1
            .and_then(|entity| self.seated.get(entity).ok()?.3)
            .filter(|player| !player.is_ai());
        let name = person.map(Player::name).ok_or(Refusal::NotInRoom)?.into();
        let request = Request::Submit { list, player: about.0.clone(), name, score };
        self.ask(Kind::Scored, board, Some(about), Some(request))
    }

    /// Reads part of a [`Leaderboard`](crate::protocol::Leaderboard).
    pub fn leaderboard(&mut self, board: &str, query: BoardQuery) -> Asked {
        let about = query.around.as_ref().map(|player| self.subject(player)).transpose()?;
        let request = self.board(board)?.read(board, query, self.info.now)?;
        self.ask(Kind::Leaderboard, board, about, Some(request))
    }

    fn rated(&self, queue: &str, player: impl Into<Who>) -> Result<(String, Subject), Refusal> {
        let person = Some(self.subject(player)?).filter(|Subject(id, _)| !id.is_ai());
        Ok((self.info.settings().queue(queue)?.0.into(), person.ok_or(Refusal::NotInRoom)?))
    }

    /// Reads a person's [`Rating`](crate::protocol::Rating) in a queue.
    pub fn rating(&mut self, queue: &str, player: impl Into<Who>) -> Asked {
        let (name, about) = self.rated(queue, player)?;
        let request = Request::GetRating { queue: name, player: about.0.clone() };
        self.ask(Kind::Rating, queue, Some(about), Some(request))
    }

    /// Sets it, and gives the [`Rating`](crate::protocol::Rating). The deviation stays unless one is given.
    pub fn set_rating(
        &mut self,
        queue: &str,
        player: impl Into<Who>,
        rating: f64,
        deviation: Option<f64>,
    ) -> Asked {
        let (name, about) = self.rated(queue, player)?;
        if !(0.0..=5_000.0).contains(&rating)
            || deviation.is_some_and(|deviation| !(1.0..=350.0).contains(&deviation))
        {
            return Err(Refusal::BadRequest(
                "a rating is from 0 to 5,000, and a deviation from 1 to 350".into(),
            ));
        }
        let request =
            Request::SetRating { queue: name, player: about.0.clone(), rating, deviation };
        self.ask(Kind::Rating, queue, Some(about), Some(request))
    }

    /// Rates 2 to 64 players that the room has or has had, and gives [`Rated`](crate::room::Rated). A lower place
    /// beats a higher one, and equal places draw. NPCs and agents are passed over. Another report from this room with
    /// the same `id` changes nothing.
    pub fn rate<W: Into<Who>>(
        &mut self,
        queue: &str,
        id: &str,
        places: impl IntoIterator<Item = (W, u32)>,
    ) -> Asked {
        let name = check_key("a report's id", id)
            .and_then(|()| self.info.settings().queue(queue))?
            .0
            .into();
        let bad = |problem: &str| Refusal::BadReport(problem.into());
        let (mut named, mut people) = (BTreeSet::new(), Vec::new());
        for (who, place) in places.into_iter().take(limits::REPORT_PLAYERS + 1) {
            let Subject(id, entity) =
                self.subject(who).map_err(|_| bad("an entity is not a player's"))?;
            let is_playing = entity.is_some_and(|entity| {
                self.seated.get(entity).is_ok_and(|(.., player)| player.is_some())
            });
            if !(id.is_ai()
                || is_playing
                || self.leavers.as_ref().is_some_and(|leavers| leavers.0.contains(&id)))
            {
                return Err(bad(&format!("{id} has not played in this room")));
            }
            if !named.insert(id.clone()) {
                return Err(bad(&format!("{id} is named twice")));
            }
            people.extend((!id.is_ai()).then_some((id, place)));
        }
        if !(2..=limits::REPORT_PLAYERS).contains(&named.len()) {
            return Err(bad("it must name 2 to 64 players"));
        }
        self.ask(
            Kind::Rated,
            queue,
            None,
            Some(Request::Rate { queue: name, report: id.into(), places: people }),
        )
    }

    /// Adds a round to each player's history and sends it to the webhook. A room's round of one number counts
    /// once. The answer is `()`.
    pub fn record_round(&mut self, round: u32, results: Vec<RoundResult>) -> Asked {
        if results.iter().any(|result| result.totals.to_string().len() > limits::TOTALS_BYTES) {
            return Err(Refusal::TooLarge("the totals of a player".into()));
        }
        if results.iter().map(|result| &result.player).collect::<BTreeSet<_>>().len()
            < results.len()
        {
            return Err(Refusal::BadReport("a player is named twice".into()));
        }
        let results = results
            .into_iter()
            .map(|result| RoundResult { is_ai: result.player.is_ai(), ..result })
            .collect();
        let queue = self.info.booking().and_then(|booking| booking.queue.clone());
        self.ask(
            Kind::Done,
            "",
            None,
            Some(Request::Record { queue, round, ended_at: self.info.now, results }),
        )
    }

    /// Reads the player's last 100 rounds in this game, newest first, as a `Vec` of
    /// [`RoundRecord`](crate::room::RoundRecord).
    pub fn history(&mut self, player: impl Into<Who>) -> Asked {
        let about = self.lasting(player)?;
        let request = Request::History(about.0.clone());
        self.ask(Kind::History, "", Some(about), Some(request))
    }
}
