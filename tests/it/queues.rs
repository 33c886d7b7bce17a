use std::collections::{BTreeMap, BTreeSet};

use heronry::testing::matchmaking::{Opening, Ticket, pass};
use serde_json::json;

use crate::common::*;

fn queued(queue: Queue) -> Harness {
    Harness::new(&game().queue("ranked", queue), 1).unwrap()
}

fn line_up<const N: usize>(harness: &mut Harness) -> [ClientId; N] {
    [(); N].map(|()| harness.add(harness.join().queue("ranked"), perfect()))
}

fn is_playing<const N: usize>(harness: &Harness, clients: [ClientId; N]) -> [bool; N] {
    clients.map(|client| harness.status(client) == Status::Playing)
}

fn random_queue(dice: &mut Dice) -> Queue {
    let (teams, size) = (dice.random_range(1..=3), dice.random_range(1..=4));
    let max = u32::from(teams) * size;
    Queue {
        teams,
        backfill: dice.random(),
        settle_after: seconds(dice.random_range(0..4)),
        timeout: seconds(6),
        ..Queue::of(dice.random_range(teams.into()..=max), max)
    }
}

#[test]
fn no_pass_overfills_a_match_or_a_team_reaches_past_a_window_or_uses_a_ticket_twice() {
    let mut matched = 0;
    for seed in seeds(500) {
        let mut dice = Dice::seed_from_u64(seed);
        let queue = random_queue(&mut dice);
        let (teams, team_size) = (usize::from(queue.teams), queue.max / u32::from(queue.teams));
        let tickets: Vec<_> = (0..dice.random_range(0..60))
            .map(|_| Ticket {
                waited: ms(dice.random_range(0..6_000)),
                rating: dice.random_range(1_000..2_000).into(),
                size: dice.random_range(1..=team_size),
                barred: vec![dice.random_range(0..6)],
            })
            .collect();
        let openings: Vec<_> = (0..dice.random_range(0..3))
            .map(|_| Opening {
                rating: 1_500.0,
                free: dice.random_range(1..=queue.max),
                teams: (0..teams).map(|_| dice.random_range(0..=team_size)).collect(),
            })
            .collect();
        let (mut used, reach) = (BTreeSet::new(), |ticket: &Ticket| {
            queue.window + queue.widening * ticket.waited.as_secs_f64()
        });
        for found in pass(&queue, &tickets, &openings) {
            let members = || found.tickets.iter().map(|(index, _)| &tickets[*index]);
            let (players, mut sizes) = (
                members().map(|ticket| ticket.size).sum::<u32>(),
                found.opening.map_or(vec![0; teams], |index| openings[index].teams.clone()),
            );
            for (index, team) in &found.tickets {
                assert!(used.insert(*index) && team.is_some() == (teams > 1));
                sizes[team.map_or(0, |Team(team)| team.into())] += tickets[*index].size;
            }
            assert!(sizes.iter().all(|size| *size <= team_size));
            let is_sound = match found.opening {
                Some(index) => {
                    players <= openings[index].free
                        && members().all(|ticket| {
                            (ticket.rating - 1_500.0).abs() <= reach(ticket)
                                && ticket.barred != [index]
                        })
                }
                None => {
                    let could_anchor = |anchor: &Ticket| {
                        members().all(|other| (other.rating - anchor.rating).abs() <= reach(anchor))
                            && (players == queue.max || anchor.waited >= queue.settle_after)
                    };
                    players >= queue.min
                        && members().any(could_anchor)
                        && sizes
                            .iter()
                            .all(|size| *size > 0 && size + 1 >= *sizes.iter().max().unwrap())
                }
            };
            assert!(is_sound, "{found:?} in {queue:?}");
            matched += 1;
        }
    }
    assert!(matched > 1_000);
}

