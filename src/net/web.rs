//! One end of a WebSocket, on a socket that never blocks. Each binary message is one item after a byte that says which
//! kind, and an empty one is a heartbeat.

use std::{
    io::{self, ErrorKind, Read, Write},
    ops::{Deref, DerefMut},
};

use bytes::{Buf, Bytes};
use rustls::{ConnectionCommon, SideData, StreamOwned};
use socket2::SockRef;
use tungstenite::{Error, Message, WebSocket, protocol::WebSocketConfig};

use super::link::Side;
use crate::protocol::{Refusal, join::ErrorResponse, limits, message::Item};

const UNRELIABLE: u8 = 0;
const RELIABLE: u8 = 1;
const CLOSE: u8 = 2;
/// One turn reads no more, so that no sender holds the thread.
const TURN_BYTES: usize = 256 << 10;
/// A socket with this much unsent counts as congested.
#[cfg(any(target_os = "linux", target_os = "android"))]
const UNSENT_BYTES: u32 = 16 << 10;

pub(crate) struct Tcp {
    pub stream: mio::net::TcpStream,
    /// What may still be read in this turn. None while the socket blocks, for the handshake.
    budget: Option<usize>,
    /// A short read has emptied the socket, so another would only say so.
    is_dry: bool,
    is_ending: bool,
    pub received_bytes: u64,
}

impl Tcp {
    pub fn new(stream: std::net::TcpStream) -> Self {
        Self {
            stream: mio::net::TcpStream::from_std(stream),
            budget: None,
            is_dry: false,
            is_ending: false,
            received_bytes: 0,
        }
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.budget.is_some_and(|left| left == 0 || self.is_dry) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let len = self.stream.read(buffer)?;
        (self.budget, self.is_dry) = (
            self.budget.map(|left| left.saturating_sub(len)),
            len < buffer.len() && !self.is_ending,
        );
        self.received_bytes += len as u64;
        Ok(len)
    }
}

impl Write for Tcp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice]) -> io::Result<usize> {
        self.stream.write_vectored(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A socket, with or without TLS.
pub(crate) trait Pipe: Read + Write + Send + Sync {
    fn tcp(&mut self) -> &mut Tcp;
}

impl Pipe for Tcp {
    fn tcp(&mut self) -> &mut Tcp {
        self
    }
}

impl<C: DerefMut + Deref<Target = ConnectionCommon<S>> + Send + Sync, S: SideData> Pipe
    for StreamOwned<C, Tcp>
{
    fn tcp(&mut self) -> &mut Tcp {
        &mut self.sock
    }
}

pub(crate) fn config(side: Side) -> WebSocketConfig {
    let most = Some(1 + side.receive_limits().0);
    WebSocketConfig::default()
        .read_buffer_size(if side == Side::Server { 512 } else { 8 << 10 })
        .write_buffer_size(64 << 10)
        .max_write_buffer_size(limits::BACKLOG_BYTES)
        .max_message_size(most)
        .max_frame_size(most)
}

pub(super) fn encode(item: Item) -> Bytes {
    let (kind, bytes) = match item {
        Item::Unreliable(bytes) => (UNRELIABLE, bytes),
        Item::Reliable(bytes) => (RELIABLE, bytes),
        Item::Close(why) => {
            (CLOSE, serde_json::to_vec(&ErrorResponse::from(why)).unwrap_or_default().into())
        }
    };
    [&[kind], &bytes[..]].concat().into()
}

/// None is a heartbeat.
pub(super) fn decode(mut message: Bytes, side: Side) -> Result<Option<Item>, Refusal> {
    let Ok(kind) = message.try_get_u8() else { return Ok(None) };
    Ok(Some(match (kind, side) {
        (UNRELIABLE, Side::Server) if message.len() > super::link::PAYLOAD_BYTES => {
            return Err(Refusal::TooLarge("an unreliable message".into()));
        }
        (UNRELIABLE, _) => Item::Unreliable(message),
        (RELIABLE, _) => Item::Reliable(message),
        // A client does not get to name its own fault.
        (CLOSE, Side::Server) => Item::Close(Refusal::Left),
        (CLOSE, Side::Client) => Item::Close(
            serde_json::from_slice(&message)
                .map_or(Refusal::LinkDropped, |error: ErrorResponse| error.refusal),
        ),
        _ => return Err(Refusal::malformed("a message is of no known kind")),
    }))
}

pub(crate) struct WebLink {
    socket: WebSocket<Box<dyn Pipe>>,
    /// The last flush left something behind.
    pub is_congested: bool,
}

/// None if the socket only has to wait.
fn sort<T>(result: Result<T, Error>) -> Result<Option<T>, Refusal> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(Error::WriteBufferFull(_)) => Err(Refusal::TooSlow),
        Err(Error::Capacity(_)) => Err(Refusal::TooLarge("a message".into())),
        Err(Error::Protocol(tungstenite::error::ProtocolError::ResetWithoutClosingHandshake)) => {
            Err(Refusal::LinkDropped)
        }
        Err(error @ (Error::Protocol(_) | Error::Utf8(_))) => {
            Err(Refusal::Malformed(error.to_string()))
        }
        Err(_) => Err(Refusal::LinkDropped),
    }
}

