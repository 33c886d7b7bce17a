//! A real server in this process, and a stand-in for a team's own, both on loopback.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use axum::http::{HeaderMap, StatusCode};
use heronry::{Config, RunningServer};
use serde_json::Value;

use crate::common::*;

pub struct Live {
    pub server: RunningServer,
    _data: tempfile::TempDir,
}

pub fn serve(game: Game, change: impl FnOnce(&mut Config)) -> Live {
    let (data, any_port) = (tempfile::tempdir().unwrap(), "127.0.0.1:0".parse().unwrap());
    let mut config =
        Config { http: any_port, udp: any_port, data: data.path().into(), ..Config::default() };
    change(&mut config);
    Live { server: Server::new().game(game).start(config).unwrap(), _data: data }
}

/// Waits on real sockets, for as long as a loaded machine may need.
#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < seconds(30), "it never happened");
        std::thread::sleep(ms(2));
    }
}

#[track_caller]
pub fn play_until(connection: &mut Connection, is_done: impl Fn(&Client) -> bool) {
    wait_until(|| {
        connection.update();
        is_done(connection)
    });
}

pub fn is_ended(client: &Client) -> bool {
    matches!(client.status(), Status::Ended(_))
}

impl Live {
    pub fn connect(&self, room: &str) -> Connection {
        let mut connection = Connection::new(&self.server.url(), game().join().unwrap().room(room));
        play_until(&mut connection, |client| client.body().is_some() || is_ended(client));
        connection
    }

    pub fn http(&self, path: &str, headers: &[(&str, &str)], body: Option<&str>) -> (u16, String) {
        let request = ureq::http::Request::builder()
            .uri(self.server.url() + path)
            .header("content-type", "application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = ureq::Agent::new_with_config(
            ureq::Agent::config_builder().http_status_as_error(false).build(),
        );
        let request = request
            .method(if body.is_some() { "POST" } else { "GET" })
            .body(body.unwrap_or_default());
        let mut response = agent.run(request.unwrap()).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }
}

impl Live {
    /// Plays until it has a seat or is refused.
    pub fn try_join(&self, join: Join) -> Result<Connection, Refusal> {
        let mut connection = Connection::new(&self.server.url(), join);
        play_until(&mut connection, |client| client.player().is_some() || is_ended(client));
        if let Status::Ended(why) = connection.status() { Err(why.clone()) } else { Ok(connection) }
    }

    pub fn json(&self, path: &str, headers: &[(&str, &str)], body: Option<Value>) -> (u16, Value) {
        let (status, text) = self.http(path, headers, body.map(|body| body.to_string()).as_deref());
        (status, text.parse().unwrap())
    }

    pub fn admin(&self, route: &str, body: Value) -> (u16, Value) {
        self.json(
            &format!("/admin/api/{route}"),
            &[("authorization", &format!("Bearer {}", self.server.admin_token()))],
            Some(body),
        )
    }
}

/// Answers every request with what it is told to, and keeps them.
pub struct Backend {
    pub url: String,
    answer: Arc<Mutex<(u16, String)>>,
    requests: Arc<Mutex<Vec<(HeaderMap, String)>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Backend {
    pub fn new(status: u16, body: impl ToString) -> Self {
        let (answer, requests) =
            (Arc::new(Mutex::new((status, body.to_string()))), Arc::<Mutex<Vec<_>>>::default());
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, told, kept) = (
            format!("http://{}/hook", listener.local_addr().unwrap()),
            answer.clone(),
            requests.clone(),
        );
        let handle = async move |headers: HeaderMap, body: String| {
            let (status, text) = told.lock().unwrap().clone();
            kept.lock().unwrap().push((headers, body));
            (StatusCode::from_u16(status).unwrap(), text)
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        Self { url, answer, requests, _runtime: runtime }
    }

    pub fn answer(&self, status: u16, body: impl ToString) {
        *self.answer.lock().unwrap() = (status, body.to_string());
    }

    pub fn requests(&self) -> Vec<(HeaderMap, String)> {
        self.requests.lock().unwrap().clone()
    }
}
