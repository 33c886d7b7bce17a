//! Copies of the whole database, and reading one through.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::Bytes;
use futures_executor::block_on;
use tempfile::TempDir;

use super::{
    Database, Lock, RoomKey, StoreError, characters,
    database::{Step, database_path, escape, sql},
};

const PAGE: i64 = 512;

impl Database {
    /// As of one moment, while others may go on writing.
    pub fn copy_to(&mut self, target: &Path) -> Step<()> {
        // The file is made first, so that only its owner can ever read it.
        super::write_new(target, |_| Ok(()))?;

        block_on(self.run(sql!("VACUUM INTO $1", format!("file:{}?mode=rwc", escape(target)))))?;
        Ok(File::open(target)?.sync_all()?)
    }

    /// For a backup that is put to use. Clients may have seen later epochs than it has, but none past the time.
    pub fn outlive_clients(&mut self, now: Duration) -> Step<()> {
        block_on(self.run(sql!(
            "UPDATE rooms SET epoch = 1 + CASE WHEN epoch < $1 THEN $1 ELSE epoch END",
            now.as_secs() as i64
        )))
        .map(drop)
    }

    pub fn each_room(&mut self) -> Step<Vec<RoomKey>> {
        let all = block_on(self.all(sql!("SELECT game, name FROM rooms ORDER BY game, name")))?;
        Ok(all.into_iter().map(|(game, name)| RoomKey { game, name }).collect())
    }

    /// Calls back with each one's game, player and sheet.
    pub fn each_character(
        &mut self,
        mut each: impl FnMut(&str, &str, Result<Bytes, String>),
    ) -> Step<()> {
        let mut last = (String::new(), String::new());
        loop {
            let page = sql!(
                "SELECT game, player, data FROM characters WHERE (game, player) > ($1, $2) ORDER BY game, player LIMIT $3",
                &last.0,
                &last.1,
                PAGE
            );
            let page: Vec<(String, String, _)> = block_on(self.all(page))?;
            if page.is_empty() {
                return Ok(());
            }
            for (game, player, data) in page {
                each(&game, &player, characters::open(data));
                last = (game, player);
            }
        }
    }
}

/// A checked copy of a backup or of a live store, in a new folder under `beside`.
fn copy(source: &Path, beside: &Path) -> Step<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir_in(beside)?;
    let (path, mut original) = (database_path(folder.path()), Database::read_only(source)?);
    block_on(original.run(sql!("SELECT 1 FROM secrets, rooms, characters LIMIT 0"))).map_err(|error| {
    StoreError::Refused(format!("{error}; it is not a Heronry store, is damaged, or is a server's own in a folder that you cannot write to"))
})?;
    original.copy_to(&path)?;
    original.close().map(|()| (folder, path))
}

fn parent(path: &Path) -> Step<PathBuf> {
    Ok(std::path::absolute(path)?.parent().unwrap_or(path).into())
}

/// The file appears whole or not at all, and never in place of another.
pub(crate) fn back_up(data: &Path, target: &Path) -> Step<()> {
    if target.exists() {
        return Err(StoreError::Refused(format!("{} exists; name a new file", target.display())));
    }
    let (_folder, copied) = copy(&database_path(data), &parent(target)?)?;
    super::put_in_place(tempfile::TempPath::try_from_path(copied)?, target).map_err(Into::into)
}

/// A copy to do anything with. It is deleted with the folder.
pub(crate) fn scratch_copy(source: &Path) -> Step<(TempDir, Database)> {
    let (folder, path) = copy(source, &std::env::temp_dir())?;
    Ok((folder, Database::open(&path)?))
}

/// Gives the folder that the store which was there has been moved to.
pub(crate) fn restore(source: &Path, data: &Path, now: Duration) -> Step<Option<PathBuf>> {
    let _lock = Lock::take(data)?;
    let (_folder, copied) = copy(source, data)?;
    let mut database = Database::open(&copied)?;
    database.outlive_clients(now)?;
    database.close()?;

    let (path, aside) = (database_path(data), data.join(format!("replaced-{}", now.as_millis())));
    for ending in ["sqlite-shm", "sqlite-wal", "sqlite"] {
        let old = path.with_extension(ending);
        if old.exists() {
            fs::create_dir_all(&aside)?;
            fs::rename(old, database_path(&aside).with_extension(ending))?;
        }
    }
    super::put_in_place(tempfile::TempPath::try_from_path(copied)?, &path)?;
    Ok(aside.exists().then_some(aside))
}
