//! The server's UDP socket. On Linux one system call moves a batch of datagrams.

use std::{io, net::SocketAddr, ops::Range};

use mio::net::UdpSocket;
use renetcode2::NETCODE_MAX_PACKET_BYTES;
use socket2::{Domain, Type};

pub(super) const BATCH: usize = 64;
const WANTED_BUFFER_BYTES: usize = 16 << 20;

/// Datagrams that wait to be sent, end to end.
#[derive(Default)]
pub(super) struct Outgoing {
    pub bytes: Vec<u8>,
    pub datagrams: Vec<(SocketAddr, Range<usize>)>,
}

impl Outgoing {
    pub fn push(&mut self, to: SocketAddr, datagram: &[u8]) {
        self.datagrams.push((to, self.bytes.len()..self.bytes.len() + datagram.len()));
        self.bytes.extend_from_slice(datagram);
    }
}

type Buffers = [[u8; NETCODE_MAX_PACKET_BYTES]];

pub(super) struct Socket {
    pub inner: UdpSocket,
    pub receive_buffer_bytes: usize,
    buffers: Box<Buffers>,
    /// The sender and length of what each buffer holds.
    received: Vec<(Option<SocketAddr>, usize)>,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        // The system grants what it will, and the loop reads often enough for a small buffer.
        socket.set_recv_buffer_size(WANTED_BUFFER_BYTES).ok();
        socket.set_send_buffer_size(WANTED_BUFFER_BYTES).ok();
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        Ok(Self {
            receive_buffer_bytes: socket.recv_buffer_size()?,
            inner: UdpSocket::from_std(socket.into()),
            buffers: vec![[0; _]; BATCH].into(),
            received: Vec::new(),
        })
    }

    /// Hands over one batch of what has arrived, and returns how many that was.
    pub fn receive(&mut self, mut handle: impl FnMut(SocketAddr, &mut [u8])) -> usize {
        self.received.clear();
        calls::receive(&self.inner, &mut self.buffers, &mut self.received);
        for ((from, len), buffer) in self.received.iter().zip(&mut self.buffers) {
            if let Some(from) = from {
                handle(*from, &mut buffer[..*len]);
            }
        }
        self.received.len()
    }

    /// Empties `outgoing`. A datagram that the system refuses is a lost one.
    pub fn send(&self, outgoing: &mut Outgoing) {
        let mut rest = &outgoing.datagrams[..];
        while !rest.is_empty() {
            let sent = calls::send(&self.inner, &outgoing.bytes, &rest[..rest.len().min(BATCH)]);
            rest = &rest[sent.max(1)..];
        }
        outgoing.bytes.clear();
        outgoing.datagrams.clear();
    }
}

#[cfg(target_os = "linux")]
mod calls {
    use std::{
        cell::RefCell,
        io::{IoSlice, IoSliceMut},
        os::fd::AsRawFd,
    };

    use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};

    use super::{BATCH, Buffers, Range, SocketAddr, UdpSocket};

    thread_local! {
        // One for each direction. They hold raw pointers, so they cannot move between threads.
        static HEADERS: RefCell<[MultiHeaders<SockaddrStorage>; 2]> =
            RefCell::new([(); 2].map(|()| MultiHeaders::preallocate(BATCH, None)));
    }

    pub fn receive(
        socket: &UdpSocket,
        buffers: &mut Buffers,
        received: &mut Vec<(Option<SocketAddr>, usize)>,
    ) {
        let std_address = |address: SockaddrStorage| {
            address
                .as_sockaddr_in()
                .map(|v4| (*v4).into())
                .or_else(|| address.as_sockaddr_in6().map(|v6| (*v6).into()))
        };
        HEADERS.with_borrow_mut(|[headers, _]| {
            let mut slices: Vec<_> =
                buffers.iter_mut().map(|buffer| [IoSliceMut::new(buffer)]).collect();
            let messages =
                recvmmsg(socket.as_raw_fd(), headers, &mut slices, MsgFlags::MSG_DONTWAIT, None);
            received.extend(
                messages
                    .into_iter()
                    .flatten()
                    .map(|message| (message.address.and_then(std_address), message.bytes)),
            );
        });
    }

    pub fn send(
        socket: &UdpSocket,
        bytes: &[u8],
        datagrams: &[(SocketAddr, Range<usize>)],
    ) -> usize {
        let slices: Vec<_> =
            datagrams.iter().map(|(_, range)| [IoSlice::new(&bytes[range.clone()])]).collect();
        let addresses: Vec<_> =
            datagrams.iter().map(|(to, _)| Some(SockaddrStorage::from(*to))).collect();
        HEADERS.with_borrow_mut(|[_, headers]| {
            sendmmsg(socket.as_raw_fd(), headers, &slices, &addresses, [], MsgFlags::MSG_DONTWAIT)
                .map_or(0, Iterator::count)
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod calls {
    use super::{Buffers, Range, SocketAddr, UdpSocket, io::ErrorKind};

    pub fn receive(
        socket: &UdpSocket,
        buffers: &mut Buffers,
        received: &mut Vec<(Option<SocketAddr>, usize)>,
    ) {
        received.extend(buffers.iter_mut().map_while(|buffer| match socket.recv_from(buffer) {
            Ok((len, from)) => Some((Some(from), len)),
            Err(error) => (error.kind() != ErrorKind::WouldBlock).then_some((None, 0)),
        }));
    }

    pub fn send(
        socket: &UdpSocket,
        bytes: &[u8],
        datagrams: &[(SocketAddr, Range<usize>)],
    ) -> usize {
        datagrams
            .iter()
            .take_while(|(to, range)| socket.send_to(&bytes[range.clone()], *to).is_ok())
            .count()
    }
}