#[test]
fn every_client_is_seated_once_with_its_party_or_is_told_by_the_timeout() {
    let (mut seated, mut timed_out) = (0, 0);
    for seed in seeds(12) {
        let mut dice = Dice::seed_from_u64(seed);
        let queue = random_queue(&mut dice);
        let open = |mut door: ResMut<Door>| door.backfill = true;
        let mut harness = Harness::new(
            &game_with(move |app| _ = app.add_systems(Startup, open))
                .queue("ranked", queue.clone()),
            seed,
        )
        .unwrap();
        let (mut parties, mut waiting) = (Vec::new(), Vec::new());
        for tick in 0..400 {
            if tick < 240 && dice.random_bool(0.06) {
                let size = dice.random_range(1..=queue.max / u32::from(queue.teams));
                // Now and then one of a party never comes.
                let members: Vec<_> = (0..size - u32::from(dice.random_bool(0.2)))
                    .map(|_| {
                        harness.add(
                            harness.join().queue("").party(tick.to_string(), size),
                            link(40, 0.05),
                        )
                    })
                    .collect();
                waiting.extend(members.iter().map(|client| (*client, harness.now())));
                parties.push((members, size));
            }
            harness.tick();
            waiting.retain(|(client, _)| {
                harness.client(*client).room().is_none()
                    && !matches!(harness.status(*client), Status::Ended(_))
            });
            assert!(
                waiting.iter().all(|(_, since)| harness.now() <= *since + queue.timeout + ms(600))
            );
        }
        let mut rooms = BTreeMap::<String, u32>::new();
        for (members, size) in parties.into_iter().filter(|(members, _)| !members.is_empty()) {
            if harness.status(members[0]) != Status::Playing {
                assert!(
                    members
                        .iter()
                        .all(|client| harness.status(*client)
                            == Status::Ended(Refusal::QueueTimeout))
                );
                timed_out += 1;
                continue;
            }
            let places: Vec<_> = (members.iter())
                .map(|client| {
                    let (room, player) = (
                        harness.client(*client).room().unwrap().to_owned(),
                        harness.player(*client),
                    );
                    (
                        room,
                        harness.world(*client).get::<Team>(player).copied(),
                        harness.world(*client).get::<Party>(player).copied(),
                    )
                })
                .collect();
            assert_eq!(places, vec![places[0].clone(); size as usize]);
            *rooms.entry(places[0].0.clone()).or_default() += size;
            seated += 1;
        }
        assert_eq!(harness.rooms().len(), rooms.len());
        for (room, players) in rooms {
            assert!((queue.min..=queue.max).contains(&players));
            assert_eq!(
                harness.world_of(&room).unwrap().resource::<Log>().0,
                vec!["joined"; players as usize]
            );
        }
    }
    assert!(seated > 50 && timed_out > 5, "{seated} {timed_out}");
}

#[test]
fn the_window_widens_with_waiting_and_the_nearest_rating_is_taken_first() {
    let mut harness = queued(Queue::default());
    let [low, middle, near] = [1_000.0, 1_500.0, 1_560.0].map(|rating| {
        let client = harness.connect(perfect());
        served::<Rating>(&mut harness, client, move |services, player| {
            services.set_rating("ranked", player, rating, None)
        })
        .unwrap();
        harness.leave(client).queue("ranked")
    });
    let [low, middle, near] = [low, middle, near].map(|join| harness.add(join, perfect()));
    harness.run(seconds(2));
    assert_eq!(
        (is_playing(&harness, [low, middle, near]), harness.status(low)),
        ([false, true, true], Status::Queued)
    );
    let [new] = line_up(&mut harness);
    harness.run(seconds(5));
    assert_eq!(is_playing(&harness, [low, new]), [false; 2]);
    harness.run(seconds(3));
    assert_eq!(is_playing(&harness, [low, new]), [true; 2]);
}

#[test]
fn one_who_cancels_falls_silent_or_is_replaced_is_not_matched() {
    let mut harness = queued(Queue::default());
    let [ada] = line_up(&mut harness);
    harness.run(seconds(1));
    harness.client_mut(ada).leave();
    harness.tick();
    let [bob] = line_up(&mut harness);
    harness.run(seconds(2));
    harness.set_link(bob, cut());
    harness.run(seconds(6));
    let [cy] = line_up(&mut harness);
    harness.run(seconds(1));
    let again = harness.add(harness.client(cy).play_again(), perfect());
    harness.run(seconds(2));
    assert_eq!(
        [cy, again].map(|client| harness.status(client)),
        [Status::Ended(Refusal::Replaced), Status::Queued]
    );
    assert!(harness.rooms().is_empty());
}

