// Applies rows to a picture of a room. Live play and replays read with the same code.

import { type BitReader, malformed, widthOf } from './bits.ts';
import { Codecs } from './codec.ts';
import { Entity } from './entity.ts';
import type { Vec3 } from './pose.ts';
import { KIND } from './protocol.ts';
import type { TrackCodec } from './track.ts';
import { type Drawing, Trail } from './trail.ts';

const [MOVE, ENTER, LEAVE] = [0, 2, 3];

/** In place of a kind, in a change. */
export const [ENTERED, LEFT] = [-1, -2];

export class View {
  types = new Codecs([]);
  tickRate = 0;
  /** The newest frame's. */
  tick = 0;
  /** With none, poses are the newest. */
  drawing: () => Drawing | null = () => null;
  readonly entities = new Map<number, Entity>();
  /** What has happened since they were last taken. Motion is not among them. */
  changes: [Entity, number][] = [];
  private readonly slots = new Map<number, Entity>();

  /** Everything is about to be stated again. What is held stays meanwhile, so nothing blinks. */
  beginAgain(): void {
    this.slots.clear();
    for (const entity of this.entities.values()) if (entity.source === 'stated') entity.source = 'stale';
  }

  dropStale(): void {
    for (const entity of this.entities.values()) if (entity.source === 'stale') this.remove(entity);
  }

  clear(): void {
    for (const entity of this.entities.values()) this.remove(entity);
  }

  add(id: number): Entity {
    const entity = new Entity(id, this);
    this.entities.set(id, entity);
    this.changes.push([entity, ENTERED]);
    return entity;
  }

  remove(entity: Entity | undefined): void {
    if (!entity || this.entities.get(entity.id) !== entity) return;
    this.entities.delete(entity.id);
    this.vacate(entity);
    this.changes.push([entity, LEFT]);
  }

  /** A large value may be newer than a frame, or a frame newer than it: the newer stays. Null removes. */
  set(entity: Entity, kind: number, tick: number, bytes: Uint8Array | null): void {
    const [held, value] = [entity.values.get(kind), bytes ? this.types.at(kind).decode(bytes) : undefined];
    if (held && held.tick > tick) return;
    // Nothing is drawn between two sides of a jump, or between two parents' spaces.
    if ((kind === KIND.teleports || kind === KIND.parent) && held?.value !== value)
      entity.trail &&= new Trail(entity.trail.newest);
    if (bytes) entity.values.set(kind, { tick, value });
    else entity.values.delete(kind);
    if (tick >= (entity.written?.get(kind)?.accepted ?? Infinity)) entity.written?.delete(kind);
    this.changes.push([entity, kind]);
  }

  /** Reads the slots' width, then every row that is left. */
  apply(reader: BitReader, codec: TrackCodec, tick: number, origin: Vec3, drawing: Drawing | null): void {
    const slotBits = reader.number(2) + 6;
    while (reader.remaining >= 8) {
      const slot = reader.get(slotBits);
      const op = reader.get(2);
      if (op === LEAVE) {
        this.remove(this.slots.get(slot));
        continue;
      }
      const entity = op === ENTER ? this.enter(slot, reader.number(10)) : this.slots.get(slot);
      if (!entity) throw malformed('a row is for an empty slot');
      if (op === MOVE || reader.flag()) {
        const track = codec.read(reader, tick, origin, entity.trail?.newest);
        if (entity.trail) entity.trail.follow(track, drawing);
        else entity.trail = new Trail(track);
      } else if (op === ENTER) entity.trail = null;
      if (op !== MOVE) this.readValues(reader, entity, tick, op === ENTER);
    }
  }

  private readValues(reader: BitReader, entity: Entity, tick: number, isWhole: boolean): void {
    const kindBits = widthOf(this.types.all.length - 1);
    const unstated = isWhole && entity.values.size > 0 ? new Set(entity.values.keys()) : null;
    while (reader.flag()) {
      const kind = reader.get(kindBits);
      unstated?.delete(kind);
      if (reader.flag()) this.set(entity, kind, tick, reader.bytes());
      else if (!reader.flag()) this.set(entity, kind, tick, null);
      else if (!entity.values.has(kind)) entity.values.set(kind, { tick: 0, value: undefined });
    }
    unstated?.forEach((kind) => this.set(entity, kind, tick, null));
  }

  /** An entity that is held in another slot moves, and keeps what it has. */
  private enter(slot: number, id: number): Entity {
    const before = this.slots.get(slot);
    if (before?.id !== id) this.remove(before);
    const entity = this.entities.get(id) ?? this.add(id);
    this.vacate(entity);
    entity.slot = slot;
    entity.source = 'stated';
    this.slots.set(slot, entity);
    return entity;
  }

  private vacate(entity: Entity): void {
    if (this.slots.get(entity.slot) === entity) this.slots.delete(entity.slot);
  }
}
