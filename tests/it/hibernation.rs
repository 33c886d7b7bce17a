use heronry::{
    Limits,
    kit::npc::{NpcCommands, Npcs},
};

use crate::common::*;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Secret(u32);

fn logging(more: fn(&mut App)) -> Game {
    game_with(move |app| {
        app.add_observer(|woke: On<Woke>, mut log: ResMut<Log>| {
            log.0.push(format!("woke, crashed: {}", woke.after_crash))
        })
        .add_observer(|_: On<FallingAsleep>, mut commands: Commands| {
            commands.insert_resource(Round(99))
        })
        .add_observer(|rang: On<AlarmRang>, mut counters: ResMut<Counters>| {
            counters.add(if rang.name == "harvest" { "harvests" } else { "others" }, 1)
        })
        .add_observer(|fired: On<TimerFired>, mut log: ResMut<Log>| log.0.push(fired.name.clone()));
        more(app);
    })
}

fn wake(harness: &mut Harness, join: Join) -> ClientId {
    let client = harness.add(join, perfect());
    harness.settle(client).unwrap();
    client
}

#[test]
fn an_empty_room_sleeps_after_thirty_seconds_and_a_join_finds_it_as_it_was() {
    let (mut harness, ada) = at_home(&logging(|app| _ = app.save::<Secret>().unsaved::<Dial>()));
    let (first, id) = harness.spawn(
        ada,
        (
            Number(1),
            Dial(1.0),
            Transform::from_xyz(1.0, 2.0, 3.0).with_scale(Vec3::splat(2.0)),
            Transfer::Ask,
            Team(3),
        ),
    );
    let (_, pointer) = harness.spawn(ada, Target(id));
    let (_, gone) = harness.spawn(ada, (Number(2), Unsaved));
    let world = harness.world(ada);
    let children = [5, 3, 4].map(|x| world.spawn(Transform::from_xyz(x as f32, 0.0, 0.0)).id());
    world.entity_mut(first).add_children(&[children[2], children[0], children[1]]);
    world.spawn(Secret(7));
    world.resource_mut::<Timers>().after("soon", seconds(60));
    world.resource_mut::<Timers>().after("late", seconds(7_200));
    let back = harness.leave(ada).room("home");
    harness.run(seconds(29));
    let world = harness.world_of("home").unwrap();
    let (tick, mut rng) = (
        world.resource::<RoomInfo>().tick(),
        rand::rngs::ChaCha20Rng::deserialize_state(&world.resource::<RoomRng>().serialize_state()),
    );
    harness.run(seconds(1));
    assert!(harness.rooms().is_empty());
    harness.skip(seconds(3_600));

    let ada = wake(&mut harness, back);
    assert_eq!(harness.log(ada), ["woke, crashed: false", "soon", "joined"]);
    assert_eq!(
        (harness.shown(ada, pointer), harness.shown(ada, id), harness.client(ada).resource()),
        (Some(Target(id)), Some(Number(1)), Some(Round(99)))
    );
    assert!(!harness.sees(ada, gone) && harness.shown::<Dial>(ada, id).is_none());
    let world = harness.world(ada);
    let first = entity(world, id);
    assert_eq!(
        (first.get::<Transform>().unwrap().scale, first.get(), first.get()),
        (Vec3::splat(2.0), Some(&Transfer::Ask), Some(&Team(3)))
    );
    let places: Vec<_> = first
        .get::<Children>()
        .unwrap()
        .iter()
        .map(|child| world.get::<Transform>(child).unwrap().translation.x)
        .collect();
    assert_eq!((places, all(world, |Secret(secret)| secret)), (vec![4.0, 5.0, 3.0], vec![7]));
    assert!((tick + 10..tick + 30).contains(&world.resource::<RoomInfo>().tick()));
    assert_eq!(world.resource::<Timers>().remaining("late").unwrap().as_secs(), 3_569);
    assert_eq!(world.resource_mut::<RoomRng>().random::<u64>(), rng.random::<u64>());
    assert!(harness.spawn(ada, ()).1 > gone && harness.faults().is_empty());
}

