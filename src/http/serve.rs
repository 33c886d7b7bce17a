//! Accepts HTTP connections, with or without TLS, and bounds how many there are and how long one may dawdle.

use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

use super::{Shared, routes};
use crate::host::quotas::Origin;

/// For the TLS handshake, for a request's head, and for the wait between requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Then a connection takes no new request.
const CONNECTION_LIFE: Duration = Duration::from_secs(60);
/// And this much later it ends, even if its client has not read its answer.
const LAST_ANSWER: Duration = Duration::from_secs(120);
const HEAD_BYTES: usize = 32 << 10;

pub(crate) fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let unreadable = |path: &Path, error| {
        format!("{} is not a PEM file that TLS can use: {error}", path.display())
    };
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(cert, error))?;
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
    let builder = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = builder
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    config.map(|config| Arc::new(config).into()).map_err(|error| {
        format!("{} and {} do not go together: {error}", cert.display(), key.display())
    })
}

pub(crate) async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, shared: Shared) {
    let (host, is_proxied) = (shared.host.clone(), shared.access.behind_proxy);
    let router = routes::router(shared.into());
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
        let (host, router, tls) = (host.clone(), router.clone(), tls.clone());
        // However it ends, that is the client's affair.
        tokio::spawn(async move {
            stream.set_nodelay(true).ok();
            match tls {
                None => converse(stream, peer, router).await,
                Some(tls) => {
                    if let Ok(Ok(stream)) = timeout(HEAD_TIMEOUT, tls.accept(stream)).await {
                        converse(stream, peer, router).await
                    }
                }
            }
            host.close_http(origin);
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    router: Router,
) {
    let (mut builder, service) = (
        http1::Builder::new(),
        TowerToHyperService::new(tower_layer::Layer::layer(&Extension(peer), router)),
    );
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(HEAD_BYTES);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    if timeout(CONNECTION_LIFE, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        timeout(LAST_ANSWER, connection).await.ok();
    }
}
