use crate::common::*;

fn ranked() -> Game {
    let timed = |period| Board { period: Some(period), ..Board::default() };
    game_with(|app| _ = app.add_plugins(heronry::kit::npc::Npcs))
        .bot("idle", |_: &mut Bot| {})
        .queue("duel", Queue::default())
        .queue("brawl", Queue::default())
        .board("kills", Board::default())
        .board("laps", Board { lower_wins: true, buckets: true, period: None })
        .board("day", timed(Period::Daily))
        .board("week", timed(Period::Weekly))
        .board("month", timed(Period::Monthly))
}

fn submit(
    harness: &mut Harness,
    client: ClientId,
    (board, bucket): (&'static str, Option<&'static str>),
    score: i64,
) -> Result<(bool, i64, u64), Refusal> {
    served(harness, client, move |services, player| services.submit(board, bucket, player, score))
        .map(|Scored { is_best, best, rank }| (is_best, best, rank))
}

fn lines(harness: &mut Harness, board: &str, query: BoardQuery) -> Vec<(u64, String, i64)> {
    harness
        .leaderboard(board, query)
        .unwrap()
        .entries
        .into_iter()
        .map(|entry| (entry.rank, entry.name, entry.score))
        .collect()
}

#[test]
fn the_best_score_stands_and_the_earlier_wins_a_tie() {
    let (mut harness, [ada, bob, cy]) = start(&ranked(), [perfect(); 3]);
    let kills = ("kills", None);
    assert_eq!(submit(&mut harness, bob, kills, 5), Ok((true, 5, 1)));
    assert_eq!(submit(&mut harness, ada, kills, 5), Ok((true, 5, 2)));
    assert_eq!(submit(&mut harness, bob, kills, 5), Ok((false, 5, 1)));
    assert_eq!(submit(&mut harness, bob, kills, i64::MIN), Ok((false, 5, 1)));
    assert_eq!(submit(&mut harness, cy, kills, i64::MAX), Ok((true, i64::MAX, 1)));
    assert_eq!(
        lines(&mut harness, "kills", BoardQuery::default()),
        [(1, "Player 3".into(), i64::MAX), (2, "Player 2".into(), 5), (3, "Player 1".into(), 5)]
    );
    let around =
        BoardQuery { around: Some(harness.id(ada)), limit: Some(2), ..BoardQuery::default() };
    let board: Leaderboard =
        served(&mut harness, cy, move |services, _| services.leaderboard("kills", around.clone()))
            .unwrap();
    assert_eq!(
        (board.rank, board.total, board.entries[0].player.clone()),
        (Some(3), 3, Some(harness.id(bob)))
    );

    let [hill, coast] = ["hill", "coast"].map(|track| ("laps", Some(track)));
    assert_eq!(
        [(ada, hill, 90), (bob, hill, 80), (ada, hill, 95), (ada, coast, 99)]
            .map(|(client, list, time)| submit(&mut harness, client, list, time).unwrap()),
        [(true, 90, 1), (true, 80, 1), (false, 90, 2), (true, 99, 1)]
    );
}

#[test]
fn a_score_needs_its_board_the_right_buckets_and_a_person_in_the_room() {
    let (mut harness, [ada, bob]) = start(&ranked(), [perfect(); 2]);
    assert_eq!(submit(&mut harness, ada, ("laps", None), 1), Err(Refusal::BucketNeeded));
    assert_eq!(submit(&mut harness, ada, ("kills", Some("hill")), 1), Err(Refusal::NoBuckets));
    assert_eq!(submit(&mut harness, ada, ("deaths", None), 1), Err(Refusal::NoSuchBoard));
    assert_eq!(harness.leaderboard("laps", BoardQuery::default()), Err(Refusal::BucketNeeded));
    heronry::kit::npc::NpcCommands::spawn_npc(&mut harness.world(ada).commands(), "idle", "Rob");
    harness.leave(bob);
    for id in [harness.id(bob), PlayerId::new("npc:1")] {
        assert_eq!(
            request(&mut harness, ada, move |services, _| services.submit("kills", None, &id, 1)),
            Err(Refusal::NotInRoom)
        );
    }
}

#[test]
fn periods_turn_by_the_servers_clock_and_old_ones_can_be_read() {
    // It starts on Sunday 17 March 2030, at 17:46 UTC.
    let (mut harness, [ada]) = start(&ranked(), [perfect()]);
    let boards = ["day", "week", "month"];
    boards.into_iter().for_each(|board| _ = submit(&mut harness, ada, (board, None), 4).unwrap());
    let read = |harness: &mut Harness| {
        boards
            .map(|board| harness.leaderboard(board, BoardQuery::default()).unwrap())
            .map(|board| format!("{} has {}", board.period.unwrap(), board.total))
    };
    harness.skip(seconds(6 * 3_600));
    assert_eq!(read(&mut harness), ["2030-03-17 has 1", "2030-W11 has 1", "2030-03 has 1"]);
    harness.skip(seconds(3_600));
    assert_eq!(read(&mut harness), ["2030-03-18 has 0", "2030-W12 has 0", "2030-03 has 1"]);
    harness.skip(seconds(14 * 86_400));
    assert_eq!(read(&mut harness)[2], "2030-04 has 0");
    let of = |period: &str| BoardQuery { period: Some(period.into()), ..BoardQuery::default() };
    assert_eq!(lines(&mut harness, "week", of("2030-W11")), [(1, "Player 1".into(), 4)]);
    assert_eq!(harness.leaderboard("week", of("2030-03")).unwrap_err().name(), "bad_request");
}

