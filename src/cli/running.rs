//! Starts a server's parts in order, and stops them in order.

use std::{
    collections::{BTreeMap, HashSet},
    fmt::Display,
    io::{self, ErrorKind},
    net::SocketAddr,
    sync::Arc,
    thread::JoinHandle,
    time::Duration,
};

use tokio::{net::TcpSocket, runtime::Runtime};

use super::Config;
use crate::{
    Game,
    host::{Host, Outside, clock, directory::Directory, quotas::Quotas, tokens::Signer},
    http::{self, Access, Sessions},
    net::listener::Listener,
    protocol::WiringError,
    services::{accounts::Accounts, webhook::Webhook},
    store::{self, Database, Lock, StoreError, StoreThread},
};

const STORE_CLOSES_WITHIN: Duration = Duration::from_secs(2);
const LINKS_STOP_WITHIN: Duration = Duration::from_secs(1);

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A game is put together wrongly.
    #[error(transparent)]
    Wiring(#[from] WiringError),
    /// The configuration is out of range or unsafe.
    #[error("{0}")]
    Config(String),
    /// The data folder is in use, or its store cannot be opened.
    #[error("{0}")]
    Store(String),
    /// The system refused something: a port, a file, a thread.
    #[error("{what}: {error}{}", if error.kind() == ErrorKind::AddrInUse { "; stop what is using it or choose another with --http and --udp" } else { "" })]
    System {
        /// What was being done.
        what: String,
        /// What the system said.
        error: io::Error,
    },
}

/// The rooms whose last save had failed or had not landed when the server stopped. Each goes on from its
/// save before, or if it is persistent, from the last that anyone heard of it.
#[derive(Debug, thiserror::Error)]
#[error("these rooms were not saved: {}", .0.join(", "))]
pub struct StopError(pub Vec<String>);

fn cannot(what: impl Display) -> impl FnOnce(io::Error) -> StartError {
    move |error| StartError::System { what: format!("cannot {what}"), error }
}

/// A server that runs on its own threads. Dropping it stops it.
pub struct RunningServer {
    host: Arc<Host>,
    listener: Arc<Listener>,
    http: SocketAddr,
    admin_token: String,
    sessions: Arc<Sessions>,
    is_secure: bool,
    stop_within: Duration,
    /// For UDP and for the store, until it has stopped.
    threads: Option<[JoinHandle<()>; 2]>,
    /// For HTTP, which still answers while the rest stops, and for jobs and the webhook.
    runtimes: Vec<Runtime>,
}

impl RunningServer {
    /// `home` is the room that the play page joins, unless its address names another.
    pub(super) fn start(
        games: &[Game],
        config: Config,
        home: Option<&'static str>,
    ) -> Result<Self, StartError> {
        check(games, &config).map_err(StartError::Config)?;
        let blueprints = games.iter().map(Game::blueprint).collect::<Result<Vec<_>, _>>()?;
        let accounts = Accounts::new(config.accounts.clone()).map_err(StartError::Config)?;
        let webhook =
            config.webhook.as_ref().map(|url| Webhook::new(url, config.webhook_secret.as_deref()));
        let webhook = webhook.transpose().map_err(|fault| StartError::Config(fault.to_string()))?;
        let tls = config
            .tls
            .as_ref()
            .map(|tls| http::acceptor(&tls.cert, &tls.key))
            .transpose()
            .map_err(StartError::Config)?;
        let site = http::Site::new(&blueprints, home);
        let unusable = |error: StoreError| {
            StartError::Store(format!(
                "cannot use the data folder {}: {error}",
                config.data.display()
            ))
        };
        let lock = Lock::take(&config.data).map_err(unusable)?;
        let mut database =
            Database::open(&store::database_path(&config.data)).map_err(|error| {
                unusable(StoreError::Refused(format!(
                    "{error}. If its store is damaged, `restore` a backup"
                )))
            })?;
        let signer = Signer::new(database.take_over(clock()).map_err(unusable)?.as_bytes());
        // HTTP connections need descriptors. If no more are granted, accepting waits for one.
        rlimit::increase_nofile_limit(u64::MAX).ok();

        let start_runtime = |name, threads| {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder
                .worker_threads(threads)
                .thread_name(name)
                .enable_all()
                .build()
                .map_err(cannot("start a thread"))
        };
        let (runtime, far) = (start_runtime("heronry-http", 1)?, start_runtime("heronry-jobs", 2)?);
        accounts.keep_fresh(runtime.handle());
        let tcp = runtime
            .block_on(async { listen(config.http) })
            .map_err(cannot(format!("listen for HTTP on {}", config.http)))?;
        let http = tcp.local_addr().map_err(cannot("read the HTTP address"))?;
        let bound = Listener::bind(config.udp, config.public_udp)
            .map_err(cannot(format!("listen for UDP on {}", config.udp)))?;

        let path = store::admin_token_path(&config.data);
        let admin_token = config
            .admin_token
            .map_or_else(|| store::secret(&path), Ok)
            .map_err(cannot(format!("use {}", path.display())))?;
        let listener = bound.listener.clone();
        let (orders, store) = StoreThread::new();
        let mut directory = Directory::new(
            blueprints,
            Quotas::new(config.limits.clone()),
            signer,
            rand::make_rng(),
        );
        if webhook.is_some() {
            database.has_webhook = true;
            directory.deliver_results();
        }
        let outside = Outside::new(far.handle().clone(), config.limits.jobs, webhook);
        let host = Host::start(
            directory,
            (config.workers, config.stuck_after),
            listener.clone(),
            orders,
            outside,
        )
        .map_err(cannot("start a thread"))?;
        let answered = host.clone();
        let store = store
            .spawn(database, lock, move |outcomes| answered.stored(outcomes))
            .map_err(cannot("start a thread"))?;
        let threads = Some([bound.spawn(host.clone()).map_err(cannot("start a thread"))?, store]);
        let (sessions, is_secure) = (Arc::<Sessions>::default(), tls.is_some());
        let access = Access {
            admin_token: admin_token.clone(),
            sessions: sessions.clone(),
            behind_proxy: config.behind_proxy,
            is_secure: is_secure || config.behind_proxy,
            origins: config.origins,
            accounts,
        };
        runtime.spawn(http::serve(tcp, tls, http::Shared { host: host.clone(), access, site }));
        tracing::info!(%http, udp = %listener.address, udp_buffer_kib = listener.receive_buffer_bytes >> 10, data = %config.data.display(), "taking joins");
        Ok(Self {
            host,
            listener,
            http,
            admin_token,
            sessions,
            is_secure,
            stop_within: config.stop_within,
            threads,
            runtimes: vec![runtime, far],
        })
    }

