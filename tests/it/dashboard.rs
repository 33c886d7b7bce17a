//! The admin API as the dashboard uses it, the served pages, and what the server tells monitors.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{cli::*, common::*, live::*};

impl Live {
    fn look(&self, route: &str) -> Value {
        let (status, body) = self.json(
            &format!("/admin/api/{route}"),
            &[("authorization", &format!("Bearer {}", self.server.admin_token()))],
            None,
        );
        assert_eq!(status, 200, "{body}");
        body
    }

    fn sign_in(&self, secret: &str) -> Option<String> {
        let response = ureq::post(self.server.url() + "/admin/sign-in")
            .send_json(json!({ "secret": secret }))
            .ok()?;
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        assert!(
            cookie.contains("HttpOnly")
                && cookie.contains("SameSite=Strict")
                && !cookie.contains(self.server.admin_token())
        );
        cookie.split(';').next().map(String::from)
    }
}

#[test]
fn every_admin_route_answers_401_without_the_token() {
    let live = serve(game(), |_| {});
    let _player = live.connect("a");
    let (name, body) = (live.look("rooms")[0]["game"].as_str().unwrap().to_owned(), Some("{}"));
    let reads = format!("rooms rooms/{name}/a asleep replays replays/0 unknown");
    let orders = "sign-out matches kick close notice wake saves restore reset delete players/ban players/unban players/pass players/export players/erase";
    for headers in
        [&[][..], &[("authorization", "Bearer wrong")], &[("cookie", "heronry-admin=wrong")]]
    {
        for (route, body) in reads
            .split(' ')
            .chain(orders.split(' '))
            .flat_map(|route| [(route, None), (route, body)])
        {
            assert_eq!(live.http(&format!("/admin/api/{route}"), headers, body).0, 401, "{route}");
        }
        for (path, body) in [("/admin", None), ("/admin/other", None), ("/admin/sign-in", body)] {
            assert_eq!(live.http(path, headers, body).0, 401, "{path}");
        }
    }
}

#[test]
fn a_sign_in_link_works_once_and_its_cookie_only_for_our_own_pages() {
    let live = serve(game(), |config| config.origins = vec!["*".into()]);
    let link = live.server.sign_in_link();
    let code = link.split_once('#').unwrap().1;
    let cookie = live.sign_in(code).unwrap();
    assert_eq!((live.sign_in(code), live.sign_in("")), (None, None));
    assert!(live.sign_in(live.server.admin_token()).is_some());
    let status = |origin: &str| {
        live.http("/admin/api/rooms", &[("cookie", &cookie), ("origin", origin)], None).0
    };
    assert_eq!((status(&live.server.url()), status("http://127.0.0.1:1")), (200, 401));
    live.http("/admin/api/sign-out", &[("cookie", &cookie)], Some("{}"));
    assert_eq!(status(&live.server.url()), 401);
}

#[test]
fn a_room_shows_its_state_bandwidth_and_events_and_takes_a_notice() {
    let live = serve(game(), |_| {});
    let mut player = live.connect("a");
    player.set_input(&Push(1.0)).unwrap();
    let (game, mut room) = (live.look("rooms")[0]["game"].clone(), Value::Null);
    wait_until(|| {
        player.update();
        room = live.look(&format!("rooms/{}/a", game.as_str().unwrap()));
        room["bytes_per_s"]["(motion)"].as_f64() > Some(0.0)
    });
    let body = room["entities"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entity| entity["components"]["Ownership"]["body"] == true)
        .unwrap();
    assert!(body["position"][0].as_f64() > Some(0.0), "{body}");
    assert_eq!(
        (&room["events"][0]["kind"], &room["links"][0]["seat"]),
        (&json!("joined"), &json!(0))
    );

    assert_eq!(
        live.admin("notice", json!({ "game": game, "room": "a", "text": "back\u{7} soon" })).0,
        200
    );
    wait_until(|| {
        player.update();
        std::iter::from_fn(|| player.poll_event())
            .any(|event| matches!(event, ClientEvent::Announcement(text) if text == "back soon"))
    });
}

#[test]
fn pages_come_with_a_strict_policy_and_name_no_other_host() {
    let live = serve(game(), |_| {});
    for path in ["/", "/admin", "/style.css"] {
        let mut response = ureq::get(live.server.url() + path)
            .header("authorization", format!("Bearer {}", live.server.admin_token()))
            .call()
            .unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert!(!response.body_mut().read_to_string().unwrap().contains("//"));
    }
    assert_eq!(
        ["/livez", "/healthz", "/readyz"].map(|path| live.http(path, &[], None).0),
        [200; 3]
    );
}

#[test]
fn the_play_page_has_the_types_that_the_binary_prints() {
    for game in ["crowd", "arena", "tabletop", "homestead"] {
        let printed = stdout(binary().args(["schema", game, "--typescript"]).output().unwrap());
        assert_eq!(
            printed,
            fs::read_to_string(asset(&format!("web/src/play/games/{game}.protocol.ts"))).unwrap()
        );
    }
}

#[test]
fn json_logs_carry_the_room_and_the_player_and_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let mut serve = in_folder(
        &folder,
        &["serve", "--log-json", "--http", "127.0.0.1:0", "--udp", "127.0.0.1:0"],
    );
    let mut child =
        serve.env("HERONRY_LOG", "heronry=debug").stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.find(|line| line.contains("taking joins")).unwrap();
    let url = first.split('"').find(|part| part.starts_with("127.0.0.1:")).unwrap();
    stdout(
        in_folder(&folder, &["bots", "--server", url, "--room", "say \"hi\"", "--seconds", "1"])
            .output()
            .unwrap(),
    );
    child.kill().and_then(|()| child.wait()).unwrap();

    let token = fs::read_to_string(folder.path().join("heronry-data/admin-token")).unwrap();
    let log: Vec<Value> = lines
        .chain([first])
        .inspect(|line| assert!(!line.contains(token.trim())))
        .map(|line| line.parse().unwrap())
        .collect();
    let has = |line: &Value, key: &str, start: &str| {
        line["spans"].as_array().is_some_and(|spans| {
            spans.iter().any(|span| span[key].as_str().is_some_and(|text| text.contains(start)))
        })
    };
    assert!(
        log.iter().any(|line| has(line, "room", "say \"hi\"") && has(line, "player", "guest:")),
        "{log:#?}"
    );
}
