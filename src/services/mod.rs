//! What stands between rooms and the world outside, and needs neither a room nor the store: checking accounts,
//! grouping queued players, and calling the webhook.

pub(crate) mod accounts;
mod key_set;
pub mod matchmaking;
pub(crate) mod webhook;

use std::{sync::LazyLock, time::Duration};

/// For calls to a team's own servers.
static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    let config = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(5)));
    config.max_redirects(0).max_idle_connections(0).build().into()
});

/// What travels to or from such a server must not be read or changed on the way.
pub(crate) fn check_url(url: &str) -> Result<(), String> {
    let uri: ureq::http::Uri = url.parse().map_err(|error| format!("is not a URL: {error}"))?;
    let is_local = uri.host().is_some_and(|host| {
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|address: std::net::IpAddr| address.is_loopback())
    });
    match uri.scheme_str() {
        Some("https") => Ok(()),
        Some("http") if is_local => Ok(()),
        _ => Err("must begin with https://, unless it is http:// on this machine".into()),
    }
}
