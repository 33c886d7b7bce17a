//! Secrets that are made at the first start and kept.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use base64::prelude::*;

const SHORTEST: usize = 16;

pub(crate) fn admin_token_path(data: &Path) -> PathBuf {
    data.join("admin-token")
}

pub(super) fn fresh() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// The secret in that file, which is made if it is not there.
pub(crate) fn secret(path: &Path) -> io::Result<String> {
    let make = |file: &mut fs::File| writeln!(file, "{}", fresh());
    if !path.exists() {
        // Another process may have made it in the meantime, and then that one counts.
        super::write_new(path, make)
            .or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    }
    let secret = fs::read_to_string(path)?.trim().to_owned();
    if secret.len() < SHORTEST {
        return Err(io::Error::new(
            ErrorKind::InvalidData,
            format!(
                "a secret needs {SHORTEST} characters or more; delete the file to get a new one"
            ),
        ));
    }
    Ok(secret)
}
