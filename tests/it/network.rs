//! A real server in this process, over loopback.

use std::{
    io::{BufRead, BufReader, Read},
    net::{SocketAddr, TcpListener, UdpSocket},
    sync::{Arc, Mutex},
};

use serde_json::Value;

use crate::{common::*, live::*};

/// The body that a real client posts, caught by a stand-in server.
pub fn join_body() -> String {
    let stand_in = TcpListener::bind("127.0.0.1:0").unwrap();
    Connection::new(&stand_in.local_addr().unwrap().to_string(), game().join().unwrap()).update();
    let mut request = BufReader::new(stand_in.accept().unwrap().0);
    request.by_ref().lines().find(|line| line.as_ref().unwrap().is_empty());
    serde_json::Deserializer::from_reader(request)
        .into_iter::<Value>()
        .next()
        .unwrap()
        .unwrap()
        .to_string()
}

#[test]
fn a_client_plays_over_ipv4_and_ipv6_and_is_told_when_the_server_stops() {
    for address in ["127.0.0.1:0", "[::1]:0"].map(|text| text.parse::<SocketAddr>().unwrap()) {
        if UdpSocket::bind(address).is_err() {
            eprintln!("this machine has no {address}");
            continue;
        }
        let served = serve(game(), |config| (config.http, config.udp) = (address, address));
        let mut connection = served.connect("a");
        connection.set_input(&Push(1.0)).unwrap();
        play_until(&mut connection, |client| {
            client.body().unwrap().pose().unwrap().position.x > 3.0
        });
        drop(served);
        connection.update();
        assert_eq!(*connection.status(), Status::Resuming);
    }
}

#[test]
fn the_bevy_plugin_mirrors_a_real_room() {
    let served = serve(game(), |_| {});
    let mut app = App::new();
    app.add_plugins(ClientPlugin)
        .insert_resource(Connection::new(&served.server.url(), game().join().unwrap()));
    app.add_systems(Update, |mut connection: ResMut<Connection>| {
        connection.set_input(&Push(1.0)).unwrap()
    });
    let mut bodies = app.world_mut().query_filtered::<&Transform, With<Ownership>>();
    wait_until(|| {
        app.update();
        bodies.iter(app.world()).any(|transform| transform.translation.x > 3.0)
    });
}

#[test]
fn a_panicking_room_and_a_stuck_one_leave_the_others_ticking() {
    let door = Arc::new(Mutex::new(()));
    let (shut, in_room) = (door.lock().unwrap(), door.clone());
    let game = game_with(move |app| {
        let door = in_room.clone();
        app.add_systems(Tick, move |info: Res<RoomInfo>, inputs: Query<&Input<Push>>| {
            if inputs.iter().any(|push| push.0 > 0.0) {
                assert!(info.name() != "panics", "on purpose");
                drop(door.lock());
            }
        });
    });
    // With one worker, the calm room goes on only if the stuck worker is replaced.
    let served = serve(game, |config| (config.workers, config.stuck_after) = (1, seconds(1)));
    let mut calm = served.connect("calm");
    for (room, why) in [("panics", "room_failed"), ("sticks", "room_stuck")] {
        let mut victim = served.connect(room);
        victim.set_input(&Push(1.0)).unwrap();
        wait_until(|| {
            calm.update();
            victim.update();
            is_ended(&victim)
        });
        assert!(
            matches!(victim.status(), Status::Ended(told) if told.name() == why && !told.to_string().contains("on purpose"))
        );
        let frames = calm.traffic().frames;
        play_until(&mut calm, |client| client.traffic().frames > frames + 5);
    }
    let counts = served.server.counts("test");
    assert_eq!((counts["failed_rooms"], counts["stuck_rooms"]), (1, 1));
    assert!(counts["skipped_ticks"] > 0, "the calm room skipped the time that it waited");
    drop(shut);
}

