//! The `replay` command.

use std::{
    error::Error,
    fs::File,
    io::{self, BufReader, BufWriter, Write},
    path::Path,
};

use serde::Serialize;

use super::{
    Outcome,
    args::{Replay, ReplayAction},
};
use crate::{
    host::clock,
    protocol::{
        Refusal, ReplayId,
        export::export,
        replay::{ReplayError, ReplayHeader, ReplayKind, Segment},
        text::date,
    },
    store::{Database, Listing, database_path},
};

#[derive(Serialize)]
struct Summary {
    id: ReplayId,
    kind: ReplayKind,
    game: String,
    room: String,
    saved_at: String,
    /// None for a file, and for a match that is being recorded.
    expires_at: Option<String>,
    first_tick: u64,
    last_tick: u64,
    tick_rate: u32,
    seconds: f64,
    bytes: u64,
    types: Vec<String>,
}

fn summarise(Listing { header, bytes, expires_at }: Listing) -> Summary {
    let ReplayHeader { id, kind, game, room, saved_at, first_tick, last_tick, layout, .. } = header;
    let (tick_rate, types) =
        (layout.motion.tick_rate, layout.types.into_iter().map(|schema| schema.name).collect());
    let seconds = last_tick.saturating_sub(first_tick) as f64 / f64::from(tick_rate);
    Summary {
        id,
        kind,
        game,
        room,
        saved_at: date(saved_at),
        expires_at: expires_at.map(date),
        first_tick,
        last_tick,
        tick_rate,
        seconds,
        bytes,
        types,
    }
}

fn store(data: &Path) -> Result<Database, String> {
    Database::read_only(&database_path(data)).map_err(|error| {
        format!(
            "there is no store to read in the data folder {}: {error}; pass the server's --data",
            data.display()
        )
    })
}

/// Calls back with the file of that path or id.
fn with_file<T>(
    data: &Path,
    name: &str,
    read: impl FnOnce(&mut dyn io::Read) -> Result<T, ReplayError>,
) -> Result<T, Box<dyn Error>> {
    let outcome = match name.parse() {
        _ if Path::new(name).is_file() => read(&mut BufReader::new(File::open(name)?)),
        Ok(id) => read(&mut store(data)?.open_replay(id, true, clock())??),
        Err(_) => return Err(format!("{}; `replay list` shows them", Refusal::NoSuchReplay).into()),
    };
    outcome.map_err(|error| match error {
        ReplayError::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => error.into(),
        error => format!("{name}: {error}").into(),
    })
}

pub(super) fn run(args: &Replay) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    match &args.action {
        ReplayAction::List => {
            let mut all: Vec<_> = store(&args.data)?
                .list_replays(None, clock())?
                .into_iter()
                .map(summarise)
                .collect();
            all.sort_by(|a, b| (&a.saved_at, a.last_tick).cmp(&(&b.saved_at, b.last_tick)));
            if args.json {
                writeln!(out, "{}", serde_json::to_string(&all)?)?;
            } else {
                writeln!(
                    out,
                    "{:32}  {:5}  {:20}  {:>7}  {:12} ROOM",
                    "ID", "KIND", "SAVED", "SECONDS", "GAME"
                )?;
                for Summary { id, kind, saved_at, seconds, game, room, .. } in all {
                    writeln!(
                        out,
                        "{id}  {:5}  {saved_at}  {seconds:>7.1}  {:12} {}",
                        <&str>::from(kind),
                        game.escape_debug().to_string(),
                        room.escape_debug()
                    )?;
                }
            }
        }
        ReplayAction::Info { id } => {
            let (header, damage) = with_file(&args.data, id, |mut file| {
                let header = ReplayHeader::unpack(&mut file)?;
                let damage =
                    header.check_order(|| Segment::unpack(&mut file)).find_map(Result::err);
                Ok((header, damage))
            })?;
            let listing = match Path::new(id).metadata() {
                Ok(file) => Listing { header, bytes: file.len(), expires_at: None },
                Err(_) => store(&args.data)?
                    .list_replays(Some(header.id), clock())?
                    .pop()
                    .ok_or(Refusal::NoSuchReplay)?,
            };
            let summary = summarise(listing);
            writeln!(
                out,
                "{}",
                if args.json {
                    serde_json::to_string(&summary)?
                } else {
                    toml::to_string(&summary)?.trim().into()
                }
            )?;
            if let Some(damage) = damage {
                return Err(format!("{id}: {damage}").into());
            }
        }
        ReplayAction::Export { id } => with_file(&args.data, id, |file| export(file, &mut out))?,
    }
    Ok(out.flush()?)
}
