// What a program reads and listens to, in a live room and in a replay alike.

import type { Codecs } from './codec.ts';
import type { Entity } from './entity.ts';
import { type Name, type Player, type Protocol, ROOM_ID } from './protocol.ts';
import { ENTERED, LEFT, View } from './view.ts';

/** Ends a subscription. */
export type Stop = () => void;

type Listener = (...values: never[]) => void;

export class Scene<P extends Protocol = Protocol> {
  /** @internal */
  readonly view = new View();
  /** @internal */
  protected topics: Codecs | null = null;
  private readonly listeners = new Map<string, Set<Listener>>();

  /** Everything in view. */
  get entities(): Entity<P>[] {
    return [...this.view.entities.values()].filter((entity) => entity.id !== ROOM_ID) as Entity<P>[];
  }

  entity(id: number): Entity<P> | null {
    return (this.view.entities.get(id) as Entity<P> | undefined) ?? null;
  }

  /** The players, by seat. */
  get roster(): Player[] {
    return this.entities.flatMap((entity) => entity.player ?? []).sort((one, other) => one.seat - other.seat);
  }

  resource<K extends Name<P['resources']>>(name: K): P['resources'][K] | undefined {
    return this.view.entities.get(ROOM_ID)?.get(name) as P['resources'][K] | undefined;
  }

  /** Every resource, by name. */
  get resources(): Record<string, unknown> {
    return this.view.entities.get(ROOM_ID)?.components ?? {};
  }

  /** The room's ticks a second. */
  get tickRate(): number {
    return this.view.tickRate;
  }

  /** The tick that others are drawn at. */
  get viewTick(): number {
    return this.view.drawing()?.tick ?? this.view.tick;
  }

  /** For each entity that is in view now, and each that comes into it. */
  onEnter(listener: (entity: Entity<P>) => void): Stop {
    this.announceChanges();
    this.entities.forEach((entity) => listener(entity));
    return this.listen('enter', listener);
  }

  onLeave(listener: (entity: Entity<P>) => void): Stop {
    return this.listen('leave', listener);
  }

  /** For each value of a component now, and each later one. A removed one is undefined. */
  onChange<K extends Name<P['components']>>(
    name: K,
    listener: (value: P['components'][K] | undefined, entity: Entity<P>) => void,
  ): Stop {
    this.announceChanges();
    for (const entity of this.entities) if (entity.has(name)) listener(entity.get(name), entity);
    return this.listen(`change ${name}`, listener);
  }

  /** For a resource's value now, and each later one. */
  onResource<K extends Name<P['resources']>>(name: K, listener: (value: P['resources'][K] | undefined) => void): Stop {
    if (this.resource(name) !== undefined) listener(this.resource(name));
    return this.listen(`change ${name}`, listener);
  }

  /** `from` is the sender's seat, or null for the room. */
  onMessage<K extends Name<P['messages']>>(
    name: K,
    listener: (message: P['messages'][K], from: number | null) => void,
  ): Stop {
    this.topics?.get(name);
    return this.listen(`message ${name}`, listener);
  }

  /** @internal */
  protected listen(event: string, listener: Listener): Stop {
    const listeners = this.listeners.get(event) ?? new Set();
    this.listeners.set(event, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** @internal A listener's error is thrown apart, so that it cannot leave a frame half applied. */
  protected emit(event: string, ...values: unknown[]): void {
    for (const listener of [...(this.listeners.get(event) ?? [])]) {
      try {
        listener(...(values as never[]));
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  /** @internal */
  protected announceChanges(): void {
    const { changes, types } = this.view;
    if (changes.length === 0) return;
    this.view.changes = [];
    for (const [entity, kind] of changes) {
      if (kind !== ENTERED && kind !== LEFT) this.emit(`change ${types.at(kind).name}`, entity.value(kind), entity);
      else if (entity.id !== ROOM_ID) this.emit(kind === LEFT ? 'leave' : 'enter', entity);
    }
  }
}
