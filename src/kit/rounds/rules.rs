//! The room's side of rounds. They change at the start of a tick, before the game's systems.

use std::marker::PhantomData;

use bevy_ecs::system::SystemParam;

use super::{
    Phase, Round, Score, Standing,
    results::{Entrant, rank},
};
use crate::{
    kit::lobby::{Lobby, rules::Gathering},
    prelude::*,
    protocol::limits,
};

/// Runs rounds by the settings `round`, `round_break` and `match_rounds`. Each round's results go to the players'
/// histories and the webhook, and in a room with a queue, to their ratings.
pub struct Rounds<S> {
    board: Option<&'static str>,
    score: PhantomData<S>,
}

impl<S> Default for Rounds<S> {
    fn default() -> Self {
        Self { board: None, score: PhantomData }
    }
}

impl<S> Rounds<S> {
    /// Also submits the score of each person who is there at the end to this leaderboard.
    pub fn with_board(board: &'static str) -> Self {
        Self { board: Some(board), score: PhantomData }
    }
}

/// A round has begun, and every score is the default.
#[derive(Event, Clone, Copy, Debug)]
pub struct RoundStarted {
    /// A round that is restarted keeps it.
    pub number: u32,
}

/// A round is over, and is being recorded.
#[derive(Event, Clone, Debug)]
pub struct RoundEnded {
    /// Which.
    pub number: u32,
    /// Whether the match ends with it.
    pub is_last: bool,
    /// Best first, leavers included.
    pub results: Vec<RoundResult>,
}

/// Adds rounds to Bevy's `Commands`. Each takes effect at the start of the next tick.
pub trait RoundCommands {
    /// Ends the round or the break early.
    fn end_round(&mut self);

    /// Begins the round again, and records no result.
    fn restart_round(&mut self);
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Whistle {
    End,
    Restart,
}

#[derive(Resource, Default, Serialize, Deserialize)]
struct Referee(Option<Whistle>);

/// Those who have left the present round, or a rated match in the break before it. The newest is last.
#[derive(Resource, Default, Serialize, Deserialize)]
struct Absent<S: Send + Sync + 'static>(Vec<Entrant<S>>);

fn blow(commands: &mut Commands, whistle: Whistle) {
    commands.queue(move |world: &mut World| {
        world.insert_resource(Referee(Some(whistle)));
        world.resource_mut::<Timers>().tick_within(Duration::ZERO);
    });
}

impl RoundCommands for Commands<'_, '_> {
    fn end_round(&mut self) {
        blow(self, Whistle::End);
    }

    fn restart_round(&mut self) {
        blow(self, Whistle::Restart);
    }
}

impl<S: Score> Plugin for Rounds<S> {
    fn build(&self, app: &mut App) {
        let (board, boards) = (self.board, &app.world().resource::<RoomInfo>().settings().boards);
        if let Some(name) = board.filter(|name| {
            boards.get(*name).is_none_or(|board| board.buckets || board.lower_wins != S::LOWER_WINS)
        }) {
            panic!(
                "rounds submit to `{name}`, which needs `Game::board` with no buckets, and `lower_wins` as the score has it"
            );
        }
        app.init_resource::<Round>()
            .init_resource::<Referee>()
            .init_resource::<Absent<S>>()
            .save::<Round>()
            .save::<Referee>()
            .save::<Absent<S>>()
            .save::<S>()
            .add_observer(enter::<S>)
            .add_observer(keep_score::<S>)
            .add_systems(
                Tick,
                (move |mut play: Play<S>| play.go_on(board)).in_set(Stage::Writes).after(Gathering),
            );
    }
}

/// One who comes back in the same round has their totals again.
fn enter<S: Score>(
    joined: On<Joined>,
    ids: Query<&PlayerId>,
    mut absent: ResMut<Absent<S>>,
    mut commands: Commands,
) {
    let earlier =
        absent.0.extract_if(.., |entrant| ids.get(joined.player) == Ok(&entrant.player)).next();
    commands.entity(joined.player).try_insert(
        earlier
            .filter(|entrant| !entrant.has_forfeited)
            .map(|entrant| entrant.totals)
            .unwrap_or_default(),
    );
}

type Players<'w, 's, S> =
    Query<'w, 's, (Entity, &'static Player, &'static PlayerId, Option<&'static Team>, &'static S)>;

fn entrant<S: Score>(
    (_, player, id, team, totals): (Entity, &Player, &PlayerId, Option<&Team>, &S),
) -> Entrant<S> {
    Entrant {
        player: id.clone(),
        name: player.name().into(),
        team: team.copied(),
        totals: totals.clone(),
        has_forfeited: false,
    }
}

fn keep_score<S: Score>(
    left: On<Left>,
    (round, info): (Res<Round>, Res<RoomInfo>),
    players: Players<S>,
    mut absent: ResMut<Absent<S>>,
) {
    let has_forfeited = round.phase == Phase::Break
        && info.booking().is_some_and(|booking| booking.queue.is_some());
    if let Ok(leaver @ (_, _, id, ..)) = players.get(left.player)
        && (round.phase == Phase::Playing || has_forfeited)
        && (!id.is_ai() || id.is_agent())
    {
        absent.0.push(if has_forfeited {
            Entrant { totals: S::default(), has_forfeited, ..entrant(leaver) }
        } else {
            entrant(leaver)
        });
        let over = absent.0.len().saturating_sub(limits::LEAVERS);
        absent.0.drain(..over);
    }
}

#[derive(SystemParam)]
struct Play<'w, 's, S: Score> {
    round: ResMut<'w, Round>,
    referee: ResMut<'w, Referee>,
    absent: ResMut<'w, Absent<S>>,
    lobby: Option<Res<'w, Lobby>>,
    players: Players<'w, 's, S>,
    info: Res<'w, RoomInfo>,
    timers: ResMut<'w, Timers>,
    services: Services<'w, 's>,
    commands: Commands<'w, 's>,
}

impl<S: Score> Play<'_, '_, S> {
    fn go_on(&mut self, board: Option<&str>) -> Result {
        let whistle = self.referee.0.and_then(|_| self.referee.0.take());
        let has_people = self.players.iter().any(|(_, player, ..)| !player.is_ai());
        let may_start = has_people && self.lobby.as_ref().is_none_or(|lobby| lobby.has_started);
        let is_due = self.info.tick() >= self.round.ends_at || whistle == Some(Whistle::End);
        let (number, mut recorded) = (self.round.number, Ok(()));
        let phase = self.round.phase;
        match phase {
            // A round that is cut short by the server has no result.
            Phase::Playing if self.info.is_closing() => {
                *self.round = Round { number: number - 1, ..Round::default() }
            }
            Phase::Playing if whistle == Some(Whistle::Restart) => self.start(number),
            Phase::Playing if is_due || !has_people => recorded = self.end(board, has_people),
            Phase::Waiting if may_start && !self.waits_for_latecomers() => self.start(number + 1),
            Phase::Waiting if !has_people && self.round.ends_at > 0 => self.round.ends_at = 0,
            Phase::Break if is_due && may_start => self.start(number + 1),
            Phase::Break if is_due => self.round.phase = Phase::Waiting,
            Phase::Over if is_due => self.commands.finish_match(),
            _ => {}
        }
        if self.round.phase != Phase::Waiting || self.round.ends_at > self.info.tick() {
            let ticks = self.round.ends_at.saturating_sub(self.info.tick());
            self.timers.tick_within(
                self.info.settings().step().saturating_mul(ticks.try_into().unwrap_or(u32::MAX)),
            );
        }
        Ok(recorded?)
    }

