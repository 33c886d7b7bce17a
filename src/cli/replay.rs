//! The `replay` command.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    Outcome,
    args::{Replay, ReplayAction},
};
use crate::{
    protocol::{
        ClipId,
        export::export,
        replay::{ReplayError, ReplayHeader},
    },
    store::ClipFolder,
};

#[derive(Serialize)]
struct Summary {
    id: ClipId,
    game: String,
    room: String,
    saved_at: String,
    first_tick: u64,
    last_tick: u64,
    tick_rate: u32,
    seconds: f64,
    bytes: u64,
    types: Vec<String>,
}

fn summarise(path: &Path) -> Result<Summary, ReplayError> {
    let ReplayHeader { id, game, room, saved_at, first_tick, last_tick, motion, types } =
        ClipFolder::open(path)?.header;
    Ok(Summary {
        id,
        game,
        room,
        saved_at: super::date(saved_at),
        first_tick,
        last_tick,
        tick_rate: motion.tick_rate,
        seconds: last_tick.saturating_sub(first_tick) as f64 / f64::from(motion.tick_rate),
        bytes: path.metadata()?.len(),
        types: types.into_iter().map(|schema| schema.name).collect(),
    })
}

fn find(folder: &ClipFolder, id: &str) -> Result<PathBuf, String> {
    let paths = id.parse().map(|id| folder.path(id)).into_iter().chain([id.into()]);
    paths.into_iter().find(|path| path.is_file()).ok_or_else(|| {
        format!("there is no clip {id:?}; `replay list` shows those in the --data folder")
    })
}

pub(super) fn run(args: &Replay) -> Outcome {
    let (folder, mut out) = (ClipFolder::new(&args.data), BufWriter::new(io::stdout().lock()));
    let name_file = |path: &Path, error| -> Box<dyn std::error::Error> {
        match error {
            ReplayError::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => error.into(),
            error => format!("{}: {error}", path.display()).into(),
        }
    };
    match &args.action {
        ReplayAction::List => {
            if !args.data.is_dir() {
                return Err(format!(
                    "there is no data folder {}; pass the server's --data",
                    args.data.display()
                )
                .into());
            }
            // One bad file does not hide the others.
            let readable = |path: &PathBuf| {
                summarise(path)
                    .inspect_err(|error| tracing::warn!("{}: {error}", path.display()))
                    .ok()
            };
            let mut clips: Vec<_> = folder.paths()?.iter().filter_map(readable).collect();
            clips.sort_by(|a, b| (&a.saved_at, a.last_tick).cmp(&(&b.saved_at, b.last_tick)));
            if args.json {
                writeln!(out, "{}", serde_json::to_string(&clips)?)?;
            } else {
                writeln!(out, "{:32}  {:20}  {:>7}  {:12} ROOM", "ID", "SAVED", "SECONDS", "GAME")?;
                for Summary { id, saved_at, seconds, game, room, .. } in clips {
                    writeln!(
                        out,
                        "{id}  {saved_at}  {seconds:>7.1}  {:12} {}",
                        game.escape_debug().to_string(),
                        room.escape_debug()
                    )?;
                }
            }
        }
        ReplayAction::Info { id } => {
            let path = find(&folder, id)?;
            let summary = summarise(&path).map_err(|error| name_file(&path, error))?;
            writeln!(
                out,
                "{}",
                if args.json {
                    serde_json::to_string(&summary)?
                } else {
                    toml::to_string(&summary)?.trim().into()
                }
            )?;
        }
        ReplayAction::Export { id } => {
            let path = find(&folder, id)?;
            ClipFolder::open(&path)
                .and_then(|reader| export(reader, &mut out))
                .map_err(|error| name_file(&path, error))?;
        }
    }
    Ok(out.flush()?)
}
