use heronry::games::arena;

use crate::common::*;

#[derive(Serialize, Deserialize)]
struct Ready;

impl Call for Ready {
    type Reply = ();
}

fn announcements(harness: &mut Harness, client: ClientId) -> Vec<String> {
    let events = harness.events(client).into_iter();
    events
        .filter_map(
            |event| if let ClientEvent::Announcement(text) = event { Some(text) } else { None },
        )
        .collect()
}

#[test]
fn a_match_goes_on_in_the_next_process_with_everyone_in_their_seat() {
    let (mut harness, clients) = start(&arena::game(), [perfect(), link(80, 0.05), perfect()]);
    clients.iter().for_each(|client| harness.play(*client, "fighter"));
    harness.run(seconds(20));
    let standing = |harness: &Harness| {
        clients.map(|id| harness.client(id)).map(|client| {
            (
                client.room().map(String::from),
                client.seat(),
                client.body().map(|body| body.id()),
                client.roster().len(),
            )
        })
    };
    let shots = |harness: &mut Harness| {
        all(harness.world(clients[0]), |record: arena::Record| record.shots).iter().sum::<u32>()
    };
    let (before, fired) = (standing(&harness), shots(&mut harness));
    harness.restart();
    harness.run(seconds(2));
    assert!(clients.iter().all(|client| *harness.client(*client).status() == Status::Playing));
    assert_eq!(standing(&harness), before);
    let resumed = shots(&mut harness);
    harness.run(seconds(10));
    assert!(resumed >= fired && shots(&mut harness) > resumed + 10 && harness.faults().is_empty());
    assert!(harness.client(clients[0]).accuracy().ticks > 30 * 28);
}

#[test]
fn the_game_may_word_or_suppress_the_notice_and_if_it_fails_the_notice_still_goes() {
    const USUAL: &[&str] = &["The server is restarting. You will be back in a moment."];
    let cases: [(fn(&mut App), &[&str]); 5] = [
        (|_| {}, USUAL),
        (
            |app| {
                _ = app.add_observer(|mut stopping: On<Stopping>| {
                    stopping.notice = Some("Back soon".into())
                })
            },
            &["Back soon"],
        ),
        (|app| _ = app.add_observer(|mut stopping: On<Stopping>| stopping.notice = None), &[]),
        (|app| _ = app.add_observer(|_: On<Stopping>| -> Result { Err("no words".into()) }), USUAL),
        (|app| _ = app.add_observer(|_: On<Stopping>| -> Result { panic!("no words") }), USUAL),
    ];
    for (rules, notices) in cases {
        let (mut harness, ada) = at_home(&game_with(rules));
        let (_, id) = harness.spawn(ada, Number(1));
        harness.restart();
        come_back(&mut harness, &[ada]);
        assert_eq!(announcements(&mut harness, ada), notices);
        assert!(harness.sees(ada, id));
    }
}

#[test]
fn a_stop_answers_what_is_pending_by_name_and_keeps_unread_messages() {
    let declare =
        |protocol: &mut Protocol| _ = protocol.call_to_client::<Ready>().message_from_room::<Raw>();
    let rules = |app: &mut App| {
        _ = app.add_observer(|replied: On<Replied<Ready>>, mut commands: Commands| {
            _ = commands.spawn(Blob(replied.result.as_ref().unwrap_err().name().into()))
        })
    };
    let (mut harness, [ada, bob, cy]) = start(&game_of(declare, rules), [perfect(); 3]);
    harness.set_link(cy, cut());
    harness.run(seconds(6));
    let owner = harness.player(bob);
    let (_, id) = harness.spawn(ada, (Owner(owner), Transfer::Ask));
    harness.world(ada).commands().call(owner, Ready);
    harness.world(ada).commands().send(To::All, Raw(vec![1]));
    harness.world(ada).flush();
    harness.tick();
    harness.client_mut(ada).claim(id);
    harness.run(ms(200));

    harness.restart();
    harness.set_link(cy, perfect());
    come_back(&mut harness, &[ada, bob, cy]);
    assert_eq!(all(harness.world(ada), |Blob(why)| why), ["server_stopping"]);
    for (client, refusals) in [(ada, &["server_stopping"][..]), (bob, &[]), (cy, &[])] {
        let events = harness.events(client);
        assert_eq!(events.iter().filter_map(ClientEvent::message::<Raw>).count(), 1);
        assert_eq!(
            events.iter().filter_map(ClientEvent::refusal).map(Refusal::name).collect::<Vec<_>>(),
            refusals
        );
    }
}

#[test]
fn a_write_to_the_room_as_it_was_is_refused_and_later_ones_land() {
    let (mut harness, ada) = at_home(&persistent(game()));
    let owner = Owner(harness.player(ada));
    let (_, id) = harness.spawn(ada, (Dial(1.0), owner));
    harness.run(seconds(1));
    harness.crash();
    harness.client_mut(ada).write(id, &Dial(2.0)).unwrap();
    come_back(&mut harness, &[ada]);
    assert_eq!(
        (harness.shown(ada, id), harness.refusals(ada)),
        (Some(Dial(1.0)), vec!["room_restored", "messages_lost"])
    );
    harness.client_mut(ada).write(id, &Dial(3.0)).unwrap();
    let made = harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.run(seconds(1));
    assert!(
        entity(harness.world(ada), id).get() == Some(&Dial(3.0))
            && entity(harness.world(ada), made).contains::<Note>()
    );
}

#[test]
fn a_drain_lets_matches_finish_up_to_its_deadline() {
    for finishes in [true, false] {
        let (mut harness, ada) = at_home(&game());
        harness.drain(seconds(60));
        harness.set_link(ada, cut());
        harness.run(seconds(3));
        harness.set_link(ada, perfect());
        assert_eq!(harness.try_join(|join| join.room("home")), Err(Refusal::ServerStopping));
        assert_eq!(
            (harness.client(ada).status(), harness.has_stopped()),
            (&Status::Playing, false),
            "a seat can still be resumed"
        );
        if finishes {
            harness.world(ada).commands().close_room("over");
            harness.world(ada).flush();
        }
        harness.run(seconds(1));
        assert_eq!(harness.has_stopped(), finishes);
        harness.run(seconds(50));
        assert!(harness.has_stopped());
        harness.restart();
        come_back(&mut harness, &[ada]);
        assert_eq!(*harness.client(ada).status() == Status::Playing, !finishes);
    }
}
