//! A server's configuration, and the file that it can come from.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZero,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Deserializer};

use crate::{
    Game, Issuer,
    host::Limits,
    kit::relay::Relay,
    protocol::{
        FileError,
        text::is_plain_name,
        toml_file::{KeyFault, TomlFile, in_range},
    },
    room::Settings,
};

pub(super) const DEFAULT_DATA: &str = "heronry-data";

/// How a server process runs. The config file has the same keys, but for the secrets.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where to take joins. Port 0 picks a free one.
    #[serde(deserialize_with = "address")]
    pub http: SocketAddr,
    /// Where to carry play. `[::]` takes both IP versions.
    #[serde(deserialize_with = "address")]
    pub udp: SocketAddr,
    /// What clients dial, if that is not `udp`: at most one address for each IP version.
    #[serde(deserialize_with = "addresses")]
    pub public_udp: Vec<SocketAddr>,
    /// A proxy in front of `http` does TLS, and its `X-Forwarded-For` is believed.
    pub behind_proxy: bool,
    /// With this, `http` takes only HTTPS.
    pub tls: Option<Tls>,
    /// The sites whose pages may use the server, besides its own: each a scheme and a host, or `*` for all.
    pub origins: Vec<String>,
    /// The folder for the store and the admin token.
    pub data: PathBuf,
    /// Threads that tick rooms. One for each core by default, and at least two.
    pub workers: usize,
    /// A tick that runs this long counts as stuck.
    #[serde(with = "humantime_serde")]
    pub stuck_after: Duration,
    /// At SIGTERM or Ctrl-C, how long matches may go on before the rooms are saved.
    #[serde(with = "humantime_serde")]
    pub drain: Duration,
    /// How long the rooms then have to be saved.
    #[serde(with = "humantime_serde")]
    pub stop_within: Duration,
    /// What clients may take.
    pub limits: Limits,
    /// With none, one is made and kept in the data folder.
    #[serde(skip)]
    pub admin_token: Option<String>,
    /// Whose tokens are taken as accounts.
    pub accounts: Vec<Issuer>,
    /// Where each round's results are posted.
    pub webhook: Option<String>,
    /// What they are signed with: `whsec_` and then Base64.
    #[serde(skip)]
    pub webhook_secret: Option<String>,
    /// Each game's table of settings, as the file has it. [`Server::start`](super::Server::start)
    /// does not read this: use [`Game::settings`].
    #[doc(hidden)]
    pub games: BTreeMap<String, toml::Table>,
    /// The same for each relay.
    #[doc(hidden)]
    pub relays: BTreeMap<String, Relay>,
}

/// The PEM files for HTTPS. They are read at the start.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The server's certificate, and then any that vouch for it.
    pub cert: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        let local = (Ipv4Addr::LOCALHOST, 7700).into();
        Self {
            http: local,
            udp: local,
            public_udp: Vec::new(),
            behind_proxy: false,
            tls: None,
            origins: Vec::new(),
            data: DEFAULT_DATA.into(),
            workers: std::thread::available_parallelism().map_or(1, NonZero::get).max(2),
            stuck_after: Duration::from_secs(5),
            drain: Duration::ZERO,
            stop_within: Duration::from_secs(20),
            limits: Limits::default(),
            admin_token: None,
            accounts: Vec::new(),
            webhook: None,
            webhook_secret: None,
            games: BTreeMap::new(),
            relays: BTreeMap::new(),
        }
    }
}

