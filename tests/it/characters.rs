use heronry::games::homestead::{self, Coin, Mint, Purse};

use crate::common::*;

fn purse(harness: &mut Harness, client: ClientId) -> Purse {
    let player = harness.player(client);
    *harness.world(client).get(player).unwrap()
}

fn pay(harness: &mut Harness, client: ClientId, coins: u64) {
    let player = harness.player(client);
    harness.world(client).get_mut::<Purse>(player).unwrap().coins += coins;
    harness.tick();
}

fn as_player_of(harness: &Harness, client: ClientId, room: &str) -> Join {
    harness.join().identity(harness.client(client).identity().unwrap()).room(room)
}

/// Tries until the player has a seat there.
fn go(harness: &mut Harness, client: ClientId, room: &str) -> ClientId {
    let join = as_player_of(harness, client, room);
    (0..5).find_map(|_| harness.try_join(|_| join.clone()).ok()).unwrap()
}

#[test]
fn a_character_follows_its_player_and_no_two_rooms_hold_it() {
    let (mut harness, home) = at_home(&homestead::game());
    pay(&mut harness, home, 5);
    harness.set_store_delay(ms(120));
    let away = harness.add(as_player_of(&harness, home, "away"), perfect());
    harness.run_until(|harness| {
        let holders = ["home", "away"].into_iter().filter(|room| {
            harness.world_of(room).is_some_and(|world| !all(world, |_: Purse| ()).is_empty())
        });
        assert!(holders.count() <= 1);
        *harness.client(away).status() == Status::Playing
    });
    assert_eq!(
        (purse(&mut harness, away).coins, harness.client(home).status()),
        (5, &Status::Ended(Refusal::Replaced))
    );

    pay(&mut harness, away, 2);
    fall_asleep(&mut harness, away);
    harness.restart();
    let home = go(&mut harness, away, "home");
    assert_eq!(purse(&mut harness, home).coins, 7);
}

#[test]
fn a_room_that_cannot_answer_keeps_its_character_and_one_that_is_halted_gives_it_up() {
    let (mut harness, home) = at_home(&homestead::game());
    pay(&mut harness, home, 5);
    tamper(&mut harness, "UPDATE saves SET data = x'00'");
    let away = go(&mut harness, home, "away");
    assert_eq!(purse(&mut harness, away).coins, 5);

    tamper(&mut harness, "UPDATE characters SET data = x'00'");
    harness.run(seconds(1));
    let join = as_player_of(&harness, away, "away");
    assert!(matches!(harness.try_join(|_| join), Err(Refusal::SaveRefused(_))));
    assert_eq!(
        count_rows(&mut harness, "SELECT LENGTH(data) FROM characters"),
        1,
        "it is left as it was"
    );
    harness.try_join(|join| join.room("away")).unwrap();
}

#[test]
fn a_reset_and_retention_keep_characters_and_a_restore_first_names_those_changed() {
    let game = homestead::game()
        .settings(|settings| settings.retention = Some(Retention::For(seconds(600))));
    let (mut harness, ada) = at_home(&game);
    let bob = harness.try_join(|join| join.room("home")).unwrap();
    harness.world(ada).commands().save_room();
    harness.world(ada).flush();
    harness.run(seconds(1));
    pay(&mut harness, ada, 5);
    let [ada_id, bob_id] = [ada, bob].map(|client| {
        let player = harness.player(client);
        harness.world(client).get::<PlayerId>(player).unwrap().to_string()
    });
    let save = harness.saves("home").unwrap().pop().unwrap().number;
    let refusal = harness.restore_room("home", save, false).unwrap_err().to_string();
    assert!(
        refusal.contains(&ada_id)
            && !refusal.contains(&bob_id)
            && *harness.client(ada).status() == Status::Playing
    );

    harness.restore_room("home", save, true).unwrap();
    let ada = go(&mut harness, ada, "home");
    assert_eq!((purse(&mut harness, ada).coins, harness.client(ada).roster().len()), (5, 1));
    harness.world(ada).insert_resource(Mint { made: 1_000 });
    harness.reset_room("home").unwrap();
    let ada = go(&mut harness, ada, "home");
    assert!(
        purse(&mut harness, ada).coins == 5 && harness.world(ada).resource::<Mint>().made < 1_000
    );
    fall_asleep(&mut harness, ada);
    harness.skip(seconds(700));
    assert_eq!(harness.saves("home"), Err(Refusal::NoSuchRoom));
    let ada = go(&mut harness, ada, "home");
    assert_eq!(purse(&mut harness, ada).coins, 5);
}

