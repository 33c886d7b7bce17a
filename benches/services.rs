//! Matchmaking and leaderboards at two sizes: `cargo bench --bench services -- [queue|boards]`. It prints the tables
//! of docs/performance.md.

#[path = "support/median.rs"]
mod median;

use std::{env, hint::black_box, time::Instant};

use heronry::{
    Config,
    prelude::*,
    testing::{
        Harness,
        matchmaking::{Ticket, pass},
    },
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Dice};

fn median_of<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let started = Instant::now();
        black_box(work());
        started.elapsed()
    };
    median::median((0..runs).map(time).collect())
}

fn queue() {
    println!(
        "| Queue | 1,000 tickets, ms | 10,000 tickets, ms | Growth | Matched of 10,000 |\n|---|--:|--:|--:|--:|"
    );
    let teams = Queue { teams: 2, ..Queue::of(10, 10) };
    for (name, queue, sizes) in [
        ("1 against 1", Queue::default(), 1..=1),
        ("5 against 5, parties of 1 to 5", teams.clone(), 1..=5),
        ("100 players, no teams", Queue::of(100, 100), 1..=1),
        ("5 against 5, parties of 3 that never fit", teams, 3..=3),
    ] {
        let [(small, _), (large, matched)] = [1_000, 10_000].map(|count| {
            let mut dice = Dice::seed_from_u64(count);
            let ticket = |_| Ticket {
                waited: Duration::from_millis(dice.random_range(0..20_000)),
                rating: (0..3).map(|_| dice.random_range(200.0..800.0)).sum(),
                size: dice.random_range(sizes.clone()),
                barred: Vec::new(),
            };
            let tickets: Vec<_> = (0..count).map(ticket).collect();
            let matched: usize =
                pass(&queue, &tickets, &[]).iter().map(|found| found.tickets.len()).sum();
            (median_of(41, || pass(&queue, &tickets, &[])) * 1e3, matched)
        });
        println!("| {name} | {small:.2} | {large:.2} | {:.1}× | {matched} |", large / small);
    }
}

/// Scores are from 0 to 999, so most are ties.
fn boards() {
    println!(
        "| Scores | Top 10, µs | Around a player, µs | Around the last, µs | A new best, µs |\n|---|--:|--:|--:|--:|"
    );
    let game = Game::new("bench", |_| {}, |_| {}).board("kills", Board::default());
    let (mut harness, mut dice, mut filled) =
        (Harness::new(&game, 1).unwrap(), Dice::seed_from_u64(1), 0);
    let player = |number: u32| {
        PlayerId::new(format!(
            "guest:{:032x}",
            u128::from(number).wrapping_mul(u128::MAX / 7 * 4 + 11)
        ))
    };
    for count in [100_000, 1_000_000] {
        let mut submit = 0.0;
        for first in (filled..count).step_by(10_000) {
            let scores: Vec<_> = (first..first + 10_000)
                .map(|number| (player(number), dice.random_range(0..1_000)))
                .collect();
            submit = median_of(1, || harness.fill_board("kills", None, scores.clone())) / 10_000.0;
        }
        filled = count;
        let last = PlayerId::new(format!("guest:last-{count}"));
        harness.fill_board("kills", None, [(last.clone(), -1)]);

        let (data, any_port) = (tempfile::tempdir().unwrap(), "127.0.0.1:0".parse().unwrap());
        harness.back_up(data.path().join("store.sqlite"));
        let config =
            Config { http: any_port, udp: any_port, data: data.path().into(), ..Config::default() };
        let server = Server::new().game(game.clone()).start(config).unwrap();
        let read = |around: Option<PlayerId>| {
            let board = read_leaderboard(
                &server.url(),
                "kills",
                BoardQuery { around, ..BoardQuery::default() },
            )
            .unwrap();
            assert!(board.entries.len() == 10 && board.total > count.into());
        };
        let top = median_of(2_000, || read(None));
        let around = median_of(2_000, || read(Some(player(dice.random_range(0..count)))));
        let bottom = median_of(2_000, || read(Some(last.clone())));
        println!(
            "| {count} | {:.0} | {:.0} | {:.0} | {:.0} |",
            top * 1e6,
            around * 1e6,
            bottom * 1e6,
            submit * 1e6
        );
    }
}

fn main() {
    let wanted = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, run) in [("queue", queue as fn()), ("boards", boards)] {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            run();
            println!();
        }
    }
}
