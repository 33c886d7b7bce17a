//! Random play on bad links. `HERONRY_SEEDS=2000 cargo test convergence` runs more seeds.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::common::*;

const RADIUS: f32 = 10.0;
/// An entity between the radius and this may be in view or not.
const LEAVE_RADIUS: f32 = 10.4;

#[derive(Component)]
struct Drift(Vec3);

/// An entity's small values at one tick. A client may hold only such a set, whole.
type Small = (Option<u32>, Option<u32>);

#[derive(Default)]
struct Past {
    small: HashMap<NetId, HashSet<Small>>,
    blobs: HashSet<(NetId, String)>,
    targets: HashSet<(NetId, NetId)>,
    rounds: HashSet<Option<u32>>,
}

fn small(number: Option<Number>, dial: Option<Dial>) -> Small {
    (number.map(|number| number.0), dial.map(|dial| dial.0.to_bits()))
}

impl Past {
    fn note(&mut self, world: &mut World) {
        let mut all = world.query_filtered::<(&NetId, Option<&Number>, Option<&Dial>, Option<&Blob>, Option<&Target>), With<Replicated>>();
        for (id, number, dial, blob, target) in all.iter(world) {
            self.small.entry(*id).or_default().insert(small(number.copied(), dial.copied()));
            self.blobs.extend(blob.map(|blob| (*id, blob.0.clone())));
            self.targets.extend(
                target.into_iter().flat_map(|target| [(*id, target.0), (*id, NetId::NONE)]),
            );
        }
        self.rounds.insert(world.get_resource::<Round>().map(|round| round.0));
    }

    fn check(&self, client: &Client) {
        for seen in client.entities() {
            let id = seen.id();
            assert!(
                self.small[&id].contains(&small(seen.get(), seen.get())),
                "{id} never had these values together"
            );
            assert!(
                seen.get::<Blob>().is_none_or(|blob| self.blobs.contains(&(id, blob.0))),
                "{id} never had this blob"
            );
            assert!(
                seen.get::<Target>().is_none_or(|target| self.targets.contains(&(id, target.0))),
                "{id} never had this target"
            );
        }
        assert!(self.rounds.contains(&client.resource::<Round>().map(|round| round.0)));
    }
}

struct Play {
    rng: Dice,
    things: Vec<Entity>,
    players: Vec<Entity>,
    space: Space,
}

impl Play {
    fn vector(&mut self, size: f32) -> Vec3 {
        let [x, y, z] = [(); 3].map(|()| self.rng.random_range(-size..size));
        if self.space == Space::TwoD { Vec3::new(x, y, 0.0) } else { Vec3::new(x, y / 4.0, z) }
    }

    fn change(&mut self, world: &mut World) {
        self.things.retain(|thing| world.get_entity(*thing).is_ok());
        let (place, drift, value) = (self.vector(22.0), self.vector(0.6), self.rng.random::<u32>());
        let (player, team) = (*self.players.choose(&mut self.rng).unwrap(), Team(value as u8 % 2));
        let (Some(&thing), Some(&other)) =
            (self.things.choose(&mut self.rng), self.things.choose(&mut self.rng))
        else {
            return self.things.push(world.spawn(Replicated).id());
        };
        let (other_id, body) =
            (*world.get::<NetId>(other).unwrap(), world.get::<Body>(player).unwrap().entity());
        let may_adopt = thing != other
            && world.get::<ChildOf>(other).is_none()
            && world.get::<Children>(thing).is_none();
        let mut entity = world.entity_mut(thing);
        match self.rng.random_range(0..30) {
            0..5 => self.things.push(
                world
                    .spawn((
                        Replicated,
                        Number(value),
                        Transform::from_translation(place),
                        Drift(drift),
                    ))
                    .id(),
            ),
            5..7 => entity.despawn(),
            7..10 => _ = entity.insert((Number(value), Dial(drift.x))),
            10..12 => _ = entity.insert(Number(value)),
            12 => _ = entity.remove::<(Number, Dial)>(),
            13..15 => {
                _ = entity.insert(Blob(value.to_string().repeat([1, 70, 400][value as usize % 3])))
            }
            15 => _ = entity.remove::<(Blob, Target)>(),
            16 => _ = entity.insert(Target(other_id)),
            17..19 => _ = entity.insert(Drift(drift)),
            19 => _ = entity.insert((Transform::from_translation(place), Teleported)),
            20 => _ = entity.insert(SeenBy::Teams(vec![team])),
            21 => _ = entity.remove::<(SeenBy, AlwaysVisible, Rewindable, ChildOf, Drift)>(),
            22 if value.is_multiple_of(2) => _ = entity.insert(AlwaysVisible),
            22 => _ = entity.insert(Rewindable),
            23 if may_adopt => _ = entity.insert(ChildOf(other)),
            24 => _ = entity.remove::<Transform>(),
            25 => _ = world.entity_mut(player).insert((team, Viewpoint::At(place))),
            26 => _ = world.entity_mut(player).remove::<Viewpoint>(),
            27 => _ = world.entity_mut(body).insert(Drift(drift / 2.0)),
            28 => world.insert_resource(Round(value)),
            _ => _ = world.remove_resource::<Round>(),
        }
    }
}

