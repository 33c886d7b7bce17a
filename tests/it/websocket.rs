//! Play over WebSockets, TLS and origins, on loopback.

use std::{
    fs,
    io::{ErrorKind, Read, Write},
    net::{TcpStream, UdpSocket},
    time::Instant,
};

use heronry::client::Transport;
use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::{cli::*, common::*, live::*, network::join_body};

impl Live {
    fn dial(&self) -> TcpStream {
        let stream = TcpStream::connect(self.server.url().trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(seconds(30))).unwrap();
        stream
    }

    fn ticket(&self) -> String {
        let mut body: Value = join_body().parse().unwrap();
        (body["websocket"], body["room"]) = (true.into(), "a".into());
        self.json("/join", &[], Some(body)).1["ticket"].as_str().unwrap().into()
    }

    fn open(&self, ticket: &str) -> Option<WebSocket<TcpStream>> {
        tungstenite::client(self.server.url().replace("http", "ws") + ticket, self.dial())
            .ok()
            .map(|(socket, _)| socket)
    }
}

/// Reads to the end, and gives the refusal's name if one came.
fn last_word(socket: &mut WebSocket<TcpStream>) -> Option<String> {
    let started = Instant::now();
    loop {
        assert!(started.elapsed() < seconds(30), "the link was not cut");
        if let Some(json) = socket.read().ok()?.into_data().strip_prefix(&[2]) {
            return serde_json::from_slice::<Value>(json).unwrap()["error"]
                .as_str()
                .map(String::from);
        }
    }
}

#[test]
fn players_on_both_transports_share_a_room_and_a_leaver_is_seen_to_go() {
    let live = serve(game(), |_| {});
    let mut udp = live.connect("a");
    let mut web = Connection::new(&live.server.url(), game().join().unwrap().room("a"))
        .only(Transport::Websocket);
    for connection in [&mut udp, &mut web] {
        connection.set_input(&Push(1.0)).unwrap();
    }
    let movers = |client: &Client| {
        client
            .entities()
            .filter(|seen| seen.pose().is_some_and(|pose| pose.position.x > 3.0))
            .count()
    };
    wait_until(|| {
        udp.update();
        web.update();
        movers(&udp) == 2 && movers(&web) == 2
    });
    assert_eq!((udp.transport(), web.transport()), (Transport::Udp, Transport::Websocket));
    drop(web);
    play_until(&mut udp, |client| client.roster().len() == 1);
}

#[test]
fn a_client_whose_udp_is_swallowed_falls_back_by_itself() {
    let hole = UdpSocket::bind("127.0.0.1:0").unwrap();
    let live = serve(game(), |config| config.public_udp = vec![hole.local_addr().unwrap()]);
    let connection = live.connect("a");
    assert_eq!(
        (connection.status(), connection.transport(), connection.roster().len()),
        (&Status::Playing, Transport::Websocket, 1)
    );
}

#[test]
fn a_ticket_opens_one_socket_once() {
    let live = serve(game(), |_| {});
    let ticket = live.ticket();
    let last = if ticket.ends_with('0') { '1' } else { '0' };
    assert!(live.open(&format!("{}{last}", &ticket[..ticket.len() - 1])).is_none());
    assert!(live.open(&ticket).is_some());
    assert!(live.open(&ticket).is_none());
}

#[test]
fn oversized_malformed_and_silent_sockets_are_cut_off() {
    let live = serve(game(), |_| {});
    let attempt = |bytes: &[u8]| {
        let mut socket = live.open(&live.ticket()).unwrap();
        socket.get_mut().write_all(bytes).unwrap();
        last_word(&mut socket)
    };
    // Masked frames: the head of one of 4 GiB, one of text, one of no known kind, and half of a head.
    assert_eq!(
        attempt(&[0x82, 0xff, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]).as_deref(),
        Some("too_large")
    );
    assert_eq!(attempt(&[0x81, 0x81, 0, 0, 0, 0, b'a']).as_deref(), Some("malformed"));
    assert_eq!(attempt(&[0x82, 0x81, 0, 0, 0, 0, 9]).as_deref(), Some("malformed"));
    assert!(attempt(&[0x82]).is_none_or(|why| why == "link_dropped"));
}

