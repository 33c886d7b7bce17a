use crate::common::*;

#[test]
fn a_reconnect_after_a_silent_drop_gets_the_same_seat_at_once_and_outlives_the_old_link() {
    let (mut harness, [_, ada]) = start(&game(), [perfect(), perfect()]);
    let (seat, body) = (harness.client(ada).seat(), harness.client(ada).body().unwrap().id());
    let token = harness.client(ada).resume_token().unwrap().to_owned();
    harness.log(ada);
    harness.set_link(ada, cut());
    harness.run(ms(200));

    let again = harness.add(harness.join().resume(token), perfect());
    harness.tick();
    assert_eq!(
        (harness.client(again).seat(), harness.client(again).body().map(|body| body.id())),
        (seat, Some(body))
    );

    harness.run(seconds(60));
    assert_eq!(*harness.client(again).status(), Status::Playing);
    assert_eq!(harness.log(again), ["dropped", "resumed"]);
}

#[test]
fn a_client_resumes_by_itself_and_catches_up() {
    let (mut harness, [ada, bob]) = start(&game(), [link(80, 0.0), perfect()]);
    let ((gone, gone_id), (kept, kept_id)) =
        (harness.spawn(ada, Number(1)), harness.spawn(ada, Number(2)));
    harness.run(seconds(1));
    harness.set_link(ada, cut());
    harness.run(seconds(10));
    assert_eq!(
        harness.client(bob).roster().iter().map(Player::is_connected).collect::<Vec<_>>(),
        [false, true]
    );
    assert!(harness.sees(ada, gone_id), "the view stays while the client resumes");

    harness.world(ada).despawn(gone);
    harness.world(ada).entity_mut(kept).insert(Number(3));
    harness.set_link(ada, link(80, 0.0));
    harness.run(seconds(2));
    assert!(harness.client(ada).is_view_complete());
    assert_eq!(harness.events(ada), [ClientEvent::Dropped, ClientEvent::Resumed]);
    assert_eq!((harness.sees(ada, gone_id), harness.shown(ada, kept_id)), (false, Some(Number(3))));
    assert!(harness.client(bob).roster().iter().all(Player::is_connected));
}

#[test]
fn a_dropped_seat_is_kept_for_thirty_seconds() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(), perfect()]);
    let (token, body) = (
        harness.client(ada).resume_token().unwrap().to_owned(),
        harness.client(ada).body().unwrap().id(),
    );
    harness.set_link(ada, cut());
    harness.run_until(|harness| harness.log(bob).contains(&"dropped".into()));
    harness.run(ms(29_900));
    assert!(harness.sees(bob, body));
    harness.run(ms(200));
    assert_eq!((harness.sees(bob, body), harness.log(bob)), (false, vec!["TimedOut".into()]));

    harness.connect(perfect());
    assert_eq!(
        harness.try_join(|join| join.resume(token)),
        Err(Refusal::SeatGone),
        "another player has that seat now"
    );
}

#[test]
fn an_abandoned_join_frees_its_seat() {
    let mut harness = Harness::new(&game().settings(|settings| settings.seats = 1), 1).unwrap();
    // It gets its ticket, and then its link dies before one datagram is through.
    let ghost = harness
        .add(harness.join().room("one"), LinkConditions { latency: seconds(1_000), ..perfect() });
    harness.tick();
    harness.set_link(ghost, cut());
    assert_eq!(harness.try_join(|join| join.room("one")), Err(Refusal::RoomFull));
    harness.run(seconds(10));
    assert!(harness.try_join(|join| join.room("one")).is_ok());
}

#[test]
fn a_refused_join_takes_no_seat_and_makes_no_room() {
    let mut harness = Harness::new(&game(), 1).unwrap();
    assert_eq!(harness.try_join(|join| join.identity("forged")), Err(Refusal::BadToken));
    assert_eq!(harness.try_join(|join| join.room("a\nb")).unwrap_err().name(), "bad_request");
    assert!(harness.rooms().is_empty());
}