#[test]
fn startup_and_observers_run_again_on_waking_and_double_nothing() {
    let game = game_with(|app| {
        app.insert_resource(Round(0))
            .add_systems(Startup, |mut commands: Commands| {
                commands.spawn((Replicated, Number(1), Blob("chest".into())));
                commands.spawn((Replicated, Unsaved, Number(2)));
            })
            .add_observer(
                |added: On<Add, Blob>,
                 siblings: Query<&Number>,
                 mut round: ResMut<Round>,
                 mut commands: Commands| {
                    round.0 += siblings.get(added.entity).unwrap().0;
                    commands
                        .entity(added.entity)
                        .insert(Dial(0.0))
                        .with_child((Replicated, Number(3)));
                },
            );
    });
    let (mut harness, ada) = at_home(&game);
    let world = harness.world(ada);
    world.query::<&mut Dial>().single_mut(world).unwrap().0 = 5.0;
    let back = fall_asleep(&mut harness, ada);
    let ada = wake(&mut harness, back);
    let world = harness.world(ada);
    assert_eq!(
        (numbers(world), all(world, |Dial(dial)| dial as u32), *world.resource::<Round>()),
        (vec![1, 2, 3], vec![5], Round(1))
    );

    world.remove_resource::<Round>();
    let chest = world.query_filtered::<Entity, With<Dial>>().single(world).unwrap();
    world.entity_mut(chest).remove::<Dial>();
    let back = fall_asleep(&mut harness, ada);
    let ada = wake(&mut harness, back);
    assert_eq!(
        (harness.client(ada).resource::<Round>(), all(harness.world(ada), |_: Dial| ()).len()),
        (None, 0)
    );
}

#[test]
fn holds_run_out_during_sleep_and_clients_quotas_do_not() {
    let (mut harness, ada) =
        at_home(&game().settings(|settings| settings.client_entities_each = Some(1)));
    let owner = Owner(harness.player(ada));
    let [short, long] = [60, 7_200].map(|time| {
        harness.spawn(ada, (owner, Hold { time: seconds(time), then: AfterHold::Remove })).1
    });
    harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.run(seconds(1));
    let back = fall_asleep(&mut harness, ada);
    harness.skip(seconds(3_600));
    let ada = wake(&mut harness, back);
    assert!(!harness.sees(ada, short) && harness.client(ada).entity(long).unwrap().is_mine());
    harness.client_mut(ada).spawn(&note(1)).unwrap();
    harness.run(seconds(1));
    assert_eq!(harness.refusals(ada), ["own_entities"]);
}

#[test]
fn npcs_keep_their_bodies_and_start_again() {
    let game = game_with(|app| {
        _ = app
            .add_plugins(Npcs)
            .add_systems(Startup, |mut commands: Commands| commands.spawn_npc("walk", "Guard"))
    })
    .bot("walk", |bot: &mut Bot| bot.set_input(&Push(1.0)).unwrap());
    let (mut harness, ada) = at_home(&game);
    let back = fall_asleep(&mut harness, ada);
    let ada = wake(&mut harness, back);
    let furthest = |harness: &mut Harness| {
        all(harness.world(ada), |transform: Transform| transform.translation.x as u32)
            .pop()
            .unwrap()
    };
    let woken = furthest(&mut harness);
    harness.run(seconds(2));
    assert!(woken > 590 && furthest(&mut harness) > woken + 30);
    assert_eq!(
        harness
            .client(ada)
            .roster()
            .iter()
            .map(|player| (player.name(), player.is_connected()))
            .collect::<Vec<_>>(),
        [("Player 1", true), ("Guard", true)]
    );
}

#[test]
fn an_ordinary_room_goes_on_from_its_last_save_and_writes_only_when_it_has_changed() {
    let (mut harness, ada) = at_home(&logging(|_| {}));
    harness.spawn(ada, Number(1));
    harness.run(seconds(6));
    let saves = harness.count("saves");
    harness.run(seconds(61));
    assert_eq!(harness.count("saves"), saves);
    harness.spawn(ada, Number(2));
    harness.world(ada).commands().new_round();
    harness.world(ada).flush();
    harness.tick();
    let (_, undone) = harness.spawn(ada, Number(3));
    harness.tick();
    harness.log(ada);
    assert!(harness.sees(ada, undone));

    harness.crash();
    come_back(&mut harness, &[ada]);
    assert_eq!(
        (numbers(harness.world(ada)), harness.log(ada)),
        (vec![1, 2], ["dropped", "woke, crashed: true", "resumed"].map(String::from).into())
    );
    assert!(
        !harness.sees(ada, undone) && harness.spawn(ada, ()).1 > undone,
        "an id is never used twice"
    );
    assert_eq!(harness.refusals(ada), ["messages_lost"]);
}

