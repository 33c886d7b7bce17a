//! A small game that most tests play, and ways to look at it.

use std::process::{Command, Output};

pub use bevy_ecs::system::RunSystemOnce;
pub use heronry::{
    prelude::*,
    testing::{ClientId, Harness},
};
pub use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Dice};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number(pub u32);

/// Writable.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dial(pub f32);

/// Writable.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target(pub NetId);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob(pub String);

#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round(pub u32);

/// Creatable.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(OwnerMoved)]
pub struct Note(pub String);

/// Moves the body this far along x in a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Push(pub f32);

/// What observers saw, in order.
#[derive(Resource, Default)]
pub struct Log(pub Vec<String>);

pub fn protocol(protocol: &mut Protocol) {
    protocol.component::<Number>().component::<Blob>().writable::<Dial>().writable::<Target>();
    protocol.creatable::<Note>().resource::<Round>().input::<Push>();
}

pub fn game() -> Game {
    game_with(|_| {})
}

pub fn game_with(more_rules: impl Fn(&mut App) + Send + Sync + 'static) -> Game {
    game_of(|_| {}, more_rules)
}

pub fn game_of(
    more_protocol: fn(&mut Protocol),
    more_rules: impl Fn(&mut App) + Send + Sync + 'static,
) -> Game {
    let both = move |declared: &mut Protocol| {
        protocol(declared);
        more_protocol(declared);
    };
    Game::new("test", both, move |app| {
        app.init_resource::<Log>()
            .add_observer(|joined: On<Joined>, mut log: ResMut<Log>, mut commands: Commands| {
                log.0.push("joined".into());
                commands.spawn((BodyOf(joined.player), Transform::IDENTITY));
            })
            .add_observer(|_: On<Dropped>, mut log: ResMut<Log>| log.0.push("dropped".into()))
            .add_observer(|_: On<Resumed>, mut log: ResMut<Log>| log.0.push("resumed".into()))
            .add_observer(|left: On<Left>, mut log: ResMut<Log>| {
                log.0.push(format!("{:?}", left.reason))
            })
            .add_systems(Tick, |mut bodies: Query<(&Input<Push>, &mut Transform)>| {
                bodies
                    .iter_mut()
                    .for_each(|(push, mut transform)| transform.translation.x += push.0);
            });
        more_rules(app);
    })
}

#[track_caller]
pub fn assert_refused(game: Game, words: &[&str]) {
    let error = Harness::new(&game, 1).err().expect("it should not start").to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

/// A room of either kind with physics and the map `level`. A `Dial` moves its entity that far along x in a
/// tick.
pub fn level(
    space: Space,
    map: &'static str,
    more_protocol: fn(&mut Protocol),
    more_rules: fn(&mut App),
) -> Game {
    let declare = move |declared: &mut Protocol| {
        declared.map("level.toml", map).component::<Number>();
        more_protocol(declared);
    };
    let rules = move |app: &mut App| {
        if space == Space::TwoD {
            app.add_plugins(Physics2d)
        } else {
            app.add_plugins(Physics3d)
        };
        app.add_systems(Startup, |mut commands: Commands| commands.load_map("level"));
        app.add_systems(Tick, |mut movers: Query<(&Dial, &mut Transform)>| {
            movers.iter_mut().for_each(|(speed, mut transform)| transform.translation.x += speed.0)
        });
        more_rules(app);
    };
    Game::new("level", declare, rules).settings(|settings| settings.space = space)
}

pub const SPACES: [Space; 2] = [Space::TwoD, Space::ThreeD];

pub fn at(x: f32) -> Pose {
    Pose { position: Vec3::X * x, ..Pose::default() }
}

pub fn note(length: usize) -> Note {
    Note("n".repeat(length))
}

/// `HERONRY_SEEDS` asks for more than the `usual` number.
pub fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    (0..std::env::var("HERONRY_SEEDS").map_or(usual, |count| count.parse().unwrap()))
        .inspect(|seed| println!("seed {seed}"))
}

pub fn perfect() -> LinkConditions {
    LinkConditions::default()
}

pub fn cut() -> LinkConditions {
    LinkConditions { loss: 1.0, ..perfect() }
}

pub fn link(latency_ms: u64, loss: f64) -> LinkConditions {
    LinkConditions { latency: ms(latency_ms), jitter: ms(latency_ms / 5), loss, ..perfect() }
}

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A harness with one client seated on each link.
pub fn start<const N: usize>(game: &Game, links: [LinkConditions; N]) -> (Harness, [ClientId; N]) {
    let mut harness = Harness::new(game, 1).unwrap();
    let clients = links.map(|link| harness.connect(link));
    harness.run(seconds(1));
    (harness, clients)
}

