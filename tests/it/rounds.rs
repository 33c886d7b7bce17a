use heronry::kit::rounds::{self, Phase, Round, RoundCommands, Rounds, Score};
use serde_json::json;

use crate::common::*;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Flags(i64);

impl Score for Flags {
    fn score(&self) -> i64 {
        self.0
    }
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Strokes(i64);

impl Score for Strokes {
    const LOWER_WINS: bool = true;

    fn score(&self) -> i64 {
        self.0
    }
}

fn timed<S: Score>() -> Game {
    Game::new("flags", rounds::protocol, |app| _ = app.add_plugins(Rounds::<S>::with_board("best")))
        .board("best", Board { lower_wins: S::LOWER_WINS, ..Board::default() })
        .settings(|settings| (settings.round, settings.round_break) = (seconds(10), seconds(2)))
}

fn round(harness: &Harness, client: ClientId) -> Round {
    harness.client(client).resource().unwrap_or_default()
}

/// Runs to the end of the round, and gives each line's place, name and score, and whether its player is there.
fn results(harness: &mut Harness, client: ClientId) -> Vec<String> {
    harness.run_until(|harness| !round(harness, client).results.is_empty());
    round(harness, client)
        .results
        .iter()
        .map(|line| {
            format!(
                "{} {} {}{}",
                line.place,
                line.name,
                line.score,
                if line.seat.is_some() { "" } else { " left" }
            )
        })
        .collect()
}

fn history(harness: &mut Harness, client: ClientId) -> Vec<RoundRecord> {
    served(harness, client, |services, player| services.history(player)).unwrap()
}

#[test]
fn rounds_rank_everyone_who_played_and_begin_afresh_after_the_break_in_either_mode() {
    for mode in [Mode::Fixed, Mode::Event] {
        let (mut harness, clients @ [ada, _, cy, dee]) =
            start(&timed::<Flags>().settings(|settings| settings.mode = mode), [perfect(); 4]);
        let began = harness.now();
        clients
            .into_iter()
            .zip([2, 5, 2, 1])
            .for_each(|(client, flags)| harness.dress(client, Flags(flags)));
        harness.leave(cy);
        let back = harness.leave(dee).name("Dee");
        harness.try_join(|_| back).unwrap();
        assert_eq!(
            results(&mut harness, ada),
            ["1 Player 2 5", "2 Player 1 2", "2 Player 3 2 left", "4 Dee 1"]
        );
        assert!((ms(8_000)..ms(9_100)).contains(&(harness.now() - began)));
        let record = &history(&mut harness, ada)[0];
        assert_eq!(
            (record.round, record.players, record.result.place, &record.result.totals),
            (1, 4, 2, &json!(2))
        );
        assert_eq!(
            harness.export_player(&harness.id(cy)).unwrap()["history"][0]["rounds"][0]["has_left"],
            true
        );
        assert_eq!(harness.leaderboard("best", BoardQuery::default()).unwrap().total, 3);

        harness.run(seconds(2));
        assert_eq!((round(&harness, ada).number, round(&harness, ada).phase), (2, Phase::Playing));
        assert_eq!(results(&mut harness, ada), ["1 Player 1 0", "1 Player 2 0", "1 Dee 0"]);
    }
}

#[test]
fn teams_share_a_place_and_where_less_is_better_a_leaver_is_last() {
    let (mut harness, clients @ [ada, ..]) = start(&timed::<Flags>(), [perfect(); 4]);
    clients
        .into_iter()
        .zip([(0, 5), (0, 0), (1, 3), (1, 4)])
        .for_each(|(client, (team, flags))| harness.dress(client, (Team(team), Flags(flags))));
    assert_eq!(
        results(&mut harness, ada),
        ["1 Player 4 4", "1 Player 3 3", "2 Player 1 5", "2 Player 2 0"]
    );

    let (mut harness, clients @ [ada, _, cy]) = start(&timed::<Strokes>(), [perfect(); 3]);
    clients
        .into_iter()
        .zip([9, 4, 1])
        .for_each(|(client, strokes)| harness.dress(client, Strokes(strokes)));
    harness.leave(cy);
    assert_eq!(results(&mut harness, ada), ["1 Player 2 4", "2 Player 1 9", "3 Player 3 1 left"]);
}

#[test]
fn a_restart_records_nothing_and_the_history_keeps_the_last_hundred() {
    let (mut harness, [ada]) = start(
        &timed::<Flags>().settings(|settings| settings.round_break = Duration::ZERO),
        [perfect()],
    );
    harness.dress(ada, Flags(9));
    harness.run(seconds(8));
    harness.world(ada).commands().restart_round();
    harness.run(seconds(8));
    assert_eq!((round(&harness, ada).number, history(&mut harness, ada).len()), (1, 0));
    for _ in 0..103 {
        harness.world(ada).commands().end_round();
        harness.run(ms(200));
    }
    let rounds = history(&mut harness, ada);
    assert_eq!(
        rounds.iter().map(|record| (record.round, record.result.score)).collect::<Vec<_>>(),
        (4..=103).rev().map(|round| (round, 0)).collect::<Vec<_>>()
    );
}

#[test]
fn a_round_is_recorded_and_rated_once_whichever_statement_fails_or_the_server_dies_at() {
    let game = timed::<Flags>()
        .queue("duel", Queue::default())
        .settings(|settings| (settings.match_rounds, settings.round_break) = (2, seconds(60)));
    for (step, then_crash) in (0..80)
        .step_by(2)
        .flat_map(|step| [(step, false), (step + 1, true)])
        .chain((60..80).map(|step| (step, step % 2 == 0)))
    {
        let mut harness = Harness::new(&game, 1).unwrap();
        let [ada, bob] = [(); 2].map(|()| harness.add(harness.join().queue("duel"), perfect()));
        harness.run(seconds(1));
        harness.dress(ada, Flags(3));
        harness.run(ms(9_000));
        harness.fail_store(step, if then_crash { u64::MAX } else { 1 });
        harness.run(seconds(1));
        then_crash.then(|| harness.crash());
        harness.fail_store(0, 0);
        harness.run(seconds(8));
        come_back(&mut harness, &[ada, bob]);
        let rating: Rating =
            served(&mut harness, ada, |services, player| services.rating("duel", player)).unwrap();
        assert_eq!(
            ([ada, bob].map(|client| history(&mut harness, client).len()), rating.rating.round()),
            ([1, 1], 1_662.0),
            "step {step}, crash: {then_crash}"
        );
    }
}

#[test]
fn a_match_that_everyone_leaves_is_recorded_and_closed() {
    let mut harness = Harness::new(&timed::<Flags>().queue("duel", Queue::default()), 1).unwrap();
    let [ada, bob] = [(); 2].map(|()| harness.add(harness.join().queue("duel"), perfect()));
    harness.run(seconds(2));
    harness.dress(bob, Flags(1));
    [ada, bob].into_iter().for_each(|client| drop(harness.leave(client)));
    harness.run(seconds(3));
    assert!(
        harness.export_player(&harness.id(ada)).unwrap()["ratings"][0]["rating"].as_f64()
            < Some(1_400.0)
    );
    assert_eq!(count_rows(&mut harness, "SELECT COUNT(*) FROM rooms"), 0);
    assert_refused(
        timed::<Flags>().board("best", Board { buckets: true, ..Board::default() }),
        &["`best`", "buckets"],
    );
}

#[test]
fn leaving_a_rated_match_in_the_break_loses_the_next_round() {
    let mut harness = Harness::new(
        &timed::<Flags>()
            .queue("duel", Queue::default())
            .settings(|settings| settings.match_rounds = 3),
        1,
    )
    .unwrap();
    let [ada, bob] = [(); 2].map(|()| harness.add(harness.join().queue("duel"), perfect()));
    harness.run(seconds(2));
    results(&mut harness, ada);
    harness.leave(bob);
    harness.run(seconds(3));
    assert_eq!(
        results(&mut harness, ada)
            .iter()
            .map(|line| (&line[..1], line.ends_with("left")))
            .collect::<Vec<_>>(),
        [("1", false), ("2", true)]
    );
    harness.run(seconds(3));
    assert_eq!(results(&mut harness, ada).len(), 1);
}

#[test]
fn a_backends_match_waits_for_its_latecomer_and_is_not_made_twice() {
    let mut harness = Harness::new(&timed::<Flags>(), 1).unwrap();
    let order =
        json!({ "name": "final", "players": [{ "player": "shop:ada" }, { "player": "shop:bob" }] });
    assert_eq!(harness.try_join(|join| join.room("@final")), Err(Refusal::NoSuchRoom));
    harness.book(order.clone()).unwrap();
    let [ada, bob] = ["shop:ada", "shop:bob"]
        .map(|player| harness.join().room("@final").account(harness.sign_in(player, json!({}))));
    let early = harness.try_join(|_| ada).unwrap();
    harness.client_mut(early).leave();
    harness.run(seconds(6));
    let bob = harness.try_join(|_| bob).unwrap();
    harness.run(seconds(25));
    assert_eq!(round(&harness, bob).phase, Phase::Waiting);
    harness.run(seconds(20));
    assert_eq!(
        (harness.status(bob), harness.book(order)),
        (Status::Ended(Refusal::MatchOver(None)), Err(Refusal::RoomExists))
    );
    assert_eq!(
        harness.book(json!({ "players": [{ "player": "ada" }] })).unwrap_err().name(),
        "bad_request"
    );
}

#[test]
fn more_than_one_report_can_name_are_all_rated_and_one_who_links_is_recorded_once() {
    let mut harness = Harness::new(
        &timed::<Flags>()
            .queue("royale", Queue::of(70, 70))
            .settings(|settings| settings.seats = 70),
        1,
    )
    .unwrap();
    let clients = [(); 70].map(|()| harness.add(harness.join().queue("royale"), perfect()));
    harness.run(seconds(2));
    results(&mut harness, clients[0]);
    assert_eq!(count_rows(&mut harness, "SELECT COUNT(*) FROM ratings"), 70);

    let (mut harness, [_, guest]) = start(&timed::<Flags>(), [perfect(); 2]);
    let (token, identity) = (
        harness.sign_in("shop:bob", json!({})),
        harness.client(guest).identity().unwrap().to_owned(),
    );
    let bob = harness.try_join(|join| join.account(token).link(identity)).unwrap();
    results(&mut harness, bob);
    assert_eq!(history(&mut harness, bob).len(), 1);
}
