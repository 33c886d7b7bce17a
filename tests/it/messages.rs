use crate::common::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Word(u32);

fn words(protocol: &mut Protocol) {
    protocol.message_between_clients::<Word>().message_from_room::<Target>();
    protocol.message_between_clients::<Raw>().size_limit::<Raw>(100).rate_limit::<Raw>(1.0, 3);
}

fn talking() -> Game {
    game_of(words, |app| {
        app.screen(|In(sent): In<Sent<Word>>| match sent.value.0 {
            666 => Verdict::Refuse("unlucky".into()),
            777 => Verdict::Amend(Word(7)),
            _ => Verdict::Accept,
        })
        .add_observer(|received: On<Received<Word>>, mut log: ResMut<Log>| {
            log.0.push(received.message.0.to_string())
        });
    })
}

fn heard(harness: &mut Harness, client: ClientId) -> Vec<u32> {
    harness
        .events(client)
        .iter()
        .filter_map(ClientEvent::message)
        .map(|(Word(word), _)| word)
        .collect()
}

#[test]
fn each_address_reaches_its_readers_alone_reliably_or_not() {
    for is_reliable in [true, false] {
        let (mut harness, [ada, bob, cy, dee]) = start(&talking(), [perfect(); 4]);
        harness.dress(bob, Role(1));
        harness.dress(cy, Team(1));
        let seers = [ada, dee].map(|client| harness.player(client));
        let (_, id) = harness.spawn(ada, SeenBy::Players(seers.into()));
        harness.tick();
        harness.log(ada);
        let addresses = [
            Address::Server,
            Address::All,
            Address::Seat(harness.seat(cy)),
            Address::Role(Role(1)),
            Address::Team(Team(1)),
            Address::Seeing(id),
        ];
        for (word, to) in (0..).map(Word).zip(addresses) {
            let client = harness.client_mut(ada);
            if is_reliable { client.send(to, &word) } else { client.send_unreliable(to, &word) }
                .unwrap();
        }
        harness.run(ms(200));
        assert_eq!(
            [ada, bob, cy, dee].map(|client| heard(&mut harness, client)),
            [&[][..], &[1, 3], &[1, 2, 4], &[1, 5]]
        );
        assert_eq!(harness.log(ada), ["0"]);
    }
}

#[test]
fn the_room_stamps_the_sender_and_can_amend_or_veto() {
    let (mut harness, [ada, bob]) = start(&talking(), [perfect(); 2]);
    let player = harness.player(ada);
    let (_, hidden) = harness.spawn(ada, (SeenBy::Owner, Owner(player)));
    for (to, word) in [
        (Address::All, 666),
        (Address::All, 777),
        (Address::Seeing(hidden), 1),
        (Address::Seat(SeatId(9)), 1),
    ] {
        harness.client_mut(bob).send(to, &Word(word)).unwrap();
    }
    harness.run(ms(200));
    harness.world(ada).commands().send(To::All, Word(8));
    harness.tick();
    let got: Vec<_> = harness.events(ada).iter().filter_map(ClientEvent::message).collect();
    assert_eq!(got, [(Word(7), Some(harness.seat(bob))), (Word(8), None)]);
    assert_eq!(harness.refusals(bob), ["invalid", "gone", "gone"]);
}

#[test]
fn a_message_names_nothing_unseen_and_one_about_a_despawn_reaches_those_who_saw() {
    let (mut harness, [ada, bob]) = start(&talking(), [perfect(); 2]);
    let player = harness.player(ada);
    let (entity, id) = harness.spawn(ada, (SeenBy::Owner, Owner(player)));
    harness.world(ada).commands().send(To::All, Target(id));
    harness.tick();
    assert_eq!(
        [ada, bob].map(|client| harness.events(client)[0].message::<Target>().unwrap().0),
        [Target(id), Target(NetId::NONE)]
    );
    harness.world(ada).despawn(entity);
    harness.world(ada).commands().send(To::Seeing(id), Word(1));
    harness.tick();
    assert_eq!([ada, bob].map(|client| heard(&mut harness, client)), [vec![1], vec![]]);
}

#[test]
fn each_kind_has_its_own_size_rate_and_direction() {
    let (mut harness, [ada]) = start(&talking(), [perfect()]);
    let client = harness.client_mut(ada);
    let sent = [100, 99, 99, 99, 99]
        .map(|size| client.send(Address::All, &Raw(vec![0; size])).err().map(|why| why.name()));
    assert_eq!(sent, [Some("too_large"), None, None, None, Some("message_rate")]);
    assert_eq!(client.send(Address::All, &Word(1)), Ok(()));
    assert_eq!(
        client.send(Address::Server, &Target(NetId::NONE)),
        Err(Refusal::Undeclared("message_to_room::<Target>".into()))
    );
}

#[test]
fn a_client_at_its_full_rate_that_stalls_for_ten_seconds_loses_and_doubles_nothing() {
    let (mut harness, [ada, bob]) = start(&talking(), [link(150, 0.1); 2]);
    let id = harness.client(ada).player().unwrap().id();
    harness.dress(ada, Dial(0.0));
    for tick in 0..600 {
        harness.set_link(ada, if (100..300).contains(&tick) { cut() } else { link(150, 0.1) });
        [ada, bob]
            .into_iter()
            .for_each(|client| harness.client_mut(client).send(Address::All, &Word(tick)).unwrap());
        harness.client_mut(ada).write(id, &Dial(tick as f32)).unwrap();
        harness.tick();
    }
    harness.run(seconds(4));
    assert_eq!(
        [ada, bob].map(|client| heard(&mut harness, client)),
        [(); 2].map(|()| Vec::from_iter(0..600))
    );
    assert_eq!(
        (
            harness.shown(bob, id),
            harness.count("refused_requests") + harness.count("refused_writes")
        ),
        (Some(Dial(599.0)), 0)
    );
}

#[test]
fn a_client_that_missed_more_than_is_kept_is_told() {
    let (mut harness, [ada]) = start(&talking(), [perfect()]);
    harness.set_link(ada, cut());
    harness.run(seconds(6));
    (0..30).for_each(|_| harness.world(ada).commands().send(To::All, Raw(vec![0; 100_000])));
    harness.tick();
    harness.set_link(ada, perfect());
    harness.run(seconds(10));
    assert_eq!(harness.refusals(ada), ["messages_lost"]);
}

#[test]
fn a_last_message_arrives_before_the_room_closes() {
    let (mut harness, [ada]) = start(&talking(), [link(100, 0.2)]);
    harness.world(ada).commands().send(To::All, Word(1));
    harness.world(ada).commands().close_room("over");
    harness.run(seconds(2));
    assert_eq!(heard(&mut harness, ada), [1]);
}

#[test]
fn a_dropped_player_gets_what_names_or_concerns_an_entity_whole_on_resuming() {
    let (mut harness, [ada]) = start(&talking(), [perfect()]);
    let (_, id) = harness.spawn(ada, ());
    harness.set_link(ada, cut());
    harness.run(seconds(6));
    harness.world(ada).commands().send(To::Seeing(id), Target(id));
    harness.tick();
    harness.set_link(ada, perfect());
    harness.run(seconds(2));
    assert_eq!(harness.events(ada).iter().find_map(ClientEvent::message), Some((Target(id), None)));
}