#[test]
fn an_alarm_wakes_the_room_and_rings_once_through_restarts_and_crashes() {
    for game in [logging(|_| {}), persistent(logging(|_| {}))] {
        let (mut harness, ada) = at_home(&game);
        let mut alarms = harness.world(ada).resource_mut::<Alarms>();
        ["harvest", "cancelled"].into_iter().for_each(|name| alarms.after(name, seconds(3_600)));
        assert!(alarms.cancel("cancelled"));
        let due = harness.now() + seconds(3_600);
        harness.tick();
        harness.crash();
        come_back(&mut harness, &[ada]);
        fall_asleep(&mut harness, ada);
        harness.restart();
        harness.skip(due - harness.now() - seconds(2));
        assert!(harness.rooms().is_empty());
        harness.run_until(|harness| harness.count("harvests") == 1);
        assert!((due..due + seconds(1)).contains(&harness.now()));
        harness.crash();
        harness.run(seconds(40));
        assert_eq!(
            (harness.count("harvests"), harness.count("others"), harness.rooms().len()),
            (1, 0, 0)
        );
    }
}

#[test]
fn retention_deletes_sleeping_rooms_and_their_alarms_but_no_world_by_default() {
    const DAY: u64 = 86_400;
    let brief = |game: Game| {
        game.settings(|settings| settings.retention = Some(Retention::For(seconds(600))))
    };
    let lasting = || persistent(logging(|_| {}));
    for (game, time, is_kept) in [
        (logging(|_| {}), 7 * DAY - 100, true),
        (logging(|_| {}), 7 * DAY, false),
        (lasting(), 999 * DAY, true),
        (brief(lasting()), 600, false),
    ] {
        let (mut harness, ada) = at_home(&game);
        harness.spawn(ada, Number(1));
        harness.world(ada).resource_mut::<Alarms>().after("harvest", seconds(1_000 * DAY));
        fall_asleep(&mut harness, ada);
        harness.skip(seconds(time));
        assert_eq!(harness.saves("home").is_ok(), is_kept, "{time}");
        assert_eq!(count_rows(&mut harness, "SELECT COUNT(*) FROM saves") > 0, is_kept);
    }
}

#[test]
fn a_finished_match_is_not_kept() {
    let (mut harness, ada) = at_home(&game());
    harness.run(seconds(6));
    harness.world(ada).commands().close_room("over");
    harness.world(ada).flush();
    harness.run(seconds(1));
    assert_eq!(harness.saves("home"), Err(Refusal::NoSuchRoom));
}

#[test]
fn the_last_saves_that_the_game_asked_for_are_kept_and_one_can_be_restored() {
    let game = game_with(|app| {
        _ = app.add_observer(|saved: On<RoomSaved>, mut counters: ResMut<Counters>| {
            counters.add("told", saved.result.is_ok().into())
        })
    });
    let (mut harness, ada) = at_home(&game.settings(|settings| settings.kept_saves = 2));
    for number in 1..=3 {
        harness.spawn(ada, Number(number));
        harness.world(ada).commands().save_room();
        harness.world(ada).flush();
        harness.run(seconds(1));
        harness.spawn(ada, Number(10 * number));
        harness.run(seconds(20));
    }
    let asked: Vec<_> = harness
        .saves("home")
        .unwrap()
        .into_iter()
        .filter(|save| save.kind == SaveKind::Asked)
        .collect();
    assert_eq!((asked.len(), harness.count("told")), (2, 3));
    assert_eq!(harness.restore_room("home", 999, false), Err(Refusal::NoSuchSave));
    assert_eq!(*harness.client(ada).status(), Status::Playing);

    harness.restore_room("home", asked[0].number, false).unwrap();
    assert!(matches!(harness.client(ada).status(), Status::Ended(Refusal::RoomClosed(_))));
    let bob = harness.try_join(|join| join.room("home")).unwrap();
    assert_eq!(numbers(harness.world(bob)), [1, 2, 10]);
    assert!(
        harness.saves("home").unwrap().iter().any(|save| save.kind == SaveKind::Aside),
        "the restore can be undone"
    );
}

