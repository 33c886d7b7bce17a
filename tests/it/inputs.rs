use crate::common::*;

/// Logs each input as it is applied.
fn logging() -> Game {
    game_with(|app| {
        app.add_systems(
            Tick,
            |inputs: Query<&Input<Push>, (With<Player>, Changed<Input<Push>>)>,
             mut log: ResMut<Log>| {
                log.0.extend(inputs.iter().map(|push| push.0.to_string()));
            },
        );
    })
}

/// Sends 1, 2, 3 and so on, one for each input.
fn counting(game: Game) -> Game {
    let mut count = 0.0;
    game.bot("count", move |bot: &mut Bot| {
        count += 1.0;
        bot.set_input(&Push(count)).unwrap();
    })
}

fn applied(game: Game, conditions: LinkConditions) -> Vec<u32> {
    let (mut harness, [ada]) = start(&counting(game), [conditions]);
    harness.play(ada, "count");
    harness.run(seconds(3));
    harness.log(ada);
    harness.run(seconds(20));
    harness.log(ada).iter().map(|value| value.parse().unwrap()).collect()
}

#[test]
fn inputs_are_applied_once_and_in_order_on_a_bad_link() {
    let applied = applied(logging(), LinkConditions { duplication: 0.3, ..link(150, 0.1) });
    assert!(applied.is_sorted_by(|a, b| a < b), "{applied:?}");
    assert!(applied.len() >= 375, "{} of 400", applied.len());
}

#[test]
fn the_clock_keeps_every_input_in_time_and_not_far_ahead() {
    for latency in [0, 70, 400] {
        assert!(applied(logging(), link(latency, 0.0)).len() >= 398);

        let (mut harness, [ada]) = start(&game(), [link(latency, 0.0)]);
        harness.client_mut(ada).set_input(&Push(0.0)).unwrap();
        harness.run(seconds(8));
        let wait = harness.client(ada).traffic().input_ack.unwrap();
        assert!(wait <= ms(latency + latency / 5 + 100), "{wait:?} at {latency} ms");
    }
}

#[test]
fn a_lower_input_rate_sends_fewer_and_moves_as_far() {
    let slow = || logging().settings(|settings| settings.input_rate = Some(5));
    assert!((99..=101).contains(&applied(slow(), perfect()).len()));

    let (mut harness, [ada]) = start(&slow(), [link(100, 0.0)]);
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    harness.run(seconds(3));
    let from = harness.position(ada).x;
    harness.run(seconds(5));
    assert_eq!(harness.position(ada).x - from, 100.0);
}

#[test]
fn with_no_input_the_last_holds_for_250_ms_and_missed_ticks_are_spent() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    harness.run(seconds(2));
    let from = harness.position(ada).x;
    // Everything sent in the next second arrives in one burst at its end.
    for tick in 0..20 {
        harness.set_link(ada, LinkConditions { latency: ms(2 * (1_000 - tick * 50)), ..perfect() });
        harness.tick();
    }
    let stalled = harness.position(ada).x - from;
    assert!((5.0..=8.0).contains(&stalled), "{stalled}");
    harness.set_link(ada, perfect());
    for _ in 0..60 {
        let before = harness.position(ada).x;
        harness.tick();
        assert!(harness.position(ada).x - before <= 1.0);
    }
    assert!(harness.position(ada).x - from >= stalled + 58.0);
}

#[test]
fn a_client_refuses_to_send_a_bad_or_undeclared_input() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    assert_eq!(
        harness.client_mut(ada).set_input(&Push(f32::NAN)),
        Err(Refusal::BadNumber("Push".into()))
    );
    assert_eq!(
        harness.client_mut(ada).set_input(&Number(1)),
        Err(Refusal::UnknownType("Number".into()))
    );
}
