use heronry::kit::{
    chat::{self, Chat, Line},
    rounds::{self, Round, RoundCommands, Rounds, Score},
    skill::{self, SkillVotes},
};
use serde_json::{Value, json};

use crate::common::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Plan {
    Push(f32),
    Follow(NetId),
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Points;

impl Score for Points {
    fn score(&self) -> i64 {
        0
    }
}

fn hosting() -> Game {
    let view = |In(agent): In<Entity>, bodies: Query<&Body>, places: Query<&Transform>| {
        places.get(bodies.get(agent).unwrap().entity()).unwrap().translation.x
    };
    let pursue = |In(goal): In<Goal<Plan>>, mut commands: Commands| match goal.value {
        Plan::Push(step @ 0.0..=1.0) => {
            commands.steer(goal.player, Push(step));
            Ok(())
        }
        _ => Err("too far".into()),
    };
    let rules = move |app: &mut App| {
        app.add_plugins((Chat::default(), SkillVotes, Rounds::<Points>::default()))
            .agents(view, pursue, &["gg"])
            .add_observer(|joined: On<Joined>, mut commands: Commands| {
                _ = commands.spawn((BodyOf(joined.player), Transform::IDENTITY))
            })
            .add_systems(Tick, |mut bodies: Query<(&Input<Push>, &mut Transform)>| {
                bodies.iter_mut().for_each(|(push, mut place)| place.translation.x += push.0)
            });
    };
    let declare = |protocol: &mut Protocol| {
        [chat::protocol, rounds::protocol, skill::protocol]
            .into_iter()
            .for_each(|declare| declare(protocol.input::<Push>()))
    };
    Game::new("hosting", declare, rules).settings(|settings| settings.agents = 1)
}

fn seated() -> (Harness, ClientId, String) {
    let (mut harness, [ada]) = start(&hosting(), [perfect()]);
    let pass = harness.issue_pass("Hal").unwrap();
    assert_eq!(harness.agent_turn(&pass, json!({})).unwrap()["is_new"], true);
    (harness, ada, pass)
}

fn turn(harness: &mut Harness, pass: &str, body: Value) -> Result<Value, &'static str> {
    harness.run(seconds(1));
    harness.agent_turn(pass, body).map_err(|why| why.name())
}

#[test]
fn an_agent_is_marked_in_the_roster_in_chat_and_in_results() {
    let (mut harness, ada, pass) = seated();
    turn(&mut harness, &pass, json!({ "say": "gg" })).unwrap();
    harness.world(ada).commands().end_round();
    harness.run(ms(300));
    let lines: Vec<_> = harness
        .events(ada)
        .iter()
        .filter_map(|event| event.message())
        .map(|(line, _): (Line, _)| (line.name, line.is_ai))
        .collect();
    let roster: Vec<_> = harness
        .client(ada)
        .roster()
        .iter()
        .map(|player| (player.name().to_owned(), player.is_ai()))
        .collect();
    let results: Vec<_> = harness
        .client(ada)
        .resource::<Round>()
        .unwrap()
        .results
        .into_iter()
        .map(|line| (line.name, line.is_ai))
        .collect();
    let both = [("Player 1".to_owned(), false), ("Hal".to_owned(), true)];
    assert_eq!((&lines[..], &roster[..], &results[..]), (&both[1..], &both[..], &both[..]));
}

#[test]
fn it_may_send_only_the_declared_goals_and_lines_with_sound_arguments() {
    let (mut harness, _, pass) = seated();
    for (body, refusal) in [
        (json!({ "goal": { "teleport": 1 } }), "bad_request"),
        (json!({ "goal": { "push": "far" } }), "bad_request"),
        (json!({ "goal": { "push": 1e300 } }), "bad_number"),
        (json!({ "goal": { "follow": 9_999 } }), "gone"),
        (json!({ "goal": { "push": 2 } }), "invalid"),
        (json!({ "goal": { "push": 1 }, "say": "buy gold" }), "bad_request"),
    ] {
        assert_eq!(turn(&mut harness, &pass, body), Err(refusal));
    }
    let answer = turn(&mut harness, &pass, json!({ "goal": { "push": 1 } })).unwrap();
    assert_eq!((&answer["view"], &answer["lines"]), (&json!(0.0), &json!(["gg"])));
    assert!(answer["goals"].to_string().contains("follow"));
    // An input holds for 250 ms, as a client's does.
    assert_eq!(turn(&mut harness, &pass, json!({})).unwrap()["view"], 6.0);
}

