use serde_json::json;

use crate::common::*;

fn door(harness: &mut Harness, client: ClientId, change: impl FnOnce(&mut Door)) {
    change(&mut harness.world(client).resource_mut());
    harness.run(ms(200));
}

fn together(harness: &Harness, [a, b]: [ClientId; 2]) -> bool {
    harness.client(a).room() == harness.client(b).room()
}

#[test]
fn only_its_code_leads_to_a_private_room_however_it_is_typed_and_after_it_has_slept() {
    let mut harness = Harness::new(&game(), 1).unwrap();
    let ada = harness.try_join(Join::private).unwrap();
    let code = harness.client(ada).code().unwrap().to_owned();
    assert_eq!((code.len(), harness.world(ada).resource::<RoomInfo>().code()), (6, Some(&*code)));
    let (stranger, other) = (harness.connect(perfect()), harness.try_join(Join::private).unwrap());
    assert!(!together(&harness, [ada, stranger]) && !together(&harness, [ada, other]));
    assert_eq!(harness.try_join(|join| join.code("ZZZZZZ")), Err(Refusal::NoSuchRoom));

    harness.spawn(ada, Number(3));
    harness.leave(ada);
    harness.run(seconds(35));
    let typed = format!(" {}-{}", &code[..3], &code[3..])
        .to_lowercase()
        .replace('0', "o")
        .replace('1', "l");
    let bob = harness.try_join(|join| join.code(&typed)).unwrap();
    assert_eq!(numbers(harness.world(bob)), [3]);
}

#[test]
fn wrong_codes_are_limited_for_each_address_and_right_ones_are_free() {
    let mut harness = Harness::new(&game(), 1).unwrap();
    harness.join_from([203, 0, 113, 1].into());
    let ada = harness.try_join(Join::private).unwrap();
    let code = harness.client(ada).code().unwrap().to_owned();
    assert!((0..15).all(|_| harness.try_join(|join| join.code(&code)).is_ok()));
    let guesses: Vec<_> = (0..12)
        .map(|guess| harness.try_join(|join| join.room(format!("#{guess:06}"))).unwrap_err())
        .collect();
    assert_eq!(
        guesses[9..],
        [Refusal::NoSuchRoom, Refusal::TooManyGuesses, Refusal::TooManyGuesses]
    );
    assert_eq!(harness.try_join(|join| join.code(&code)), Err(Refusal::TooManyGuesses));
    harness.run(seconds(7));
    assert!(harness.try_join(|join| join.code(&code)).is_ok());
}