#[test]
fn leaving_kicking_and_despawning_each_free_the_seat_with_a_reason() {
    let (mut harness, [ada, bob, cy, dee]) = start(&game(), [perfect(); 4]);
    harness.log(dee);
    let [bobs, cys] = [bob, cy].map(|client| harness.player(client));
    harness.world(dee).commands().kick(bobs, "rude");
    harness.world(dee).despawn(cys);
    harness.client_mut(ada).leave();
    harness.run(ms(200));
    assert_eq!(harness.log(dee), [r#"Kicked("rude")"#, "Quit"]);
    assert_eq!(*harness.client(bob).status(), Status::Ended(Refusal::Kicked("rude".into())));
    assert!(matches!(harness.client(cy).status(), Status::Ended(Refusal::Kicked(_))));
    assert_eq!(
        (harness.client(dee).roster().len(), harness.client(dee).entities().count()),
        (1, 2)
    );
}

#[test]
fn a_guests_second_connection_replaces_the_first() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (player, identity) =
        (harness.player(ada), harness.client(ada).identity().unwrap().to_owned());
    let second = harness.try_join(|join| join.identity(&identity)).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.player(second), harness.client(ada).status()),
        (player, &Status::Ended(Refusal::Replaced))
    );

    let elsewhere = harness.try_join(|join| join.identity(&identity).room("other")).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.id(elsewhere), harness.status(second)),
        (harness.id(ada), Status::Ended(Refusal::Replaced))
    );
    assert_eq!(harness.log(second).last().unwrap(), "Moved");
}

#[test]
fn names_in_the_roster_are_cleaned() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    harness.try_join(|join| join.name(" B\u{1b}[2Jo\u{202e}b\n")).unwrap();
    harness.try_join(|join| join.name("é".repeat(500))).unwrap();
    let names: Vec<_> =
        harness.client(ada).roster().iter().map(|player| player.name().to_owned()).collect();
    assert_eq!(names, ["Player 1", "B[2Job", &"é".repeat(64)]);
}

#[test]
fn the_roster_holds_the_first_seats_and_the_player_itself() {
    let mut harness = Harness::new(
        &Game::new("many", |_| {}, |_| {}).settings(|settings| settings.seats = 300),
        1,
    )
    .unwrap();
    let clients = [(); 260].map(|()| harness.add(harness.join(), perfect()));
    harness.run(ms(500));
    assert_eq!([0, 259].map(|index| harness.client(clients[index]).roster().len()), [256, 257]);
    assert_eq!(
        harness.client(clients[259]).player().unwrap().get::<Player>().unwrap().seat(),
        SeatId(259)
    );
}

#[test]
fn a_client_built_differently_is_told_what_differs() {
    mod other {
        #[derive(super::Component, super::Serialize, super::Deserialize)]
        pub struct Number(pub i64);
    }
    let yard =
        |protocol: &mut Protocol, text| _ = protocol.map("maps/yard.toml", text).version("2");
    let game = Game::new("test", move |protocol| yard(protocol.component::<Number>(), ""), |_| {});
    let mut harness = Harness::new(&game, 1).unwrap();
    let mut refusal = |game: &str, declare: &dyn Fn(&mut Protocol)| {
        let join = Join::new(game, declare).unwrap();
        harness.try_join(|_| join).err()
    };
    let schema = |text: &str| Some(Refusal::SchemaMismatch(text.into()));
    assert_eq!(
        refusal("test", &|protocol| yard(protocol.component::<Number>(), "# only a comment\r\n")),
        None
    );
    assert_eq!(
        refusal("test", &|protocol| yard(protocol.component::<other::Number>(), "")),
        schema(r#""Number" differs"#)
    );
    assert_eq!(
        refusal("test", &|protocol| yard(protocol.component::<Dial>(), "")),
        schema(r#"the client lacks "Number", the server lacks "Dial""#)
    );
    assert_eq!(
        refusal("test", &|protocol| yard(
            protocol.component::<Number>(),
            "spawn = [{ name = 'x', at = [0, 0, 0] }]"
        )),
        Some(Refusal::MapMismatch(r#""yard" differs"#.into()))
    );
    assert_eq!(
        refusal("test", &|protocol| _ = protocol.version("1")),
        Some(Refusal::VersionMismatch(r#""1" against the server's "2""#.into()))
    );
    assert_eq!(refusal("tset", &|_| {}), Some(Refusal::UnknownGame("test".into())));
}
