use crate::common::*;

fn owned_by(harness: &mut Harness, client: ClientId) -> (Entity, NetId) {
    let player = harness.player(client);
    let thing = harness
        .spawn(client, (Dial(0.0), Number(0), Target(NetId::NONE), Transfer::Free, Owner(player)));
    harness.run(seconds(1));
    thing
}

fn stored(harness: &mut Harness, client: ClientId, entity: Entity) -> f32 {
    harness.world(client).get::<Dial>(entity).unwrap().0
}

#[test]
fn only_a_free_entity_in_view_can_be_claimed() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let [free, fixed, hidden] = [
        harness.spawn(ada, Transfer::Free),
        harness.spawn(ada, ()),
        harness.spawn(ada, (Transfer::Free, SeenBy::Owner)),
    ]
    .map(|(_, id)| id);
    let bobs_body = harness.body(bob);
    harness.world(ada).entity_mut(bobs_body).insert(Transfer::Free);
    let body = harness.client(bob).body().unwrap().id();
    harness.tick();
    assert_eq!(harness.client(bob).entity(free).unwrap().owner(), None);

    [free, fixed, hidden, body].into_iter().for_each(|id| harness.client_mut(ada).claim(id));
    harness.client_mut(bob).release(free);
    harness.run(ms(200));
    let answers = [
        (free, Ok(())),
        (fixed, Err(Refusal::NotAllowed)),
        (hidden, Err(Refusal::Gone)),
        (body, Err(Refusal::NotAllowed)),
    ];
    assert_eq!(
        harness.events(ada),
        answers.map(|(id, result)| ClientEvent::Claimed { id, result })
    );
    assert_eq!(
        harness.events(bob),
        [ClientEvent::Released { id: free, result: Err(Refusal::NotOwner) }]
    );
    assert_eq!(harness.client(bob).entity(free).unwrap().owner(), harness.client(ada).seat());

    harness.client_mut(ada).leave();
    harness.run(ms(200));
    assert_eq!(harness.client(bob).entity(free).unwrap().owner(), None);
}

#[test]
fn an_owners_write_shows_at_once_never_flickers_and_reaches_others() {
    let (mut harness, [ada, bob]) = start(&game(), [link(200, 0.25), perfect()]);
    let (entity, id) = owned_by(&mut harness, ada);
    for value in 1..=100 {
        let value = Dial(value.min(50) as f32);
        if harness.shown(ada, id) != Some(value) {
            harness.client_mut(ada).write(id, &value).unwrap();
        }
        harness.tick();
        assert_eq!(harness.shown(ada, id), Some(value));
    }
    assert_eq!(harness.shown(bob, id), Some(Dial(50.0)));

    harness.world(ada).entity_mut(entity).insert(Dial(-1.0));
    harness.run(seconds(2));
    assert_eq!(harness.shown(ada, id), Some(Dial(-1.0)));
}

#[test]
fn claim_write_and_release_in_one_breath_all_take_effect() {
    let (mut harness, [ada]) = start(&game(), [link(100, 0.2)]);
    let (entity, id) = harness.spawn(ada, (Dial(0.0), Transfer::Free));
    harness.run(seconds(1));
    harness.client_mut(ada).claim(id);
    harness.client_mut(ada).write(id, &Dial(4.0)).unwrap();
    harness.client_mut(ada).release(id);
    harness.run(seconds(3));
    assert_eq!(
        harness.events(ada),
        [ClientEvent::Claimed { id, result: Ok(()) }, ClientEvent::Released { id, result: Ok(()) }]
    );
    assert_eq!(
        (stored(&mut harness, ada, entity), harness.world(ada).get::<Owner>(entity)),
        (4.0, None)
    );
}

