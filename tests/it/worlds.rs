use crate::common::*;

fn world() -> Game {
    persistent(game())
}

fn records_in(harness: &mut Harness, time: Duration) -> (u64, u64) {
    let before = (harness.count("journal_records"), harness.count("saves"));
    harness.run(time);
    (harness.count("journal_records") - before.0, harness.count("saves") - before.1)
}

#[test]
fn a_crash_keeps_every_change_and_lets_only_motion_and_what_is_opted_out_go_back() {
    let (mut harness, ada) =
        at_home(&persistent(game_with(|app| _ = app.checkpoint_only::<Blob>())));
    let player = harness.player(ada);
    let [(changed, a), (stripped, b), (despawned, c), (moved, d), (hidden, e)] = [1, 2, 3, 4, 5]
        .map(|number| {
            harness.spawn(ada, (Number(number), Dial(0.0), Blob("old".into()), Transform::IDENTITY))
        });
    harness.run(seconds(31));
    let world = harness.world(ada);
    world.entity_mut(changed).insert((
        Number(10),
        Owner(player),
        Transform::from_xyz(1.0, 0.0, 0.0),
    ));
    world.entity_mut(stripped).remove::<(Dial, Blob)>().insert((Claimable, ChildOf(changed)));
    world.entity_mut(moved).insert((Transform::from_xyz(4.0, 0.0, 0.0), Blob("new".into())));
    world.entity_mut(hidden).insert(Unsaved);
    world.despawn(despawned);
    world.insert_resource(Round(7));
    let drawn = world.resource_mut::<RoomRng>().random::<u64>();
    let (_, born) = harness.spawn(ada, (Number(6), Transform::from_xyz(6.0, 0.0, 0.0)));
    harness.tick();

    harness.crash();
    come_back(&mut harness, &[ada]);
    let x = |harness: &Harness, id| {
        harness.client(ada).entity(id).unwrap().pose().unwrap().position.x.round()
    };
    assert_eq!([a, d, born].map(|id| x(&harness, id)), [1.0, 0.0, 6.0]);
    assert!(
        harness.client(ada).entity(a).unwrap().is_mine()
            && !harness.sees(ada, c)
            && !harness.sees(ada, e)
    );
    assert_eq!(
        (harness.shown::<Dial>(ada, b), harness.shown(ada, d), harness.client(ada).resource()),
        (None, Some(Blob("old".into())), Some(Round(7)))
    );
    let world = harness.world(ada);
    assert!(
        !entity(world, b).contains::<Blob>()
            && entity(world, b).contains::<Claimable>()
            && entity(world, b).contains::<ChildOf>()
    );
    assert_eq!(numbers(world), [2, 4, 6, 10]);
    assert_ne!(
        world.resource_mut::<RoomRng>().random::<u64>(),
        drawn,
        "a roll cannot be had again"
    );
}

#[test]
fn nothing_is_written_while_nothing_changes_and_the_journal_is_trimmed() {
    let touching = |app: &mut App| {
        _ = app.add_systems(Tick, |mut numbers: Query<&mut Number>| {
            numbers.iter_mut().for_each(|mut number| number.set_changed())
        })
    };
    let (mut harness, ada) = at_home(&persistent(game_with(touching)));
    let (counter, _) = harness.spawn(ada, Number(0));
    harness.run(seconds(31));
    assert_eq!(records_in(&mut harness, seconds(90)), (0, 0));
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    assert_eq!(records_in(&mut harness, seconds(60)), (0, 2));

    for number in 1..=3_000 {
        harness.world(ada).entity_mut(counter).insert(Number(number));
        harness.tick();
    }
    assert!((600..=1_200).contains(&count_rows(&mut harness, "SELECT COUNT(*) FROM journal")));
}

#[test]
fn with_slow_commits_nobody_hears_early_and_every_frame_still_comes() {
    let counting = |app: &mut App| {
        _ = app.add_systems(Tick, |info: Res<RoomInfo>, mut commands: Commands| {
            commands.insert_resource(Round(info.tick() as u32))
        })
    };
    for delay in [ms(50), ms(400)] {
        let (mut harness, ada) = at_home(&persistent(game_with(counting)));
        harness.set_store_delay(delay);
        harness.run(seconds(12));
        let before = harness.client(ada).traffic().frames;
        for _ in 0..400 {
            harness.tick();
            let behind = harness.world(ada).resource::<Round>().0
                - harness.client(ada).resource::<Round>().unwrap().0;
            assert!(
                (delay..=2 * delay + ms(50)).contains(&(ms(50) * behind)),
                "{behind} ticks at {delay:?}"
            );
        }
        assert!((harness.client(ada).traffic().frames - before).abs_diff(400) <= 8, "{delay:?}");

        let seen = harness.client(ada).resource::<Round>().unwrap().0;
        harness.crash();
        harness.run_until(|harness| harness.world_of("home").is_some());
        assert!(harness.world_of("home").unwrap().resource::<Round>().0 > seen);
    }
}

