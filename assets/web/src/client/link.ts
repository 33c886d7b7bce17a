// Gets a seat and keeps a socket to it: joins, waits in line or in a queue, resumes and gives up.

import { type Description, compileSchema, type Schema } from './protocol.ts';
import { Refusal, requestJson } from './refusal.ts';
import { CLOSE, WIRE_VERSION } from './wire.ts';

/** In seconds. */
const [RETRY, QUEUE_POLL, LINE_POLL, HANDSHAKE, FIRST_JOIN, SILENCE, HEARTBEAT, LINK_TIMEOUT] = [
  0.5, 0.5, 1, 4, 10, 2, 0.5, 5,
];

const STALL = 0.5;

export const now = () => performance.now() / 1000;

export interface JoinOptions {
  /** The server's HTTP address. In a page, the page's own is the default. */
  server?: string;
  game: string;
  /** With none, any room that has a free seat. A private room is `#` and its code. */
  room?: string;
  /** The room's options. */
  options?: unknown;
  name?: string;
  /** To watch and take no seat. */
  watch?: boolean;
  /** To make a room with a code. */
  private?: boolean;
  /** To wait for a match. An empty name is the game's first queue. */
  queue?: string;
  party?: { key: string; size: number };
  /** Gives an account's JWT. It is asked at each join, and has 10 s. A resume needs none. */
  account?: () => string | Promise<string>;
  /** To give the account what this guest has. */
  link?: boolean;
  /** From an earlier client, in place of what the browser has kept. */
  identity?: string;
  resume?: string;
  /** The game's version that this program was written for. Any other is refused. */
  version?: string;
  /**
   * Where a page keeps the guest's identity: for the `browser` (the default), for this `tab`, or `nowhere`.
   * Unless it is `nowhere`, a reload resumes the seat.
   */
  keep?: 'browser' | 'tab' | 'nowhere';
}

export type Status = 'joining' | 'in_line' | 'queued' | 'playing' | 'resuming' | 'ended';

interface Admission {
  room: string | null;
  player: string | null;
  identity: string | null;
  resume: string | null;
  place: number | null;
  ticket: string | null;
}

/** A token that outlives the page, where the browser allows that. */
class Token {
  value: string | null;
  /** It was found in storage, so it may be from a server or a seat that is gone. */
  isFound: boolean;

  constructor(
    given: string | undefined,
    private readonly place: 'localStorage' | 'sessionStorage' | null,
    private readonly key: string,
  ) {
    this.value = given ?? this.stored((storage) => storage.getItem(key)) ?? null;
    this.isFound = given === undefined && this.value !== null;
  }

  set(value: string | null): void {
    [this.value, this.isFound] = [value, false];
    this.stored((storage) => (value === null ? storage.removeItem(this.key) : storage.setItem(this.key, value)));
  }

  private stored<T>(use: (storage: Storage) => T): T | null {
    try {
      return this.place && typeof window === 'object' ? use(window[this.place]) : null;
    } catch {
      // Browsers deny storage to some frames.
      return null;
    }
  }
}

/** Gives up the seat that a socket is for, as soon as it is open. */
function takeLeave(socket: WebSocket): void {
  socket.onclose = socket.onerror = socket.onmessage = null;
  if (socket.readyState === WebSocket.CONNECTING) return void (socket.onopen = () => takeLeave(socket));
  if (socket.readyState === WebSocket.OPEN) socket.send(Uint8Array.of(CLOSE));
  socket.close();
}

function tokenFrom(account: JoinOptions['account']): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const refuse = (why: unknown) => reject(new Refusal('bad_request', `\`account\` gave no token: ${String(why)}`));
    const timer = setTimeout(refuse, FIRST_JOIN * 1000, 'it took too long');
    void Promise.resolve()
      .then(account)
      .then(resolve, refuse)
      .finally(() => clearTimeout(timer));
  });
}

interface Owner {
  /** One item from the room. It throws a refusal if it cannot be read. */
  read(kind: number, bytes: Uint8Array): void;
  /** Before the first item from a room other than the last. */
  move(): void;
  statusChanged(why: Refusal | null): void;
}