#[test]
fn the_queue_carries_on_through_a_restart_and_a_crash() {
    let mut harness = queued(Queue::of(3, 3));
    let token = harness.sign_in("shop:ada", json!({}));
    let ada = harness.add(harness.join().queue("ranked").account(token), perfect());
    harness.run(seconds(1));
    harness.restart();
    let [bob] = line_up(&mut harness);
    harness.run(seconds(2));
    harness.crash();
    let [cy] = line_up(&mut harness);
    harness.run(seconds(3));
    assert_eq!(
        (is_playing(&harness, [ada, bob, cy]), harness.id(ada).as_str()),
        ([true; 3], "shop:ada")
    );
}

#[test]
fn backfill_needs_the_queue_and_the_room_and_whoever_misses_the_last_seat_waits_on() {
    for is_declared in [false, true] {
        let mut harness = queued(Queue { backfill: is_declared, ..Queue::of(3, 3) });
        let [ada, bob, _] = line_up(&mut harness);
        harness.run(seconds(2));
        harness.leave(bob);
        let late = line_up::<2>(&mut harness);
        harness.run(seconds(2));
        assert_eq!(is_playing(&harness, late), [false; 2]);
        harness.world(ada).resource_mut::<Door>().backfill = true;
        harness.run(seconds(2));
        let waiting =
            late.iter().filter(|client| harness.status(**client) == Status::Queued).count();
        assert_eq!(
            (waiting, harness.client(ada).roster().len()),
            if is_declared { (1, 3) } else { (2, 2) }
        );
    }
}

#[test]
fn one_whose_seat_is_gone_before_they_arrive_is_queued_again() {
    for ticks in 0..24 {
        let mut harness = queued(Queue { backfill: true, ..Queue::default() });
        let [ada, bob] = line_up(&mut harness);
        harness.run(seconds(2));
        harness.leave(bob);
        harness.world(ada).resource_mut::<Door>().backfill = true;
        let cy = harness.add(harness.join().queue("ranked"), link(200, 0.0));
        (0..ticks).for_each(|_| harness.tick());
        harness.world(ada).commands().finish_match();
        harness.run(seconds(3));
        let has_played = harness.client(cy).seat().is_some();
        assert_eq!(
            harness.status(cy),
            if has_played {
                Status::Ended(Refusal::MatchOver(Some("ranked".into())))
            } else {
                Status::Queued
            },
            "after {ticks}"
        );
    }
}

#[test]
fn one_who_comes_back_to_a_finished_match_is_told_so_and_offered_a_new_one() {
    let mut harness = queued(Queue::default());
    let [ada, bob] = line_up(&mut harness);
    harness.run(seconds(2));
    let (room, client) = (harness.client(ada).room().unwrap().to_owned(), harness.client(bob));
    let later =
        harness.join().identity(client.identity().unwrap()).resume(client.resume_token().unwrap());
    assert_eq!(harness.try_join(|join| join.room(&room)), Err(Refusal::NotInvited));
    harness.world(ada).commands().finish_match();
    harness.run(seconds(1));
    let back = harness.add(later, perfect());
    assert_eq!(harness.settle(back), Err(Refusal::MatchOver(Some("ranked".into()))));
    let again =
        [ada, back].map(|client| harness.add(harness.client(client).play_again(), perfect()));
    harness.run(seconds(2));
    assert_eq!(
        (is_playing(&harness, again), again.map(|client| harness.id(client))),
        ([true; 2], [ada, bob].map(|client| harness.id(client)))
    );
}

#[test]
fn what_a_queue_cannot_take_is_refused_by_name() {
    let mut harness = queued(Queue { teams: 2, ..Queue::of(4, 4) });
    assert_eq!(
        harness.try_join(|join| join.queue("casual")),
        Err(Refusal::NoSuchQueue("ranked".into()))
    );
    for change in [
        |join: Join| join.queue("").party("us", 3),
        |join: Join| join.queue("").room("home"),
        |join: Join| join.party("us", 2),
    ] {
        assert_eq!(harness.try_join(change).unwrap_err().name(), "bad_request");
    }
    assert_refused(
        game().queue("odd", Queue { teams: 2, ..Queue::of(2, 3) }),
        &["`max`", "multiple"],
    );
    assert_refused(
        game().queue("odd", Queue { options: Some(json!({ "laps": 1 })), ..Queue::default() }),
        &["`odd`", "options"],
    );
}