fn rate(
    harness: &mut Harness,
    client: ClientId,
    id: &'static str,
    places: Vec<(PlayerId, u32)>,
) -> Result<Rated, Refusal> {
    served(harness, client, move |services, _| {
        services.rate("duel", id, places.iter().map(|(player, place)| (player, *place)))
    })
}

fn rating(harness: &mut Harness, client: ClientId, queue: &'static str) -> Rating {
    served(harness, client, move |services, player| services.rating(queue, player)).unwrap()
}

#[test]
fn glickmans_worked_example_comes_out_in_any_order() {
    let [first, second] = [[0, 1, 2, 3], [3, 1, 0, 2]].map(|order| {
        let (mut harness, clients) = start(&ranked(), [perfect(); 4]);
        for (client, (rating, deviation)) in clients.into_iter().zip([
            (1_500.0, 200.0),
            (1_400.0, 30.0),
            (1_550.0, 100.0),
            (1_700.0, 300.0),
        ]) {
            request(&mut harness, client, move |services, player| {
                services.set_rating("duel", player, rating, Some(deviation))
            })
            .unwrap();
        }
        let places = order.map(|index| (harness.id(clients[index]), [2, 3, 1, 1][index]));
        rate(&mut harness, clients[0], "final", places.into()).unwrap();
        clients.map(|client| rating(&mut harness, client, "duel"))
    });
    let Rating { rating, deviation, volatility } = first[0];
    println!("{rating} {deviation} {volatility}");
    // The paper rounds at each step. Unrounded, its 1464.06 is 1464.0507.
    assert!(
        (rating - 1_464.06).abs() < 0.01
            && (deviation - 151.52).abs() < 0.005
            && (volatility - 0.059_99).abs() < 1e-5
    );
    assert_eq!(first, second);
}

#[test]
fn leavers_are_rated_npcs_are_not_and_a_repeat_counts_once() {
    let (mut harness, [ada, bob, cy]) = start(&ranked(), [perfect(); 3]);
    let [a, b, c] = [ada, bob, cy].map(|client| harness.id(client));
    let npc = PlayerId::new("npc:1");
    harness.leave(bob);
    harness.restart();
    come_back(&mut harness, &[ada, cy]);
    let report = vec![(npc.clone(), 1), (a.clone(), 2), (b.clone(), 3)];
    let Rated { ratings, is_repeat } = rate(&mut harness, ada, "one", report.clone()).unwrap();
    assert_eq!(
        (
            ratings.iter().map(|(id, rating)| (id, rating.rating.round())).collect::<Vec<_>>(),
            is_repeat
        ),
        (vec![(&a, 1_662.0), (&b, 1_338.0)], false)
    );
    assert_eq!(
        rate(&mut harness, ada, "one", report),
        Ok(Rated { ratings: ratings.clone(), is_repeat: true })
    );
    assert_eq!(rating(&mut harness, ada, "brawl"), Rating::default());
    assert_eq!(
        rate(&mut harness, ada, "two", vec![(npc, 2), (c.clone(), 1)]).unwrap().ratings,
        [(c.clone(), Rating::default())]
    );

    let set: Rating = served(&mut harness, ada, |services, player| {
        services.set_rating("duel", player, 1_500.0, None)
    })
    .unwrap();
    assert_eq!(set, Rating { rating: 1_500.0, ..ratings[0].1 });
    let drawn = rate(&mut harness, ada, "three", vec![(a, 1), (c, 1)]).unwrap().ratings;
    assert!(
        drawn.iter().all(|(_, rating)| rating.rating == 1_500.0 && rating.deviation < 350.0),
        "{drawn:?}"
    );
}

#[test]
fn a_bad_report_is_refused_whole() {
    let (mut harness, [ada, bob]) = start(&ranked(), [perfect(); 2]);
    let [a, b] = [ada, bob].map(|client| (harness.id(client), 1));
    let crowd = (0..63).map(|number| (PlayerId::new(format!("npc:{number}")), 2));
    for report in [
        vec![a.clone()],
        vec![a.clone(), b.clone(), a.clone()],
        vec![a.clone(), b.clone(), (PlayerId::new("guest:stranger"), 2)],
        crowd.chain([a, b]).collect(),
    ] {
        assert_eq!(rate(&mut harness, ada, "bad", report).unwrap_err().name(), "bad_report");
    }
    assert_eq!(
        request(&mut harness, ada, |services, player| services.set_rating(
            "duel",
            player,
            f64::NAN,
            None
        ))
        .unwrap_err()
        .name(),
        "bad_request"
    );
    assert_eq!(
        request(&mut harness, ada, |services, player| services.rating("chess", player)),
        Err(Refusal::NoSuchQueue("brawl, duel".into()))
    );
    assert_eq!(rating(&mut harness, ada, "duel"), Rating::default());
}
