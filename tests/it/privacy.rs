//! Who gets a private value, and that nobody else can tell anything about it.

use crate::common::*;

macro_rules! secrets {
    ($($name:ident),*) => {$(
        #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
        struct $name(String);
    )*};
}
secrets!(ForOwner, ForTeam, ForRole, ForResults, ForServer);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Plan(String);

fn secretive() -> Game {
    let declare = |protocol: &mut Protocol| {
        protocol
            .private::<ForOwner>(Audience::Owner)
            .private::<ForTeam>(Audience::Team)
            .private::<ForRole>(Audience::Roles(vec![Role(1)]));
        protocol
            .private::<ForResults>(Audience::Results)
            .private::<ForServer>(Audience::Server)
            .private_resource::<Plan>(Audience::Teams(vec![Team(1)]));
        protocol.message_from_room::<Target>().message_from_room::<Blob>();
    };
    game_of(declare, |_| {}).settings(|settings| {
        (settings.watchers, settings.replay, settings.view_radius) = (1, true, Some(20.0))
    })
}

fn all(text: &str) -> impl Bundle {
    (
        ForOwner(text.into()),
        ForTeam(text.into()),
        ForRole(text.into()),
        ForResults(text.into()),
        ForServer(text.into()),
    )
}

/// The initial of each secret that the client holds.
fn held(harness: &Harness, client: ClientId, id: NetId) -> String {
    let seen = harness.client(client).entity(id).unwrap();
    let has = [
        seen.has::<ForOwner>(),
        seen.has::<ForTeam>(),
        seen.has::<ForRole>(),
        seen.has::<ForResults>(),
        seen.has::<ForServer>(),
        harness.client(client).resource::<Plan>().is_some(),
    ];
    "otresp".chars().zip(has).filter_map(|(initial, has)| has.then_some(initial)).collect()
}

fn watch(harness: &mut Harness) -> Result<ClientId, Refusal> {
    let room = harness.rooms()[0].to_owned();
    harness.try_join(|join| join.watch(room))
}

#[test]
fn each_audience_follows_transfers_roles_teams_resumes_and_the_results() {
    for text in ["small".into(), "large".repeat(1_000)] {
        let (mut harness, [ada, bob, cy]) = start(&secretive(), [link(100, 0.1); 3]);
        let watcher = watch(&mut harness).unwrap();
        let [adas, cys] = [ada, cy].map(|client| harness.player(client));
        [ada, bob].into_iter().for_each(|client| harness.dress(client, Team(1)));
        harness.dress(cy, Role(1));
        harness.world(ada).insert_resource(Plan(text.clone()));
        let (entity, id) = harness.spawn(ada, (Owner(adas), all(&text)));
        let check = |harness: &mut Harness, expected: [&str; 4]| {
            harness.run(seconds(3));
            assert_eq!([ada, bob, cy, watcher].map(|client| held(harness, client, id)), expected);
        };
        check(&mut harness, ["otep", "tp", "r", ""]);
        harness.set_link(ada, cut());
        harness.world(ada).entity_mut(entity).insert(Owner(cys));
        check(&mut harness, ["otep", "p", "otre", ""]);
        harness.set_link(ada, perfect());
        harness.dress(cy, (Role(2), Team(2)));
        harness.dress(bob, (Role(1), Team(2)));
        check(&mut harness, ["p", "tr", "ote", ""]);
        harness.world(ada).insert_resource(ShowResults);
        check(&mut harness, ["ep", "tre", "ote", "e"]);
        harness.world(ada).remove_resource::<ShowResults>();
        check(&mut harness, ["p", "tr", "ote", ""]);
        assert_eq!(harness.shown(cy, id), Some(ForOwner(text)));
    }
}

