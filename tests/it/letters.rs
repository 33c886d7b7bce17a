use crate::common::*;

#[derive(Serialize, Deserialize)]
struct Parcel(u32);

/// A room's `Round` is what it owns, and parcels carry that between rooms.
fn trading() -> Game {
    game_with(|app| {
        app.insert_resource(Round(100))
            .letter::<Parcel>()
            .add_observer(
                |letter: On<FromRoom<Parcel>>, mut stock: ResMut<Round>, mut log: ResMut<Log>| {
                    stock.0 += letter.message.0;
                    log.0.push(letter.room.clone());
                },
            )
            .add_observer(
                |letter: On<Returned<Parcel>>, mut stock: ResMut<Round>, mut log: ResMut<Log>| {
                    stock.0 += letter.message.0;
                    log.0.push(letter.why.name().into());
                },
            );
    })
}

fn ship(harness: &mut Harness, from: ClientId, to: &str) {
    let world = harness.world(from);
    world.resource_mut::<Round>().0 -= 1;
    world.commands().send_to_room(to, Parcel(1));
    world.flush();
}

fn stocks(harness: &mut Harness) -> [u32; 2] {
    ["home", "far"]
        .map(|room| harness.world_of(room).map_or(0, |world| world.resource::<Round>().0))
}

/// `far` sleeps.
fn two_rooms(game: &Game) -> (Harness, ClientId) {
    let (mut harness, ada) = at_home(game);
    let bob = harness.try_join(|join| join.room("far")).unwrap();
    harness.leave(bob);
    harness.run_until(|harness| harness.rooms().len() == 1);
    harness.tick();
    (harness, ada)
}

#[test]
fn a_letter_wakes_its_room_or_comes_back() {
    let (mut harness, ada) =
        two_rooms(&trading().settings(|settings| settings.rooms = vec!["market".into()]));
    ["far", "nowhere", "market"].into_iter().for_each(|room| ship(&mut harness, ada, room));
    harness.run(seconds(1));
    assert_eq!(
        (stocks(&mut harness), harness.log(ada)),
        ([98, 101], vec!["joined".into(), "no_such_room".into()])
    );
    for room in ["far", "market"] {
        assert_eq!(harness.world_of(room).unwrap().resource::<Log>().0, ["home"]);
    }
}

#[test]
fn a_letter_counts_once_whichever_statement_fails_or_the_server_dies_at() {
    for (game, then_crash) in [
        (persistent(trading()), true),
        (persistent(trading()), false),
        (trading(), true),
        (trading(), false),
    ] {
        let game = game.settings(|settings| settings.empty_timeout = seconds(12));
        for step in 0..60 {
            let (mut harness, ada) = two_rooms(&game);
            if step % 2 == 0 {
                harness.wake_room("far").unwrap();
                harness.tick();
            }
            let step = step / 2;
            harness.fail_store(step, if then_crash { u64::MAX } else { 1 });
            ship(&mut harness, ada, "far");
            harness.run(ms(300));
            then_crash.then(|| harness.crash());
            harness.run(seconds(1));
            harness.fail_store(0, 0);
            harness.run(seconds(2));
            ship(&mut harness, ada, "far");
            harness.run(seconds(2));
            assert_eq!(
                stocks(&mut harness).iter().sum::<u32>(),
                200,
                "step {step}, crash: {then_crash}"
            );
        }
    }
}

#[test]
fn what_startup_sends_is_sent_once() {
    let sending = |app: &mut App| {
        app.letter::<Parcel>()
            .add_systems(Startup, |mut commands: Commands| commands.send_to_room("home", Parcel(1)))
            .add_observer(|_: On<FromRoom<Parcel>>, mut counters: ResMut<Counters>| {
                counters.add("parcels", 1)
            });
    };
    let (mut harness, _) = at_home(&game_with(sending));
    harness.run(seconds(1));
    harness.restart();
    harness.run(seconds(1));
    assert_eq!(harness.count("parcels"), 1);
}

#[test]
fn a_letter_that_makes_an_ordinary_room_panic_goes_back() {
    let fragile = |app: &mut App| {
        app.letter::<Parcel>()
            .add_observer(|_: On<FromRoom<Parcel>>| -> Result { panic!("too heavy") })
            .add_observer(|_: On<Returned<Parcel>>, mut counters: ResMut<Counters>| {
                counters.add("returned", 1)
            });
    };
    let (mut harness, ada) = two_rooms(&game_with(fragile));
    harness.world(ada).insert_resource(Round(1));
    ship(&mut harness, ada, "far");
    harness.run(seconds(130));
    assert_eq!((fault_kinds(&harness), harness.count("returned")), (vec!["failed_rooms"], 1));
}
