// Bit strings, least significant bit first. Numbers are exact up to 2^53.

import { Refusal } from './refusal.ts';

export const malformed = (what: string) => new Refusal('malformed', what);

/** The bits needed to write `value`. */
export function widthOf(value: number): number {
  return value < 2 ** 32 ? 32 - Math.clz32(value) : 32 + widthOf(Math.floor(value / 2 ** 32));
}

/** The number nearest to `near` whose lowest `width` bits are `low`. */
export function widen(low: number, width: number, near: number): number {
  const span = width < 31 ? 1 << width : 2 ** width;
  return low + span * Math.ceil((near - low) / span - 0.5) + 0;
}

const float = new DataView(new ArrayBuffer(4));

export class BitReader {
  private at = 0;

  constructor(private readonly data: Uint8Array) {}

  get remaining(): number {
    return this.data.length * 8 - this.at;
  }

  get(width: number): number {
    if (width > 24) return this.get(24) + this.get(width - 24) * 2 ** 24;
    if (width > this.remaining) throw malformed('a frame ends early');
    const { data, at } = this;
    const first = at >>> 3;
    const word =
      (data[first] ?? 0) |
      ((data[first + 1] ?? 0) << 8) |
      ((data[first + 2] ?? 0) << 16) |
      ((data[first + 3] ?? 0) << 24);
    this.at += width;
    return (word >>> (at & 7)) & ((1 << width) - 1);
  }

  flag(): boolean {
    return this.get(1) === 1;
  }

  /** An exponential Golomb code. */
  number(order: number): number {
    let extra = 0;
    while (!this.flag()) if (++extra + order > 53) throw malformed('a number is too long');
    return (2 ** extra + this.get(extra) - 1) * (1 << order) + this.get(order);
  }

  /** Fills `from` up to `to` of three signed numbers that share a width. */
  vector(from: number, to: number): [number, number, number] {
    const width = this.get(5);
    const values: [number, number, number] = [0, 0, 0];
    for (let axis = from; axis < to; axis++) {
      const zigzag = this.get(width);
      values[axis] = (zigzag >>> 1) ^ -(zigzag & 1);
    }
    return values;
  }

  float(): number {
    float.setUint32(0, this.get(32));
    return float.getFloat32(0);
  }

  bytes(): Uint8Array {
    const length = this.number(1);
    if (length * 8 > this.remaining) throw malformed('a value ends early');
    const bytes = new Uint8Array(length);
    for (let at = 0; at < length; at++) bytes[at] = this.get(8);
    return bytes;
  }
}

export class BitWriter {
  private readonly data: number[] = [];
  length = 0;

  /** Appends the lowest `width` bits of `value`. */
  put(value: number, width: number): void {
    for (let rest = value, left = width; left > 0; left--, rest = Math.floor(rest / 2)) {
      const at = this.length >>> 3;
      this.data[at] = (this.data[at] ?? 0) | ((rest % 2) << (this.length++ & 7));
    }
  }

  /** Returns the flag. */
  flag(flag: boolean): boolean {
    this.put(Number(flag), 1);
    return flag;
  }

  number(value: number, order: number): void {
    const high = Math.floor(value / 2 ** order) + 1;
    const extra = widthOf(high) - 1;
    this.put(2 ** extra, extra + 1);
    this.put(high, extra);
    this.put(value, order);
  }

  bytes(bytes: Uint8Array): void {
    this.number(bytes.length, 1);
    for (const byte of bytes) this.put(byte, 8);
  }

  finish(): Uint8Array {
    return Uint8Array.from(this.data);
  }
}