/// Three bots play, and one of them moves to another world, while a checkpoint falls due. From the
/// `step`th statement of that the store fails. Gives how many statements there were.
fn move_during_trouble(seed: u64, step: u64, failures: u64, then_crash: bool) -> u64 {
    let game = homestead::game()
        .settings(|settings| (settings.save_every, settings.seats) = (Some(seconds(1)), 4));
    let mut harness = Harness::new(&game, seed).unwrap();
    let mut bots = [(); 3].map(|()| harness.try_join(|join| join.room("home")).unwrap());
    bots.iter().for_each(|bot| harness.play(*bot, "settler"));
    harness.set_store_delay(ms(seed % 3 * 40));
    harness.run(seconds(2));

    let (first, mover) =
        (harness.store_steps(), harness.add(as_player_of(&harness, bots[0], "away"), perfect()));
    harness.fail_store(step, failures);
    let end = harness.now() + ms(1_200);
    harness.run_until(|harness| {
        harness.now() >= end || (then_crash && harness.store_steps() > first.saturating_add(step))
    });
    let steps = harness.store_steps() - first;
    let shown = bots
        .map(|bot| harness.client(bot).player().and_then(|player| player.get::<Purse>()).unwrap());
    if then_crash {
        harness.crash()
    } else {
        harness.fail_store(0, 0)
    }
    come_back(&mut harness, &[bots[1], bots[2], mover]);

    // Everyone ends in one world, where every coin must be in one place.
    bots[0] = go(&mut harness, bots[0], "home");
    bots = bots.map(|bot| {
        if *harness.client(bot).status() == Status::Playing {
            bot
        } else {
            go(&mut harness, bot, "home")
        }
    });
    let purses = bots.map(|bot| purse(&mut harness, bot));
    let world = harness.world_of("home").unwrap();
    let context = format!("seed {seed}, step {step}, {failures} failures, crash: {then_crash}");
    assert_eq!(
        purses.iter().map(|purse| purse.coins).sum::<u64>() + all(world, |_: Coin| ()).len() as u64,
        world.resource::<Mint>().made,
        "{context}"
    );
    assert!(
        purses.iter().zip(shown).all(|(now, shown)| now.picked >= shown.picked
            && now.received >= shown.received
            && now.given >= shown.given),
        "{context}"
    );
    assert_eq!(
        [harness.script_count("coins_lost"), harness.script_count("coins_doubled")],
        [0, 0],
        "{context}"
    );
    assert!(harness.script_count("pickups") > 3, "{context}");
    steps
}

#[test]
fn no_coin_is_lost_or_doubled_whichever_statement_fails() {
    for seed in seeds(1) {
        let steps = move_during_trouble(seed, u64::MAX, 0, false);
        assert!(steps > 50, "{steps}");
        (0..steps).for_each(|step| _ = move_during_trouble(seed, step, 1, false));
    }
}

#[test]
fn no_coin_is_lost_or_doubled_whichever_statement_the_server_dies_at() {
    for seed in seeds(1).map(|seed| seed + 1) {
        (0..move_during_trouble(seed, u64::MAX, 0, false))
            .for_each(|step| _ = move_during_trouble(seed, step, u64::MAX, true));
    }
}

#[test]
fn the_bots_do_notice_a_store_that_has_gone_back() {
    let (mut harness, bots) = start(&homestead::game(), [perfect(); 4]);
    bots.iter().for_each(|bot| harness.play(*bot, "settler"));
    let folder = tempfile::tempdir().unwrap();
    harness.back_up(folder.path().join("old"));
    harness.run(seconds(10));
    harness.start_from(folder.path().join("old"));
    come_back(&mut harness, &bots);
    harness.run(seconds(1));
    assert!(harness.script_count("coins_lost") > 10 && harness.script_count("coins_doubled") > 10);
}

#[test]
fn the_journal_is_trimmed_when_only_characters_change() {
    let (mut harness, ada) =
        at_home(&homestead::game().settings(|settings| settings.save_every = Some(seconds(1))));
    (0..200).for_each(|_| pay(&mut harness, ada, 1));
    assert!(count_rows(&mut harness, "SELECT COUNT(*) FROM journal") <= 42);
}
