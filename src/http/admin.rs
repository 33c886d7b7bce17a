//! The routes under `/admin/api/`, which all need the admin token.

use std::time::Duration;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, Request, State},
    http::HeaderMap,
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::routes::{Context, Shared, read_json};
use crate::{
    host::{
        RoomSummary,
        directory::{Chore, PlayerChore},
    },
    protocol::{PlayerId, Refusal, SeatId},
    store::{Done, Replacement, RoomKey, SaveInfo},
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
        .route("/admin/api/matches", post(book))
        .route("/admin/api/players/{chore}", post(player_chore))
        .route("/admin/api/{chore}", post(chore))
        .route_layer(middleware::from_fn_with_state(context, require_operator))
}

fn missing(field: &str) -> Refusal {
    Refusal::BadRequest(format!("name the `{field}`"))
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
    let Order { game, room, seat, reason, save, time, force } = read_json(&headers, body).await?;
    let reason = reason.unwrap_or_else(|| "by an operator".into());
    let chore = match &*name {
        "kick" => Chore::Kick(seat.ok_or_else(|| missing("seat"))?, reason),
        "close" => time.map_or(Chore::Close(reason.clone()), |time| Chore::CloseFor(time, reason)),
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

async fn book(
    State(shared): Shared,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let order = read_json(&headers, body).await?;
    shared
        .0
        .ask(|directory, caller, now| directory.book(caller, order, now))
        .await
        .map(|done| Json(done.into_json()))
}

async fn player_chore(
    State(shared): Shared,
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
            .0
            .ask(|directory, caller, now| directory.do_player_chore(caller, chore.clone(), now))
            .await
        {
            Err(Refusal::StillSeated) => tokio::time::sleep(LEAVING.0).await,
            outcome => return outcome.map(|done| Json(done.into_json())),
        }
    }
    Err(Refusal::StillSeated)
}