#[test]
fn one_pass_has_one_seat_and_is_paced_and_a_false_or_old_one_has_none() {
    let (mut harness, ada, pass) = seated();
    assert!(matches!(harness.agent_turn(&pass, json!({})), Err(Refusal::AgentPace(1..=1_001))));
    harness.restart();
    harness.tick();
    assert_eq!(
        turn(&mut harness, &pass, json!({ "room": "other" }))
            .map(|answer| (answer["seat"].clone(), answer["is_new"].clone())),
        Ok((json!(1), json!(false)))
    );
    let second = harness.issue_pass("Sal").unwrap();
    assert_eq!(turn(&mut harness, &second, json!({})), Err("no_agents"));
    harness.agent_turn(&pass, json!({ "leave": true })).unwrap();
    assert_eq!(turn(&mut harness, &second, json!({})), Err("agent_pace"));
    harness.run(seconds(4));
    assert!(turn(&mut harness, &second, json!({})).is_ok());

    let identity = harness.client(ada).identity().unwrap().to_owned();
    assert_eq!(turn(&mut harness, &identity, json!({})), Err("bad_token"));
    assert_eq!(harness.try_join(|join| join.identity(&pass)), Err(Refusal::BadToken));
    harness.skip(seconds(86_400));
    assert_eq!(turn(&mut harness, &pass, json!({})), Err("token_expired"));
}

#[test]
fn agents_that_a_room_keeps_out_leave_when_the_round_ends() {
    let (mut harness, ada, pass) = seated();
    harness.world(ada).resource_mut::<Door>().keeps_agents_out = true;
    harness.run(seconds(5));
    assert!(turn(&mut harness, &pass, json!({})).is_ok());
    harness.world(ada).commands().end_round();
    assert_eq!(
        (turn(&mut harness, &pass, json!({})), harness.client(ada).roster().len()),
        (Err("no_agents"), 1)
    );
}

#[test]
fn agents_alone_neither_keep_a_room_awake_nor_wake_or_make_one() {
    let (mut harness, ada, pass) = seated();
    let room = harness.client(ada).room().unwrap().to_owned();
    harness.leave(ada);
    let turns = (0..60).take_while(|_| turn(&mut harness, &pass, json!({})).is_ok()).count();
    assert!((25..=30).contains(&turns), "{turns}");
    for body in [json!({}), json!({ "room": room }), json!({ "room": "new" })] {
        harness.run(seconds(5));
        assert_eq!((turn(&mut harness, &pass, body), harness.rooms().len()), (Err("no_agents"), 0));
    }
}

#[test]
fn agents_are_told_the_median_of_the_votes_of_those_who_are_there() {
    let (mut harness, ada, pass) = seated();
    let [bob, cy] = [(); 2].map(|()| harness.connect(perfect()));
    let skill = |harness: &mut Harness| turn(harness, &pass, json!({})).unwrap()["skill"].clone();
    assert_eq!(skill(&mut harness), 3);
    [(ada, 1), (bob, 4), (cy, 5), (cy, 9)]
        .into_iter()
        .for_each(|(client, level)| harness.client_mut(client).vote_skill(level).unwrap());
    assert_eq!((skill(&mut harness), harness.refusals(cy)), (json!(4), vec!["invalid"]));
    harness.leave(cy);
    assert_eq!(skill(&mut harness), 1);
    assert_refused(game().settings(|settings| settings.agents = 1), &["`app.agents`"]);
}