#[test]
fn a_store_that_fails_or_hangs_stops_play_by_name_and_the_last_good_state_comes_back() {
    let (fail, hang): (fn(&mut Harness), fn(&mut Harness)) =
        (|harness| harness.fail_store(0, u64::MAX), |harness| harness.set_store_delay(seconds(12)));
    for (breakage, kept) in [(fail, vec![1]), (hang, vec![1, 2])] {
        let (mut harness, ada) = at_home(&world());
        harness.spawn(ada, Number(1));
        harness.tick();
        breakage(&mut harness);
        let (ticks, (_, unheard)) = (harness.count("ticks"), harness.spawn(ada, Number(2)));
        harness.run(seconds(9));
        assert!(
            harness.rooms().is_empty()
                && !harness.sees(ada, unheard)
                && harness.count("ticks") <= ticks + 40
        );
        assert_eq!(
            (harness.refusals(ada), fault_kinds(&harness)[0]),
            (vec!["store_failed"], "store_failures")
        );

        harness.fail_store(0, 0);
        harness.set_store_delay(Duration::ZERO);
        come_back(&mut harness, &[ada]);
        assert_eq!(numbers(harness.world(ada)), kept);
    }
}

#[test]
fn a_panic_undoes_its_tick_and_the_room_comes_back_until_it_has_failed_too_often() {
    let fragile = |app: &mut App| {
        _ = app.add_systems(Tick, |numbers: Query<&Number>| {
            assert!(numbers.iter().all(|number| number.0 != 13))
        })
    };
    let (mut harness, ada) = at_home(&persistent(game_with(fragile)));
    let mut waits = Vec::new();
    for number in 1..=5 {
        harness.spawn(ada, Number(number));
        harness.tick();
        harness.spawn(ada, Number(13));
        harness.tick();
        let failed = harness.now();
        harness.run_until(|harness| !harness.rooms().is_empty());
        waits.push((harness.now() - failed).as_secs());
        come_back(&mut harness, &[ada]);
    }
    assert_eq!((numbers(harness.world(ada)), waits), (vec![1, 2, 3, 4, 5], vec![0, 1, 2, 4, 8]));
    harness.spawn(ada, Number(13));
    harness.run(seconds(60));
    assert!(matches!(
        (harness.client(ada).status().clone(), harness.try_join(|join| join.room("home"))),
        (Status::Ended(Refusal::RoomFailed(_)), Err(Refusal::RoomFailed(_)))
    ));
    assert_eq!(fault_kinds(&harness).last(), Some(&"halted_rooms"));

    harness.wake_room("home").unwrap();
    let bob = harness.try_join(|join| join.room("home")).unwrap();
    assert_eq!(numbers(harness.world(bob)), [1, 2, 3, 4, 5]);
}

#[test]
fn a_message_whose_effect_was_recorded_is_not_handled_again() {
    let counting = |app: &mut App| {
        _ = app
            .insert_resource(Round(0))
            .add_observer(|_: On<Received<Raw>>, mut round: ResMut<Round>| round.0 += 1)
    };
    let (mut harness, ada) =
        at_home(&persistent(game_of(|protocol| _ = protocol.message_to_room::<Raw>(), counting)));
    harness.set_store_delay(seconds(1));
    // The first lands unanswered, and the second waits behind it.
    for _ in 0..2 {
        harness.client_mut(ada).send(Address::Server, &Raw(vec![])).unwrap();
        harness.run(ms(200));
    }
    assert_eq!(
        (*harness.world(ada).resource::<Round>(), harness.client(ada).resource()),
        (Round(2), Some(Round(0)))
    );
    harness.set_store_delay(Duration::ZERO);
    harness.crash();
    come_back(&mut harness, &[ada]);
    harness.run(seconds(1));
    assert_eq!(
        (harness.client(ada).resource(), harness.client(ada).is_caught_up()),
        (Some(Round(2)), true)
    );
}

