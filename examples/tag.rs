//! Tag: touch another runner to score. `cargo run --example tag -- demo`

use heronry::prelude::*;

#[derive(Component, Serialize, Deserialize, Default)]
struct Score(u32);

#[derive(Serialize, Deserialize, Default)]
struct Stick(i8, i8);

// Shared by server, client and bots.
fn protocol(protocol: &mut Protocol) {
    protocol.component::<Score>().input::<Stick>();
}

// Runs once for each room.
fn rules(app: &mut App) {
    app.add_observer(spawn_runner).add_systems(Tick, (steer, tag).chain());
}

fn spawn_runner(joined: On<Joined>, mut rng: ResMut<RoomRng>, mut commands: Commands) {
    let [x, z] = [(); 2].map(|()| rng.random_range(-20.0..20.0));
    commands.spawn((BodyOf(joined.player), Transform::from_xyz(x, 0.0, z), Score(0)));
}

fn steer(mut runners: Query<(&Input<Stick>, &mut Transform)>, time: Res<Time>) {
    for (stick, mut transform) in &mut runners {
        let way = Vec3::new(stick.0.into(), 0.0, stick.1.into()).normalize_or_zero();
        let step = transform.translation + way * 6.0 * time.delta_secs();
        transform.translation = step.clamp_length_max(30.0);
    }
}

fn tag(mut runners: Query<(&Transform, &mut Score)>) {
    let mut pairs = runners.iter_combinations_mut();
    while let Some([(a, mut a_score), (b, mut b_score)]) = pairs.fetch_next() {
        if a.translation.distance(b.translation) < 1.0 {
            (a_score.0, b_score.0) = (a_score.0 + 1, b_score.0 + 1);
        }
    }
}

fn wander(bot: &mut Bot) {
    if bot.rng().random_bool(0.1) {
        let stick = Stick(bot.rng().random(), bot.rng().random());
        bot.set_input(&stick).expect("the protocol declares it");
    }
}

fn main() -> ExitCode {
    Server::new().game(Game::new("tag", protocol, rules).bot("wander", wander)).run()
}
