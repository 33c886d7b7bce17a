use crate::common::*;

#[derive(Resource, Default)]
struct Ready(Vec<Result<Excerpt, Refusal>>);

fn game() -> Game {
    let rules = |app: &mut App| {
        app.init_resource::<Ready>()
            .add_observer(|ready: On<ExcerptReady>, mut all: ResMut<Ready>| {
                all.0.push(ready.result.clone())
            })
            .add_systems(
                Tick,
                |mut things: Query<(&mut Number, &mut Transform)>, info: Res<RoomInfo>| {
                    things.iter_mut().for_each(|(mut number, mut at)| {
                        (number.0, at.translation.y) =
                            (info.tick() as u32, info.tick() as f32 / 100.0)
                    })
                },
            );
    };
    recording(game_of(|protocol| _ = protocol.private::<Dial>(Audience::Owner), rules))
}

fn cut(harness: &mut Harness, client: ClientId, cut: Cut) -> Result<Excerpt, Refusal> {
    with_replays(harness, client, move |replays| replays.excerpt(cut.clone()))?;
    harness.run(ms(100));
    harness.world(client).resource_mut::<Ready>().0.pop().unwrap()
}

fn show(harness: &mut Harness, client: ClientId, cut: Cut) -> Playback {
    let player = harness.player(client);
    with_replays(harness, client, move |replays| replays.show(player, cut.clone()).unwrap());
    let mut file = None;
    harness.run_until(|harness| {
        file = harness.events(client).into_iter().find_map(|event| {
            if let ClientEvent::Excerpt(file) = event { Some(file) } else { None }
        });
        file.is_some()
    });
    harness.client(client).play(file.unwrap()).unwrap()
}

#[test]
fn a_system_gets_the_chosen_entities_and_components_as_typed_values() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let [(gone, id), _] =
        [(); 2].map(|()| harness.spawn(ada, (Number(0), Blob("b".into()), Transform::IDENTITY)));
    harness.run(seconds(5));
    harness.world(ada).despawn(gone);
    harness.run(seconds(1));
    let excerpt = cut(&mut harness, ada, Cut::last(seconds(3)).of([id]).with::<Number>()).unwrap();
    let (first, last) = excerpt.ticks.clone().into_inner();
    assert_eq!(
        (last - first, excerpt.entities().collect::<Vec<_>>(), excerpt.get::<Blob>(id, first)),
        (60, vec![id], None)
    );
    for tick in first..last - 20 {
        assert!(
            excerpt.get(id, tick) == Some(Number(tick as u32))
                && (excerpt.pose(id, tick).unwrap().position.y - tick as f32 / 100.0).abs() < 0.025
        );
    }
    assert_eq!(excerpt.pose(id, last - 20), None);
}

#[test]
fn a_player_is_shown_only_what_they_may_see_unless_the_game_widens_it() {
    let wide = game().settings(|settings| {
        (settings.replay_view, settings.view_radius) = (ReplayView::Everything, Some(10.0))
    });
    let (mut harness, [ada, bob]) = start(&wide, [link(100, 0.1), perfect()]);
    let [own, other] = [ada, bob].map(|client| Owner(harness.player(client)));
    let (_, far) = harness.spawn(ada, Transform::from_xyz(50.0, 0.0, 0.0));
    let (unveiled, once_hidden) = harness.spawn(ada, SeenBy::Owner);
    let (_, secret) = harness.spawn(ada, (SeenBy::Owner, other));
    let (_, own_secret) = harness.spawn(ada, (SeenBy::Owner, own, Dial(1.0)));
    let (_, open) = harness.spawn(ada, (other, Dial(2.0), Target(secret), Transform::IDENTITY));
    harness.run(seconds(3));
    harness.world(ada).entity_mut(unveiled).remove::<SeenBy>();
    harness.run(seconds(1));

    for (is_widened, cut) in
        [(false, Cut::last(seconds(3))), (true, Cut::last(seconds(3)).widened())]
    {
        let playback = show(&mut harness, ada, cut);
        assert_eq!(
            [far, once_hidden, secret].map(|id| playback.entity(id).is_some()),
            [is_widened; 3]
        );
        let open = playback.entity(open).unwrap();
        assert_eq!(
            (
                open.has::<Dial>(),
                open.get() == Some(Target(secret)),
                playback.entity(own_secret).unwrap().get()
            ),
            (is_widened, is_widened, Some(Dial(1.0)))
        );
        assert_eq!(*harness.client(ada).status(), Status::Playing);
    }
    assert!(harness.events(bob).is_empty());
}

#[test]
fn a_large_one_comes_in_parts_and_each_refusal_has_a_name() {
    let (mut harness, [ada]) =
        start(&game().settings(|settings| settings.replay_bytes = 64 << 20), [perfect()]);
    let mut dice = Dice::seed_from_u64(1);
    let ids = [(); 12].map(|()| {
        harness.spawn(ada, Blob((0..400_000).map(|_| dice.random_range('!'..='~')).collect())).1
    });
    harness.run(seconds(10));
    assert_eq!(
        show(&mut harness, ada, Cut::last(seconds(1)).of([ids[0]])).entity(ids[0]).unwrap().get(),
        harness.shown::<Blob>(ada, ids[0])
    );

    let second = || Cut::last(seconds(1));
    let cuts = [
        Cut::last(seconds(31)),
        second().with::<Transform>(),
        second().of([NetId::NONE]),
        Cut::last(Duration::ZERO),
        second().of([ids[0]]).with::<Number>(),
        second().of([NetId::NONE]),
        second(),
    ];
    let names =
        cuts.map(|wanted| cut(&mut harness, ada, wanted).err().map_or("", |why| why.name()));
    assert_eq!(
        names,
        [
            "replay_too_long",
            "unknown_type",
            "empty_replay",
            "too_large",
            "",
            "empty_replay",
            "cooling_down"
        ]
    );

    let (mut harness, [ada]) = start(&crate::common::game(), [perfect()]);
    assert_eq!(
        with_replays(&mut harness, ada, move |replays| replays.excerpt(second())),
        Err(Refusal::NotRecording)
    );
}

#[test]
fn what_was_hidden_stays_so_however_long_the_room_was_quiet() {
    let wide = game().settings(|settings| settings.replay_view = ReplayView::Everything);
    let (mut harness, [ada]) = start(&wide, [perfect()]);
    let [(secret, id), (_, open)] =
        [harness.spawn(ada, (SeenBy::Owner, Number(42))), harness.spawn(ada, Number(1))];
    harness.run(seconds(70));
    harness.world(ada).despawn(secret);
    harness.run(ms(500));
    let shown = show(&mut harness, ada, Cut::last(seconds(3)));
    assert!(shown.entity(id).is_none() && shown.entity(open).is_some());
}
