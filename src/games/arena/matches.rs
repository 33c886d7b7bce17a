//! The arena's lobby, rounds and rankings.

use super::{Options, Record};
use crate::{
    kit::{
        lobby::Lobby,
        rounds::{RoundEnded, RoundStarted, Rounds},
    },
    prelude::*,
};

/// The most kills in one round, in rooms with the default options.
pub(super) const BOARD: &str = "arena-kills";

pub(super) fn plugin(app: &mut App) {
    let info = app.world().resource::<RoomInfo>();
    // Only a match or a private room waits for its players.
    let has_started = info.booking().is_none() && info.code().is_none();
    let is_fair = *app.world().resource::<Options>() == Options::default();
    app.add_plugins((
        Lobby { min_players: 1, drop_in: true, has_started, ..Lobby::default() },
        if is_fair { Rounds::<Record>::with_board(BOARD) } else { Rounds::default() },
    ))
    .add_observer(|_: On<RoundStarted>, mut door: ResMut<Door>| door.backfill = false)
    .add_observer(
        |ended: On<RoundEnded>, mut door: ResMut<Door>, mut counters: ResMut<Counters>| {
            door.backfill = !ended.is_last;
            counters.add("rounds", 1);
        },
    )
    .add_observer(fetch_rating)
    .add_observer(|read: On<Served<Rating>>, mut commands: Commands| {
        read.player
            .zip(read.result.clone().ok())
            .into_iter()
            .for_each(|(player, rating)| _ = commands.entity(player).try_insert(rating))
    })
    .add_observer(show_new_ratings);
}

fn fetch_rating(
    joined: On<Joined>,
    players: Query<&Player>,
    info: Res<RoomInfo>,
    mut services: Services,
) -> Result {
    if let Some(queue) = info.booking().and_then(|booking| booking.queue.as_ref())
        && players.get(joined.player).is_ok_and(|player| !player.is_ai())
    {
        services.rating(queue, joined.player)?;
    }
    Ok(())
}

fn show_new_ratings(
    rated: On<Served<Rated>>,
    players: Query<(Entity, &PlayerId), With<Player>>,
    mut commands: Commands,
) {
    for (id, rating) in rated.result.iter().flat_map(|rated| &rated.ratings) {
        players
            .iter()
            .filter(|(_, other)| *other == id)
            .for_each(|(player, _)| _ = commands.entity(player).try_insert(*rating));
    }
}
