//! The envelope of everything stored: a format version, whether it is compressed, and a checksum.

use bytes::Bytes;

use crate::protocol::codec;

const VERSION: u8 = 1;
const CHECKSUM: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Plain = 0,
    Zstd = 1,
}

pub(super) fn seal(content: &[u8], packing: Packing) -> std::io::Result<Vec<u8>> {
    let mut sealed = vec![VERSION, packing as u8];
    match packing {
        Packing::Plain => sealed.extend_from_slice(content),
        Packing::Zstd => sealed.extend(zstd::bulk::compress(content, 1)?),
    }
    let checksum = blake3::hash(&sealed);
    sealed.extend(&checksum.as_bytes()[..CHECKSUM]);
    Ok(sealed)
}

/// The error goes on from the name of what was stored.
pub(super) fn unseal(sealed: &[u8]) -> Result<Bytes, String> {
    let whole = sealed
        .split_last_chunk::<CHECKSUM>()
        .filter(|(content, checksum)| blake3::hash(content).as_bytes().starts_with(*checksum));
    match whole.ok_or("fails its checksum")?.0 {
        [VERSION, 0, content @ ..] => Ok(Bytes::copy_from_slice(content)),
        [VERSION, 1, content @ ..] => zstd::decode_all(content)
            .map(Bytes::from)
            .map_err(|error| format!("does not decompress: {error}")),
        _ => Err("is in the format of a newer Heronry".into()),
    }
}

/// A save is a list of records: the whole room, and then any part of the journal that was set aside with it.
pub(super) fn seal_save(records: &[Bytes]) -> std::io::Result<Vec<u8>> {
    seal(&codec::encode(&records), Packing::Zstd)
}

pub(super) fn unseal_save(sealed: &[u8]) -> Result<Vec<Bytes>, String> {
    codec::take_stored(&mut &unseal(sealed)?[..])
}
