use crate::common::*;

fn claim(harness: &mut Harness, client: ClientId, id: NetId) -> Result<(), Refusal> {
    harness.tick();
    harness.client_mut(client).claim(id);
    harness.run(ms(200));
    let events = harness.events(client);
    let [ClientEvent::Claimed { result, .. }] = &events[..] else { panic!("{events:?}") };
    result.clone()
}

fn place(harness: &mut Harness, client: ClientId, x: f32) {
    let body = harness.body(client);
    harness.world(client).entity_mut(body).insert(Transform::from(at(x)));
}

/// Ada owns it, Bob has asked for it, and she has heard.
fn asked() -> (Harness, [ClientId; 3], Entity, Ask) {
    let (mut harness, [ada, bob, cy]) = start(&game(), [perfect(); 3]);
    let (entity, id) = harness.spawn(ada, Transfer::Ask);
    assert_eq!(claim(&mut harness, ada, id), Ok(()));
    harness.client_mut(bob).claim(id);
    harness.run(ms(200));
    let [ClientEvent::Asked(ask)] = harness.events(ada)[..] else { panic!("she was not asked") };
    assert_eq!((ask.id, ask.by, harness.events(bob)), (id, harness.seat(bob), vec![]));
    (harness, [ada, bob, cy], entity, ask)
}

#[test]
fn the_default_grants_only_what_the_server_owns_and_has_marked() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let [marked, never] = [Transfer::default(), Transfer::Never]
        .map(|policy| harness.spawn(ada, (Claimable, policy)).1);
    assert_eq!(claim(&mut harness, ada, never), Err(Refusal::NotAllowed));
    assert_eq!(claim(&mut harness, ada, marked), Ok(()));
    assert_eq!(claim(&mut harness, bob, marked), Err(Refusal::NotAllowed));
    harness.client_mut(ada).release(marked);
    harness.tick();
    assert_eq!(claim(&mut harness, bob, marked), Ok(()));
}

#[test]
fn an_owner_gives_to_a_connected_player_only() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let (player, to) = (harness.player(ada), harness.seat(bob));
    let (_, id) = harness.spawn(ada, Owner(player));
    harness.tick();
    [SeatId(9), to, to].into_iter().for_each(|seat| harness.client_mut(ada).give(id, seat));
    harness.run(ms(200));
    assert_eq!(harness.refusals(ada), ["gone", "not_owner"]);
    assert!(harness.client(bob).entity(id).unwrap().is_mine());
}

#[test]
fn closer_needs_a_body_that_is_nearer_by_the_margin() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let (_, id) = harness.spawn(ada, (Transfer::Closer { by: 1.0 }, Transform::IDENTITY));
    place(&mut harness, ada, 5.0);
    assert_eq!(claim(&mut harness, ada, id), Ok(()));
    for (x, expected) in [(-4.0, Err(Refusal::Declined)), (3.9, Ok(()))] {
        place(&mut harness, bob, x);
        assert_eq!(claim(&mut harness, bob, id), expected);
    }
    let body = harness.body(bob);
    harness.world(bob).despawn(body);
    assert_eq!(claim(&mut harness, ada, id), Ok(()));
    assert_eq!(claim(&mut harness, bob, id), Err(Refusal::NotAllowed));
}

#[test]
fn the_games_judge_decides_and_one_that_cannot_run_refuses() {
    let game = game_with(|app| {
        _ = app.judge_transfers(|In(_): In<TransferRequest>, round: Res<Round>| round.0 > 1)
    });
    let (mut harness, [ada]) = start(&game, [perfect()]);
    let (_, id) = harness.spawn(ada, Transfer::Judged);
    assert_eq!(
        (claim(&mut harness, ada, id).unwrap_err().name(), harness.faults().len()),
        ("invalid", 1)
    );
    for (round, expected) in [(1, Err(Refusal::Declined)), (2, Ok(()))] {
        harness.world(ada).insert_resource(Round(round));
        assert_eq!(claim(&mut harness, ada, id), expected);
    }
}

