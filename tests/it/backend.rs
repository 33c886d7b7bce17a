//! What a team's own servers and pages get over HTTP.

use aws_lc_rs::hmac;
use base64::prelude::*;
use heronry::{Config, games::arena};
use serde_json::{Value, json};

use crate::{common::*, live::*};

const KEY: [u8; 32] = [9; 32];

fn short_rounds() -> Game {
    arena::game().settings(|settings| {
        (settings.round, settings.round_break, settings.match_rounds) = (seconds(1), ms(200), 1)
    })
}

#[test]
fn a_backend_books_a_match_and_gets_its_result_signed_and_retried_across_a_restart() {
    let (backend, data) = (Backend::new(500, ""), tempfile::tempdir().unwrap());
    let configure = |config: &mut Config| {
        (config.webhook, config.webhook_secret) =
            (Some(backend.url.clone()), Some(format!("whsec_{}", BASE64_STANDARD.encode(KEY))));
        config.data = data.path().into();
    };
    let (live, join) = (serve(short_rounds(), configure), arena::game().join().unwrap());
    let guest = live.try_join(join.clone().private()).unwrap();
    let (id, join) = (guest.player_id().unwrap().clone(), join.identity(guest.identity().unwrap()));
    let order = json!({ "game": "arena", "options": { "fill": 0 }, "players": [{ "player": id, "team": 2 }] });
    assert_eq!(live.json("/admin/api/matches", &[], Some(order.clone())).0, 401);
    let room = live.admin("matches", order).1["room"].as_str().unwrap().to_owned();
    let mut ada = live.try_join(join.room(&room)).unwrap();
    ada.set_ready(true).unwrap();
    play_until(&mut ada, is_ended);
    wait_until(|| backend.requests().len() >= 2);
    drop(live);

    let failed = backend.requests().len();
    backend.answer(204, "");
    let live = serve(short_rounds(), configure);
    wait_until(|| backend.requests().len() > failed);
    for (headers, body) in backend.requests() {
        let [id, time, signature] = ["id", "timestamp", "signature"]
            .map(|name| headers[format!("webhook-{name}")].to_str().unwrap());
        let signature = BASE64_STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
        hmac::verify(
            &hmac::Key::new(hmac::HMAC_SHA256, &KEY),
            format!("{id}.{time}.{body}").as_bytes(),
            &signature,
        )
        .unwrap();
        assert_eq!(id, backend.requests()[0].0["webhook-id"]);
    }
    let event: Value = backend.requests()[failed].1.parse().unwrap();
    assert_eq!(
        (&event["room"], &event["results"][0]["player"], &event["results"][0]["team"]),
        (&json!(room), &json!(id), &json!(2))
    );
    let mut store = run_sql(&data.path().join("store.sqlite"), "SELECT 1");
    wait_until(|| {
        futures_executor::block_on(sqlx::query("SELECT 1 FROM deliveries").fetch_all(&mut store))
            .unwrap()
            .is_empty()
    });
    drop(live);
}

#[test]
fn leaderboards_and_room_lists_are_public_and_ids_are_not() {
    let (live, name) = (serve(short_rounds(), |_| {}), "<b>Ada & co</b>");
    let (url, mut ada) =
        (live.server.url(), live.try_join(arena::game().join().unwrap().name(name)).unwrap());
    let around = BoardQuery { around: ada.player_id().cloned(), ..BoardQuery::default() };
    play_until(&mut ada, |_| {
        read_leaderboard(&url, "arena-kills", around.clone()).unwrap().rank == Some(1)
    });
    let (status, board) = live.json("/leaderboards/arena-kills", &[], None);
    assert_eq!(
        (status, &board["entries"][0]["name"], board["entries"][0].get("player")),
        (200, &json!(name), None)
    );
    let token = format!("Bearer {}", live.server.admin_token());
    assert_eq!(
        live.json("/leaderboards/arena-kills?limit=1", &[("authorization", &token)], None).1["entries"]
            [0]["player"],
        json!(ada.player_id())
    );

    let with = |value: &str| RoomQuery {
        metadata: [("started".into(), value.into())].into(),
        ..RoomQuery::default()
    };
    assert_eq!(
        ["true", "a&b=c"].map(|value| list_rooms(&url, "arena", with(value)).unwrap().len()),
        [1, 0]
    );
    for (path, status, error) in [
        ("/leaderboards/none", 404, "no_such_board"),
        ("/leaderboards/arena-kills?bucket=a", 400, "no_buckets"),
        ("/leaderboards/arena-kills?limit=101", 400, "bad_request"),
        ("/leaderboards/arena-kills?top=3", 400, "bad_request"),
        ("/rooms/none", 404, "unknown_game"),
        ("/rooms/arena?free=many", 400, "bad_request"),
    ] {
        let (got, answer) = live.json(path, &[], None);
        assert_eq!((got, &answer["error"]), (status, &json!(error)), "{path}");
    }
    assert_eq!(live.http("/leaderboards/arena-kills", &[], Some("{}")).0, 405);
}

#[test]
fn an_operator_issues_a_pass_and_bans_exports_and_erases_through_the_binary() {
    let live = serve(arena::game().settings(|settings| settings.agent_pace = ms(100)), |_| {});
    let players = |args: &[&str]| {
        stdout(
            binary()
                .env("HERONRY_ADMIN_TOKEN", live.server.admin_token())
                .args(["players", "--server", &live.server.url()])
                .args(args)
                .output()
                .unwrap(),
        )
    };
    let mut ada = live
        .try_join(arena::game().join().unwrap().options(json!({ "fill": 0 })).room("den"))
        .unwrap();
    let (id, back) = (
        ada.player_id().unwrap().to_string(),
        arena::game().join().unwrap().identity(ada.identity().unwrap()),
    );

    let issued: Value = players(&["pass", "arena", "Hal"]).parse().unwrap();
    let turn = || {
        live.json("/agent", &[], Some(json!({ "pass": issued["pass"], "room": "den", "goal": { "walk": { "x": 18, "z": 0 } } })))
    };
    let place = |answer: &Value| {
        answer["view"].as_array()?.iter().find(|fighter| fighter["is_ai"] == true)?["position"][0]
            .as_f64()
    };
    let first = place(&turn().1).unwrap();
    play_until(&mut ada, |_| place(&turn().1).is_some_and(|x| (x - first).abs() > 0.3));

    players(&["ban", "arena", &id, "--for", "1h", "--reason", "spam"]);
    play_until(&mut ada, is_ended);
    assert!(live.try_join(back.clone()).err().unwrap().to_string().ends_with("Z: spam"));
    assert_eq!(players(&["export", &id]).parse::<Value>().unwrap()["bans"][0]["reason"], "spam");
    players(&["unban", "arena", &id]);
    let mut ada = live.try_join(back.clone()).unwrap();
    players(&["erase", &id]);
    play_until(&mut ada, is_ended);
    assert_eq!(live.try_join(back).err(), Some(Refusal::Erased));
    assert_eq!(
        live.admin("players/ban", json!({ "game": "arena", "player": "Ada", "for": "1h" })).0,
        400
    );
}
