use serde_json::json;

use crate::common::*;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Level(u8);

fn keeping() -> Game {
    persistent(game_with(|app| _ = app.character::<Level>())).board("kills", Board::default())
}

/// Gives the player a character, a value and a score.
fn progress(harness: &mut Harness, client: ClientId, level: u8) {
    harness.dress(client, Level(level));
    request(harness, client, move |services, player| {
        services.set(player, "gold", &level).and(services.submit(
            "kills",
            None,
            player,
            level.into(),
        ))
    })
    .unwrap();
    harness.run(ms(300));
}

fn level(harness: &mut Harness, client: ClientId) -> (u8, Option<u32>) {
    let player = harness.player(client);
    (harness.world(client).get::<Level>(player).unwrap().0, datum(harness, client, "gold"))
}

#[test]
fn a_game_can_require_accounts_forbid_typed_names_and_choose_who_plays_what() {
    let admit = |In(arriving): In<Arriving>| match arriving
        .claims
        .and_then(|claims| claims.get::<String>("tier"))
        .as_deref()
    {
        Some("staff") => Ok(Some(Role(7))),
        Some(_) => Ok(None),
        None => Err("buy the game first".into()),
    };
    let game = game_with(move |app| _ = app.admit(admit))
        .settings(|settings| (settings.guests, settings.typed_names) = (false, false));
    let mut harness = Harness::new(&game, 1).unwrap();
    assert_eq!(harness.try_join(|join| join), Err(Refusal::AccountNeeded));
    let [ada, bob, cy] = [
        ("ada", json!({ "tier": "staff", "name": "Ada" })),
        ("bob", json!({ "tier": "free" })),
        ("cy", json!({})),
    ]
    .map(|(subject, claims)| {
        let token = harness.sign_in(&format!("shop:{subject}"), claims);
        harness.try_join(|join| join.account(token).name("Admin"))
    });
    assert_eq!(cy, Err("buy the game first".into()));
    let (ada, bob) = (ada.unwrap(), bob.unwrap());
    harness.restart();
    come_back(&mut harness, &[ada, bob]);
    let seen = [ada, bob].map(|client| {
        let player = harness.player(client);
        let player = harness.world(client).entity(player);
        (
            player.get::<PlayerId>().unwrap().to_string(),
            player.get::<Player>().unwrap().name().to_owned(),
            player.get::<Role>().copied(),
            player.get::<Claims>().unwrap().get::<String>("tier").unwrap(),
        )
    });
    assert_eq!(
        seen,
        [
            ("shop:ada".into(), "Ada".into(), Some(Role(7)), "staff".into()),
            ("shop:bob".into(), "Player 2".into(), None, "free".into())
        ]
    );
    assert_eq!((harness.client(ada).identity(), harness.client(ada).roster().len()), (None, 2));
}

#[test]
fn a_guest_who_links_keeps_everything_and_gives_up_its_seat_and_its_token() {
    let (mut harness, guest) = at_home(&keeping());
    progress(&mut harness, guest, 9);
    let (identity, token, old_id) = (
        harness.client(guest).identity().unwrap().to_owned(),
        harness.sign_in("shop:ada", json!({})),
        harness.id(guest),
    );
    let ada = harness.try_join(|join| join.room("home").account(&token).link(&identity)).unwrap();
    assert_eq!(
        (harness.status(guest), harness.client(ada).identity()),
        (Status::Ended(Refusal::Linked), None)
    );
    assert_eq!(level(&mut harness, ada), (9, Some(9)));
    assert_eq!(
        harness.leaderboard("kills", BoardQuery::default()).unwrap().entries[0].player,
        Some(PlayerId::new("shop:ada"))
    );
    assert_eq!(harness.try_join(|join| join.identity(&identity)), Err(Refusal::Linked));

    // A room may still know the old id.
    request(&mut harness, ada, move |services, _| services.set(&old_id, "gold", &10)).unwrap();
    assert_eq!(datum(&mut harness, ada, "gold"), Some(10));
    assert!(harness.try_join(|join| join.room("home").account(&token).link(&identity)).is_ok());
}

#[test]
fn a_link_that_would_overwrite_is_refused_and_loses_nothing() {
    let (mut harness, guest) = at_home(&keeping());
    let (identity, token) = (
        harness.client(guest).identity().unwrap().to_owned(),
        harness.sign_in("shop:ada", json!({})),
    );
    let ada = harness.try_join(|join| join.account(&token)).unwrap();
    progress(&mut harness, guest, 2);
    progress(&mut harness, ada, 5);
    assert_eq!(
        harness.try_join(|join| join.account(&token).link(&identity)),
        Err(Refusal::AccountInUse)
    );
    assert_eq!(harness.status(guest), Status::Playing);
    assert_eq!(
        [guest, ada].map(|client| level(&mut harness, client)),
        [(2, Some(2)), (5, Some(5))]
    );
}

