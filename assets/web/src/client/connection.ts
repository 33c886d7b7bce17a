// Drives a link and a seat on a timer, and tells the program what happens.

import { clamp } from './clocks.ts';
import type { Entity } from './entity.ts';
import { type JoinOptions, Link, now, type Status } from './link.ts';
import type { Prediction } from './prediction.ts';
import { KIND, type Name, type Protocol, type Schema } from './protocol.ts';
import { Refusal } from './refusal.ts';
import { Scene, type Stop } from './scene.ts';
import { Seat } from './seat.ts';
import { LOOSE, type Outcome, seconds, UNRELIABLE, type Welcome } from './wire.ts';

export interface Events<P extends Protocol> {
  /** With why, when a link drops or the client ends. */
  status: (status: Status, why: Refusal | null) => void;
  /** An input is about to go: the moment to set it. */
  tick: () => void;
  /** Something was refused that has no promise of its own. */
  notice: (refusal: Refusal) => void;
  /** The entity shows the room's value again. */
  writeRefused: (entity: Entity<P>, refusal: Refusal) => void;
  /** Words for the player, from the server. */
  announcement: (text: string) => void;
  /** A file for `new Replay`, such as a killcam. */
  excerpt: (file: Uint8Array) => void;
  /** The game has sent this player to another room, and the view begins afresh. */
  moved: () => void;
}

type Handler = (...values: never[]) => unknown;

export class Connection<P extends Protocol = Protocol> extends Scene<P> {
  /** Resolves once the first view is whole, and rejects if there will be none. */
  readonly ready: Promise<void>;
  /** Why it has ended, if it has. */
  ending: Refusal | null = null;
  /** @internal */
  protected readonly link: Link;
  /** @internal */
  protected stay: Seat | null = null;
  /** @internal */
  protected input: Uint8Array | null = null;
  /** @internal */
  protected prediction: Prediction | null = null;
  private readonly handlers = new Map<string | null, Handler>();
  /** What comes before `ready` waits here, so that a program can listen after it and miss nothing. */
  private early: (() => void)[] | null = [];
  private settle: ((why: Refusal | null) => void) | null = null;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private readonly own = { body: 0, player: 0 };

  constructor(options: JoinOptions) {
    super();
    this.link = new Link(options, {
      read: (kind, bytes) => this.read(kind, bytes),
      move: () => this.move(),
      statusChanged: (why) => this.statusChanged(why),
    });
    this.ready = new Promise((resolve, reject) => (this.settle = (why) => (why ? reject(why) : resolve())));
    // A program may listen to `status` and never look at this.
    this.ready.catch(() => undefined);
    this.view.drawing = () => this.stay?.session.drawing(now()) ?? null;
    this.poll();
  }

  get status(): Status {
    return this.link.status;
  }

  /** The room's name. A private room's is `#` and its code. */
  get room(): string | null {
    return this.link.room;
  }

  /** Counted from 1, while `in_line`. */
  get place(): number | null {
    return this.link.place;
  }

  get seat(): number | null {
    return this.stay?.session.welcome.seat ?? null;
  }

  get playerId(): string | null {
    return this.link.player;
  }

  /** A guest's lasting secret, for a later join. */
  get identity(): string | null {
    return this.link.identity.value;
  }

  /** With this, a later client takes over the seat. */
  get resumeToken(): string | null {
    return this.link.resume.value;
  }

  get space(): '2d' | '3d' | null {
    return this.stay?.session.welcome.motion.space ?? null;
  }

  /** From a packet to the frame that answers it, which includes the wait for the room's next tick. */
  get roundTripMs(): number | null {
    const trip = this.stay?.session.clock.roundTrip ?? null;
    return trip === null ? null : trip * 1000;
  }

  get bytesReceived(): number {
    return this.link.bytesReceived;
  }

  get body(): Entity<P> | null {
    const body = this.entity(this.own.body);
    return body?.isBody && body.owner === this.seat ? body : null;
  }

  /** This player's own entity in the roster. */
  get player(): Entity<P> | null {
    return this.entity(this.own.player);
  }

  on<K extends keyof Events<P>>(event: K, listener: Events<P>[K]): Stop {
    return this.listen(event, listener);
  }

  /** Answers a call from the room. What it throws goes back as the reason for refusing. */
  answer<K extends Name<P['questions']>>(
    name: K,
    handler: (
      request: P['questions'][K]['request'],
    ) => P['questions'][K]['reply'] | Promise<P['questions'][K]['reply']>,
  ): void {
    this.handlers.set(name, handler);
  }

  /** Decides whether a player who asks for an entity of this one's may have it. Without this, none may. */
  consent(handler: (entity: Entity<P> | null, seat: number) => boolean | Promise<boolean>): void {
    this.handlers.set(null, handler);
  }

