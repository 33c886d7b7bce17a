use heronry::kit::lobby::{self, Lobby, LobbyStarted, Ready};

use crate::common::*;

fn gathering() -> Game {
    let rules = |app: &mut App| {
        app.add_plugins(Lobby::default()).add_observer(
            |_: On<LobbyStarted>, mut counters: ResMut<Counters>| counters.add("starts", 1),
        );
    };
    Game::new("darts", lobby::protocol, rules)
        .settings(|settings| (settings.seats, settings.mode) = (3, Mode::Event))
}

fn say_ready(harness: &mut Harness, client: ClientId, is_ready: bool) -> u64 {
    harness.client_mut(client).set_ready(is_ready).unwrap();
    harness.run(ms(300));
    harness.count("starts")
}

#[test]
fn it_starts_once_when_enough_are_all_ready_and_then_takes_nobody() {
    let (mut harness, [ada]) = start(&gathering(), [perfect()]);
    assert_eq!(say_ready(&mut harness, ada, true), 0);
    let bob = harness.connect(perfect());
    assert_eq!(
        harness.client(bob).entities().filter(|seen| seen.get() == Some(Ready(true))).count(),
        1
    );
    assert_eq!(
        [(ada, false), (bob, true), (ada, true)].map(|(client, is_ready)| say_ready(
            &mut harness,
            client,
            is_ready
        )),
        [0, 0, 1]
    );
    harness.restart();
    come_back(&mut harness, &[ada, bob]);
    assert_eq!(
        (harness.count("starts"), harness.client(ada).resource::<Lobby>().unwrap().has_started),
        (1, true)
    );
    let room = harness.client(ada).room().unwrap().to_owned();
    assert_eq!(harness.try_join(|join| join.room(&room)), Err(Refusal::DoorClosed));

    harness.world(ada).resource_mut::<Lobby>().has_started = false;
    harness.run(ms(300));
    assert!(harness.try_join(|join| join.room(&room)).is_ok());
}

#[test]
fn it_starts_when_full_or_when_the_game_says() {
    let (mut harness, [.., last]) = start(&gathering(), [perfect(); 4]);
    assert_eq!(harness.count("starts"), 1);
    harness.world(last).resource_mut::<Lobby>().has_started = true;
    harness.tick();
    assert_eq!(harness.count("starts"), 2);
}

#[test]
fn a_public_one_is_listed_and_a_private_one_only_once_the_game_makes_it_public() {
    let (mut harness, [_]) = start(&gathering(), [perfect()]);
    let ada = harness.try_join(Join::private).unwrap();
    harness.try_join(|join| join.room("ours")).unwrap();
    let open =
        RoomQuery { metadata: [("started".into(), "false".into())].into(), ..RoomQuery::default() };
    assert_eq!(harness.list_rooms(open.clone()).unwrap().len(), 1);
    harness.world(ada).resource_mut::<Lobby>().is_public = true;
    harness.tick();
    assert_eq!(Some(&*harness.list_rooms(open).unwrap()[1].name), harness.client(ada).room());
}

#[test]
fn a_match_waits_for_the_missing_and_then_starts_or_if_too_few_came_ends() {
    for (min, outcome) in
        [(2, Status::Playing), (3, Status::Ended(Refusal::MatchOver(Some("q".into()))))]
    {
        let mut harness = Harness::new(&gathering().queue("q", Queue::of(min, 3)), 1).unwrap();
        let [ada, bob, cy] = [(); 3].map(|()| harness.add(harness.join().queue("q"), perfect()));
        harness.tick();
        harness.set_link(cy, cut());
        harness.run(seconds(2));
        assert_eq!([ada, bob].map(|client| say_ready(&mut harness, client, true)), [0, 0]);
        harness.run(seconds(30));
        assert_eq!((harness.count("starts"), harness.status(ada)), ((min == 2).into(), outcome));
    }
}

#[test]
fn one_that_everyone_has_left_opens_again() {
    let mut harness = Harness::new(&gathering(), 1).unwrap();
    let clients = [(); 3].map(|()| harness.try_join(|join| join.room("pub")).unwrap());
    clients.into_iter().for_each(|client| drop(harness.leave(client)));
    harness.run(seconds(40));
    assert!(harness.count("starts") == 1 && harness.try_join(|join| join.room("pub")).is_ok());
}

#[test]
fn one_of_a_match_may_come_back_through_its_closed_door_unless_backfill_has_taken_the_place() {
    let mut harness =
        Harness::new(&gathering().queue("q", Queue { backfill: true, ..Queue::default() }), 1)
            .unwrap();
    let [ada, bob] = [(); 2].map(|()| harness.add(harness.join().queue("q"), perfect()));
    harness.run(seconds(2));
    let room = harness.client(ada).room().unwrap().to_owned();
    let back = harness.leave(bob).room(&room);
    let bob = harness.try_join(|_| back.clone()).unwrap();
    harness.leave(bob);
    harness.world(ada).resource_mut::<Door>().backfill = true;
    let cy = harness.try_join(|join| join.queue("q")).unwrap();
    assert_eq!(harness.try_join(|_| back), Err(Refusal::RoomFull));
    let back = harness.leave(cy).room(&room);
    assert!(harness.try_join(|_| back).is_ok());
}
