//! The data folder: the database of rooms, players, rankings and replays, and the admin token. No tick waits
//! for anything here.
//!
//! The host gives [`Order`]s and gets an [`Outcome`] for each, in the same order. Each query is written
//! once, in the SQL that SQLite and PostgreSQL share.

pub(crate) mod backup;
mod boards;
mod characters;
mod database;
mod deliveries;
mod letters;
mod listings;
mod orders;
mod player_data;
mod players;
mod ranks;
mod ratings;
mod replays;
mod requests;
mod rooms;
mod rounds;
mod saves;
mod seal;
mod secrets;
mod thread;

use std::{fs::File, io, path::Path};

pub(crate) use database::{Database, Lock, Sabotage, StoreError, database_path};
pub use orders::SaveInfo;
pub(crate) use orders::{
    Delivery, Done, Keep, Making, Opened, Order, Outcome, Replacement, RoomKey, Shelving, Standing,
};
pub(crate) use replays::{Bookmark, Listing};
pub(crate) use secrets::{admin_token_path, secret};
pub(crate) use thread::StoreThread;

/// Puts a file in place whole and on the disk, or not at all. Only its owner can read it.
fn write_new(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    put_in_place(file.into_temp_path(), path)
}

fn put_in_place(file: tempfile::TempPath, path: &Path) -> io::Result<()> {
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()?;
    Ok(())
}
