use heronry::rapier::prelude::RigidBody;

use crate::common::*;

fn notes(harness: &Harness, client: ClientId) -> usize {
    harness.client(client).entities().filter(|seen| seen.has::<Note>()).count()
}

fn x_of(harness: &Harness, client: ClientId, id: NetId) -> f32 {
    harness.client(client).entity(id).unwrap().pose().unwrap().position.x
}

#[test]
fn a_spawn_shows_at_once_never_blinks_and_takes_what_follows_it() {
    let (mut harness, [ada, bob]) = start(&game(), [link(200, 0.2), perfect()]);
    let (to, client) = (harness.seat(bob), harness.client_mut(ada));
    let (first, second) =
        (client.spawn_at(&note(1), at(2.0)).unwrap(), client.spawn(&note(2)).unwrap());
    client.write(first, &Target(second)).unwrap();
    client.give(second, to);
    for _ in 0..80 {
        assert!(harness.client(ada).entity(first).unwrap().is_mine());
        assert_eq!((notes(&harness, ada), x_of(&harness, ada, first)), (2, 2.0));
        harness.tick();
    }
    assert_eq!(harness.events(ada), [ClientEvent::Released { id: second, result: Ok(()) }]);
    assert_eq!(
        (harness.shown(bob, first), harness.shown(bob, second)),
        (Some(Target(second)), Some(note(2)))
    );
}

#[test]
fn a_refused_spawn_is_withdrawn_and_so_is_one_that_the_game_removes_at_once() {
    let game = game_with(|app| {
        app.validate(|In(write): In<Write<Note>>| {
            if write.value == note(1) {
                Verdict::Refuse("too short".into())
            } else {
                Verdict::Accept
            }
        })
        .add_systems(Tick, |notes: Query<Entity, With<Note>>, mut commands: Commands| {
            notes.iter().for_each(|note| commands.entity(note).despawn())
        });
    });
    let (mut harness, [ada]) = start(&game, [link(100, 0.0)]);
    let [id, _] = [1, 2].map(|length| harness.client_mut(ada).spawn(&note(length)).unwrap());
    harness.client_mut(ada).write(id, &Dial(1.0)).unwrap();
    assert_eq!(notes(&harness, ada), 2);
    harness.run(seconds(1));
    assert_eq!(
        (notes(&harness, ada), harness.events(ada)),
        (0, vec![ClientEvent::WriteRefused { id, refusal: "too short".into() }])
    );
}

#[test]
fn only_creatable_kinds_are_spawned_and_only_ones_own_despawned() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    assert_eq!(
        harness.client_mut(ada).spawn(&Dial(0.0)),
        Err(Refusal::Undeclared("creatable::<Dial>".into()))
    );
    let player = harness.player(ada);
    let [plain, lasting] = [
        harness.spawn(ada, Owner(player)).1,
        harness.spawn(ada, (Owner(player), note(1), Undeletable)).1,
    ];
    let id = harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.run(ms(200));
    harness.client_mut(bob).despawn(id).unwrap();
    harness.client_mut(ada).write(plain, &note(1)).unwrap();
    [plain, lasting].into_iter().for_each(|id| harness.client_mut(ada).despawn(id).unwrap());
    harness.run(ms(200));
    assert_eq!(
        (harness.refusals(ada), harness.refusals(bob), notes(&harness, bob)),
        (vec!["not_allowed", "not_allowed", "no_component"], vec!["not_owner"], 2)
    );
    harness.client_mut(ada).despawn(id).unwrap();
    harness.run(ms(200));
    assert!(!harness.sees(bob, id) && !harness.sees(ada, id));
}

#[test]
fn the_default_caps_hold_for_a_kind_and_for_a_player_even_after_a_rejoin() {
    let (mut harness, clients) = start(&game(), [perfect(); 5]);
    let spawn = |harness: &mut Harness, client, count| {
        let ids: Vec<_> =
            (0..count).map(|_| harness.client_mut(client).spawn(&note(1)).unwrap()).collect();
        harness.run(seconds(2));
        (ids[0], harness.refusals(client))
    };
    assert_eq!(spawn(&mut harness, clients[0], 257).1, ["own_entities"]);
    let again = harness.leave(clients[0]);
    let again = harness.try_join(|_| again).unwrap();
    assert_eq!(spawn(&mut harness, again, 1).1, ["own_entities"]);
    let ids = [1, 2, 3].map(|index| spawn(&mut harness, clients[index], 256).0);
    assert_eq!(
        (spawn(&mut harness, clients[4], 1).1, notes(&harness, again)),
        (vec!["room_entities"], 1_024)
    );
    harness.client_mut(clients[1]).despawn(ids[0]).unwrap();
    assert!(spawn(&mut harness, clients[1], 1).1.is_empty());
}

