//! A client's WebSocket, and the roots that its TLS trusts.

use std::{
    collections::VecDeque,
    error::Error,
    net::{TcpStream, ToSocketAddrs},
    sync::{Arc, LazyLock},
    time::Duration,
};

use bytes::Bytes;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};

use super::{
    Carrier, Conditioner, LinkConditions,
    link::{CLIENT_PACE, Side},
    web::{self, Pipe, Tcp, WebLink},
};
use crate::protocol::{Refusal, bucket::Bucket, limits, message::Item};

const HANDSHAKE: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Those in the file that `SSL_CERT_FILE` names. With none, Mozilla's are used.
pub(crate) static OWN_ROOTS: LazyLock<Option<Vec<CertificateDer<'static>>>> = LazyLock::new(|| {
    let file = std::env::var_os("SSL_CERT_FILE")?;
    Some(CertificateDer::pem_file_iter(file).into_iter().flatten().flatten().collect())
});

static TLS: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    match &*OWN_ROOTS {
        Some(own) => _ = roots.add_parsable_certificates(own.iter().cloned()),
        None => roots.roots = webpki_roots::TLS_SERVER_ROOTS.into(),
    }
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    builder
        .with_safe_default_protocol_versions()
        .expect("the provider has them")
        .with_root_certificates(roots)
        .with_no_client_auth()
        .into()
});

/// It blocks until the handshake is over. `url` begins with `http`.
pub(crate) fn connect(url: &str) -> Result<WebLink, Box<dyn Error>> {
    let uri: tungstenite::http::Uri = url.replacen("http", "ws", 1).parse()?;
    let (host, is_secure) =
        (uri.host().unwrap_or_default().trim_matches(['[', ']']), uri.scheme_str() == Some("wss"));
    let mut addresses =
        (host, uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 })).to_socket_addrs()?;
    let stream = addresses
        .find_map(|address| TcpStream::connect_timeout(&address, HANDSHAKE).ok())
        .ok_or("no address answers")?;
    stream.set_read_timeout(Some(HANDSHAKE))?;
    let pipe: Box<dyn Pipe> = match is_secure {
        true => Box::new(StreamOwned::new(
            ClientConnection::new(TLS.clone(), ServerName::try_from(host)?.to_owned())?,
            Tcp::new(stream),
        )),
        false => Box::new(Tcp::new(stream)),
    };
    let (socket, _) =
        tungstenite::client::client_with_config(uri, pipe, Some(web::config(Side::Client)))
            .map_err(|error| error.to_string())?;
    Ok(WebLink::new(socket)?)
}

pub(crate) struct WebDialer {
    link: WebLink,
    /// What has not been let out yet, since the server limits how fast a client sends.
    waiting: VecDeque<Bytes>,
    waiting_bytes: usize,
    paced: Bucket,
    spoke: Duration,
    up: Conditioner,
    down: Conditioner,
    /// The handshake may have read more than its own answer.
    is_new: bool,
    /// It is told once all that came before it has been.
    end: Option<Refusal>,
}

impl WebDialer {
    pub fn new(link: WebLink, now: Duration, conditions: LinkConditions, seed: u64) -> Self {
        let (up, down) =
            (Conditioner::stream(conditions, seed), Conditioner::stream(conditions, !seed));
        Self {
            link,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            paced: Bucket::default(),
            spoke: now,
            up,
            down,
            is_new: true,
            end: None,
        }
    }
}

impl Carrier for WebDialer {
    fn receive(
        &mut self,
        now: Duration,
        read_socket: bool,
        deliver: &mut dyn FnMut(Item),
    ) -> Result<bool, Refusal> {
        let mut heard = false;
        let mut open = |message| {
            heard = true;
            web::decode(message, Side::Client).map(|item| item.into_iter().for_each(&mut *deliver))
        };
        if self.end.is_none() && (std::mem::take(&mut self.is_new) || read_socket) {
            self.link.begin_turn(true);
            while let Some(message) =
                self.link.read().map_err(|why| self.end = Some(why)).ok().flatten()
            {
                if self.down.is_perfect() { open(message)? } else { self.down.push(now, &message) }
            }
        }
        while let Some(message) = self.down.pop(now) {
            open(message.into())?;
        }
        self.end.clone().filter(|_| self.down.next_arrival().is_none()).map_or(Ok(heard), Err)
    }

    fn send(&mut self, item: Item) -> Result<(), Refusal> {
        self.waiting_bytes += self.waiting.push_back_mut(web::encode(item)).len();
        if self.waiting_bytes > limits::BACKLOG_BYTES { Err(Refusal::TooSlow) } else { Ok(()) }
    }

    fn flush(&mut self, now: Duration) -> Result<(), Refusal> {
        if self.waiting.is_empty() && now >= self.spoke + HEARTBEAT {
            self.waiting.push_back(Bytes::new());
        }
        // Each message counts as some bytes at least, which keeps their number under the limit too.
        let cost = |message: &Bytes| (message.len() as f64).clamp(160.0, CLIENT_PACE.burst);
        let mut has_written = false;
        while let Some(message) = self
            .waiting
            .pop_front_if(|message| self.paced.take(CLIENT_PACE, now.as_secs_f64(), cost(message)))
        {
            (self.spoke, self.waiting_bytes, has_written) =
                (now, self.waiting_bytes - message.len(), true);
            if self.up.is_perfect() {
                self.link.write(message)?
            } else {
                self.up.push(now, &message)
            }
        }
        while let Some(message) = self.up.pop(now) {
            has_written = true;
            self.link.write(message.into())?;
        }
        if self.end.is_none() && (has_written || self.link.is_congested) {
            self.link.flush()
        } else {
            Ok(())
        }
    }

    fn hang_up(&mut self, _: Duration) {
        let delayed = std::iter::from_fn(|| self.up.pop(Duration::MAX).map(Bytes::from));
        delayed
            .chain(self.waiting.drain(..))
            .try_for_each(|message| self.link.write(message))
            .and_then(|()| self.link.flush())
            .ok();
    }

    fn take_received_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.link.tcp().received_bytes)
    }

    #[cfg(feature = "server")]
    fn socket(&mut self) -> &mut dyn mio::event::Source {
        &mut self.link.tcp().stream
    }

    #[cfg(feature = "server")]
    fn next_arrival(&self) -> Option<Duration> {
        self.up.next_arrival().into_iter().chain(self.down.next_arrival()).min()
    }
}
