//! Random requests, writes, drops and resumes on lossy links.

use std::collections::{BTreeMap, HashMap};

use crate::common::*;

const LINK: LinkConditions = LinkConditions {
    latency: Duration::from_millis(120),
    jitter: Duration::from_millis(60),
    loss: 0.2,
    duplication: 0.05,
    bytes_per_second: None,
};
const NOTES: usize = 10;
const NOTES_EACH: usize = 4;
const STATE_BYTES: usize = 400;

/// Every value names its writer's seat, so the room can tell whose write has landed.
fn signed(seat: SeatId, length: usize) -> Note {
    Note(seat.0.to_string().repeat(length))
}

#[derive(Resource, Default)]
struct Makers(HashMap<Entity, PlayerId>);

fn audit_write(
    landed: On<Insert, Note>,
    notes: Query<(&Note, &Owner)>,
    players: Query<(&Player, &PlayerId)>,
    mut makers: ResMut<Makers>,
) {
    let (note, owner) = notes.get(landed.entity).expect("what the server owns is not written");
    let (player, id) = players.get(owner.0).unwrap();
    assert_eq!(*note, signed(player.seat(), note.0.len()), "only the owner's write lands");
    makers.0.entry(landed.entity).or_insert(id.clone());
}

fn audit(
    notes: Query<(Entity, &Note, Option<&Owner>)>,
    players: Query<&Owns>,
    makers: Res<Makers>,
) {
    for (entity, _, owner) in &notes {
        let listed = players.iter().filter(|owns| owns.iter().any(|owned| owned == entity));
        assert_eq!(listed.count(), usize::from(owner.is_some()), "one owner");
    }
    let made_by =
        |id: &PlayerId| notes.iter().filter(|(entity, ..)| makers.0[entity] == *id).count();
    assert!(notes.count() <= NOTES && makers.0.values().all(|id| made_by(id) <= NOTES_EACH));
    assert!(notes.iter().map(|(_, note, _)| note.0.len()).sum::<usize>() <= STATE_BYTES);
}

fn contested(mode: Mode) -> Game {
    let equip = |added: On<Add, Note>, mut rng: ResMut<RoomRng>, mut commands: Commands| {
        let policies = [
            Transfer::IfClaimable,
            Transfer::Never,
            Transfer::Free,
            Transfer::Ask,
            Transfer::Ask,
            Transfer::Judged,
            Transfer::Closer { by: 0.0 },
        ];
        let ends = [AfterHold::Release, AfterHold::Remove, AfterHold::Nearest, AfterHold::Random];
        let hold =
            Hold { time: ms(rng.random_range(0..3_000)), then: *ends.choose(&mut **rng).unwrap() };
        commands.entity(added.entity).insert((
            *policies.choose(&mut **rng).unwrap(),
            Claimable,
            hold,
        ));
    };
    let rules = move |app: &mut App| {
        app.init_resource::<Makers>()
            .add_observer(equip)
            .add_observer(audit_write)
            .add_observer(|joined: On<Joined>, mut rng: ResMut<RoomRng>, mut commands: Commands| {
                commands.spawn((BodyOf(joined.player), Transform::from(at(rng.random()))));
            })
            .judge_transfers(|_: In<TransferRequest>, mut rng: ResMut<RoomRng>| {
                rng.random_bool(0.5)
            })
            .add_systems(Tick, audit);
    };
    Game::new("test", protocol, rules).settings(|settings| {
        (settings.mode, settings.client_state_bytes, settings.seat_hold) =
            (mode, STATE_BYTES, Some(seconds(60)));
        (settings.client_entities, settings.client_entities_each) =
            (NOTES as u32, Some(NOTES_EACH as u32));
    })
}

struct Actor {
    client: ClientId,
    cut_until: u32,
    /// Requests less answers, for each entity.
    unanswered: BTreeMap<NetId, i32>,
}