#[test]
fn junk_on_the_udp_port_is_counted_and_harms_nobody() {
    let served = serve(game(), |_| {});
    let mut connection = served.connect("a");
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for prefix in 0..=255 {
        for len in [1, 18, 24, 1_078, 4_000] {
            socket.send_to(&vec![prefix; len], served.server.udp_address()).unwrap();
        }
        connection.update();
    }
    let frames = connection.traffic().frames;
    play_until(&mut connection, |client| client.traffic().frames > frames + 3);
    let (_, metrics) = served.http("/metrics", &[], None);
    assert!(
        ["malformed", "no_ticket"]
            .iter()
            .all(|why| metrics.contains(&format!(r#"ignored_datagrams_total{{reason="{why}"}}"#))),
        "{metrics}"
    );
}

#[test]
fn an_address_is_limited_but_fifty_behind_one_router_get_in() {
    let (served, body) = (serve(game(), |config| config.behind_proxy = true), join_body());
    let joins = |headers: &[(&str, &str)]| {
        (0..100).take_while(|_| served.http("/join", headers, Some(&body)).0 == 200).count()
    };
    let router = ("x-forwarded-for", "198.51.100.9, 203.0.113.7");
    assert_eq!(joins(&[router]), 64);
    let (status, refusal) =
        served.http("/join", &[("x-forwarded-for", "a lie, 203.0.113.7")], Some(&body));
    assert!(status == 429 && refusal.contains("address_tickets"), "{refusal}");

    assert_eq!(
        [
            joins(&[("x-forwarded-for", "2001:db8::1")]),
            joins(&[("x-forwarded-for", "2001:db8::2")])
        ],
        [64, 0],
        "one /64"
    );
    assert_eq!(joins(&[]), 100, "loopback");
    assert_eq!(
        joins(&[router, ("authorization", &format!("Bearer {}", served.server.admin_token()))]),
        100
    );
}

#[test]
fn an_undeclared_proxys_header_is_not_believed_and_the_process_has_limits_too() {
    let (served, body) = (
        serve(game(), |config| (config.limits.address_tickets, config.limits.rooms) = (1, 1)),
        join_body(),
    );
    let statuses = ["203.0.113.1", "203.0.113.2"]
        .map(|claimed| served.http("/join", &[("x-forwarded-for", claimed)], Some(&body)).0);
    assert_eq!(statuses, [200, 429]);
    let (status, refusal) =
        served.http("/join", &[], Some(&body.replace(r#""room":null"#, r#""room":"another""#)));
    assert!(status == 503 && refusal.contains("`rooms`"), "{refusal}");
}

#[test]
fn bad_requests_get_named_errors_and_admin_routes_need_the_token() {
    let served = serve(game(), |_| {});
    let error = |(status, body): (u16, String)| {
        (status, body.parse::<Value>().unwrap()["error"].as_str().unwrap().to_owned())
    };
    assert_eq!(error(served.http("/join", &[], Some("{"))), (400, "bad_request".into()));
    assert_eq!(
        error(served.http("/join", &[], Some(&" ".repeat(70_000)))),
        (413, "too_large".into())
    );
    for headers in [&[][..], &[("authorization", "Bearer guess")]] {
        assert_eq!(
            error(served.http("/admin/api/rooms", headers, None)),
            (401, "unauthorized".into())
        );
        assert_eq!(served.http("/admin/api/close", headers, Some("{}")).0, 401);
    }
    assert_eq!(served.http("/metrics", &[("x-forwarded-for", "203.0.113.7")], None).0, 401);
    assert_eq!(served.http("/healthz", &[], None).0, 200);
}

#[test]
fn an_operator_lists_and_kicks() {
    let served = serve(game(), |_| {});
    let mut connection = served.connect("hall");
    let rooms = |args: &[&str]| {
        let mut command = binary();
        command.env("HERONRY_ADMIN_TOKEN", served.server.admin_token()).args([
            "rooms",
            "--server",
            &served.server.url(),
        ]);
        stdout(command.args(args).output().unwrap())
    };
    let listed: Value = rooms(&["--json"]).parse().unwrap();
    assert_eq!(
        (&listed[0]["name"], &listed[0]["players"]["0"], &listed[0]["stages"][7]["stage"]),
        (&"hall".into(), &"Player 1".into(), &"interest".into())
    );
    rooms(&["kick", "test", "hall", "0", "--reason", "enough"]);
    play_until(&mut connection, is_ended);
    assert_eq!(*connection.status(), Status::Ended(Refusal::Kicked("enough".into())));
}
