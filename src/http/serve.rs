//! Accepts HTTP connections, and bounds how many there are and how long one may dawdle.

use std::{sync::Arc, time::Duration};

use axum::Extension;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::TcpListener;

use super::{Access, routes};
use crate::host::{Host, quotas::Origin};

/// For a request's head, and for the wait between requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Also ends a connection whose client does not read its answers.
const CONNECTION_LIFE: Duration = Duration::from_secs(120);
const HEAD_BYTES: usize = 32 << 10;

pub(crate) async fn serve(listener: TcpListener, host: Arc<Host>, access: Access) {
    let is_proxied = access.behind_proxy;
    let router = routes::router(host.clone(), access);
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Most likely out of descriptors, which closing connections will mend.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let origin = if is_proxied || peer.ip().to_canonical().is_loopback() {
            Origin::Local
        } else {
            Origin::of(peer.ip())
        };
        if host.open_http(origin).is_err() {
            continue;
        }
        let (host, service) = (
            host.clone(),
            TowerToHyperService::new(tower_layer::Layer::layer(&Extension(peer), router.clone())),
        );
        tokio::spawn(async move {
            let mut builder = http1::Builder::new();
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .max_buf_size(HEAD_BYTES);
            // However it ends, that is the client's affair.
            tokio::time::timeout(
                CONNECTION_LIFE,
                builder.serve_connection(TokioIo::new(stream), service),
            )
            .await
            .ok();
            host.close_http(origin);
        });
    }
}