  /** Gives up the seat, or the place in a queue. What can go out at once does. */
  leave(): void {
    if (this.status === 'playing') this.stay?.flush(true);
    this.link.leave();
  }

  /** @internal */
  protected get schema(): Schema {
    if (!this.link.schema) throw this.ending ?? new Refusal('link_dropped', 'await `ready` first');
    return this.link.schema;
  }

  private poll(): void {
    this.link.poll();
    const stay = this.status === 'playing' && !this.link.isCongested ? this.stay : null;
    const isOnTick = stay?.session.clock.advance(now()) ?? false;
    if (isOnTick && !this.early) this.emit('tick');
    stay?.poll(isOnTick, this.input);
    clearTimeout(this.timer);
    const wait = stay ? stay.session.clock.nextInput - now() : 0.05;
    if (this.status !== 'ended') this.timer = setTimeout(() => this.poll(), Math.ceil(clamp(wait, 0, 0.25) * 1000));
    if (stay) this.prediction?.advance(stay.session);
    this.announceChanges();
  }

  private read(kind: number, bytes: Uint8Array): void {
    let hasBody = false;
    if (kind === UNRELIABLE && bytes[0] !== LOOSE) {
      hasBody = this.status === 'playing' && (this.stay?.session.readFrame(now(), bytes) ?? false);
    } else {
      const message = this.schema.fromRoom.decode(kind === UNRELIABLE ? bytes.subarray(1) : bytes);
      if ('Welcome' in message) this.welcome(message.Welcome);
      else if (this.status === 'playing') this.stay?.read(message, kind === UNRELIABLE ? null : bytes.length);
    }
    for (const [entity, changed] of this.view.changes) {
      if (changed === KIND.ownership && entity.isBody && entity.owner === this.seat) this.own.body = entity.id;
      else if (changed === KIND.player && entity.player?.seat === this.seat) this.own.player = entity.id;
    }
    if (hasBody && this.stay) this.prediction?.reconcile(this.stay.session, this.body, this.view.tick);
    if (this.stay?.session.isSettled) this.becomeReady(null);
    this.poll();
  }

  private becomeReady(why: Refusal | null): void {
    if (!this.settle) return;
    this.settle(why);
    this.settle = null;
    setTimeout(() => {
      const { early } = this;
      this.early = null;
      early?.forEach((work) => work());
    });
  }

  private whenReady(work: () => void): void {
    if (this.early) this.early.push(work);
    else work();
  }

  private welcome(welcome: Welcome): void {
    [this.view.types, this.topics] = [this.schema.types, this.schema.topics];
    this.prediction?.stop();
    this.stay?.resume(welcome);
    this.stay ??= new Seat(welcome, this.schema, this.view, {
      send: (...parts) => this.link.send(...parts),
      emit: (event, ...values) => this.whenReady(() => this.emit(event, ...values)),
      answer: (number, name, ...values) => this.whenReady(() => void this.reply(number, name, values)),
    });
    this.link.welcomed(seconds(welcome.seat_hold));
  }

  private async reply(number: number, name: string | null, values: unknown[]): Promise<void> {
    const [session, handler] = [this.stay?.session, this.handlers.get(name)];
    let outcome: Outcome<string> = { Err: 'the client does not answer that' };
    try {
      const value = await handler?.(...(values as never[]));
      const topic = name === null ? null : this.schema.topics.get(name).index;
      const bytes =
        topic === null
          ? value && new Uint8Array()
          : handler && this.schema.replies[topic]?.encode(value, session?.welcome.caps[topic + 1]?.bytes);
      if (bytes instanceof Uint8Array) outcome = { Ok: bytes };
    } catch (error) {
      outcome = { Err: (error instanceof Error ? error.message : String(error)).slice(0, 200) };
    }
    if (this.stay?.session === session) this.stay?.tell({ Reply: [number, outcome] });
  }

  private abandon(why: Refusal): void {
    this.stay?.requests.fail(why, now());
    if (why.reason !== 'left') this.stay?.writes.abandon(why);
    this.prediction?.stop();
  }

  private move(): void {
    this.abandon(new Refusal('moved'));
    this.stay = null;
    this.view.clear();
    this.announceChanges();
    this.emit('moved');
  }

  private statusChanged(why: Refusal | null): void {
    if (why && this.status === 'ended') {
      clearTimeout(this.timer);
      this.abandon((this.ending = why));
      this.becomeReady(why);
    } else if (why) {
      // Messages wait for the next link.
      this.stay?.requests.fail(why, now(), ({ request }) => !('Send' in request));
    }
    this.emit('status', this.status, why);
  }
}
