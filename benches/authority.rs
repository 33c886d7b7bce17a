//! Writes, calls, messages and idle rooms: `cargo bench --bench authority -- [sizes|idle|live]`.
//! It prints the tables of docs/performance.md, and serves as its own game's binary.

#[path = "support/live.rs"]
mod live;
#[path = "support/peer.rs"]
mod peer;

use std::env;

use heronry::{prelude::*, testing::Harness};
use peer::{figure, peer};

const PLAYERS: usize = 8;
const ROOMS: u64 = 125;
const ACTS_PER_SECOND: u32 = 10;
const TEXT_BYTES: usize = 32;

#[derive(Component, Serialize, Deserialize)]
struct Text(String);

#[derive(Serialize, Deserialize)]
struct Echo(String);

impl Call for Echo {
    type Reply = String;
}

type Act = fn(&mut Client, NetId, String) -> Result<(), Refusal>;

/// By the name of the room's counter.
const ACTS: [(&str, Act); 3] = [
    ("writes", |client, id, text| client.write(id, &Text(text))),
    ("calls", |client, _, text| client.call(&Echo(text)).map(drop)),
    ("messages", |client, _, text| client.send(Address::All, &Text(text))),
];

fn text(number: u64, bytes: usize) -> String {
    format!("{number:0bytes$}")
}

fn game() -> Game {
    let protocol = |protocol: &mut Protocol| {
        _ = protocol.writable::<Text>().call_to_room::<Echo>().message_between_clients::<Text>()
    };
    let game = Game::new("talk", protocol, |app| {
        app.answer(|In(call): In<Called<Echo>>| Ok(call.value.0)).add_observer(
            |joined: On<Joined>, mut commands: Commands| {
                commands.entity(joined.player).insert(Text(String::new()));
            },
        );
    });
    ACTS.into_iter().fold(
        game.settings(|settings| settings.mode = Mode::Event),
        |game, (name, act)| {
            let mut steps = 0;
            game.bot(name, move |bot: &mut Bot| {
                steps += 1;
                if let Some(own) = bot
                    .player()
                    .map(|player| player.id())
                    .filter(|_| steps % (bot.tick_rate() / ACTS_PER_SECOND) == 0)
                {
                    act(bot, own, text(steps.into(), TEXT_BYTES)).expect("it is under every limit");
                    bot.count("acts", 1);
                }
            })
        },
    )
}

/// The room's median time for a tick, in microseconds, in which each player acts `count` times. Each
/// also owns `idle` entities that it has written and leaves alone.
fn tick_us((name, act): (&str, Act), count: usize, bytes: usize, idle: usize) -> f64 {
    const TICKS: u64 = 200;
    let game = game().settings(|settings| {
        (settings.writes_per_second, settings.messages_per_second) = (Some(10_000), 10_000);
    });
    let mut harness = Harness::new(&game, 1).expect("the game is sound");
    let players = [(); PLAYERS].map(|()| {
        let client = harness.connect(LinkConditions::default());
        let owner = Owner(harness.player(client));
        let mut spawn = |_| {
            *harness
                .world(client)
                .spawn((Replicated, owner, Text(String::new())))
                .get::<NetId>()
                .expect("it is replicated")
        };
        (client, (0..count + idle).map(&mut spawn).collect::<Vec<_>>())
    });
    let play = |harness: &mut Harness, act: Act, count: usize, number| {
        for (client, ids) in &players {
            ids.iter().take(count).for_each(|id| {
                act(harness.client_mut(*client), *id, text(number, bytes))
                    .expect("it is under every limit")
            });
            while harness.client_mut(*client).poll_event().is_some() {}
        }
        harness.tick();
        harness.tick_time()
    };
    harness.run(Duration::from_secs(2));
    play(&mut harness, ACTS[0].1, usize::MAX, 0);
    harness.run(Duration::from_secs(2));
    let before = harness.count(name);
    let mut times: Vec<_> =
        (1..=TICKS).map(|number| play(&mut harness, act, count, number)).collect();
    assert_eq!(
        harness.count(name) - before,
        TICKS * (PLAYERS * count) as u64,
        "every one is handled in its tick"
    );
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn sizes() {
    println!(
        "\n| Tick, µs | 1× | 10× as many | 10× as large | 10× the idle state |\n|---|--:|--:|--:|--:|"
    );
    for act in ACTS {
        let [base, many, large, idle] = [
            (4, TEXT_BYTES, 100),
            (40, TEXT_BYTES, 100),
            (4, 10 * TEXT_BYTES, 100),
            (4, TEXT_BYTES, 1_000),
        ]
        .map(|(count, bytes, idle)| tick_us(act, count, bytes, idle));
        println!("| {} | {base:.0} | {many:.0} | {large:.0} | {idle:.0} |", act.0);
    }
}

fn idle() {
    let (program, game, script) =
        (env!("CARGO_BIN_EXE_heronry").into(), "tabletop".into(), "idle".into());
    let idle = live::measure(live::Workload {
        transport: "udp".into(),
        dashboard_turns: 0,
        program,
        game,
        script,
        players: 1,
        rooms: 1_000,
        warm_up: 5,
        seconds: 20,
    });
    println!(
        "\n1,000 idle rooms: {:.2}% of a core, {} ticks a second, {:.0} MiB, {} resumes",
        idle.cpu_percent, idle.ticks_per_s, idle.rss_mib, idle.bots["resumes"]
    );
}

fn beside_colyseus() {
    println!(
        "\n| Server CPU, µs each | Heronry, encrypted | Colyseus, plain | Colyseus, TLS |\n|---|--:|--:|--:|"
    );
    for (name, _) in ACTS {
        let (program, players) = (env::current_exe().expect("it has a path"), PLAYERS as u64);
        let ours = live::measure(live::Workload {
            transport: "udp".into(),
            dashboard_turns: 0,
            program,
            game: "talk".into(),
            script: name.into(),
            players,
            rooms: ROOMS,
            warm_up: 3,
            seconds: 10,
        });
        let per_second = figure(&ours.bots["game"], "acts") / 14.0;
        let ours = ours.cpu_percent * 1e4 / per_second;
        let [plain, tls] = ["0", "1"].map(|tls| {
            figure(
                &peer(&format!("colyseus-talk {name} {PLAYERS} {ROOMS} 10"), &[("TLS", tls)]),
                "cpu_us_each",
            )
        });
        println!(
            "| {name} | {ours:.1} | {plain:.1} ({:.1}×) | {tls:.1} ({:.1}×) |",
            plain / ours,
            tls / ours
        );
    }
}

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        Some("serve" | "bots") => return Server::new().game(game()).run(),
        Some("sizes") => sizes(),
        Some("idle") => idle(),
        Some("live") => beside_colyseus(),
        _ => [sizes, idle, beside_colyseus].iter().for_each(|table| table()),
    }
    ExitCode::SUCCESS
}
