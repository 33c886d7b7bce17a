use crate::common::*;

#[derive(Serialize, Deserialize)]
struct News(u32);

fn listening() -> Game {
    game_with(|app| {
        app.letter::<News>()
            .add_observer(|news: On<Published<News>>, mut log: ResMut<Log>| {
                log.0.push(format!("{} from {} on {}", news.message.0, news.room, news.channel))
            })
            .add_observer(|letter: On<FromRoom<News>>, mut log: ResMut<Log>| {
                assert_ne!(letter.message.0, 13);
                log.0.push(format!("{} as letter {}", letter.message.0, letter.id))
            })
            .add_observer(|back: On<Returned<News>>, mut log: ResMut<Log>| {
                log.0.push(format!("{} {}", back.message.0, back.why.name()))
            });
    })
}

#[test]
fn what_is_published_reaches_the_other_subscribers_that_are_awake() {
    let mut harness = Harness::new(&listening(), 1).unwrap();
    let [ada, bob, cy, dee] = ["home", "near", "deaf", "far"]
        .map(|room| harness.try_join(|join| join.room(room)).unwrap());
    [ada, bob, dee].into_iter().for_each(|client| {
        _ = harness.world(client).resource_mut::<Door>().channels.insert("news".into())
    });
    let back = harness.leave(dee).room("far");
    harness.run(seconds(32));
    let publish = |harness: &mut Harness, number| {
        harness.world(ada).commands().publish("news", News(number));
        harness.run(ms(200));
    };
    publish(&mut harness, 1);
    assert_eq!(harness.rooms().len(), 3);
    let dee = harness.try_join(|_| back).unwrap();
    harness.world(bob).resource_mut::<Door>().channels.clear();
    harness.tick();
    publish(&mut harness, 2);
    assert_eq!(
        [ada, bob, cy, dee].map(|client| harness.log(client)[1..].join("; ")),
        ["", "1 from home on news", "", "2 from home on news"]
    );

    (0..300).for_each(|number| harness.world(ada).commands().publish("news", News(number)));
    harness.run(ms(200));
    assert_eq!((harness.log(dee).len(), fault_kinds(&harness)), (200, vec!["unsent_messages"]));
}

#[test]
fn a_letter_that_a_world_keeps_failing_on_is_dropped_and_logged_and_the_rest_are_read() {
    let (mut harness, ada) = at_home(&persistent(listening()));
    let bob = harness.try_join(|join| join.room("far")).unwrap();
    [13, 2]
        .into_iter()
        .for_each(|number| harness.world(ada).commands().send_to_room("far", News(number)));
    harness.run(seconds(10));
    come_back(&mut harness, &[bob]);
    assert_eq!(
        fault_kinds(&harness),
        ["failed_rooms", "failed_rooms", "failed_rooms", "dropped_letters"]
    );
    assert_eq!(harness.log(ada), ["joined", "13 undeliverable"]);
    assert!(
        harness.log(bob).contains(&"2 as letter 2".into())
            && harness.status(bob) == Status::Playing
    );
}