#[test]
fn a_flooding_socket_is_cut_off_and_others_play_on() {
    let live = serve(game(), |_| {});
    let (mut calm, mut socket) = (live.connect("a"), live.open(&live.ticket()).unwrap());
    socket.get_mut().write_all(&[0x82, 0x80, 0, 0, 0, 0].repeat(8_000)).unwrap();
    assert_eq!(last_word(&mut socket).as_deref(), Some("flooding"));
    let ticks = calm.traffic().ticks;
    play_until(&mut calm, |client| client.traffic().ticks > ticks + 5);
}

#[test]
fn slow_and_oversized_http_requests_are_cut_off() {
    let live = serve(game(), |_| {});
    let post = "POST /join HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 50\r\n\r\n{";
    let huge = format!("GET / HTTP/1.1\r\nhost: a\r\nfiller: {}\r\n\r\n", "a".repeat(1 << 20));
    let streams = ["", "GET / HTTP/1.1\r\nhost", post, &huge].map(|start| {
        let mut stream = live.dial();
        // The server may have closed it already.
        stream.write_all(start.as_bytes()).ok();
        stream
    });
    for mut stream in streams {
        let mut answer = Vec::new();
        let outcome = stream.read_to_end(&mut answer);
        assert!(
            !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            "it was left open"
        );
        assert!(answer.is_empty() || answer.starts_with(b"HTTP/1.1 4"));
    }
}

#[test]
fn pages_of_other_sites_are_refused_unless_listed() {
    let live = serve(game(), |config| config.origins = vec!["https://play.example".into()]);
    let join = |origin: &str| {
        live.json("/join", &[("origin", origin)], Some(join_body().parse().unwrap()))
    };
    assert_eq!(
        [&live.server.url(), "https://play.example"].map(|origin| join(origin).0),
        [200, 200]
    );
    for origin in
        ["https://other.example", "https://play.example.other", "http://127.0.0.1:1", "null"]
    {
        let (status, body) = join(origin);
        assert_eq!((status, &body["error"]), (403, &json!("foreign_origin")), "{origin}");
        let upgrade = [
            ("origin", origin),
            ("connection", "upgrade"),
            ("upgrade", "websocket"),
            ("sec-websocket-version", "13"),
            ("sec-websocket-key", "a"),
        ];
        assert_eq!(live.http(&live.ticket(), &upgrade, None).0, 403);
    }
    // A site whose name has been pointed at loopback.
    assert_eq!(
        live.http("/games", &[("origin", "http://other.example"), ("host", "other.example")], None)
            .0,
        403
    );
    let allowed = ureq::get(live.server.url() + "/games")
        .header("origin", "https://play.example")
        .call()
        .unwrap();
    assert_eq!(allowed.headers()["access-control-allow-origin"], "https://play.example");
}

#[test]
fn bots_play_over_built_in_tls_and_distrust_an_unknown_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(folder.path().join("cert.pem"), made.cert.pem()).unwrap();
    fs::write(folder.path().join("key.pem"), made.signing_key.serialize_pem()).unwrap();
    let (code, error) =
        failure(in_folder(&folder, &["serve", "--tls-cert", "cert.pem", "--tls-key", "cert.pem"]));
    assert!(code != 0 && error.contains("cert.pem"), "{error}");

    let serving = Serving::start(in_folder(
        &folder,
        &["serve", "--tls-cert", "cert.pem", "--tls-key", "key.pem"],
    ));
    let url = format!("https://{}", serving.url.trim_start_matches("https://"));
    let bots = || {
        in_folder(
            &folder,
            &[
                "bots",
                "--server",
                &url,
                "--count",
                "3",
                "--seconds",
                "1",
                "--transport",
                "websocket",
                "--json",
            ],
        )
    };
    let report: Value =
        stdout(bots().env("SSL_CERT_FILE", "cert.pem").output().unwrap()).parse().unwrap();
    assert_eq!((&report["joined"], &report["disconnects"]), (&json!(3), &json!(0)));
    assert!(report["frames_per_bot_s"].as_f64() > Some(1.0), "{report}");
    assert!(!bots().env_remove("SSL_CERT_FILE").output().unwrap().status.success());
}
