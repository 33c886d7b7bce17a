//! Runs a client over the network: HTTP for tickets, and UDP or a WebSocket for play.

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, LazyLock},
    thread,
    time::{Duration, Instant},
};

use bevy_ecs::prelude::*;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

use super::{Client, Join, Status};
use crate::{
    net::{
        Carrier, LinkConditions,
        dialer::Dialer,
        web::WebLink,
        web_dialer::{self, OWN_ROOTS, WebDialer},
    },
    protocol::{
        Refusal,
        join::{ErrorResponse, JoinRequest, JoinResponse},
        message::Item,
    },
};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const HTTP_TIMEOUT: Duration = Duration::from_secs(10);

/// What carries a [`Connection`]'s play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "server", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Encrypted datagrams.
    Udp,
    /// A WebSocket on the server's HTTP port.
    Websocket,
}

/// With its WebSocket, if one was asked for and a seat is reserved.
type Answer = Result<(JoinResponse, Option<WebLink>), Refusal>;

/// A [`Client`] with a network under it. It never blocks; call [`update`](Self::update) at least
/// once a tick. Dropping it leaves the room.
///
/// ```no_run
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// let mut connection = Connection::new("http://127.0.0.1:7700", Join::new("tag", protocol)?);
/// while !matches!(connection.status(), Status::Ended(_)) {
///     connection.update();
///     println!("{} entities in view", connection.entities().count());
///     std::thread::sleep(Duration::from_millis(16));
/// }
/// # Ok::<(), heronry::protocol::WiringError>(())
/// ```
#[derive(Resource)]
pub struct Connection {
    client: Client,
    url: String,
    admin_token: Option<String>,
    conditions: LinkConditions,
    seed: u64,
    started: Instant,
    transport: Transport,
    /// Whether it may try the other.
    may_switch: bool,
    /// The server has not been heard on the last link.
    is_unheard: bool,
    answer: Option<Arc<Mutex<Option<Answer>>>>,
    dialer: Option<Box<dyn Carrier>>,
    /// Nobody has been told of the dialer's socket yet.
    has_new_socket: bool,
}

impl Connection {
    /// Starts to join the server whose HTTP address is `server`, such as `https://play.example.com`.
    pub fn new(server: &str, join: Join) -> Self {
        Self {
            client: Client::new(join),
            url: server.into(),
            admin_token: None,
            conditions: LinkConditions::default(),
            seed: 0,
            started: Instant::now(),
            transport: Transport::Udp,
            may_switch: true,
            is_unheard: false,
            answer: None,
            dialer: None,
            has_new_socket: false,
        }
    }

    /// Uses only this. By default it begins with UDP, and changes over whenever a link stays silent from the start.
    pub fn only(mut self, transport: Transport) -> Self {
        (self.transport, self.may_switch) = (transport, false);
        self
    }

    /// The one that it uses, or will try next.
    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// Spoils the link on purpose, repeatably for one `seed`.
    pub fn conditioned(mut self, conditions: LinkConditions, seed: u64) -> Self {
        (self.conditions, self.seed) = (conditions, seed);
        self
    }

    /// Joins as the operator, which skips the limits on one address and may always make a room.
    pub fn admin_token(mut self, token: impl Into<String>) -> Self {
        self.admin_token = Some(token.into());
        self
    }

    /// Takes in what has arrived and sends what is due.
    pub fn update(&mut self) {
        self.receive(true);
        self.send(|_| {});
    }

    pub(crate) fn receive(&mut self, read_socket: bool) {
        let now = self.started.elapsed();
        if let Some(request) = self.client.poll_join(now) {
            self.dialer = None;
            if std::mem::take(&mut self.is_unheard) && self.may_switch {
                self.transport = if self.transport == Transport::Udp {
                    Transport::Websocket
                } else {
                    Transport::Udp
                };
            }
            self.ask(request);
        }
        if let Some(answer) = self.answer.as_ref().and_then(|slot| slot.lock().take()) {
            self.answer = None;
            let admission = answer.and_then(|(JoinResponse { admission, ticket }, link)| {
                if let Some(ticket) = ticket {
                    self.seed = self.seed.wrapping_add(1);
                    (self.has_new_socket, self.is_unheard) = (true, true);
                    self.dialer = Some(match link {
                        Some(link) => {
                            Box::new(WebDialer::new(link, now, self.conditions, self.seed))
                        }
                        None => Box::new(Dialer::new(&ticket, now, self.conditions, self.seed)?),
                    });
                }
                Ok(admission)
            });
            self.client.handle_admission(now, admission);
        }

        let Some(dialer) = &mut self.dialer else { return };
        let heard =
            dialer.receive(now, read_socket, &mut |item| self.client.handle_item(now, item));
        self.client.traffic.wire_bytes += dialer.take_received_bytes();
        match heard {
            Ok(true) => {
                self.is_unheard = false;
                self.client.handle_heartbeat(now)
            }
            Ok(false) => {}
            Err(why) => self.lose_link(now, why),
        }
    }

    /// Calls `on_tick` first if an input is due.
    pub(crate) fn send(&mut self, on_tick: impl FnOnce(&mut Client)) {
        let now = self.started.elapsed();
        if self.client.advance(now) {
            on_tick(&mut self.client);
        }
        let Some(dialer) = &mut self.dialer else { return };
        let queued = self.client.poll_items().try_for_each(|item| dialer.send(item));
        if let Err(why) = queued.and_then(|()| dialer.flush(now)) {
            self.lose_link(now, why);
        }
    }

