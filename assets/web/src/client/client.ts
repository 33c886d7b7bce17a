// What a player can do in a room.

import type { Codec } from './codec.ts';
import { Connection } from './connection.ts';
import type { Entity, Written } from './entity.ts';
import { type JoinOptions, now } from './link.ts';
import { INPUT_BYTES, PULSE_BYTES } from './packet.ts';
import type { Pose } from './pose.ts';
import { Prediction, type Step } from './prediction.ts';
import { KIND, type Name, type Protocol } from './protocol.ts';
import { Refusal } from './refusal.ts';
import type { Seat } from './seat.ts';
import { still } from './track.ts';
import { Trail } from './trail.ts';
import { type Address, type Handover, LOOSE, type Request, UNRELIABLE } from './wire.ts';

const [VALUE_BYTES, UNRELIABLE_BYTES] = [60 << 10, 1_100];
/** A loose message is a request to send, less its first bytes: two variants and the number 0. */
const REQUEST_HEAD = 3;

/** Who hears a line of chat. */
export type Channel = 'All' | 'Team' | { Seat: number };

/** Joins a room, and resolves once the first view is whole. */
export async function join<P extends Protocol = Protocol>(options: JoinOptions): Promise<Client<P>> {
  const client = new Client<P>(options);
  await client.ready;
  return client;
}

/** One player's side of a room. Make one with `new` to follow `status` while it waits in a queue. */
export class Client<P extends Protocol = Protocol> extends Connection<P> {
  /** Sets what the player holds down. It is sent at the game's input rate until it is set again. */
  setInput(input: P['input']): void {
    this.input = this.forInputs(this.schema.input, 'input').encode(input, INPUT_BYTES);
  }

  /** A press, which the room uses exactly once. */
  pulse(pulse: P['pulse']): void {
    this.seated.session.pulses.press(
      this.forInputs(this.schema.pulse, 'pulse').encode(pulse, PULSE_BYTES),
      this.viewTick,
    );
  }

  /** Moves this player's body ahead of the room. `step` must do what the room does in one tick. */
  predict<K extends Name<P['components']> = never>(step: (step: Step<P, K>) => void, components: K[] = []): void {
    components.forEach((name) => this.schema.types.get(name));
    this.prediction?.stop();
    this.prediction = new Prediction(step, components, this.schema, now);
  }

  /** Shows at once. If the room refuses it, `writeRefused` fires and the room's value shows again. */
  write<K extends Name<P['writable']>>(entity: Entity<P>, name: K, value: P['writable'][K]): void {
    this.change(entity, 'Change', [this.written(this.schema.types.get(name, 'writable', 'creatable'), value)]);
  }

  /** Moves an `OwnerMoved` entity. */
  writePose(entity: Entity<P>, pose: Pose): void {
    this.change(entity, 'Change', [this.written(this.schema.types.at(KIND.pose), pose)]);
  }

  /** Makes an entity, which shows at once. A `shared` one belongs to the room. */
  spawn<K extends Name<P['creatable']>>(
    name: K,
    value: P['creatable'][K],
    { pose, shared = false }: { pose?: Pose; shared?: boolean } = {},
  ): Entity<P> {
    const [stay, codec] = [this.seated, this.schema.types.get(name, 'creatable')];
    const values = [this.written(codec, value), ...(pose ? [this.written(this.schema.types.at(KIND.pose), pose)] : [])];
    const entity = this.view.add(stay.nextId++);
    entity.source = 'foreseen';
    entity.trail = pose ? new Trail(still(pose, 0)) : null;
    if (!shared) entity.values.set(KIND.ownership, { tick: 0, value: { seat: this.seat, body: false } });
    try {
      stay.writes.add(entity, { Spawn: { kind: codec.index, is_shared: shared } }, values, stay.session.knownTick);
    } catch (error) {
      this.view.remove(entity);
      throw error;
    }
    return entity as Entity<P>;
  }

  despawn(entity: Entity<P>): void {
    this.change(entity, 'Despawn', []);
  }

  /** Asks to own an entity. Writes may follow at once: they wait for the answer. */
  claim(entity: Entity<P>): Promise<void> {
    return this.transfer(entity, 'Claim');
  }

  release(entity: Entity<P>): Promise<void> {
    return this.transfer(entity, 'Release');
  }

