use crate::common::*;

#[test]
fn a_value_outlives_its_room_and_only_the_newest_version_may_replace_it() {
    let (mut harness, ada) = at_home(&game());
    let set_if = |harness: &mut Harness, client, value: Option<u32>, version| {
        served::<DatumSet>(harness, client, move |services, player| {
            services.set_if(player, "gold", &value, version)
        })
        .map(|set| set.version)
    };
    let first = set_if(&mut harness, ada, Some(5), 0).unwrap();
    assert_eq!(set_if(&mut harness, ada, Some(6), 0), Err(Refusal::VersionConflict(first)));

    let back = harness.leave(ada).room("far");
    harness.restart();
    let ada = harness.try_join(|_| back).unwrap();
    let bob = harness.try_join(|join| join.room("far")).unwrap();
    assert_eq!([ada, bob].map(|client| datum(&mut harness, client, "gold")), [Some(5), None]);
    assert_eq!(set_if(&mut harness, ada, None, first), Ok(0));
    let again = set_if(&mut harness, ada, Some(7), 0).unwrap();
    assert_eq!(set_if(&mut harness, ada, Some(8), first), Err(Refusal::VersionConflict(again)));
}

#[test]
fn what_is_too_large_too_many_or_not_a_number_is_refused() {
    let (mut harness, ada) = at_home(&game());
    let mut refusal =
        |ask: fn(&mut Services, Entity) -> _| request(&mut harness, ada, ask).unwrap_err().name();
    assert_eq!(
        refusal(|services, player| services.set(player, "diary", &"x".repeat(17_000))),
        "too_large"
    );
    assert_eq!(refusal(|services, player| services.set(player, "", &1)), "bad_request");
    assert_eq!(refusal(|services, player| services.set(player, "speed", &f32::NAN)), "bad_request");
    assert_eq!(refusal(|services, _| services.get(Entity::PLACEHOLDER, "gold")), "not_in_room");
    assert_eq!(
        refusal(|services, player| (0..)
            .find_map(|_| services.get(player, "gold").err())
            .map(Err)
            .unwrap()),
        "room_busy"
    );

    harness.run(seconds(1));
    (0..128).for_each(|key| {
        _ = request(&mut harness, ada, move |services, player| {
            services.set(player, &key.to_string(), &key)
        })
        .unwrap()
    });
    assert_eq!(
        served::<DatumSet>(&mut harness, ada, |services, player| services.set(player, "more", &1)),
        Err(Refusal::TooManyKeys)
    );
    assert!(
        served::<DatumSet>(&mut harness, ada, |services, player| services.set(player, "7", &1))
            .is_ok()
    );
}

#[test]
fn requests_of_one_tick_are_carried_out_in_order() {
    let game = game_with(|app| {
        app.add_observer(|read: On<Served<Datum>>, mut log: ResMut<Log>| {
            log.0.push(format!("{:?}", read.result.as_ref().unwrap().value::<u32>().unwrap()))
        });
    });
    let (mut harness, ada) = at_home(&game);
    harness.set_store_delay(ms(120));
    for value in 1..=2 {
        request(&mut harness, ada, move |services, player| {
            services.get(player, "gold")?;
            services.set(player, "gold", &value)?;
            services.get(player, "gold")
        })
        .unwrap();
        harness.tick();
    }
    harness.run(seconds(2));
    assert_eq!(harness.log(ada), ["joined", "None", "Some(1)", "Some(1)", "Some(2)"]);
}

#[test]
fn a_write_that_times_out_still_lands() {
    let (mut harness, ada) = at_home(&game());
    harness.fail_store(0, u64::MAX);
    assert_eq!(
        served::<DatumSet>(&mut harness, ada, |services, player| services.set(player, "gold", &3)),
        Err(Refusal::Timeout)
    );
    harness.fail_store(0, 0);
    harness.run(seconds(6));
    assert_eq!(datum(&mut harness, ada, "gold"), Some(3));
}

/// The room pays when it asks, and is paid when it is answered, so both must happen once or not at all.
#[test]
fn a_write_lands_and_is_answered_once_whichever_statement_fails_or_the_server_dies_at() {
    let banking = game_with(|app| {
        app.insert_resource(Round(100)).add_observer(
            |set: On<Served<DatumSet>>, mut purse: ResMut<Round>| {
                purse.0 += if set.result.is_ok() { 1_000 } else { 50_000 }
            },
        );
    });
    for game in [
        banking.clone().settings(|settings| settings.save_every = Some(seconds(1))),
        persistent(banking),
    ] {
        for (step, then_crash) in (0..20).flat_map(|step| [(step, false), (step, true)]) {
            let (mut harness, ada) = at_home(&game);
            harness.run(seconds(6));
            harness.fail_store(step, if then_crash { u64::MAX } else { 1 });
            harness.world(ada).resource_mut::<Round>().0 -= 1;
            request(&mut harness, ada, |services, player| services.set_if(player, "gold", &1, 0))
                .unwrap();
            harness.run(ms(300));
            then_crash.then(|| harness.crash());
            harness.fail_store(0, 0);
            come_back(&mut harness, &[ada]);
            let outcome =
                (datum(&mut harness, ada, "gold"), harness.world(ada).resource::<Round>().0);
            assert!(
                [(Some(1), 1_099), (None, 100)].contains(&outcome),
                "{outcome:?} at step {step}, crash: {then_crash}"
            );
        }
    }
}

#[test]
fn no_read_overtakes_a_write_whose_commit_has_failed() {
    let (mut harness, ada) = at_home(&game());
    harness.run(seconds(1));
    harness.fail_store(0, 1);
    request(&mut harness, ada, |services, player| services.set(player, "gold", &5)).unwrap();
    harness.tick();
    assert_eq!(datum(&mut harness, ada, "gold"), Some(5));

    let asked = harness.now();
    harness.fail_store(0, 1);
    assert!(
        served::<DatumSet>(&mut harness, ada, |services, player| services.set(player, "gold", &6))
            .is_ok()
    );
    assert!(harness.now() < asked + seconds(1));
}
