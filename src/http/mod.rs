//! The HTTP port: joins, health, metrics and the admin API.

mod routes;
mod serve;

pub(crate) use routes::{Access, Order};
pub(crate) use serve::serve;
