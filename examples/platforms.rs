//! A 2D platformer: predicted runners ride a moving platform and kick a ball about.
//! `cargo run --example platforms -- demo`

use heronry::{
    prelude::*,
    rapier2d::prelude::{Collider, Restitution, RigidBody},
};

const LEVEL: &str = r#"
solid = [
  { shape.heightfield = { size = [24, 1], heights = [[2, 0, 0, 0.5, 0, 0, 2]] } },
  { shape.box = [1, 40, 1], at = [-12, 19, 0] },
  { shape.box = [1, 40, 1], at = [12, 19, 0] },
]
spawn = [{ name = "player", at = [-5, 2, 0] }, { name = "player", at = [5, 2, 0] }]
"#;

#[derive(Default, Serialize, Deserialize)]
struct Stick(i8);

#[derive(Serialize, Deserialize)]
struct Jump;

fn run(step: &mut Step, stick: &Stick, mover: &mut Mover) {
    let jump = step.pulse::<Jump>().is_some();
    mover.walk(step, &Character::PERSON, Vec3::X * f32::from(stick.0) / 20.0, jump);
}

fn protocol(protocol: &mut Protocol) {
    protocol.map("level.toml", LEVEL).predict(run).pulse::<Jump>();
}

fn rules(app: &mut App) {
    app.add_plugins(Physics2d)
        .add_systems(Startup, build)
        .add_observer(spawn_runner)
        .add_systems(Tick, swing);
}

fn build(mut commands: Commands) {
    commands.load_map("level");
    commands
        .spawn((Obstacle(Form::Box(Vec3::new(3.0, 0.3, 1.0))), Transform::from_xyz(0.0, 1.0, 0.0)));
    let ball = (RigidBody::Dynamic, Collider::ball(0.4), Restitution::coefficient(0.9));
    commands.spawn((Replicated, ball, Transform::from_xyz(0.0, 6.0, 0.0)));
}

fn spawn_runner(
    joined: On<Joined>,
    map: Res<LoadedMap>,
    mut rng: ResMut<RoomRng>,
    mut commands: Commands,
) {
    let at = map.spawn_points("player").choose(&mut **rng).unwrap_or_default();
    let boot = (RigidBody::KinematicPositionBased, Collider::capsule_y(0.5, 0.4));
    commands.spawn((
        BodyOf(joined.player),
        Mover::default(),
        Transform::from_translation(at),
        boot,
    ));
}

/// At a steady speed, clients predict it exactly between its turns.
fn swing(mut platform: Single<&mut Transform, With<Obstacle>>, time: Res<Time>) {
    platform.translation.x = ((time.elapsed_secs() + 3.0) % 12.0 - 6.0).abs() - 3.0;
}

fn hop(bot: &mut Bot) {
    if bot.rng().random_bool(0.05) {
        let stick = Stick(bot.rng().random());
        bot.set_input(&stick).and_then(|()| bot.pulse(&Jump)).ok();
    }
}

fn main() -> ExitCode {
    let game =
        Game::new("platforms", protocol, rules).settings(|settings| settings.space = Space::TwoD);
    Server::new().game(game.bot("hop", hop)).run()
}