  give(entity: Entity<P>, seat: number): Promise<void> {
    return this.transfer(entity, { Give: seat });
  }

  /** Asks the room, and resolves with its reply. */
  async call<K extends Name<P['calls']>>(name: K, request: P['calls'][K]['request']): Promise<P['calls'][K]['reply']> {
    const [stay, codec] = [this.playing, this.schema.topics.get(name, 'call_to_room')];
    const bytes = codec.encode(request, stay.session.welcome.caps[codec.index + 1]?.bytes);
    return this.schema.replies[codec.index]?.decode(
      await this.request(stay, codec, { Call: { topic: codec.index, view_tick: this.viewTick, bytes } }),
    );
  }

  /** Sends a message once and in order, across resumes too. It resolves when the room has taken it. */
  send<K extends Name<P['sendable']>>(name: K, message: P['sendable'][K], to: Address = 'Server'): Promise<void> {
    const send = async () => {
      const { codec, request } = this.sending(name, message, to, Infinity);
      await this.request(this.seated, codec, request);
    };
    // One that nobody awaits may be the last word before leaving, which must not end the program.
    const sent = send().catch((error: unknown) => {
      if (error instanceof Refusal && error.reason === 'left') sent.catch(() => undefined);
      throw error;
    });
    return sent;
  }

  /** Sends a message that a congested link may drop. */
  sendUnreliable<K extends Name<P['sendable']>>(name: K, message: P['sendable'][K], to: Address = 'Server'): void {
    const { codec, request } = this.sending(name, message, to, UNRELIABLE_BYTES);
    const bytes = this.schema.toRoom.encode({ Request: [0, request] }).subarray(REQUEST_HEAD);
    this.playing.requests.spend(codec, now());
    if (!this.link.isCongested) this.link.send([UNRELIABLE, LOOSE], bytes);
  }

  /** In a game with chat. Lines arrive as the message `Line`. */
  say(text: string, channel: Channel = 'All'): Promise<void> {
    return (this as Client).send('Say', { channel, text });
  }

  /** Whether the room has answered every write and request. */
  get isCaughtUp(): boolean {
    return !this.stay || (this.stay.writes.isIdle && this.stay.requests.open.size === 0);
  }

  private get seated(): Seat {
    if (this.ending ?? !this.stay) throw this.ending ?? new Refusal('link_dropped');
    return this.stay;
  }

  private get playing(): Seat {
    if (!this.ending && this.status !== 'playing') throw new Refusal('link_dropped');
    return this.seated;
  }

  private forInputs(codec: Codec | null, what: string): Codec {
    if (this.stay?.session.welcome.is_event_mode) throw new Refusal('no_inputs');
    if (!codec) throw new Refusal('undeclared', what);
    return codec;
  }

  /** What shows is read back from the bytes, so it is what the room will have, and a copy. */
  private written(codec: Codec, value: unknown): [number, Written] {
    const bytes = codec.encode(value, VALUE_BYTES);
    return [codec.index, { bytes, value: codec.decode(bytes), accepted: Infinity }];
  }

  private change({ id }: Entity<P>, act: 'Change' | 'Despawn', values: [number, Written][]): void {
    const [{ writes, session }, entity] = [this.seated, this.view.entities.get(id)];
    if (!entity) throw new Refusal('gone');
    writes.add(entity, act, values, session.knownTick);
  }

  private async transfer(entity: Entity<P>, handover: Handover): Promise<void> {
    const stay = this.playing;
    stay.writes.seal(entity);
    await this.request(stay, null, { Transfer: [entity.id, handover] });
  }

  private sending(name: string, message: unknown, to: Address, most: number) {
    const codec = this.schema.topics.get(
      name,
      'message_between_clients',
      ...(to === 'Server' ? ['message_to_room'] : []),
    );
    const bytes = codec.encode(message, Math.min(most, this.seated.session.welcome.caps[codec.index + 1]?.bytes ?? 0));
    return { codec, request: { Send: { topic: codec.index, to, bytes } } };
  }

  private request(stay: Seat, topic: Codec | null, request: Request): Promise<Uint8Array> {
    // What cannot be written is refused here, before it has a number.
    this.schema.toRoom.encode({ Request: [0, request] });
    const answer = stay.requests.push(stay.requests.spend(topic, now()), request, now());
    if (this.status === 'playing') stay.flush(false);
    return answer;
  }
}
