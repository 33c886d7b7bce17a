use crate::common::*;

fn held_by(harness: &mut Harness, client: ClientId, time: Duration, then: AfterHold) -> NetId {
    let player = harness.player(client);
    harness
        .spawn(client, (Owner(player), Transfer::Free, Transform::IDENTITY, Hold { time, then }))
        .1
}

fn owner(harness: &Harness, client: ClientId, id: NetId) -> Option<Option<SeatId>> {
    harness.client(client).entity(id).map(|seen| seen.owner())
}

#[test]
fn a_held_entity_waits_for_its_player_and_not_for_the_seat() {
    let (mut harness, [ada, bob]) = start(&game(), [perfect(); 2]);
    let id = held_by(&mut harness, ada, seconds(10), AfterHold::Remove);
    let again = harness.leave(ada);
    let stranger = harness.connect(perfect());
    assert_eq!(harness.seat(stranger), harness.seat(ada));
    harness.client_mut(stranger).claim(id);
    harness.client_mut(stranger).write(id, &Dial(1.0)).unwrap();
    harness.run(seconds(5));
    assert_eq!(harness.refusals(stranger), ["held", "not_owner"]);

    let ada = harness.try_join(|_| again).unwrap();
    harness.run(seconds(10));
    assert_eq!(owner(&harness, bob, id), Some(Some(harness.seat(ada))));
}

#[test]
fn each_hold_ends_as_declared_and_on_time() {
    let (mut harness, [ada, far, near, dropped]) = start(&game(), [perfect(); 4]);
    for (client, x) in [(far, 9.0), (near, 3.0), (dropped, 1.0)] {
        let body = harness.body(client);
        harness.world(ada).entity_mut(body).insert(Transform::from(at(x)));
    }
    let ids = [AfterHold::Remove, AfterHold::Release, AfterHold::Nearest]
        .map(|then| held_by(&mut harness, ada, seconds(8), then));
    let drawn: Vec<_> =
        (0..30).map(|_| held_by(&mut harness, ada, seconds(8), AfterHold::Random)).collect();
    let at_once = held_by(&mut harness, ada, Duration::ZERO, AfterHold::Remove);
    harness.set_link(dropped, cut());
    harness.leave(ada);
    assert_eq!(owner(&harness, far, at_once), None);
    harness.run(ms(7_500));
    assert_eq!(ids.map(|id| owner(&harness, far, id)), [Some(None); 3]);
    harness.run(ms(500));
    assert_eq!(
        ids.map(|id| owner(&harness, far, id)),
        [None, Some(None), Some(Some(harness.seat(near)))]
    );
    let heirs: std::collections::BTreeSet<_> =
        drawn.iter().map(|id| owner(&harness, far, *id).flatten()).collect();
    assert_eq!(heirs, [far, near].map(|client| Some(harness.seat(client))).into());
}

#[test]
fn with_no_heir_the_server_takes_it() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let ids = [AfterHold::Nearest, AfterHold::Random]
        .map(|then| held_by(&mut harness, ada, seconds(1), then));
    let again = harness.leave(ada);
    harness.run(seconds(2));
    let ada = harness.try_join(|_| again).unwrap();
    assert_eq!(ids.map(|id| owner(&harness, ada, id)), [Some(None); 2]);
    harness.client_mut(ada).claim(ids[0]);
    harness.run(ms(200));
    assert!(harness.client(ada).entity(ids[0]).unwrap().is_mine());
}
