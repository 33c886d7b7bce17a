// One stay in one room, over however many links: reads what the room sends, and decides what goes back.

import { now } from './link.ts';
import { Pulses } from './packet.ts';
import type { Schema } from './protocol.ts';
import { Refusal } from './refusal.ts';
import { Requests, transferOf } from './requests.ts';
import { Session } from './session.ts';
import type { View } from './view.ts';
import { type FromRoom, RELIABLE, type ToRoom, UNRELIABLE, type Welcome } from './wire.ts';
import { Writes } from './writes.ts';

/** A receipt wakes an event-mode room, so one waits this long or for this many bytes. */
const [RECEIPT_SECONDS, RECEIPT_BYTES] = [1, 64 << 10];

interface Owner {
  send(...parts: ArrayLike<number>[]): void;
  emit(event: string, ...values: unknown[]): void;
  /** Answers a call from the room, or with no topic a player who asks for an entity. */
  answer(number: number, name: string | null, ...values: unknown[]): void;
}

export class Seat {
  session: Session;
  readonly requests = new Requests();
  readonly writes: Writes;
  nextId = 0;
  /** Kept messages: how many this client has had, and how many this link has reached. */
  private had: number;
  private carried = 0;
  private owed: { since: number; bytes: number } | null = null;

  constructor(
    welcome: Welcome,
    private readonly schema: Schema,
    private readonly view: View,
    private readonly owner: Owner,
  ) {
    this.writes = new Writes(view, this.requests, (entity, refusal) => owner.emit('writeRefused', entity, refusal));
    this.had = welcome.kept_before;
    this.session = this.begin(welcome, new Pulses(welcome.pulses));
  }

  resume(welcome: Welcome): void {
    const isRestored = welcome.epoch !== this.session.welcome.epoch;
    if (isRestored) {
      this.writes.abandon(new Refusal('room_restored'));
      this.view.clear();
    }
    this.session = this.begin(welcome, isRestored ? new Pulses(welcome.pulses) : this.session.pulses);
  }

  private begin(welcome: Welcome, pulses: Pulses): Session {
    [this.nextId, this.carried] = [Math.max(this.nextId, welcome.next_id), welcome.kept_before];
    this.writes.restart(welcome);
    this.requests.restart(welcome);
    if (this.had < this.carried) {
      this.had = this.carried;
      // The room took these, but their answers were lost.
      for (const number of this.requests.open.keys())
        if (number <= welcome.handled) this.requests.finish(number, { Ok: new Uint8Array() }, now());
      this.owner.emit('notice', new Refusal('messages_lost'));
    }
    return new Session(welcome, this.view, pulses, now());
  }

  tell(message: ToRoom): void {
    this.owner.send([RELIABLE], this.schema.toRoom.encode(message));
  }

  /** `keptBytes` is its size if it came reliably. */
  read(message: FromRoom, keptBytes: number | null): void {
    const {
      session,
      view,
      writes,
      owner,
      schema: { topics },
    } = this;
    if (keptBytes !== null && ('Answer' in message || 'Message' in message)) {
      (this.owed ??= { since: now(), bytes: 0 }).bytes += keptBytes + 64;
      if (++this.carried <= this.had) return;
      this.had = this.carried;
    }
    if ('Settled' in message) {
      if (!session.isSettled) view.dropStale();
      session.isSettled = true;
      writes.caughtUp(message.Settled);
    } else if ('Large' in message) {
      const { id, kind, tick, bytes } = message.Large;
      const entity = view.entities.get(id);
      if (entity?.values.has(kind)) view.set(entity, kind, tick, bytes);
      this.tell('LargeReceived');
    } else if ('Written' in message) {
      session.hearOf(message.Written.tick, now());
      writes.answer(message.Written);
    } else if ('Answer' in message) {
      const { number, tick, result } = message.Answer;
      session.hearOf(tick, now());
      const open = this.requests.finish(number, result, now());
      const transfer = open && transferOf(open);
      if (transfer?.[1] === 'Claim' && 'Ok' in result) writes.granted(transfer[0], tick);
    } else if ('Message' in message) {
      const codec = topics.at(message.Message.topic);
      owner.emit(`message ${codec.name}`, codec.decode(message.Message.bytes), message.Message.from);
    } else if ('Call' in message) {
      const codec = topics.at(message.Call.topic);
      owner.answer(message.Call.number, codec.name, codec.decode(message.Call.bytes));
    } else if ('Asked' in message) {
      owner.answer(message.Asked.number, null, view.entities.get(message.Asked.id) ?? null, message.Asked.by);
    } else if ('Excerpt' in message) {
      session.excerpt.push(message.Excerpt.bytes);
      if (message.Excerpt.is_last)
        owner.emit('excerpt', Uint8Array.from(session.excerpt.splice(0).flatMap((part) => [...part])));
    } else if ('Notice' in message) owner.emit('notice', Refusal.from(message.Notice));
    else if ('Announcement' in message) owner.emit('announcement', message.Announcement);
  }

  /** Sends the requests that may go, and with `hasWrites` the writes among them. */
  flush(hasWrites: boolean): void {
    const { requests, writes, session } = this;
    for (;;) {
      for (const { number, request } of requests.take(now(), (open) => writes.holdsBack(open)))
        this.tell({ Request: [number, request] });
      const batch = hasWrites && writes.take(session.welcome, session.leastTick(now()));
      if (!batch) break;
      this.tell({ Write: batch });
    }
  }

  /** Sends what time has made due. */
  poll(isOnTick: boolean, input: Uint8Array | null): void {
    const time = now();
    if (isOnTick) this.requests.fail('timeout', time, (open) => open.deadline <= time);
    this.flush(isOnTick);
    if (this.owed && (time >= this.owed.since + RECEIPT_SECONDS || this.owed.bytes >= RECEIPT_BYTES)) {
      this.owed = null;
      this.tell({ Received: this.carried });
    }
    const packet = this.session.packet(time, isOnTick, input);
    if (packet) this.owner.send([UNRELIABLE], packet);
  }
}
