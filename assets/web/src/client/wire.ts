// What travels beside frames and packets. The served schema gives the bytes; these are the decoded shapes.

import type { WireRefusal } from './refusal.ts';
import type { MotionFormat } from './track.ts';

/** The one that this package speaks. */
export const WIRE_VERSION = 1;

/** The first byte of a WebSocket message. */
export const [UNRELIABLE, RELIABLE, CLOSE] = [0, 1, 2];
/** The first byte of an unreliable item that is a message. */
export const LOOSE = 1;

export interface Rate {
  refill: number;
  burst: number;
}

interface Duration {
  secs: number;
  nanos: number;
}

export const seconds = ({ secs, nanos }: Duration) => secs + nanos / 1e9;

export interface Welcome {
  tick: number;
  epoch: number;
  seat: number;
  motion: MotionFormat;
  send_rate: number;
  input_rate: number;
  max_interpolation: Duration;
  pulses: number;
  is_event_mode: boolean;
  seat_hold: Duration;
  writes: Rate;
  write_tokens: number;
  caps: { bytes: number; rate: Rate }[];
  next_id: number;
  handled: number;
  kept_before: number;
}

export interface Judgement {
  tick: number;
  tokens: number;
  judged: number;
  refused: [number, WireRefusal][];
}

export type Outcome<E> = { Ok: Uint8Array } | { Err: E };

export type FromRoom =
  | { Welcome: Welcome }
  | { Settled: number }
  | { Notice: WireRefusal }
  | { Large: { id: number; kind: number; tick: number; bytes: Uint8Array } }
  | { Written: Judgement }
  | { Answer: { number: number; tick: number; result: Outcome<WireRefusal> } }
  | { Message: { topic: number; from: number | null; bytes: Uint8Array } }
  | { Call: { number: number; topic: number; bytes: Uint8Array } }
  | { Asked: { number: number; id: number; by: number } }
  | { Announcement: string }
  | { Excerpt: { bytes: Uint8Array; is_last: boolean } };

/** Whom a message is for. The sender never gets its own. */
export type Address = 'Server' | 'All' | { Seat: number } | { Role: number } | { Team: number } | { Seeing: number };

export type Handover = 'Claim' | 'Release' | { Give: number };

export type Request =
  | { Transfer: [number, Handover] }
  | { Send: { topic: number; to: Address; bytes: Uint8Array } }
  | { Call: { topic: number; view_tick: number; bytes: Uint8Array } };

export type Act = 'Change' | 'Despawn' | { Spawn: { kind: number; is_shared: boolean } };

export interface EntityWrite {
  id: number;
  seen: number;
  act: Act;
  values: [number, Uint8Array][];
}

export type ToRoom =
  | 'LargeReceived'
  | { Received: number }
  | { Write: EntityWrite[] }
  | { Request: [number, Request] }
  | { Reply: [number, Outcome<string>] };
