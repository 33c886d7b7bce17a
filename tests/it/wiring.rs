use crate::common::*;

fn says(word: &'static str) -> impl Fn(ResMut<Log>) {
    move |mut log| log.0.push(word.into())
}

#[test]
fn every_schedule_runs_in_its_place_and_an_unstaged_system_runs_in_game() {
    let game = game_with(|app| {
        app.add_systems(
            Tick,
            (
                says("resolve").in_set(Stage::Resolve),
                says("physics").in_set(Stage::Physics),
                says("writes").in_set(Stage::Writes),
            ),
        )
        .add_systems(Tick, |mut log: ResMut<Log>| log.0.push("unstaged".into()))
        .add_systems(Last, says("last"))
        .add_systems(Update, says("update"))
        .add_systems(FixedUpdate, says("fixed"))
        .add_systems(First, says("first"));
    });
    let (mut harness, [ada]) = start(&game, [perfect()]);
    harness.log(ada);
    harness.tick();
    assert_eq!(
        harness.log(ada),
        ["first", "writes", "fixed", "update", "unstaged", "physics", "resolve", "last"]
    );
}

#[test]
fn a_third_party_plugin_and_bevys_messages_work() {
    #[derive(Message)]
    struct Ping;
    let game = game_with(|app| {
        app.add_plugins(TransformPlugin)
            .add_message::<Ping>()
            .add_systems(Tick, |mut pings: MessageWriter<Ping>| _ = pings.write(Ping));
    });
    let (mut harness, [ada]) = start(&game, [perfect()]);
    let (parent, _) = harness.spawn(ada, Transform::from_xyz(1.0, 0.0, 0.0));
    let (child, _) = harness.spawn(ada, (Transform::from_xyz(2.0, 0.0, 0.0), ChildOf(parent)));
    harness.tick();
    assert_eq!(harness.world(ada).get::<GlobalTransform>(child).unwrap().translation().x, 3.0);
    assert_eq!(
        harness.world(ada).resource::<Messages<Ping>>().len(),
        2,
        "old messages are dropped"
    );
}

#[test]
fn mistakes_in_the_rules_stop_the_start_and_name_the_type() {
    assert_refused(
        game_with(|app| _ = app.add_systems(Tick, |_: Res<Round>| {})),
        &["game `test`", "Round"],
    );
    assert_refused(
        game_with(|app| _ = app.add_observer(|_: On<Joined>, _: Res<Round>| {})),
        &["Round"],
    );
    assert_refused(
        game_with(|app| _ = app.add_systems(Tick, |_: Query<&Input<u8>>| {})),
        &["protocol.input::<u8>()"],
    );
    assert_refused(
        game_with(|app| _ = app.validate(|_: In<Write<Number>>| Verdict::Accept)),
        &["protocol.writable::<Number>()"],
    );
    assert_refused(game_with(|app| _ = app.add_systems(Tick, |_: Rewind| {})), &["physics_plugin"]);
    assert_refused(game_with(|app| _ = app.add_systems(Main, || {})), &["Main", "`Tick`"]);
    assert_refused(
        game_with(|app| _ = app.add_systems(Tick, (|| {}).after(Stage::Resolve))),
        &["in_set"],
    );
    assert_refused(game_with(|app| _ = app.add_plugins(bevy_time::TimePlugin)), &["TimePlugin"]);
    assert_refused(
        game_with(|app| {
            _ = app.add_systems(Startup, |mut commands: Commands| commands.load_map("moon"))
        }),
        &["moon"],
    );
    assert_refused(
        game().settings(|settings| settings.tick_rate = 0),
        &["`tick_rate` is 0", "1 to 240"],
    );
}

#[test]
fn mistakes_in_the_protocol_stop_the_start_and_name_the_type_or_line() {
    #[derive(Component, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Whole(u8),
    }
    #[derive(Component, Serialize, Deserialize)]
    struct Player;
    let declaring = |declare: fn(&mut Protocol)| Game::new("test", declare, |_| {});
    assert_refused(declaring(|protocol| _ = protocol.component::<Loose>()), &["Loose", "untagged"]);
    assert_refused(
        declaring(|protocol| _ = protocol.component::<Player>()),
        &["two replicated types are called `Player`"],
    );
    assert_refused(
        declaring(|protocol| _ = protocol.input::<Push>().input::<u8>()),
        &["`Push` and `u8`"],
    );
    assert_refused(
        declaring(|protocol| {
            _ = protocol.map("maps/a.toml", "[[solid]]\nat = [0, 0, 0]\nshape.ball = -1")
        }),
        &["maps/a.toml:3", "from 0.001"],
    );
    assert_refused(
        declaring(|protocol| _ = protocol.map("maps/a.toml", "\n[[solid]]\nshape.cone = 1")),
        &["maps/a.toml:3", "`box`"],
    );
}
