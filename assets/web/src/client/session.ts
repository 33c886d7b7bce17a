// What a client knows for the life of one link: its clocks, which frames it has, and its recent inputs.

import { BitReader, widen } from './bits.ts';
import { PlayClock, ViewClock } from './clocks.ts';
import { type Ack, acknowledge, type Pulses, type Stamped, writePacket } from './packet.ts';
import { ZERO } from './pose.ts';
import { TrackCodec } from './track.ts';
import type { Drawing } from './trail.ts';
import type { View } from './view.ts';
import type { Welcome } from './wire.ts';

/** After this many frames a client acknowledges at once and does not wait for its next input. */
const FRAMES_AN_ACK = 16;
const [INPUTS_KEPT, REPEATS] = [512, 4];

export class Session {
  readonly clock: PlayClock;
  /** Oldest first. */
  readonly inputs: Stamped[] = [];
  /** The newest in any word from the room. */
  knownTick: number;
  isSettled = false;
  /** The parts of an excerpt that have come. */
  readonly excerpt: Uint8Array[] = [];
  private readonly viewClock: ViewClock;
  private readonly codec: TrackCodec;
  private ack: Ack | null = null;
  private unacked = 0;

  constructor(
    readonly welcome: Welcome,
    private readonly view: View,
    readonly pulses: Pulses,
    private knownAt: number,
  ) {
    this.clock = new PlayClock(welcome, knownAt);
    this.viewClock = new ViewClock(welcome, knownAt);
    this.codec = new TrackCodec(welcome.motion);
    this.knownTick = view.tick = welcome.tick;
    view.tickRate = welcome.motion.tick_rate;
    view.beginAgain();
  }

  /** Null in event mode, where nothing moves between frames. */
  drawing(now: number): Drawing | null {
    return this.welcome.is_event_mode ? null : this.viewClock.drawing(this.view.tick, now);
  }

  hearOf(tick: number, now: number): void {
    if (tick > this.knownTick) [this.knownTick, this.knownAt] = [tick, now];
  }

  /** A tick that the room has reached. In event mode ticks pass whether they run or not. */
  leastTick(now: number): number {
    return this.knownTick + (this.welcome.is_event_mode ? Math.floor((now - this.knownAt) * this.view.tickRate) : 0);
  }

  /** Returns whether the view now holds the client's own body as of the frame's tick. */
  readFrame(now: number, bytes: Uint8Array): boolean {
    const reader = new BitReader(bytes);
    this.ack = acknowledge(this.ack, reader.get(17) >> 1);
    this.unacked++;
    const tick = widen(reader.get(16), 16, this.leastTick(now));
    if (tick > this.view.tick) this.viewClock.frame((this.view.tick = tick), now);
    this.hearOf(tick, now);
    if (reader.flag()) this.clock.echo(now, reader.get(8), tick - reader.number(0));
    // The age of the input that the room is applying.
    reader.number(1);
    const isFirst = reader.flag();
    if (reader.flag()) this.pulses.confirm(reader.get(8));
    const origin = this.codec.originAxes > 0 ? reader.vector(0, this.codec.originAxes) : ZERO;
    this.view.apply(reader, this.codec, tick, origin, this.drawing(now));
    return isFirst;
  }

  /** The packet to send now, if any. */
  packet(now: number, isDue: boolean, input: Uint8Array | null): Uint8Array | null {
    // Any packet wakes an event-mode room, so there only frames get one.
    const { is_event_mode } = this.welcome;
    if ((!isDue && this.unacked < FRAMES_AN_ACK) || (is_event_mode && this.unacked === 0)) return null;
    const [isOnTick, tick, { inputs }] = [isDue && !is_event_mode, this.clock.stamp, this];
    if (isOnTick) this.pulses.stamp(tick);
    if (isOnTick && input) {
      // After the clock has jumped back, what it stamped before is void.
      while ((inputs.at(-1)?.tick ?? -1) >= tick) inputs.pop();
      if (inputs.push({ tick, lag: Math.max(0, tick - (this.drawing(now)?.tick ?? tick)), bytes: input }) > INPUTS_KEPT)
        inputs.shift();
    }
    this.unacked = 0;
    return writePacket(this.clock.send(now, isOnTick), this.ack, inputs.slice(-REPEATS), this.pulses);
  }
}
