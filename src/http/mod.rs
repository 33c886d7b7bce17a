//! The HTTP port: joins, WebSockets, public reads, the pages, health, metrics and the admin API.

mod access;
mod admin;
mod link;
mod routes;
mod serve;
mod sessions;
mod site;

use std::sync::Arc;

pub(crate) use access::Access;
pub(crate) use admin::{Order, PlayerOrder};
pub(crate) use serve::{acceptor, serve};
pub(crate) use sessions::Sessions;
pub(crate) use site::Site;

/// What every route is given.
pub(crate) struct Shared {
    pub host: Arc<crate::host::Host>,
    pub access: Access,
    pub site: Site,
}