export class Link {
  status: Status = 'joining';
  room: string | null = null;
  player: string | null = null;
  place: number | null = null;
  schema: Schema | null = null;
  bytesReceived = 0;
  readonly server: URL;
  readonly identity: Token;
  readonly resume: Token;
  private fingerprint: unknown;
  private socket: WebSocket | null = null;
  private askAt = 0;
  private lostAt = Infinity;
  private giveUpAt: number | null = null;
  private patience = FIRST_JOIN;
  private sentAt = 0;
  private polledAt = 0;
  private hasPlayed = false;

  constructor(
    private readonly options: JoinOptions,
    private readonly owner: Owner,
  ) {
    const {
      server = typeof location === 'object' ? location.origin : '',
      game,
      room,
      queue,
      watch,
      keep = 'browser',
    } = options;
    if (typeof WebSocket === 'undefined')
      throw new Refusal(
        'bad_request',
        'there is no WebSocket here; use Node.js 22, or 20 with --experimental-websocket',
      );
    if (!/^https?:\/\/./.test(server))
      throw new Refusal('bad_request', '`server` must be an address such as http://127.0.0.1:7700');
    this.server = new URL(server.replace(/\/*$/, '/'));
    const key = `heronry ${this.server.href}`;
    this.identity = new Token(
      options.identity,
      ({ browser: 'localStorage', tab: 'sessionStorage', nowhere: null } as const)[keep],
      key,
    );
    this.resume = new Token(
      options.resume,
      keep === 'nowhere' ? null : 'sessionStorage',
      `${key} ${JSON.stringify([game, room, queue, watch, options.private])}`,
    );
  }

  /** Call it often. */
  poll(): void {
    if (this.status === 'ended') return;
    // If the program has stalled, what came meanwhile has not been read yet. It gets one short grace.
    if (now() - this.polledAt > STALL && this.polledAt + STALL < this.lostAt)
      this.lostAt = Math.max(this.lostAt, now() + STALL / 2);
    this.polledAt = now();
    if (now() >= this.lostAt) this.fail(new Refusal('link_dropped'));
    if (now() >= this.askAt) void this.ask();
    if (now() >= this.sentAt + HEARTBEAT) this.send();
  }

  /** With nothing, a heartbeat. */
  send(...parts: ArrayLike<number>[]): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    const message = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    parts.reduce((at, part) => (message.set(part, at), at + part.length), 0);
    this.socket.send(message);
    this.sentAt = now();
  }

  /** Whether what was sent before has yet to leave. */
  get isCongested(): boolean {
    return (this.socket?.bufferedAmount ?? 0) > 16 << 10;
  }

  welcomed(seatHold: number): void {
    // The server starts to hold the seat only once it has noticed the silence.
    [this.giveUpAt, this.patience, this.hasPlayed] = [null, seatHold + LINK_TIMEOUT, true];
    this.become('playing');
  }

  leave(): void {
    if (this.status === 'ended') return;
    const {
      socket,
      status,
      resume: { value: resume },
    } = this;
    // An answer that is on its way is dealt with when it comes.
    const isAsking = this.askAt === Infinity && !socket;
    this.socket = null;
    this.fail(new Refusal('left'));
    if (socket) takeLeave(socket);
    else if (resume !== null && !isAsking) void this.withdraw(resume, status === 'queued');
  }

  /** Gives back a seat or a place in a queue that has no socket. If that fails, the server frees it in time. */
  private async withdraw(resume: string, isQueued: boolean): Promise<void> {
    const admission = await this.post(resume, isQueued).catch(() => null);
    if (admission?.ticket) takeLeave(this.dial(admission.ticket));
  }

  private become(status: Status, why: Refusal | null = null): void {
    this.status = status;
    this.owner.statusChanged(why);
  }

  private async prepare(): Promise<void> {
    const { game, version } = this.options;
    const description = await requestJson<Description>(new URL(`schema/${encodeURIComponent(game)}`, this.server));
    this.fingerprint = {
      ...description.fingerprint,
      wire: WIRE_VERSION,
      version: version ?? description.fingerprint.version,
    };
    this.schema = compileSchema(description);
  }

  private post(resume: string | null, cancel: boolean, account?: string): Promise<Admission> {
    const [{ game, room, options, name, watch, queue, party, link }, identity] = [this.options, this.identity.value];
    const body = {
      game,
      room,
      options,
      name,
      watch,
      queue,
      party,
      identity,
      resume,
      cancel,
      account,
      private: this.options.private,
      link: link && account !== undefined && identity !== null,
      fingerprint: this.fingerprint,
      websocket: true,
    };
    return requestJson(new URL('join', this.server), body);
  }

  private async ask(): Promise<void> {
    this.askAt = Infinity;
    this.giveUpAt ??= now() + this.patience;
    try {
      if (!this.schema) await this.prepare();
      const account = this.resume.value === null ? await tokenFrom(this.options.account) : undefined;
      if (this.status !== 'ended') this.admit(await this.post(this.resume.value, false, account));
    } catch (error) {
      this.fail(
        error instanceof Refusal
          ? error
          : new Refusal(
              error instanceof TypeError && this.status === 'joining' ? 'bad_request' : 'unreachable',
              String(error),
            ),
      );
    }
  }

  private admit({ room, player, identity, resume, place, ticket }: Admission): void {
    if (this.status === 'ended') {
      if (ticket !== null) takeLeave(this.dial(ticket));
      else if (room === null && resume !== null) void this.withdraw(resume, true);
      return;
    }
    if (this.hasPlayed && room !== this.room) this.owner.move();
    this.identity.set(identity ?? (this.options.link ? null : this.identity.value));
    this.resume.set(resume);
    const isNews = place !== this.place;
    [this.room, this.player, this.place] = [room, player, place];
    if (ticket !== null) return this.open(ticket);
    [this.askAt, this.giveUpAt] = [now() + (room === null ? QUEUE_POLL : LINE_POLL), null];
    const status = room === null ? 'queued' : 'in_line';
    if (isNews || status !== this.status) this.become(status);
  }

  private dial(path: string): WebSocket {
    return new WebSocket(new URL(`.${path}`, this.server).href.replace(/^http/, 'ws'));
  }

  private open(path: string): void {
    const socket = (this.socket = this.dial(path));
    socket.binaryType = 'arraybuffer';
    this.lostAt = now() + HANDSHAKE;
    socket.onclose = socket.onerror = () => this.fail(new Refusal('link_dropped'));
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      const message = new Uint8Array(data);
      this.bytesReceived += message.length;
      this.lostAt = now() + (this.status === 'playing' ? SILENCE : HANDSHAKE);
      try {
        if (message[0] === CLOSE) throw Refusal.parse(new TextDecoder().decode(message.subarray(1)));
        if (message[0] !== undefined) this.owner.read(message[0], message.subarray(1));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.fail(error);
      }
      // A hidden tab's timers may not run for a minute, but its socket does.
      this.poll();
    };
  }

  /** A join or a link has failed. It is tried again if that may help and there is time. */
  private fail(why: Refusal): void {
    if (this.status === 'ended') return;
    const { socket } = this;
    [this.socket, this.lostAt] = [null, Infinity];
    if (socket) {
      socket.onclose = socket.onerror = socket.onmessage = null;
      socket.close();
    }
    const isFirst = !this.hasPlayed && why.reason !== 'left';
    // What an earlier page left behind, or a seat that this player was just leaving, is no reason not to join.
    const isSeatLost =
      !why.isPassing && (this.resume.isFound || ['seat_gone', 'match_over', 'room_closed'].includes(why.reason));
    const stale =
      this.resume.value !== null && this.options.resume === undefined && isSeatLost
        ? this.resume
        : this.identity.isFound && ['bad_token', 'erased'].includes(why.reason)
          ? this.identity
          : null;
    if (isFirst && stale) {
      stale.set(null);
      this.askAt = now();
    } else if (
      !why.isPassing ||
      now() >= (this.giveUpAt ?? Infinity) ||
      (this.status === 'joining' && why.reason === 'unreachable')
    ) {
      if (!why.isPassing) this.resume.set(null);
      this.become('ended', why);
    } else if (this.status === 'playing') {
      this.askAt = now();
      this.become('resuming', why);
    } else this.askAt = now() + RETRY;
  }
}
