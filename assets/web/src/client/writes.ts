// A client's own writes: shown at once, merged while they wait, and sent within the room's token bucket.

import type { Entity, Written } from './entity.ts';
import { Refusal } from './refusal.ts';
import { type Open, type Requests, transferOf } from './requests.ts';
import type { View } from './view.ts';
import type { Act, EntityWrite, Judgement, Welcome } from './wire.ts';

const [BATCH, BATCH_BYTES, BATCHES_IN_FLIGHT, MOST_WAITING] = [256, 64 << 10, 32, 16_384];
/** Covers the ids, ticks and lengths around one value. */
const OVERHEAD = 32;

interface Write {
  entity: Entity;
  act: Act;
  values: Map<number, Written>;
  seen: number;
  /** The number of the last request before it. */
  after: number;
}

const sizeOf = (values: Map<number, Written>) =>
  [...values.values()].reduce((sum, { bytes }) => sum + bytes.length + OVERHEAD, OVERHEAD);

export class Writes {
  private queue: Write[] = [];
  /** For each entity, the waiting change that a new value joins. */
  private readonly merging = new Map<Entity, Write>();
  private inFlight: Write[][] = [];
  /** What the room has taken and the view may not show yet, oldest first. */
  private accepted: { tick: number; write: Write }[] = [];
  /** The room's bucket as last reported. */
  private bucket = { tokens: 0, tick: 0 };

  constructor(
    private readonly view: View,
    private readonly requests: Requests,
    private readonly onRefused: (entity: Entity, refusal: Refusal) => void,
  ) {}

  get isIdle(): boolean {
    return this.queue.length + this.inFlight.length === 0;
  }

  add(entity: Entity, act: Act, fresh: [number, Written][], seen: number): void {
    const earlier = act === 'Change' ? this.merging.get(entity) : undefined;
    const values = new Map([...(earlier?.values ?? []), ...fresh]);
    if (sizeOf(values) > BATCH_BYTES) throw new Refusal('too_large', "one entity's write");
    if (!earlier && this.queue.length >= MOST_WAITING) throw new Refusal('write_rate');
    const write = Object.assign(earlier ?? { entity, act, after: this.requests.last }, { values, seen });
    if (!earlier) this.queue.push(write);
    if (act === 'Change') this.merging.set(entity, write);
    else this.seal(entity);
    for (const [kind, written] of fresh) {
      (entity.written ??= new Map()).set(kind, written);
      this.view.changes.push([entity, kind]);
    }
  }

  /** What is written next must not go ahead of what has just been asked. */
  seal(entity: Entity): void {
    this.merging.delete(entity);
  }

  /** What was written while a claim was on its way belongs to the ownership that it won. */
  granted(id: number, tick: number): void {
    for (const write of this.queue) if (write.entity.id === id) write.seen = tick;
  }

  /** A request goes after the writes before it. It waits for spawns to land, and a transfer for its entity's writes. */
  holdsBack(open: Open): boolean {
    const id = transferOf(open)?.[0];
    const mustLand = (write: Write) =>
      write.after < open.number && (typeof write.act === 'object' || write.entity.id === id);
    const changing = this.queue.length > 0 ? this.changingHands() : null;
    return (
      this.inFlight.some((batch) => batch.some(mustLand)) ||
      this.queue.some((write) => mustLand(write) || (write.after < open.number && !changing?.(write)))
    );
  }

  /** Tells the writes that wait for an earlier transfer of their entity. */
  private changingHands(): (write: Write) => boolean {
    const first = new Map<number | undefined, number>();
    for (const open of [...this.requests.open.values()].reverse()) first.set(transferOf(open)?.[0], open.number);
    return (write) => (first.get(write.entity.id) ?? Infinity) <= write.after;
  }

  /** The next message's writes. The room is at `tick` or further on, so its bucket holds no less than is counted here. */
  take({ writes: rate }: Welcome, tick: number): EntityWrite[] | null {
    if (this.queue.length === 0 || this.inFlight.length === BATCHES_IN_FLIGHT) return null;
    const refilled = Math.min(rate.burst, this.bucket.tokens + Math.max(0, tick - this.bucket.tick) * rate.refill);
    const most = Math.min(BATCH, Math.floor(refilled) - this.inFlight.reduce((sum, batch) => sum + batch.length, 0));
    const [batch, isChanging] = [[] as Write[], this.changingHands()];
    let size = 0;
    this.queue = this.queue.filter((write) => {
      if (batch.length >= most || isChanging(write) || (size += sizeOf(write.values)) > BATCH_BYTES) return true;
      if (this.merging.get(write.entity) === write) this.seal(write.entity);
      return !batch.push(write);
    });
    if (batch.length === 0) return null;
    this.inFlight.push(batch);
    return batch.map(({ entity, act, seen, values }) => ({
      id: entity.id,
      seen,
      act,
      values: [...values].sort(([one], [other]) => one - other).map(([kind, { bytes }]) => [kind, bytes]),
    }));
  }

  /** The room's answer to the oldest batch. */
  answer({ tick, tokens, judged, refused }: Judgement): void {
    const [batch, refusals] = [this.inFlight.shift() ?? [], new Map(refused)];
    this.bucket = { tokens, tick };
    this.sendAgain(batch.splice(judged));
    batch.forEach((write, at) => {
      const wire = refusals.get(at);
      if (wire !== undefined) return this.refuse(write, Refusal.from(wire));
      if (write.act === 'Despawn') this.withdraw(write.entity);
      for (const written of write.values.values()) written.accepted = tick;
      this.unshow(write, (kind) => (write.entity.values.get(kind)?.tick ?? 0) >= tick);
      this.accepted.push({ tick, write });
    });
  }

  /** The view is as new as `tick`, so it shows whatever this client may see of its writes up to then. */
  caughtUp(tick: number): void {
    const later = this.accepted.findIndex((accepted) => accepted.tick > tick);
    for (const { write } of this.accepted.splice(0, later < 0 ? Infinity : later)) {
      this.unshow(write);
      this.withdraw(write.entity);
    }
  }

  /** A new link: whatever the old one did not get answered goes again. */
  restart({ write_tokens, tick }: Welcome): void {
    this.bucket = { tokens: write_tokens, tick };
    this.sendAgain(this.inFlight.splice(0).flat());
  }

  /** The room that they were for is gone. */
  abandon(why: Refusal): void {
    const open = [...this.inFlight.flat(), ...this.queue];
    [this.inFlight, this.queue, this.accepted] = [[], [], []];
    this.merging.clear();
    for (const write of open) this.refuse(write, why);
  }

  private sendAgain(writes: Write[]): void {
    // A value that has been written again since must not come after its successor.
    for (const { entity, values } of writes.filter((write) => write.act === 'Change')) {
      for (const [kind, written] of values) if (entity.written?.get(kind) !== written) values.delete(kind);
    }
    this.queue.unshift(...writes.filter((write) => write.act !== 'Change' || write.values.size > 0));
  }

  private refuse(write: Write, refusal: Refusal): void {
    this.unshow(write);
    if (typeof write.act === 'object') this.withdraw(write.entity);
    if (write.act !== 'Despawn' || refusal.reason !== 'gone') this.onRefused(write.entity, refusal);
  }

  private unshow({ entity, values }: Write, picks: (kind: number) => boolean = () => true): void {
    for (const [kind, written] of values) {
      if (entity.written?.get(kind) === written && picks(kind) && entity.written.delete(kind))
        this.view.changes.push([entity, kind]);
    }
  }

  private withdraw(entity: Entity): void {
    if (entity.source === 'foreseen') this.view.remove(entity);
  }
}