    /// The address to give a client on this machine.
    pub fn url(&self) -> String {
        format!("http{}://{}", if self.is_secure { "s" } else { "" }, self.http)
    }

    /// An address that signs one browser in to the dashboard, once.
    pub fn sign_in_link(&self) -> String {
        format!("{}/admin#{}", self.url(), self.sessions.invite(clock()))
    }

    /// The address that the UDP socket is bound to.
    pub fn udp_address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The bearer token of the admin API.
    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    /// What a game's rooms have counted so far, by name.
    pub fn counts(&self, game: &str) -> BTreeMap<&'static str, u64> {
        self.host.counts(game)
    }

    /// Takes no more joins, gives notice, and lets matches go on for up to `time` from the first call. It
    /// returns at once, with whether the drain is over.
    pub fn drain(&self, time: Duration) -> bool {
        self.host.drain(time)
    }

    /// Saves every room, and tells the clients to come back. Counters can still be read.
    pub fn stop(&mut self) -> Result<(), StopError> {
        let Some([udp, store]) = self.threads.take() else { return Ok(()) };
        let unsaved = self.host.stop(self.stop_within);
        self.listener.stop(clock() + LINKS_STOP_WITHIN);
        // Its panic has been printed already.
        udp.join().ok();
        // The store lets the folder go when it has closed, but one that hangs must not hold up the exit.
        let deadline = clock() + STORE_CLOSES_WITHIN;
        while unsaved.is_empty() && !store.is_finished() && clock() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        if unsaved.is_empty() {
            Ok(())
        } else {
            Err(StopError(unsaved.iter().map(ToString::to_string).collect()))
        }
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::error!("{error}");
        }
        // A call that hangs must not hold up the exit.
        self.runtimes.drain(..).for_each(Runtime::shutdown_background);
    }
}

fn listen(address: SocketAddr) -> io::Result<tokio::net::TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // So that a restart need not wait for old connections. On Windows it would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4_096)
}

fn check(games: &[Game], config: &Config) -> Result<(), String> {
    config.check().map_err(|fault| fault.to_string())?;
    let mut names = HashSet::new();
    if let Some(twice) = games.iter().find(|game| !names.insert(&game.name)) {
        return Err(format!("two games are called `{}`; rename one", twice.name));
    }
    let mut boards = BTreeMap::new();
    if let Some((name, _)) = games
        .iter()
        .flat_map(|game| &game.settings.boards)
        .find(|(name, board)| *boards.entry(*name).or_insert(*board) != *board)
    {
        return Err(format!(
            "two games declare the leaderboard `{name}` in different ways; make them agree, or rename one"
        ));
    }
    if games.is_empty() {
        return Err("this server has no game; add one with `Server::game`".into());
    }
    if config.admin_token.as_ref().is_some_and(|token| token.trim().is_empty()) {
        return Err("the admin token is empty; set a secret one, or none to have one made".into());
    }
    if !config.http.ip().to_canonical().is_loopback()
        && !config.behind_proxy
        && config.tls.is_none()
    {
        return Err(format!(
            "{} is not a loopback address, and tickets carry keys: pass --tls-cert and --tls-key, or put a TLS proxy in front of it and pass --behind-proxy",
            config.http
        ));
    }
    let is_dialable = |address: &SocketAddr| !address.ip().is_unspecified();
    if !config.public_udp.iter().all(|address| is_dialable(address) && address.port() != 0)
        || (config.public_udp.is_empty() && !is_dialable(&config.udp))
    {
        return Err("clients need an address to dial for UDP: pass --public-udp with this machine's public host and port".into());
    }
    Ok(())
}
