//! The routes that anyone may use, and what all routes share.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{Path, Query, Request, State, rejection::QueryRejection},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{FutureExt, StreamExt, future::OptionFuture, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use tower_http::cors::{AllowOrigin, CorsLayer};

use super::{Shared, admin, link, site};
use crate::{
    host::{
        Host,
        directory::{Caller, Directory},
        quotas::Origin,
    },
    protocol::{
        BoardQuery, Leaderboard, Refusal, RoomQuery,
        join::{ErrorResponse, JoinRequest, JoinResponse},
        limits,
    },
    room::mail::Turn,
    store::{Done, Order},
};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// A store that takes longer than this is not ready.
const READY_WITHIN: Duration = Duration::from_secs(2);

pub(super) type Context = Arc<Shared>;
pub(super) type Given = State<Context>;

pub(super) fn router(shared: Context) -> Router {
    let listed = shared.clone();
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origin.to_str().is_ok_and(|origin| listed.access.lists(origin))
        }))
        .allow_headers([header::CONTENT_TYPE])
        .max_age(Duration::from_secs(3_600));
    site::router()
        .route("/join", post(join))
        .route("/link/{ticket}", get(link::open))
        .route("/agent", post(agent))
        .route("/rooms/{game}", get(rooms))
        .route("/leaderboards/{board}", get(leaderboard))
        .route("/replays/{id}", get(public_replay))
        .layer(cors)
        .route("/livez", get(async || "ok\n"))
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .merge(admin::router(shared.clone()))
        .layer(middleware::from_fn_with_state(shared.clone(), check_origin))
        .with_state(shared)
}

async fn check_origin(
    State(shared): Given,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if let Some(origin) = shared
        .access
        .foreign_origin(request.headers())
        .filter(|origin| !shared.access.lists(origin))
    {
        return Err(Refusal::ForeignOrigin(origin.into()));
    }
    let mut response = next.run(request).await;
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unauthorized
            | Self::BadToken
            | Self::TokenForged
            | Self::TokenUnsigned
            | Self::TokenExpired
            | Self::TokenEarly
            | Self::TokenMalformed(_)
            | Self::WrongAudience
            | Self::UnknownIssuer
            | Self::AccountNeeded
            | Self::Linked => StatusCode::UNAUTHORIZED,
            Self::UnknownGame(_)
            | Self::NoSuchRoom
            | Self::NoSuchSave
            | Self::NoSuchReplay
            | Self::NoSuchBoard
            | Self::NoSuchQueue(_) => StatusCode::NOT_FOUND,
            Self::SeatGone | Self::ReplayExpired | Self::MatchOver(_) | Self::Erased => {
                StatusCode::GONE
            }
            Self::MatchRunning
            | Self::Banned { .. }
            | Self::NotInvited
            | Self::ForeignOrigin(_) => StatusCode::FORBIDDEN,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::AddressBusy(_) | Self::TooManyGuesses | Self::AgentPace(_) => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Self::ServerBusy(_)
            | Self::ServerStopping
            | Self::StoreFailed(_)
            | Self::RoomRestoring
            | Self::IssuerDown => StatusCode::SERVICE_UNAVAILABLE,
            Self::BadRequest(_) | Self::BadOptions(_) | Self::BucketNeeded | Self::NoBuckets => {
                StatusCode::BAD_REQUEST
            }
            _ => StatusCode::CONFLICT,
        };
        (status, Json(ErrorResponse::from(self))).into_response()
    }
}

