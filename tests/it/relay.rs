//! Relays, served by the real binary from a config file alone.

use std::{fs, thread, time::Instant};

use heronry::kit::relay::{self, Record};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    cli::{Serving, asset, failure, in_folder},
    common::*,
};

const CONFIG: &str = r#"
[relays.board.collections]
notes = { records = 8, records_each = 1, record_bytes = 20 }
diary = { private = true }
pawns = { made_by = "room", start = [{ x = 1 }] }
names = { made_by = "join" }
"#;

fn until(clients: &mut [Connection], mut is_done: impl FnMut(&mut [Connection]) -> bool) {
    let started = Instant::now();
    while !is_done(clients) {
        assert!(started.elapsed() < seconds(30));
        clients.iter_mut().for_each(Connection::update);
        thread::sleep(ms(2));
    }
}

fn records(client: &Client, collection: &str) -> Vec<(NetId, bool, Value)> {
    let read = |seen: Seen| {
        Some((
            seen.id(),
            seen.is_mine(),
            seen.get().filter(|record: &Record| record.collection == collection)?.value()?,
        ))
    };
    client.entities().filter_map(read).collect()
}

#[test]
fn each_collection_keeps_its_own_policy_and_caps() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.toml"), CONFIG).unwrap();
    let server = Serving::start(in_folder(&folder, &["serve", "--config", "a.toml"]));
    let mut clients = [(); 2].map(|()| {
        Connection::new(&server.url, Join::new("board", relay::protocol).unwrap().room("r"))
    });
    until(&mut clients, |clients| clients.iter().all(|client| records(client, "names").len() == 2));

    let ada = &mut clients[0];
    let raw =
        |collection: &str, json: &str| Record { collection: collection.into(), json: json.into() };
    for (collection, json) in [
        ("diary", "1"),
        ("notes", "{"),
        ("notes", &"1".repeat(21)),
        ("notes", "2"),
        ("notes", "3"),
        ("pawns", "4"),
        ("other", "5"),
    ] {
        ada.spawn(&raw(collection, json)).unwrap();
    }
    let (pawn, own) = (
        records(ada, "pawns")[0].0,
        records(ada, "names").into_iter().find(|record| record.1).unwrap().0,
    );
    ada.despawn(own).unwrap();
    ada.write(own, &raw("notes", "6")).unwrap();
    ada.claim(pawn);
    ada.write(pawn, &Record::new("pawns", &json!({ "x": 2 })).unwrap()).unwrap();
    until(&mut clients, |clients| records(&clients[1], "pawns")[0].2 == json!({ "x": 2 }));
    let refusals: Vec<_> = std::iter::from_fn(|| clients[0].poll_event())
        .filter_map(|event| event.refusal().map(Refusal::name))
        .collect();
    assert_eq!(
        refusals,
        ["invalid", "too_large", "own_entities", "invalid", "invalid", "not_allowed", "invalid"]
    );
    assert_eq!(
        clients.each_ref().map(|client| ["diary", "notes"].map(|name| records(client, name).len())),
        [[1, 1], [0, 1]]
    );

    clients[0].leave();
    until(&mut clients, |clients| records(&clients[1], "names").len() == 1);
}

#[test]
fn bots_play_the_samples_relay() {
    let (folder, config) = (tempdir().unwrap(), asset("heronry.toml"));
    let server = Serving::start(in_folder(&folder, &["serve", "--config", &config]));
    let args = [
        "bots",
        "--server",
        &server.url,
        "--config",
        &config,
        "--game",
        "whiteboard",
        "--count",
        "16",
        "--seconds",
        "2",
        "--json",
    ];
    let report: Value = stdout(in_folder(&folder, &args).output().unwrap()).parse().unwrap();
    assert!(report["joined"] == 16 && report["game"]["spawns"].as_u64() > Some(0), "{report}");
}

#[test]
fn a_wrong_relay_names_its_line_and_mend() {
    let folder = tempdir().unwrap();
    for (line, word) in [
        ("transfer = \"closer\"", "`ask`"),
        ("then = \"vanish\"", "`remove`"),
        ("record_bytes = 0", "from 1"),
        ("holds = \"1s\"", "`hold`"),
    ] {
        fs::write(folder.path().join("a.toml"), format!("[relays.a.collections.b]\n{line}"))
            .unwrap();
        let (code, error) = failure(in_folder(&folder, &["serve", "--config", "a.toml"]));
        assert!(code == 1 && error.contains("a.toml:2") && error.contains(word), "{error}");
    }
}