pub(super) fn resolve(text: &str) -> Result<SocketAddr, String> {
    let first = text
        .to_socket_addrs()
        .map_err(|error| error.to_string())
        .and_then(|mut all| all.next().ok_or("no address".into()));
    first.map_err(|cause| {
        format!("{cause}; write a host and a port, such as 127.0.0.1:7700 or [::1]:7700")
    })
}

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    resolve(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn addresses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<SocketAddr>, D::Error> {
    Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(|text| resolve(text).map_err(serde::de::Error::custom))
        .collect()
}

impl Config {
    /// Reads a config file, adds its relays to `games` and lays its `[games.NAME]` tables over them.
    /// Paths in it count from
    /// its own folder.
    pub(super) fn load(path: Option<&Path>, games: &mut Vec<Game>) -> Result<Self, FileError> {
        let Some(path) = path else { return Ok(Self::default()) };
        let (file, folder) = (TomlFile::read(path)?, path.parent().unwrap_or(path));
        let mut config: Self = file.parse()?;
        if config.data != Path::new(DEFAULT_DATA) {
            config.data = folder.join(config.data);
        }
        config
            .accounts
            .iter_mut()
            .flat_map(|issuer| &mut issuer.public_key)
            .chain(config.tls.iter_mut().flat_map(|tls| [&mut tls.cert, &mut tls.key]))
            .for_each(|path| *path = folder.join(&path));
        config.check().map_err(|fault| file.locate(fault))?;
        for (name, relay) in std::mem::take(&mut config.relays) {
            if games.iter().any(|game| game.name == name) || !is_plain_name(&name) {
                return Err(file.locate(
                    KeyFault::new(
                        name,
                        "must be a name of letters, digits, `-` and `_` that no other game has",
                    )
                    .within("relays"),
                ));
            }
            let is_hosted =
                config.games.get(&name).and_then(|table| table.get("player_host")?.as_bool());
            games.push(
                relay
                    .game(&name, is_hosted == Some(true))
                    .map_err(|fault| file.locate(fault.within(&name).within("relays")))?,
            );
        }
        for (name, table) in std::mem::take(&mut config.games) {
            let known = games.iter().map(|game| &*game.name).collect::<Vec<_>>().join(", ");
            let game = games.iter_mut().find(|game| game.name == name);
            let game = game.ok_or_else(|| {
                file.locate(
                    KeyFault::new(
                        &name,
                        format!("is not a game of this program, which has: {known}"),
                    )
                    .within("games"),
                )
            })?;
            let maps = override_settings(&mut game.settings, table)
                .map_err(|fault| file.locate(fault.within(&name).within("games")))?;
            game.extra_maps.extend(maps.iter().map(|map| folder.join(map)));
        }
        Ok(config)
    }

    pub(super) fn check(&self) -> Result<(), KeyFault> {
        in_range("workers", self.workers, 1..=1_024)?;
        in_range(
            "stuck_after",
            self.stuck_after,
            Duration::from_millis(100)..=Duration::from_secs(3_600),
        )?;
        in_range("drain", self.drain, Duration::ZERO..=Duration::from_secs(86_400))?;
        in_range(
            "stop_within",
            self.stop_within,
            Duration::from_millis(100)..=Duration::from_secs(3_600),
        )?;
        let is_origin = |origin: &&String| {
            *origin == "*"
                || origin
                    .split_once("://")
                    .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*', ' ']))
        };
        if let Some(odd) = self.origins.iter().find(|origin| !is_origin(origin)) {
            return Err(KeyFault::new(
                "origins",
                format!(
                    "has {odd:?}; write a scheme and a host with no path, such as https://play.example.com, or *"
                ),
            ));
        }
        for (index, issuer) in self.accounts.iter().enumerate() {
            issuer
                .check(&self.accounts[..index])
                .map_err(|fault| fault.within(index).within("accounts"))?;
        }
        self.webhook
            .as_deref()
            .map_or(Ok(()), crate::services::check_url)
            .map_err(|problem| KeyFault::new("webhook", problem))?;
        self.limits.check().map_err(|fault| fault.within("limits"))
    }
}

/// Returns the table's `maps`, which is not a setting.
fn override_settings(
    settings: &mut Settings,
    mut table: toml::Table,
) -> Result<Vec<PathBuf>, KeyFault> {
    let invalid = |key: &str, error: toml::de::Error| {
        KeyFault::new(key, format!("is not valid: {}", error.message()))
    };
    let maps = table
        .remove("maps")
        .map_or(Ok(Vec::new()), |maps| maps.try_into().map_err(|error| invalid("maps", error)))?;
    let mut merged =
        toml::Table::try_from(&*settings).map_err(|error| KeyFault::new("settings", error))?;
    // One key at a time, so that a fault can be laid at its own line.
    for (tables, key, value) in leaves(table) {
        let within = |fault| tables.iter().rev().fold(fault, KeyFault::within);
        let inner = tables.iter().try_fold(&mut merged, |outer, name| {
            outer.entry(name).or_insert(toml::Table::new().into()).as_table_mut()
        });
        let inner =
            inner.ok_or_else(|| within(KeyFault::new(&key, "is in a table that is no setting")))?;
        // A table that is only named keeps what the game has put in it.
        if !(value.is_table() && inner.get(&key).is_some_and(toml::Value::is_table)) {
            inner.insert(key.clone(), value);
        }
        *settings = merged.clone().try_into().map_err(|error| within(invalid(&key, error)))?;
    }
    settings.check().map(|()| maps)
}

/// Each value, with the tables that it is in, so that a file can change one key of a queue or a board.
fn leaves(table: toml::Table) -> Vec<(Vec<String>, String, toml::Value)> {
    let mut found = Vec::new();
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) if !inner.is_empty() => {
                found.extend(leaves(inner).into_iter().map(|(tables, leaf, value)| {
                    ([vec![key.clone()], tables].concat(), leaf, value)
                }))
            }
            value => found.push((Vec::new(), key, value)),
        }
    }
    found
}
