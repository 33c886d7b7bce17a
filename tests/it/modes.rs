use heronry::games::tabletop;

use crate::common::*;

fn in_event_mode(rules: fn(&mut App)) -> Game {
    Game::new("test", protocol, rules).settings(|settings| settings.mode = Mode::Event)
}

fn ticks_in(harness: &mut Harness, time: Duration) -> u64 {
    let before = harness.count("ticks");
    harness.run(time);
    harness.count("ticks") - before
}

fn hosted() -> Game {
    game().settings(|settings| (settings.player_host, settings.watchers) = (true, 1))
}

fn hosts<const N: usize>(harness: &mut Harness, clients: [ClientId; N]) -> [bool; N] {
    harness.run(ms(400));
    clients.map(|client| harness.client(client).is_host())
}

#[test]
fn an_event_room_sleeps_until_a_timer_or_a_client_and_never_outruns_its_rate() {
    let game = in_event_mode(|app| {
        app.add_systems(Startup, |mut timers: ResMut<Timers>| timers.after("bell", seconds(3_600)))
            .add_observer(|_: On<TimerFired>, time: Res<Time>, mut commands: Commands| {
                commands.insert_resource(Round(time.elapsed().as_secs() as u32))
            });
    });
    let (mut harness, [ada, bob]) = start(&game, [link(100, 0.05), perfect()]);
    assert_eq!(ticks_in(&mut harness, seconds(10)), 1, "to save what the joins changed");
    assert_eq!(ticks_in(&mut harness, seconds(3_580)), 0);
    assert!((1..10).contains(&ticks_in(&mut harness, seconds(20))));
    assert_eq!((harness.client(ada).resource(), harness.events(ada)), (Some(Round(3_600)), vec![]));

    let ids: Vec<_> = (0..250).map(|_| harness.client_mut(ada).spawn(&note(1)).unwrap()).collect();
    assert!(ticks_in(&mut harness, seconds(2)) <= 40);
    assert!(ids.iter().all(|id| harness.sees(bob, *id)) && harness.count("refused_writes") == 0);
    assert_eq!(harness.client_mut(ada).set_input(&Push(1.0)), Err(Refusal::NoInputs));
}

#[test]
fn an_event_room_keeps_a_dropped_seat_for_ten_minutes() {
    let (mut harness, [ada, bob]) = start(&in_event_mode(|_| {}), [perfect(); 2]);
    harness.set_link(ada, cut());
    assert!(ticks_in(&mut harness, seconds(600)) < 5);
    assert_eq!(harness.client(bob).roster().len(), 2);
    harness.run(seconds(10));
    assert_eq!(harness.client(bob).roster().len(), 1);
}

#[test]
fn settings_that_cannot_go_together_stop_the_start() {
    assert_refused(in_event_mode(|app| _ = app.add_plugins(Physics3d)), &["Physics3d", "event"]);
    assert_refused(game().settings(|settings| settings.mode = Mode::Event), &["Push", "event"]);
    assert_refused(
        in_event_mode(|_| {}).settings(|settings| settings.player_host = true),
        &["player_host", "event"],
    );
    assert_refused(
        hosted().settings(|settings| settings.view_radius = Some(9.0)),
        &["view_radius", "player_host"],
    );
}

#[test]
fn only_those_who_offer_host_the_foreground_first_and_watchers_last() {
    let (mut harness, [never, back, front, first]) = start(&hosted(), [perfect(); 4]);
    let room = harness.rooms()[0].to_owned();
    let watcher = harness.try_join(|join| join.watch(room)).unwrap();
    assert_eq!(harness.client(never).resource::<PlayerHost>(), None);
    harness.client_mut(first).offer_to_host(Offer::Background);
    harness.tick();
    for (client, offer) in
        [(watcher, Offer::Foreground), (back, Offer::Background), (front, Offer::Foreground)]
    {
        harness.client_mut(client).offer_to_host(offer);
    }
    let order = [first, front, back, watcher];
    for (turn, client) in order.into_iter().enumerate() {
        assert_eq!(hosts(&mut harness, order), [0, 1, 2, 3].map(|index| index == turn));
        harness.client_mut(client).leave();
    }
    assert_eq!(
        (hosts(&mut harness, [never]), harness.client(never).resource::<PlayerHost>()),
        ([false], None)
    );
}

#[test]
fn a_silent_host_is_replaced_from_the_kept_state_and_its_late_writes_are_refused() {
    let (mut harness, [ada, bob, cy]) = start(&hosted(), [perfect(); 3]);
    [ada, bob]
        .into_iter()
        .for_each(|client| harness.client_mut(client).offer_to_host(Offer::Foreground));
    harness.client_mut(cy).set_input(&Push(2.0)).unwrap();
    assert_eq!(hosts(&mut harness, [ada, bob]), [true, false]);
    let cys = harness.client(cy).player().unwrap().id();
    let input = |harness: &Harness| {
        [ada, bob].map(|client| harness.client(client).entity(cys).unwrap().input::<Push>())
    };
    assert_eq!(input(&harness), [Some(Push(2.0)), None]);
    let id = harness.client_mut(ada).spawn_shared(&note(1), None).unwrap();
    harness.client_mut(bob).spawn_shared(&note(1), None).unwrap();
    harness.run(ms(200));
    harness.client_mut(bob).write(id, &note(9)).unwrap();

    harness.set_link(ada, cut());
    harness.client_mut(ada).write(id, &note(2)).unwrap();
    harness.run(ms(1_000));
    assert_eq!((hosts(&mut harness, [bob]), hosts(&mut harness, [bob])), ([false], [true]));
    assert_eq!(
        (harness.shown(bob, id), harness.refusals(bob)),
        (Some(note(1)), vec!["not_host"; 2])
    );
    harness.client_mut(bob).write(id, &note(3)).unwrap();
    harness.set_link(ada, perfect());
    harness.run(seconds(3));
    assert_eq!((harness.shown(ada, id), harness.refusals(ada)), (Some(note(3)), vec!["not_host"]));
    assert_eq!(input(&harness), [None, Some(Push(2.0))]);
}

#[test]
fn a_server_run_room_elects_nobody() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    harness.client_mut(ada).offer_to_host(Offer::Foreground);
    harness.client_mut(ada).spawn_shared(&note(1), None).unwrap();
    assert_eq!((hosts(&mut harness, [ada]), harness.refusals(ada)), ([false], vec!["not_host"]));
}

#[test]
fn tabletop_bots_play_every_part_of_it_without_a_fault() {
    let (mut harness, clients) = start(&tabletop::game(), [link(120, 0.1); 6]);
    clients.into_iter().for_each(|client| harness.play(client, "player"));
    harness.run(seconds(60));
    for name in ["grants", "refusals", "cards_drawn", "lines_read", "client_spawns", "writes"] {
        assert!(harness.count(name) + harness.script_count(name) > 10, "{name}");
    }
    assert_eq!((harness.faults(), harness.script_count("unsent")), (&[][..], 0));
}