pub trait Probe {
    fn rewind<T: 'static>(
        &mut self,
        client: ClientId,
        query: impl Fn(&Rewind, f64) -> T + Send + Sync + 'static,
    ) -> T;
    fn seat(&self, client: ClientId) -> SeatId;
    fn id(&self, client: ClientId) -> PlayerId;
    fn status(&self, client: ClientId) -> Status;
    fn dress(&mut self, client: ClientId, bundle: impl Bundle);
    /// The names of the refusals among its events.
    fn refusals(&mut self, client: ClientId) -> Vec<&'static str>;
    /// Leaves the room, and gives a request to come back as the same player.
    fn leave(&mut self, client: ClientId) -> Join;
    fn spawn(&mut self, client: ClientId, bundle: impl Bundle) -> (Entity, NetId);
    fn body(&mut self, client: ClientId) -> Entity;
    fn position(&mut self, client: ClientId) -> Vec3;
    fn log(&mut self, client: ClientId) -> Vec<String>;
    fn events(&mut self, client: ClientId) -> Vec<ClientEvent>;
    fn sees(&self, client: ClientId, id: NetId) -> bool;
    fn shown<T: Component + serde::de::DeserializeOwned>(
        &self,
        client: ClientId,
        id: NetId,
    ) -> Option<T>;
    fn try_join(&mut self, change: impl FnOnce(Join) -> Join) -> Result<ClientId, Refusal>;
}

impl Probe for Harness {
    /// The query also gets the room's tick.
    fn rewind<T: 'static>(
        &mut self,
        client: ClientId,
        query: impl Fn(&Rewind, f64) -> T + Send + Sync + 'static,
    ) -> T {
        self.world(client)
            .run_system_once(move |rewind: Rewind, info: Res<RoomInfo>| {
                Some(query(&rewind, info.tick() as f64))
            })
            .map(|result: Option<T>| result.unwrap())
            .unwrap()
    }

    fn id(&self, client: ClientId) -> PlayerId {
        self.client(client).player_id().unwrap().clone()
    }

    fn status(&self, client: ClientId) -> Status {
        self.client(client).status().clone()
    }

    fn seat(&self, client: ClientId) -> SeatId {
        self.client(client).seat().unwrap()
    }

    fn dress(&mut self, client: ClientId, bundle: impl Bundle) {
        let player = self.player(client);
        self.world(client).entity_mut(player).insert(bundle);
    }

    fn refusals(&mut self, client: ClientId) -> Vec<&'static str> {
        self.events(client).iter().filter_map(ClientEvent::refusal).map(Refusal::name).collect()
    }

    fn leave(&mut self, client: ClientId) -> Join {
        self.client_mut(client).leave();
        self.run(ms(300));
        self.join().identity(self.client(client).identity().unwrap())
    }

    fn spawn(&mut self, client: ClientId, bundle: impl Bundle) -> (Entity, NetId) {
        let entity = self.world(client).spawn((Replicated, bundle));
        (entity.id(), *entity.get().unwrap())
    }

    fn body(&mut self, client: ClientId) -> Entity {
        let player = self.player(client);
        self.world(client).get::<Body>(player).unwrap().entity()
    }

    fn position(&mut self, client: ClientId) -> Vec3 {
        let body = self.body(client);
        self.world(client).get::<Transform>(body).unwrap().translation
    }

    fn log(&mut self, client: ClientId) -> Vec<String> {
        std::mem::take(&mut self.world(client).resource_mut::<Log>().0)
    }

    fn events(&mut self, client: ClientId) -> Vec<ClientEvent> {
        std::iter::from_fn(|| self.client_mut(client).poll_event())
            .filter(|event| *event != ClientEvent::Joined)
            .collect()
    }

    fn sees(&self, client: ClientId, id: NetId) -> bool {
        self.client(client).entity(id).is_some()
    }

    fn shown<T: Component + serde::de::DeserializeOwned>(
        &self,
        client: ClientId,
        id: NetId,
    ) -> Option<T> {
        self.client(client).entity(id)?.get()
    }

    fn try_join(&mut self, change: impl FnOnce(Join) -> Join) -> Result<ClientId, Refusal> {
        let client = self.add(change(self.join()), perfect());
        self.settle(client).map(|()| client)
    }
}

/// The real binary, with none of the caller's settings.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heronry"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("HERONRY_")) {
        command.env_remove(name);
    }
    command
}

#[track_caller]
pub fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn persistent(game: Game) -> Game {
    game.settings(|settings| (settings.persistent, settings.client_rooms) = (true, Some(true)))
}

/// The values of a component, in order.
pub fn all<T: Component + Clone, K: Ord>(world: &mut World, key: impl Fn(T) -> K) -> Vec<K> {
    let mut keys: Vec<_> = world.query::<&T>().iter(world).cloned().map(key).collect();
    keys.sort();
    keys
}

