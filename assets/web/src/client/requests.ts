// Claims, calls and reliable messages: numbered, paced, and each answered once.

import { Refusal, type WireRefusal } from './refusal.ts';
import type { Outcome, Rate, Request, Welcome } from './wire.ts';

const ANSWER_SECONDS = 5;
const KEPT_BYTES = 2 << 20;

class Bucket {
  private spent = 0;
  private at = 0;

  constructor(private readonly rate: Rate) {}

  left(now: number): number {
    return this.rate.burst - Math.max(0, this.spent - (now - this.at) * this.rate.refill);
  }

  take(now: number): boolean {
    const left = this.left(now) - 1;
    if (left >= 0) [this.spent, this.at] = [this.rate.burst - left, now];
    return left >= 0;
  }
}

/**
 * One bucket is spent when the program asks, and refuses one that asks too often. The other is spent when the
 * answer comes, so it never holds more than the room's does, and only delays.
 */
interface Lane {
  asked: Bucket;
  answered: Bucket;
  inFlight: number;
}

export interface Open {
  number: number;
  request: Request;
  lane: Lane;
  size: number;
  deadline: number;
  resolve: (bytes: Uint8Array) => void;
  reject: (refusal: Refusal) => void;
}

export const transferOf = ({ request }: Open) => ('Transfer' in request ? request.Transfer : null);

export class Requests {
  /** By number, oldest first. */
  readonly open = new Map<number, Open>();
  /** The last number given out, and the last that has been sent. */
  last = 0;
  sent = 0;
  private lanes: Lane[] = [];
  private size = 0;

  /** A new link, on which what the room has not taken goes again. */
  restart({ caps, handled }: Welcome): void {
    if (this.lanes.length === 0)
      this.lanes = caps.map(({ rate }) => ({ asked: new Bucket(rate), answered: new Bucket(rate), inFlight: 0 }));
    [this.last, this.sent] = [Math.max(this.last, handled), handled];
    for (const lane of this.lanes) lane.inFlight = 0;
    for (const open of this.open.values()) open.lane.inFlight += Number(open.number <= handled);
  }

  /** Counts one more against its rate. Ownership requests have no topic. */
  spend(topic: { index: number; name: string } | null, now: number): Lane {
    const lane = this.lanes[topic ? topic.index + 1 : 0];
    if (!lane?.asked.take(now)) throw topic ? new Refusal('message_rate', topic.name) : new Refusal('request_rate');
    return lane;
  }

  push(lane: Lane, request: Request, now: number): Promise<Uint8Array> {
    const size =
      64 + ('Send' in request ? request.Send.bytes.length : 'Call' in request ? request.Call.bytes.length : 0);
    if (this.size + size > KEPT_BYTES) throw new Refusal('too_slow');
    this.size += size;
    const [number, deadline] = [++this.last, 'Call' in request ? now + ANSWER_SECONDS : Infinity];
    return new Promise((resolve, reject) =>
      this.open.set(number, { number, request, lane, size, deadline, resolve, reject }),
    );
  }

  /** Gives those that may go now, in order, up to the first that must wait. */
  *take(now: number, mustWait: (open: Open) => boolean): Generator<Open> {
    for (let number = this.sent + 1; number <= this.last; number++) {
      const open = this.open.get(number);
      if (!open) continue;
      if (open.lane.answered.left(now) < open.lane.inFlight + 1 || mustWait(open)) return;
      this.sent = number;
      open.lane.inFlight++;
      yield open;
    }
  }

  finish(number: number, result: Outcome<WireRefusal> | Refusal, now: number): Open | undefined {
    const open = this.open.get(number);
    if (!open) return;
    this.open.delete(number);
    this.size -= open.size;
    if (number <= this.sent) {
      open.lane.inFlight--;
      open.lane.answered.take(now);
    }
    if ('Ok' in result) open.resolve(result.Ok);
    else open.reject('Err' in result ? Refusal.from(result.Err) : result);
    return open;
  }

  /** Ends with `why` each that `picks` picks. */
  fail(why: Refusal | string, now: number, picks: (open: Open) => boolean = () => true): void {
    for (const open of this.open.values())
      if (picks(open)) this.finish(open.number, typeof why === 'string' ? new Refusal(why) : why, now);
  }
}
