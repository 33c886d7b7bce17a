//! What each path does, and who may ask.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{Path, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{FutureExt, StreamExt, future::OptionFuture, stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    host::{Host, RoomSummary, directory::Chore, quotas::Origin},
    protocol::{
        Refusal, SeatId,
        join::{ErrorResponse, JoinResponse},
        limits,
    },
    store::{Done, Replacement, RoomKey, SaveInfo},
};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const FORWARDING_HEADERS: [&str; 3] = ["x-forwarded-for", "forwarded", "x-real-ip"];

/// Who is trusted with what.
pub(crate) struct Access {
    pub admin_token: String,
    pub behind_proxy: bool,
}

impl Access {
    fn is_operator(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        // Hashes compare in constant time.
        given.is_some_and(|given| blake3::hash(given) == blake3::hash(self.admin_token.as_bytes()))
    }

    /// The client's address. A proxy appends the one it saw, so only the last can be believed.
    fn address(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let forwarded =
            headers.get_all(FORWARDING_HEADERS[0]).iter().next_back().filter(|_| self.behind_proxy);
        let last = forwarded.and_then(|list| Some(list.to_str().ok()?.rsplit(',').next()?.trim()));
        let parse = |last: &str| {
            last.parse().or_else(|_| last.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        };
        last.and_then(parse).unwrap_or(peer.ip()).to_canonical()
    }

    fn origin(&self, peer: SocketAddr, headers: &HeaderMap) -> Result<Origin, Refusal> {
        if headers.contains_key(header::AUTHORIZATION) {
            return if self.is_operator(headers) {
                Ok(Origin::Operator)
            } else {
                Err(Refusal::Unauthorized)
            };
        }
        let is_forwarded = FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name));
        let is_local = peer.ip().to_canonical().is_loopback() && !is_forwarded;
        Ok(if is_local { Origin::Local } else { Origin::of(self.address(peer, headers)) })
    }
}

/// The body of each `POST` under `/admin/api/`. Each route reads the fields that it needs.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Order {
    pub game: String,
    pub room: String,
    pub seat: Option<SeatId>,
    pub reason: Option<String>,
    pub save: Option<u64>,
    #[serde(default)]
    pub force: bool,
}

type Shared = State<Arc<(Arc<Host>, Access)>>;

pub(super) fn router(host: Arc<Host>, access: Access) -> Router {
    let shared = Arc::new((host, access));
    Router::new()
        .route("/admin/api/rooms", get(rooms))
        .route("/admin/api/{chore}", post(chore))
        .route_layer(middleware::from_fn_with_state(shared.clone(), require_operator))
        .route("/join", post(join))
        .route("/replays/{id}", get(replay))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .with_state(shared)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unauthorized | Self::BadToken => StatusCode::UNAUTHORIZED,
            Self::UnknownGame(_) | Self::NoSuchRoom | Self::NoSuchSave | Self::NoSuchReplay => {
                StatusCode::NOT_FOUND
            }
            Self::SeatGone | Self::ReplayExpired => StatusCode::GONE,
            Self::MatchRunning => StatusCode::FORBIDDEN,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::AddressBusy(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::ServerBusy(_)
            | Self::ServerStopping
            | Self::StoreFailed(_)
            | Self::RoomRestoring => StatusCode::SERVICE_UNAVAILABLE,
            Self::BadRequest(_) | Self::BadOptions(_) => StatusCode::BAD_REQUEST,
            _ => StatusCode::CONFLICT,
        };
        (status, Json(ErrorResponse::from(self))).into_response()
    }
}

async fn read_json<T: DeserializeOwned>(headers: &HeaderMap, body: Body) -> Result<T, Refusal> {
    // A web page cannot send this type to another site unasked, so none can join in a visitor's name.
    if !headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
    {
        return Err(Refusal::BadRequest("send `Content-Type: application/json`".into()));
    }
    let read = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, limits::JOIN_BYTES)).await;
    let bytes = read
        .map_err(|_| Refusal::BadRequest("the body came too slowly".into()))?
        .map_err(|_| Refusal::TooLarge("the request".into()))?;
    serde_json::from_slice(&bytes).map_err(|error| Refusal::BadRequest(error.to_string()))
}

async fn require_operator(
    State(shared): Shared,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if shared.1.is_operator(request.headers()) {
        Ok(next.run(request).await)
    } else {
        Err(Refusal::Unauthorized)
    }
}

async fn join(
    State(shared): Shared,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<JoinResponse>, Refusal> {
    let (host, access) = &*shared;
    let origin = access.origin(peer, &headers)?;
    host.join(read_json(&headers, body).await, origin, access.address(peer, &headers).is_ipv6())
        .await
        .map(Json)
}

/// The file goes out as it is read, a page at a time.
async fn replay(
    State(shared): Shared,
    Path(id): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (id, origin) =
        (id.parse().map_err(|_| Refusal::NoSuchReplay)?, shared.1.origin(peer, &headers)?);
    let read = move |from| {
        let host = shared.0.clone();
        async move {
            match host
                .ask(|directory, caller, now| {
                    directory.read_replay(caller, (id, from), origin, now)
                })
                .await
            {
                Ok(Done::Replay(page, next)) => Ok((page, next)),
                other => Err(other.err().map_or(Refusal::NoSuchReplay, |why| why.for_players())),
            }
        }
    };
    let (header, next) = read(None).await?;
    let rest = stream::try_unfold(next, move |next| {
        OptionFuture::from(next.map(|from| read(Some(from)))).map(Option::transpose)
    });
    Ok((
        [(header::CONTENT_TYPE, "application/octet-stream")],
        Body::from_stream(stream::iter([Ok(header)]).chain(rest)),
    )
        .into_response())
}

async fn health(State(shared): Shared) -> Result<&'static str, Refusal> {
    if shared.0.is_stopping() { Err(Refusal::ServerStopping) } else { Ok("ok\n") }
}

async fn metrics(
    State(shared): Shared,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (host, access) = &*shared;
    if let Origin::Address(_) = access.origin(peer, &headers)? {
        return Err(Refusal::Unauthorized);
    }
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        host.metrics(),
    )
        .into_response())
}

async fn rooms(State(shared): Shared) -> Json<Vec<RoomSummary>> {
    Json(shared.0.rooms())
}

/// Only `saves` has an answer.
async fn chore(
    State(shared): Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Option<Vec<SaveInfo>>>, Refusal> {
    let Order { game, room, seat, reason, save, force } = read_json(&headers, body).await?;
    let missing = |field| Refusal::BadRequest(format!("name the `{field}`"));
    let reason = reason.unwrap_or_else(|| "by an operator".into());
    let chore = match &*name {
        "kick" => Chore::Kick(seat.ok_or_else(|| missing("seat"))?, reason),
        "close" => Chore::Close(reason),
        "wake" => Chore::Wake,
        "saves" => Chore::ListSaves,
        "restore" => {
            Chore::Restore { number: save.ok_or_else(|| missing("save"))?, is_forced: force }
        }
        "reset" => Chore::Replace(Replacement::NewRoom),
        "delete" => Chore::Replace(Replacement::Nothing),
        _ => return Err(Refusal::BadRequest("there is no such route".into())),
    };
    Ok(Json(
        match shared
            .0
            .ask(|directory, caller, now| {
                directory.do_chore(caller, RoomKey { game, name: room }, chore, now)
            })
            .await?
        {
            Done::Saves(saves) if name == "saves" => Some(saves),
            _ => None,
        },
    ))
}