#[test]
fn rooms_that_clients_make_are_capped_for_each_player_and_in_all() {
    let limits = Limits { stored_rooms: 3, player_stored_rooms: 2, ..Limits::default() };
    let mut harness = Harness::with_limits(&game(), 1, limits).unwrap();
    let ada = harness.try_join(|join| join.room("a")).unwrap();
    let identity = harness.client(ada).identity().unwrap().to_owned();
    let limit = |name: &str| Err(Refusal::StoredRooms(name.into()));
    let joins = [("b", true), ("c", true), ("c", false), ("d", false), ("b", false)];
    let outcomes = joins.map(|(room, is_ada)| {
        harness
            .try_join(|join| if is_ada { join.identity(&identity) } else { join }.room(room))
            .map(drop)
    });
    assert_eq!(
        outcomes,
        [Ok(()), limit("player_stored_rooms"), Ok(()), limit("stored_rooms"), Ok(())]
    );

    // Play in any room is never refused; the oldest such rooms make way.
    for _ in 0..4 {
        let ada = harness.try_join(|join| join.identity(&identity)).unwrap();
        harness.leave(ada);
        harness.run(seconds(31));
    }
    harness.run(seconds(61));
    assert_eq!(count_rows(&mut harness, "SELECT COUNT(*) FROM rooms"), 3 + 2);
}

#[test]
fn a_games_limits_on_rooms_entities_and_bytes_refuse_by_name() {
    let limited = game().settings(|settings| {
        (settings.awake_rooms, settings.max_entities, settings.max_state_bytes) =
            (Some(1), Some(4), Some(2_000))
    });
    let (mut harness, ada) = at_home(&limited);
    assert_eq!(
        harness.try_join(|join| join.room("second")),
        Err(Refusal::ServerBusy("awake_rooms".into()))
    );
    let mut spawn = |length| {
        harness.client_mut(ada).spawn(&note(length)).unwrap();
        harness.run(seconds(1));
        harness.events(ada).first().and_then(ClientEvent::refusal).cloned()
    };
    let limit = |name: &str| Some(Refusal::RoomLimit(name.into()));
    assert_eq!(
        [1_000, 1_000, 1, 1].map(&mut spawn),
        [None, limit("max_state_bytes"), None, limit("max_entities")]
    );

    assert_eq!(harness.world(ada).resource::<Capacity>().check(1, 0).err(), limit("max_entities"));
    harness.spawn(ada, Number(1));
    harness.run(seconds(6));
    assert_eq!(
        (numbers(harness.world(ada)), &*harness.faults()[0].source),
        (vec![1], "max_entities")
    );
}

#[test]
fn an_ordinary_room_plays_on_while_the_store_fails_and_is_saved_once_it_works() {
    let (mut harness, ada) = at_home(&game());
    harness.fail_store(0, u64::MAX);
    let (_, id) = harness.spawn(ada, Number(1));
    harness.run(seconds(20));
    assert!(harness.sees(ada, id) && harness.events(ada).is_empty());
    assert!(matches!(harness.try_join(|join| join.room("new")), Err(Refusal::StoreFailed(_))));
    let back = fall_asleep(&mut harness, ada);
    harness.run(seconds(90));
    harness.fail_store(0, 0);
    let ada = wake(&mut harness, back);
    assert!(
        harness.sees(ada, id) && fault_kinds(&harness).iter().all(|kind| *kind == "store_failures")
    );
}

#[test]
fn mistakes_in_what_is_saved_stop_the_start() {
    #[derive(Component, Default, Serialize, Deserialize)]
    struct Friend(NetId);
    #[derive(Component, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Vague {
        A(u8),
    }

    assert_refused(game_with(|app| _ = app.save::<Vague>()), &["Vague", "cannot be saved"]);
    assert_refused(game_with(|app| _ = app.character::<Friend>()), &["Friend", "`persistent`"]);
    assert_refused(
        persistent(game_with(|app| _ = app.character::<Friend>())),
        &["Friend", "NetId"],
    );
    assert_refused(
        game_with(|app| _ = app.migrate("Old", |(): ()| Secret(0))),
        &["Old", "Secret", "not saved"],
    );
    assert_refused(
        persistent(game()).settings(|settings| settings.player_host = true),
        &["player_host", "persistent"],
    );
}

