// The bytes that the Rust tests hold the server to.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Codec, Codecs, type TypeSchema } from '../src/client/codec.ts';
import { type Ack, acknowledge, Pulses, writePacket } from '../src/client/packet.ts';
import { Session } from '../src/client/session.ts';
import type { MotionFormat } from '../src/client/track.ts';
import { View } from '../src/client/view.ts';
import type { Welcome } from '../src/client/wire.ts';

type Stamp = { tick: number; lag: number; bytes: number[] };

const wire = JSON.parse(readFileSync(new URL('../../../tests/wire.json', import.meta.url), 'utf8')) as {
  values: { schema: TypeSchema; samples: { hex: string; value: unknown }[] }[];
  packets: { number: number; frames: number[]; inputs: Stamp[]; used: number; pulses: Stamp[]; hex: string }[];
  rooms: {
    motion: MotionFormat;
    types: TypeSchema[];
    frames: { tick: number; hex: string; entities: Record<string, { pose: number[]; owner: number | null }> }[];
  }[];
};
const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString('hex');
const unhex = (text: string) => Uint8Array.from(Buffer.from(text, 'hex'));
const sample = new Codec(wire.values[0]!.schema);

test('values read as the server wrote them, and write back to the same bytes', () => {
  const plain = (_: string, part: unknown): unknown =>
    part instanceof Map ? Object.fromEntries(part) : part instanceof Uint8Array ? [...part] : part;
  for (const { schema, samples } of wire.values) {
    const codec = new Codec(schema);
    for (const each of samples) {
      const value = codec.decode(unhex(each.hex));
      assert.deepEqual(JSON.parse(JSON.stringify(value, plain)), each.value);
      assert.equal(hex(codec.encode(value)), each.hex);
      assert.throws(() => codec.decode(unhex(each.hex.slice(0, -2))), { reason: 'malformed' });
    }
  }
});

test('a whole number past 2^53 is a bigint, and loses nothing', () => {
  const value = { Whole: { short: 0, long: 0, signed: -(2n ** 63n), huge: 2n ** 64n - 1n } };
  assert.equal(hex(sample.encode(value)), `020000${`fd${'ff'.repeat(8)}`.repeat(2)}`);
  assert.deepEqual(sample.decode(sample.encode(value)), value);
});

test('a value that does not fit its type is refused, with the place', () => {
  assert.throws(
    () => sample.encode({ Small: [256, 0, true] }),
    /`Sample.Small\[0\]` must be a whole number from 0 to 255/,
  );
  assert.throws(() => sample.encode({ Small: [1.5, 0, true] }), { reason: 'bad_request' });
  assert.throws(() => sample.encode({ Real: [NaN, 0] }), { reason: 'bad_number' });
  assert.throws(() => sample.encode('Other'), /one of Nothing, Small/);
  assert.throws(() => sample.encode({ Text: ['long enough', 'a'] }, 8), { reason: 'too_large' });
});

test('packets are written as the Rust client writes them', () => {
  const stamped = (all: Stamp[]) => all.map((one) => ({ ...one, bytes: Uint8Array.from(one.bytes) }));
  for (const { number, frames, inputs, used, pulses, hex: wanted } of wire.packets) {
    assert.equal(
      hex(
        writePacket(number, frames.reduce<Ack | null>(acknowledge, null), stamped(inputs), {
          used,
          stamped: stamped(pulses),
        }),
      ),
      wanted,
    );
  }
});

test('frames give the entities and poses that they give the Rust client', () => {
  for (const { motion, types, frames } of wire.rooms) {
    const view = Object.assign(new View(), { types: new Codecs(types) });
    const welcome = { motion, tick: 65_530, send_rate: 20, max_interpolation: { secs: 1, nanos: 0 } } as Welcome;
    const session = new Session(welcome, view, new Pulses(0), 0);
    for (const frame of frames) {
      session.readFrame(0, unhex(frame.hex));
      assert.deepEqual(
        [view.tick, [...view.entities.keys()].map(String).sort()],
        [frame.tick, Object.keys(frame.entities).sort()],
      );
      for (const { id, newestPose, owner } of view.entities.values()) {
        const [wanted, pose] = [frame.entities[id]!, [...newestPose!.position, ...newestPose!.rotation]];
        assert.equal(owner, wanted.owner);
        assert.ok(
          pose.every((part, at) => Math.abs(part - wanted.pose[at]!) < 1e-3),
          `${motion.space}: ${pose.join()} against ${wanted.pose.join()}`,
        );
      }
    }
  }
});
