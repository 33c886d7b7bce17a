//! Holds `tests/wire.json` to what this crate writes and reads. The web client's tests read the same file, and
//! `HERONRY_NEW_WIRE=1` writes it anew.

use std::{collections::BTreeMap, env, fs};

use bevy_math::{Quat, Vec3};
use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Address, NetId, Ownership, Pose, Refusal, SeatId, Space,
    bits::{BitReader, Bits},
    codec,
    frame::{Echo, Header, ID_ORDER, Op, Stated, Widths},
    message::{Act, EntityWrite, Handover, Request, Sending, ToServer},
    packet::{Ack, Packet, StampedInput},
    post::Topic,
    registry::Kind,
    schema::{TypeSchema, Usage},
    track::{Form, MotionFormat, Track, TrackCodec},
    view::View,
};

#[derive(Serialize, Deserialize)]
enum Sample {
    Nothing,
    Small(u8, i8, bool),
    Whole { short: i16, long: u32, signed: i64, huge: u64 },
    Real(f32, f64),
    Text(String, char),
    Nested(Vec<Option<Sample>>),
    Keyed(BTreeMap<String, [u16; 2]>),
    Refused(Refusal),
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn values<T: Serialize + DeserializeOwned>(samples: &[T]) -> Value {
    let sample = |value| json!({ "hex": hex(&codec::encode(value)), "value": value });
    json!({ "schema": TypeSchema::trace::<T>(Usage::Component).unwrap(), "samples": Value::from_iter(samples.iter().map(sample)) })
}

fn packets() -> Value {
    let stamped =
        |tick, lag_ticks, bytes: &[u8]| StampedInput { tick, lag_ticks, bytes: bytes.into() };
    let (inputs, pulses) = (
        [stamped(70_000, 2.5, &[1, 255]), stamped(70_002, 40.25, &[])],
        [stamped(70_001, 0.0, &[9; 11])],
    );
    let plain =
        |all: &[StampedInput]| {
            Value::from_iter(all.iter().map(
                |one| json!({ "tick": one.tick, "lag": one.lag_ticks, "bytes": one.bytes[..] }),
            ))
        };
    let received = [vec![], vec![65_533, 65_535, 0, 40], (0..70).collect::<Vec<u16>>()];
    Value::from_iter(received.iter().enumerate().map(|(count, frames)| {
        let mut ack = None;
        frames.iter().for_each(|frame| ack.get_or_insert(Ack::new(*frame)).add(*frame));
        let (inputs, pulses) = (&inputs[..count], &pulses[..count / 2]);
        let bytes = Packet { number: 200, ack }.write(inputs.iter(), (300, pulses));
        json!({ "number": 200, "frames": frames, "inputs": plain(inputs), "used": 300, "pulses": plain(pulses), "hex": hex(&bytes) })
    }))
}

/// Four entities enter, one in each form. Then one turns, one moves, one loses a value and one leaves.
fn frames(space: Space) -> Value {
    let motion = MotionFormat {
        space,
        tick_rate: 20,
        precision: 0.01,
        far_precision: 0.1,
        angle_bits: 8,
        view_radius: Some(12.0),
    };
    let (codec, widths, viewpoint) =
        (TrackCodec::new(motion), Widths::new(200, 1), Vec3::new(-300.0, 41.0, 7.0));
    let rotations = match space {
        Space::TwoD => [Quat::from_rotation_z(0.5f32.atan()), Quat::from_rotation_z(-2.0)],
        Space::ThreeD => {
            [Quat::from_rotation_y(1.0), Quat::from_scaled_axis(Vec3::new(0.4, -2.0, 1.1))]
        }
    };
    let track = |number: usize| Track {
        pose: codec
            .admit(Pose {
                position: viewpoint + Vec3::new(2.5, -1.25, 0.5) * number as f32,
                rotation: rotations[number % 2],
            })
            .unwrap(),
        velocity: Vec3::new(0.2, 0.1, if space == Space::TwoD { 0.0 } else { -0.3 }),
        spin: Vec3::Z * 0.05 * (number % 2) as f32,
        ..Track::default()
    };
    let moving = |form, age, number, bits: &mut Bits| {
        TrackCodec::write_age(age, bits);
        match form {
            Form::Exact => codec.write_exact(track(number).pose, bits),
            _ => codec.write(form, &codec.quantise(form, &track(number)), bits),
        }
    };
    let entering = |bits: &mut Bits| {
        for (slot, (form, age)) in
            [(Form::Near, 0), (Form::Far, 12), (Form::Wide, 1), (Form::Exact, 0)]
                .into_iter()
                .enumerate()
        {
            widths.write_row(slot as u32, Op::Enter, bits);
            bits.put_number(2 + slot as u64 * NetId::FIRST_BLOCK, ID_ORDER);
            bits.put_flag(true);
            moving(form, age, slot, bits);
            widths.write_value(
                Kind::OWNERSHIP,
                Stated::Inline(&codec::encode(&Ownership {
                    seat: SeatId(slot as u16 * 100),
                    body: true,
                })),
                bits,
            );
            Widths::end_values(bits);
        }
    };
    let changing = |bits: &mut Bits| {
        widths.write_row(0, Op::Move, bits);
        codec.write_turn(1, &codec.quantise(Form::Wide, &track(1)), bits);
        widths.write_row(1, Op::Move, bits);
        moving(Form::Near, 2, 2, bits);
        widths.write_row(2, Op::Update, bits);
        bits.put_flag(false);
        widths.write_value(Kind::OWNERSHIP, Stated::Removed, bits);
        Widths::end_values(bits);
        widths.write_row(3, Op::Leave, bits);
    };

    let mut view = View::default();
    let mut frame = |tick: u64, rows: &dyn Fn(&mut Bits)| {
        let (mut bits, mut bytes, echo) =
            (Bits::default(), Vec::new(), Some(Echo { packet: 3, ticks_ago: 2 }));
        Header {
            sequence: 7,
            tick: tick as u16,
            echo,
            input_age: Some(1),
            pulses: Some(0),
            is_first: true,
            origin: codec.origin(viewpoint),
            widths,
        }
        .write(&codec, &mut bits);
        rows(&mut bits);
        bits.write_to(&mut bytes);
        let mut reader = BitReader::new(&bytes);
        let Header { widths, origin, .. } = Header::read(&mut reader, &codec, 1).unwrap();
        view.apply(&mut reader, &codec, widths, (tick, origin), &mut Vec::new()).unwrap();
        let entities = view.entities().map(|held| {
            let Pose { position, rotation } = held.trail.as_ref().unwrap().newest.at(tick as f64);
            let pose: Vec<_> = position.to_array().into_iter().chain(rotation.to_array()).map(|part| (f64::from(part) * 1e3).round() / 1e3).collect();
            (held.id.0, json!({ "pose": pose, "owner": held.bytes(Kind::OWNERSHIP).and_then(codec::decode).map(|owner: Ownership| owner.seat) }))
        });
        json!({ "tick": tick, "hex": hex(&bytes), "entities": BTreeMap::from_iter(entities) })
    };
    json!({ "motion": motion, "types": [TypeSchema::trace::<Ownership>(Usage::Component).unwrap()], "frames": [frame(65_534, &entering), frame(65_539, &changing)] })
}

#[test]
fn the_wire_is_as_the_shared_fixtures_say() {
    let samples = [
        Sample::Small(251, -128, true),
        Sample::Whole { short: -300, long: 70_000, signed: -(1 << 40), huge: (1 << 53) - 1 },
        Sample::Real(-1.5, 0.1),
        Sample::Text("\u{feff}héron".into(), '🪶'),
        Sample::Nested(vec![None, Some(Sample::Nothing), Some(Sample::Nested(Vec::new()))]),
        Sample::Keyed([("a".into(), [250, 65_535])].into()),
        Sample::Refused(Refusal::Banned { until: 1_800_000_000, reason: "why".into() }),
    ];
    let (id, bytes) = (NetId(NetId::FIRST_BLOCK), Bytes::from_static(&[1, 2]));
    let messages = [
        ToServer::Received(300),
        ToServer::Write(vec![EntityWrite {
            id,
            seen: 9,
            act: Act::Spawn { kind: Kind(8), is_shared: false },
            values: vec![(Kind(8), bytes.clone())],
        }]),
        ToServer::Request(1, Request::Transfer(id, Handover::Give(SeatId(4)))),
        ToServer::Request(
            2,
            Request::Send(Sending { topic: Topic(0), to: Address::Seeing(id), bytes }),
        ),
        ToServer::Reply(3, Err("no".into())),
    ];
    let made = json!({ "values": [values(&samples), values(&messages)], "packets": packets(), "rooms": [frames(Space::TwoD), frames(Space::ThreeD)] });
    let (path, text) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wire.json"), format!("{made}\n"));
    if env::var_os("HERONRY_NEW_WIRE").is_some() {
        fs::write(path, &text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap().trim_end() == text.trim_end(),
        "the wire has changed: raise WIRE_VERSION in both clients, and mend docs/protocol.md"
    );
}