#[test]
fn an_export_has_all_of_a_player_and_an_erasure_leaves_none() {
    let (mut harness, bob) = at_home(&keeping());
    let token = harness.sign_in("shop:ada", json!({}));
    let ada = harness.try_join(|join| join.room("home").account(&token)).unwrap();
    progress(&mut harness, ada, 9);
    progress(&mut harness, bob, 4);
    let id = harness.id(ada);
    let export = harness.export_player(&id).unwrap();
    assert_eq!(
        [
            &export["data"][0]["value"],
            &export["scores"][0]["score"],
            &export["characters"][0]["components"]["Level"]
        ],
        [9, 9, 9]
    );

    harness.erase_player(&id).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.status(ada), harness.export_player(&id)),
        (Status::Ended(Refusal::Erased), Err(Refusal::Erased))
    );
    assert_eq!(
        served::<DatumSet>(&mut harness, bob, move |services, _| services.set(&id, "gold", &1)),
        Err(Refusal::Erased)
    );
    let board = harness.leaderboard("kills", BoardQuery::default()).unwrap();
    assert_eq!((board.total, board.entries[0].rank, board.entries[0].score), (1, 1, 4));
    let ada = harness.try_join(|join| join.account(&token)).unwrap();
    assert_eq!(level(&mut harness, ada), (0, None));

    harness.erase_player(&harness.id(bob)).unwrap();
    let identity = harness.client(bob).identity().unwrap().to_owned();
    assert_eq!(harness.try_join(|join| join.identity(identity)), Err(Refusal::Erased));
}

#[test]
fn a_ban_covers_its_room_or_its_game_outlives_a_crash_and_ends() {
    let (mut harness, [ada, bob, cy]) = start(&game(), [perfect(); 3]);
    let room = harness.client(ada).room().unwrap().to_owned();
    request(&mut harness, bob, |services, player| services.ban(player, seconds(600), "spam"))
        .unwrap();
    request(&mut harness, cy, |services, player| {
        services.ban_from_game(player, seconds(600), "cheats")
    })
    .unwrap();
    harness.run(ms(300));
    assert!(
        matches!(harness.status(bob), Status::Ended(Refusal::Banned { reason, .. }) if reason == "spam")
    );
    harness.crash();
    come_back(&mut harness, &[ada]);

    let [bob, cy] =
        [bob, cy].map(|client| harness.join().identity(harness.client(client).identity().unwrap()));
    let mut outcome = |join: Join| {
        harness
            .try_join(|_| join)
            .map(|client| harness.client(client).room() == Some(&room))
            .map_err(|why| why.name())
    };
    assert_eq!(
        [outcome(bob.clone().room(&room)), outcome(bob.clone()), outcome(cy.clone())],
        [Err("banned"), Ok(false), Err("banned")]
    );
    harness.skip(seconds(600));
    assert!(harness.try_join(|_| bob.room(&room)).is_ok() && harness.try_join(|_| cy).is_ok());
}

#[test]
fn a_known_player_is_not_let_in_while_the_store_cannot_say_whether_they_are_banned() {
    let (mut harness, [_, bob]) = start(&game(), [perfect(); 2]);
    let back = harness.leave(bob);
    harness.fail_store(0, u64::MAX);
    assert_eq!(harness.try_join(|_| back).unwrap_err().name(), "store_failed");
}

#[test]
fn a_room_that_wakes_from_an_older_save_does_not_bring_back_the_banned_or_the_erased() {
    let (mut harness, ada) = at_home(&game());
    let [bob, cy, dee] =
        ["home", "home", "far"].map(|room| harness.try_join(|join| join.room(room)).unwrap());
    harness.run(seconds(6));
    let (tokens, banned) = (
        [bob, cy].map(|client| harness.client(client).resume_token().unwrap().to_owned()),
        harness.id(bob),
    );
    request(&mut harness, dee, move |services, _| {
        services.ban_from_game(&banned, seconds(600), "cheats")
    })
    .unwrap();
    harness.erase_player(&harness.id(cy)).unwrap();
    harness.run(ms(200));
    harness.crash();
    let back = tokens.map(|token| harness.add(harness.join().resume(token), perfect()));
    come_back(&mut harness, &[ada]);
    assert!(back.iter().all(|client| matches!(harness.status(*client), Status::Ended(_))));
    assert_eq!(harness.client(ada).roster().len(), 1);
}

#[test]
fn a_ban_reaches_a_join_that_is_under_way_and_an_account_through_its_old_guest_id() {
    for ticks in 0..12 {
        let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
        let (back, id) = (harness.leave(bob).room("far"), harness.id(bob));
        harness.set_store_delay(ms(150));
        let bob = harness.add(back, perfect());
        (0..ticks).for_each(|_| harness.tick());
        request(&mut harness, ada, move |services, _| {
            services.ban_from_game(&id, seconds(600), "cheats")
        })
        .unwrap();
        harness.run(seconds(4));
        assert!(
            matches!(harness.status(bob), Status::Ended(Refusal::Banned { .. })),
            "after {ticks}"
        );
    }
    let (mut harness, [ada, guest]) = start(&game(), [perfect(); 2]);
    let (old, token, identity) = (
        harness.id(guest),
        harness.sign_in("shop:bob", json!({})),
        harness.client(guest).identity().unwrap().to_owned(),
    );
    let bob = harness.try_join(|join| join.account(token).link(identity)).unwrap();
    assert!(harness.erase_player(&old).unwrap_err().to_string().contains("shop:bob"));
    assert_eq!(
        served(&mut harness, ada, move |services, _| services.ban(&old, seconds(600), "cheats")),
        Ok(())
    );
    harness.run(ms(200));
    assert!(matches!(harness.status(bob), Status::Ended(Refusal::Banned { .. })));
}
