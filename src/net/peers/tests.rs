//! The handshake and its guards, with real netcode on both ends and no sockets.

use base64::prelude::*;
use parking_lot::Mutex;
use renetcode2::{ClientAuthentication, ConnectToken, NetcodeClient};

use super::*;

const START: Duration = Duration::from_secs(1_800_000_000);

#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Gate for Recorder {
    fn open(&self, link: LinkId) -> Result<Port, Refusal> {
        self.0.lock().push(format!("open {}", link.0));
        Ok(Box::new(|_| {}))
    }

    fn closed(&self, _: SocketAddr, why: &Refusal) {
        self.0.lock().push(why.name().into());
    }

    fn ignored_datagram(&self, why: &'static str) {
        self.0.lock().push(format!("ignored {why}"));
    }

    fn now(&self) -> Duration {
        START
    }
}

struct Rig {
    peers: Peers,
    gate: Arc<Recorder>,
    now: Duration,
}

struct Caller {
    netcode: NetcodeClient,
    address: SocketAddr,
}

impl Rig {
    fn new() -> Self {
        let (gate, tickets) =
            (Arc::new(Recorder::default()), Tickets::new(vec![([127, 0, 0, 1], 7700).into()]));
        Self { peers: Peers::new(tickets.into(), gate.clone()), gate, now: START }
    }

    fn ticket(&self, link: u64) -> String {
        self.peers.tickets.issue(LinkId(link), false, self.now)
    }

    fn caller(&self, ticket: &str, port: u16) -> Caller {
        let connect_token =
            ConnectToken::read(&mut &BASE64_STANDARD.decode(ticket).unwrap()[..]).unwrap();
        let netcode =
            NetcodeClient::new(self.now, ClientAuthentication::Secure { connect_token }).unwrap();
        Caller { netcode, address: ([127, 0, 0, 1], port).into() }
    }

    /// The caller says whatever it has to, and gets the answers unless they are lost.
    fn exchange(&mut self, caller: &mut Caller, is_answer_lost: bool) {
        if caller.netcode.is_connected() {
            self.payload(caller, &[]);
        } else if let Some((datagram, _)) = caller.netcode.generate_ping() {
            self.peers.receive(self.now, caller.address, datagram);
        }
        let Outgoing { mut bytes, datagrams } = std::mem::take(&mut self.peers.outgoing);
        for (_, range) in
            datagrams.into_iter().filter(|(to, _)| *to == caller.address && !is_answer_lost)
        {
            caller.netcode.process_packet(&mut bytes[range]);
        }
    }

    fn connect(&mut self, ticket: &str, port: u16) -> Caller {
        let mut caller = self.caller(ticket, port);
        (0..3).for_each(|_| self.exchange(&mut caller, false));
        caller
    }

    fn payload(&mut self, caller: &mut Caller, payload: &[u8]) {
        self.peers.receive(
            self.now,
            caller.address,
            caller.netcode.generate_payload_packet(payload).unwrap().1,
        );
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.peers.maintain(self.now);
    }

    fn log(&self) -> Vec<String> {
        std::mem::take(&mut self.gate.0.lock())
    }
}

#[test]
fn a_ticket_works_once() {
    let mut rig = Rig::new();
    let ticket = rig.ticket(1);
    rig.connect(&ticket, 1);
    assert!(!rig.connect(&ticket, 2).netcode.is_connected());
    rig.wait(limits::LINK_TIMEOUT);
    assert!(!rig.connect(&ticket, 1).netcode.is_connected());
    assert_eq!(rig.log(), ["open 1", "ignored no_ticket", "link_dropped", "ignored no_ticket"]);
}

#[test]
fn an_expired_ticket_and_another_servers_are_ignored() {
    let mut rig = Rig::new();
    let (old, foreign) = (rig.ticket(1), Rig::new().ticket(1));
    rig.wait(limits::TICKET_LIFE * 2);
    assert!([old, foreign].iter().all(|ticket| !rig.connect(ticket, 1).netcode.is_connected()));
    assert!(rig.peers.is_empty());
}

#[test]
fn more_clients_than_netcode_holds_connect_on_shards_made_after_their_tickets() {
    let mut rig = Rig::new();
    let tickets: Vec<_> = (1..=1_100).map(|link| rig.ticket(link)).collect();
    rig.wait(Duration::from_secs(3));
    assert!(
        (1..).zip(&tickets).all(|(port, ticket)| rig.connect(ticket, port).netcode.is_connected())
    );
    assert_eq!(rig.log().iter().filter(|line| line.starts_with("open")).count(), 1_100);
}

#[test]
fn a_lost_accept_does_not_hang_the_join() {
    let mut rig = Rig::new();
    let mut caller = rig.caller(&rig.ticket(1), 1);
    rig.exchange(&mut caller, false);
    rig.exchange(&mut caller, true);
    rig.wait(Duration::from_millis(300));
    (0..2).for_each(|_| rig.exchange(&mut caller, false));
    assert_eq!(rig.log(), ["open 1"]);
}

#[test]
fn forged_datagrams_from_a_clients_address_do_not_touch_its_link() {
    let mut rig = Rig::new();
    let mut caller = rig.connect(&rig.ticket(1), 1);
    for (prefix, len) in (0..=255).flat_map(|prefix| (0..30).map(move |len| (prefix, len))) {
        rig.peers.receive(rig.now, caller.address, &mut vec![prefix; len]);
    }
    assert!(rig.log()[1..].iter().all(|line| line.starts_with("ignored")));
    rig.payload(&mut caller, &[]);
    assert!(rig.log().is_empty() && matches!(rig.peers.by_link[&LinkId(1)].state, State::Open(_)));
}

#[test]
fn a_flood_or_a_malformed_payload_closes_that_link_once_by_name() {
    let mut rig = Rig::new();
    let [mut flooder, mut garbler] = [1, 2].map(|link| rig.connect(&rig.ticket(link), link as u16));
    rig.log();
    (0..6_000).for_each(|_| rig.payload(&mut flooder, &[]));
    (0..10).for_each(|_| rig.payload(&mut garbler, &[9, 9, 9]));
    rig.wait(LINGER);
    assert_eq!(
        (rig.log(), rig.peers.is_empty()),
        (vec!["flooding".into(), "malformed".into()], true)
    );
}
