//! What never changes while the server runs: the pages, and each game's schema and maps.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use super::routes::{Context, Given};
use crate::{
    protocol::{Refusal, description},
    room::Blueprint,
};

/// Nothing but the server's own files may run or be fetched, and no text can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! built {
    ($name:literal) => {
        include_str!(concat!("../../assets/web/public/", $name))
    };
}

fn file(kind: &'static str, text: &'static str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-cache"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (headers, text).into_response()
}

pub(super) fn dashboard() -> Response {
    file(HTML, built!("admin.html"))
}

pub(crate) struct Site {
    games: Value,
    /// By game: its schema and its maps.
    documents: BTreeMap<String, [Bytes; 2]>,
}

impl Site {
    pub fn new(games: &[Arc<Blueprint>], home: Option<&str>) -> Self {
        let list = games.iter().map(|game| json!({ "name": game.name, "queues": game.settings.queues.keys().collect::<Vec<_>>() }));
        let documents = |game: &Arc<Blueprint>| {
            let both =
                [description::describe(&game.name, &game.registry), json!(game.registry.maps.0)];
            (game.name.clone(), both.map(|json| json.to_string().into()))
        };
        Self {
            games: json!({ "games": Value::from_iter(list), "room": home }),
            documents: games.iter().map(documents).collect(),
        }
    }

    fn document(&self, game: &str, index: usize) -> Result<Response, Refusal> {
        let unknown =
            || Refusal::UnknownGame(self.documents.keys().cloned().collect::<Vec<_>>().join(", "));
        Ok((
            [(header::CONTENT_TYPE, "application/json")],
            self.documents.get(game).ok_or_else(unknown)?[index].clone(),
        )
            .into_response())
    }
}

pub(super) fn router() -> Router<Context> {
    let files = [
        ("/", HTML, built!("play.html")),
        ("/play.js", SCRIPT, built!("play.js")),
        ("/dashboard.js", SCRIPT, built!("dashboard.js")),
        ("/heronry.js", SCRIPT, built!("heronry.js")),
        ("/style.css", "text/css; charset=utf-8", built!("style.css")),
        ("/icon.svg", "image/svg+xml", built!("icon.svg")),
    ];
    (files.into_iter())
        .fold(Router::new(), |router, (path, kind, text)| {
            router.route(path, get(async move || file(kind, text)))
        })
        .route("/games", get(async |State(shared): Given| Json(shared.site.games.clone())))
        .route(
            "/schema/{game}",
            get(async |State(shared): Given, Path(game): Path<String>| {
                shared.site.document(&game, 0)
            }),
        )
        .route(
            "/schema/{game}/maps",
            get(async |State(shared): Given, Path(game): Path<String>| {
                shared.site.document(&game, 1)
            }),
        )
}