#[test]
fn the_list_has_only_listed_rooms_and_filters_them() {
    let mut harness = Harness::new(&game().settings(|settings| settings.seats = 2), 1).unwrap();
    let [_, duel, race, _] = ["secret", "duel", "race", "race"]
        .map(|room| harness.try_join(|join| join.room(room)).unwrap());
    for (client, mode) in [(duel, "duel"), (race, "race")] {
        door(&mut harness, client, |door| {
            (door.access, door.metadata) = (Access::Listed, [("mode".into(), mode.into())].into())
        });
    }
    door(&mut harness, duel, |door| drop(door.metadata.insert("mode".into(), "x".repeat(5_000))));
    assert_eq!(fault_kinds(&harness), ["over_capacity"]);
    harness.restart();
    come_back(&mut harness, &[duel, race]);
    let mut list = |query| {
        harness
            .list_rooms(query)
            .unwrap()
            .into_iter()
            .map(|room| {
                format!("{} {}+{} {}", room.name, room.players, room.free, room.metadata["mode"])
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(list(RoomQuery::default()), ["duel 1+1 duel", "race 2+0 race"]);
    assert_eq!(list(RoomQuery { free: 1, ..RoomQuery::default() }), ["duel 1+1 duel"]);
    assert_eq!(
        list(RoomQuery {
            metadata: [("mode".into(), "race".into())].into(),
            ..RoomQuery::default()
        }),
        ["race 2+0 race"]
    );
    assert_eq!(list(RoomQuery { skip: 1, limit: Some(1), ..RoomQuery::default() }).len(), 1);
}

#[test]
fn a_closed_or_private_room_is_not_offered_and_opens_again_by_itself() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (room, until) =
        (harness.client(ada).room().unwrap().to_owned(), harness.now() + seconds(10));
    door(&mut harness, ada, |door| door.closed_until = Some(until));
    assert_eq!(
        harness.try_join(|join| join.room(&room)),
        Err(Refusal::ClosedUntil { until: until.as_secs() })
    );
    let bob = harness.connect(perfect());
    door(&mut harness, bob, |door| door.access = Access::Private);
    harness.run(seconds(10));
    let cy = harness.connect(perfect());
    assert!(!together(&harness, [ada, bob]) && together(&harness, [ada, cy]));
    door(&mut harness, ada, |door| door.access = Access::Private);
    let dee = harness.connect(perfect());
    assert!(!together(&harness, [ada, dee]) && !together(&harness, [bob, dee]));
}

#[test]
fn a_room_that_is_closed_for_a_time_stays_so_through_a_crash_and_keeps_its_state() {
    for by_operator in [false, true] {
        let (mut harness, ada) = at_home(&game());
        harness.spawn(ada, Number(3));
        let until = harness.now() + seconds(600);
        match by_operator {
            true => harness.close_room_for("home", seconds(600)).unwrap(),
            false => harness.world(ada).commands().close_room_until(until, "repairs"),
        }
        harness.run(ms(300));
        assert!(matches!(harness.status(ada), Status::Ended(Refusal::RoomClosed(_))));
        harness.crash();
        assert_eq!(harness.try_join(|join| join.room("home")).unwrap_err().name(), "closed_until");
        harness.run(seconds(40));
        if by_operator {
            harness.close_room_for("home", Duration::ZERO).unwrap()
        } else {
            harness.skip(seconds(600))
        }
        let bob = harness.try_join(|join| join.room("home")).unwrap();
        assert_eq!(numbers(harness.world(bob)), [3]);
    }
}

#[test]
fn a_party_moves_whole_or_not_at_all_and_a_dropped_member_follows() {
    let mut harness = Harness::new(&game().settings(|settings| settings.seats = 3), 1).unwrap();
    let [ada, bob, cy, ..] = ["home", "home", "home", "full", "full"]
        .map(|room| harness.try_join(|join| join.room(room)).unwrap());
    let ((_, relic), party) =
        (harness.spawn(ada, Blob("home".into())), [ada, bob].map(|client| harness.player(client)));
    let send = |harness: &mut Harness, room| {
        served::<()>(harness, cy, move |services, _| services.move_players(party, room))
    };
    assert_eq!(send(&mut harness, "full"), Err(Refusal::RoomFull));
    assert_eq!(send(&mut harness, "#NOSUCH"), Err(Refusal::NoSuchRoom));
    harness.set_link(bob, cut());
    assert_eq!(send(&mut harness, "dungeon"), Ok(()));
    harness.run(seconds(8));
    harness.set_link(bob, perfect());
    come_back(&mut harness, &[ada, bob]);

    assert_eq!(
        [ada, bob, cy].map(|client| harness.client(client).room().unwrap()),
        ["dungeon", "dungeon", "home"]
    );
    assert_eq!(
        (harness.events(ada), harness.shown::<Blob>(ada, relic)),
        (vec![ClientEvent::Moved], None)
    );
    assert_eq!(
        harness.client(ada).roster().iter().map(Player::name).collect::<Vec<_>>(),
        ["Player 1", "Player 2"]
    );
    assert_eq!(harness.log(cy)[3..], ["Moved", "Moved"]);
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    harness.run(seconds(1));
    assert!(harness.position(ada).x > 5.0);
}

#[test]
fn a_backends_room_waits_for_its_players_and_has_its_options_and_teams() {
    #[derive(Resource, Default, Serialize, Deserialize)]
    struct Options {
        laps: u8,
    }
    let mut harness = Harness::new(&game().options(|_: &Options, _| Ok(())), 1).unwrap();
    let order = json!({ "name": "final", "options": { "laps": 5 }, "players": [{ "player": "shop:ada", "team": 1 }, { "player": "shop:bob" }] });
    assert_eq!(harness.book(order.clone()).as_deref(), Ok("@final"));
    assert_eq!(harness.book(order.clone()), Err(Refusal::RoomExists));
    harness.run(seconds(40));
    harness.crash();
    assert_eq!((harness.rooms().len(), harness.book(order)), (0, Err(Refusal::RoomExists)));
    assert_eq!(
        harness.book(json!({ "options": { "lives": 1 } })).unwrap_err().name(),
        "bad_options"
    );

    assert_eq!(harness.try_join(|join| join.room("@final")), Err(Refusal::NotInvited));
    let token = harness.sign_in("shop:ada", json!({}));
    let ada = harness.try_join(|join| join.room("@final").account(&token)).unwrap();
    let (player, world) = (harness.player(ada), harness.world(ada));
    assert_eq!(
        (
            world.get(player),
            world.resource::<Options>().laps,
            world.resource::<RoomInfo>().booking().unwrap().players.len()
        ),
        (Some(&Team(1)), 5, 2)
    );

    world.commands().finish_match();
    harness.run(ms(300));
    assert_eq!(harness.status(ada), Status::Ended(Refusal::MatchOver(None)));
    assert_eq!(
        harness.try_join(|join| join.room("@final").account(&token)),
        Err(Refusal::MatchOver(None))
    );
}
