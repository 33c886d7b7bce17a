use crate::common::*;

#[test]
fn the_mirror_follows_spawns_values_parents_teleports_and_despawns() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (mut mirror, mut world) = (Mirror::default(), World::new());
    let (cart, cart_id) = harness.spawn(ada, (Number(1), Transform::from_xyz(3.0, 0.0, 0.0)));
    let (flag, flag_id) = harness.spawn(ada, (Transform::IDENTITY, ChildOf(cart)));
    harness.world(ada).insert_resource(Round(2));
    let mut step = |harness: &mut Harness, world: &mut World| {
        harness.tick();
        mirror.sync(harness.client_mut(ada), world);
    };
    step(&mut harness, &mut world);
    let [my_cart, my_flag] =
        [cart_id, flag_id].map(|id| world.resource::<NetIds>().entity(id).unwrap());
    assert_eq!(
        (world.get(my_cart), world.get(my_flag)),
        (Some(&Number(1)), Some(&ChildOf(my_cart)))
    );
    assert_eq!(
        (world.get::<Transform>(my_cart).unwrap().translation.x, world.get_resource()),
        (3.0, Some(&Round(2)))
    );
    assert_eq!(
        world.query::<&Ownership>().iter(&world).filter(|ownership| ownership.body).count(),
        1
    );

    harness
        .world(ada)
        .entity_mut(cart)
        .remove::<Number>()
        .insert((Transform::from_xyz(9.0, 0.0, 0.0), Teleported));
    harness.world(ada).remove_resource::<Round>();
    step(&mut harness, &mut world);
    assert_eq!((world.get::<Number>(my_cart), world.get_resource::<Round>()), (None, None));
    assert!(
        world.get::<Teleported>(my_cart).is_some()
            && world.get::<Transform>(my_cart).unwrap().translation.x == 9.0
    );

    harness.world(ada).entity_mut(flag).remove::<ChildOf>();
    harness.world(ada).despawn(cart);
    step(&mut harness, &mut world);
    assert!(
        world.get_entity(my_cart).is_err()
            && world.get_entity(my_flag).is_ok_and(|flag| !flag.contains::<ChildOf>())
    );
}

#[test]
fn mirrored_entities_outlive_a_resume() {
    let (mut harness, [ada]) = start(&game(), [perfect()]);
    let (mut mirror, mut world) = (Mirror::default(), World::new());
    let (entity, id) = harness.spawn(ada, (Number(1), Dial(1.0)));
    harness.tick();
    mirror.sync(harness.client_mut(ada), &mut world);
    let mine = world.resource::<NetIds>().entity(id).unwrap();

    harness.set_link(ada, cut());
    harness.run(seconds(3));
    harness.world(ada).entity_mut(entity).insert(Number(2)).remove::<Dial>();
    harness.set_link(ada, perfect());
    for _ in 0..40 {
        harness.tick();
        mirror.sync(harness.client_mut(ada), &mut world);
    }
    assert_eq!((world.get(mine), world.get::<Dial>(mine)), (Some(&Number(2)), None));
}
