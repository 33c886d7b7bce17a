//! The dashboard, and the routes under `/admin/api/`. All need the admin token, or the cookie that signing in with it gives.

use std::time::Duration;

use axum::{
    Extension, Json, Router,
    body::Body,
    extract::{Path, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    access::COOKIE,
    routes::{self, Context, Given, read_json},
    sessions::SESSION_LIFE,
    site,
};
use crate::{
    host::{
        Inside, RoomSummary, clock,
        directory::{Chore, PlayerChore},
        quotas::Origin,
    },
    protocol::{PlayerId, Refusal, SeatId, clean_text, limits},
    store::{self, Done, Replacement, RoomKey, SaveInfo},
};

const PASS_LIFE: Duration = Duration::from_secs(30 * 86_400);
/// How often, and how many times, an erasure looks whether its player has left.
const LEAVING: (Duration, u32) = (Duration::from_millis(50), 100);

/// The body of a `POST` about a room. Each route reads the fields that it needs.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Order {
    pub game: String,
    pub room: String,
    pub seat: Option<SeatId>,
    pub reason: Option<String>,
    pub text: Option<String>,
    pub save: Option<u64>,
    #[serde(default, rename = "for", with = "humantime_serde")]
    pub time: Option<Duration>,
    #[serde(default)]
    pub force: bool,
}

/// The same, under `/admin/api/players/`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlayerOrder {
    pub player: Option<PlayerId>,
    pub game: Option<String>,
    pub room: Option<String>,
    pub name: Option<String>,
    pub reason: Option<String>,
    #[serde(rename = "for", with = "humantime_serde")]
    pub time: Option<Duration>,
}

pub(super) fn router(context: Context) -> Router<Context> {
    Router::new()
        .route("/admin/api/rooms", get(rooms))
        .route("/admin/api/rooms/{game}/{room}", get(room))
        .route(
            "/admin/api/asleep",
            get(async |State(shared): Given| look_up(&shared, store::Order::ListAsleep).await),
        )
        .route(
            "/admin/api/replays",
            get(async |State(shared): Given| {
                look_up(&shared, store::Order::ListReplays(clock())).await
            }),
        )
        .route(
            "/admin/api/replays/{id}",
            get(async |State(shared): Given, Path(id): Path<String>| {
                routes::replay(shared, &id, Origin::Operator).await
            }),
        )
        .route("/admin/api/sign-out", post(sign_out))
        .route("/admin/api/matches", post(book))
        .route("/admin/api/players/{chore}", post(player_chore))
        .route("/admin/api/{chore}", post(chore))
        .route(
            "/admin/{*other}",
            axum::routing::any(async || Refusal::BadRequest("there is no such route".into())),
        )
        .route_layer(middleware::from_fn_with_state(context, require_operator))
        .route("/admin", get(page))
        .route("/admin/sign-in", post(sign_in))
}

fn missing(field: &str) -> Refusal {
    Refusal::BadRequest(format!("name the `{field}`"))
}

async fn require_operator(
    State(shared): Given,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if is_trusted(&shared, request.headers()) {
        Ok(([(header::CACHE_CONTROL, "no-store")], next.run(request).await).into_response())
    } else {
        Err(Refusal::Unauthorized)
    }
}

async fn rooms(State(shared): Given) -> Json<Vec<RoomSummary>> {
    Json(shared.host.rooms(None))
}

fn is_trusted(shared: &Context, headers: &HeaderMap) -> bool {
    shared.access.is_operator(headers) || shared.access.session(headers).is_some()
}

/// The page holds no data. To a stranger it shows only where to sign in.
async fn page(State(shared): Given, headers: HeaderMap) -> Response {
    (
        if is_trusted(&shared, &headers) { StatusCode::OK } else { StatusCode::UNAUTHORIZED },
        site::dashboard(),
    )
        .into_response()
}

