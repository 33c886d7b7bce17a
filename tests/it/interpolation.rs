use crate::common::*;

/// 5 m/s, reversing each second.
fn zigzag(tick: f64) -> f32 {
    ((tick % 40.0 - 20.0).abs() * 0.25) as f32
}

/// The view's tick, how far that is behind the room's, and where the target was drawn.
fn watch(link: LinkConditions, send_rate: u32) -> Vec<(f64, f64, f32)> {
    let game = game_with(|app| {
        app.add_systems(
            Tick,
            |mut targets: Query<&mut Transform, With<Number>>, info: Res<RoomInfo>| {
                targets
                    .iter_mut()
                    .for_each(|mut target| target.translation.x = zigzag(info.tick() as f64));
            },
        );
    });
    let (mut harness, [ada]) =
        start(&game.settings(|settings| settings.send_rate = Some(send_rate)), [link]);
    let (_, id) = harness.spawn(ada, (Number(0), Transform::IDENTITY));
    harness.run(seconds(3));
    let look = |_| {
        harness.tick();
        let (tick, client) =
            (harness.world(ada).resource::<RoomInfo>().tick(), harness.client(ada));
        (
            client.view_tick(),
            tick as f64 - client.view_tick(),
            client.entity(id).unwrap().pose().unwrap().position.x,
        )
    };
    (0..600).map(look).collect()
}

#[test]
fn others_are_drawn_where_they_were_at_the_view_tick_which_falls_back_with_jitter() {
    let delays = [(0, 20), (80, 20), (0, 5)].map(|(jitter, send_rate)| {
        let seen =
            watch(LinkConditions { latency: ms(100), jitter: ms(jitter), ..perfect() }, send_rate);
        // A frame that another overtakes is as good as lost.
        let wrong = seen.iter().filter(|(tick, _, x)| (x - zigzag(*tick)).abs() > 0.03).count();
        assert!(
            wrong <= if jitter == 0 { 0 } else { seen.len() / 20 },
            "{wrong} with {jitter} ms of jitter"
        );
        seen.iter().map(|(_, delay, _)| delay).sum::<f64>() / seen.len() as f64
    });
    assert!(
        (2.0..2.3).contains(&delays[0])
            && delays[1] > delays[0] + 0.5
            && (5.0..5.3).contains(&delays[2]),
        "{delays:?}"
    );
}

#[test]
fn a_track_that_comes_late_is_blended_in_and_the_view_never_runs_backward() {
    let seen = watch(link(150, 0.1), 20);
    let worst = seen.iter().map(|(tick, _, x)| (x - zigzag(*tick)).abs()).fold(0.0, f32::max);
    let longest = seen.windows(2).map(|pair| (pair[1].2 - pair[0].2).abs()).fold(0.0, f32::max);
    assert!(
        worst > 1.0 && longest < worst * 0.75,
        "an error of {worst} m was undone {longest} m at a time"
    );
    assert!(seen.is_sorted_by(|a, b| a.0 <= b.0));
}
