//! The routes that anyone may use, and what all routes share.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{FutureExt, StreamExt, future::OptionFuture, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Access, admin};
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
    store::Done,
};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type Context = Arc<(Arc<Host>, Access)>;
pub(super) type Shared = State<Context>;

pub(super) fn router(host: Arc<Host>, access: Access) -> Router {
    let shared = Arc::new((host, access));
    admin::router(shared.clone())
        .route("/join", post(join))
        .route("/agent", post(agent))
        .route("/rooms/{game}", get(rooms))
        .route("/leaderboards/{board}", get(leaderboard))
        .route("/replays/{id}", get(replay))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .with_state(shared)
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
            Self::MatchRunning | Self::Banned { .. } | Self::NotInvited => StatusCode::FORBIDDEN,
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
    State(shared): Shared,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<JoinResponse>, Refusal> {
    let (host, access) = &*shared;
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
    State(shared): Shared,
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
        (shared.1.origin(peer, &headers)?, read_json(&headers, body).await?);
    ask(&shared.0, |directory, caller, now| {
        directory.visit(caller, (&pass, room), Turn { goal, say, leave }, origin, now)
    })
    .await
    .map(Json)
}

async fn rooms(
    State(shared): Shared,
    Path(game): Path<String>,
    pairs: Result<Query<Vec<(String, String)>>, QueryRejection>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let (origin, mut query) = (shared.1.origin(peer, &headers)?, RoomQuery::default());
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
        .0
        .direct(|directory, now| directory.list_rooms(&game, &query, origin, now))
        .map(|rooms| Json(json!({ "rooms": rooms })))
}

async fn leaderboard(
    State(shared): Shared,
    Path(name): Path<String>,
    query: Result<Query<BoardQuery>, QueryRejection>,
    Extension(peer): Extension<SocketAddr>,
    headers: HeaderMap,
) -> Result<Json<Leaderboard>, Refusal> {
    let (origin, query) = (shared.1.origin(peer, &headers)?, read_query(query)?);
    let json = ask(&shared.0, |directory, caller, now| {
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
