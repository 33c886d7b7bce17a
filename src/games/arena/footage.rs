//! The arena's replays: each match, a killcam for each victim, and a clip of each multi-kill.

use crate::prelude::*;

const KILLCAM: Duration = Duration::from_secs(3);
/// Kills this close together are a multi-kill.
const STREAK: Duration = Duration::from_secs(4);
const CLIP: Duration = Duration::from_secs(8);

/// One fighter has brought down another.
#[derive(Event)]
pub(super) struct Killed {
    pub by: Entity,
    pub victim: Entity,
}

/// On a fighter: the game's time at its last kill.
#[derive(Component, Serialize, Deserialize)]
struct LastKill(Duration);

pub(super) fn plugin(app: &mut App) {
    app.save::<LastKill>()
        .add_observer(start_match)
        .add_observer(end_match)
        .add_observer(show_killcam)
        .add_observer(clip_multi_kill);
}

// Each of these is refused only if the config file turns `replay` off, or in a burst, and play goes on.

fn start_match(joined: On<Joined>, players: Query<&Player>, mut replays: Replays) {
    if replays.match_id().is_none()
        && players.get(joined.player).is_ok_and(|player| !player.is_ai())
    {
        replays.start_match().ok();
    }
}

fn end_match(left: On<Left>, players: Query<(Entity, &Player)>, mut replays: Replays) {
    if players.iter().all(|(entity, player)| entity == left.player || player.is_ai()) {
        replays.end_match().ok();
    }
}

fn show_killcam(
    killed: On<Killed>,
    bodies: Query<(&NetId, &BodyOf)>,
    players: Query<&Player>,
    mut replays: Replays,
) {
    if let Ok([(killer, _), (victim, &BodyOf(player))]) =
        bodies.get_many([killed.by, killed.victim])
        && players.get(player).is_ok_and(|player| !player.is_ai())
    {
        replays.show(player, Cut::last(KILLCAM).of([*killer, *victim])).ok();
    }
}

fn clip_multi_kill(
    killed: On<Killed>,
    last: Query<&LastKill>,
    time: Res<Time>,
    (mut replays, mut counters): (Replays, ResMut<Counters>),
    mut commands: Commands,
) {
    if last.get(killed.by).is_ok_and(|LastKill(then)| time.elapsed() - *then <= STREAK) {
        counters.add("clips", replays.clip(CLIP).is_ok().into());
    }
    commands.entity(killed.by).try_insert(LastKill(time.elapsed()));
}
