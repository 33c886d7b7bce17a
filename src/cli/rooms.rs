//! The `rooms` command: the admin API from a terminal.

use std::io::{self, Write};

use super::{
    Outcome,
    args::{Rooms, RoomsAction},
};
use crate::{
    host::RoomSummary,
    http::Order,
    protocol::{Refusal, SeatId},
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
        RoomsAction::Inspect { game, room } => {
            let room = list()?
                .into_iter()
                .find(|found| found.game == game && found.name == room)
                .ok_or(Refusal::NoSuchRoom)?;
            if args.json {
                return Ok(writeln!(out, "{}", serde_json::to_string(&room)?)?);
            }
            writeln!(
                out,
                "tick {}, {} skipped, options {}\n\n{:10} {:>8} {:>8} {:>8}",
                room.tick, room.skipped_ticks, room.options, "STAGE", "P50 MS", "P95 MS", "MAX MS"
            )?;
            for time in &room.stages {
                writeln!(
                    out,
                    "{:10} {:>8.3} {:>8.3} {:>8.3}",
                    format!("{:?}", time.stage),
                    time.p50_ms,
                    time.p95_ms,
                    time.max_ms
                )?;
            }
            writeln!(out, "\n SEAT {:40} NAME", "PLAYER")?;
            for (seat, id) in &room.ids {
                let watcher = room.watchers.get(seat).map(|name| format!("{name} (watching)"));
                writeln!(
                    out,
                    "{seat:>5} {:40} {}",
                    id.as_str(),
                    room.players.get(seat).cloned().or(watcher).unwrap_or_default()
                )?;
            }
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
                    crate::protocol::text::date(saved_at_ms / 1_000)
                )?;
            }
        }
    }
    Ok(())
}