#[test]
fn an_ask_follows_the_owners_word_and_blocks_a_second() {
    for (is_given, result) in [(true, Ok(())), (false, Err(Refusal::Declined))] {
        let (mut harness, [ada, bob, cy], _, ask) = asked();
        assert_eq!(claim(&mut harness, cy, ask.id), Err(Refusal::Pending));
        harness.client_mut(cy).consent(ask, !is_given);
        harness.tick();
        harness.client_mut(ada).consent(ask, is_given);
        harness.run(seconds(6));
        assert_eq!(harness.events(bob), [ClientEvent::Claimed { id: ask.id, result }]);
        assert_eq!(harness.client(bob).entity(ask.id).unwrap().is_mine(), is_given);
    }
}

#[test]
fn an_ask_times_out_after_five_seconds_and_a_late_yes_gives_nothing() {
    let (mut harness, [ada, bob, _], _, ask) = asked();
    harness.run(ms(4_700));
    assert_eq!(harness.events(bob), []);
    harness.run(ms(300));
    harness.client_mut(ada).consent(ask, true);
    harness.run(ms(200));
    assert_eq!(harness.refusals(bob), ["timeout"]);
    assert!(harness.client(ada).entity(ask.id).unwrap().is_mine());
}

#[test]
fn an_ask_is_answered_at_once_when_its_ground_goes() {
    let ends: [(fn(&mut Harness, [ClientId; 3], Entity), &[&str]); 5] = [
        (
            |harness, [ada, ..], entity| {
                _ = harness.world(ada).entity_mut(entity).insert(Transfer::Never)
            },
            &["not_allowed"],
        ),
        (|harness, [ada, ..], _| harness.client_mut(ada).leave(), &["gone"]),
        (|harness, [ada, ..], entity| _ = harness.world(ada).despawn(entity), &["gone"]),
        (
            |harness, [.., cy], entity| {
                let player = harness.player(cy);
                harness.world(cy).entity_mut(entity).insert(Owner(player));
            },
            &["gone"],
        ),
        (
            |harness, [ada, ..], _| harness.world(ada).commands().close_room("done"),
            &["room_closed"; 2],
        ),
    ];
    for (end, expected) in ends {
        let (mut harness, clients, entity, _) = asked();
        end(&mut harness, clients, entity);
        harness.run(ms(150));
        assert_eq!(harness.refusals(clients[1]), expected);
    }
}

#[test]
fn an_asker_that_has_left_gets_nothing_and_a_dropped_owner_is_gone() {
    let (mut harness, [ada, bob, cy], entity, ask) = asked();
    harness.leave(bob);
    harness.client_mut(ada).consent(ask, true);
    harness.tick();
    harness.set_link(ada, cut());
    harness.run(seconds(6));
    assert_eq!(claim(&mut harness, cy, ask.id), Err(Refusal::Gone));
    assert_eq!(harness.world(cy).get(entity).copied(), Some(Owner(harness.player(ada))));
}

#[test]
fn claims_in_one_tick_favour_no_seat_and_a_seed_repeats_them() {
    let winners = || {
        let (mut harness, clients) = start(&game(), [perfect(); 3]);
        let race = |_| {
            let (_, id) = harness.spawn(clients[0], Claimable);
            harness.tick();
            clients.iter().for_each(|client| harness.client_mut(*client).claim(id));
            harness.run(ms(100));
            harness.client(clients[0]).entity(id).unwrap().owner().unwrap().0
        };
        (0..150).map(race).collect::<Vec<_>>()
    };
    let first = winners();
    assert!((0..3).all(|seat| first.iter().filter(|winner| **winner == seat).count() > 30));
    assert_eq!(first, winners());
}

#[test]
fn a_player_owns_and_writes_their_own_entity_and_cannot_part_with_it() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let id = harness.client(ada).player().unwrap().id();
    harness.dress(ada, Dial(0.0));
    harness.client_mut(ada).write(id, &Dial(1.0)).unwrap();
    harness.client_mut(ada).release(id);
    harness.client_mut(bob).write(id, &Dial(2.0)).unwrap();
    harness.run(ms(300));
    assert_eq!([ada, bob].map(|client| harness.refusals(client)), [["not_allowed"], ["not_owner"]]);
    assert_eq!(harness.shown(bob, id), Some(Dial(1.0)));
}
