// The pieces that values are made of: variable-length integers, floats and runs of bytes.

import { malformed } from './bits.ts';

const MARKED = 251;
const scratch = new Uint8Array(8);
const floats = new DataView(scratch.buffer);

/** A bigint only where a number would not be exact. */
export type Int64 = number | bigint;

export const narrow = (value: bigint): Int64 => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

export class ByteReader {
  at = 0;

  constructor(readonly data: Uint8Array) {}

  byte(): number {
    const byte = this.data[this.at++];
    if (byte === undefined) throw malformed('a value ends early');
    return byte;
  }

  take(length: number): Uint8Array {
    if (length > this.data.length - this.at) throw malformed('a value ends early');
    return this.data.subarray(this.at, (this.at += length));
  }

  varint(): Int64 {
    const first = this.byte();
    if (first < MARKED) return first;
    const bytes = this.take(2 << (first - MARKED));
    if (bytes.length <= 4) return bytes.reduceRight((value, byte) => value * 256 + byte, 0);
    return narrow(bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n));
  }

  float(size: 4 | 8): number {
    for (let at = 0; at < size; at++) scratch[at] = this.byte();
    return size === 4 ? floats.getFloat32(0, true) : floats.getFloat64(0, true);
  }
}

export class ByteWriter {
  readonly data: number[] = [];

  put(bytes: Uint8Array): void {
    for (const byte of bytes) this.data.push(byte);
  }

  varint(value: Int64): void {
    if (value < MARKED) return void this.data.push(Number(value));
    let [rest, step] = [BigInt(value), 0];
    while (rest >> BigInt(16 << step) > 0n) step++;
    this.data.push(MARKED + step);
    for (let left = 2 << step; left > 0; left--, rest >>= 8n) this.data.push(Number(rest & 255n));
  }

  float(value: number, size: 4 | 8): void {
    if (size === 4) floats.setFloat32(0, value, true);
    else floats.setFloat64(0, value, true);
    this.put(scratch.subarray(0, size));
  }
}
