//! Runners cross a lane, score and turn round. It is the load test: thousands fit one room.

use std::f32::consts::TAU;

use crate::prelude::*;

/// A runner scores this far from the lane's middle.
pub const HALF_WIDTH: f32 = 8.0;
const SPEED: f32 = 6.0;
const LENGTH_A_RUNNER: f32 = 0.11;
const SHORTEST_LANE: f32 = 8.0;

/// Times that a runner has crossed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score(pub u32);

/// The lane runs along y, from zero to `length`.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// It grows with the players present.
    pub length: f32,
}

/// A direction to run in, at full speed. All zero stands still.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stick {
    /// East is positive.
    pub across: i8,
    /// Along the lane.
    pub along: i8,
}

#[derive(Component, Serialize, Deserialize)]
struct Runner {
    /// 1 for east, -1 for west.
    goal: f32,
    /// It has turned round, and its player's stick has not caught up yet.
    is_turning: bool,
}

/// The game, with the scripts `steady` and `erratic`.
pub fn game() -> Game {
    let settings = |settings: &mut Settings| {
        settings.seats = 10_000;
        settings.input_rate = Some(10);
        settings.space = Space::TwoD;
        settings.view_radius = Some(12.0);
        settings.near_radius = Some(4.0);
        settings.far_tolerance = Some(0.25);
        settings.replay = true;
    };
    Game::new("crowd", protocol, rules)
        .settings(settings)
        .bot("steady", steady)
        .bot("erratic", erratic)
}

/// What server and clients share.
pub fn protocol(protocol: &mut Protocol) {
    protocol.component::<Score>().resource::<Lane>().input::<Stick>();
}

fn rules(app: &mut App) {
    app.insert_resource(Lane { length: SHORTEST_LANE })
        .save::<Runner>()
        .add_observer(spawn_runner)
        .add_systems(Tick, (size_lane, run));
}

/// Even seats start eastward, and each score turns a runner round.
fn goal(seat: SeatId, score: Score) -> f32 {
    if (u32::from(seat.0) + score.0).is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn spawn_runner(joined: On<Joined>, players: Query<&Player>, mut commands: Commands) -> Result {
    let seat = players.get(joined.player)?.seat();
    let index = f64::from(seat.0);
    let x = ((index * 0.618_034).fract() as f32 * 2.0 - 1.0) * HALF_WIDTH;
    let at = Transform::from_xyz(x, (index as f32 + 0.5) * LENGTH_A_RUNNER, 0.0);
    commands.spawn((
        BodyOf(joined.player),
        at,
        Score(0),
        Runner { goal: goal(seat, Score(0)), is_turning: false },
    ));
    Ok(())
}

fn size_lane(runners: Query<(), With<Runner>>, mut lane: ResMut<Lane>) {
    lane.set_if_neq(Lane { length: (runners.count() as f32 * LENGTH_A_RUNNER).max(SHORTEST_LANE) });
}

fn run(
    mut runners: Query<(&Input<Stick>, &mut Runner, &mut Transform, &mut Score)>,
    time: Res<Time>,
) {
    for (stick, mut runner, mut transform, mut score) in &mut runners {
        let Some(mut heading) = Vec2::new(stick.across.into(), stick.along.into()).try_normalize()
        else {
            continue;
        };
        runner.is_turning &= heading.x * runner.goal < 0.0;
        if runner.is_turning {
            heading.x = -heading.x;
        }
        transform.translation += (heading * SPEED * time.delta_secs()).extend(0.0);
        transform.rotation = Quat::from_rotation_z(heading.to_angle());
        if transform.translation.x * runner.goal >= HALF_WIDTH {
            score.0 += 1;
            *runner = Runner { goal: -runner.goal, is_turning: true };
        }
    }
}

/// Where a bot's runner is, and the way back along the lane if it is past an end.
fn locate(bot: &Bot) -> Option<(Vec3, Option<f32>)> {
    let at = bot.body()?.newest_pose()?.position;
    let back =
        (at.y < 0.0).then_some(1.0).or((at.y > bot.resource::<Lane>()?.length).then_some(-1.0));
    Some((at, back))
}

fn steer(bot: &mut Bot, across: f32, along: f32) {
    bot.set_input(&Stick { across: across.round() as i8, along: along.round() as i8 })
        .expect("a stick is a valid input");
}

fn steady(bot: &mut Bot) {
    let (Some((_, back)), Some(seat), Some(score)) =
        (locate(bot), bot.seat(), bot.body().and_then(|body| body.get()))
    else {
        return;
    };
    let sway = (bot.seconds() / 3.1 + f64::from(seat.0)).sin() as f32;
    steer(bot, 127.0 * goal(seat, score), 35.0 * back.unwrap_or(sway));
}

fn erratic(bot: &mut Bot) {
    let Some((at, back)) = locate(bot) else { return };
    let random = Vec2::from_angle(bot.rng().random_range(0.0..TAU));
    let across = if at.x.abs() > HALF_WIDTH { -at.x.signum() } else { random.x };
    steer(bot, 127.0 * across, 127.0 * back.unwrap_or(random.y));
}