pub fn numbers(world: &mut World) -> Vec<u32> {
    all(world, |Number(number)| number)
}

pub fn entity(world: &World, id: NetId) -> EntityRef<'_> {
    world.entity(world.resource::<NetIds>().entity(id).unwrap())
}

pub fn fault_kinds(harness: &Harness) -> Vec<&'static str> {
    harness.faults().iter().map(|fault| fault.kind).collect()
}

/// A harness with one client in the room `home`.
pub fn at_home(game: &Game) -> (Harness, ClientId) {
    let mut harness = Harness::new(game, 1).unwrap();
    let client = harness.try_join(|join| join.room("home")).unwrap();
    (harness, client)
}

/// The client leaves, and every room falls asleep. Gives a request to come back.
pub fn fall_asleep(harness: &mut Harness, client: ClientId) -> Join {
    let back = harness.leave(client).room(harness.client(client).room().unwrap());
    harness.run_until(|harness| harness.rooms().is_empty());
    harness.run(seconds(1));
    back
}

/// Runs until each has resumed, or has given up.
pub fn come_back(harness: &mut Harness, clients: &[ClientId]) {
    harness.run(seconds(3));
    let is_settled = |client: &Client| {
        matches!(client.status(), Status::Ended(_))
            || (*client.status() == Status::Playing && client.is_view_complete())
    };
    harness.run_until(|harness| clients.iter().all(|client| is_settled(harness.client(*client))));
}

/// Runs statements on a store's file.
pub fn run_sql(file: &std::path::Path, statements: &'static str) -> sqlx::SqliteConnection {
    use sqlx::{ConnectOptions, sqlite::SqliteConnectOptions};
    futures_executor::block_on(async {
        let mut connection = SqliteConnectOptions::new().filename(file).connect().await.unwrap();
        sqlx::raw_sql(statements).execute(&mut connection).await.unwrap();
        connection
    })
}

pub fn count_rows(harness: &mut Harness, query: &'static str) -> i64 {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("store");
    harness.back_up(&file);
    futures_executor::block_on(sqlx::query_scalar(query).fetch_one(&mut run_sql(&file, "SELECT 1")))
        .unwrap()
}

/// Kills the server, runs statements on its store, and starts another.
pub fn tamper(harness: &mut Harness, statements: &'static str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("store");
    harness.back_up(&file);
    futures_executor::block_on(sqlx::Connection::close(run_sql(&file, statements))).unwrap();
    harness.start_from(&file);
}

pub fn recording(game: Game) -> Game {
    game.settings(|settings| settings.replay = true)
}

pub fn with_replays<T: 'static>(
    harness: &mut Harness,
    client: ClientId,
    act: impl Fn(&mut Replays) -> T + Send + Sync + 'static,
) -> T {
    harness
        .world(client)
        .run_system_once(move |mut replays: Replays| Some(act(&mut replays)))
        .map(|done: Option<T>| done.unwrap())
        .unwrap()
}

/// A stored replay, opened by a new client.
pub fn watch(harness: &mut Harness, id: ReplayId) -> Result<Playback, Refusal> {
    Playback::open(&harness.join(), harness.replay(id)?)
}

/// Makes a request in the client's room, with its player at hand.
pub fn request(
    harness: &mut Harness,
    client: ClientId,
    ask: impl Fn(&mut Services, Entity) -> Result<RequestId, Refusal> + Send + Sync + 'static,
) -> Result<RequestId, Refusal> {
    let player = harness.player(client);
    harness
        .world(client)
        .run_system_once(move |mut services: Services| Some(ask(&mut services, player)))
        .map(|asked: Option<_>| asked.unwrap())
        .unwrap()
}

/// The same, and runs until it is answered.
#[track_caller]
pub fn served<T: Clone + Send + Sync + 'static>(
    harness: &mut Harness,
    client: ClientId,
    ask: impl Fn(&mut Services, Entity) -> Result<RequestId, Refusal> + Send + Sync + 'static,
) -> Result<T, Refusal> {
    let (id, answer) =
        (request(harness, client, ask)?, std::sync::Arc::new(std::sync::OnceLock::new()));
    let slot = answer.clone();
    harness.world(client).add_observer(move |served: On<Served<T>>| {
        assert!(
            served.request != id || slot.set(served.result.clone()).is_ok(),
            "it is answered twice"
        );
    });
    harness.run_until(|_| answer.get().is_some());
    answer.get().cloned().unwrap()
}

/// One of the player's values, as a number.
pub fn datum(harness: &mut Harness, client: ClientId, key: &'static str) -> Option<u32> {
    served::<Datum>(harness, client, move |services, player| services.get(player, key))
        .unwrap()
        .value()
        .unwrap()
}