/// Works the true view out from the world alone, and compares.
fn assert_true_view(world: &World, player: Entity, client: &Client) {
    let body = world.get::<Body>(player).unwrap().entity();
    let eye = match world.get(player) {
        Some(Viewpoint::At(place)) => *place,
        _ => world.get::<Transform>(body).unwrap().translation,
    };
    let mut all = world.try_query_filtered::<(Entity, &NetId), With<Replicated>>().unwrap();
    let ids: BTreeMap<_, _> =
        all.iter(world).map(|(entity, id)| (*id, world.entity(entity))).collect();
    assert!(
        client.entities().all(|seen| ids.contains_key(&seen.id())),
        "a despawned entity is still held"
    );
    assert_eq!(client.resource(), world.get_resource::<Round>().copied());

    for (id, entity) in &ids {
        let parent = entity.get::<ChildOf>().map(|child_of| world.entity(child_of.parent()));
        let lineage = || parent.iter().chain([entity]);
        let passes = |member: &EntityRef| !matches!(member.get(), Some(SeenBy::Teams(teams)) if world.get(player).is_none_or(|team| !teams.contains(team)));
        let anchor = lineage()
            .find_map(|member| member.get::<Transform>())
            .filter(|_| !lineage().any(|member| member.contains::<AlwaysVisible>()));
        let distance = anchor
            .filter(|_| entity.id() != body)
            .map_or(0.0, |anchor| anchor.translation.distance(eye));
        let Some(seen) = client.entity(*id) else {
            assert!(distance > RADIUS || !lineage().all(passes), "{id} is missing at {distance} m");
            continue;
        };
        assert!(
            distance < LEAVE_RADIUS && lineage().all(passes),
            "{id} should be hidden at {distance} m"
        );

        assert_eq!(
            (seen.get(), seen.get(), seen.get()),
            (
                entity.get::<Number>().copied(),
                entity.get::<Dial>().copied(),
                entity.get::<Blob>().cloned()
            )
        );
        let in_view = |id: NetId| client.entity(id).map(|seen| seen.id());
        assert_eq!(
            seen.get(),
            entity.get::<Target>().map(|target| Target(in_view(target.0).unwrap_or(NetId::NONE)))
        );
        assert_eq!(seen.parent(), parent.and_then(|parent| in_view(*parent.get()?)));
        assert_eq!(seen.pose().is_some(), entity.contains::<Transform>());
        if let Some((drawn, truth)) = seen.pose().zip(entity.get::<Transform>()) {
            let is_near = distance < RADIUS / 3.0 || entity.contains::<Rewindable>();
            let tolerance = if entity.id() == body {
                0.0
            } else if is_near {
                0.025
            } else {
                0.25
            };
            assert!(
                drawn.position.distance(truth.translation) <= tolerance,
                "{id}: {drawn:?} {truth:?}"
            );
            assert_eq!(seen.velocity(), Vec3::ZERO);
        }
    }
}

fn play(seed: u64) {
    let mut rng = Dice::seed_from_u64(seed);
    let space = *[Space::TwoD, Space::ThreeD].choose(&mut rng).unwrap();
    let game = game_with(|app| {
        app.add_systems(Tick, |mut drifting: Query<(&Drift, &mut Transform)>| {
            drifting.iter_mut().for_each(|(drift, mut transform)| transform.translation += drift.0);
        });
    })
    .settings(|settings| {
        (settings.space, settings.view_radius) = (space, Some(RADIUS));
        settings.far_rate = rng.random_bool(0.5).then_some(4);
        settings.send_rate = rng.random_bool(0.2).then_some(7);
        settings.bytes_per_second = *[2_000, 500_000].choose(&mut rng).unwrap();
    });
    let mut harness = Harness::new(&game, seed).unwrap();
    harness.start_rooms_at(65_400);
    let links = [(); 3].map(|()| LinkConditions {
        latency: ms(rng.random_range(0..300)),
        jitter: ms(rng.random_range(0..150)),
        loss: rng.random_range(0.0..=0.3),
        duplication: rng.random_range(0.0..0.2),
        ..perfect()
    });
    let clients = links.map(|link| harness.connect(link));
    let players = clients.map(|client| harness.player(client));
    let (mut play, mut past) =
        (Play { rng, things: Vec::new(), players: players.into(), space }, Past::default());

    past.note(harness.world(clients[0]));
    for tick in 0..500 {
        let world = harness.world(clients[0]);
        if tick < 250 {
            (0..play.rng.random_range(0..8)).for_each(|_| play.change(world));
        } else {
            let drifting: Vec<_> =
                world.query_filtered::<Entity, With<Drift>>().iter(world).collect();
            drifting.into_iter().for_each(|entity| _ = world.entity_mut(entity).remove::<Drift>());
        }
        past.note(world);
        // One client also loses its link for long enough to resume on another.
        harness.set_link(clients[2], if (100..160).contains(&tick) { cut() } else { links[2] });
        harness.tick();
        clients.iter().for_each(|client| past.check(harness.client(*client)));
    }
    assert_eq!(harness.faults(), []);
    for (client, player) in clients.into_iter().zip(players) {
        let world = std::mem::take(harness.world(client));
        assert_true_view(&world, player, harness.client(client));
        *harness.world(client) = world;
    }
}

#[test]
fn clients_hold_only_what_the_server_had_and_end_with_their_true_view() {
    seeds(24).for_each(play);
}