#[test]
fn a_room_that_nobody_entered_is_not_kept() {
    let mut harness = Harness::new(&persistent(game()), 1).unwrap();
    let ada =
        harness.add(harness.join().room("home"), LinkConditions { loss: 0.999_999, ..perfect() });
    harness.run(seconds(1));
    assert_eq!(harness.rooms(), ["home"]);
    fall_asleep(&mut harness, ada);
    assert_eq!(harness.saves("home"), Err(Refusal::NoSuchRoom));
}

#[test]
fn a_slow_store_is_given_one_save_at_a_time_however_often_alarms_change() {
    let restless = |app: &mut App| {
        _ = app.add_systems(Tick, |mut alarms: ResMut<Alarms>| alarms.after("idle", seconds(60)))
    };
    let (mut harness, ada) = at_home(&game_with(restless));
    harness.set_store_delay(seconds(5));
    let (saves, frames) = (harness.count("saves"), harness.client(ada).traffic().frames);
    harness.client_mut(ada).set_input(&Push(1.0)).unwrap();
    harness.run(seconds(20));
    assert!(
        harness.count("saves") <= saves + 5 && harness.client(ada).traffic().frames > frames + 20
    );
}

#[test]
fn waking_is_no_removal_and_repeats_no_message_from_startup() {
    #[derive(Message)]
    struct Plant;

    let game = game_with(|app| {
        app.add_message::<Plant>()
            .add_systems(Startup, |mut plant: MessageWriter<Plant>, mut commands: Commands| {
                plant.write(Plant);
                commands.spawn(Blob("tree".into()));
            })
            .add_systems(
                Tick,
                |mut planted: MessageReader<Plant>,
                 mut felled: RemovedComponents<Blob>,
                 mut commands: Commands| {
                    planted.read().for_each(|_| _ = commands.spawn(Number(1)));
                    felled.read().for_each(|_| _ = commands.spawn(Number(2)));
                },
            );
    });
    let (mut harness, ada) = at_home(&game);
    harness.restart();
    come_back(&mut harness, &[ada]);
    assert_eq!(numbers(harness.world(ada)), [1]);
}

#[test]
fn a_games_own_relationship_is_saved_in_its_order() {
    #[derive(Component)]
    #[relationship(relationship_target = Holds)]
    struct InChest(Entity);
    #[derive(Component)]
    #[relationship_target(relationship = InChest)]
    struct Holds(Vec<Entity>);

    let (mut harness, ada) =
        at_home(&persistent(game_with(|app| _ = app.save_relationship::<InChest>())));
    let world = harness.world(ada);
    let (chest, items) = (
        world.spawn(Name::new("chest")).id(),
        [1, 2, 3].map(|number| world.spawn(Number(number)).id()),
    );
    for item in [2, 0, 1] {
        harness.world(ada).entity_mut(items[item]).insert(InChest(chest));
        harness.tick();
    }
    harness.crash();
    come_back(&mut harness, &[ada]);
    let world = harness.world(ada);
    let (name, holds) = world.query::<(&Name, &Holds)>().single(world).unwrap();
    assert_eq!(
        (name.as_str(), holds.iter().map(|item| world.get::<Number>(item).unwrap().0).collect()),
        ("chest", vec![3, 1, 2])
    );
}

#[test]
fn turning_persistent_off_does_not_expire_a_world() {
    let (mut harness, ada) = at_home(&persistent(game()));
    fall_asleep(&mut harness, ada);
    harness.deploy(&game()).unwrap();
    harness.skip(seconds(30 * 86_400));
    assert_eq!(harness.saves("home").unwrap().len(), 2);
}

#[test]
fn a_new_round_saves_the_room_at_once() {
    let after_crash = [false, true].map(|is_new_round| {
        let (mut harness, ada) = at_home(&game_with(|_| {}));
        harness.run(seconds(1));
        harness.spawn(ada, Number(7));
        if is_new_round {
            harness.world(ada).commands().new_round();
            harness.world(ada).flush();
        }
        harness.run(ms(500));
        harness.crash();
        harness.run_until(|harness| harness.world_of("home").is_some());
        numbers(harness.world_of("home").unwrap())
    });
    assert_eq!(after_crash, [vec![], vec![7]]);
}