impl Actor {
    fn listen(
        &mut self,
        harness: &mut Harness,
        dice: &mut Dice,
        answers: &mut BTreeMap<&'static str, u32>,
    ) {
        for event in harness.events(self.client) {
            *answers.entry(event.refusal().map_or("other", Refusal::name)).or_default() += 1;
            match event {
                ClientEvent::Claimed { id, .. } | ClientEvent::Released { id, .. } => {
                    let open = self.unanswered.entry(id).or_default();
                    *open -= 1;
                    assert!(*open >= 0, "an answer without a request");
                }
                ClientEvent::Asked(ask) if dice.random_bool(0.8) => {
                    harness.client_mut(self.client).consent(ask, dice.random())
                }
                _ => {}
            }
        }
    }

    fn act(&mut self, harness: &mut Harness, dice: &mut Dice) {
        let client = harness.client_mut(self.client);
        let Some(seat) = client.seat() else { return };
        let (note, choice) = (signed(seat, dice.random_range(1..90)), dice.random_range(0..20));
        let notes: Vec<_> = view(client).into_keys().collect();
        let Some(&id) = notes.choose(dice).filter(|_| choice > 0) else {
            client.spawn_at(&note, at(dice.random())).unwrap();
            return;
        };
        *self.unanswered.entry(id).or_default() += i32::from((1..=4).contains(&choice));
        match choice {
            1 | 2 => client.claim(id),
            3 => client.release(id),
            4 => client.give(id, SeatId(dice.random_range(0..5))),
            5 => client.despawn(id).unwrap(),
            6..=10 => assert!(matches!(client.write(id, &note), Ok(()) | Err(Refusal::NotOwner))),
            _ => {}
        }
    }
}

fn view(client: &Client) -> BTreeMap<NetId, (Note, Option<SeatId>)> {
    client.entities().filter_map(|seen| Some((seen.id(), (seen.get()?, seen.owner())))).collect()
}

#[test]
fn one_owner_one_answer_no_strangers_write_no_cap_passed_and_all_converge() {
    let mut answers = BTreeMap::new();
    for seed in seeds(10) {
        let (mut harness, mut dice) = (
            Harness::new(&contested([Mode::Fixed, Mode::Event][seed as usize % 2]), seed).unwrap(),
            Dice::seed_from_u64(seed),
        );
        let mut actors = [(); 4].map(|()| Actor {
            client: harness.connect(LINK),
            cut_until: 0,
            unanswered: BTreeMap::new(),
        });
        for tick in 0..1_400 {
            for actor in &mut actors {
                let is_playing = *harness.client(actor.client).status() == Status::Playing;
                if tick < 1_000 {
                    actor.act(&mut harness, &mut dice);
                    match dice.random_range(0..400) {
                        0 | 1 if is_playing => actor.cut_until = tick + dice.random_range(10..140),
                        2 if is_playing && tick >= actor.cut_until => {
                            let again = harness.leave(actor.client);
                            harness.run(ms(dice.random_range(500..2_000)));
                            actor.listen(&mut harness, &mut dice, &mut answers);
                            actor.client = harness.add(again, LINK);
                        }
                        _ => {}
                    }
                }
                harness.set_link(actor.client, if tick < actor.cut_until { cut() } else { LINK });
                actor.listen(&mut harness, &mut dice, &mut answers);
            }
            harness.tick();
        }
        let world = harness.world(actors[0].client);
        let mut notes = world.query::<(&NetId, &Note, Option<&Owner>)>();
        let seat = |owner: &Owner| world.get::<Player>(owner.0).unwrap().seat();
        let truth: BTreeMap<_, _> = notes
            .iter(world)
            .map(|(id, note, owner)| (*id, (note.clone(), owner.map(seat))))
            .collect();
        for actor in &actors {
            assert_eq!(
                (harness.client(actor.client).status(), &view(harness.client(actor.client))),
                (&Status::Playing, &truth),
                "seed {seed}"
            );
            assert!(
                actor.unanswered.values().all(|open| *open == 0),
                "seed {seed}: {:?}",
                actor.unanswered
            );
        }
        assert!(harness.count("transfers") > 10 && harness.count("writes") > 50, "seed {seed}");
    }
    for name in "declined timeout pending gone held not_allowed not_owner link_dropped own_entities room_entities state_full".split(' ') {
        assert!(answers.contains_key(name), "the runs never met `{name}`: {answers:?}");
    }
}
