use crate::common::*;

#[derive(Serialize, Deserialize)]
struct Add(u32);

impl Call for Add {
    type Reply = u32;
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Poll(u8);

impl Call for Poll {
    type Reply = String;
}

#[derive(Resource, Default)]
struct ViewLag(f64);

fn calls(protocol: &mut Protocol) {
    protocol.call_to_room::<Add>().call_to_client::<Poll>();
}

fn adding() -> Game {
    let add = |In(call): In<Called<Add>>,
               mut total: ResMut<Round>,
               mut lag: ResMut<ViewLag>,
               info: Res<RoomInfo>| {
        total.0 = total.0.checked_add(call.value.0).ok_or("it overflows")?;
        lag.0 = info.tick() as f64 - call.view_tick;
        Ok(total.0)
    };
    game_of(calls, move |app| {
        app.insert_resource(Round(0)).init_resource::<ViewLag>().answer(add).add_observer(
            |replied: On<Replied<Poll>>, mut log: ResMut<Log>| {
                log.0.push(format!("{} {:?}", replied.call.0, replied.result));
            },
        );
    })
}

fn answers(harness: &mut Harness, client: ClientId) -> Vec<Result<u32, Refusal>> {
    harness.events(client).iter().filter_map(ClientEvent::answer::<Add>).collect()
}

#[test]
fn calls_are_answered_in_order_with_a_reply_or_a_reason_and_carry_the_view_tick() {
    let (mut harness, [ada]) = start(&adding(), [link(300, 0.0)]);
    [2, u32::MAX, 3]
        .into_iter()
        .for_each(|amount| _ = harness.client_mut(ada).call(&Add(amount)).unwrap());
    harness.run(seconds(1));
    assert_eq!(answers(&mut harness, ada), [Ok(2), Err("it overflows".into()), Ok(5)]);
    assert!((4.0..9.0).contains(&harness.world(ada).resource::<ViewLag>().0));
}

#[test]
fn a_call_fails_at_the_drop_and_is_not_handled_again_after_the_resume() {
    let (mut harness, [ada]) = start(&adding(), [link(400, 0.0)]);
    harness.client_mut(ada).call(&Add(1)).unwrap();
    harness.run(ms(100));
    harness.set_link(ada, cut());
    harness.client_mut(ada).call(&Add(10)).unwrap();
    harness.run_until(|harness| *harness.client(ada).status() == Status::Resuming);
    assert_eq!(answers(&mut harness, ada), [Err(Refusal::LinkDropped), Err(Refusal::LinkDropped)]);
    assert_eq!(harness.client_mut(ada).call(&Add(10)), Err(Refusal::LinkDropped));
    harness.set_link(ada, perfect());
    harness.run(seconds(2));
    harness.client_mut(ada).call(&Add(100)).unwrap();
    harness.run(seconds(6));
    assert_eq!(answers(&mut harness, ada), [Ok(101)]);
}

#[test]
fn a_call_times_out_once_if_its_answer_takes_over_five_seconds() {
    let (mut harness, [ada]) = start(&adding(), [perfect()]);
    // The delay grows slowly, so that the link never falls silent.
    for latency in (0..=6).map(seconds) {
        harness.set_link(ada, LinkConditions { latency, ..perfect() });
        harness.run(seconds(1));
    }
    harness.client_mut(ada).call(&Add(1)).unwrap();
    harness.run(ms(4_900));
    assert_eq!(harness.events(ada), []);
    harness.run(seconds(4));
    assert_eq!(answers(&mut harness, ada), [Err(Refusal::Timeout)]);
}

#[test]
fn the_rooms_call_ends_once_with_a_reply_a_reason_a_timeout_or_a_drop() {
    let (mut harness, [ada, bob]) = start(&adding(), [perfect(); 2]);
    let players = [ada, ada, ada, bob].map(|client| harness.player(client));
    (0..)
        .zip(players)
        .for_each(|(number, player)| harness.world(ada).commands().call(player, Poll(number)));
    harness.log(ada);
    harness.run(ms(100));
    for (event, reply) in harness.events(ada).into_iter().zip([Ok("yes".to_owned()), Err("no\x1b")])
    {
        let ClientEvent::Called(question) = event else { panic!("{event:?}") };
        assert!(question.get::<Poll>().is_some());
        (0..2)
            .for_each(|_| harness.client_mut(ada).reply::<Poll>(&question, reply.clone()).unwrap());
    }
    harness.leave(bob);
    assert_eq!(
        harness.log(ada),
        [r#"0 Ok("yes")"#, r#"1 Err(Invalid("no"))"#, "Quit", "3 Err(LinkDropped)"]
    );
    harness.run(seconds(10));
    assert_eq!(harness.log(ada), ["2 Err(Timeout)"]);
}

#[test]
fn a_call_needs_its_declaration_and_one_system_that_answers() {
    assert_refused(game_of(calls, |_| {}), &["`Add`", "app.answer"]);
    assert_refused(
        game_with(|app| _ = app.answer(|_: In<Called<Add>>| Ok(1))),
        &["call_to_room::<Add>"],
    );
    let (mut harness, [ada]) = start(&adding(), [perfect()]);
    assert_eq!(
        harness.client_mut(ada).call(&Poll(1)),
        Err(Refusal::Undeclared("call_to_room::<Poll>".into()))
    );
}

#[test]
fn a_call_sees_the_write_before_it_and_its_reply_and_state_outrun_the_close() {
    let finish = |In(call): In<Called<Add>>, dials: Query<&Dial>, mut commands: Commands| {
        commands.insert_resource(Round(9));
        commands.close_room("won");
        Ok(dials.get(call.player).unwrap().0 as u32)
    };
    let (mut harness, [ada]) =
        start(&game_of(calls, move |app| _ = app.answer(finish)), [link(100, 0.0)]);
    harness.dress(ada, Dial(0.0));
    let id = harness.client(ada).player().unwrap().id();
    harness.client_mut(ada).write(id, &Dial(4.0)).unwrap();
    harness.client_mut(ada).call(&Add(0)).unwrap();
    harness.run(seconds(1));
    assert_eq!(
        (answers(&mut harness, ada), harness.client(ada).resource()),
        (vec![Ok(4)], Some(Round(9)))
    );
    assert_eq!(harness.rooms(), [""; 0]);
}