#[test]
fn players_wait_in_line_for_a_full_world_in_their_order() {
    let (mut harness, [ada]) =
        start(&world().settings(|settings| (settings.seats, settings.line) = (1, 3)), [perfect()]);
    let [bob, cy, di] = [(); 3].map(|()| {
        let client = harness.add(harness.join(), perfect());
        harness.run(ms(300));
        client
    });
    assert_eq!(harness.try_join(|join| join), Err(Refusal::RoomFull));
    harness.run(seconds(60));
    let statuses =
        |harness: &Harness| [bob, cy, di].map(|client| harness.client(client).status().clone());
    assert_eq!(
        (statuses(&harness), harness.rooms()),
        ([1, 2, 3].map(Status::InLine), vec!["world"])
    );

    harness.client_mut(cy).leave();
    harness.leave(ada);
    let late = harness.add(harness.join(), perfect());
    harness.run(seconds(7));
    assert_eq!(
        statuses(&harness),
        [Status::Playing, Status::Ended(Refusal::Left), Status::InLine(1)]
    );
    assert_ne!(*harness.client(late).status(), Status::Playing);
}

#[test]
fn a_damaged_save_falls_back_only_where_the_journal_makes_that_lossless() {
    const NEWEST: &str =
        "UPDATE saves SET data = substr(data, 2) WHERE number = (SELECT MAX(number) FROM saves)";
    let damaged = |game: Game, statements| {
        let (mut harness, ada) = at_home(&game);
        for number in 1..=3 {
            harness.spawn(ada, Number(number));
            harness.run(seconds(if number < 3 { 31 } else { 1 }));
        }
        tamper(&mut harness, statements);
        let joined = harness
            .try_join(|join| join.room("home"))
            .map(|bob| numbers(harness.world(bob)))
            .map_err(|why| why.name());
        (joined, harness)
    };
    let (joined, harness) = damaged(world(), NEWEST);
    assert_eq!((joined, fault_kinds(&harness)), (Ok(vec![1, 2, 3]), vec!["damaged_saves"]));

    for statements in [
        "UPDATE saves SET data = x'00'",
        "DELETE FROM journal WHERE number = (SELECT MAX(number) FROM journal)",
        "UPDATE journal SET data = substr(data, 2)",
    ] {
        let (joined, mut harness) = damaged(world(), statements);
        assert_eq!(
            (joined, harness.saves("home").unwrap().len()),
            (Err("save_refused"), 2),
            "{statements}"
        );
        assert!(matches!(harness.wake_room("home"), Err(Refusal::SaveRefused(_))));
        harness.reset_room("home").unwrap();
        harness.try_join(|join| join.room("home")).unwrap();
    }

    let (joined, mut harness) = damaged(game(), NEWEST);
    assert_eq!((joined, fault_kinds(&harness)), (Ok(vec![]), vec!["refused_saves"]));
    assert!(harness.saves("home").unwrap().iter().any(|save| save.kind == SaveKind::Aside));
}

#[test]
fn a_room_that_panics_behind_a_slow_save_comes_back_once() {
    let fragile = |app: &mut App| {
        _ = app.add_systems(Tick, |numbers: Query<&Number>| assert!(numbers.is_empty()))
    };
    let (mut harness, ada) = at_home(&persistent(game_with(fragile)));
    harness.set_store_delay(ms(1_500));
    harness.world(ada).commands().save_room();
    harness.world(ada).flush();
    harness.tick();
    harness.spawn(ada, Number(1));
    harness.run(seconds(30));
    assert_eq!(
        (harness.rooms(), fault_kinds(&harness), harness.client(ada).status()),
        (vec!["home"], vec!["failed_rooms"], &Status::Playing)
    );
    assert!(harness.world_of("home").is_some());
}

#[test]
fn any_listed_save_can_be_restored_and_a_reset_keeps_the_journal_of_a_room_that_is_down() {
    let (mut harness, ada) = at_home(&world());
    for number in 1..=2 {
        harness.spawn(ada, Number(number));
        harness.run(seconds(31));
    }
    let restored = |harness: &mut Harness, pick: fn(Vec<heronry::SaveInfo>) -> u64| {
        let number = pick(harness.saves("home").unwrap());
        harness.restore_room("home", number, false).unwrap();
        let bob = harness.try_join(|join| join.room("home")).unwrap();
        (numbers(harness.world(bob)), bob)
    };
    let (found, bob) = restored(&mut harness, |saves| saves[0].number);
    assert_eq!(found, [1]);

    harness.spawn(bob, Number(3));
    harness.tick();
    harness.crash();
    harness.reset_room("home").unwrap();
    assert_eq!(restored(&mut harness, |saves| saves.last().unwrap().number).0, [1, 3]);
}

#[test]
fn clients_make_no_lasting_worlds_unless_the_game_says_so() {
    let mut harness =
        Harness::new(&game().settings(|settings| settings.persistent = true), 1).unwrap();
    assert_eq!(harness.try_join(|join| join.room("mine")), Err(Refusal::NoSuchRoom));
    harness.try_join(|join| join.room("world")).unwrap();
}
