//! The HTTP port: joins, public reads, health, metrics and the admin API.

mod access;
mod admin;
mod routes;
mod serve;

pub(crate) use access::Access;
pub(crate) use admin::{Order, PlayerOrder};
pub(crate) use serve::serve;