    /// With no lobby, a match's first round does that itself.
    fn waits_for_latecomers(&mut self) -> bool {
        let booked = self
            .info
            .booking()
            .filter(|_| self.lobby.is_none() && self.round.number == 0)
            .map_or(&[][..], |booking| &booking.players);
        if booked
            .iter()
            .all(|booked| self.players.iter().any(|(_, _, id, ..)| *id == booked.player))
        {
            return false;
        }
        if self.round.ends_at == 0 {
            self.round.ends_at = self.after(self.info.settings().lobby_wait);
        }
        self.info.tick() < self.round.ends_at
    }

    fn after(&self, time: Duration) -> u64 {
        self.info.tick() + self.info.settings().ticks_in(time)
    }

    fn start(&mut self, number: u32) {
        *self.round = Round {
            number,
            phase: Phase::Playing,
            ends_at: self.after(self.info.settings().round),
            results: Vec::new(),
        };
        self.absent.0.retain(|entrant| entrant.has_forfeited);
        self.players
            .iter()
            .for_each(|(player, ..)| _ = self.commands.entity(player).try_insert(S::default()));
        self.commands.remove_resource::<ShowResults>();
        self.commands.new_round();
        self.commands.trigger(RoundStarted { number });
    }

    /// The round ends whatever is refused.
    fn end(&mut self, board: Option<&str>, has_people: bool) -> Result<(), Refusal> {
        let mut here: Vec<_> =
            self.players.iter().map(|row| (entrant(row), Some((row.1.seat(), row.0)))).collect();
        here.sort_by_key(|(_, place)| *place);
        here.extend(self.absent.0.drain(..).map(|entrant| (entrant, None)));
        let (ranked, number, settings) = (rank(here), self.round.number, self.info.settings());
        let is_last =
            self.info.booking().is_some() && (number >= settings.match_rounds || !has_people);
        let line = |(result, here): &(RoundResult, Option<(SeatId, Entity)>)| Standing {
            place: result.place,
            seat: here.map(|(seat, _)| seat),
            name: result.name.clone(),
            is_ai: result.is_ai,
            score: result.score,
        };
        let (phase, lines) = (
            if is_last { Phase::Over } else { Phase::Break },
            ranked.iter().take(limits::ROSTER_SEATS.into()).map(line),
        );
        *self.round = Round {
            number,
            phase,
            ends_at: self.after(settings.round_break),
            results: lines.collect(),
        };

        let results: Vec<_> = ranked.iter().map(|(result, _)| result.clone()).collect();
        let people: Vec<_> = ranked.iter().filter(|(result, _)| !result.is_ai).collect();
        let mut asked = vec![self.services.record_round(number, results.clone())];
        if let Some(queue) = self
            .info
            .booking()
            .and_then(|booking| booking.queue.as_ref())
            .filter(|_| people.len() > 1)
        {
            // Too many for one report are dealt into several, each with some from every part of the ranking.
            let reports = people.len().div_ceil(limits::REPORT_PLAYERS);
            for part in 0..reports {
                let places = people
                    .iter()
                    .skip(part)
                    .step_by(reports)
                    .map(|(result, _)| (&result.player, result.place));
                asked.push(self.services.rate(queue, &format!("round {number}.{part}"), places));
            }
        }
        for (result, here) in people {
            asked.extend(board.zip(*here).map(|(board, (_, player))| {
                self.services.submit(board, None, player, result.score)
            }));
        }
        self.commands.insert_resource(ShowResults);
        self.commands.trigger(RoundEnded { number, is_last, results });
        self.commands.queue(crate::room::agents::dismiss_unwelcome);
        asked.into_iter().try_for_each(|asked| asked.map(drop))
    }
}