    fn lose_link(&mut self, now: Duration, why: Refusal) {
        self.dialer = None;
        self.client.handle_item(now, Item::Close(why));
    }

    fn ask(&mut self, request: JoinRequest) {
        let request = JoinRequest { websocket: self.transport == Transport::Websocket, ..request };
        let answer = self.answer.insert(Arc::default());
        let (url, token, slot) = (self.url.clone(), self.admin_token.clone(), answer.clone());
        let asking = move || {
            let joined = join(&url, token.as_deref(), &request);
            *slot.lock() = Some(joined);
        };
        if let Err(error) = thread::Builder::new().name("heronry-join".into()).spawn(asking) {
            *answer.lock() = Some(Err(Refusal::Unreachable(format!("{}: {error}", self.url))));
        }
    }
}

/// What a swarm needs to run thousands from one thread.
#[cfg(feature = "server")]
impl Connection {
    pub(crate) fn register(
        &mut self,
        registry: &mio::Registry,
        token: mio::Token,
    ) -> std::io::Result<()> {
        match self.dialer.as_mut().filter(|_| std::mem::take(&mut self.has_new_socket)) {
            Some(dialer) => registry.register(dialer.socket(), token, mio::Interest::READABLE),
            None => Ok(()),
        }
    }

    /// When it next has work, if nothing arrives. None is as soon as can be.
    pub(crate) fn next_due(&self) -> Option<Instant> {
        let input = self.client.next_input()?;
        Some(
            self.started
                + self.dialer.as_ref()?.next_arrival().map_or(input, |arrival| arrival.min(input)),
        )
    }
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(dialer) =
            self.dialer.as_mut().filter(|_| *self.client.status() != Status::Resuming)
        {
            self.client.leave();
            self.client.poll_items().try_for_each(|item| dialer.send(item)).ok();
            dialer.hang_up(self.started.elapsed());
        } else if *self.client.status() == Status::Queued {
            self.client.leave();
            self.client
                .poll_join(self.started.elapsed())
                .into_iter()
                .for_each(|cancel| self.ask(cancel));
        }
    }
}

fn url(server: &str, path: &str) -> String {
    let scheme = if server.contains("://") { "" } else { "http://" };
    format!("{scheme}{}{path}", server.trim_end_matches('/'))
}

fn join(server: &str, token: Option<&str>, request: &JoinRequest) -> Answer {
    let response: JoinResponse = call(server, "/join", token, Some(request))?;
    let link = response
        .ticket
        .as_ref()
        .filter(|_| request.websocket)
        .map(|path| web_dialer::connect(&url(server, path)));
    Ok((
        response,
        link.transpose()
            .map_err(|error| Refusal::Unreachable(format!("{server} over a WebSocket: {error}")))?,
    ))
}

/// A blocking JSON call to a server: a POST with a body, a GET without.
pub(crate) fn call<T: DeserializeOwned>(
    server: &str,
    path: &str,
    token: Option<&str>,
    body: Option<&impl Serialize>,
) -> Result<T, Refusal> {
    request(server, path, token, body)?.read_json().map_err(|_| {
        Refusal::Unreachable(format!("{server}: it did not answer as a Heronry server does"))
    })
}

/// Gives the body of an answer that is not a refusal.
pub(super) fn request(
    server: &str,
    path: &str,
    token: Option<&str>,
    body: Option<&impl Serialize>,
) -> Result<ureq::Body, Refusal> {
    static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
        let own = OWN_ROOTS.as_ref().map(|own| {
            own.iter().map(|root| ureq::tls::Certificate::from_der(root).to_owned()).into()
        });
        let config = ureq::Agent::config_builder()
            .tls_config(
                ureq::tls::TlsConfig::builder()
                    .root_certs(own.unwrap_or(ureq::tls::RootCerts::WebPki))
                    .build(),
            )
            .http_status_as_error(false)
            .timeout_resolve(Some(HTTP_TIMEOUT))
            .timeout_connect(Some(HTTP_TIMEOUT))
            .timeout_recv_response(Some(HTTP_TIMEOUT))
            .timeout_global(Some(DOWNLOAD_TIMEOUT));
        // A kept connection would fail once after each restart of the server.
        config.max_idle_connections(0).max_redirects(0).build().into()
    });
    let unreachable =
        |cause: &dyn std::fmt::Display| Refusal::Unreachable(format!("{server}: {cause}"));
    let mut request = ureq::http::Request::builder().uri(url(server, path));
    if let Some(token) = token {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let response = match body
        .map(serde_json::to_vec)
        .transpose()
        .map_err(|error| Refusal::BadRequest(error.to_string()))?
    {
        Some(json) => request
            .method("POST")
            .header("content-type", "application/json")
            .body(json)
            .map(|request| AGENT.run(request)),
        None => request.body(()).map(|request| AGENT.run(request)),
    };
    let mut response =
        response.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))?;
    let status = response.status();
    let foreign =
        |_| unreachable(&format!("it answered {status}, but not as a Heronry server does"));
    if status.is_success() {
        Ok(response.into_body())
    } else {
        Err(response.body_mut().read_json::<ErrorResponse>().map_err(foreign)?.refusal)
    }
}
