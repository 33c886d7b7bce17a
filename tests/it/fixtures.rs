//! Files that this version wrote, which every later one must open whole. `HERONRY_NEW_FIXTURES=FOLDER`
//! writes a new set there. An old one is never changed, nor is what these tests expect of it.

use std::path::{Path, PathBuf};

use heronry::rapier::prelude::*;

use crate::common::*;

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Level(u8);

#[derive(Serialize, Deserialize)]
struct Gift(u32);

fn game() -> Game {
    let rules = |app: &mut App| {
        app.add_plugins(Physics3d).character::<Level>().letter::<Gift>().add_observer(
            |gift: On<FromRoom<Gift>>, mut commands: Commands| {
                _ = commands.spawn(Number(gift.message.0))
            },
        );
    };
    persistent(game_with(rules)).settings(|settings| settings.replay = true)
}

/// A store as a crash leaves it: a save, a journal after it, a character on loan and an unread letter.
fn write(folder: &Path) {
    let (mut harness, ada) = at_home(&game());
    let owner = Owner(harness.player(ada));
    let (anchor, id) = harness.spawn(
        ada,
        (
            Number(1),
            owner,
            Hold { time: seconds(9), then: AfterHold::Remove },
            RigidBody::Fixed,
            Transform::from_xyz(1.0, 2.0, 3.0),
        ),
    );
    let joint = ImpulseJoint::new(anchor, SphericalJointBuilder::new().local_anchor2(Vec3::Y));
    harness.spawn(
        ada,
        (
            Target(id),
            RigidBody::Dynamic,
            Collider::cuboid(0.1, 0.2, 0.3),
            Friction::new(0.7),
            joint,
            Transform::from_xyz(1.0, 1.0, 3.0),
        ),
    );
    harness.client_mut(ada).spawn(&note(3)).unwrap();
    harness.run(seconds(31));
    let clip = harness
        .world(ada)
        .run_system_once(|mut replays: Replays| replays.clip(seconds(1)).unwrap())
        .unwrap();
    harness.tick();
    std::fs::write(folder.join("clip.replay"), harness.replay(clip).unwrap()).unwrap();

    harness.spawn(ada, Number(2));
    harness.dress(ada, Level(7));
    let world = harness.world(ada);
    world.insert_resource(Round(5));
    world.resource_mut::<Alarms>().after("dawn", seconds(1_000));
    world.commands().send_to_room("home", Gift(3));
    world.flush();
    harness.tick();
    harness.back_up(folder.join("store.sqlite"));
}

fn read(folder: &Path) {
    let mut harness = Harness::new(&game(), 2).unwrap();
    harness.start_from(folder.join("store.sqlite"));
    harness.run(seconds(1));
    assert_eq!(harness.faults(), []);
    let world = harness.world_of("home").unwrap();
    assert_eq!(
        (numbers(world), all(world, |Level(level)| level), all(world, |Note(text)| text)),
        (vec![1, 2, 3], vec![7], vec!["nnn".into()])
    );
    assert!(
        *world.resource::<Round>() == Round(5)
            && world.resource::<Alarms>().remaining("dawn").is_some()
    );
    let (Target(id), joint, collider, friction) =
        world.query::<(&Target, &ImpulseJoint, &Collider, &Friction)>().single(world).unwrap();
    let anchor = entity(world, *id);
    assert_eq!(
        (joint.parent, collider.as_cuboid().unwrap().half_extents(), friction.coefficient),
        (anchor.id(), Vec3::new(0.1, 0.2, 0.3), 0.7)
    );
    assert_eq!(
        (anchor.get::<Transform>().unwrap().translation, anchor.get::<Hold>().unwrap().time),
        (Vec3::new(1.0, 2.0, 3.0), seconds(9))
    );
    assert_eq!(world.get::<Player>(anchor.get::<Owner>().unwrap().0).unwrap().name(), "Player 1");

    let lines = stdout(
        binary().args(["replay", "export"]).arg(folder.join("clip.replay")).output().unwrap(),
    );
    assert!(
        lines.lines().count() == 21 && lines.lines().all(|line| line.contains(r#""Note":"nnn""#)),
        "{lines}"
    );
}

#[test]
fn what_this_build_writes_opens_whole() {
    let scratch = tempfile::tempdir().unwrap();
    let folder =
        std::env::var_os("HERONRY_NEW_FIXTURES").map_or(scratch.path().into(), PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    write(&folder);
    read(&folder);
}

#[test]
fn what_version_1_wrote_opens_whole() {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/1"));
}
