//! What a room does with a client that is not ours. These reach under the client's own checks.

use bytes::Bytes;

use super::{ClientId, Harness};
use crate::{
    prelude::*,
    protocol::{
        codec,
        message::{Act, EntityWrite, Item, Request, Sending, ToServer},
        packet::{Packet, StampedInput},
    },
};

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Dial(f32);

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Fixed(f32);

#[derive(Resource, Default)]
struct Distance(f32);

struct Rig {
    harness: Harness,
    cheat: ClientId,
    entity: Entity,
    id: NetId,
}

impl Rig {
    fn new() -> Self {
        let protocol = |protocol: &mut Protocol| {
            _ = protocol
                .writable::<Dial>()
                .component::<Fixed>()
                .input::<Dial>()
                .message_to_room::<Raw>()
        };
        let walk = |inputs: Query<&Input<Dial>>, mut distance: ResMut<Distance>| {
            distance.0 += inputs.iter().map(|input| input.0).sum::<f32>()
        };
        let game = Game::new("test", protocol, move |app| {
            _ = app.init_resource::<Distance>().add_systems(Tick, walk)
        });
        let mut harness = Harness::new(&game, 1).unwrap();
        let cheat = harness.connect(LinkConditions::default());
        let player = harness.player(cheat);
        let thing = harness.world(cheat).spawn((Replicated, Dial(0.0), Owner(player)));
        let (entity, id) = (thing.id(), *thing.get().unwrap());
        harness.run(Duration::from_secs(1));
        harness.client_mut(cheat).poll_event();
        Self { harness, cheat, entity, id }
    }

    fn send(&mut self, item: Item) {
        self.harness.peers[self.cheat.0].send_raw(item);
    }

    fn write<T: Serialize + 'static>(&mut self, value: &T, times: usize) {
        let kind = self.harness.join.registry.kind_of::<T>().unwrap();
        let write = EntityWrite {
            id: self.id,
            seen: u64::MAX,
            act: Act::Change,
            values: vec![(kind, codec::encode(value))],
        };
        self.send(Item::reliable(&ToServer::Write(vec![write; times])));
    }

    fn input(&mut self, ticks_ahead: u64, value: f32) {
        let tick = self.harness.world(self.cheat).resource::<RoomInfo>().tick() + ticks_ahead;
        let input =
            StampedInput { tick, lag_ticks: 0.0, bytes: codec::encode(&Dial(value))[..].into() };
        self.send(Item::Unreliable(
            Packet { number: 0, ack: None }.write([&input].into_iter(), (0, &[])).into(),
        ));
    }

    fn events_after(&mut self, ticks: u32) -> Vec<ClientEvent> {
        (0..ticks).for_each(|_| self.harness.tick());
        std::iter::from_fn(|| self.harness.client_mut(self.cheat).poll_event()).collect()
    }

    fn dial(&mut self) -> f32 {
        self.harness.world(self.cheat).get::<Dial>(self.entity).unwrap().0
    }
}

#[test]
fn bad_numbers_and_undeclared_writes_do_not_land() {
    let mut rig = Rig::new();
    [Dial(2.0), Dial(f32::NAN), Dial(1e30)].iter().for_each(|dial| rig.write(dial, 1));
    rig.write(&Fixed(1.0), 1);
    rig.events_after(2);
    assert_eq!((rig.dial(), rig.harness.count("refused_writes")), (2.0, 3));
    assert!(rig.harness.world(rig.cheat).get::<Fixed>(rig.entity).is_none());
}

#[test]
fn a_bad_input_is_refused_by_name_once() {
    let mut rig = Rig::new();
    (1..).zip([f32::NAN, 1e30, f32::INFINITY]).for_each(|(ahead, bad)| rig.input(ahead, bad));
    assert_eq!(rig.events_after(5), [ClientEvent::Notice(Refusal::BadNumber("Dial".into()))]);
    assert_eq!(
        (
            rig.harness.world(rig.cheat).resource::<Distance>().0,
            rig.harness.count("refused_inputs")
        ),
        (0.0, 3)
    );
}

#[test]
fn sending_faster_moves_no_further() {
    let mut rig = Rig::new();
    for _ in 0..20 {
        (1..=10).for_each(|ahead| rig.input(ahead, 1.0));
        rig.events_after(1);
    }
    assert_eq!(rig.harness.world(rig.cheat).resource::<Distance>().0, 20.0);
}

#[test]
fn the_write_cap_holds_and_is_told_once_an_episode() {
    let mut rig = Rig::new();
    for episode in 1..=2 {
        let mut events = Vec::new();
        for _ in 0..10 {
            rig.write(&Dial(1.0), 200);
            events.extend(rig.events_after(1));
        }
        events.extend(rig.events_after(25));
        assert_eq!(events, [ClientEvent::Notice(Refusal::WriteRate)]);
        assert_eq!(rig.harness.count("writes"), episode * (160 + 9 * 8));
    }
}

#[test]
fn malformed_traffic_ends_that_link_with_a_reason_and_keeps_the_seat() {
    let junk = Bytes::from_static(&[0xff; 40]);
    for item in [
        Item::Unreliable(junk.clone()),
        Item::Reliable(junk),
        Item::Reliable(vec![0; 70_000].into()),
    ] {
        let mut rig = Rig::new();
        let witness = rig.harness.connect(LinkConditions::default());
        rig.send(item);
        let events = rig.events_after(5);
        assert!(
            matches!(
                events[..],
                [ClientEvent::Ended(Refusal::Malformed(_) | Refusal::TooLarge(_))]
            ),
            "{events:?}"
        );
        assert_eq!(
            rig.harness
                .client(witness)
                .roster()
                .iter()
                .map(Player::is_connected)
                .collect::<Vec<_>>(),
            [false, true]
        );
    }
}

#[test]
fn messages_past_their_size_direction_or_rate_are_refused_and_a_repeated_number_is_passed_over() {
    let mut rig = Rig::new();
    let topic = rig.harness.join.registry.topic_of::<Raw>().unwrap().0;
    let mut send = |numbers: std::ops::Range<u64>, to, size| {
        for number in numbers {
            let sending = Sending { topic, to, bytes: codec::encode(&Raw(vec![0; size])) };
            rig.send(Item::reliable(&ToServer::Request(number, Request::Send(sending))));
        }
        rig.events_after(1);
        rig.harness.count("refused_requests")
    };
    assert_eq!(
        [
            send(1..2, Address::Server, 2_000),
            send(2..3, Address::All, 1),
            send(1..3, Address::All, 1)
        ],
        [1, 2, 2]
    );
    // Ten and a half seconds' worth pass.
    assert_eq!(send(3..303, Address::Server, 1), 2 + 90);
}