impl WebLink {
    /// The handshake must be over.
    pub fn new(mut socket: WebSocket<Box<dyn Pipe>>) -> io::Result<Self> {
        let tcp = socket.get_mut().tcp();
        let options = SockRef::from(&tcp.stream);
        options.set_nonblocking(true).and(options.set_tcp_nodelay(true))?;
        // Or the system would queue seconds of stale frames. Elsewhere only the room's own pacing holds them back.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        options.set_tcp_notsent_lowat(UNSENT_BYTES)?;
        tcp.budget = Some(0);
        Ok(Self { socket, is_congested: false })
    }

    pub fn tcp(&mut self) -> &mut Tcp {
        self.socket.get_mut().tcp()
    }

    /// The socket may have something. If the other end has closed it, that is read too.
    pub(super) fn begin_turn(&mut self, is_ending: bool) {
        let tcp = self.tcp();
        (tcp.budget, tcp.is_dry, tcp.is_ending) = (Some(TURN_BYTES), false, is_ending);
    }

    /// Whether the turn ended before the socket was empty.
    #[cfg(feature = "server")]
    pub(super) fn is_unfinished(&mut self) -> bool {
        self.tcp().budget == Some(0)
    }

    /// A ping or a pong counts as a heartbeat.
    pub(super) fn read(&mut self) -> Result<Option<Bytes>, Refusal> {
        match sort(self.socket.read())? {
            Some(Message::Binary(bytes)) => Ok(Some(bytes)),
            Some(Message::Text(_)) => Err(Refusal::malformed("a message is text")),
            Some(Message::Close(_)) => Err(Refusal::LinkDropped),
            other => Ok(other.map(|_| Bytes::new())),
        }
    }

    /// What may be lost is skipped while the socket is congested, so that nothing stale waits in it.
    pub(super) fn write(&mut self, message: Bytes) -> Result<(), Refusal> {
        if !(self.is_congested && matches!(message.first(), None | Some(&UNRELIABLE))) {
            self.is_congested |= sort(self.socket.write(Message::Binary(message)))?.is_none();
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), Refusal> {
        sort(self.socket.flush()).map(|done| self.is_congested = done.is_none())
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use tungstenite::protocol::Role;

    use super::*;

    #[test]
    fn a_congested_socket_skips_frames_and_keeps_messages() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut reader = WebSocket::from_raw_socket(
            TcpStream::connect(listener.local_addr().unwrap()).unwrap(),
            Role::Client,
            None,
        );
        let pipe: Box<dyn Pipe> = Box::new(Tcp::new(listener.accept().unwrap().0));
        let mut link = WebLink::new(WebSocket::from_raw_socket(
            pipe,
            Role::Server,
            Some(config(Side::Server)),
        ))
        .unwrap();
        for number in 0..20_000u32 {
            link.write(encode(Item::Unreliable(vec![0; 1_000].into()))).unwrap();
            if number % 1_000 == 0 {
                link.write(encode(Item::reliable(&number))).unwrap();
            }
            link.flush().unwrap();
        }
        assert!(link.is_congested);
        let (mut frames, mut messages) = (0, 0);
        while messages < 20 {
            link.flush().unwrap();
            *(if reader.read().unwrap().into_data()[0] == RELIABLE {
                &mut messages
            } else {
                &mut frames
            }) += 1;
        }
        assert!(frames < 5_000, "{frames} stale frames waited");
    }
}
