use heronry::kit::{
    npc::{Fill, Fitness, NpcCommands, Npcs, OfferBody, Takeover},
    steering::*,
};

use crate::common::*;

fn town(fill: Option<Fill>) -> Game {
    let rules = move |app: &mut App| {
        app.add_plugins(Npcs);
        fill.clone().map(|fill| app.insert_resource(fill));
    };
    let roam = |bot: &mut Bot| {
        let push = Push(bot.rng().random());
        bot.set_input(&push).unwrap();
    };
    let grab = |bot: &mut Bot| {
        bot.pick(|seen| seen.has::<Number>()).into_iter().for_each(|id| bot.claim(id))
    };
    game_of(|protocol| _ = protocol.call_to_client::<OfferBody>(), rules)
        .bot("roam", roam)
        .bot("grab", grab)
        .settings(|settings| settings.seats = 3)
}

fn roster(harness: &mut Harness, client: ClientId) -> Vec<bool> {
    harness.run(ms(300));
    harness.client(client).roster().iter().map(Player::is_ai).collect()
}

fn bots_bodies(harness: &mut Harness, client: ClientId) -> Vec<Entity> {
    let world = harness.world(client);
    world
        .query::<(&Player, &Body)>()
        .iter(world)
        .filter(|(player, _)| player.is_ai())
        .map(|(_, body)| body.entity())
        .collect()
}

#[test]
fn an_npc_plays_from_the_rooms_seed_takes_a_seat_and_keeps_no_room_open() {
    let distance = |seed| {
        let mut harness = Harness::new(&town(None), seed).unwrap();
        let ada = harness.try_join(|join| join.room("r")).unwrap();
        ["a", "b", "c"]
            .into_iter()
            .for_each(|name| harness.world(ada).commands().spawn_npc("roam", name));
        assert_eq!(
            (roster(&mut harness, ada), harness.faults().len()),
            (vec![false, true, true], 1)
        );
        assert_eq!(harness.try_join(|join| join.room("r")), Err(Refusal::RoomFull));
        harness.run(seconds(2));
        let body = bots_bodies(&mut harness, ada)[0];
        let distance = harness.world(ada).get::<Transform>(body).unwrap().translation.x;
        harness.leave(ada);
        harness.run(seconds(31));
        assert!(harness.rooms().is_empty() && distance > 10.0);
        distance
    };
    assert!(distance(1) == distance(1) && distance(1) != distance(2));
}

#[test]
fn an_npc_sees_and_may_do_only_what_a_player_does() {
    let (mut harness, [ada]) = start(&town(None), [perfect()]);
    let things = [
        harness.spawn(ada, (Number(0), Transfer::Free)),
        harness.spawn(ada, Number(0)),
        harness.spawn(ada, (Number(0), Transfer::Free, SeenBy::Owner)),
    ];
    harness.world(ada).commands().spawn_npc("grab", "Magpie");
    harness.run(seconds(2));
    assert_eq!(
        things.map(|(entity, _)| harness.world(ada).get::<Owner>(entity).is_some()),
        [true, false, false]
    );
    assert_refused(town(Some(Fill::new("dance", 2))), &["dance", "roam"]);
}

#[test]
fn fill_bots_make_way_for_people_and_come_back() {
    let (mut harness, [ada]) = start(&town(Some(Fill::new("roam", 3))), [perfect()]);
    assert_eq!(roster(&mut harness, ada), [false, true, true]);
    let [bob, _] = [(); 2].map(|()| harness.connect(perfect()));
    assert_eq!(roster(&mut harness, ada), [false; 3]);
    harness.leave(bob);
    assert_eq!(roster(&mut harness, ada), [false, false, true]);
}

#[test]
fn a_joiner_takes_the_fittest_body_at_once_or_by_consent_and_a_bot_gets_it_back() {
    for (takeover, consent) in
        [(Takeover::AtOnce, true), (Takeover::WithConsent, true), (Takeover::WithConsent, false)]
    {
        let (mut harness, [ada]) = start(
            &town(Some(Fill { takeover, give_back: true, ..Fill::new("roam", 3) })),
            [perfect()],
        );
        let fittest = bots_bodies(&mut harness, ada)[0];
        harness.world(ada).entity_mut(fittest).insert(Fitness(9.0));
        let bob = harness.connect(perfect());
        harness.run(seconds(1));
        for event in harness.events(bob) {
            let ClientEvent::Called(question) = event else { continue };
            assert_ne!(harness.body(bob), fittest);
            harness.client_mut(bob).reply::<OfferBody>(&question, Ok(consent)).unwrap();
        }
        assert_eq!(
            (roster(&mut harness, ada), harness.body(bob) == fittest),
            (vec![false, false, true], consent)
        );
        let body = harness.body(bob);
        harness.leave(bob);
        assert!(bots_bodies(&mut harness, ada).contains(&body));
        assert_eq!(harness.client(ada).entities().filter(|seen| seen.pose().is_some()).count(), 3);
    }
}

#[test]
fn steering_points_the_right_way() {
    let (here, there) = (Vec3::ZERO, Vec3::X * 2.0);
    assert_eq!(
        [seek(here, there), flee(here, there), arrive(here, there, 4.0), arrive(here, here, 4.0)],
        [Vec3::X, Vec3::NEG_X, Vec3::X * 0.5, Vec3::ZERO]
    );
    let (mut round, mut once) = (Patrol::looping([here, there]), Patrol::once([here, there]));
    assert_eq!(
        [here, there, here].map(|at| round.steer(at, 0.1)),
        [Vec3::X, Vec3::NEG_X, Vec3::X].map(Some)
    );
    assert_eq!([here, there, here].map(|at| once.steer(at, 0.1)), [Some(Vec3::X), None, None]);
    let (mut wander, mut dice) = (Wander::default(), Dice::seed_from_u64(1));
    let ways: Vec<_> = (0..50).map(|_| wander.steer(&mut dice, 0.2)).collect();
    assert!(
        ways.windows(2).all(|pair| pair[0] != pair[1] && pair[0].angle_to(pair[1]).abs() <= 0.201)
    );
}
