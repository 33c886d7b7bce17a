use heronry::games::arena::{self, Action, EYE, Gun, Health};
use serde_json::json;

use crate::common::*;

const FAR: LinkConditions = LinkConditions {
    latency: Duration::from_millis(150),
    jitter: Duration::from_millis(20),
    loss: 0.05,
    duplication: 0.0,
    bytes_per_second: None,
};

#[test]
fn sharpshooters_hit_with_rewind_and_mostly_miss_without() {
    let share_of_hits = |max_rewind, seed| {
        let mut harness = Harness::new(
            &arena::game().settings(|settings| settings.max_rewind = max_rewind),
            seed,
        )
        .unwrap();
        for _ in 0..8 {
            let bot = harness.add(harness.join(), FAR);
            harness.play(bot, "sharpshooter");
        }
        harness.run_until(|harness| harness.script_count("shots") >= 500);
        assert_eq!(harness.faults(), []);
        harness.script_count("hits") as f64 / harness.script_count("shots") as f64
    };
    for seed in seeds(1) {
        let (with, without) = (share_of_hits(ms(500), seed), share_of_hits(ms(0), seed));
        println!("{with} with rewind, {without} without");
        assert!(with >= 0.97 && without < 0.5, "{with} with rewind, {without} without");
    }
}

#[test]
fn npcs_find_their_way_to_crates_and_fight() {
    let (mut harness, [_]) = start(&arena::game(), [perfect()]);
    harness.run(seconds(40));
    assert_eq!(harness.faults(), []);
    for name in ["kills", "head_shots", "transfers", "writes"] {
        assert!(harness.count(name) > 3, "{name}");
    }
}

#[test]
fn the_head_takes_double_spent_pellets_pass_a_corpse_and_cover_breaks() {
    let mut harness = Harness::new(&arena::game(), 1).unwrap();
    let clients @ [ada, bob, cy] =
        [(); 3].map(|()| harness.try_join(|join| join.options(json!({ "fill": 0 }))).unwrap());
    let bodies = clients.map(|client| harness.body(client));
    let place = |harness: &mut Harness, index: usize, at: Vec3| {
        _ = harness
            .world(ada)
            .entity_mut(bodies[index])
            .insert((Transform::from_translation(at), Teleported))
    };
    (0..3).for_each(|index| place(&mut harness, index, Vec3::new(18.0, 0.92, 1.5 * index as f32)));
    let fire = |harness: &mut Harness, gun, at| {
        harness.run(ms(1_100));
        harness.client_mut(ada).pulse(&Action::Fire(gun, at)).unwrap();
        harness.run(ms(300));
        bodies.map(|body| harness.world(ada).get::<Health>(body).unwrap().0)
    };
    let middle = harness.position(bob);
    assert_eq!(fire(&mut harness, Gun::Rifle, middle), [100, 75, 100]);
    assert_eq!(fire(&mut harness, Gun::Rifle, middle + EYE), [100, 25, 100]);
    // Two pellets bring Bob down, and he respawns. The other six of 13 each reach Cy.
    assert_eq!(fire(&mut harness, Gun::Shotgun, middle + Vec3::Y * 0.2), [100, 100, 22]);

    place(&mut harness, 0, Vec3::new(18.0, 0.92, -2.0));
    (0..3).for_each(|_| _ = fire(&mut harness, Gun::Shotgun, Vec3::new(12.0, 1.0, -2.0)));
    assert_eq!(
        (
            harness.count("broken_cover"),
            harness.client(cy).entities().filter(|seen| seen.has::<Obstacle>()).count()
        ),
        (1, 3)
    );
}

#[test]
fn the_queue_leads_through_a_lobby_and_rounds_to_ratings_and_the_board_with_backfill_between_rounds()
 {
    use heronry::kit::rounds::{Phase, Round};

    let mut harness =
        Harness::new(&arena::game().settings(|settings| settings.round = seconds(10)), 1).unwrap();
    let queue_up = |harness: &mut Harness| {
        let bot = harness.add(harness.join().queue("ranked"), link(60, 0.02));
        harness.play(bot, "fighter");
        bot
    };
    let [ada, bob, _] = [(); 3].map(|()| queue_up(&mut harness));
    let phase = |harness: &Harness| {
        harness.client(ada).resource::<Round>().map(|round| (round.number, round.phase))
    };
    harness.run(seconds(8));
    assert_eq!(phase(&harness), Some((1, Phase::Playing)));
    harness.leave(bob);
    harness.run(seconds(5));
    let late = queue_up(&mut harness);
    harness.settle(late).unwrap();
    assert_eq!(
        (phase(&harness), harness.client(late).room()),
        (Some((1, Phase::Break)), harness.client(ada).room())
    );

    harness.run_until(|harness| matches!(harness.status(ada), Status::Ended(_)));
    assert_eq!(harness.status(ada), Status::Ended(Refusal::MatchOver(Some("ranked".into()))));
    assert_eq!(
        (harness.script_count("rounds"), harness.script_count("ratings"), harness.faults()),
        (3, 8, &[][..])
    );
    let rounds = [ada, bob, late].map(|client| {
        harness.export_player(&harness.id(client)).unwrap()["history"][0]["rounds"]
            .as_array()
            .unwrap()
            .len()
    });
    let board = harness.leaderboard("arena-kills", BoardQuery::default()).unwrap();
    assert!(
        rounds == [3, 1, 2] && board.total == 3 && board.entries[0].score > 0,
        "{rounds:?} {board:?}"
    );
}