/// What the one insider got, then what each outsider and the replay did.
fn play_with_secret(seed: u64, secret: u64) -> Vec<Vec<u8>> {
    let mut harness = Harness::new(&secretive(), seed).unwrap();
    let [insider, former, resumer] =
        [perfect(), link(100, 0.2), link(60, 0.1)].map(|link| harness.connect(link));
    let mut clients = vec![insider, former, resumer, watch(&mut harness).unwrap()];
    let [player, formers] = [insider, former].map(|client| harness.player(client));
    harness.dress(former, (Team(1), Role(1)));
    let (token, _) =
        harness.spawn(insider, (Owner(formers), all("known"), Number(0), Transform::IDENTITY));
    let cards =
        [1, 2, 3].map(|face| harness.spawn(insider, (Owner(player), ForOwner(face.to_string()))).0);
    harness.run(seconds(2));
    clients.iter().for_each(|client| harness.start_transcript(*client));
    // From here on the one who knew is an outsider.
    harness.dress(former, (Team(2), Role(2)));
    harness.dress(insider, (Team(1), Role(1)));
    harness.world(insider).entity_mut(token).insert(Owner(player));
    let (first, _) = harness.spawn(insider, (SeenBy::Owner, Owner(player)));

    let (mut open, mut hidden) = (Dice::seed_from_u64(seed), Dice::seed_from_u64(secret));
    let (mut public, mut unseen) = (Vec::new(), vec![first]);
    for tick in 0..300 {
        harness.set_link(resumer, if (50..110).contains(&tick) { cut() } else { link(60, 0.1) });
        if tick == 150 {
            clients.push(harness.add(harness.join(), perfect()));
            harness.start_transcript(clients[4]);
        }
        let world = harness.world(insider);
        let text =
            hidden.random::<u32>().to_string().repeat([1, 3, 30, 300][hidden.random_range(0..4)]);
        let place = Transform::from(at(hidden.random_range(-30.0..30.0)));
        let (pick, last) = (hidden.random_range(0..unseen.len()), unseen[unseen.len() - 1]);
        match hidden.random_range(0..9) {
            0 => _ = world.entity_mut(token).insert(all(&text)),
            1 => _ = world.entity_mut(token).remove::<(ForOwner, ForTeam, ForRole)>(),
            2 => world.insert_resource(Plan(text)),
            3 => unseen.extend(
                (0..40)
                    .map(|_| world.spawn((Replicated, SeenBy::Teams(vec![Team(1)]), place)).id()),
            ),
            4 => unseen.drain(pick + 1..).for_each(|entity| _ = world.despawn(entity)),
            5 => _ = world.entity_mut(unseen[pick]).insert((place, Blob(text))),
            6 => world.commands().send(To::Role(Role(1)), Blob(text)),
            7 => {
                let id = *world.get(last).unwrap();
                world.commands().send(To::Seeing(id), Blob(text));
            }
            _ => {}
        }
        let (place, target) = (
            Transform::from(at(open.random_range(-30.0..30.0))),
            Target(*world.get(unseen[unseen.len() - 1]).unwrap()),
        );
        match open.random_range(0..7) {
            0 => public.extend((0..10).map(|_| world.spawn((Replicated, place)).id())),
            1 => public.drain(public.len() / 2..).for_each(|entity| _ = world.despawn(entity)),
            2 => _ = world.entity_mut(token).insert((Number(tick), place)),
            3 => world.commands().send(To::All, target),
            4 => (0..3).for_each(|offset| world.commands().renew_id(cards[(pick + offset) % 3])),
            _ => {}
        }
        harness.tick();
    }
    let clip = harness
        .world(insider)
        .run_system_cached(|mut replays: Replays| replays.clip(seconds(15)))
        .unwrap()
        .unwrap();
    harness.run(seconds(1));
    let replay = harness.replay(clip).unwrap();
    let bytes = |client: &ClientId| serde_json::to_vec(harness.transcript(*client)).unwrap();
    clients.iter().map(bytes).chain([replay]).collect()
}

#[test]
fn two_runs_that_differ_only_in_secrets_give_everyone_else_the_same_bytes() {
    for seed in seeds(4) {
        let [one, other] = [1, 2].map(|secret| play_with_secret(seed, seed * 2 + secret));
        let same: Vec<_> =
            one.iter().zip(&other).map(|(one, other)| one == other && one.len() > 1_000).collect();
        assert_eq!(same, [false, true, true, true, true, true], "seed {seed}");
    }
}

#[test]
fn a_fresh_id_is_another_entity_to_clients() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (entity, old) = harness.spawn(ada, Number(4));
    harness.tick();
    harness.world(ada).commands().renew_id(entity);
    harness.tick();
    let new = *harness.world(ada).get(entity).unwrap();
    assert_eq!((harness.sees(ada, old), harness.shown(ada, new)), (false, Some(Number(4))));
}

#[test]
fn watchers_take_no_seat_see_any_distance_only_listen_and_keep_no_room_open() {
    let (mut harness, [_]) = start(&game(), [perfect()]);
    assert_eq!(watch(&mut harness), Err(Refusal::NoWatchers(0)));
    assert_eq!(harness.try_join(|join| join.watch("nowhere")), Err(Refusal::NoSuchRoom));

    let (mut harness, [ada]) =
        start(&secretive().settings(|settings| settings.seats = 1), [perfect()]);
    let (_, far) = harness.spawn(ada, (Transform::from(at(5_000.0)), Transfer::Free));
    let watcher = watch(&mut harness).unwrap();
    assert_eq!(watch(&mut harness), Err(Refusal::NoWatchers(1)));
    assert_eq!(
        (harness.client(watcher).entity(far).unwrap().pose(), harness.sees(ada, far)),
        (Some(at(5_000.0)), false)
    );
    harness.client_mut(watcher).claim(far);
    harness.client_mut(watcher).spawn(&note(1)).unwrap();
    harness.run(ms(200));
    assert_eq!(
        (harness.refusals(watcher), harness.client(ada).roster().len()),
        (vec!["watching"; 2], 1)
    );
    harness.leave(ada);
    harness.run(seconds(31));
    assert_eq!(harness.refusals(watcher), ["room_closed"]);
}