/// Takes the admin token, or the code of a sign-in link.
async fn sign_in(
    State(shared): Given,
    Extension(peer): Extension<std::net::SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    #[derive(Deserialize)]
    struct Attempt {
        secret: String,
    }
    let (access, origin) = (&shared.access, shared.access.origin(peer, &headers)?);
    shared.host.direct(|directory, now| directory.count_join(origin, now))?;
    let Attempt { secret } = read_json(&headers, body).await.map_err(|_| Refusal::Unauthorized)?;
    if !(access.is_token(secret.trim().as_bytes())
        || access.sessions.take_invitation(&secret, clock()))
    {
        return Err(Refusal::Unauthorized);
    }
    let (session, secure) =
        (access.sessions.begin(clock()), if access.is_secure { "; Secure" } else { "" });
    let cookie = format!(
        "{COOKIE}={session}; Path=/admin; Max-Age={}; HttpOnly; SameSite=Strict{secure}",
        SESSION_LIFE.as_secs()
    );
    Ok(([(header::SET_COOKIE, cookie)], Json(())).into_response())
}

async fn sign_out(State(shared): Given, headers: HeaderMap) -> Json<()> {
    if let Some(session) = shared.access.session(&headers) {
        shared.access.sessions.end(session, clock());
    }
    Json(())
}

async fn look_up(shared: &Context, order: store::Order) -> Result<Json<Value>, Refusal> {
    shared
        .host
        .ask(|directory, caller, _| directory.look_up(caller, order))
        .await
        .map(|done| Json(done.into_json()))
}

#[derive(Serialize)]
struct Detail {
    #[serde(flatten)]
    summary: RoomSummary,
    #[serde(flatten)]
    inside: Inside,
}

async fn room(
    State(shared): Given,
    Path((game, name)): Path<(String, String)>,
) -> Result<Json<Detail>, Refusal> {
    let key = RoomKey { game, name };
    let inside = shared.host.look_into(&key).await?;
    Ok(Json(Detail {
        summary: shared.host.rooms(Some(&key)).pop().ok_or(Refusal::NoSuchRoom)?,
        inside,
    }))
}

/// Only `saves` has an answer.
async fn chore(
    State(shared): Given,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Option<Vec<SaveInfo>>>, Refusal> {
    let Order { game, room, seat, reason, text, save, time, force } =
        read_json(&headers, body).await?;
    let reason = reason.unwrap_or_else(|| "by an operator".into());
    let chore = match &*name {
        "kick" => Chore::Kick(seat.ok_or_else(|| missing("seat"))?, reason),
        "close" => time.map_or(Chore::Close(reason.clone()), |time| Chore::CloseFor(time, reason)),
        "notice" => Chore::Notice(
            text.map(|text| clean_text(&text, limits::NOTICE_CHARS))
                .filter(|text| !text.is_empty())
                .ok_or_else(|| missing("text"))?,
        ),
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
            .host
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

async fn book(
    State(shared): Given,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let order = read_json(&headers, body).await?;
    shared
        .host
        .ask(|directory, caller, now| directory.book(caller, order, now))
        .await
        .map(|done| Json(done.into_json()))
}

async fn player_chore(
    State(shared): Given,
    Path(route): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let PlayerOrder { player, game, room, name, reason, time } = read_json(&headers, body).await?;
    player.as_ref().map_or(Ok(()), PlayerId::check)?;
    let (named, game) =
        (player.clone().ok_or_else(|| missing("player")), game.ok_or_else(|| missing("game")));
    let chore = match &*route {
        "export" => PlayerChore::Export(named?),
        "erase" => PlayerChore::Erase(named?),
        "ban" => PlayerChore::Ban {
            game: game?,
            player: named?,
            room,
            time: time.ok_or_else(|| missing("for"))?,
            reason: reason.unwrap_or_else(|| "by an operator".into()),
        },
        "unban" => PlayerChore::Unban { game: game?, player: named?, room },
        "pass" => PlayerChore::Pass {
            game: game?,
            name: name.ok_or_else(|| missing("name"))?,
            player,
            life: time.unwrap_or(PASS_LIFE),
        },
        _ => return Err(Refusal::BadRequest("there is no such route".into())),
    };
    for _ in 0..LEAVING.1 {
        match shared
            .host
            .ask(|directory, caller, now| directory.do_player_chore(caller, chore.clone(), now))
            .await
        {
            Err(Refusal::StillSeated) => tokio::time::sleep(LEAVING.0).await,
            outcome => return outcome.map(|done| Json(done.into_json())),
        }
    }
    Err(Refusal::StillSeated)
}
