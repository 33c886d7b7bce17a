//! Turns a round's scores into places.

use std::collections::BTreeMap;

use super::Score;
use crate::prelude::*;

/// One who has played in the round.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entrant<S> {
    pub player: PlayerId,
    pub name: String,
    pub team: Option<Team>,
    pub totals: S,
    /// They left before it began, so they come last, whatever their team does.
    pub has_forfeited: bool,
}

/// Best first, each with whatever it came with. Those with nothing have left. If all have a team, the teams' sums
/// decide the places.
pub(super) fn rank<S: Score, T>(
    entrants: Vec<(Entrant<S>, Option<T>)>,
) -> Vec<(RoundResult, Option<T>)> {
    // Where less is better, leaving early must not win.
    let badness = |(entrant, here): &(Entrant<S>, Option<T>)| match (
        S::LOWER_WINS,
        i128::from(entrant.totals.score()),
    ) {
        (true, score) => (u32::from(here.is_none()), score),
        (false, score) => (0, -score),
    };
    let has_played = |entrant: &&(Entrant<S>, Option<T>)| !entrant.0.has_forfeited;
    let mut teams = BTreeMap::<_, (u32, i128)>::new();
    for entrant in entrants.iter().filter(has_played) {
        let (sum, own) =
            (teams.entry(entrant.0.team.map(|Team(team)| team)).or_default(), badness(entrant));
        *sum = (sum.0 + own.0, sum.1 + own.1);
    }
    let is_by_team = teams.len() > 1 && !teams.contains_key(&None);
    let side = |entrant: &(Entrant<S>, _)| match entrant.0.team {
        _ if entrant.0.has_forfeited => (u32::MAX, 0),
        Some(Team(team)) if is_by_team => teams[&Some(team)],
        _ => badness(entrant),
    };
    let mut sides: Vec<_> = if is_by_team {
        teams.values().copied().collect()
    } else {
        entrants.iter().filter(has_played).map(badness).collect()
    };
    sides.sort_unstable();
    let mut keyed: Vec<_> = entrants
        .into_iter()
        .map(|entrant| ((side(&entrant), badness(&entrant)), entrant))
        .collect();
    keyed.sort_by_key(|(key, _)| *key);
    let result = |((side, _), (Entrant { player, name, team, totals, .. }, here)): (
        _,
        (Entrant<S>, Option<T>),
    )| {
        let (place, score) =
            (sides.partition_point(|other| *other < side) as u32 + 1, totals.score());
        let (totals, is_ai) = (serde_json::to_value(totals).unwrap_or_default(), player.is_ai());
        (
            RoundResult {
                player,
                name,
                is_ai,
                team,
                place,
                score,
                has_left: here.is_none(),
                totals,
            },
            here,
        )
    };
    keyed.into_iter().map(result).collect()
}