pub(super) async fn read_json<T: DeserializeOwned>(
    headers: &HeaderMap,
    body: Body,
) -> Result<T, Refusal> {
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

async fn join(
    State(shared): Given,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<JoinResponse>, Refusal> {
    let Shared { host, access, .. } = &*shared;
    let origin = access.origin(peer, &headers)?;
    let request = async {
        let request: JoinRequest = read_json(&headers, body).await?;
        // A seat outlasts the token that it was taken with.
        let token = request.account.as_deref().filter(|_| request.resume.is_none());
        let account =
            OptionFuture::from(token.map(|token| access.accounts.verify(token))).await.transpose();
        // A token that fails has cost as much as one that passes.
        let account = account.map_err(|why| {
            host.direct(|directory, now| directory.count_join(origin, now)).err().unwrap_or(why)
        })?;
        Ok((request, account))
    };
    host.join(request.await, origin, access.address(peer, &headers).is_ipv6()).await.map(Json)
}

/// For a caller who may not be told the store's own words, and who is not kept waiting for it.
async fn ask(
    host: &Host,
    question: impl FnOnce(&mut Directory, Caller, Duration),
) -> Result<Value, Refusal> {
    let answer = tokio::time::timeout(limits::STORE_PATIENCE, host.ask(question)).await;
    answer
        .unwrap_or(Err(Refusal::StoreFailed(String::new())))
        .map(Done::into_json)
        .map_err(|why| why.for_players())
}

fn read_query<T>(query: Result<Query<T>, QueryRejection>) -> Result<T, Refusal> {
    query.map(|Query(query)| query).map_err(|error| Refusal::BadRequest(error.body_text()))
}

async fn agent(
    State(shared): Given,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Call {
        pass: String,
        room: Option<String>,
        goal: Option<Value>,
        say: Option<String>,
        #[serde(default)]
        leave: bool,
    }
    let (origin, Call { pass, room, goal, say, leave }) =
        (shared.access.origin(peer, &headers)?, read_json(&headers, body).await?);
    ask(&shared.host, |directory, caller, now| {
        directory.visit(caller, (&pass, room), Turn { goal, say, leave }, origin, now)
    })
    .await
    .map(Json)
}

async fn rooms(
    State(shared): Given,
    Path(game): Path<String>,
    pairs: Result<Query<Vec<(String, String)>>, QueryRejection>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let (origin, mut query) = (shared.access.origin(peer, &headers)?, RoomQuery::default());
    for (key, value) in read_query(pairs)? {
        let number =
            value.parse().map_err(|_| Refusal::BadRequest(format!("`{key}` is a whole number")));
        match (&*key, key.strip_prefix("meta.")) {
            (_, Some(name)) => drop(query.metadata.insert(name.into(), value)),
            ("free", _) => query.free = number?,
            ("limit", _) => query.limit = Some(number?),
            ("skip", _) => query.skip = number?,
            _ => {
                return Err(Refusal::BadRequest(
                    "the query takes `meta.KEY`, `free`, `limit` and `skip`".into(),
                ));
            }
        }
    }
    shared
        .host
        .direct(|directory, now| directory.list_rooms(&game, &query, origin, now))
        .map(|rooms| Json(json!({ "rooms": rooms })))
}

async fn leaderboard(
    State(shared): Given,
    Path(name): Path<String>,
    query: Result<Query<BoardQuery>, QueryRejection>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Json<Leaderboard>, Refusal> {
    let (origin, query) = (shared.access.origin(peer, &headers)?, read_query(query)?);
    let json = ask(&shared.host, |directory, caller, now| {
        directory.read_board(caller, (&name, query), origin, now)
    })
    .await?;
    let mut board =
        Leaderboard::deserialize(json).map_err(|error| Refusal::StoreFailed(error.to_string()))?;
    board
        .entries
        .iter_mut()
        .filter(|_| origin != Origin::Operator)
        .for_each(|entry| entry.player = None);
    Ok(Json(board))
}

async fn public_replay(
    State(shared): Given,
    Path(id): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let origin = shared.access.origin(peer, &headers)?;
    replay(shared, &id, origin).await
}

/// The file goes out as it is read, a page at a time.
pub(super) async fn replay(shared: Context, id: &str, origin: Origin) -> Result<Response, Refusal> {
    let id = id.parse().map_err(|_| Refusal::NoSuchReplay)?;
    let read = move |from| {
        let host = shared.host.clone();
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

async fn health(State(shared): Given) -> Result<&'static str, Refusal> {
    if shared.host.is_stopping() { Err(Refusal::ServerStopping) } else { Ok("ok\n") }
}

/// It counts as a join, since it asks the store.
async fn readiness(
    State(shared): Given,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<&'static str, Refusal> {
    let origin = shared.access.origin(peer, &headers)?;
    shared.host.direct(|directory, now| directory.count_join(origin, now))?;
    let pinged = tokio::time::timeout(
        READY_WITHIN,
        ask(&shared.host, |directory, caller, _| directory.look_up(caller, Order::Ping)),
    )
    .await;
    pinged.unwrap_or(Err(Refusal::StoreFailed("it does not answer".into())))?;
    health(State(shared)).await
}

async fn metrics(
    State(shared): Given,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let Shared { host, access, .. } = &*shared;
    if let Origin::Address(_) = access.origin(peer, &headers)? {
        return Err(Refusal::Unauthorized);
    }
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        host.metrics(),
    )
        .into_response())
}
