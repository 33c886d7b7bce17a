//! Upgrades a request to a WebSocket, and hands that to the listener.

use std::{error::Error, net::SocketAddr};

use axum::{
    Extension,
    body::Body,
    extract::{Path, Request, State},
    response::Response,
};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;
use tungstenite::{WebSocket, handshake::server::create_response_with_body, protocol::Role};

use super::routes::Given;
use crate::{
    net::{
        link::Side,
        listener::Arrival,
        web::{self, Pipe, Tcp, WebLink},
    },
    protocol::Refusal,
};

pub(super) async fn open(
    State(shared): Given,
    Path(ticket): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    mut request: Request,
) -> Result<Response, Refusal> {
    let response = create_response_with_body(&request, Body::empty)
        .map_err(|error| Refusal::BadRequest(error.to_string()))?;
    let id = shared.host.listener.tickets.take_path(&ticket).ok_or(Refusal::BadToken)?;
    let (address, upgrade) = (
        (shared.access.address(peer, request.headers()), peer.port()).into(),
        hyper::upgrade::on(&mut request),
    );
    tokio::spawn(async move {
        // If the client has gone, its ticket runs out.
        if let Ok(Ok(link)) = upgrade.await.map(take_over) {
            shared.host.listener.adopt(Arrival { id, address, link });
        }
    });
    Ok(response)
}

fn take_over(upgraded: Upgraded) -> Result<WebLink, Box<dyn Error>> {
    let (pipe, early): (Box<dyn Pipe>, _) = match upgraded.downcast::<TokioIo<TcpStream>>() {
        Ok(plain) => (Box::new(Tcp::new(plain.io.into_inner().into_std()?)), plain.read_buf),
        Err(upgraded) => {
            let secure = upgraded
                .downcast::<TokioIo<TlsStream<TcpStream>>>()
                .map_err(|_| "it is of neither kind")?;
            let (tcp, tls) = secure.io.into_inner().into_inner();
            (Box::new(rustls::StreamOwned::new(tls, Tcp::new(tcp.into_std()?))), secure.read_buf)
        }
    };
    Ok(WebLink::new(WebSocket::from_partially_read(
        pipe,
        early.into(),
        Role::Server,
        Some(web::config(Side::Server)),
    ))?)
}
