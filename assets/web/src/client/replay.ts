// Plays a replay file. The file carries its own schema, so it needs no server and no game.

import { blake3 } from '@noble/hashes/blake3.js';
import { decompress } from 'fzstd';
import { BitReader } from './bits.ts';
import { clamp } from './clocks.ts';
import { Codecs, type TypeSchema } from './codec.ts';
import { ZERO } from './pose.ts';
import type { Protocol } from './protocol.ts';
import { Refusal, request } from './refusal.ts';
import { Scene } from './scene.ts';
import { type MotionFormat, TrackCodec } from './track.ts';

const MAGIC = 'HERONRY\x01';
const PREFIX = 24;
const CHUNK_BYTES = 256 << 20;

export interface ReplayHeader {
  id: string;
  kind: 'clip' | 'excerpt' | 'match';
  game: string;
  room: string;
  /** Seconds since 1970. */
  saved_at: number;
  first_tick: number;
  last_tick: number;
  segments: number[];
  layout: { motion: MotionFormat; types: TypeSchema[]; messages: TypeSchema[] };
}

interface Chunk {
  firstTick: number;
  length: number;
  data: Uint8Array;
}

const damaged = () => new Refusal('bad_replay', 'the file is cut short or damaged');
const numbersOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** The chunks up to any damage. */
function* chunksOf(file: Uint8Array): Generator<Chunk> {
  for (let rest = file.subarray(MAGIC.length); rest.length >= PREFIX;) {
    const numbers = numbersOf(rest);
    const [packed, length] = [numbers.getUint32(0, true), numbers.getUint32(4, true)];
    const data = rest.subarray(PREFIX, PREFIX + packed);
    const sum = blake3.create({ dkLen: 8 }).update(rest.subarray(0, 16)).update(data).digest();
    if (length > Math.min(CHUNK_BYTES, (64 << 10) + 256 * packed) || sum.some((byte, at) => byte !== rest[16 + at]))
      return;
    yield { firstTick: Number(numbers.getBigUint64(8, true)), length, data };
    rest = rest.subarray(PREFIX + packed);
  }
}

const unpack = ({ data, length }: Chunk) => (data.length === length ? data : decompress(data, new Uint8Array(length)));

export class Replay<P extends Protocol = Protocol> extends Scene<P> {
  readonly header: ReplayHeader;
  /** Set if the file is damaged. It then plays up to the damage. */
  readonly damage: Refusal | null = null;
  readonly firstTick: number;
  readonly lastTick: number;
  private position: number;
  private readonly chunks: Chunk[];
  private readonly codec: TrackCodec;
  /** @internal */
  protected override topics: Codecs;
  private reading: { index: number; rest: Uint8Array; isAtKeyframe: boolean } | null = null;

  /** Fetches a public clip or match. */
  static async fetch<P extends Protocol = Protocol>(server: string, id: string): Promise<Replay<P>> {
    const response = await request(`${server.replace(/\/+$/, '')}/replays/${encodeURIComponent(id)}`);
    return new Replay(new Uint8Array(await response.arrayBuffer()));
  }

  constructor(file: Uint8Array) {
    super();
    const text = new TextDecoder();
    if (text.decode(file.subarray(0, MAGIC.length)) !== MAGIC)
      throw new Refusal('bad_replay', 'not a replay file of a version that this package reads');
    const [first, ...chunks] = chunksOf(file);
    if (!first) throw damaged();
    const { layout, segments, first_tick, last_tick } = (this.header = JSON.parse(
      text.decode(unpack(first)),
    ) as ReplayHeader);
    const misplaced = segments.findIndex((tick, at) => chunks[at]?.firstTick !== tick);
    this.chunks = chunks.slice(0, misplaced < 0 ? segments.length : misplaced);
    if (this.chunks.length === 0) throw damaged();
    if (misplaced >= 0) this.damage = damaged();
    this.position = this.firstTick = first_tick;
    this.lastTick = clamp((segments[misplaced] ?? Infinity) - 1, first_tick, last_tick);
    [this.codec, this.topics] = [new TrackCodec(layout.motion), new Codecs(layout.messages)];
    [this.view.types, this.view.tickRate] = [new Codecs(layout.types), layout.motion.tick_rate];
    this.view.drawing = () => ({ tick: this.position, gap: 1, blend: 1 });
    this.seek(first_tick);
  }

  get isOver(): boolean {
    return this.position >= this.lastTick;
  }

  /** Plays on, with the messages on the way. */
  advance(seconds: number): void {
    this.go(this.position + Math.max(0, seconds) * this.tickRate, true);
  }

  /** Jumps to a tick, which may have a fraction. Every entity leaves and enters again. */
  seek(tick: number): void {
    this.reading = null;
    this.view.clear();
    this.go(tick, false);
  }

  private go(to: number, hasMessages: boolean): void {
    this.position = clamp(to || 0, this.firstTick, this.lastTick);
    const tick = (this.view.tick = Math.ceil(this.position));
    let index =
      this.reading?.index ??
      Math.max(
        0,
        this.chunks.findLastIndex((chunk) => chunk.firstTick <= this.position),
      );
    for (let chunk; (chunk = this.chunks[index]); index++) {
      if (this.reading?.index !== index) this.reading = { index, rest: unpack(chunk), isAtKeyframe: true };
      const next = this.chunks[index + 1]?.firstTick ?? Infinity;
      while (this.step(this.reading, chunk.firstTick, Math.min(tick, next - 1), hasMessages));
      if (tick < next) break;
    }
    this.announceChanges();
  }

  /** Applies the next record, unless it is later than `until`. */
  private step(
    reading: { rest: Uint8Array; isAtKeyframe: boolean },
    firstTick: number,
    until: number,
    hasMessages: boolean,
  ): boolean {
    if (reading.rest.length < 4) return false;
    const end = 4 + numbersOf(reading.rest).getUint32(0, true);
    const reader = new BitReader(reading.rest.subarray(4, end));
    const tick = firstTick + reader.number(4);
    if (tick > until) return false;
    for (let left = reader.number(0); left > 0; left--) {
      const [codec, from, bytes] = [this.topics.at(reader.get(8)), reader.number(0) - 1, reader.bytes()];
      if (hasMessages) this.emit(`message ${codec.name}`, codec.decode(bytes), from < 0 ? null : from);
    }
    if (reading.isAtKeyframe) this.view.beginAgain();
    // The track before stays, to draw between the two.
    this.view.apply(reader, this.codec, tick, ZERO, { tick: tick - 1, gap: 1, blend: 1 });
    if (reading.isAtKeyframe) this.view.dropStale();
    [reading.rest, reading.isAtKeyframe] = [reading.rest.subarray(end), false];
    return true;
  }
}
