// What a client sends unreliably: which frames it has, its last inputs and its unused pulses.

import { BitWriter, widen } from './bits.ts';
import { Refusal } from './refusal.ts';

export const [INPUT_BYTES, PULSE_BYTES] = [200, 64];
const [MOST_PULSES, PACKET_BYTES] = [16, 1_100];
const ALL = 2n ** 64n - 1n;

/** An input or a pulse, with its tick and how far behind that the view was. */
export interface Stamped {
  tick: number;
  lag: number;
  bytes: Uint8Array;
}

/** Bit `n` of `earlier` is the frame `n + 1` before the newest. */
export interface Ack {
  newest: number;
  earlier: bigint;
}

/** A socket keeps order, so a frame is always newer than the last. The server may have skipped some. */
export function acknowledge(ack: Ack | null, newest: number): Ack {
  if (!ack) return { newest, earlier: 0n };
  const ahead = (newest - ack.newest) & 0xffff;
  if (ahead === 1 && ack.earlier === ALL) return { newest, earlier: ALL };
  return { newest, earlier: ahead > 64 ? 0n : (((ack.earlier << 1n) | 1n) << BigInt(ahead - 1)) & ALL };
}

/** Presses, each repeated in every packet until the room has used it. */
export class Pulses {
  readonly stamped: Stamped[] = [];
  private readonly fresh: { bytes: Uint8Array; viewTick: number }[] = [];

  /** `used` is how many came before `stamped`. */
  constructor(public used: number) {}

  press(bytes: Uint8Array, viewTick: number): void {
    if (this.stamped.length + this.fresh.length === MOST_PULSES) throw new Refusal('pulses_waiting');
    this.fresh.push({ bytes, viewTick });
  }

  /** Gives each fresh one a tick of its own, from `first` on. */
  stamp(first: number): void {
    for (const { bytes, viewTick } of this.fresh.splice(0)) {
      const tick = Math.max(first, (this.stamped.at(-1)?.tick ?? 0) + 1);
      this.stamped.push({ tick, lag: Math.max(0, tick - viewTick), bytes });
    }
  }

  /** Takes the low bits of the room's count. */
  confirm(count: number): void {
    this.used += this.stamped.splice(0, widen(count, 8, this.used) - this.used).length;
  }
}

export function writePacket(
  number: number,
  ack: Ack | null,
  inputs: Stamped[],
  pulses: Pick<Pulses, 'used' | 'stamped'>,
): Uint8Array {
  const bits = new BitWriter();
  const put = ({ tick, lag, bytes }: Stamped) => {
    bits.flag(true);
    bits.put(tick, 16);
    bits.number(Math.min(0xffff, Math.round(lag * 64)), 8);
    bits.bytes(bytes);
  };
  bits.put(number * 2, 9);
  bits.flag(ack !== null);
  if (ack) {
    bits.put(ack.newest, 16);
    if (bits.flag(ack.earlier !== ALL))
      for (const shift of [0n, 32n]) bits.put(Number(BigInt.asUintN(32, ack.earlier >> shift)), 32);
  }
  inputs.forEach(put);
  bits.flag(false);
  if (bits.flag(pulses.stamped.length > 0)) {
    bits.put(pulses.used, 8);
    for (const pulse of pulses.stamped) if ((bits.length >> 3) + PULSE_BYTES + 8 < PACKET_BYTES) put(pulse);
    bits.flag(false);
  }
  return bits.finish();
}
