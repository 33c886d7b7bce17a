//! The `rooms` command: the admin API from a terminal.

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{
    Outcome,
    args::{Rooms, RoomsAction},
};
use crate::{
    host::RoomSummary,
    http::Order,
    protocol::{SeatId, clean_text, text::date},
    store::SaveInfo,
};

pub(super) fn run(args: Rooms) -> Outcome {
    let list = || args.admin.call::<Vec<RoomSummary>>("rooms", None::<&()>);
    let order = |name, order: Order| args.admin.call::<Option<Vec<SaveInfo>>>(name, Some(&order));

    let mut out = io::stdout().lock();
    match args.action.unwrap_or(RoomsAction::List) {
        RoomsAction::List if args.json => writeln!(out, "{}", serde_json::to_string(&list()?)?)?,
        RoomsAction::List => {
            let rooms = list()?;
            writeln!(
                out,
                "{:12} {:24} {:>11} {:>10} {:>8} {:>8}",
                "GAME", "ROOM", "PLAYERS", "TICK", "SKIPPED", "TICK MS"
            )?;
            for RoomSummary { game, name, seats, players, tick, skipped_ticks, stages, .. } in rooms
            {
                let (players, ms) = (
                    format!("{}/{seats}", players.len()),
                    stages.iter().map(|time| time.p50_ms).sum::<f64>(),
                );
                writeln!(
                    out,
                    "{game:12} {name:24} {players:>11} {tick:>10} {skipped_ticks:>8} {ms:>8.3}"
                )?;
            }
        }
        RoomsAction::Asleep => {
            let rooms: Vec<Value> = args.admin.call("asleep", None::<&()>)?;
            if args.json {
                return Ok(writeln!(out, "{}", Value::from(rooms))?);
            }
            writeln!(out, "{:12} {:24} SINCE", "GAME", "ROOM")?;
            for room in &rooms {
                writeln!(
                    out,
                    "{:12} {:24} {}",
                    text(&room["game"]),
                    text(&room["name"]),
                    time(&room["slept_at_ms"])
                )?;
            }
        }
        RoomsAction::Inspect { game, room } => {
            let [game, room] =
                [&game, &room].map(|name| utf8_percent_encode(name, NON_ALPHANUMERIC));
            let look = || args.admin.call::<Value>(&format!("rooms/{game}/{room}"), None::<&()>);
            // Bandwidth is measured between two looks.
            let room =
                look().map(|_| thread::sleep(Duration::from_millis(500))).and_then(|()| look())?;
            if args.json { writeln!(out, "{room}")? } else { describe(&room, &mut out)? }
        }
        RoomsAction::Notice { game, room, text } => {
            _ = order("notice", Order { game, room, text: Some(text), ..Order::default() })?
        }
        RoomsAction::Kick { game, room, seat, reason } => {
            _ = order(
                "kick",
                Order {
                    game,
                    room,
                    seat: Some(SeatId(seat)),
                    reason: Some(reason),
                    ..Order::default()
                },
            )?
        }
        RoomsAction::Close { game, room, time, reason } => {
            _ = order(
                "close",
                Order { game, room, time, reason: Some(reason), ..Order::default() },
            )?
        }
        RoomsAction::Wake { game, room } => {
            _ = order("wake", Order { game, room, ..Order::default() })?
        }
        RoomsAction::Reset { game, room } => {
            _ = order("reset", Order { game, room, ..Order::default() })?
        }
        RoomsAction::Delete { game, room } => {
            _ = order("delete", Order { game, room, ..Order::default() })?
        }
        RoomsAction::Restore { game, room, save, force } => {
            _ = order("restore", Order { game, room, save: Some(save), force, ..Order::default() })?
        }
        RoomsAction::Saves { game, room } => {
            let saves =
                order("saves", Order { game, room, ..Order::default() })?.unwrap_or_default();
            if args.json {
                return Ok(writeln!(out, "{}", serde_json::to_string(&saves)?)?);
            }
            writeln!(
                out,
                "{:>8}  {:8} {:20} {:>10} {:>10}",
                "SAVE", "KIND", "SAVED", "TICK", "BYTES"
            )?;
            for SaveInfo { number, kind, tick, saved_at_ms, bytes } in saves {
                writeln!(
                    out,
                    "{number:>8}  {:8} {} {tick:>10} {bytes:>10}",
                    <&str>::from(kind),
                    date(saved_at_ms / 1_000)
                )?;
            }
        }
    }
    Ok(())
}

/// With nothing in it that a terminal would act on.
fn text(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => clean_text(text, usize::MAX),
        other => other.to_string(),
    }
}

fn time(milliseconds: &Value) -> String {
    date(milliseconds.as_u64().unwrap_or(0) / 1_000)
}

fn describe(room: &Value, out: &mut impl Write) -> io::Result<()> {
    let rows = |key: &str| room[key].as_array().into_iter().flatten();
    writeln!(
        out,
        "tick {}, {} skipped, {} entities, options {}",
        room["tick"], room["skipped_ticks"], room["entity_count"], room["options"]
    )?;
    writeln!(out, "\n{:10} {:>8} {:>8} {:>8}", "STAGE", "P50 MS", "P95 MS", "MAX MS")?;
    for stage in rows("stages") {
        let [p50, p95, max] =
            ["p50_ms", "p95_ms", "max_ms"].map(|key| stage[key].as_f64().unwrap_or(0.0));
        writeln!(out, "{:10} {p50:>8.3} {p95:>8.3} {max:>8.3}", text(&stage["stage"]))?;
    }
    writeln!(out, "\n{:24} {:>10}", "SENT", "BYTES/S")?;
    for (name, rate) in room["bytes_per_s"].as_object().into_iter().flatten() {
        writeln!(out, "{name:24} {:>10.0}", rate.as_f64().unwrap_or(0.0))?;
    }
    writeln!(out, "\n SEAT {:8} {:>7} {:>5} {:40} NAME", "IS", "TRIP MS", "LOSS", "PLAYER")?;
    for link in rows("links") {
        let [seat, class, trip, player, name] =
            ["seat", "class", "round_trip_ms", "player", "name"].map(|key| text(&link[key]));
        let loss = link["loss"].as_f64().map_or("-".into(), |loss| format!("{:.0}%", loss * 100.0));
        writeln!(out, "{seat:>5} {class:8} {trip:>7} {loss:>5} {player:40} {name}")?;
    }
    writeln!(out, "\n{:20} {:>5} EVENT", "TIME", "SEAT")?;
    rows("events").try_for_each(|event| {
        writeln!(
            out,
            "{} {:>5} {} {}",
            time(&event["time_ms"]),
            text(&event["seat"]),
            text(&event["kind"]),
            text(&event["detail"])
        )
    })
}