#[test]
fn at_the_state_cap_nothing_grows_and_shrinking_and_removing_free_it() {
    let (mut harness, [ada]) = start(
        &game().settings(|settings| {
            (settings.client_state_bytes, settings.client_state_bytes_each) = (202, Some(202))
        }),
        [perfect()],
    );
    let [first, second] =
        [100, 100].map(|length| harness.client_mut(ada).spawn(&note(length)).unwrap());
    let write = |harness: &mut Harness, length| {
        harness.client_mut(ada).write(first, &note(length)).unwrap();
        harness.run(ms(300));
        (harness.refusals(ada), harness.shown::<Note>(ada, first).unwrap().0.len())
    };
    assert_eq!(write(&mut harness, 101), (vec!["state_full"], 100));
    assert_eq!(write(&mut harness, 99), (vec![], 99));
    let entity = harness.world(ada).resource::<NetIds>().entity(second).unwrap();
    harness.world(ada).entity_mut(entity).insert(note(50));
    harness.tick();
    assert_eq!(write(&mut harness, 150), (vec![], 150));
    harness.client_mut(ada).despawn(second).unwrap();
    assert_eq!(write(&mut harness, 201), (vec![], 201));
}

#[test]
fn a_spawn_whose_answer_was_lost_with_its_link_is_made_once() {
    let (mut harness, [ada, bob]) = start(&game(), [link(400, 0.0), perfect()]);
    harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.run(ms(100));
    harness.set_link(ada, cut());
    harness.run(seconds(3));
    assert_eq!(notes(&harness, bob), 1);
    harness.client_mut(ada).spawn(&note(2)).unwrap();
    harness.set_link(ada, perfect());
    harness.run(seconds(3));
    assert_eq!(
        (notes(&harness, ada), harness.count("client_spawns"), harness.refusals(ada)),
        (2, 2, vec![])
    );
}

#[test]
fn a_server_change_beats_a_write_of_the_same_tick_in_any_stage() {
    for stage in [Stage::Receive, Stage::Game] {
        let game = game_with(move |app| {
            let reset =
                |mut dials: Query<&mut Dial>| dials.iter_mut().for_each(|mut dial| dial.0 = 7.0);
            app.add_systems(Tick, reset.in_set(stage));
        });
        let (mut harness, [ada, bob]) = start(&game, [perfect(); 2]);
        harness.dress(ada, Dial(7.0));
        let id = harness.client(ada).player().unwrap().id();
        harness.client_mut(ada).write(id, &Dial(1.0)).unwrap();
        for _ in 0..5 {
            harness.tick();
            assert_eq!(harness.shown(bob, id), Some(Dial(7.0)));
        }
        assert_eq!((harness.shown(ada, id), harness.count("writes")), (Some(Dial(7.0)), 1));
    }
}

#[test]
fn a_pose_is_written_only_where_the_owner_simulates_and_is_held_to_its_speed() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let own = (Owner(harness.player(ada)), Transform::IDENTITY);
    let ids = [
        harness.spawn(ada, own).1,
        harness.spawn(ada, (own, OwnerMoved::default(), RigidBody::Dynamic)).1,
        harness.spawn(ada, (own, OwnerMoved::default())).1,
        harness.spawn(ada, (own, OwnerMoved { max_speed: Some(2.0) })).1,
    ];
    harness.tick();
    for _ in 0..40 {
        ids.iter().for_each(|id| harness.client_mut(ada).write_pose(*id, at(100.0)).unwrap());
        harness.tick();
    }
    harness.run(seconds(1));
    // A second's worth saved up, and two seconds of writing.
    assert_eq!(ids.map(|id| x_of(&harness, ada, id).round()), [0.0, 0.0, 100.0, 6.0]);
}

#[test]
fn a_write_adds_no_component_to_what_the_room_made() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let body = harness.client(ada).body().unwrap().id();
    harness.client_mut(ada).write(body, &Dial(1.0)).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.refusals(ada), harness.shown::<Dial>(ada, body)),
        (vec!["no_component"], None)
    );
}

#[test]
fn one_player_has_half_of_the_state_and_may_shrink_the_rooms_own_value_past_it() {
    let (mut harness, [ada, bob]) =
        start(&game().settings(|settings| settings.client_state_bytes = 202), [perfect(); 2]);
    let player = harness.player(ada);
    let (_, given) = harness.spawn(ada, (Owner(player), note(50)));
    for (client, length) in [(ada, 100), (ada, 1), (bob, 100)] {
        harness.client_mut(client).spawn(&note(length)).unwrap();
        harness.run(ms(200));
    }
    harness.client_mut(ada).write(given, &note(10)).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.refusals(ada), notes(&harness, bob), harness.shown(bob, given)),
        (vec!["own_state_full"], 3, Some(note(10)))
    );
}

#[test]
fn a_write_does_not_overtake_a_spawn_that_waits_behind_a_despawn() {
    let (mut harness, [ada]) = start(&game(), [link(100, 0.0)]);
    let (_, old) = harness.spawn(ada, (note(1), Transfer::Free));
    harness.run(ms(200));
    let client = harness.client_mut(ada);
    client.claim(old);
    client.despawn(old).unwrap();
    let new = client.spawn(&note(1)).unwrap();
    client.write(new, &note(2)).unwrap();
    harness.run(seconds(1));
    assert_eq!(
        (harness.refusals(ada), harness.shown(ada, new), notes(&harness, ada)),
        (vec![], Some(note(2)), 1)
    );
    assert!(harness.client(ada).is_caught_up());
}

#[test]
fn what_is_sent_with_a_leave_lands_and_the_player_can_rejoin_at_once() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let id = harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.client_mut(ada).leave();
    let again = harness.join().identity(harness.client(ada).identity().unwrap());
    let again = harness.add(again, link(100, 0.0));
    assert_eq!((harness.settle(again), harness.shown(bob, id)), (Ok(()), Some(note(1))));
}
