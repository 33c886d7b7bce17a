//! The data folder: the server's secrets and its clips. No tick waits for anything here.

mod clips;
mod secrets;

pub(crate) use clips::{ClipFolder, ClipWriter};
pub(crate) use secrets::{admin_token_path, secret};

use std::{fs::File, io, path::Path};

/// Puts a file in place whole and on the disk, or not at all. Only its owner can read it.
fn write_new(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}
