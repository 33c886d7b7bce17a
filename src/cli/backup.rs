//! The commands `backup` and `restore`, and `check --saves`.

use std::{
    io::{self, Write},
    path::Path,
};

use super::{Outcome, args::Backup};
use crate::{
    Game,
    host::clock,
    store::{backup, database_path},
    testing::check_store,
};

pub(super) fn back_up(Backup { file, data }: &Backup) -> Outcome {
    backup::back_up(data, file).map_err(|error| {
        format!("cannot copy {} to {}: {error}", database_path(data).display(), file.display())
    })?;
    Ok(writeln!(io::stdout(), "{}: {} bytes", file.display(), file.metadata()?.len())?)
}

pub(super) fn restore(Backup { file, data }: &Backup) -> Outcome {
    let aside = backup::restore(file, data, clock()).map_err(|error| {
        format!("cannot restore {} into {}: {error}", file.display(), data.display())
    })?;
    let aside = aside.map(|aside| format!("; the store that was there is in {}", aside.display()));
    Ok(writeln!(io::stdout(), "restored {}{}", file.display(), aside.unwrap_or_default())?)
}

/// `is_whole` says that these are all the program's games.
pub(super) fn check(games: &[&Game], is_whole: bool, path: &Path) -> Outcome {
    let source = if path.is_dir() { database_path(path) } else { path.into() };
    let (_folder, mut store) =
        backup::scratch_copy(&source).map_err(|error| format!("{}: {error}", source.display()))?;
    let report = check_store(&mut store, games, is_whole)?;
    let mut out = io::stdout().lock();
    report.faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
    writeln!(out, "rooms tried: {}; characters tried: {}", report.rooms, report.characters)?;
    if report.faults.is_empty() {
        Ok(())
    } else {
        Err(format!("faults found: {}", report.faults.len()).into())
    }
}