#[test]
fn late_write_from_previous_owner_is_refused() {
    for comes_back in [false, true] {
        let (mut harness, [ada, bob]) = start(&game(), [link(600, 0.0), perfect()]);
        let (entity, id) = owned_by(&mut harness, ada);
        harness.client_mut(ada).write(id, &Dial(1.0)).unwrap();
        harness.client_mut(bob).claim(id);
        harness.run(ms(150));
        if comes_back {
            let player = harness.player(ada);
            harness.world(ada).entity_mut(entity).insert(Owner(player));
        }
        harness.run(seconds(2));
        assert_eq!(
            harness.events(ada),
            [ClientEvent::WriteRefused { id, refusal: Refusal::NotOwner }]
        );
        assert_eq!(
            (stored(&mut harness, ada, entity), harness.shown(ada, id)),
            (0.0, Some(Dial(0.0)))
        );
    }
}

#[test]
fn a_validator_accepts_amends_or_refuses_and_the_writer_is_corrected() {
    let game = game_with(|app| {
        app.validate(|In(write): In<Write<Dial>>| match write.value.0 {
            ..0.0 => Verdict::Refuse("below zero".into()),
            10.0.. => Verdict::Amend(Dial(10.0)),
            _ => Verdict::Accept,
        });
    });
    let (mut harness, [ada]) = start(&game, [link(100, 0.1)]);
    let (entity, id) = owned_by(&mut harness, ada);
    // The last is amended to what the server holds already.
    for (written, expected) in [(5.0, 5.0), (-1.0, 5.0), (99.0, 10.0), (77.0, 10.0)] {
        harness.client_mut(ada).write(id, &Dial(written)).unwrap();
        harness.run(seconds(2));
        assert_eq!(
            (stored(&mut harness, ada, entity), harness.shown(ada, id)),
            (expected, Some(Dial(expected)))
        );
    }
    assert_eq!(
        harness.events(ada),
        [ClientEvent::WriteRefused { id, refusal: Refusal::Invalid("below zero".into()) }]
    );
}

#[test]
fn an_entitys_write_lands_whole_or_not_at_all_and_may_not_name_the_unseen() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (entity, id) = owned_by(&mut harness, ada);
    let (_, hidden) = harness.spawn(ada, SeenBy::Owner);
    harness.client_mut(ada).write(id, &Dial(1.0)).unwrap();
    harness.client_mut(ada).write(id, &Target(hidden)).unwrap();
    harness.run(ms(200));
    assert_eq!(harness.events(ada), [ClientEvent::WriteRefused { id, refusal: Refusal::Gone }]);
    assert_eq!(
        (stored(&mut harness, ada, entity), harness.shown(ada, id)),
        (0.0, Some(Target(NetId::NONE)))
    );
}

#[test]
fn a_client_refuses_what_the_server_would() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (_, id) = owned_by(&mut harness, ada);
    let client = harness.client_mut(ada);
    assert_eq!(client.write(id, &Number(1)), Err(Refusal::Undeclared("writable::<Number>".into())));
    assert_eq!(client.write(id, &Dial(1e30)), Err(Refusal::BadNumber("Dial".into())));
    assert_eq!(client.write(NetId::NONE, &Dial(1.0)), Err(Refusal::Gone));
}

#[test]
fn an_honest_client_stays_under_the_cap_and_its_last_values_land() {
    let (mut harness, [ada]) = start(&game(), [link(150, 0.15)]);
    let player = harness.player(ada);
    let things: Vec<_> = (0..300).map(|_| harness.spawn(ada, (Dial(0.0), Owner(player)))).collect();
    harness.run(seconds(2));
    for tick in 1..=200 {
        things
            .iter()
            .for_each(|(_, id)| harness.client_mut(ada).write(*id, &Dial(tick as f32)).unwrap());
        // The link dies for a while in the middle, with writes in flight.
        harness.set_link(ada, if (80..140).contains(&tick) { cut() } else { link(150, 0.15) });
        harness.tick();
    }
    assert!(harness.count("writes") <= 160 + 8 * 200);
    harness.run(seconds(8));
    assert!(things.iter().all(|(entity, _)| stored(&mut harness, ada, *entity) == 200.0));
    assert_eq!(
        (harness.count("refused_writes"), harness.events(ada)),
        (0, vec![ClientEvent::Dropped, ClientEvent::Resumed])
    );
}
