//! The room's side of a lobby.

use super::{Lobby, LobbyStarted, Ready, SetReady};
use crate::prelude::*;

/// The systems that start a lobby, which others may be ordered after.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kit) struct Gathering;

#[derive(Resource, Default, Serialize, Deserialize)]
struct Usher {
    /// As the door and the observers have it.
    told: Option<Lobby>,
    /// When a booked match stops waiting.
    deadline: Option<Duration>,
}

impl Plugin for Lobby {
    fn build(&self, app: &mut App) {
        let is_public = self.is_public && app.world().resource::<RoomInfo>().is_public();
        app.insert_resource(Self { is_public, ..self.clone() })
            .init_resource::<Usher>()
            .save::<Lobby>()
            .save::<Usher>()
            .add_observer(greet)
            .add_observer(take_word)
            .add_systems(Tick, (gather, follow).chain().in_set(Stage::Writes).in_set(Gathering));
    }
}

fn greet(joined: On<Joined>, players: Query<&Player>, mut commands: Commands) {
    if players.get(joined.player).is_ok_and(|player| !player.is_ai()) {
        commands.entity(joined.player).try_insert(Ready(false));
    }
}

fn take_word(said: On<Received<SetReady>>, lobby: Res<Lobby>, mut flags: Query<&mut Ready>) {
    if let Ok(mut flag) = flags.get_mut(said.player) {
        flag.set_if_neq(Ready(said.message.0 && !lobby.has_started));
    }
}

fn gather(
    (mut lobby, mut usher): (ResMut<Lobby>, ResMut<Usher>),
    players: Query<(&Player, &PlayerId, Option<&Ready>)>,
    (info, mut timers): (Res<RoomInfo>, ResMut<Timers>),
    mut commands: Commands,
) {
    if lobby.has_started {
        // Or its door would stay closed for good.
        let is_reserved = info.booking().is_some_and(|booking| !booking.players.is_empty());
        if !lobby.drop_in && !is_reserved && players.iter().all(|(player, ..)| player.is_ai()) {
            lobby.has_started = false;
        }
        return;
    }
    let flags =
        || players.iter().filter_map(|(player, _, flag)| Some(flag?.0 && player.is_connected()));
    let (people, agents) =
        (flags().count() as u32, players.iter().filter(|(_, id, _)| id.is_agent()).count() as u32);
    let (settings, booked) =
        (info.settings(), info.booking().map_or(&[][..], |booking| &booking.players));
    let queue = info
        .booking()
        .filter(|booking| booking.rating.is_some())
        .and_then(|booking| settings.queue(booking.queue.as_ref()?).ok());
    let (least, most) = match &queue {
        Some((_, queue)) => (queue.min, queue.max),
        None if booked.is_empty() => (lobby.min_players, settings.seats),
        None => (lobby.min_players.min(booked.len() as u32), settings.seats),
    };
    if people == 0 {
        usher.map_unchanged(|usher| &mut usher.deadline).set_if_neq(None);
        return;
    } else if !booked.is_empty() && usher.deadline.is_none() {
        usher.deadline = Some(info.now() + settings.lobby_wait);
    }
    let left = usher.deadline.map(|deadline| deadline.saturating_sub(info.now()));
    let is_everyone_here =
        booked.iter().all(|booked| players.iter().any(|(_, id, _)| *id == booked.player));
    let is_enough = people + agents >= least;
    if people + agents >= most
        || (is_enough
            && (left == Some(Duration::ZERO) || (is_everyone_here && flags().all(|flag| flag))))
    {
        lobby.has_started = true;
    } else if let Some(left) = left.filter(|left| !left.is_zero()) {
        timers.tick_within(left);
    } else if left.is_some() && queue.is_some() {
        // Those who came are better off back in the queue.
        commands.finish_match();
    }
}

fn follow(
    lobby: Res<Lobby>,
    mut usher: ResMut<Usher>,
    mut door: ResMut<Door>,
    mut flags: Query<&mut Ready>,
    mut commands: Commands,
) {
    if usher.told.as_ref() == Some(&lobby) {
        return;
    }
    let had_started = usher.told.replace(lobby.clone()).is_some_and(|told| told.has_started);
    door.access = if lobby.is_public { Access::Listed } else { Access::Private };
    door.metadata.insert("started".into(), lobby.has_started.to_string());
    // A door that is closed until some time is not the lobby's to open.
    door.closed_until = (lobby.has_started && !lobby.drop_in)
        .then_some(Duration::MAX)
        .or(door.closed_until.filter(|until| *until != Duration::MAX));
    if lobby.has_started && !had_started {
        usher.deadline = None;
        flags.iter_mut().for_each(|mut flag| flag.0 = false);
        commands.trigger(LobbyStarted);
    }
}
